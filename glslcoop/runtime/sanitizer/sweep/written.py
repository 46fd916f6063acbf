"""What a run of the sweep has written to the buffers, and by which stores.

A buffer is some regions that overlap. It goes by the first one's place in `Memory.regions`, and offsets count from that
one's start, since only those are the same in every run. Nothing here looks at a page that no run has touched.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glslcoop.runtime.executor.arena import REGION_ALIGNMENT, Memory, Region
from glslcoop.runtime.executor.numerics import UNSIGNED, Array, DType
from glslcoop.runtime.executor.patterns import Pattern
from glslcoop.runtime.executor.watching import Access, Watcher
from glslcoop.runtime.sanitizer.sites import Site
from glslcoop.spec.layout import round_up

MOST_SITES = 255  # that a byte tells apart
PENDING_BYTES = 1 << 22
ACCESS_BYTES = 256  # what one takes besides its indices


class Writers:
    """Which store has last written each byte. Most runs agree, so that nobody asks: the stores wait in a list."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.numbers: dict[Site, int] = {}  # from 1, in the order in which they first ran
        self.stores: dict[tuple[Site, Region], None] = {}
        self.pending: list[tuple[Access, int]] = []
        self.pending_bytes = 0

    @cached_property
    def _shadow(self) -> Memory:
        return self.memory.shadow(Watcher())

    def add(self, site: Site | None, access: Access) -> None:
        """Without a site, the bytes are left out of comparisons until the next store."""
        number = 0
        if site is not None:
            self.stores[site, access.region] = None
            number = min(self.numbers.setdefault(site, len(self.numbers) + 1), MOST_SITES)
        self.pending.append((access, number))
        places = access.places
        if not isinstance(places, Pattern):
            self.pending_bytes += places.nbytes
        elif not places.lasting:
            self.pending_bytes += 2 * access.lanes.nbytes
        self.pending_bytes += ACCESS_BYTES
        if self.pending_bytes > PENDING_BYTES:
            self.settled()

    def settled(self) -> Memory:
        """The numbers, in a shadow of the memory."""
        for access, number in self.pending:
            self._shadow.clear(access, number)
        self.pending, self.pending_bytes = [], 0
        return self._shadow


@dataclass(slots=True)
class Output:
    memory: Memory
    log: Writers
    sites: list[Site | None]  # by number; None for no store, and for one whose results are not compared

    @property
    def stores(self) -> list[tuple[Site, int]]:
        """Each site that is compared, with each buffer that it has written."""
        compared, buffers = set(self.sites), {region: number for number, region in enumerate(self.memory.regions)}
        return list({(site, buffers[each.aliases[0]]): None for site, each in self.log.stores if site in compared})

    def writers(self, buffer: int) -> Array:
        """For each byte, the number of the store that last wrote it."""
        return scalars(self.log.settled(), buffer, UNSIGNED[1])

    def places_of(self, site: Site, buffer: int, size: int) -> Array:
        """Of the scalars that a store has left, in units of their size."""
        writers, number = self.writers(buffer), self.log.numbers[site]
        parts = matched(self.memory, self.memory, buffer)
        return np.concatenate([np.flatnonzero(writers[low:high:size] == number) + low // size for low, high in parts])

    def region_at(self, buffer: int, offset: int, variable: int) -> tuple[Region, int]:
        """And the offset in it. Of aliases, that of the variable."""
        first = self.memory.regions[buffer]
        holding = [each for each in first.aliases if 0 <= first.start + offset - each.start < each.size]
        region = max(holding, key=lambda each: each.variable == variable)
        return region, first.start + offset - region.start


def scalars(memory: Memory, buffer: int, dtype: DType) -> Array:
    """A view, which holds only those pages that have been brought in."""
    first = memory.regions[buffer]
    end = max(each.start + each.size for each in first.aliases)
    return memory.arena[first.start : round_up(end, REGION_ALIGNMENT)].view(dtype)


def matched(one: Memory, other: Memory, buffer: int) -> list[tuple[int, int]]:
    """Ranges of bytes that hold all that either run has written. Both memories then have them."""
    firsts = one.regions[buffer], other.regions[buffer]
    written = [(each.start - first.start, each) for first in firsts for each in first.aliases if each.written]
    low = min(start + each.written_low for start, each in written) // REGION_ALIGNMENT * REGION_ALIGNMENT
    high = round_up(max(start + each.written_high for start, each in written), REGION_ALIGNMENT)
    for source, target in (one, other), (other, one):
        start, first = source.regions[buffer].start, target.regions[buffer]
        parts = [(begin - start, end - start) for begin, end in source.present(start + low, start + high)]
        for begin, end in parts:
            target.load_pages(first, first.start + begin, first.start + end)
    return parts
