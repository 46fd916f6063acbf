"""Which views share memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from glslcoop.runtime.launch.images import Bytes

T = TypeVar("T")


def address_of(view: Bytes) -> int:
    return int(view.ctypes.data)


def extent_of(view: Bytes) -> tuple[int, int]:
    return address_of(view), view.size


def overlapping(items: Iterable[T], extent: Callable[[T], tuple[int, int]]) -> list[list[T]]:
    """In groups that each cover one stretch of memory, in order. `extent` gives an item's start and size."""
    groups: list[list[T]] = []
    end = 0
    for item in sorted(items, key=lambda item: extent(item)[0]):
        start, size = extent(item)
        if start >= end:
            groups.append([])
        groups[-1].append(item)
        end = max(end, start + size)
    return groups
