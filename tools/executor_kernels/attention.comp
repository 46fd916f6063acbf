#version 460
// Scalar flash attention with heads of 32. Each invocation has a query, and keys and values go through shared memory.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Q { vec4 q[]; };
layout(binding = 1) readonly buffer K { vec4 k[]; };
layout(binding = 2) readonly buffer V { vec4 v[]; };
layout(binding = 3) writeonly buffer O { vec4 o[]; };
layout(push_constant) uniform Sizes { uint keys; };
const uint D = 8, TILE = 16;
shared vec4 keyTile[TILE * D], valueTile[TILE * D];

void main() {
    uint row = gl_GlobalInvocationID.x;
    vec4 query[D], sum[D];
    for (uint d = 0; d < D; d++) {
        query[d] = q[row * D + d] * 0.177;
        sum[d] = vec4(0.0);
    }
    float highest = -1e30, total = 0.0;
    for (uint first = 0; first < keys; first += TILE) {
        for (uint i = gl_LocalInvocationIndex; i < TILE * D; i += 64) {
            keyTile[i] = k[first * D + i];
            valueTile[i] = v[first * D + i];
        }
        barrier();
        for (uint j = 0; j < TILE; j++) {
            float score = 0.0;
            for (uint d = 0; d < D; d++) score += dot(query[d], keyTile[j * D + d]);
            float higher = max(highest, score), scale = exp(highest - higher), weight = exp(score - higher);
            for (uint d = 0; d < D; d++) sum[d] = sum[d] * scale + valueTile[j * D + d] * weight;
            total = total * scale + weight;
            highest = higher;
        }
        barrier();
    }
    for (uint d = 0; d < D; d++) o[row * D + d] = sum[d] / total;
}
