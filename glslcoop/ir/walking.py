"""Visiting the typed tree."""

from __future__ import annotations

from glslcoop.ir.tree import (
    Address,
    Call,
    Conditional,
    Constant,
    Declare,
    Dereference,
    Element,
    Evaluate,
    Expr,
    If,
    ImageOperands,
    Intrinsic,
    Load,
    Loop,
    Operation,
    Return,
    Sequence,
    Shared,
    Spill,
    Stmt,
    Store,
    Switch,
    Variable,
)


def children(expr: Expr) -> list[Expr]:
    """What `expr` evaluates, in order. The emitter goes its own way; this is for analyses."""
    if isinstance(expr, (Operation, Intrinsic)):
        return expr.operands
    if isinstance(expr, (Load, Address)):
        return [expr.place]
    if isinstance(expr, Element):
        return [expr.base, expr.index]
    if isinstance(expr, Store):
        return [expr.place, expr.value]
    if isinstance(expr, (Shared, Spill)):
        return [expr.value]
    if isinstance(expr, Sequence):
        return expr.steps
    if isinstance(expr, Conditional):
        return [expr.condition, expr.then, expr.otherwise]
    if isinstance(expr, Call):
        return expr.arguments
    if isinstance(expr, Dereference):
        return [expr.reference]
    return expr.values if isinstance(expr, ImageOperands) else []


def nested_in(statement: Stmt) -> list[Stmt]:
    """The statements directly within it."""
    if isinstance(statement, If):
        return [inner for branch in statement.branches for inner in branch.body] + statement.otherwise
    if isinstance(statement, Loop):
        return statement.prelude + statement.body
    if isinstance(statement, Switch):
        return [inner for case in statement.cases for inner in case.body]
    return []


def definition_of(expr: Expr) -> Expr:
    """What a shared value, or a local variable that never changes, stands for."""
    while True:
        variable = expr.place if isinstance(expr, Load) else None
        if isinstance(expr, Shared):
            expr = expr.value
        elif isinstance(variable, Variable) and not variable.in_memory and variable.initializer is not None:
            expr = variable.initializer
        else:
            return expr


def is_same(one: Expr, other: Expr) -> bool:
    """Whether they are written alike."""
    if isinstance(one, Constant) and isinstance(other, Constant) and not one.items:
        return one.integer == other.integer and one.real == other.real
    if isinstance(one, Load) and isinstance(other, Load):
        return is_same(one.place, other.place)
    if isinstance(one, Element) and isinstance(other, Element):
        return is_same(one.base, other.base) and is_same(one.index, other.index)
    if isinstance(one, Operation) and isinstance(other, Operation):
        if one.opcode != other.opcode or len(one.operands) != len(other.operands):
            return False
        return all(is_same(one.operands[n], other.operands[n]) for n in range(len(one.operands)))
    return one is other


def statements_within(body: list[Stmt]) -> list[Stmt]:
    """`body` and every statement nested in it, in no particular order."""
    found = list(body)
    for statement in found:  # it grows as it is walked
        found += nested_in(statement)
    return found


def evaluated_by(statement: Stmt) -> list[Expr]:
    """A statement's own expressions, without those of the statements nested in it."""
    parts: list[Expr | None] = []
    if isinstance(statement, Evaluate):
        parts = [statement.expression]
    elif isinstance(statement, Declare):
        parts = [statement.variable.initializer]
    elif isinstance(statement, Return):
        parts = [statement.value]
    elif isinstance(statement, If):
        parts = [branch.condition for branch in statement.branches]
    elif isinstance(statement, Loop):
        parts = [statement.condition, statement.step]
    elif isinstance(statement, Switch):
        parts = [statement.selector]
    return [part for part in parts if part is not None]


def expressions_within(body: list[Stmt]) -> list[Expr]:
    """Every expression and place in `body`, each once, in no particular order."""
    return expressions_of([expr for statement in statements_within(body) for expr in evaluated_by(statement)])


def expressions_of(roots: list[Expr]) -> list[Expr]:
    """`roots` and all their parts, each once, in no particular order."""
    found: dict[Expr, None] = {}
    pending = list(roots)
    while pending:
        expr = pending.pop()
        if expr not in found:
            found[expr] = None
            pending += children(expr)
    return list(found)
