"""Buffers, push constants and shared variables: one private arena, and addresses that are checked on every access.

An address is a region's number in the top 16 bits plus a signed offset, so a stray one still tells where it began.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from glslcoop.runtime.executor.faults import ALIGNMENT, BOUNDS, INVALID, Fault
from glslcoop.runtime.executor.machine import Machine
from glslcoop.runtime.executor.numerics import UNSIGNED, Array, DType, aligned_with
from glslcoop.runtime.executor.watching import Access, Watcher
from glslcoop.spec.layout import round_up

REGION_BITS = 48
HALF_REGION = 1 << REGION_BITS - 1
NOWHERE = -(1 << 62)  # the address that an index out of bounds gives, where the run goes on after that
REGION_ALIGNMENT = 16  # in the arena


@dataclass(slots=True, eq=False)
class Region:
    name: str
    size: int
    start: int = 0  # in the arena; for a shared variable, that of the batch's first workgroup
    source: Array | None = None  # the user's bytes
    shared: bool = False
    variable: int = 0  # its id; 0 for an array that is reached by its address
    written: bool = False


class Memory:
    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self.watched = type(watcher).access is not Watcher.access
        self.regions = [Region("", 0)]  # null is no one's address
        self.shared_size = 0  # for each workgroup
        self.arena: Array = np.empty(0, np.uint8)
        self.end = 0  # of the regions; stray accesses land after it
        self.shared = self.arena
        self.windows: dict[int, Array] = {}

    def add(self, region: Region) -> int:
        self.regions.append(region)
        if region.shared:
            self.shared_size = max(self.shared_size, round_up(region.start + region.size, REGION_ALIGNMENT))
        return len(self.regions) - 1 << REGION_BITS

    def allocate(self, workgroups: int) -> None:
        """Copies the users' arrays in. Those that overlap there overlap here too."""
        sources = [(r.source.ctypes.data, r) for r in self.regions if r.source is not None]
        end = workgroups * self.shared_size
        shift = host_end = 0
        for host, region in sorted(sources, key=lambda pair: pair[0]):
            if host >= host_end:
                shift = round_up(end, REGION_ALIGNMENT) - host
            region.start = host + shift
            host_end = max(host_end, host + region.size)
            end = host_end + shift
        self.end = round_up(end, REGION_ALIGNMENT)
        self.arena = np.zeros(self.end, np.uint8)
        self.shared = self.arena[: workgroups * self.shared_size]
        for _, region in sources:
            self.arena[region.start : region.start + region.size] = region.source

    def commit(self) -> None:
        for region in self.regions:
            if region.written and region.source is not None:
                region.source[:] = self.arena[region.start : region.start + region.size]

    def window(self, size: int) -> Array:
        """Item `i` is the `size` bytes from byte `i` on, so that one index operation moves whole values or rows."""
        if size not in self.windows:
            dtype = UNSIGNED.get(size) or np.dtype((np.void, size))
            self.windows[size] = np.ndarray(max(len(self.arena) - size + 1, 0), dtype, self.arena, strides=(1,))
        return self.windows[size]

    def read(self, index: Array, dtype: DType, count: int) -> Array:
        """Adds an axis of `count` consecutive items."""
        return np.ascontiguousarray(self.window(count * dtype.itemsize)[index])[..., None].view(dtype)

    def write(self, index: Array, items: Array) -> None:
        """The last axis of `items` is consecutive in memory."""
        window = self.window(items.shape[-1] * items.itemsize)
        chunks = np.ascontiguousarray(items).view(window.dtype)[..., 0]
        if self.watched:
            self.watcher.writing(index, window, chunks)
        if len(index) < len(chunks):
            chunks = chunks[-1:]
        window[index] = chunks

    def sizes(self, address: Array) -> Array:
        """The bytes from each address to the end of its region."""
        numbers, offsets = self._split(address)
        remaining: Array = np.array([region.size for region in self.regions])[numbers] - offsets
        return remaining

    def locate(
        self,
        machine: Machine,
        lanes: Array,
        address: Array,
        size: int,
        access: str,
        writes: bool,
        used: Array | None = None,
    ) -> Array:
        """Arena indices for accesses of `size` bytes, or of those `used` among them.

        The first axis of `address` goes with `lanes`.
        """
        low = high = address.item(0)
        if address.size > 1:
            low, high = int(address.min()), int(address.max())
        number = low >> REGION_BITS
        if 0 < number < len(self.regions):
            region = self.regions[number]
            base = number << REGION_BITS
            if high + size <= base + region.size:
                if writes and not region.written:
                    _mark_written(region, lanes[0], access)
                index: Array = address + (region.start - base)
                if region.shared and machine.slots[-1]:
                    index = index + aligned_with(machine.slots[lanes] * self.shared_size, index)
                if self.watched:
                    low, high = low - base, high - base + size
                    self.watcher.access(Access(machine, lanes, region, index, size, used, low, high, writes))
                return index
        # The addresses are in several regions, or some are in none. Take each region's by themselves.
        if len(address) != len(lanes):
            address = np.broadcast_to(address, (len(lanes), *address.shape[1:]))
        owners = np.broadcast_to(aligned_with(lanes, address), address.shape)
        numbers = self._within_bounds(owners, address, size, access)
        index = np.full(address.shape, self.end)
        for number in np.unique(numbers[numbers > 0]):
            chosen = numbers == number
            index[chosen] = self.locate(machine, owners[chosen], address[chosen], size, access, writes, used)
        return index

    def _within_bounds(self, lanes: Array, address: Array, size: int, access: str) -> Array:
        """The number of each address's region; 0 for a stray one, if the watcher lets the run go on."""
        numbers, offsets = self._split(address)
        outside = (offsets < 0) | (self.sizes(address) < size)
        unreported = outside & ~_is_nowhere(address)
        if unreported.any():
            at = np.unravel_index(unreported.argmax(), outside.shape)
            region, first = self.regions[numbers[at]], int(offsets[at])
            problem = f"bytes {first} to {first + size - 1} of {region.name}, which has {region.size} bytes"
            if numbers[at] == 0:
                problem = f"address {int(address[at]) % 2**64:#x} is in no array that the kernel was given"
            count = len(np.unique(lanes[unreported]))
            self.watcher.fault(Fault(BOUNDS, lanes[at], f"out-of-bounds {access}: {problem}", count=count))
        if outside.any():
            self.make_room_for_strays(size)
        return np.where(outside, 0, numbers)

    def make_room_for_strays(self, size: int) -> None:
        """They read zeros."""
        if len(self.arena) < self.end + size:
            self.arena = np.concatenate([self.arena, np.zeros(round_up(size, REGION_ALIGNMENT), np.uint8)])
            self.shared, self.windows = self.arena[: len(self.shared)], {}
        self.arena[self.end :] = 0

    def _split(self, address: Array) -> tuple[Array, Array]:
        numbers = address + HALF_REGION >> REGION_BITS
        numbers = np.where((numbers > 0) & (numbers < len(self.regions)), numbers, 0)
        return numbers, address - (numbers << REGION_BITS)

    def require_aligned(self, lanes: Array, address: Array, alignment: int, access: str) -> None:
        """Every region counts as starting on any boundary."""
        wrong = address & alignment - 1
        if wrong.any():
            at = int(wrong.astype(bool).argmax())
            numbers, offsets = self._split(address)
            where = f"byte {offsets[at]} of {self.regions[numbers[at]].name or 'no array'}"
            problem = f"misaligned {access}: it starts at {where}, but needs a multiple of {alignment}"
            self.watcher.fault(Fault(ALIGNMENT, lanes[at], problem, count=count_of(wrong, lanes)))

    def require_aligned_stride(self, lanes: Array, stride: Array, alignment: int, access: str) -> None:
        wrong = stride % alignment != 0
        if wrong.any():
            at = int(wrong.argmax())
            problem = (
                f"misaligned {access}: its stride is {stride[at]} bytes, but needs to be a multiple of {alignment}"
            )
            self.watcher.fault(Fault(ALIGNMENT, lanes[at], problem, count=count_of(wrong, lanes)))


def count_of(wrong: Array, lanes: Array) -> int:
    """`wrong` has an item for each of the lanes, or one for all."""
    return int(np.count_nonzero(wrong)) * len(lanes) // len(wrong)


def _is_nowhere(address: Array) -> Array:
    near: Array = address + HALF_REGION >> REGION_BITS == NOWHERE >> REGION_BITS
    return near


def _mark_written(region: Region, lane: int, access: str) -> None:
    if region.source is not None and not region.source.flags.writeable:
        raise Fault(INVALID, lane, f"{access} to {region.name}, whose array is read-only")
    region.written = True
