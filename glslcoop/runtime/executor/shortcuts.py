"""Quick ways for the commonest instructions, tried before their ordinary step and its watchers.

A shortcut is taken only where no watcher has anything to say: the operands carry no marks, and an integer result is
defined and does not wrap.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from glslcoop.runtime.executor import indices
from glslcoop.runtime.executor.access import CHAINS, PER_INVOCATION, forgets
from glslcoop.runtime.executor.forms import MatrixForm
from glslcoop.runtime.executor.indices import LARGEST, Index, Integer, as_integer, computed, magnitude, within
from glslcoop.runtime.executor.machine import Machine, Mask, Step
from glslcoop.runtime.executor.variables import Parts
from glslcoop.runtime.executor.watching import Marked
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.types import Type

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

Range = tuple[int, int]  # inclusive
Reading = Callable[[int], Range]  # from a width: the values of an operand for which a rule holds


def _any(width: int) -> Range:
    return -(1 << width), 1 << width


def _unsigned(width: int) -> Range:
    return 0, (1 << width) - 1


def _signed(width: int) -> Range:
    return -(1 << (width - 1)), (1 << (width - 1)) - 1


def _natural(width: int) -> Range:
    """Those that mean the same with either sign."""
    return 0, (1 << (width - 1)) - 1


def _positive(width: int) -> Range:
    return 1, (1 << (width - 1)) - 1


def _shift_count(width: int) -> Range:
    return 0, width - 1


class Rule(NamedTuple):
    on_numbers: Callable[[int, int], int]
    on_indices: Callable[[Integer, Integer], Integer | None]
    first: Reading = _any
    second: Reading = _any


def _shift_left(a: Integer, b: Integer) -> Integer | None:
    return indices.multiply(a, 1 << b) if isinstance(b, int) else None


def _shift_right(a: Integer, b: Integer) -> Integer | None:
    return indices.divide(a, 1 << min(b, 62)) if isinstance(b, int) else computed(np.right_shift, a, b)


def _comparison(on_numbers: Callable[[int, int], bool], on_arrays: np.ufunc, reading: Reading) -> Rule:
    return Rule(on_numbers, partial(indices.compare, on_arrays), reading, reading)


BINARY: dict[int | str, Rule] = {
    op.IAdd: Rule(operator.add, indices.add),
    op.ISub: Rule(operator.sub, indices.subtract),
    op.IMul: Rule(operator.mul, indices.multiply),
    op.UDiv: Rule(operator.floordiv, indices.divide, _unsigned, _positive),
    op.SDiv: Rule(operator.floordiv, indices.divide, _natural, _positive),
    op.UMod: Rule(operator.mod, indices.modulo, _unsigned, _positive),
    **dict.fromkeys((op.SMod, op.SRem), Rule(operator.mod, indices.modulo, _natural, _positive)),
    op.ShiftLeftLogical: Rule(operator.lshift, _shift_left, _any, _shift_count),
    op.ShiftRightLogical: Rule(operator.rshift, _shift_right, _unsigned, _shift_count),
    op.ShiftRightArithmetic: Rule(operator.rshift, _shift_right, _signed, _shift_count),
    **dict.fromkeys((op.BitwiseAnd, op.LogicalAnd), Rule(operator.and_, indices.bitwise_and)),
    **dict.fromkeys((op.BitwiseOr, op.LogicalOr), Rule(operator.or_, partial(computed, np.bitwise_or))),
    op.BitwiseXor: Rule(operator.xor, partial(computed, np.bitwise_xor)),
    op.IEqual: _comparison(operator.eq, np.equal, _natural),
    op.INotEqual: _comparison(operator.ne, np.not_equal, _natural),
    op.ULessThan: _comparison(operator.lt, np.less, _unsigned),
    op.SLessThan: _comparison(operator.lt, np.less, _signed),
    op.ULessThanEqual: _comparison(operator.le, np.less_equal, _unsigned),
    op.SLessThanEqual: _comparison(operator.le, np.less_equal, _signed),
    op.UGreaterThan: _comparison(operator.gt, np.greater, _unsigned),
    op.SGreaterThan: _comparison(operator.gt, np.greater, _signed),
    op.UGreaterThanEqual: _comparison(operator.ge, np.greater_equal, _unsigned),
    op.SGreaterThanEqual: _comparison(operator.ge, np.greater_equal, _signed),
    "UMin": Rule(min, partial(computed, np.minimum), _unsigned, _unsigned),
    "SMin": Rule(min, partial(computed, np.minimum), _signed, _signed),
    "UMax": Rule(max, partial(computed, np.maximum), _unsigned, _unsigned),
    "SMax": Rule(max, partial(computed, np.maximum), _signed, _signed),
}
# These read their one operand twice, and ignore the second.
UNARY: dict[int | str, Rule] = {
    op.UConvert: Rule(lambda a, _: a, lambda a, _: a, _unsigned),
    op.SConvert: Rule(lambda a, _: a, lambda a, _: a, _signed),
    op.Bitcast: Rule(lambda a, _: a, lambda a, _: a),
    op.SNegate: Rule(lambda a, _: -a, lambda a, _: indices.scale(a, -1)),
    op.LogicalNot: Rule(lambda a, _: 1 - a, lambda a, _: indices.subtract(1, a)),
}
CLAMPS: dict[int | str, Reading] = {"UClamp": _unsigned, "SClamp": _signed}
TO_FLOAT: dict[int | str, Reading] = {op.ConvertUToF: _unsigned, op.ConvertSToF: _signed}


def with_shortcut(program: Program, instruction: Instruction, ordinary: Step) -> Step:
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
    rule = BINARY.get(name) or UNARY.get(name)
    if name in TO_FLOAT:
        return _to_single(program, instruction, ordinary)
    if rule is None and opcode != op.Select and name not in CLAMPS:
        return ordinary
    if any(program.declared.type_of(id).kind not in ("int", "bool") for id in (instruction.result, *operands)):
        return ordinary
    if name in CLAMPS:
        return _clamp(program, instruction, CLAMPS[name], ordinary)
    if rule is None:
        return _select(instruction, ordinary)
    return _arithmetic(program, rule, instruction.result, operands[0], operands[-1], ordinary)


def _range_of(type: Type) -> Range:
    if type.kind == "bool":
        return 0, 1
    return _signed(type.width) if type.scalar.startswith("s") else _unsigned(type.width)


def _arithmetic(program: Program, rule: Rule, result: int, first: int, second: int, ordinary: Step) -> Step:
    width = program.declared.type_of(first).width
    (a_low, a_high), (b_low, b_high) = rule.first(width), rule.second(width)
    low, high = _range_of(program.declared.type_of(result))
    on_numbers, on_indices = rule.on_numbers, rule.on_indices
    shifts = on_indices is indices.add and width < 64

    def exact(a: Integer, b: Integer, mask: Mask) -> Integer | None:
        if not (within(a, a_low, a_high, mask) and within(b, b_low, b_high, mask)):
            return None
        if isinstance(a, int) and isinstance(b, int):
            value: Integer | None = +on_numbers(a, b)
        else:
            value = on_indices(a, b) if max(magnitude(a), magnitude(b)) <= LARGEST else None
        return value if value is not None and within(value, low, high, mask) else None

    def step(machine: Machine) -> None:
        registers = machine.registers
        a, b = registers[first], registers[second]
        value: Any
        if type(a) is int and type(b) is int:
            if a_low <= a <= a_high and b_low <= b <= b_high and low <= (value := on_numbers(a, b)) <= high:
                registers[result] = +value  # a bool becomes an int
                return
        elif shifts and type(a) is Index and type(b) is int and low <= a.offset + b <= high - a.table.span:
            registers[result] = Index(a.table, a.offset + b)
            return
        elif (a := as_integer(a)) is not None and (b := as_integer(b)) is not None:
            key = result, a, b, machine.mask
            value = machine.memo.get(key)
            if value is None:
                value = machine.memo.keep(key, exact(a, b, machine.mask))
            if value is not None:
                registers[result] = value
                return
        ordinary(machine)

    return step


def _clamp(program: Program, instruction: Instruction, reading: Reading, ordinary: Step) -> Step:
    result, (value, *bounds) = instruction.result, instruction.values[2:]
    type = program.declared.type_of(result)
    low, high = reading(type.width)
    if (low, high) != _range_of(type) or type.width == 64:
        return ordinary

    def step(machine: Machine) -> None:
        registers = machine.registers
        x, least, most = (as_integer(registers[id]) for id in (value, *bounds))
        if x is None or not (isinstance(least, int) and isinstance(most, int) and least <= most):
            ordinary(machine)
        elif isinstance(x, int):
            registers[result] = min(max(x, least), most)
        else:
            registers[result] = x if within(x, least, most, machine.mask) else computed(np.clip, x, least, most)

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
