"""`glslcoop-glslang` with several stages exits as glslang does."""

import subprocess

import pytest

from glslcoop.cli.glslang import run
from support.stages import write_stages

BLOCK = "#0 uniform U { vec4 x; } u;"
# The exit status, without `--validate-io` and with it.
CASES = [
    (0, 0, {"vert": "@0 out vec4 a;", "frag": "@0 flat in vec4 a;"}),
    (3, 3, {"vert": "@0 out vec2 a;", "frag": "@0 in vec4 a;"}),
    (3, 3, {"vert": "@0 out vec4 a;", "frag": "@0 in vec2 a;"}),
    (0, 0, {"vert": "@0 out vec2 b;", "frag": "@0 in vec4 a; | colour = a;"}),
    (3, 3, {"vert": "@0 out vec4 a;", "frag": "@1 in vec4 a;"}),
    (3, 3, {"vert": "@0 out B { vec4 x; } u;", "frag": "@0 in B { vec4 y; } u;"}),
    (0, 0, {"vert": "@0 out B { vec4 x; } u;", "frag": "@0 in B { vec4 x; };"}),
    (0, 0, {"vert": "@0 out vec4 a;", "geom": "@0 in vec4 a[];"}),
    (3, 3, {"tesc": "@0 out vec4 a[];", "tese": "@0 in vec2 a[];"}),
    (0, 0, {"mesh": "@0 out vec4 a[];", "frag": "@0 in vec2 a;"}),
    (0, 0, {"vert": "", "frag": "@0 in vec4 a;"}),
    (0, 3, {"vert": "", "frag": "@0 in vec4 a; | colour = a;"}),
    (0, 0, {"vert": BLOCK, "frag": BLOCK}),
    (3, 3, {"vert": BLOCK, "frag": BLOCK.replace("vec4", "vec2")}),
    (3, 3, {"vert": BLOCK, "frag": BLOCK.replace("#0 ", "layout(binding = 1) ")}),
    (0, 0, {"vert": BLOCK, "frag": BLOCK.replace("#0 ", "layout(set = 1, binding = 0) ")}),
    (3, 3, {"vert": BLOCK, "frag": BLOCK.replace(" u;", ";")}),
    (3, 3, {"vert": "#0 uniform U { vec4 x; };", "frag": "layout(binding = 1) uniform V { vec4 x; };"}),
    (3, 3, {"vert": "#0 readonly buffer B { int x; };", "frag": "#0 buffer B { int x; };"}),
    (3, 3, {"vert": "#0 uniform sampler2D s;", "frag": "#0 uniform sampler2DShadow s;"}),
    (0, 0, {"vert": "#0 uniform sampler2D s[2];", "frag": "#0 uniform sampler2D s[];"}),
]


def arguments(folder, stages):
    return ["--target-env", "vulkan1.2", "-l", *map(str, write_stages(folder, stages))]


@pytest.mark.parametrize(("plain", "validated", "stages"), CASES)
def test_exit_status(plain, validated, stages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(arguments(tmp_path, stages)) == plain
    assert len(list(tmp_path.glob("*.spv"))) == (0 if plain else 2)
    assert run([*arguments(tmp_path, stages), "--validate-io"]) == validated


def test_glslang_agrees(tool, tmp_path):
    for _, validated, stages in CASES:
        command = [tool("glslang"), "--validate-io", *arguments(tmp_path, stages)]
        assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == validated, stages
