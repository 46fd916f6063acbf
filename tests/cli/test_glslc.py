"""`glslcoop-glslc`. File names and formats are those that glslc gives."""

import os
import re
import shlex
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import glslcoop
from glslcoop.cli import glslc
from support.samples import BAD, GOOD, HAZARD, HEAD, INCLUDES, NEEDS_VALUE, spirv_version, write

FILES = {
    "src/a.comp": GOOD,
    "b.comp": GOOD,
    "plain.glsl": GOOD,
    "staged.glsl": GOOD + "#pragma shader_stage(compute)\n",
    "bad.comp": BAD,
    "hazard.comp": HAZARD,
    "value.comp": NEEDS_VALUE,
    "user.comp": INCLUDES,
    "far/value.glsl": "#define VALUE 7u\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, FILES)


@pytest.fixture
def run(capsysbinary):
    def command(line, status=0):
        """Standard output, or standard error after a failure."""
        found = glslc.run(shlex.split(line))
        out, err = capsysbinary.readouterr()
        assert found == status, err
        assert status or not err
        return err.decode() if status else out

    return command


def new_files():
    return sorted({path.as_posix() for path in Path().rglob("*") if path.is_file()} - set(FILES))


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("src/a.comp", "a.spv"),
        ("-c src/a.comp staged.glsl", "a.comp.spv staged.spv"),
        ("-S src/a.comp staged.glsl", "a.comp.spvasm staged.spvasm"),
        ("-fshader-stage=comp -xglsl plain.glsl -oout", "out"),
        ("-MD b.comp -o out", "out out.d"),
        ("-MD -c b.comp -MF rule", "b.comp.spv rule"),
        ("-M b.comp -o rule", "rule"),
        ("-M b.comp -MF rule", "rule"),
        ("-E b.comp plain.glsl", ""),
        (f"b.comp -o {os.devnull}", ""),
        ("b.comp -fauto-map-locations -fentry-point=main -flimit='MaxLights 8' -x glsl", "a.spv"),
    ],
)
def test_output_names(run, line, names):
    run(line)
    assert new_files() == names.split()


@pytest.mark.parametrize(
    ("flags", "version"),
    [("", (1, 0)), ("--target-env=vulkan1.2", (1, 5)), ("--target-spv=spv1.4 --target-env=vulkan1.1", (1, 4))],
)
def test_targets(run, flags, version):
    assert spirv_version(run(f"b.comp -o - {flags}")) == version


def test_macros_and_includes(run):
    assert run("value.comp -DVALUE=1 -DVALUE=7u -o -") == run("user.comp -I far -o -") == run("b.comp -o -")
    assert re.search(rb"= *;", run("-E -DVALUE value.comp"))


def test_std_overrides_the_version(run):
    Path("v.comp").write_text("#version 450\n__VERSION__\n")
    assert run("-E -w -std=460core v.comp").split()[-1] == b"460"


@pytest.mark.parametrize(("flags", "named"), [("", 1), ("-O", 0), ("-Os", 0), ("-O -O0", 1), ("-g -O", 1)])
def test_optimising_strips_names(run, flags, named):
    assert (b"OpName" in run(f"-S -o - b.comp {flags}")) == named


def test_number_formats(run):
    module = run("b.comp -o -")
    numbers = run("b.comp -o - -mfmt=num").decode()
    assert re.match(r"0x07230203(,0x[0-9a-f]{8}){3},\n", numbers)
    assert b"".join(struct.pack("<I", int(word, 16)) for word in numbers.split(",")) == module
    assert run("b.comp -o - -mfmt=c").decode() == "{" + numbers.strip() + "}\n"


def test_make_rules(run, tmp_path):
    write(tmp_path, {"a $b#/value.glsl": FILES["far/value.glsl"]})
    assert run("-M -I 'a $b#' user.comp").decode() == f"user.comp.spv: user.comp a\\ $$b\\#{os.sep}value.glsl\n"
    assert run("-MM -MT '$(OUT)' b.comp") == b"$(OUT): b.comp\n"
    run("-MD b.comp -o 'x y.spv'")
    assert Path("x y.spv.d").read_text() == "x\\ y.spv: b.comp\n"


def test_other_inputs_are_compiled_after_a_failure(run):
    errors = run("-c -MD bad.comp absent.comp b.comp", 1)
    assert errors.startswith("bad.comp:4:27: error: ")
    assert "cannot read `absent.comp`" in errors
    assert new_files() == ["b.comp.spv", "b.comp.spv.d"]


def test_hazards_only_under_wall(run):
    run("-Werror hazard.comp")
    run("-Wall -w hazard.comp")
    run(f"-Wall -Wno-{glslcoop.check(HAZARD)[0].name} hazard.comp")
    assert "hazard.comp:4:" in run("-Wall -Werror hazard.comp", 1)


def test_feature_probes_can_match_the_message(run):
    Path("probe.comp").write_text("#version 460\n#extension GL_XX_future : require\nvoid main() {}\n")
    assert "extension not supported: GL_XX_future" in run("probe.comp -o -", 1)


def test_auto_bind(run):
    Path("loose.comp").write_text(HEAD + "buffer More { uint x; };\nvoid main() { x = values[0]; }\n")
    assert b"Binding 1" in run("-fauto-bind-uniforms -S -o - loose.comp")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "no input files"),
        ("b.comp -O2", "unknown argument: '-O2'"),
        ("b.comp -fhlsl-offsets", "not supported"),
        ("b.comp -o", "needs a value"),
        ("b.comp -DGL_X", "reserved"),
        ("b.comp -Wno-nothing", "no warning is named"),
        ("b.comp -std=450es", "310es"),
        ("b.comp --target-env=opengl", "does not support 'opengl'"),
        ("a.hlsl", "HLSL is not supported"),
        ("-x hlsl b.comp", "HLSL is not supported"),
        ("-fshader-stage=pixel b.comp", "fragment"),
        ("plain.glsl -fshader-stage=compute", "stage"),
        ("b.comp src/a.comp", "cannot be linked"),
        ("-c b.comp src/a.comp -o x", "several inputs"),
        ("-c -MD -MF x b.comp src/a.comp", "single input"),
        ("-M -MD b.comp", "exclude each other"),
        ("-MF x b.comp", "need `-M` or `-MD`"),
        ("-S -mfmt=c b.comp", "give text"),
        ("b.comp -o b.comp", "overwrite the input"),
        ("b.comp -o src", "cannot write `src`"),
        ("'\x1b[2J.comp'", "`\\x1b[2J.comp`"),
    ],
)
def test_refusals(run, line, message):
    assert message in run(line, 1)
    assert new_files() == []


def test_version_and_help(run):
    assert run("--version").startswith(b"glslcoop ")
    assert b"--target-env" in run("--help")


def test_as_a_process_with_standard_streams():
    command = [sys.executable, "-m", "glslcoop.cli.glslc", "-fshader-stage=compute", "-", "-o", "-"]
    good, bad = (subprocess.run(command, input=text.encode(), capture_output=True) for text in (GOOD, BAD))
    assert (good.returncode, good.stdout, good.stderr) == (0, glslcoop.compile(GOOD, target_env="vulkan1.0").spirv, b"")
    assert (bad.returncode, bad.stdout) == (1, b"")
    assert bad.stderr.startswith(b"<stdin>:4:27: error")
