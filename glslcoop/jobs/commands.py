"""Finding the shader compiler's calls among a build's commands, as `ninja -t commands` or `make -n` lists them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import dropwhile, groupby

SEPARATORS = ("&&", ";")
COMPILERS = ("glslc", "glslang", "glslcoop-glsl")  # how their names start
PROGRAM_SUFFIXES = ("", ".exe", ".bat", ".cmd", ".com", ".sh", ".py", ".pl")
WINDOWS_SHELL = r'(?i)\S*\bcmd(?:\.exe)? /C "(.*)"'


def for_posix(line: str) -> str:
    """On Windows, CMake wraps a command for the shell, and its backslashes are those of paths."""
    wrapped = re.fullmatch(WINDOWS_SHELL, line) if '/C "' in line else None
    return wrapped[1].replace("\\", "/") if wrapped else line


def is_other_tool(word: str) -> bool:
    """Whether the first word of a command is a program that compiles no shader. A job may also start with its input."""
    name = os.path.basename(word)
    if word.startswith(("-", "#")) or _is_compiler(word):
        return False
    if os.path.isfile(word) and not os.access(word, os.X_OK):
        return False
    suffix = os.path.splitext(name)[1].lower()
    return suffix in PROGRAM_SUFFIXES or suffix[1:].isdecimal() or name.startswith("ld.")


def compile_steps(words: list[str]) -> Iterator[list[str]]:
    """The jobs in one command line. One that runs in another folder starts with `cd FOLDER &&`."""
    folder = ""
    for is_separator, group in groupby(words, SEPARATORS.__contains__):
        step = [] if is_separator else _unwrapped(list(group))
        if step[:1] == ["cd"] and len(step) > 1:
            folder = os.path.join(folder, step[-1])
        elif step and not is_other_tool(step[0]):
            yield ["cd", folder, "&&", *step] if folder else step


def _is_compiler(word: str) -> bool:
    name = os.path.basename(word).removesuffix(".exe")
    return name.startswith(COMPILERS) and name != "glslcoop"


def _unwrapped(step: list[str]) -> list[str]:
    """The command within `cmake -E env A=b ...`, `env A=b ...` or Meson's `meson --internal exe ... -- ...`."""
    if step[1:3] == ["--internal", "exe"] and "--" in step:
        step = step[step.index("--") + 1 :]
    elif step[1:3] == ["-E", "env"] and is_other_tool(step[0]):
        step = step[3:]
    elif os.path.basename(step[0]) == "env":
        step = step[1:]
    return list(dropwhile(lambda word: word.partition("=")[0].isidentifier() and "=" in word, step))
