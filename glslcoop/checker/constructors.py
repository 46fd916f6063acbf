"""Constructors and initializers."""

from __future__ import annotations

from glslcoop.base.limits import MAX_CONSTITUENTS
from glslcoop.base.source import Span
from glslcoop.builtins.conversions import check_conversion, conversion
from glslcoop.builtins.recipes import Refused
from glslcoop.checker import expressions, portability
from glslcoop.checker.context import BAD, Context
from glslcoop.ir.builder import shared
from glslcoop.ir.tree import Constant, Expr, Intrinsic, Null, Operation, Spec, Static
from glslcoop.ir.types import (
    BOOLEAN,
    ERROR,
    HAS_FAMILY,
    HAS_MICROSCALING,
    HAS_OPAQUE,
    HAS_RAW,
    HAS_REFERENCE,
    HAS_SPECIALIZED_ARRAY,
    HAS_UNSIZED_ARRAY,
    IMPOSSIBLE,
    STORED,
    UINT,
    UINT64,
    Array,
    FamilyType,
    Matrix,
    Opaque,
    Reference,
    Struct,
    Type,
    is_long_vector,
    is_numeric,
    member_type,
    with_width,
)
from glslcoop.spec import op
from glslcoop.syntax import nodes


def construct(c: Context, type: Type, node: nodes.Call) -> Expr:
    arguments = [expressions.value(c, argument) for argument in node.arguments]
    for argument in arguments:
        if argument.type is ERROR:
            return BAD
    if type is ERROR:
        return BAD
    if not arguments:
        return c.error(node, "constructor", f"the constructor `{type.name}` needs an argument")
    if isinstance(type, (Array, Struct)):
        portability.check_storage_only(c, type, node, "constructing")
        return _aggregate(c, type, arguments, node.arguments, node)
    first = arguments[0]
    if isinstance(type, Reference) or isinstance(first.type, Reference):
        return _reference(c, type, arguments, node)
    if isinstance(type, Opaque) and type.role == "structure":
        return _acceleration_structure(c, type, arguments, node)
    if isinstance(type, Opaque) and "sampler" in type.name and type.dim:
        return _sampled_image(c, type, arguments, node)
    if isinstance(type, FamilyType) and type.family.shape:
        if isinstance(first.type, FamilyType) and len(arguments) == 1:
            if not (is_long_vector(type) or is_long_vector(first.type)) or type.family.shape == "matrix":
                return c.note_matrix_work(_converted_cooperative(c, type, first, first.type, node), node)
        if type.family.shape == "matrix" and (len(arguments) != 1 or first.type.lanes != 1):
            message = f"a `{type.family.name}` is made from one scalar, or from one other matrix"
            return c.error(node, "constructor", message)
    elif not is_numeric(type):
        return c.error(node, "constructor", f"`{type.name}` has no constructor")
    is_recast = len(arguments) == 1 and _is_recast(c, first.type, type)
    for position, argument in enumerate(arguments):
        source = argument.type
        kinds = (source.kind, type.kind)
        if not (is_numeric(source) or is_long_vector(source) or is_recast) or (STORED in kinds and BOOLEAN in kinds):
            message = f"cannot make `{type.name}` from `{source.name}`"
            return c.type_error(node.arguments[position], "constructor", message, [type, source])
        if type.contents & HAS_MICROSCALING and source.component is not type.component:
            if not isinstance(argument, Constant) or isinstance(source, FamilyType):
                message = f"Vulkan converts only plain constants to `{type.name}`"
                advice = "make it from its bits, with a built-in function"
                return c.error(node.arguments[position], "not-in-vulkan", message, advice)
    if type.contents & HAS_FAMILY and len(arguments) == first.type.lanes == 1 and not isinstance(first, Constant):
        if expressions.cost(c, first.type, type.component) == IMPOSSIBLE:
            what = f"a `{first.type.name}` to be narrowed for a `{type.name}`"
            c.against_specification(node.arguments[0], what, f"convert it with `{type.component.name}(...)`")
    if is_recast:
        return _recast(c, first, type)
    if len(arguments) == 1 and first.type.lanes == type.lanes != 0:
        return c.build.convert(first, type.component)
    if type.lanes != 0 and type.contents & c.build.storage_only:
        wide = _from_components(c, with_width(type.component, 32).shapes[type.lanes], arguments, node)
        return wide if wide is BAD else c.build.convert(wide, type.component)
    return c.note_matrix_work(_from_components(c, type, arguments, node), node)


def _vector_length(c: Context, type: Type) -> Static | None:
    if isinstance(type, FamilyType):
        return type.arguments[0] if type.family.shape == "vector" else None
    return c.build.literal_size(type.lanes) if type.lanes > 1 else None


def _is_recast(c: Context, source: Type, target: Type) -> bool:
    """Whether `source` is a long or cooperative vector, and `target` a vector of its length."""
    if not isinstance(source, FamilyType) or not c.enabled.has("GL_EXT_long_vector"):  # by which `vec4` is one too
        return False
    length = _vector_length(c, source)
    return length is not None and length is _vector_length(c, target)


