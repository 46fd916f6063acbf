#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "check.glsl"

// The test sets the constants 0 to 3 to -7, 200, true and 0.5.
layout(constant_id = 0) const int K = -1;
layout(constant_id = 1) const uint8_t BYTE = uint8_t(1);
layout(constant_id = 2) const bool ON = false;
layout(constant_id = 3) const float SCALE = 8.0;
layout(constant_id = 4) const uint LEFT = 3u;

const int QUOTIENT = K / 2, SHIFTED = K >> 1, CHOSEN = ON ? K : 0;
const uint WIDENED = BYTE, WRAPPED = uint(K) >> 28;
const int64_t LONG = int64_t(K) * int64_t(uint(K));
const int16_t SIGNED = int16_t(int8_t(BYTE));
const uint8_t CUT = uint8_t(uint(K)) + BYTE;
const ivec3 LANES = ivec3(K, 2, ON).zxy * 2;
const bool BOTH = ON && K < 0 && LANES.yz == ivec2(-14, 4);
const double WIDE = SCALE;
struct Pair { int k; vec2 v; };
const Pair PAIRS[2] = {Pair(K, vec2(SCALE)), Pair(0, vec2(1))};
int global = QUOTIENT;
shared int common_items[-K + LEFT];

layout(binding = 1) buffer Sized { int items[-K]; } sized;

int total(int items[-K]) {
    int sum = 0;
    for (int i = 0; i < items.length(); ++i) sum += items[i];
    return sum;
}

void checks() {
    CHECK(QUOTIENT == -3 && SHIFTED == -4 && CHOSEN == -7 && global == -3);
    CHECK(WIDENED == 200u && WRAPPED == 15u && LONG == -7l * 4294967289l && SIGNED == -56s && CUT == uint8_t(193));
    CHECK(LANES == ivec3(2, -14, 4) && BOTH && LANES[-K - 6] == -14);
    CHECK(WIDE == 0.5lf && SCALE * K == -3.5 && float(BYTE) == 200 && float(ON) == 1 && bool(SCALE));
    CHECK(abs(K) == 7 && min(K, 0) == -7 && floatBitsToUint(SCALE) == 0x3F000000u && mat2(SCALE)[1].y == 0.5);
    CHECK(PAIRS[0].k == -7 && PAIRS[K + 7].v.y == 0.5 && PAIRS[0] != PAIRS[1] && (ON ? PAIRS[0] : PAIRS[1]).k == -7);
    CHECK(common_items.length() == 10 && sized.items.length() == 7);
    if (!ON) CHECK(false);
    switch (K) { case -1: CHECK(false); }
    for (int i = 0; i < -K; ++i) sized.items[i] = i;
    CHECK(total(sized.items) == 21);
}
