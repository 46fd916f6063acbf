"""Integer operations on `Integer`s, and the operands for which they give just what the instruction does."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glslcoop.runtime.executor import indices
from glslcoop.runtime.executor.indices import LARGEST, Integer, as_integer, computed, magnitude, within
from glslcoop.runtime.executor.machine import Machine
from glslcoop.spec import op
from glslcoop.spirv.types import Type

Exact = Callable[..., Integer | None]  # of the machine and the operands; None if the result is undefined or wraps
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
    needs_watching: bool = False  # on data, even with a second operand in range: it may wrap, or be undefined


def _shift_left(a: Integer, b: Integer) -> Integer | None:
    return indices.multiply(a, 1 << b) if isinstance(b, int) else None


def _shift_right(a: Integer, b: Integer) -> Integer | None:
    return indices.divide(a, 1 << min(b, 62)) if isinstance(b, int) else computed(np.right_shift, a, b)


def _comparison(on_numbers: Callable[[int, int], bool], on_arrays: np.ufunc, reading: Reading) -> Rule:
    return Rule(on_numbers, partial(indices.compare, on_numbers, on_arrays), reading, reading)


BINARY: dict[int | str, Rule] = {
    op.IAdd: Rule(operator.add, indices.add, needs_watching=True),
    op.ISub: Rule(operator.sub, indices.subtract, needs_watching=True),
    op.IMul: Rule(operator.mul, indices.multiply, needs_watching=True),
    op.UDiv: Rule(operator.floordiv, indices.divide, _unsigned, _positive),
    op.SDiv: Rule(operator.floordiv, indices.divide, _natural, _positive),
    op.UMod: Rule(operator.mod, indices.modulo, _unsigned, _positive),
    **dict.fromkeys((op.SMod, op.SRem), Rule(operator.mod, indices.modulo, _natural, _positive, needs_watching=True)),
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
    op.LogicalNot: Rule(lambda a, _: 1 - a, lambda a, _: computed(np.logical_not, a)),
}
CLAMPS: dict[int | str, Reading] = {"UClamp": _unsigned, "SClamp": _signed}
TO_FLOAT: dict[int | str, Reading] = {op.ConvertUToF: _unsigned, op.ConvertSToF: _signed}


def range_of(type: Type) -> Range:
    """Of a scalar, or of a vector's components."""
    if type.scalar == "bool":
        return 0, 1
    return _signed(type.width) if type.scalar.startswith("s") else _unsigned(type.width)


class Plan:
    """A rule for operands and a result of given types. A program has few of these, and many instructions."""

    def __init__(self, rule: Rule, first: Type, second: Type, result: Type) -> None:
        self.rule = rule
        self.first, self.second, self.result = rule.first(first.width), rule.second(first.width), range_of(result)
        # Whether it holds for whatever numbers the operands' types can have.
        self.is_total = _covers(self.first, range_of(first)) and _covers(self.second, range_of(second))
        self.takes_tables = rule.first is rule.second is _any and first.width < 64  # without a look at the operands
        self.is_sum = self.takes_tables and rule.on_indices is indices.add

    def compute(self, machine: Machine, a: Integer, b: Integer) -> Integer | None:
        mask = machine.mask
        if not (self.takes_tables or (within(a, *self.first, mask) and within(b, *self.second, mask))):
            return None
        value: Integer | None = None
        if isinstance(a, int) and isinstance(b, int):
            value = +self.rule.on_numbers(a, b)  # a bool becomes an int
        elif self.takes_tables or (magnitude(a) <= LARGEST and magnitude(b) <= LARGEST):
            value = self.rule.on_indices(a, b)
        if value is None or (isinstance(value, tuple) and value[0].span > LARGEST):
            return None
        low, high = self.result
        return value if within(value, low, high, mask) else None

    def of_registers(self, machine: Machine, first: Any, second: Any) -> Integer | None:
        a, b = as_integer(first), as_integer(second)
        return None if a is None or b is None else self.compute(machine, a, b)

    def is_harmless(self, b: int) -> bool:
        """Whether no watcher has anything to say of any first operand with this second."""
        return not self.rule.needs_watching and self.second[0] <= b <= self.second[1]

    def wrapped(self, a: int, b: int) -> int | None:
        """None if the result is undefined."""
        if not (self.first[0] <= a <= self.first[1] and self.second[0] <= b <= self.second[1]):
            return None
        low, high = self.result
        return (self.rule.on_numbers(a, b) - low) % (high - low + 1) + low


def _covers(outer: Range, inner: Range) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def exact_clamp(machine: Machine, x: Integer, least: Integer, most: Integer) -> Integer | None:
    """For an instruction that reads its operands with the sign of their type."""
    if not (isinstance(least, int) and isinstance(most, int) and least <= most):
        return None
    if isinstance(x, int):
        return min(max(x, least), most)
    return x if within(x, least, most, machine.mask) else computed(np.clip, x, least, most)
