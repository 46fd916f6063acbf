"""The part of a profile that the emulator implements, and so presents."""

from __future__ import annotations

import re

from glslcoop.devices.declarations import CORE_EXTENSIONS, FEATURES, HOST_EXTENSIONS
from glslcoop.devices.profile import DeviceProfile, load_profile
from glslcoop.devices.structures import chain_for, flatten

NEWEST_VERSION = (1, 3)
SHADER_EXTENSIONS = """
    VK_EXT_shader_64bit_indexing VK_EXT_shader_atomic_float VK_EXT_shader_atomic_float2 VK_EXT_shader_float8
    VK_EXT_shader_image_atomic_int64 VK_EXT_shader_long_vector VK_EXT_shader_ocp_microscaling_types
    VK_EXT_shader_replicated_composites VK_EXT_shader_subgroup_ballot VK_EXT_shader_subgroup_partitioned
    VK_EXT_shader_subgroup_vote VK_KHR_cooperative_matrix VK_KHR_shader_bfloat16 VK_KHR_shader_clock
    VK_KHR_shader_expect_assume VK_KHR_shader_float_controls2 VK_KHR_shader_fma VK_KHR_shader_maximal_reconvergence
    VK_KHR_shader_quad_control VK_KHR_shader_relaxed_extended_instruction VK_KHR_shader_subgroup_rotate
    VK_KHR_shader_subgroup_uniform_control_flow VK_KHR_workgroup_memory_explicit_layout VK_NV_cooperative_matrix
    VK_NV_cooperative_matrix2 VK_NV_cooperative_matrix_decode_vector VK_NV_cooperative_vector
    VK_NV_shader_atomic_float16_vector VK_NV_shader_sm_builtins VK_NV_shader_subgroup_partitioned
    VK_VALVE_shader_mixed_float_dot_product
""".split()
# Of the extensions that became core Vulkan, those for drawing and for sharing with other devices and programs.
_NOT_FOR_COMPUTE = re.compile("render|framebuffer|multiview|draw|dynamic_state|stencil|viewport|ycbcr|astc|external")
EXTENSIONS = frozenset(
    [
        *SHADER_EXTENSIONS,
        *HOST_EXTENSIONS,
        *[name for name in CORE_EXTENSIONS if not _NOT_FOR_COMPUTE.search(name)],
        "VK_KHR_swapchain",  # some libraries ask for it although they show nothing
    ]
)
_COMPUTE_FEATURE = re.compile(
    "shader|storage|uniform|descriptor|cooperative|vulkanMemoryModel|variablePointers|robust|subgroup|workgroup"
    "|pipeline(?!Statistics)|sampler(?!Ycbcr|Anisotropy)|computeFullSubgroups|bufferDeviceAddress$|hostQueryReset"
    "|imageCubeArray|inlineUniformBlock|longVector|maintenance4|memoryPriority|privateData"
    "|runtimeDescriptorArray|scalarBlockLayout|synchronization2|timelineSemaphore"
)
_DRAWING_FEATURE = re.compile(".*(Attachment|Distance|DrawParam|InputOutput|Multisample|Output|Resource|Tessellation)")


def offered(profile: DeviceProfile) -> DeviceProfile:
    extensions = profile.extensions & EXTENSIONS
    declared = {name for part in chain_for(FEATURES, extensions) for name in flatten(part)}
    features = [name for name in declared if _COMPUTE_FEATURE.match(name) and not _DRAWING_FEATURE.match(name)]
    return profile.replace(
        api_version=min(profile.api_version, (*NEWEST_VERSION, profile.api_version[2])),
        extensions=extensions,
        features=profile.features.intersection(features),
        limits={**load_profile("lavapipe").limits, **profile.limits},  # a program must be given every limit
    )
