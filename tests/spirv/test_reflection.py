"""Reflection, on glslang's modules, so that it cannot merely share our emitter's mistakes."""

import json
import math
import pickle
import struct

import ml_dtypes
import numpy as np
import pytest

from glslcoop.devices.declarations import FEATURES
from glslcoop.devices.structures import chain_for, flatten
from glslcoop.spec import grammar, vulkan
from glslcoop.spec.floats import FLOATS
from glslcoop.spirv import requirements
from glslcoop.spirv.constants import SpecializationError
from glslcoop.spirv.reflection import reflect

HEADER = "#version 460\n" + "".join(
    f"#extension GL_{name} : require\n"
    for name in (
        "EXT_shader_explicit_arithmetic_types EXT_scalar_block_layout EXT_buffer_reference EXT_nonuniform_qualifier "
        "EXT_shared_memory_block EXT_shader_atomic_float EXT_shader_atomic_int64 EXT_null_initializer "
        "EXT_shader_subgroup_extended_types_float16 KHR_shader_subgroup_arithmetic KHR_memory_scope_semantics "
        "KHR_cooperative_matrix NV_cooperative_vector"
    ).split()
)


@pytest.fixture
def build(glslang_compile):
    return lambda text, env="vulkan1.2": glslang_compile(HEADER + text, "--target-env", env)


@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.3"])
def test_bindings_and_layouts(build, env):
    source = """
        struct Item { vec3 position; float16_t weight; };
        layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; int value; };
        layout(set = 1, binding = 2) readonly buffer Items { uint count; Item items[]; } list[3];
        layout(binding = 0) uniform Settings { float scales[2]; layout(row_major) mat2x3 turn; };
        layout(binding = 1) writeonly buffer Out { float results[]; };
        layout(binding = 3) uniform sampler2D textures[];
        layout(binding = 4, r32f) uniform imageBuffer texels;
        layout(push_constant) uniform Push { layout(offset = 8) Node head; uint n; };
        void main() { results[0] = list[1].items[n].position.x * scales[1] + head.next.value; }
    """
    found = reflect(build(source, env))
    assert [(b.set, b.binding, b.kind, b.name, b.count, b.used) for b in found.bindings] == [
        (0, 0, "uniform_buffer", "", 1, True),
        (0, 1, "storage_buffer", "", 1, True),
        (0, 3, "combined_image_sampler", "textures", 1, False),
        (0, 4, "storage_texel_buffer", "texels", 1, False),
        (1, 2, "storage_buffer", "list", 3, True),
    ]
    settings, out, _, _, items = found.bindings
    assert (items.readonly, items.writeonly, out.readonly, out.writeonly) == (True, False, False, True)
    assert (items.block.name, items.block.size, items.block.runtime_stride) == ("Items", 16, 16)
    assert [(m.name, m.type, m.offset, m.size) for m in items.block.members[1].members] == [
        ("position", "vec3", 0, 12),
        ("weight", "float16_t", 12, 2),
    ]
    scales, turn = settings.block.members
    assert (scales.type, scales.shape, scales.strides, scales.size) == ("float[2]", (2,), (16,), 20)
    assert (turn.type, turn.offset, turn.shape, turn.strides, turn.size) == ("mat2x3", 32, (2, 3), (4, 16), 40)
    assert [(m.type, m.offset, m.reference) for m in found.push_constants.members] == [
        ("Node", 8, True),
        ("uint", 16, False),
    ]
    assert [(block.name, block.size) for block in found.buffer_references] == [("Node", 12)]
    assert json.loads(json.dumps(found.to_dict())) == found.to_dict()


SIZED = """
    layout(local_size_x_id = 0, local_size_y = 2) in;
    layout(constant_id = 1) const int TILE = 4;
    layout(constant_id = 2) const bool WIDE = false;
    layout(constant_id = 3) const float16_t SCALE = 1.5hf;
    layout(constant_id = 4) const int8_t SMALL = int8_t(-3);
    shared float tile[WIDE ? TILE * TILE : TILE][gl_WorkGroupSize.x];
    shared float unused[1000];
    void main() { tile[0][0] = SCALE * float16_t(SMALL); }
"""


