"""From the accesses that the executor makes for a whole batch to the requests of single subgroups."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from glslcoop.runtime.costs.model import IDLE, PERIOD, WIDEST, WORD, Model, covered, in_order
from glslcoop.runtime.executor.arena import Region
from glslcoop.runtime.executor.numerics import Array, remainder
from glslcoop.runtime.executor.patterns import Pattern
from glslcoop.runtime.executor.watching import Access
from glslcoop.spirv.reader import Instruction

MOST_SLOTS = 1 << 20
FEW_SLOTS = 1 << 12
PRICED_SLOTS = 1 << 16  # at once: enough to hide NumPy's cost for each call, few enough to stay in the cache
NARROW_BYTES = 1 << 30  # of a region whose offsets fit in 32 bits, which sort sooner
SAMPLED_ROWS = 64
SAMPLES = 6  # requests of each instruction, on which paddings are tried
MATRIX_RUN = 8  # the elements along a line of a matrix that one phase moves, if they take at least 16 bytes


class Kind(Enum):
    LANES = auto()  # each invocation moves its own value
    MATRIX = auto()
    OPAQUE = auto()  # the driver chooses how: tensors, images, vector products, and all in a decode function


@dataclass(eq=False)
class Site:
    """An instruction that uses memory."""

    instruction: Instruction
    noun: str
    kind: Kind
    team: int  # the lanes that make one request
    element: int = 0  # bytes, of a matrix
    column_major: bool = False
    is_atomic: bool = False


class Requests(NamedTuple):
    offsets: Array  # a row for each request
    weights: Array  # how often each was made
    size: int
    written_size: int  # as in the source, before neighbouring accesses were merged


@dataclass(eq=False)
class Traffic:
    """Of one instruction in one buffer or shared variable."""

    site: Site
    region: Region
    requests: float = 0
    slots: float = 0  # that asked a buffer for something
    bytes: float = 0  # the different ones of each request
    transactions: float = 0
    passes: float = 0
    phases: float = 0  # the passes that there would be without conflicts
    worst: tuple[float, Array, int] | None = None  # the request that wastes most: by how much, its offsets and size
    samples: list[Requests] = field(default_factory=list)  # in shared memory
    matrix_stride: int = 0

    def add(self, model: Model, requests: Requests) -> None:
        offsets, weights, size, _ = requests
        ordered = in_order(offsets)
        used = covered(ordered, size, 1)
        self.requests += weights.sum()
        self.bytes += weights @ used
        if not self.region.shared:
            transactions, has_idle = covered(ordered, size, model.transaction_bytes), offsets.min() == IDLE
            self.slots += weights.sum() * offsets.shape[1] - (weights @ (offsets == IDLE).sum(1) if has_idle else 0)
            self.transactions += weights @ transactions
            waste = transactions * model.transaction_bytes - used
        else:
            if self.site.kind is Kind.OPAQUE:
                passes = phases = -(-used // (model.banks * WORD))
            else:
                by_phase = model.passes(offsets, size)
                passes, phases = by_phase.sum(1), (by_phase > 0).sum(1)
            self.passes += weights @ passes
            self.phases += weights @ phases
            waste = passes - phases
        at = int(waste.argmax())
        if self.site.kind is not Kind.OPAQUE and (self.worst is None or waste[at] > self.worst[0]):
            worst = offsets[at : at + 1].copy() if self.region.shared else _near_zero(offsets[at : at + 1])
            self.worst = waste[at], worst[0], size


class Shape:
    """Where the lanes of an access lie in their region, apart from its start. Loops use one again and again."""

    def __init__(self, access: Access) -> None:
        self.places, self.lanes, self.start = access.places, access.lanes, access.start
        self.recurs = access.key is not None  # it follows from ids, so many subgroups may do the same
        self.in_callback = access.machine.in_callback
        self.is_whole = access.lanes is access.machine.mask.lanes and access.machine.mask.full
        self.stride = access.machine.memory.shared_size if access.region.shared else 0
        size = len(access.machine.memory.shared) if access.region.shared else access.region.size
        self.dtype = np.int32 if size < NARROW_BYTES else np.int64

    def rows(self, site: Site, width: int) -> tuple[Array, Array]:
        """Its different requests, from its start on, and how many subgroups make each."""
        places, lanes = self.places, self.lanes
        if isinstance(places, Pattern) and site.kind is Kind.LANES:
            return self._lane_rows(places, width)
        offsets = (places.active(1) if isinstance(places, Pattern) else places - self.start).astype(self.dtype)
        if self.stride:
            offsets = remainder(offsets, self.stride)
        offsets = np.broadcast_to(offsets, (len(lanes), *offsets.shape[1:])).reshape(len(lanes), -1)
        if site.kind is Kind.LANES and self.is_whole and not self.in_callback:
            return self._different(offsets.reshape(len(lanes) // width, -1))
        teams, slots = np.divmod(lanes, width if self.in_callback else site.team)
        if site.kind is not Kind.LANES or (np.diff(lanes) <= 0).any():
            order = np.argsort(teams, kind="stable")
            teams, offsets = teams[order], offsets[order]
            slots = np.arange(len(lanes)) - np.searchsorted(teams, teams)
        rows = np.full((teams[-1] + 1, slots.max() + 1, offsets.shape[1]), IDLE, self.dtype)
        rows[teams, slots] = offsets
        return self._different(rows.reshape(len(rows), -1)[np.bincount(teams) > 0])

    def _lane_rows(self, pattern: Pattern, width: int) -> tuple[Array, Array]:
        groups, active = pattern.shape[0], pattern.mask.bits.reshape(pattern.shape)
        table = (pattern.table.array - pattern.low if pattern.table else np.zeros((1, 1))).astype(self.dtype)
        if pattern.repeats:
            active = active[:1]
        if pattern.mask.full:
            rows = np.broadcast_to(table, active.shape).reshape(-1, width)
        else:
            rows = ((table + 1) * active - 1).reshape(-1, width)[active.reshape(-1, width).any(1)]  # or else `IDLE`
        rows, weights = self._different(rows)
        return rows, weights * (groups // len(active))

    def _different(self, rows: Array) -> tuple[Array, Array]:
        if not self.recurs:
            return rows, np.ones(len(rows))
        if not self.stride:
            rows = _near_zero(rows)
        counts = Counter(np.ascontiguousarray(rows).view((np.void, rows[0].nbytes)).ravel().tolist())
        return np.frombuffer(b"".join(counts), rows.dtype).reshape(len(counts), -1), np.array(list(counts.values()))


def _moved(offsets: Array, distance: Array | int) -> Array:
    moved: Array = offsets + (distance * (offsets != IDLE) if offsets.min() == IDLE else distance)
    return moved


def _near_zero(rows: Array) -> Array:
    """Requests to a buffer, each moved as far down as changes no count."""
    lowest = np.where(rows == IDLE, rows.max(), rows).min(1, keepdims=True)
    return _moved(rows, -(lowest // PERIOD * PERIOD))


class _Pile:
    """Requests of one size and width, which are priced together."""

    def __init__(self, model: Model, traffic: Traffic) -> None:
        self.model, self.traffic = model, traffic
        self.parts: list[Requests] = []
        self.slots = 0

    def add(self, requests: Requests) -> None:
        self.parts.append(requests)
        self.slots += requests.offsets.size
        if self.slots >= PRICED_SLOTS:
            self.price()

    def price(self) -> None:
        if self.parts:
            offsets, weights = (np.concatenate([each[column] for each in self.parts]) for column in (0, 1))
            self.traffic.add(self.model, self.parts[0]._replace(offsets=offsets, weights=weights))
        self.parts, self.slots = [], 0


class Log:
    """The accesses of a run, priced in bulk."""

    def __init__(self, model: Model, width: int) -> None:
        self.model = model
        self.width = width  # the lanes of a subgroup
        self.slots = 0  # in the shapes that wait to be priced
        self.traffic: dict[tuple[Site, Region], Traffic] = {}
        self.shapes: dict[Hashable, Shape] = {}
        # How often each was made: by site, region, whether it writes, shape, first byte and size.
        self.counts: dict[tuple[Site, Region, bool, Shape, int, int], int] = defaultdict(int)

    def add(self, site: Site, access: Access) -> None:
        places = access.places
        key: Hashable
        if isinstance(places, Pattern):
            key = places
        elif access.shape:
            key = access.shape
        elif site.kind is Kind.LANES and places.size > FEW_SLOTS:  # they come from data, and will hardly come again
            key = object()
        else:
            key = (places - access.start).tobytes(), access.lanes.tobytes(), access.region.shared
        shape = self.shapes.get(key)
        if shape is None:
            if self.slots > MOST_SLOTS:
                self.settle()
            shape = self.shapes[key] = Shape(access)
            self.slots += len(access.lanes) if isinstance(places, Pattern) else places.size
        self.counts[site, access.region, access.writes, shape, access.low, access.size] += 1

    def settle(self) -> None:
        piles: dict[tuple[Traffic, int, int], _Pile] = {}
        rows: dict[tuple[Site, Shape], tuple[Array, Array]] = {}
        for (site, region, shape, size, written_size), starts in self._merged().items():
            traffic = self.traffic.setdefault((site, region), Traffic(site, region))
            offsets, weights = rows.get((site, shape)) or shape.rows(site, self.width)
            if shape.recurs:
                rows[site, shape] = offsets, weights
            if region.shared and site.kind is Kind.MATRIX and offsets.shape[1] > 1:
                traffic.matrix_stride = int(offsets[0, 1] - offsets[0, 0])
            # Where in its banks an access starts matters only within the widest piece.
            period, by_remainder = WIDEST if region.shared else PERIOD, defaultdict[int, float](float)
            for start, count in starts.items():
                by_remainder[start % period] += count
            requests = self._requests(traffic, offsets, weights, by_remainder, size, written_size)
            key = traffic, requests.size, requests.offsets.shape[1]
            piles.setdefault(key, _Pile(self.model, traffic)).add(requests)
            if region.shared and len(traffic.samples) < SAMPLES:
                chosen = list(starts)[:: -(-len(starts) // SAMPLES)]
                even = dict.fromkeys(chosen, sum(starts.values()) / len(chosen))
                some = slice(None, None, -(-len(offsets) // SAMPLED_ROWS))
                traffic.samples.append(self._requests(traffic, offsets[some], weights[some], even, size, written_size))
        for pile in piles.values():
            pile.price()
        self.shapes, self.counts, self.slots = {}, defaultdict(int), 0

    def _merged(self) -> dict[tuple[Site, Region, Shape, int, int], dict[int, float]]:
        """The counts by first byte, with neighbouring accesses of each lane as one, as a compiler would have them."""
        made = {key[1:] for key in self.counts}
        merged: dict[tuple[Site, Region, Shape, int, int], dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for (site, region, writes, shape, start, size), count in self.counts.items():
            whole = size
            for wider in _wider_sizes(site, shape, size):
                first = start - start % wider
                if all((region, writes, shape, part, size) in made for part in range(first, first + wider, size)):
                    whole, start = wider, first
                    break
            merged[site, region, shape, whole, size][start] += count * size / whole
        return merged

    def _requests(
        self, traffic: Traffic, rows: Array, weights: Array, starts: dict[int, float], size: int, written_size: int
    ) -> Requests:
        offsets = _moved(rows, np.array(list(starts), rows.dtype)[:, None, None]).reshape(-1, rows.shape[1])
        weights = np.outer(list(starts.values()), weights).ravel()
        site = traffic.site
        if not traffic.region.shared or site.kind is Kind.OPAQUE:
            return Requests(offsets, weights, size, written_size)
        bits = size | WIDEST | int(np.bitwise_or.reduce(np.maximum(offsets, 0), None))
        piece = bits & -bits
        pieces = offsets[..., None]
        if piece < size:
            pieces = _moved(pieces, np.arange(0, size, piece, dtype=rows.dtype))
        if site.kind is Kind.MATRIX:
            return Requests(_in_phases(self.model, site, pieces, piece), weights, piece, piece)
        offsets = pieces.swapaxes(1, 2).reshape(-1, rows.shape[1])  # an instruction for each piece
        return Requests(offsets, weights.repeat(size // piece), piece, min(piece, written_size))


def _wider_sizes(site: Site, shape: Shape, size: int) -> Iterator[int]:
    if site.kind is Kind.LANES and isinstance(shape.places, Pattern) and not site.is_atomic:
        for wider in (WIDEST, WIDEST // 2, WIDEST // 4):
            if wider > size and wider % size == 0 and shape.places.bits % wider == 0:
                yield wider


def _in_phases(model: Model, site: Site, pieces: Array, piece: int) -> Array:
    """Orders the pieces of each matrix, given by line, as tensor cores move them: short runs of several lines."""
    matrices, lines, across = pieces.shape
    run = int(np.gcd(max(MATRIX_RUN * site.element, WIDEST) // piece, across))
    together = max(model.slots_at_once(piece) // run, 1)
    if site.column_major and site.element > 2:  # an invocation holds two neighbouring columns, and moves one at a time
        pieces = np.concatenate([pieces[:, ::2], pieces[:, 1::2]], 1)
    if spare := -lines % together:
        pieces = np.concatenate([pieces, np.full((matrices, spare, across), IDLE)], 1)
    return pieces.reshape(matrices, -1, together, across // run, run).swapaxes(2, 3).reshape(matrices, -1)
