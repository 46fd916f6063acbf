"""Finds the statements and parameters whose values nothing needs, so that `-O` can leave them out.

Drivers remove dead code themselves. This is for the interface: a host that was written for glslc's `-O` has no
descriptor and no vertex attribute for what only dead code reads.

Statements, variables and functions are the nodes of a graph, and an edge says that one needs another. The roots are the
statements with an effect outside the invocation. A variable is one node, whichever part is used, and whenever.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.ir import tree
from glslcoop.ir.tree import (
    Address,
    Break,
    Call,
    Callback,
    Continue,
    Declare,
    Evaluate,
    Expr,
    Function,
    If,
    Intrinsic,
    Load,
    Loop,
    Operation,
    Place,
    Program,
    Return,
    Sequence,
    Shared,
    Static,
    Stmt,
    Store,
    Switch,
    Terminate,
    Text,
    Variable,
    root,
)
from glslcoop.ir.types import VOID
from glslcoop.ir.walking import children, evaluated_by
from glslcoop.spec import op

# An instruction has an effect if it has no result or takes a pointer. These are the exceptions.
_WITH_EFFECT: Final = op.ReportIntersectionKHR
_ONLY_READING: Final = [
    op.ArrayLength,
    op.CooperativeMatrixLoadKHR,
    op.CooperativeMatrixLoadNV,
    op.CooperativeMatrixLoadTensorNV,
    op.CooperativeVectorLoadNV,
    op.CooperativeVectorMatrixMulNV,
    op.CooperativeVectorMatrixMulAddNV,
]
_ROOT: Final = 0


class Liveness:
    """Nodes are numbers. A function has two: one is live if live code calls it, the next if every call must stay."""

    def __init__(self, main: Function) -> None:
        self.edges: list[list[int]] = [[]]
        self.waiting: list[int] = [1]  # how many live nodes must yet need each, for it to be live
        self.nodes: dict[object, int] = {}  # of variables and functions
        self.functions: list[Function] = []
        self.statements: list[tuple[Stmt, int]] = []
        self.evaluators: dict[Expr, int] = {}  # the node that evaluates each place or `Shared`, at its first appearance
        self.effects = 0  # a change across an expression says that it may do more than give a value

        # Where the walk is.
        self.function = self.function_node(main)
        self.statement = _ROOT
        self.breaks: list[int] = []
        self.loops: list[int] = []
        self.edges[_ROOT].append(self.function)

    def new_node(self, waiting: int = 1) -> int:
        self.edges.append([])
        self.waiting.append(waiting)
        return len(self.waiting) - 1

    def variable_node(self, variable: Variable) -> int:
        node = self.nodes.get(variable, 0)
        if node == 0:
            node = self.nodes[variable] = self.new_node()
            if variable.interface is not None and variable.interface.heap_offset is not None:
                self.expression(variable.interface.heap_offset, _ROOT)
        return node

    def function_node(self, function: Function) -> int:
        if function not in self.nodes:
            self.functions.append(function)
            self.nodes[function] = self.new_node()
            self.new_node()
        return self.nodes[function]

    def define(self, function: Function) -> None:
        self.function = self.function_node(function)
        for parameter in function.parameters:
            if parameter.by_reference and parameter.variable.storage != tree.HANDLE:
                self.edges[self.function].append(self.variable_node(parameter.variable))
        self.body(function.body or [], _ROOT)

    def body(self, statements: list[Stmt], parent: int) -> None:
        for statement in statements:
            node = self.statement = self.new_node()
            self.statements.append((statement, node))
            self.edges[node].append(parent)
            if isinstance(statement, Loop):
                self.loop(statement, node)
                continue
            for expr in evaluated_by(statement):
                self.expression(expr, node)
            if isinstance(statement, Evaluate) and isinstance(statement.expression, (Address, Text)):
                self.act(_ROOT)  # lowering leaves these for reflection
            elif isinstance(statement, Declare):
                self.write(statement.variable)
            elif isinstance(statement, If):
                for branch in statement.branches:
                    self.body(branch.body, node)
                self.body(statement.otherwise, node)
            elif isinstance(statement, Switch):
                self.breaks.append(node)
                for case in statement.cases:
                    self.body(case.body, node)
                self.breaks.pop()
            elif isinstance(statement, Return):
                self.edges[self.function].append(node)
            elif isinstance(statement, Break):
                self.edges[self.breaks[-1]].append(node)
            elif isinstance(statement, Continue):
                self.edges[self.loops[-1]].append(node)
            elif isinstance(statement, Terminate):
                self.act(_ROOT)

    def loop(self, loop: Loop, node: int) -> None:
        self.breaks.append(node)
        self.loops.append(node)
        for expr in evaluated_by(loop):
            self.expression(expr, node)
        self.body(loop.prelude + loop.body, node)
        self.loops.pop()
        self.breaks.pop()

    def expression(self, expr: Expr, user: int) -> None:
        """`user` is the statement, or an argument of a call in it."""
        if isinstance(expr, Operation):
            for operand in expr.operands:
                self.expression(operand, user)
        elif isinstance(expr, Load):
            self.read(expr.place, user)
        elif isinstance(expr, Store):
            self.expression(expr.place, user)
            self.expression(expr.value, user)
            self.write(expr.place)
        elif isinstance(expr, Call):
            self.call(expr, user)
        elif not isinstance(expr, (Static, Variable)):
            self.other_expression(expr, user)

    def other_expression(self, expr: Expr, user: int) -> None:
        if isinstance(expr, (Place, Shared)):
            if expr in self.evaluators:
                self.edges[user].append(self.evaluators[expr])
                return
            self.evaluators[expr] = user
        elif isinstance(expr, Address):
            self.read(expr.place, user)
            return
        elif isinstance(expr, Callback):
            self.enter(expr.function, user)
            self.edges[user] += [self.variable_node(parameter.variable) for parameter in expr.function.parameters]
        elif isinstance(expr, Intrinsic) and _has_effect(expr):
            self.act(_ROOT)
        for child in children(expr):
            self.expression(child, user)

    def read(self, place: Place, user: int) -> None:
        self.expression(place, user)
        variable = root(place)
        if isinstance(variable, Variable):
            self.edges[user].append(self.variable_node(variable))
        if place.access & tree.VOLATILE or (place.access & tree.COHERENT and self.loops):  # the loop may be waiting
            self.act(_ROOT)

    def write(self, place: Place) -> None:
        variable = root(place)
        if not isinstance(variable, Variable):
            self.act(_ROOT)
        elif variable.storage == tree.LOCAL:
            self.effects += 1
            self.edges[self.variable_node(variable)].append(self.statement)
        elif variable.storage == tree.PRIVATE and (variable.interface is None or not variable.interface.raw_storage):
            self.act(self.variable_node(variable))
        else:
            self.act(_ROOT)

    def act(self, observer: int) -> None:
        """The statement does something that outlasts its function, and that matters if `observer` is live."""
        self.effects += 1
        self.edges[observer] += [self.statement, self.function + 1]

    def enter(self, callee: Function, user: int) -> None:
        node = self.function_node(callee)
        self.edges[user].append(node)
        self.act(node + 1)

    def call(self, call: Call, user: int) -> None:
        for position, parameter in enumerate(call.function.parameters):
            argument, variable = call.arguments[position], self.variable_node(parameter.variable)
            # An argument is live if both the call and the parameter are.
            both, own = self.new_node(2), self.new_node()
            self.edges[user].append(both)
            self.edges[variable].append(both)
            self.edges[both].append(own)
            effects = self.effects
            self.expression(argument, own)
            while isinstance(argument, Sequence):
                argument = argument.steps[-1]
            if isinstance(argument, Address) and argument.place.storage != tree.HANDLE:
                self.write(argument.place)
            if self.effects != effects:
                self.edges[user].append(variable)
        self.enter(call.function, user)

    def spread(self) -> None:
        """Afterwards a node is live unless it is still `waiting`."""
        pending = [_ROOT]
        while pending:
            node = pending.pop()
            if self.waiting[node]:
                self.waiting[node] -= 1
                if self.waiting[node] == 0:
                    pending += self.edges[node]


def _has_effect(node: Intrinsic) -> bool:
    if node.type is VOID or node.raw is not None or node.opcode == _WITH_EFFECT:
        return True
    return node.opcode not in _ONLY_READING and any(isinstance(operand, Address) for operand in node.operands)


def find_dead(program: Program) -> set[object]:
    """The statements and the `Parameter`s that can be left out."""
    liveness = Liveness(program.main)
    for function in liveness.functions:  # it grows as it is walked
        liveness.define(function)
    liveness.spread()
    dead: set[object] = {statement for statement, node in liveness.statements if liveness.waiting[node]}
    # A transform may put one statement in several places.
    dead.difference_update([statement for statement, node in liveness.statements if not liveness.waiting[node]])
    for function in liveness.functions:
        dead.update([each for each in function.parameters if liveness.waiting[liveness.variable_node(each.variable)]])
    return dead
