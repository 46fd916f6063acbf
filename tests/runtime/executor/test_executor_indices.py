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
        uvec2 kept[2] = {{uvec2(t, k), uvec2(g, 5 + z)}};
        {statements}
    }}
}}"""
TYPES = ["uint", "uint", "int", "int", "uint64_t", "int64_t", "uint8_t", "int16_t"]
VECTOR_TYPES = ["uvec2", "uvec2", "ivec2", "ivec2", "u64vec2", "i16vec2"]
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


def vector(seeded, type, depth):
    if depth == 0:
        constructed = f"{type}({seeded.choice(LEAVES)}, {seeded.choice(LEAVES)})"
        return seeded.choice(
            [constructed, constructed, f"{type}(gl_GlobalInvocationID.yx + z)", f"{type}(kept[k % 2])"]
        )
    a, b = (vector(seeded, type, seeded.randrange(depth)) for _ in range(2))
    forms = [f"({a} {symbol} {b})" for symbol in "+ + - * * / % << >> & | ^".split()]
    forms += [f"{type}({test}({a}, {b}))" for test in ("lessThan", "greaterThanEqual", "equal")]
    forms += [f"{type}({fold}(lessThan({a}, {b})), {fold}(not(equal({a}, {b}))))" for fold in ("all", "any")]
    forms += [f"min({a}, {b})", f"clamp({a}, {type}(1, 0), {type}(3, 9))", f"(-{a})", f"{a}.yx", f"({a} >> 33)"]
    forms += [f"{type}({vector(seeded, seeded.choice(VECTOR_TYPES), depth - 1)})"] * 3
    return seeded.choice(forms)


def scalar_value(seeded):
    return expression(seeded, seeded.choice(TYPES), 4)


def vector_value(seeded):
    """Goes through a variable that is written whole or in part."""
    target = seeded.choice(["kept[0]", "kept[1]", "kept[t % 2]", "kept[1].yx", "kept[0] = kept[1], kept[0].yx"])
    value = vector(seeded, seeded.choice(VECTOR_TYPES), 3)
    return f"({target} = uvec2({value}), kept[0][t % 2] * 3 + kept[1].x + {value}.y)"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make_value", [scalar_value, vector_value])
def test_ids_give_what_the_same_numbers_give_as_data(make_value, seed):
    seeded, statements = random.Random(seed), []
    for number in range(STATEMENTS):
        condition, value = seeded.choice(["true", "t >= 5", "g == 1"]), make_value(seeded)
        statements.append(f"if ({condition}) results[(at * 3 + k) * {STATEMENTS} + {number}] = uint64_t({value});")
    results = np.zeros((2, 72 * 3, STATEMENTS), np.uint64)
    for zero, result in zip(["0", "zeros[at]"], results, strict=True):
        shader = glslcoop.compile(SOURCE.format(zero=zero, statements="\n".join(statements)))
        glslcoop.run(shader, {0: np.zeros(72, np.uint32), 1: result}, groups=(3, 2), checks=False)
    assert results.any()
    assert_array_equal(*results)


def test_a_vector_of_ids_can_be_changed_in_part_and_in_some_invocations():
    statements = """
        ivec2 p = ivec2(gl_LocalInvocationID.xy) + 1, before = p;
        p.y += 10;
        ivec2 q = before;
        if (t < 3) q = before.yx * 2;
        results[at] = uint64_t(before.y + 10 * before[t % 2] + 100 * p.x + 1000 * p.y + 100000 * q.x);"""
    results, t = np.zeros(72, np.uint64), np.arange(72) % 12
    shader = glslcoop.compile(SOURCE.format(zero=0, statements=statements))
    glslcoop.run(shader, {0: np.zeros(1, np.uint32), 1: results}, groups=(3, 2), strict=True)
    x, y = t % 6 + 1, t // 6 + 1
    expected = y + 10 * np.where(t % 2, y, x) + 100 * x + 1000 * (y + 10) + 100000 * np.where(t < 3, 2 * y, x)
    assert_array_equal(results, expected)
