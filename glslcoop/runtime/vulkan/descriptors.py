"""The layout of a kernel's descriptors, and the sets that hold them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.vulkan.api import driver_errors, ffi, lib, vk
from glslcoop.runtime.vulkan.device import LogicalDevice

POOL_CALLS = 32  # a descriptor pool has the sets for this many calls
BUFFERS, IMAGES = ("pBufferInfo", "VkDescriptorBufferInfo[]"), ("pImageInfo", "VkDescriptorImageInfo[]")
TEXELS = ("pTexelBufferView", "VkBufferView[]")
# For each kind: the member that writes it with that member's type, and the limits `maxPerStageDescriptor...` on it.
KINDS = {
    "storage_buffer": (BUFFERS, ["StorageBuffers"]),
    "uniform_buffer": (BUFFERS, ["UniformBuffers"]),
    "sampler": (IMAGES, ["Samplers"]),
    "combined_image_sampler": (IMAGES, ["Samplers", "SampledImages"]),
    "sampled_image": (IMAGES, ["SampledImages"]),
    "storage_image": (IMAGES, ["StorageImages"]),
    "uniform_texel_buffer": (TEXELS, ["SampledImages"]),
    "storage_texel_buffer": (TEXELS, ["StorageImages"]),
}
TYPES = {kind: getattr(vk, f"VK_DESCRIPTOR_TYPE_{kind.upper()}") for kind in KINDS}


class Descriptors(NamedTuple):
    """Those of one binding."""

    set: int
    binding: int
    kind: str
    length: int


class Layout:
    def __init__(
        self, device: LogicalDevice, bindings: Sequence[Descriptors], push_size: int, stage: int, cleanup: ExitStack
    ) -> None:
        _require_limits(device, bindings)
        self._device = device
        self._bindings = bindings
        self._cleanup = cleanup
        self._spare_sets: list[Any] = []
        count = max((each.set + 1 for each in bindings), default=0)
        self._set_layouts = [self._set_layout(index, stage) for index in range(count)]
        ranges = [vk.VkPushConstantRange(stage, 0, push_size)] if push_size else []
        self.handle = device.create(
            "PipelineLayout", cleanup, pSetLayouts=self._set_layouts, pPushConstantRanges=ranges
        )

    def _set_layout(self, index: int, stage: int) -> Any:
        entries = [
            vk.VkDescriptorSetLayoutBinding(each.binding, TYPES[each.kind], each.length, stage)
            for each in self._bindings
            if each.set == index
        ]
        return self._device.create("DescriptorSetLayout", self._cleanup, pBindings=entries)

    def describe(self, contents: Sequence[list[Any]]) -> Any:
        """Descriptor sets with these contents, which go with the bindings. None if there are no bindings."""
        if not self._bindings:
            return None
        if not self._spare_sets:
            self._allocate_sets()
        sets, writes = self._spare_sets.pop(), []
        for each, items in zip(self._bindings, contents, strict=True):
            member, type = KINDS[each.kind][0]
            writes.append(
                {
                    "sType": vk.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                    "dstSet": sets[each.set],
                    "dstBinding": each.binding,
                    "descriptorCount": each.length,
                    "descriptorType": TYPES[each.kind],
                    member: ffi.new(type, items),
                }
            )
        array = ffi.new("VkWriteDescriptorSet[]", writes)
        lib.vkUpdateDescriptorSets(self._device.handle, len(writes), array, 0, ffi.NULL)
        return sets

    def recycle(self, sets: Any) -> None:
        """Take back what `describe` gave, once no queued command uses it."""
        if sets is not None:
            self._spare_sets.append(sets)

    def _allocate_sets(self) -> None:
        device, count = self._device, len(self._set_layouts)
        totals = Counter(TYPES[each.kind] for each in self._bindings for _ in range(each.length))
        sizes = [vk.VkDescriptorPoolSize(type, total * POOL_CALLS) for type, total in totals.items()]
        pool = device.create("DescriptorPool", self._cleanup, maxSets=count * POOL_CALLS, pPoolSizes=sizes)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=self._set_layouts * POOL_CALLS)
        with driver_errors(f"allocating descriptors on `{device.profile.name}`"):
            sets = list(vk.vkAllocateDescriptorSets(device.handle, info))
        self._spare_sets += [ffi.new("VkDescriptorSet[]", sets[at : at + count]) for at in range(0, len(sets), count)]


def _require_limits(device: LogicalDevice, bindings: Sequence[Descriptors]) -> None:
    """The device check cannot know the length of an array without a size."""
    counts = Counter(limit for each in bindings for limit in KINDS[each.kind][1] * each.length)
    for limit, count in counts.items():
        if count > (most := device.limit(f"maxPerStageDescriptor{limit}")):
            words = limit.replace("Buffers", " buffers").replace("Images", " images").lower()
            raise RunError(f"the kernel has {count} {words}, but `{device.profile.name}` allows {most}")
