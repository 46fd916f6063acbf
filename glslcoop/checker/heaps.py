"""Descriptor heaps: the arrays that view one, and the `resourceheap` and `samplerheap` blocks that structure one."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.base.versions import SPIRV_1_4
from glslcoop.checker import blocks, expressions, handles, precision, qualifiers, type_names
from glslcoop.checker.context import BAD, Context
from glslcoop.checker.qualifiers import Qualifiers
from glslcoop.ir import layout, tree
from glslcoop.ir.tree import Declare, Expr, Interface, Load, Static, Variable, is_in_heap
from glslcoop.ir.types import (
    ERROR,
    HAS_FAMILY,
    HAS_FLOAT4,
    HAS_OPAQUE,
    HAS_RAW,
    HAS_STATE,
    HAS_UNSIZED_ARRAY,
    UINT,
    Array,
    BufferType,
    Member,
    Opaque,
    Reference,
    Struct,
    Type,
    innermost,
)
from glslcoop.ir.uses import expressions_in
from glslcoop.spec.layout import SCALAR
from glslcoop.syntax import nodes


def _adopt(c: Context, variable: Variable, stride: int, span: Span) -> Interface:
    assert variable.interface is not None
    c.enabled.require_spirv(SPIRV_1_4, span, "a descriptor heap")
    variable.interface.heap_stride = stride
    c.program.has_heaps = True
    c.pending.unpassable.append(variable)
    return variable.interface


def view(c: Context, variable: Variable, given: Qualifiers, span: Span) -> None:
    """`layout(descriptor_heap) uniform texture2D textures[];`"""
    type = variable.type
    if "set" in given.settings or "binding" in given.settings:
        message = "what is in a descriptor heap has no `set` or `binding`"
        c.error(given.spans["descriptor_heap"], "layout-qualifier", message)
    elif not isinstance(type, Array) or isinstance(type.element, Array):
        c.error(span, "array-size", "`descriptor_heap` needs an array with one dimension", "add `[]`")
    elif isinstance(type.element, Opaque) and type.element.role == "combined":
        message = f"a descriptor heap cannot hold a `{type.element.name}`"
        c.error(span, "invalid-type", message, "make one from a texture and a sampler")
    _adopt(c, variable, given.settings.get("descriptor_stride", 0), span)


def buffer_type(c: Context, node: nodes.InterfaceBlock, given: Qualifiers, block: Struct, storage: int) -> None:
    c.declare(node.name).type = BufferType(block.name, block.members, storage)
    if node.instance is not None or any(name in given.settings for name in ("set", "binding", "buffer_reference")):
        message = "a `buffer_type` has no instance, set or binding, and is no reference"
        c.error(given.spans["buffer_type"], "layout-qualifier", message)
        blocks.poison(c, node)


def block(c: Context, node: nodes.InterfaceBlock, given: Qualifiers) -> None:
    given.check(c, qualifiers.HEAP_BLOCK)
    c.check_name(node.name.text, node.name)
    members: list[Member] = []
    parts: list[Interface] = []
    for declaration in node.members:
        own = qualifiers.parse(c, declaration.qualifiers)
        for member in _declared(c, declaration, own):
            is_last = declaration is node.members[-1] and member.span.first is declaration.declarators[-1].first
            parts.append(_member(c, member, own, given, is_last))
            members.append(member)
    struct = blocks.checked_block(c, node, members)
    if not struct.contents & HAS_OPAQUE:  # or else the offsets depend on the driver
        alignments = [layout.alignment(member.type, member.layout) for member in members]
        blocks.place(c, struct, [member.offset for member in members], alignments)
    variable = blocks.instance(c, node, struct, tree.HANDLE, given)
    if isinstance(variable.type, Array):
        c.error(variable.span, "invalid-type", "a heap block cannot be an array")
    interface = _adopt(c, variable, 0, variable.span)
    interface.builtin = "SamplerHeapEXT" if given.storage == "samplerheap" else "ResourceHeapEXT"
    interface.members = parts
    if given.heap_offset is not None:
        interface.heap_offset = _offset(c, given.heap_offset)


def _declared(c: Context, declaration: nodes.Variables, own: Qualifiers) -> list[Member]:
    """A member may be a block without a name, which stands for a buffer type or a reference."""
    written = declaration.type
    if (
        not isinstance(written, nodes.StructType)
        or written.first_text != "{"
        or own.storage not in ("uniform", "buffer")
    ):
        members = type_names.declared_members(c, declaration) if declaration.declarators else []
        inner = innermost(members[0].type) if members else ERROR
        is_image = isinstance(inner, Opaque) and inner.role == "image"
        own.check(
            c,
            qualifiers.HEAP_MEMBER
            | (qualifiers.POINTER if is_image or isinstance(inner, (BufferType, Reference)) else 0),
        )
        return members
    name = nodes.Name(declaration.stream, declaration.declarators[0].start)
    storage = tree.BUFFER if own.storage == "buffer" else tree.UNIFORM
    own.check(
        c, qualifiers.HEAP_MEMBER | (qualifiers.BUFFER_BLOCK if storage == tree.BUFFER else qualifiers.UNIFORM_BLOCK)
    )
    inline = nodes.InterfaceBlock(written.stream, written.start, written.end, [], name, written.members, None)
    struct = blocks.laid_out(c, inline, own, storage, own.layout(c.declarations.default_layouts[own.storage]))
    type: Type = BufferType(name.text, struct.members, storage)
    if "buffer_reference" in own.settings:
        type = reference = Reference(name.text)
        blocks.define_reference(c, reference, struct, own)
    return [
        Member(each.first_text, type_names.array_of(c, type, each.sizes, each), each.first)
        for each in declaration.declarators
    ]


def _member(c: Context, member: Member, own: Qualifiers, outer: Qualifiers, is_last: bool) -> Interface:
    type, part = member.type, Interface()
    inner = innermost(type)
    member.layout = own.layout(outer.layout(SCALAR))
    member.offset = own.settings.get("offset", -1)
    member.access = precision.applied(c, own.access, type, member.span)
    part.heap_stride = own.settings.get("descriptor_size", 0)
    stranger = _stranger(type, outer.storage == "samplerheap")
    if stranger is not None:
        member.type = c.error(member.span, "invalid-type", f"a `{outer.storage}` cannot hold a `{stranger.name}`").type
    elif type.element.contents & HAS_UNSIZED_ARRAY or (type.contents & HAS_UNSIZED_ARRAY and not is_last):
        message = "only the last member of a heap block may be an array without a size"
        member.type = c.error(member.span, "array-size", message).type
    elif member.offset > 0 and not type.contents & HAS_OPAQUE and member.offset % layout.alignment(type, member.layout):
        message = f"the offset of `{member.name}` must be a multiple of {layout.alignment(type, member.layout)}"
        c.error(own.spans["offset"], "block-offset", message)
    elif part.heap_stride and not isinstance(inner, (Opaque, BufferType)):
        c.error(own.spans["descriptor_size"], "layout-qualifier", "`descriptor_size` applies only to a descriptor")
    elif isinstance(inner, Opaque):
        handles.image_format(c, inner, part, own, member.span)
    return part


def _stranger(type: Type, holds_samplers: bool) -> Type | None:
    """A part of `type` that this kind of heap cannot hold."""
    inner = innermost(type)
    if isinstance(inner, BufferType):
        return inner if holds_samplers else None
    if isinstance(inner, Opaque):
        return (
            inner if inner.role in ("combined", "attachment") or (inner.role == "sampler") != holds_samplers else None
        )
    if isinstance(inner, Struct) and inner.contents & HAS_OPAQUE:
        for member in inner.members:
            found = _stranger(member.type, holds_samplers)
            if found is not None:
                return found
    return inner if inner.contents & (HAS_FAMILY | HAS_FLOAT4 | HAS_RAW | HAS_STATE) else None


def _offset(c: Context, node: nodes.Expr) -> Expr:
    """A constant, or a variable that gets its value as the shader starts."""
    value = expressions.value(c, node)
    if value.type.lanes != 1 or not value.type.is_integer():
        message = f"`heap_offset` must be an integer, but is `{value.type.name}`"
        return BAD if value.type is ERROR else c.error(node, "layout-qualifier", message)
    is_fixed = isinstance(value, Load) and (
        value.place.storage in (tree.UNIFORM, tree.PUSH) or value.place.access & tree.READONLY != 0
    )
    if not is_fixed and not isinstance(value, Static):
        return c.error(node, "not-constant", "`heap_offset` must be a constant, or a variable that cannot be written")
    value = c.build.convert(value, UINT)
    if isinstance(value, Static):
        return value
    variable = Variable("heap_offset", UINT, tree.PRIVATE, 0, node)
    variable.interface, variable.initializer = Interface(), value
    c.pending.prologue.append(Declare(node, variable))
    return Load(variable, node)


def check_loads(c: Context) -> None:
    for load in expressions_in(c.program):
        if (
            isinstance(load, Load)
            and load.type.contents & HAS_OPAQUE
            and not isinstance(load.type, Opaque)
            and is_in_heap(load.place)
        ):
            c.error(load.span, "not-a-value", "descriptors can be taken from a heap only one at a time")
