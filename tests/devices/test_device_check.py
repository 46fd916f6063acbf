"""The check of a module against a device, on glslang's modules with line information."""

import pytest

import glslcoop
from glslcoop.devices.check import check_module, lacking
from glslcoop.devices.profile import MatrixCombination, load_profile
from support.paths import ROOT, TESTS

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


def test_flexible_dimensions_are_a_warning_without_matrix2(build):
    plain = GEMM.format("float16_t", "float", "Subgroup")
    [warning] = check_module(build(plain), "nvidia-h200", shape(32, 64, 16))
    assert (warning.severity, warning.name, warning.line) == ("warning", "flexible-dimensions", 18)
    assert "`cooperativeMatrixFlexibleDimensions`" in warning.message
    h200 = load_profile("nvidia-h200")
    rigid = h200.replace(features=h200.features - {"cooperativeMatrixFlexibleDimensions"})
    assert [each.severity for each in check_module(build(plain), rigid, shape(32, 64, 16))] == ["error"]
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
    assert error.line == 17 and error.help.startswith("for this type and use it has 8×8;")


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
    errors = check_module(module, device.replace(features=features, subgroup_operations=frozenset(["basic"])))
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
    old = load_profile("lavapipe").replace(api_version=(1, 2, 0), limits={"maxComputeWorkGroupSize": (16, 1, 1)})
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


def changed(name, extensions=(), features=(), limits=None, **fields):
    """A shipped profile with more in it."""
    device = load_profile(name)
    more = {"extensions": device.extensions | {*extensions}, "features": device.features | {*features}}
    return device.replace(limits={**device.limits, **(limits or {})}, **more, **fields)


def ours(text, **options):
    return glslcoop.compile(HEADER + text, debug=True, **options).spirv


def test_workgroup_scope_needs_a_power_of_two_of_whole_subgroups():
    gemm = GEMM.format("float16_t", "float", "Workgroup")
    [error] = check_module(ours("layout(local_size_y = 8) in;" + gemm), "nvidia-h200", shape(32, 32, 32) | {9: 16})
    assert error.severity == "error" and "16×8×1" in error.message and "subgroup size, 32" in error.message
    assert "power of two" in check_module(ours(gemm), "nvidia-h200", shape(32, 32, 32) | {9: 96})[0].message


def test_the_default_subgroup_size_applies_and_not_the_least():
    gemm = ours(GEMM.format("float16_t", "float", "Subgroup"))
    device = changed("nvidia-h200", subgroup_size=64, max_subgroup_size=64)
    [warning] = check_module(gemm, device, shape(16, 16, 16))
    assert warning.name == "full-subgroups" and "subgroup size, 64" in warning.message
    assert warning.help.endswith("a subgroup size that fits: 32")


@pytest.mark.parametrize("scope", ["Subgroup", "Workgroup"])
def test_full_subgroups_below_spirv_1_6(scope):
    old, new = (ours(GEMM.format("float16_t", "float", scope), target_env=env) for env in ("vulkan1.2", "vulkan1.3"))
    assert [glslcoop.reflect(each).needs_full_subgroups for each in (old, new)] == [True, False]
    device = load_profile("nvidia-h200")
    assert check_module(old, device, shape(16, 16, 16)) == []
    device = device.replace(features=device.features - {"computeFullSubgroups"})
    assert check_module(new, device, shape(16, 16, 16)) == []
    assert "`computeFullSubgroups`" in check_module(old, device, shape(16, 16, 16))[0].message


def test_vector_formats_in_a_module(build):
    product = VECTOR.format("float16_t", "float16_t", "FloatE4M3", "false")
    assert check_module(build(product), "nvidia-h200") == []
    product = product.replace("InferencingOptimal", "RowMajor")
    [error] = check_module(build(product), "nvidia-h200")
    assert error.severity == "error" and "needs an optimal layout" in error.message
    found = glslcoop.check(HEADER + " ".join(product.split()), device="nvidia-h200")
    assert [each.severity for each in found if each.name == "vector-format"] == ["error"]
    outer = """void main() {
        coopvecNV<float, 8> v = coopvecNV<float, 8>(1);
        coopVecOuterProductAccumulateNV(v, v, data, 0, 16, gl_CooperativeVectorMatrixLayoutRowMajorNV, M);
    }"""
    problems = " ".join(each.message for each in check_module(ours(outer), "nvidia-h200"))
    assert all(words in problems for words in ("vectors of `float16_t`", "TrainingOptimal", "accumulates only in"))


