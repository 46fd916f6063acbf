"""Ray tracing, ray queries and hit objects."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_0, SPIRV_1_4
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.recipes import BuiltinCall
from glslcoop.ir import tree
from glslcoop.ir.tree import Address, Expr, Sequence
from glslcoop.ir.types import INT

# The parameters that give the location of a variable: its storage class, and how it is declared.
_LOCATED: Final = {
    "payload": (tree.RAY_PAYLOAD, "rayPayloadEXT"),
    "callable": (tree.CALLABLE_DATA, "callableDataEXT"),
    "attributeEXT": (tree.HIT_OBJECT_ATTRIBUTE, "hitObjectAttributeEXT"),
    "attributeNV": (tree.HIT_OBJECT_ATTRIBUTE_NV, "hitObjectAttributeNV"),
}
_TWO_STATES: Final = 0x400
# Each with its flags, and the capability and SPIR-V extension that they need.
_FLAG_EXTENSIONS: Final = {
    "GL_EXT_ray_flags_primitive_culling": (
        {"gl_RayFlagsSkipTrianglesEXT": 0x100, "gl_RayFlagsSkipAABBEXT": 0x200},
        "RayTraversalPrimitiveCullingKHR",
    ),
    "GL_EXT_opacity_micromap": (
        {"gl_RayFlagsForceOpacityMicromap2StateEXT": _TWO_STATES},
        "RayTracingOpacityMicromapEXT SPV_EXT_opacity_micromap",
    ),
}
# Without its extension, a flag's bare number gets the capability only if spirv-val insists. glslc declares none, so a
# host need not have enabled the feature.
_VALIDATED_FLAGS: Final = _TWO_STATES
_RAY: Final = "vec3 origin, float tMin, vec3 direction, float tMax"
_SCENE: Final = "accelerationStructureEXT scene"
_TRACE: Final = f"{_SCENE}, uint flags, uint cullMask, uint recordOffset, uint recordStride, uint missIndex, {_RAY}"
_TRACE_OPERANDS: Final = "scene flags cullMask recordOffset recordStride missIndex origin tMin direction tMax"
_TRACING: Final = "in:rgen,rchit,rmiss"
_MOTION: Final = "+RayTracingMotionBlurNV"
_QUERY: Final = "state rayQueryEXT query"


def _with_pointers(call: BuiltinCall) -> Expr:
    for name in _LOCATED:
        if call.has(name):
            call.replace(name, _located(call, name))
    if call.has("flags") and call.known("flags") is None:
        call.conceal("flags")
    return call.lower(capabilities=_flag_capabilities(call) if call.has("flags") else [])


def _flag_capabilities(call: BuiltinCall) -> list[str]:
    """Flags that vary may be any whose extension is enabled."""
    flags = call.known("flags")
    capabilities = []
    for name, (values, needs) in _FLAG_EXTENSIONS.items():
        used = (flags or 0) & sum(values.values())
        if used & _VALIDATED_FLAGS or (call.enabled.has(name) and (used or flags is None)):
            capabilities += needs.split()
    return capabilities


def _with_location(call: BuiltinCall) -> Expr:
    """NVIDIA's first instructions take the location itself. A variable that has it must be in the module."""
    name = "payload" if call.has("payload") else "callable"
    variable = call.usage.located.get((_LOCATED[name][0], call.known(name) or 0))
    return call.lower() if variable is None else Sequence([Address(variable), call.lower()])


def _located(call: BuiltinCall, name: str) -> Expr:
    storage, keyword = _LOCATED[name]
    location = call.known(name) or 0
    variable = call.usage.located.get((storage, location))
    if variable is None:
        advice = f"declare `layout(location = {location}) {keyword} ...` before this call"
        raise call.refuse(name, f"no `{keyword}` has the location {location}", advice)
    return Address(variable)


def _intersection(call: BuiltinCall) -> Expr:
    call.replace("committed", call.build.convert(call.get("committed"), INT))
    return call.lower()


def _getter(name: str, parameters: str, result: str, instruction: str, hook: str = "") -> str:
    """A function gives an array through an `out` parameter."""
    if "[" in result:
        return f"{name}({parameters}, out {result} values) -> void: {hook} values := {instruction}\n"
    return f"{name}({parameters}) -> {result}: {hook} {instruction}\n"


def _pairs(table: str) -> list[list[str]]:
    return [entry.split(":") for entry in table.split()]


def _of_intersections(table: str, vendor: str) -> str:
    suffix = "KHR" if vendor == "EXT" else vendor
    parameters = _QUERY + ", const bool committed"
    return "".join(
        _getter(f"rayQuery{name}{vendor}", parameters, result, f"RayQuery{name}{suffix}", "@intersection")
        for name, result in _pairs(table)
    )


def _of_hits(table: str, vendor: str) -> str:
    parameter = f"state hitObject{vendor} hit"
    return "".join(
        _getter(f"hitObject{name}{vendor}", parameter, result, f"HitObject{name}{vendor} {_TRACING}")
        for name, result in _pairs(table)
    )


