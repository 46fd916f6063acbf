"""Constants, and the operators on scalar ones."""

from __future__ import annotations

import math

from glslcoop.base.hints import Final
from glslcoop.ir.numbers import float_bits, float_from_bits, rounded, wrapped
from glslcoop.ir.tree import Constant, Expr, Static
from glslcoop.ir.types import BOOL, FLOAT, FLOATING, SIGNED, Type
from glslcoop.spec import integers, op

NO_ITEMS: Final[list[Static]] = []


def integer(type: Type, value: int) -> Constant:
    return Constant(type, wrapped(value, type), 0.0, NO_ITEMS)


def real(type: Type, value: float) -> Constant:
    """As in glslang, a `float` keeps the digits of a `double` until it is emitted: `double pi = 3.14159265358979;`."""
    return Constant(type, 0, value if type is FLOAT else rounded(value, type), NO_ITEMS)


def boolean(value: bool) -> Constant:
    return Constant(BOOL, int(value), 0.0, NO_ITEMS)


def number(type: Type, value: int) -> Constant:
    return real(type, float(value)) if type.kind >= FLOATING else integer(type, value)


def known(value: Expr) -> int | None:
    """An integer's value, if no specialization can change it."""
    return value.integer if isinstance(value, Constant) else None


def bits_of(scalar: Static) -> int:
    type = scalar.type
    return float_bits(scalar.real, type) if type.kind >= FLOATING else scalar.integer & ((1 << type.bits) - 1)


def signed_bits_of(scalar: Static) -> int:
    return integers.wrap(bits_of(scalar), scalar.type.bits, True)


def from_bits(type: Type, bits: int) -> Constant:
    return Constant(type, 0, float_from_bits(bits, type), NO_ITEMS) if type.kind >= FLOATING else integer(type, bits)


def divided(x: float, y: float) -> float:
    if y != 0.0:
        return x / y
    return math.nan if x == 0.0 or math.isnan(x) else math.copysign(math.inf, x) * math.copysign(1.0, y)


def _to_double(value: int, target: Type) -> float:
    """On the way to a narrower `target`, low bits become one sticky bit: rounding twice could miss the nearest."""
    if target.bits < 64 and abs(value) >> 53 and value & 0x7FF:
        value = (value & ~0x7FF) | 0x800
    return float(value)


def _truncated(value: float, target: Type) -> int:
    """Out of range is undefined, but GPUs saturate, and `uint(4294967295.0)` counts on it."""
    least = -(1 << (target.bits - 1)) if target.kind == SIGNED else 0
    whole = 0 if math.isnan(value) else int(min(max(value, -1e20), 1e20))
    return min(max(whole, least), least + (1 << target.bits) - 1)


def unary(opcode: int, type: Type, x: Static) -> Constant | None:
    if opcode == op.Bitcast:
        return from_bits(type, bits_of(x))
    if opcode == op.ConvertSToF or opcode == op.ConvertUToF:
        whole = signed_bits_of(x) if opcode == op.ConvertSToF else bits_of(x)
        return real(type, rounded(_to_double(whole, type), type))
    if opcode == op.ConvertFToS or opcode == op.ConvertFToU:
        return integer(type, _truncated(x.real, type))
    if opcode == op.FConvert:  # to a `float` too, since `x - float(x)` is how a `double` is split
        return real(type, rounded(x.real, type))
    if opcode == op.FNegate:
        return real(type, -x.real)
    result = integers.unary(opcode, x.integer, x.type.bits)
    return None if result is None else integer(type, result)


def binary(opcode: int, type: Type, x: Static, y: Static) -> Constant | None:
    if x.type.kind >= FLOATING:
        return _real_binary(opcode, type, x.real, y.real)
    result = integers.binary(opcode, x.integer, y.integer, x.type.bits)
    return None if result is None else integer(type, result)


def _real_binary(opcode: int, type: Type, x: float, y: float) -> Constant | None:
    if opcode == op.FAdd:
        return real(type, x + y)
    if opcode == op.FSub:
        return real(type, x - y)
    if opcode == op.FMul or opcode == op.VectorTimesScalar:
        return real(type, x * y)
    if opcode == op.FDiv:
        return real(type, divided(x, y))
    holds = integers.compare(opcode, x < y, x == y, x > y)
    return None if holds is None else integer(type, holds)
