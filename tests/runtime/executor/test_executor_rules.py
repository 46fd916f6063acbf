# ruff: noqa: F811
"""The executor's array forms against `spec`, the rules of tensors, and the newer extensions."""

from fractions import Fraction
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glslcoop
from glslcoop.runtime.executor.halves import narrowed, widened
from glslcoop.runtime.executor.numerics import UNSIGNED, fused_multiply_add, scalar_dtype, to_float
from glslcoop.runtime.executor.program import BUILDERS
from glslcoop.spec import integers, op
from glslcoop.spec.floats import FLOATS
from support.executor_kernels import integers as small_integers
from support.executor_kernels import kernel, run  # noqa: F401

BINARY = """IAdd ISub IMul UDiv SDiv UMod SRem SMod ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic BitwiseAnd
BitwiseOr BitwiseXor IEqual INotEqual ULessThan SLessThan ULessThanEqual SLessThanEqual UGreaterThan SGreaterThan
UGreaterThanEqual SGreaterThanEqual"""


def apply(name, dtype, *operands):
    """One step of the executor, on bare arrays."""
    forms = [SimpleNamespace(dtype=each, shape=()) for each in (dtype, *(operand.dtype for operand in operands))]
    program = SimpleNamespace(form=forms.__getitem__, form_of=forms.__getitem__)
    program.is_defined_constant = lambda id: False
    instruction = SimpleNamespace(type=0, result=0, values=list(range(1, len(forms))))
    values = dict(enumerate(operands, 1))
    machine = SimpleNamespace(registers=values, values=values)
    with np.errstate(all="ignore"):
        BUILDERS[getattr(op, name)](program, instruction).step(instruction.result)(machine)
    return values[0].tolist()


@pytest.mark.parametrize("dtype", [np.dtype(kind + size) for kind in "iu" for size in "1248"], ids=str)
def test_integer_steps_agree_with_the_specification(dtype):
    bits, is_signed = dtype.itemsize * 8, dtype.kind == "i"
    edges = [0, 1, 2, 7, bits - 1, bits, bits + 1, -1, -2, -7, 1 << bits - 1, (1 << bits - 1) - 1, 0x5A3C96E1D2B4870F]
    pairs = [[integers.wrap(x, bits, is_signed) for x in pair] for pair in product(edges, edges)]
    x, y = np.array(pairs, dtype).T.copy()
    for name in BINARY.split():
        compares = "Equal" in name or "Than" in name
        expected = [integers.wrap(integers.binary(getattr(op, name), a, b, bits), bits, is_signed) for a, b in pairs]
        assert apply(name, np.dtype(bool) if compares else dtype, x, y) == expected, name
    for name, wide in ("SNegate", bits), ("Not", bits), *product(("SConvert", "UConvert"), (8, 64)):
        expected = [integers.wrap(integers.unary(getattr(op, name), a, bits), wide, is_signed) for a, _ in pairs]
        assert apply(name, np.dtype(f"{dtype.kind}{wide // 8}"), x) == expected, name


@pytest.mark.parametrize("name", sorted(FLOATS.keys() - {"mxint8"}))
def test_float_formats_agree_with_the_specification(name):
    format, dtype = FLOATS[name], scalar_dtype(name)
    patterns = 256 if name == "e8m0" else 2 * format.sign
    bits = np.random.default_rng(0).integers(0, patterns - 1, 2000, UNSIGNED[dtype.itemsize], endpoint=True)
    with np.errstate(all="ignore"):
        values = bits.view(dtype).astype(np.float64)
        assert_array_equal(values, [format.decode(each) for each in bits.tolist()])
        if name == "e8m0":  # nothing converts to it
            return
        # Ties, and the doubles on both sides of them.
        finite = np.unique(values[np.isfinite(values)])
        ties = finite[:-1] / 2 + finite[1:] / 2
        wanted = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), finite * 1.3])
        assert_array_equal(to_float(wanted, dtype).astype(np.float64), [format.rounded(x) for x in wanted.tolist()])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_fma_rounds_once(dtype):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 200)).astype(dtype)
    exact = [float(Fraction(float(x)) * Fraction(float(y)) - Fraction(float(x * y))) for x, y in zip(a, b, strict=True)]
    assert any(exact)
    assert_array_equal(fused_multiply_add(a, b, -(a * b)), np.array(exact).astype(dtype))


