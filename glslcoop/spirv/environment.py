"""What Vulkan asks of a host for each SPIR-V capability and extension that a compute shader may declare.

The facts are those of the Vulkan specification's appendix "Vulkan Environment for SPIR-V". Extensions are written
without `VK_` and `SPV_`, and features as their structs' members.
"""

# The Vulkan version that takes each version of SPIR-V.
VULKAN_VERSIONS = {0: (1, 0), 1: (1, 1), 2: (1, 1), 3: (1, 1), 4: (1, 2), 5: (1, 2), 6: (1, 3)}

# Extensions that became part of Vulkan.
PROMOTED = {
    "KHR_16bit_storage": (1, 1),
    "KHR_device_group": (1, 1),
    "KHR_storage_buffer_storage_class": (1, 1),
    "KHR_variable_pointers": (1, 1),
    "EXT_descriptor_indexing": (1, 2),
    "EXT_scalar_block_layout": (1, 2),
    "KHR_8bit_storage": (1, 2),
    "KHR_buffer_device_address": (1, 2),
    "KHR_shader_atomic_int64": (1, 2),
    "KHR_shader_float16_int8": (1, 2),
    "KHR_shader_float_controls": (1, 2),
    "KHR_shader_subgroup_extended_types": (1, 2),
    "KHR_uniform_buffer_standard_layout": (1, 2),
    "KHR_vulkan_memory_model": (1, 2),
    "KHR_format_feature_flags2": (1, 3),
    "KHR_maintenance4": (1, 3),
    "KHR_shader_integer_dot_product": (1, 3),
    "KHR_shader_non_semantic_info": (1, 3),
    "KHR_zero_initialize_workgroup_memory": (1, 3),
    "KHR_shader_expect_assume": (1, 4),
    "KHR_shader_float_controls2": (1, 4),
    "KHR_shader_subgroup_rotate": (1, 4),
}

