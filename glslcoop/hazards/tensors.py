"""A tensor's stride or slice that is set in vain, since setting the dimensions afterwards resets it."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.ir.tree import (
    LOCAL,
    Declare,
    Evaluate,
    Expr,
    Function,
    If,
    Intrinsic,
    Load,
    Loop,
    Sequence,
    Shared,
    Stmt,
    Store,
    Switch,
    Variable,
)
from glslcoop.ir.types import FamilyType
from glslcoop.ir.walking import children, evaluated_by, expressions_within
from glslcoop.spec import op

_RESETTING: Final = (op.TensorLayoutSetDimensionNV, op.TensorViewSetDimensionNV)
_RESET: Final = {
    op.TensorLayoutSetStrideNV: "stride",
    op.TensorViewSetStrideNV: "stride",
    op.TensorLayoutSliceNV: "slice",
}


def check_tensors(function: Function, reporter: Reporter) -> None:
    _Walk(function, reporter).statements(function.body or [])


def _is_tensor(expr: Expr) -> bool:
    """A layout or a view."""
    type = expr.type
    return isinstance(type, FamilyType) and not type.family.shape


class _Walk:
    def __init__(self, function: Function, reporter: Reporter) -> None:
        self.function = function
        self.reporter = reporter

    def statements(self, body: list[Stmt]) -> None:
        """Follows straight code only: under a condition, a setting may serve the other path."""
        unused: dict[Expr, list[Intrinsic]] = {}  # by variable, the settings in it that nothing has used yet
        for statement in body:
            target: Expr | None = None
            value: Expr | None = None
            if isinstance(statement, Declare):
                target, value = statement.variable, statement.variable.initializer
            elif isinstance(statement, Evaluate) and isinstance(statement.expression, Store):
                target, value = statement.expression.place, statement.expression.value
            if isinstance(target, Variable) and value is not None and _is_tensor(value):
                settings = self.settings(value, target, unused)
                unused.pop(target, None)
                if settings and target.storage == LOCAL:
                    unused[target] = settings
                continue
            if unused:
                for expr in expressions_within([statement]):
                    unused.pop(expr, None)
            self.nested(statement)

    def nested(self, statement: Stmt) -> None:
        if isinstance(statement, If):
            for branch in statement.branches:
                self.statements(branch.body)
            self.statements(statement.otherwise)
        elif isinstance(statement, Loop):
            self.statements(statement.body)
        elif isinstance(statement, Switch):
            for case in statement.cases:
                self.statements(case.body)
        else:
            for expr in evaluated_by(statement):
                if _is_tensor(expr):
                    self.settings(expr, None, {})
                elif isinstance(expr, Intrinsic):
                    for argument, _ in expr.arguments.values():
                        self.settings(argument, None, {})

    def settings(self, expr: Expr, target: Variable | None, unused: dict[Expr, list[Intrinsic]]) -> list[Intrinsic]:
        """Those in a layout or view that setting its dimensions would lose. It is about to be given to `target`."""
        if isinstance(expr, (Shared, Sequence)):
            return self.settings(children(expr)[-1], target, unused)
        if isinstance(expr, Load):
            found = unused.pop(expr.place, [])
            return found if found and (expr.place is target or self.is_read_once(expr.place)) else []
        if not isinstance(expr, Intrinsic) or not _is_tensor(expr) or not expr.operands:
            return []
        found = self.settings(expr.operands[0], target, unused)
        if expr.opcode not in _RESETTING:
            return [*found, expr] if expr.opcode in _RESET else found
        for lost in found:
            noun = _RESET[lost.opcode]
            report = self.reporter.warning(lost.span, "tensor-reset", f"this {noun} is lost before anything uses it")
            report.note(expr.span, f"`{expr.name}` resets it").help(f"set the dimensions first, and then the {noun}")
        return []

    def is_read_once(self, variable: Expr) -> bool:
        everything = expressions_within(self.function.body or [])
        return len([expr for expr in everything if isinstance(expr, Load) and expr.place is variable]) == 1
