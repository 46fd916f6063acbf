"""What lowering promises besides equal results, and a slice of tools/compare_lowered.py."""

import re
import subprocess
import sys

import compare_lowered
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glslcoop
from support.lowering import HEADER, run

BOTH = ("vectors", "matrices")


def lowered(body, size=32, lower=BOTH, **options):
    return glslcoop.compile(HEADER + body, lower=lower, subgroup_size=size, **options)


@pytest.mark.parametrize("seed", range(8))
def test_random_program(seed, validate):
    shader = compare_lowered.compare(compare_lowered.generate(seed), compare_lowered.SUBGROUP_SIZES[seed % 3])
    validate(shader.spirv)


MIXED = """
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint N = 16;
layout(set = 1, binding = 3) restrict buffer Data { float16_t data[]; };
layout(push_constant) uniform Push { uint offset; };
void main() {
    coopvecNV<float16_t, 8> v;
    coopVecLoadNV(v, data, offset);
    coopVecStoreNV(v + v, data, offset + 16 + 16 * I);
    coopmat<float16_t, SCOPE, N, N, 0> a = coopmat<float16_t, SCOPE, N, N, 0>(1.0);
    coopmat<float16_t, SCOPE, N, N, 2> c = coopmat<float16_t, SCOPE, N, N, 2>(0.0);
    c = coopMatMulAdd(a, coopmat<float16_t, SCOPE, N, N, 1>(c), c);
    coopMatStore(c, data, 4096, N, 0);
}"""


def test_a_host_only_swaps_the_module(validate):
    defines = {"SCOPE": "gl_ScopeSubgroup"}
    before, shader = lowered(MIXED, lower=(), defines=defines).reflection, lowered(MIXED, defines=defines, strip=True)
    after = shader.reflection
    validate(shader.spirv)
    assert (after.bindings, after.push_constants) == (before.bindings, before.push_constants)
    assert after.spec_constants == before.spec_constants
    assert (after.required_subgroup_size, after.shared_bytes) == (32, 0)
    assert glslcoop.reflect(shader.spirv).required_subgroup_size == 32


def test_a_buffer_that_is_written_through_a_view_is_aliased():
    text = lowered(MIXED, defines={"SCOPE": "gl_ScopeSubgroup"}).disassemble()
    assert text.count(" Aliased") == text.count(" Binding 3") > 1
    assert "Restrict" not in text


def test_workgroup_scope_adds_shared_memory_and_needs_no_subgroup_size():
    reflection = lowered(MIXED, 0, defines={"SCOPE": "gl_ScopeWorkgroup"}).reflection
    assert reflection.required_subgroup_size == 0
    assert reflection.lowered_shared_bytes == reflection.shared_bytes == 32 * (16 + 16 + 4)


@pytest.mark.parametrize(("kind", "kept"), [("vectors", "CooperativeMatrixKHR"), ("matrices", "CooperativeVectorNV")])
def test_only_what_is_named_is_lowered(kind, kept, validate):
    shader = lowered(MIXED, lower=[kind], defines={"SCOPE": "gl_ScopeSubgroup"})
    validate(shader.spirv)
    names = [name for name in shader.reflection.capabilities if name in ("CooperativeMatrixKHR", "CooperativeVectorNV")]
    assert names == [kept]


def test_lines_are_those_of_the_operations(validate):
    defines = {"SCOPE": "gl_ScopeWorkgroup"}
    text = lowered(MIXED, defines=defines, debug=True).disassemble()
    lines = [int(line) for line in re.findall(r"OpLine %\S+ (\d+) \d+\n\s*OpControlBarrier", text)]
    assert set(lines) == {11, 12}
    validate(lowered(MIXED, defines=defines, debug_info=True).spirv)
    with pytest.raises(glslcoop.RunError) as error:
        glslcoop.run(lowered(MIXED, defines=defines), {(1, 3): np.zeros(1024, "f2")}, push={"offset": 0})
    assert error.value.line == 12


