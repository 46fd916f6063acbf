"""Where values lie in blocks. A layout is one of the three rules, perhaps with ROW_MAJOR."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.ir.types import HAS_UNSIZED_ARRAY, Array, Matrix, Struct, Type, innermost, is_long_vector
from glslcoop.spec.layout import POINTER_BYTES, SCALAR, aggregate_alignment, round_up, vector_alignment

RULE: Final = 3
ROW_MAJOR: Final = 4


def _vectors(matrix: Type, layout: int) -> tuple[Type, int]:
    """A matrix is laid out as an array: its element type and length."""
    if layout & ROW_MAJOR:
        return matrix.component.shapes[matrix.count], matrix.element.lanes
    return matrix.element, matrix.count


def alignment(type: Type, layout: int) -> int:
    if type.lanes != 0:
        return vector_alignment(max(type.bits // 8, 1), type.lanes, layout & RULE)
    if isinstance(type, Struct):
        return placement(type, layout)[2]
    if is_long_vector(type):
        return vector_alignment(max(type.bits // 8, 1), max(type.count, 1), layout & RULE)
    if not isinstance(type, (Array, Matrix)):
        return POINTER_BYTES
    inner = alignment(_vectors(type, layout)[0] if isinstance(type, Matrix) else type.element, layout)
    return aggregate_alignment(inner, layout & RULE)


def stride(type: Type, layout: int) -> int:
    """Between the elements of an array, or the columns (or rows) of a matrix."""
    element = _vectors(type, layout)[0] if isinstance(type, Matrix) else type.element
    return round_up(size(element, layout), alignment(type, layout))


def size(type: Type, layout: int) -> int:
    if type.lanes != 0:
        return max(type.bits // 8, 1) * type.lanes
    if isinstance(type, Struct):
        return placement(type, layout)[1]
    if isinstance(type, Matrix):
        return stride(type, layout) * _vectors(type, layout)[1]
    if is_long_vector(type):
        return product(max(type.bits // 8, 1), max(type.count, 1))
    if not isinstance(type, Array):
        return POINTER_BYTES
    if layout & RULE == SCALAR and type.count:  # nothing is padded at its end
        return product(stride(type, layout), type.count - 1) + size(type.element, layout)
    return product(stride(type, layout), type.count)


def placement(struct: Struct, layout: int) -> tuple[list[int], int, int]:
    """The offsets of the members, the size and the alignment. A block's members bring their own offsets."""
    if layout not in struct.placements:
        offsets = []
        end = 0
        strictest = aggregate_alignment(1, layout & RULE)
        for member in struct.members:
            own = member.layout if struct.block else layout
            offset = member.offset if struct.block else round_up(end, alignment(member.type, own))
            offsets.append(offset)
            end = max(end, offset + size(member.type, own))
            strictest = max(strictest, alignment(member.type, own))
        struct.placements[layout] = offsets, end if layout & RULE == SCALAR else round_up(end, strictest), strictest
    return struct.placements[layout]


def widest_scalar(type: Type) -> int:
    """In bytes: the least alignment that Vulkan allows an access to `type` to state."""
    return alignment(innermost(type), SCALAR)


def has_size(type: Type) -> bool:
    return not type.contents & HAS_UNSIZED_ARRAY


def extent(block: Struct) -> int:
    """Where the member that is declared last ends, even if an `offset` puts another beyond it."""
    return sum([member.offset + size(member.type, member.layout) for member in block.members[-1:]])
