# ruff: noqa: F811
"""Invocations that wait for each other."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glslcoop
from glslcoop.runtime.executor import execution
from support.executor_kernels import kernel, run  # noqa: F401

WORDS = """layout(binding = 0) coherent buffer Words { uint ticket, turn, flags[1022], u[]; };
#define T gl_LocalInvocationIndex
#define G gl_WorkGroupID.x
"""


def words(count):
    return np.zeros(1024 + count, np.uint32)


def test_a_spin_lock_lets_each_subgroup_in_once(kernel):
    body = """
    void lock() { while (atomicCompSwap(turn, 0, 1) != 0) {} memoryBarrierBuffer(); }
    void unlock() { memoryBarrierBuffer(); atomicExchange(turn, 0); }
    void main() {
        for (uint round = 0; round < 2; round++) {
            if (subgroupElect()) { lock(); u[0] += G + 1; unlock(); }
            barrier();
        }
    }"""
    data = words(1)
    assert not glslcoop.run(kernel(WORDS + body, 64), {0: data}, groups=5).findings
    assert data[1024] == 2 * 2 * 15


@pytest.mark.parametrize("before", ["G - 1", "G + 1"])
@pytest.mark.parametrize("size, groups", [(64, 9), (1024, 20)])  # the second is more than a batch
def test_a_chained_scan_in_either_direction(kernel, before, size, groups):
    body = f"""
    shared uint carry;
    uint wait_for(uint group, out uint spins) {{
        uint value;
        for (spins = 0; (value = atomicAdd(flags[group], 0)) == 0; spins++) {{}}
        return value;
    }}
    void main() {{
        uint own[2] = {{T, G}}, spins;
        if (T == 0) {{
            carry = {before} < gl_NumWorkGroups.x ? wait_for({before}, spins) : 0;
            atomicExchange(flags[G], carry + 1);
        }}
        barrier();
        u[I] = carry * 10000 + own[T % 2];
    }}"""
    group, local = np.divmod(np.arange(size * groups), size)
    carries = group if before == "G - 1" else groups - 1 - group
    data = run(kernel(WORDS + body, size), words(size * groups), groups=groups)
    assert_array_equal(data[1024:], carries * 10000 + np.where(local % 2, group, local))


def test_a_subgroup_waits_for_a_later_one_between_barriers(kernel):
    body = """
    shared uint ready;
    void main() {
        if (T == 0) ready = 0;
        for (uint round = 1; round <= 3; round++) {
            barrier();
            if (gl_SubgroupID == 0) {
                while (atomicMax(ready, 0) < round) {}
                u[I] += subgroupAdd(round);
            } else if (subgroupElect()) {
                atomicAdd(ready, 1);
            }
        }
    }"""
    data = run(kernel(WORDS + body, 64, "GL_KHR_shader_subgroup_arithmetic"), words(128), groups=2)
    assert_array_equal(data[1024:], np.tile([6 * 32] * 32 + [0] * 32, 2))


def test_a_whole_workgroup_polls_several_flags(kernel):
    body = """
    shared bool all_here;
    void main() {
        if (G > 0) { if (T == 0) atomicExchange(flags[G], G); return; }
        do {
            barrier();
            if (T == 0) {
                all_here = true;
                for (uint other = 1; other < 4; other++) if (atomicOr(flags[other], 0) == 0) all_here = false;
            }
            barrier();
        } while (!all_here);
        u[T] = 7;
    }"""
    assert_array_equal(run(kernel(WORDS + body, 64), words(64), groups=4)[1024:], 7)


@pytest.mark.parametrize(
    "wait",
    [
        "bool done = false; while (!done) if (flags[1] != 0) done = true;",
        "const bool done[2] = {false, true}; while (!done[flags[1]]) {}",
        "seen = 0; while (seen == 0) atomicOr(seen, flags[1]);",
        "while (!is_set()) {}",
    ],
)
def test_a_loop_waits_however_the_flag_reaches_its_branch(kernel, wait):
    body = f"""
    shared uint seen;
    bool is_set() {{ if (flags[1] == 0) return false; return true; }}
    void main() {{ if (G == 0) {{ {wait} }} atomicExchange(flags[G], 1); }}"""
    data = words(0)
    glslcoop.run(kernel(WORDS + body, 1), {0: data}, groups=2, checks=False, step_limit=1000)
    assert data[2:4].tolist() == [1, 1]


def test_a_loop_of_a_fixed_length_runs_in_lockstep(kernel, monkeypatch):
    monkeypatch.setattr(execution, "Scheduler", None)
    data = words(1)
    data[2:18] = np.arange(16)
    glslcoop.run(kernel(WORDS + "void main() { for (uint i = 0; i < 16; i++) u[0] += flags[i]; }", 1), {0: data})
    assert data[1024] == 120


def test_a_deadlock_says_who_waits_for_what(kernel):
    body = """#line 1
    void main() {
        if (T == 0) while (atomicAdd(flags[G ^ 1], 0) == 0) {}
        barrier();
        if (T == 0) atomicExchange(flags[G], 1);
    }"""
    with pytest.raises(glslcoop.RunError) as raised:
        run(kernel(WORDS + body, 64), words(0), groups=2)
    assert (raised.value.kind, raised.value.line, raised.value.invocation) == ("deadlock", 2, (0, 0, 0))
    assert "waits for `flags[1]` to change from 0" in str(raised.value)


@pytest.mark.parametrize(
    "turn",
    ["n++;", "for (uint i = 0; i < pause; i++) n++; pause = min(2 * pause, 4);", "u[G]++;", "n = atomicAdd(turn, 1);"],
)
def test_a_loop_that_counts_its_turns_is_a_deadlock_too(kernel, turn):
    body = "void main() { uint n = 0, pause = 1; while (atomicAdd(flags[G ^ 1], 0) == 0) { TURN } u[G] = n; }"
    with pytest.raises(glslcoop.RunError, match="deadlock: this loop waits for `flags.1.` to change from 0"):
        run(kernel(WORDS + body.replace("TURN", turn), 1), words(2), groups=2)


COUNTING = """struct Poll { uint flag, turns; };
void main() { Poll p = Poll(0, 0); while (p.flag == 0) { p.flag = atomicAdd(flags[0], 0); p.turns++; u[0]++; MORE } }"""


def test_a_count_beside_the_flag_in_a_struct(kernel):
    with pytest.raises(glslcoop.RunError, match="deadlock: this loop waits for `flags.0.` to change from 0"):
        run(kernel(WORDS + COUNTING.replace("MORE", ""), 1), words(1))


@pytest.mark.parametrize(
    "more", ["p.flag = p.turns / 999;", "flags[0] = u[0] / 999;", "atomicOr(flags[0], p.turns / 999);"]
)
def test_a_count_that_reaches_the_flag_in_the_end_is_no_deadlock(kernel, more):
    assert run(kernel(WORDS + COUNTING.replace("MORE", more), 1), words(1))[1024] in (999, 1000)


def test_a_wait_for_a_plain_load_is_a_race(kernel):
    body = """layout(binding = 0) buffer Flags { uint flags[]; };
    void main() { uint g = gl_WorkGroupID.x; if (g > 0) while (flags[g - 1] == 0) {} flags[g] = VALUE; }"""
    for value, names in ("1", ["race"]), ("0", ["step-limit", "race"]):
        found = glslcoop.sanitize(kernel(body.replace("VALUE", value), 1), {0: words(0)}, groups=3, step_limit=50)
        assert {each.name for each in found} == set(names)


def test_a_lock_between_invocations_of_one_subgroup_is_a_deadlock(kernel):
    body = "void main() { while (atomicCompSwap(turn, 0, 1) != 0) {} u[0]++; atomicExchange(turn, 0); }"
    with pytest.raises(glslcoop.RunError, match="1 of its subgroup's invocations cannot go on") as raised:
        run(kernel(WORDS + body, 8), words(1))
    assert raised.value.kind == "deadlock"


def test_a_wait_that_gives_up_is_no_deadlock(kernel):
    body = "void main() { uint n = 0; while (atomicAdd(turn, 0) == 0 && n < LIMIT) n++; u[I] = n; }"
    assert_array_equal(run(kernel(WORDS + body.replace("LIMIT", "300"), 4), words(4))[1024:], 300)
    with pytest.raises(glslcoop.RunError, match="step limit of 50 iterations, while it waits for `turn` to change"):
        run(kernel(WORDS + body.replace("LIMIT", "300"), 4), words(4), step_limit=50)
