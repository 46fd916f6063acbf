"""`lower_for`: what it keeps, what it fixes, and that grids of tiles compute what the shader does."""

import compare_lowered
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glslcoop
from glslcoop.cli import glslc
from glslcoop.devices.profile import load_profile, shipped_profiles
from support.example_checks import EXAMPLES, MATRIX2, fast_gemm, small_numbers
from support.executor_kernels import integers
from support.lowering import HEADER, run

WITH_TILES = ["amd-rdna3", "intel-xe2", "intel-arc-a", "lavapipe"]


def lowered(body, device, **options):
    return glslcoop.compile(HEADER + body, lower_for=device, hazards=False, **options)


def products(shader):
    return [f"{each.shape} {each.a} {each.c}" for each in shader.reflection.matrix_combinations]


@pytest.fixture
def agree(validate):
    """Lowers a body, which must then suit the device, keep a product, and leave the arrays as the original does."""

    def check(body, device, *arrays, size=None, **options):
        shader = lowered(body, device, subgroup_size=size, spec=options.get("spec"))
        validate(shader.spirv)
        assert glslcoop.check(shader, device=device) == []
        assert shader.reflection.matrix_combinations
        size = shader.reflection.required_subgroup_size
        expected, found = [each.copy() for each in arrays], [each.copy() for each in arrays]
        run(lowered(body, None), *expected, subgroup_size=size, **options)
        run(shader, *found, **options)
        for actual, wanted in zip(found, expected, strict=True):
            assert_array_equal(actual, wanted)
        assert not np.array_equal(found[-1], arrays[-1])
        return shader

    return check


@pytest.mark.parametrize(("device", "seed"), [*zip(WITH_TILES, [7, 10, 12, 15], strict=True), ("adreno-750", 2)])
def test_random_program(device, seed, validate):
    profile = load_profile(device)
    size = compare_lowered.subgroup_size(seed, profile)
    validate(compare_lowered.compare(compare_lowered.generate(seed, True), size, profile=profile).spirv)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.comp")), ids=lambda path: path.stem)
def test_every_example_runs_or_is_lowered_on_every_profile(path):
    """The profiles that differ only in limits which no example comes near are left to `check --device all`."""
    for device in shipped_profiles():
        if device not in ("amd-rdna2", "amd-rdna3", "amd-rdna4-windows", "nvidia-h200", "nvidia-ampere"):
            shader = glslcoop.compile_file(path, lower_for=device, hazards=False, debug=True)
            assert [each.message for each in glslcoop.check(shader, device=device) if each.severity == "error"] == []


# What is replaced


def test_a_shader_that_the_device_runs_is_left_as_it_is():
    path = EXAMPLES / "gemm_matrix2.comp"
    assert glslcoop.compile_file(path, lower_for="nvidia-h100").spirv == glslcoop.compile_file(path).spirv


@pytest.mark.parametrize(
    ("device", "expected", "size"),
    [
        ("amd-rdna3", ["16×16×16 s8 s32"], 32),
        ("intel-xe2", ["8×16×32 s8 s32"], 32),
        ("lavapipe", ["8×8×8 s8 s32"], 8),
        ("apple-m1", [], 32),
    ],
)
def test_a_matrix_becomes_the_tiles_of_the_device_with_no_shared_memory(device, expected, size):
    shader = glslcoop.compile_file(EXAMPLES / "gemm_int8.comp", lower_for=device)
    assert (products(shader), shader.reflection.required_subgroup_size) == (expected, size)
    assert shader.reflection.shared_bytes == 0


def test_a_device_that_cannot_be_asked_for_a_subgroup_size_gets_spirv_1_5():
    assert glslcoop.compile_file(EXAMPLES / "gemm.comp", lower_for="apple-m1").reflection.spirv_version == (1, 5)


