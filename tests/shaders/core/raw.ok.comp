#version 460
#extension GL_EXT_spirv_intrinsics : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { float result; };
void halve(spirv_by_reference float x) { x *= 0.5; }
void main() {
    halve(result);
}
