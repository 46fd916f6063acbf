"""Loops with constant bounds whose index leaves an array.

Only the first and the last trip of each loop are looked at. Both surely run, so a fault in either is certain.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.hazards.specialization import Specialization
from glslcoop.ir.numbers import wrapped
from glslcoop.ir.opcodes import INTEGER_COMPARISONS
from glslcoop.ir.tree import (
    LOCAL,
    Address,
    Break,
    Conditional,
    Continue,
    Declare,
    Element,
    Evaluate,
    Expr,
    Function,
    If,
    Intrinsic,
    Load,
    Loop,
    Operation,
    Return,
    Sequence,
    Shared,
    Static,
    Stmt,
    Store,
    Switch,
    Terminate,
    Variable,
)
from glslcoop.ir.types import BOOL, Array, Matrix, Type
from glslcoop.ir.walking import children, evaluated_by, expressions_within, statements_within
from glslcoop.spec import integers, op

_MOST_TRIPS: Final = 1024  # that are counted one by one, where the step is no addition
_MOST_CORNERS: Final = 16
_MOST_STEPS: Final = 64  # in working out one number
_LOOKED_BACK: Final = 8  # statements before a loop, for its counter's first value
_CONVERSIONS: Final = (op.Bitcast, op.UConvert, op.SConvert)

Corner = dict[Variable, int]  # the counters of the loops around a statement, each on its first or last trip


def check_indices(function: Function, specialization: Specialization, reporter: Reporter) -> None:
    _Walk(specialization, reporter).statements(function.body or [], [{}], [])


class _Counted:
    def __init__(self, loop: Loop, counter: Variable, step: Store) -> None:
        self.loop = loop
        self.counter = counter
        self.step = step
        self.position = 0  # in its body, of the statement that is being looked at

    def runs_as_counted(self) -> bool:
        """Whether nothing keeps a trip from here or changes the counter. It takes a walk, so it is asked last."""
        body = self.loop.body
        if any(isinstance(each, (Break, Return, Terminate)) for each in statements_within(body)):
            return False
        skipping = body if self.loop.step is None else body[: self.position + 1]
        if any(isinstance(each, Continue) for each in statements_within(skipping)):
            return False
        for expr in expressions_within(self.loop.body):
            if isinstance(expr, (Store, Address)) and expr.place is self.counter and expr is not self.step:
                return False
        return True


class _Walk:
    def __init__(self, specialization: Specialization, reporter: Reporter) -> None:
        self.specialization = specialization
        self.reporter = reporter
        self.steps = 0
        self.seen: set[Expr] = set()
        self.around: dict[Variable, list[Variable]] = {}  # for a variable in counted loops, their counters

    def statements(self, body: list[Stmt], corners: list[Corner], loops: list[_Counted]) -> None:
        for position, statement in enumerate(body):
            if loops and body is loops[-1].loop.body:
                loops[-1].position = position
            if isinstance(statement, Loop):
                self.repeat(statement, body, position, corners, loops)
            elif isinstance(statement, If):
                self.choose(statement, corners, loops)
            elif isinstance(statement, Switch):
                for case in statement.cases:
                    self.statements(case.body, [{}], [])
            elif loops:
                if isinstance(statement, Declare):
                    self.around[statement.variable] = [each.counter for each in loops]
                for expr in evaluated_by(statement):
                    self.expression(expr, corners, loops)

    def choose(self, statement: If, corners: list[Corner], loops: list[_Counted]) -> None:
        """A condition that is not known may be what keeps the index in range, so the counters are forgotten in it."""
        for branch in statement.branches:
            if loops:
                self.expression(branch.condition, corners, loops)
            truths = [self.number(branch.condition, corner) for corner in corners]
            if None in truths:
                corners, loops = [{}], []
                self.statements(branch.body, corners, loops)
                continue
            if 1 in truths:
                self.statements(branch.body, [corners[n] for n in range(len(corners)) if truths[n]], loops)
            corners = [corners[n] for n in range(len(corners)) if not truths[n]]
        if corners:
            self.statements(statement.otherwise, corners, loops)

    def repeat(self, loop: Loop, body: list[Stmt], position: int, corners: list[Corner], loops: list[_Counted]) -> None:
        counted = _counted(loop)
        start = None if counted is None else _start(body, position, counted.counter)
        inner: list[Corner] = []
        for corner in corners:
            values = None if counted is None or start is None else self.extremes(counted, start, corner)
            if counted is None or values is None:
                self.statements(loop.body, [{}], [])  # it may have no trip at all
                return
            inner += [{**corner, counted.counter: value} for value in values]
        if counted is not None and inner:
            self.statements(loop.body, inner[-_MOST_CORNERS:], [*loops, counted])

    def extremes(self, counted: _Counted, start: Expr, corner: Corner) -> list[int] | None:
        """The counter on the first and the last trip. None if that is not known, and empty if there is no trip."""
        first = self.number(start, corner)
        goes_on = None if first is None else self.goes_on(counted, corner, first)
        if first is None or goes_on is None:
            return None
        if not goes_on:
            return []
        last = self.skip_ahead(counted, corner, first)
        for _ in range(_MOST_TRIPS):
            following = self.number(counted.step.value, {**corner, counted.counter: last})
            if following is None:
                return None
            if not self.goes_on(counted, corner, following):
                return [first, last]
            last = following
        return None

    def skip_ahead(self, counted: _Counted, corner: Corner, first: int) -> int:
        """A value of the counter near its limit, if it goes there in equal steps. Else the first."""
        condition, sum = counted.loop.condition, counted.step.value
        sum = sum.value if isinstance(sum, Shared) else sum
        if not isinstance(condition, Operation) or condition.opcode == op.INotEqual or not isinstance(sum, Operation):
            return first
        limit = self.number(condition.operands[1], corner)
        step = self.number(sum.operands[-1], corner) if sum.opcode == op.IAdd or sum.opcode == op.ISub else None
        if limit is None or not step or not _reads(sum.operands[0], counted.counter):
            return first
        step = step if sum.opcode == op.IAdd else -step
        near = first + product(max((limit - first) // step - 1, 0), step)
        return near if _reads(condition.operands[0], counted.counter) else first

    def goes_on(self, counted: _Counted, corner: Corner, value: int) -> int | None:
        condition = counted.loop.condition
        return None if condition is None else self.number(condition, {**corner, counted.counter: value})

    def expression(self, expr: Expr, corners: list[Corner], loops: list[_Counted]) -> None:
        if isinstance(expr, Conditional):
            self.expression(expr.condition, corners, loops)
            return
        if isinstance(expr, (Element, Shared, Sequence)):
            if expr in self.seen:
                return
            self.seen.add(expr)
        if isinstance(expr, Element) and expr.span is not None:
            self.check(expr, corners, loops)
        if not isinstance(expr, Intrinsic) or not expr.effects.accesses:
            for child in children(expr):
                self.expression(child, corners, loops)

    def check(self, element: Element, corners: list[Corner], loops: list[_Counted]) -> None:
        type, span = element.base.type, element.span
        length = self.length(type)
        for corner in corners if length else []:
            index = self.number(element.index, corner)
            if index is None or span is None:
                return
            if not 0 <= index < length and all(each.runs_as_counted() for each in loops):
                message = f"the loop takes this index to {index}, but `{type.name}` has {length} elements"
                report = self.reporter.warning(span, "bounds", message)
                for each in loops:
                    report.note(each.loop.span, f"that is when `{each.counter.name}` is {corner[each.counter]}")
                return

    def length(self, type: Type) -> int:
        """0 if it is not known."""
        if isinstance(type, Array):
            return 0 if type.size is None else max(self.specialization.integer(type.size, 0), 0)
        return type.count if type.lanes > 1 or isinstance(type, Matrix) else 0

    def number(self, expr: Expr, corner: Corner) -> int | None:
        self.steps = 0
        return self.worked_out(expr, corner)

    def worked_out(self, expr: Expr, corner: Corner) -> int | None:
        self.steps += 1
        type = expr.type
        if self.steps > _MOST_STEPS or type.lanes != 1 or not (type.is_integer() or type is BOOL):
            return None
        if isinstance(expr, Static):
            return self.specialization.known(expr)
        if isinstance(expr, Shared):
            return self.worked_out(expr.value, corner)
        if isinstance(expr, Load):
            return self.held_by(expr.place, corner) if isinstance(expr.place, Variable) else None
        if not isinstance(expr, Operation) or len(expr.operands) > 2:
            return None
        x = self.worked_out(expr.operands[0], corner)
        if x is None or len(expr.operands) == 1:
            return wrapped(x, type) if x is not None and expr.opcode in _CONVERSIONS else None
        y = self.worked_out(expr.operands[1], corner)
        result = None if y is None else integers.binary(expr.opcode, x, y, expr.operands[0].type.bits)
        return result if result is None or not type.is_integer() else wrapped(result, type)

    def held_by(self, variable: Variable, corner: Corner) -> int | None:
        """One that never changes has seen only the counters of the loops that it is declared in."""
        if variable.in_memory or variable.initializer is None:
            return corner.get(variable)
        seen = {counter: corner[counter] for counter in self.around.get(variable, []) if counter in corner}
        return self.worked_out(variable.initializer, seen)


def _reads(expr: Expr, variable: Variable) -> bool:
    expr = expr.value if isinstance(expr, Shared) else expr
    return isinstance(expr, Load) and expr.place is variable


def _stores(expr: Expr | None) -> list[Store]:
    """Those that make up the expression, as `i++` or `i++, j--`."""
    if isinstance(expr, Sequence):
        return [store for step in expr.steps for store in _stores(step)]
    return [expr] if isinstance(expr, Store) else []


def _counted(loop: Loop) -> _Counted | None:
    """It tests a local variable that its step, or else its last statement, changes."""
    condition, step = loop.condition, loop.step
    if not isinstance(condition, Operation) or condition.opcode not in INTEGER_COMPARISONS:
        return None
    last = loop.body[-1] if loop.body else None
    if step is None and isinstance(last, Evaluate):
        step = last.expression
    for store in _stores(step):
        counter = store.place
        if isinstance(counter, Variable) and counter.storage == LOCAL and _mentions(condition, counter):
            return _Counted(loop, counter, store)
    return None


def _mentions(expr: Expr, variable: Variable) -> bool:
    if isinstance(expr, Operation):
        return any(_mentions(operand, variable) for operand in expr.operands)
    return _reads(expr, variable)


def _start(body: list[Stmt], position: int, counter: Variable) -> Expr | None:
    """What the statements right before a loop give to its counter."""
    for statement in reversed(body[max(position - _LOOKED_BACK, 0) : position]):
        if isinstance(statement, Declare) and statement.variable is counter:
            return counter.initializer
        if isinstance(statement, Evaluate):
            stores = [store for store in _stores(statement.expression) if store.place is counter]
            if stores:
                return stores[-1].value
        if any(expr is counter for expr in expressions_within([statement])):
            break
    return None
