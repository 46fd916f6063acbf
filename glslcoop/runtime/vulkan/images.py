"""Vulkan's images and samplers. An image has the general layout all its life."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from typing import Any

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.launch.formats import Format
from glslcoop.runtime.launch.images import (
    ADDRESS_MODES,
    BORDERS,
    COMPARISONS,
    FILTERS,
    KINDS,
    REDUCTIONS,
    SWIZZLES,
    ImageView,
    Sampler,
    level_extent,
)
from glslcoop.runtime.vulkan.api import driver_errors, ffi, lib, vk
from glslcoop.runtime.vulkan.buffers import Region, memory_type
from glslcoop.runtime.vulkan.device import LogicalDevice
from glslcoop.runtime.vulkan.stream import ALL_COMMANDS, Stream
from glslcoop.runtime.vulkan.structures import Chained, Members, call, convert

GENERAL = vk.VK_IMAGE_LAYOUT_GENERAL
TRANSFER = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
SPARSE = vk.VK_IMAGE_CREATE_SPARSE_BINDING_BIT | vk.VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT
IMAGE_TYPES = {"1d": vk.VK_IMAGE_TYPE_1D, "1d_array": vk.VK_IMAGE_TYPE_1D, "3d": vk.VK_IMAGE_TYPE_3D}  # or else 2D


class Image:
    """A VkImage like `view`, whose contents are undefined."""

    def __init__(
        self, stream: Stream, cleanup: ExitStack, view: ImageView, levels: int, usage: int, sparse: bool = False
    ) -> None:
        self._stream, self._cleanup, self._like = stream, cleanup, view
        self._views: dict[tuple[str, str], Any] = {}
        device, format = stream.device, view.format
        self._aspect = _aspect(format)
        self._whole = {"aspectMask": self._aspect, "levelCount": levels, "layerCount": view.layers}
        flags = vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT if view.kind.startswith("cube") else 0
        description = {
            "flags": flags | (SPARSE if sparse else 0),
            "imageType": IMAGE_TYPES.get(view.kind, vk.VK_IMAGE_TYPE_2D),
            "format": format.number,
            "usage": usage | TRANSFER,
        }
        _require_size(device, view, description)
        sizes = {"extent": view.extent, "mipLevels": levels, "arrayLayers": view.layers, "samples": view.samples}
        self.handle = device.create("Image", cleanup, **description, **sizes, **device.sharing)
        self._bind_memory(sparse)
        aspects = self._aspect | (vk.VK_IMAGE_ASPECT_STENCIL_BIT if format.name.endswith("s8_uint") else 0)
        change = {
            "newLayout": GENERAL,
            "srcQueueFamilyIndex": vk.VK_QUEUE_FAMILY_IGNORED & 0xFFFFFFFF,
            "dstQueueFamilyIndex": vk.VK_QUEUE_FAMILY_IGNORED & 0xFFFFFFFF,
            "image": self.handle,
            "subresourceRange": self._whole | {"aspectMask": aspects},
        }
        call(device, "CmdPipelineBarrier", stream.next(), ALL_COMMANDS, ALL_COMMANDS, 0, 0, None, 0, None, 1, change)

    def view(self, kind: str, swizzle: str = "rgba") -> Any:
        if (kind, swizzle) not in self._views:
            self._views[kind, swizzle] = self._stream.device.create(
                "ImageView",
                self._cleanup,
                image=self.handle,
                viewType=KINDS.index(kind),
                format=self._like.format.number,
                components=[1 + SWIZZLES.index(each) for each in swizzle],
                subresourceRange=self._whole,
            )
        return self._views[kind, swizzle]

    def write(self, levels: Sequence[Region]) -> None:
        # A queue that only computes cannot copy into depth or stencil.
        is_colour = self._aspect == vk.VK_IMAGE_ASPECT_COLOR_BIT
        with nullcontext(self._stream) if is_colour else self._stream.on_graphics_queue() as stream:
            for level, region in enumerate(levels):
                copy = self._copy(region, level)
                lib.vkCmdCopyBufferToImage(stream.next(), region.buffer.handle, self.handle, GENERAL, 1, copy)

    def read(self, into: Region) -> None:
        """The first level."""
        copy = self._copy(into, 0)
        lib.vkCmdCopyImageToBuffer(self._stream.next(), self.handle, GENERAL, into.buffer.handle, 1, copy)

    def _copy(self, region: Region, level: int) -> Any:
        layers = {"aspectMask": self._aspect, "mipLevel": level, "layerCount": self._like.layers}
        extent = level_extent(self._like.extent, level)
        copy = {"bufferOffset": region.offset, "imageSubresource": layers, "imageExtent": extent}
        return ffi.new("VkBufferImageCopy*", copy)

    def _bind_memory(self, sparse: bool) -> None:
        device, queue = self._stream.device, self._stream.queue
        needs = vk.vkGetImageMemoryRequirements(device.handle, self.handle)
        index = memory_type(device, needs.memoryTypeBits, False)
        with driver_errors(f"allocating an image of {needs.size:,} bytes on `{device.profile.name}`"):
            info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=index)
            memory = vk.vkAllocateMemory(device.handle, info, None)
        self._cleanup.callback(vk.vkFreeMemory, device.handle, memory, None)
        if sparse:  # and wholly resident
            whole = {"image": self.handle, "pBinds": [{"size": needs.size, "memory": memory}]}
            call(device, "QueueBindSparse", queue.handle, 1, {"pImageOpaqueBinds": [whole]}, ffi.NULL)
            call(device, "QueueWaitIdle", queue.handle)
        else:
            call(device, "BindImageMemory", device.handle, self.handle, memory, 0)


def _aspect(format: Format) -> int:
    if format.is_depth:
        return int(vk.VK_IMAGE_ASPECT_DEPTH_BIT)
    return int(vk.VK_IMAGE_ASPECT_STENCIL_BIT if format.channels == "s" else vk.VK_IMAGE_ASPECT_COLOR_BIT)


def _require_size(device: LogicalDevice, view: ImageView, description: Members) -> None:
    most, name = ffi.new("VkImageFormatProperties*"), device.profile.name
    format, type, usage, flags = (description[each] for each in ("format", "imageType", "usage", "flags"))
    tiling = vk.VK_IMAGE_TILING_OPTIMAL
    if lib.vkGetPhysicalDeviceImageFormatProperties(device.physical, format, type, tiling, usage, flags, most):
        raise RunError(f"`{name}` has no {view.kind} images of the format `{view.format}`")
    limits = most.maxExtent.width, most.maxExtent.height, most.maxExtent.depth, most.maxArrayLayers
    if any(side > limit for side, limit in zip((*view.extent, view.layers), limits, strict=True)):
        raise RunError(
            f"the width, height, depth and layers of an image are {(*view.extent, view.layers)}, "
            f"but `{name}` allows at most {limits}"
        )


def format_features(device: LogicalDevice, view: ImageView) -> int:
    """`VkFormatFeatureFlags`."""
    properties = ffi.new("VkFormatProperties*")
    lib.vkGetPhysicalDeviceFormatProperties(device.physical, view.format.number, properties)
    return int(properties.bufferFeatures if view.kind == "buffer" else properties.optimalTilingFeatures)


def create_sampler(device: LogicalDevice, cleanup: ExitStack, sampler: Sampler, of_integers: bool) -> Any:
    name, most = device.profile.name, device.profile.limits["maxSamplerLodBias"]
    assert isinstance(most, int | float)
    if abs(sampler.lod_bias) > most:
        raise RunError(f"`lod_bias` is {sampler.lod_bias}, but `{name}` allows at most {most}")
    reduces = sampler.reduction != "weighted_average"
    needs = {"samplerFilterMinmax": reduces, "samplerMirrorClampToEdge": ADDRESS_MODES[-1] in sampler.address_modes}
    for feature, needed in needs.items():
        if needed and feature not in device.features:
            raise RunError(f"a sampler needs the feature `{feature}`, which `{name}` lacks")
    members = {
        "magFilter": FILTERS.index(sampler.filter),
        "minFilter": FILTERS.index(sampler.minification),
        "compareEnable": sampler.compare is not None,
        "compareOp": COMPARISONS.index(sampler.compare or "never"),
        "borderColor": 2 * BORDERS.index(sampler.border) + of_integers,
        "unnormalizedCoordinates": sampler.unnormalized,
        "mipLodBias": sampler.lod_bias,
    }
    for axis, mode in zip("UVW", sampler.address_modes, strict=True):
        members[f"addressMode{axis}"] = ADDRESS_MODES.index(mode)
    if not sampler.unnormalized:
        members |= {
            "mipmapMode": FILTERS.index(sampler.between_levels),
            "minLod": sampler.min_lod,
            "maxLod": sampler.max_lod,
        }
    alive: list[Any] = []
    reduction = Chained("SamplerReductionModeCreateInfo", {"reductionMode": REDUCTIONS.index(sampler.reduction)})
    return device.create("Sampler", cleanup, pNext=convert(None, reduction, alive) if reduces else None, **members)
