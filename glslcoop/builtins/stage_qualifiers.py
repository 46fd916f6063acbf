"""The keywords and `layout` settings of inputs and outputs, and those that set a stage's execution modes."""

from __future__ import annotations

from glslcoop.base.hints import Final

NO_STAGE: Final = "-"
# What a qualifier stands on.
VARIABLES: Final = 1  # an input or output, a block of them, or a member
DEFAULTS: Final = 2  # `layout(...) in;` or `layout(...) out;`


class StageQualifier:
    def __init__(
        self,
        name: str,
        *,
        inputs: str = NO_STAGE,
        outputs: str = NO_STAGE,
        on: int = VARIABLES,
        least: int = -1,
        extensions: str = "",
        decoration: str = "",
        mode: str = "",
        capability: str = "",
        group: str = "",
        vertices: int = 0,
        builtin: str = "",
    ) -> None:
        self.name = name
        self.inputs = inputs  # the stages that have it with `in`, and with `out`
        self.outputs = outputs
        self.on_variables = on & VARIABLES != 0
        self.on_defaults = on & DEFAULTS != 0
        self.least = least  # of its value, or -1 if it takes none
        self.extensions = extensions.split()  # any one will do
        self.decoration = decoration  # that it gives in SPIR-V
        self.mode = mode  # or the execution mode
        self.capability = capability
        self.group = group  # of which a shader, or a variable, may have just one
        self.vertices = vertices  # of a primitive
        self.builtin = builtin  # the only variable that may have it


_BEFORE_FRAGMENT: Final = "vert tesc tese geom mesh"
_AFTER_VERTEX: Final = "tesc tese geom frag"
_CAPTURED: Final = "vert tesc tese geom"


def _interpolation(
    name: str, decoration: str, group: str, capability: str = "", extensions: str = ""
) -> StageQualifier:
    return StageQualifier(
        name,
        inputs=_AFTER_VERTEX,
        outputs=_BEFORE_FRAGMENT,
        decoration=decoration,
        group=group,
        capability=capability,
        extensions=extensions,
    )


def _per_vertex(vendor: str, capability: str) -> StageQualifier:
    extension = f"GL_{vendor}_fragment_shader_barycentric"
    return StageQualifier(
        "pervertex" + vendor, inputs="frag", decoration="PerVertexKHR", capability=capability, extensions=extension
    )


def _per_primitive(vendor: str) -> StageQualifier:
    return StageQualifier(
        "perprimitive" + vendor,
        inputs="frag",
        outputs="mesh",
        decoration="PerPrimitiveEXT",
        capability="MeshShading" + vendor,
        extensions=f"GL_{vendor}_mesh_shader",
    )


_KEYWORDS: Final = [
    _interpolation("flat", "Flat", "interpolation"),
    _interpolation("smooth", "", "interpolation"),
    _interpolation("noperspective", "NoPerspective", "interpolation"),
    _interpolation(
        "__explicitInterpAMD", "ExplicitInterpAMD", "interpolation", "", "GL_AMD_shader_explicit_vertex_parameter"
    ),
    _interpolation("centroid", "Centroid", "sampling"),
    _interpolation("sample", "Sample", "sampling", "SampleRateShading"),
    StageQualifier("patch", inputs="tese", outputs="tesc", decoration="Patch", group="sampling"),
    StageQualifier("invariant", inputs=_AFTER_VERTEX, outputs="", decoration="Invariant"),
    _per_vertex("EXT", "FragmentBarycentricKHR"),
    _per_vertex("NV", "FragmentBarycentricNV"),
    _per_primitive("EXT"),
    _per_primitive("NV"),
    StageQualifier("perviewNV", outputs="mesh", decoration="PerViewNV", extensions="GL_NV_mesh_shader"),
    StageQualifier("taskNV", inputs="mesh", outputs="task", decoration="PerTaskNV", extensions="GL_NV_mesh_shader"),
]


def _mode(
    name: str, stages: str, mode: str, extensions: str = "", capability: str = "", group: str = ""
) -> StageQualifier:
    """One for `layout(...) in;`."""
    return StageQualifier(
        name, inputs=stages, on=DEFAULTS, mode=mode, extensions=extensions, capability=capability, group=group
    )


def _input_primitive(name: str, stages: str, mode: str, vertices: int = 0) -> StageQualifier:
    return StageQualifier(name, inputs=stages, on=DEFAULTS, mode=mode, group="input primitive", vertices=vertices)


def _output_primitive(name: str, stages: str, mode: str, vertices: int = 0) -> StageQualifier:
    return StageQualifier(name, outputs=stages, on=DEFAULTS, mode=mode, group="output primitive", vertices=vertices)


def _interlock(unit: str, order: str) -> StageQualifier:
    name = unit.title().replace("_", "")
    extension = "GL_NV_shading_rate_image" if unit == "shading_rate" else "GL_ARB_fragment_shader_interlock"
    mode, capability = f"{name}Interlock{order.title()}EXT", f"FragmentShader{name}InterlockEXT"
    return _mode(f"{unit}_interlock_{order}", "frag", mode, extension, capability, "interlock")


