"""Device memory, and the copies to and from it.

A driver may allow as few as 4,096 allocations, and each costs a call into the kernel, so small arrays share slabs.
"""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.launch import Bytes
from glslcoop.runtime.vulkan.api import driver_errors, ffi, lib, vk
from glslcoop.runtime.vulkan.device import LogicalDevice
from glslcoop.runtime.vulkan.stream import Stream
from glslcoop.spec.layout import round_up

ALIGNMENT = 256  # the most that Vulkan lets a device ask of a descriptor's offset
SLAB_BYTES = 4 << 20
LARGEST_SLOT = SLAB_BYTES // 8
INLINE_BYTES = 1 << 16  # the most that vkCmdUpdateBuffer takes
STAGING_BYTES = 16 << 20
TRANSFER = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
USAGE_DEVICE_ADDRESS, ALLOCATE_DEVICE_ADDRESS = 0x20000, 0x2  # the package has no values for these bits
FOR_KERNELS = USAGE_DEVICE_ADDRESS | sum(
    getattr(vk, f"VK_BUFFER_USAGE_{kind}_BUFFER_BIT")
    for kind in ("STORAGE", "UNIFORM", "STORAGE_TEXEL", "UNIFORM_TEXEL")
)
MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT


class Buffer:
    """A VkBuffer with memory of its own: device-local, or else mapped to `host`."""

    def __init__(self, device: LogicalDevice, size: int, usage: int, mapped: bool = False) -> None:
        self.size = size
        doing = f"allocating {size:,} bytes on `{device.profile.name}`"
        with ExitStack() as cleanup, driver_errors(doing):
            self.handle = device.create("Buffer", cleanup, size=size, usage=usage, **device.sharing)
            needs = vk.vkGetBufferMemoryRequirements(device.handle, self.handle)
            addressed = usage & USAGE_DEVICE_ADDRESS
            flags = vk.VkMemoryAllocateFlagsInfo(flags=ALLOCATE_DEVICE_ADDRESS if addressed else 0)
            index = memory_type(device, needs.memoryTypeBits, mapped)
            info = vk.VkMemoryAllocateInfo(pNext=flags, allocationSize=needs.size, memoryTypeIndex=index)
            memory = vk.vkAllocateMemory(device.handle, info, None)
            cleanup.callback(vk.vkFreeMemory, device.handle, memory, None)
            vk.vkBindBufferMemory(device.handle, self.handle, memory, 0)
            if mapped:
                self.host: Bytes = np.frombuffer(vk.vkMapMemory(device.handle, memory, 0, size, 0), np.uint8)
            if addressed:  # the package's wrapper of this function drops the result
                query = vk.VkBufferDeviceAddressInfo(buffer=self.handle)
                self.address: int = lib.vkGetBufferDeviceAddress(device.handle, ffi.addressof(query))
            self.destroy = cleanup.pop_all().close


def memory_type(device: LogicalDevice, allowed: int, mapped: bool) -> int:
    """Vulkan promises a device-local and a mappable type for every buffer, and lists the faster ones first."""
    choices = [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT]
    if mapped:  # reading uncached memory back is many times slower
        choices = [MAPPABLE | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, MAPPABLE]
    return next(
        index
        for wanted in choices
        for index, flags in enumerate(device.memory_types)
        if (allowed >> index) & 1 and (flags & wanted) == wanted
    )


@dataclass(slots=True)
class Region:
    buffer: Buffer
    offset: int
    size: int

    @property
    def address(self) -> int:
        return self.buffer.address + self.offset

    def part(self, offset: int, size: int) -> Region:
        return Region(self.buffer, self.offset + offset, size)


