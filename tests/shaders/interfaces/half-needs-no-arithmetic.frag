// With the storage extension alone, a device need not compute with halves.
#version 460
#extension GL_EXT_shader_16bit_storage : require
layout(location = 0) in f16vec4 tint;
layout(location = 0) out f16vec4 colour;
void main() { colour = f16vec4(vec4(tint) * 0.5); }
// expect: OpCapability StorageInputOutput16
// expect-not: OpCapability Float16
// flags: -Wno-portability
