import os

import pytest

from glslcoop.base.writing import write_file
from glslcoop.driver.outputs import check_destinations
from glslcoop.driver.refusal import Refusal


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    (tmp_path / "out").write_bytes(b"old")
    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_file(str(tmp_path / "out"), b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"out": b"old"}


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_links_and_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to("real")
    write_file(str(link), b"new")
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (True, b"new", 0o640)


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_two_outputs_that_lead_to_one_place_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.symlink("a.spv", "link.d")
    os.symlink(".", "here")
    check_destinations(["a.spv", "here/a.d"], [])
    for other in ("link.d", "here/a.spv"):
        with pytest.raises(Refusal, match="both be written to `a.spv`"):
            check_destinations(["a.spv", other], [])
