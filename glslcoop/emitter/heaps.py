"""Descriptor heaps. Every array or block in one is a view of one of two built-in variables.

Only the driver knows how large a descriptor is, so sizes and offsets are specialization-constant expressions here.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.emitter import constants, expressions, places, types
from glslcoop.emitter.module import Module
from glslcoop.ir import layout, tree
from glslcoop.ir.tree import Element, Interface, Variable, is_in_heap
from glslcoop.ir.types import (
    BOOL,
    HAS_OPAQUE,
    NARROW,
    UINT,
    UINT8,
    Array,
    BufferType,
    Matrix,
    Opaque,
    Struct,
    Type,
    innermost,
)
from glslcoop.spec import grammar, op
from glslcoop.spec.layout import SCALAR

_DECORATED: Final = tree.READONLY | tree.WRITEONLY | tree.RESTRICT | tree.VOLATILE | tree.COHERENT


class HeapType:
    """A type in a heap. All three are ids."""

    def __init__(self, type: int, size: int, alignment: int) -> None:
        self.type = type
        self.size = size
        self.alignment = alignment


def untyped_pointer(m: Module, storage: int) -> int:
    return m.intern(op.TypeUntypedPointerKHR, 0, [storage])


def resolve(m: Module, place: Element) -> None:
    """Emits the pointer to a place in a heap, into `m.ids`. For part of a buffer, that is the pointer to the buffer."""
    if not is_in_heap(place):
        return
    path = [place]
    while isinstance(path[0].base, Element):
        path.insert(0, path[0].base)
    for length in range(1, len(path)):
        if _is_buffer(path[length - 1]):
            del path[length:]
            break
    variable, last = path[0].base, path[-1]
    assert isinstance(variable, Variable) and variable.interface is not None
    if last in m.ids:
        return
    words = (
        _block(m, variable, variable.interface)
        if variable.interface.members
        else _view(m, variable, variable.interface)
    )
    words += [places.index_id(m, element.index) for element in path]
    address = m.emit(op.UntypedAccessChainKHR, untyped_pointer(m, tree.HANDLE), words)
    m.ids[last] = _contents(m, last.type, _storage(last.type, last.storage), address) if _is_buffer(last) else address


def _is_buffer(place: Element) -> bool:
    return isinstance(place.type, Struct) and place.type.block


def _storage(block: Type, otherwise: int) -> int:
    return block.storage if isinstance(block, BufferType) else otherwise


def _contents(m: Module, block: Type, storage: int, descriptor: int) -> int:
    """From the address of a buffer's descriptor to that of the buffer."""
    key: object = (op.BufferPointerEXT, block)
    if key not in m.interned:
        m.interned[key] = 0
        types.declare_block(m, block, storage)
    return m.emit1(op.BufferPointerEXT, types.pointer_id(m, storage, types.type_id(m, block)), descriptor)


def _heap(m: Module, builtin: str) -> int:
    if builtin not in m.interned:
        m.require("UntypedPointersKHR")
        m.require("DescriptorHeapEXT")
        pointer = untyped_pointer(m, tree.HANDLE)
        result = m.interned[builtin] = m.new_id()
        m.globals.write(op.UntypedVariableKHR, [pointer, result, tree.HANDLE])
        m.interface.append(result)
        m.name(result, builtin.replace("HeapEXT", "_heap").lower())
        m.decorate(result, "BuiltIn", [grammar.by_name("BuiltIn", builtin).value])
    return m.interned[builtin]


def _view(m: Module, variable: Variable, interface: Interface) -> list[int]:
    """The first operands of an access chain into an array of descriptors."""
    element = variable.type.element
    heap = _heap(
        m, "SamplerHeapEXT" if isinstance(element, Opaque) and element.role == "sampler" else "ResourceHeapEXT"
    )
    descriptor = _descriptor(m, element, variable.storage, interface)
    array = _array(m, descriptor.type, 0, descriptor.size)
    if variable.storage != tree.HANDLE or not variable.access & _DECORATED:
        return [array, heap]
    # Images have no variable to carry their memory qualifiers, so the member of a block does.
    start = constants.uint_id(m, 0)
    if variable not in m.interned:
        block = m.interned[variable] = _new_struct(m, [array], [start])
        m.decorate(block, "Block")
        types.decorate_access(m, block, variable.access, 0)
    return [m.interned[variable], heap, start]


