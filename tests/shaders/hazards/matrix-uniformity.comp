// A matrix needs its whole scope, with the same arguments.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_NV_cooperative_matrix2 : require
#define ROWS gl_CooperativeMatrixLayoutRowMajor
layout(local_size_x = 128) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { uint n; bool flag; };
layout(binding = 1) buffer Many { float values[]; } many[4];
coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
coopmat<float, gl_ScopeWorkgroup, 32, 32, gl_MatrixUseAccumulator> wide;
float add(const in float a, const in float b) { return a + b; }
void load(uint offset) {
    coopMatLoad(m, data, offset, 16, ROWS); // warning: `load` is called here
}
void main() {
    uint tid = gl_LocalInvocationID.x, lane = gl_SubgroupInvocationID;
    if (lane < 16) coopMatStore(m, data, 0, 16, ROWS); // warning: divergence
    if (tid < 20) coopMatStore(m, data, 0, 16, ROWS); // warning
    if (tid % 32 == 0) coopMatReduceNV(m, m, gl_CooperativeMatrixReduceRowNV, add); // warning
    if (gl_SubgroupID == 0) coopMatStore(wide, data, 0, 32, ROWS); // warning: whole workgroup
    coopMatLoad(wide, data, gl_SubgroupID * 1024, 32, ROWS); // warning: varying-argument
    coopMatLoad(m, data, tid * 16, 16, ROWS); // warning: the offset
    coopMatLoad(m, data, gl_WorkGroupID.x * n + tid * n, n, ROWS); // warning: the offset
    coopMatLoad(m, data, 0, 16 + 4 * lane, ROWS); // warning: the stride
    coopMatLoad(m, many[tid % 4].values, 0, 16, ROWS); // warning: the array
    tensorLayoutNV<2> whole = setTensorLayoutDimensionNV(createTensorLayoutNV(2), n, n);
    coopMatLoadTensorNV(m, data, 0, sliceTensorLayoutNV(whole, tid, 16, 0, 16)); // warning: the layout
    uint offset = 0;
    for (uint k = 0; k < n; k++) {
        coopMatLoad(m, data, offset, 16, ROWS); // warning: the offset
        offset += 4 * lane;
    }
    load(gl_SubgroupID * 256);
    load(lane * 256);
}
