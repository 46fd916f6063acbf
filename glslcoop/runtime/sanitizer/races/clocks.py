"""Which accesses happen before which, as far as barriers tell.

Time is one counter for the whole run. An access leaves a stamp: its time and who made it. A release fence puts all that
an invocation has done so far on offer, and a control barrier makes what is on offer known to all who take part. So it
is enough to keep, for each invocation, the time up to which its subgroup and its workgroup know of its accesses.
Only a subgroup barrier that some invocations skip needs a time for each pair of them.

Shared and buffer memory have separate clocks, since a fence orders only the storage that it names.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from glslcoop.runtime.executor.forms import MatrixForm
from glslcoop.runtime.executor.grid import coordinates
from glslcoop.runtime.executor.inputs import Lanes
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.sanitizer.sites import DEVICE, INVOCATION, SUBGROUP, WORKGROUP

# From its high bits down, a stamp is a time, an agent and a tag. An agent is a workgroup's position and then an
# invocation's index in it, so the more two agents differ bitwise, the further apart they are. The tag is 0 for an
# invocation's own access. For a matrix it tells the scope and the use, and the agent is the first of the scope.
TAG_BITS, TIME_SHIFT = 3, 35
TAG, WHO = (1 << TAG_BITS) - 1, (1 << TIME_SHIFT) - 1
WORKGROUP_TAGS = 4  # those from here on have workgroup scope
_USES = {"A": 1, "B": 2}


def tag_of(matrix: MatrixForm | None) -> int:
    if matrix is None or matrix.scope.lanes == 1:
        return 0
    return _USES.get(matrix.use, 3) + (WORKGROUP_TAGS if matrix.scope.name == "workgroup" else 0)


def agent_of(stamps: Array) -> Array:
    return (stamps & WHO) >> TAG_BITS


def time_of(stamps: Array) -> Array:
    return stamps >> TIME_SHIFT


class Agents:
    """The agents of one batch's lanes."""

    def __init__(self, lanes: Lanes) -> None:
        self.grid = lanes.grid
        self.first_group, self.slots = lanes.first_group, lanes.slots
        self.width, self.group_lanes = lanes.grid.subgroup.lanes, lanes.grid.workgroup.lanes
        self.bits = (self.group_lanes - 1).bit_length()  # of an invocation's index
        self.of_lane: Array = ((lanes.first_group + lanes.slots) << self.bits) | lanes.index
        self.stamps: Array = self.of_lane << TAG_BITS
        self.existing: Array = lanes.index < lanes.grid.invocations

    def lane_of(self, agents: Array) -> Array:
        """Nonsense for an agent of another batch."""
        slots, index = (agents >> self.bits) - self.first_group, agents & ((1 << self.bits) - 1)
        lanes: Array = slots * self.group_lanes + index
        return lanes

    def scope_of(self, difference: int) -> int:
        """The narrowest that holds two agents which differ in these bits."""
        return next((scope for scope in (INVOCATION, SUBGROUP, WORKGROUP) if difference < self.extent(scope)), DEVICE)

    def scopes_around(self, olds: Array, news: Array) -> Array:
        """For the stamps of different agents, the narrowest that is sure to hold both."""
        scopes = SUBGROUP + np.searchsorted([self.width, 1 << self.bits], agent_of(olds ^ news), "right")
        return np.where((olds | news) & WORKGROUP_TAGS, np.maximum(scopes, WORKGROUP), scopes)

    def lanes_in(self, scope: int) -> int:
        return self.width if scope == SUBGROUP else self.group_lanes

    def in_whole_subgroups(self, active: Array) -> Array:
        whole: Array = active & ~self.most_in(SUBGROUP, self.existing & ~active)
        return whole

    def extent(self, scope: int) -> int:
        """Two agents share the scope if they differ bitwise by less than this."""
        return (1, self.width, 1 << self.bits, 1 << TIME_SHIFT)[scope]

    def most_in(self, scope: int, values: Array) -> Array:
        """For each lane, the greatest value in its subgroup or workgroup."""
        lanes = self.lanes_in(scope)
        most: Array = values.reshape(-1, lanes).max(1).repeat(lanes)
        return most

    def describe(self, agent: int, tag: int = 0) -> str:
        group, index = divmod(agent, 1 << self.bits)
        workgroup = f"workgroup {self.grid.workgroup_at(group)}"
        if tag:
            team = workgroup if tag >= WORKGROUP_TAGS else f"subgroup {index // self.width} of {workgroup}"
            return f"any invocation of {team}"
        return f"local invocation {coordinates(index, self.grid.size)} of {workgroup}"