def _block(m: Module, variable: Variable, interface: Interface) -> list[int]:
    """The first operands of an access chain into a heap block."""
    struct, start = variable.type, _heap(m, interface.builtin)
    assert isinstance(struct, Struct)
    if variable not in m.interned:
        m.narrow_computed |= struct.contents  # no storage capability covers a heap
        is_plain = not struct.contents & HAS_OPAQUE
        m.interned[variable] = (
            types.type_id(m, struct) if is_plain else _struct(m, struct, SCALAR, interface.members).type
        )
        m.decorate(m.interned[variable], "Block")
    if interface.heap_offset is not None:
        unit = UINT8 if struct.contents & NARROW else UINT  # so that few blocks need a device with 8-bit integers
        index = m.emit2(
            op.UDiv,
            types.type_id(m, UINT),
            expressions.value(m, interface.heap_offset),
            constants.uint_id(m, unit.bits // 8),
        )
        m.narrow_computed |= unit.contents
        units = types.type_id(m, m.build.array(unit, None), SCALAR)
        start = m.emit(op.UntypedAccessChainKHR, untyped_pointer(m, tree.HANDLE), [units, start, index])
    return [m.interned[variable], start]


def _descriptor(m: Module, type: Type, storage: int, interface: Interface) -> HeapType:
    if isinstance(type, Struct):
        result = m.intern(op.TypeBufferEXT, 0, [_storage(type, storage)])
    else:
        result = types.opaque_id(m, type, max(interface.format, 0))
    if interface.heap_stride > 0:
        size = constants.uint_id(m, interface.heap_stride)
    else:
        size = m.intern(op.ConstantSizeOfEXT, types.type_id(m, UINT), [result])
    return HeapType(result, size, size)


def _heap_type(m: Module, type: Type, rules: int, interface: Interface) -> HeapType:
    if not type.contents & HAS_OPAQUE:
        size, alignment = layout.size(type, rules), layout.alignment(type, rules)
        return HeapType(types.type_id(m, type, rules), constants.uint_id(m, size), constants.uint_id(m, alignment))
    if isinstance(type, Array):
        element = _heap_type(m, type.element, rules, interface)
        stride = _round_up(m, element.size, element.alignment)
        count = 0 if type.size is None else constants.constant_id(m, type.size)
        size = _compute(m, op.IMul, stride, count) if count else stride
        return HeapType(_array(m, element.type, count, stride), size, element.alignment)
    if isinstance(type, Struct) and not type.block:
        return _struct(m, type, rules, [Interface() for _ in type.members])
    return _descriptor(m, type, tree.HANDLE, interface)


def _struct(m: Module, struct: Struct, rules: int, parts: list[Interface]) -> HeapType:
    members: list[int] = []
    offsets: list[int] = []
    end, strictest = constants.uint_id(m, 0), constants.uint_id(m, 1)
    for member, part in zip(struct.members, parts, strict=True):
        placed = _heap_type(m, member.type, member.layout or rules, part)
        is_placed = struct.block and member.offset >= 0
        members.append(placed.type)
        offsets.append(constants.uint_id(m, member.offset) if is_placed else _round_up(m, end, placed.alignment))
        end = _compute(m, op.IAdd, offsets[-1], placed.size)
        is_stricter = m.intern(
            op.SpecConstantOp, types.type_id(m, BOOL), [op.UGreaterThan, placed.alignment, strictest]
        )
        strictest = m.intern(
            op.SpecConstantOp, types.type_id(m, UINT), [op.Select, is_stricter, placed.alignment, strictest]
        )
    result = _new_struct(m, members, offsets)
    m.name(result, struct.name)
    for index, member in enumerate(struct.members):
        own, inner = member.layout or rules, innermost(member.type)
        m.member_name(result, index, member.name)
        if isinstance(inner, Matrix):
            m.decorate(result, "RowMajor" if own & layout.ROW_MAJOR else "ColMajor", None, index)
            m.decorate(result, "MatrixStride", [layout.stride(inner, own)], index)
        elif isinstance(inner, Opaque):
            types.decorate_access(m, result, member.access, index)
    return HeapType(result, end, strictest)


def _new_struct(m: Module, members: list[int], offsets: list[int]) -> int:
    result, decoration = m.new_id(), grammar.by_name("Decoration", "OffsetIdEXT").value
    m.globals.write(op.TypeStruct, [result, *members])
    for index, offset in enumerate(offsets):
        m.decorations.write(op.MemberDecorateIdEXT, [result, index, decoration, offset])
    return result


def _array(m: Module, element: int, count: int, stride: int) -> int:
    """`count` is 0 for one without an end."""
    key: object = (op.TypeRuntimeArray, element, count, stride)
    if key not in m.interned:
        result = m.interned[key] = m.new_id()
        m.globals.write(
            op.TypeArray if count else op.TypeRuntimeArray, [result, element, count] if count else [result, element]
        )
        m.decorations.write(op.DecorateId, [result, grammar.by_name("Decoration", "ArrayStrideIdEXT").value, stride])
    return m.interned[key]


def _compute(m: Module, opcode: int, left: int, right: int) -> int:
    return m.intern(op.SpecConstantOp, types.type_id(m, UINT), [opcode, left, right])


def _round_up(m: Module, value: int, alignment: int) -> int:
    if value == constants.uint_id(m, 0):
        return value
    missing = _compute(m, op.ISub, alignment, _compute(m, op.UMod, value, alignment))
    return _compute(m, op.IAdd, value, _compute(m, op.UMod, missing, alignment))
