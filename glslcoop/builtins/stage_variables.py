"""The built-in variables of the stages, but for those of a plain compute shader.

A heading reads `direction stages | extensions | capability`. It holds for the indented rows below it, which read
`name type BuiltIn flags`. Any one of the extensions will do, and `*` is every stage. A name may have rows under
several headings. In a name or a heading, `{}` stands for both vendors of ray tracing.

An array's size is a number, nothing if the indices that are used decide it, or the name of an extent (see
`checker/extents.py`). The flags are SPIR-V's decorations, and:

    transposed   the value is the transpose of the built-in
    packed       the value is the first two words of the built-in, as a `uint64_t`
    in:Block     it is a member of that block
"""

from __future__ import annotations

from glslcoop.base.hints import Final

_TABLE: Final = """
in vert
    gl_VertexIndex int VertexIndex
    gl_InstanceIndex int InstanceIndex
in vert | | DrawParameters
    gl_BaseVertex int BaseVertex
    gl_BaseInstance int BaseInstance
in vert task mesh | | DrawParameters
    gl_DrawID int DrawIndex
in vert | GL_ARB_shader_draw_parameters | DrawParameters
    gl_BaseVertexARB int BaseVertex
    gl_BaseInstanceARB int BaseInstance
in vert task mesh | GL_ARB_shader_draw_parameters | DrawParameters
    gl_DrawIDARB int DrawIndex

in tesc tese geom
    gl_Position vec4 Position in:gl_PerVertex
    gl_PointSize float PointSize in:gl_PerVertex
    gl_ClipDistance float[] ClipDistance in:gl_PerVertex
    gl_CullDistance float[] CullDistance in:gl_PerVertex
out vert tesc tese geom
    gl_Position vec4 Position in:gl_PerVertex
    gl_PointSize float PointSize in:gl_PerVertex
    gl_ClipDistance float[] ClipDistance in:gl_PerVertex
    gl_CullDistance float[] CullDistance in:gl_PerVertex
out vert tese | GL_ARB_shader_viewport_layer_array GL_NV_viewport_array2 | ShaderLayer
    gl_Layer int Layer
out vert tese | GL_ARB_shader_viewport_layer_array GL_NV_viewport_array2 | ShaderViewportIndex
    gl_ViewportIndex int ViewportIndex
out vert geom | GL_EXT_fragment_shading_rate | FragmentShadingRateKHR
    gl_PrimitiveShadingRateEXT int PrimitiveShadingRateKHR
out vert tese geom | GL_NV_viewport_array2 | ShaderViewportMaskNV
    gl_ViewportMask int[] ViewportMaskNV
out tesc | GL_NV_viewport_array2 | ShaderViewportMaskNV
    gl_ViewportMask int[] ViewportMaskNV in:gl_PerVertex
in tesc tese geom | GL_NV_stereo_view_rendering | ShaderStereoViewNV
    gl_SecondaryPositionNV vec4 SecondaryPositionNV in:gl_PerVertex
out vert tese geom | GL_NV_stereo_view_rendering | ShaderStereoViewNV
    gl_SecondaryPositionNV vec4 SecondaryPositionNV
    gl_SecondaryViewportMaskNV int[] SecondaryViewportMaskNV
out tesc | GL_NV_stereo_view_rendering | ShaderStereoViewNV
    gl_SecondaryPositionNV vec4 SecondaryPositionNV in:gl_PerVertex
    gl_SecondaryViewportMaskNV int[] SecondaryViewportMaskNV in:gl_PerVertex
in tesc tese geom | GL_NVX_multiview_per_view_attributes | PerViewAttributesNV
    gl_PositionPerViewNV vec4[] PositionPerViewNV in:gl_PerVertex
out vert tese geom | GL_NVX_multiview_per_view_attributes | PerViewAttributesNV
    gl_PositionPerViewNV vec4[] PositionPerViewNV
    gl_ViewportMaskPerViewNV int[] ViewportMaskPerViewNV
out tesc | GL_NVX_multiview_per_view_attributes | PerViewAttributesNV
    gl_PositionPerViewNV vec4[] PositionPerViewNV in:gl_PerVertex
    gl_ViewportMaskPerViewNV int[] ViewportMaskPerViewNV in:gl_PerVertex

in tesc tese
    gl_PatchVerticesIn int PatchVertices
    gl_PrimitiveID int PrimitiveId
in tesc geom
    gl_InvocationID int InvocationId
out tesc
    gl_TessLevelOuter float[4] TessLevelOuter Patch
    gl_TessLevelInner float[2] TessLevelInner Patch
in tese
    gl_TessCoord vec3 TessCoord
    gl_TessLevelOuter float[4] TessLevelOuter Patch
    gl_TessLevelInner float[2] TessLevelInner Patch

in geom
    gl_PrimitiveIDIn int PrimitiveId
out geom
    gl_PrimitiveID int PrimitiveId
    gl_Layer int Layer
out geom | | MultiViewport
    gl_ViewportIndex int ViewportIndex

in frag
    gl_FragCoord vec4 FragCoord
    gl_FrontFacing bool FrontFacing
    gl_PointCoord vec2 PointCoord
    gl_HelperInvocation bool HelperInvocation
    gl_SampleMaskIn int[] SampleMask
    gl_ClipDistance float[] ClipDistance
    gl_CullDistance float[] CullDistance
in frag | | Geometry
    gl_PrimitiveID int PrimitiveId
    gl_Layer int Layer
in frag | | MultiViewport
    gl_ViewportIndex int ViewportIndex
in frag | | SampleRateShading
    gl_SampleID int SampleId
    gl_SamplePosition vec2 SamplePosition
out frag
    gl_FragDepth float FragDepth
    gl_SampleMask int[] SampleMask
out frag | GL_ARB_shader_stencil_export | StencilExportEXT
    gl_FragStencilRefARB int FragStencilRefEXT
in frag | GL_EXT_fragment_shading_rate | FragmentShadingRateKHR
    gl_ShadingRateEXT int ShadingRateKHR
in frag | GL_EXT_fragment_invocation_density | FragmentDensityEXT
    gl_FragSizeEXT ivec2 FragSizeEXT
    gl_FragInvocationCountEXT int FragInvocationCountEXT
in frag | GL_NV_shading_rate_image | ShadingRateNV
    gl_FragmentSizeNV ivec2 FragSizeEXT
    gl_InvocationsPerPixelNV int FragInvocationCountEXT
in frag | GL_NV_conservative_raster_underestimation | FragmentFullyCoveredEXT
    gl_FragFullyCoveredNV bool FullyCoveredEXT
in frag | GL_EXT_fragment_shader_barycentric | FragmentBarycentricKHR
    gl_BaryCoordEXT vec3 BaryCoordKHR
    gl_BaryCoordNoPerspEXT vec3 BaryCoordNoPerspKHR
in frag | GL_NV_fragment_shader_barycentric | FragmentBarycentricNV
    gl_BaryCoordNV vec3 BaryCoordKHR
    gl_BaryCoordNoPerspNV vec3 BaryCoordNoPerspKHR
in frag | GL_AMD_shader_explicit_vertex_parameter
    gl_BaryCoordNoPerspAMD vec2 BaryCoordNoPerspAMD
    gl_BaryCoordNoPerspCentroidAMD vec2 BaryCoordNoPerspCentroidAMD
    gl_BaryCoordNoPerspSampleAMD vec2 BaryCoordNoPerspSampleAMD
    gl_BaryCoordSmoothAMD vec2 BaryCoordSmoothAMD
    gl_BaryCoordSmoothCentroidAMD vec2 BaryCoordSmoothCentroidAMD
    gl_BaryCoordSmoothSampleAMD vec2 BaryCoordSmoothSampleAMD
    gl_BaryCoordPullModelAMD vec3 BaryCoordPullModelAMD

out mesh | GL_EXT_mesh_shader
    gl_Position vec4 Position in:gl_MeshPerVertexEXT
    gl_PointSize float PointSize in:gl_MeshPerVertexEXT
    gl_ClipDistance float[] ClipDistance in:gl_MeshPerVertexEXT
    gl_CullDistance float[] CullDistance in:gl_MeshPerVertexEXT
    gl_PrimitiveID int PrimitiveId PerPrimitiveEXT in:gl_MeshPerPrimitiveEXT
    gl_Layer int Layer PerPrimitiveEXT in:gl_MeshPerPrimitiveEXT
    gl_ViewportIndex int ViewportIndex PerPrimitiveEXT in:gl_MeshPerPrimitiveEXT
    gl_CullPrimitiveEXT bool CullPrimitiveEXT PerPrimitiveEXT in:gl_MeshPerPrimitiveEXT
    gl_PrimitivePointIndicesEXT uint[primitives] PrimitivePointIndicesEXT
    gl_PrimitiveLineIndicesEXT uvec2[primitives] PrimitiveLineIndicesEXT
    gl_PrimitiveTriangleIndicesEXT uvec3[primitives] PrimitiveTriangleIndicesEXT
out mesh | GL_EXT_fragment_shading_rate | FragmentShadingRateKHR
    gl_PrimitiveShadingRateEXT int PrimitiveShadingRateKHR PerPrimitiveEXT in:gl_MeshPerPrimitiveEXT
out mesh | GL_NV_mesh_shader
    gl_Position vec4 Position in:gl_MeshPerVertexNV
    gl_PointSize float PointSize in:gl_MeshPerVertexNV
    gl_ClipDistance float[] ClipDistance in:gl_MeshPerVertexNV
    gl_CullDistance float[] CullDistance in:gl_MeshPerVertexNV
    gl_PositionPerViewNV vec4[4] PositionPerViewNV PerViewNV in:gl_MeshPerVertexNV
    gl_ClipDistancePerViewNV float[4][] ClipDistancePerViewNV PerViewNV in:gl_MeshPerVertexNV
    gl_CullDistancePerViewNV float[4][] CullDistancePerViewNV PerViewNV in:gl_MeshPerVertexNV
    gl_PrimitiveID int PrimitiveId PerPrimitiveEXT in:gl_MeshPerPrimitiveNV
    gl_Layer int Layer PerPrimitiveEXT in:gl_MeshPerPrimitiveNV
    gl_ViewportIndex int ViewportIndex PerPrimitiveEXT in:gl_MeshPerPrimitiveNV
    gl_ViewportMask int[] ViewportMaskNV PerPrimitiveEXT in:gl_MeshPerPrimitiveNV
    gl_LayerPerViewNV int[4] LayerPerViewNV PerPrimitiveEXT PerViewNV in:gl_MeshPerPrimitiveNV
    gl_ViewportMaskPerViewNV int[4][] ViewportMaskPerViewNV PerPrimitiveEXT PerViewNV in:gl_MeshPerPrimitiveNV
    gl_PrimitiveCountNV uint PrimitiveCountNV
    gl_PrimitiveIndicesNV uint[indices] PrimitiveIndicesNV
out task | GL_NV_mesh_shader
    gl_TaskCountNV uint TaskCountNV
in task mesh | GL_NV_mesh_shader
    gl_MeshViewCountNV uint MeshViewCountNV
    gl_MeshViewIndicesNV uint[4] MeshViewIndicesNV

in rgen rint rahit rchit rmiss rcall | GL_{}_ray_tracing
    gl_LaunchID{} uvec3 LaunchIdKHR
    gl_LaunchSize{} uvec3 LaunchSizeKHR
in rint rahit rchit rmiss | GL_{}_ray_tracing
    gl_WorldRayOrigin{} vec3 WorldRayOriginKHR
    gl_WorldRayDirection{} vec3 WorldRayDirectionKHR
    gl_RayTmin{} float RayTminKHR
    gl_RayTmax{} float RayTmaxKHR
    gl_IncomingRayFlags{} uint IncomingRayFlagsKHR
in rint rahit rchit | GL_{}_ray_tracing
    gl_InstanceCustomIndex{} int InstanceCustomIndexKHR
    gl_ObjectRayOrigin{} vec3 ObjectRayOriginKHR
    gl_ObjectRayDirection{} vec3 ObjectRayDirectionKHR
    gl_ObjectToWorld{} mat4x3 ObjectToWorldKHR
    gl_WorldToObject{} mat4x3 WorldToObjectKHR
in rahit rchit | GL_{}_ray_tracing
    gl_HitT{} float RayTmaxKHR
    gl_HitKind{} uint HitKindKHR
in rint rahit rchit
    gl_PrimitiveID int PrimitiveId
    gl_InstanceID int InstanceId
in rint rahit rchit | GL_EXT_ray_tracing
    gl_GeometryIndexEXT int RayGeometryIndexKHR
    gl_ObjectToWorld3x4EXT mat4x3 ObjectToWorldKHR transposed
    gl_WorldToObject3x4EXT mat4x3 WorldToObjectKHR transposed
in rint rahit rchit rmiss | GL_EXT_ray_cull_mask | RayCullMaskKHR
    gl_CullMaskEXT uint CullMaskKHR
in rint rahit rchit rmiss | GL_NV_ray_tracing_motion_blur | RayTracingMotionBlurNV
    gl_CurrentRayTimeNV float CurrentRayTimeNV
in rahit rchit | GL_EXT_ray_tracing_position_fetch | RayTracingPositionFetchKHR
    gl_HitTriangleVertexPositionsEXT vec3[3] HitTriangleVertexPositionsKHR
in rahit rchit | GL_NV_displacement_micromap | RayTracingDisplacementMicromapNV
    gl_HitMicroTriangleVertexPositionsNV vec3[3] HitMicroTriangleVertexPositionsNV
    gl_HitMicroTriangleVertexBarycentricsNV vec2[3] HitMicroTriangleVertexBarycentricsNV
in rgen rint rahit rchit rmiss | GL_NV_displacement_micromap | RayTracingDisplacementMicromapNV
    gl_HitKindFrontFacingMicroTriangleNV uint HitKindFrontFacingMicroTriangleNV
    gl_HitKindBackFacingMicroTriangleNV uint HitKindBackFacingMicroTriangleNV
in rahit rchit | GL_NV_cluster_acceleration_structure | RayTracingClusterAccelerationStructureNV
    gl_ClusterIDNV int ClusterIDNV
in rahit rchit | GL_NV_linear_swept_spheres | RayTracingSpheresGeometryNV
    gl_HitIsSphereNV bool HitIsSphereNV
    gl_HitSpherePositionNV vec3 HitSpherePositionNV
    gl_HitSphereRadiusNV float HitSphereRadiusNV
in rahit rchit | GL_NV_linear_swept_spheres | RayTracingLinearSweptSpheresGeometryNV
    gl_HitIsLSSNV bool HitIsLSSNV
    gl_HitLSSPositionsNV vec3[2] HitLSSPositionsNV
    gl_HitLSSRadiiNV float[2] HitLSSRadiiNV

in * | GL_EXT_device_group | DeviceGroup
    gl_DeviceIndex int DeviceIndex
in vert tesc tese geom frag task mesh | GL_EXT_multiview | MultiView
    gl_ViewIndex int ViewIndex
in vert tesc tese geom frag | GL_OVR_multiview GL_OVR_multiview2 | MultiView
    gl_ViewID_OVR uint ViewIndex
in * | GL_ARB_shader_ballot | SubgroupBallotKHR
    gl_SubGroupSizeARB uint SubgroupSize
    gl_SubGroupInvocationARB uint SubgroupLocalInvocationId
    gl_SubGroupEqMaskARB uvec4 SubgroupEqMask packed
    gl_SubGroupGeMaskARB uvec4 SubgroupGeMask packed
    gl_SubGroupGtMaskARB uvec4 SubgroupGtMask packed
    gl_SubGroupLeMaskARB uvec4 SubgroupLeMask packed
    gl_SubGroupLtMaskARB uvec4 SubgroupLtMask packed
in * | GL_NV_shader_sm_builtins | ShaderSMBuiltinsNV
    gl_WarpsPerSMNV uint WarpsPerSMNV
    gl_SMCountNV uint SMCountNV
    gl_WarpIDNV uint WarpIDNV
    gl_SMIDNV uint SMIDNV
in * | GL_ARM_shader_core_builtins | CoreBuiltinsARM
    gl_CoreCountARM uint CoreCountARM
    gl_CoreIDARM uint CoreIDARM
    gl_CoreMaxIDARM uint CoreMaxIDARM
    gl_WarpIDARM uint WarpIDARM
    gl_WarpMaxIDARM uint WarpMaxIDARM
in frag comp | GL_QCOM_tile_shading | TileShadingQCOM
    gl_TileOffsetQCOM uvec2 TileOffsetQCOM
    gl_TileDimensionQCOM uvec3 TileDimensionQCOM
    gl_TileApronSizeQCOM uvec2 TileApronSizeQCOM
"""
_RAY_VENDORS: Final = ("EXT", "NV")


