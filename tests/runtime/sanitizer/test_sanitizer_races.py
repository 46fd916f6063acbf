"""The race finder against a slow reference, on random straight-line programs.

The reference builds the happens-before graph of the Vulkan memory model, one node for each thing that each invocation
does, and compares all pairs of accesses. As in GLSL, a control barrier acquires whatever was released before it.
"""

import random
import re
from itertools import combinations, dropwhile, product

import numpy as np
import pytest

import glslcoop

GROUPS, SIZE, SUBGROUP = 2, 8, 4
HEADER = f"""#version 460
#extension GL_EXT_null_initializer : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = {SIZE}) in;
layout(binding = 0) coherent buffer B {{ uint buffers[]; }};
shared uint shareds[{SIZE}] = {{}};
void main() {{ uint t = gl_LocalInvocationIndex, g = gl_WorkGroupID.x, x;
#line 1
"""
INVOCATIONS = list(product(range(GROUPS), range(SIZE)))
BOTH = ("shareds", "buffers")
# For each fence or barrier: who meets there, and which storage it releases to whom.
BARRIERS = {
    "barrier()": ("workgroup", ("shareds",), "workgroup"),
    "subgroupBarrier()": ("subgroup", BOTH, "subgroup"),
    "memoryBarrierBuffer()": (None, ("buffers",), "device"),
    "groupMemoryBarrier()": (None, BOTH, "workgroup"),
    "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0)": ("workgroup", (), None),
    "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease)": (
        "workgroup",
        ("buffers",),
        "workgroup",
    ),
}
FLAG = (
    "atomicAdd(buffers[16], 1, gl_ScopeDevice, gl_StorageSemanticsBuffer | gl_StorageSemanticsShared, "
    "gl_SemanticsAcquireRelease)"
)
ACCESSES = {"load": "x = {}", "store": "{} = t", "add": "atomicAdd({}, 1)"}
GUARDS = ["t < 8"] * 4 + ["t == 0", "t == 5", "t < 4", "t < 2", "t % 2 == 0", "t % 4 > 0", "g == 1", "t + g * 8 == 2"]
INDICES = ["t"] * 4 + ["t ^ 1", "t ^ 2", "t ^ 4", "(t + 1) % 8", "t & 6", "t & 4", "0"]


def random_program(rng, flags):
    """Statements as (guard, what, storage, index)."""
    storage, statements = rng.choice(BOTH), []
    for _ in range(rng.randint(2, 4)):
        what, guard = rng.choice(["load", "load", "store", "store", "add"]), rng.choice(GUARDS)
        index = rng.choice(INDICES[:8] if what == "store" and rng.random() < 0.9 else INDICES)
        own_part = storage == "buffers" and rng.random() < 0.9
        statements.append((guard, what, storage, f"({index}) + g * 8" if own_part else index))
        for barrier in rng.choices(list(BARRIERS), [4, 4, 2, 2, 1, 2], k=rng.randint(0, 3)):
            guards = ["t < 8", "t < 8", "g == 1"] if BARRIERS[barrier][0] == "workgroup" else GUARDS
            statements.append((rng.choice(guards), barrier, None, None))
            if flags and rng.random() < 0.7:
                statements.append((rng.choice(GUARDS), FLAG, None, None))
    return statements


def source(statements):
    lines = [
        f"if ({guard}) {ACCESSES[what].format(f'{storage}[{index}]') if storage else what};"
        for guard, what, storage, index in statements
    ]
    return HEADER + "\n".join(lines) + "\n}"


def instance(scope, g, t):
    return {"subgroup": (g, t // SUBGROUP), "workgroup": g, "device": 0}[scope]


def reference(statements):
    """The pairs of lines that race."""
    events = [
        (line, g, t)
        for line, (guard, *_) in enumerate(statements)
        for g, t in INVOCATIONS
        if eval(guard, {"g": g, "t": t})
    ]
    storage = statements[0][2]
    before = {event: set() for event in events}  # all that happens before each
    for event in events:
        line, *who = event
        sources = [each for each in events if each[0] < line and list(each[1:]) == who]
        meeting = BARRIERS.get(statements[line][1], [None])[0]
        for other in events if meeting else ():
            if other[0] == line and instance(meeting, *other[1:]) == instance(meeting, *who):
                for fence in events:
                    _, storages, scope = BARRIERS.get(statements[fence[0]][1], (None, (), None))
                    releases = fence[1:] == other[1:] and fence[0] <= line and storage in storages
                    if releases and instance(scope, *fence[1:]) == instance(scope, *who):
                        sources += [each for each in events if each[0] < fence[0] and each[1:] == fence[1:]]
        if statements[line][1] == FLAG:  # the executor gives the turns in this order
            sources += [each for each in events if each < event and statements[each[0]][1] == FLAG]
        for each in sources:
            before[event] |= {each} | before[each]

    def place(line, g, t):
        return eval(statements[line][3], {"g": g, "t": t}), g if storage == "shareds" else 0

    accesses = [(event, statements[event[0]][1], place(*event)) for event in events if statements[event[0]][2]]
    return {
        (a[0] + 1, b[0] + 1)
        for (a, first, here), (b, second, there) in combinations(accesses, 2)
        if here == there and (first != second or first == "store") and a not in before[b]
    }


def found_pairs(statements):
    shader = glslcoop.compile(source(statements), debug=True, hazards=False)
    found = glslcoop.sanitize(shader, {0: np.zeros(17, "u4")}, groups=GROUPS, subgroup_sizes=SUBGROUP)
    assert {each.name for each in found} <= {"race"}
    lines = [[each.line, *(note.line for note in each.notes if note.line)] for each in found]
    return {(min(each), max(each)) for each in lines}


def first_line(pairs):
    return min((later for _, later in pairs), default=0)


def compare(seed, flags=False):
    """A race may hide a later one on the same place, but the first line that races is always named."""
    statements = random_program(random.Random(seed), flags)
    expected, found = reference(statements), found_pairs(statements)
    shown = re.sub(r"(?s).*#line 1\n", "", source(statements))
    assert found <= expected, shown
    # An atomic after a barrier may signal, and there the finder errs towards silence.
    after_a_barrier = dropwhile(lambda what: what in ACCESSES, [what for _, what, _, _ in statements])
    if not {"add", FLAG} & set(after_a_barrier):
        assert first_line(found) == first_line(expected), shown
    return bool(found)


def test_finds_no_race_that_flags_order():
    assert 10 < sum(compare(seed, flags=True) for seed in range(60)) < 50


@pytest.mark.parametrize("first", [0, 50])
def test_agrees_with_the_reference(first):
    racy = sum(map(compare, range(first, first + 50)))
    assert 10 < racy < 40
