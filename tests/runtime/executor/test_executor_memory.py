# ruff: noqa: F811
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glslcoop
from support.executor_kernels import kernel, run  # noqa: F401


@pytest.mark.parametrize(
    ("layout", "words", "stride"),
    [
        ("std140", [0, 4, 5, 6, 8, 12, 16, 20, 24, 17, 21, 25], 28),
        ("std430", [0, 4, 5, 6, 7, 8, 10, 12, 14, 11, 13, 15], 16),
        ("scalar", [0, 1, 2, 3, 4, 5, 6, 8, 10, 7, 9, 11], 12),
    ],
)
def test_block_layouts(kernel, layout, words, stride):
    source = f"""
        struct S {{ float f; vec3 v; float a[2]; mat2x3 m; }};
        layout(binding = 0, {layout}, row_major) buffer X {{ S x[]; }};
        layout(binding = 1, scalar) buffer O {{ S whole[2]; vec3 column[2]; float picked[2]; int count; }};
        void main() {{
            whole[I] = x[I];
            column[I] = x[I].m[I];
            picked[I] = x[I].m[1 - I][I + 1];
            count = x.length();
            x[I + 2] = x[I];
        }}"""
    x = np.arange(4 * stride, dtype="f4").reshape(4, stride)
    expected, before = x[:2, words], x.copy()
    found = run(kernel(source, 2), x, np.zeros(33, "f4"))
    assert_array_equal(found[:24], expected.ravel())
    assert_array_equal(found[24:32], [*expected[0, 6:9], *expected[1, 9:], expected[0, 10], expected[1, 8]])
    assert found.view("i4")[32] == 4
    before[2:, words] = expected
    assert_array_equal(x, before)


def test_private_aggregates_are_values(kernel):
    source = """
        struct Inner { int n[3]; bool flag; };
        struct Outer { Inner inner[2]; ivec2 v; };
        const Inner TABLE[2] = Inner[](Inner(int[](1, 2, 3), true), Inner(int[](4, 5, 6), false));
        layout(binding = 0) buffer O { int o[][6]; };
        void bump(inout Outer s, uint i) { if (i != 1) s.inner[i % 2].n[i % 3] += 10; s.v[i % 2] = 7; }
        void main() {
            Outer a = Outer(TABLE, ivec2(0));
            a.v.x = 1;
            Outer b = a;
            Inner kept = a.inner[0];
            bump(a, I);
            a.inner[0].n[0] *= 2;
            Inner chosen = I < 3 ? a.inner[I % 2] : TABLE[1 - I % 2];
            o[I] = int[](chosen.n[I % 3], int(chosen.flag), a.v.x, b.v.x, kept.n[0], int(a == b));
        }"""
    found = run(kernel(source, 6), np.zeros((6, 6), "i4"))
    assert found.T.tolist() == [[22, 5, 13, 1, 5, 3], [1, 0, 1, 1, 0, 1], [7, 1] * 3, [1] * 6, [1] * 6, [0] * 6]


def test_aliases_see_each_other(kernel):
    source = """
        layout(binding = 0) buffer Words { uint words[]; };
        layout(binding = 0) buffer Bytes { uint8_t bytes[]; };
        layout(binding = 1) buffer Tail { uint tail[]; };
        shared A { uint whole; };
        shared B { u16vec2 halves; };
        void main() {
            words[1] = 0x04030201;
            bytes[5] = uint8_t(9);
            whole = tail[0];
            tail[1] = halves.y;
        }"""
    data = np.zeros(3, "u4")
    run(kernel(source, 1, "GL_EXT_shared_memory_block"), data, data[1:])
    assert data.tolist() == [0, 0x04030901, 0x0403]


def test_descriptor_arrays(kernel):
    source = """
        layout(binding = 0) buffer X { int n[]; } x[];
        void main() { x[nonuniformEXT(I)].n[I] = x[nonuniformEXT(2 - I)].n.length(); }"""
    arrays = [np.zeros(length, "i4") for length in (1, 2, 5)]
    run(kernel(source, 3, "GL_EXT_nonuniform_qualifier"), arrays)
    assert [array.tolist() for array in arrays] == [[5], [0, 2], [0, 0, 1, 0, 0]]


def test_buffer_references(kernel):
    source = """
        layout(buffer_reference, buffer_reference_align = 4) buffer Ints { int n[]; };
        layout(buffer_reference, buffer_reference_align = 4) buffer One { int n; };
        layout(push_constant) uniform P { Ints a, b, o; };
        void main() {
            Ints source = I % 2 == 0 ? a : b;
            uvec2 halves = uvec2(source);
            halves.x += 4;
            (One(o) + int(I)).n = Ints(uint64_t(source) + 4 * I).n[0] + Ints(halves).n[0];
        }"""
    shader = kernel(source, 4, "GL_EXT_buffer_reference2 GL_EXT_buffer_reference_uvec2")
    a, found = np.arange(4, dtype="i4"), np.zeros(4, "i4")
    glslcoop.run(shader, push={"a": a, "b": a * 100, "o": found})
    assert found.tolist() == [1, 200, 3, 400]
