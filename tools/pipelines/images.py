"""Images. Each has the general layout all its life."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glslcoop.runtime.vulkan.api import ffi, vk
from glslcoop.runtime.vulkan.buffers import Region, memory_type
from pipelines.context import Array, Context, Members

GENERAL = vk.VK_IMAGE_LAYOUT_GENERAL
TRANSFER = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
SPARSE = vk.VK_IMAGE_CREATE_SPARSE_BINDING_BIT | vk.VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT
NUMBERS = {"f": "SFLOAT", "i": "SINT", "u": "UINT"}


def format_of(dtype: DTypeLike, components: int) -> Any:
    number = np.dtype(dtype)
    channels = "".join(f"{channel}{number.itemsize * 8}" for channel in "RGBA"[:components])
    return getattr(vk, f"VK_FORMAT_{channels}_{NUMBERS[number.kind]}")


class Image:
    """`shape` is (layers, depth, height, width, components). A single component makes it a depth image."""

    def __init__(
        self,
        context: Context,
        shape: Sequence[int],
        dtype: DTypeLike,
        usage: int,
        view: str = "2D",
        levels: int = 1,
        samples: int = 1,
        sparse: bool = False,
    ) -> None:
        self.context, self.shape, self.dtype = context, shape, np.dtype(dtype)
        self.is_depth = shape[-1] == 1
        self.format = vk.VK_FORMAT_D32_SFLOAT if self.is_depth else format_of(dtype, shape[-1])
        self.aspect = vk.VK_IMAGE_ASPECT_DEPTH_BIT if self.is_depth else vk.VK_IMAGE_ASPECT_COLOR_BIT
        self.handle = context.create(
            "Image",
            flags=(vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT if "CUBE" in view else 0) | (SPARSE if sparse else 0),
            imageType=getattr(vk, f"VK_IMAGE_TYPE_{'2D' if 'CUBE' in view else view[:2]}"),
            format=self.format,
            extent=_extent(shape),
            mipLevels=levels,
            arrayLayers=shape[0],
            samples=samples,
            usage=usage | TRANSFER,
        )
        self._bind_memory(sparse)
        whole = {"aspectMask": self.aspect, "levelCount": levels, "layerCount": shape[0]}
        kind = getattr(vk, f"VK_IMAGE_VIEW_TYPE_{view}")
        self.view = context.create(
            "ImageView", image=self.handle, viewType=kind, format=self.format, subresourceRange=whole
        )
        change = {"newLayout": GENERAL, "image": self.handle, "subresourceRange": whole}
        stages = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        context.call("CmdPipelineBarrier", context.stream.next(), stages, stages, 0, 0, None, 0, None, 1, change)

    def write(self, level: int, texels: Array) -> None:
        region = self.context.upload(texels)
        commands, copy = self.context.stream.next(), self._copy(region, level, texels.shape)
        self.context.call("CmdCopyBufferToImage", commands, region.buffer.handle, self.handle, GENERAL, 1, copy)

    def read(self) -> Array:
        texels = np.empty(self.shape, self.dtype)
        region = self.context.allocate(texels.nbytes)
        commands, copy = self.context.stream.next(), self._copy(region, 0, self.shape)
        self.context.call("CmdCopyImageToBuffer", commands, self.handle, GENERAL, region.buffer.handle, 1, copy)
        self.context.download(region, texels)
        return texels

    def _copy(self, region: Region, level: int, shape: Sequence[int]) -> Members:
        layers = {"aspectMask": self.aspect, "mipLevel": level, "layerCount": shape[0]}
        return {"bufferOffset": region.offset, "imageSubresource": layers, "imageExtent": _extent(shape)}

    def _bind_memory(self, sparse: bool) -> None:
        context, device, memory = self.context, self.context.device, ffi.new("VkDeviceMemory*")
        needs = vk.vkGetImageMemoryRequirements(device.handle, self.handle)
        info = {"allocationSize": needs.size, "memoryTypeIndex": memory_type(device, needs.memoryTypeBits, False)}
        context.call("AllocateMemory", device.handle, info, None, memory)
        context.cleanup.callback(context.call, "FreeMemory", device.handle, memory[0], None)
        if sparse:
            whole = {"image": self.handle, "pBinds": [{"size": needs.size, "memory": memory[0]}]}
            context.call("QueueBindSparse", context.stream.queue.handle, 1, {"pImageOpaqueBinds": [whole]}, ffi.NULL)
            context.call("QueueWaitIdle", context.stream.queue.handle)
        else:
            context.call("BindImageMemory", device.handle, self.handle, memory[0], 0)


def _extent(shape: Sequence[int]) -> Members:
    return {"depth": shape[1], "height": shape[2], "width": shape[3]}
