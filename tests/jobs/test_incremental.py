"""A build skips a job only when compiling it would change nothing."""

import os
import random
from pathlib import Path

import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.cli.main import main
from glslcoop.jobs import record
from support.samples import GOOD, HAZARD, INCLUDES, write

JOBS = """\
a.comp -I near -I far -o a.spv -MD
-V b.comp -o b.spv limits.conf
hazard.comp -Wall -o hazard.spv
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"a.comp": INCLUDES, "b.comp": GOOD, "hazard.comp": HAZARD, "far/value.glsl": "#define VALUE 1u\n"}
    write(tmp_path, {**files, "limits.conf": "MaxLights 1", "jobs": JOBS, "near/other.glsl": ""})
    assert compiled() == [1, 2, 3]


def compiled(**options):
    return [job.line for job in glslcoop.build("jobs", workers=1, **options).jobs if not job.skipped]


def rewrite(name, old, new):
    """Keeps the size and the time, as a careless tool might."""
    status = os.stat(name)
    Path(name).write_bytes(Path(name).read_bytes().replace(old, new))
    os.utime(name, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_nothing_is_compiled_twice_and_warnings_repeat():
    again, forced = (CliRunner().invoke(main, ["build", "jobs", "-j1", *flags]) for flags in ([], ["--force"]))
    assert "[-Wdivergence]" in again.stderr and again.stderr == forced.stderr
    assert again.stdout.endswith("0 written, 3 unchanged, 0 failed\n")
    assert compiled() == []
    assert compiled(force=True) == [1, 2, 3]


@pytest.mark.parametrize(
    ("change", "lines"),
    [
        (lambda: rewrite("b.comp", b"7u", b"8u"), [2]),
        (lambda: rewrite("far/value.glsl", b"1u", b"2u"), [1]),
        (lambda: rewrite("limits.conf", b"1", b"2"), [2]),
        (lambda: rewrite("jobs", b"-V", b"-V -g"), [2]),
        (lambda: rewrite("hazard.spv", b"main", b"mane"), [3]),
        (lambda: Path("near/value.glsl").write_text("#define VALUE 3u\n"), [1]),
        (lambda: Path("value.glsl").write_text("#define VALUE 3u\n"), [1]),
        (lambda: os.remove("b.spv"), [2]),
        (lambda: os.remove("a.spv.d"), [1]),
        (lambda: [os.utime(name) for name in ("a.comp", "b.spv")], []),
        (lambda: Path("jobs").write_text("# moved down\n" + JOBS), []),
    ],
)
def test_a_change_rebuilds_what_it_touches(change, lines):
    change()
    assert compiled() == lines
    assert compiled() == []
    assert not any(job.written for job in glslcoop.build("jobs", workers=1, force=True).jobs)


def test_a_failure_is_never_skipped():
    os.remove("far/value.glsl")
    assert compiled() == compiled() == [1]


def test_a_damaged_record_means_a_full_build():
    [path] = Path().glob(".jobs.*.record")
    generator = random.Random(1)
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in generator.sample(range(len(whole)), 5)]
    for damaged in (b"", b"[]", whole[:-9], whole.replace(b"record 1", b"record 2"), *flipped):
        path.write_bytes(damaged)
        assert compiled() == [1, 2, 3]


def test_another_compiler_means_a_full_build(tmp_path, monkeypatch):
    write(tmp_path, {"compiler/passes.py": "old"})
    monkeypatch.setattr(record, "PACKAGE", str(tmp_path / "compiler"))
    assert (compiled(), compiled()) == ([1, 2, 3], [])
    write(tmp_path, {"compiler/passes.py": "newer"})
    assert compiled() == [1, 2, 3]


def test_a_list_of_jobs_has_a_record_only_on_request():
    def skipped(**options):
        return glslcoop.build([["b.comp", "-o", "c.spv"]], **options).jobs[0].skipped

    assert [skipped(), skipped(), skipped(record="mine"), skipped(record="mine")] == [False, False, False, True]


def test_a_skipped_job_still_owns_its_files():
    Path("jobs").write_text(JOBS + "b.comp -o ./a.spv.d\n-E b.comp -o far/value.glsl\n")
    errors = [job.error for job in glslcoop.build("jobs", workers=1).failures]
    assert "already the output of line 1" in errors[0] and "would overwrite an input" in errors[1]
    assert Path("far/value.glsl").read_text() == "#define VALUE 1u\n"


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_link_to_a_header_with_pragma_once_becomes_a_copy():
    header = "#pragma once\n#ifdef SEEN\nlayout(local_size_x = 2) in;\n#endif\n#define SEEN\n"
    source = '#version 460\n#include "a.h"\n#include "b.h"\nvoid main() {}\n'
    write(Path(), {"a.h": header, "s.comp": source, "jobs": "s.comp -o s.spv"})
    os.symlink("a.h", "b.h")
    assert [compiled(), compiled()] == [[1], []]
    os.remove("b.h")
    Path("b.h").write_text(header)
    assert compiled() == [1]
    assert glslcoop.reflect(Path("s.spv").read_bytes()).workgroup_size == (2, 1, 1)
