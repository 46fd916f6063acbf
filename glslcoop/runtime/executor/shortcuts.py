"""Quick ways for the commonest instructions, tried before their ordinary step and its watchers.

A shortcut is taken only where no watcher has anything to say: the operands carry no marks, and an integer result is
defined and does not wrap.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from glslcoop.runtime.executor import indices
from glslcoop.runtime.executor.access import CHAINS, PER_INVOCATION
from glslcoop.runtime.executor.exact import (
    BINARY,
    CLAMPS,
    TO_FLOAT,
    UNARY,
    Rule,
    exact_clamp,
    exact_rule,
    is_always_defined,
    range_of,
)
from glslcoop.runtime.executor.forms import MatrixForm
from glslcoop.runtime.executor.indices import LARGEST, Index, as_integer, computed, magnitude
from glslcoop.runtime.executor.integer_vectors import REARRANGEMENTS, component_wise, rearrangement
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.transfers import forgets
from glslcoop.runtime.executor.variables import Parts
from glslcoop.runtime.executor.watching import Marked
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction, ids
from glslcoop.spirv.types import Type

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program


def with_shortcut(program: Program, instruction: Instruction, ordinary: Step, unwatched: Step) -> Step:
    opcode, operands = instruction.opcode, instruction.values
    if opcode in (op.Load, op.Store):
        storage = program.declared.type_of(operands[0]).storage
        if storage in PER_INVOCATION and opcode == op.Load:
            return ordinary if _may_be_padding(program, operands[0]) else _load(instruction, ordinary)
        if storage in PER_INVOCATION and not forgets(program, instruction):
            return _store(instruction, ordinary)
        is_fixed = storage == "PushConstant" and _is_fixed(program, operands[0])
        return _once(program, instruction.result, ordinary) if is_fixed else ordinary
    if opcode in CHAINS:
        return _once(program, instruction.result, ordinary) if _is_fixed(program, instruction.result) else ordinary
    name: int | str = opcode
    if opcode == op.ExtInst:
        name, operands = program.declared.module.extended_name(instruction), operands[2:]
    if name in TO_FLOAT:
        return _to_single(program, instruction, ordinary)
    if opcode in REARRANGEMENTS:
        types = map(program.declared.type_of, (instruction.result, *ids(instruction)))
        return rearrangement(instruction, ordinary) if all(map(_is_integral, types)) else ordinary
    if name in BINARY or name in UNARY or name in CLAMPS or opcode == op.Select:
        return _on_integers(program, instruction, name, operands, ordinary, unwatched)
    return ordinary


def _is_integral(type: Type) -> bool:
    """Whether it is an integer, a bool, or a vector of those."""
    return (type.inner if type.kind == "vector" else type).kind in ("int", "bool")


def _on_integers(
    program: Program, instruction: Instruction, name: int | str, operands: list[int], ordinary: Step, unwatched: Step
) -> Step:
    result = instruction.result
    type, *given = map(program.declared.type_of, (result, *operands))
    if not _is_integral(type) or not all(_is_integral(each) and each.count == type.count for each in given):
        return ordinary
    is_vector = type.kind == "vector"
    if name == op.Select:
        return ordinary if is_vector else _select(instruction, ordinary)
    if name in CLAMPS:
        if CLAMPS[name](type.width) != range_of(type) or type.width == 64:
            return ordinary
        return component_wise(result, operands, exact_clamp, ordinary) if is_vector else _clamp(instruction, ordinary)
    rule, first, second = BINARY.get(name) or UNARY[name], operands[0], operands[-1]
    if is_vector:
        return component_wise(result, [first, second], exact_rule(rule, given[0].width, type), ordinary)
    return _arithmetic(program, rule, result, first, second, ordinary, unwatched)


def _arithmetic(
    program: Program, rule: Rule, result: int, first: int, second: int, ordinary: Step, unwatched: Step
) -> Step:
    width, result_type = program.declared.type_of(first).width, program.declared.type_of(result)
    (a_low, a_high), (b_low, b_high), (low, high) = rule.first(width), rule.second(width), range_of(result_type)
    on_numbers, exact = rule.on_numbers, exact_rule(rule, width, result_type)
    shifts = rule.on_indices is indices.add and width < 64
    is_harmless, is_total = not rule.needs_watching, is_always_defined(rule)

    def step(machine: Machine) -> None:
        registers = machine.registers
        a, b = registers[first], registers[second]
        value: Any
        if type(a) is int and type(b) is int:
            if a_low <= a <= a_high and b_low <= b <= b_high and low <= (value := on_numbers(a, b)) <= high:
                registers[result] = +value  # a bool becomes an int
                return
        elif type(a) is ndarray and len(a) > 1:  # data
            if is_harmless and (b_low <= b <= b_high if type(b) is int else is_total and type(b) is ndarray):
                unwatched(machine)
                return
        elif shifts and type(a) is Index and type(b) is int and low <= a.offset + b <= high - a.table.span:
            registers[result] = Index(a.table, a.offset + b)
            return
        elif (a := as_integer(a)) is not None and (b := as_integer(b)) is not None:
            if (value := exact(machine, a, b)) is not None:
                registers[result] = value
                return
        ordinary(machine)

    return step


def _clamp(instruction: Instruction, ordinary: Step) -> Step:
    result, operands = instruction.result, instruction.values[2:]

    def step(machine: Machine) -> None:
        x, least, most = (as_integer(machine.registers[id]) for id in operands)
        if x is None or least is None or most is None or (value := exact_clamp(machine, x, least, most)) is None:
            ordinary(machine)
        else:
            machine.registers[result] = value

    return step


def _to_single(program: Program, instruction: Instruction, ordinary: Step) -> Step:
    """Of a uniform number that a single holds exactly."""
    result, operand = instruction.result, instruction.operands[0].value
    source, dtype = program.declared.type_of(operand), program.form(instruction.type).dtype
    if source.kind != "int" or dtype != np.float32:
        return ordinary
    highest = min(TO_FLOAT[instruction.opcode](source.width)[1], 1 << 24)

    def step(machine: Machine) -> None:
        number = machine.registers[operand]
        if type(number) is int and 0 <= number <= highest:
            machine.registers[result] = np.array([number], dtype)
        else:
            ordinary(machine)

    return step


def _select(instruction: Instruction, ordinary: Step) -> Step:
    result, operands = instruction.result, instruction.values

    def step(machine: Machine) -> None:
        registers = machine.registers
        condition, a, b = (as_integer(registers[id]) for id in operands)
        if isinstance(condition, int):
            registers[result] = registers[operands[1 if condition else 2]]
        elif condition is None or a is None or b is None or max(magnitude(a), magnitude(b)) > LARGEST:
            ordinary(machine)
        else:
            registers[result] = computed(np.where, condition, a, b)

    return step


def _load(instruction: Instruction, ordinary: Step) -> Step:
    pointer, result = instruction.operands[0].value, instruction.result

    def step(machine: Machine) -> None:
        registers = machine.registers
        place = registers[pointer]
        cell = place.cell
        if cell.marks is not None:
            ordinary(machine)
        elif place.path or cell.owned or type(cell.content) is Parts:
            registers[result] = place.read(machine)
        else:
            registers[result] = cell.content

    return step


def _may_be_padding(program: Program, pointer: int) -> bool:
    """Whether it may point at a slot of a matrix that holds no element."""
    chain = program.definitions[pointer]
    if chain.opcode not in CHAINS:
        return False
    parts = program.declared.type_of(chain.operands[0].value).inner.parts()
    forms = [program.forms[part] for part in parts if part.kind.startswith("coopmat")]
    return any(isinstance(each, MatrixForm) and each.has_padding for each in forms)


def _store(instruction: Instruction, ordinary: Step) -> Step:
    pointer, stored = instruction.values[:2]

    def step(machine: Machine) -> None:
        registers = machine.registers
        place, value = registers[pointer], registers[stored]
        cell = place.cell
        if cell.marks is not None or type(value) is Marked:
            ordinary(machine)
        elif place.path or cell.frame.spared or machine.mask is not cell.frame.running:
            place.store(machine, value)
        else:
            cell.content, cell.owned = value, False

    return step


def _is_fixed(program: Program, pointer: int) -> bool:
    """Whether it is a global variable, or a part of one that constants pick."""
    declared, definition = program.declared, program.definitions[pointer]
    if definition.opcode not in CHAINS:
        return pointer in declared.variables
    base, *path = definition.values
    return all(id in declared.constants for id in path) and _is_fixed(program, base)


def _once(program: Program, result: int, ordinary: Step) -> Step:
    is_integer = program.declared.type_of(result).kind == "int"

    def step(machine: Machine) -> None:
        registers = machine.registers
        if result not in registers:
            ordinary(machine)
            if is_integer and (number := as_integer(registers[result])) is not None:
                registers[result] = number

    return step
