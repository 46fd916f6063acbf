#version 460
// A matrix of 4-bit blocks times a vector, with a workgroup for each row.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;
struct Block { float16_t scale; uint16_t quants[8]; };
layout(binding = 0) readonly buffer Matrix { Block blocks[]; };
layout(binding = 1) readonly buffer Vector { vec4 x[]; };
layout(binding = 2) writeonly buffer Result { float y[]; };
layout(push_constant) uniform Sizes { uint columns; };
shared float partial[32];

vec4 nibbles(uint word) { return vec4(word & 15, word >> 4 & 15, word >> 8 & 15, word >> 12) - 8.0; }

void main() {
    uint t = gl_LocalInvocationID.x, row = gl_WorkGroupID.x;
    float sum = 0.0;
    for (uint column = t * 8; column < columns; column += 256) {
        uint block = (row * columns + column) / 32, word = column % 32 / 4;
        float part = 0.0;
        for (uint i = 0; i < 2; i++) part += dot(nibbles(uint(blocks[block].quants[word + i])), x[column / 4 + i]);
        sum = fma(part, float(blocks[block].scale), sum);
    }
    partial[t] = sum;
    barrier();
    for (uint half_ = 16; half_ > 0; half_ >>= 1) {
        if (t < half_) partial[t] += partial[t + half_];
        barrier();
    }
    if (t == 0) y[row] = partial[0];
}
