"""Who has used each unit of memory: the last writer, and two witnesses for each other kind of access.

Any number of agents may read at once. But a later write is ordered after them all if it is ordered after the latest,
and after the one furthest from that among those that do not precede it. So two stamps stand for them all.
That holds while whole teams meet at barriers. Where flags or partial barriers give the order, `Crowd` has the rest.

Most reads need no stamp at all. One that lies apart from all writes is put aside until a write comes near it, and is
forgotten if a barrier comes first.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glslcoop.runtime.executor.arena import Region
from glslcoop.runtime.executor.numerics import Array, aligned_with, distinct, extremes
from glslcoop.runtime.sanitizer.races.clocks import TAG_BITS, TIME_SHIFT, WHO, Clocks, agent_of, time_of
from glslcoop.runtime.sanitizer.races.coherence import Coherence
from glslcoop.runtime.sanitizer.races.signals import Order
from glslcoop.runtime.sanitizer.sites import DEVICE, Site

LARGEST_UNIT = 64  # bytes; units are split as finer accesses come
DEFERRED_BYTES = 1 << 25  # that the reads put aside may take
VISIT_BYTES = 1 << 10  # what one of them takes besides its indices
CROWD_SIZE = 1 << 20  # the most accesses of one kind that are kept besides the witnesses, and pairs that are compared


class Kind(NamedTuple):
    writes: bool
    atomic: int | None = None  # its scope
    frozen: bool = False  # it reads memory that nothing may write during the whole dispatch

    def conflicts_with(self, other: Kind) -> bool:
        return (self.writes or other.writes) and not self.atomic == other.atomic == DEVICE


LOAD, STORE = Kind(writes=False), Kind(writes=True)


@dataclass(slots=True)
class Visit:
    """An access, with all that is needed to record it later."""

    site: Site
    kind: Kind
    stamp: int  # without the agent
    tag: int
    clocks: Clocks
    lanes: Array
    index: Array
    size: int
    offsets: Array | None


@dataclass(slots=True)
class Clash:
    """Pairs of accesses from two sites that conflict, as arrays."""

    site: Site  # of the earlier ones
    kind: Kind
    earlier: Array
    later: Array
    units: Array
    simultaneous: bool  # both are of one step
    is_ordered: bool  # so that only coherence is missing


class Crowd:
    """The latest accesses of a kind that many agents may make at once. They are sorted only when somebody asks."""

    def __init__(self) -> None:
        self.visits: deque[Visit] = deque()
        self.size = 0  # of those
        self.units = self.stamps = np.zeros(0, np.int64)

    def add(self, visit: Visit) -> None:
        self.visits.append(visit)
        self.size += _weight(visit)
        while self.size > CROWD_SIZE:
            self.size -= _weight(self.visits.popleft())

    def sort_in(self, expanded: list[tuple[Array, Array, Array]]) -> None:
        units = np.concatenate([self.units, *[each[0] for each in expanded]])[-CROWD_SIZE:]
        stamps = np.concatenate([self.stamps, *[each[2] for each in expanded]])[-CROWD_SIZE:]
        order = np.argsort(units, kind="stable")
        self.units, self.stamps, self.size = units[order], stamps[order], 0
        self.visits.clear()

    def pairs(self, units: Array) -> tuple[Array, Array]:
        """For each access to one of the units: the unit's position among them, and the access's in the crowd."""
        starts, stops = self.units.searchsorted(units), self.units.searchsorted(units, "right")
        counts = (stops - starts) * ((stops - starts).cumsum() <= CROWD_SIZE)
        asked = np.arange(len(units)).repeat(counts)
        return asked, np.arange(len(asked)) + (starts + counts - counts.cumsum())[asked]

    def remove(self, positions: Array) -> None:
        self.units, self.stamps = np.delete(self.units, positions), np.delete(self.stamps, positions)

    def split_units(self, parts: int) -> None:
        units = (self.units[:, None] * parts + np.arange(parts)).ravel()
        order = np.argsort(units, kind="stable")
        self.units, self.stamps = units[order], self.stamps.repeat(parts)[order]


def _weight(visit: Visit) -> int:
    return len(visit.lanes) * int(visit.index[0].size) + VISIT_BYTES // visit.index.itemsize


class Rules(NamedTuple):
    """What decides whether two accesses to one kind of storage conflict."""

    order: Order
    coherence: Coherence
    sites: list[Site]  # by time, from 1


class Span:
    """The least range of bytes that holds some accesses."""

    def __init__(self) -> None:
        self.low = self.high = 0

    def add(self, low: int, high: int) -> None:
        self.low, self.high = min(low, self.low) if self.high else low, max(high, self.high)

    def meets(self, low: int, high: int) -> bool:
        return low < self.high and self.low < high


class History:
    """Of some regions that overlap. For shared memory it has the workgroups of a batch one after the other."""

    def __init__(self, regions: list[Region], rules: Rules, slots: int, slot_stride: int) -> None:
        self.regions = regions
        self.order, self.coherence, self.sites = rules
        self.start = min(region.start for region in regions)
        self.length = -(-(max(each.start + each.size for each in regions) - self.start) // LARGEST_UNIT) * LARGEST_UNIT
        self.slots, self.slot_stride = slots, slot_stride
        self.unit = LARGEST_UNIT
        self.tables: dict[Kind, list[Array]] = {}
        self.coherent_within = DEVICE  # the least coherence of any access
        self.forget(0)

    def forget(self, now: int) -> None:
        """All that has happened so far is ordered before all that is to come."""
        self.floor = (now + 1) << TIME_SHIFT
        self.deferred: list[Visit] = []
        self.crowds: dict[Kind, Crowd] = defaultdict(Crowd)
        self.deferred_bytes = 0
        self.deferred_span, self.written = Span(), Span()

    def place_of(self, units: Array) -> Array:
        """In the arena."""
        slots, offsets = np.divmod(units * self.unit, self.length)
        places: Array = self.start + slots * self.slot_stride + offsets
        return places

    def visit(self, visit: Visit, low: int, high: int) -> list[Clash]:
        self.coherent_within = min(self.coherent_within, visit.site.coherence)
        if visit.kind.writes:
            self.written.add(low, high)
        elif not self.written.meets(low, high):
            self.deferred.append(visit)
            self.deferred_span.add(low, high)
            self.deferred_bytes += visit.index.nbytes + VISIT_BYTES
            if self.deferred_bytes > DEFERRED_BYTES:
                self._catch_up()
            return []
        if self.deferred_span.meets(low, high):
            self._catch_up()
        units, lanes, stamps = self._expand(
            visit, every_lane=len(visit.index) < len(visit.lanes) and self.order.is_uneven()
        )
        clashes: list[Clash] = []
        for kind in self.tables:
            if kind.conflicts_with(visit.kind):
                clashes += self._compare(visit, kind, units, lanes, stamps)
        kept = self._record(visit, units, stamps)
        if visit.kind.conflicts_with(visit.kind) and not np.array_equal(kept, stamps):
            clashes += self._clashes(visit, visit.kind, kept, stamps, units, lanes, simultaneous=True)
        return clashes

    def _compare(self, visit: Visit, kind: Kind, units: Array, lanes: Array, stamps: Array) -> list[Clash]:
        olds = self._in_doubt(visit, kind, units, stamps, self.coherent_within)
        clashes = [each for old in olds for each in self._clashes(visit, kind, old, stamps, units, lanes)]
        if not olds or kind not in self.crowds:
            return clashes
        first, second = self.tables[kind]
        crowded = np.flatnonzero(first.take(units) != second.take(units))
        if visit.kind == STORE:  # whatever comes later is compared with this
            first[units] = second[units] = 0
        if clashes or not len(crowded) or not self.order.is_uneven():
            return clashes
        crowd = self.crowds[kind]
        if crowd.visits:
            crowd.sort_in([self._expand(each, every_lane=True) for each in crowd.visits])
        asked, found = crowd.pairs(units[crowded])
        at, earlier = crowded[asked], crowd.stamps[found]
        if visit.kind == STORE:
            crowd.remove(found)
        return list(self._clashes(visit, kind, earlier, stamps[at], units[at], lanes[at]))

    def _in_doubt(self, visit: Visit, kind: Kind, units: Array, stamps: Array, widest: int = DEVICE) -> list[Array]:
        """The units' stamps of one kind, unless they plainly come before the visit, within that scope."""
        olds: list[Array] = []
        first, frozen = None, kind.frozen != visit.kind.frozen
        for table in self.tables[kind]:
            old = table.take(units)
            latest = int(old.max())
            if latest >= self.floor and (
                frozen or not visit.clocks.all_precede(old, latest, stamps, visit.tag, widest)
            ):
                olds.append(old if first is None else old * (old != first))
            elif latest < self.floor and first is None:
                break
            first = old
        return olds

    def _catch_up(self) -> None:
        for visit in self.deferred:
            units, _, stamps = self._expand(visit)
            self._record(visit, units, stamps)
        self.deferred, self.deferred_bytes, self.deferred_span = [], 0, Span()

    def _expand(self, visit: Visit, every_lane: bool = False) -> tuple[Array, Array, Array]:
        """Each unit that is touched, by which lane, and the stamp that this leaves."""
        lanes, agents = visit.lanes, visit.clocks.agents
        local = visit.index - self.start
        if len(local) < len(lanes):
            if visit.kind != STORE and not every_lane:  # all read the same, and the ends are the furthest apart
                lanes = lanes[[0, -1]]
            local = np.broadcast_to(local, (len(lanes), *local.shape[1:]))
        if self.slots > 1 and self.slot_stride != self.length:
            local = local - aligned_with(agents.slots.take(lanes) * (self.slot_stride - self.length), local)
        self._split_units(int(np.bitwise_or.reduce(local, None)) | visit.size | _edges(visit.offsets))
        units = local >> (self.unit.bit_length() - 1)
        if visit.offsets is not None:
            units = units[..., None] + distinct(visit.offsets // self.unit)
        elif visit.size > self.unit:
            units = units[..., None] + np.arange(visit.size // self.unit)
        if units.size > len(lanes):
            lanes = lanes.repeat(units.size // len(lanes))
        return units.ravel(), lanes, agents.stamps.take(lanes) + visit.stamp

    def _split_units(self, boundaries: int) -> None:
        unit = boundaries & -boundaries
        if unit < self.unit:
            for tables in self.tables.values():
                tables[:] = [table.repeat(self.unit // unit) for table in tables]
            for crowd in self.crowds.values():
                crowd.split_units(self.unit // unit)
            self.unit = unit

    def _clashes(
        self,
        visit: Visit,
        kind: Kind,
        earlier: Array,
        later: Array,
        units: Array,
        lanes: Array,
        simultaneous: bool = False,
    ) -> Iterator[Clash]:
        frozen = kind.frozen or visit.kind.frozen
        suspect = earlier >= self.floor
        # An invocation's accesses are in order. So is a matrix store after the same team's access with the same use.
        if not frozen and (visit.tag == 0 or visit.kind.writes):
            apart = 1
            if kind.atomic is not None and visit.kind.atomic is not None:
                apart = visit.clocks.agents.extent(min(kind.atomic, visit.kind.atomic)) << TAG_BITS
            suspect &= ((earlier ^ later) & WHO) >= apart
        if not suspect.any():
            return
        if not suspect.all():
            earlier, later, units, lanes = earlier[suspect], later[suspect], units[suspect], lanes[suspect]
        ordered = np.zeros(len(earlier), bool)
        if not frozen and not simultaneous:
            ordered = self.order.precede(earlier, lanes, visit.tag)
            if self.coherent_within == DEVICE and ordered.all():
                return
        times = time_of(earlier)
        first, last = extremes(times)
        for time in [first] if first == last else distinct(times).tolist():
            site, chosen = self.sites[time - 1], np.flatnonzero(times == time)
            racing, in_order = chosen[~ordered[chosen]], chosen[ordered[chosen]]
            if len(racing) and not frozen and kind.atomic is not None and visit.kind.atomic is None:
                # The last one to count itself in may read or reset the counter.
                places = self.place_of(units[racing])
                racing = racing[
                    ~self.order.have_seen(earlier[racing], places - places % site.dtype.itemsize, lanes[racing])
                ]
            hidden = in_order[
                self.coherence.hides(visit.clocks.agents, site, visit.site, earlier[in_order], later[in_order])
            ]
            for at in racing, hidden:
                if len(at):
                    yield Clash(site, kind, earlier[at], later[at], units[at], simultaneous, at is hidden)

    def _record(self, visit: Visit, units: Array, stamps: Array) -> Array:
        """Gives the stamp that each unit is left with: where lanes meet, that of the first."""
        if visit.kind not in self.tables:
            count = self.slots * self.length // self.unit
            self.tables[visit.kind] = [np.zeros(count, np.int64) for _ in range(1 if visit.kind == STORE else 2)]
        if visit.kind != STORE and not visit.kind.frozen:
            self.crowds[visit.kind].add(visit)
        tables = self.tables[visit.kind]
        olds = self._in_doubt(visit, visit.kind, units, stamps) if visit.kind != STORE else []
        tables[0][units[::-1]] = stamps[::-1]
        kept: Array = tables[0].take(units)
        if visit.kind != STORE:
            furthest, distance = stamps, stamps ^ kept
            for old in olds:
                further = np.flatnonzero((((old ^ kept) & WHO) > distance) & (old >= self.floor))
                if len(further):
                    keepers = visit.clocks.agents.lane_of(agent_of(kept[further]))
                    further = further[~visit.clocks.precede(old[further], keepers, visit.tag)]
                    furthest = furthest.copy()
                    furthest[further], distance[further] = old[further], (old[further] ^ kept[further]) & WHO
            tables[1][units] = furthest
        return kept


def _edges(offsets: Array | None) -> int:
    """The bitwise or of the places where runs of consecutive offsets begin and end."""
    if offsets is None:
        return 0
    return int(np.bitwise_or.reduce(np.setxor1d(offsets, offsets + 1)))
