"""Vulkan's rules between stages. Each case gives the names of its reports, from our modules and from glslang's."""

import subprocess

import pytest

import glslcoop
from support.paths import TESTS
from support.stages import write_stages

VEC4 = "@0 out vec4 a; | a = vec4(1);"
READ = "@0 in vec4 a; | colour = a;"
EMIT = "EmitMeshTasksEXT(1, 1, 1);"
SET = "SetMeshOutputsEXT(3, 1);"
SCENE = "#0 uniform accelerationStructureEXT scene;"
PUSH = "layout(push_constant) uniform P"
POSITION = "gl_Position = vec4(1);"


def trace(location):
    return f"traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(0), 0, vec3(1), 9, {location});"


def uses(vertex, vertex_value, fragment, fragment_value):
    return {
        "vert": f"{vertex} | gl_Position = vec4({vertex_value});",
        "frag": f"{fragment} | colour = vec4({fragment_value});",
    }


RAYS = {"rgen": f"{SCENE} @0 rayPayloadEXT vec3 p; | {trace(0)}"}
# fmt: off
CASES = {
    "equal": ("", {"vert": VEC4, "frag": READ}),
    "any order": ("interface-mismatch", {"frag": READ, "vert": ""}),
    "other names and interpolation": ("", {"vert": VEC4, "frag": "@0 flat in mediump vec4 b; | colour = b;"}),
    "an output that nobody takes": ("", {"vert": VEC4, "frag": ""}),
    "too short": ("interface-mismatch", {"vert": "@0 out vec2 b; | b = vec2(1);", "frag": READ}),
    "too long": ("interface", {"vert": VEC4, "frag": "@0 in vec2 a; | colour = a.xyxy;"}),
    "signedness": ("interface-mismatch", {
        "vert": "@0 out int a; | a = 1;", "frag": "@0 flat in uint a; | colour.x = a;"}),
    "never written": ("interface-mismatch", {"vert": "@0 out vec4 a;", "frag": READ}),
    "never written or read": ("", {"vert": "@0 out vec4 a;", "frag": "@0 in vec4 a;"}),
    "written by a function": ("", {"vert": "@0 out vec4 a; void f(out vec4 v) { v = vec4(1); } | f(a);", "frag": READ}),
    "declared but never read": ("interface-mismatch", {"vert": "", "frag": "@0 in vec4 a;"}),
    "a member never written": ("interface-mismatch", {
        "vert": "@0 out B { vec4 x, y; } b; | b.x = vec4(1);", "frag": "@0 in B { vec4 x, y; } b; | colour = b.y;"}),
    "a block for variables": ("", {
        "vert": "@0 out vec4 x; @1 out vec2 y; | x = vec4(1); y = vec2(1);",
        "frag": "@0 in B { vec4 x; vec2 y; } b; | colour = b.x + b.y.x;"}),
    "components": ("", {
        "vert": "@0 out vec2 a; layout(location = 0, component = 2) out float b; | a = vec2(1); b = 1;",
        "frag": "layout(location = 0, component = 2) in float b; | colour.x = b;"}),
    "another component": ("interface-mismatch", {
        "vert": "@0 out float b; | b = 1;", "frag": "layout(location = 0, component = 2) in float b; | colour.x = b;"}),
    "doubles take two locations": ("interface-mismatch", {
        "vert": "@0 out dvec4 d; | d = dvec4(1);", "frag": "@1 in vec4 a; | colour = a;"}),
    "a matrix's column": ("interface", {
        "vert": "@0 out mat4 m; | m = mat4(1);", "frag": "@1 in vec4 a; | colour = a;"}),
    "a shorter array": ("interface-mismatch", {
        "vert": "@0 out float a[2]; | a[0] = 1;", "frag": "@0 in float a[3]; | colour.x = a[0];"}),
    "swapped": ("interface interface", {
        "vert": "@0 out vec3 outNormal; @1 out vec3 outTint; | outNormal = outTint = vec3(1);",
        "frag": "@1 in vec3 inNormal; @0 in vec3 inTint; | colour.xyz = inNormal * inTint;"}),
    "every stage": ("", {
        "vert": VEC4 + POSITION,
        "tesc": "@0 in vec4 a[]; @0 out vec4 b[]; @1 patch out vec2 p; | b[gl_InvocationID] = a[0]; p = vec2(1);",
        "tese": "@0 in vec4 b[]; @1 patch in vec2 p; @0 out vec4 c; | c = b[0] + p.x;",
        "geom": "@0 in vec4 c[]; @0 out vec4 a; | a = c[0];", "frag": READ}),
    "a geometry shader drops it": ("interface-mismatch", {"vert": VEC4, "geom": "", "frag": READ}),
    "patch on one side": ("interface-mismatch", {
        "tesc": "@0 patch out vec4 p; | p = vec4(1);", "tese": "@0 in vec4 p[]; | gl_Position = p[0];"}),
    "per primitive on one side": ("interface-mismatch", {
        "mesh": f"@0 perprimitiveEXT out vec4 a[]; | {SET} a[0] = vec4(1);", "frag": READ}),
    "mesh outputs": ("", {"mesh": f"@0 out vec4 a[]; | {SET} a[0] = vec4(1);", "frag": READ}),
    "a position that nobody writes": ("interface-mismatch", {
        "vert": "", "geom": "| gl_Position = gl_in[0].gl_Position;"}),
    "another built-in block": ("interface-mismatch", {
        "vert": "out gl_PerVertex { vec4 gl_Position; }; |" + POSITION,
        "geom": "| gl_Position = gl_in[0].gl_Position;"}),
    "a primitive id from the device": ("", {"vert": "", "frag": "| colour.x = gl_PrimitiveID;"}),
    "a primitive id not handed on": ("interface-mismatch", {"geom": "", "frag": "| colour.x = gl_PrimitiveID;"}),
    "two of a stage": ("stages", {"frag": "", "frag2": ""}),
    "two kinds": ("stages", {"vert": "", "mesh": ""}),
    "compute is alone": ("stages", {"comp": "", "frag": ""}),
    "half of tessellation": ("stages", {"vert": "", "tese": "", "frag": ""}),
    "isolines for triangles": ("mode-mismatch", {"tesc": "", "tese": "!layout(isolines) in;", "geom": ""}),
    "points": ("mode-mismatch", {"tesc": "", "tese": "!layout(quads, point_mode) in;", "geom": ""}),
    "a draw index after a task": ("interface-mismatch", {
        "task": f"| {EMIT}", "mesh": "| SetMeshOutputsEXT(gl_DrawID, 1);"}),
    "two descriptor types": ("resource-mismatch", uses(
        "#0 uniform U { vec4 x; };", "x", "#0 uniform sampler2D s;", "texture(s, vec2(0))")),
    "two types in one stage": ("resource-mismatch", uses(
        "", "1", "#0 uniform U { vec4 x; }; #0 uniform sampler2D s;", "texture(s, x.xy)")),
    "one of them unused": ("", uses(
        "#0 uniform U { vec4 x; };", "1", "#0 uniform sampler2D s;", "texture(s, vec2(0))")),
    "another set": ("", uses(
        "#0 uniform U { vec4 x; };", "x", "layout(set = 1, binding = 0) buffer B { int y; };", "y")),
    "a part of a combined sampler": ("", uses(
        "#0 uniform texture2D t; layout(binding = 1) uniform sampler f;", "textureSize(sampler2D(t, f), 0), 0, 0",
        "#0 uniform sampler2D s;", "texture(s, vec2(0))")),
    "two image views": ("resource-mismatch", uses(
        "#0 uniform samplerCube s;", "texture(s, vec3(0))", "#0 uniform sampler2D s;", "texture(s, vec2(0))")),
    "the start of a block": ("", uses("#0 uniform U { mat4 m; vec4 x; };", "x", "#0 uniform V { mat4 n; };", "n[0]")),
    "a block's later member": ("", uses(
        "#0 uniform U { mat4 m; vec4 x; };", "x", "#0 uniform V { layout(offset = 64) vec4 x; };", "x")),
    "padding": ("", uses("#0 uniform U { mat4 m; int x; };", "x", "#0 uniform U { vec4 pad[4]; int x; };", "x")),
    "a member left out": ("block-layout", uses(
        "#0 uniform U { vec4 a, b, c; };", "c", "#0 uniform U { vec4 a, c; };", "c")),
    "another packing": ("block-layout", uses(
        "#0 readonly buffer B { float x[]; };", "x[1]", "#0 layout(std140) buffer B { float x[]; };", "x[1]")),
    "another matrix order": ("block-layout", uses(
        "#0 uniform U { mat4 m; };", "m[0]", "#0 layout(row_major) uniform U { mat4 m; };", "m[0]")),
    "one block at two bindings": ("resource", uses(
        "#0 uniform U { vec4 x; };", "x", "layout(binding = 1) uniform U { vec4 x; };", "x")),
    "two blocks of one name": ("", uses(
        "#0 uniform U { vec4 x; };", "x", "layout(binding = 1) uniform U { float y; };", "y")),
    "a forgotten offset": ("resource-mismatch", uses(PUSH + "{ mat4 m; };", "m[0]", PUSH + "{ vec4 tint; };", "tint")),
    "push constants apart": ("", uses(PUSH + "{ mat4 m; };", "m[0]", PUSH + "{ layout(offset = 64) int n; };", "n")),
    "an overlap that is not read": ("block-layout", uses(
        PUSH + "{ float a; int b; };", "b", PUSH + "{ uint c; int b; };", "c")),
    "a namesake that is not used": ("block-layout", uses(PUSH + "{ int a, b; };", "b", PUSH + "{ int b, a; };", "1")),
    "one id, two types": ("resource-mismatch", uses(
        "layout(constant_id = 3) const int N = 1;", "N", "layout(constant_id = 3) const float F = 1;", "F")),
    "a task payload": ("", {
        "task": f"struct A {{ uint n; vec3 v; }}; taskPayloadSharedEXT A p; | p.n = 1; {EMIT}",
        "mesh": "struct B { uint m; vec3 w; }; taskPayloadSharedEXT B q; | SetMeshOutputsEXT(q.m, 1);"}),
    "another task payload": ("payload-mismatch", {
        "task": f"taskPayloadSharedEXT uint p[4]; | p[0] = 1; {EMIT}",
        "mesh": "taskPayloadSharedEXT uint p[8]; | SetMeshOutputsEXT(p[0], 1);"}),
    "a payload without a task": ("payload-mismatch", {
        "mesh": "taskPayloadSharedEXT uint p; | SetMeshOutputsEXT(p, 1);", "frag": ""}),
    "two kinds of ray": ("", RAYS | {
        "rchit": f"{SCENE} @0 rayPayloadInEXT vec3 p; @1 rayPayloadEXT bool s; hitAttributeEXT vec2 b; |"
                 f"{trace(1)} p.xy = b;",
        "rmiss": "@0 rayPayloadInEXT vec3 p; | p = vec3(0);", "rmiss2": "@0 rayPayloadInEXT bool s; | s = false;"}),
    "another ray payload": ("payload-mismatch", RAYS | {"rmiss": "@0 rayPayloadInEXT vec4 p; | p = vec4(0);"}),
    "a payload that nobody takes": ("payload", RAYS | {
        "rchit": f"{SCENE} @0 rayPayloadInEXT vec3 p; @1 rayPayloadEXT bool s; | {trace(1)}",
        "rmiss": "@0 rayPayloadInEXT vec3 p; | p = vec3(0);"}),
    "other callable data": ("payload-mismatch", {
        "rgen": "@0 callableDataEXT vec3 d; | executeCallableEXT(0, 0);",
        "rcall": "@0 callableDataInEXT int d; | d = 1;"}),
    "another hit attribute": ("payload-mismatch", {
        "rint": "hitAttributeEXT vec3 n; | n = vec3(1); reportIntersectionEXT(1, 0);",
        "rchit": "@0 rayPayloadInEXT vec4 p; hitAttributeEXT vec4 n; | p = n;"}),
    "three barycentrics": ("payload", RAYS | {"rchit": "@0 rayPayloadInEXT vec3 p; hitAttributeEXT vec3 b; | p = b;"}),
}
# fmt: on


