"""A cheap proof that a run has no race, so that most runs need no race finder.

Two invocations are suspect if they touch the same byte, one of them writing, with no barrier between. In a buffer, a
barrier counts only if the whole batch meets there after a fence, and the buffer is coherent. Accesses are only logged
as they come, and a log is checked once it is complete. Loops repeat the same accesses, so a log that has passed before
passes again unread.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from glslcoop.runtime.executor.arena import Memory, Region
from glslcoop.runtime.executor.inputs import Lanes
from glslcoop.runtime.executor.machine import Machine, Mask, Step, with_fellows
from glslcoop.runtime.executor.naming import root_of
from glslcoop.runtime.executor.numerics import Array, aligned_with
from glslcoop.runtime.executor.patterns import Pattern
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Access, PlainLoad, Watcher
from glslcoop.runtime.sanitizer.sites import (
    ANY,
    DEVICE,
    SUBGROUP,
    VECTOR_PRODUCTS,
    WORKGROUP,
    is_private,
    is_read_only,
    scope_of,
    site_of,
    target_of,
)
from glslcoop.spec import op
from glslcoop.spec.semantics import ACQUIRE_RELEASE, BUFFERS, SHARED
from glslcoop.spirv.reader import Instruction

LOG_BYTES = 1 << 25  # beyond this, only the span of a buffer's reads and atomics is kept
ENTRY_BYTES = 256
MOST_LOADS = 1 << 12  # that wait to be logged
MANY_BATCHES = 8  # in a run of so many, the first is checked at once, which shows most races early
MOST_LANES = 1 << 28  # so that owners fit in 32 bits
# The owner of a byte is its lane, counted from 1 through the whole run, or one of these. Teams come below them.
ATOMICS, NOBODY, FIRST_TEAM = -1, -2, -3
_USES = {"A": 1, "B": 2}


class Role(NamedTuple):
    """How an instruction's accesses count, if not as those of single lanes."""

    atomic: int | None = None  # its scope
    team: int = 0  # the lanes that move a matrix together
    use: int = 0  # of that matrix
    frozen: bool = False  # nothing at all may write what it reads


PLAIN = Role()


