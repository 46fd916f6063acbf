"""What real projects write and glslang compiles, although a specification or a first reading of it says otherwise."""

import pytest

import glslcoop

RAY_QUERY = """#version 460
#extension GL_EXT_ray_query : require
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Result { float distance; };
void main() {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsOpaqueEXT, 255, vec3(0), 0.0, vec3(1), 9.0);
    while (rayQueryProceedEXT(query)) {}
    distance = rayQueryGetIntersectionTEXT(query, true);
}
"""
ANY_HIT = """#version 460
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT float incoming;
layout(location = 1) rayPayloadEXT float outgoing;
void main() { TARGET = 1.0; }
"""
INTEGER_MEMBER = """#version 460
#extension GL_EXT_mesh_shader : require
layout(location = 0) RATE in Attributes { uint cluster; float weight; };
layout(location = 0) out float color;
void main() { color = cluster * weight; }
"""


@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.1"])
def test_ray_queries_need_no_newer_target(validate, target):
    shader = glslcoop.compile(RAY_QUERY, target_env=target)
    validate(shader.spirv, target)
    assert "VK_KHR_ray_query" in shader.reflection.extensions


def test_an_any_hit_shader_may_declare_an_outgoing_payload(validate):
    shader = glslcoop.compile(ANY_HIT, stage="rahit", defines={"TARGET": "incoming"}, keep_unused=True)
    validate(shader.spirv)
    assert "outgoing" not in shader.disassemble()


def test_an_any_hit_shader_cannot_use_an_outgoing_payload():
    [error] = glslcoop.check(ANY_HIT, stage="rahit", defines={"TARGET": "outgoing"})
    assert (error.line, error.message) == (4, "an any-hit shader cannot use a `rayPayloadEXT` variable")


@pytest.mark.parametrize(("rate", "warnings"), [("perprimitiveEXT", []), ("", ["interpolation"])])
def test_an_integer_in_an_input_block_is_made_flat(validate, rate, warnings):
    shader = glslcoop.compile(INTEGER_MEMBER, stage="frag", defines={"RATE": rate})
    validate(shader.spirv)
    assert [each.name for each in shader.warnings] == warnings
    assert ["flat" in member.qualifiers for member in shader.reflection.inputs[0].members] == [True, False]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("gl_CooperativeMatrixClampModeRepeatNV", 3),
        ("gl_CooperativeMatrixReduce2x2NV", 4),
        ("gl_CooperativeMatrixReduceColumnEXT", 2),
        ("gl_MatrixOperandsSaturatingAccumulation", 16),
        ("gl_CooperativeMatrixLayoutRowBlockedInterleavedARM", 4202),
    ],
)
def test_cooperative_constants_need_no_extension(name, value):
    shader = glslcoop.compile(
        f"#version 450\nlayout(constant_id = 0) const int N = {name};\nvoid main() {{ float a[N]; }}"
    )
    assert shader.reflection.spec_constants[0].default == value


@pytest.mark.parametrize(
    ("body", "warnings"),
    [
        ("value = 2.0; return value;", []),
        ("if (data > 0.0) return value; return 0.0;", []),
        ("if (data > 0.0) return 0.0; return value;", []),
        ("return value * 2.0;", ["uninitialised"]),
    ],
)
def test_an_unwritten_argument_matters_only_if_the_function_needs_it(body, warnings):
    source = f"""#version 450
    layout(binding = 0) buffer Data {{ float data; }};
    float f(float value) {{ {body} }}
    void main() {{ float dummy; data = f(dummy); }}"""
    assert [each.name for each in glslcoop.check(source)] == warnings