@pytest.mark.parametrize("case", CASES)
def test_sources(case, tmp_path):
    expected, stages = CASES[case]
    found = glslcoop.check_pipeline(write_stages(tmp_path, stages))
    assert [each.name for each in found] == expected.split()
    assert all(each.line for each in found)


def test_modules_of_glslang(tool, tmp_path):
    for expected, stages in list(CASES.values())[::2]:
        modules = [f"{path}.spv" for path in write_stages(tmp_path, stages)]
        for module in modules:
            command = [tool("glslang"), "--target-env", "vulkan1.2", module.removesuffix(".spv"), "-o", module]
            subprocess.run(command, check=True, capture_output=True)
        assert [each.name for each in glslcoop.check_pipeline(modules)] == expected.split(), stages


def test_both_declarations_are_shown_down_to_the_member(tmp_path):
    stages = {
        "vert": "@0 out B {\n  vec4 x;\n  ivec2 y;\n} b; | b.x = vec4(1); b.y = ivec2(1);",
        "frag": "@0 in B {\n  vec4 x;\n  vec2 y;\n} b; | colour = b.x + b.y.x;",
    }
    (error,) = glslcoop.check_pipeline(write_stages(tmp_path, stages))
    shown = [(each.file[-4:], each.source_line[each.column - 1 :]) for each in (error, *error.notes)]
    assert shown == [("frag", "y;"), ("vert", "y;")]
    assert "`vec2 b.y` at location 1" in error.message and "`ivec2 b.y`" in error.message


