"""The race finder against a slow reference, on random straight-line programs.

The reference gives each invocation the set of accesses that happen before its next one, by the rules in
docs/sanitizer.md, and compares all pairs of accesses.
"""

import random
import re
from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest

import glslcoop
from glslcoop.runtime.dispatch import prepare
from glslcoop.runtime.executor import execution
from glslcoop.runtime.sanitizer import inspect

GROUPS, SIZE, WIDTH = 3, 8, 4
HEADER = f"""#version 460
#extension GL_EXT_null_initializer : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = {SIZE}) in;
layout(binding = 0) coherent buffer B {{ uint buffers[]; }};
shared uint shareds[32] = {{}};
void main() {{ uint t = gl_LocalInvocationIndex, g = gl_WorkGroupID.x, x;
#line 1
"""
INVOCATIONS = list(product(range(GROUPS), range(SIZE)))
BOTH = ("shareds", "buffers")
SUBGROUP, WORKGROUP, DEVICE = SCOPES = (1, 2, 3)
SCOPE_NAMES = {SUBGROUP: "gl_ScopeSubgroup", WORKGROUP: "gl_ScopeWorkgroup", DEVICE: "gl_ScopeDevice"}
GUARDS = ["t < 8"] * 4 + ["t == 0", "t == 5", "t < 4", "t < 2", "t % 2 == 0", "t % 4 > 0", "g == 1", "t + g * 8 == 2"]
INDICES = ["t"] * 4 + ["t ^ 1", "t ^ 2", "t ^ 4", "(t + 1) % 8", "t & 6", "t & 4", "0"]


class Statement(NamedTuple):
    text: str
    guard: str = "t < 8"
    storage: str = ""  # that it accesses
    index: str = ""
    reads: bool = False
    writes: bool = False
    atomic: bool = False
    scope: int = 0  # of the atomic or the fence
    releases: tuple = ()  # the kinds of storage
    acquires: tuple = ()
    meeting: int = 0


def fence(text, scope, storage, meeting=0):
    return Statement(text, scope=scope, releases=storage, acquires=storage, meeting=meeting)


CONTROL = "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, {})"
FENCES = [
    fence("barrier()", WORKGROUP, ("shareds",), WORKGROUP),
    fence("subgroupBarrier()", SUBGROUP, BOTH, SUBGROUP),
    fence("memoryBarrier()", DEVICE, BOTH),
    fence("memoryBarrierBuffer()", DEVICE, ("buffers",)),
    fence("groupMemoryBarrier()", WORKGROUP, BOTH),
    fence(CONTROL.format("0, 0"), WORKGROUP, (), WORKGROUP),
    fence(CONTROL.format("gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease"), WORKGROUP, ("buffers",), WORKGROUP),
]


def random_fence(rng):
    [chosen] = rng.choices(FENCES, [4, 4, 2, 2, 2, 1, 2])
    return chosen._replace(guard=rng.choice(["t < 8", "t < 8", "g == 1"] if chosen.meeting == WORKGROUP else GUARDS))


def plain(guard, storage, index, writes):
    element = f"{storage}[{index}]"
    return Statement(f"{element} = t" if writes else f"x = {element}", guard, storage, index, not writes, writes)


def atomic(rng, guard, storage, index, reads=True, writes=True, ordering=0.8):
    scope = rng.choice([DEVICE] * 8 + [WORKGROUP] * 2 + [SUBGROUP])
    releases, acquires = (BOTH if able and rng.random() < ordering else () for able in (writes, reads))
    order = "Acquire" * bool(acquires) + "Release" * bool(releases)
    semantics = f"gl_StorageSemanticsBuffer | gl_StorageSemanticsShared, gl_Semantics{order}" if order else "0, 0"
    function = {(True, True): "atomicAdd", (True, False): "atomicLoad", (False, True): "atomicStore"}[reads, writes]
    text = f"{function}({storage}[{index}], {'1, ' * writes}{SCOPE_NAMES[scope]}, {semantics})"
    return Statement(text, guard, storage, index, reads, writes, True, scope, releases, acquires)


