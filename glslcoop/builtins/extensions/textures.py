"""Sampling, gathering and fetching. A function's rows follow from its name and from the type of its first argument."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.builtins import texels
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.recipes import BuiltinCall
from glslcoop.builtins.texels import AXES, row, vector
from glslcoop.ir.effects import DERIVATIVE
from glslcoop.ir.tree import Expr, Sequence
from glslcoop.ir.types import Opaque

_SHADOW_LOD: Final = "GL_EXT_texture_shadow_lod"
_GATHER_LOD: Final = "GL_AMD_texture_gather_bias_lod"
_GATHER_MODES: Final = ["4x1", "D", "H2", "V2"]  # of GL_QCOM_image_processing3, in SPIR-V's order


def _rows(name: str, type: Opaque) -> list[str]:
    if type.role not in ("texture", "combined") or (name.startswith("sparse") and not texels.can_be_sparse(type)):
        return []
    if "Offset" in name and (type.dim == "Cube" or not texels.has_levels(type)):
        return []
    if "Fetch" in name:
        return _fetch_rows(name, type)
    if name in ("textureSize", "textureSamples", "textureQueryLevels"):
        return _query_rows(name, type)
    if type.role != "combined" or not texels.has_levels(type):
        return []
    if name.lower() == "texturequerylod":
        point = f"{vector('float', AXES[type.dim])} P"
        return row(name, ["opaque image", point], "vec2", "@query_lod ImageQueryLod together:quad")
    return _gather_rows(name, type) if "Gather" in name else _sample_rows(name, type)


def _query_rows(name: str, type: Opaque) -> list[str]:
    if name == "textureSize" and texels.has_levels(type):
        return row(name, ["opaque image", "int lod"], texels.size_of(type), "@query ImageQuerySizeLod +ImageQuery")
    if name == "textureSize":
        return row(name, ["opaque image"], texels.size_of(type), "@query ImageQuerySize +ImageQuery")
    if name == "textureSamples" and type.multisampled:
        return row(name, ["opaque image"], "int", "@query ImageQuerySamples +ImageQuery")
    if name == "textureQueryLevels" and texels.has_levels(type):
        return row(name, ["opaque image"], "int", "@query ImageQueryLevels +ImageQuery")
    return []


def _lookup_row(name: str, parameters: list[str], texel: str, optional: list[str], hook: str) -> list[str]:
    if name.startswith("sparse"):
        return row(name, [*parameters, f"out {texel} texel", *optional], "int", hook)
    return row(name, parameters + optional, texel, hook)


def _fetch_rows(name: str, type: Opaque) -> list[str]:
    if type.shadow or type.dim == "Cube":
        return []
    parameters = texels.texel_parameters(type)
    if texels.has_levels(type):
        parameters.append("int lod")
    if "Offset" in name:
        parameters.append(f"{vector('int', AXES[type.dim])} offset")
    return _lookup_row(name, parameters, type.texel.shapes[4].name, [], "@fetch")


def _gather_rows(name: str, type: Opaque) -> list[str]:
    if type.dim not in ("2D", "Cube") or (type.shadow and name.endswith(("AMD", "QCOM"))):
        return []
    if name.endswith("QCOM") and type.dim == "Cube":
        return []
    parameters = ["opaque image", f"{vector('float', AXES[type.dim] + type.arrayed)} P"]
    if type.shadow:
        parameters.append("float compare")
    if "Lod" in name:
        parameters.append("float lod")
    if "Offset" in name:
        parameters.append("const ivec2[4] offsets" if "Offsets" in name else "ivec2 offset")
    optional = [] if type.shadow else ["const int component = 0"]
    if not type.shadow and not name.endswith(("AMD", "QCOM")):
        optional.append("float bias = 0")
    return _lookup_row(name, parameters, type.texel.shapes[4].name, optional, "@gather")


def _sample_rows(name: str, type: Opaque) -> list[str]:
    axes = AXES[type.dim]
    lanes = max(axes + type.arrayed + 1, 3) if type.shadow else axes + type.arrayed
    if ("Proj" in name and (type.arrayed or type.dim == "Cube")) or ("Grad" in name and lanes > 4):
        return []
    rest = ["float compare"] if lanes > 4 else []  # no vector has room for it
    if "Lod" in name:
        rest.append("float lod")
    if "Grad" in name:
        rest += [f"{vector('float', axes)} dPdx", f"{vector('float', axes)} dPdy"]
    if "Offset" in name:
        rest.append(f"{vector('int', axes)} offset")
    if "Clamp" in name:
        rest.append("float lodClamp")
    is_shadow_array = type.shadow and type.arrayed and axes > 1
    if name.endswith("ARB") and "Lod" in name and (is_shadow_array or (type.shadow and type.dim == "Cube")):
        return []
    is_explicit = "Lod" in name or "Grad" in name
    optional = [] if is_explicit or (is_shadow_array and name.endswith("ARB")) else ["float bias = 0"]
    texel = "float" if type.shadow else type.texel.shapes[4].name
    rows: list[str] = []
    for size in sorted({lanes + 1, 4}) if "Proj" in name else [min(lanes, 4)]:
        rows += _lookup_row(name, ["opaque image", f"{vector('float', size)} P", *rest], texel, optional, "@sample")
    return rows


def _fetch(call: BuiltinCall) -> Expr:
    operands = [texels.bare_image(call), call.get("P"), texels.image_operands(call)]
    return texels.lookup(call, "Fetch", operands, [])


def _query_lod(call: BuiltinCall) -> Expr:
    texels.refuse_tile_attachment(call)
    call.require_derivatives(call.span, f"`{call.name}`")
    return Sequence([*texels.evaluate_first(call), call.lower()])


def _gather(call: BuiltinCall) -> Expr:
    steps = texels.evaluate_first(call)
    capabilities = ["ImageGatherBiasLodAMD"] if call.has("bias") or call.has("lod") else []
    if call.has("bias"):
        call.enabled.require(_GATHER_LOD, call.span_of("bias"), "a gather with a bias")
        call.require_derivatives(call.span_of("bias"), "a bias")
    if call.has("compare"):
        operands = [call.get("image"), call.get("P"), call.get("compare"), texels.image_operands(call)]
        return Sequence([*steps, texels.lookup(call, "DrefGather", operands, capabilities)])
    if not 0 <= (call.known("component") or 0) <= 3:
        raise call.refuse("component", "the component to gather must be 0, 1, 2 or 3")
    operands = [call.get("image"), call.get("P"), call.get("component")]
    instruction = "Gather"
    if call.name.endswith("QCOM"):
        mode = call.name.removeprefix("textureGather").removesuffix("QCOM").removesuffix("Offset")
        operands.append(call.build.index(_GATHER_MODES.index(mode)))
        instruction = "GatherQCOM"
        capabilities = ["ImageGatherLinearQCOM" if mode == "4x1" else "ImageGatherExtendedModesQCOM"]
    return Sequence([*steps, texels.lookup(call, instruction, [*operands, texels.image_operands(call)], capabilities)])


def _sample(call: BuiltinCall) -> Expr:
    """Where there turn out to be no derivatives, the emitter makes an implicit level of detail the base level."""
    build, type = call.build, texels.image_type(call)
    is_implicit = not call.has("lod") and not call.has("dPdx")
    for name, what in (("bias", "a bias"), ("lodClamp", f"`{call.name}`")):
        if is_implicit and call.has(name):
            call.require_derivatives(call.span_of(name), what)
    if type.shadow and type.dim != "1D":
        if call.has("lod") and (type.arrayed or type.dim == "Cube"):
            call.enabled.require(_SHADOW_LOD, call.span, f"`{call.name}` on a `{type.name}`")
        elif call.has("bias") and type.arrayed:
            call.enabled.require(_SHADOW_LOD, call.span_of("bias"), f"a bias for a `{type.name}`")
    if call.has("bias") and call.has("compare"):
        message = f"the bias for a `{type.name}` is applied here, but glslc drops it"
        call.reporter.warning(call.span_of("bias"), "compatibility", message)
    steps = texels.evaluate_first(call)
    point, axes = call.get("P"), AXES[type.dim] + type.arrayed
    operands = [call.get("image"), point]
    instruction = "Sample"
    if "Proj" in call.name:
        operands[1] = build.swizzle(point, [*range(axes), point.type.lanes - 1])
        instruction += "Proj"
    if type.shadow:
        operands.append(call.get("compare") if call.has("compare") else build.extract(point, max(axes, 2)))
        instruction += "Dref"
    if is_implicit and build.program.has_derivatives():
        call.effects = DERIVATIVE
    instruction += "ImplicitLod" if is_implicit else "ExplicitLod"
    return Sequence([*steps, texels.lookup(call, instruction, [*operands, texels.image_operands(call)], [])])


def _extension(name: str, functions: str, rows: str = "") -> Extension:
    hooks = {"query": texels.query, "query_lod": _query_lod, "fetch": _fetch, "gather": _gather, "sample": _sample}
    return Extension(name, rows=rows, opaque_functions=functions, opaque_rows=_rows, hooks=hooks)


EXTENSIONS: Final[list[Extension]] = [
    _extension(
        "",
        """
        textureSize textureQueryLevels textureQueryLod textureSamples texture textureProj textureLod textureOffset
        textureProjOffset textureLodOffset textureProjLod textureProjLodOffset textureGrad textureGradOffset
        textureProjGrad textureProjGradOffset texelFetch texelFetchOffset textureGather textureGatherOffset
        textureGatherOffsets""",
    ),
    _extension("GL_ARB_texture_query_lod", "textureQueryLOD"),
    _extension(
        "GL_ARB_sparse_texture2",
        """
        sparseTextureARB sparseTextureLodARB sparseTextureOffsetARB sparseTextureLodOffsetARB sparseTextureGradARB
        sparseTextureGradOffsetARB sparseTexelFetchARB sparseTexelFetchOffsetARB sparseTextureGatherARB
        sparseTextureGatherOffsetARB sparseTextureGatherOffsetsARB""",
        "sparseTexelsResidentARB(int code) -> bool: ImageSparseTexelsResident",
    ),
    _extension(
        "GL_ARB_sparse_texture_clamp",
        """
        textureClampARB textureOffsetClampARB textureGradClampARB textureGradOffsetClampARB sparseTextureClampARB
        sparseTextureOffsetClampARB sparseTextureGradClampARB sparseTextureGradOffsetClampARB""",
    ),
    _extension(
        _GATHER_LOD,
        """
        textureGatherLodAMD textureGatherLodOffsetAMD textureGatherLodOffsetsAMD sparseTextureGatherLodAMD
        sparseTextureGatherLodOffsetAMD sparseTextureGatherLodOffsetsAMD""",
    ),
    _extension(
        "GL_QCOM_image_processing3",
        " ".join([f"textureGather{mode}QCOM textureGather{mode}OffsetQCOM" for mode in _GATHER_MODES]),
    ),
    Extension(_SHADOW_LOD),
    Extension("GL_EXT_texture_offset_non_const"),
    Extension("GL_EXT_samplerless_texture_functions"),
]
