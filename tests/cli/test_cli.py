import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.cli.main import COMMANDS, main
from support.samples import BAD, GOOD, HAZARD, HEAD, INCLUDES, NEEDS_VALUE, write


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"good.comp": GOOD, "bad.comp": BAD, "hazard.comp": HAZARD, "value.comp": NEEDS_VALUE})


def run(line, stdin=None):
    return CliRunner().invoke(main, line.split(), input=stdin, catch_exceptions=False)


def test_version_and_help():
    assert re.fullmatch(r"glslcoop \S+ \((compiled|pure Python)\)\n", run("--version").stdout)
    assert re.findall(r"^  (\w+) ", run("--help").stdout, re.M) == list(COMMANDS)


def test_compile_is_silent_and_agrees_with_the_library(tmp_path):
    write(tmp_path, {"a.comp": INCLUDES, "far/value.glsl": "#define VALUE 7u\n"})
    wanted = glslcoop.compile(GOOD).spirv
    for line in ("good.comp", "value.comp -DVALUE=7u", "a.comp -I far"):
        result = run(f"compile {line}")
        assert (result.exit_code, result.output) == (0, "")
        assert Path(f"{line.split()[0]}.spv").read_bytes() == wanted
    assert run("compile - -o -", GOOD).stdout_bytes == wanted


def test_text_outputs():
    assert run("compile -S good.comp").stdout == glslcoop.compile(GOOD).disassemble()
    assert "OpLine" in run("compile -S -g good.comp").stdout
    assert "OpName" not in run("compile -S -O good.comp").stdout
    assert re.search(r"= *42 *;", run("compile -E -DVALUE=42 value.comp").stdout)


def test_a_wrong_shader_exits_1_and_keeps_the_old_output():
    Path("out.spv").write_text("old")
    result = run("compile bad.comp -o out.spv")
    assert result.exit_code == 1
    assert result.stderr.startswith("bad.comp:4:27: error: ")
    assert Path("out.spv").read_text() == "old"


@pytest.mark.parametrize(
    "line",
    [
        "nothing",
        "compile",
        "compile absent.comp",
        "compile good.comp --target-env opengl",
        "compile good.comp -D1",
        "compile good.comp -Wno-nothing",
        "compile good.comp -Wnothing",
        "compile good.comp -o ./good.comp",
        "check good.comp --spec 0=1",
        "compile good.comp --spec nothing=1",
        "compile good.comp --subgroup-size 7",
        "check good.comp --device nothing",
        "check good.comp --device lavapipe --spec 0=many",
        "check good.comp --device lavapipe --spec nothing=1",
        "build absent",
        "build good.comp -j0",
    ],
)
def test_wrong_usage_exits_2(line):
    assert run(line).exit_code == 2


def test_an_unwritable_output_is_named():
    result = run("compile good.comp -o absent/a.spv")
    assert result.exit_code == 1
    assert "`absent`: it does not exist" in result.stderr


def test_check_reports_all_files_as_json():
    result = run("check --format json good.comp bad.comp hazard.comp")
    found = [(item["file"], item["line"], item["severity"]) for item in json.loads(result.stdout)]
    assert found == [("bad.comp", 4, "error"), ("hazard.comp", 4, "warning")]
    assert (result.exit_code, result.stderr) == (1, "")
    assert json.loads(run("check --format json good.comp").stdout) == []


def test_json_gives_way_to_the_module():
    result = run("compile --format json hazard.comp -o -")
    assert result.stdout_bytes == glslcoop.compile(HAZARD).spirv
    assert len(json.loads(result.stderr)) == 1


def test_warning_flags():
    assert run("check hazard.comp").exit_code == 0
    assert run("check -Werror hazard.comp").exit_code == 1
    result = run(f"check -Werror -Wno-{glslcoop.check(HAZARD)[0].name} hazard.comp")
    assert (result.exit_code, result.output) == (0, "")


def test_check_against_a_device(tmp_path):
    source = HEAD + "layout(constant_id = 2) const int N = 4;\nshared uint a[N];\nvoid main() { values[0] = a[0]; }"
    write(tmp_path, {"a.comp": source, "a.spv": glslcoop.compile(source).spirv, "cut.spv": b"1234"})
    for file in ("a.comp", "a.spv"):
        assert run(f"check {file} --device lavapipe --spec N=8").exit_code == 0
        result = run(f"check {file} --device lavapipe --spec 2=0x100000")
        assert result.exit_code == 1
        assert result.stderr.startswith(f"{file}:")
    assert run("check cut.spv").stderr.startswith("cut.spv: error: not a SPIR-V module")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_colour_and_progress_only_on_a_terminal():
    def on_terminal(*arguments, no_color=""):
        near, far = os.openpty()
        with open(near, "rb", buffering=0) as screen, open(far, "wb"):
            environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
            subprocess.run([sys.executable, "-m", "glslcoop", *arguments], stdout=far, stderr=far, env=environment)
            return screen.read(4096)

    Path("jobs").write_text("good.comp\n")
    assert b"\x1b[" in on_terminal("check", "bad.comp")
    assert on_terminal("check", "bad.comp", no_color="1").startswith(b"bad.comp:4:27: error")
    assert b"#] 1/1" in on_terminal("build", "jobs")
    assert run("build jobs").stderr == ""
