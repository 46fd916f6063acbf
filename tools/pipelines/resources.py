"""What shaders are given, by binding in set 0. A plain array is a storage buffer, and gets what they write."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glslcoop.runtime.launch import Sampler
from glslcoop.runtime.vulkan.api import ffi, vk
from glslcoop.runtime.vulkan.buffers import Region
from glslcoop.runtime.vulkan.images import GENERAL, create_sampler
from pipelines.context import Array, Context, Members
from pipelines.images import Image
from pipelines.scenes import Instance, build_scene

ALL_STAGES = vk.VK_SHADER_STAGE_ALL


@dataclass
class Uniform:
    contents: Array


@dataclass
class Texture:
    """With a sampler that repeats, and that filters floats. Each level has the shape that `Image` describes."""

    levels: Sequence[Array]
    view: str = "2D"  # what follows VK_IMAGE_VIEW_TYPE_
    sparse: bool = False  # and wholly resident


@dataclass
class Scene:
    instances: Sequence[Instance]


Resource = Array | Uniform | Texture | Scene


class Bindings:
    def __init__(self, context: Context, resources: Mapping[int, Resource], push: bytes) -> None:
        self.context, self.push = context, np.frombuffer(push, np.uint8)
        self._storage: list[tuple[Region, Array]] = []
        entries, writes = [], []
        for binding, resource in resources.items():
            kind, write = self._describe(resource)
            common = {"descriptorType": getattr(vk, f"VK_DESCRIPTOR_TYPE_{kind}"), "descriptorCount": 1}
            entries.append({"binding": binding, "stageFlags": ALL_STAGES, **common})
            writes.append({"dstBinding": binding, **common, **write})
        layouts = [context.create("DescriptorSetLayout", pBindings=entries)]
        ranges = [{"stageFlags": ALL_STAGES, "size": len(push)}] if push else []
        self.layout = context.create("PipelineLayout", pSetLayouts=layouts, pPushConstantRanges=ranges)
        sizes = [{"type": each["descriptorType"], "descriptorCount": 1} for each in entries]
        pool = context.create("DescriptorPool", maxSets=1, pPoolSizes=sizes)
        self.sets, device = ffi.new("VkDescriptorSet*"), context.device.handle
        context.call("AllocateDescriptorSets", device, {"descriptorPool": pool, "pSetLayouts": layouts}, self.sets)
        writes = [{"dstSet": self.sets[0], **each} for each in writes]
        context.call("UpdateDescriptorSets", device, len(writes), writes, 0, None)

    def bind(self, point: int, pipeline: Any) -> Any:
        """The command buffer, ready to run the pipeline."""
        call, commands = self.context.call, self.context.stream.next()
        call("CmdBindPipeline", commands, point, pipeline)
        call("CmdBindDescriptorSets", commands, point, self.layout, 0, 1, self.sets, 0, None)
        if self.push.size:
            call("CmdPushConstants", commands, self.layout, ALL_STAGES, 0, self.push.size, self.push)
        return commands

    def read_back(self) -> None:
        for region, array in self._storage:
            self.context.download(region, array)

    def _describe(self, resource: Resource) -> tuple[str, Members]:
        """The type of its descriptor, and the members that write it."""
        context = self.context
        match resource:
            case Uniform(contents):
                return "UNIFORM_BUFFER", {"pBufferInfo": _range(context.upload(contents))}
            case Texture():
                return "COMBINED_IMAGE_SAMPLER", {"pImageInfo": self._texture(resource)}
            case Scene(instances):
                top = [build_scene(context, instances)]
                write = context.structure("WriteDescriptorSetAccelerationStructureKHR", pAccelerationStructures=top)
                return "ACCELERATION_STRUCTURE_KHR", {"pNext": write}
        self._storage.append((context.upload(resource), resource))
        return "STORAGE_BUFFER", {"pBufferInfo": _range(self._storage[-1][0])}

    def _texture(self, texture: Texture) -> Members:
        base, usage = texture.levels[0], vk.VK_IMAGE_USAGE_SAMPLED_BIT
        image = Image(
            self.context, base.shape, base.dtype, usage, texture.view, len(texture.levels), sparse=texture.sparse
        )
        image.write(texture.levels)
        integers = base.dtype.kind != "f"
        how = Sampler(filter="nearest" if integers else "linear", compare="less" if image.is_depth else None)
        sampler = create_sampler(self.context.device, self.context.cleanup, how, integers)
        return {"sampler": sampler, "imageView": image.view, "imageLayout": GENERAL}


def _range(region: Region) -> Members:
    return {"buffer": region.buffer.handle, "offset": region.offset, "range": region.size}
