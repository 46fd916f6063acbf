#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
#include "check.glsl"

struct Inner { bool flag; mat2x3 m; bvec2 flags[2]; };
struct Outer { float16_t h; Inner inner[2]; u8vec3 bytes; };
struct Plain { float x; mat3x2 m[2]; };

// Each block has a twin at its binding, which shows where the bytes went.
layout(binding = 1, std140) buffer Padded { Outer outer; Plain plain; float list[2]; } padded;
layout(binding = 1) buffer PaddedWords { float words[]; } padded_as;
layout(binding = 2, std430, row_major) buffer Rows { Plain plain; Outer outer; layout(column_major) mat2 m; } rows;
layout(binding = 2) buffer RowWords { float words[]; } rows_as;
layout(binding = 3, scalar) buffer Packed { uint truth; Outer outer; Plain plain; float list[2]; vec3 tail[]; } tight;
layout(binding = 3) buffer Truth { bool truth; } tight_as;
shared Outer common_outer;

Outer made(float x) {
    Inner inner = Inner(true, mat2x3(x, 2, 3, 4, 5, 6), bvec2[](bvec2(true, false), bvec2(false, true)));
    return Outer(1.5hf, Inner[](inner, Inner(false, -inner.m, inner.flags)), u8vec3(1, 2, 255));
}
void negate(inout Inner inner) { inner.flag = !inner.flag; inner.m = -inner.m; }
void fill(out float list[2], out vec2 column, out bool flag) { list = float[](8, 9); column = vec2(20, 21); flag = true; }

void checks() {
    tight.outer = rows.outer = padded.outer = made(1);
    common_outer = tight.outer;
    CHECK(common_outer == made(1) && rows.outer == padded.outer && rows.outer != made(2));
    negate(rows.outer.inner[1]);
    CHECK(rows.outer.inner[1] == padded.outer.inner[0]);
    CHECK((tight_as.truth ? rows.outer : padded.outer).inner[1].flag == false);
    CHECK(padded_as.words[8] == 1 && padded_as.words[12] == 4 && floatBitsToUint(padded_as.words[4]) == 1u);

    padded.plain = Plain(7, mat3x2[](mat3x2(1, 2, 3, 4, 5, 6), mat3x2(0)));
    tight.plain = rows.plain = padded.plain;
    CHECK(tight.plain == padded.plain);
    CHECK(rows_as.words[4] == 1 && rows_as.words[5] == 3 && rows_as.words[8] == 2 && rows_as.words[10] == 6);
    for (int i = 0; i < 3; ++i) rows.plain.m[1][i].yx = rows.plain.m[0][2 - i];
    CHECK(rows.plain.m[1] == mat3x2(6, 5, 4, 3, 2, 1) && rows.plain.m[1][1][0] == 4);
    rows.plain.m[1] *= mat3(2);
    CHECK(rows_as.words[12] == 12 && rows_as.words[13] == 8);

    fill(padded.list, rows.plain.m[0][1], tight_as.truth);
    tight.list = padded.list;
    CHECK(tight.list == float[](8, 9) && rows_as.words[5] == 20 && rows_as.words[9] == 21 && tight.truth == 1u);
    tight.truth = 256u;  // any bit makes it true
    CHECK(tight_as.truth == true && int(tight_as.truth) == 1);
    CHECK(padded_as.words.length() == 1024 && tight.tail.length() == 328);
}
