"""Extensions that add few functions or none. The checker implements their syntax, and asks for them by name."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_3, SPIRV_1_4
from glslcoop.builtins.extension import Extension

# Their features are part of the core language, or need nothing from this compiler.
_ALWAYS_ON: Final = """
GL_ARB_compute_shader GL_ARB_enhanced_layouts GL_ARB_explicit_attrib_location GL_ARB_gpu_shader5 GL_ARB_gpu_shader_fp64
GL_ARB_separate_shader_objects GL_ARB_shader_bit_encoding GL_ARB_shader_image_load_store GL_ARB_shader_image_size
GL_ARB_shader_storage_buffer_object GL_ARB_shader_texture_image_samples GL_ARB_shading_language_420pack
GL_ARB_shading_language_include GL_ARB_shading_language_packing GL_ARB_texture_cube_map_array GL_ARB_texture_gather
GL_ARB_uniform_buffer_object GL_EXT_gpu_shader5 GL_EXT_shader_integer_mix GL_EXT_texture_buffer
GL_EXT_texture_cube_map_array GL_GOOGLE_cpp_style_line_directive GL_GOOGLE_include_directive GL_KHR_vulkan_glsl
GL_OES_gpu_shader5 GL_OES_shader_image_atomic GL_OES_texture_buffer GL_OES_texture_cube_map_array
GL_OES_texture_storage_multisample_2d_array
"""
# These add only qualifiers, variables or statements, or functions that are core here.
_DECLARATIONS: Final = """
GL_AMD_shader_early_and_late_fragment_tests GL_ANDROID_extension_pack_es31a GL_ARB_conservative_depth
GL_ARB_cull_distance GL_ARB_derivative_control GL_ARB_draw_instanced GL_ARB_explicit_uniform_location
GL_ARB_fragment_coord_conventions GL_ARB_post_depth_coverage GL_ARB_sample_shading GL_ARB_shader_draw_parameters
GL_ARB_shader_stencil_export GL_ARB_shader_texture_lod GL_ARB_shader_viewport_layer_array GL_ARB_tessellation_shader
GL_ARB_texture_multisample GL_ARB_texture_rectangle GL_ARB_vertex_attrib_64bit GL_ARB_viewport_array
GL_ARM_shader_core_builtins GL_EXT_blend_func_extended GL_EXT_clip_cull_distance GL_EXT_conservative_depth
GL_EXT_descriptor_heap GL_EXT_device_group GL_EXT_draw_instanced GL_EXT_frag_depth GL_EXT_fragment_invocation_density
GL_EXT_fragment_shader_barycentric GL_EXT_function_control_attributes GL_EXT_geometry_point_size GL_EXT_geometry_shader
GL_EXT_multiview GL_EXT_nontemporal_keyword GL_EXT_optional_input_attachment_index GL_EXT_post_depth_coverage
GL_EXT_primitive_bounding_box GL_EXT_ray_cull_mask GL_EXT_shader_64bit_indexing GL_EXT_shader_io_blocks
GL_EXT_shader_texture_lod GL_EXT_shadow_samplers GL_EXT_spec_constant_composites GL_EXT_structured_descriptor_heap
GL_EXT_terminate_invocation GL_EXT_tessellation_point_size GL_EXT_tessellation_shader GL_EXT_texture_array
GL_EXT_uniform_buffer_unsized_array GL_KHR_blend_equation_advanced GL_KHR_compute_shader_derivatives
GL_NVX_multiview_per_view_attributes GL_NV_compute_shader_derivatives GL_NV_conservative_raster_underestimation
GL_NV_fragment_shader_barycentric GL_NV_geometry_shader_passthrough GL_NV_push_constant_bank
GL_NV_sample_mask_override_coverage GL_NV_shader_noperspective_interpolation GL_NV_shader_sm_builtins
GL_NV_shading_rate_image GL_NV_stereo_view_rendering GL_NV_viewport_array2 GL_OES_geometry_point_size
GL_OES_geometry_shader GL_OES_primitive_bounding_box GL_OES_sample_variables GL_OES_shader_io_blocks
GL_OES_shader_multisample_interpolation GL_OES_standard_derivatives GL_OES_tessellation_point_size
GL_OES_tessellation_shader GL_OES_texture_3D GL_OVR_multiview GL_OVR_multiview2 GL_QCOM_multiple_wait_queues
GL_QCOM_tile_shading
"""
_IMPLIED: Final = {
    "GL_ANDROID_extension_pack_es31a": """
        GL_KHR_blend_equation_advanced GL_OES_sample_variables GL_OES_shader_image_atomic
        GL_OES_shader_multisample_interpolation GL_OES_texture_storage_multisample_2d_array GL_EXT_geometry_shader
        GL_EXT_gpu_shader5 GL_EXT_primitive_bounding_box GL_EXT_tessellation_shader GL_EXT_texture_buffer
        GL_EXT_texture_cube_map_array""",
    **dict.fromkeys(["GL_EXT_geometry_shader", "GL_EXT_tessellation_shader"], "GL_EXT_shader_io_blocks"),
    **dict.fromkeys(["GL_OES_geometry_shader", "GL_OES_tessellation_shader"], "GL_OES_shader_io_blocks"),
}

EXTENSIONS: Final[list[Extension]] = [
    *[Extension(name, implies=_IMPLIED.get(name, "")) for name in (_ALWAYS_ON + _DECLARATIONS).split()],
    Extension("GL_EXT_buffer_reference"),
    Extension("GL_EXT_buffer_reference2", implies="GL_EXT_buffer_reference"),
    Extension("GL_EXT_buffer_reference_uvec2", implies="GL_EXT_buffer_reference"),
    Extension("GL_EXT_control_flow_attributes"),
    Extension("GL_EXT_control_flow_attributes2", implies="GL_EXT_control_flow_attributes"),
    Extension("GL_EXT_maximal_reconvergence"),
    Extension("GL_EXT_nonuniform_qualifier"),
    Extension("GL_EXT_null_initializer"),
    Extension("GL_EXT_scalar_block_layout"),
    Extension("GL_EXT_shader_implicit_conversions"),
    Extension("GL_EXT_shader_non_constant_global_initializers"),
    Extension("GL_EXT_shared_memory_block", spirv=SPIRV_1_4),
    Extension("GL_EXT_spirv_intrinsics"),
    Extension("GL_EXT_subgroup_uniform_control_flow", spirv=SPIRV_1_3),
    Extension(
        "GL_EXT_expect_assume",
        rows="""
assumeEXT(bool condition) -> void: AssumeTrueKHR
expectEXT(gen<bool> value, gen<bool> expected) -> value: ExpectKHR
expectEXT(gen<Z> value, gen<Z> expected) -> value: ExpectKHR
""",
    ),
    Extension(
        "GL_ARB_shader_group_vote",
        rows="""
anyInvocationARB(bool x) -> bool: SubgroupAnyKHR alike
allInvocationsARB(bool x) -> bool: SubgroupAllKHR alike
allInvocationsEqualARB(bool x) -> bool: SubgroupAllEqualKHR alike
""",
    ),
    Extension(
        "GL_ARB_shader_clock",
        rows="""
clock2x32ARB() -> uvec2: ReadClockKHR among:Subgroup
clockARB() -> uint64_t: ReadClockKHR among:Subgroup
""",
    ),
    Extension(
        "GL_EXT_shader_realtime_clock",
        rows="""
clockRealtime2x32EXT() -> uvec2: ReadClockKHR among:Device
clockRealtimeEXT() -> uint64_t: ReadClockKHR among:Device
""",
    ),
]
