"""Marks follow a value through the instructions, and are reported only where it reaches a buffer, a branch or an index.

`spreading` has the rules for computed results, and `variables` and `stores` those for loads and stores.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glslcoop.runtime.executor.access import CHAINS
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array, aligned_with, unsigned
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Marked, bare, marks_of
from glslcoop.runtime.sanitizer.findings import NONFINITE
from glslcoop.runtime.sanitizer.sites import VECTOR_PRODUCTS, Operation, operation_of
from glslcoop.runtime.sanitizer.values.origins import (
    BRANCH,
    INDEX,
    LASTING,
    PASSING,
    WRAPPED,
    Origins,
    marks_from,
    numbers_of,
    settled,
    within,
)
from glslcoop.runtime.sanitizer.values.spreading import (
    CARRIERS,
    INTEGER_BOUNDS,
    MOVES,
    PICKS,
    byte_rule_for,
    rule_for,
    stays_wrapped,
    value_operands,
)
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

# They call functions, and hand the marks on themselves.
CALLS = (op.FunctionCall, op.CooperativeMatrixReduceEXT, op.CooperativeMatrixPerElementOpEXT)
_FLOAT_ARITHMETIC = (op.FAdd, op.FSub, op.FMul, op.FDiv)
TO_INTEGER = (op.ConvertFToS, op.ConvertFToU)
LARGEST_BLOCK = 1024  # that an offset is divided by; a hash needs a larger divisor to fit a table
Spreader = Callable[[Machine, Array, list[Any]], Array]


def run_with(machine: Machine, step: Step, ids: Sequence[int], replacements: Sequence[Any]) -> None:
    """Runs a step on other operands."""
    values = machine.registers
    held = [values[id] for id in ids]
    values.update(zip(ids, replacements, strict=True))
    try:
        step(machine)
    finally:
        values.update(zip(ids, held, strict=True))


def run_bare(machine: Machine, step: Step, ids: Sequence[int]) -> None:
    run_with(machine, step, ids, [bare(machine.registers[id]) for id in ids])


def markable(program: Program, ids: Sequence[int]) -> list[int]:
    """All but constants and variables."""
    definitions = program.definitions
    return [
        id for id in dict.fromkeys(ids) if definitions[id].opcode != op.Variable and not program.is_defined_constant(id)
    ]


def unless_marked(ids: list[int], step: Step, otherwise: Step) -> Step:
    """Nearly every step goes through this, so the common cases have no loop."""
    if not ids:
        return step
    first, last = ids[0], ids[-1]

    def few(machine: Machine) -> None:
        registers = machine.registers
        if type(registers[first]) is Marked or type(registers[last]) is Marked:
            otherwise(machine)
        else:
            step(machine)

    def many(machine: Machine) -> None:
        registers = machine.registers
        for id in ids:
            if type(registers[id]) is Marked:
                return otherwise(machine)
        return step(machine)

    return few if len(ids) <= 2 else many


def watch_uses(origins: Origins, instruction: Instruction, ids: list[int], use: str, step: Step | None) -> Step | None:
    """Reports the marks on these operands, and keeps them from the step."""
    if not ids:
        return step

    def report(machine: Machine) -> None:
        for id in ids:
            origins.use(machine, instruction, machine.values[id], use)
        if step:
            run_bare(machine, step, ids)

    return unless_marked(ids, step or (lambda machine: None), report)


def track(origins: Origins, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
    """For an instruction that neither loads nor stores."""
    opcode = instruction.opcode
    if opcode in (op.BranchConditional, op.Switch):
        return watch_uses(origins, instruction, markable(program, instruction.values[:1]), BRANCH, None)
    if step is None or opcode in CALLS:
        return step
    operands = value_operands(program, instruction)
    if opcode in CHAINS or instruction.name.startswith("Tensor") or opcode in (op.ArrayLength, op.ImageTexelPointer):
        return watch_uses(origins, instruction, markable(program, operands), INDEX, step)
    if opcode in PICKS or opcode == op.CooperativeMatrixGetCoordinateEXT:
        indices, operands = operands[-1:], operands[:-1]
    elif opcode in VECTOR_PRODUCTS:
        indices, operands = operands[1:], operands[:1]
    else:
        indices = []
    spreaders: list[Spreader | None] = []  # made on first use, as most instructions never meet a mark

    def marked(machine: Machine) -> None:
        if not spreaders:
            spreaders.append(_spreader(origins, program, instruction, step, operands))
        given = [machine.values[id] for id in operands]
        run_bare(machine, step, operands)
        if spread := spreaders[0]:
            result = machine.values[instruction.result]
            machine.values[instruction.result] = settled(machine, result, spread(machine, result, given))

    watched = unless_marked(markable(program, operands), step, marked)
    return watch_uses(origins, instruction, markable(program, indices), INDEX, watched)


def _spreader(
    origins: Origins, program: Program, instruction: Instruction, step: Step, operands: list[int]
) -> Spreader | None:
    """What gives the marks of the result from that and the operands."""
    opcode = instruction.opcode
    if opcode in (op.Variable, op.CooperativeMatrixGetCoordinateEXT) or not operands or not instruction.type:
        return None
    if program.declared.types[instruction.type].kind == "void":
        return None
    form = program.form(instruction.type)
    whole_bytes = opcode != op.Bitcast or form.width % 8 == program.form_of(operands[0]).width % 8 == 0

    def move(machine: Machine, result: Array, given: list[Any]) -> Array:
        run_with(machine, step, operands, [marks_of(value) for value in given])
        marks: Array = machine.values[instruction.result]
        return marks

    if (opcode in MOVES or opcode in PICKS) and whole_bytes:
        return move
    by_byte, rule = byte_rule_for(program, instruction), rule_for(program, instruction)
    operation = operation_of(program, instruction)

    # Arithmetic on padding is common. Where all marks last, those of a lone marked operand are the result's.
    passes_on = opcode in _FLOAT_ARITHMETIC and NONFINITE not in origins.checks

    def compute(machine: Machine, result: Array, given: list[Any]) -> Array:
        if passes_on and type(given[0]) is not type(given[1]):
            return marks_of(given[0] if type(given[0]) is Marked else given[1])
        marks = by_byte(machine, *given) if by_byte else None
        if marks is not None:
            return marks
        values, of_values = [bare(value) for value in given], [numbers_of(value) for value in given]
        numbers = rule(machine, values, of_values)
        lasts = numbers >= LASTING.start
        if (lasts | (numbers == 0)).all():
            return marks_from(numbers, form)
        if opcode in TO_INTEGER:  # no integer stands for a NaN or an infinity, so the result stays suspect
            return marks_from(np.where(lasts, numbers, origins.derived(numbers * within(numbers, PASSING))), form)
        numbers, lasts = aligned_with(numbers, result), aligned_with(lasts, result)
        if operation in CARRIERS:
            stays = within(numbers, WRAPPED) & stays_wrapped(operation, values, of_values, result)
            if operation in INTEGER_BOUNDS:
                stays = stays & ~origins.where(numbers, lambda origin: origin.may_be_clamped)
            elif operation in (op.UDiv, op.SDiv):
                is_large = aligned_with(unsigned(values[1]) > LARGEST_BLOCK, result)
                stays = stays & ~(is_large & origins.where(numbers, lambda origin: origin.may_be_hash))
        else:
            stays = nonfinite_parts(operation, result)
        return marks_from(numbers * (lasts | stays), form)

    return compute


def nonfinite_parts(operation: Operation, result: Array) -> Array:
    if operation == "PackHalf2x16":
        return ~np.asarray(np.isfinite(np.ascontiguousarray(result)[:, None].view(np.float16)).all(1))
    if result.dtype.kind in "iub" or result.dtype.names:
        return np.zeros(result.shape, bool)
    parts: Array = ~np.isfinite(result)
    return parts
