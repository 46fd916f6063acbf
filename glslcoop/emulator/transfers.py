"""The commands that copy, fill and convert. A copy hands on which bytes are undefined, and is no use of them."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glslcoop.devices.declarations import CooperativeVectorMatrixLayout, Result
from glslcoop.emulator.channel import channel
from glslcoop.emulator.commands import CommandBuffer
from glslcoop.emulator.device import Device, Queue
from glslcoop.emulator.images import Image
from glslcoop.emulator.marshalling import Record, bytes_at, command
from glslcoop.emulator.memory import WHOLE_SIZE, Buffer, Span, span_at
from glslcoop.emulator.ordering import TRANSFER, Access
from glslcoop.runtime.launch import Bytes
from glslcoop.runtime.launch.images import level_extent
from glslcoop.runtime.launch.texels import component_dtype, encode
from glslcoop.runtime.resident.matrices import MatrixForm, rounded
from glslcoop.spec.cooperative import COMPONENT_TYPES


class Box(NamedTuple):
    """Some bytes of a span, as NumPy would stride through them. The last axis has no gaps."""

    span: Span
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def of(self, array: Bytes) -> Bytes:
        return as_strided(array, self.shape, self.strides)

    def access(self, writes: bool, command: str) -> Access:
        size, mask = self.span.end - self.span.start, None
        if size != np.prod(self.shape):
            mask = np.zeros(size, np.uint8)
            self.of(mask)[...] = 1
        return Access(self.span, TRANSFER, writes, f"`{command}`", None if mask is None else mask.view(bool))


def whole(span: Span) -> Box:
    return Box(span, (span.end - span.start,), (1,))


def _box(span: Span, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> Box:
    last = sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
    return Box(span.part(offset, last + 1), shape, strides)


def _texels(image: Image, layers: Record, corner: Record, extent: Record) -> Box:
    """Of the shape (layers, depth, height, bytes of a row)."""
    width, height, _ = level_extent(image.extent, layers.mipLevel)
    span, texel, layer = image.level(layers.mipLevel, layers), image.format.size, image.layer_size(layers.mipLevel)
    offset = ((corner.z * height + corner.y) * width + corner.x) * texel
    depth = extent.depth if image.extent[2] > 1 else 1  # a copy from a 3D image counts this one's layers as depth
    shape = (len(span.data) // layer, depth, extent.height, extent.width * texel)
    return _box(span, offset, shape, (layer, height * width * texel, width * texel, 1))


def _buffer_and_texels(buffer: Buffer, image: Image, region: Record) -> tuple[Box, Box]:
    extent = region.imageExtent
    texels = _texels(image, region.imageSubresource, region.imageOffset, extent)
    row = (region.bufferRowLength or extent.width) * image.format.size
    plane = (region.bufferImageHeight or extent.height) * row
    return _box(buffer.span, region.bufferOffset, texels.shape, (plane * extent.depth, plane, row, 1)), texels


def _check_order(queue: Queue, accesses: list[Access]) -> None:
    for commands, race in queue.timeline.execute(accesses).items():
        channel().report(race, commands)


def _copy(buffer: CommandBuffer, name: str, pairs: list[tuple[Box, Box]]) -> None:
    def step(queue: Queue) -> None:
        _check_order(queue, [box.access(box is pair[1], name) for pair in pairs for box in pair])
        for source, target in pairs:
            target.of(target.span.defined)[...] = source.of(source.span.defined).reshape(target.shape)
            target.of(target.span.data)[...] = source.of(source.span.data).reshape(target.shape)

    buffer.steps.append(step)


def fill(buffer: CommandBuffer, name: str, target: Box, data: Callable[[], Bytes], *sources: Box) -> None:
    """`data` gives the bytes at the time of the step, in a shape that broadcasts to the target's."""

    def step(queue: Queue) -> None:
        _check_order(queue, [target.access(True, name), *[each.access(False, name) for each in sources]])
        target.of(target.span.data)[...] = data()
        target.of(target.span.defined)[...] = 1

    buffer.steps.append(step)


