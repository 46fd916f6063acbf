"""Expressions: the way in, and those that name, index and assign memory."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.checker import calls, operators, portability, selections
from glslcoop.checker.bundles import Bundle
from glslcoop.checker.context import BAD, Context
from glslcoop.checker.literals import literal
from glslcoop.checker.names import builtin_value
from glslcoop.ir.builder import shared
from glslcoop.ir.opcodes import SPECULATABLE
from glslcoop.ir.tree import (
    BYPASSED,
    CONST,
    HANDLE,
    HIT_ATTRIBUTE,
    INPUT,
    LOCAL,
    NONUNIFORM,
    OUTPUT,
    PHYSICAL,
    PRIVATE,
    PUSH,
    READONLY,
    SHADER_RECORD,
    TASK_PAYLOAD,
    UNIFORM,
    WORKGROUP_MEMORY,
    WRITEONLY,
    Constant,
    Element,
    Expr,
    Load,
    Operation,
    Place,
    Sequence,
    Spill,
    Static,
    Variable,
    root,
)
from glslcoop.ir.types import (
    BOOL,
    ERROR,
    FLOATING,
    HAS_BLOCK,
    HAS_OPAQUE,
    HAS_SPECIALIZED_ARRAY,
    HAS_STATE,
    HAS_UNSIZED_ARRAY,
    IMPOSSIBLE,
    STORED,
    FamilyType,
    Reference,
    Struct,
    Type,
    conversion_cost,
    is_numeric,
)
from glslcoop.syntax import nodes

_CONVERTING_EXTENSIONS: Final = ("GL_EXT_shader_implicit_conversions", "GL_EXT_shader_explicit_arithmetic_types")
_UNLOADABLE: Final = HAS_UNSIZED_ARRAY | HAS_BLOCK | HAS_STATE
_IMMUTABLE: Final = {UNIFORM: "a uniform", PUSH: "a push constant", INPUT: "an input", HANDLE: "an image or sampler"}
_READ_HERE: Final = {
    HIT_ATTRIBUTE: "a hit attribute outside an intersection shader",
    TASK_PAYLOAD: "the task payload in a mesh shader",
    SHADER_RECORD: "a shader record",
}


def expression(c: Context, node: nodes.Expr) -> Expr:
    """A value, or a place that is not yet read."""
    if isinstance(node, nodes.Name):
        return _name(c, node)
    if isinstance(node, nodes.Binary):
        return operators.binary_chain(c, node)
    if isinstance(node, nodes.Literal):
        return literal(c, node)
    if isinstance(node, nodes.Member):
        return selections.member_of(c, node)
    if isinstance(node, nodes.Call):
        return calls.call(c, node)
    if isinstance(node, nodes.Index):
        return selections.element_of(c, node)
    if isinstance(node, nodes.Assign):
        return _assign(c, node)
    if isinstance(node, nodes.Unary):
        return operators.unary(c, node)
    if isinstance(node, nodes.Conditional):
        return operators.conditional(c, node)
    if isinstance(node, nodes.BadExpr):
        return BAD
    what = "a list in braces" if isinstance(node, nodes.InitList) else "a type"
    return c.error(node, "not-a-value", f"this is {what}, but a value is needed here")


def value(c: Context, node: nodes.Expr) -> Expr:
    return loaded(c, expression(c, node), node)


def loaded(c: Context, place: Expr, span: Span) -> Expr:
    if not isinstance(place, Place):
        return place
    if place.type.contents & _UNLOADABLE:
        if place.type.contents & HAS_STATE:
            message = f"`{place.type.name}` cannot be copied or read"
            return c.error(span, "not-readable", message, "pass the variable to a function")
        what = "a whole block" if place.type.contents & HAS_BLOCK else "an array without a size"
        return c.error(span, "not-a-value", f"{what} cannot be used as a value")
    if place.storage == HANDLE and isinstance(place, Bundle):
        message = f"`{place.type.name}` holds an image or sampler, so it can only be passed to a function"
        return c.error(span, "not-readable", message)
    if place.access & WRITEONLY and place.storage != HANDLE and not is_own_reference(place):
        what = "the outputs of a mesh shader" if place.storage == OUTPUT else "`writeonly` memory"
        c.explain(c.reporter.error(span, "not-readable", f"{what} cannot be read"), span)
    return c.build.load(place, span)


def loaded_leniently(c: Context, place: Expr, span: Span, reader: str) -> Expr:
    """For a call or a compound assignment. glslang lets those read `writeonly` memory, and real shaders do."""
    if not isinstance(place, Place):
        return place
    if not place.access & WRITEONLY or place.layout == 0 or place.type.contents & _UNLOADABLE:
        return loaded(c, place, span)
    c.program.reads_writeonly = True
    if c.options.hazards:
        c.reporter.warning(span, "writeonly", f"`{reader}` reads `writeonly` memory")
    return c.build.load(place, span)


def is_own_reference(place: Place) -> bool:
    """The memory qualifiers of a variable that holds a reference describe the memory that it points to."""
    return place.layout == 0 and isinstance(place.type, Reference)


def condition(c: Context, node: nodes.Expr) -> Expr:
    result = value(c, node)
    if result.type is BOOL or result.type is ERROR:
        return result
    advice = "compare it with zero" if result.type.lanes == 1 else ""
    if result.type.component is BOOL:
        advice = "use `any` or `all`"
    message = f"a condition must be a `bool`, but this is `{result.type.name}`"
    return c.type_error(node, "type-mismatch", message, [BOOL, result.type], advice)


def cost(c: Context, source: Type, target: Type) -> int:
    if c.program.es and source is not target and source.bits == target.bits == 32:
        if not any(name.startswith(_CONVERTING_EXTENSIONS) for name in c.enabled.behaviours):
            return IMPOSSIBLE
    return conversion_cost(source, target)


def coerce(c: Context, source: Expr, target: Type, span: Span) -> Expr:
    """`source` after the implicit conversion to `target`."""
    type = source.type
    if type is target:
        return source
    if cost(c, type, target) != IMPOSSIBLE:
        portability.check_conversion(c, type, target, span)
        return converted_implicitly(c, source, target.component, span)
    if type is not ERROR and target is not ERROR:
        report = c.reporter.error(span, "type-mismatch", f"expected `{target.name}`, but this is `{type.name}`")
        report.about(target.name, type.name)
        if isinstance(type, FamilyType) or isinstance(target, FamilyType):
            c.explain(report, span)
        elif type.name == target.name:
            report.note(None, "these are two types with the same name")
        plain = is_numeric(type) and is_numeric(target) and type.lanes >= target.lanes
        if plain or (
            isinstance(type, FamilyType) and isinstance(target, FamilyType) and type.arguments == target.arguments
        ):
            report.help(f"convert it with `{target.name}(...)`")
    return BAD


def converted_implicitly(c: Context, source: Expr, component: Type, span: Span) -> Expr:
    type = source.type
    if component.bits == 64 and type.bits == 32 and isinstance(source, Operation):
        if component.is_integer() and type.is_integer():
            c.body.function.widened.append((source, span))
    return c.build.convert(source, component)


def writable(c: Context, target: Expr, span: Span) -> Place | None:
    """`target`, which is about to be written. None, with the error reported, if that is not allowed."""
    if target.type is ERROR:
        return None
    if not isinstance(target, Place):
        problem = "a constant" if isinstance(target, Static) else "the result of an expression"
    else:
        base = root(target)
        if isinstance(base, Spill):
            problem = "a constant" if isinstance(base.value, Static) else "the result of an expression"
        elif target.storage in _IMMUTABLE:
            problem = _IMMUTABLE[target.storage]
        elif target.access & CONST:
            problem = _READ_HERE.get(target.storage, "a `const` variable")
        elif target.access & READONLY and target.storage != PHYSICAL and not is_own_reference(target):
            problem = _READ_HERE.get(target.storage, "`readonly` memory")
        elif selections.repeats_a_lane(target):
            problem = "a swizzle that names a component twice"
        else:
            if isinstance(base, Variable):
                c.may_write(base)
            elif target.access & READONLY and isinstance(base.type, Struct):
                _write_through_readonly(c, base.type, span)
            if target.storage == OUTPUT and c.stage.suffix == "tesc":
                from glslcoop.checker.interfaces import check_write

                check_write(c, target, span)
            c.body.effects += 1
            return target
    report = c.reporter.error(span, "not-writable", f"cannot write to {problem}")
    is_variable = isinstance(target, (Place, Static)) and not selections.repeats_a_lane(target)
    c.explain(report.about(span.first_text) if is_variable else report, span)
    return None


def _write_through_readonly(c: Context, block: Struct, span: Span) -> None:
    """glslang lets a store through a `readonly` reference pass, and real shaders make them."""
    block.is_written = True
    if c.options.hazards:
        report = c.reporter.warning(span, "readonly", "this writes to `readonly` memory")
        report.help("remove `readonly`: another compiler may tell the driver that this memory never changes")


def check_copy(c: Context, type: Type, span: Span) -> None:
    """For an assignment or initialization of a whole value."""
    if type.contents & HAS_SPECIALIZED_ARRAY:
        message = f"`{type.name}` cannot be copied whole, because a specialization constant sizes an array in it"
        c.error(span, "invalid-type", message, "copy the elements in a loop")
    elif type.contents & (HAS_UNSIZED_ARRAY | HAS_BLOCK | HAS_OPAQUE):
        c.error(span, "not-writable", f"`{type.name}` cannot be assigned")
    elif type.depth:
        portability.check_storage_only(c, type, span, "copying a whole")


def _name(c: Context, node: nodes.Name) -> Expr:
    symbol = c.scopes.names.get(node.text)
    if symbol is None:
        return builtin_value(c, node)
    c.reporter.record(node, symbol)
    result = symbol.value
    if result is None:
        what = "a type" if symbol.functions is None else "a function"
        return c.error(node, "not-a-value", f"`{node.text}` is {what}, but a value is needed here")
    if isinstance(result, Variable):
        if result.storage == WORKGROUP_MEMORY:
            c.program.shared_uses.append((c.body.function, result))
        elif result.storage == INPUT or result.storage == OUTPUT:
            c.note_io(result)
        if symbol.member >= 0 and isinstance(result.type, Struct):
            return selections.checked(c.build.member(result, result.type, symbol.member))
        if result.access & NONUNIFORM:
            c.body.nonuniform += 1
        if result.access & BYPASSED:
            result.in_memory = True
    return result


def _assign(c: Context, node: nodes.Assign) -> Expr:
    target = expression(c, node.target)
    effects = c.body.effects
    source = value(c, node.value)
    has_effects = c.body.effects != effects
    place = writable(c, target, node.target)
    if place is None or source.type is ERROR:
        return BAD
    if node.operator == "=":
        if place.type.contents and source.type is place.type:
            check_copy(c, place.type, node)
        return c.build.store(place, coerce(c, source, place.type, node.value))
    if source.type.kind == STORED and source.type.lanes != 0 and place.type.kind == FLOATING:
        if cost(c, source.type.component, place.type.component) != IMPOSSIBLE:  # it has no arithmetic of its own
            source = c.build.convert(source, place.type.component)
    # As in glslang and C++, the old value is read after the side effects of the right side.
    source = shared(source) if has_effects else source
    old = loaded_leniently(c, place, node.target, node.operator)
    result = operators.binary(c, node.operator[:-1], old, source, node)
    if result.type is not place.type and result.type is not ERROR:
        message = f"`{node.operator}` gives `{result.type.name}` here, but the target is `{place.type.name}`"
        return c.type_error(node, "type-mismatch", message, [place.type, result.type])
    store = c.build.store(place, result)
    return Sequence([c.build.address(place), source, store]) if has_effects else store


def is_cheap(expr: Expr, depth: int = 0) -> bool:
    """Whether it is quick and harmless to evaluate `expr` even where the source would not."""
    if isinstance(expr, Load):
        place = expr.place
        while (
            isinstance(place, Element)
            and isinstance(place.index, Constant)
            and selections.has_fixed_length(place.base.type)
        ):
            place = place.base
        return isinstance(place, Variable) and place.storage in (LOCAL, PRIVATE, INPUT, PUSH)
    if isinstance(expr, Operation):
        return (
            expr.opcode in SPECULATABLE and depth < 2 and all(is_cheap(operand, depth + 1) for operand in expr.operands)
        )
    return isinstance(expr, Static)
