"""`precise`: finds the operations that a precise variable's value comes from, which must not be fused."""

from __future__ import annotations

from glslcoop.ir.opcodes import ARITHMETIC, FMA
from glslcoop.ir.tree import (
    PRECISE,
    Address,
    Call,
    Declare,
    Expr,
    Function,
    Load,
    Operation,
    Place,
    Return,
    Sequence,
    Store,
    root,
)
from glslcoop.ir.types import FLOATING, Struct, Type, innermost
from glslcoop.ir.walking import children, expressions_within, statements_within
from glslcoop.spec import op


class Flow:
    """What the functions assign, and which of their values must be precise."""

    def __init__(self) -> None:
        self.assigned: dict[Place, list[Expr]] = {}  # by variable
        self.wanted: list[Expr] = []

    def add(self, function: Function) -> None:
        for statement in statements_within(function.body or []):
            if isinstance(statement, Declare) and statement.variable.initializer is not None:
                self._assign(statement.variable, statement.variable.initializer)
            elif isinstance(statement, Return) and statement.value is not None and function.precise:
                self.wanted.append(statement.value)
        for expr in expressions_within(function.body or []):
            self._note(expr)

    def _note(self, expr: Expr) -> None:
        type = expr.type
        if isinstance(expr, Store):
            self._assign(expr.place, expr.value)
        elif isinstance(expr, Call):
            if _has_precise_member(type):
                self.wanted.append(expr)
            for position, parameter in enumerate(expr.function.parameters):
                argument = expr.arguments[position]
                while isinstance(argument, Sequence):
                    argument = argument.steps[-1]
                if parameter.writes and isinstance(argument, Address):
                    self._assign(argument.place, expr)
                    if _has_precise_member(argument.place.type):
                        self.wanted.append(expr)
        elif isinstance(expr, Operation) and isinstance(type, Struct) and expr.opcode == op.CompositeConstruct:
            self.wanted += [expr.operands[i] for i, member in enumerate(type.members) if member.access & PRECISE]

    def _assign(self, place: Place, value: Expr) -> None:
        self.assigned.setdefault(root(place), []).append(value)
        if place.access & PRECISE:
            self.wanted.append(value)


def _has_precise_member(type: Type) -> bool:
    pending, seen = [innermost(type)], {type}
    while pending:
        struct = pending.pop()
        if isinstance(struct, Struct):
            for member in struct.members:
                if member.access & PRECISE:
                    return True
                if member.type not in seen:
                    seen.add(member.type)
                    pending.append(innermost(member.type))
    return False


def mark_precise(functions: list[Function]) -> None:
    """A global is followed to wherever it is assigned. A call is followed to its arguments, but not into the callee."""
    flow = Flow()
    for function in functions:
        flow.add(function)
    seen: set[Expr] = set()
    while flow.wanted:
        expr = flow.wanted.pop()
        if expr not in seen:
            seen.add(expr)
            flow.wanted += children(expr)
            if isinstance(expr, (Load, Address)):
                flow.wanted += flow.assigned.pop(root(expr.place), [])
            elif isinstance(expr, Operation) and expr.type.kind == FLOATING:
                expr.precise = expr.opcode in ARITHMETIC or expr.opcode == FMA
