"""Whether the end of a function can be reached, going by its statements alone.

Conditions that leave no case out are recognised, and specialization constants have their defaults. Where the end
remains reachable, the analysis asks whether any call can get there.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.ir.tree import (
    Break,
    Constant,
    Continue,
    Evaluate,
    Expr,
    Function,
    If,
    Intrinsic,
    Loop,
    Operation,
    Return,
    Static,
    Stmt,
    Switch,
    Terminate,
)
from glslcoop.ir.types import BOOL, VOID
from glslcoop.ir.walking import definition_of, is_same
from glslcoop.spec import op

_LESS: Final = 1
_EQUAL: Final = 2
_GREATER: Final = 4
_ANY_ORDER: Final = _LESS | _EQUAL | _GREATER
_MOST_VALUES: Final = 256  # of a selector, that its cases are searched for


def _orders() -> dict[int, int]:
    """For each comparison, the orders of its operands in which it holds. A NaN is taken not to occur."""
    groups = {
        _EQUAL: [op.IEqual, op.FOrdEqual],
        _LESS | _GREATER: [op.INotEqual, op.FUnordNotEqual],
        _LESS: [op.ULessThan, op.SLessThan, op.FOrdLessThan],
        _LESS | _EQUAL: [op.ULessThanEqual, op.SLessThanEqual, op.FOrdLessThanEqual],
        _GREATER: [op.UGreaterThan, op.SGreaterThan, op.FOrdGreaterThan],
        _GREATER | _EQUAL: [op.UGreaterThanEqual, op.SGreaterThanEqual, op.FOrdGreaterThanEqual],
    }
    return {opcode: orders for orders, opcodes in groups.items() for opcode in opcodes}


_ORDERS: Final = _orders()


def may_end_without_value(function: Function) -> bool:
    return function.result is not VOID and function.body is not None and _completes(function.body)


def _completes(body: list[Stmt]) -> bool:
    """Whether control can come out at the end."""
    leaving: list[Expr] = []  # the conditions of the latest `if`s, under which control has left
    for statement in body:
        if isinstance(statement, If):
            if not _if_completes(statement, leaving):
                return False
            continue
        if isinstance(statement, (Return, Terminate, Break, Continue)):
            return False
        if isinstance(statement, Evaluate) and isinstance(statement.expression, Intrinsic):
            # A demoted invocation goes on, but nothing that it computes is kept.
            if statement.expression.effects.terminates or statement.expression.opcode == op.DemoteToHelperInvocation:
                return False
        if isinstance(statement, Loop) and not _loop_completes(statement):
            return False
        if isinstance(statement, Switch) and not _switch_completes(statement):
            return False
    return True


def _if_completes(statement: If, leaving: list[Expr]) -> bool:
    for branch in statement.branches:
        condition = branch.condition
        if isinstance(condition, Static) and not condition.integer:
            continue
        if _completes(branch.body):
            return True
        leaving.append(condition)
        if isinstance(condition, Static) or _leave_nothing_out(leaving):
            return False
    return _completes(statement.otherwise)


def _loop_completes(loop: Loop) -> bool:
    if _jumps(loop.body, breaks=True):
        return True
    if loop.condition is None:
        return False
    return loop.tests_first or _completes(loop.body) or _jumps(loop.body, breaks=False)


def _switch_completes(switch: Switch) -> bool:
    cases, selector = switch.cases, switch.selector
    values = [value for case in cases for value in case.values]
    is_covered = selector.integer in values if isinstance(selector, Static) else _are_all_values(selector, values)
    if not cases or not (is_covered or any(case.default for case in cases)):
        return True
    return _completes(cases[-1].body) or any(_jumps(case.body, breaks=True) for case in cases)


def _jumps(body: list[Stmt], *, breaks: bool) -> bool:
    """Whether a `break`, or else a `continue`, for the statement around this body can be reached."""
    for statement in body:
        if isinstance(statement, (Break, Continue, Return, Terminate)):
            return isinstance(statement, Break) if breaks else isinstance(statement, Continue)
        bodies: list[list[Stmt]] = []
        if isinstance(statement, If):
            bodies = [statement.otherwise, *[branch.body for branch in statement.branches]]
        elif isinstance(statement, Switch) and not breaks:
            bodies = [case.body for case in statement.cases]
        if any(_jumps(each, breaks=breaks) for each in bodies):
            return True
    return False


def _leave_nothing_out(conditions: list[Expr]) -> bool:
    """Whether one of them must hold, given that the earlier ones alone need not."""
    last = conditions[-1]
    for other in conditions[-_MOST_VALUES:-1]:
        if _is_negation(last, other) or _is_negation(other, last):
            return True
    if not isinstance(last, Operation) or last.opcode not in _ORDERS:
        return False
    orders = 0
    values: list[int] = []
    for each in conditions[-_MOST_VALUES:]:
        if isinstance(each, Operation) and each.opcode in _ORDERS and is_same(each.operands[0], last.operands[0]):
            right = each.operands[1]
            if is_same(right, last.operands[1]):
                orders |= _ORDERS[each.opcode]
            if each.opcode == op.IEqual and isinstance(right, Constant):
                values.append(right.integer)
    return orders == _ANY_ORDER or _are_all_values(last.operands[0], values)


def _are_all_values(expr: Expr, values: list[int]) -> bool:
    """Whether it can have no others, being a remainder or masked."""
    expr = definition_of(expr)
    if not isinstance(expr, Operation):
        return False
    right = expr.operands[-1]
    if expr.opcode == op.Select and expr.operands[0].type is BOOL:
        return all(isinstance(each, Constant) and each.integer in values for each in expr.operands[1:])
    if not isinstance(right, Constant) or not 0 < right.integer < _MOST_VALUES:
        return False
    if expr.opcode == op.BitwiseAnd:
        return all(value in values for value in range(right.integer + 1) if value & right.integer == value)
    is_remainder = expr.opcode == op.SMod or expr.opcode == op.UMod
    return is_remainder and all(value in values for value in range(right.integer))


def _is_negation(one: Expr, other: Expr) -> bool:
    return isinstance(one, Operation) and one.opcode == op.LogicalNot and is_same(one.operands[0], other)