_QUERIES: Final = (
    f"""
rayQueryInitializeEXT({_QUERY}, {_SCENE}, uint flags, uint cullMask, {_RAY}) -> void: @pointers RayQueryInitializeKHR
rayQueryGenerateIntersectionEXT({_QUERY}, float t) -> void: RayQueryGenerateIntersectionKHR
"""
    + "".join(
        _getter(f"rayQuery{name}EXT", _QUERY, result, f"RayQuery{name}KHR")
        for name, result in _pairs("""
            Proceed:bool Terminate:void ConfirmIntersection:void GetRayTMin:float GetRayFlags:uint
            GetWorldRayOrigin:vec3 GetWorldRayDirection:vec3 GetIntersectionCandidateAABBOpaque:bool""")
    )
    + _of_intersections(
        """
        GetIntersectionType:uint GetIntersectionT:float GetIntersectionInstanceCustomIndex:int
        GetIntersectionInstanceId:int GetIntersectionInstanceShaderBindingTableRecordOffset:uint
        GetIntersectionGeometryIndex:int GetIntersectionPrimitiveIndex:int GetIntersectionBarycentrics:vec2
        GetIntersectionFrontFace:bool GetIntersectionObjectRayDirection:vec3 GetIntersectionObjectRayOrigin:vec3
        GetIntersectionObjectToWorld:mat4x3 GetIntersectionWorldToObject:mat4x3""",
        "EXT",
    )
)


def _hit_objects(vendor: str) -> str:
    """What GL_EXT_shader_invocation_reorder kept of NVIDIA's extension."""
    hit, motion = f"state hitObject{vendor} hit", f"{_MOTION} +ShaderInvocationReorder{vendor}"
    return f"""
hitObjectTraceRay{vendor}({hit}, {_TRACE}, literal int payload) -> void: @pointers HitObjectTraceRay{vendor} {_TRACING}
hitObjectTraceRayMotion{vendor}({hit}, {_TRACE}, float time, literal int payload) -> void:
    @pointers HitObjectTraceRayMotion{vendor} {motion} {_TRACING}
hitObjectExecuteShader{vendor}({hit}, literal int payload) -> void: @pointers HitObjectExecuteShader{vendor} {_TRACING}
hitObjectGetAttributes{vendor}({hit}, literal int attribute{vendor}) -> void:
    @pointers HitObjectGetAttributes{vendor} {_TRACING}
hitObjectGetCurrentTime{vendor}({hit}) -> float:
    HitObjectGetCurrentTime{vendor} +ShaderInvocationReorder{vendor} {_TRACING}
reorderThread{vendor}({hit}) -> void: ReorderThreadWithHitObject{vendor} in:rgen
reorderThread{vendor}({hit}, uint hint, uint bits) -> void: ReorderThreadWithHitObject{vendor} in:rgen
reorderThread{vendor}(uint hint, uint bits) -> void: ReorderThreadWithHint{vendor} in:rgen
""" + _of_hits(
        """
        RecordEmpty:void IsEmpty:bool IsMiss:bool IsHit:bool GetRayTMin:float GetRayTMax:float GetObjectRayOrigin:vec3
        GetObjectRayDirection:vec3 GetWorldRayOrigin:vec3 GetWorldRayDirection:vec3 GetObjectToWorld:mat4x3
        GetWorldToObject:mat4x3 GetInstanceCustomIndex:int GetInstanceId:int GetGeometryIndex:int GetPrimitiveIndex:int
        GetHitKind:uint GetShaderBindingTableRecordIndex:uint GetShaderRecordBufferHandle:uvec2""",
        vendor,
    )


def _records(vendor: str, kinds: dict[str, str], tail: str) -> str:
    """Each kind of record, and the same with a time."""
    rows = ""
    for kind, parameters in kinds.items():
        for motion, time in (("", ""), ("Motion", ", float time")):
            name = f"itObjectRecord{kind}{motion}{vendor}"
            signature = f"h{name}(state hitObject{vendor} hit, {parameters}, {_RAY}{time}{tail})"
            needs = f"+ShaderInvocationReorder{vendor} {_MOTION}" if motion else ""
            rows += f"{signature} -> void: @pointers H{name} {needs} {_TRACING}\n"
    return rows


def _reordering_executions() -> str:
    """In GLSL the payload comes last, and in SPIR-V the hint."""
    rows = ""
    forms = [
        ("ReorderExecute", "", "ReorderExecuteShaderEXT &hit"),
        ("TraceReorderExecute", f"{_TRACE}, ", f"TraceReorderExecuteEXT &hit {_TRACE_OPERANDS}"),
        (
            "TraceMotionReorderExecute",
            f"{_TRACE}, float time, ",
            f"TraceMotionReorderExecuteEXT {_MOTION} &hit {_TRACE_OPERANDS} time",
        ),
    ]
    for name, parameters, recipe in forms:
        for hint, operands in (("", ""), ("uint hint, uint bits, ", "hint bits")):
            rows += f"hitObject{name}EXT(state hitObjectEXT hit, {parameters}{hint}literal int payload) -> void: "
            rows += f"@pointers HitObject{recipe} payload {operands} in:rgen\n"
    return rows


