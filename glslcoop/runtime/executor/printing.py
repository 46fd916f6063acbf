"""`debugPrintfEXT`: a line on standard output for each active invocation."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.diagnostics.rendering import printable
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array, with_sign
from glslcoop.runtime.executor.steps import stateful
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

PRINTF = "NonSemantic.DebugPrintf"  # the instruction set
SPECIFIER = re.compile(r"%%|%([-+ #0]*\d{0,3}(?:\.\d{0,3})?)(?:v[234])?l?([diouxXaAeEfFgGp])(?:(?<=u)l)?")


def _number(flags: str, letter: str, value: Array) -> str:
    number = with_sign(value, letter in "di").item()
    if letter in "aA":
        return float(number).hex()
    if letter in "eEfFgG" or not np.isfinite(number):
        return f"%{flags}{letter if letter in 'eEfFgG' else 'f'}" % float(number)
    return f"%{flags}{'#x' if letter == 'p' else letter}".replace("u", "d") % int(number)


def _format(template: str, arguments: list[Array]) -> str:
    def substitute(match: re.Match[str]) -> str:
        if not match[2] or not arguments:
            return match[0].replace("%%", "%")
        return ", ".join(_number(match[1], match[2], part) for part in arguments.pop(0).reshape(-1, 1))

    return SPECIFIER.sub(substitute, template)


def build_printf(program: Program, instruction: Instruction) -> Step:
    string, *operands = instruction.values
    template = "\n".join(map(printable, program.definitions[string].operands[0].text.splitlines()))

    def print_lines(machine: Machine, *values: Array) -> None:
        for lane in () if program.is_silent else machine.mask.lanes:
            print(_format(template, [value[lane % len(value), None] for value in values]))

    return stateful(instruction, print_lines, operands)
