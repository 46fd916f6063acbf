#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(binding = 0) buffer Data { uint64_t base; int64_t signedBase; uint pitch, row; int step; };
void keep(uint64_t address) { base = address; }
void main() {
    uint64_t offset = gl_GlobalInvocationID.x * pitch; // warning: narrow-product
    keep(row * pitch + 4u); // warning: narrow-product
    offset += base + row * 4096u; // warning: narrow-product
    signedBase += step * step; // warning: narrow-product
    offset |= 1u << row; // warning: narrow-product

    // These are cast, or are too small to overflow.
    offset += uint64_t(row) * pitch + uint64_t(row * pitch);
    offset += row * 16u + gl_LocalInvocationID.x * 1024u + (row & 255u) * (pitch % 16u);
    for (uint i = 0; i < 4; i++) offset += i * 4096u;
    offset |= 1u << (row & 31u);
    uint whole = row / pitch;
    offset += whole * pitch;
    base = offset;
}
