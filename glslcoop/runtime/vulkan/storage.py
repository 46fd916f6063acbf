"""Arrays on a Vulkan device, and the images that mirror them.

An array lies in a buffer. The first kernel that takes it as an image makes a *mirror*, a VkImage that lives as long as
the array. Texels are copied between the two only when the one that is needed is the older, so a chain of kernels on
images copies nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, TypeAlias

import numpy as np

from glslcoop.runtime.backend import Storage
from glslcoop.runtime.launch import Bytes, ImageView, Sampler
from glslcoop.runtime.vulkan.buffers import Memory, Region
from glslcoop.runtime.vulkan.images import Image, create_sampler
from glslcoop.runtime.vulkan.stream import Stream

# Takes an action that is to be done at a safe moment, which a finalizer's is not.
Later: TypeAlias = Callable[[Callable[[], object]], None]


class Heap:
    """The arrays, mirrors and samplers of one stream."""

    def __init__(self, stream: Stream, later: Later) -> None:
        self.stream = stream
        self.memory = Memory(stream)
        self.later = later
        self.mirrors: dict[object, Mirror] = {}
        self._samplers: dict[tuple[Sampler, bool], Any] = {}
        self._stacks: set[ExitStack] = set()
        self._lasting = self.new_stack()

    def allocate(self, size: int) -> VulkanStorage:
        return VulkanStorage(self, self.memory.allocate(size))

    def mirror(self, view: ImageView, levels: Sequence[VulkanStorage], usage: int) -> Mirror:
        places = tuple((each.whole, each.region.offset) for each in levels)
        key = view.format, view.kind, view.extent, view.layers, places
        if key not in self.mirrors:
            stack = self.new_stack()
            try:
                self.mirrors[key] = Mirror(key, Image(self.stream, stack, view, len(levels), usage), levels, stack)
            except BaseException:
                self.retire(stack)
                raise
        return self.mirrors[key]

    def sampler(self, sampler: Sampler, of_integers: bool) -> Any:
        key = sampler, of_integers
        if key not in self._samplers:
            self._samplers[key] = create_sampler(self.stream.device, self._lasting, *key)
        return self._samplers[key]

    def new_stack(self) -> ExitStack:
        """For Vulkan's objects, which `retire` destroys, or else `close`."""
        stack = ExitStack()
        self._stacks.add(stack)
        return stack

    def retire(self, stack: ExitStack) -> None:
        """As soon as no queued command needs its objects."""

        def destroy() -> None:
            self._stacks.discard(stack)
            stack.close()

        self.stream.defer(destroy)

    def close(self) -> None:
        while self._stacks:
            self._stacks.pop().close()
        self.memory.close()


class VulkanStorage(Storage):
    def __init__(self, heap: Heap, region: Region, whole: VulkanStorage | None = None) -> None:
        self.size = region.size
        self.region = region
        self._heap = heap
        self._whole = whole  # of which this is a part; only that one has the members below
        self.mirrors: list[Mirror] = []
        self.is_addressed = False
        self._texel_views: dict[tuple[int, int, int], tuple[Any, ExitStack]] = {}

    @property
    def whole(self) -> VulkanStorage:
        return self._whole or self

    def part(self, offset: int, size: int) -> VulkanStorage:
        return VulkanStorage(self._heap, self.region.part(offset, size), self.whole)

    def overlaps(self, other: VulkanStorage) -> bool:
        a, b = self.region, other.region
        return self.whole is other.whole and a.offset < b.offset + b.size and b.offset < a.offset + a.size

    def overlapping_mirrors(self) -> list[Mirror]:
        return [each for each in self.whole.mirrors if any(map(self.overlaps, each.levels))]

    def refresh(self) -> None:
        """Get what kernels wrote to its mirrors."""
        for mirror in self.overlapping_mirrors():
            mirror.flush()

    def mark_written(self) -> None:
        for mirror in self.overlapping_mirrors():
            mirror.is_older = True

    def write(self, data: Bytes) -> None:
        self.refresh()
        self.mark_written()
        self._heap.memory.write(self.region, data)

    def clear(self) -> None:
        if self._whole and (self.region.offset | self.size) % 4:  # a fill covers whole words
            self.write(np.zeros(self.size, np.uint8))
            return
        self.refresh()
        self.mark_written()
        self._heap.memory.clear(self.region)

    def read(self, into: Bytes) -> None:
        self.refresh()
        self._heap.memory.read(self.region, into)

    def address(self) -> int:
        self.whole.is_addressed = True
        return self.region.address

    def texel_view(self, format: int) -> Any:
        region, views = self.region, self.whole._texel_views
        key = format, region.offset, region.size
        if key not in views:
            stack, place = self._heap.new_stack(), {"offset": region.offset, "range": region.size}
            device = self._heap.stream.device
            views[key] = device.create("BufferView", stack, buffer=region.buffer.handle, format=format, **place), stack
        return views[key][0]

    def release(self) -> None:
        self._heap.later(self.free)

    def free(self) -> None:
        for mirror in list(self.mirrors):
            mirror.detach()
            self._heap.retire(self._heap.mirrors.pop(mirror.key).stack)
        for _, stack in self._texel_views.values():
            self._heap.retire(stack)
        self._heap.memory.free(self.region)


class Mirror:
    """Only one of a single level is ever written by a kernel."""

    def __init__(self, key: object, image: Image, levels: Sequence[VulkanStorage], stack: ExitStack) -> None:
        self.key = key
        self.image = image
        self.levels = levels
        self.stack = stack
        self.is_older = True  # than the buffer
        self.is_newer = False
        self._wholes = {each.whole for each in levels}
        for whole in self._wholes:
            whole.mirrors.append(self)

    def detach(self) -> None:
        for whole in self._wholes:
            whole.mirrors.remove(self)

    def flush(self) -> None:
        if self.is_newer:
            self.image.read(self.levels[0].region)
            self.is_newer = False

    def refresh(self) -> None:
        if self.is_older:
            for level in self.levels:
                level.refresh()
            self.image.write([each.region for each in self.levels])
            self.is_older = False

    def mark_written(self) -> None:
        self.is_newer = True
        for other in self.levels[0].overlapping_mirrors():
            other.is_older = other is not self
