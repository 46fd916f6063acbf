"""The slips that people make with the library and the commands, each of which gets a message that names it."""

import numpy as np
import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.cli.main import main

SOURCE = """#version 450
layout(constant_id = 0) const uint BLOCK = 64;
layout(local_size_x_id = 0) in;
shared float tile[BLOCK];
void main() {
    if (gl_LocalInvocationIndex >= 64) return;
    tile[0] = 1.0;
    barrier();
}
"""


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "block.comp").write_text(SOURCE)
    return lambda *arguments: CliRunner().invoke(main, arguments)


@pytest.mark.parametrize(
    "options",
    [
        {"defines": ["A=1"]},
        {"limits": ["MaxLights"]},
        {"binding_bases": 4},
        {"lower": True},
        {"includer": {"a.glsl": ""}},
        {"preamble": ["#define A"]},
        {"entry_point": 1},
        {"spec": [64]},
    ],
    ids=lambda options: next(iter(options)),
)
def test_an_option_of_the_wrong_type_is_named(options):
    with pytest.raises(TypeError, match=f"`{next(iter(options))}` takes"):
        glslcoop.check(SOURCE, **options)


def test_a_file_name_in_place_of_text_is_recognised():
    with pytest.raises(glslcoop.CompileError, match="`compile_file` takes a path"):
        glslcoop.compile("shaders/block.comp")
    assert "pathlib.Path" in glslcoop.check("shaders/sky.frag.glsl")[0].help


@pytest.mark.parametrize("function", [glslcoop.reflect, glslcoop.disassemble])
def test_a_module_is_any_buffer_and_nothing_else(function):
    shader = glslcoop.compile(SOURCE)
    assert function(np.frombuffer(shader.spirv, np.uint32)) == function(shader.spirv)
    for wrong in (shader, "block.spv"):
        with pytest.raises(glslcoop.SpirvError, match=f"not as a `{type(wrong).__name__}`"):
            function(wrong)


def test_a_device_to_check_against_is_a_profile():
    with pytest.raises(glslcoop.ProfileError, match="give a device's profile"):
        glslcoop.check(SOURCE, device=0)


@pytest.mark.parametrize("key", ["BLOCK", "0", "local_size_x"])
def test_check_knows_a_constant_by_each_of_its_names(command, key):
    result = command("check", "block.comp", "--spec", f"{key}=128")
    assert result.exit_code == 0 and "[-Wdivergence]" in result.stderr


def test_a_shader_is_not_taken_for_a_job_file(command):
    result = command("build", "block.comp")
    assert result.exit_code == 1 and "is a shader, not a job file" in result.stderr


def test_compiling_a_module_says_what_it_is(command):
    assert command("compile", "block.comp", "-o", "block.spv").exit_code == 0
    assert "is a SPIR-V module" in command("compile", "block.spv").stderr
