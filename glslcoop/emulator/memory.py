"""Device memory, which is host memory that NumPy views, and the buffers in it."""

from __future__ import annotations

import itertools
import mmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glslcoop.devices.declarations import MemoryProperty, Result
from glslcoop.devices.profile import DeviceProfile
from glslcoop.devices.properties import Values
from glslcoop.emulator.device import Device
from glslcoop.emulator.marshalling import Record, command
from glslcoop.emulator.objects import Object, Refused, misuse, unsupported
from glslcoop.runtime.launch import Bytes
from glslcoop.runtime.launch.value import ALLOCATION_BITS, ALLOCATION_NUMBERS
from glslcoop.spec.layout import round_up

HEAP_BYTES = 16 << 30
ALIGNMENT = 256
WHOLE_SIZE = (1 << 64) - 1
WANTS_ADDRESS = 0x2  # of an allocation's flags
SPARSE_FLAGS = 0x7  # of a buffer's or an image's
# The host's writes are not seen, so mapped memory starts as this, and a word that still has it counts as unwritten.
POISON = np.uint64(0xCA7D_F1A5_C96B_E3D7)
DEFINED_WORD = np.uint64(0x0101_0101_0101_0101)
LOCAL, CACHED = MemoryProperty.DEVICE_LOCAL, MemoryProperty.HOST_CACHED
MAPPABLE = MemoryProperty.HOST_VISIBLE | MemoryProperty.HOST_COHERENT

# A number comes again late, so that a stale address is found. With higher ones, addresses look like common floats.
FIRST_NUMBERS = ALLOCATION_NUMBERS[:4096]
_numbers = itertools.cycle(FIRST_NUMBERS)


def memory_types(profile: DeviceProfile) -> list[tuple[int, int]]:
    """The flags and the heap of each."""
    if profile.device_type == "discrete_gpu":
        return [(LOCAL, 0), (MAPPABLE, 1), (MAPPABLE | CACHED, 1)]
    return [(LOCAL, 0), (LOCAL | MAPPABLE, 0), (LOCAL | MAPPABLE | CACHED, 0)]


