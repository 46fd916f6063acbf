#version 460
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#include "check.glsl"

layout(local_size_x = 8) in;
layout(constant_id = 4) const int EDGE = 8;
#define Tile coopmat<float, gl_ScopeSubgroup, EDGE, EDGE, gl_MatrixUseAccumulator>
layout(binding = 1) coherent buffer Data { float data[4][64]; };

int trace;
float mark(int digit) { trace = trace * 10 + digit; return digit; }
void doubled(inout Tile total, Tile term) { total += term; total += term; }

void checks() {
    trace = 0;
    const Tile kept = mark(2) * Tile(mark(3));
    CHECK(trace == 23 && kept[0] == 6 && kept[kept.length() - 1] == 6);
    int i = 0;
    Tile tiles[2] = {Tile(1), kept}, before = tiles[0];
    tiles[i++] += tiles[i];         CHECK(i == 1 && tiles[0][0] == 7 && before[0] == 1);
    tiles[i--] *= float(i + 2);     CHECK(i == 0 && tiles[1][0] == 12);
    tiles[i++][i++]--;              CHECK(i == 2 && tiles[0][1] == 6 && tiles[0][0] == 7);
    doubled(before, before);        CHECK(before[0] == 3);
    i = 1;
    coopMatStore(tiles[i++], data[i++], 0, 8, gl_CooperativeMatrixLayoutRowMajor);
    memoryBarrierBuffer(); barrier();
    CHECK(i == 3 && data[2][63] == 12 && data[1][0] == 0);
    i = 0;
    coopMatLoad(tiles[i++], data[++i], i - 2, 8, gl_CooperativeMatrixLayoutRowMajor);
    CHECK(i == 2 && tiles[0][1] == 12);
}
