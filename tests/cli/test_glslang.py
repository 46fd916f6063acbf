"""`glslcoop-glslang`, and both stand-ins against the tools that they stand in for."""

import shlex
import shutil
from pathlib import Path

import compare_command_lines
import pytest

import glslcoop
from glslcoop.cli import glslang, glslc
from support.paths import TESTS

LINES = TESTS / "command_lines"
SAMPLE = 12  # one line in so many; tools/compare_command_lines.py runs them all


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(LINES / "files", tmp_path / "files"))
    before = set(Path().iterdir())

    def command(line, status=0, program=glslang):
        """Standard output, standard error, and the names of the new files."""
        found = program.run(shlex.split(line))
        out, err = capsys.readouterr()
        assert found == status, err
        return out, err, sorted(path.name for path in set(Path().iterdir()) - before)

    return command


def reflected(path):
    return glslcoop.reflect(Path(path).read_bytes())


def bindings(path):
    return {each.name or each.block.name: each.binding for each in reflected(path).bindings}


@pytest.mark.parametrize(
    ("name", "line"),
    [
        (name, line)
        for name in ("glslc", "glslang")
        for line in compare_command_lines.read_command_lines(LINES / f"{name}.txt")[::SAMPLE]
    ],
)
def test_agreement_with_the_real_tool(tool, name, line):
    tool(name), tool("spirv-as")
    assert compare_command_lines.differences(name, line, LINES / "files") == []


def test_names_and_streams(run, validate):
    assert run("-V v.vert f.frag") == ("", "v.vert\nf.frag\n", ["frag.spv", "vert.spv"])
    validate(Path("frag.spv").read_bytes(), "vulkan1.0")
    assert run("-V --quiet c.comp.glsl") == ("", "", ["comp.spv", "frag.spv", "vert.spv"])


@pytest.mark.parametrize(("file", "status"), [("bad.comp", 2), ("no_main.comp", 3), ("no_body.comp", 3)])
def test_one_failure_writes_nothing(run, file, status):
    out, err, written = run(f"-V v.vert {file} --depfile rule", status)
    assert (out, written) == ("SPIR-V is not generated for failed compile or link\n", [])
    assert f"\n{file}:" in err
    assert run(f"-V -s {file}", status)[1] == ""


@pytest.mark.parametrize(
    ("flags", "size"),
    [
        ("-DWIDTH=5", (5, 2, 1)),
        ("--D WIDTH=5 -UWIDTH", (1, 2, 1)),
        ("-UVULKAN -DWIDTH=6", (6, 1, 1)),
        ("'-Playout(local_size_z = 3) in;'", (1, 2, 3)),
    ],
)
def test_macros_and_preamble_apply_in_order(run, flags, size):
    run(f"-V macros.comp {flags} --depfile rule")
    assert reflected("comp.spv").workgroup_size == size
    assert Path("rule").read_text() == "comp.spv: macros.comp\n"


def test_headers(run):
    run("-V b.comp")
    run("-V b.comp --vn words -o b.h")
    text = Path("b.h").read_text()
    opening, _, numbers = text.partition("{\n")
    assert opening.endswith("#pragma once\nconst uint32_t words[] = ")
    words = numbers.removesuffix("\n};\n").split(",")
    assert b"".join(int(word, 16).to_bytes(4, "little") for word in words) == Path("comp.spv").read_bytes()


def test_entry_points(run):
    run("-V b.comp -e other")
    assert reflected("comp.spv").entry_point == "main"
    run("-V b.comp -e other --sep main")
    assert reflected("comp.spv").entry_point == "other"


def test_binding_shifts_by_stage_and_set(run):
    run("-V bound.frag --sub frag 10 0 20 1 --sbb vert 30 --shift-Image-bindings 40 --scsb 50")
    wanted = {"Fixed": 11, "Other": 20, "Data": 2, "combined": 53, "picture": 4, "filtering": 5, "image": 46}
    assert bindings("frag.spv") == wanted


def test_unused_resources_stay_but_take_no_binding(run):
    run("-fauto-bind-uniforms loose.frag", program=glslc)
    wanted = {"Fixed": 1, "Other": 0, "Data": 0, "combined": 2, "picture": 3, "filtering": 4, "image": 5}
    assert bindings("a.spv") == {**wanted, "Unused": 0}
    for flags, count in (("-O", 7), ("-O -fpreserve-bindings", 8), ("-O -O0", 8), ("-g -O", 7)):
        run(f"-fauto-bind-uniforms loose.frag {flags}", program=glslc)
        assert len(reflected("a.spv").bindings) == count


def test_limits(run):
    run("wide.comp", 1, glslc)
    run("wide.comp '-flimit=MaxComputeWorkGroupSizeX 2048'", program=glslc)
    run("wide.comp -flimit-file small.conf", program=glslc)
    run("b.comp '-flimit=MaxComputeWorkGroupSizeX 4'", 1, glslc)
    Path("all.conf").write_text(run("-c")[0].replace("SizeX 1024", "SizeX 2048") + "whileLoops 1\n")
    run("-V wide.comp all.conf")
    assert "\nMaxDrawBuffers 8\n" in run("--show-limits", program=glslc)[0]


def test_a_flag_overrides_the_pragma_and_that_the_suffix(run):
    run("staged.frag", program=glslc)
    assert reflected("a.spv").stage == "Vertex"
    run("-fshader-stage=fragment staged.frag", program=glslc)
    assert reflected("a.spv").stage == "Fragment"


def test_std_warns_of_a_conflict_and_leaves_the_text(run):
    assert "[-Wversion]" in run("-std=460 b.comp", program=glslc)[1]
    assert run("-std=450 b.comp", program=glslc)[1] == ""
    assert run("-std=460 -E -w b.comp", program=glslc)[0].startswith("#version 450\n")
    assert run("-V --quiet --glsl-version 460 b.comp")[1] == ""


def test_a_rule_without_an_output_goes_by_the_source(run):
    assert run("-MD src/a.comp", program=glslc)[2] == ["a.comp.spv.d", "a.spv"]
    assert Path("a.comp.spv.d").read_text() == "a.comp.spv: src/a.comp\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("b.comp", "OpenGL is not supported"),
        ("-G b.comp", "OpenGL is not supported"),
        ("--target-env opengl b.comp", "OpenGL is not supported"),
        ("-V -D b.comp", "HLSL is not supported"),
        ("-V a.frag.hlsl", "HLSL is not supported"),
        ("-V -R b.comp", "`-R` is not supported"),
        ("-V plain.glsl", "give it with `-S`"),
        ("-V b.comp src/a.comp", "several files of one stage"),
        ("-V v.vert f.frag -o x", "several inputs"),
        ("-V v.vert f.frag --amb", "single input"),
        ("-V b.comp --vn 'x[];int y'", "name for a C variable"),
        ("-V b.comp --sub 1 2 3", "pairs"),
        ("-V b.comp -flower=all", "vectors, matrices"),
        ("-V b.comp --subgroup-size 7", "does not support '7'"),
        ("-V b.comp --depfile comp.spv", "both be written"),
        ("-V includes.comp -Iinc -o inc/width.glsl", "overwrite the input `inc"),
        ("-V b.comp --depfile absent/rule", "does not exist"),
    ],
)
def test_refusals(run, line, message):
    _, err, written = run(line, 1)
    assert message in err
    assert written == []


def test_version_and_help(run):
    assert run("--version")[0].split(":")[2].startswith("16.6.0\nglslcoop ")
    assert run("-h")[0] == run("", 1)[0]
