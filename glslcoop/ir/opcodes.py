"""Groups of opcodes that the passes treat alike. SPIR-V numbers related instructions in runs."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.ir.tree import EXTENDED
from glslcoop.spec import op


def _run(first: int, last: int) -> frozenset[int]:
    return frozenset(range(first, last + 1))


LOGICAL: Final = _run(op.LogicalEqual, op.LogicalNot)
BITWISE: Final = _run(op.BitwiseOr, op.BitwiseAnd)
INTEGER_ORDERINGS: Final = _run(op.UGreaterThan, op.SLessThanEqual)
INTEGER_COMPARISONS: Final = _run(op.IEqual, op.SLessThanEqual)
ARITHMETIC: Final = _run(op.FNegate, op.Dot)  # with the products of vectors and matrices
# Quick, and defined for all operands: conversions, sums, products, tests, comparisons, shifts and logic.
SPECULATABLE: Final = _run(op.ConvertFToU, op.FMul) | _run(op.Any, op.Not)
# The core instructions whose result depends on their operands alone.
PURE: Final = _run(op.ConvertFToU, op.BitCount) | {op.Transpose}

# From GLSL.std.450.
U_MIN: Final = EXTENDED + 38
S_MIN: Final = EXTENDED + 39
U_MAX: Final = EXTENDED + 41
S_MAX: Final = EXTENDED + 42
FMA: Final = EXTENDED + 50


def is_extended(opcode: int) -> bool:
    return opcode > EXTENDED
