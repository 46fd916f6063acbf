"""Variables that uniform indices take apart, against the same ones as arrays that are changed in place."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glslcoop

SOURCE = """#version 460
layout(local_size_x = 6) in;
layout(binding = 0) readonly buffer In {{ uint given[]; }};
layout(binding = 1) buffer Out {{ uint results[]; }};
#define FRESH(declaration) {fresh}
struct S {{ uvec2 v; uint a[2]; }};
void main() {{
    uint t = gl_LocalInvocationIndex, k = 0, z = {swap}, a[2], m[2][2];
    uvec2 v, vs[2];
    S s, ss[2];
    {statements}
}}"""


def statement(seeded, depth):
    def index():
        return f"[(k + z + {seeded.randrange(2)}) % 2]"

    def struct():
        return seeded.choice(["s", f"ss{index()}"])

    def array():
        return seeded.choice(["a", f"m{index()}", f"{struct()}.a"])

    def vector():
        return seeded.choice(["v", f"vs{index()}", f"{struct()}.v"])

    def scalar():
        return seeded.choice([array, vector])() + index()

    def block():
        return "{\n" + "\n".join(statement(seeded, depth - 1) for _ in range(4)) + "}"

    if depth and seeded.random() < 0.2:
        return f"if ({seeded.choice(['t < 3', '(given[t] & 4) == 0', 'k == 1'])}) {block()} else {block()}"
    if depth and seeded.random() < 0.2:
        return f"for (uint k = 0; k < 3; k++) {{ {seeded.choice(['', 'FRESH(uint a[2])', 'FRESH(S s)'])} {block()} }}"
    forms = [f"{kind()} = {kind()};" for kind in (struct, array, vector, scalar)]
    forms += [f"{vector()} = z == 0 ? uvec2(t, k) : uvec2(k, t);"]
    forms += [f"{scalar()} = {value};" for value in ("t", "k + 7", "given[t]", "given[t] + k")]
    return seeded.choice([*forms, *[f"results[t] = results[t] * 3 + {scalar()};"] * 2])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("fresh", ["", "declaration;"])
def test_parts_agree_with_arrays_in_values_and_in_what_is_unwritten(fresh, seed):
    seeded, outcomes = random.Random(seed), []
    statements = "\n".join(statement(seeded, 2) for _ in range(25))
    for swap in "0", "t % 2":  # every other invocation then has its elements in the reverse order
        results, given = np.zeros(6, np.uint32), np.arange(6, dtype=np.uint32) * 5
        shader = glslcoop.compile(SOURCE.format(swap=swap, fresh=fresh, statements=statements))
        findings = glslcoop.run(shader, {0: given, 1: results}).findings
        outcomes.append((results, {each.line for each in findings}))
    assert outcomes[0][1] == outcomes[1][1]
    if not fresh:  # what a loop declares may start as anything
        assert_array_equal(outcomes[0][0], outcomes[1][0])