def with_barriers(rng, flags=False):
    """Mostly each workgroup works on its own part."""
    storage, statements = rng.choice(BOTH), []
    for _ in range(rng.randint(2, 4)):
        what, guard = rng.choice(["load", "load", "store", "store", "add"]), rng.choice(GUARDS)
        index = rng.choice(INDICES[:8] if what == "store" and rng.random() < 0.9 else INDICES)
        index = f"({index}) + g * 8" if storage == "buffers" and rng.random() < 0.9 else index
        is_atomic = what == "add"
        statements.append(
            atomic(rng, guard, storage, index, ordering=0.2)
            if is_atomic
            else plain(guard, storage, index, what == "store")
        )
        for _ in range(rng.randint(0, 3)):
            statements.append(random_fence(rng))
            if flags and rng.random() < 0.7:
                statements.append(atomic(rng, rng.choice(GUARDS), rng.choice(BOTH), rng.choice(["24", "25", "26 + g"])))
    return statements


def with_barriers_and_flags(rng):
    return with_barriers(rng, flags=True)


def with_messages(rng):
    """A few invocations hand one element on through flags, and now and then something is amiss."""
    storage, statements = rng.choice(BOTH), []
    pool = range(8, 16) if storage == "shareds" or rng.random() < 0.3 else range(24)
    actors = rng.sample(pool, 1)
    statements.append(plain(f"t + g * 8 == {actors[0]}", storage, "0", True))

    def guard(who):
        return " or ".join(f"t + g * 8 == {each}" for each in who if rng.random() < 0.95) or "t > 8"

    for _ in range(rng.randint(1, 3)):
        flag, followers = rng.choice(["24", "25", "25", "24 + t % 2"]), rng.sample(pool, rng.choice([1, 1, 3]))
        statements += [random_fence(rng) for _ in range(rng.randint(0, 2))]
        statements.append(atomic(rng, guard(actors), storage, flag, reads=rng.random() < 0.7, ordering=0.9))
        statements.append(atomic(rng, guard(followers), storage, flag, writes=rng.random() < 0.3, ordering=0.9))
        statements += [random_fence(rng) for _ in range(rng.randint(0, 1))]
        index = rng.choice(["0"] * 6 + ["1", flag])
        statements.append(plain(guard(followers), storage, index, len(followers) == 1 and rng.random() < 0.8))
        actors = followers
    return statements


def source(statements):
    return HEADER + "".join(f"if ({each.guard.replace(' or ', ' || ')}) {each.text};\n" for each in statements) + "}"


