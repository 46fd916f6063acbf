#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform accelerationStructureEXT scenes[2];
layout(binding = 1) readonly buffer Mesh { vec4 tint; } meshes[];
layout(location = 0) rayPayloadInEXT vec4 result;
void main() {
    result = meshes[gl_InstanceCustomIndexEXT].tint; // warning: nonuniform
    result += meshes[gl_LaunchIDEXT.z].tint;
    traceRayEXT(scenes[gl_PrimitiveID & 1], 0, 255, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0);
}