def _derivatives(shape: str, vendor: str) -> StageQualifier:
    extension, mode = f"GL_{vendor}_compute_shader_derivatives", f"DerivativeGroup{shape.title()}"
    name = f"derivative_group_{shape}{vendor.lower()}"
    stages = "comp" if vendor == "NV" else "comp task mesh"
    return _mode(name, stages, mode + "KHR", extension, f"Compute{mode}{vendor}", "derivative group")


def _tile_read(word: str, kind: str) -> StageQualifier:
    name, mode = f"non_coherent_{word}_attachment_readext", f"NonCoherent{kind}AttachmentReadEXT"
    return _mode(name, "frag", mode, "GL_EXT_shader_tile_image", f"TileImage{kind}ReadAccessEXT")


def _stencil(promise: str, face: str) -> StageQualifier:
    return StageQualifier(
        f"stencil_ref_{promise}_{face}_amd",
        inputs="frag",
        outputs="frag",
        on=VARIABLES | DEFAULTS,
        mode=f"StencilRef{promise.title()}{face.title()}AMD",
        extensions=_LATE_TESTS,
        capability="StencilExportEXT",
        group=f"promise on the {face} stencil",
        builtin="gl_FragStencilRefARB",
    )


def _depth(promise: str, mode: str) -> StageQualifier:
    return StageQualifier(
        "depth_" + promise,
        inputs="frag",
        outputs="frag",
        on=VARIABLES | DEFAULTS,
        mode=mode,
        group="promise on depth",
        builtin="gl_FragDepth",
    )


def _captured(name: str, on: int = VARIABLES | DEFAULTS) -> StageQualifier:
    return StageQualifier(name, outputs=_CAPTURED, on=on, least=0)


_LATE_TESTS: Final = "GL_AMD_shader_early_and_late_fragment_tests"
_QUADS: Final = "GL_EXT_shader_quad_control"
_SETTINGS: Final = [
    StageQualifier("component", inputs="", outputs="", least=0, decoration="Component"),
    StageQualifier("index", outputs="frag", least=0, decoration="Index"),
    _captured("xfb_buffer"),
    _captured("xfb_stride"),
    _captured("xfb_offset", VARIABLES),
    StageQualifier("stream", outputs="geom", on=VARIABLES | DEFAULTS, least=0),
    # Primitives.
    _input_primitive("points", "geom", "InputPoints", 1),
    _input_primitive("lines", "geom", "InputLines", 2),
    _input_primitive("lines_adjacency", "geom", "InputLinesAdjacency", 4),
    _input_primitive("triangles", "geom tese", "Triangles", 3),
    _input_primitive("triangles_adjacency", "geom", "InputTrianglesAdjacency", 6),
    _input_primitive("quads", "tese", "Quads"),
    _input_primitive("isolines", "tese", "Isolines"),
    _output_primitive("points", "geom mesh", "OutputPoints", 1),
    _output_primitive("line_strip", "geom", "OutputLineStrip"),
    _output_primitive("triangle_strip", "geom", "OutputTriangleStrip"),
    _output_primitive("lines", "mesh", "OutputLinesEXT", 2),
    _output_primitive("triangles", "mesh", "OutputTrianglesEXT", 3),
    StageQualifier("invocations", inputs="geom", on=DEFAULTS, least=1, mode="Invocations"),
    StageQualifier("vertices", outputs="tesc", on=DEFAULTS, least=1, mode="OutputVertices"),
    StageQualifier("max_vertices", outputs="geom mesh", on=DEFAULTS, least=0, mode="OutputVertices"),
    StageQualifier("max_primitives", outputs="mesh", on=DEFAULTS, least=0, mode="OutputPrimitivesEXT"),
    _mode("equal_spacing", "tese", "SpacingEqual", group="spacing"),
    _mode("fractional_even_spacing", "tese", "SpacingFractionalEven", group="spacing"),
    _mode("fractional_odd_spacing", "tese", "SpacingFractionalOdd", group="spacing"),
    _mode("cw", "tese", "VertexOrderCw", group="vertex order"),
    _mode("ccw", "tese", "VertexOrderCcw", group="vertex order"),
    _mode("point_mode", "tese", "PointMode"),
    # Fragments.
    StageQualifier("origin_upper_left", inputs="frag", builtin="gl_FragCoord"),  # as it always is in Vulkan
    _mode("early_fragment_tests", "frag", "EarlyFragmentTests"),
    _mode("early_and_late_fragment_tests_amd", "frag", "EarlyAndLateFragmentTestsAMD", _LATE_TESTS),
    _mode(
        "post_depth_coverage",
        "frag",
        "PostDepthCoverage",
        "GL_ARB_post_depth_coverage GL_EXT_post_depth_coverage",
        "SampleMaskPostDepthCoverage",
    ),
    _mode("quad_derivatives", "frag", "QuadDerivativesKHR", _QUADS, "QuadControlKHR"),
    _mode("full_quads", "frag", "RequireFullQuadsKHR", _QUADS, "QuadControlKHR"),
    _mode(
        "non_coherent_attachment_readqcom",
        "frag",
        "NonCoherentTileAttachmentReadQCOM",
        "GL_QCOM_tile_shading",
        "TileShadingQCOM",
    ),
    _depth("any", ""),
    _depth("greater", "DepthGreater"),
    _depth("less", "DepthLess"),
    _depth("unchanged", "DepthUnchanged"),
    *[_stencil(promise, face) for promise in ("unchanged", "greater", "less") for face in ("front", "back")],
    *[_interlock(unit, order) for unit in ("pixel", "sample", "shading_rate") for order in ("ordered", "unordered")],
    *[_tile_read(kind.lower(), kind) for kind in ("Color", "Depth", "Stencil")],
    # Vulkan blends by the pipeline's state, so these promises need no instruction.
    *[
        StageQualifier("blend_support_" + equation, outputs="frag", on=DEFAULTS)
        for equation in """all_equations multiply screen overlay darken lighten colordodge colorburn hardlight softlight
        difference exclusion hsl_hue hsl_saturation hsl_color hsl_luminosity""".split()
    ],
    *[_derivatives(shape, vendor) for shape in ("quads", "linear") for vendor in ("KHR", "NV")],
    *[
        StageQualifier(
            f"shading_rate_{axis}qcom",
            inputs="comp",
            on=DEFAULTS,
            least=1,
            extensions="GL_QCOM_tile_shading",
            capability="TileShadingQCOM",
        )
        for axis in "xyz"
    ],
    StageQualifier("num_views", inputs="vert", on=DEFAULTS, least=1, extensions="GL_OVR_multiview GL_OVR_multiview2"),
    StageQualifier(
        "primitive_culling",
        inputs="",
        on=DEFAULTS,
        extensions="GL_EXT_ray_flags_primitive_culling",
        capability="RayTraversalPrimitiveCullingKHR",
    ),
    StageQualifier(
        "override_coverage",
        outputs="frag",
        decoration="OverrideCoverageNV",
        extensions="GL_NV_sample_mask_override_coverage",
        capability="SampleMaskOverrideCoverageNV",
        builtin="gl_SampleMask",
    ),
    StageQualifier(
        "passthrough",
        inputs="geom",
        decoration="PassthroughNV",
        extensions="GL_NV_geometry_shader_passthrough",
        capability="GeometryShaderPassthroughNV",
    ),
    StageQualifier(
        "viewport_relative",
        outputs=_BEFORE_FRAGMENT,
        decoration="ViewportRelativeNV",
        extensions="GL_NV_viewport_array2",
        capability="ShaderViewportMaskNV",
    ),
    StageQualifier(
        "secondary_view_offset",
        outputs=_BEFORE_FRAGMENT,
        least=-0x80000000,
        decoration="SecondaryViewportRelativeNV",
        extensions="GL_NV_stereo_view_rendering",
        capability="ShaderStereoViewNV",
    ),
]


