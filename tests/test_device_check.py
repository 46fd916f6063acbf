"""The check of a module against a device, on glslang's modules with line information."""

from dataclasses import replace

import pytest

import glslcoop
from glslcoop.devices.check import check_module
from glslcoop.devices.profile import load_profile

HEADER = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require
#extension GL_NV_cooperative_vector : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_EXT_bfloat16 : require
layout(local_size_x = 32, local_size_x_id = 9) in;
layout(constant_id = 0) const int M = 8;
layout(constant_id = 1) const int N = 8;
layout(constant_id = 2) const int K = 8;
layout(binding = 0) buffer Data { uint data[]; };
"""
GEMM = """void main() {{
    coopmat<{0}, gl_Scope{2}, M, K, gl_MatrixUseA> a;
    coopmat<{0}, gl_Scope{2}, K, N, gl_MatrixUseB> b;
    coopmat<{1}, gl_Scope{2}, M, N, gl_MatrixUseAccumulator> c;
    c = coopMatMulAdd(a, b, c);
}}"""
VECTOR = """void main() {{
    coopvecNV<{0}, M> x;
    coopvecNV<{1}, N> y;
    coopVecMatMulNV(y, x, gl_ComponentType{2}NV, data, 0, gl_ComponentType{2}NV, N, M,
                    gl_CooperativeVectorMatrixLayoutInferencingOptimalNV, {3}, 0);
}}"""


def shape(m, n, k):
    return {"M": m, "N": n, "K": k}


@pytest.fixture
def build(glslang_compile):
    return lambda text: glslang_compile(HEADER + text, "-g")


def test_shapes_differ_between_devices(build):
    gemm = build(GEMM.format("float16_t", "float", "Subgroup"))
    assert check_module(gemm, "lavapipe") == []
    assert check_module(gemm, "nvidia-h200", shape(16, 16, 16)) == []
    [error] = check_module(gemm, "nvidia-h200", {"K": 8})
    assert error.message == "NVIDIA H200 has no 8×8×8 multiply-add of f16 × f16 + f32 → f32"
    assert (error.severity, error.line, error.source_line) == ("error", 18, "    c = coopMatMulAdd(a, b, c);")
    assert error.help.startswith("for these types it has 16×8×8, 16×8×16 and 16×16×16")
    assert "the defaults `M=8` and `N=8`;" in error.notes[0].message


def test_missing_types_list_the_nearest(build):
    [error] = check_module(build(GEMM.format("float", "float", "Subgroup")), "nvidia-h200", shape(16, 16, 16))
    assert error.help.startswith("the nearest that it has: 16×16×16 (f16 × f16 + f32 → f32)")
    assert not error.notes


def test_flexible_dimensions_count_only_with_matrix2(build):
    plain = GEMM.format("float16_t", "float", "Subgroup")
    [error] = check_module(build(plain), "nvidia-h200", shape(32, 64, 16))
    assert "flexible dimensions allow this shape" in error.help
    matrix2 = build(plain.replace("c = ", "coopMatLoadTensorNV(a, data, 0, createTensorLayoutNV(2)); c = "))
    assert check_module(matrix2, "nvidia-h200", shape(32, 64, 16)) == []
    [error] = check_module(matrix2, "nvidia-h200", shape(32, 24, 16))
    assert "multiples of 16×16×16" in error.help
    assert "rows and columns" in check_module(matrix2, "nvidia-h200", shape(1 << 20, 16, 16))[0].message


def test_workgroup_scope_depends_on_the_workgroup_size(build):
    gemm = build(GEMM.format("float16_t", "float", "Workgroup"))
    assert check_module(gemm, "nvidia-h200", shape(16, 16, 16) | {9: 64}) == []
    assert "multiples of 32×32×16" in check_module(gemm, "nvidia-h200", shape(16, 16, 16) | {9: 256})[0].help
    assert "32, 64, 128 and 256" in check_module(gemm, "nvidia-h200", shape(32, 32, 32) | {9: 96})[0].help
    [error] = check_module(gemm, "lavapipe")
    assert "lacks the feature `cooperativeMatrixWorkgroupScope`" in error.message


def test_a_type_without_a_multiply_add(build):
    module = build("""void main() {
        data[1] = 0;
        coopmat<float, gl_ScopeSubgroup, M, 4, gl_MatrixUseAccumulator> c;
        coopMatLoad(c, data, 0, 4, gl_CooperativeMatrixLayoutRowMajor);
    }""")
    [error] = check_module(module, "lavapipe")
    assert error.message.endswith("has no 8×4 f32 accumulator matrix at subgroup scope")
    assert (error.line, error.help) == (17, "for this type and use it has 8×8")


def test_vector_combinations(build):
    def check(*choices, spec=None):
        return check_module(build(VECTOR.format(*choices)), "nvidia-h200", spec)

    assert check("float16_t", "float16_t", "Float16", "true") == []
    assert check("int8_t", "int", "SignedInt8", "false") == []
    [error] = check("int8_t", "int", "SignedInt8", "true")
    assert error.message == "NVIDIA H200 has no cooperative vector product with s8 input, s8 matrix → s32, transpose"
    assert error.help.startswith("the nearest that it has: s8 input, s8 matrix, s32 bias → s32;")
    [error] = check("float16_t", "float16_t", "Float16", "false", spec={"M": 100_000})
    assert "100000 components" in error.message


def test_missing_features_point_at_their_first_use(build):
    module = build("""layout(binding = 1) buffer Small { uint8_t bytes[]; };
        void main() {
            data[0] = uint(bytes[0]);
            data[1] = uint(double(data[2]));
            data[2] = subgroupQuadSwapDiagonal(data[3]);
            coopvecNV<float, 4> v = coopvecNV<float, 4>(data[0]);
            data[3] = uint(float(bfloat16_t(v[0])));
        }""")
    device = load_profile("lavapipe")
    features = device.features - {"shaderFloat64", "storageBuffer8BitAccess"}
    errors = check_module(module, replace(device, features=features, subgroup_operations=frozenset(["basic"])))
    expected = [
        "storageBuffer8BitAccess",
        "shaderFloat64",
        "quad",
        "VK_NV_cooperative_vector",
        "VK_KHR_shader_bfloat16",
    ]
    assert [error.line for error in errors] == [16, 17, 18, 19, 20]
    assert all(word in error.message for word, error in zip(expected, errors, strict=True))


def test_limits(build):
    module = build("""shared float small[N];
        shared vec4 large[M];
        void main() { large[0].x = small[0]; }""")
    assert check_module(module, "lavapipe", {"M": 2046}) == []
    [error] = check_module(module, "lavapipe", {"M": 2047})
    assert "needs 32784 bytes" in error.message and error.message.endswith("has 32768")
    assert error.notes[0].message == "`vec4[2047] large` takes 32752 bytes"
    [error] = check_module(module, "lavapipe", {9: 2048})
    assert error.line == 9 and "allows 1024 invocations" in error.message
    assert "at least 1" in check_module(module, "lavapipe", {9: 0})[0].message
    assert "`vec4[0]`" in check_module(module, "lavapipe", {"M": 0})[0].message
    old = replace(load_profile("lavapipe"), api_version=(1, 2, 0), limits={"maxComputeWorkGroupSize": (16, 1, 1)})
    needs_vulkan, too_wide = check_module(module, old)
    assert "needs Vulkan 1.3" in needs_vulkan.message and "x size is at most 16" in too_wide.message


def test_resource_limits(build):
    module = build("""layout(push_constant) uniform Push { uint many[1024]; };
        layout(set = 40, binding = 0) buffer Far { uint far; };
        void main() { far = many[3]; }""")
    far, push = sorted(check_module(module, "lavapipe"), key=lambda error: error.message)
    assert "take 4096 bytes" in push.message and "descriptor set 40" in far.message


def test_partial_subgroups_are_a_warning(build):
    gemm = build(GEMM.format("float16_t", "float", "Subgroup"))
    [warning] = check_module(gemm, "nvidia-h200", shape(16, 16, 16) | {9: 8})
    assert warning.severity == "warning" and "subgroup size, 32" in warning.message


def test_our_modules_point_at_declarations():
    source = """#version 450
        layout(local_size_x = 64, local_size_y = 64) in;
        shared float small[4];
        shared vec4 large[4096];
        void main() { large[0].x = small[0]; }"""
    workgroup, memory = glslcoop.check(source, filename="k.comp", device="lavapipe")
    assert [(each.file, each.line) for each in (workgroup, memory, memory.notes[1])] == [
        ("k.comp", n) for n in (2, 4, 3)
    ]
    assert memory.source_line == "        shared vec4 large[4096];"


def test_line_directives_and_modules_without_lines(build, glslang_compile):
    source = GEMM.format("float16_t", "float", "Subgroup")
    [error] = check_module(build("#line 100\n" + source), "nvidia-h200")
    assert (error.line, error.source_line.strip()) == (104, "c = coopMatMulAdd(a, b, c);")
    [error] = check_module(glslang_compile(HEADER + source, "-g0"), "nvidia-h200")
    assert (error.file, error.line) == ("", 0) and "`0=8`" in error.notes[0].message
