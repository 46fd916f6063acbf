#version 460
// A scalar product of square matrices. Each invocation keeps 8×4 results in an array, and a workgroup makes 64×64.
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Sizes { uint n; };
const uint TILE = 64, DEPTH = 16, ROWS = 8, COLUMNS = 4;
shared float left[TILE * (DEPTH + 1)], right[DEPTH * TILE];

void main() {
    uint t = gl_LocalInvocationIndex, row = t / 16 * ROWS, column = t % 16 * COLUMNS;
    uvec2 corner = gl_WorkGroupID.xy * TILE;
    float sums[ROWS * COLUMNS];
    for (uint i = 0; i < ROWS * COLUMNS; i++) sums[i] = 0.0;
    for (uint first = 0; first < n; first += DEPTH) {
        for (uint i = t; i < TILE * DEPTH; i += 128) {
            left[i / DEPTH * (DEPTH + 1) + i % DEPTH] = a[(corner.y + i / DEPTH) * n + first + i % DEPTH];
            right[i] = b[(first + i / TILE) * n + corner.x + i % TILE];
        }
        barrier();
        for (uint k = 0; k < DEPTH; k++) {
            float kept[COLUMNS];
            for (uint j = 0; j < COLUMNS; j++) kept[j] = right[k * TILE + column + j];
            for (uint i = 0; i < ROWS; i++) {
                float factor = left[(row + i) * (DEPTH + 1) + k];
                for (uint j = 0; j < COLUMNS; j++) sums[i * COLUMNS + j] = fma(factor, kept[j], sums[i * COLUMNS + j]);
            }
        }
        barrier();
    }
    for (uint i = 0; i < ROWS * COLUMNS; i++)
        c[(corner.y + row + i / COLUMNS) * n + corner.x + column + i % COLUMNS] = sums[i];
}
