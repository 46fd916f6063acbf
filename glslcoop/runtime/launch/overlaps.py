"""Which views share memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from glslcoop.runtime.launch.images import Bytes

T = TypeVar("T")


def address_of(view: Bytes) -> int:
    return int(view.ctypes.data)


def overlapping(items: Iterable[T], view_of: Callable[[T], Bytes]) -> list[list[T]]:
    """In groups that each cover one stretch of memory, by their addresses."""
    groups: list[list[T]] = []
    end = 0
    for item in sorted(items, key=lambda item: address_of(view_of(item))):
        start = address_of(view_of(item))
        if start >= end:
            groups.append([])
        groups[-1].append(item)
        end = max(end, start + view_of(item).size)
    return groups
