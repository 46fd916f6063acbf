"""The images and samplers of a run.

Their descriptors are numbered. A pointer to one, and the value that is loaded from it, is a *handle*: the number of an
image in the low half of an integer, and that of a sampler in the high half.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.arena import Memory, Region
from glslcoop.runtime.executor.faults import INVALID, Fault
from glslcoop.runtime.executor.numerics import Array, distinct, extremes
from glslcoop.runtime.launch.images import ImageType, ImageView, Sampler, level_extent

if TYPE_CHECKING:
    from glslcoop.runtime.launch import Launch

IMAGE_BITS = 32
IMAGE_MASK = (1 << IMAGE_BITS) - 1
HANDLE_STEP = 1 + (1 << IMAGE_BITS)  # from one descriptor to the next


class Image:
    """Each of its levels is a region of memory."""

    def __init__(self, name: str, view: ImageView, variable: int, memory: Memory) -> None:
        self.name = name
        self.view = view
        self.extents = np.array([level_extent(view.extent, level) for level in range(len(view.levels))], np.int64)
        regions = [
            Region(f"level {level} of {name}" if level else name, len(data), source=data, variable=variable)
            for level, data in enumerate(view.levels)
        ]
        for level, region in enumerate(regions):
            region.texels = view.format, view.shape(level)
        self.addresses = np.array([memory.add(region) for region in regions], np.int64)


@dataclass(slots=True)
class Descriptor:
    name: str
    image: Image | None
    sampler: Sampler | None


def count(launch: Launch, key: tuple[int, int]) -> int:
    return max(len(launch.images.get(key, ())), len(launch.samplers.get(key, ())))


def place(launch: Launch, memory: Memory, variable: int, key: tuple[int, int], labels: list[str]) -> int:
    """Adds a variable's descriptors to the memory's, and gives the handle of the first."""
    first = len(memory.descriptors)
    for label, view, sampler in zip_longest(labels, launch.images.get(key, ()), launch.samplers.get(key, ())):
        if label is not None:  # a variable that is no array takes only the first
            memory.descriptors.append(
                Descriptor(label, Image(label, view, variable, memory) if view else None, sampler)
            )
    return first * HANDLE_STEP


def by_handle(handles: Array) -> Iterator[tuple[int, Array | slice]]:
    """Each handle that occurs, and where."""
    low, high = extremes(handles)
    if low == high:
        yield low, slice(None)
        return
    for handle in distinct(handles).tolist():
        yield handle, np.flatnonzero(handles == handle)


def image_at(memory: Memory, handle: int, declared: ImageType, lane: int) -> Image:
    descriptor = memory.descriptors[handle & IMAGE_MASK]
    if descriptor.image is None:
        raise Fault(INVALID, lane, f"no image is bound to {descriptor.name}")
    view = descriptor.image.view
    if view.kind != declared.kind or (view.samples > 1 and not declared.multisampled):
        raise Fault(INVALID, lane, f"{descriptor.name} is used as a {declared.kind} image, but is a {view.kind} one")
    is_float = view.format.numeric == "float"
    if is_float != (declared.numeric == "float") or (declared.storage and declared.format not in (None, view.format)):
        used = declared.format or declared.numeric
        raise Fault(INVALID, lane, f"{descriptor.name} has the format `{view.format}`, but is declared as `{used}`")
    return descriptor.image


def sampler_at(memory: Memory, handle: int, lane: int) -> Sampler:
    descriptor = memory.descriptors[handle >> IMAGE_BITS]
    if descriptor.sampler is None:
        raise Fault(INVALID, lane, f"no sampler is bound to {descriptor.name}")
    return descriptor.sampler