TENSORS = """
layout(binding = 0) buffer D { float d[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Block { float x; };
float one(const in Block b, const in uint at[2], const in uint within[2]) { return b.x; }
vec4 four(const in Block b, const in uint at[2], const in uint within[2]) { return vec4(b.x); }
void main() {
    coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m = coopmat<float, gl_ScopeSubgroup, 8, 8, 2>(1);
    tensorLayoutNV<2> t = setTensorLayoutDimensionNV(createTensorLayoutNV(2), 8, 8);
    uint zero = uint(d[0]);
    %s;
}"""
TENSOR_EXTENSIONS = """GL_KHR_cooperative_matrix GL_NV_cooperative_matrix2 GL_NV_cooperative_matrix_decode_vector
GL_EXT_buffer_reference GL_NV_cooperative_vector"""


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("coopMatStoreTensorNV(m, d, 0, setTensorLayoutBlockSizeNV(t, 1, 2))", "block size other than 1"),
        ("coopMatStoreTensorNV(m, d, 0, setTensorLayoutStrideNV(t, 4, 1))", "less than the size of the row"),
        ("coopMatLoadTensorNV(m, d, 0, sliceTensorLayoutNV(t, 0, 8, 0, zero))", "span of 0"),
        ("coopMatLoadTensorNV(m, d, 0, setTensorLayoutBlockSizeNV(t, 1, 6), one, four)", "not a multiple of the 4"),
        ("coopMatLoadTensorNV(m, d, 0, setTensorLayoutStrideNV(t, 0, 1))", None),
        (
            "coopvecNV<float16_t, 4> v = coopvecNV<float16_t, 4>(1);"
            "coopVecOuterProductAccumulateNV(v, v, d, 16 + zero, 0, 3, gl_ComponentTypeFloat16NV)",
            "needs a multiple of 64",
        ),
    ],
)
def test_rules_of_tensors_and_outer_products(kernel, statement, problem):
    shader = kernel(TENSORS % statement, 32, TENSOR_EXTENSIONS)
    if problem is None:
        assert not run(shader, np.zeros(64, "f4")).any()
    else:
        with pytest.raises(glslcoop.RunError, match=problem):
            run(shader, np.zeros(64, "f4"))


def test_long_vectors(kernel):
    shader = kernel(
        """
        layout(constant_id = 0) const int N = 2;
        layout(binding = 0, scalar) buffer X { vector<float, 7> x[]; };
        layout(binding = 1, scalar) buffer Y { vector<float, 7> y[]; };
        shared vector<float, 7> s[4];
        void main() {
            s[I] = x[I] * 2.0;
            barrier();
            vector<float, 7> v = max(s[3 - I], x[I]) + subgroupAdd(x[I]);
            vector<float, N> w = vector<float, N>(2.0);
            vector<float, 1> single = vector<float, 1>(3.0);
            v[I] = dot(x[I], x[I]) + dot(w, w) + (single + single)[0];
            y[I] = v;
        }""",
        4,
        "GL_EXT_long_vector GL_KHR_shader_subgroup_arithmetic",
    )
    x = small_integers((4, 7), "f4")
    expected = np.maximum(2 * x[::-1], x) + x.sum(0)
    expected[range(4), range(4)] = (x * x).sum(1) + 4 * 9 + 6
    assert_array_equal(run(shader, x, np.zeros_like(x), spec={0: 9}), expected)


def test_eight_elements_decoded_at_once(kernel):
    shader = kernel(
        """
        layout(binding = 0) buffer W { uint words[]; };
        layout(binding = 1) buffer O { float o[]; };
        layout(buffer_reference, buffer_reference_align = 4) buffer Block { uint nibbles; };
        float one(const in Block b, const in uint at[2], const in uint within[2]) { return -1.0; }
        vector<float, 8> eight(const in Block b, const in uint at[2], const in uint within[2]) {
            vector<float, 8> v;
            for (int i = 0; i < 8; i++) v[i] = b.nibbles >> 4 * i & 15;
            return v;
        }
        void main() {
            coopmat<float, gl_ScopeSubgroup, 8, 16, gl_MatrixUseA> m;
            tensorLayoutNV<2> t = setTensorLayoutBlockSizeNV(createTensorLayoutNV(2), 1, 8);
            coopMatLoadTensorNV(m, words, 0, setTensorLayoutDimensionNV(t, 8, 16), one, eight);
            coopMatStore(m, o, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
        }""",
        32,
        TENSOR_EXTENSIONS + " GL_EXT_long_vector",
    )
    nibbles = small_integers((16, 8), "u4", 0, 15)
    words = (nibbles << 4 * np.arange(8, dtype="u4")).sum(1, dtype="u4")
    assert_array_equal(run(shader, words, np.zeros((16, 8), "f4")), nibbles)


