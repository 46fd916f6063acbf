"""Statements. Blocks are flattened, and branches that a constant condition rules out are checked and then dropped."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.limits import MAX_CONTROL_DEPTH, MAX_MEMBERS
from glslcoop.base.source import Span
from glslcoop.base.versions import SPIRV_1_6
from glslcoop.checker import attributes, blocks, expressions, functions, type_names, variables
from glslcoop.checker.context import BAD, Context
from glslcoop.ir.tree import (
    BYPASSED,
    LOCAL,
    Branch,
    Break,
    Case,
    Constant,
    Continue,
    Evaluate,
    Expr,
    If,
    Intrinsic,
    Load,
    Loop,
    Return,
    Static,
    Stmt,
    Switch,
    Terminate,
    Variable,
)
from glslcoop.ir.types import BOOL, ERROR, VOID, with_width
from glslcoop.spec import op
from glslcoop.syntax import nodes

_WITHOUT_LAST_CASE_RULE: Final = (310, 440, 450)  # the versions of the specification
# The statements that end an invocation's work: their stages, extension and instruction.
_ENDINGS: Final = {
    "discard": ("frag", "", op.Kill),
    "demote": ("frag", "GL_EXT_demote_to_helper_invocation", op.DemoteToHelperInvocation),
    "terminateInvocation": ("frag", "GL_EXT_terminate_invocation", op.TerminateInvocation),
    "ignoreIntersectionEXT": ("rahit", "GL_EXT_ray_tracing", op.IgnoreIntersectionKHR),
    "terminateRayEXT": ("rahit", "GL_EXT_ray_tracing", op.TerminateRayKHR),
}
_NO_HINTS: Final[list[nodes.Qualifier]] = []


def statement(c: Context, node: nodes.Stmt, out: list[Stmt]) -> None:
    c.reporter.current = node
    hints = _NO_HINTS
    while isinstance(node, nodes.Attributed):
        hints = hints + node.attributes
        node = node.statement
    if isinstance(node, nodes.Variables):
        variables.local_variables(c, node, out)
    elif isinstance(node, nodes.ExprStmt):
        _evaluate(c, node, out)
    elif isinstance(node, nodes.If):
        return _if(c, node, hints, out)
    elif isinstance(node, nodes.Loop):
        return _loop(c, node, hints, out)
    elif isinstance(node, nodes.Switch):
        return _switch(c, node, hints, out)
    elif isinstance(node, nodes.Block):
        scoped(c, node, out)
    elif isinstance(node, nodes.Jump):
        _jump(c, node, out)
    elif isinstance(node, nodes.Precision):
        variables.default_precision(c, node)
    elif isinstance(node, nodes.BadStmt):
        c.body.returns += 1
        for name in node.names:
            c.poison(name)
    elif isinstance(node, nodes.Case):
        c.error(node, "switch", "a label must stand directly in a `switch`")
    elif isinstance(node, nodes.Function):  # GLSL forbids it, but glslang takes it
        c.forbid_in_es(node.name, "declaring a function in a function")
        if not c.program.es:
            c.against_specification(node.name, "declaring a function in a function")
        functions.function(c, node)
    elif isinstance(node, nodes.InterfaceBlock):
        c.error(node.name, "misplaced", "a block cannot be declared in a function")
        blocks.poison(c, node)
    if hints:
        attributes.control(c, hints, "statement")
    return None


def _evaluate(c: Context, node: nodes.ExprStmt, out: list[Stmt]) -> None:
    if isinstance(node.expression, nodes.Name):
        if node.first_text in _ENDINGS and node.first_text not in c.scopes.names:
            return _end(c, node, out)
        if type_names.named_type(c, node.expression) is not None:
            return None  # `int;` declares nothing
    value = expressions.value(c, node.expression)
    is_idle = isinstance(value, Load) and isinstance(value.place, Variable) and value.place.storage == LOCAL  # `x;`
    if not isinstance(value, Static) and not is_idle:
        out.append(Evaluate(node, value))
    return None


def _end(c: Context, node: Span, out: list[Stmt]) -> None:
    word, span = node.first_text, node.first
    stages, extension, opcode = _ENDINGS[word]
    if c.require_stage(stages, span, f"`{word}`"):
        c.enabled.require(extension, span, f"`{word}`")
    if opcode == op.Kill and c.options.spirv_version >= SPIRV_1_6:  # which deprecates it
        opcode = op.TerminateInvocation if c.options.discard_is_terminate else op.DemoteToHelperInvocation
    if opcode == op.DemoteToHelperInvocation:  # the invocation goes on, for the sake of its neighbours' derivatives
        c.body.effects += 1
        out.append(Evaluate(span, Intrinsic(VOID, opcode, [], span, word)))
    else:
        out.append(Terminate(span, opcode))


def contents(c: Context, node: nodes.Stmt, out: list[Stmt]) -> None:
    """A statement or a block's statements, in the scope that is open."""
    if isinstance(node, nodes.Block):
        for each in node.statements:
            statement(c, each, out)
    else:
        statement(c, node, out)


