#version 450
// Causal attention with KHR cooperative matrices: O = softmax(Q × Kᵀ / √D) × V, where a query sees no later key.
// Q, K and V are halves and O is floats, each of shape (heads, n, D). Each subgroup takes TILE queries, and goes
// through the keys KEYS at a time with a running softmax.
// Dispatch (n / ROWS, heads) workgroups; ROWS and KEYS must divide n.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

// The device's tile and subgroup size: 16 and 32 on NVIDIA, 8 and 8 on lavapipe.
layout(constant_id = 0) const uint TILE = 16;
layout(constant_id = 1) const uint SUBGROUP_SIZE = 32;
layout(local_size_x = 128, local_size_x_id = 2) in;
layout(constant_id = 3) const uint D = 64;
layout(constant_id = 4) const uint KEYS = 32;
// Elements after each row of the shared arrays, which put neighbouring rows into different banks.
layout(constant_id = 5) const uint KEY_GAP = 1;
layout(constant_id = 6) const uint SCORE_GAP = 2;
layout(constant_id = 7) const uint WEIGHT_GAP = 2;

layout(binding = 0) readonly buffer Q { float16_t q[]; };
layout(binding = 1) readonly buffer K { uvec4 k[]; };
layout(binding = 2) readonly buffer V { uvec4 v[]; };
layout(binding = 3) writeonly buffer O { float o[]; };
layout(push_constant) uniform Sizes { uint n; };

const uint ROWS = gl_WorkGroupSize.x / SUBGROUP_SIZE * TILE;  // the workgroup's queries
const uint SHARERS = SUBGROUP_SIZE / TILE;                    // the invocations that share a row of scores
const uint KEY_STRIDE = D / 8 + KEY_GAP;
const uint SCORE_STRIDE = KEYS / 4 + SCORE_GAP;
const uint WEIGHT_STRIDE = KEYS / 4 + WEIGHT_GAP;

shared uvec4 keys[KEYS * KEY_STRIDE];
shared uvec4 values[KEYS * KEY_STRIDE];
shared vec4 scores[ROWS * SCORE_STRIDE];
shared f16vec4 weights[ROWS * WEIGHT_STRIDE];
shared float factors[ROWS];

#define Operand(use) coopmat<float16_t, gl_ScopeSubgroup, TILE, TILE, use>
#define Accumulator coopmat<float, gl_ScopeSubgroup, TILE, TILE, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor

void main() {
    uint head = gl_WorkGroupID.y * n;  // its first row
    uint first = gl_WorkGroupID.x * ROWS;
    uint top = gl_SubgroupID * TILE;
    uint row = top + gl_SubgroupInvocationID / SHARERS;
    uint part = gl_SubgroupInvocationID % SHARERS;

    Operand(gl_MatrixUseA) queries[D / TILE];
    Accumulator sums[D / TILE];
    [[unroll]] for (uint d = 0; d < D / TILE; d++) {
        coopMatLoad(queries[d], q, (head + first + top) * D + d * TILE, D, BY_ROWS);
        sums[d] = Accumulator(0.0);
    }
    float highest = -1e30, total = 0.0;

    for (uint key = 0; key < first + ROWS; key += KEYS) {
        barrier();  // everyone has done with the last keys
        for (uint i = gl_LocalInvocationIndex; i < KEYS * D / 8; i += gl_WorkGroupSize.x) {
            uint place = i / (D / 8) * KEY_STRIDE + i % (D / 8);
            keys[place] = k[(head + key) * (D / 8) + i];
            values[place] = v[(head + key) * (D / 8) + i];
        }
        barrier();

        [[unroll]] for (uint x = 0; x < KEYS; x += TILE) {
            Accumulator s = Accumulator(0.0);
            [[unroll]] for (uint d = 0; d < D / TILE; d++) {
                Operand(gl_MatrixUseB) transposed;
                coopMatLoad(transposed, keys, x * KEY_STRIDE + d * TILE / 8, KEY_STRIDE, BY_COLUMNS);
                s = coopMatMulAdd(queries[d], transposed, s);
            }
            coopMatStore(s, scores, top * SCORE_STRIDE + x / 4, SCORE_STRIDE, BY_ROWS);
        }
        subgroupBarrier();

        vec4 own[KEYS / 4 / SHARERS];
        float higher = highest;
        [[unroll]] for (uint i = 0; i < own.length(); i++) {
            uint column = i * SHARERS + part;
            bvec4 seen = lessThanEqual(key + column * 4 + uvec4(0, 1, 2, 3), uvec4(first + row));
            own[i] = mix(vec4(-1e30), scores[row * SCORE_STRIDE + column] * inversesqrt(float(D)), seen);
            higher = max(higher, max(max(own[i].x, own[i].y), max(own[i].z, own[i].w)));
        }
        [[unroll]] for (uint other = 1; other < SHARERS; other *= 2) {
            higher = max(higher, subgroupShuffleXor(higher, other));
        }
        float factor = exp(highest - higher);  // for all that was summed under the old maximum
        highest = higher;
        total *= factor;
        [[unroll]] for (uint i = 0; i < own.length(); i++) {
            vec4 weight = exp(own[i] - highest);
            weights[row * WEIGHT_STRIDE + i * SHARERS + part] = f16vec4(weight);
            total += dot(weight, vec4(1.0));
        }
        if (part == 0) factors[row] = factor;
        subgroupBarrier();

        // With a stride of 0, every column is the same: the factor of each row.
        Accumulator scale;
        coopMatLoad(scale, factors, top, 0, BY_COLUMNS);
        [[unroll]] for (uint d = 0; d < D / TILE; d++) sums[d] *= scale;
        [[unroll]] for (uint x = 0; x < KEYS; x += TILE) {
            Operand(gl_MatrixUseA) p;
            coopMatLoad(p, weights, top * WEIGHT_STRIDE + x / 4, WEIGHT_STRIDE, BY_ROWS);
            [[unroll]] for (uint d = 0; d < D / TILE; d++) {
                Operand(gl_MatrixUseB) value;
                coopMatLoad(value, values, x * KEY_STRIDE + d * TILE / 8, KEY_STRIDE, BY_ROWS);
                sums[d] = coopMatMulAdd(p, value, sums[d]);
            }
        }
    }

    [[unroll]] for (uint other = 1; other < SHARERS; other *= 2) total += subgroupShuffleXor(total, other);
    subgroupBarrier();
    if (part == 0) factors[row] = 1.0 / total;
    subgroupBarrier();
    Accumulator scale;
    coopMatLoad(scale, factors, top, 0, BY_COLUMNS);
    [[unroll]] for (uint d = 0; d < D / TILE; d++) {
        coopMatStore(sums[d] * scale, o, (head + first + top) * D + d * TILE, D, BY_ROWS);
    }
}