def test_the_subgroup_size_is_one_of_the_devices():
    path = EXAMPLES / "gemm_tensor.comp"
    sizes = [glslcoop.compile_file(path, lower_for="amd-rdna3", subgroup_size=size) for size in (None, 32)]
    assert [each.reflection.required_subgroup_size for each in sizes] == [64, 32]
    with pytest.raises(glslcoop.CompileError, match="has subgroups of 32 and 64, not of 16"):
        glslcoop.compile_file(path, lower_for="amd-rdna3", subgroup_size=16)


def test_constants_that_decide_a_shape_are_fixed_and_the_others_stay():
    path, buffers, arguments, expected = fast_gemm("gemm_matrix2", small_numbers(), MATRIX2, 64, 64, 64)
    shader = glslcoop.compile_file(path, lower_for="intel-xe2", spec={"BM": 32, 1: 64, "BK": 16, "BAND": 4})
    constants = {each.name: (each.default, each.fixed) for each in shader.reflection.spec_constants}
    assert constants == {
        **{"BM": (32, True), "BN": (64, True), "BK": (16, True), "local_size_x": (256, True)},
        **{"UNROLL": (16, False), "BAND": (1, False), "FIXED_K": (0, False)},
    }
    glslcoop.run(shader, buffers, strict=True, **arguments)
    assert_array_equal(buffers[2], expected)
    with pytest.raises(glslcoop.RunError, match="`BM` .* was fixed at 32"):
        glslcoop.run(shader, buffers, **arguments | {"spec": {"BM": 64}})
    with pytest.raises(ValueError, match="no specialization constant 'BX'"):
        glslcoop.compile_file(path, lower_for="intel-xe2", spec={"BX": 32})


@pytest.mark.parametrize(("constant", "fault"), [("BK", "128×0 f16 A matrix"), ("local_size_x", "without invocations")])
def test_a_size_of_zero_is_refused(constant, fault):
    with pytest.raises(glslcoop.CompileError, match=fault):
        glslcoop.compile_file(EXAMPLES / "gemm_matrix2.comp", lower_for="intel-xe2", spec={constant: 0})


def test_an_optimizing_stand_in_keeps_what_reflection_needs(tmp_path):
    path, output = EXAMPLES / "gemm_tensor.comp", tmp_path / "a.spv"
    assert glslc.run(["-O", "--target-env=vulkan1.3", "-flower-for=amd-rdna3", str(path), "-o", str(output)]) == 0
    reflection = glslcoop.reflect(output.read_bytes())
    assert reflection.required_subgroup_size == 64
    assert [each.fixed for each in reflection.spec_constants] == [True] * 3
    assert {each.block.runtime_stride for each in reflection.bindings if each.used} >= {2, 4}  # not only the views


def test_a_shape_from_spec_holds_even_if_nothing_is_lacking():
    shader = glslcoop.compile_file(EXAMPLES / "gemm.comp", lower_for="nvidia-ampere", spec={"TN": 8})
    assert products(shader) == ["16×8×16 f16 f32"]


OPEN_WORKGROUP = """
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer B { float b[]; };
void main() {
    Block(float, 32, 32, 2) c = Block(float, 32, 32, 2)(1.0);
    coopMatStore(coopMatMulAdd(Block(float16_t, 32, 16, 0)(1.0), Block(float16_t, 16, 32, 1)(2.0), c), b, 0, 32, 0);
}"""


def test_a_workgroup_of_unknown_size_stays_open_and_gets_ordinary_code():
    shader = lowered(OPEN_WORKGROUP, "amd-rdna3")
    assert products(shader) == []
    assert (run(shader, np.zeros(1024, "f4"), spec={0: 64}) == 33).all()
    assert products(lowered(OPEN_WORKGROUP, "amd-rdna3", spec={0: 64})) == ["16×16×16 f16 f32"]
    named = "layout(constant_id = 0) const uint SIZE = 128;" + OPEN_WORKGROUP
    assert lowered(named, "amd-rdna3").reflection.workgroup_size == (128, 1, 1)