class BuiltinVariable:
    def __init__(self, heading: str, row: str) -> None:
        where, extensions, capability = [*heading.split("|"), "", ""][:3]
        self.direction, _, stages = where.strip().partition(" ")
        self.stages = "" if stages == "*" else stages
        self.extensions = extensions.split()
        self.capabilities = capability.split()
        words = row.split()
        self.name, self.builtin = words[0], words[2]
        self.type, *sizes = words[1].replace("]", "").split("[")
        self.sizes: list[str] = sizes  # from the outermost
        self.decorations = [flag for flag in words[3:] if flag[0].isupper()]
        self.form = "".join([flag for flag in words[3:] if flag in ("transposed", "packed")])
        self.block = "".join([flag[3:] for flag in words[3:] if flag.startswith("in:")])


class BuiltinBlock:
    def __init__(self, name: str, direction: str, stages: str, instance: str, extent: str, extension: str = "") -> None:
        self.name = name
        self.direction = direction
        self.stages = stages
        self.instance = instance  # empty if its members stand by themselves
        self.extent = extent
        self.extension = extension


BLOCKS: Final = [
    BuiltinBlock("gl_PerVertex", "in", "tesc tese", "gl_in", "patch"),
    BuiltinBlock("gl_PerVertex", "in", "geom", "gl_in", "primitive"),
    BuiltinBlock("gl_PerVertex", "out", "vert tese geom", "", ""),
    BuiltinBlock("gl_PerVertex", "out", "tesc", "gl_out", "vertices"),
    BuiltinBlock("gl_MeshPerVertexEXT", "out", "mesh", "gl_MeshVerticesEXT", "vertices", "GL_EXT_mesh_shader"),
    BuiltinBlock("gl_MeshPerPrimitiveEXT", "out", "mesh", "gl_MeshPrimitivesEXT", "primitives", "GL_EXT_mesh_shader"),
    BuiltinBlock("gl_MeshPerVertexNV", "out", "mesh", "gl_MeshVerticesNV", "vertices", "GL_NV_mesh_shader"),
    BuiltinBlock("gl_MeshPerPrimitiveNV", "out", "mesh", "gl_MeshPrimitivesNV", "primitives", "GL_NV_mesh_shader"),
]


