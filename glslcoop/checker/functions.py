"""Declarations and definitions of functions."""

from __future__ import annotations

from glslcoop.base.limits import MAX_OVERLOADS, MAX_PARAMETERS
from glslcoop.base.source import Span
from glslcoop.builtins.catalog import builtin_named
from glslcoop.checker import attributes, bundles, portability, precision, qualifiers, statements, type_names, variables
from glslcoop.checker.builtin_types import require_arithmetic
from glslcoop.checker.context import BAD, Context
from glslcoop.ir.tree import (
    CONST,
    HANDLE,
    LOCAL,
    NONUNIFORM,
    PRECISE,
    PRIVATE,
    RELAXED,
    Function,
    Interface,
    Parameter,
    Stmt,
    Variable,
)
from glslcoop.ir.types import (
    ERROR,
    HAS_BLOCK,
    HAS_FAMILY,
    HAS_OPAQUE,
    HAS_STATE,
    HAS_UNSIZED_ARRAY,
    VOID,
    Opaque,
    Type,
    innermost,
)
from glslcoop.syntax import nodes


def function(c: Context, node: nodes.Function) -> None:
    given = qualifiers.parse(c, node.qualifiers)
    given.check(c, qualifiers.RESULT)
    name = node.name
    result = _passable(c, type_names.resolve(c, node.result), node.result, HAS_UNSIZED_ARRAY | HAS_OPAQUE | HAS_STATE)
    if given.spans:
        given.check_precision(c, result)
    written = [] if _is_void_list(node.params) else node.params
    parameters = bundles.spread_parameters(c, [_parameter(c, parameter) for parameter in written])
    declared = Function(node.name.text, result, parameters, name)
    declared.precise = given.access & PRECISE != 0
    declared.relaxed = precision.applied(c, given.access, result, node.result) & RELAXED != 0
    declared.nonuniform = given.access & NONUNIFORM != 0
    declared.instruction = next(iter(given.raw("spirv_instruction")), None)
    if len(parameters) > MAX_PARAMETERS:
        c.error(name, "limit", f"SPIR-V allows a function at most {MAX_PARAMETERS} parameters")
    if declared.name == c.options.source_entry_point and (
        written or (result is not VOID and result is not ERROR) or declared.instruction
    ):
        c.error(name, "function-declaration", f"`{declared.name}` must be declared `void {declared.name}()`")
    if c.program.es and _is_core(declared.name):
        c.forbid_in_es(name, "overloading a built-in function")
    if declared.instruction is not None and node.body is not None:
        c.error(name, "function-declaration", "a function with `spirv_instruction` cannot have a body")
    for parameter in declared.parameters:
        is_handle = parameter.variable.storage == HANDLE
        if declared.instruction is not None:
            parameter.by_reference = parameter.raw_reference if is_handle else parameter.by_reference
        elif parameter.literal:
            message = "only a `spirv_instruction` can have a `spirv_literal` parameter"
            c.error(parameter.variable.span, "function-declaration", message)
        elif parameter.raw_reference and not is_handle:
            parameter.writes = True
    portability.check_signature(c, declared)
    type_names.note_spelling(c, node.result, node.name)
    known = _merged(c, node, declared)
    attributes.on_function(c, node, known)
    if node.body is not None:
        _define(c, known, written, node.body)


def _is_core(name: str) -> bool:
    builtin = builtin_named(name)
    return builtin is not None and builtin.is_core()


def _is_void_list(parameters: list[nodes.Parameter]) -> bool:
    if len(parameters) != 1 or parameters[0].declarator is not None or parameters[0].qualifiers:
        return False
    return type_names.is_void(parameters[0].type)


def _passable(c: Context, type: Type, span: Span, forbidden: int) -> Type:
    if type.contents & HAS_BLOCK:
        return c.error(span, "invalid-type", f"`{type.name}` can be kept only in a `resourceheap`").type
    if type.contents & forbidden:
        message = f"`{type.name}` cannot be {'returned' if forbidden & HAS_OPAQUE else 'a parameter: it needs a size'}"
        return c.error(span, "invalid-type", message).type
    if not type.contents & HAS_FAMILY:
        require_arithmetic(c, type, span, "passing a")
    return type