def test_specialization(build):
    module = build(SIZED)
    assert (reflect(module).workgroup_size, reflect(module).shared_bytes) == ((1, 2, 1), 16)
    found = reflect(module, spec={"local_size_x": 8, 1: np.int64(3), "WIDE": True, "3": 0.1})
    assert (found.workgroup_size, found.shared_bytes) == ((8, 2, 1), 9 * 8 * 4)
    assert [(c.name, c.default, c.specified, c.encode()) for c in found.spec_constants] == [
        ("local_size_x", 1, True, struct.pack("<I", 8)),
        ("TILE", 4, True, struct.pack("<i", 3)),
        ("WIDE", False, True, struct.pack("<I", 1)),
        ("SCALE", 1.5, True, struct.pack("<e", 0.1)),
        ("SMALL", -3, False, struct.pack("<b", -3)),
    ]
    assert reflect(build(SIZED, "vulkan1.3"), spec={0: 64}).workgroup_size == (64, 2, 1)
    assert reflect(module, spec={"SCALE": math.inf}).to_dict()["spec_constants"][3]["value"] == "inf"


def test_wrong_specialization(build):
    module = build(SIZED)
    for spec, message in [
        ({"TILES": 1}, "no specialization constant 'TILES'.*`TILE` \\(id 1\\)"),
        ({9: 1}, "no specialization constant 9"),
        ({"TILE": 1, 1: 2}, "given twice"),
        ({"TILE": 1.5}, "whole number"),
        ({"TILE": math.nan}, "whole number"),
        ({"TILE": "4"}, "cannot hold '4'"),
        ({"SMALL": 128}, "from -128 to 127"),
        ({0: -1}, "from 0 to 4294967295"),
        ({"WIDE": 2}, "true or false"),
        ({"SCALE": 65520}, "`float16_t`, which cannot hold"),
        ({"SCALE": 10**400}, "cannot hold"),
    ]:
        with pytest.raises(SpecializationError, match=message):
            reflect(module, spec=spec)


def test_expressions_follow_spirv_arithmetic(build):
    sizes = {
        "A / B + 10": 7,
        "A % B": 1,
        "(A >> 1) + 10": 6,
        "int(uint(A) >> 28)": 15,
        "int(int8_t(B * 130)) ": 4,
        "int((L << 33) >> 32)": 6,
        "uint(A) > uint(B) && A < B ? 5 : 9": 5,
        "-A ^ ~A | 8": 9,
        "ivec3(A, B, 11).zy.x": 11,
        "int(uint16_t(A)) - 65000": 529,
    }
    source = """
        layout(constant_id = 0) const int A = 1;
        layout(constant_id = 1) const int B = 1;
        layout(constant_id = 2) const int64_t L = 1;
    """
    source += "".join(f"layout(binding = {n}) buffer B{n} {{ int v{n}[{size}]; }};\n" for n, size in enumerate(sizes))
    found = reflect(build(source + "void main() {}"), spec={"A": -7, "B": 2, "L": 3})
    assert [binding.block.members[0].shape[0] for binding in found.bindings] == list(sizes.values())


@pytest.mark.parametrize(
    ("declarations", "size"),
    [
        ("shared bool a[3]; shared vec3 b[2];", 16 + 32),
        ("struct S { double d; uint8_t c; }; shared S a[2]; shared mat3 b[1];", 32 + 48),
        ("shared A { float a[100]; }; shared B { vec4 b[10]; };", 400),
    ],
)
def test_shared_bytes(build, declarations, size):
    assert reflect(build(declarations + "void main() { a[0] = a[1]; b[0] = b[0]; }")).shared_bytes == size


