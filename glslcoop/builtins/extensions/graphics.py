"""The functions of the fragment, geometry, task and mesh stages."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_4
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.recipes import BuiltinCall, Refused
from glslcoop.ir.tree import Address, Element, Expr, Swizzle, Word
from glslcoop.ir.types import FLOAT, Struct
from glslcoop.spec import op

_DERIVATIVES: Final = "".join(
    f"{name}{grain}(gen<H> p) -> p: @derivative {instruction}{grain} together:quad\n"
    for name, instruction in (("dFdx", "DPdx"), ("dFdy", "DPdy"), ("fwidth", "Fwidth"))
    for grain in ("", "Fine", "Coarse")
)
_ROWS: Final = """
interpolateAtCentroid(input gen<float> interpolant) -> interpolant:
    @interpolate std.InterpolateAtCentroid +InterpolationFunction in:frag
interpolateAtSample(input gen<float> interpolant, int sample) -> interpolant:
    @interpolate std.InterpolateAtSample +InterpolationFunction in:frag
interpolateAtOffset(input gen<float> interpolant, vec2 offset) -> interpolant:
    @interpolate std.InterpolateAtOffset +InterpolationFunction in:frag
EmitVertex() -> void: EmitVertex in:geom
EndPrimitive() -> void: EndPrimitive in:geom
EmitStreamVertex(const int stream) -> void: EmitStreamVertex in:geom
EndStreamPrimitive(const int stream) -> void: EndStreamPrimitive in:geom
"""
_VERTEX_PARAMETER: Final = "SPV_AMD_shader_explicit_vertex_parameter"


def _derivative(call: BuiltinCall) -> Expr:
    """Vulkan has them for 32-bit floats only. NVIDIA's extension allows them without quads, where they are zero."""
    if not (call.build.program.stage.has_workgroups and call.enabled.has("GL_NV_compute_shader_derivatives")):
        call.require_derivatives(call.span, f"`{call.name}`")
    value = call.build.convert(call.get("p"), FLOAT)
    node = call.intrinsic(call.opcode(call.row.recipe[1]), value.type, [value])
    return call.build.convert(node, call.result.component)


def _interpolate(call: BuiltinCall) -> Expr:
    """SPIR-V interpolates what a pointer names, so a swizzle applies to the result."""
    place = call.place("interpolant")
    whole = place.base if isinstance(place, Swizzle) else place
    if call.build.program.es:
        _check_es_interpolant(call)
    operands = [Address(whole), *call.arguments[1:]]
    if call.has("vertex"):
        node = call.intrinsic(op.ExtInst, whole.type, [Word(1), *operands])
        node.instruction_set = _VERTEX_PARAMETER
    else:
        node = call.intrinsic(call.opcode(call.row.recipe[1]), whole.type, operands)
    return call.build.swizzle(node, place.lanes) if isinstance(place, Swizzle) else node


def _check_es_interpolant(call: BuiltinCall) -> None:
    place = call.place("interpolant")
    while isinstance(place, (Element, Swizzle)):
        outer = place.base.type
        if outer.lanes or (isinstance(outer, Struct) and not outer.block):
            part = "a component of a vector" if outer.lanes else "a member of a struct"
            raise call.refuse("interpolant", f"in GLSL ES, `{call.name}` cannot take {part}")
        place = place.base


def _interlock(call: BuiltinCall) -> Expr:
    """The emitter adds the execution mode, if the shader declares none."""
    call.require_top_level()
    earlier = [node.opcode for node in call.caller.tangled if node.name.endswith("InterlockARB")]
    if earlier != ([] if call.name.startswith("begin") else [op.BeginInvocationInterlockEXT]):
        message = "a shader calls `beginInvocationInterlockARB` once, and then `endInvocationInterlockARB` once"
        raise Refused(call.reporter.error(call.span, "misplaced", message))
    return call.lower()


def _mesh_outputs(call: BuiltinCall) -> Expr:
    for name, mode in (("vertices", "OutputVertices"), ("primitives", "OutputPrimitivesEXT")):
        count, most = call.known(name), call.build.program.modes.get(mode)
        if count is None or most is None:  # the layout may follow the function
            call.conceal(name)
        elif count > most[0]:
            raise call.refuse(name, f"this sets {count} {name}, but `max_{name}` is {most[0]}")
    return call.lower()


EXTENSIONS: Final[list[Extension]] = [
    Extension("", rows=_DERIVATIVES + _ROWS, hooks={"derivative": _derivative, "interpolate": _interpolate}),
    Extension(
        "GL_AMD_shader_explicit_vertex_parameter",
        stages="frag",
        hooks={"interpolate": _interpolate},
        rows=f"interpolateAtVertexAMD(input gen<V> interpolant, const uint vertex) -> interpolant: @interpolate "
        f"+{_VERTEX_PARAMETER} +InterpolationFunction",
    ),
    Extension(
        "GL_EXT_demote_to_helper_invocation", stages="frag", rows="helperInvocationEXT() -> bool: IsHelperInvocationEXT"
    ),
    Extension(
        "GL_ARB_fragment_shader_interlock",
        stages="frag",
        hooks={"interlock": _interlock},
        rows="""
beginInvocationInterlockARB() -> void: @interlock BeginInvocationInterlockEXT tangled
endInvocationInterlockARB() -> void: @interlock EndInvocationInterlockEXT tangled
""",
    ),
    Extension(
        "GL_EXT_fragment_shading_rate",
        constants={
            "gl_ShadingRateFlag2VerticalPixelsEXT": 1,
            "gl_ShadingRateFlag4VerticalPixelsEXT": 2,
            "gl_ShadingRateFlag2HorizontalPixelsEXT": 4,
            "gl_ShadingRateFlag4HorizontalPixelsEXT": 8,
        },
    ),
    Extension(
        "GL_EXT_mesh_shader",
        spirv=SPIRV_1_4,
        hooks={"outputs": _mesh_outputs},
        rows="""
EmitMeshTasksEXT(uint x, uint y, uint z) -> void: EmitMeshTasksEXT in:task together:first terminates
SetMeshOutputsEXT(uint vertices, uint primitives) -> void: @outputs SetMeshOutputsEXT in:mesh together:first
""",
    ),
    Extension(
        "GL_NV_mesh_shader",
        rows="writePackedPrimitiveIndices4x8NV(uint offset, uint indices) -> void: "
        "WritePackedPrimitiveIndices4x8NV in:mesh",
    ),
]
