"""Runs each page's examples, in order, in a scratch folder that holds `examples/`.

`python` blocks share their variables. Of `sh` blocks, the project's own commands run and must succeed. In `console`
blocks they follow `$ ` and must print what is shown, where `...` stands for any text; they must exit with 1 if that
shows an error or a failure, and else with 0. A block whose first line is `// NAME.EXT` or `# NAME.EXT` is saved under
that name instead. Before a block, `<!-- not run: why -->` leaves it out, and `<!-- needs: vulkan -->` leaves out the
rest of the page where there is no driver.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from glslcoop.jobs.job_files import split
from support.paths import ROOT

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^(?:<!-- (.*?) -->\n+)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
FAILURE = re.compile(r"\berror:|\b[1-9]\d* failed", re.IGNORECASE)
COMMANDS = {"glslcoop": "glslcoop", "glslcoop-glslc": "glslcoop.cli.glslc", "glslcoop-glslang": "glslcoop.cli.glslang"}


def run(line, status):
    """What the line prints, or None if it holds none of our commands."""
    output = None
    for words in map(split, line.split(" && ")):
        if words[:1] == ["python"] and words[1].startswith("examples/"):
            command = [sys.executable, *words[1:]]
        elif words and words[0] in COMMANDS:
            command = [sys.executable, "-m", COMMANDS[words[0]], *words[1:]]
        else:
            continue
        command, target = (command[:-2], command[-1]) if command[-2] == ">" else (command, None)
        done = subprocess.run([command[0], "-Xutf8", *command[1:]], capture_output=True)
        assert done.returncode == status, f"{line}\n{done.stderr.decode()}"
        if target:
            Path(target).write_bytes(done.stdout)
        output = (output or "") + (done.stderr + (b"" if target else done.stdout)).decode(errors="replace")
    return output


def tidy(text):
    return "\n".join(line.rstrip() for line in text.strip().splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, request):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    variables = {"__name__": "__main__"}
    for note, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if note.startswith("not run"):
            continue
        if note == "needs: vulkan":
            request.getfixturevalue("vulkan_device")
        if name := re.match(r"(?://|#) ([\w/-]+\.\w+)\n", text):
            Path(name[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(name[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), variables)
        elif language in ("sh", "bash"):
            for line in text.replace("\\\n", "").splitlines():
                run(line, status=0)
        elif language == "console":
            for session in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                line, _, shown = session.partition("\n")
                printed = run(line, status=int(bool(FAILURE.search(shown))))
                pattern = ".*".join(map(re.escape, tidy(shown).split("...")))
                assert printed is None or re.fullmatch(pattern, tidy(printed), re.DOTALL), f"{line}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [link for link in re.findall(r"\]\(([^):#]+)[)#]", prose) if not (page.parent / link).exists()] == []


def test_the_extension_shown_is_the_real_one():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    assert (ROOT / "glslcoop/builtins/extensions/quad_control.py").read_text(encoding="utf-8") in page