_HIT: Final = f"{_SCENE}, int instance, int primitive, int geometry, uint kind"
_MICRO_VERTEX: Final = f"{_SCENE}, int instance, int geometry, int primitive, ivec2 barycentrics"


def _extension(name: str, rows: str, spirv: int = SPIRV_1_4) -> Extension:
    hooks = {"pointers": _with_pointers, "location": _with_location, "intersection": _intersection}
    return Extension(name, spirv=spirv, rows=rows, hooks=hooks)


EXTENSIONS: Final[list[Extension]] = [
    _extension(
        "GL_EXT_ray_tracing",
        f"""
traceRayEXT({_TRACE}, literal int payload) -> void: @pointers TraceRayKHR {_TRACING}
executeCallableEXT(uint record, literal int callable) -> void: @pointers ExecuteCallableKHR {_TRACING},rcall
reportIntersectionEXT(float t, uint kind) -> bool: ReportIntersectionKHR in:rint
""",
    ),
    _extension(
        "GL_NV_ray_tracing",
        f"""
traceNV({_TRACE}, literal int payload) -> void: @location TraceNV {_TRACING}
executeCallableNV(uint record, literal int callable) -> void: @location ExecuteCallableNV {_TRACING},rcall
reportIntersectionNV(float t, uint kind) -> bool: ReportIntersectionNV +RayTracingNV +SPV_NV_ray_tracing in:rint
ignoreIntersectionNV() -> void: IgnoreIntersectionNV in:rahit
terminateRayNV() -> void: TerminateRayNV in:rahit
""",
        spirv=SPIRV_1_0,
    ),
    _extension("GL_EXT_ray_query", _QUERIES, spirv=SPIRV_1_0),
    _extension(
        "GL_EXT_ray_tracing_position_fetch", _of_intersections("GetIntersectionTriangleVertexPositions:vec3[3]", "EXT")
    ),
    *[Extension(name, unsigned_constants=flags) for name, (flags, _) in _FLAG_EXTENSIONS.items()],
    Extension(
        "GL_EXT_opacity_micromap_ray_query_mode",
        spirv=SPIRV_1_4,
        boolean_constants={"gl_EnableOpacityMicromapEXT": False},
    ),
    _extension(
        "GL_NV_ray_tracing_motion_blur",
        f"traceRayMotionNV({_TRACE}, float time, literal int payload) -> void: @pointers TraceRayMotionNV {_TRACING}",
    ),
    _extension(
        "GL_EXT_shader_invocation_reorder",
        _hit_objects("EXT")
        + _of_hits("GetRayFlags:uint GetIntersectionTriangleVertexPositions:vec3[3]", "EXT")
        + _records("EXT", {"Miss": "uint flags, uint missIndex"}, "")
        + _reordering_executions()
        + f"""
hitObjectRecordFromQueryEXT(state hitObjectEXT hit, {_QUERY}, uint record, literal int attributeEXT, uint kind = 0)
    -> void: @pointers HitObjectRecordFromQueryEXT {_TRACING}
hitObjectSetShaderBindingTableRecordIndexEXT(state hitObjectEXT hit, uint record) -> void:
    HitObjectSetShaderBindingTableRecordIndexEXT {_TRACING}
""",
    ),
    _extension(
        "GL_NV_shader_invocation_reorder",
        _hit_objects("NV")
        + _records("NV", {"Miss": "uint missIndex"}, "")
        + _records(
            "NV",
            {"Hit": f"{_HIT}, uint recordOffset, uint recordStride", "HitWithIndex": f"{_HIT}, uint record"},
            ", literal int attributeNV",
        ),
    ),
    _extension(
        "GL_NV_cluster_acceleration_structure",
        _of_intersections("GetIntersectionClusterId:int", "NV") + _of_hits("GetClusterId:int", "NV"),
    ),
    _extension(
        "GL_NV_linear_swept_spheres",
        _of_intersections(
            """
            GetIntersectionSpherePosition:vec3 GetIntersectionSphereRadius:float GetIntersectionLSSHitValue:float
            GetIntersectionLSSPositions:vec3[2] GetIntersectionLSSRadii:float[2] IsSphereHit:bool IsLSSHit:bool""",
            "NV",
        )
        + _of_hits(
            """
            GetSpherePosition:vec3 GetSphereRadius:float GetLSSPositions:vec3[2] GetLSSRadii:float[2] IsSphereHit:bool
            IsLSSHit:bool""",
            "NV",
        ),
    ),
    _extension(
        "GL_NV_displacement_micromap",
        f"""
fetchMicroTriangleVertexPositionNV({_MICRO_VERTEX}) -> vec3: FetchMicroTriangleVertexPositionNV in:comp,mesh,rgen
fetchMicroTriangleVertexBarycentricNV({_MICRO_VERTEX}) -> vec2: FetchMicroTriangleVertexBarycentricNV in:comp,mesh,rgen
""",
    ),
]