def _repeat(buffer: CommandBuffer, name: str, span: Span, pattern: Bytes) -> None:
    size = len(pattern)
    fill(buffer, name, Box(span, (len(span.data) // size, size), (size, 1)), lambda: pattern)


@command("vkCmdFillBuffer")
def fill_buffer(buffer: CommandBuffer, target: Buffer, offset: int, size: int, word: int) -> None:
    size = (target.size - offset) // 4 * 4 if size == WHOLE_SIZE else size
    _repeat(buffer, "vkCmdFillBuffer", target.span.part(offset, size), np.array([word], np.uint32).view(np.uint8))


@command("vkCmdUpdateBuffer")
def update_buffer(buffer: CommandBuffer, target: Buffer, offset: int, data: Bytes) -> None:
    fill(buffer, "vkCmdUpdateBuffer", whole(target.span.part(offset, len(data))), lambda: data)


@command("vkCmdClearColorImage")
def clear_image(buffer: CommandBuffer, image: Image, layout: int, colour: int, ranges: list[Record]) -> None:
    wanted = component_dtype(image.format)
    texel = encode(image.format, bytes_at(colour, 16).view(f"{wanted.kind}4").astype(wanted))
    for each in ranges:
        for level in image.levels_in(each):
            _repeat(buffer, "vkCmdClearColorImage", image.level(level, each), texel)


@command("vkCmdCopyBuffer")
def copy_buffer(buffer: CommandBuffer, source: Buffer, target: Buffer, regions: list[Record]) -> None:
    reads = [whole(source.span.part(each.srcOffset, each.size)) for each in regions]
    writes = [whole(target.span.part(each.dstOffset, each.size)) for each in regions]
    _copy(buffer, "vkCmdCopyBuffer", list(zip(reads, writes, strict=True)))


@command("vkCmdCopyImage")
def copy_image(buffer: CommandBuffer, source: Image, _: int, target: Image, layout: int, regions: list[Record]) -> None:
    reads = [_texels(source, each.srcSubresource, each.srcOffset, each.extent) for each in regions]
    writes = [_texels(target, each.dstSubresource, each.dstOffset, each.extent) for each in regions]
    _copy(buffer, "vkCmdCopyImage", list(zip(reads, writes, strict=True)))


@command("vkCmdCopyBufferToImage")
def upload(buffer: CommandBuffer, source: Buffer, target: Image, layout: int, regions: list[Record]) -> None:
    _copy(buffer, "vkCmdCopyBufferToImage", [_buffer_and_texels(source, target, each) for each in regions])


@command("vkCmdCopyImageToBuffer")
def download(buffer: CommandBuffer, source: Image, layout: int, target: Buffer, regions: list[Record]) -> None:
    pairs = [_buffer_and_texels(target, source, each) for each in regions]
    _copy(buffer, "vkCmdCopyImageToBuffer", [(texels, bytes) for bytes, texels in pairs])


@command("vkCmdCopyBuffer2")
def copy_buffer2(buffer: CommandBuffer, info: Record) -> None:
    copy_buffer(buffer, info.srcBuffer, info.dstBuffer, info.pRegions)


@command("vkCmdCopyImage2")
def copy_image2(buffer: CommandBuffer, info: Record) -> None:
    copy_image(buffer, info.srcImage, info.srcImageLayout, info.dstImage, info.dstImageLayout, info.pRegions)


@command("vkCmdCopyBufferToImage2")
def upload2(buffer: CommandBuffer, info: Record) -> None:
    upload(buffer, info.srcBuffer, info.dstImage, info.dstImageLayout, info.pRegions)


@command("vkCmdCopyImageToBuffer2")
def download2(buffer: CommandBuffer, info: Record) -> None:
    download(buffer, info.srcImage, info.srcImageLayout, info.dstBuffer, info.pRegions)


class Matrix:
    """One side of a conversion for cooperative vectors. The executor's optimal layouts are row-major with no gaps."""

    def __init__(self, info: Record, side: str) -> None:
        layout, stride = getattr(info, f"{side}Layout"), getattr(info, f"{side}Stride")
        component = COMPONENT_TYPES[getattr(info, f"{side}ComponentType")].name.removesuffix("packed")
        self.form = form = MatrixForm(info.numRows, info.numColumns, component, layout)
        self.address: int = getattr(info, f"{side}Data")
        self.is_transposed = layout == CooperativeVectorMatrixLayout.COLUMN_MAJOR
        lines, length = (form.columns, form.rows) if self.is_transposed else (form.rows, form.columns)
        self.shape = (lines, length * form.dtype.itemsize)
        self.strides = (stride if layout <= CooperativeVectorMatrixLayout.COLUMN_MAJOR else self.shape[1], 1)
        self.size: int = (lines - 1) * self.strides[0] + self.shape[1]

    def on_host(self) -> Bytes:
        return as_strided(bytes_at(self.address, self.size), self.shape, self.strides)

    def on(self, device: Device) -> Box:
        return Box(span_at(device, self.address, self.size), self.shape, self.strides)

    def converted(self, source: Matrix, data: Bytes) -> Bytes:
        values = np.ascontiguousarray(data).view(source.form.dtype)
        values = values.T if source.is_transposed != self.is_transposed else values
        return np.ascontiguousarray(rounded(values, self.form)).view(np.uint8)


@command("vkConvertCooperativeVectorMatrixNV")
def convert_on_host(device: Device, info: Record) -> int:
    source, target = Matrix(info, "src"), Matrix(info, "dst")
    size = ctypes.c_size_t.from_address(info.pDstSize)
    if target.address and size.value < target.size:
        return Result.INCOMPLETE
    size.value = target.size
    if target.address:
        target.on_host()[...] = target.converted(source, source.on_host())
    return Result.SUCCESS


@command("vkCmdConvertCooperativeVectorMatrixNV")
def convert(buffer: CommandBuffer, infos: list[Record]) -> None:
    for info in infos:
        _convert(buffer, Matrix(info, "src"), Matrix(info, "dst"))


def _convert(buffer: CommandBuffer, source: Matrix, target: Matrix) -> None:
    read, written = source.on(buffer.device), target.on(buffer.device)
    name = "vkCmdConvertCooperativeVectorMatrixNV"
    fill(buffer, name, written, lambda: target.converted(source, read.of(read.span.data)), read)