def _by_name(rows: list[StageQualifier]) -> dict[str, list[StageQualifier]]:
    found: dict[str, list[StageQualifier]] = {}
    for row in rows:
        found.setdefault(row.name, []).append(row)
    return found


KEYWORDS: Final = _by_name(_KEYWORDS)
SETTINGS: Final = _by_name(_SETTINGS)  # in lower case, since `layout` ignores case
# Settings of OpenGL, and what to do instead.
LACKING: Final = {
    "shared": "use `std140` or `std430`",
    "packed": "use `std140` or `std430`",
    "pixel_center_integer": "subtract 0.5 from `gl_FragCoord.xy`",
}

# By stage, what it must declare: a group or a setting, and an example.
REQUIRED: Final = {
    "tesc": [("vertices", "layout(vertices = 3) out;")],
    "tese": [("input primitive", "layout(triangles) in;")],
    "geom": [
        ("input primitive", "layout(triangles) in;"),
        ("output primitive", "layout(triangle_strip) out;"),
        ("max_vertices", "layout(max_vertices = 3) out;"),
    ],
    "mesh": [
        ("output primitive", "layout(triangles) out;"),
        ("max_vertices", "layout(max_vertices = 3) out;"),
        ("max_primitives", "layout(max_primitives = 1) out;"),
    ],
}
# And the modes that it has unless it declares another of the same group or name.
IMPLIED: Final[dict[str, list[tuple[str, str, list[int]]]]] = {
    "frag": [("", "OriginUpperLeft", [])],
    "geom": [("invocations", "Invocations", [1])],
    "tese": [("spacing", "SpacingEqual", []), ("vertex order", "VertexOrderCcw", [])],
}
# The limit on a setting's value, by execution model.
LIMITS: Final = {
    ("TessellationControl", "vertices"): "MaxPatchVertices",
    ("Geometry", "max_vertices"): "MaxGeometryOutputVertices",
    ("MeshEXT", "max_vertices"): "MaxMeshOutputVerticesEXT",
    ("MeshEXT", "max_primitives"): "MaxMeshOutputPrimitivesEXT",
    ("MeshNV", "max_vertices"): "MaxMeshOutputVerticesNV",
    ("MeshNV", "max_primitives"): "MaxMeshOutputPrimitivesNV",
}