# For each Vulkan extension (none: Vulkan 1.0), the capabilities that it brings and the feature that each needs.
# Where the feature depends on the use, as with atomics, it is empty here and `requirements` finds it.
_CAPABILITIES = {
    "": {
        "Float64": "shaderFloat64",
        "Int16": "shaderInt16",
        "Int64": "shaderInt64",
        "ImageCubeArray": "imageCubeArray",
        "SampledCubeArray": "imageCubeArray",
        "ImageGatherExtended": "shaderImageGatherExtended",
        "ImageMSArray": "shaderStorageImageMultisample",
        "StorageImageMultisample": "shaderStorageImageMultisample",
        "MinLod": "shaderResourceMinLod",
        "SparseResidency": "shaderResourceResidency",
        "SampledImageArrayDynamicIndexing": "shaderSampledImageArrayDynamicIndexing",
        "StorageBufferArrayDynamicIndexing": "shaderStorageBufferArrayDynamicIndexing",
        "StorageImageArrayDynamicIndexing": "shaderStorageImageArrayDynamicIndexing",
        "UniformBufferArrayDynamicIndexing": "shaderUniformBufferArrayDynamicIndexing",
    },
    "KHR_format_feature_flags2": {"StorageImageReadWithoutFormat": "", "StorageImageWriteWithoutFormat": ""},
    "KHR_shader_float16_int8": {"Float16": "shaderFloat16", "Int8": "shaderInt8"},
    "KHR_8bit_storage": {
        "StorageBuffer8BitAccess": "storageBuffer8BitAccess",
        "UniformAndStorageBuffer8BitAccess": "uniformAndStorageBuffer8BitAccess",
        "StoragePushConstant8": "storagePushConstant8",
    },
    "KHR_16bit_storage": {
        "StorageBuffer16BitAccess": "storageBuffer16BitAccess",
        "UniformAndStorageBuffer16BitAccess": "uniformAndStorageBuffer16BitAccess",
        "StoragePushConstant16": "storagePushConstant16",
        "StorageInputOutput16": "storageInputOutput16",
    },
    "KHR_variable_pointers": {
        "VariablePointers": "variablePointers",
        "VariablePointersStorageBuffer": "variablePointersStorageBuffer",
    },
    "KHR_vulkan_memory_model": {
        "VulkanMemoryModel": "vulkanMemoryModel",
        "VulkanMemoryModelDeviceScope": "vulkanMemoryModelDeviceScope",
    },
    "KHR_buffer_device_address": {"PhysicalStorageBufferAddresses": "bufferDeviceAddress"},
    "KHR_device_group": {"DeviceGroup": ""},
    "EXT_descriptor_indexing": {
        "ShaderNonUniform": "",
        "RuntimeDescriptorArray": "runtimeDescriptorArray",
        "SampledImageArrayNonUniformIndexing": "shaderSampledImageArrayNonUniformIndexing",
        "StorageBufferArrayNonUniformIndexing": "shaderStorageBufferArrayNonUniformIndexing",
        "StorageImageArrayNonUniformIndexing": "shaderStorageImageArrayNonUniformIndexing",
        "UniformBufferArrayNonUniformIndexing": "shaderUniformBufferArrayNonUniformIndexing",
        "StorageTexelBufferArrayDynamicIndexing": "shaderStorageTexelBufferArrayDynamicIndexing",
        "UniformTexelBufferArrayDynamicIndexing": "shaderUniformTexelBufferArrayDynamicIndexing",
        "StorageTexelBufferArrayNonUniformIndexing": "shaderStorageTexelBufferArrayNonUniformIndexing",
        "UniformTexelBufferArrayNonUniformIndexing": "shaderUniformTexelBufferArrayNonUniformIndexing",
    },
    "KHR_workgroup_memory_explicit_layout": {
        "WorkgroupMemoryExplicitLayoutKHR": "workgroupMemoryExplicitLayout",
        "WorkgroupMemoryExplicitLayout8BitAccessKHR": "workgroupMemoryExplicitLayout8BitAccess",
        "WorkgroupMemoryExplicitLayout16BitAccessKHR": "workgroupMemoryExplicitLayout16BitAccess",
    },
    "KHR_shader_integer_dot_product": dict.fromkeys(
        ["DotProduct", "DotProductInputAll", "DotProductInput4x8Bit", "DotProductInput4x8BitPacked"],
        "shaderIntegerDotProduct",
    ),
    "KHR_shader_float_controls": dict.fromkeys(
        ["DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve", "RoundingModeRTE", "RoundingModeRTZ"], ""
    ),
    "KHR_shader_float_controls2": {"FloatControls2": "shaderFloatControls2"},
    "KHR_shader_expect_assume": {"ExpectAssumeKHR": "shaderExpectAssume"},
    "KHR_shader_subgroup_rotate": {"GroupNonUniformRotateKHR": "shaderSubgroupRotate"},
    "KHR_shader_quad_control": {"QuadControlKHR": "shaderQuadControl"},
    "KHR_shader_clock": {"ShaderClockKHR": ""},
    "KHR_shader_fma": {"FMAKHR": ""},
    "KHR_shader_untyped_pointers": {"UntypedPointersKHR": "shaderUntypedPointers"},
    "KHR_ray_query": {"RayQueryKHR": "rayQuery"},
    "KHR_compute_shader_derivatives": {
        "ComputeDerivativeGroupQuadsKHR": "computeDerivativeGroupQuads",
        "ComputeDerivativeGroupLinearKHR": "computeDerivativeGroupLinear",
    },
    "EXT_shader_image_atomic_int64": {"Int64ImageEXT": "shaderImageInt64Atomics"},
    "EXT_shader_replicated_composites": {"ReplicatedCompositesEXT": "shaderReplicatedComposites"},
    "EXT_shader_64bit_indexing": {"Shader64BitIndexingEXT": "shader64BitIndexing"},
    "EXT_shader_long_vector": {"LongVectorEXT": "longVector"},
    "EXT_shader_subgroup_ballot": {"SubgroupBallotKHR": ""},
    "EXT_shader_subgroup_vote": {"SubgroupVoteKHR": ""},
    "NV_shader_atomic_float16_vector": {"AtomicFloat16VectorNV": "shaderFloat16VectorAtomics"},
    "NV_shader_sm_builtins": {"ShaderSMBuiltinsNV": "shaderSMBuiltins"},
    "NV_raw_access_chains": {"RawAccessChainsNV": "shaderRawAccessChains"},
    "ARM_shader_core_builtins": {"CoreBuiltinsARM": "shaderCoreBuiltins"},
    "ARM_tensors": {"TensorsARM": "shaderTensorAccess"},
    "INTEL_shader_integer_functions2": {"IntegerFunctions2INTEL": "shaderIntegerFunctions2"},
    "KHR_shader_bfloat16": {
        "BFloat16TypeKHR": "shaderBFloat16Type",
        "BFloat16DotProductKHR": "shaderBFloat16DotProduct",
        "BFloat16CooperativeMatrixKHR": "shaderBFloat16CooperativeMatrix",
    },
    "EXT_shader_float8": {"Float8EXT": "shaderFloat8", "Float8CooperativeMatrixEXT": "shaderFloat8CooperativeMatrix"},
    "EXT_shader_ocp_microscaling_types": {"Float4EXT": "shaderFloat4", "Float6EXT": "shaderFloat6"},
    "VALVE_shader_mixed_float_dot_product": {
        "DotProductFloat16AccFloat32VALVE": "shaderMixedFloatDotProductFloat16AccFloat32",
        "DotProductFloat16AccFloat16VALVE": "shaderMixedFloatDotProductFloat16AccFloat16",
        "DotProductBFloat16AccVALVE": "shaderMixedFloatDotProductBFloat16Acc",
        "DotProductFloat8AccFloat32VALVE": "shaderMixedFloatDotProductFloat8AccFloat32",
    },
    "KHR_cooperative_matrix": {"CooperativeMatrixKHR": "cooperativeMatrix"},
    "NV_cooperative_matrix": {"CooperativeMatrixNV": "cooperativeMatrix"},
    "NV_cooperative_matrix2": {
        "TensorAddressingNV": "cooperativeMatrixTensorAddressing",
        "CooperativeMatrixTensorAddressingNV": "cooperativeMatrixTensorAddressing",
        "CooperativeMatrixBlockLoadsNV": "cooperativeMatrixBlockLoads",
        "CooperativeMatrixConversionsNV": "cooperativeMatrixConversions",
        "CooperativeMatrixReductionsEXT": "cooperativeMatrixReductions",
        "CooperativeMatrixPerElementOperationsEXT": "cooperativeMatrixPerElementOperations",
    },
    "NV_cooperative_matrix_decode_vector": {"CooperativeMatrixDecodeVectorNV": "cooperativeMatrixDecodeVector"},
    "NV_cooperative_vector": {
        "CooperativeVectorNV": "cooperativeVector",
        "CooperativeVectorTrainingNV": "cooperativeVectorTraining",
    },
    "QCOM_cooperative_matrix_conversion": {"CooperativeMatrixConversionQCOM": "cooperativeMatrixConversion"},
}
CAPABILITIES = {
    capability: (extension, feature)
    for extension, features in _CAPABILITIES.items()
    for capability, feature in features.items()
}