def scoped(c: Context, node: nodes.Stmt, out: list[Stmt]) -> None:
    mark = c.scopes.enter()
    contents(c, node, out)
    c.scopes.leave(mark)


def _deepen(c: Context, span: Span) -> None:
    c.body.control_depth += 1
    if c.body.control_depth > MAX_CONTROL_DEPTH:
        message = f"branches and loops are nested more than {MAX_CONTROL_DEPTH} deep, counting each `else if`"
        raise c.reporter.fatal(span.first, "limit", message)


def _if(c: Context, first: nodes.If, hints: list[nodes.Qualifier], out: list[Stmt]) -> None:
    depth = c.body.control_depth
    control = attributes.control(c, hints, "selection")[0] if hints else 0
    branches: list[Branch] = []
    taken: list[Stmt] | None = None  # the body of the first branch that is always taken
    node: nodes.Stmt | None = first
    while isinstance(node, nodes.If):
        _deepen(c, node)
        condition = expressions.condition(c, node.condition)
        body: list[Stmt] = []
        scoped(c, node.then, body)
        if taken is None:
            if not isinstance(condition, Constant):
                branches.append(Branch(node.condition, condition, body, control))
            elif condition.integer:
                taken = body
        node, control = node.otherwise, 0
    otherwise: list[Stmt] = []
    if node is not None:
        scoped(c, node, otherwise)
    c.body.control_depth = depth
    if branches:
        out.append(If(first, branches, otherwise if taken is None else taken))
    else:
        out += otherwise if taken is None else taken


def _loop(c: Context, node: nodes.Loop, hints: list[nodes.Qualifier], out: list[Stmt]) -> None:
    loop = Loop(node.condition or node.first, node.first_text != "do", attributes.control(c, hints, "loop"))
    mark = c.scopes.enter()
    _deepen(c, node)
    if node.initial is not None:
        statement(c, node.initial, out)
    c.body.loops += 1
    if not loop.tests_first:
        scoped(c, node.body, loop.body)
    if isinstance(node.condition, nodes.Variables):
        loop.condition = _declared_condition(c, node.condition, loop.prelude)
    elif node.condition is not None:
        loop.condition = expressions.condition(c, node.condition)
    if isinstance(loop.condition, Constant) and loop.condition.integer:
        loop.condition = None
    if node.step is not None:
        loop.step = expressions.value(c, node.step)
    if loop.tests_first:
        contents(c, node.body, loop.body)
    c.body.loops -= 1
    c.body.control_depth -= 1
    c.scopes.leave(mark)
    out.append(loop)


def _declared_condition(c: Context, node: nodes.Variables, out: list[Stmt]) -> Expr:
    variables.local_variables(c, node, out)
    symbol = c.scopes.names.get(node.declarators[0].first_text) if node.declarators else None
    if symbol is None or symbol.value is None or symbol.value.type is ERROR:
        return BAD
    if symbol.value.type is not BOOL:
        return c.error(node, "type-mismatch", f"a condition must be a `bool`, but this is `{symbol.value.type.name}`")
    return expressions.loaded(c, symbol.value, node)


