// One invocation cannot part from itself.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 1) in;
void main() {
    if (gl_LocalInvocationIndex == 0) barrier();
    if (subgroupElect()) barrier();
}