def test_only_a_compile_that_lowers_imports_the_package():
    code = (
        "import sys, glslcoop; glslcoop.compile('#version 450\\nvoid main() {}');"
        "sys.exit('glslcoop.transforms.lowering' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("suffix", ["vert", "tesc", "tese", "geom", "frag", "task", "mesh", "rgen", "rmiss", "rchit"])
def test_vectors_lower_in_every_stage(suffix, validate):
    layouts = {
        "tesc": "layout(vertices = 3) out;",
        "tese": "layout(triangles) in;",
        "geom": "layout(points) in; layout(points, max_vertices = 1) out;",
        "mesh": "layout(points, max_vertices = 1, max_primitives = 1) out;",
    }
    extension = {"task": "mesh_shader", "mesh": "mesh_shader"}.get(suffix, "ray_tracing")
    body = f"""
        #extension GL_EXT_{extension} : enable
        {layouts.get(suffix, "")}
        layout(binding = 0) readonly buffer W {{ float16_t w[]; }};
        layout(binding = 1) buffer G {{ float16_t g[]; }};
        void main() {{
            coopvecNV<float16_t, 16> v = coopvecNV<float16_t, 16>(w[0]);
            coopVecMatMulAddNV(v, v, F16, w, 0, F16, w, 512, F16, 16, 16, 2, false, 0);
            coopVecReduceSumAccumulateNV(tanh(v), g, 0);
        }}"""
    shader = lowered(body, 0, filename=f"a.{suffix}")
    validate(shader.spirv)
    assert not [name for name in shader.reflection.capabilities if "Cooperative" in name or "GroupNon" in name]
    assert ("HelperInvocation" in shader.disassemble()) == (suffix == "frag")


@pytest.mark.parametrize(
    ("name", "dtype"), [("FloatE4M3", ml_dtypes.float8_e4m3fn), ("FloatE5M2", ml_dtypes.float8_e5m2)]
)
def test_every_fp8_weight_and_the_rounding_of_every_half(name, dtype):
    body = f"""
        layout(local_size_x = 256) in;
        layout(binding = 0) buffer W {{ uint w[]; }};
        layout(binding = 1) buffer X {{ float16_t x[]; }};
        layout(binding = 2) buffer Y {{ float y[]; }};
        void main() {{
            const int AS = gl_ComponentType{name}NV;
            coopvecNV<float, 1> r;
            coopVecMatMulNV(r, coopvecNV<float16_t, 1>(x[I]), AS, w, I % 256 * 64, AS, 1, 1, 2, false, 0);
            y[I] = r[0];
        }}"""
    shader, weights = lowered(body), np.zeros((256, 64), "u1")
    weights[:, 0] = range(256)
    assert_array_equal(
        run(shader, weights, np.ones(256, "f2"), np.zeros(256, "f4")), weights[:, 0].view(dtype).astype("f4")
    )
    halves, largest = np.arange(1 << 16, dtype="u2").view("f2"), float(ml_dtypes.finfo(dtype).max)
    found = run(shader, np.ones((256, 64), dtype).view("u1"), halves, np.zeros(1 << 16, "f4"), groups=256)
    with np.errstate(invalid="ignore"):
        assert_array_equal(found, halves.astype("f4").clip(-largest, largest).astype(dtype).astype("f4"))


@pytest.mark.parametrize("rows", [12, 24, 40])  # too uneven for teams, one pass, and several
def test_a_product_in_teams_and_outside_them(rows, validate):
    """The first subgroup shares a matrix, the second does not, and the third is not full."""
    body = """
        layout(local_size_x = 96) in;
        layout(binding = 0) buffer W { float16_t w[]; };
        layout(binding = 1) buffer X { float16_t x[]; };
        layout(constant_id = 0) const uint ROWS = 8;
        void main() {
            if (I == 70) return;
            coopvecNV<float16_t, 16> v;
            coopvecNV<float16_t, ROWS> r;
            coopVecLoadNV(v, x, I * 80);
            coopVecMatMulNV(r, v, F16, w, I == 40 ? ROWS * 32 : 0, F16, ROWS, 16, 0, false, 32);
            coopVecStoreNV(r, x, I * 80);
        }"""
    generator = np.random.default_rng(0)
    w, x = (generator.integers(-4, 5, shape).astype("f2") for shape in [(2, rows, 16), (96, 40)])
    expected = x.copy()
    expected[:, :rows], expected[40, :rows], expected[70] = x[:, :16] @ w[0].T, w[1] @ x[40, :16], x[70]
    shader = lowered(body)
    validate(shader.spirv)
    assert_array_equal(run(shader, w, x, spec={"ROWS": rows}), expected)


def test_small_floats_and_a_workgroup_smaller_than_a_subgroup():
    body = """
        layout(local_size_x = 12) in;
        layout(binding = 0) buffer A { bfloat16_t a[]; };
        layout(binding = 1) buffer B { floate4m3_t b[]; };
        layout(binding = 2) buffer C { float c[]; };
        void main() {
            Tile(bfloat16_t, 5, 16, 0) x;
            Tile(floate4m3_t, 16, 8, 1) y;
            coopMatLoad(x, a, 0, 16, 0);
            coopMatLoad(y, b, 0, 16, 1);
            coopMatStore(coopMatMulAdd(x, y, Tile(float, 5, 8, 2)(1.0)), c, 0, 8, 0);
        }"""
    a, b = (np.random.default_rng(rows).integers(-4, 5, (rows, 16)) for rows in (5, 8))
    found = run(lowered(body), a.astype(ml_dtypes.bfloat16), b.astype(ml_dtypes.float8_e4m3fn), np.zeros((5, 8), "f4"))
    assert_array_equal(found, a @ b.T + 1)


def test_length_and_coordinates_meet_each_element_once():
    body = """
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer O { uint counts[5][7]; };
        void main() {
            Tile(uint, 5, 7, 2) m = Tile(uint, 5, 7, 2)(1);
            for (int i = 0; i < m.length(); i++) {
                uvec2 at = coopMatGetCoordinateEXT(m, i);
                atomicAdd(counts[at.x][at.y], m[i]);
            }
        }"""
    assert_array_equal(run(lowered(body), np.zeros((5, 7), "u4")), np.ones((5, 7)))


def test_an_index_with_a_side_effect_is_evaluated_once():
    body = """
        layout(binding = 0) buffer B { uint data[]; } buffers[2];
        void main() {
            uint which = 0;
            coopVecStoreNV(coopvecNV<uint, 5>(7), buffers[which++].data, 16 * which);
            buffers[1].data[0] = which;
        }"""
    first, second = run(lowered(body), [np.zeros(9, "u4"), np.zeros(9, "u4")])
    assert first.tolist() == [0] * 4 + [7] * 5
    assert second.tolist() == [1] + [0] * 8


def test_long_vectors_keep_their_places_in_blocks(validate):
    body = """
        struct Pair { float x; vector<float, 5> v; float y; };
        layout(binding = 0) uniform U { float scale; vector<float, 6> normals[2]; };
        layout(binding = 1) buffer B { Pair pairs[2]; vector<float, 6> results[4]; };
        shared vector<float, 5> kept;
        void main() {
            kept = pairs[0].v;
            pairs[1] = Pair(length(kept), kept * scale, pairs[0].v[uint(scale)]);
            vector<float, 6> n = normalize(normals[0]), i = normalize(normals[1]), whole;
            results[0] = reflect(i, n) + distance(i, n);
            results[1] = refract(i, n, 0.5);
            results[2] = modf(normals[1] * 3.0, whole);
            results[3] = vector<float, 6>(kept, 1.0) + whole;
        }"""
    uniforms, data = np.linspace(2, 0.1, 20, dtype="f4"), np.arange(56, dtype="f4")
    shader = lowered(body)
    validate(shader.spirv)
    assert "LongVectorEXT" not in shader.reflection.capabilities
    assert_allclose(run(shader, uniforms, data.copy()), run(lowered(body, lower=()), uniforms, data), atol=1e-5)


DECODER = """
layout(local_size_x = 32) in;
layout(binding = 0) buffer A { uint a[]; };
layout(binding = 1) buffer O { float o[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Block { uint word; };
Block next(Block block) { return block + 1; }
float decode(const in Block block, const in uint where[1], const in uint at[1]) { return float(VALUE); }
void main() {
    Tile(float, 4, 8, 2) m;
    coopMatLoadTensorNV(m, a, 4, setTensorLayoutDimensionNV(createTensorLayoutNV(1), 32), decode);
    coopMatStore(m, o, 0, 8, 0);
}"""


def test_a_decoder_may_move_its_reference_within_a_bound_buffer(validate):
    shader = lowered(DECODER, defines={"VALUE": "(at[0] == 0 ? next(block) : block).word + block[-2].word"})
    validate(shader.spirv)
    assert_array_equal(run(shader, np.arange(40, dtype="u4"), np.zeros(32, "f4")), 2 * np.arange(32) + 7)


@pytest.mark.parametrize(
    ("body", "size", "line", "reason"),
    [
        (DECODER.replace("VALUE", "uint64_t(block)"), 32, 9, "needs the address of its block"),
        ("\nvoid main() {\n Tile(float, 8, 8, 2) m = Tile(float, 8, 8, 2)(1.0); }", 0, 2, "no subgroup size"),
        ("layout(local_size_x = 48) in; void main() {\n Tile(float, 8, 8, 2) m; m = -m; }", 32, 1, "partly empty"),
        (
            "layout(constant_id = 0) const int S = 3; void main() {\n coopmat<float, S, 8, 8, 2> m; m = -m; }",
            32,
            1,
            "its scope is a specialization constant",
        ),
        (
            "layout(binding = 0) buffer B { double d[]; }; void main() {\n"
            "coopVecReduceSumAccumulateNV(coopvecNV<double, 4>(1.0), d, 0); }",
            0,
            1,
            "words of 32 bits",
        ),
        (
            "shared uint s[64]; void main() {\n coopMatStoreTensorNV(Tile(float16_t, 8, 8, 2)(1.0), s, 0,"
            "setTensorLayoutDimensionNV(createTensorLayoutNV(1), 64)); }",
            32,
            1,
            "wider numbers than the matrix",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 50 else "",
)
def test_what_cannot_be_lowered_is_an_error_at_its_line(body, size, line, reason):
    lowered(body, lower=())
    with pytest.raises(glslcoop.CompileError) as refusal:
        lowered(body, size, hazards=False)
    [error] = refusal.value.diagnostics
    assert (error.line, "cannot be lowered" in error.message, reason in error.message) == (line, True, True)


@pytest.mark.parametrize("statement", ["if (gl_HelperInvocation) return;", "if (gl_FragCoord.x > 9.0) demote;"])
def test_helper_invocations_do_not_accumulate(statement, validate):
    body = f"""
        #extension GL_EXT_demote_to_helper_invocation : enable
        layout(binding = 0) buffer G {{ float g[]; }};
        void main() {{ {statement} coopVecReduceSumAccumulateNV(coopvecNV<float, 4>(gl_FragCoord.y), g, 0); }}"""
    shader = lowered(body, 0, filename="a.frag")
    validate(shader.spirv)
    wanted = "OpIsHelperInvocationEXT" if "demote" in statement else "BuiltIn HelperInvocation"
    assert shader.disassemble().count(wanted) == 1


@pytest.mark.parametrize("size", [8, 32, 64])
@pytest.mark.parametrize("scope", ["gl_ScopeSubgroup", "gl_ScopeWorkgroup"])
def test_a_store_waits_for_the_load_that_it_overwrites(scope, size):
    body = f"""
        layout(local_size_x = {size}) in;
        layout(binding = 0) buffer B {{ float b[]; }};
        void main() {{
            coopmat<float, {scope}, 8, 8, 2> m;
            coopMatLoad(m, b, 0, 8, 0);
            coopMatStore(m, b, 0, 8, 1);
        }}"""
    square = np.arange(64, dtype="f4").reshape(8, 8)
    assert_array_equal(run(lowered(body, size), square.copy()), square.T)


# The last subgroup alone transposes five times in place: in a buffer, under two names, as a tensor, and in wide cells.
# Lowered for this size, even a load needs no barrier after a store.
TRANSPOSES = """
layout(local_size_x = 24) in;
layout(binding = 0) buffer B { float16_t b[]; };
layout(binding = 0) readonly buffer Again { float16_t again[]; };
shared uint cells[32];
void main() {
    if (I < 16) return;
    Tile(float16_t, 8, 8, 2) m;
    coopMatLoad(m, b, 0, 8, 0);
    coopMatStore(m, cells, 0, 4, 0);
    coopMatStore(m, cells, 0, 4, 1);
    coopMatLoad(m, cells, 0, 4, 0);
    coopMatStore(m, cells, 0, 4, 1);
    coopMatLoad(m, cells, 0, 4, 0);
    coopMatStore(m, b, 0, 8, 1);
    coopMatLoad(m, again, 0, 8, 0);
    coopMatStore(m, b, 0, 8, 1);
    tensorLayoutNV<2> whole = setTensorLayoutDimensionNV(createTensorLayoutNV(2), 8, 8);
    coopMatLoadTensorNV(m, b, 0, whole);
    coopMatStoreTensorNV(m, b, 0, whole, createTensorViewNV(2, false, 1, 0));
}"""


def test_small_subgroups_order_their_transfers_without_a_barrier(validate):
    shader = lowered(TRANSPOSES, 8)
    validate(shader.spirv)
    assert "OpControlBarrier" not in shader.disassemble()
    square = np.arange(64, dtype="f2").reshape(8, 8)
    assert_array_equal(run(shader, square.copy()), square.T)


def test_lavapipe_keeps_the_stores_of_a_single_subgroup(lavapipe):
    square = np.arange(64, dtype="f2").reshape(8, 8)
    result = square.copy()
    glslcoop.run(lowered(TRANSPOSES, 8), {0: result}, device=lavapipe)
    assert_array_equal(result, square.T)


@pytest.mark.parametrize("mode", ["Constant", "ClampToEdge", "Repeat", "MirrorRepeat"])
def test_a_tensor_is_loaded_in_chunks_only_where_that_is_the_same(mode, validate):
    body = f"""
        layout(local_size_x = 32) in;
        layout(binding = 0) readonly buffer A {{ float16_t a[]; }};
        layout(binding = 1) buffer B {{ float16_t b[]; }};
        layout(push_constant) uniform Push {{ uint width, row, column, span, stride, block; }};
        #define MODE gl_CooperativeMatrixClampMode{mode}NV
        void main() {{
            tensorLayoutNV<2, MODE> t = setTensorLayoutBlockSizeNV(createTensorLayoutNV(2, MODE), 1, block);
            t = setTensorLayoutStrideNV(setTensorLayoutDimensionNV(t, 10, width), width * stride, stride);
            Tile(float16_t, 8, 16, 2) m;
            coopMatLoadTensorNV(m, a, 8, sliceTensorLayoutNV(t, row, 8, column, span));
            coopMatStore(m, b, 0, 16, 0);
        }}"""
    native, shader = lowered(body, lower=()), lowered(body)
    validate(shader.spirv)
    plain = {"width": 24, "row": 0, "column": 4, "span": 16, "stride": 1, "block": 1}
    edges = [{"row": 5}, {"row": 2**32 - 3}, {"column": 16}, {"column": 2**32 - 4}, {"column": 1}]
    for change in [{}, *edges, {"width": 18}, {"span": 6}, {"stride": 2}, {"block": 2}]:
        a, push = np.arange(512, dtype="f2"), plain | change
        expected, found = (run(each, a, np.zeros(128, "f2"), push=push) for each in (native, shader))
        assert_array_equal(found, expected, err_msg=str(change))
