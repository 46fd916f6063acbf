"""Long vectors give, on the executor, what NumPy does."""

import numpy as np
import pytest

import glslcoop

SOURCE = """#version 460
#extension GL_EXT_long_vector : require
#extension GL_EXT_scalar_block_layout : require
layout(constant_id = 0) const int N = 3;
#define V(T) vector<T, LENGTH>
layout(binding = 0, scalar) buffer Data { float a[9], b[9], results[9]; };
void main() {
    V(float) x = V(float)(0), y = x;
    for (int i = 0; i < x.length(); i++) { x[i] = a[i]; y[i] = b[i]; }
    V(float) result = V(float)(EXPRESSION);
    for (int i = 0; i < result.length(); i++) results[i] = result[i];
}
"""
CASES = {
    "2 * x - y / 4.0 + V(int)(1)": lambda x, y: 2 * x - y / 4 + 1,
    "(V(int)(x) << 2 | 1) % 7": lambda x, y: (x.astype(int) << 2 | 1) % 7,
    "mix(x, y, lessThan(x, y))": np.maximum,
    "clamp(x, 2, 5) * dot(x, y)": lambda x, y: np.clip(x, 2, 5) * (x @ y),
    "x == x && x != y ? -x : y": lambda x, y: -x,
    "bitCount(V(uint)(y))": lambda x, y: [int(each).bit_count() for each in y],
}


@pytest.mark.parametrize(("length", "count"), [("1", 1), ("7", 7), ("N", 9)])
@pytest.mark.parametrize("expression", CASES)
def test_operations(expression, length, count, validate):
    shader = glslcoop.compile(SOURCE, defines={"LENGTH": length, "EXPRESSION": expression})
    validate(shader.spirv)
    data = np.float32([np.arange(1, 10), np.arange(9, 0, -1), np.zeros(9)])
    glslcoop.run(shader, {0: data}, spec={0: count}, device="cpu")
    np.testing.assert_allclose(data[2, :count], CASES[expression](data[0, :count], data[1, :count]))