def _pages(size: int) -> mmap.mmap:
    """Zeros that cost nothing until they are touched."""
    try:
        return mmap.mmap(-1, round_up(size, mmap.PAGESIZE), flags=mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        raise Refused(Result.ERROR_OUT_OF_DEVICE_MEMORY) from None


class Memory(Object):
    """A slice of it says which bytes are undefined, as a `Shadow` needs."""

    def __init__(self, device: Device, size: int, has_address: bool) -> None:
        self.device = device
        self.size = size
        self._mappings = _pages(size), _pages(size)
        self.data: Bytes = np.frombuffer(self._mappings[0], np.uint8)
        self._defined: Bytes = np.frombuffer(self._mappings[1], np.uint8)  # 1 for each byte that was given a value
        self.is_mapped = False
        self.number = 0
        if has_address:
            numbers = itertools.chain(itertools.islice(_numbers, len(FIRST_NUMBERS)), ALLOCATION_NUMBERS)
            self.number = next((each for each in numbers if each not in device.addressed), 0)
            if not self.number:
                raise Refused(Result.ERROR_TOO_MANY_OBJECTS)
            device.addressed[self.number] = self

    @property
    def address(self) -> int:
        return self.number << ALLOCATION_BITS

    def map(self) -> int:
        if not self.is_mapped:
            self.data.view(np.uint64)[self._defined.view(np.uint64) == 0] = POISON
            self.is_mapped = True
        return self.data.ctypes.data

    def defined(self, start: int, end: int) -> Bytes:
        """As of now: it takes in what the host has written."""
        if self.is_mapped and not self._defined[start:end].all():
            words = slice(start // 8, -(-end // 8))
            marks, changes = self._defined.view(np.uint64)[words], self.data.view(np.uint64)[words] ^ POISON
            marks[changes & ~(marks * np.uint64(0xFF)) != 0] = DEFINED_WORD
        return self._defined[start:end]

    def __getitem__(self, part: slice) -> NDArray[np.bool_]:
        return np.logical_not(self.defined(part.start, part.stop))

    def __setitem__(self, part: slice, undefined: NDArray[np.bool_]) -> None:
        self._defined[part] = ~undefined

    def destroy(self) -> None:
        self.device.addressed.pop(self.number, None)
        self.is_mapped = False
        for mapping in self._mappings:  # descriptors may refer to it for a long time yet
            mapping.madvise(mmap.MADV_DONTNEED)
        super().destroy()


class Span(NamedTuple):
    memory: Memory
    start: int
    end: int

    @property
    def data(self) -> Bytes:
        return self.memory.data[self.start : self.end]

    @property
    def defined(self) -> Bytes:
        return self.memory.defined(self.start, self.end)

    def part(self, offset: int, size: int) -> Span:
        start = self.start + offset
        end = self.end if size == WHOLE_SIZE else start + size
        if not start <= end <= self.end:
            raise misuse(f"{end - start:,} bytes from offset {offset:,} do not fit in {self.end - self.start:,}")
        return Span(self.memory, start, end)

    def moved(self, offset: int) -> Span:
        return Span(self.memory, self.start, self.memory.size).part(offset, self.end - self.start)

    def overlaps(self, other: Span) -> bool:
        return self.memory is other.memory and self.start < other.end and other.start < self.end


class Resource(Object):
    """A buffer or an image."""

    def __init__(self, info: Record, size: int) -> None:
        if info.flags & SPARSE_FLAGS:
            raise unsupported("sparse resources")
        self.size = size
        self.bound: Span | None = None

    @property
    def span(self) -> Span:
        if self.bound is None:
            raise misuse(f"the {type(self).__name__.lower()} has no memory bound to it")
        return self.bound


class Buffer(Resource):
    pass


@command("vkAllocateMemory")
def allocate(device: Device, info: Record) -> Memory:
    if info.allocationSize > min(HEAP_BYTES, device.profile.limit("maxMemoryAllocationSize")):
        raise Refused(Result.ERROR_OUT_OF_DEVICE_MEMORY)
    extra = info.find("VkMemoryAllocateFlagsInfo")
    return Memory(device, info.allocationSize, bool(extra and extra.flags & WANTS_ADDRESS))


@command("vkFreeMemory")
def free(device: Device, memory: Memory | None) -> None:
    if memory:
        memory.destroy()


@command("vkMapMemory")
def map_memory(device: Device, memory: Memory, offset: int, size: int, flags: int) -> int:
    return memory.map() + offset


@command("vkCreateBuffer")
def create_buffer(device: Device, info: Record) -> Buffer:
    return Buffer(info, info.size)


@command("vkGetBufferMemoryRequirements", "vkGetImageMemoryRequirements")
def requirements(device: Device, resource: Resource) -> Values:
    any_type = (1 << len(memory_types(device.profile))) - 1
    return {"size": round_up(resource.size, 16), "alignment": ALIGNMENT, "memoryTypeBits": any_type}


@command("vkGetBufferMemoryRequirements2")
def buffer_requirements(device: Device, info: Record) -> Values:
    return requirements(device, info.buffer)


@command("vkGetDeviceBufferMemoryRequirements")
def future_buffer_requirements(device: Device, info: Record) -> Values:
    return requirements(device, create_buffer(device, info.pCreateInfo))


@command("vkBindBufferMemory", "vkBindImageMemory")
def bind(device: Device, resource: Resource, memory: Memory, offset: int) -> None:
    resource.bound = Span(memory, 0, memory.size).part(offset, resource.size)


@command("vkBindBufferMemory2")
def bind_buffers(device: Device, infos: list[Any]) -> None:
    for info in infos:
        bind(device, info.buffer, info.memory, info.memoryOffset)


@command("vkGetBufferDeviceAddress")
def buffer_address(device: Device, info: Record) -> int:
    span: Span = info.buffer.span
    if not span.memory.number:
        raise misuse("the buffer's memory was allocated without `VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT`")
    return span.memory.address + span.start


def span_at(device: Device, address: int, size: int) -> Span:
    number, offset = divmod(address, 1 << ALLOCATION_BITS)
    if (memory := device.addressed.get(number)) is None:
        raise misuse(f"no allocation has the address {address:#x}")
    return Span(memory, 0, memory.size).part(offset, size)
