#version 460
#extension GL_EXT_ray_tracing : require
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(location = 0) rayPayloadEXT vec3 colour;
layout(location = 1) rayPayloadEXT bool isShadowed;
layout(location = 2) rayPayloadEXT int untouched;
layout(location = 0) callableDataEXT float forgotten;
layout(location = 1) callableDataEXT float called;
void main() {
    isShadowed = true;
    traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(0), 0, vec3(1), 9, 1);
    called = 1.0;
    executeCallableEXT(0, 1);
    forgotten = called; // warning: unused-payload
    colour.x = isShadowed ? 0.0 : 1.0; // warning: unused-payload
}