# Capabilities that need a bit of `subgroupSupportedOperations`, by the bit's name.
SUBGROUP_OPERATIONS = {
    "GroupNonUniform": "basic",
    "GroupNonUniformVote": "vote",
    "GroupNonUniformArithmetic": "arithmetic",
    "GroupNonUniformBallot": "ballot",
    "GroupNonUniformShuffle": "shuffle",
    "GroupNonUniformShuffleRelative": "shuffle_relative",
    "GroupNonUniformClustered": "clustered",
    "GroupNonUniformQuad": "quad",
    "GroupNonUniformPartitionedEXT": "partitioned",
}

# The Vulkan extension and feature for each SPIR-V extension that no capability above accounts for. One that is not
# listed, and that the grammar ties to no capability above, is taken to need the Vulkan extension of its own name.
EXTENSIONS = {
    "EXT_shader_atomic_float_add": ("EXT_shader_atomic_float", ""),
    "EXT_shader_atomic_float16_add": ("EXT_shader_atomic_float2", ""),
    "EXT_shader_atomic_float_min_max": ("EXT_shader_atomic_float2", ""),
    "KHR_maximal_reconvergence": ("KHR_shader_maximal_reconvergence", "shaderMaximalReconvergence"),
    "KHR_non_semantic_info": ("KHR_shader_non_semantic_info", ""),
    "KHR_relaxed_extended_instruction": ("KHR_shader_relaxed_extended_instruction", "shaderRelaxedExtendedInstruction"),
    "KHR_subgroup_uniform_control_flow": (
        "KHR_shader_subgroup_uniform_control_flow",
        "shaderSubgroupUniformControlFlow",
    ),
    "EXT_shader_subgroup_partitioned": ("EXT_shader_subgroup_partitioned", "shaderSubgroupPartitioned"),
}
