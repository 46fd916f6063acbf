#version 460
// Unusual, but all allowed.
layout(local_size_x = 2) in;
const uint WIDTH = gl_WorkGroupSize.x;
layout(LOCAL_SIZE_X = 2, local_size_y = 1) in;
layout(row_major, std140) buffer;
layout(binding = 0) buffer Data { layout(offset = 64) mat2x3 m; layout(offset = 0) float grown[]; int i; };
layout(binding = 1, std430) buffer Out { float results[]; } outs[];
const struct Pair { int a; float b; } PAIRS[] = {{1, 2}, Pair(3, 4.0),};
struct { int length; } nameless;
float completed[];
float completed[] = {1, 2, 3};
int first = i + 1;
float sin(int x) { return float(x); }
float[2] both(void) { return float[](sin(1), sin(1.0)); }
void unnamed(int, const in highp float);
void unnamed(int a, const float) { nameless.length = a; }
void swap(inout vec2 v, out double d) { v = v.yx; d = v.x; }
void main() {
    int;
    int Data = 010 + 0xF, int8_t = Data, i = i + int8_t;
    Pair Pair = PAIRS[i & 1];
    float grid[][2] = {both(void), {Pair.b, completed[first]}}, exact;
    precise exact;
    exact = grid[1][i] * grown[2] + m[1].z;
    vec4 v = exact.xxxx;
    double d;
    swap(v.wx, d);
    unnamed(grid.length(), v.zz[i]);
    while (bool more = i-- > 0) { if (more == (grid[0] == both())) break; }
    switch (WIDTH) {}
    outs[1].results[nameless.length] = float(d) + v.xxy.z;
}
// flags: -Wno-portability
