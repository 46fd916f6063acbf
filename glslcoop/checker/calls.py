"""Calls: of methods, of the shader's functions and of built-in ones."""

from __future__ import annotations

from glslcoop.base.source import Between, Span
from glslcoop.builtins.catalog import builtin_named
from glslcoop.builtins.recipes import opcode_named
from glslcoop.checker import builtin_calls, bundles, constructors, expressions, portability, raw, type_names
from glslcoop.checker.builtin_calls import CallSite
from glslcoop.checker.context import BAD, Context
from glslcoop.checker.literals import string
from glslcoop.checker.names import report_unknown
from glslcoop.ir.builder import shared
from glslcoop.ir.folding import integer
from glslcoop.ir.tree import (
    BUFFER,
    COHERENT,
    LOCAL,
    NONUNIFORM,
    READONLY,
    VOLATILE,
    WRITEONLY,
    Address,
    Call,
    Callback,
    Constant,
    Element,
    Expr,
    Function,
    Intrinsic,
    Load,
    Operation,
    Place,
    Sequence,
    Store,
    Swizzle,
    Text,
    TypeOperand,
    Variable,
    Word,
    root,
)
from glslcoop.ir.types import (
    ERROR,
    HAS_BLOCK,
    HAS_OPAQUE,
    IMPOSSIBLE,
    SIGNED_TYPES,
    UINT,
    UINT64,
    Array,
    FamilyType,
    Opaque,
    Type,
    innermost,
    is_numeric,
)
from glslcoop.ir.walking import children
from glslcoop.spec import op
from glslcoop.syntax import nodes


def call(c: Context, node: nodes.Call) -> Expr:
    callee = node.callee
    if node.start != callee.start:
        return _parenthesized(c, node)
    if isinstance(callee, nodes.Member):
        return _method(c, node, callee)
    type = type_names.named_type(c, callee)
    if type is not None:
        return constructors.construct(c, type, node)
    if not isinstance(callee, nodes.Name):
        message = "this is not a function or a type"
        return BAD if expressions.expression(c, callee) is BAD else c.error(callee, "not-a-function", message)
    name = callee.text
    if name == "nonuniformEXT" and len(node.arguments) == 1:
        return _nonuniform(c, node)
    takes_none = len(node.arguments) == 1 and type_names.is_void(node.arguments[0])  # `f(void)` is `f()`
    effects = c.body.effects
    arguments = [] if takes_none else [_argument(c, argument) for argument in node.arguments]
    for argument in arguments:
        if isinstance(argument, bundles.Bundle) and name in c.scopes.names:
            node, arguments = bundles.spread_arguments(node, arguments)
            break
    site = CallSite(node, arguments, c.body.effects != effects)
    symbol = c.scopes.names.get(name)
    builtin = builtin_named(name)
    if symbol is None and builtin is None:
        report_unknown(c, callee, "function")
        return BAD
    if symbol is not None and symbol.functions is None:
        c.explain(c.reporter.error(callee, "not-a-function", f"`{name}` is not a function"), callee)
        return BAD
    if ERROR in site.types:
        return BAD
    overload = None if builtin is None else builtin.choose(c.build, site.types)
    if symbol is not None and symbol.functions is not None:
        best = _best_functions(c, symbol.functions, site.types)
        exact = len(best) == 1 and [parameter.variable.type for parameter in best[0].parameters] == site.types
        hidden = overload is None or not builtin_calls.is_available(c, overload.row)
        if exact or hidden or (overload is not None and overload.cost and best):
            return _user_call(c, best[0], site) if len(best) == 1 else _no_function(c, symbol.functions, best, site)
    assert builtin is not None
    return (
        builtin_calls.no_overload(c, builtin, site)
        if overload is None
        else builtin_calls.builtin_call(c, overload, site)
    )


def _parenthesized(c: Context, node: nodes.Call) -> Expr:
    type = type_names.named_type(c, node.callee)
    if type is None:
        return c.error(node.callee, "syntax", "the name of a function cannot stand in parentheses")
    return BAD if type is ERROR else c.error(node, "syntax", "GLSL has no casts", f"write `{type.name}(...)`")


