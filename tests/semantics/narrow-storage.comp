#version 460
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#include "check.glsl"

// These types can be stored and converted here, but have no arithmetic.
layout(binding = 1) buffer Narrow { f16vec4 halves; i16vec2 shorts; int8_t signed; uint8_t bytes[3]; };
layout(binding = 2) buffer Copy { f16vec4 halves; } copy;

void checks() {
    int i = 0;
    halves = f16vec4(vec4(0.1, 2049, -3, 4));
    halves.w = float16_t(7);
    copy.halves = halves;
    CHECK(vec4(copy.halves) == vec4(0.0999755859375, 2048, -3, 7) && int(halves.z) == -3);
    shorts = i16vec2(ivec2(70000, -1));
    CHECK(ivec2(shorts) == ivec2(4464, -1) && uint(shorts.y) == ~0u && float(shorts.y) == -1);
    signed = int8_t(200);
    bytes[i++] = uint8_t(-1);
    bytes[i++] = uint8_t(int(signed));
    CHECK(int(signed) == -56 && int(bytes[0]) == 255 && float(bytes[1]) == 200 && int(bytes[2]) == 0);
}
