"""Products of 32 bits that become 64-bit numbers without a cast: the upper half is lost before the conversion."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.hazards.inputs import MOST_INVOCATIONS
from glslcoop.ir.opcodes import S_MIN, U_MIN
from glslcoop.ir.tree import LOCAL, Expr, Function, Load, Operation, Static, Variable, root
from glslcoop.ir.types import BOOL
from glslcoop.ir.walking import definition_of, is_same
from glslcoop.spec import op

# How large a number that is not known is taken to get. Two of the first kind overflow, and so does one with 256.
_FROM_OUTSIDE: Final = 1 << 24
_COUNTER: Final = 1 << 15  # a local variable that changes
_OVERFLOWS: Final = 1 << 32
_SMALL_BUILTINS: Final = ("LocalInvocation", "Subgroup", "NumSubgroups")  # how their names start
_PASSING: Final = (op.Bitcast, op.UConvert, op.SConvert, op.CompositeExtract, op.VectorShuffle, op.SNegate)
_DEEPEST: Final = 8


def check_products(function: Function, reporter: Reporter) -> None:
    for value, span in function.widened:
        operation = _overflowing(value, _DEEPEST)
        if operation is not None:
            noun = "product" if operation.opcode == op.IMul else "shift"
            message = f"this {noun} is worked out in 32 bits, and may overflow before it is widened to 64"
            advice = "convert an operand to 64 bits first, or convert the result explicitly if that is what is meant"
            reporter.warning(span, "narrow-product", message).help(advice)


def _overflowing(value: Expr, depth: int) -> Operation | None:
    """The product or shift, which may be a term of a sum."""
    if not isinstance(value, Operation) or not depth:
        return None
    if value.opcode == op.IMul:
        return value if _size(value, _DEEPEST) >= _OVERFLOWS else None
    if value.opcode == op.ShiftLeftLogical:
        return value if _size(value.operands[1], _DEEPEST) >= value.type.bits else None
    if value.opcode == op.IAdd or value.opcode == op.ISub:
        return _overflowing(value.operands[0], depth - 1) or _overflowing(value.operands[1], depth - 1)
    return _overflowing(value.operands[0], depth - 1) if value.opcode == op.Bitcast else None


def _size(expr: Expr, depth: int) -> int:
    """How large it can plausibly get."""
    expr = definition_of(expr)
    if isinstance(expr, Static):
        return max([abs(each.integer) for each in expr.items or [expr]])
    if not expr.type.is_integer():
        return 1 if expr.type is BOOL else _FROM_OUTSIDE
    unknown = min(_FROM_OUTSIDE, (1 << expr.type.bits) - 1)
    if isinstance(expr, Load):
        return min(unknown, _size_of_variable(expr))
    if not isinstance(expr, Operation) or not depth:
        return unknown
    opcode, last = expr.opcode, expr.operands[-1]
    sizes = [_size(operand, depth - 1) for operand in expr.operands]
    if opcode in _PASSING:
        return sizes[0]
    if opcode == op.IMul:
        size = product(sizes[0], sizes[1])
        is_rounding = _undoes_division(expr.operands[0], last) or _undoes_division(last, expr.operands[0])
        return min(size, unknown) if is_rounding else size
    if opcode == op.IAdd:
        return sizes[0] + sizes[1]
    if opcode == op.BitwiseAnd or opcode == U_MIN or opcode == S_MIN:
        return min(sizes)
    if opcode == op.UMod or opcode == op.SMod:
        return min(sizes[0], max(sizes[1] - 1, 0))
    if isinstance(last, Static) and last.integer > 0:
        if opcode == op.UDiv or opcode == op.SDiv:
            return sizes[0] // last.integer
        if opcode == op.ShiftRightLogical or opcode == op.ShiftRightArithmetic:
            return sizes[0] >> min(last.integer, expr.type.bits)
    return max(sizes)


def _undoes_division(quotient: Expr, factor: Expr) -> bool:
    """`x / n * n` is at most `x`."""
    quotient = definition_of(quotient)
    if not isinstance(quotient, Operation) or quotient.opcode not in (op.UDiv, op.SDiv):
        return False
    return is_same(quotient.operands[1], factor)


def _size_of_variable(load: Load) -> int:
    variable = root(load.place)
    if not isinstance(variable, Variable):
        return _FROM_OUTSIDE
    if variable.interface is not None and variable.interface.builtin.startswith(_SMALL_BUILTINS):
        return MOST_INVOCATIONS
    return _COUNTER if variable.storage == LOCAL and variable.in_memory else _FROM_OUTSIDE
