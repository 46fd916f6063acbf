"""The loops in which a workgroup multiplies while its next operands are on their way."""

from __future__ import annotations

from glslcoop.ir import tree
from glslcoop.ir.folding import boolean
from glslcoop.ir.tree import (
    Call,
    Callback,
    Declare,
    Evaluate,
    Expr,
    Function,
    Intrinsic,
    Load,
    Loop,
    Place,
    Program,
    Return,
    Stmt,
    Store,
    Variable,
)
from glslcoop.ir.types import BOOL
from glslcoop.ir.walking import expressions_within, statements_within
from glslcoop.spec import op
from glslcoop.transforms.lowering import matrices
from glslcoop.transforms.lowering.shapes import holds_matrices
from glslcoop.transforms.lowering.tiles.distributions import Chunks
from glslcoop.transforms.lowering.tiles.plan import Plan
from glslcoop.transforms.lowering.tiles.usage import LOADS, is_among


class Overlap:
    """Finds the loops that do nothing with matrices but load two operands and add their product to one sum.

    There, a product only stages its last slice, and the next one multiplies it, after the next operands' loads have
    started. That hides their latency, as a kernel written by hand does. What is left at the end of the loop is
    multiplied by a statement that this inserts there, so `program` must be lowering's own copy.
    """

    def __init__(self, program: Program, plan: Plan) -> None:
        self.plan = plan
        self.deferred: set[Intrinsic] = set()
        self.endings: dict[Expr, Intrinsic] = {}  # what follows a loop, and one of the products in it
        self.is_staged = Variable("isStaged", BOOL, tree.PRIVATE, 0, program.main.span)
        self.is_staged.interface, self.is_staged.initializer = tree.Interface(), boolean(False)
        self.with_matrices: set[Function] = set()

    def search(self, program: Program) -> None:
        for function in program.functions:  # callees first
            if any(self._needs_matrices(each) for each in expressions_within(function.body or [])):
                self.with_matrices.add(function)
        for function in program.functions:
            self._search_body(function.body or [])

    def _needs_matrices(self, expr: Expr) -> bool:
        return holds_matrices(expr.type) or (isinstance(expr, Call | Callback) and expr.function in self.with_matrices)

    def _search_body(self, body: list[Stmt]) -> None:
        pending = [body]
        for statements in pending:  # it grows as it is walked
            for statement in list(statements):
                ending = self._ending(statement) if isinstance(statement, Loop) else None
                if ending is None:
                    pending += _bodies(statement)
                else:
                    statements.insert(statements.index(statement) + 1, ending)

    def _ending(self, loop: Loop) -> Stmt | None:
        plan, code, statements = self.plan, expressions_within([loop]), statements_within([loop])
        sums = [each for each in code if isinstance(each, Store) and each.value in plan.products]
        products = [each.value for each in sums if isinstance(each.value, Intrinsic)]
        if not products or len({self._staged_form(node) for node in products}) != 1:
            return None
        sum, first = sums[0].place, products[0]
        if self._staged_form(first) is None or not isinstance(sum, Variable) or sum.storage != tree.LOCAL:
            return None
        addends = [node.operands[2] for node in products]
        if not all(isinstance(each, Load) and each.place is sum for each in addends):
            return None
        if not all(each.place is sum and plan.usage.is_discarded(each) for each in sums):
            return None
        if any(isinstance(each, Return) or (isinstance(each, Declare) and each.variable is sum) for each in statements):
            return None
        expected = {sum, *sums, *products, *addends}
        if not {*plan.usage.users[sum]} & {*code} <= expected:
            return None
        if any(self._needs_matrices(each) and each not in expected and not self._fetches(each) for each in code):
            return None
        ending = Intrinsic(sum.type, op.CopyObject, [Load(sum, first.span)], first.span)
        self.deferred.update(products)
        self.endings[ending] = first
        return Evaluate(first.span, Store(sum, ending))

    def _staged_form(self, node: Intrinsic) -> tuple[object, ...] | None:
        """Products of the same form can finish each other's work."""
        product = self.plan.products[node]
        operands = [self._chunks(each) for each in node.operands[:2]]
        if None in operands or matrices.saturates(node) or self.plan.distribution(node.type) != product.c:
            return None
        return product, *operands

    def _chunks(self, expr: Expr) -> Chunks | None:
        place = expr.place if isinstance(expr, Load | Store) else expr
        held = self.plan.operand(place) if isinstance(place, Place) else None
        return held if isinstance(held, Chunks) else None

    def _fetches(self, expr: Expr) -> bool:
        """Whether it is part of a load into chunks, which needs no shared memory."""
        if is_among(expr, LOADS):
            return all(isinstance(user, Store) and self._chunks(user) for user in self.plan.usage.users[expr])
        return self._chunks(expr) is not None


def _bodies(statement: Stmt) -> list[list[Stmt]]:
    if isinstance(statement, tree.If):
        return [*[branch.body for branch in statement.branches], statement.otherwise]
    if isinstance(statement, tree.Switch):
        return [case.body for case in statement.cases]
    return [statement.body] if isinstance(statement, Loop) else []
