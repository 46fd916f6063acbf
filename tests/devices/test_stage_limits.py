"""The limits of a stage's interfaces, payloads, modes and descriptors. Each case is at its limit, and then past it."""

import pytest

import glslcoop
from glslcoop.devices.profile import load_profile
from support.stages import source

MESH = "!#extension GL_EXT_mesh_shader : require\nlayout(triangles, max_vertices = {0}, max_primitives = {1}) out;\n"
SET = "SetMeshOutputsEXT(3, 1);"
EMIT = "EmitMeshTasksEXT(1, 1, 1);"
PAYLOAD = "taskPayloadSharedEXT uint p[NUMBER];"
# The limit with its value here, a stage, and the greatest NUMBER that fits.
# fmt: off
CASES = [
    ("maxMeshOutputVertices", 64, "mesh", MESH.format("NUMBER", 1), 64),
    ("maxMeshOutputPrimitives", 64, "mesh", MESH.format(3, "NUMBER"), 64),
    ("maxMeshOutputMemorySize", 2048, "mesh", MESH.format("NUMBER", 1) +
     f"@0 out float a[]; | {SET} a[0] = 1; gl_MeshVerticesEXT[0].gl_Position = vec4(1);", 64),
    ("maxMeshOutputMemorySize", 2048, "mesh", MESH.format(3, "NUMBER") +
     f"@0 perprimitiveEXT out vec2 a[]; | {SET} a[0] = vec2(1); gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0);", 128),
    ("maxMeshPayloadAndOutputMemorySize", 1024, "mesh", f"{PAYLOAD} @0 out uint a[]; | {SET} a[0] = p[0];", 128),
    ("maxMeshPayloadAndSharedMemorySize", 1024, "mesh", f"{PAYLOAD} shared uint s[56]; | s[0] = p[0];", 200),
    ("maxTaskPayloadSize", 1024, "task", f"{PAYLOAD} | p[0] = 1; {EMIT}", 256),
    ("maxTaskPayloadAndSharedMemorySize", 1024, "task", f"{PAYLOAD} shared uint s[56]; | p[0] = s[0] = 1; {EMIT}", 200),
    ("maxRayHitAttributeSize", 32, "rint", "hitAttributeEXT float a[NUMBER]; | a[0] = 1;", 8),
    ("maxVertexInputAttributes", 16, "vert", "layout(location = NUMBER) in mat2 m; | gl_Position.xy = m[0];", 14),
    ("maxVertexOutputComponents", 64, "vert", "layout(location = NUMBER) out vec4 a; | a = vec4(1);", 15),
    ("maxVertexOutputComponents", 64, "vert", "layout(location = NUMBER) out vec4 a; | gl_Position = a = vec4(1);", 13),
    ("maxFragmentInputComponents", 64, "frag", "@0 in float a[NUMBER]; | colour.x = a[0] + gl_FragCoord.x;", 16),
    ("maxFragmentOutputAttachments", 4, "frag", "layout(location = NUMBER) out vec4 b; | b = vec4(1);", 3),
    ("maxGeometryInputComponents", 64, "geom", "layout(location = NUMBER) in vec4 a[]; | gl_Position = a[0];", 15),
    ("maxGeometryOutputVertices", 16, "geom", "!layout(points) in; layout(points, max_vertices = NUMBER) out;", 16),
    ("maxGeometryShaderInvocations", 8, "geom", "layout(invocations = NUMBER) in;", 8),
    ("maxGeometryTotalOutputComponents", 70, "geom", "!layout(points) in; layout(points, max_vertices = NUMBER) out;"
     "@0 out vec3 a; | gl_Position = vec4(1); a = vec3(1);", 10),
    ("maxTessellationPatchSize", 8, "tesc", "!layout(vertices = NUMBER) out;", 8),
]
DESCRIPTORS = [
    ("DescriptorSamplers", "#0 uniform sampler2D s[NUMBER]; | colour = texture(s[0], vec2(0));", 8),
    ("DescriptorStorageBuffers", "#0 buffer A { int x; } a[NUMBER]; #0 buffer B { int y; } b; | a[0].x = b.y;", 8),
    ("Resources", "#0 buffer A { int x; } a[NUMBER]; layout(binding = 1) uniform U { int y; }; | a[0].x = y;", 7),
]
# fmt: on


