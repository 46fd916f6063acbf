"""Calls of built-in functions: their arguments are checked here, and their rows say the rest."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.builtins.catalog import Builtin
from glslcoop.builtins.recipes import BuiltinCall, Refused
from glslcoop.builtins.signatures import Match, Overload, Parameter, Row
from glslcoop.checker import expressions, portability
from glslcoop.checker.context import BAD, Context
from glslcoop.diagnostics.reporter import Report
from glslcoop.ir.builder import shared
from glslcoop.ir.handles import handles_in
from glslcoop.ir.tree import (
    BUFFER,
    INPUT,
    PHYSICAL,
    TASK_PAYLOAD,
    WORKGROUP_MEMORY,
    WRITEONLY,
    Callback,
    Constant,
    Expr,
    Operation,
    Place,
    Sequence,
    Static,
    Text,
    Variable,
    root,
)
from glslcoop.ir.types import ERROR, HAS_OPAQUE, FamilyType
from glslcoop.spec import op
from glslcoop.syntax import nodes

_SHARED: Final = [BUFFER, PHYSICAL, WORKGROUP_MEMORY]
_ATOMIC: Final = [*_SHARED, TASK_PAYLOAD]
_ATOMIC_MODES: Final = {"atomicLoad": "read", "atomicStore": "write"}
WIDE_INDEXING: Final = "GL_EXT_shader_64bit_indexing"


class CallSite:
    def __init__(self, node: nodes.Call, arguments: list[Expr], has_effects: bool) -> None:
        self.node = node
        self.name = node.callee.first_text
        self.arguments = arguments
        self.types = [argument.type for argument in arguments]
        self.has_effects = has_effects

    def blame(self, report: Report) -> Report:
        """The function and the types of its arguments are the report's subjects."""
        return report.about(self.name, *[type.name for type in self.types[:20]])

    def listed_types(self) -> str:
        return "(" + ", ".join([f"`{type.name}`" for type in self.types[:20]]) + ")"


def wrong_count(site: CallSite, wanted: str) -> str:
    noun = "argument" if wanted == "1" else "arguments"
    return f"`{site.name}` takes {wanted} {noun}, but got {len(site.types)}"


def is_available(c: Context, row: Row) -> bool:
    return any(c.enabled.has(name) for name in row.extensions) and c.stage.is_among(row.stages)


def no_overload(c: Context, builtin: Builtin, site: CallSite) -> Expr:
    rows = builtin.rows(site.types)
    matches = [Match(c.build, row, site.types) for row in rows if row.least <= len(site.types) <= row.most]
    if not rows:
        message = f"`{site.name}` does not apply to {site.listed_types()}"
        site.blame(c.reporter.error(site.node, "argument-type", message))
        return BAD
    if not matches:
        counts = sorted({count for row in rows for count in range(row.least, min(row.most, row.least + 4) + 1)})
        site.blame(c.reporter.error(site.node, "argument-count", wrong_count(site, " or ".join(map(str, counts)))))
        return BAD
    for match in matches:
        match.solve()
    furthest = max([match.position + bool(match.detail) for match in matches])
    nearest = [match for match in matches if match.position + bool(match.detail) == furthest]
    if len(nearest) == 1 or nearest[0].detail:
        match = nearest[0]
        report = c.reporter.error(site.node.arguments[match.position], "argument-type", match.problem())
        for position in match.involved():
            if isinstance(site.types[position], FamilyType):
                c.explain(report, site.node.arguments[position])
    else:
        message = f"`{site.name}` has no overload for {site.listed_types()}"
        report = c.reporter.error(site.node, "argument-type", message)
        for wanted in list(dict.fromkeys([match.problem() for match in nearest]))[:3]:
            report.note(None, "for one, " + wanted)
    site.blame(report)
    return BAD