class Memory:
    """The regions of one stream. Their contents are undefined until written."""

    def __init__(self, stream: Stream, usage: int = FOR_KERNELS) -> None:
        self._stream = stream
        self._device = stream.device
        self._usage = usage | TRANSFER
        self._buffers: set[Buffer] = set()
        self._vacant: dict[int, dict[Buffer, list[int]]] = {}  # by slot size and slab: the offsets of free slots
        self._staging: Buffer | None = None

    def allocate(self, size: int) -> Region:
        if size > LARGEST_SLOT:
            return Region(self._new_buffer(round_up(size, ALIGNMENT), self._usage), 0, size)
        slot = _slot_size(size)
        slabs = self._vacant.setdefault(slot, {})
        if not slabs:
            slabs[self._new_buffer(SLAB_BYTES, self._usage)] = list(range(SLAB_BYTES - slot, -1, -slot))
        slab = next(iter(slabs))
        region = Region(slab, slabs[slab].pop(), size)
        if not slabs[slab]:
            del slabs[slab]
        return region

    def free(self, region: Region) -> None:
        """A slot can be given out again at once, since whatever fills it is queued after its earlier uses."""
        if region.size <= LARGEST_SLOT:
            slot = _slot_size(region.size)
            slabs = self._vacant[slot]
            offsets = slabs.setdefault(region.buffer, [])
            offsets.append(region.offset)
            if len(offsets) < SLAB_BYTES // slot or len(slabs) == 1:  # one empty slab stays, for the next array
                return
            del slabs[region.buffer]
        self._stream.defer(lambda: self._destroy(region.buffer))

    def clear(self, region: Region) -> None:
        if region.size:
            lib.vkCmdFillBuffer(self._stream.next(), region.buffer.handle, region.offset, round_up(region.size, 4), 0)
            self._stream.recorded()

    def write(self, region: Region, data: Bytes) -> None:
        stream = self._stream
        if 0 < data.size <= INLINE_BYTES and not (data.size | region.offset) % 4:
            source = ffi.from_buffer(data)
            lib.vkCmdUpdateBuffer(stream.next(), region.buffer.handle, region.offset, data.size, source)
            stream.recorded()
            return
        for start in range(0, data.size, STAGING_BYTES):
            chunk = data[start : start + STAGING_BYTES]
            staging = self._stage(chunk.size)
            staging.host[: chunk.size] = chunk
            self._copy(Region(staging, 0, chunk.size), region.part(start, chunk.size))
            stream.wait()

    def read(self, region: Region, into: Bytes) -> None:
        for start in range(0, into.size, STAGING_BYTES):
            chunk = into[start : start + STAGING_BYTES]
            staging = self._stage(chunk.size)
            self._copy(region.part(start, chunk.size), Region(staging, 0, chunk.size))
            self._stream.next(vk.VK_PIPELINE_STAGE_HOST_BIT)
            self._stream.wait()
            chunk[:] = staging.host[: chunk.size]

    def close(self) -> None:
        while self._buffers:
            self._buffers.pop().destroy()

    def _copy(self, source: Region, target: Region) -> None:
        copy = ffi.new("VkBufferCopy*", (source.offset, target.offset, source.size))
        lib.vkCmdCopyBuffer(self._stream.next(), source.buffer.handle, target.buffer.handle, 1, copy)

    def _stage(self, size: int) -> Buffer:
        self._stream.wait()  # a copy that was interrupted may still be using it
        if self._staging and self._staging.size < size:
            self._destroy(self._staging)
            self._staging = None
        if self._staging is None:
            self._staging = self._new_buffer(max(_slot_size(size), INLINE_BYTES), TRANSFER, mapped=True)
        return self._staging

    def _new_buffer(self, size: int, usage: int, mapped: bool = False) -> Buffer:
        device = self._device
        most = min(device.limit("maxBufferSize"), device.limit("maxMemoryAllocationSize"))
        if size > most:
            raise RunError(
                f"`{device.profile.name}` is out of memory: it allocates at most {most:,} bytes, not {size:,}"
            )
        try:
            buffer = Buffer(device, size, usage, mapped)
        except RunError:
            self._stream.wait()  # which frees what only queued work still needed
            buffer = Buffer(device, size, usage, mapped)
        self._buffers.add(buffer)
        return buffer

    def _destroy(self, buffer: Buffer) -> None:
        self._buffers.remove(buffer)
        buffer.destroy()


def _slot_size(size: int) -> int:
    return max(1 << (size - 1).bit_length(), ALIGNMENT)