@pytest.mark.parametrize(
    ("declarations", "statement", "features"),
    [
        ("layout(binding = 0) buffer B { float f; vec3 v; mat3 m[2]; };", "", []),
        ("layout(binding = 0, scalar) buffer B { float f; vec3 v; };", "", []),
        ("layout(binding = 0, scalar) buffer B { vec2 f; vec3 v; };", "", ["scalarBlockLayout"]),
        ("layout(binding = 0, scalar) buffer B { vec3 v[]; };", "", ["scalarBlockLayout"]),
        ("layout(binding = 0, std430) uniform B { float v[4]; };", "", ["uniformBufferStandardLayout"]),
        ("shared float f;", "atomicAdd(f, 1.0);", ["shaderSharedFloat32AtomicAdd"]),
        (
            "layout(binding = 0) buffer B { int64_t l; };",
            "atomicOr(l, 1l);",
            ["shaderBufferInt64Atomics", "shaderInt64"],
        ),
        ("shared int i = {};", "i++;", ["shaderZeroInitializeWorkgroupMemory"]),
        ("float16_t h;", "h = subgroupAdd(h);", ["shaderFloat16", "shaderSubgroupExtendedTypes"]),
    ],
)
def test_features_follow_from_use(build, declarations, statement, features):
    assert list(reflect(build(f"{declarations} void main() {{ {statement} }}")).features) == features


def test_extensions_leave_out_what_the_version_includes(build):
    source = "layout(binding = 0) buffer B { uint8_t b[]; }; void main() { b[0] += uint8_t(1); }"
    assert reflect(build(source, "vulkan1.1")).extensions == ("VK_KHR_8bit_storage", "VK_KHR_shader_float16_int8")
    assert reflect(build(source, "vulkan1.2")).extensions == ()


def test_cooperative_combinations(build):
    source = """
        layout(constant_id = 0) const int M = 16;
        const int N = M / 2;
        layout(binding = 0) buffer B { uint data[]; };
        void main() {
            coopmat<int8_t, gl_ScopeSubgroup, M, 32, gl_MatrixUseA> a;
            coopmat<uint8_t, gl_ScopeSubgroup, 32, N, gl_MatrixUseB> b;
            coopmat<int, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> c;
            c = coopMatMulAdd(a, b, c, gl_MatrixOperandsSaturatingAccumulation);
            coopvecNV<float16_t, M> x;
            coopVecMatMulNV(x, x, gl_ComponentTypeFloatE4M3NV, data, 0, gl_ComponentTypeFloatE4M3NV, M, M,
                            gl_CooperativeVectorMatrixLayoutInferencingOptimalNV, true, 0);
        }
    """
    found = reflect(build(source), spec={"M": 64})
    assert list(map(str, found.matrix_combinations)) == ["64×32×32 (s8 × u8 + s32 → s32, saturating)"]
    assert list(map(str, found.vector_combinations)) == ["f16 as e4m3 input, e4m3 matrix → f16, transpose"]
    assert [(each.rows, each.columns) for each in found.matrix_types if each.use == "B"] == [(32, 32)]
    assert found.extensions == ("VK_KHR_cooperative_matrix", "VK_NV_cooperative_vector")


def test_every_feature_that_can_be_demanded_is_in_a_structure():
    ways = [(extension, feature) for ways in vulkan.CAPABILITIES.values() for extension, _, feature in ways if feature]
    ways += [(vulkan.EXTENSIONS[name][0][0], feature) for name, feature in requirements.EXTENSION_FEATURES.items()]
    for extension, feature in [*ways, *requirements.STAGE_FEATURES.values()]:
        owners = [flatten(part) for part in chain_for(FEATURES, [extension])]
        assert any(feature in members for members in owners), feature
    for name in [*vulkan.SUBGROUP_OPERATIONS, *requirements.DECIDED_BY_USE]:
        assert grammar.by_name("Capability", name).name == name


@pytest.mark.parametrize(
    ("scalar", "dtype"),
    [
        ("f16", np.float16),
        ("bf16", ml_dtypes.bfloat16),
        ("e4m3", ml_dtypes.float8_e4m3fn),
        ("e5m2", ml_dtypes.float8_e5m2),
        ("e2m1", ml_dtypes.float4_e2m1fn),
    ],
)
def test_floats_agree_with_numpy(scalar, dtype):
    format, storage = FLOATS[scalar], f"u{np.dtype(dtype).itemsize}"
    bits = np.arange(0, 2 * format.sign, 1 if format.sign < 256 else 37).astype(storage)
    with np.errstate(invalid="ignore"):
        values = bits.view(dtype).astype(np.float32)
    np.testing.assert_array_equal([format.decode(int(each)) for each in bits], values)
    between = values[np.isfinite(values)] * np.float32(0.75)
    assert [format.encode(float(each)) for each in between] == between.astype(dtype).view(storage).tolist()


