// With the storage extension alone, a choice is made among floats, and an array is copied by elements.
#version 450
#extension GL_EXT_shader_16bit_storage : require
// expect-not: OpCapability Float16
layout(location = 0) in f16vec4 a;
layout(location = 1) in f16vec4 b;
layout(location = 2) in float which;
layout(location = 3) in float16_t weights[2];
layout(location = 0) out f16vec4 chosen;
layout(location = 1) out float16_t copied[2];
layout(location = 3) out float16_t stored[2];
layout(binding = 0) readonly buffer Data { float16_t table[2]; };
void main() {
    chosen = which > 0.0 ? a : b;
    chosen.x = which > 1.0 ? a.y : b.y;
    copied = weights;
    stored = table;
}
// flags: -Wno-portability