def _switch(c: Context, node: nodes.Switch, hints: list[nodes.Qualifier], out: list[Stmt]) -> None:
    selector = expressions.value(c, node.selector)
    if selector.type.lanes == 1 and selector.type.is_integer() and selector.type.bits <= 32:
        selector = c.build.convert(selector, with_width(selector.type, 32))
    elif selector.type is not ERROR:
        message = f"a `switch` needs an `int` or a `uint`, but this is `{selector.type.name}`"
        c.error(node.selector, "type-mismatch", message)
    cases: list[Case] = []
    labels: dict[int, Span] = {}  # by value; -1 is `default`
    mark = start = c.scopes.enter()
    _deepen(c, node)
    c.body.switches += 1
    follows_label = False
    for item in node.body.statements:
        if isinstance(item, nodes.Case):
            if not follows_label:
                cases.append(Case())
                start = _bypass(c, start)
            _label(c, item, cases[-1], labels)
        else:
            if not cases:
                cases.append(Case())
                c.error(item, "switch", "a `switch` must begin with a `case` or `default` label")
            statement(c, item, cases[-1].body)
        follows_label = isinstance(item, nodes.Case)
    if follows_label:
        _empty_last_case(c, node.body.statements[-1])
    if len(labels) > MAX_MEMBERS:
        c.error(node.first, "limit", f"SPIR-V allows a `switch` at most {MAX_MEMBERS} cases")
    c.body.switches -= 1
    c.body.control_depth -= 1
    c.scopes.leave(mark)
    out.append(Switch(node.selector, selector, cases, attributes.control(c, hints, "selection")[0]))


def _bypass(c: Context, start: int) -> int:
    """Marks the variables that were declared from `start` on, and says where they end."""
    for name in c.scopes.declared[start:]:
        variable = c.scopes.names[name].value
        if isinstance(variable, Variable):
            variable.access |= BYPASSED
    return len(c.scopes.declared)


def _empty_last_case(c: Context, label: Span) -> None:
    message = "the last label of a `switch` needs a statement after it"
    is_allowed = c.program.version in _WITHOUT_LAST_CASE_RULE
    report = (
        c.reporter.warning(label, "empty-case", message) if is_allowed else c.reporter.error(label, "switch", message)
    )
    report.help("add `break;`")


def _label(c: Context, node: nodes.Case, case: Case, labels: dict[int, Span]) -> None:
    key = -1
    if node.value is None:
        case.default = True
    else:
        value = expressions.value(c, node.value)
        if (
            not isinstance(value, Constant)
            or value.type.lanes != 1
            or not value.type.is_integer()
            or value.type.bits > 32
        ):
            if value.type is not ERROR:
                c.error(node.value, "not-constant", "a `case` needs a constant `int` or `uint` that is not specialized")
            return
        key = value.integer & 0xFFFFFFFF
        case.values.append(key)
    if key in labels:
        message = "this `switch` already has this label"
        c.reporter.error(node, "switch", message).note(labels[key], "the first one is here")
    labels[key] = node


def _jump(c: Context, node: nodes.Jump, out: list[Stmt]) -> None:
    keyword = node.first_text
    if keyword == "return":
        c.body.returns += 1
        out.append(Return(node, _returned(c, node)))
    elif keyword == "discard":
        _end(c, node, out)
    elif keyword == "break":
        if c.body.loops + c.body.switches == 0:
            c.error(node.first, "misplaced", "`break` must be in a loop or a `switch`")
        out.append(Break(node))
    else:
        if c.body.loops == 0:
            c.error(node.first, "misplaced", "`continue` must be in a loop")
        out.append(Continue(node))


def _returned(c: Context, node: nodes.Jump) -> Expr | None:
    function = c.body.function
    if node.value is None:
        if function.result is not VOID and function.result is not ERROR:
            c.error(node, "return", f"`{function.name}` must return a `{function.result.name}`")
        return None
    value = expressions.value(c, node.value)
    if function.result is VOID and value.type is not ERROR:
        return c.error(node.value, "return", f"`{function.name}` is `void`, so it cannot return a value")
    return expressions.coerce(c, value, function.result, node.value)