def _parameter(c: Context, node: nodes.Parameter) -> Parameter:
    given = qualifiers.parse_variable(c, node.qualifiers)
    type = type_names.resolve(c, node.type)
    if type is VOID:
        type = c.error(node.type, "invalid-type", "a parameter cannot be `void`").type
    if node.declarator is not None and node.declarator.sizes:
        type = type_names.array_of(c, type, node.declarator.sizes, node)
    type = _passable(c, type, node, HAS_UNSIZED_ARRAY)
    inner = innermost(type)
    is_opaque = isinstance(inner, Opaque)
    is_image = isinstance(inner, Opaque) and inner.role in ("image", "tensor")
    given.check(c, qualifiers.PARAMETER | (qualifiers.POINTER if is_image else variables.pointer_kind(type)))
    if given.spans:
        given.check_precision(c, type)
    writes = given.storage in ("out", "inout")
    if writes and (is_opaque or given.access & CONST):
        message = f"{'an image or sampler' if is_opaque else 'a `const` parameter'} cannot be `{given.storage}`"
        c.error(node, "qualifier", message)
    name = "" if node.declarator is None else node.declarator.name
    storage = HANDLE if is_opaque else variables.local_storage(type)
    variable = Variable(name, type, storage, precision.applied(c, given.access, type, node), node)
    type_names.note_spelling(c, node.type, variable)
    parameter = Parameter(variable, given.storage != "out" or storage == PRIVATE, writes and storage == LOCAL)
    parameter.raw_reference = "spirv_by_reference" in given.spans
    parameter.by_reference = variable.in_memory = writes or storage != LOCAL or parameter.raw_reference
    parameter.literal = "spirv_literal" in given.spans
    if is_opaque or given.raws:
        variable.interface = interface = Interface()
        interface.raw_decorations = given.raw("spirv_decorate")
        interface.format = given.format or -1  # the arguments decide
    return parameter


def _merged(c: Context, node: nodes.Function, declared: Function) -> Function:
    """The function that `declared` declares again, or else itself, added to its name's overloads."""
    symbol = c.scopes.names.get(declared.name)
    if symbol is None or symbol.functions is None:
        is_doubtful = symbol is not None and (symbol.value is BAD or symbol.depth == c.scopes.depth)
        symbol = c.declare(node.name)
        symbol.functions = c.declarations.overloads.setdefault(declared.name, [])
        if is_doubtful:  # a faulty overload or a variable came before, so uses cannot be judged
            symbol.value = BAD
    types = [parameter.variable.type for parameter in declared.parameters]
    for known in symbol.functions:
        if not _takes(known, types) or ERROR in types:
            continue
        problem = ""
        if known.result is not declared.result and ERROR not in (known.result, declared.result):
            problem = "is already declared with these parameters and another result"
        elif [_mode(p) for p in known.parameters] != [_mode(p) for p in declared.parameters]:
            problem = "is already declared with other qualifiers on these parameters"
        elif node.body is not None and (known.body is not None or known.instruction is not None):
            problem = "is already defined"
        if problem:
            message = f"`{known.name}` {problem}"
            c.reporter.error(declared.span, "function-declaration", message).note(known.span, "the first one is here")
            if known.body is None and node.body is not None:
                known.body = []
            return declared
        if _precisions(known) != _precisions(declared):
            c.nonportable(declared.span, f"another declaration of `{known.name}` with other precisions")
        if node.body is not None:
            for old, new in zip(known.parameters, declared.parameters, strict=True):
                old.variable.name, old.variable.access = new.variable.name, new.variable.access
            known.span = declared.span
            known.precise = known.precise or declared.precise
        return known
    if len(symbol.functions) == MAX_OVERLOADS:
        raise c.reporter.fatal(declared.span, "limit", f"`{declared.name}` has more than {MAX_OVERLOADS} overloads")
    symbol.functions.append(declared)
    return declared


def _takes(function: Function, types: list[Type]) -> bool:
    parameters = function.parameters
    return len(parameters) == len(types) and all(parameters[i].variable.type is types[i] for i in range(len(types)))


def _precisions(function: Function) -> list[int]:
    return [parameter.variable.access & RELAXED for parameter in function.parameters]


def _mode(parameter: Parameter) -> tuple[bool, bool, int]:
    return parameter.reads, parameter.writes, parameter.variable.access & CONST


def _define(c: Context, function: Function, written: list[nodes.Parameter], block: nodes.Block) -> None:
    outside = c.body.function
    c.body.function, c.body.returns = function, 0
    body: list[Stmt] = []
    function.body, function.end = body, block.last
    mark = c.scopes.enter()
    for value, node in zip(bundles.parameter_values(function.parameters), written):  # noqa: B905
        if node.declarator is not None:
            c.declare(node.declarator).value = value
    statements.contents(c, block, body)
    c.scopes.leave(mark)
    c.body.function = outside
    if (
        not c.body.returns
        and function.result is not VOID
        and function.result is not ERROR
        and function.name != c.options.source_entry_point
    ):
        message = f"`{function.name}` must return a `{function.result.name}`, but has no `return`"
        c.error(function.span, "return", message)
