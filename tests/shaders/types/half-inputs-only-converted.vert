// Enabling 16-bit arithmetic does not make a shader need it.
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// expect: OpCapability StorageInputOutput16
// expect-not: OpCapability (Float16|Int16)
layout(location = 0) in f16vec4 position;
layout(location = 1) in uint16_t indices[2];
layout(location = 0) out f16vec4 copy;
void main() {
    gl_Position = vec4(position) * float(uint(indices[1]));
    copy = position;
}