def test_stages_may_be_shaders_and_bytes_and_take_their_own_constants(tmp_path):
    stages = {
        "vert": "layout(constant_id = 0) const int N = 2; @0 out float a[N]; | a[0] = 1;",
        "frag": "@0 in float a[2]; | colour.x = a[0];",
    }
    vertex, fragment = (glslcoop.compile_file(path, strip=True) for path in write_stages(tmp_path, stages))
    assert glslcoop.check_pipeline([vertex, fragment.spirv]) == []
    (error,) = glslcoop.check_pipeline([vertex, fragment.spirv], spec={"N": 1})
    assert (error.name, error.file, error.line) == ("interface-mismatch", "<stage 2>", 0)


TWO_ENTRY_POINTS = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main "vertex"
OpEntryPoint Fragment %main "fragment" %input
OpDecorate %input Location 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%float = OpTypeFloat 32
%pointer = OpTypePointer Input %float
%input = OpVariable %pointer Input
%main = OpFunction %void None %signature
%start = OpLabel
OpReturn
OpFunctionEnd
"""


def test_a_module_with_several_entry_points_is_several_stages(tool):
    command = [tool("spirv-as"), "-", "-o", "-"]
    module = subprocess.run(command, input=TWO_ENTRY_POINTS.encode(), check=True, capture_output=True).stdout
    assert [each.name for each in glslcoop.check_pipeline([module])] == ["interface-mismatch"]


def test_a_descriptor_heap_has_sizes_that_only_a_device_knows():
    assert glslcoop.check_pipeline([TESTS / "shaders/descriptors/heap-blocks.comp"]) == []


def test_warnings_obey_the_options(tmp_path):
    paths = write_stages(tmp_path, CASES["too long"][1])
    assert glslcoop.check_pipeline(paths, disabled_warnings=["interface"]) == []
    assert [each.severity for each in glslcoop.check_pipeline(paths, warnings_are_errors=True)] == ["error"]


def test_a_comment_allows_a_warning_but_no_error(tmp_path):
    for case, name in (("too long", "interface"), ("too short", "interface-mismatch")):
        stages = dict(CASES[case][1])
        stages["frag"] = f"// glslcoop: allow({name})\n{stages['frag']}"
        names = [each.name for each in glslcoop.check_pipeline(write_stages(tmp_path, stages))]
        assert (name in names) == (case == "too short")


def test_a_wrong_stage_is_reported_alone(tmp_path):
    vertex, fragment = write_stages(tmp_path, {"vert": "| oops;", "frag": READ})
    assert [each.name for each in glslcoop.check_pipeline([vertex, fragment])] == ["unknown-name"]
    assert [each.name for each in glslcoop.check_pipeline([b"\x03\x02\x23\x07", fragment])] == ["invalid-input"]


@pytest.mark.parametrize(
    ("stages", "error"), [("a.vert", TypeError), ([], ValueError), (["#version 460\n"], ValueError)]
)
def test_misuse(stages, error):
    with pytest.raises(error):
        glslcoop.check_pipeline(stages)
