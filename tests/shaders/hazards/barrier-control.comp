// Every kind of control flow can keep a part of the workgroup from a barrier.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { uint n; bool flag; };
shared uint counter;
void main() {
    uint tid = gl_LocalInvocationID.x;
    if (tid == 0) barrier(); // warning: `gl_LocalInvocationID` varies
    if (tid < 16) data[tid] = 0;
    else barrier(); // warning: divergence
    if (flag && gl_LocalInvocationIndex % 2 == 1) barrier(); // warning
    if (gl_GlobalInvocationID.x == 0) barrier(); // warning
    if (gl_WorkGroupID.x * 64 + tid == n) barrier(); // warning
    if (gl_SubgroupID == 0) barrier(); // warning
    if (data[tid] > 0.0) barrier(); // warning: different elements
    if (atomicAdd(counter, 1) == 0) barrier(); // warning: `atomicAdd`
    if (subgroupElect()) controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, 0, 0); // warning: whole subgroup
    for (uint i = 0; i < gl_SubgroupInvocationID; i++) barrier(); // warning
    for (uint i = tid; i < 200; i += 64) barrier(); // warning
    for (uint s = 64; s > 0; s >>= 1) {
        if (tid < s) barrier(); // warning
    }
    for (uint i = 0; i < n; i++) {
        barrier(); // warning
        if (tid == i) break;
    }
    for (uint i = 0; i < n; i++) {
        barrier();
        if (tid > 3) continue;
        barrier(); // warning
    }
    uint left = tid;
    do barrier(); // warning
    while (left-- > 0);
    switch (tid & 3) {
    case 0: data[0] = 1;
    case 1: barrier(); break; // warning: selector
    default: data[1] = 1;
    }
    tid == 1 ? barrier() : memoryBarrier(); // warning
    bool first = false;
    if (tid == 0) first = true;
    if (first) barrier(); // warning
    barrier();
    if (subgroupElect()) return;
    barrier(); // warning: `subgroupElect`
}
