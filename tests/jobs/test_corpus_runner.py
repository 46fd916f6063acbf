"""`glslcoop test` itself, on corpora made for the purpose."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from glslcoop.cli.main import main
from support.samples import BAD, GOOD, HAZARD, INCLUDES, NEEDS_VALUE, write


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, status):
    result = CliRunner().invoke(main, ["test", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def marked(source, mark):
    return f"{source.rstrip()} {mark}\n"


@pytest.mark.parametrize(
    "source",
    [
        GOOD + "// errors are marked like this\n",
        marked(BAD, "// error"),
        marked(BAD, "// error: `missing`").replace("\n", "\r\n"),
        marked(BAD, "// error: unknown-name"),
        marked(HAZARD, "// warning"),
        marked(HAZARD, "// error") + "// flags: -Werror\n",
        NEEDS_VALUE + "// flags: -DVALUE=42u\n// expect: OpConstant \\S+ 42\n// expect-not: OpFAdd\n",
        INCLUDES + "// flags: -I far\n",
    ],
)
def test_passing_marks(tmp_path, source):
    write(tmp_path, {"mine/topic/a.comp": source, "mine/topic/far/value.glsl": "#define VALUE 1u\n"})
    assert run("mine", status=0) == "1 passed, 0 failed\n"


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (BAD, "unmarked error"),
        (HAZARD, "unmarked warning"),
        (marked(BAD, "// error: type-mismatch"), "no error that says `type-mismatch`"),
        (marked(GOOD, "// error"), "a.comp:4: no error was reported"),
        (marked(BAD, "// error // warning"), "no warning was reported"),
        (marked(BAD, "// error: other words"), "no error that says `other words`"),
        (GOOD + "// expect: OpFAdd\n", "does not match"),
        (GOOD + "// expect-not: OpStore\n", "matches"),
        (GOOD + "// expect: (\n", "not a regular expression"),
        (marked(BAD, "// error") + "// expect-not: OpStore\n", "no disassembly"),
        (GOOD + "// flags: -o x\n", "flags: only"),
    ],
)
def test_failing_marks_even_when_updating(tmp_path, source, problem):
    write(tmp_path, {"mine/a.comp": source})
    assert problem in run("mine", "--update", status=1)
    assert not Path("mine/expected").exists()


def test_the_life_of_snapshots(tmp_path):
    def snapshots():
        return sorted(path.relative_to("expected").as_posix() for path in Path("expected").rglob("*.*"))

    write(tmp_path, {"shaders/t/a.ok.comp": GOOD, "shaders/t/a.comp": marked(BAD, "// error")})
    assert "is missing" in run("shaders", "--expected", "expected", status=1)
    run("shaders", "--update", status=0)
    assert snapshots() == ["t/a.ok.spvasm", "t/a.stderr"]
    assert Path("expected/t/a.stderr").read_text().startswith("t/a.comp:4:27: error")
    run(str(tmp_path / "shaders"), status=0)

    write(tmp_path, {"shaders/t/a.ok.comp": GOOD.replace("7u", "8u"), "shaders/t/a.comp": GOOD})
    assert "0 passed, 2 failed" in run("shaders", status=1)
    run("shaders", "--update", status=0)
    assert snapshots() == ["t/a.ok.spvasm", "t/a.spvasm"]

    Path("shaders/t/a.comp").unlink()
    assert "STALE" in run("shaders", status=1)
    assert "STALE" in run("shaders", "--update", status=0)
    assert snapshots() == ["t/a.ok.spvasm", "t/a.spvasm"]
    run("shaders", "--prune", status=0)
    assert snapshots() == ["t/a.ok.spvasm"]


def test_each_stage_has_its_own_snapshots(tmp_path):
    names = ("a.comp", "a.vert", "a.frag", "a.frag.glsl", "a.frag.comp")
    write(tmp_path, {f"mine/{name}": "#version 450\nvoid main() {}\n" for name in names})
    assert run("mine", "--update", status=0) == run("mine", status=0) == "5 passed, 0 failed\n"
    assert "Vertex" in Path("mine/expected/a.vert.spvasm").read_text()
    assert "GLCompute" in Path("mine/expected/a.spvasm").read_text()


def test_an_empty_corpus_is_wrong_usage():
    assert "no .comp file" in run(".", status=2)
