"""Keeps a launch's `Shadow`s in step with the marks of its buffers, and finds `unwritten` outputs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.access import Placed
from glslcoop.runtime.executor.arena import Memory, Region
from glslcoop.runtime.executor.naming import element_name
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Access
from glslcoop.runtime.host.bindings import find_slot, slots_of
from glslcoop.runtime.launch import Bytes, Launch, Shadow
from glslcoop.runtime.sanitizer.findings import UNWRITTEN_OUTPUT, Finding, Remark
from glslcoop.runtime.sanitizer.sites import Site
from glslcoop.runtime.sanitizer.values.origins import UNWRITTEN
from glslcoop.spirv.types import ARRAYS

SHOWN_STORES = 4


class _Use(NamedTuple):
    reads: bool
    writes: bool
    is_atomic: bool

    def masks(self, shadow: Shadow) -> list[Array]:
        """Those that record it."""
        if self.is_atomic and shadow.atomic is not None:
            return [shadow.atomic]
        chosen = (self.reads, shadow.read), (self.writes, shadow.written)
        return [mask for applies, mask in chosen if applies and mask is not None]


class Overlap(NamedTuple):
    shadow: Shadow
    theirs: slice  # of the shadow's bytes
    ours: slice  # of the region's


class Shadows:
    def __init__(self, shadows: Iterable[Shadow], program: Program, memory: Memory) -> None:
        self.program = program
        self.overlaps: dict[Region, list[Overlap]] = {}
        for shadow in shadows:
            for region in memory.regions:
                if region.source is not None and (overlap := _overlap(shadow, region.source)):
                    self.overlaps.setdefault(region, []).append(overlap)
        # By region and by kind of access, the bytes that were touched; None if nobody asks.
        self.touched: dict[tuple[Region, _Use], Array | None] = {}
        self.stores: dict[Region, dict[Site, None]] = {}  # in the order in which they first ran
        # These regions have a record of their undefined bytes, so such a value may be stored there.
        self.lenient = {region for region, shadow, _, _ in self._with_undefined() if not shadow.is_output}

    def _with_undefined(self) -> Iterable[tuple[Region, Shadow, Array, slice]]:
        """With the part of its mask that lies over the region, and where that is in the arena."""
        for region, overlaps in self.overlaps.items():
            for shadow, theirs, ours in overlaps:
                if shadow.undefined is not None:
                    place = slice(region.start + ours.start, region.start + ours.stop)
                    yield region, shadow, shadow.undefined[theirs], place

    def fill(self, marks: Array) -> set[Region]:
        """Gives the arena of marks its first contents, and says which regions have any."""
        marked = set()
        for region, _, undefined, place in self._with_undefined():
            if undefined.any():
                marks[place] = undefined * np.uint8(UNWRITTEN)
                marked.add(region)
        return marked

    def access(self, site: Site, access: Access) -> None:
        region = access.region
        if region not in self.overlaps:
            return
        if access.writes:
            self.stores.setdefault(region, {})[site] = None
        use = _Use(site.updates or not access.writes, access.writes, site.atomic is not None)
        if (region, use) not in self.touched:
            is_wanted = any(use.masks(each.shadow) for each in self.overlaps[region])
            self.touched[region, use] = np.zeros(region.size, bool) if is_wanted else None
        touched = self.touched[region, use]
        if touched is None:
            return
        starts = access.index - region.start
        if access.offsets is None:
            window: Array = np.ndarray(region.size - access.size + 1, f"V{access.size}", touched, strides=(1,))
            window[starts] = np.ones(access.size, bool).view(window.dtype)[0]
        else:
            touched[starts[..., None] + access.offsets] = True

    def commit(self, marks: Array) -> None:
        for (region, use), touched in self.touched.items():
            if touched is None:
                continue
            for shadow, theirs, ours in self.overlaps[region]:
                for mask in use.masks(shadow):
                    mask[theirs] |= touched[ours]
        for region, _, undefined, place in self._with_undefined():
            if region.written:
                undefined[:] = marks[place] != 0

    def unwritten(self, marks: Array) -> list[Finding]:
        """One finding for each output that has some."""
        seen_as: dict[Shadow, list[tuple[Region, slice]]] = {}
        for region, shadow, _, place in self._with_undefined():
            if shadow.is_output and region.size == len(shadow.data) == place.stop - place.start:
                seen_as.setdefault(shadow, []).append((region, place))
        findings = []
        for aliases in seen_as.values():
            regions, missing = [region for region, _ in aliases], marks[aliases[0][1]] == UNWRITTEN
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


def _overlap(shadow: Shadow, source: Bytes) -> Overlap | None:
    shift = source.ctypes.data - shadow.data.ctypes.data
    start, stop = max(shift, 0), min(shift + len(source), len(shadow.data))
    return Overlap(shadow, slice(start, stop), slice(start - shift, stop - shift)) if start < stop else None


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
