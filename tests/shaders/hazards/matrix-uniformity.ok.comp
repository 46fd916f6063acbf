// Each of these is the same throughout a subgroup of some size.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define ROWS gl_CooperativeMatrixLayoutRowMajor
layout(local_size_x = 32, local_size_y = 4) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { uint n; bool flag; };
layout(constant_id = 0) const uint WARP = 3;
void main() {
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
    uint tid = gl_LocalInvocationIndex;
    coopMatLoad(m, data, gl_SubgroupID * n, n, ROWS);
    coopMatLoad(m, data, tid / 32 * 256, 16, ROWS);
    coopMatLoad(m, data, (tid >> 3) * 256, 16, ROWS);
    coopMatLoad(m, data, (tid & ~31u) * 8, 16, ROWS);
    coopMatLoad(m, data, tid / WARP * 256, 16, ROWS);
    coopMatLoad(m, data, tid / gl_SubgroupSize * 256, 16, ROWS);
    coopMatLoad(m, data, tid * n - gl_SubgroupInvocationID * n, 16, ROWS);
    coopMatLoad(m, data, gl_GlobalInvocationID.x / 32 * 16 + gl_GlobalInvocationID.y * n, 16, ROWS);
    coopMatLoad(m, data, subgroupBroadcastFirst(tid) * 16, 16, ROWS);
    coopMatLoad(m, data, uint(data[gl_SubgroupID]), 16, ROWS);
    if (tid < 32) coopMatStore(m, data, 0, 16, ROWS);
    if (gl_LocalInvocationID.y == 1) coopMatStore(m, data, 0, 16, ROWS);
    if (gl_SubgroupInvocationID < gl_SubgroupSize) coopMatStore(m, data, 0, 16, ROWS);
    if (subgroupAll(data[tid] > 0)) coopMatStore(m, data, 0, 16, ROWS);
    for (uint tile = gl_SubgroupID; tile < 7; tile += gl_NumSubgroups) coopMatStore(m, data, tile * 256, 16, ROWS);
    if (gl_SubgroupID > 1) return;
    coopMatStore(m, data, 0, 16, ROWS);
}
