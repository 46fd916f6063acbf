"""Random guards before a barrier: none is warned of that every workgroup passes or fails as a whole."""

import random

import numpy as np

import glslcoop

SIZE = 8
HEADER = f"""#version 460
layout(local_size_x = {SIZE}) in;
layout(push_constant) uniform Push {{ int n, m; }};
void main() {{ int tid = int(gl_LocalInvocationID.x), group = int(gl_WorkGroupID.x), id = int(gl_GlobalInvocationID.x);
"""
# Each reads the same in GLSL and in NumPy.
VARYING = ["tid", "id", "(group * 8 + tid)", "(id + 3)", "(tid * 2)", "(id >> 1)", "(id >> 3)", "(id & 3)", "(id * 4)"]
UNIFORM = ["group", "((group + 1) * 8)", "(group * 8)", "(group * 8 + 7)", "(n % 8)", "(n & 3)", "(id - tid)", "n", "m"]
LIMITS = ["n", "n", "n", "m", "(n * 8)", "(n * 4)", "(n - 1)", "(n + m)", "(n >> 3)", "0", "4", "8", "20", "32"]
RELATIONS = ["<", "<", "<=", ">", ">=", "==", "!="]


def comparison(rng, sides):
    return f"({rng.choice(sides)} {rng.choice(RELATIONS)} {rng.choice(LIMITS)})"


def is_safe(tests):
    """Whether the barrier can be reached, and only ever by whole workgroups."""
    n, m, group, tid = np.meshgrid(*map(np.arange, (80, 48, 36, SIZE)), indexing="ij", sparse=True)
    names = {"n": n, "m": m, "group": group, "tid": tid, "id": group * SIZE + tid}
    reached = np.ones(SIZE, bool)
    for test in tests:
        reached = reached & eval(test, names)
    return reached.any() and (reached.any(axis=-1) == reached.all(axis=-1)).all()


def false_alarms(seed, count):
    rng, warned = random.Random(seed), 0
    wrong = []
    for _ in range(count):
        tests = [comparison(rng, UNIFORM) for _ in range(rng.randrange(3))]
        tests += [comparison(rng, VARYING) for _ in range(rng.choice([1, 1, 2]))]
        rng.shuffle(tests)
        code = "".join(rng.choice([f"if {test} ", f"if (!{test}) return; else "]) + "{" for test in tests)
        found = glslcoop.check(HEADER + code + "barrier();" + "}" * (len(tests) + 1))
        assert {each.name for each in found} <= {"divergence"}
        warned += len(found)
        if found and is_safe(tests):
            wrong.append(tests)
    return wrong, warned


def test_no_divergence_warning_is_false():
    wrong, warned = false_alarms(seed=1, count=200)
    assert wrong == [] and warned > 40
