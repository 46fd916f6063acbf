"""Which global variables a program's code names."""

from __future__ import annotations

from glslcoop.ir.tree import LOCAL, Break, Call, Callback, Constant, Expr, Program, Stmt, Switch, Variable
from glslcoop.ir.walking import evaluated_by, expressions_of, expressions_within, nested_in


def expressions_in(program: Program) -> list[Expr]:
    """Each one in the functions that the entry point reaches, once."""
    return expressions_within([statement for function in program.functions for statement in function.body or []])


def used_globals(program: Program) -> set[Variable]:
    return {expr for expr in expressions_in(program) if isinstance(expr, Variable) and expr.storage != LOCAL}


def live_globals(program: Program) -> set[Variable]:
    """Without those that only the calls and cases name which a constant rules out."""
    found: set[Variable] = set()
    called = {program.main}
    statements = list(program.main.body or [])
    for statement in statements:  # it grows as it is walked
        statements += _taken(statement) if isinstance(statement, Switch) else nested_in(statement)
        for expr in expressions_of(evaluated_by(statement)):
            if isinstance(expr, Variable) and expr.storage != LOCAL:
                found.add(expr)
            elif isinstance(expr, (Call, Callback)) and expr.function not in called:
                called.add(expr.function)
                statements += expr.function.body or []
    return found


def _taken(switch: Switch) -> list[Stmt]:
    if not isinstance(switch.selector, Constant):
        return nested_in(switch)
    value = switch.selector.integer & 0xFFFFFFFF
    starts = [index for index, case in enumerate(switch.cases) if value in case.values]
    starts += [index for index, case in enumerate(switch.cases) if case.default]
    taken: list[Stmt] = []
    for case in switch.cases[starts[0] :] if starts else []:
        for statement in case.body:
            if isinstance(statement, Break):
                return taken
            taken.append(statement)
    return taken
