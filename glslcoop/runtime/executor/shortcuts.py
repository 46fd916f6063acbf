"""Quick ways for the commonest instructions, tried before their ordinary step and its watchers.

A shortcut is taken only where no watcher has anything to say: the operands carry no marks, and an integer result is
defined and does not wrap.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

from glslcoop.runtime.executor.access import CHAINS, PER_INVOCATION, chain_shortcut
from glslcoop.runtime.executor.exact import (
    BINARY,
    CLAMPS,
    TO_FLOAT,
    UNARY,
    Plan,
    exact_clamp,
    range_of,
)
from glslcoop.runtime.executor.indices import Integer, as_integer
from glslcoop.runtime.executor.integer_vectors import REARRANGEMENTS, component_wise, rearrangement
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.transfers import forgets, load_shortcut
from glslcoop.runtime.executor.watching import Marked
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction, ids
from glslcoop.spirv.types import Type

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program
    from glslcoop.runtime.executor.ways import Ways

PLANS = 256  # that are kept


def shortcut(program: Program, instruction: Instruction, ways: Ways) -> Step | None:
    opcode, operands = instruction.opcode, instruction.values
    if opcode in (op.Load, op.Store) or opcode in CHAINS:
        return None if ways.is_watched else _on_pointer(program, instruction, ways)
    name: int | str = opcode
    if opcode == op.ExtInst:
        name, operands = program.declared.module.extended_name(instruction), operands[2:]
    if name in TO_FLOAT:
        return _to_single(program, instruction, ways)
    if opcode in REARRANGEMENTS:
        types = map(program.declared.type_of, (instruction.result, *ids(instruction)))
        return rearrangement(instruction, ways) if all(map(_is_integral, types)) else None
    if name in BINARY or name in UNARY or name in CLAMPS:
        return _on_integers(program, instruction, name, operands, ways)
    return None


def _on_pointer(program: Program, instruction: Instruction, ways: Ways) -> Step | None:
    pointer = instruction.operands[0].value
    storage = program.declared.type_of(pointer).storage
    if instruction.opcode == op.Store:
        return _store(instruction) if storage in PER_INVOCATION and not forgets(program, instruction) else None
    if instruction.opcode != op.Load:
        step, is_fixed = chain_shortcut(program, instruction, ways), _is_fixed(program, instruction.result)
    elif storage in PER_INVOCATION:
        return _load(instruction, ways)
    else:
        step = load_shortcut(program, instruction, ways)
        is_fixed = storage == "PushConstant" and _is_fixed(program, pointer)
    return _once(instruction.result, step) if step and is_fixed else step


def _is_integral(type: Type) -> bool:
    """Whether it is an integer, a bool, or a vector of those."""
    return (type.inner if type.kind == "vector" else type).kind in ("int", "bool")


def _on_integers(
    program: Program, instruction: Instruction, name: int | str, operands: list[int], ways: Ways
) -> Step | None:
    result, type_of = instruction.result, program.declared.type_of
    if name in BINARY or name in UNARY:
        first, second, type = operands[0], operands[-1], program.declared.types[instruction.type]
        plan = _plan(name, type_of(first), type_of(second), type)
        if plan and type.count:
            return component_wise(result, [first, second], plan.compute, ways)
        return _arithmetic(plan, result, first, second, ways) if plan else None
    type, *given = map(type_of, (result, *operands))
    if not _are_alike(type, *given) or CLAMPS[name](type.width) != range_of(type) or type.width == 64:
        return None
    return component_wise(result, operands, exact_clamp, ways) if type.count else _clamp(instruction, ways)


def _are_alike(*types: Type) -> bool:
    return all(_is_integral(each) and each.count == types[0].count for each in types)


@lru_cache(PLANS)
def _plan(name: int | str, *types: Type) -> Plan | None:
    return Plan(BINARY.get(name) or UNARY[name], *types) if _are_alike(*types) else None


def _arithmetic(plan: Plan, result: int, first: int, second: int, ways: Ways) -> Step:
    on_numbers, (low, high) = plan.rule.on_numbers, plan.result
    ways.plan, ways.plan_operands = plan, (first, second)

    def step(machine: Machine) -> None:
        registers = machine.registers
        a, b = registers[first], registers[second]
        if type(a) is int and type(b) is int:
            if plan.is_total and low <= (number := on_numbers(a, b)) <= high:
                registers[result] = +number  # a bool becomes an int
                return
            value: Integer | None = plan.wrapped(a, b)
            if value is not None and value != on_numbers(a, b):
                ways.plan = None  # joined steps would stop at each wrap
                value = None if plan.rule.needs_watching and ways.is_watched else value
        elif type(a) is ndarray and len(a) > 1:  # data
            (ways.unwatched if type(b) is int and plan.is_harmless(b) else ways.quickest)(machine)
            return
        else:
            # In a loop, the operands are often the same again. They are kept with their result under the negated id.
            last = registers.get(-result)
            if last is None or last[0] is not a or last[1] is not b or last[2] is not machine.mask:
                last = registers[-result] = a, b, machine.mask, plan.of_registers(machine, a, b)
            value = last[3]
        if value is None:
            ways.quickest(machine)
        else:
            registers[result] = value

    return step


def _clamp(instruction: Instruction, ways: Ways) -> Step:
    result, operands = instruction.result, instruction.values[2:]

    def step(machine: Machine) -> None:
        x, least, most = (as_integer(machine.registers[id]) for id in operands)
        if x is None or least is None or most is None or (value := exact_clamp(machine, x, least, most)) is None:
            ways.quickest(machine)
        else:
            machine.registers[result] = value

    return step


def _to_single(program: Program, instruction: Instruction, ways: Ways) -> Step | None:
    """Of a uniform number that a single holds exactly."""
    result, operand = instruction.result, instruction.operands[0].value
    source, dtype = program.declared.type_of(operand), program.form(instruction.type).dtype
    if source.kind != "int" or dtype != np.float32:
        return None
    highest = min(TO_FLOAT[instruction.opcode](source.width)[1], 1 << 24)

    def step(machine: Machine) -> None:
        number = machine.registers[operand]
        if type(number) is int and 0 <= number <= highest:
            machine.registers[result] = np.array(number, dtype, ndmin=1)
        else:
            ways.quickest(machine)

    return step


def _load(instruction: Instruction, ways: Ways) -> Step:
    pointer, result = instruction.operands[0].value, instruction.result

    def step(machine: Machine) -> None:
        registers = machine.registers
        value = registers[pointer].part.value
        if value is None:
            value = registers[pointer].read(machine)
        if type(value) is Marked:
            ways.ordinary(machine)
        else:
            registers[result] = value

    return step


def _store(instruction: Instruction) -> Step:
    """Of a value with its marks."""
    pointer, stored = instruction.values[:2]

    def step(machine: Machine) -> None:
        registers = machine.registers
        place = registers[pointer]
        part, frame = place.part, place.cell.frame
        if part.is_split or place.outer.base is None or frame.spared or machine.mask is not frame.running:
            place.store(machine, registers[stored])
        else:
            part.value = registers[stored]

    return step


def _is_fixed(program: Program, pointer: int) -> bool:
    """Whether it is a global variable, or a part of one that constants pick."""
    declared, definition = program.declared, program.definitions[pointer]
    if definition.opcode not in CHAINS:
        return pointer in declared.variables
    base, *path = definition.values
    return all(id in declared.constants for id in path) and _is_fixed(program, base)


def _once(result: int, find: Step) -> Step:
    """For a result that stays the same throughout a batch."""

    def step(machine: Machine) -> None:
        if result not in machine.registers:
            find(machine)

    return step
