"""Shortcuts for vectors of integers or bools, so that `gl_GlobalInvocationID.xy` stays as cheap as its components."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from glslcoop.runtime.executor.exact import Exact
from glslcoop.runtime.executor.indices import Components, Integer, as_integer, computed
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction, ids

if TYPE_CHECKING:
    from glslcoop.runtime.executor.ways import Ways

REARRANGEMENTS = (op.CompositeExtract, op.CompositeConstruct, op.VectorShuffle, op.All, op.Any)


def _components_of(value: Any) -> Sequence[Integer] | None:
    """A scalar has one. None if it is data that varies, or is marked."""
    if type(value) is Components:
        return value.parts
    if type(value) is np.ndarray and value.ndim > 1:
        return [+part for part in value[0].tolist()] if len(value) == 1 else None
    integer = as_integer(value)
    return None if integer is None else (integer,)


def _on_components(result: int, operands: Sequence[int], operation: Callable[..., Any], ways: Ways) -> Step:
    """`operation` takes the machine and the components of each operand. It gives the result, or None."""

    def step(machine: Machine) -> None:
        registers = machine.registers
        given = [_components_of(registers[id]) for id in operands]
        if None in given or (value := operation(machine, *given)) is None:
            ways.quickest(machine)
        else:
            registers[result] = value

    return step


def component_wise(result: int, operands: Sequence[int], exact: Exact, ways: Ways) -> Step:
    def operation(machine: Machine, *vectors: Sequence[Integer]) -> Components | None:
        parts = [part for each in zip(*vectors, strict=True) if (part := exact(machine, *each)) is not None]
        return Components(parts) if len(parts) == len(vectors[0]) else None

    return _on_components(result, operands, operation, ways)


def rearrangement(instruction: Instruction, ways: Ways) -> Step:
    operands = ids(instruction)
    literals = instruction.values[len(operands) :]
    if instruction.opcode == op.CompositeExtract:
        return _extract(instruction.result, operands[0], literals[0], ways)
    operation: Callable[..., Any] = partial(_shuffle, literals) if literals else _construct
    if instruction.opcode in (op.All, op.Any):
        operation = partial(_fold, instruction.opcode == op.All)
    return _on_components(instruction.result, operands, operation, ways)


def _extract(result: int, vector: int, index: int, ways: Ways) -> Step:
    def step(machine: Machine) -> None:
        value = machine.registers[vector]
        if type(value) is Components and index < len(value.parts):
            machine.registers[result] = value.parts[index]
        else:
            ways.quickest(machine)

    return step


def _construct(machine: Machine, *runs: Sequence[Integer]) -> Components:
    return Components([part for run in runs for part in run])


def _shuffle(picks: list[int], machine: Machine, *vectors: Sequence[Integer]) -> Components | None:
    parts = _construct(machine, *vectors).parts
    return Components([parts[pick] for pick in picks]) if max(picks) < len(parts) else None


def _fold(needs_all: bool, machine: Machine, parts: Sequence[Integer]) -> Integer:
    def combine(a: Integer, b: Integer) -> Integer:
        if isinstance(a, int):
            return b if a == needs_all else a
        return computed(np.logical_and if needs_all else np.logical_or, a, b)

    return reduce(combine, parts)
