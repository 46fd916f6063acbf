"""Buffers, push constants and shared variables: one private arena, and addresses that are checked on every access.

An address is a region's number in the top 16 bits plus a signed offset, so a stray one still tells where it began.
A large array is copied in page by page as the kernel touches it, and only what was written is copied back. Until then,
plain loads that no watcher needs to hear of read the array itself.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.faults import ALIGNMENT, BOUNDS, INVALID, Fault, Unsupported
from glslcoop.runtime.executor.indices import Table
from glslcoop.runtime.executor.machine import Machine
from glslcoop.runtime.executor.numerics import Array, DType, aligned_with, distinct, extremes
from glslcoop.runtime.executor.patterns import Pattern, Views, chunk_dtype, pattern_of
from glslcoop.runtime.executor.watching import Access, Watcher
from glslcoop.runtime.launch.overlaps import address_of, overlapping
from glslcoop.runtime.launch.value import ALLOCATION_BITS
from glslcoop.spec.layout import round_up

if TYPE_CHECKING:
    from glslcoop.runtime.executor.images.descriptors import Descriptor
    from glslcoop.runtime.launch import Format

REGION_BITS = ALLOCATION_BITS
HALF_REGION = 1 << (REGION_BITS - 1)
OFFSET_MASK = (1 << REGION_BITS) - 1
NOWHERE = -(1 << 62)  # the address that an index out of bounds gives, where the run goes on after that
REGION_ALIGNMENT = 16  # in the arena
LARGEST_SCALAR = 8  # bytes
PAGE_BITS = 16
PAGE = 1 << PAGE_BITS
STRAY_BYTES = 1 << 10  # after the regions; a larger access out of bounds makes the arena grow
DENSE_PAGES = 32  # an access that spans no more loads them all, without looking at which it touches


@dataclass(slots=True, eq=False)
class Region:
    name: str
    size: int
    start: int = 0  # in the arena; for a shared variable, that of the batch's first workgroup
    source: Array | None = None  # the user's bytes
    direct: Views | None = None  # of those, while loads may read them unheard
    shared: bool = False
    variable: int = 0  # its id; 0 for an array that is reached by its address
    robust: bool = False  # outside it, reads give zero and writes are dropped
    texels: tuple[Format, tuple[int, ...]] | None = None  # of an image's level: its format, and `ImageView.shape`
    written: bool = False
    written_low: int = HALF_REGION  # the least range of its bytes that holds all writes
    written_high: int = 0
    aliases: list[Region] = field(default_factory=list)  # those that overlap it, also by way of others, and itself


class _Lenient(Watcher):
    def fault(self, fault: Fault) -> None:
        pass


class Memory:
    def __init__(self, watcher: Watcher) -> None:
        self._watch(watcher)
        self.regions = [Region("", 0)]  # null is no one's address
        self.numbered: dict[int, Region] = {}
        self.shared_size = 0  # for each workgroup
        self.arena: Array = np.empty(0, np.uint8)
        self.end = 0  # of the regions; stray accesses land after it
        self.shared = self.arena
        self.absent = bytearray()  # for each page of the arena, 1 until it has been copied in
        self.views = Views(self.arena)
        self.shadows: list[Memory] = []
        self.holds_marks = False  # it is a shadow, so its bytes are no numbers to convert
        self.descriptors: list[Descriptor] = []  # of images and samplers
        self.clock = 0  # the last reading of the shader clocks

    def _watch(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self.watched = type(watcher).access is not Watcher.access
        self.hears_writes = watcher.hears_writes()

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        """No one hears of the accesses meanwhile, and those that stray read zeros."""
        watcher = self.watcher
        self._watch(_Lenient())
        try:
            yield
        finally:
            self._watch(watcher)

    def add(self, region: Region, address: int = 0) -> int:
        """Gives its address. Those that come with their own must be added last."""
        number = address >> REGION_BITS or len(self.regions)
        if number in self.numbered:
            raise Unsupported(f"{len(self.regions):,} arrays in one launch")
        self.regions.append(region)
        self.numbered[number] = region
        if region.shared:
            self.shared_size = max(self.shared_size, round_up(region.start + region.size, REGION_ALIGNMENT))
        return number << REGION_BITS

    def allocate(self, workgroups: int) -> None:
        """Arrays that overlap on the host overlap here too."""
        _overlapping([(each.start, each) for each in self.regions if each.shared])
        end = workgroups * self.shared_size
        small, large = [], []
        hosts = [(each.source.ctypes.data, each) for each in self.regions if each.source is not None]
        for aliases, size in _overlapping(hosts):
            alignment = PAGE if size > PAGE else REGION_ALIGNMENT
            start = round_up(end, alignment)
            end = round_up(start + size, alignment)
            for host, region in aliases:
                region.start = start + host - aliases[0][0]
            if size > PAGE:
                large.append((start >> PAGE_BITS, end >> PAGE_BITS))
            else:
                small.append((aliases[0][1], start, end))
        self.end = end
        self.arena = np.empty(end + STRAY_BYTES, np.uint8)  # nothing reads a page before it has been copied in
        self.shared, self.views = self.arena[: workgroups * self.shared_size], Views(self.arena)
        self.absent = bytearray((end >> PAGE_BITS) + 1)
        for first, last in large:
            self.absent[first:last] = b"\1" * (last - first)
        for first, last in self._runs(0, 0, end + 1):
            self.arena[first << PAGE_BITS : last << PAGE_BITS] = 0
        self.arena[end:] = 0
        for region, start, end in small:
            self._copy_in(region, start, end)

    def open_sources(self) -> None:
        """Once the watcher has seen the regions."""
        for region in self.regions:
            source = region.source
            if source is not None and address_of(source) % LARGEST_SCALAR == 0 and self.watcher.ignores_loads(region):
                region.direct = Views(source)

    def _copy_in(self, region: Region, start: int, end: int) -> None:
        for each in region.aliases:
            low, high = max(start, each.start), min(end, each.start + each.size)
            if low < high and each.source is not None:
                self.arena[low:high] = each.source[low - each.start : high - each.start]
        self.arena[max(start, *(each.start + each.size for each in region.aliases)) : end] = 0

    def _runs(self, state: int, low: int, high: int) -> Iterator[tuple[int, int]]:
        """The runs of pages that hold some bytes of the arena, and that are absent (1) or present (0)."""
        first, stop = low >> PAGE_BITS, ((high - 1) >> PAGE_BITS) + 1
        while (first := self.absent.find(state, first, stop)) >= 0:
            last = self.absent.find(1 - state, first, stop)
            last = stop if last < 0 else last
            yield first, last
            first = last

    def load_pages(self, region: Region, low: int, high: int) -> None:
        for first, last in self._runs(1, low, high):
            self._copy_in(region, first << PAGE_BITS, last << PAGE_BITS)
            self.absent[first:last] = bytes(last - first)

    def holds(self, low: int, high: int) -> bool:
        """Whether a range of bytes is in the arena, and has been copied in."""
        pages = low >> PAGE_BITS, ((high - 1) >> PAGE_BITS) + 1
        return low >= 0 and high <= len(self.arena) and self.absent.find(1, *pages) < 0

    def present(self, low: int, high: int) -> Iterator[tuple[int, int]]:
        """The parts of a range of the arena that have been copied in."""
        for first, last in self._runs(0, low, high):
            yield max(first << PAGE_BITS, low), min(last << PAGE_BITS, high)

    def commit(self) -> None:
        for region in self.regions:
            if region.written and region.source is not None:
                for low, high in self.present(region.start + region.written_low, region.start + region.written_high):
                    region.source[low - region.start : high - region.start] = self.arena[low:high]

    def shadow(self, watcher: Watcher, only_shared: bool = False) -> Memory:
        """The same regions over an arena of zeros, on which a step can be run again. It may `grow` to the buffers."""
        shadow = copy.copy(self)
        shadow._watch(watcher)
        shadow.arena, shadow.shadows = np.zeros(len(self.shared if only_shared else self.arena), np.uint8), []
        shadow.views = Views(shadow.arena)
        shadow.shared, shadow.absent = shadow.arena[: len(self.shared)], bytearray()
        shadow.holds_marks = True
        self.shadows.append(shadow)
        return shadow

    def release(self) -> None:
        """Lets go of the arena and the user's arrays, since a watcher that is kept for later runs may refer to it."""
        for memory in (self, *self.shadows):
            memory.arena = memory.shared = np.empty(0, np.uint8)
            memory.views, memory.descriptors = Views(memory.arena), []
        for region in self.regions:
            region.source = region.direct = None

    def window(self, size: int) -> Array:
        """Item `i` is the `size` bytes from byte `i` on, so that one index operation moves whole values or rows."""
        return self.views[size]

    def clear(self, access: Access, byte: int = 0) -> None:
        """Sets the bytes of an access, unheard."""
        if access.offsets is not None:
            self.arena[access.index[..., None] + access.offsets] = byte
            return
        chunk = _filled(access.size, byte)
        if isinstance(access.places, Pattern):
            access.places.fill(self.views, access.start, chunk)
        else:
            self.window(access.size)[access.places] = chunk

    def read(self, index: Array, dtype: DType, count: int) -> Array:
        return self.views.read(index, dtype, count)

    def write(self, index: Array, items: Array) -> None:
        """The last axis of `items` is consecutive in memory."""
        window = self.window(items.shape[-1] * items.itemsize)
        chunks = np.ascontiguousarray(items).view(window.dtype)[..., 0]
        if self.hears_writes:
            self.watcher.writing(index, window, chunks)
        if len(index) < len(chunks):
            chunks = chunks[-1:]
        window[index] = chunks

    def find(
        self, machine: Machine, table: Table | None, low: int, size: int, alignment: int
    ) -> tuple[Region, Pattern, int] | None:
        """Where the active lanes point, and the lowest of those bytes. None unless all are aligned, in one region."""
        mask = machine.mask
        if table is not None and not mask.full:
            low += table.bounds(mask)[0]
        region, low = self.region_from(low)
        if region is None:
            return None
        pattern = pattern_of(machine, table, mask, self.shared_size if region.shared else 0)
        if low + pattern.span + size > region.size or (low | pattern.bits) & (alignment - 1):
            return None
        return region, pattern, low

    def region_from(self, address: int) -> tuple[Region | None, int]:
        """That in which an address lies, unless it is before its start, and the offset there."""
        return self.numbered.get(address >> REGION_BITS), address & OFFSET_MASK

    def begin(self, access: Access, name: str) -> None:
        """Of an access within bounds: brings its pages in, and tells the watcher."""
        region = access.region
        if region.source is not None:
            low, high = region.start + access.low, region.start + access.high
            if not self.holds(low, high):
                self._load_touched(access, low, high)
        if access.writes:
            if not region.written:
                self._first_write(access, name)
            region.written_low = min(region.written_low, access.low)
            region.written_high = max(region.written_high, access.high)
        if self.watched:
            self.watcher.access(access)

    def _first_write(self, access: Access, name: str) -> None:
        region = access.region
        if region.source is not None and not region.source.flags.writeable:
            raise Fault(INVALID, access.lanes[0], f"{name} to {region.name}, whose array is read-only")
        region.written = True
        for alias in region.aliases:
            alias.direct = None

    def _load_touched(self, access: Access, low: int, high: int) -> None:
        if high - low <= DENSE_PAGES * PAGE or access.size > PAGE:
            self.load_pages(access.region, low, high)
            return
        absent = np.frombuffer(self.absent, bool)
        for pages in (access.index >> PAGE_BITS, (access.index + (access.size - 1)) >> PAGE_BITS):
            for page in np.flatnonzero(np.bincount(pages[absent[pages]])).tolist():
                self.load_pages(access.region, page << PAGE_BITS, (page + 1) << PAGE_BITS)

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
        low, high = extremes(address)
        number = low >> REGION_BITS
        region, base = self.numbered.get(number), number << REGION_BITS
        if region is not None and high + size <= base + region.size:
            index: Array = address + (region.start - base)
            if region.shared and machine.slots[-1]:
                index = index + aligned_with(machine.slots[lanes] * self.shared_size, index)
            self.begin(
                Access(machine, lanes, region, index, size, used, low - base, high - base + size, writes), access
            )
            return index
        # The addresses are in several regions, or some are in none. Take each region's by themselves.
        if len(address) != len(lanes):
            address = np.broadcast_to(address, (len(lanes), *address.shape[1:]))
        owners = np.broadcast_to(aligned_with(lanes, address), address.shape)
        numbers = self._within_bounds(owners, address, size, access)
        index = np.full(address.shape, self.end, np.int64)
        for number in distinct(numbers[numbers > 0]).tolist():
            chosen = numbers == number
            index[chosen] = self.locate(machine, owners[chosen], address[chosen], size, access, writes, used)
        return index

    def _within_bounds(self, lanes: Array, address: Array, size: int, access: str) -> Array:
        """The number of each address's region; 0 for a stray one, if the run goes on."""
        numbers, offsets = self._split(address)
        outside = (offsets < 0) | (self.sizes(address) < size)
        unreported = outside & ~_is_nowhere(address) & ~self._by_number["robust"][numbers]
        if unreported.any():
            at = np.unravel_index(unreported.argmax(), outside.shape)
            region, first = self.numbered.get(int(numbers[at])), int(offsets[at])
            problem = f"address {int(address[at]) % 2**64:#x} is in no array that the kernel was given"
            if region is not None:
                problem = f"bytes {first} to {first + size - 1} of {region.name}, which has {region.size} bytes"
            count = len(distinct(lanes[unreported]))
            self.watcher.fault(Fault(BOUNDS, lanes[at], f"out-of-bounds {access}: {problem}", count=count))
        if outside.any():
            self.make_room_for_strays(size)
        return np.where(outside, 0, numbers)

    def grow(self, strays: int = STRAY_BYTES) -> None:
        """To hold all regions, and so many bytes after them."""
        if len(self.arena) < self.end + strays:
            old, self.arena = self.arena, np.zeros(self.end + round_up(strays, PAGE), np.uint8)
            for low, high in self.present(0, self.end) if self.absent else [(0, min(len(old), self.end))]:
                self.arena[low:high] = old[low:high]
            self.shared, self.views = self.arena[: len(self.shared)], Views(self.arena)

    def make_room_for_strays(self, size: int) -> None:
        """They read zeros."""
        self.grow(size)
        self.arena[self.end : self.end + size] = 0

    @cached_property
    def _by_number(self) -> Array:
        table = np.zeros(max(self.numbered, default=0) + 1, [("known", bool), ("robust", bool), ("size", np.int64)])
        for number, region in self.numbered.items():
            table[number] = True, region.robust, region.size
        return table

    def _split(self, address: Array) -> tuple[Array, Array]:
        """The number of each address's region, or 0, and the offset in it."""
        numbers = (address + HALF_REGION) >> REGION_BITS
        numbers = np.where((numbers > 0) & (numbers < len(self._by_number)), numbers, 0)
        numbers = numbers * self._by_number["known"][numbers]
        return numbers, address - (numbers << REGION_BITS)

    def region_at(self, address: int) -> tuple[Region, int]:
        """And the offset in it."""
        numbers, offsets = self._split(np.array([address], np.int64))
        return self.numbered.get(int(numbers[0]), self.regions[0]), int(offsets[0])

    def sizes(self, address: Array) -> Array:
        """The bytes from each address to the end of its region."""
        numbers, offsets = self._split(address)
        remaining: Array = self._by_number["size"][numbers] - offsets
        return remaining

    def require_aligned(self, lanes: Array, address: Array, alignment: int, access: str) -> None:
        """Every region counts as starting on any boundary."""
        wrong = address & (alignment - 1)
        if np.count_nonzero(wrong):
            at = int(wrong.astype(bool).argmax())
            region, offset = self.region_at(address[at])
            where = f"byte {offset} of {region.name or 'no array'}"
            problem = f"misaligned {access}: it starts at {where}, but needs a multiple of {alignment}"
            self.watcher.fault(Fault(ALIGNMENT, lanes[at], problem, count=count_of(wrong, lanes)))

    def require_aligned_stride(self, lanes: Array, stride: Array, alignment: int, access: str) -> None:
        wrong = stride % alignment != 0
        if np.count_nonzero(wrong):
            at = int(wrong.argmax())
            problem = (
                f"misaligned {access}: its stride is {stride[at]} bytes, but needs to be a multiple of {alignment}"
            )
            self.watcher.fault(Fault(ALIGNMENT, lanes[at], problem, count=count_of(wrong, lanes)))


@lru_cache
def _filled(size: int, byte: int) -> Array:
    return np.full(size, byte, np.uint8).view(chunk_dtype(size))


def count_of(wrong: Array, lanes: Array) -> int:
    """`wrong` has an item for each of the lanes, or one for all."""
    return int(np.count_nonzero(wrong)) * len(lanes) // len(wrong)


def _overlapping(placed: list[tuple[int, Region]]) -> list[tuple[list[tuple[int, Region]], int]]:
    """Sets `aliases`. Gives each group of regions that overlap at these places, and the bytes that it covers."""
    groups = overlapping(placed, lambda pair: (pair[0], pair[1].size))
    for group in groups:
        aliases = group[0][1].aliases
        for _, region in group:
            region.aliases = aliases
            aliases.append(region)
    return [(group, max(place + region.size for place, region in group) - group[0][0]) for group in groups]


def _is_nowhere(address: Array) -> Array:
    near: Array = (address + HALF_REGION) >> REGION_BITS == NOWHERE >> REGION_BITS
    return near
