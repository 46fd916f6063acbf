"""`glslcoop dis`, `reflect` and `devices`."""

import json

import pytest
from click.testing import CliRunner

from glslcoop.cli.main import main
from glslcoop.devices.profile import load_profile

SOURCE = """#version 450
layout(local_size_x_id = 0) in;
struct Pair { float first; vec2 second; };
layout(binding = 3) readonly buffer Input { uint count; Pair pairs[]; } data;
shared float sums[gl_WorkGroupSize.x];
void main() { sums[0] = data.pairs[0].first; }
"""


def invoke(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.fixture
def module(glslang_compile, tmp_path):
    path = tmp_path / "k.spv"
    path.write_bytes(glslang_compile(SOURCE, "--target-env", "vulkan1.2"))
    return path


def test_dis(module, tmp_path):
    assert "%main = OpFunction %void" in invoke("dis", module).output
    assert "%4 = OpFunction %2" in invoke("dis", "--raw-id", "-", input=module.read_bytes()).output
    assert invoke("dis", module, "--style", "glslang", "-o", tmp_path / "k.txt").output == ""
    assert "4(main):" in (tmp_path / "k.txt").read_text()
    assert invoke("dis", module, "-o", module).exit_code == 2


@pytest.mark.parametrize("command", ["dis", "reflect"])
def test_damaged_files_get_one_line(module, command):
    module.write_bytes(module.read_bytes()[:-2])
    result = invoke(command, module)
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert "k.spv: error: not a SPIR-V module" in result.output


def test_reflect_table(module):
    rows = [" ".join(line.split()) for line in invoke("reflect", module, "--spec", "0=64").output.splitlines()]
    assert {
        "workgroup 64×1×1",
        "shared memory 256 bytes",
        "set 0, binding 3: readonly storage buffer Input data, 8 + 16n bytes",
        "8 Pair[] pairs array stride 16",
        "16 8 vec2 pairs[0].second",
    } <= set(rows)
    assert invoke("reflect", module, "--spec", "TILE=1").exit_code == 2


def test_reflect_agrees_on_source_and_on_glslangs_module(module):
    ours = json.loads(invoke("reflect", "--json", "--target-env", "vulkan1.2", "-", input=SOURCE).output)
    assert ours == json.loads(invoke("reflect", "--format", "json", module).output)


def test_devices_shows_a_stored_profile():
    assert "16×8×32" in invoke("devices", "--profile", "nvidia-h200").output
    assert invoke("devices", "--profile", "missing.json").exit_code == 2


def test_devices_writes_a_profile(vulkan_device, tmp_path):
    assert f"device 0: {vulkan_device}" in invoke("devices").output
    assert invoke("devices", "0", "-o", tmp_path / "gpu.json").exit_code == 0
    assert load_profile(tmp_path / "gpu.json").name == vulkan_device
    assert invoke("devices", "0", "--json").output == (tmp_path / "gpu.json").read_text()
    assert "there is no device `abacus`" in invoke("devices", "abacus").output


def test_reflect_shows_a_stages_inputs_and_no_workgroup(tmp_path):
    (tmp_path / "k.frag").write_text("""#version 450
        layout(location = 2) flat in int id;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(id); }""")
    rows = [line.split() for line in invoke("reflect", tmp_path / "k.frag").output.splitlines()]
    assert ["stage", "fragment"] in rows and ["2", "int", "id", "flat"] in rows and ["0", "vec4", "color"] in rows
    assert not any("workgroup" in row for row in rows)
