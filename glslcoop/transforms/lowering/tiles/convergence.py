"""Whether all subgroups of a workgroup surely reach the same matrix operations. In doubt, the answer is no."""

from __future__ import annotations

from glslcoop.ir import tree
from glslcoop.ir.tree import Expr, Function, Place, Program, Stmt, Variable
from glslcoop.ir.walking import children, evaluated_by, expressions_within, statements_within
from glslcoop.transforms.lowering.shapes import holds_matrices

_SAME_IN_WORKGROUP = ("WorkgroupId", "NumWorkgroups", "WorkgroupSize", "NumSubgroups", "SubgroupSize")
_JUMPS = (tree.Break, tree.Continue, tree.Return, tree.Terminate)


def matrices_are_convergent(program: Program) -> bool:
    analysis = _Analysis()
    count = -1
    while count != len(analysis.varying) + len(analysis.divergent):
        count = len(analysis.varying) + len(analysis.divergent)
        for function in reversed(program.functions):
            analysis.visit(function)
    return not any(isinstance(each, Expr) and holds_matrices(each.type) for each in analysis.divergent)


class _Analysis:
    """Both sets only grow. It takes no account of the order of statements, except that of a jump in its own list."""

    def __init__(self) -> None:
        self.varying: set[object] = set()  # expressions, variables and functions' results that may differ
        self.divergent: set[object] = set()  # statements, expressions and functions that only some may reach

    def visit(self, function: Function) -> None:
        body = function.body or []
        if function in self.divergent:
            self.divergent.update(body)
        self._follow_jumps(body)
        for statement in statements_within(body):
            own = evaluated_by(statement)
            varies = statement in self.divergent or not self.varying.isdisjoint(own)
            if statement in self.divergent:
                self.divergent.update(own)
            if varies and isinstance(statement, tree.Declare):
                self.varying.add(statement.variable)
            elif varies and isinstance(statement, tree.Return):
                self.varying.add(function)
            elif varies:
                self.divergent.update(statements_within([statement])[1:])
            if isinstance(statement, tree.Loop) and (varies or self._may_part(statement, _JUMPS)):
                self.divergent.update([*statements_within([statement])[1:], *own])
            if isinstance(statement, tree.Switch) and self._may_part(statement, _JUMPS):
                self.divergent.update(statements_within([statement])[1:])
            if isinstance(statement, tree.If):
                for inner in [*[branch.body for branch in statement.branches], statement.otherwise]:
                    self._follow_jumps(inner)
        for expr in reversed(expressions_within(body)):
            self._expression(expr)

    def _may_part(self, statement: Stmt, jumps: tuple[type[Stmt], ...]) -> bool:
        return any(isinstance(each, jumps) and each in self.divergent for each in statements_within([statement]))

    def _follow_jumps(self, statements: list[Stmt]) -> None:
        for position, statement in enumerate(statements):
            if self._may_part(statement, (tree.Return, tree.Terminate)):
                self.divergent.update(statements[position + 1 :])
                return

    def _expression(self, expr: Expr) -> None:
        parts = children(expr)
        varies = not self.varying.isdisjoint(parts) or _is_source(expr)
        if expr in self.divergent:
            self.divergent.update(part for part in parts if not isinstance(part, Variable | tree.Static))
        elif isinstance(expr, tree.Conditional) and expr.condition in self.varying:
            self.divergent.update(parts[1:])
        if isinstance(expr, tree.Call | tree.Callback):
            self._call(expr)
            varies = varies or expr.function in self.varying
        if isinstance(expr, tree.Store) and (varies or expr in self.divergent):
            self._written(expr.place)
        if isinstance(expr, tree.Address):
            self._written(expr.place)
        if varies:
            self.varying.add(expr)

    def _call(self, call: tree.Call | tree.Callback) -> None:
        if call in self.divergent or isinstance(call, tree.Callback):
            self.divergent.add(call.function)
        for position, parameter in enumerate(call.function.parameters):
            if isinstance(call, tree.Callback) or parameter.by_reference or call.arguments[position] in self.varying:
                self.varying.add(parameter.variable)

    def _written(self, place: Place) -> None:
        """Memory that all invocations share gives them the same value at the same address."""
        if place.storage in (tree.LOCAL, tree.PRIVATE):
            self.varying.add(tree.root(place))


def _is_source(expr: Expr) -> bool:
    if isinstance(expr, Variable) and expr.storage == tree.INPUT:
        return expr.interface is None or expr.interface.builtin not in _SAME_IN_WORKGROUP
    if isinstance(expr, tree.Intrinsic):
        return not any(isinstance(operand, tree.TypeOperand) for operand in expr.operands)  # but a length
    return False
