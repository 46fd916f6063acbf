"""Writes that reach no other stage: to a mesh output before its count is set, or to a payload that nothing sends."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.ir.tree import (
    CALLABLE_DATA,
    OUTPUT,
    RAY_PAYLOAD,
    Address,
    Call,
    Evaluate,
    Expr,
    Function,
    If,
    Intrinsic,
    Loop,
    Program,
    Sequence,
    Stmt,
    Store,
    Switch,
    Variable,
    root,
)
from glslcoop.ir.walking import children, evaluated_by, expressions_within, statements_within
from glslcoop.spec import op

# For each kind of outgoing data: its keyword, the call that sends it, and the keyword of its incoming kind.
_OUTGOING: Final = {
    RAY_PAYLOAD: ("rayPayloadEXT", "trace", "rayPayloadInEXT"),
    CALLABLE_DATA: ("callableDataEXT", "`executeCallableEXT`", "callableDataInEXT"),
}


class _Event:
    """A write to an output, or the setting of the counts."""

    def __init__(self, span: Span, *, sets_counts: bool) -> None:
        self.span = span
        self.sets_counts = sets_counts


def check_mesh_outputs(program: Program, reporter: Reporter) -> None:
    """Warns if a write comes before every call of `SetMeshOutputsEXT`, in the order in which the code runs."""
    firsts: dict[Function, _Event | None] = {}
    for function in program.functions:
        firsts[function] = _first_in(function.body or [], firsts)
    first = firsts.get(program.main)
    if first is None or first.sets_counts:
        return
    report = reporter.warning(first.span, "mesh-outputs", "an output is written before `SetMeshOutputsEXT` is called")
    calls = [node for function in program.functions for node in function.tangled if node.opcode == op.SetMeshOutputsEXT]
    for call in calls[:1]:
        report.note(call.span, "that comes later, here")
    report.help("call it first: until then, the outputs have no memory on some devices")


def _first_in(body: list[Stmt], firsts: dict[Function, _Event | None]) -> _Event | None:
    for statement in body:
        for expr in evaluated_by(statement):
            if event := _first_of(expr, statement.span, firsts):
                return event
        bodies: list[list[Stmt]] = []
        if isinstance(statement, If):
            bodies = [*[branch.body for branch in statement.branches], statement.otherwise]
        elif isinstance(statement, Switch):
            bodies = [case.body for case in statement.cases]
        elif isinstance(statement, Loop):
            bodies = [statement.body]
        for each in bodies:
            if event := _first_in(each, firsts):
                return event
    return None


def _first_of(expr: Expr, span: Span, firsts: dict[Function, _Event | None]) -> _Event | None:
    pending, seen = [expr], {expr}
    write: _Event | None = None
    for each in pending:  # it grows as it is walked
        if isinstance(each, Intrinsic) and each.opcode == op.SetMeshOutputsEXT:
            return _Event(each.span, sets_counts=True)
        if isinstance(each, Call) and (event := firsts.get(each.function)):
            return event
        if isinstance(each, (Store, Address)) and each.place.storage == OUTPUT:
            write = _Event(span, sets_counts=False)
        fresh = [child for child in children(each) if child not in seen]
        pending += fresh
        seen.update(fresh)
    return write


def check_payloads(program: Program, reporter: Reporter) -> None:
    outgoing = [variable for variable in program.stage_variables if variable.storage in _OUTGOING]
    if not outgoing:
        return
    writes: dict[Expr, Span] = {}
    sent: set[Expr] = set()
    for function in program.functions:
        for statement in statements_within(function.body or []):
            for expr in expressions_within([Evaluate(statement.span, each) for each in evaluated_by(statement)]):
                if isinstance(expr, (Store, Address)):
                    writes.setdefault(root(expr.place), statement.span)
                if isinstance(expr, (Intrinsic, Sequence)):  # NVIDIA's calls name a location, after the address
                    sent.update([each.place for each in children(expr) if isinstance(each, Address)])
    for variable in outgoing:
        if variable in writes and variable not in sent:
            _report_payload(program, variable, writes[variable], reporter)


def _report_payload(program: Program, variable: Variable, write: Span, reporter: Reporter) -> None:
    keyword, call, incoming = _OUTGOING[variable.storage]
    report = reporter.warning(write, "unused-payload", f"`{variable.name}` is written, but no {call} sends it")
    report.note(variable.span, f"it is declared here, as `{keyword}`")
    if incoming in program.stage.storage:
        report.help(f"what goes back to the caller is declared with `{incoming}`")
