#version 310 es
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(binding = 0) buffer Cell { int value; } cells[]; // error: an array of blocks without a size
layout(location = 0) out int64_t wide; // error: cannot be `int64_t`
void main() {}
// flags: -Wno-portability
