"""Whatever a file is called, a depfile names it for make and Ninja or is refused."""

import os
import subprocess
from pathlib import Path

import pytest

from glslcoop.cli.glslc import run

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no such names")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compile_with(source, header, output):
    Path(header).write_text("")
    Path(source).write_text(f"#version 460\n#include <{header}>\nvoid main() {{}}\n")
    return run(["-fshader-stage=comp", "-I", os.curdir, source, "-MD", "-MF", "rule.d", "-o", output])


NAMES = [
    ("arch=x86.comp", "h", "o.spv"),
    ("a.comp", "=h=", "o.spv"),
    ("a=1.comp", "h=2", "o=3.spv"),
    ("export", "h=2", "o.spv"),
    ("a b.comp", "$(shell touch marker)h", "o%.spv"),
    ("a(1).comp", "#h:%", "o (1).spv"),
]


@pytest.mark.parametrize(("source", "header", "output"), NAMES)
def test_make_follows_the_rule(source, header, output, tool):
    assert compile_with(source, header, output) == 0
    Path("Makefile").write_text("include rule.d\nall: $(wildcard *.spv)\n%.spv:\n\t@echo rebuilt\n")
    goal = ["all"] if "=" in output else [output]

    def made():
        return subprocess.check_output([tool("make"), "-s", "-f", "Makefile", *goal], text=True)

    assert "rebuilt" not in made()
    for name in (source, header):
        later = os.stat(output).st_mtime + 1
        os.utime(name, (later, later))
        assert "rebuilt" in made()
        os.utime(output, (later + 1, later + 1))
    assert not Path("marker").exists()


@pytest.mark.parametrize(("source", "header", "output"), NAMES[:4])
def test_ninja_follows_the_rule(source, header, output, tool):
    assert compile_with(source, header, output) == 0
    rule = "rule r\n  command = cp rule.d used.d && touch $out\n  depfile = used.d\n  deps = gcc\n"
    Path("build.ninja").write_text(f"{rule}build {output}: r\n")
    subprocess.run([tool("ninja")], check=True)
    assert "no work" in subprocess.check_output([tool("ninja")], text=True)
    assert {source, header} <= set(subprocess.check_output([tool("ninja"), "-t", "deps"], text=True).split())


@pytest.mark.parametrize("header", ["h;touch marker", "a|b", "library(member)"])
def test_a_name_that_cannot_be_escaped_is_refused(header, capfd):
    assert compile_with("a.comp", header, "o.spv") == 1
    assert "a make rule cannot name" in capfd.readouterr().err
    assert sorted(os.listdir()) == sorted(["a.comp", header])
