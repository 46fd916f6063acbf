"""The features that some `#version` lacks. They compile in every version, with a warning.

A heading gives the first desktop version and the first ES version that have the rows below it, or `-` for none, and
then the extensions that bring them earlier. One written `NAME:430` does so only from that version on. A row lists
functions, variables, types, qualifiers and `layout` settings by their names, and any other feature by a name with
hyphens. An extension stands for its functions and variables, and an image or sampler for its `i` and `u` forms too.
`name@frag` holds in that stage only, and `@frag` is the stage itself.
"""

from __future__ import annotations

from glslcoop.base.hints import Final

NEVER: Final = 1000
_TABLE: Final = """
150 310
    determinant inverse struct-interface
150 -
    array-input textureQueryLod packDouble2x32 unpackDouble2x32
150 310 ARB_texture_multisample
    sampler2DMS
150 320 ARB_texture_multisample OES_texture_storage_multisample_2d_array
    sampler2DMSArray
150 320 ARB_separate_shader_objects EXT_shader_io_blocks OES_shader_io_blocks
    interface-block
150 320 EXT_geometry_shader OES_geometry_shader
    @geom gl_PrimitiveID@frag
330 310 ARB_explicit_attrib_location ARB_separate_shader_objects
    outer-location index
330 310 ARB_shader_bit_encoding ARB_gpu_shader5
    floatBitsToInt floatBitsToUint intBitsToFloat uintBitsToFloat
400 310 ARB_gpu_shader5
    frexp ldexp uaddCarry usubBorrow umulExtended imulExtended bitfieldExtract bitfieldInsert bitfieldReverse bitCount
    findLSB findMSB gl_InvocationID@geom invocations textureGatherOffsets
400 310 ARB_shading_language_packing ARB_gpu_shader5
    packUnorm2x16 packUnorm4x8 packSnorm4x8 unpackUnorm2x16 unpackUnorm4x8 unpackSnorm4x8
400 310 ARB_texture_gather ARB_gpu_shader5
    textureGather textureGatherOffset
400 320 ARB_gpu_shader5 EXT_gpu_shader5 OES_gpu_shader5
    fma precise variable-gather-offset variable-descriptor-index
400 320 ARB_gpu_shader5 OES_shader_multisample_interpolation
    sample interpolateAtCentroid interpolateAtSample interpolateAtOffset
400 320 ARB_gpu_shader5 OES_sample_variables
    gl_SampleMaskIn
400 320 ARB_sample_shading OES_sample_variables
    gl_SampleID gl_SamplePosition gl_SampleMask
400 320 ARB_texture_cube_map_array ARB_gpu_shader5 EXT_texture_cube_map_array OES_texture_cube_map_array
    samplerCubeArray samplerCubeArrayShadow
400 320 ARB_tessellation_shader EXT_tessellation_shader OES_tessellation_shader
    @tesc @tese
400 - ARB_gpu_shader5
    EmitStreamVertex EndStreamPrimitive
400 - ARB_gpu_shader5 EXT_shader_implicit_conversions
    int-to-uint
400 310 ARB_gpu_shader_fp64 ARB_vertex_attrib_64bit NV_gpu_shader5 EXT_shader_explicit_arithmetic_types_float64
    double
400 - NV_gpu_shader5
    int64_t
410 310 ARB_separate_shader_objects
    inner-location
410 320 ARB_separate_shader_objects EXT_shader_io_blocks OES_shader_io_blocks
    gl_PerVertex
410 - ARB_vertex_attrib_64bit NV_gpu_shader5
    double-input
410 - ARB_viewport_array
    gl_ViewportIndex@geom gl_MaxViewports
420 310 ARB_shading_language_420pack
    binding qualifier-order gl_MinProgramTexelOffset gl_MaxProgramTexelOffset
420 - ARB_shading_language_420pack
    braces scalar-swizzle variable-const vector-length
420 310 ARB_shading_language_packing
    packSnorm2x16 packHalf2x16 unpackSnorm2x16 unpackHalf2x16
420 310 ARB_shader_image_load_store
    image2D image3D imageCube image2DArray memoryBarrier early_fragment_tests volatile
420 320 ARB_shader_image_load_store EXT_texture_buffer OES_texture_buffer
    imageBuffer
420 320 ARB_shader_image_load_store EXT_texture_cube_map_array OES_texture_cube_map_array
    imageCubeArray
420 320 ARB_shader_image_load_store OES_shader_image_atomic
    imageAtomicAdd imageAtomicMin imageAtomicMax imageAtomicAnd imageAtomicOr imageAtomicXor imageAtomicExchange
    imageAtomicCompSwap
420 - ARB_shader_image_load_store
    image1D image1DArray image2DMS image2DMSArray rg32f rg16f r11f_g11f_b10f r16f rgba16 rgb10_a2 rg16 rg8 r16 r8
    rgba16_snorm rg16_snorm rg8_snorm r16_snorm r8_snorm rg32i rg16i rg8i r16i r8i rgb10_a2ui rg32ui rg16ui rg8ui r16ui
    r8ui
420 - ARB_conservative_depth EXT_conservative_depth
    depth_any depth_greater depth_less depth_unchanged
420 320 ARB_conservative_depth EXT_conservative_depth EXT_shader_io_blocks OES_shader_io_blocks
    depth-declaration
430 310 ARB_shader_storage_buffer_object
    atomicAdd atomicMin atomicMax atomicAnd atomicOr atomicXor atomicExchange atomicCompSwap
430 310 ARB_compute_shader
    @comp memoryBarrierBuffer memoryBarrierImage
430 310 ARB_shader_image_size
    imageSize
430 310 ARB_shader_storage_buffer_object EXT_scalar_block_layout
    std430
430 310
    array-of-arrays
430 320 EXT_geometry_shader OES_geometry_shader
    gl_Layer@frag
430 -
    textureQueryLevels gl_ViewportIndex@frag variable-buffer-index GL_NV_viewport_array2
    GL_NV_conservative_raster_underestimation
440 - ARB_enhanced_layouts:150
    component xfb_buffer xfb_offset xfb_stride layout-expression
440 - ARB_enhanced_layouts:430
    gl_MaxTransformFeedbackBuffers gl_MaxTransformFeedbackInterleavedComponents
440 320 ARB_enhanced_layouts EXT_shader_io_blocks OES_shader_io_blocks
    block-location
440 -
    interpolated-component GL_ARB_shader_draw_parameters
450 310 EXT_shader_integer_mix
    integer-mix
450 310
    gl_HelperInvocation gl_MaxSamples GL_EXT_fragment_shading_rate GL_EXT_fragment_invocation_density
450 320
    GL_EXT_mesh_shader GL_NV_mesh_shader GL_EXT_fragment_shader_barycentric GL_NV_fragment_shader_barycentric
    GL_NV_shading_rate_image
450 -
    GL_KHR_cooperative_matrix GL_NV_cooperative_matrix GL_NV_integer_cooperative_matrix GL_NV_cooperative_matrix2
    GL_NV_cooperative_vector GL_ARB_shader_ballot GL_AMD_shader_explicit_vertex_parameter GL_NV_stereo_view_rendering
    GL_NVX_multiview_per_view_attributes gl_MatrixUseA gl_MatrixUseB gl_MatrixUseAccumulator
450 - ARB_derivative_control NV_compute_shader_derivatives KHR_compute_shader_derivatives
    dFdxFine dFdxCoarse dFdyFine dFdyCoarse fwidthFine fwidthCoarse
450 - ARB_shader_texture_image_samples:430
    imageSamples textureSamples
450 - ARB_cull_distance EXT_clip_cull_distance
    gl_CullDistance gl_MaxCullDistances gl_MaxCombinedClipAndCullDistances
460 -
    anyInvocation allInvocations allInvocationsEqual gl_BaseVertex gl_BaseInstance gl_DrawID@vert empty-declaration
    GL_EXT_ray_tracing GL_NV_ray_tracing GL_EXT_ray_query GL_EXT_ray_cull_mask GL_EXT_ray_tracing_position_fetch
    GL_NV_ray_tracing_motion_blur GL_NV_cluster_acceleration_structure GL_NV_linear_swept_spheres
    GL_NV_displacement_micromap GL_EXT_shader_invocation_reorder GL_NV_shader_invocation_reorder
- - EXT_mesh_shader NV_mesh_shader
    @task @mesh
140 320 EXT_texture_buffer OES_texture_buffer
    samplerBuffer
140 - EXT_geometry_point_size OES_geometry_point_size
    gl_PointSize@geom
140 - EXT_tessellation_point_size OES_tessellation_point_size
    gl_PointSize@tesc gl_PointSize@tese
140 - NV_shader_noperspective_interpolation
    noperspective
140 - EXT_clip_cull_distance
    gl_ClipDistance gl_MaxClipDistances
140 -
    stream origin_upper_left variable-output-index nested-interface
"""


class Feature:
    def __init__(self, version: int, extensions: list[str]) -> None:
        self.version = version  # the first that has it, or NEVER
        self.extensions = extensions  # any one brings it; the first is the one to suggest


_NEWER: Final[dict[int, dict[str, Feature]]] = {}


def newer_than(version: int, es: bool) -> dict[str, Feature]:
    """The features that this version lacks. No number is a version of both profiles."""
    if version not in _NEWER:
        newer: dict[str, Feature] = {}
        for group in _TABLE.replace("\n    ", "|").strip().split("\n"):
            first = group.split(" ", 2)[int(es)].partition("|")[0]
            since = NEVER if first == "-" else int(first)
            if since > version:
                heading, _, rows = group.partition("|")
                listed = [word.partition(":") for word in heading.split()[2:]]
                extensions = ["GL_" + name for name, _, least in listed if int(least or 0) <= version]
                fitting = [name for name in extensions if name.startswith("GL_ARB") != es]
                newer.update(dict.fromkeys(rows.replace("|", " ").split(), Feature(since, fitting + extensions)))
        _NEWER[version] = newer
    return _NEWER[version]
