"""Feeds the clocks, the signals and the histories from the instructions."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from glslcoop.runtime.executor.arena import Memory, Region
from glslcoop.runtime.executor.inputs import Lanes
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array, distinct, extremes
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Access, bare
from glslcoop.runtime.sanitizer.findings import COHERENCE, RACE, Findings
from glslcoop.runtime.sanitizer.races.clocks import TIME_SHIFT, Agents, tag_of
from glslcoop.runtime.sanitizer.races.coherence import Coherence
from glslcoop.runtime.sanitizer.races.history import LOAD, History, Kind, Rules, Visit
from glslcoop.runtime.sanitizer.races.reports import Reports
from glslcoop.runtime.sanitizer.races.signals import Atomic, Order
from glslcoop.runtime.sanitizer.sites import (
    ANY,
    INVOCATION,
    WORKGROUP,
    Site,
    scope_of,
    storage_of,
    target_of,
)
from glslcoop.spec import op
from glslcoop.spec.semantics import (
    ACQUIRE,
    ACQUIRE_RELEASE,
    BUFFERS,
    IMAGES,
    MAKE_AVAILABLE,
    MAKE_VISIBLE,
    RELEASE,
    SHARED,
)
from glslcoop.spirv.reader import Instruction

RELEASES, ACQUIRES = RELEASE | ACQUIRE_RELEASE, ACQUIRE | ACQUIRE_RELEASE
MASKS_KEPT = 64  # before they are merged into one
FEW_LANES, WAITING_LOADS = 256, 256  # loads by so few cost more for each call than for each lane, so that many wait


class RaceFinder:
    def __init__(self, findings: Findings, checks: Collection[str]) -> None:
        self.checks = checks
        self.reports = Reports(findings)
        self.written: set[int] = set()  # the variables that some instruction may write
        self.scopes: dict[int, set[int]] = {each: set() for each in (SHARED, BUFFERS, IMAGES)}  # of fences and atomics
        self.times: dict[Site, int] = {}  # since the last fence, one time serves all of a site's accesses
        self.shared_users: dict[int, Array] = {}  # the sets of lanes that have used shared memory, by identity
        self.atomics: list[tuple[Array, Array]] = []  # the lanes and places of the current step

    @property
    def now(self) -> int:
        return len(self.sites)

    @property
    def has_signals(self) -> bool:
        """Whether any atomic has published something."""
        return any(order.has_signals for order in self.orders.values())

    def _note_scope(self, storage: int, scope: int) -> None:
        for each, scopes in self.scopes.items():
            if each & storage:
                scopes.add(min(scope, WORKGROUP) if each == SHARED else scope)

    def watch_site(self, program: Program, site: Site, step: Step) -> Step:
        if site.writes and storage_of(program, site.pointer) != "Workgroup":
            self.written.add(target_of(program, site))
        if site.instruction.name.startswith("Atomic"):
            return self._watch_atomic(program, site, step)
        if not site.writes:
            return step

        def store(machine: Machine) -> None:
            step(machine)
            self.reports.compare_stores(machine.memory)

        return store

    def _watch_atomic(self, program: Program, site: Site, step: Step) -> Step:
        instruction, scope = site.instruction, site.atomic or INVOCATION
        compares, reads = instruction.opcode == op.AtomicCompareExchange, instruction.opcode != op.AtomicStore
        # An atomic orders its own storage, whether or not it names it.
        own = {"Workgroup": SHARED, "Image": IMAGES}.get(storage_of(program, site.pointer), BUFFERS)
        semantics, if_unequal = (program.integer(instruction.values[at]) | own for at in (2, 2 + compares))
        turns = slice(None, None, -1 if program.choices.reversed_atomics and reads else 1)
        self._note_scope(SHARED | BUFFERS | IMAGES, scope)

        def atomic(machine: Machine) -> None:
            self.atomics = []
            self.settle()
            step(machine)
            if machine.in_callback:
                return
            succeeded, self.times = machine.mask.bits, {}
            if compares:
                found, expected = (bare(machine.values[id]) for id in (instruction.result, instruction.values[-1]))
                succeeded = succeeded & (found == expected)
            self._release(succeeded, scope, semantics)
            for lanes, index in self.atomics:
                lanes, places = lanes[turns], np.broadcast_to(index, lanes.shape)[turns]
                operation = Atomic(lanes, places, scope, reads, succeeded[lanes] & site.writes, in_turn=not compares)
                for order in self.orders.values():
                    order.atomic(operation, self.now)
            self._acquire(succeeded, scope, semantics)
            if compares:
                self._acquire(machine.mask.bits & ~succeeded, scope, if_unequal)

        return atomic

    def _release(self, active: Array, scope: int, semantics: int) -> None:
        for storage, order in self.orders.items():
            if semantics & RELEASES and semantics & storage:
                order.release(active, scope, self.now)
        self._make_available(active, scope, semantics)

    def _make_available(self, active: Array, scope: int, semantics: int) -> None:
        if semantics & MAKE_AVAILABLE and semantics & (BUFFERS | IMAGES):
            self.coherence.available.add(self.agents, active, scope, self.now)

    def _acquire(self, active: Array, scope: int, semantics: int) -> None:
        for storage, order in self.orders.items():
            if semantics & ACQUIRES and semantics & storage:
                order.acquire(active, scope)
        if semantics & MAKE_VISIBLE and semantics & (BUFFERS | IMAGES):
            self.coherence.visible.add(self.agents, active, scope, self.now)

    def watch_barrier(self, program: Program, instruction: Instruction, step: Step | None) -> Step:
        *_, scope = scopes = [scope_of(program, each) for each in instruction.values[:-1]]
        waits = instruction.opcode in (op.ControlBarrier, op.ControlBarrierWaitEXT)
        meeting = min(scopes[0], WORKGROUP) if waits else INVOCATION
        semantics = program.integer(instruction.values[-1])
        released = semantics if semantics & RELEASES else 0
        self._note_scope(semantics, scope)

        def barrier(machine: Machine) -> None:
            self.settle()
            if step:
                step(machine)
            if machine.in_callback:
                return
            active, self.times = machine.mask.bits, {}
            everyone = machine.mask.count == machine.existing.count
            self._acquire(active, scope, semantics)
            self._make_available(active, scope, semantics)
            for storage, order in self.orders.items():
                if released & storage and everyone and meeting == scope != INVOCATION:
                    order.full_barrier(active, scope, self.now)
                    continue
                if released & storage:
                    order.release(active, scope, self.now)
                if meeting != INVOCATION:
                    order.barrier(active, meeting)
            if meeting != INVOCATION:  # now also what the others have read
                self._acquire(active, scope, semantics)
            if released & SHARED and meeting == WORKGROUP <= scope and (everyone or self._holds_all_users(active)):
                self._forget_shared()

        return barrier

    def _holds_all_users(self, active: Array) -> bool:
        """Workgroups that have ended, or taken another way, do not matter if they have left shared memory alone."""
        return all(active[lanes].all() for lanes in self.shared_users.values())

    def _forget_shared(self) -> None:
        self.shared_users, self.times = {}, {}
        for history in self.shared_histories:
            history.forget(self.now)

    def begin_run(self, program: Program, memory: Memory) -> None:
        self.program = program
        self.orders: dict[int, Order] = {}  # by the bit of the storage in memory semantics, if it has any history
        self.coherence = Coherence()
        self.waiting: dict[tuple[Site, Region], list[tuple[Visit, Access]]] = {}  # loads, since the last fence or write
        self.flags: set[Region] = set()  # the buffers that an atomic on integers has used in this batch
        self.reads_again = False  # what an atomic reads may depend on how far other workgroups have come
        self.is_contended = False  # some lanes have taken turns to write one place
        self.sites: list[Site] = []  # by time, from 1
        self.histories: dict[Region, History] = {}
        self.shared_histories: list[History] = []
        for regions in _overlapping(memory.regions[1:]):
            shared = regions[0].shared
            if not (shared or ANY in self.written or any(region.variable in self.written for region in regions)):
                continue
            storage = SHARED if shared else BUFFERS
            if regions[0].texels:
                storage = IMAGES
            rules = Rules(self.orders.setdefault(storage, Order(self.scopes[storage])), self.coherence, self.sites)
            if shared:
                history = History(regions, rules, len(memory.shared) // memory.shared_size, memory.shared_size)
                self.shared_histories.append(history)
            else:
                history = History(regions, rules, 1, 0)
            self.histories |= dict.fromkeys(regions, history)

    def begin_batch(self, lanes: Lanes) -> None:
        self.agents = Agents(lanes)
        self.flags.clear()
        self.reports.begin_batch(self.program, self.agents)
        self._forget_shared()
        for order in self.orders.values():
            order.begin_batch(self.agents)

    def access(self, site: Site, access: Access) -> None:
        region, owners = access.region, access.machine.owners
        lanes = access.lanes if owners is None else owners[access.lanes]
        if site.instruction.name.startswith("Atomic"):
            self.atomics.append((lanes, access.index))
            self._count_atomic(site, access)
        history = self.histories.get(region)
        if history is None:
            return
        if region.shared:
            self.shared_users[id(lanes)] = lanes
            if len(self.shared_users) > MASKS_KEPT:
                self.shared_users = {0: distinct(np.concatenate(list(self.shared_users.values())))}
        time = self.times.get(site)
        if time is None:
            self.sites.append(site)
            time = self.times[site] = self.now
        kind, tag = Kind(access.writes, site.atomic, site.is_frozen), tag_of(site.matrix)
        if tag:  # a tensor's elements come with the lanes that hold them
            assert site.matrix is not None
            lanes = lanes - lanes % site.matrix.scope.lanes
            if access.writes and RACE in self.checks:
                self.reports.check_overlap(site, access, lanes)
        stamp, clocks = (time << TIME_SHIFT) | tag, history.order.clocks
        visit = Visit(site, kind, stamp, tag, clocks, lanes, access.index, access.size, access.offsets)
        if kind != LOAD:
            self.settle()
        elif len(lanes) <= FEW_LANES and visit.index.shape == lanes.shape and visit.offsets is None and not tag:
            loads = self.waiting.setdefault((site, region), [])
            loads.append((visit, access))
            if len(loads) >= WAITING_LOADS:
                self.settle()
            return
        self._check(visit, access)

    def _count_atomic(self, site: Site, access: Access) -> None:
        """Within one step the lanes take turns, just as if they came one after the other."""
        if site.writes and not self.is_contended:
            self.is_contended = len(distinct(access.index)) < len(access.lanes)
        if site.dtype.kind in "iu" and not access.region.shared:
            buffer = access.region.aliases[0]
            self.reads_again |= buffer in self.flags or site.instruction.opcode == op.AtomicCompareExchange
            self.flags.add(buffer)

    def _check(self, visit: Visit, access: Access) -> None:
        history = self.histories[access.region]
        for clash in history.visit(visit, access.start, access.region.start + access.high):
            if (COHERENCE if clash.is_ordered else RACE) in self.checks:
                self.reports.add(visit.site, access, history, visit.kind, clash)

    def settle(self) -> None:
        """Checks the waiting loads of each site as one, and singly only to report them."""
        for (_, region), loads in self.waiting.items():
            if len(loads) > 1:
                lanes, index = map(np.concatenate, zip(*[(each.lanes, each.index) for each, _ in loads], strict=True))
                whole = replace(loads[0][0], lanes=lanes, index=index)
                low, high = extremes(index)
                if not self.histories[region].visit(whole, low, high + whole.size):
                    continue
            for visit, access in loads:
                self._check(visit, access)
        self.waiting.clear()


def _overlapping(regions: list[Region]) -> list[list[Region]]:
    groups: list[list[Region]] = []
    end = 0
    for region in sorted((each for each in regions if each.size), key=lambda each: each.start):
        if region.start >= end:
            groups.append([])
        groups[-1].append(region)
        end = max(end, region.start + region.size)
    return groups