def test_inputs_and_outputs(glslang_compile, tmp_path):
    (tmp_path / "k.frag").write_text(
        """#version 460
        layout(location = 1, component = 2) flat in int id;
        layout(location = 2) in Surface { dvec4 wide; centroid vec2 uv; layout(location = 9) float far; } surface;
        layout(location = 0, index = 1) out vec4 color;
        layout(binding = 0) buffer Hits { uint hits; };
        void main() { color = gl_FragCoord + id + surface.far; hits++; }""".replace("dvec4", "flat dvec4")
    )
    found = reflect(glslang_compile(tmp_path / "k.frag"))
    assert (found.stage, found.workgroup_size) == ("Fragment", None)
    id, surface, position = found.inputs
    assert (id.name, id.type, id.location, id.component, id.qualifiers) == ("id", "int", 1, 2, ("flat",))
    assert [(each.location, each.qualifiers) for each in surface.members] == [
        (2, ("flat",)),
        (4, ("centroid",)),
        (9, ()),
    ]
    assert (position.builtin, position.location) == ("FragCoord", None)
    assert [(each.name, each.location, each.index) for each in found.outputs] == [("color", 0, 1)]
    assert "fragmentStoresAndAtomics" in found.features


def test_a_mesh_shader_has_a_workgroup(glslang_compile, tmp_path):
    (tmp_path / "k.mesh").write_text("""#version 460
        #extension GL_EXT_mesh_shader : require
        layout(local_size_x = 32) in;
        layout(points, max_vertices = 4, max_primitives = 4) out;
        void main() { gl_MeshVerticesEXT[0].gl_Position = vec4(0); }""")
    found = reflect(glslang_compile(tmp_path / "k.mesh"))
    assert (found.stage, found.workgroup_size) == ("MeshEXT", (32, 1, 1))
    assert (found.extensions, found.features) == (("VK_EXT_mesh_shader",), ("maintenance4", "meshShader"))
    assert found.outputs[0].members[0].builtin == "Position"


@pytest.mark.parametrize(
    ("capability", "declared", "extension", "feature"),
    [
        (5430, "SPV_NV_cooperative_matrix2", "VK_NV_cooperative_matrix2", "cooperativeMatrixReductions"),
        (
            5430,
            "SPV_EXT_cooperative_matrix_maintenance1",
            "VK_EXT_cooperative_matrix_maintenance1",
            "cooperativeMatrixReductions",
        ),
        (
            grammar.by_name("Capability", "Float8UnsignedE8M0EXT").value,
            "SPV_EXT_ocp_microscaling_types",
            "VK_EXT_shader_ocp_microscaling_types",
            "shaderFloat8UnsignedE8M0",
        ),
    ],
)
def test_names_are_the_registrys(glslang_compile, capability, declared, extension, feature):
    source = f"""#version 460
        #extension GL_EXT_spirv_intrinsics : require
        spirv_instruction(extensions = ["{declared}", "SPV_NOBODY_knows"], capabilities = [{capability}], id = 0)
        void f();
        void main() {{ f(); }}"""
    found = reflect(glslang_compile(source))
    assert found.extensions == (extension,) and feature in found.features


def test_a_reflection_as_the_first_release_pickled_it(build):
    found = reflect(build("void main() {}"))
    old = object.__new__(type(found))
    old.__setstate__(list(vars(found).values())[:19])
    assert old == found == pickle.loads(pickle.dumps(found))


def test_a_texel_offset_that_is_not_constant(build):
    found = reflect(
        build("""#extension GL_EXT_texture_offset_non_const : require
        layout(binding = 0) uniform sampler2D image;
        layout(binding = 1) buffer Data { ivec2 step; vec4 texel; };
        void main() { texel = textureLodOffset(image, vec2(0), 0, step); }""")
    )
    assert "maintenance8" in found.features
