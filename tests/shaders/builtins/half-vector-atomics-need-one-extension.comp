#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_NV_shader_atomic_fp16_vector : require
// expect-not: SPV_EXT
layout(binding = 0) buffer Data { f16vec2 sum, least; };
void main() { atomicAdd(sum, f16vec2(1)); atomicMin(least, f16vec2(1)); }
