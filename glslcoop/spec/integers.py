"""What SPIR-V's integer instructions compute: for constants, for specialization, and for the hazard analysis.

Where SPIR-V leaves a result undefined there is still a value, since the code may never run: dividing by zero gives 0,
and a shift uses the low bits of its count, as GPUs do.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.spec import op

# The instruction decides how the bits of an integer are read, whatever its type says.
READS_SIGNED: Final = {
    op.SConvert,
    op.SDiv,
    op.SRem,
    op.SMod,
    op.ShiftRightArithmetic,
    *range(op.SGreaterThan, op.SLessThanEqual + 1, 2),
}


def wrap(value: int, bits: int, signed: bool) -> int:
    """The number that the low `bits` of `value` stand for."""
    if 0 <= value < 128 and bits >= 8:
        return value
    value &= (1 << bits) - 1
    return value - (1 << bits) if signed and value >> (bits - 1) else value


def unary(opcode: int, x: int, bits: int) -> int | None:
    """The result for an operand of `bits`, before it wraps; None for another kind of instruction."""
    if opcode == op.SConvert or opcode == op.UConvert or opcode == op.Bitcast:
        return wrap(x, bits, opcode in READS_SIGNED)
    if opcode == op.SNegate:
        return -x
    if opcode == op.Not:
        return ~x
    return int(x == 0) if opcode == op.LogicalNot else None


def binary(opcode: int, x: int, y: int, bits: int) -> int | None:
    """As `unary`. Only the count of a shift may have other than `bits`."""
    signed = opcode in READS_SIGNED
    return on_numbers(opcode, wrap(x, bits, signed), wrap(y, bits, signed), bits)


def on_numbers(opcode: int, x: int, y: int, bits: int) -> int | None:
    """As `binary`, for operands that have been read as signed or unsigned already."""
    if opcode == op.IAdd:
        return x + y
    if opcode == op.IMul:
        return product(x, y)
    if opcode == op.ISub:
        return x - y
    if opcode == op.SDiv or opcode == op.UDiv:
        return _quotient(x, y)
    if opcode == op.SRem:
        return x - product(y, _quotient(x, y)) if y else 0
    if opcode == op.SMod or opcode == op.UMod:
        return x % y if y else 0
    if opcode == op.ShiftLeftLogical:
        return x << (y % bits)
    if opcode == op.ShiftRightLogical or opcode == op.ShiftRightArithmetic:
        return x >> (y % bits)
    if opcode == op.BitwiseAnd or opcode == op.LogicalAnd:
        return x & y
    if opcode == op.BitwiseOr or opcode == op.LogicalOr:
        return x | y
    if opcode == op.BitwiseXor:
        return x ^ y
    return compare(opcode, x < y, x == y, x > y)


def _quotient(x: int, y: int) -> int:
    magnitude = abs(x) // abs(y) if y else 0
    return magnitude if (x < 0) == (y < 0) else -magnitude


# The outcomes for which each comparison is true; `?` is unordered.
_COMPARISONS: Final = {
    opcode: outcomes
    for outcomes, opcodes in {
        "=": [op.IEqual, op.FOrdEqual, op.LogicalEqual],
        "<>?": [op.INotEqual, op.FUnordNotEqual, op.LogicalNotEqual],
        "<": [op.SLessThan, op.ULessThan, op.FOrdLessThan],
        "<=": [op.SLessThanEqual, op.ULessThanEqual, op.FOrdLessThanEqual],
        ">": [op.SGreaterThan, op.UGreaterThan, op.FOrdGreaterThan],
        ">=": [op.SGreaterThanEqual, op.UGreaterThanEqual, op.FOrdGreaterThanEqual],
    }.items()
    for opcode in opcodes
}


def compare(opcode: int, less: bool, equal: bool, greater: bool) -> int | None:
    outcomes = _COMPARISONS.get(opcode)
    if outcomes is None:
        return None
    if less:
        return int("<" in outcomes)
    if equal:
        return int("=" in outcomes)
    return int((">" if greater else "?") in outcomes)