def _argument(c: Context, node: nodes.Expr) -> Expr:
    """Like any expression, but it may also be a string or the name of a function."""
    if isinstance(node, nodes.Name):
        symbol = c.scopes.names.get(node.text)
        if symbol is not None and symbol.functions is not None:
            if len(symbol.functions) > 1 or symbol.functions[0].instruction is not None:
                message = f"`{node.first_text}` must be one plain function, with no overloads, to be passed"
                return c.error(node, "invalid-argument", message)
            c.reporter.record(node, symbol.functions[0])
            has_error = any(parameter.variable.type is ERROR for parameter in symbol.functions[0].parameters)
            return BAD if has_error else Callback(symbol.functions[0])
    elif isinstance(node, nodes.Literal):
        text = string(c, node)
        if text is not None:
            return Text(text)
    return expressions.expression(c, node)


def _nonuniform(c: Context, node: nodes.Call) -> Expr:
    c.enabled.require("GL_EXT_nonuniform_qualifier", node.callee, "`nonuniformEXT`")
    c.body.nonuniform += 1
    result = expressions.expression(c, node.arguments[0])
    is_constructed = isinstance(result, Operation) and result.type.contents & HAS_OPAQUE
    for part in children(result) if is_constructed else [result]:
        place = part.place if isinstance(part, Load) else part
        if isinstance(place, Element) and place.type.contents & (HAS_OPAQUE | HAS_BLOCK):
            place.access |= NONUNIFORM
        elif isinstance(place, Variable) and isinstance(place.type, Opaque):
            if any(parameter.variable is place for parameter in c.body.function.parameters):
                place.access |= NONUNIFORM
    return result


def _method(c: Context, node: nodes.Call, method: nodes.Member) -> Expr:
    base = expressions.expression(c, method.base)
    if base.type is ERROR:
        return BAD
    if method.name not in ("length", "length64") or node.arguments:
        return c.error(Between(method.last, node.last), "unknown-member", "the only method is `length()`")
    if method.name == "length":
        return _length(c, node, base, UINT)
    c.enabled.require(builtin_calls.WIDE_INDEXING, method.last, "`length64`")
    return _length(c, node, base, UINT64)


def _length(c: Context, node: nodes.Call, base: Expr, unsigned: Type) -> Expr:
    """The result is the signed type that is as wide as `unsigned`."""
    type, result = base.type, SIGNED_TYPES[unsigned.bits]
    if isinstance(type, FamilyType) and type.family.length_instruction:
        opcode = opcode_named(type.family.length_instruction)
        if not type.family.length_is_constant:
            return c.build.convert(Intrinsic(UINT, opcode, [TypeOperand(type)], node, "length"), result)
        operand = c.build.type_operands.setdefault(type, TypeOperand(type))
        return c.build.convert(c.build.spec(integer(UINT, 1), opcode, [operand]), result)
    if isinstance(type, FamilyType) and type.family.shape:
        return c.build.convert(type.arguments[0], result)
    if not isinstance(type, Array):
        if is_numeric(type) and type.count:
            c.require_version("vector-length", node, f"`length()` of a `{type.name}`")
            return integer(result, type.count)
        return c.type_error(node, "operand-type", f"`{type.name}` has no length", [type])
    if type.size is not None:
        return c.build.convert(type.size, result)
    if type.count or not isinstance(base, Element) or base.storage != BUFFER or not isinstance(base.index, Constant):
        return c.error(node, "array-size", "the length of this array is not known, not even at run time")
    return c.build.convert(
        Intrinsic(unsigned, op.ArrayLength, [Address(base.base), Word(base.index.integer)], node), result
    )


# The shader's own functions


def _costs(c: Context, function: Function, types: list[Type]) -> list[int]:
    costs = []
    for parameter, type in zip(function.parameters, types):  # noqa: B905
        own = parameter.variable.type
        if parameter.reads and parameter.by_reference:
            costs.append(0 if own is type else IMPOSSIBLE)
        else:
            costs.append(expressions.cost(c, type, own) if parameter.reads else expressions.cost(c, own, type))
    return costs if len(function.parameters) == len(types) else [IMPOSSIBLE]


def _best_functions(c: Context, functions: list[Function], types: list[Type]) -> list[Function]:
    """The function that no other beats for any argument, or else all that could be called."""
    viable: list[tuple[Function, list[int]]] = []
    for function in functions:
        costs = _costs(c, function, types)
        if IMPOSSIBLE not in costs:
            viable.append((function, costs))
    if len(viable) == 1:
        return [viable[0][0]]
    for function, costs in viable:
        rivals = [other for rival, other in viable if rival is not function]
        if all(costs != other and all(a <= b for a, b in zip(costs, other, strict=True)) for other in rivals):
            return [function]
    return [function for function, _ in viable]


