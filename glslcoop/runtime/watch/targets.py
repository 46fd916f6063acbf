"""Which line and which variable `at` names in a module."""

from __future__ import annotations

import re
from pathlib import PurePath
from typing import NamedTuple

from glslcoop.diagnostics.rendering import series
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.access import PER_INVOCATION
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.lines import Lines
from glslcoop.spec import op
from glslcoop.spirv.declarations import ids
from glslcoop.spirv.reader import Instruction

SHOWN_NAMES = 40


class Target(NamedTuple):
    file: str  # empty for that of the entry point
    line: int
    name: str


def target_of(at: object) -> Target:
    match = re.fullmatch(r"(?:(.+):)?([0-9]{1,10}):\s*(\w+)", at.strip()) if isinstance(at, str) else None
    if match is None:
        raise RunError(f"`at` must be LINE:NAME or FILE:LINE:NAME, such as `59:s`, not {at!r}")
    return Target(match[1] or "", int(match[2]), match[3])


def instructions_on(program: Program, lines: Lines, target: Target) -> set[int]:
    """Their identities."""
    declared = program.declared
    located = [(place, each) for each in declared.code if (place := lines.of(each)) and place.line]
    if not located:
        raise RunError("the module has no lines; compile it with `-g`")
    files = list(dict.fromkeys(place.file for place, _ in located))
    if target.file:
        parts = PurePath(target.file).parts
        matches = [file for file in files if PurePath(file).parts[-len(parts) :] == parts]
        if len(matches) != 1:
            problem = "names several of the kernel's files" if matches else "is not among the kernel's files"
            raise RunError(f"`{target.file}` {problem}: {series(f'`{file}`' for file in matches or files)}")
        file = matches[0]
    else:
        entry = declared.functions[declared.entry_point.operands[1].value]
        file = (lines.locations.of(entry[0]) or next(filter(None, map(lines.of, entry[::-1])), located[0][0])).file
    numbers = {place.line for place, _ in located if place.file == file}
    if target.line not in numbers:
        nearest = min(sorted(numbers), key=lambda number: abs(number - target.line), default=0)
        raise RunError(f"line {target.line} of `{file}` has no code in this kernel; the nearest that has is {nearest}")
    return {id(each) for place, each in located if (place.file, place.line) == (file, target.line)}


def variable_in(
    program: Program, lines: Lines, function: list[Instruction], on_line: set[int], name: str
) -> int | None:
    """The id that a name has on the line. A module has no scopes, so of namesakes it is the one that was used last."""
    declared = program.declared
    local = {each.result for each in function if each.result and declared.names.get(each.result) == name}
    local.discard(function[0].result)
    end = max(position for position, each in enumerate(function) if id(each) in on_line)
    while end + 1 < len(function) and not lines.of(function[end + 1]):  # a phi follows the code that it chooses from
        end += 1
    for instruction in reversed(function[: end + 1]):
        mentioned = [instruction.result, *(ids(instruction) if lines.of(instruction) else ())]
        if instruction.opcode != op.Variable and (found := local.intersection(mentioned)):
            return found.pop()
    # Nothing has used it yet. All variables are declared at the function's start, so that tells nothing of its scope.
    unused = [id for id in local if program.definitions[id].opcode == op.Variable]
    return next((id for id in _globals(program) if declared.names.get(id) == name), min(unused, default=None))


def _globals(program: Program) -> list[int]:
    declared = program.declared
    return [id for id in declared.used_variables if declared.variables[id].storage in (*PER_INVOCATION, "Workgroup")]


def unknown_name(program: Program, functions: list[list[Instruction]], target: Target) -> RunError:
    candidates = [*(each.result for function in functions for each in function[1:]), *_globals(program)]
    names = sorted({name for name in map(program.declared.names.get, candidates) if name and name != "param"})
    known = series(f"`{name}`" for name in names[:SHOWN_NAMES]) if names else "none, so it may have been optimised"
    return RunError(
        f"no local, global or shared `{target.name}` is in use by line {target.line}; the function has {known}"
    )