@dataclass(frozen=True, slots=True)
class Clocks:
    """For each lane, the time up to which its accesses are on offer or known. A barrier makes new clocks."""

    agents: Agents
    offered: tuple[Array, ...]  # by the scope to which
    subgroup: Array
    workgroup: Array
    pairs: Array | None = None  # what each lane knows of each other one in its subgroup
    all_met: tuple[int, int] = (0, 0)  # when every subgroup, and every workgroup, last met whole

    @staticmethod
    def at_start(agents: Agents) -> Clocks:
        never = np.zeros(len(agents.of_lane), np.int32)
        return Clocks(agents, (never,) * (DEVICE + 1), never, never)

    def after_everything(self, scope: int, now: int) -> Clocks:
        """Every lane of the batch has released to its subgroup or workgroup, and has met it."""
        times = np.full_like(self.subgroup, now)
        offered = tuple(times if level <= scope else old for level, old in enumerate(self.offered))
        if scope == WORKGROUP:
            return Clocks(self.agents, offered, times, times, None, (now, now))
        return Clocks(self.agents, offered, times, self.workgroup, None, (now, self.all_met[1]))

    def after_release(self, active: Array, scope: int, now: int) -> Clocks:
        """A lane offers its own accesses, and those of its subgroup that it knows of."""
        times = np.where(active, np.int32(now), self.known_in_subgroup(active))
        offered = [np.maximum(old, times) if level <= scope else old for level, old in enumerate(self.offered)]
        if scope >= SUBGROUP:  # what they have heard from each other says nothing about the rest of the subgroup
            offered[SUBGROUP] = np.where(active, np.int32(now), self.offered[SUBGROUP])
        return replace(self, offered=tuple(offered))

    def known_in_subgroup(self, active: Array) -> Array:
        """For each lane, what the active ones in its subgroup know of it."""
        known: Array = self.subgroup * self.agents.most_in(SUBGROUP, active)
        if self.pairs is not None:
            width = self.agents.width
            known = np.maximum(known, (self.pairs * active[:, None]).reshape(-1, width, width).max(1).ravel())
        return known

    def after_barrier(self, active: Array, scope: int) -> Clocks:
        agents, width = self.agents, self.agents.width
        heard = np.maximum(self.offered[SUBGROUP] * active, self.known_in_subgroup(active))
        whole = agents.in_whole_subgroups(active)
        pairs, partly = self.pairs, active & ~whole
        if partly.any():
            rows = heard.reshape(-1, width).repeat(width, 0) * partly[:, None]
            pairs = rows if pairs is None else np.maximum(pairs, rows)
        workgroup = self.workgroup
        if scope >= WORKGROUP:
            workgroup = np.maximum(workgroup, self.offered[WORKGROUP] * agents.most_in(WORKGROUP, active))
        return Clocks(agents, self.offered, np.maximum(self.subgroup, heard * whole), workgroup, pairs, self.all_met)

    def is_uneven(self) -> bool:
        """Whether only some invocations of a team have released before they met, or have met at all."""
        agents = self.agents
        known = (SUBGROUP, self.subgroup), (WORKGROUP, self.workgroup)
        lagging = (agents.existing & (times != agents.most_in(scope, times)) for scope, times in known)
        return self.pairs is not None or any(each.any() for each in lagging)

    def all_precede(self, stamps: Array, latest: int, later: Array, tag: int, widest: int) -> bool:
        """A quick test for the usual case. `latest` is the greatest of the stamps, and `later` are the lanes' own.

        It fails for accesses that are further apart than the scope `widest`.
        """
        apart = int(np.bitwise_or.reduce(stamps ^ later)) & WHO
        scope = self.agents.scope_of(apart >> TAG_BITS)
        if (apart | tag) & TAG:
            scope = max(scope, WORKGROUP if (apart | tag) & WORKGROUP_TAGS else SUBGROUP)
        if scope == INVOCATION:
            return True
        return scope <= min(widest, WORKGROUP) and (latest >> TIME_SHIFT) <= self.all_met[scope - SUBGROUP]

    def precede(self, stamps: Array, lanes: Array, tag: int) -> Array:
        """Whether each stamped access happens before what the lane does now, alone or for its team."""
        agents = self.agents
        times, theirs, tags = time_of(stamps), agent_of(stamps), stamps & TAG
        distance = theirs ^ agents.of_lane[lanes]
        together = distance < agents.extent(WORKGROUP)
        others = agents.lane_of(theirs) * together
        ordered: Array = together & (times <= self.workgroup[others])
        if tag >= WORKGROUP_TAGS or ordered.all():
            return ordered
        near = (distance < agents.width) & (tags < WORKGROUP_TAGS)
        ordered |= near & (times <= self.subgroup[others])
        if tag == 0:
            own = distance == 0
            if self.pairs is not None:
                own |= times <= self.pairs[lanes, theirs % agents.width]
            ordered |= near & (tags == 0) & own
        return ordered
