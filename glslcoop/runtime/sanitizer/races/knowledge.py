"""What has been passed on through atomics: sets of facts of the form "this agent's accesses up to this time".

A vector clock for each invocation and each flag would take too much room. So a set is a node of a growing graph:

- a *leaf* lists some facts;
- a *union* has the facts of two earlier nodes;
- a *link* is a union too: of what one atomic write publishes, and the previous link of its release sequence.

Node 0 is the empty set. Nodes are made for all lanes at once, and searched only when two accesses conflict.
"""

from __future__ import annotations

import heapq
from functools import lru_cache, partial

import numpy as np

from glslcoop.runtime.executor.numerics import Array, edges_of

_FIELDS = (
    *("left", "right"),
    *("start", "stop"),  # of a leaf's facts
    *("sequence", "time"),  # of a link
    "top",  # the link that was learnt last, and so the likeliest to answer a question
)
TIME_BITS = 30  # a fact is an agent and then a time
SEQUENCES = 1 << 32  # a release sequence counts as an agent from here on, and its links as its times
SEARCHES_KEPT = 256
FAILED_SEARCHES = 16  # for one access: after so many races, the rest need not be counted


def _with_room(table: Array, used: int, more: int) -> Array:
    if used + more <= len(table):
        return table
    larger = np.zeros((2 * (used + more), *table.shape[1:]), table.dtype)
    larger[:used] = table[:used]
    return larger


def _facts(agents: Array, times: Array) -> Array:
    facts: Array = (agents.astype(np.int64) << TIME_BITS) | times
    return facts


class Knowledge:
    def __init__(self) -> None:
        self.table, self.count = np.zeros((0, len(_FIELDS)), np.int32), 0
        self._add(1)
        self.facts, self.fact_count = np.zeros(0, np.int64), 0
        self.search = lru_cache(SEARCHES_KEPT)(partial(_Search, self))

    def _add(self, count: int, **fields: Array | int) -> Array:
        self.table = _with_room(self.table, self.count, count)
        self.nodes = dict(zip(_FIELDS, self.table.T, strict=True))
        for name, value in fields.items():
            self.nodes[name][self.count : self.count + count] = value
        self.count += count
        return np.arange(self.count - count, self.count)

    def leaves(self, agents: Array, times: Array) -> Array:
        """One for each row of facts. Those with time 0 say nothing."""
        counts = np.count_nonzero(times, 1)
        stops, facts = self.fact_count + counts[counts > 0].cumsum(), _facts(agents, times)[times > 0]
        self.facts = _with_room(self.facts, self.fact_count, len(facts))
        self.facts[self.fact_count : self.fact_count + len(facts)] = facts
        self.fact_count += len(facts)
        nodes = np.zeros(len(times), np.int64)
        nodes[counts > 0] = self._add(len(stops), start=stops - counts[counts > 0], stop=stops)
        return nodes

    def unions(self, new: Array, old: Array) -> Array:
        nodes = self.nodes
        result = np.where(new == 0, old, new)
        both = np.flatnonzero((result != old) & (old != 0))
        new, old = new[both], old[both]
        sequence = nodes["sequence"][new]
        in_sequence = (sequence != 0) & (sequence == nodes["sequence"][old])
        within_old = (nodes["left"][old] == new) | (in_sequence & (new < old))
        within_new = (nodes["left"][new] == old) | (nodes["right"][new] == old) | in_sequence
        result[both[within_old]] = old[within_old]
        apart = ~(within_old | within_new)
        if apart.any():
            pairs, inverse = np.unique(new[apart] * self.count + old[apart], return_inverse=True)
            left, right = np.divmod(pairs, self.count)
            top = np.where(nodes["top"][left] != 0, nodes["top"][left], nodes["top"][right])
            result[both[apart]] = self._add(len(pairs), left=left, right=right, top=top)[inverse]
        return result

    def union_of_rows(self, rows: Array) -> Array:
        while rows.shape[1] > 1:
            half = (rows.shape[1] + 1) // 2
            one, other = rows[:, :half].ravel(), rows[:, -half:].ravel()
            rows = self.unions(np.maximum(one, other), np.minimum(one, other)).reshape(-1, half)
        return rows[:, 0]

    def links(self, heads: Array, runs: Array, published: Array, now: int) -> Array:
        """Extends some release sequences, whose last links are `heads`. `runs` rises, and says which for each node."""
        links = np.arange(self.count, self.count + len(runs))
        is_first = edges_of(runs)[:-1]
        sequence = self.nodes["sequence"][heads[runs]]
        sequence = np.where(sequence != 0, sequence, np.maximum.accumulate(links * is_first))
        previous = np.where(is_first, heads[runs], links - 1)
        return self._add(len(links), left=previous, right=published, sequence=sequence, time=now, top=links)

    def plainly_has(self, nodes: Array, links: Array) -> Array:
        """A quick test, which may fail although a node has the link."""
        sequence, top = self.nodes["sequence"], self.nodes["top"][nodes]
        has: Array = (links != 0) & (links <= top) & (sequence[links] == sequence[top])
        return has

    def has_links(self, nodes: Array, links: Array) -> Array:
        sequences = SEQUENCES + self.nodes["sequence"][links].astype(np.int64)
        return self.has(nodes * (links != 0), sequences, links, self.plainly_has(nodes, links))

    def has(self, nodes: Array, agents: Array, times: Array, known: Array) -> Array:
        """Whether each node has its fact. `known` says where that is certain already, and is completed in place."""
        facts, asking = _facts(agents, times), np.flatnonzero(~known & (nodes != 0))
        # Those who have acquired the same sequence mostly need only what its earliest reader has, and share a search.
        tops = self.nodes["top"][nodes[asking]]
        for chosen in _groups(self.nodes["sequence"][tops])[:FAILED_SEARCHES]:
            known[asking[chosen]] = self.search(int(tops[chosen].min())).finds(facts[asking[chosen]])
        asking, failures = asking[~known[asking]], 0
        for chosen in _groups(nodes[asking]):
            at = asking[chosen]
            known[at] = failures >= FAILED_SEARCHES or self.search(int(nodes[at[0]])).finds(facts[at])
            failures += not known[at].all()
        return known


def _groups(keys: Array) -> list[Array]:
    """The positions of equal keys."""
    order = np.argsort(keys)
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []


class _Search:
    """For the facts of one node. It takes the latest nodes first, and goes only as far as the questions need."""

    def __init__(self, knowledge: Knowledge, node: int) -> None:
        self.knowledge = knowledge
        self.pending = [-node]  # a heap
        self.reached = {0, node}
        self.facts = np.array([np.iinfo(np.int64).max])  # sorted

    def finds(self, facts: Array) -> Array:
        while True:
            found: Array = (self.facts[self.facts.searchsorted(facts)] >> TIME_BITS) == (facts >> TIME_BITS)
            if found.all() or not self.pending:
                return found
            self._visit(len(self.reached) + 16)

    def _visit(self, count: int) -> None:
        knowledge, found, links = self.knowledge, [self.facts], []
        while self.pending and count:
            node, count = -heapq.heappop(self.pending), count - 1
            left, right, start, stop, sequence, *_ = knowledge.table[node].tolist()
            for earlier in {left, right} - self.reached:
                self.reached.add(earlier)
                heapq.heappush(self.pending, -earlier)
            if start < stop:
                found.append(knowledge.facts[start:stop])
            if sequence:
                links.append(((SEQUENCES + sequence) << TIME_BITS) | node)
        self.facts = np.sort(np.concatenate([*found, np.array(links, np.int64)]))
