#version 450
#extension GL_EXT_shader_8bit_storage : require
// expect: OpCapability StorageBuffer8BitAccess
// expect-not: OpCapability Int8
layout(binding = 0) buffer Bytes { uint8_t bytes[]; };
void main() { bytes[0] = uint8_t(uint(bytes[1]) + 1u); }
