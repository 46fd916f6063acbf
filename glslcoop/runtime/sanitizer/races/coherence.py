"""Whether two accesses that are in order also meet in the same memory, by the rules for "location-ordered".

Both must be non-private. A write must then be made available to a scope that holds both agents, and be made visible
from there to a read. Either is a property of the access, or is done by a fence.
"""

from __future__ import annotations

import numpy as np

from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.sanitizer.races.clocks import Agents, agent_of, time_of
from glslcoop.runtime.sanitizer.sites import DEVICE, INVOCATION, PRIVATE, SUBGROUP, WORKGROUP, Site

_QUALIFIERS = {SUBGROUP: "subgroupcoherent", WORKGROUP: "workgroupcoherent", DEVICE: "coherent"}
_SCOPES = {SUBGROUP: "gl_ScopeSubgroup", WORKGROUP: "gl_ScopeWorkgroup", DEVICE: "gl_ScopeQueueFamily"}


class Fences:
    """When each agent last made its writes available, or those of others visible."""

    def __init__(self) -> None:
        self.times: Array | None = None  # by scope and agent
        self.by_workgroup: Array  # when any of its agents did, at device scope

    def add(self, agents: Agents, active: Array, scope: int, now: int) -> None:
        if self.times is None:
            self.times = np.zeros((DEVICE + 1, agents.grid.count << agents.bits), np.int32)
            self.by_workgroup = np.zeros(agents.grid.count, np.int32)
        self.times[: scope + 1, agents.of_lane[active]] = now
        if scope == DEVICE:
            self.by_workgroup[agents.of_lane[active] >> agents.bits] = now

    def reach(self, agents: Agents, who: Array, own: Array | int, scopes: Array, since: Array) -> Array:
        """Whether accesses that by themselves reach the scope `own` get as far as `scopes`, by fences since then."""
        reached: Array = own >= scopes
        if self.times is None:
            return reached
        # One invocation may do it for its workgroup, as the last step of a chain.
        in_workgroup = (own >= WORKGROUP) | (self.times[WORKGROUP, who] >= since)
        by_chain = in_workgroup & (self.by_workgroup[who >> agents.bits] >= since)
        return np.asarray(reached | (self.times[scopes, who] >= since) | by_chain)


class Coherence:
    def __init__(self) -> None:
        self.available, self.visible = Fences(), Fences()

    def hides(self, agents: Agents, earlier: Site, later: Site, olds: Array, news: Array) -> Array:
        """For the stamps of pairs of accesses in order, by different agents."""
        if PRIVATE in (earlier.coherence, later.coherence):
            return np.ones(len(olds), bool)
        if not earlier.writes:
            return np.zeros(len(olds), bool)
        scopes, since = agents.scopes_around(olds, news), time_of(olds)
        meet = self.available.reach(agents, agent_of(olds), earlier.coherence, scopes, since)
        if later.updates or not later.writes:
            meet = meet & self.visible.reach(agents, agent_of(news), later.coherence, scopes, since)
        return ~meet


def cure(earlier: Site, later: Site, scope: int, has_memory_model: bool, noun: str) -> str:
    """What the declarations lack for the two to meet in that scope, if no fence makes up for it."""
    needs_earlier = scope if earlier.writes else INVOCATION
    needs_later = scope if earlier.writes and (later.updates or not later.writes) else INVOCATION
    lacking = [site for site, need in ((earlier, needs_earlier), (later, needs_later)) if site.coherence < need]
    if not lacking:
        return ""
    if all(site.atomic is not None for site in lacking):
        return f"give the atomic operation the scope `{_SCOPES[scope]}`"
    if not has_memory_model:
        return f"declare the {noun} `coherent`"
    declare = f"declare the {noun} `{_QUALIFIERS[scope]}`"
    if all(site.coherence == INVOCATION for site in lacking):
        return f"{declare}, or release with `gl_SemanticsMakeAvailable` and acquire with `gl_SemanticsMakeVisible`"
    return declare
