"""Keeps a launch's `Shadow`s in step with the marks of its buffers, and finds `unwritten` outputs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.access import Placed
from glslcoop.runtime.executor.arena import PAGE, PAGE_BITS, Memory, Region
from glslcoop.runtime.executor.naming import element_name
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Access
from glslcoop.runtime.host.bindings import find_slot, slots_of
from glslcoop.runtime.launch import Bytes, Launch, Shadow, Touch
from glslcoop.runtime.launch.overlaps import address_of, extent_of, overlapping
from glslcoop.runtime.launch.value import Mask
from glslcoop.runtime.sanitizer.findings import UNWRITTEN_OUTPUT, Finding, Remark
from glslcoop.runtime.sanitizer.sites import Site
from glslcoop.runtime.sanitizer.values.origins import UNWRITTEN
from glslcoop.spirv.types import ARRAYS

SHOWN_STORES = 4
COPIED_BYTES = 1 << 20  # a longer mask stays a view, since most of its pages may never have been touched


class Overlap(NamedTuple):
    shadow: Shadow
    shift: int  # from a place in the arena to that in the shadow
    start: int  # in the arena
    end: int


@dataclass(slots=True)
class _Touched:
    """The bytes of a region that one kind of access has reached."""

    mask: Array
    low: int
    high: int

    def add(self, access: Access) -> None:
        self.low, self.high = min(self.low, access.low), max(self.high, access.high)
        starts = access.index - access.region.start
        if access.offsets is None:
            count = len(self.mask) - access.size + 1
            window: Array = np.ndarray(count, f"V{access.size}", self.mask, strides=(1,))
            window[starts] = np.ones(access.size, bool).view(window.dtype)[0]
        else:
            self.mask[starts[..., None] + access.offsets] = True

    def between(self, low: int, high: int) -> Array | None:
        """None for all."""
        part = self.mask[low:high]
        if part.all():
            return None
        return part.copy() if len(part) <= COPIED_BYTES else part


class Shadows:
    """The marks of a page are filled in when the executor has brought in its data."""

    def __init__(self, shadows: Sequence[Shadow], program: Program, memory: Memory) -> None:
        self.program, self.memory = program, memory
        self.overlaps = _overlaps(shadows, memory.regions) if shadows else {}
        self.watched = {region for region, each in self._all_overlaps() if each.shadow.touches is not None}
        self.touched: dict[tuple[Region, bool, bool], _Touched] = {}  # by whether it writes, and is atomic
        self.stores: dict[Region, dict[Site, None]] = {}  # in the order in which they first ran
        # These regions have a record of their undefined bytes, so such a value may be stored there.
        self.lenient = {region for region, each, _ in self._with_undefined() if not each.shadow.is_output}
        self.marked: set[Region] = set()  # those that may have marks
        self.unfilled: dict[Region, bytes | bytearray] = {}  # by the first of some aliases: their part of `absent`
        self.pages: dict[Region, slice] = {}  # where that part is

    def _all_overlaps(self) -> Iterator[tuple[Region, Overlap]]:
        return ((region, each) for region, overlaps in self.overlaps.items() for each in overlaps)

    def _with_undefined(self, regions: Iterable[Region] | None = None) -> Iterator[tuple[Region, Overlap, Mask]]:
        for region in self.overlaps if regions is None else regions:
            for each in self.overlaps.get(region, ()):
                if each.shadow.undefined is not None:
                    yield region, each, each.shadow.undefined

    def fill(self, region: Region, marks: Memory) -> None:
        """Must come before any use of the region's marks."""
        if not self.overlaps:
            return
        first = region.aliases[0]
        if first not in self.pages:
            end = max(each.start + each.size for each in region.aliases)
            pages = self.pages[first] = slice(first.start >> PAGE_BITS, ((end - 1) >> PAGE_BITS) + 1)
            self.unfilled[first] = b"\1" * (pages.stop - pages.start)
        pages = self.pages[first]
        before, now = self.unfilled[first], self.memory.absent[pages]
        if before == now:
            return
        self.unfilled[first] = now
        runs = _runs(np.frombuffer(before, bool) != np.frombuffer(now, bool), pages.start)
        for alias, overlap, undefined in self._with_undefined(region.aliases):
            for start, end in _within(runs, overlap.start, overlap.end):
                part = undefined[start + overlap.shift : end + overlap.shift]
                if part.any():
                    marks.arena[start:end] = part * np.uint8(UNWRITTEN)
                    self.marked.add(alias)

    def access(self, site: Site, access: Access) -> None:
        region = access.region
        if access.writes and region in self.overlaps:
            self.stores.setdefault(region, {})[site] = None
        if region in self.watched:
            key = region, access.writes, site.atomic is not None
            if key not in self.touched:
                self.touched[key] = _Touched(np.zeros(region.size, bool), access.low, access.high)
            self.touched[key].add(access)

    def commit(self, marks: Array, forgives: bool) -> None:
        """If it `forgives`, what was written counts as defined."""
        for (region, writes, is_atomic), touched in self.touched.items():
            for shadow, shift, start, end in self.overlaps[region]:
                low, high = max(touched.low, start - region.start), min(touched.high, end - region.start)
                if shadow.touches is not None and low < high:
                    offset, mask = region.start + shift, touched.between(low, high)
                    shadow.touches.append(Touch(low + offset, high + offset, mask, writes, is_atomic))
        for region, overlap, undefined in self._with_undefined(self.stores):
            first = region.aliases[0]
            runs = _runs(~np.frombuffer(self.unfilled[first], bool), self.pages[first].start)
            low, high = region.start + region.written_low, region.start + region.written_high
            for start, end in _within(runs, max(low, overlap.start), min(high, overlap.end)):
                left = np.zeros(end - start, bool) if forgives else marks[start:end] != 0
                undefined[start + overlap.shift : end + overlap.shift] = left

    def unwritten(self, marks: Memory) -> list[Finding]:
        """One finding for each output that has some."""
        seen_as: dict[Shadow, list[Region]] = {}
        for region, (shadow, _, start, end), _ in self._with_undefined():
            if shadow.is_output and region.size == len(shadow.data) == end - start:
                seen_as.setdefault(shadow, []).append(region)
        findings = []
        for regions in seen_as.values():
            start, end = regions[0].start, regions[0].start + regions[0].size
            self.memory.load_pages(regions[0], start, end)
            self.fill(regions[0], marks)
            missing = marks.arena[start:end] == UNWRITTEN
            if missing.any():
                missing &= np.logical_or.reduce([self._data_bytes(region) for region in regions])
            if missing.any():
                findings.append(self._finding(regions, missing))
        return findings

    def _data_bytes(self, region: Region) -> Array:
        """All but the padding of the block."""
        if not region.variable or region.texels:
            return np.ones(region.size, bool)
        return _data_bytes(Placed(self.program.declared.variables[region.variable].type.innermost), region.size)

    def _finding(self, aliases: list[Region], missing: Array) -> Finding:
        stores = [(region, site) for region in aliases for site in self.stores.get(region, ())]
        region = stores[0][0] if stores else aliases[0]
        size = stores[0][1].dtype.itemsize if stores else 1
        size = region.texels[0].size if region.texels else size
        starts = np.arange(0, len(missing), size)
        count = np.count_nonzero(np.logical_or.reduceat(missing, starts))
        what = f"{count:,} of the {len(starts):,} elements" if stores else "any"
        first, last = (element_name(self.program, region, int(at)) for at in np.flatnonzero(missing)[[0, -1]])
        declaration = self.program.definitions.get(region.variable)
        notes: list[Remark] = [(f"the first is {first}, and the last {last}", None)]
        notes += [("this stores there too", site.instruction) for _, site in stores[1:SHOWN_STORES]]
        places = [stores[0][1].instruction, declaration] if stores else [declaration]
        help = "check that the workgroups cover the whole array, its ragged edge included"
        return Finding(UNWRITTEN_OUTPUT, f"nothing stores to {what} of {region.name}", places, notes, help)