@pytest.mark.parametrize(("limit", "has_tiles"), [(65536, True), (32768, True), (13000, True), (9000, False)])
def test_staging_keeps_within_the_shared_memory(limit, has_tiles):
    profile = load_profile("amd-rdna3")
    profile = profile.replace(limits={**profile.limits, "maxComputeSharedMemorySize": limit})
    shader = glslcoop.compile_file(EXAMPLES / "gemm_matrix2.comp", lower_for=profile)
    assert bool(products(shader)) == has_tiles
    assert not has_tiles or shader.reflection.shared_bytes <= limit


# Types

PRODUCT = """
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X {{ {a} x[]; }};
layout(binding = 1) readonly buffer Y {{ {b} y[]; }};
layout(binding = 2) buffer Z {{ {c} z[]; }};
void main() {{
    if (gl_SubgroupID > 0) return;
    Tile({a}, 16, 64, 0) a;
    Tile({b}, 64, 16, 1) b;
    Tile({c}, 16, 16, 2) c;
    coopMatLoad(a, x, 0, 64, 0);
    coopMatLoad(b, y, 0, 64, 1);
    coopMatLoad(c, z, 0, 16, 0);
    c = coopMatMulAdd(a, b, c, {flags});
    for (int i = 0; i < c.length(); i++) c[i] /= {c}(2);
    coopMatStore(c, z, 0, 16, 0);
}}"""
DTYPES = {"float16_t": "f2", "float": "f4", "floate4m3_t": ml_dtypes.float8_e4m3fn}
DTYPES |= {"int8_t": "i1", "uint8_t": "u1", "int16_t": "i2", "int": "i4", "uint": "u4"}


@pytest.mark.parametrize(
    ("device", "types", "expected"),
    [
        ("intel-arc-a", "float16_t float16_t float16_t", "8×8×16 f16 f32"),
        ("intel-xe2", "int8_t int8_t int8_t", "8×16×32 s8 s32"),
        ("intel-xe2", "uint8_t uint8_t int", "8×16×32 u8 u32"),
        ("amd-rdna4", "floate4m3_t float16_t float", "16×16×16 f16 f32"),
    ],
)
def test_a_missing_combination_takes_a_wider_one(device, types, expected, agree):
    a, b, c = types.split()
    arrays = [integers(1024, DTYPES[type], 0, 5, seed) for seed, type in enumerate((a, b, c))]
    assert products(agree(PRODUCT.format(a=a, b=b, c=c, flags=0), device, *arrays)) == [expected]


@pytest.mark.parametrize("types", ["float float float", "int8_t uint8_t int", "int16_t int8_t int"])
def test_a_product_that_no_tile_holds_exactly_becomes_ordinary_code(types):
    a, b, c = types.split()
    assert not lowered(PRODUCT.format(a=a, b=b, c=c, flags=0), "intel-xe2").reflection.matrix_types


@pytest.mark.parametrize("device", ["amd-rdna3", "intel-xe2"])
def test_only_the_last_sum_saturates(device, agree):
    """The first half of the product passes the limit, and the second comes back."""
    body = PRODUCT.format(a="int8_t", b="int8_t", c="int", flags="gl_MatrixOperandsSaturatingAccumulation")
    x, y = np.tile(np.repeat(np.int8([100, -100]), 32), 16), np.full((16, 64), 100, "i1")
    y[8:, 32:] = 0
    agree(body, device, x, y, np.full(256, 2**31 - 9, "i4"))


