"""A command line means the same with click and without."""

import importlib
import random
import subprocess
import sys

import click
import pytest

from glslcoop.arguments.parameters import read_plain
from glslcoop.cli.click_bridge import click_command
from glslcoop.cli.entry import PLAIN_COMMANDS

VALUES = ["a.comp", "-", "A=1", "", "--", "-g", "json", "frag", "vulkan1.2", "vectors", "9x", "=", "-h"]


@pytest.mark.parametrize("name", PLAIN_COMMANDS)
def test_random_lines(name):
    command = importlib.import_module(f"glslcoop.cli.{name}").COMMAND
    flags = [flag for parameter in command.parameters for flag in parameter.flags]
    chance, read = random.Random(0), 0
    for _ in range(1500):
        words = ["a.comp"]
        for flag in chance.choices(flags, k=chance.randrange(1, 4)):
            value = chance.choice(VALUES)
            words += chance.choice([[flag], [flag, value], [flag + value], [f"{flag}={value}"]])
        values = read_plain(command.parameters, words)
        if values is not None:
            read += 1
            assert values == click_command(command).make_context(name, list(words)).params, words
    assert read > 50


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        (["compile", "absent.comp"], click.UsageError.exit_code, "Usage: glslcoop compile [OPTIONS] FILE"),
        (["compile", "--no-such-flag"], click.UsageError.exit_code, "No such option"),
        (["compile", "a.comp", "-o", "absent/a.spv"], 1, "Error: cannot write to the folder"),
        (["dis", "a.comp"], 1, "a.comp: error: not a SPIR-V module"),
        (["reflect", "a.comp", "--limit", "Nothing=1"], click.UsageError.exit_code, "no limit is named"),
    ],
)
def test_failures(words, status, text, tmp_path):
    (tmp_path / "a.comp").write_text("#version 450\nvoid main() {}")
    done = subprocess.run([sys.executable, "-m", "glslcoop", *words], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status and text in done.stderr
