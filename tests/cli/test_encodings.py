"""Piped output is UTF-8, also where Python would use a code page, as it does on Windows."""

import os
import subprocess
import sys

import pytest

COMMANDS = [["glslcoop", "check"], ["glslcoop", "build"], ["glslcoop.cli.glslc"], ["glslcoop.cli.glslang", "-V"]]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_messages_in_a_pipe(command, tmp_path):
    (tmp_path / "a.comp").write_text("#version 460\nvoid main() { x; } // é → ü\n", encoding="utf-8")
    (tmp_path / "a.jobs").write_text("a.comp -o a.spv\n")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    arguments = [sys.executable, "-m", *command, "a.jobs" if "build" in command else "a.comp"]
    done = subprocess.run(arguments, cwd=tmp_path, env=environment, capture_output=True, stdin=subprocess.PIPE)
    assert "// é → ü" in done.stderr.decode("utf-8")
