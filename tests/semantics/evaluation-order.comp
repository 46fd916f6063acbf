#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "check.glsl"

int trace, global;
int mark(int digit) { trace = trace * 10 + digit; return digit; }
bool marks(int digit, bool result) { mark(digit); return result; }
void touch(int digit) { mark(digit); }
int traced() { int was = trace; trace = 0; return was; }
int[3] table() { mark(1); return int[](4, 5, 6); }
int three(int a, int b, int c) { return a * 100 + b * 10 + c; }

void indices() {
    int i = 0, a[4] = {1, 2, 3, 4};
    a[i++] += 10;               CHECK(i == 1 && a == int[](11, 2, 3, 4));
    a[i++] *= i;                CHECK(i == 2 && a[1] == 4);
    a[i] = i++;                 CHECK(i == 3 && a[2] == 2 && a[3] == 4);
    a[--i]--;                   CHECK(i == 2 && a[2] == 1);
    a[i--] -= a[i--];           CHECK(i == 0 && a[2] == -3);
    a[i++] = a[i++] = 7;        CHECK(i == 2 && a == int[](7, 7, -3, 4));
    ivec3 v[2] = {ivec3(1, 2, 3), ivec3(4, 5, 6)};
    i = 0;
    v[i++].zx += ivec2(10, 20); CHECK(i == 1 && v[0] == ivec3(21, 2, 13));
    v[i--].zy[i++] <<= 2;       CHECK(i == 1 && v[1] == ivec3(4, 5, 24));
    CHECK(v[i--].yx++ == ivec2(5, 4) && i == 0 && v[1] == ivec3(5, 6, 24));
    v[0].xyz = v[0].zxy;        CHECK(v[0] == ivec3(13, 21, 2));
    v[0].zyx.yx = v[0].xy;      CHECK(v[0] == ivec3(13, 13, 21));
    CHECK(table()[mark(2)] == 6 && traced() == 12);
    CHECK(a[mark(1)].x == 7 && v[mark(1)].length() == 3 && traced() == 1);
}

void operands() {
    int x = 1;
    CHECK(three(x, x = 2, x) == 122);
    CHECK(x + (x = 5) + x == 12);
    CHECK(ivec3(x++, x++, x) == ivec3(5, 6, 7));
    CHECK(mix(mark(1), mark(2), marks(3, true)) == 2 && traced() == 123);
    CHECK(mix(x, x = 9, false) == 7);
    CHECK(mark(1) * mat2(mark(2)) == mat2(2) && traced() == 12);
    CHECK(mark(1) - mat2(mark(2)) == mat2(-1, 1, 1, -1) && traced() == 12);
    CHECK(mark(2) * vec2(mark(1)) == vec2(2) && traced() == 21);
    CHECK(step(mark(1), vec2(mark(2))) == vec2(1) && traced() == 12);
    CHECK(vec2(vec3(mark(1), mark(2), mark(3))).x == 1 && traced() == 123);
    CHECK(mat2(mat3(mark(1), 0, 0, 0, 1, 0, 0, 0, mark(2))) == mat2(1) && traced() == 12);
    CHECK(int[](mark(1), mark(2)) != int[](mark(3), mark(4)) && traced() == 1234);
    CHECK(mark(3).xxx == ivec3(3) && traced() == 3);
    CHECK((mark(1), mark(2), 7) == 7 && traced() == 12);
}

void skipped() {
    int x = 0, y = 0;
    CHECK(!(marks(1, false) && marks(2, true)) && traced() == 1);
    CHECK((marks(1, true) || marks(2, true)) && traced() == 1);
    CHECK((marks(1, true) ^^ marks(2, false)) && traced() == 12);
    CHECK((marks(1, false) || marks(2, true) && marks(3, false) || marks(4, true)) && traced() == 1234);
    CHECK((marks(1, true) && false) == false && (marks(2, false) || true) && traced() == 12);
    CHECK((false && marks(1, true)) == false && (true || marks(2, true)) && traced() == 0);
    CHECK(++x == 1 && x == 1);
    CHECK((x++ == 1 ? x : -1) == 2);
    CHECK((x == 2 ? y++ : x++) == 0 && x == 2 && y == 1);
    CHECK((marks(1, false) ? mark(2) : marks(3, true) ? mark(4) : mark(5)) == 4 && traced() == 134);
    x == 2 ? touch(1) : touch(2);
    false ? touch(3) : touch(4);
    CHECK(traced() == 14);
    y = 0;
    CHECK((y != 0 ? 7 / y : 3) == 3 && !(y != 0 && 7 % y == 0));
}

void set(out int a, out int b) { a = 1; b = 2; }
int add(inout int total, int term) { total += term; total += term; return total; }
void isolated(inout int x) { x = 5; CHECK(global == 1); global = 7; CHECK(x == 5); }
void swap(inout ivec2 v) { v = v.yx; }
void narrow(out int16_t a, out vec2 b) { a = -3s; b = vec2(0.5, 2); }
int consume(int x) { x *= 2; return x; }
bool early(out int x, bool leave) { x = 1; if (leave) return true; x = 2; return false; }

void arguments() {
    int i = 0, a[3] = {0, 0, 0};
    set(i, a[i]);               CHECK(i == 1 && a == int[](2, 0, 0));
    set(a[i], i);               CHECK(i == 2 && a == int[](2, 1, 0));
    set(a[i--], a[i--]);        CHECK(i == 0 && a == int[](2, 2, 1));
    i = 3;
    CHECK(add(i, i) == 9 && i == 9);
    CHECK(add(i, i = 1) == 11 && i == 11);
    CHECK(i + add(i, 1) + i == 37);
    i = 0;
    a[i] = add(i, 1);           CHECK(a == int[](2, 2, 1) && i == 2);
    global = 1;
    isolated(global);           CHECK(global == 5);
    ivec4 v = ivec4(1, 2, 3, 4);
    swap(v.wy);                 CHECK(v == ivec4(1, 4, 3, 2));
    float wide; dvec3 d = dvec3(9);
    narrow(wide, d.zx);         CHECK(wide == -3 && d == dvec3(2, 9, 0.5));
    int kept = 4;
    CHECK(consume(kept) == 8 && kept == 4);
    CHECK(early(i, true) && i == 1);
}

void built_in_results() {
    uint i = 2u, u[3] = {7u, 7u, 7u};
    umulExtended(0x80000000u, 2u, u[i], i);     CHECK(i == 0u && u == uint[](7u, 7u, 1u));
    umulExtended(0x80000000u, 2u, i, u[i]);     CHECK(i == 1u && u == uint[](0u, 7u, 1u));
    CHECK(uaddCarry(i, ~0u, u[i++]) == 0u && i == 2u && u[1] == 1u);
    vec3 v = vec3(1.5, 2.25, 0);
    CHECK(modf(v.xy, v.zy) == vec2(0.5, 0.25) && v == vec3(1.5, 2, 1));
    float exponent;
    CHECK(frexp(v.y, exponent) == 0.5 && exponent == 2);
}

void checks() { trace = 0; indices(); operands(); skipped(); arguments(); built_in_results(); }
