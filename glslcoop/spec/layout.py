"""The rules that place values in blocks, on bare numbers. `ir/layout.py` and `spirv/types.py` apply them to types."""

from __future__ import annotations

from glslcoop.base.hints import Final

STD140: Final = 1
STD430: Final = 2
SCALAR: Final = 3

POINTER_BYTES: Final = 8


def round_up(offset: int, alignment: int) -> int:
    return offset + -offset % alignment


def vector_alignment(component_bytes: int, components: int, rule: int) -> int:
    """A scalar is a vector of one, and a long vector is aligned like one of four."""
    if rule == SCALAR or components == 1:
        return component_bytes
    return component_bytes * (2 if components == 2 else 4)


def aggregate_alignment(strictest_part: int, rule: int) -> int:
    """Of an array, a matrix or a struct."""
    return max(strictest_part, 16) if rule == STD140 else strictest_part


def straddles(offset: int, size: int) -> bool:
    """Whether a vector lies across a 16-byte boundary in a way that the relaxed rules forbid."""
    return offset // 16 != (offset + size - 1) // 16 if size <= 16 else offset % 16 != 0
