"""A call's arrays and images in device memory, and the descriptors that point to them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from glslcoop.runtime.backend import Image, Operand
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.bindings import Slot
from glslcoop.runtime.host.specialized import Arguments
from glslcoop.runtime.launch import ImageView, Sampler
from glslcoop.runtime.vulkan.api import ffi, vk
from glslcoop.runtime.vulkan.images import GENERAL, format_features
from glslcoop.runtime.vulkan.placement import Placement, arrange
from glslcoop.runtime.vulkan.storage import Heap, Mirror, VulkanStorage

SAMPLED, STORAGE = vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT, vk.VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT
LINEAR = vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT
FEATURES = {  # that a format needs, by the kind of descriptor
    "combined_image_sampler": SAMPLED,
    "sampled_image": SAMPLED,
    "storage_image": STORAGE,
    "uniform_texel_buffer": vk.VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT,
    "storage_texel_buffer": vk.VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT,
}
USAGES = {SAMPLED: vk.VK_IMAGE_USAGE_SAMPLED_BIT, STORAGE: vk.VK_IMAGE_USAGE_STORAGE_BIT}
BUFFER_WORDS = {"storage_buffer": "Storage", "uniform_buffer": "Uniform"}  # in the names of limits
Place = VulkanStorage | Placement


class Operands:
    """Arrays that are not resident get one piece of memory together, for as long as the call lives."""

    def __init__(self, heap: Heap, slots: Sequence[Slot], arguments: Arguments, uses_addresses: bool) -> None:
        self._heap, self._device = heap, heap.stream.device
        self._resources = arguments.resources
        self._uses_addresses = uses_addresses
        self._placements: list[Placement] = []
        self._read: list[VulkanStorage | Mirror] = []
        self._written: dict[VulkanStorage | Mirror, str] = {}  # with their names
        places = [self._places(slot) for slot in slots]
        targets = [self._place(each.name, each.target, True, 1) for each in arguments.pointers]
        self._arena = heap.allocate(arrange(self._placements)) if self._placements else None
        try:
            for pointer, target in zip(arguments.pointers, targets, strict=True):
                address = self._use(pointer.name, self._storage(target), True).region.address.to_bytes(8, "little")
                pointer.holder[pointer.offset : pointer.offset + 8] = np.frombuffer(address, np.uint8)
            for each in self._placements:
                self._storage(each).write(each.data)
            self.descriptors = [self._descriptors(slot, each) for slot, each in zip(slots, places, strict=True)]
            self._require_separate_images()
        except BaseException:
            self.close()
            raise

    def synchronize(self) -> None:
        """Before a dispatch: bring each buffer and image up to date, and note which ones it will change."""
        addressed = []
        if self._uses_addresses:
            addressed = [each for mirror in self._heap.mirrors.values() for each in mirror.levels]
            addressed = [each for each in addressed if each.whole.is_addressed]
        for each in (*self._read, *addressed):
            each.refresh()
        for each in (*addressed, *self._written):
            each.mark_written()

    def read_back(self) -> None:
        """All or nothing: no array of the caller's changes until the last one has arrived."""
        results = [(each, np.empty_like(each.data)) for each in self._placements if each.written]
        for each, result in results:
            self._storage(each).read(result)
        for each, result in results:
            each.data[:] = result

    def close(self) -> None:
        if self._arena:
            self._arena.free()

    def _places(self, slot: Slot) -> list[list[Place]]:
        """For each descriptor: its buffer, or the levels of its image."""
        name, device = str(slot), self._device
        if word := BUFFER_WORDS.get(slot.kind):
            operands = self._resources.buffers[slot.key]
            size, largest = max(each.size for each in operands), device.limit(f"max{word}BufferRange")
            if size > largest:
                raise RunError(
                    f"the array for {slot} has {size} bytes, but `{device.profile.name}` binds at most {largest}"
                )
            alignment = device.limit(f"min{word}BufferOffsetAlignment")
            return [[self._place(name, each, slot.written, alignment)] for each in operands]
        return [
            [self._place(name, level, slot.written, self._alignment(view)) for level in levels]
            for view, levels in self._resources.images.get(slot.key, ())
        ]

    def _alignment(self, view: ImageView) -> int:
        if view.kind == "buffer":
            return self._device.limit("minTexelBufferOffsetAlignment")
        return math.lcm(view.format.size, 4 if view.format.is_depth else 1)

    def _place(self, name: str, operand: Operand, written: bool, alignment: int) -> Place:
        if isinstance(operand, np.ndarray):
            self._placements.append(Placement(name, operand, written and operand.flags.writeable, alignment))
            return self._placements[-1]
        assert isinstance(operand, VulkanStorage)
        if operand.region.offset % alignment:
            raise RunError(
                f"the array for {name} begins {operand.region.offset - operand.whole.region.offset} bytes into "
                f"another, but `{self._device.profile.name}` needs a multiple of {alignment}"
            )
        return operand

    def _storage(self, place: Place) -> VulkanStorage:
        if isinstance(place, VulkanStorage):
            return place
        assert self._arena
        return self._arena.part(place.offset, place.data.size)

    def _use(self, name: str, used: Any, written: bool) -> Any:
        self._read.append(used)
        if written:
            self._written[used] = name
        return used

    def _descriptors(self, slot: Slot, places: list[list[Place]]) -> list[Any]:
        storages = [list(map(self._storage, each)) for each in places]
        if slot.kind in BUFFER_WORDS:
            regions = [self._use(str(slot), each, slot.written).region for (each,) in storages]
            return [(each.buffer.handle, each.offset, each.size) for each in regions]
        samplers = self._resources.samplers.get(slot.key)
        if slot.kind == "sampler":
            assert samplers
            return [{"sampler": self._heap.sampler(each, False)} for each in samplers]
        images = zip_longest(self._resources.images[slot.key], storages, samplers or ())
        return [self._image_descriptor(slot, *each) for each in images]

    def _image_descriptor(self, slot: Slot, image: Image, levels: list[VulkanStorage], sampler: Sampler | None) -> Any:
        view, features = image.view, format_features(self._device, image.view)
        self._require_support(slot, view, sampler, features)
        if view.kind == "buffer":
            return self._use(str(slot), levels[0], slot.written).texel_view(view.format.number)
        usage = sum(bit for feature, bit in USAGES.items() if features & feature)
        mirror = self._use(str(slot), self._heap.mirror(view, levels, usage), slot.written)
        return {
            "sampler": self._heap.sampler(sampler, view.format.numeric != "float") if sampler else ffi.NULL,
            "imageView": mirror.image.view(view.kind, "rgba" if slot.kind == "storage_image" else view.swizzle),
            "imageLayout": GENERAL,
        }

    def _require_support(self, slot: Slot, view: ImageView, sampler: Sampler | None, features: int) -> None:
        name = self._device.profile.name
        if any(each.multisampled for each in slot.image_types):
            raise RunError(f"{slot} is multisampled, and Vulkan cannot copy an array into such an image; use the CPU")
        if not features & FEATURES[slot.kind]:
            raise RunError(f"`{name}` has no {slot.kind.replace('_', ' ')}s of the format `{view.format}`, for {slot}")
        filters = (sampler.filter, sampler.minification, sampler.between_levels) if sampler else ()
        if sampler and "linear" in filters and not sampler.compare and not features & LINEAR:
            raise RunError(f'`{name}` cannot filter the format `{view.format}`; give {slot} `filter="nearest"`')
        if view.kind == "buffer" and view.extent[0] > (most := self._device.limit("maxTexelBufferElements")):
            raise RunError(f"the array for {slot} has {view.extent[0]} texels, but `{name}` binds at most {most}")

    def _require_separate_images(self) -> None:
        """A mirror is copied back as a whole, over whatever else the kernel wrote there."""
        for mirror, name in self._written.items():
            if isinstance(mirror, Mirror):
                for other, other_name in self._written.items():
                    storage = other.levels[0] if isinstance(other, Mirror) else other
                    if other is not mirror and storage.overlaps(mirror.levels[0]):
                        raise RunError(
                            f"{name} and {other_name} share memory and may both be written, "
                            "which on Vulkan takes two images of one format and size"
                        )