def test_nv_matrices_become_khr_ones_with_no_shared_memory(agree):
    body = """
        layout(local_size_x = 32) in;
        layout(binding = 0) readonly buffer X { float16_t x[]; };
        layout(binding = 1) buffer Z { float16_t z[]; };
        #define Square fcoopmatNV<16, gl_ScopeSubgroup, 16, 16>
        void main() {
            Square a[2], b, c = Square(1.0);
            for (int i = 0; i < 2; i++) coopMatLoadNV(a[i], x, 256 * i, 16, false);
            coopMatLoadNV(b, x, 0, 16, true);
            c = coopMatMulAddNV(a[1], b, coopMatMulAddNV(a[0], b, c));
            for (int i = 0; i < c.length(); i++) c[i] = max(c[i], 0.0hf);
            coopMatStoreNV(c, z, 0, 16, false);
        }"""
    arrays = integers(512, "f2", -1, 1), np.zeros(256, "f2")
    assert agree(body, "intel-xe2", *arrays).reflection.shared_bytes == 0
    # A result as a factor, and a length as the size of an array.
    chained = body.replace("NV(a[1], b, coopMatMulAddNV(a[0], b, c))", "NV(coopMatMulAddNV(a[0], b, c), b, c)")
    agree(chained, "intel-xe2", *arrays)
    sized = "float16_t kept[c.length()]; for (int i = 0; i < c.length(); i++) c[i] = kept[i] = -c[i]; for (int i = 0;"
    agree(body.replace("for (int i = 0; i < c", sized + " i < c"), "intel-xe2", *arrays)


# Padding


@pytest.mark.parametrize("scope", ["Tile", "Block"])
def test_padding_reaches_no_product_reduction_callback_or_length(scope, agree):
    body = f"""
        layout(local_size_x = 32) in;
        layout(binding = 0) readonly buffer X {{ float16_t x[]; }};
        layout(binding = 1) buffer Z {{ uint calls, elements, pad[2]; float z[]; }};
        float add(const in float a, const in float b) {{ return a + b; }}
        float count(const in uint row, const in uint column, const in float a) {{
            atomicAdd(calls, 1);
            return a + float(row * column);
        }}
        void main() {{
            {scope}(float16_t, 5, 24, 0) a;
            coopMatLoad(a, x, 0, 24, 0);
            a = a + {scope}(float16_t, 5, 24, 0)(1.0);
            {scope}(float, 5, 20, 2) c = {scope}(float, 5, 20, 2)(3.0);
            coopMatPerElementNV(c, coopMatMulAdd(a, {scope}(float16_t, 24, 20, 1)(2.0), c), count);
            {scope}(float, 5, 8, 2) sums;
            coopMatReduceNV(sums, c, gl_CooperativeMatrixReduceRowNV, add);
            coopMatStore(sums, z, 0, 8, 0);
            atomicAdd(elements, sums.length() * ELEMENTS);
        }}"""
    x, z = integers(120, "f2"), np.zeros(44, "u4")
    agree("#define ELEMENTS 0" + body, "amd-rdna3", x, z)
    assert run(lowered("#define ELEMENTS 1" + body, "amd-rdna3"), x, z)[:2].tolist() == [100, 40]


def test_subgroups_without_a_tile_hold_no_element_but_see_a_reduction(agree):
    body = """
        layout(local_size_x = 256) in;
        layout(binding = 0) readonly buffer X { float16_t x[]; };
        layout(binding = 1) buffer Z { int sum, most[256]; };
        float larger(const in float a, const in float b) { return max(a, b); }
        void main() {
            Block(float16_t, 48, 16, 0) a;
            coopMatLoad(a, x, 0, 16, 0);
            Block(float, 48, 16, 2) c = Block(float, 48, 16, 2)(0.0);
            c = coopMatMulAdd(a, Block(float16_t, 16, 16, 1)(1.0), c);
            for (int i = 0; i < c.length(); i++) atomicAdd(sum, int(c[i]));
            coopMatReduceNV(c, c, gl_CooperativeMatrixReduceRowAndColumnNV, larger);
            most[I] = int(c[0]);
        }"""
    agree(body, "amd-rdna3", integers(768, "f2", 0, 4), np.zeros(257, "i4"), size=32)


# matrix2


