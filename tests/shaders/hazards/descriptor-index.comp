#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) buffer Parts { float values[]; } parts[];
layout(binding = 1, r32f) uniform image2D layers[8];
void main() {
    parts[gl_GlobalInvocationID.x].values[0] = 1.0; // warning: nonuniform
    imageStore(layers[gl_LocalInvocationID.y], ivec2(0), vec4(1)); // warning: nonuniform
    parts[gl_WorkGroupID.x].values[gl_LocalInvocationIndex] = 1.0;
    parts[gl_GlobalInvocationID.z].values[0] = parts[gl_SubgroupID].values[1];
    parts[nonuniformEXT(gl_LocalInvocationIndex)].values[0] = 1.0;
}