def _recast(c: Context, value: Expr, type: Type) -> Expr:
    """The components are converted in the long vector, which can hold any."""
    if not value.type.contents & HAS_FAMILY:
        value = c.build.convert(value, type.component)
    alike = c.build.reshaped(type, value.type.component)
    if alike.lanes != 0:  # SPIR-V casts a cooperative vector only to a long one
        value = c.build.construct(alike, _pieces(c, value, alike.lanes))
    elif alike is not value.type:
        is_one_type = isinstance(_vector_length(c, type), Spec)  # in SPIR-V
        value = Operation(alike, op.CopyObject if is_one_type else op.Bitcast, [value])
    return c.build.convert(value, type.component)


def _from_components(c: Context, type: Type, arguments: list[Expr], node: nodes.Call) -> Expr:
    build, first = c.build, arguments[0]
    if len(arguments) == 1 and first.type.lanes == 1:
        scalar = build.convert(first, type.component)
        return _resized(c, type, shared(scalar)) if isinstance(type, Matrix) else build.splat(type, scalar)
    if isinstance(type, Matrix) and any(isinstance(argument.type, Matrix) for argument in arguments):
        if len(arguments) > 1:
            return c.error(node, "constructor", "a matrix made from a matrix takes no other argument")
        return _resized(c, type, shared(build.convert(first, type.component)))
    for position, argument in enumerate(arguments):
        if isinstance(argument.type, FamilyType) and isinstance(argument.type.arguments[0], Spec) and type.lanes != 1:
            message = f"the length of `{argument.type.name}` is specialized, so it cannot give some of the components"
            return c.error(node.arguments[position], "constructor", message)
    wanted = missing = type.lanes or type.count * type.element.lanes
    parts: list[Expr] = []
    for position, argument in enumerate(arguments):
        if missing == 0:
            message = f"`{type.name}` already has its {wanted} components here"
            return c.error(node.arguments[position], "constructor", message)
        for vector in _pieces(c, argument, missing) if argument.type.lanes == 0 else [argument]:
            if missing:
                part = build.convert(vector, type.component)
                part = part if part.type.lanes <= missing else build.swizzle(part, list(range(missing)))
                parts.append(part)
                missing -= part.type.lanes
    if missing:
        message = f"`{type.name}` needs {wanted} components, but these arguments have {wanted - missing}"
        return c.error(node, "constructor", message)
    if type.lanes != 0:
        return parts[0] if len(parts) == 1 else build.construct(type, parts)
    if all(part.type is type.element for part in parts):
        return build.construct(type, parts)
    scalars = [scalar for part in parts for scalar in _pieces(c, part, part.type.lanes)]
    rows = type.element.lanes
    if rows == 1:
        return build.construct(type, scalars)
    return build.construct(type, [build.construct(type.element, scalars[i : i + rows]) for i in range(0, wanted, rows)])


def _pieces(c: Context, value: Expr, most: int) -> list[Expr]:
    """Its first columns or components. A specialized length may have any default."""
    if value.type.lanes == 1:
        return [value]
    value = shared(value)
    return [c.build.extract(value, index) for index in range(min(max(value.type.count, 1), most))]


def _resized(c: Context, type: Matrix, source: Expr) -> Expr:
    """A matrix with a scalar on its diagonal, or with another matrix laid over the identity."""
    if source.type is type:
        return source
    build = c.build
    one = source if source.type.lanes == 1 else build.filled(type.component, 1)
    columns: list[Expr] = []
    for column in range(type.count):
        items = [one if row == column else build.filled(type.component, 0) for row in range(type.element.lanes)]
        if column < source.type.count:
            kept = _pieces(c, build.extract(source, column), len(items))
            items[: len(kept)] = kept
        columns.append(build.construct(type.element, items))
    return build.construct(type, columns)


def _converted_cooperative(c: Context, type: FamilyType, value: Expr, source: FamilyType, span: nodes.Call) -> Expr:
    try:
        capabilities = check_conversion(c.reporter, c.enabled, span, source, type)
    except Refused as refusal:
        c.explain(refusal.report, span.arguments[0])
        return BAD
    if source is type:
        return value
    opcode, value = conversion(c.build, value, type.component, changes_use=bool(capabilities))
    if not capabilities:
        return Operation(type, opcode, [value])
    node = Intrinsic(type, opcode, [value], span)
    node.capabilities = capabilities
    return node


def _reference(c: Context, type: Type, arguments: list[Expr], node: nodes.Call) -> Expr:
    source = arguments[0]
    other = source.type if isinstance(type, Reference) else type
    if len(arguments) == 1:
        if other is UINT.shapes[2]:
            c.enabled.require("GL_EXT_buffer_reference_uvec2", node, "converting between a reference and `uvec2`")
        if other is UINT.shapes[2] or isinstance(other, Reference):
            return source if source.type is type else Operation(type, op.Bitcast, [source])
        if type is UINT64:
            return c.build.address_in(source)
        if isinstance(type, Reference) and other.lanes == 1 and other.is_integer() and other.bits == 64:
            return Operation(type, op.ConvertUToPtr, [c.build.convert(source, UINT64)])
    message = "a buffer reference converts only to and from another, a `uint64_t` or a `uvec2`"
    return c.error(node, "constructor", message)