def _read_table() -> list[tuple[str, str, str]]:
    rows: list[tuple[str, str, str]] = []
    heading = ""
    for line in _TABLE.split("\n"):
        if not line.startswith(" "):
            heading = line
            continue
        for vendor in _RAY_VENDORS if "{}" in line else ("",):
            row = line.replace("{}", vendor).lstrip()
            rows.append((row[: row.find(" ")], heading.replace("{}", vendor), row))
    return rows


_ROWS: Final = _read_table()
NAMES: Final = list(
    dict.fromkeys([name for name, _, _ in _ROWS] + [block.instance for block in BLOCKS if block.instance])
)


# Rows are parsed when a shader first needs them.
_BY_NAME: Final[dict[str, list[BuiltinVariable]]] = {}
_BY_BLOCK: Final[dict[BuiltinBlock, list[BuiltinVariable]]] = {}


def variables_named(name: str) -> list[BuiltinVariable]:
    rows = _BY_NAME.get(name)
    if rows is None:
        rows = [BuiltinVariable(heading, row) for known, heading, row in _ROWS if known == name]
        if rows:
            _BY_NAME[name] = rows
    return rows


def members_of(block: BuiltinBlock) -> list[BuiltinVariable]:
    """Those of every stage."""
    if block not in _BY_BLOCK:
        flag = "in:" + block.name
        rows = [BuiltinVariable(heading, row) for _, heading, row in _ROWS if row.endswith(flag)]
        _BY_BLOCK[block] = [row for row in rows if row.direction == block.direction]
    return _BY_BLOCK[block]


# Vulkan renamed these, because they count from another start.
RENAMED: Final = {"gl_VertexID": "gl_VertexIndex", "gl_InstanceID": "gl_InstanceIndex"}
OLD_COLOURS: Final = ("gl_FragColor", "gl_FragData")
# A ray may go on in another subgroup after any call, so these can change while a shader runs.
VOLATILE_IN_RAYS: Final = frozenset(
    """SubgroupSize SubgroupLocalInvocationId SubgroupEqMask SubgroupGeMask SubgroupGtMask SubgroupLeMask
    SubgroupLtMask SMIDNV WarpIDNV""".split()
)
