"""Building blocks for turning an instruction into a step, once, before anything runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

from glslcoop.runtime.executor.halves import SINGLE, on_halves, widened
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import DOUBLE, SIGNED, UNSIGNED, Array, to_float
from glslcoop.spec import grammar
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

Builder = Callable[["Program", Instruction], Step | None]  # None: there is nothing to do
Operation = Callable[..., Array]


def values_of(kind: str, names: str) -> list[int]:
    """Of some of the grammar's enumerants."""
    return [grammar.by_name(kind, name).value for name in names.split()]


def pure(instruction: Instruction, operation: Operation, operands: Sequence[int] | None = None) -> Step:
    """The result is `operation` of the values of `operands`, by default all that the instruction has."""
    result = instruction.result
    ids = instruction.values if operands is None else operands

    # Looking at the registers first spares most steps the call that `values` takes.
    def unary(machine: Machine) -> None:
        registers = machine.registers
        value = registers[first]
        registers[result] = operation(value if type(value) is ndarray else machine.values[first])

    def binary(machine: Machine) -> None:
        registers = machine.registers
        a, b = registers[first], registers[last]
        if type(a) is not ndarray:
            a = machine.values[first]
        if type(b) is not ndarray:
            b = machine.values[last]
        registers[result] = operation(a, b)

    def ternary(machine: Machine) -> None:
        registers = machine.registers
        a, b, c = registers[first], registers[ids[1]], registers[last]
        if type(a) is ndarray and type(b) is ndarray and type(c) is ndarray:
            registers[result] = operation(a, b, c)
        else:
            general(machine)

    def general(machine: Machine) -> None:
        values = machine.values
        values[result] = operation(*[values[operand] for operand in ids])

    if len(ids) not in (1, 2, 3):
        return general
    first, last = ids[0], ids[-1]
    return (unary, binary, ternary)[len(ids) - 1]


def stateful(instruction: Instruction, operation: Callable[..., Array | None], operands: Sequence[int]) -> Step:
    """Like `pure`, but `operation` takes the machine first. Id 0 stands for a missing operand or result."""
    result = instruction.result

    def step(machine: Machine) -> None:
        values = machine.values
        values[result] = operation(machine, *[values[operand] for operand in operands])

    return step


def plain(operation: Operation) -> Builder:
    return lambda program, instruction: pure(instruction, operation)


def element_wise(program: Program, instruction: Instruction, operation: Operation) -> Step:
    """Like `pure`, for operands of one type. NumPy is quicker with a uniform scalar that has no axis of lanes."""
    result, operands = instruction.result, instruction.values
    if len(operands) != 2 or program.form_of(operands[0]).shape:
        return pure(instruction, operation)
    first, last = operands

    def constant_last(machine: Machine) -> None:
        registers = machine.registers
        value = registers[first]
        registers[result] = operation(value if type(value) is ndarray else machine.values[first], constant)

    def variables(machine: Machine) -> None:
        registers = machine.registers
        a, b = registers[first], registers[last]
        if type(a) is not ndarray:
            a = machine.values[first]
        if type(b) is not ndarray:
            b = machine.values[last]
        if len(a) == len(b):
            registers[result] = operation(a, b)
        else:
            registers[result] = operation(a, b.squeeze()) if len(b) == 1 else operation(a.squeeze(), b)

    if not program.is_defined_constant(last):
        return variables
    constant = program.constant(last).squeeze()
    return constant_last


def floating(operation: np.ufunc) -> Builder:
    """Arithmetic on floats of one type, rounded as that type does."""

    def build(program: Program, instruction: Instruction) -> Step:
        is_half = program.form(instruction.type).dtype == np.float16
        return element_wise(program, instruction, partial(on_halves, operation) if is_half else operation)

    return build


def integer(operation: Operation, sign: str = "") -> Builder:
    """Reads the operands as signed (`s`), unsigned (`u`) or like the first, and wraps the outcome to its type."""

    def build(program: Program, instruction: Instruction) -> Step:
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

    def build(program: Program, instruction: Instruction) -> Step:
        result = program.form(instruction.type).dtype
        if len(instruction.operands) == 1 and result == SINGLE:
            return pure(instruction, lambda x: operation(x.astype(DOUBLE)).astype(SINGLE))
        return pure(instruction, lambda *xs: to_float(operation(*[widened(x, DOUBLE) for x in xs]), result))

    return build


def typed(operation: Operation) -> Builder:
    """`operation` takes the result's type first."""

    def build(program: Program, instruction: Instruction) -> Step:
        result = program.form(instruction.type)
        return pure(instruction, lambda *operands: operation(result, *operands))

    return build


def ignore(program: Program, instruction: Instruction) -> None:
    return None
