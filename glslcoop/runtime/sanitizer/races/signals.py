"""The order that atomics give: a release and then an atomic write, read by another agent who then acquires.

A write publishes the lane's own accesses up to its last release, and all that it has heard of. That is added to the
release sequence at its address. A read picks the sequence up, and an acquire adds it to what the lane knows.

Real kernels let one invocation write or read the flag for its whole workgroup, and devices honour that. So a control
barrier hands on what its invocations have read or acquired, whatever its semantics.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from glslcoop.runtime.executor.numerics import Array, distinct, edges_of
from glslcoop.runtime.sanitizer.races.clocks import Agents, Clocks, agent_of, time_of
from glslcoop.runtime.sanitizer.races.knowledge import Knowledge
from glslcoop.runtime.sanitizer.sites import DEVICE, SUBGROUP, WORKGROUP


@dataclass(slots=True)
class Atomic:
    """One operation, by some lanes in the order of their turns."""

    lanes: Array
    places: Array  # in the arena
    scope: int
    reads: bool
    writes: Array  # for each lane: a comparison may fail
    in_turn: bool  # if not, the turns are unknown, and each lane counts as reading what all have written


class _Channel:
    """The signals between the agents of one scope. The release, both atomics and the acquire must reach that far."""

    def __init__(self, scope: int) -> None:
        self.scope = scope
        self.heads: dict[int, int] = {}  # the last link of each release sequence, by its key

    def begin_batch(self, agents: Agents) -> None:
        self.agents = agents
        self.armed = np.zeros(len(agents.of_lane), bool)  # the lane has released something that the scope may not know
        self.seen = np.zeros(len(agents.of_lane), np.int64)  # what it has read, but not yet acquired
        if self.scope != DEVICE:
            self.heads = {}

    def keys(self, places: Array, lanes: Array) -> Array:
        """Each instance of the scope has its own sequence at a place."""
        if self.scope == DEVICE:
            return places
        keys: Array = places * len(self.armed) + lanes // self.agents.lanes_in(self.scope)
        return keys

    def heads_at(self, keys: Array) -> Array:
        return np.array([self.heads.get(key, 0) for key in keys.tolist()], np.int64)


class Order:
    """Happens-before for one kind of storage."""

    def __init__(self, scopes: Iterable[int]) -> None:
        """`scopes` are those of the module's fences and atomics."""
        self.channels = [_Channel(scope) for scope in sorted(scopes) if scope >= SUBGROUP]
        self.knowledge = Knowledge()
        # To spare most searches: by agent, the time up to which it was last published and the link; and the two before.
        self.published: Array | None = None

    def begin_batch(self, agents: Agents) -> None:
        self.agents = agents
        self.clocks = Clocks.at_start(agents)
        self.acquired = np.zeros(len(agents.of_lane), np.int64)  # a node for each lane
        self.heard: dict[int, tuple[Array, Array]] = {}  # by scope: a clock, and the leaf that each team has of it
        for channel in self.channels:
            channel.begin_batch(agents)

    @property
    def has_signals(self) -> bool:
        return self.knowledge.count > 1

    def _within(self, scope: int) -> list[_Channel]:
        return [each for each in self.channels if each.scope <= scope]

    def release(self, active: Array, scope: int, now: int) -> None:
        self.clocks = self.clocks.after_release(active, scope, now)
        for channel in self._within(scope):
            channel.armed |= active

    def acquire(self, active: Array, scope: int) -> None:
        for channel in self._within(scope) if self.has_signals else ():
            lanes = np.flatnonzero(active & (channel.seen != 0))
            if len(lanes):
                self.acquired[lanes] = self.knowledge.unions(channel.seen[lanes], self.acquired[lanes])
                channel.seen[lanes] = 0

    def barrier(self, active: Array, scope: int) -> None:
        self.clocks = self.clocks.after_barrier(active, scope)
        self._meet(active, scope, self.agents.in_whole_subgroups(active))

    def full_barrier(self, active: Array, scope: int, now: int) -> None:
        """The usual case, quickly: all lanes of the batch release to their subgroups or workgroups, and meet there."""
        self.clocks = self.clocks.after_everything(scope, now)
        self._meet(active, scope, active)

    def _meet(self, active: Array, scope: int, complete: Array) -> None:
        for channel in self._within(scope):
            channel.armed &= ~complete
        if self.has_signals:
            for nodes in self.acquired, *(channel.seen for channel in self.channels):
                self._pool(nodes, active, scope)

    def _pool(self, nodes: Array, active: Array, scope: int) -> None:
        """Gives each active lane what those of its team have."""
        size = self.agents.lanes_in(scope)
        chosen = np.flatnonzero(np.bincount(np.flatnonzero(active & (nodes != 0)) // size))
        rows, present = nodes.reshape(-1, size), active.reshape(-1, size)[chosen]
        teams = rows[chosen] * present
        pooled = teams.max(1)
        mixed = ((teams != pooled[:, None]) & (teams != 0)).any(1)
        if mixed.any():
            pooled[mixed] = self.knowledge.union_of_rows(teams[mixed])
        rows[chosen] = np.where(present, pooled[:, None], rows[chosen])

    def atomic(self, atomic: Atomic, now: int) -> None:
        for channel in self._within(atomic.scope):
            if channel.heads or channel.armed.any():
                self._exchange(channel, atomic, now)

    def _exchange(self, channel: _Channel, atomic: Atomic, now: int) -> None:
        keys = channel.keys(atomic.places, atomic.lanes)
        turns = np.argsort(keys, kind="stable")
        keys, lanes = keys[turns], atomic.lanes[turns]
        edges = edges_of(keys)
        is_first, is_last, runs = edges[:-1], edges[1:], edges[:-1].cumsum() - 1
        gives = atomic.writes[turns] & channel.armed[lanes]
        if atomic.reads:
            heads = channel.heads_at(keys[is_first])
        else:  # a store ends the sequence, and only the last one is ever read
            heads, gives = np.zeros(runs[-1] + 1, np.int64), gives & is_last
        after = heads[runs]
        if atomic.reads and not gives.any():  # as for a poll
            if heads.any():
                channel.seen[lanes] = self.knowledge.unions(after, channel.seen[lanes])
            return
        if gives.any():
            links = np.zeros(len(lanes), np.int64)
            links[gives] = self.knowledge.links(heads, runs[gives], self._news(channel.scope, lanes[gives]), now)
            latest = np.maximum.accumulate(np.arange(len(lanes)) * gives)
            after = np.where(gives[latest] & (runs[latest] == runs), links[latest], after)
            if channel is self.channels[-1]:
                self._note_published(channel.scope, lanes[gives], links[gives])
        channel.heads.update(zip(keys[is_last].tolist(), after[is_last].tolist(), strict=True))
        if atomic.reads:
            found = np.where(is_first, heads[runs], np.roll(after, 1)) if atomic.in_turn else after[is_last][runs]
            # A lane has its own link too, which tells that it was the last to count itself in.
            found = np.where(gives & atomic.in_turn, after, found)
            channel.seen[lanes] = self.knowledge.unions(found, channel.seen[lanes])

    def _news(self, scope: int, lanes: Array) -> Array:
        """A node for each lane with what it publishes."""
        agents, clocks, knowledge = self.agents, self.clocks, self.knowledge
        news = knowledge.leaves(agents.of_lane[lanes, None], clocks.offered[scope][lanes, None])
        heard = self._heard_by_team(WORKGROUP, clocks.workgroup, lanes)
        if clocks.subgroup is not clocks.workgroup:
            heard = knowledge.unions(heard, self._heard_by_team(SUBGROUP, clocks.subgroup, lanes))
        if clocks.pairs is not None:
            subgroups = agents.of_lane.reshape(-1, agents.width)[lanes // agents.width]
            heard = knowledge.unions(heard, knowledge.leaves(subgroups, clocks.pairs[lanes]))
        return knowledge.unions(news, knowledge.unions(heard, self.acquired[lanes]))

    def _heard_by_team(self, scope: int, clock: Array, lanes: Array) -> Array:
        size = self.agents.lanes_in(scope)
        if scope not in self.heard or self.heard[scope][0] is not clock:
            self.heard[scope] = clock, np.full(len(clock) // size, -1)
        leaves, teams = self.heard[scope][1], lanes // size
        new = distinct(teams[leaves[teams] < 0])
        leaves[new] = self.knowledge.leaves(self.agents.of_lane.reshape(-1, size)[new], clock.reshape(-1, size)[new])
        heard: Array = leaves[teams]
        return heard

    def _note_published(self, scope: int, lanes: Array, links: Array) -> None:
        agents, clocks = self.agents, self.clocks
        if self.published is None:
            self.published = np.zeros((4, agents.grid.count << agents.bits), np.int32)
        slots, first = np.unique(agents.slots[lanes], return_index=True)
        others = (slots[:, None] * agents.group_lanes + np.arange(agents.group_lanes)).ravel()
        for who, times, by in (
            (others, clocks.workgroup, links[first].repeat(agents.group_lanes)),
            (lanes, clocks.offered[scope], links),
        ):
            columns, times = agents.of_lane[who], times[who]
            time, link = self.published[:2, columns]
            is_news = (times > time) | ((times == time) & ~self.knowledge.plainly_has(by, link))
            self.published[:, columns[is_news]] = np.array([times, by, time, link])[:, is_news]

    def precede(self, stamps: Array, lanes: Array, tag: int) -> Array:
        """Whether each stamped access happens before what the lane does now."""
        ordered = self.clocks.precede(stamps, lanes, tag)
        if not self.has_signals or ordered.all():
            return ordered
        nodes, agents, times = self.acquired[lanes], agent_of(stamps), time_of(stamps)
        known = ordered.copy()
        if self.published is not None:
            for time, link in self.published[:, agents].reshape(2, 2, -1):
                known |= (times <= time) & self.knowledge.plainly_has(nodes, link)
        return self.knowledge.has(nodes, agents, times, known)

    def have_seen(self, stamps: Array, places: Array, lanes: Array) -> Array:
        """For atomics at some places: whether each lane has acquired the last release there, and that is no earlier."""
        seen = np.zeros(len(stamps), bool)
        for channel in self.channels if self.has_signals else ():
            keys, inverse = np.unique(channel.keys(places, lanes), return_inverse=True)
            links = channel.heads_at(keys)[inverse]
            in_scope = (agent_of(stamps) ^ self.agents.of_lane[lanes]) < self.agents.extent(channel.scope)
            links *= in_scope & (time_of(stamps) <= self.knowledge.nodes["time"][links]) & ~seen
            seen |= self.knowledge.has_links(self.acquired[lanes], links)
        return seen

    def is_uneven(self) -> bool:
        """Whether an invocation may know of some accesses of a team, and not of others from the same time."""
        return self.has_signals or self.clocks.is_uneven()
