// A whole array that is a value is beyond the storage capability.
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// expect: OpCapability Float16
layout(location = 0) in float16_t weights[2];
layout(location = 0) out float16_t copied[2];
void main() { copied = weights; }
