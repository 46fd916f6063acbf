"""Building blocks for turning an instruction into a step, once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import ndarray

from glslcoop.runtime.executor.halves import SINGLE, on_halves, widened
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import DOUBLE, SIGNED, UNSIGNED, Array, to_float
from glslcoop.runtime.executor.watching import Marked
from glslcoop.spec import grammar
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

Operation = Callable[..., Array]


class Pure(NamedTuple):
    """An instruction whose result is `operation` of the values of `operands`."""

    operation: Operation
    operands: Sequence[int]
    takes_scalars: bool = False  # a uniform operand may lack the axis of lanes, with which NumPy is slower

    def step(self, result: int, if_marked: Step | None = None) -> Step:
        operation, ids, takes_scalars = self

        def general(machine: Machine) -> None:
            values = machine.values
            operands = [values[operand] for operand in ids]
            if if_marked is not None and Marked in map(type, operands):
                if_marked(machine)
            else:
                values[result] = operation(*operands)

        if len(ids) != 2:
            return general
        first, second = ids

        def binary(machine: Machine) -> None:
            """The commonest case, without the lists."""
            registers = machine.registers
            a, b = registers[first], registers[second]
            if type(a) is not ndarray or type(b) is not ndarray:
                a, b = machine.values[first], machine.values[second]
                if type(a) is not ndarray or type(b) is not ndarray:
                    return general(machine)
            if takes_scalars and len(a) != len(b):
                a, b = (a, b.squeeze()) if len(b) == 1 else (a.squeeze(), b)
            registers[result] = operation(a, b)
            return None

        return binary


Built = Step | Pure | None  # None: there is nothing to do
Builder = Callable[["Program", Instruction], Built]


def values_of(kind: str, names: str) -> list[int]:
    """Of some of the grammar's enumerants."""
    return [grammar.by_name(kind, name).value for name in names.split()]


def pure(instruction: Instruction, operation: Operation, operands: Sequence[int] | None = None) -> Pure:
    """By default, of all the operands that the instruction has."""
    return Pure(operation, instruction.values if operands is None else operands)


def stateful(instruction: Instruction, operation: Callable[..., Array | None], operands: Sequence[int]) -> Step:
    """`operation` takes the machine and the values of `operands`. Id 0 stands for a missing operand or result."""
    result = instruction.result

    def step(machine: Machine) -> None:
        values = machine.values
        values[result] = operation(machine, *[values[operand] for operand in operands])

    return step


def plain(operation: Operation) -> Builder:
    return lambda program, instruction: pure(instruction, operation)


def element_wise(program: Program, instruction: Instruction, operation: Operation) -> Pure:
    """Like `pure`, for operands of one type."""
    operands = instruction.values
    return Pure(operation, operands, takes_scalars=not program.form_of(operands[0]).shape)


def floating(operation: np.ufunc) -> Builder:
    """Arithmetic on floats of one type, rounded as that type does."""

    def build(program: Program, instruction: Instruction) -> Pure:
        is_half = program.form(instruction.type).dtype == np.float16
        return element_wise(program, instruction, partial(on_halves, operation) if is_half else operation)

    return build


def integer(operation: Operation, sign: str = "") -> Builder:
    """Reads the operands as signed (`s`), unsigned (`u`) or like the first, and wraps the outcome to its type."""

    def build(program: Program, instruction: Instruction) -> Pure:
        result = program.form(instruction.type).dtype
        declared = [program.form_of(operand).dtype for operand in instruction.values]
        table = SIGNED if sign == "s" or (not sign and declared[0].kind == "i") else UNSIGNED
        wanted = [table[dtype.itemsize] for dtype in declared]
        if declared == wanted and isinstance(operation, np.ufunc) and (result == wanted[0] or result.kind == "b"):
            same_width = len(set(declared)) == 1
            return element_wise(program, instruction, operation) if same_width else pure(instruction, operation)

        def converted(*operands: Array) -> Array:
            return operation(*map(ndarray.view, operands, wanted)).astype(result, copy=False)

        return pure(instruction, converted)

    return build


def real(operation: Operation) -> Builder:
    """Works in doubles and rounds once, for what has no exactly specified result."""

    def build(program: Program, instruction: Instruction) -> Pure:
        result = program.form(instruction.type).dtype
        if len(instruction.operands) == 1 and result == SINGLE:
            return pure(instruction, lambda x: operation(x.astype(DOUBLE)).astype(SINGLE))
        return pure(instruction, lambda *xs: to_float(operation(*[widened(x, DOUBLE) for x in xs]), result))

    return build


def typed(operation: Operation) -> Builder:
    """`operation` takes the result's type first."""

    def build(program: Program, instruction: Instruction) -> Pure:
        result = program.form(instruction.type)
        return pure(instruction, lambda *operands: operation(result, *operands))

    return build


def ignore(program: Program, instruction: Instruction) -> None:
    return None
