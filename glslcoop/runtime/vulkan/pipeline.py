"""The compute pipeline of a kernel, and its descriptor sets."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import accumulate
from typing import Any, NamedTuple

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.specialized import Specialized
from glslcoop.runtime.vulkan.api import driver_errors, ffi, lib, vk
from glslcoop.runtime.vulkan.buffers import Region
from glslcoop.runtime.vulkan.device import LogicalDevice

COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
REQUIRE_FULL_SUBGROUPS = 0x2  # the package has no value for this bit
POOL_CALLS = 32  # a descriptor pool has the sets for this many calls


class Descriptors(NamedTuple):
    """Those of one binding."""

    set: int
    binding: int
    type: int
    length: int


class Pipeline:
    def __init__(
        self, device: LogicalDevice, shader: Specialized, bindings: Sequence[Descriptors], cleanup: ExitStack
    ) -> None:
        self.device = device
        self.bindings = bindings
        self._cleanup = cleanup
        self._spare_sets: list[Any] = []
        self.set_layouts = [self._set_layout(index) for index in range(max((b.set + 1 for b in bindings), default=0))]
        ranges = [vk.VkPushConstantRange(COMPUTE, 0, shader.push_size)] if shader.push_size else []
        self.layout = device.create("PipelineLayout", cleanup, pSetLayouts=self.set_layouts, pPushConstantRanges=ranges)

        # The package does not keep a nested structure alive, so each has a variable until the pipeline is made.
        constants = shader.constants
        data = b"".join(constants.values())
        places = zip(constants.items(), accumulate(map(len, constants.values()), initial=0), strict=False)
        entries = [vk.VkSpecializationMapEntry(id, offset, len(value)) for (id, value), offset in places]
        spec = vk.VkSpecializationInfo(pMapEntries=entries, dataSize=len(data), pData=ffi.from_buffer(data))
        size = _required_subgroup_size(device, shader)
        required = vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo(requiredSubgroupSize=size)
        stage = vk.VkPipelineShaderStageCreateInfo(
            pNext=required if size else None,
            flags=stage_flags(device, shader),
            stage=COMPUTE,
            module=device.create("ShaderModule", cleanup, codeSize=len(shader.binary), pCode=shader.binary),
            pName=shader.reflection.entry_point,
            pSpecializationInfo=spec,
        )
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
        with driver_errors(f"building the kernel for `{device.profile.name}`"):
            self.handle = vk.vkCreateComputePipelines(device.handle, None, 1, [info], None)[0]
        cleanup.callback(vk.vkDestroyPipeline, device.handle, self.handle, None)

    def _set_layout(self, index: int) -> Any:
        entries = [
            vk.VkDescriptorSetLayoutBinding(each.binding, each.type, each.length, COMPUTE)
            for each in self.bindings
            if each.set == index
        ]
        return self.device.create("DescriptorSetLayout", self._cleanup, pBindings=entries)

    def describe(self, regions: Sequence[Sequence[Region]]) -> Any:
        """Descriptor sets that point to `regions`, which go with `bindings`. None if there are no bindings."""
        if not self.bindings:
            return None
        if not self._spare_sets:
            self._allocate_sets()
        sets = self._spare_sets.pop()
        infos = [
            ffi.new("VkDescriptorBufferInfo[]", [(each.buffer.handle, each.offset, each.size) for each in binding])
            for binding in regions
        ]
        writes = [
            {
                "sType": vk.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                "dstSet": sets[each.set],
                "dstBinding": each.binding,
                "descriptorCount": each.length,
                "descriptorType": each.type,
                "pBufferInfo": info,
            }
            for each, info in zip(self.bindings, infos, strict=True)
        ]
        lib.vkUpdateDescriptorSets(
            self.device.handle, len(writes), ffi.new("VkWriteDescriptorSet[]", writes), 0, ffi.NULL
        )
        return sets

    def recycle(self, sets: Any) -> None:
        """Take back what `describe` gave, once no queued command uses it."""
        if sets is not None:
            self._spare_sets.append(sets)

    def _allocate_sets(self) -> None:
        count = len(self.set_layouts)
        totals = Counter(each.type for each in self.bindings for _ in range(each.length))
        sizes = [vk.VkDescriptorPoolSize(type, total * POOL_CALLS) for type, total in totals.items()]
        pool = self.device.create("DescriptorPool", self._cleanup, maxSets=count * POOL_CALLS, pPoolSizes=sizes)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=self.set_layouts * POOL_CALLS)
        with driver_errors(f"allocating descriptors on `{self.device.profile.name}`"):
            sets = list(vk.vkAllocateDescriptorSets(self.device.handle, info))
        self._spare_sets += [ffi.new("VkDescriptorSet[]", sets[at : at + count]) for at in range(0, len(sets), count)]


def _required_subgroup_size(device: LogicalDevice, shader: Specialized) -> int:
    """The size to ask the driver for, or 0 if there is no need to."""
    profile, size = device.profile, shader.subgroup_size
    low, high = profile.min_subgroup_size, profile.max_subgroup_size
    if not size or size == low == high:
        return 0
    if not device.limit("requiredSubgroupSizeStages") & COMPUTE:
        raise RunError(f"`{profile.name}` does not let a kernel choose its subgroup size; leave out `subgroup_size`")
    if not low <= size <= high:
        offered = f"{low} to {high}" if low < high else low
        raise RunError(f"`{profile.name}` has subgroups of {offered} invocations, not of {size}")
    most = device.limit("maxComputeWorkgroupSubgroups")
    if math.prod(shader.workgroup_size) > size * most:
        raise RunError(f"on `{profile.name}` a workgroup has at most {most} subgroups; with {size} each it needs more")
    return size


def stage_flags(device: LogicalDevice, shader: Specialized) -> int:
    """Cooperative matrices need full subgroups, which before SPIR-V 1.6 the host has to ask for."""
    reflection, size = shader.reflection, shader.subgroup_size or device.profile.subgroup_size
    if not reflection.matrix_types and not reflection.required_subgroup_size:
        return 0
    if shader.workgroup_size[0] % size:
        raise RunError(
            f"cooperative matrices need whole subgroups, but `local_size_x` is {shader.workgroup_size[0]} "
            f"and a subgroup on `{device.profile.name}` has {size} invocations"
        )
    return REQUIRE_FULL_SUBGROUPS if reflection.needs_full_subgroups or reflection.required_subgroup_size else 0