def builtin_call(c: Context, overload: Overload, site: CallSite) -> Expr:
    c.reporter.record(site.node.callee, overload)
    row, errors = overload.row, c.reporter.errors
    if row.extensions[0]:
        c.enabled.require_one(row.extensions, site.node.callee, f"`{site.name}`")
    if row.stages and not c.require_stage(row.stages, site.node.callee, f"`{site.name}`"):
        return BAD
    statement = c.reporter.current
    if row.effects.terminates and not (isinstance(statement, nodes.ExprStmt) and statement.expression is site.node):
        message = f"`{site.name}` ends the invocation, so it must be a statement of its own"
        return c.error(site.node, "misplaced", message)
    arguments: list[Expr] = []
    steps: list[Expr] = []
    for position, argument in enumerate(site.arguments):
        span = site.node.arguments[position]
        parameter = row.parameter(position)
        if argument.type.contents & c.build.storage_only and not row.extensions[0] and not parameter.is_place:
            portability.check_storage_only(c, argument.type, span, f"`{site.name}` of")
        if parameter.is_place:
            argument = _place_argument(c, parameter, argument, span, site.name)
        else:
            argument = expressions.loaded_leniently(c, argument, span, site.name)
            argument = expressions.coerce(c, argument, overload.parameters[position], span)
            if argument.type.bits == 64 and parameter.pattern.head == "offset":
                c.enabled.require(WIDE_INDEXING, span, f"a 64-bit `{parameter.name}`")
            if parameter.mode != "in":
                _check_constant(c, parameter, argument, span, site.name)
            if isinstance(argument, Callback):
                c.body.function.calls.setdefault(argument.function, span)
                c.pending.callbacks.setdefault(argument.function, span)
        if argument is BAD:
            return BAD
        if site.has_effects:  # a recipe may take its operands in any order, so they are evaluated ahead of it
            if isinstance(argument, Place):
                steps.append(c.build.address(argument))
            elif _is_descriptor(argument):  # it is chosen now, but SPIR-V wants it loaded where it is used
                steps += [c.build.address(handle) for handle in handles_in(argument)]
            elif not isinstance(argument, (Callback, Text)):
                argument = shared(argument)
                steps.append(argument)
        arguments.append(argument)
    if c.reporter.errors > errors:
        return BAD
    portability.check_call(c, overload, arguments, site.node.callee)
    spans: list[Span] = [*site.node.arguments[: len(arguments)]]
    call = BuiltinCall(
        c.build, c.options, c.reporter, c.enabled, c.usage, c.body.function, overload, site.node, arguments, spans
    )
    call.is_nested = c.body.control_depth > 0 or c.body.returns > 0
    try:
        result = call.expand()
    except Refused as refusal:
        if not refusal.report.notes:
            c.explain(refusal.report, refusal.report.span)
        return BAD
    if result.type is ERROR:
        return BAD
    if not isinstance(result, (Operation, Static)):
        c.body.effects += 1
    return Sequence([*steps, result]) if steps else result


def _is_descriptor(argument: Expr) -> bool:
    """An acceleration structure may also be made from its address."""
    is_made = isinstance(argument, Operation) and argument.opcode == op.ConvertUToAccelerationStructureKHR
    return argument.type.contents & HAS_OPAQUE != 0 and not is_made


def _check_constant(c: Context, parameter: Parameter, argument: Expr, span: Span, function: str) -> None:
    what = f"{'this argument' if parameter.name == '...' else f'`{parameter.name}`'} of `{function}`"
    value = c.static_value(argument, span, what)
    if value is not None and parameter.mode == "literal" and not isinstance(value, Constant):
        c.error(span, "not-constant", f"{what} becomes a literal, so it cannot be a specialization constant")


def _stateful(c: Context, argument: Expr, span: Span) -> Expr:
    variable = root(argument) if isinstance(argument, Place) else None
    if not isinstance(variable, Variable):
        message = f"a variable is needed here, because a `{argument.type.name}` cannot be copied"
        return c.error(span, "invalid-argument", message)
    c.may_write(variable)
    return argument


def _place_argument(c: Context, parameter: Parameter, argument: Expr, span: Span, function: str) -> Expr:
    mode = parameter.mode
    if mode == "state":
        return _stateful(c, argument, span)
    if mode == "input":
        if isinstance(argument, Place) and argument.storage == INPUT:
            return argument
        message = f"`{parameter.name}` of `{function}` must be an input, or part of one"
        c.explain(c.reporter.error(span, "invalid-argument", message), span)
        return BAD
    if mode not in ("out", "inout"):
        if not isinstance(argument, Place) or argument.storage not in (_ATOMIC if mode == "atomic" else _SHARED):
            message = f"`{parameter.name}` of `{function}` must be in a buffer or in shared memory"
            c.explain(c.reporter.error(span, "invalid-argument", message), span)
            return BAD
        if mode == "atomic":
            mode = _ATOMIC_MODES.get(function, "inout")
    if isinstance(argument, Place) and argument.access & WRITEONLY and mode in ("read", "inout"):
        if parameter.mode != "atomic" or mode == "read":
            c.explain(c.reporter.error(span, "not-readable", f"`{function}` reads this, but it is `writeonly`"), span)
    return argument if mode == "read" else expressions.writable(c, argument, span) or BAD