def check(suffix, text, number=0, *, spec=None, **limits):
    device = load_profile("nvidia-h200")
    device = device.replace(limits={**device.limits, **limits})
    return glslcoop.check(source(suffix, text.replace("NUMBER", str(number))), stage=suffix, device=device, spec=spec)


@pytest.mark.parametrize(("limit", "value", "suffix", "text", "most"), CASES)
def test_limit(limit, value, suffix, text, most):
    assert check(suffix, text, most, **{limit: value}) == []
    (error,) = check(suffix, text, most + 1, **{limit: value})
    assert error.name == "device" and limit in error.message
    assert str(most + 1) in error.source_line


@pytest.mark.parametrize(("limit", "text", "most"), DESCRIPTORS)
def test_descriptors(limit, text, most):
    raised = "UpdateAfterBindResources" if limit == "Resources" else limit.replace("tor", "torUpdateAfterBind", 1)
    limits = {f"maxPerStage{limit}": 8, f"maxPerStage{raised}": 9}
    found = [[each.name for each in check("frag", text, most + more, **limits)] for more in range(3)]
    assert found == [[], ["update-after-bind"], ["device"]]


def test_the_count_of_mesh_workgroups():
    assert check("task", "| EmitMeshTasksEXT(1, NUMBER, 1);", 65535) == []
    assert [each.name for each in check("task", "| EmitMeshTasksEXT(1, NUMBER, 1);", 65536)] == ["device"]


def test_quad_operations_by_stage():
    text = "#extension GL_KHR_shader_subgroup_quad : require\n| float x = subgroupQuadSwapVertical(1.0);"
    assert check("vert", text) == check("comp", text, subgroupQuadOperationsInAllStages=0) == []
    (error,) = check("vert", text, subgroupQuadOperationsInAllStages=0)
    assert "no quad operations in vertex shaders" in error.message and "QuadSwap" in error.source_line


def test_derivatives_by_stage_and_by_workgroup():
    text = "#extension GL_KHR_compute_shader_derivatives : require\nlayout(local_size_x = 4, local_size_x_id = 0) in;\n"
    text += "layout(derivative_group_linearKHR) in;"
    assert check("comp", text) == check("mesh", text, meshAndTaskShaderDerivatives=1) == []
    (error,) = check("mesh", text, meshAndTaskShaderDerivatives=0)
    assert "no derivatives in mesh shaders" in error.message and "derivative_group" in error.source_line
    (error,) = check("comp", text, spec={0: 6})
    assert "a multiple of 4 invocations" in error.message


def test_split_barriers_reserve_shared_memory():
    text = "#extension GL_EXT_split_barrier : require\nshared uint s[NUMBER]; |"
    text += "s[0] = 1; controlBarrierArrive(); controlBarrierWait();"
    limits = {"maxComputeSharedMemorySize": 1024, "splitBarrierReservedSharedMemory": 64}
    found = [[each for each in check("comp", text, n, **limits) if "shared" in each.message] for n in (240, 241)]
    assert found[0] == [] and "once it reserves 64 for split barriers" in found[1][0].message


def test_a_device_judges_hazards_by_the_defaults_of_constants():
    text = "layout(constant_id = 0) const int N = 5; shared int a[4]; | for (int i = 0; i < N; i++) a[i] = 0;"
    shader = glslcoop.compile(source("comp", text))
    assert shader.warnings == glslcoop.check(shader) == check("comp", text, spec={"N": 4}) == []
    for found in (check("comp", text), glslcoop.check(shader, device="lavapipe")):
        assert [(each.name, "defaults" in each.notes[-1].message) for each in found] == [("bounds", True)]
