"""Puts the accesses that clash into words, with all that it takes to mend them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from glslcoop.runtime.executor.arena import Memory
from glslcoop.runtime.executor.naming import element_name
from glslcoop.runtime.executor.numerics import Array, distinct
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Access
from glslcoop.runtime.sanitizer.findings import COHERENCE, RACE, Finding, Findings
from glslcoop.runtime.sanitizer.races.clocks import TAG, WHO, Agents, agent_of, tag_of
from glslcoop.runtime.sanitizer.races.coherence import cure
from glslcoop.runtime.sanitizer.races.history import STORE, Clash, History, Kind
from glslcoop.runtime.sanitizer.sites import (
    DEVICE,
    SUBGROUP,
    Site,
    has_memory_model,
    storage_of,
)
from glslcoop.spec import op

_PREPOSITIONS = {"load": "from", "store": "to"}
_BUFFER_BARRIER = (
    "`controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease)`"
)
AGREE = "the two stores write the same value, which is still a race"
DISAGREE = "the two stores write different values"


@dataclass(slots=True)
class _RacingStores:
    """Whose values can be compared once the step is over."""

    finding: Finding
    places: Array | None = None  # in the arena; None if both stores are of this step
    before: Array | None = None


class Reports:
    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.racing: list[_RacingStores] = []
        self.last_write: tuple[Array, Array, Array] | None = None

    def begin_batch(self, program: Program, agents: Agents) -> None:
        self.program = program
        self.agents = agents

    def check_overlap(self, site: Site, access: Access, teams: Array) -> None:
        """No two elements of one matrix may go to the same place."""
        starts = access.index.reshape(len(access.index), -1)
        owners = np.broadcast_to(teams[: len(starts), None], starts.shape).ravel()
        order = np.lexsort((starts.ravel(), owners))
        starts, owners = starts.ravel()[order], owners[order]
        overlaps = (np.diff(starts) < access.size) & (np.diff(owners) == 0)
        if overlaps.any():
            at, region = int(overlaps.argmax()) + 1, access.region
            place = int(starts[at]) % access.machine.memory.shared_size if region.shared else int(starts[at])
            element = element_name(self.program, region, place - region.start)
            message = f"this {site.noun} overlaps itself: two of its elements go to {element}"
            who = self.agents.describe(int(self.agents.of_lane[owners[at]]), tag_of(site.matrix))
            help = "no barrier helps: make the stride, or the layout's spans, as large as the matrix"
            finding = Finding(RACE, message, [site.instruction], [(f"they are stored by {who}", None)], help)
            self.findings.setdefault((RACE, site), finding).count += len(distinct(owners[1:][overlaps]))

    def writing(self, index: Array, window: Array, chunks: Array) -> None:
        if self.racing:
            self.last_write = index, window, chunks

    def add(self, site: Site, access: Access, history: History, kind: Kind, clash: Clash) -> None:
        name, other = COHERENCE if clash.is_ordered else RACE, clash.site
        finding = self.findings.setdefault(
            (name, site, other), Finding(name, "", [site.instruction, other.instruction])
        )
        finding.count += 1 + int(np.count_nonzero(np.diff(clash.later)))  # a lane's units are together
        at = ((clash.earlier ^ clash.later) & WHO).argmax()  # the pair that needs the strongest barrier
        stamps = np.array([clash.earlier[at], clash.later[at]])
        scope = int(self.agents.scopes_around(stamps[:1], stamps[1:])[0])
        if scope > finding.weight:
            place = int(history.place_of(clash.units[at] % (history.length // history.unit)))
            element = element_name(self.program, access.region, place - access.region.start)
            earlier, later = map(self.agents.describe, agent_of(stamps).tolist(), (stamps & TAG).tolist())
            finding.message, finding.weight = _message(site, element, clash), scope
            finding.notes[:2] = [
                (f"this one is by {later}", None),
                (f"the other is by {earlier}", None if clash.simultaneous else other.instruction),
            ]
            finding.help = _remedy(self.program, site, clash, scope, access.region.shared)
        if name == RACE and kind == clash.kind == STORE and finding.stores_agree is not False:
            stores = _RacingStores(finding)
            if not clash.simultaneous:
                stores.places = history.place_of(clash.units)
                stores.before = access.machine.memory.window(history.unit)[stores.places]
            self.racing.append(stores)

    def compare_stores(self, memory: Memory) -> None:
        for stores in self.racing:
            if stores.before is not None:
                agree = memory.window(stores.before.itemsize)[stores.places].tobytes() == stores.before.tobytes()
            else:
                assert self.last_write is not None
                index, window, chunks = self.last_write
                left, given = np.broadcast_arrays(window[index], chunks)
                agree = left.tobytes() == given.tobytes()
            finding = stores.finding
            finding.stores_agree = agree and finding.stores_agree is not False
            finding.notes[2:] = [(AGREE if finding.stores_agree else DISAGREE, None)]
        self.racing, self.last_write = [], None


def _message(site: Site, element: str, clash: Clash) -> str:
    this = f"this {site.noun} {_PREPOSITIONS.get(site.noun.split()[-1], 'on')} {element}"
    other = f"{'an' if clash.site.noun[0] in 'aeiou' else 'a'} {clash.site.noun}"
    if not clash.is_ordered:
        return f"{this} races with {'itself in another invocation' if clash.simultaneous else other}"
    if site.writes and not site.updates:
        return f"{this} may take effect before {other} that comes before it"
    return f"{this} need not see {other} that comes before it"


def _remedy(program: Program, site: Site, clash: Clash, scope: int, shared: bool) -> str:
    """All that is missing: order, and then coherence."""
    in_image = storage_of(program, site.pointer) == "Image"
    if site.is_frozen or clash.site.is_frozen:
        fixed = "what a sampler reads" if in_image else "a product's matrix or bias"
        return f"no barrier helps: nothing may write {fixed} during the dispatch, so use a second one"
    if site.atomic is not None and clash.site.atomic is not None:
        return "give both atomics a scope that holds both invocations"
    pair = site, clash.site
    swaps = any(each.instruction.opcode == op.AtomicCompareExchange for each in pair)
    if swaps and not clash.is_ordered and not all(each.writes for each in pair):
        return "a plain load races with every swap, even as the first guess of a loop: use `atomicLoad`"
    if clash.simultaneous:
        return "no barrier helps: let one invocation store, or use an atomic operation"
    declaration = cure(clash.site, site, scope, has_memory_model(program), "image" if in_image else "buffer")
    if clash.is_ordered:
        return f"the two are in order, but a device may keep either in a cache or a register: {declaration}"
    also = f", and {declaration}" if declaration and not shared else ""
    if scope == DEVICE:
        flag = f"an atomic flag with release and acquire{also}"
        return f"no barrier orders two workgroups: use a second dispatch; or {flag}"
    if scope == SUBGROUP:
        return f"put `subgroupBarrier()` between the two{also}: even a subgroup need not run in lockstep"
    if shared:
        return "put `barrier()` between the two"
    barrier = _BUFFER_BARRIER if has_memory_model(program) else "`memoryBarrierBuffer()` and then `barrier()`"
    if in_image:
        barrier = barrier.replace("Buffer", "Image")
    return f"put {barrier} between the two{also}: `barrier()` alone orders only shared memory"
