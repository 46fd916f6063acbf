"""Where each feature that a compute shader may need lies in Vulkan's feature structures."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from glslcoop.runtime.vulkan.api import Structures, chain, ffi, vk


def _members(structure: str) -> list[str]:
    return [name for name, _ in ffi.typeof(structure).fields if name not in ("sType", "pNext")]


# Each is a structure type, and its members in order.
CORE = [
    (vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, _members("VkPhysicalDeviceFeatures")),
    (vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, _members("VkPhysicalDeviceVulkan11Features")),
    (vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, _members("VkPhysicalDeviceVulkan12Features")),
    (vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, _members("VkPhysicalDeviceVulkan13Features")),
]
# Members are spelt out where the structure is newer than the package's headers.
EXTENSIONS = {
    "VK_ARM_shader_core_builtins": (1000497000, _members("VkPhysicalDeviceShaderCoreBuiltinsFeaturesARM")),
    "VK_EXT_shader_64bit_indexing": (1000627000, ["shader64BitIndexing"]),
    "VK_EXT_shader_atomic_float": (1000260000, _members("VkPhysicalDeviceShaderAtomicFloatFeaturesEXT")),
    "VK_EXT_shader_atomic_float2": (1000273000, _members("VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT")),
    "VK_EXT_shader_float8": (1000567000, ["shaderFloat8", "shaderFloat8CooperativeMatrix"]),
    "VK_EXT_shader_long_vector": (1000635000, ["longVector"]),
    "VK_EXT_shader_ocp_microscaling_types": (
        1000672000,
        ["shaderFloat4", "shaderFloat6", "shaderFloat8UnsignedE8M0", "shaderMXInt8"],
    ),
    "VK_EXT_shader_replicated_composites": (1000564000, ["shaderReplicatedComposites"]),
    "VK_EXT_shader_subgroup_partitioned": (1000662000, ["shaderSubgroupPartitioned"]),
    "VK_INTEL_shader_integer_functions2": (
        1000209000,
        _members("VkPhysicalDeviceShaderIntegerFunctions2FeaturesINTEL"),
    ),
    "VK_KHR_compute_shader_derivatives": (1000201000, ["computeDerivativeGroupQuads", "computeDerivativeGroupLinear"]),
    "VK_KHR_cooperative_matrix": (1000506000, _members("VkPhysicalDeviceCooperativeMatrixFeaturesKHR")),
    "VK_KHR_shader_bfloat16": (
        1000141000,
        ["shaderBFloat16Type", "shaderBFloat16DotProduct", "shaderBFloat16CooperativeMatrix"],
    ),
    "VK_KHR_shader_clock": (1000181000, _members("VkPhysicalDeviceShaderClockFeaturesKHR")),
    "VK_KHR_shader_expect_assume": (1000544000, ["shaderExpectAssume"]),
    "VK_KHR_shader_float_controls2": (1000528000, ["shaderFloatControls2"]),
    "VK_KHR_shader_fma": (1000579000, ["shaderFmaFloat16", "shaderFmaFloat32", "shaderFmaFloat64"]),
    "VK_KHR_shader_maximal_reconvergence": (1000434000, ["shaderMaximalReconvergence"]),
    "VK_KHR_shader_quad_control": (1000235000, ["shaderQuadControl"]),
    "VK_KHR_shader_relaxed_extended_instruction": (1000558000, ["shaderRelaxedExtendedInstruction"]),
    "VK_KHR_shader_subgroup_rotate": (1000416000, ["shaderSubgroupRotate", "shaderSubgroupRotateClustered"]),
    "VK_KHR_shader_subgroup_uniform_control_flow": (
        1000323000,
        _members("VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR"),
    ),
    "VK_KHR_workgroup_memory_explicit_layout": (
        1000336000,
        _members("VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR"),
    ),
    "VK_NV_cooperative_matrix": (1000249000, _members("VkPhysicalDeviceCooperativeMatrixFeaturesNV")),
    "VK_NV_cooperative_matrix2": (
        1000593000,
        [
            "cooperativeMatrixWorkgroupScope",
            "cooperativeMatrixFlexibleDimensions",
            "cooperativeMatrixReductions",
            "cooperativeMatrixConversions",
            "cooperativeMatrixPerElementOperations",
            "cooperativeMatrixTensorAddressing",
            "cooperativeMatrixBlockLoads",
        ],
    ),
    "VK_NV_cooperative_matrix_decode_vector": (1000689000, ["cooperativeMatrixDecodeVector"]),
    "VK_NV_cooperative_vector": (1000491000, ["cooperativeVector", "cooperativeVectorTraining"]),
    "VK_NV_raw_access_chains": (1000555000, ["shaderRawAccessChains"]),
    "VK_NV_shader_atomic_float16_vector": (1000563000, ["shaderFloat16VectorAtomics"]),
    "VK_NV_shader_sm_builtins": (1000154000, _members("VkPhysicalDeviceShaderSMBuiltinsFeaturesNV")),
    "VK_VALVE_shader_mixed_float_dot_product": (
        1000673000,
        [
            f"shaderMixedFloatDotProduct{types}"
            for types in ("Float16AccFloat32", "Float16AccFloat16", "BFloat16Acc", "Float8AccFloat32")
        ],
    ),
}


class FeatureChain:
    """The core feature structures and those of some extensions, linked, with the named features set."""

    def __init__(self, extensions: Collection[str], enabled: Collection[str] = ()) -> None:
        self.parts = []
        for structure_type, names in CORE + [each for name, each in EXTENSIONS.items() if name in extensions]:
            structure = Structures(structure_type, len(names))
            structure.assign([name in enabled for name in names])
            self.parts.append((structure, names))
        self.head: Any = chain([structure.words for structure, _ in self.parts])

    def enabled(self) -> frozenset[str]:
        return frozenset(
            name for structure, names in self.parts for name, on in zip(names, structure.values(), strict=True) if on
        )
