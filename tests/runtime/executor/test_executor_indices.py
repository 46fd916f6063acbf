"""The shortcuts for integers that follow from ids, against the ordinary steps on the same numbers as data."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glslcoop

SOURCE = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 6, local_size_y = 2) in;
layout(binding = 0) readonly buffer In {{ uint zeros[]; }};
layout(binding = 1) buffer Out {{ uint64_t results[]; }};
void main() {{
    uint at = (gl_WorkGroupID.y * 3 + gl_WorkGroupID.x) * 12 + gl_LocalInvocationIndex, z = {zero};
    uint t = gl_LocalInvocationIndex + z, g = gl_WorkGroupID.x + z, y = gl_GlobalInvocationID.y + z;
    for (uint k = z; k < 3; k++) {{
        {statements}
    }}
}}"""
TYPES = ["uint", "uint", "int", "int", "uint64_t", "int64_t", "uint8_t", "int16_t"]
LEAVES = ["t", "t", "g", "y", "k", *(f"(z + {number}u)" for number in (0, 1, 2, 3, 7, 31, 255, 2**31, 2**32 - 1))]
STATEMENTS = 40


def expression(seeded, type, depth):
    if depth == 0:
        return f"{type}({seeded.choice(LEAVES)})"
    a, b = (expression(seeded, type, seeded.randrange(depth)) for _ in range(2))
    forms = [f"({a} {symbol} {b})" for symbol in "+ + - * * / % << >> & | ^".split()]
    forms += [f"({a} {symbol} {b} ? {a} : {type}(t))" for symbol in "< <= > >= == !=".split()]
    forms += [f"min({a}, {b})", f"max({a}, {b})", f"(-{a})", f"{type}(!({a} < {b}) || t < 4 && g > 0)"]
    forms += [f"{type}({expression(seeded, seeded.choice(TYPES), depth - 1)})"] * 3
    return seeded.choice(forms)


@pytest.mark.parametrize("seed", range(4))
def test_ids_give_what_the_same_numbers_give_as_data(seed):
    seeded, statements = random.Random(seed), []
    for number in range(STATEMENTS):
        condition, value = seeded.choice(["true", "t >= 5", "g == 1"]), expression(seeded, seeded.choice(TYPES), 4)
        statements.append(f"if ({condition}) results[(at * 3 + k) * {STATEMENTS} + {number}] = uint64_t({value});")
    results = np.zeros((2, 72 * 3, STATEMENTS), np.uint64)
    for zero, result in zip(["0", "zeros[at]"], results, strict=True):
        shader = glslcoop.compile(SOURCE.format(zero=zero, statements="\n".join(statements)))
        glslcoop.run(shader, {0: np.zeros(72, np.uint32), 1: result}, groups=(3, 2), checks=False)
    assert results.any()
    assert_array_equal(*results)
