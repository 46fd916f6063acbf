"""Images, their views, and samplers. Whatever its tiling, an image is its levels one after another, without gaps."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import accumulate

from glslcoop.devices.declarations import FormatFeature, Result
from glslcoop.devices.properties import Values
from glslcoop.emulator.device import Device
from glslcoop.emulator.marshalling import Record, command
from glslcoop.emulator.memory import HEAP_BYTES, Resource, Span, bind, requirements
from glslcoop.emulator.objects import Object, Refused, unsupported
from glslcoop.emulator.physical import PhysicalDevice
from glslcoop.runtime.launch import images
from glslcoop.runtime.launch.formats import BY_NUMBER, Format

REMAINING = (1 << 32) - 1  # levels or layers
STENCIL_ASPECT = 0x4
IMAGE_3D = 2
COPIED = FormatFeature.TRANSFER_SRC | FormatFeature.TRANSFER_DST
FILTERED = FormatFeature.SAMPLED_IMAGE_FILTER_LINEAR | FormatFeature.SAMPLED_IMAGE_FILTER_MINMAX
# These are past the 32 bits of the older structure, which drops them.
WITHOUT_FORMAT, COMPARED = (1 << 31) | (1 << 32), 1 << 33
USAGE_NEEDS = {0x1: COPIED, 0x2: COPIED, 0x4: FormatFeature.SAMPLED_IMAGE, 0x8: FormatFeature.STORAGE_IMAGE}


def format_of(number: int) -> Format:
    if number not in BY_NUMBER:
        raise unsupported(f"the format {number}", Result.ERROR_FORMAT_NOT_SUPPORTED)
    return BY_NUMBER[number]


class Image(Resource):
    def __init__(self, info: Record) -> None:
        if info.samples != 1:
            raise unsupported("images with several samples")
        self.format = format_of(info.format)
        self.extent = (info.extent.width, info.extent.height, info.extent.depth)
        self.layers: int = info.arrayLayers
        sizes = [self.layers * self.layer_size(level) for level in range(info.mipLevels)]
        *self.offsets, size = accumulate(sizes, initial=0)
        super().__init__(info, size)

    def layer_size(self, level: int) -> int:
        return math.prod(images.level_extent(self.extent, level)) * self.format.size

    def levels_in(self, subresources: Record) -> range:
        first, count = subresources.baseMipLevel, subresources.levelCount
        return range(first, len(self.offsets) if count == REMAINING else first + count)

    def level(self, level: int, subresources: Record) -> Span:
        """The layers that a range of subresources has of it."""
        if subresources.aspectMask == STENCIL_ASPECT and self.format.is_depth:
            raise unsupported("the stencil aspect of an image that also has depth")
        first, count, size = subresources.baseArrayLayer, subresources.layerCount, self.layer_size(level)
        count = self.layers - first if count == REMAINING else count
        return self.span.part(self.offsets[level] + first * size, count * size)


@dataclass(eq=False)
class View(Object):
    """Of an image, or of a buffer as texels."""

    value: images.ImageView
    levels: list[Span]


@dataclass(eq=False)
class Sampler(Object):
    value: images.Sampler


@command("vkGetPhysicalDeviceFormatProperties", "vkGetPhysicalDeviceFormatProperties2")
def format_properties(physical: PhysicalDevice, number: int) -> Values:
    if (format := BY_NUMBER.get(number)) is None:
        return {}
    image, buffer = COPIED | FormatFeature.SAMPLED_IMAGE, 0
    if format.numeric == "float":
        image |= FILTERED
    if format.is_depth:
        image |= COMPARED
    elif format.encoding != "srgb":
        image |= FormatFeature.STORAGE_IMAGE | WITHOUT_FORMAT
        buffer = FormatFeature.UNIFORM_TEXEL_BUFFER | FormatFeature.STORAGE_TEXEL_BUFFER | WITHOUT_FORMAT
    if format.channels == "r" and format.size >= 4:
        image |= FormatFeature.STORAGE_IMAGE_ATOMIC
        buffer |= FormatFeature.STORAGE_TEXEL_BUFFER_ATOMIC
    return {"linearTilingFeatures": image, "optimalTilingFeatures": image, "bufferFeatures": buffer}


@command("vkGetPhysicalDeviceImageFormatProperties")
def image_limits(physical: PhysicalDevice, number: int, kind: int, tiling: int, usage: int, flags: int) -> Values:
    has = format_properties(physical, number).get("optimalTilingFeatures", 0)
    if not has or any(usage & bit and not has & needed for bit, needed in USAGE_NEEDS.items()):
        raise Refused(Result.ERROR_FORMAT_NOT_SUPPORTED)
    side = int(physical.profile.limit(f"maxImageDimension{kind + 1}D"))
    return {
        **{name: side if axis <= kind else 1 for axis, name in enumerate(("width", "height", "depth"))},
        "maxMipLevels": side.bit_length(),
        "maxArrayLayers": 1 if kind == IMAGE_3D else physical.profile.limit("maxImageArrayLayers"),
        "sampleCounts": 1,
        "maxResourceSize": HEAP_BYTES,
    }


@command("vkGetPhysicalDeviceImageFormatProperties2")
def image_limits2(physical: PhysicalDevice, info: Record) -> Values:
    if (external := info.find("VkPhysicalDeviceExternalImageFormatInfo")) and external.handleType:
        raise Refused(Result.ERROR_FORMAT_NOT_SUPPORTED)
    return image_limits(physical, info.format, info.type, info.tiling, info.usage, info.flags)


@command("vkCreateImage")
def create_image(device: Device, info: Record) -> Image:
    return Image(info)


@command("vkGetImageMemoryRequirements2")
def image_requirements(device: Device, info: Record) -> Values:
    return requirements(device, info.image)


@command("vkGetDeviceImageMemoryRequirements")
def future_image_requirements(device: Device, info: Record) -> Values:
    return requirements(device, Image(info.pCreateInfo))


@command("vkBindImageMemory2")
def bind_images(device: Device, infos: list[Record]) -> None:
    for info in infos:
        bind(device, info.image, info.memory, info.memoryOffset)


@command("vkGetImageSubresourceLayout")
def subresource_layout(device: Device, image: Image, subresource: Record) -> Values:
    width, height, _ = images.level_extent(image.extent, subresource.mipLevel)
    size, row = image.layer_size(subresource.mipLevel), width * image.format.size
    offset = image.offsets[subresource.mipLevel] + subresource.arrayLayer * size
    return {"offset": offset, "size": size, "rowPitch": row, "depthPitch": row * height, "arrayPitch": size}


@command("vkCreateImageView")
def create_view(device: Device, info: Record) -> View:
    image: Image = info.image
    subresources, kind = info.subresourceRange, images.KINDS[info.viewType]
    if image.extent[2] > 1 and kind != "3d":
        raise unsupported("flat views of a 3D image")
    levels = [image.level(level, subresources) for level in image.levels_in(subresources)]
    chosen = info.components.values()
    value = images.ImageView(
        format_of(info.format),
        kind,
        images.level_extent(image.extent, subresources.baseMipLevel),
        tuple(level.data for level in levels),
        layers=len(levels[0].data) // image.layer_size(subresources.baseMipLevel),
        swizzle="".join(images.SWIZZLES[number - 1] if number else own for own, number in chosen.items()),
    )
    return View(value, levels)


@command("vkCreateBufferView")
def create_texel_buffer(device: Device, info: Record) -> View:
    format, span = format_of(info.format), info.buffer.span.part(info.offset, info.range)
    count = len(span.data) // format.size
    span = span.part(0, count * format.size)
    return View(images.ImageView(format, "buffer", (count, 1, 1), (span.data,)), [span])


@command("vkCreateSampler")
def create_sampler(device: Device, info: Record) -> Sampler:
    value = images.Sampler(
        filter=images.FILTERS[info.magFilter],
        min_filter=images.FILTERS[info.minFilter],
        mip_filter=images.FILTERS[info.mipmapMode],
        address=tuple(images.ADDRESS_MODES[getattr(info, f"addressMode{axis}")] for axis in "UVW"),
        compare=images.COMPARISONS[info.compareOp] if info.compareEnable else None,
        lod_bias=info.mipLodBias,
        min_lod=info.minLod,
        max_lod=min(info.maxLod, images.NO_LOD_CLAMP),
        unnormalized=bool(info.unnormalizedCoordinates),
    )
    if "clamp_to_border" in value.address_modes:  # otherwise the colour may be anything
        value = replace(value, border=images.BORDERS[info.borderColor // 2])
    if reduction := info.find("VkSamplerReductionModeCreateInfo"):
        value = replace(value, reduction=images.REDUCTIONS[reduction.reductionMode])
    return Sampler(value)
