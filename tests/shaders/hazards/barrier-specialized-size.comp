// A specialized workgroup has several invocations in a row, but nothing more is known.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 64, local_size_y = 4, local_size_x_id = 0, local_size_y_id = 1) in;
void main() {
    if (gl_LocalInvocationID.x == 0) barrier(); // warning
    if (gl_LocalInvocationID.x < 32) barrier();
    if (gl_LocalInvocationID.y == 0) barrier();
    if (gl_SubgroupID == 0) barrier();
}
