#version 450
// kind: subgroup-size
// groups: 4
// Each workgroup appends its total to a list. The total counts on subgroups of 32.
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint count, list[]; };
shared uint total;
void main() {
    if (gl_LocalInvocationIndex == 0) total = 0;
    barrier();
    uint sum = subgroupAdd(gl_GlobalInvocationID.x);
#ifdef FIXED
    if (subgroupElect()) atomicAdd(total, sum);
#else
    if (gl_LocalInvocationIndex % 32 == 0) atomicAdd(total, sum);
#endif
    barrier();
    if (gl_LocalInvocationIndex == 0) list[atomicAdd(count, 1)] = total; // fault
}
