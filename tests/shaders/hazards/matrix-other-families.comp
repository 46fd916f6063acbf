// The NV matrices and the QCOM conversions have the same rules.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_NV_cooperative_matrix : require
#extension GL_QCOM_cooperative_matrix_conversion : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { uint n; bool flag; };
void main() {
    fcoopmatNV<32, gl_ScopeSubgroup, 16, 2> old;
    coopMatLoadNV(old, data, 2, 2, false);
    coopMatLoadNV(old, data, 2, 16, true); // warning: alignment
    coopMatStoreNV(old, data, gl_LocalInvocationIndex * 4, 16, true); // warning: varying-argument
    coopmat<float, gl_ScopeSubgroup, 64, 8, gl_MatrixUseA> m;
    float row[8];
    row[0] = data[gl_LocalInvocationIndex];
    vectorToCoopmatQCOM(row, m);
    if (subgroupElect()) vectorToCoopmatQCOM(row, m); // warning: divergence
    if (subgroupElect()) coopmatToVectorQCOM(m, row); // warning: divergence
}