def _overlaps(shadows: Sequence[Shadow], regions: list[Region]) -> dict[Region, list[Overlap]]:
    views: list[tuple[Bytes, Shadow | Region]] = [(each.data, each) for each in shadows]
    views += [(each.source, each) for each in regions if each.source is not None]
    found: dict[Region, list[Overlap]] = {}
    for group in overlapping(views, lambda pair: extent_of(pair[0])):
        near = [each for _, each in group if isinstance(each, Shadow)]
        for view, region in group:
            if isinstance(region, Region):
                for shadow in near:
                    shift = address_of(view) - address_of(shadow.data) - region.start
                    start, end = max(region.start, -shift), min(region.start + region.size, len(shadow.data) - shift)
                    if start < end:
                        found.setdefault(region, []).append(Overlap(shadow, shift, start, end))
    return found


def _runs(pages: Array, first: int) -> list[tuple[int, int]]:
    """The bytes of the arena that the chosen ones among some pages cover."""
    found = re.finditer(b"\1+", pages.tobytes())
    return [((first + each.start()) * PAGE, (first + each.end()) * PAGE) for each in found]


def _within(runs: list[tuple[int, int]], low: int, high: int) -> Iterator[tuple[int, int]]:
    return ((max(start, low), min(end, high)) for start, end in runs if max(start, low) < min(end, high))


def _data_bytes(placed: Placed, size: int) -> Array:
    """Which of the first `size` bytes of a type in memory belong to a scalar."""
    used = np.zeros(size, bool)
    if placed.type.fields:
        for offset, member in placed.members():
            used[offset:] |= _data_bytes(member, max(size - offset, 0))
    elif placed.type.kind in ARRAYS:
        length = min(placed.type.count * placed.step or size, size)
        used[:length] = np.resize(_data_bytes(placed.element, placed.step), length)
    else:
        offsets = placed.byte_offsets()
        used[offsets[offsets < size]] = True
    return used


def output_shadows(launch: Launch, keys: Any) -> list[Shadow]:
    """For the arrays that `outputs` names, as `buffers` does or by a push constant."""
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        keys = [keys]
    views = {id(view): view for key in keys for view in _views_of(launch, key)}
    return [Shadow(view, undefined=np.ones(len(view), bool), is_output=True) for view in views.values()]


def _views_of(launch: Launch, key: Any) -> list[Bytes]:
    block = launch.reflection.push_constants
    for member in block.members if block else ():
        pushed = [each for each in launch.references if each.holder is launch.push and each.offset == member.offset]
        if member.name == key and pushed:
            return [pushed[0].data]
    slot = find_slot(slots_of(launch.reflection), key)
    if slot and slot.key in launch.images:
        return [each.levels[0] for each in launch.images[slot.key] if each]
    if slot is None or slot.key not in launch.buffers:
        raise RunError(f"`outputs` has {key!r}, but the kernel uses no such array")
    return launch.buffers[slot.key]