def _acceleration_structure(c: Context, type: Type, arguments: list[Expr], node: nodes.Call) -> Expr:
    if len(arguments) != 1 or arguments[0].type not in (UINT64, UINT.shapes[2]):
        return c.error(node, "constructor", f"`{type.name}` is made from its address, a `uint64_t` or a `uvec2`")
    return Operation(type, op.ConvertUToAccelerationStructureKHR, arguments)


def _sampled_image(c: Context, type: Opaque, arguments: list[Expr], node: nodes.Call) -> Expr:
    texture = type.name.replace("sampler", "texture").removesuffix("Shadow")
    if c.options.combine_samplers and type.dim != "Buffer":  # the texture already has its sampler
        texture = type.name.removesuffix("Shadow")
    names = [argument.type.name for argument in arguments]
    if names not in ([texture, "sampler"], [texture, "samplerShadow"]):
        return c.error(node, "constructor", f"`{type.name}` is made from a `{texture}` and a `sampler`")
    # In these two cases its types are one in SPIR-V.
    if c.options.combine_samplers:
        return Operation(type, op.CopyObject, arguments[:1])
    if type.dim == "Buffer":  # the sampler is not emitted, but counts as used when bindings are chosen
        return Operation(type, op.CopyObject, arguments)
    return Operation(type, op.SampledImage, arguments)


def _aggregate(c: Context, type: Type, values: list[Expr], written: list[nodes.Expr], span: Span) -> Expr:
    """An array, struct, matrix or vector from one value for each element."""
    if len(values) > MAX_CONSTITUENTS:
        message = f"SPIR-V allows at most {MAX_CONSTITUENTS} elements here, not {len(values)}"
        return c.error(span.first, "limit", message)
    if isinstance(type, Array):
        element = values[0].type if fits(type.element, values[0].type) else type.element
        type = c.build.array(element, type.size or c.build.literal_size(len(values)))
    if type.contents & (HAS_SPECIALIZED_ARRAY | HAS_OPAQUE):
        return c.error(span, "constructor", f"`{type.name}` cannot be made from a list of values")
    if len(values) != type.count:
        return _wrong_count(c, type, len(values), span)
    parts = [expressions.coerce(c, value, member_type(type, i), written[i]) for i, value in enumerate(values)]
    return BAD if any(part is BAD for part in parts) else c.build.construct(type, parts)


def _wrong_count(c: Context, type: Type, given: int, span: Span) -> Expr:
    noun = "member" if isinstance(type, Struct) else "element"
    if isinstance(type, Matrix):
        noun = "column"
    plural = "" if type.count == 1 else "s"
    return c.error(span, "constructor", f"`{type.name}` has {type.count} {noun}{plural}, but this gives {given}")


def fits(declared: Type, actual: Type) -> bool:
    """Whether `actual` is `declared` with its missing array sizes filled in."""
    while declared is not actual and isinstance(declared, Array) and isinstance(actual, Array):
        if declared.size is not None and declared.size is not actual.size:
            return False
        declared, actual = declared.element, actual.element
    return declared is actual


def initializer(c: Context, type: Type, node: nodes.Expr) -> Expr:
    """The value, whose type gives the sizes that `type` leaves out."""
    if not isinstance(node, nodes.InitList):
        value = expressions.value(c, node)
        if value.type.contents & HAS_SPECIALIZED_ARRAY:
            expressions.check_copy(c, value.type, node)
        return value if value.type is type or fits(type, value.type) else expressions.coerce(c, value, type, node)
    if type is ERROR:
        return BAD
    if not node.items:
        c.enabled.require("GL_EXT_null_initializer", node, "an empty initializer")
        is_tensor = isinstance(type, FamilyType) and not type.family.shape
        if is_tensor or type.contents & (HAS_UNSIZED_ARRAY | HAS_OPAQUE | HAS_REFERENCE | HAS_RAW):
            return c.error(node, "initializer", f"`{type.name}` has no null value")
        return Null(type)
    if not isinstance(type, Array) and (type.count == 0 or isinstance(type, FamilyType)):
        return c.error(node, "initializer", f"`{type.name}` cannot be initialized by a list in braces")
    c.require_desktop("braces", node.first, "initializers in braces")
    if type.count and type.count != len(node.items) and not type.contents & HAS_SPECIALIZED_ARRAY:
        return _wrong_count(c, type, len(node.items), node)
    for item in node.items:
        if isinstance(item, nodes.InitList) and not item.items:
            c.nonportable(item, "an empty list within another")
    last = max(type.count - 1, 0)
    values = [initializer(c, member_type(type, min(i, last)), item) for i, item in enumerate(node.items)]
    return BAD if any(value is BAD for value in values) else _aggregate(c, type, values, node.items, node)