@dataclass(slots=True)
class Entry:
    places: Array | Pattern
    start: int
    end: int  # in the arena; in shared memory, that of the first workgroup
    size: int
    offsets: Array | None
    lanes: Array
    first_lane: int  # of the batch
    writes: bool
    owner: int  # 0 for each lane itself
    team: int
    epoch: int  # the barriers for buffers that came before it

    def units(self, unit: int, repeats: int) -> tuple[Array, Array]:
        """The units that it touches, and the lanes to go with them. Of workgroups that repeat, the first will do."""
        count = len(self.lanes) // repeats
        lanes, places = self.lanes[:count], self.places
        if isinstance(places, Pattern):
            units = places.active(unit)[:count] + self.start // unit
        else:
            units = places >> (unit.bit_length() - 1)
        if self.offsets is not None:
            units = units[..., None] + self.offsets
        elif self.size > unit:
            units = units[..., None] + np.arange(self.size // unit)
        if len(units) < len(lanes):
            units = np.broadcast_to(units, (len(lanes), *units.shape[1:]))
        return units, aligned_with(lanes, units)

    def owners(self, lanes: Array, together: int) -> Array | int:
        """`together` lanes count as one."""
        if self.owner in (ATOMICS, NOBODY):
            return self.owner
        lanes = lanes.astype(np.int32) + self.first_lane
        if self.team > together:
            return self.owner - lanes // self.team * (len(_USES) + 1) * self.team
        return (lanes // together if together > 1 else lanes) + 1

    @property
    def bits(self) -> int:
        """Its lowest bit divides all the places where an access begins or ends."""
        if self.offsets is not None:
            return 1
        if isinstance(self.places, Pattern):
            return self.size | self.start | self.places.bits
        return self.size | int(np.bitwise_or.reduce(self.places, None))


Log = dict[Hashable, Entry]


class Screen(Watcher):
    def __init__(self) -> None:
        self.suspect = self.is_fenced = False
        self.is_retired = False  # the race finder has taken over
        self.epoch = 0
        self.role = PLAIN  # of the current step
        self.targets: set[int] = set()  # the variables that some instruction writes

    def watch_step(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        if instruction.opcode == op.ControlBarrier:
            return self._watch_barrier(program, instruction, step)
        if instruction.opcode == op.MemoryBarrier and _fences_buffers(program, instruction):
            return partial(self._fence, step)
        site = None if step is None or instruction.opcode == op.Load else site_of(program, instruction)
        if site and site.writes and not is_private(program, site):
            self.targets.add(target_of(program, site))
        if step is None or site is None or not instruction.name.startswith(("Atomic", "Cooperative")):
            return step
        role = Role(site.atomic, frozen=instruction.opcode in VECTOR_PRODUCTS)
        if site.matrix is not None:
            role = Role(team=site.matrix.scope.lanes, use=_USES.get(site.matrix.use, 0))

        def in_role(machine: Machine) -> None:
            self.role = role
            try:
                step(machine)
            finally:
                self.role = PLAIN

        return in_role

    def _watch_barrier(self, program: Program, barrier: Instruction, step: Step | None) -> Step | None:
        meeting, scope = (scope_of(program, id) for id in barrier.values[:2])
        semantics = program.integer(barrier.values[2])
        if not (semantics & SHARED and semantics & ACQUIRE_RELEASE and min(meeting, scope) >= SUBGROUP):
            return step
        meet = self._meet_in_workgroups if min(meeting, scope) >= WORKGROUP else self._meet_in_subgroups
        fences = _fences_buffers(program, barrier)

        def after_barrier(machine: Machine) -> None:
            if step:
                step(machine)
            if machine.owners is None and not self.suspect:
                meet(machine)
                if meeting >= WORKGROUP and (fences or self.is_fenced) and machine.mask.count == machine.existing.count:
                    self.epoch, self.is_fenced = self.epoch + 1, False

        return after_barrier

    def _fence(self, step: Step | None, machine: Machine) -> None:
        if step:
            step(machine)
        self.is_fenced |= machine.owners is None and machine.mask.count == machine.existing.count

    def begin_run(self, program: Program, memory: Memory) -> None:
        self.program, self.memory, self.grid = program, memory, program.grid
        self.epoch = 0
        self.suspect = self.is_retired or self.grid.count * self.grid.workgroup.lanes > MOST_LANES
        self.bytes = 0
        # Each by the first of the regions that overlap.
        self.buffers: dict[Region, Log] = {}
        self.recent: dict[Region, Log] = {}  # shared memory, since the last barrier of any kind
        self.older: dict[Region, Log] = {}  # from the last barrier of the workgroup to the last of the subgroup
        self.spans: dict[tuple[Region, int], tuple[int, int]] = {}  # of what the logs have no room for, by owner
        self.loads: list[tuple[Region, PlainLoad]] = []  # from shared memory, which are not in `recent` yet
        self.unwritable = {each for each in memory.regions if not any(map(self._may_be_written, each.aliases))}

    def _may_be_written(self, region: Region) -> bool:
        """Should it be written after all, the run is suspect."""
        is_target = region.shared or not self.targets.isdisjoint((region.variable, ANY))
        return is_target and not is_read_only(self.program, region)

    def begin_batch(self, machine: Machine, lanes: Lanes) -> None:
        self.first_lane = lanes.first_group * self.grid.workgroup.lanes
        self.memo = machine.memo
        self.is_fenced = False  # all lanes have released their accesses to buffers
        self.matrix_stores: set[Region] = set()
        self.shelved: list[tuple[Array, dict[Region, Log], dict[Region, Log]]] = []  # see `_meet_in_workgroups`
        self.elsewhere: set[Mask] = set()  # masks that are known to have no lane of those

    def ignores_loads(self, region: Region) -> bool:
        return self.suspect or region in self.unwritable

    def lets_pass(self, region: Region, load: PlainLoad) -> bool:
        """Most loads have no write between the same barriers, and then nobody looks at them."""
        if self.suspect or self.shelved or not load[0].lasting or len(self.loads) > MOST_LOADS:
            return False
        self.loads.append((region, load))
        return True

    def _log_loads(self) -> None:
        for region, load in self.loads:
            log, key = self.recent.setdefault(region.aliases[0], {}), (load, 0, 0, 0)
            if key not in log:
                pattern, start, size = load
                end = start + pattern.span + size
                log[key] = Entry(pattern, start, end, size, None, pattern.mask.lanes, 0, False, 0, 0, 0)
        self.loads = []

    def access(self, access: Access) -> None:
        region = access.region
        if len(self.loads) > MOST_LOADS:
            self._log_loads()
        if self.suspect or (region in self.unwritable and not access.writes):
            return
        if region.shared and self.shelved:
            self._unshelve(access.machine)
        group, lanes, owners = region.aliases[0], access.lanes, access.machine.owners
        role, key = (self.role, access.key) if owners is None else (PLAIN, None)
        owner = 0 if role is PLAIN else self._owner(access, group, role)
        self.suspect |= region in self.unwritable
        first_lane = 0 if region.shared else self.first_lane
        start, end = region.start + access.low, region.start + access.high
        epoch = 0 if region.shared else self.epoch
        if not region.shared:
            self.is_fenced = False
            self.bytes += (
                ENTRY_BYTES if key else ENTRY_BYTES + 2 * lanes.nbytes * (access.index.size // len(lanes) or 1)
            )
            if self.bytes > LOG_BYTES and (owner == ATOMICS or not access.writes):
                low, high = self.spans.get((group, owner == ATOMICS), (start, end))
                self.spans[group, owner == ATOMICS] = min(low, start), max(high, end)
                return
        lanes = lanes if owners is None else owners[lanes]
        entry = Entry(
            access.places,
            start,
            end,
            access.size,
            access.offsets,
            lanes,
            first_lane,
            access.writes,
            owner,
            role.team,
            epoch,
        )
        log = (self.recent if region.shared else self.buffers).setdefault(group, {})
        key = (key, first_lane, owner, epoch) if key else id(entry)
        if access.writes or key not in log:  # a write stands for the same read too
            log[key] = entry

    def _owner(self, access: Access, group: Region, role: Role) -> int:
        if role.frozen:
            self.suspect |= access.region.shared
            return NOBODY
        if role.atomic is not None:
            needed = WORKGROUP if access.region.shared else DEVICE
            return ATOMICS if role.atomic >= needed else 0
        if not role.team:
            return 0
        if access.writes:
            self.matrix_stores.add(group)
            proof = "no overlap", access.shape, access.size
            if proof not in self.memo:
                self.suspect |= bool((np.diff(np.sort(access.index, None)) < access.size).any())
                if access.shape and not self.suspect:
                    self.memo.keep(proof, True)
        # A team's store is in order after its own load, but not a load after its store.
        return FIRST_TEAM - role.use if access.writes or group not in self.matrix_stores else NOBODY

    def _meet_in_subgroups(self, machine: Machine) -> None:
        self._unshelve(machine)
        self._log_loads()
        self._check(self.recent, 1)
        met, self.recent = self.recent, {}
        if machine.mask.count < machine.existing.count:
            self.recent = _parts_of(met, self._absent(machine, self.grid.subgroup.lanes))
        self.matrix_stores -= met.keys() - self.recent.keys()
        for group, log in met.items():
            older = self.older.setdefault(group, {})
            older.update((key, entry) for key, entry in log.items() if entry.writes or key not in older)

    def _meet_in_workgroups(self, machine: Machine) -> None:
        """What absent workgroups have done is put aside until they come back, which most never do."""
        self._unshelve(machine)
        self._check_shared()
        if machine.mask.count < machine.existing.count:
            self._log_loads()
            absent = self._absent(machine, self.grid.workgroup.lanes)
            recent, older = _parts_of(self.recent, absent), _parts_of(self.older, absent)
            if recent or older:
                users = np.zeros_like(absent)
                for log in (*recent.values(), *older.values()):
                    for entry in log.values():
                        users[entry.lanes] = True
                self.shelved.append((with_fellows(users, self.grid.workgroup.lanes), recent, older))
                self.elsewhere.clear()
        self.recent, self.older, self.loads = {}, {}, []
        self.matrix_stores = {group for group in self.matrix_stores if not group.shared}

    def _absent(self, machine: Machine, scope_lanes: int) -> Array:
        """The lanes of the subgroups or workgroups that are not all at a barrier."""
        mask = machine.mask
        key = "absent", mask, scope_lanes
        return self.memo.array(key, lambda: with_fellows(machine.existing.bits & ~mask.bits, scope_lanes), mask.lasting)

    def _unshelve(self, machine: Machine) -> None:
        if not self.shelved or machine.mask in self.elsewhere:
            return
        shelved, self.shelved = self.shelved, []
        for lanes, recent, older in shelved:
            if machine.owners is None and not (lanes & machine.mask.bits).any():
                self.shelved.append((lanes, recent, older))
                continue
            for logs, returning in (self.recent, recent), (self.older, older):
                for group, log in returning.items():
                    logs.setdefault(group, {}).update(log)
            self.matrix_stores.update(recent)
        self.elsewhere.add(machine.mask)

    def _check_shared(self) -> None:
        if self.loads and (self.older or any(each.writes for log in self.recent.values() for each in log.values())):
            self._log_loads()
        self._check(self.recent, 1)
        if self.older:
            both = {group: self.older[group].copy() for group in self.older}
            for group, log in both.items():
                log.update(
                    (key, each) for key, each in self.recent.get(group, {}).items() if each.writes or key not in log
                )
            self._check(both, self.grid.subgroup.lanes)

    def _check(self, logs: dict[Region, Log], together: int) -> None:
        for log in logs.values():
            self._check_log(log, None, together)

    def _check_log(self, log: Log, end: int | None, together: int) -> None:
        """`end` is that of a buffer in the arena."""
        writes = tuple(entry.writes for entry in log.values())
        if self.suspect or True not in writes:
            return
        proof = "no race", together, writes, *log
        if proof in self.memo:
            return
        entries, repeats, recurs = list(log.values()), 1, int not in map(type, log)
        if end is None and recurs and all(isinstance(each.places, Pattern) and each.places.repeats for each in entries):
            end, repeats = self.memory.shared_size, self.memo.shape[0]
        self.suspect = _clash(entries, end or len(self.memory.shared), together, repeats)
        if recurs and not self.suspect:
            self.memo.keep(proof, True, ENTRY_BYTES * len(log))

    def end_batch(self, machine: Machine) -> None:
        self._end_shared()
        if not self.first_lane and self.grid.count >= MANY_BATCHES * self.memo.shape[0]:
            for group, log in self.buffers.items():
                self._check_buffer(group, log)

    def _end_shared(self) -> None:
        if not self.suspect:
            self._check_shared()
        self.recent, self.older, self.loads = {}, {}, []

    def end_run(self) -> bool:
        """Whether the race finder is needed. The run may have stopped at a fault."""
        self._end_shared()
        logs, self.buffers = self.buffers, {}
        for (group, is_atomic), (low, high) in self.spans.items():
            rivals = [
                each for each in logs.get(group, {}).values() if (each.owner != ATOMICS if is_atomic else each.writes)
            ]
            other = self.spans.get((group, not is_atomic), (0, 0))
            self.suspect |= any(start < high and low < end for start, end in (other, *_spans(rivals)))
        for group, log in logs.items():
            self._check_buffer(group, log)
        return self.suspect

    def _check_buffer(self, group: Region, log: Log) -> None:
        end = max(each.start + each.size for each in group.aliases)
        if not self.epoch or any(each.texels or self.incoherent & {each.variable, ANY} for each in group.aliases):
            self._check_log(log, end, 1)
            return
        epochs: dict[int, Log] = {}
        whole: Log = {}
        for key, entry in log.items():
            timeless = key[:-1] if isinstance(key, tuple) else key
            epochs.setdefault(entry.epoch, {})[timeless] = entry
            if entry.writes or timeless not in whole:
                whole[timeless] = entry
        for each in epochs.values():
            self._check_log(each, end, 1)
        self._check_log(whole, end, self.grid.workgroup.lanes)

    @cached_property
    def incoherent(self) -> set[int]:
        """The variables through which some access does not reach its whole workgroup."""
        program = self.program
        sites = filter(None, (site_of(program, each) for each in program.declared.code))
        roots = {root_of(program, site.pointer).result for site in sites if site.coherence < WORKGROUP}
        return {root if root in program.declared.variables else ANY for root in roots}


def _fences_buffers(program: Program, barrier: Instruction) -> bool:
    *_, scope, semantics = barrier.values
    needed = BUFFERS | ACQUIRE_RELEASE
    return scope_of(program, scope) >= WORKGROUP and program.integer(semantics) & needed == needed


def _parts_of(logs: dict[Region, Log], chosen: Array) -> dict[Region, Log]:
    """The accesses of some lanes."""
    parts: dict[Region, Log] = {}
    picks: dict[int, Array] = {}  # by the identity of an entry's lanes, of which there are few
    for group, log in logs.items():
        for entry in log.values():
            if id(entry.lanes) not in picks:
                picks[id(entry.lanes)] = chosen[entry.lanes].nonzero()[0]
            if len(picked := picks[id(entry.lanes)]):
                places = entry.places.active(1) + entry.start if isinstance(entry.places, Pattern) else entry.places
                part = replace(entry, places=places[picked % len(places)], lanes=entry.lanes[picked])
                parts.setdefault(group, {})[id(part)] = part
    return parts


def _spans(entries: Iterable[Entry]) -> list[tuple[int, int]]:
    return sorted((each.start, each.end) for each in entries)


def _clash(entries: list[Entry], length: int, together: int, repeats: int) -> bool:
    """Whether a byte is written by one owner and touched by another, in the arena's first `length` bytes."""
    written = _spans(each for each in entries if each.writes)
    if not written:
        return False
    low, high = written[0][0], max(stop for _, stop in written)
    entries = [each for each in entries if each.start < high and low < each.end]
    if all(each.owner == ATOMICS for each in entries) or _plainly_apart(entries):
        return False
    bits = 0
    for each in entries:
        bits |= each.bits
    unit = bits & -bits
    table = np.zeros(length // unit + 1, np.int32)  # its pages cost nothing until they are touched
    known: dict[Hashable, Array | int] = {}

    def touches(entry: Entry) -> tuple[Array, Array | int]:
        units, lanes = entry.units(unit, repeats)
        key = id(entry.lanes), entry.first_lane, entry.owner, entry.team, units.ndim
        if key not in known:
            known[key] = entry.owners(lanes, together)
        return units, known[key]

    for units, owners in (touches(each) for each in entries if each.writes):
        table[units] = owners
    for each in entries:
        units, owners = touches(each)
        found = table.take(units, mode="wrap")
        if np.count_nonzero(found != owners if each.writes else (found != owners) & (found != 0)):
            return True
    return False


def _plainly_apart(entries: list[Entry]) -> bool:
    """Whether no write overlaps anything, as in a stream or a grid of tiles."""
    alike: dict[tuple[Pattern, int], list[Entry]] = {}
    for each in sorted(entries, key=attrgetter("start")):
        if not isinstance(each.places, Pattern):
            return False
        alike.setdefault((each.places, each.size), []).append(each)
    spans = sorted((group[0].start, group[-1].end) for group in alike.values())
    if not _are_disjoint(spans) and not _are_disjoint(_spans(entries)):
        return False
    return all(
        pattern.is_apart(size, [each.start for each in group])
        for (pattern, size), group in alike.items()
        if any(each.writes for each in group)
    )


def _are_disjoint(spans: list[tuple[int, int]]) -> bool:
    return all(earlier[1] <= later[0] for earlier, later in pairwise(spans))