def test_a_block_larger_than_any_buffer():
    module = ours("layout(binding = 1) buffer Big { vec4 big[M]; }; void main() { big[0].x = 1; }")
    device = changed("lavapipe", limits={"maxBufferSize": 1 << 20})
    assert check_module(module, device, {"M": 1 << 16}) == []
    [error] = check_module(module, device, {"M": 1 << 17})
    assert "takes 2097152 bytes" in error.message and error.line == 14


def test_qcom_sub_arrays():
    module = ours("""#extension GL_QCOM_cooperative_matrix_conversion : require
        void main() { uint whole[N], part[K]; whole[0] = 1; extractSubArrayQCOM(whole, M, part); }""")
    sizes = (MatrixCombination(64, 64, 16, "f16", "f16", "f32", "f32"),)
    extension, feature = ["VK_QCOM_cooperative_matrix_conversion"], ["cooperativeMatrixConversion"]
    device = changed("lavapipe", extension, feature, matrix_combinations=sizes)
    assert check_module(module, device, shape(16, 64, 16)) == []
    for spec, words in [((16, 32, 16), "source"), ((16, 64, 8), "result of"), ((8, 64, 16), "starts at 8")]:
        [error] = check_module(module, device, shape(*spec))
        assert words in error.message


def test_features_that_an_old_profile_never_recorded(glslang_compile):
    module = glslang_compile("""#version 460
        #extension GL_EXT_ray_query : require
        void main() { rayQueryEXT query; rayQueryProceedEXT(query); }""")
    old = load_profile(TESTS / "released" / "e84443f" / "profile.json")
    old = old.replace(extensions=old.extensions | {"VK_KHR_ray_query"})
    assert check_module(module, old) == []
    [error] = check_module(module, old.replace(records_all_features=True))
    assert "the feature `rayQuery`" in error.message
    assert check_module(module, old.replace(records_all_features=True, features=old.features | {"rayQuery"})) == []


def test_stages_that_offer_vectors(glslang_compile, tmp_path):
    (tmp_path / "k.frag").write_text(
        HEADER.replace("layout(local_size_x = 32, local_size_x_id = 9) in;", "").replace("buffer", "readonly buffer")
        + VECTOR.format("float16_t", "float16_t", "Float16", "false")
    )
    module = glslang_compile(tmp_path / "k.frag", "-g")
    assert check_module(module, "nvidia-h200") == []
    device = changed("nvidia-h200", limits={"cooperativeVectorSupportedStages": 0x21})
    [error] = check_module(module, device)
    assert error.message == "NVIDIA H200 has no cooperative vectors in fragment shaders" and error.line
    assert error.help.startswith("it has them in vertex and compute shaders; `--lower vectors`")


def test_help_names_lowering_only_where_it_cures():
    vectors, matrices = (
        VECTOR.format("float16_t", "float16_t", "Float16", "false"),
        GEMM.format("float", "float", "Subgroup"),
    )
    assert (lacking(ours(vectors), "lavapipe"), lacking(ours(vectors), "nvidia-h200")) == ({"vectors"}, set())
    assert lacking(ours(matrices), "lavapipe") == {"matrices"}
    assert "`--lower matrices --subgroup-size 8`" in check_module(ours(matrices), "lavapipe")[0].help
    [error] = check_module(ours("void main() { data[0] = uint(float(bfloat16_t(data[1]))); }"), "lavapipe")
    assert "lower" not in error.help


def test_a_capability_that_vulkan_does_not_list():
    module = glslcoop.compile_file(TESTS / "shaders" / "matrix/specialized-blocked-layout.comp").spirv
    assert not any("ARM" in each for each in glslcoop.reflect(module).extensions)
    assert any("`SPV_ARM_cooperative_matrix_layouts`" in each.message for each in check_module(module, "nvidia-h200"))


def test_what_a_lowered_module_needs():
    gemm = ROOT / "examples/gemm.comp"
    plain = glslcoop.compile_file(gemm).reflection
    fitting, wide = (glslcoop.compile_file(gemm, lower=["matrices"], subgroup_size=size) for size in (8, 32))
    assert [each.required_subgroup_size for each in (plain, fitting.reflection, wide.reflection)] == [0, 8, 32]
    assert [each.name for each in fitting.reflection.bindings] == [each.name for each in plain.bindings]
    assert check_module(fitting.spirv, "lavapipe") == []
    [error] = check_module(wide.spirv, "lavapipe")
    assert "subgroups of 32" in error.message and "`--subgroup-size 8`" in error.help
    found = glslcoop.compile_file(gemm.with_stem("gemm_tensor"), lower=["matrices"], subgroup_size=8).reflection
    assert found.lowered_shared_bytes == found.shared_bytes > 0