def test_coordinates_and_transposing_conversions(kernel):
    shader = kernel(
        """
        layout(binding = 0) buffer O { float16_t o[]; };
        void main() {
            coopmat<float, gl_ScopeSubgroup, 8, 16, gl_MatrixUseAccumulator> m;
            for (int i = 0; i < m.length(); i++) {
                uvec2 at = coopMatGetCoordinateEXT(m, i);
                m[i] = at.x * 100 + at.y;
            }
            coopmat<float16_t, gl_ScopeSubgroup, 16, 8, gl_MatrixUseB> b;
            coopMatTransposeEXT(b, m);
            if (gl_SubgroupID == 0) coopMatStore(b, o, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
        }""",
        64,
        "GL_KHR_cooperative_matrix GL_EXT_cooperative_matrix_maintenance1",
    )
    assert_array_equal(run(shader, np.zeros((16, 8), "f2")), np.add.outer(np.arange(16), 100 * np.arange(8)))
    assert glslcoop.sanitize(shader, {0: np.zeros(128, "f2")}) == []


def test_64_bit_indices(kernel):
    shader = kernel(
        """
        layout(binding = 0) buffer O { uint o[]; };
        layout(binding = 1) buffer Next { uint next[]; };
        layout(push_constant) uniform P { uint64_t at; };
        void main() {
            coopVecStoreNV(coopvecNV<uint, 4>(o.length()), o, at * 4);
            o[at - 1] = next[0];
        }""",
        1,
        "GL_EXT_shader_64bit_indexing GL_NV_cooperative_vector",
    )
    o, after = np.zeros(8, "u4"), np.ones(8, "u4")
    run(shader, o, after, push={"at": 4})
    assert o.tolist() == [0, 0, 0, 1, 8, 8, 8, 8]
    for far in 1 << 32, 1 << 46, 1 << 60:
        with pytest.raises(glslcoop.RunError, match="out-of-bounds"):
            run(shader, o, after, push={"at": 4 + far})


@pytest.mark.parametrize(("name", "extension"), [("e8m0", "ue8m0"), ("mxint8", "mxint8")])
def test_microscaling_bytes(kernel, name, extension):
    body = f"""
        layout(binding = 0) buffer X {{ {FLOATS[name].glsl} x[]; }};
        layout(binding = 1) buffer O {{ float o[]; }};
        void main() {{ o[I] = float(x[I]); }}"""
    found = run(kernel(body, 256, f"GL_EXT_float_{extension}"), np.arange(256, dtype="u1"), np.zeros(256, "f4"))
    assert_array_equal(found, [FLOATS[name].decode(bits) for bits in range(256)])


def test_split_barriers(kernel):
    body = """
        layout(binding = 0) buffer O { uint o[]; };
        shared uint s[64];
        void main() { s[I] = I; controlBarrierArrive(); %s }"""
    read, wait = "o[I] = s[63 - I];", "controlBarrierWait();"
    for rest, names in (wait + read, []), (read + wait, ["race"]):
        found = glslcoop.sanitize(kernel(body % rest, 64, "GL_EXT_split_barrier"), {0: np.zeros(64, "u4")})
        assert [each.name for each in found] == names


def test_debug_information_is_passed_over():
    text = "#version 450\nlayout(binding = 0) buffer O { int o[]; };\nvoid main() { int x; x = o[0]; o[1] = x + 1; }"
    data = np.array([4, 0], "i4")
    assert not glslcoop.run(glslcoop.compile(text, debug_info=True).spirv, {0: data}).findings
    assert data[1] == 5


@pytest.mark.parametrize("count", [0x7C00, 0x7C01, 0x8000])  # the finite ones, then infinity, then NaNs
def test_many_halves_widen_as_few_do(count):
    halves = np.concatenate([np.arange(count), 0x8000 + np.arange(count)]).astype(np.uint16).view(np.float16)
    assert_array_equal(widened(halves, np.dtype(np.float32)).view(np.uint32), halves.astype(np.float32).view(np.uint32))


@pytest.mark.parametrize("beyond", [[], [65519, 65520, np.inf, np.nan]])
def test_many_singles_narrow_as_few_do(beyond):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = ((halves[:-1] + halves[1:]) / 2).view(np.int32)
    singles = np.concatenate(
        [halves, *((ties + step).view(np.float32) for step in (-1, 0, 1)), [1e-40, *beyond]], dtype="f4"
    )
    singles = np.stack([singles, -singles]).T
    with np.errstate(all="ignore"):
        assert_array_equal(narrowed(singles).view(np.uint16), singles.astype(np.float16).view(np.uint16))