def _no_function(c: Context, functions: list[Function], viable: list[Function], site: CallSite) -> Expr:
    if any(parameter.variable.type is ERROR for function in functions for parameter in function.parameters):
        return BAD
    parameters = functions[0].parameters
    if viable:
        message = f"`{site.name}` has several overloads that fit {site.listed_types()} equally"
        report = c.reporter.error(site.node, "ambiguous-call", message)
    elif len(functions) > 1:
        message = f"`{site.name}` has no overload for {site.listed_types()}"
        report = c.reporter.error(site.node, "argument-type", message)
    elif len(parameters) != len(site.types):
        report = c.reporter.error(site.node, "argument-count", builtin_calls.wrong_count(site, str(len(parameters))))
    else:
        position = _costs(c, functions[0], site.types).index(IMPOSSIBLE)
        expected, given = parameters[position].variable.type.name, site.types[position].name
        message = f"argument {position + 1} of `{site.name}` must be `{expected}`, but is `{given}`"
        report = c.reporter.error(site.node.arguments[position], "argument-type", message)
        if isinstance(site.types[position], FamilyType):
            c.explain(report, site.node.arguments[position])
    site.blame(report)
    for function in (viable or functions)[:4]:
        report.note(function.span, f"`{site.name}` is declared here")
    return BAD


def _user_call(c: Context, function: Function, site: CallSite) -> Expr:
    c.reporter.record(site.node.callee, function)
    build, errors = c.build, c.reporter.errors
    operands: list[Expr] = []
    after: list[Expr] = []
    for position, parameter in enumerate(function.parameters):
        argument, span, own = site.arguments[position], site.node.arguments[position], parameter.variable
        if not parameter.by_reference:
            value = expressions.coerce(c, expressions.loaded_leniently(c, argument, span, site.name), own.type, span)
            operands += raw.literal_words(c, value, span) if parameter.literal else [value]
        elif not parameter.writes:
            operands.append(_by_reference(c, own, argument, span))
        else:
            place = expressions.writable(c, argument, span)
            if place is None:
                continue
            # Nothing else can reach a local variable during the call, so it needs no copy.
            if isinstance(place, Variable) and place.storage == LOCAL and place.type is own.type:
                if not site.has_effects and _occurrences(site, place) == 1:
                    operands.append(Address(place))
                    continue
            copy = Variable(own.name, own.type, LOCAL, 0, span)
            if parameter.reads:
                before: Expr = Store(copy, expressions.loaded_leniently(c, place, span, site.name))
            else:
                before = build.address(place)
            operands.append(Sequence([before, Address(copy)]))
            after.append(build.store(place, expressions.coerce(c, Load(copy, span), place.type, span)))
    if c.reporter.errors > errors or function.result is ERROR:
        return BAD
    c.body.effects += 1
    c.body.nonuniform += function.nonuniform
    result: Expr
    if function.instruction is None:
        c.body.function.calls.setdefault(function, site.node)
        result = Call(function, operands, site.node)
    else:
        result = _raw_instruction(function, operands, site.node)
    if not after:
        return result
    result = shared(result)
    return Sequence([result, *after, result])


def _occurrences(site: CallSite, variable: Variable) -> int:
    return len([argument for argument in site.arguments if isinstance(argument, Place) and root(argument) is variable])


def _by_reference(c: Context, parameter: Variable, argument: Expr, span: Span) -> Expr:
    """An image or sampler, or what a `spirv_by_reference` parameter is given."""
    if not isinstance(argument, Place) or isinstance(argument, Swizzle):
        message = "a variable is needed here, because the function takes it by reference"
        return c.error(span, "invalid-argument", message)
    base = root(argument)
    if isinstance(base, Variable):
        c.may_write(base)
    type = innermost(parameter.type)
    if isinstance(type, Opaque):
        c.pending.handle_arguments.append((parameter, argument, span))
    if isinstance(type, Opaque) and type.role == "image":
        portability.check_image_argument(c, parameter, argument, span)
        if argument.access & ~parameter.access & (READONLY | WRITEONLY | VOLATILE | COHERENT):
            message = f"the parameter `{parameter.name}` must have the memory qualifiers of this image too"
            c.error(span, "qualifier", message)
    return Address(argument)


def _raw_instruction(function: Function, operands: list[Expr], span: Span) -> Expr:
    instruction = function.instruction
    assert instruction is not None
    if instruction.instruction_set:
        node = Intrinsic(function.result, op.ExtInst, [Word(instruction.number), *operands], span)
    else:
        node = Intrinsic(function.result, instruction.number, operands, span)
    node.instruction_set = instruction.instruction_set
    node.raw = instruction
    return node