def instance(scope, who):
    return {SUBGROUP: (who[0], who[1] // WIDTH), WORKGROUP: who[0], DEVICE: 0}[scope]


def together(scope, one, other):
    return instance(scope, one) == instance(scope, other)


class Access(NamedTuple):
    line: int
    who: tuple
    place: tuple
    statement: Statement


class Order:
    """Happens-before for one kind of storage. Its sets hold accesses."""

    def __init__(self, scopes):
        self.scopes = scopes
        self.own, self.heard, self.acquired = defaultdict(set), defaultdict(set), defaultdict(set)  # by invocation
        self.offered, self.seen = defaultdict(set), defaultdict(set)  # by invocation and scope
        self.armed = set()  # invocations and scopes
        self.sequences = {}  # by place, scope and its instance: all that is published there, and the last write

    def within(self, scope):
        return [each for each in self.scopes if each <= scope]

    def release(self, who, scope):
        for each in self.within(scope):
            self.offered[who, each] = self.own[who] | self.heard[who]
            self.armed.add((who, each))

    def acquire(self, who, scope):
        for each in self.within(scope):
            self.acquired[who] |= self.seen[who, each]

    def meet(self, active, scope):
        for who, other in product(active, active):
            if together(scope, who, other):
                narrowest = SUBGROUP if together(SUBGROUP, who, other) else WORKGROUP
                self.heard[who] |= self.offered[other, narrowest]
                self.acquired[who] |= self.acquired[other]
                for each in self.scopes:
                    self.seen[who, each] |= self.seen[other, each]
        for who in active:
            if all(other in active for other in INVOCATIONS if together(scope, who, other)):
                self.armed -= {(who, each) for each in self.within(scope)}

    def atomic(self, access):
        who, statement = access.who, access.statement
        for scope in self.within(statement.scope):
            key = access.place, scope, instance(scope, who)
            published, last = self.sequences.get(key, (set(), None)) if statement.reads else (set(), None)
            if statement.writes and (who, scope) in self.armed:
                last = access, scope
                published = published | self.offered[who, scope] | self.heard[who] | self.acquired[who] | {last}
            self.sequences[key] = published, last
            if statement.reads:
                self.seen[who, scope] |= published

    def precedes(self, earlier, later):
        who = later.who
        if earlier in self.own[who] | self.heard[who] | self.acquired[who]:
            return True
        for scope in self.scopes if earlier.statement.atomic and not later.statement.atomic else ():
            _, last = self.sequences.get((later.place, scope, instance(scope, who)), (None, None))
            if last in self.acquired[who] and earlier.line <= last[0].line and together(scope, earlier.who, who):
                return True
        return False


def conflict(one, other):
    a, b = one.statement, other.statement
    both_atomic = a.atomic and b.atomic and together(min(a.scope, b.scope), one.who, other.who)
    return one.place == other.place and (a.writes or b.writes) and not both_atomic


def reference(statements, batches):
    """The pairs of lines that race, the later one last, in the order in which they come about."""
    orders = {"shareds": Order([SUBGROUP, WORKGROUP]), "buffers": Order(SCOPES)}
    accesses, races = [], []
    for batch, (line, statement) in product(batches, enumerate(statements, 1)):
        active = [(g, t) for g, t in INVOCATIONS if g in batch and eval(statement.guard, {"g": g, "t": t})]
        made = []
        for g, t in active if statement.storage else ():
            place = statement.storage, eval(statement.index, {"g": g, "t": t}), g * (statement.storage == "shareds")
            made.append(Access(line, (g, t), place, statement))
        for access in made:
            order = orders[statement.storage]
            races += [
                (each.line, line) for each in accesses if conflict(each, access) and not order.precedes(each, access)
            ]
            accesses.append(access)
            order.own[access.who].add(access)
        for storage, order in orders.items():
            acquirers = active if storage in statement.acquires else []
            for who in active if storage in statement.releases else ():
                order.release(who, statement.scope)
            for access in made if statement.atomic else ():
                order.atomic(access)
            if statement.meeting:
                order.meet(active, statement.meeting)
            for who in acquirers:
                order.acquire(who, statement.scope)
    return races


def found_pairs(statements):
    shader = glslcoop.compile(source(statements), debug=True, hazards=False)
    launch = prepare(shader, {0: np.zeros(32, "u4")}, groups=GROUPS, subgroup_size=WIDTH)
    found = [each.diagnostic for each in inspect(launch, ["race"])]
    assert {each.name for each in found} <= {"race"}
    return {frozenset([each.line, *(note.line for note in each.notes if note.line)]) for each in found}


def compare(statements, batches=(range(GROUPS),)):
    """A race may hide a later one on the same place, but the first line that races is always named."""
    expected, found = reference(statements, batches), found_pairs(statements)
    shown = re.sub(r"(?s).*#line 1\n", "", source(statements))
    assert found <= set(map(frozenset, expected)), shown
    assert not expected or found & {frozenset(pair) for pair in expected if pair[1] == expected[0][1]}, shown
    return bool(found)


@pytest.mark.parametrize("program", [with_barriers, with_barriers_and_flags, with_messages])
def test_agrees_with_the_reference(program):
    racy = sum(compare(program(random.Random(seed))) for seed in range(60))
    assert 10 < racy < 55


@pytest.mark.parametrize(("program", "seed"), [(with_barriers_and_flags, 424), (with_messages, 863)])
def test_one_of_many_lanes_at_one_place_is_out_of_order(program, seed):
    assert compare(program(random.Random(seed)))


def test_agrees_with_the_reference_across_batches(monkeypatch):
    monkeypatch.setattr(execution, "BATCH_LANES", 2 * SIZE)
    racy = sum(compare(with_messages(random.Random(seed)), [(0, 1), (2,)]) for seed in range(100, 130))
    assert 5 < racy < 28


@pytest.mark.parametrize(("guess", "count"), [("buffers[0]", 1), ("atomicLoad(buffers[0], gl_ScopeDevice, 0, 0)", 0)])
def test_the_first_guess_of_a_swap(guess, count):
    shader = glslcoop.compile(f"{HEADER}x = {guess};\natomicCompSwap(buffers[0], x, x + 1); }}", stage="comp")
    findings = glslcoop.sanitize(shader, {0: np.zeros(1, "u4")}, groups=2)
    assert ["`atomicLoad`" in each.help for each in findings] == [True] * count
