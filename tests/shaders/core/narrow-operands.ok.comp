#version 460
#extension GL_EXT_bfloat16 : require
#extension GL_EXT_float_e2m1 : require
// A compound assignment converts a value that has no arithmetic to the type of its target.
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { vec2 total; bf16vec2 part; };
void main() {
    total += part;
    total *= part.x;
    total.x -= 1.5fe2m1;
}
