"""`check --device all`."""

import json
import re

from click.testing import CliRunner

import glslcoop
from glslcoop.cli.main import main
from glslcoop.devices.profile import shipped_profiles
from support.example_checks import EXAMPLES

DOUBLES = "#version 450\nlayout(binding = 0) buffer B { double d[]; };\nvoid main() { d[0] *= 2.0; }\n"


def survey(*arguments):
    """The exit status, and the cells of each device's row."""
    result = CliRunner().invoke(main, ["check", "--device", "all", *map(str, arguments)])
    rows = [re.split(r"  +", line.strip()) for line in result.stdout.splitlines()[2:]]
    assert [row[0] for row in rows] == shipped_profiles()
    return result.exit_code, {row[0]: row[1:] for row in rows}


def test_each_device_runs_a_shader_as_it_is_or_lowered():
    status, rows = survey(EXAMPLES / "gemm.comp")
    assert status == 0
    assert rows["nvidia-h100"] == ["as it is"]
    assert rows["amd-rdna3"] == ["as it is", "the host can ask for a subgroup size that fits: 32"]
    assert rows["intel-xe2"] == ["lowered", "matrices to tiles of 8×16×16 f16 → f32; subgroups of 32"]
    assert rows["apple-m1"] == ["lowered", "matrices to ordinary code; subgroups of 32"]
    assert survey(EXAMPLES / "gemm.comp", "--spec", "TM=8")[1]["intel-xe2"] == ["as it is"]


def test_what_no_lowering_cures_is_a_failure(tmp_path):
    (tmp_path / "doubles.comp").write_text(DOUBLES)
    status, rows = survey(tmp_path / "doubles.comp")
    assert (status, rows["apple-m1"][0], rows["lavapipe"]) == (1, "cannot", ["as it is"])
    assert "shaderFloat64" in rows["apple-m1"][1]
    result = CliRunner().invoke(main, ["check", "--device", "all", "--format", "json", str(tmp_path)])
    assert len(json.loads(result.stdout)) == sum(row[0] == "cannot" for row in rows.values())


def test_several_shaders_are_counted_and_a_module_cannot_be_tried_lowered(tmp_path):
    (tmp_path / "doubles.comp").write_text(DOUBLES)
    (tmp_path / "gemm.spv").write_bytes(glslcoop.compile_file(EXAMPLES / "gemm.comp").spirv)
    assert survey(tmp_path / "gemm.spv")[1]["apple-m1"] == ["lowered", "its matrices must be lowered, from the source"]
    _, rows = survey(tmp_path / "doubles.comp", tmp_path / "gemm.spv")
    assert (rows["nvidia-h100"], rows["apple-m1"][:3]) == (["2", "0", "0"], ["0", "1", "1"])
    assert "doubles.comp" in rows["apple-m1"][3]
