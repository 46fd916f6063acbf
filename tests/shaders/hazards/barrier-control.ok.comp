// Each of these barriers is reached by all, or may well be.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { uint n; bool flag; };
layout(constant_id = 0) const uint LIMIT = 16;
layout(constant_id = 1) const bool SHARES = true;
shared uint votes[64];
void main() {
    uint tid = gl_LocalInvocationID.x;
    if (tid < 64) barrier();
    if (tid / 64 == 0) barrier();
    if (gl_LocalInvocationID.y == 0) barrier();
    if (tid < LIMIT) barrier();
    if (gl_GlobalInvocationID.x / 64 == n) barrier();
    if (gl_GlobalInvocationID.x - tid == 0) barrier();
    if (data[gl_WorkGroupID.x] > 0.0) barrier();
    if (votes[tid] > 0) barrier();
    if (subgroupAny(tid == n)) barrier();
    if (gl_SubgroupID == 0) controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, 0, 0);
    if (tid == 0) subgroupBarrier();
    for (uint i = tid; i < 256; i += 64) barrier();
    for (uint i = tid; i < n * 64; i += 64) barrier();
    for (uint i = n + tid; i < n + 256; i += 64) barrier();
    if (gl_GlobalInvocationID.x < 1024) barrier();
    if (gl_GlobalInvocationID.x <= 1023) barrier();
    if (gl_GlobalInvocationID.x < LIMIT) barrier();
    if (gl_GlobalInvocationID.x < n * LIMIT) barrier();
    if (gl_GlobalInvocationID.x < (gl_WorkGroupID.x + 1) * 64) barrier();
    for (uint i = 0; i < n; i++) {
        for (uint j = 0; j < 4; j++) {
            if (j == tid) break;
        }
        switch (tid) {
        case 0: data[i] = 0; break;
        }
        barrier();
        if (tid > 3) continue;
        data[tid] = 1;
    }
    uint reused = tid;
    data[reused] = 0;
    reused = n;
    if (reused == 0) barrier();
    uvec2 pair = uvec2(tid, n);
    if (pair.y == 0) barrier();
    if (!SHARES && tid != 0) return;
    if (SHARES) barrier();
    if (gl_GlobalInvocationID.x >= n * 128) return;
    barrier();
}
