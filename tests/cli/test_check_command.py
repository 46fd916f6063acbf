"""`glslcoop check` over folders and job files, and its formats for continuous integration."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from glslcoop.arguments.values import STAGES
from glslcoop.cli.main import main
from glslcoop.diagnostics import Diagnostic, Note
from glslcoop.diagnostics.reports import as_github, as_sarif
from support.paths import ROOT
from support.samples import BAD, GOOD, HAZARD, HEAD, NEEDS_VALUE, write

BIG = HEAD + "layout(constant_id = 2) const int N = 4;\nshared uint a[N];\nvoid main() { values[0] = a[0]; }"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shaders = {"a.comp": GOOD, "deep/my hazard.comp": HAZARD, "deep/b.comp.glsl": BAD, "big.comp": BIG}
    ignored = {"header.glsl": "wrong", ".git/c.comp": "wrong", "notes.txt": ""}
    write(tmp_path / "src", shaders | ignored)
    write(tmp_path, {"value.comp": NEEDS_VALUE})


def run(*arguments, status):
    result = CliRunner().invoke(main, ["check", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def found(*arguments, status):
    return json.loads(run("--format", "json", *arguments, status=status).stdout)


def test_a_folder_gives_its_shaders():
    assert [Path(each["file"]).name for each in found("src", status=1)] == ["b.comp.glsl", "my hazard.comp"]
    Path("empty").mkdir()
    assert "holds no file" in run("empty", status=2).stderr


def test_jobs_are_checked_with_their_flags_and_write_nothing():
    jobs = "value.comp -DVALUE=1\n-V value.comp\nvalue.comp -O\n# note\n-w 'src/deep/my hazard.comp'\nvalue.comp -O9\n"
    write(Path(), {"shaders.jobs": jobs, "list": jobs})
    error, warning, refusal = found("shaders.jobs", status=1)
    assert (error["line"], error["notes"][-1]["line"], warning["name"]) == (4, 2, "divergence")
    assert (refusal["file"], refusal["line"]) == ("shaders.jobs", 6)
    assert len(found("--jobs", "list", "-DVALUE=2", "-Wno-divergence", status=1)) == 1
    assert list(Path().glob("*.spv")) == []


def test_a_job_keeps_its_own_target():
    write(Path(), {"jobs": "s.comp", "s.comp": "#version 450\n#pragma use_vulkan_memory_model\nvoid main() {}"})
    run("jobs", status=1)
    run("jobs", "--target-env", "vulkan1.2", status=0)


def test_each_device_is_checked():
    arguments = ["--device", "lavapipe", "--device", "nvidia-h200", "--spec", "N=0x100000"]
    first, second = found("src/big.comp", "src/a.comp", *arguments, status=1)
    assert "llvmpipe" in first["message"] and "H200" in second["message"]


def test_github_annotations():
    lines = run("--format", "github", str(Path("src/deep").resolve()), status=1).stdout.splitlines()
    assert lines[0].startswith("::error file=src/deep/b.comp.glsl,line=4,endLine=4,col=27,endColumn=34,title=")
    assert lines[1].startswith("::warning file=src/deep/my hazard.comp,line=4,") and "%0Ahelp: " in lines[1]


def test_no_text_starts_a_workflow_command():
    hostile = "a\n::stop-commands::x\r::error::y\u2028\x85%0A,line=9::##[group]"
    diagnostic = Diagnostic(
        "error", hostile, hostile, hostile, 1, 1, 1, 2, hostile, (Note(hostile, hostile, 1),), hostile
    )
    [line] = as_github([diagnostic]).splitlines()
    _, heading, _ = line.split("::", 2)
    assert re.findall(r"[ ,](\w+)=", heading) == ["file", "line", "endLine", "col", "endColumn", "title"]
    assert "##[" not in line and line.count("%0A") == 2

    Path("x.comp").write_text('#version 450\n#line 1 "a,b::c"\n#error ::add-mask::x %0A ##[error]\nvoid main() {}\n')
    [line] = run("--format", "github", "x.comp", status=1).stdout.splitlines()
    assert line.startswith("::error file=a%2Cb%3A%3Ac,") and "%250A" in line and "##[" not in line


def test_sarif():
    log = json.loads(run("--format", "sarif", "src", status=1).stdout)
    [only] = log["runs"]
    assert (log["version"], only["tool"]["driver"]["rules"]) == (
        "2.1.0",
        [{"id": "divergence"}, {"id": "unknown-name"}],
    )
    error, warning = only["results"]
    region = {"startLine": 4, "startColumn": 27, "endLine": 4, "endColumn": 34}
    assert (error["level"], error["locations"][0]["physicalLocation"]["region"]) == ("error", region)
    assert warning["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "src/deep/my%20hazard.comp"
    assert json.loads(run("--format", "sarif", "src/a.comp", status=0).stdout)["runs"][0]["results"] == []


def test_sarif_has_no_line_zero_and_no_placeholder():
    [result] = json.loads(as_sarif([Diagnostic("error", "{0}", file="a.spv")]))["runs"][0]["results"]
    assert result["locations"] == [{"physicalLocation": {"artifactLocation": {"uri": "a.spv"}}}]
    assert result["message"] == {"text": "{{0}}"}


def test_the_hook_takes_every_stage():
    hook = (ROOT / ".pre-commit-hooks.yaml").read_text()
    pattern = re.findall(r"files: (.*)", hook)[0]
    assert all(re.search(pattern, f"a.{suffix}{more}") for suffix in STAGES for more in ("", ".glsl"))
    assert not re.search(pattern, "header.glsl") and not re.search(pattern, "a.comp.spv")


def test_shell_completion():
    words = {"_GLSLCOOP_COMPLETE": "bash_complete", "COMP_WORDS": "glslcoop check --format s", "COMP_CWORD": "3"}
    assert CliRunner().invoke(main, env=words).stdout == "plain,sarif\n"
