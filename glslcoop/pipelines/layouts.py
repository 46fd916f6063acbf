"""Where two declarations of the same memory disagree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from glslcoop.pipelines.stage import quoted
from glslcoop.spirv.accesses import Path
from glslcoop.spirv.types import ARRAYS, Field, Type

MOST_ELEMENTS = 64  # of an array that are compared: enough for all of a device's push constants
MOST_MEMBERS = 512
MOST_SCALARS = 256  # of one member
PADDING = re.compile(r"pad|unused|dummy|reserved", re.IGNORECASE)


class Member:
    """One that holds no struct, at any depth of a block."""

    def __init__(self, name: str, path: Path, offset: int, field: Field) -> None:
        self.name = name  # as the source would select it from the block
        self.path = path
        self.offset = offset  # from the start of the block
        self.field = field

    @cached_property
    def scalars(self) -> dict[int, str]:
        """The type of each, by its offset."""
        return dict(islice(_scalars(self.field, self.field.type, self.offset), MOST_SCALARS))

    @cached_property
    def end(self) -> int:
        return self.offset + (self.field.size or MOST_ELEMENTS * self.field.type.step)

    @property
    def is_unsized(self) -> bool:
        return self.field.type.kind == "runtime_array"

    @property
    def is_padding(self) -> bool:
        return bool(PADDING.search(self.field.name))

    def covers(self, other: Member) -> bool:
        """Whether each scalar of `other` is one of this one's too."""
        return other.scalars.items() <= self.scalars.items()

    def __str__(self) -> str:
        field = self.field
        words = quoted(f"layout(row_major) {field.type}" if field.row_major else field.type, self.name)
        stride = f" with a stride of {field.type.stride}" if field.type.kind in ARRAYS else ""
        return f"{words} at offset {self.offset}{stride}"


def members(block: Type) -> list[Member]:
    return list(islice(_members(Field("", block), "", (), 0), MOST_MEMBERS))


def _members(field: Field, name: str, path: Path, offset: int) -> Iterator[Member]:
    type = field.type
    if type.kind == "struct":
        for index, each in enumerate(type.fields):
            selected = ".".join(filter(None, (name, each.name)))
            yield from _members(each, selected, (*path, index), offset + (each.offset or 0))
    elif type.innermost.kind == "struct":
        # Two elements show the stride, and the last one shows the length.
        for index in sorted({0, 1, type.count - 1} & set(range(min(type.count or 2, MOST_MEMBERS)))):
            element = field.replace(type=type.inner)
            yield from _members(element, f"{name}[{index}]", (*path, None), offset + index * type.step)
    else:
        yield Member(name if field.name else "", path, offset, field)


def _scalars(field: Field, type: Type, offset: int) -> Iterator[tuple[int, str]]:
    if type.kind == "matrix":
        lines, length = (type.inner.count, type.count) if field.row_major else (type.count, type.inner.count)
        for line in range(lines):
            for index in range(length):
                yield offset + line * field.matrix_stride + index * type.inner.step, type.scalar
    elif type.kind in ("vector", *ARRAYS):
        for index in range(min(type.count or MOST_ELEMENTS, MOST_ELEMENTS)):
            yield from _scalars(field, type.inner, offset + index * type.step)
    else:
        yield offset, "u64" if type.kind == "pointer" else type.scalar


def clashes(first: list[Member], second: list[Member]) -> Iterator[tuple[Member, Member]]:
    """Members that share bytes but not their type. A block that stops short of the other has no such pair."""
    for one in first:
        for other in second:
            if one.offset < other.end and other.offset < one.end and not _agree(one, other):
                yield one, other


def _agree(one: Member, other: Member) -> bool:
    if one.is_unsized or other.is_unsized:
        return one.covers(other) or other.covers(one)
    return one.scalars == other.scalars


def displaced(first: list[Member], second: list[Member]) -> Iterator[tuple[Member, Member]]:
    """Members of one name that do not lie alike."""
    by_name = {member.name: member for member in second if member.name}
    for one in first:
        other = by_name.get(one.name)
        if other is not None and (one.offset, one.field.row_major) != (other.offset, other.field.row_major):
            yield one, other


def contents(type: Type) -> list[str]:
    """What makes payloads match: the types within, whatever the names and however structs group them."""
    return list(islice(_contents(type), MOST_MEMBERS))


def _contents(type: Type) -> Iterator[str]:
    if type.kind == "struct":
        for field in type.fields:
            yield from _contents(field.type)
    elif type.innermost.kind == "struct":
        yield f"[{type.count}]"
        yield from _contents(type.inner)
    else:
        yield "a reference" if type.kind == "pointer" else str(type)
