"""`glslcoop check` on pipelines, on headers, and on what the project file names."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from glslcoop.cli.main import main
from support.samples import write
from support.stages import source

VERTEX = source("vert", "@0 out TYPE a; | a = TYPE(1);")
FRAGMENT = source("frag", "@0 in vec4 a; | colour = a;")
JOBS = "cc -c app.c\nglslc -DTYPE=vec4 ../s/a.vert -o wide.spv\nglslc -DTYPE=vec2 ../s/a.vert -o narrow.spv\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"s/a.vert": VERTEX, "s/a.frag": FRAGMENT, "build/commands.txt": JOBS})


def run(*arguments):
    return CliRunner().invoke(main, ["check", *arguments], catch_exceptions=False)


def found(*arguments):
    result = run("--format", "json", *arguments)
    reports = json.loads(result.stdout)
    assert result.exit_code == int(any(each["severity"] == "error" for each in reports))
    return [(Path(each["file"]).as_posix(), each["name"]) for each in reports]


def test_link_takes_files_or_their_folder():
    assert found("--link", "s/a.vert", "s/a.frag", "-DTYPE=vec4") == found("s", "-DTYPE=vec2") == []
    assert found("--link", "s", "-DTYPE=vec2") == [("s/a.frag", "interface-mismatch")]
    assert run("--link").exit_code == run("--link", "s", "--jobs", "build/commands.txt").exit_code == 2


@pytest.mark.parametrize(
    ("vertex", "more", "expected"),
    [
        ("s/a.vert", "", []),
        ("s/a.vert", 'prefer = "narrow"', [("s/a.frag", "interface-mismatch")]),
        ("build/narrow.spv", "", [("s/a.frag", "interface-mismatch")]),
        ("s/gone.vert", "", [("glslcoop.toml", "invalid-input")]),
        ("gone.spv", "", [("glslcoop.toml", "invalid-input")]),
    ],
)
def test_a_project_s_pipelines_are_made_of_its_jobs(vertex, more, expected):
    settings = f'jobs = "build/commands.txt"\ndirectory = "build"\npipelines = [["{vertex}", "s/a.frag"]]\n{more}'
    write(Path(), {"glslcoop.toml": settings})
    assert found() == expected


def test_a_project_without_jobs_is_its_folder_with_its_flags_and_device(monkeypatch):
    big = "#version 460\nlayout(constant_id = 0) const int N = 1;\nshared int a[N];\nvoid main() { a[0] = 1; }\n"
    settings = '[tool.glslcoop]\nflags = "-DTYPE=vec4"\ndevice = "lavapipe"\nspec = { N = 1000000 }\n'
    write(Path(), {"pyproject.toml": settings, "k/big.comp": big})
    monkeypatch.chdir("s")
    assert found() == [("../k/big.comp", "device")]


@pytest.mark.parametrize(("settings", "words"), [(None, "glslcoop.toml"), ("pipelines = ['a.vert']", "list of lists")])
def test_no_project_or_a_wrong_one_is_a_usage_error(settings, words):
    write(Path(), {"glslcoop.toml": settings} if settings else {})
    result = run()
    assert result.exit_code == 2 and words in result.stderr


def test_a_header_is_checked_through_a_shader_that_includes_it():
    shader = '#version 460\n#define LIMIT 0.5\n#include "clip.h"\nvoid main() { clip(); }\n'
    header = "void clip() { if (gl_FragCoord.x < LIMIT) discard; }\n"
    write(Path(), {"s/b.frag": shader, "include/clip.h": header})
    assert found("include/clip.h", "-Iinclude") == []
    write(Path(), {"include/clip.h": header.replace("LIMIT", "limit"), "glslcoop.toml": 'flags = "-Iinclude"'})
    assert found("include/clip.h") == [("include/clip.h", "unknown-name")]
