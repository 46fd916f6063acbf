"""The texts that the stand-ins write, beside or in place of a module's bytes."""

from __future__ import annotations

import os
import sys

import glslcoop
from glslcoop.base.writing import encode
from glslcoop.driver.refusal import Refusal

WORD_BYTES = 4
MAKE_KEYWORDS = ("define", "export", "override", "private", "undefine", "unexport")


def assembly(module: bytes) -> bytes:
    from glslcoop.spirv.disassembler import disassemble

    return encode(disassemble(module))


def listing(module: bytes) -> bytes:
    from glslcoop.spirv.disassembler import disassemble

    return encode(disassemble(module, style="glslang"))


def hexadecimal(module: bytes, per_line: int, indent: str = "") -> str:
    """The words as C numbers, with commas between them."""
    words = [f"0x{digits}" for digits in reversed(module[::-1].hex(" ", WORD_BYTES).split())]
    return ",\n".join([indent + ",".join(words[at : at + per_line]) for at in range(0, len(words), per_line)])


def c_header(module: bytes, variable: str) -> bytes:
    """An array named `variable`, or without a name only its numbers."""
    text = hexadecimal(module, per_line=8, indent="\t")
    if variable:
        text = f"\t #pragma once\nconst uint32_t {variable}[] = {{\n{text}\n}};"
    return encode(f"\t// glslcoop {glslcoop.__version__}\n{text}\n")


def make_rule(target: str, sources: list[str]) -> bytes:
    """`target` is written as given."""
    names = [_make_name(source) for source in sources]
    # make reads `out: a=b` as an assignment, and Ninja does not take its escape for `=`. A plain name in front avoids
    # both, and the compiler is a true prerequisite.
    if names and ("=" in names[0] or names[0] in MAKE_KEYWORDS):
        names.insert(0, _make_name(glslcoop.__file__).replace("=", "\\="))
    rule = " ".join([f"{target}:", *names]) + "\n"
    return rule.encode(sys.getfilesystemencoding(), sys.getfilesystemencodeerrors())


def for_make(path: str) -> str:
    """The path as a rule's target. There only a function can hide a `=` from make, and Ninja reads only the sources."""
    return _make_name(path).replace("%", "\\%").replace("=", "$(if ,,=)")


def _make_name(path: str) -> str:
    """The path as make, Ninja and CMake read it in a rule."""
    for character in "\n\r;|":
        if character in path:
            raise Refusal(f"a make rule cannot name {path!r}, which holds {character!r}")
    if path.endswith((")", "\\", "&")):  # a member of an archive, a continued line, a group of targets
        raise Refusal(f"a make rule cannot name {path!r}, which ends in {path[-1]!r}")
    if path.startswith(("=", "+=", "?=", "!=")):
        path = f"./{path}"
    escaped, rest = os.path.splitdrive(path)
    if set(rest).isdisjoint(" \t#:$"):
        return path
    for character in rest:
        if character in " \t#:":
            escaped += "\\" * (len(escaped) - len(escaped.rstrip("\\")) + 1)  # also doubles backslashes before it
        escaped += "$$" if character == "$" else character
    return escaped


def limits_text(changes: dict[str, int]) -> str:
    from glslcoop.spec.resources import DEFAULT_LIMITS

    return "".join([f"{name} {value}\n" for name, value in (DEFAULT_LIMITS | changes).items()])