@pytest.mark.parametrize("device", WITH_TILES)
@pytest.mark.parametrize("sizes", [(70, 72, 40), (33, 37, 35)], ids=["in chunks", "by elements"])
def test_a_gemm_with_clamped_edges(device, sizes):
    (m, n, k), shader = sizes, glslcoop.compile_file(EXAMPLES / "gemm_tensor.comp", lower_for=device)
    a, b, d = integers((m, k), "f2"), integers((k, n), "f2", seed=1), np.zeros((m, n), "f4")
    run(shader, a, b, d, groups=(-(-n // 64), -(-m // 64)), push={"m": m, "n": n, "k": k})
    assert_array_equal(d, a.astype(int) @ b.astype(int))


LOOP = """
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float16_t x[]; };
layout(binding = 1) buffer Z { float z[]; };
void main() {
    Block(float, 32, 32, 2) sum = Block(float, 32, 32, 2)(0.0);
    for (uint i = 0; i < 4; i++) {
        Block(float16_t, 32, 16, 0) a;
        Block(float16_t, 16, 32, 1) b;
        coopMatLoad(a, x, 16 * i, 64, 0);
        coopMatLoad(b, x, 16 * i, 64, 1);
        MORE;
        sum = coopMatMulAdd(a, b, sum);
    }
    coopMatStore(sum, z, 0, 32, 0);
}"""


@pytest.mark.parametrize(
    ("more", "overlaps"),
    [
        ("if (i == 1) continue; if (i == 3) break", True),
        ("if (i == 2) sum = coopMatMulAdd(a, b, sum)", True),
        ("sum *= 2.0", False),
        ("coopMatStore(sum, z, 1024 * i, 32, 0)", False),
        ("a = -a", False),
    ],
)
def test_a_loop_multiplies_during_the_next_loads_only_if_nothing_else_needs_the_sum(more, overlaps, agree):
    shader = agree(LOOP.replace("MORE", more), "intel-xe2", integers(2048, "f2"), np.zeros(4096, "f4"))
    assert ("multiplyLastSlice" in shader.disassemble()) == overlaps


@pytest.mark.parametrize("block", [16, 4])
def test_decode_functions_with_a_specialized_block(block, agree):
    body = """
        layout(local_size_x = 64) in;
        layout(constant_id = 0) const uint BLOCK = 1;
        layout(binding = 0) readonly buffer X { int8_t x[]; };
        layout(binding = 1) buffer Z { float z[]; };
        layout(buffer_reference, buffer_reference_align = 1) buffer Quantized { int8_t scale, q[BLOCK]; };
        float16_t one(const in Quantized b, const in uint where[2], const in uint at[2]) {
            return float16_t(b.scale * b.q[at[1]]) + float16_t(where[0] % 2);
        }
        f16vec2 two(const in Quantized b, const in uint where[2], const in uint at[2]) {
            return f16vec2(one(b, where, at), one(b, where, uint[2](0, at[1] + 1)));
        }
        void main() {
            tensorLayoutNV<2> t = setTensorLayoutBlockSizeNV(createTensorLayoutNV(2), 1, BLOCK);
            t = sliceTensorLayoutNV(setTensorLayoutDimensionNV(t, 32, 48), 0, 32, 16, 32);
            Block(float16_t, 32, 32, 0) a;
            Block(float16_t, 32, 32, 1) b;
            coopMatLoadTensorNV(a, x, 0, t, one, two);
            coopMatLoadTensorNV(b, x, 0, t, createTensorViewNV(2, false, 1, 0), one);
            coopMatStore(coopMatMulAdd(a, b, Block(float, 32, 32, 2)(0.0)), z, 0, 32, 0);
        }"""
    shader = agree(body, "amd-rdna3", integers(1920, "i1"), np.zeros(1024, "f4"), spec={"BLOCK": block})
    assert "%two" in shader.disassemble()


@pytest.mark.parametrize("scope", ["Tile", "Block"])
@pytest.mark.parametrize("device", ["amd-rdna3", "intel-arc-a"])
def test_the_steps_of_attention(scope, device, agree):
    body = """
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer X { float16_t x[]; };
        layout(binding = 1) buffer Z { float z[]; };
        float larger(const in float a, const in float b) { return max(a, b); }
        float causal(const in uint row, const in uint column, const in float s, const in float most) {
            return column > row ? 0.0 : float(s > most - 9.0);
        }
        void main() {
            if (SKIP) return;
            M(float16_t, 32, 16, 0) q;
            M(float16_t, 16, 32, 1) k;
            coopMatLoad(q, x, 0, 16, 0);
            coopMatLoad(k, x, 512, 16, 1);
            M(float, 32, 32, 2) s = coopMatMulAdd(q, k, M(float, 32, 32, 2)(0.0)), rows, columns;
            coopMatReduceNV(rows, s, gl_CooperativeMatrixReduceRowNV, larger);
            coopMatReduceNV(columns, s, gl_CooperativeMatrixReduceColumnNV, larger);
            coopMatPerElementNV(s, s, causal, rows);
            M(float16_t, 32, 32, 1) turned;
            coopMatTransposeEXT(turned, s);
            coopMatStore(coopMatMulAdd(M(float16_t, 32, 32, 0)(s), turned, columns), z, 0, 32, 1);
        }"""
    head = f"#define M {scope}\n#define SKIP {'gl_SubgroupID > 0' if scope == 'Tile' else 'false'}"
    agree(head + body, device, integers(1024, "f2"), np.zeros(1024, "f4"))


# lavapipe's quirk

PADDED = """
layout(local_size_x = 24) in;
layout(binding = 0) readonly buffer X { float16_t x[]; };
layout(binding = 1) buffer Z { float z[]; };
void main() {
    uint row = gl_SubgroupID;
    BEFORE;
    Tile(float16_t, 4, 8, 0) a;
    coopMatLoad(a, x, 32 * row, 8, 0);
    coopMatStore(coopMatMulAdd(a, Tile(float16_t, 8, 8, 1)(1.0), Tile(float, 4, 8, 2)(0.0)), z, 32 * row, 8, 0);
}"""


@pytest.mark.parametrize(
    ("before", "may_wait"),
    [
        ("", True),
        ("for (uint i = I; i < 9; i++) row += 0; if (gl_WorkGroupID.x > 0) return", True),
        ("if (row < 2) return", False),
        ("bool last = false; if (I > 15) last = true; if (!last) return", False),
        ("for (uint i = 0; i < 2; i++) if (i == row) return", False),
    ],
)
def test_lavapipe_gets_no_subgroup_barrier_that_only_some_subgroups_may_reach(before, may_wait):
    assert ("OpControlBarrier" in lowered(PADDED.replace("BEFORE", before), "lavapipe").disassemble()) == may_wait


def test_lavapipe_keeps_the_tiles_of_a_single_subgroup(lavapipe):
    x, z = integers((12, 8), "f2"), np.zeros((12, 8), "f4")
    glslcoop.run(
        lowered(PADDED.replace("BEFORE", "if (row < 2) return"), None), {0: x, 1: z}, device=lavapipe, lower=True
    )
    assert_array_equal(z[8:], np.broadcast_to(x[8:].sum(1, keepdims=True), (4, 8)))


def test_a_gpu_with_subgroups_of_8_has_no_such_quirk():
    body = PADDED.replace("BEFORE", "if (row < 2) return").replace("float16_t", "float")
    for_gpu = lowered(body, "intel-arc-a", subgroup_size=8).disassemble()
    assert ("OpControlBarrier" in for_gpu, "actsFor" in for_gpu) == (True, False)
    for options in {"lower_for": "lavapipe"}, {"lower": ["matrices"], "subgroup_size": 8}:
        text = glslcoop.compile(HEADER + body, **options).disassemble()
        assert ("OpControlBarrier" in text, "actsFor" in text) == (False, True)
