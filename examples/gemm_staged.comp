#version 450
// D = A × Wᵀ at speed with KHR cooperative matrices: A is m×k, W is n×k, and D is m×n, all row-major.
// A workgroup makes a BM×BN block of D. It copies slices of A and W, BK wide, to shared memory, from where its
// subgroups multiply them, each into a WM×WN part of the block. Meanwhile the next slices are on their way.
// Dispatch (n / BN, m / BM) workgroups; BM, BN and BK must divide m, n and k.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

#ifndef ACCUMULATOR
#define ACCUMULATOR float
#endif

// A shape that the device lists: 16×16×16 on NVIDIA, 8×8×8 on lavapipe.
layout(constant_id = 0) const uint TM = 16;
layout(constant_id = 1) const uint TN = 16;
layout(constant_id = 2) const uint TK = 16;
// Best with one subgroup for each part. BM × BK and BN × BK must be multiples of 8 × this size.
layout(local_size_x = 128, local_size_x_id = 3) in;
layout(constant_id = 4) const uint BM = 128;
layout(constant_id = 5) const uint BN = 128;
// 32 fits every device. 64 needs 36 KiB of shared memory, and halves the barriers.
layout(constant_id = 6) const uint BK = 32;
layout(constant_id = 7) const uint WM = 64;
layout(constant_id = 8) const uint WN = 64;

// Memory moves in chunks of eight halves, the widest load there is.
layout(binding = 0) readonly buffer BufA { uvec4 a[]; };
layout(binding = 1) readonly buffer BufW { uvec4 w[]; };
layout(binding = 2) writeonly buffer BufD { float d[]; };
layout(push_constant) uniform Sizes { uint m, n, k; };

const uint CHUNKS = BK / 8;      // in a row of a slice
const uint STRIDE = CHUNKS + 1;  // the gap puts neighbouring rows into different banks
const uint ROWS_AT_ONCE = gl_WorkGroupSize.x / CHUNKS;
const uint LOADS_A = BM / ROWS_AT_ONCE;
const uint LOADS_W = BN / ROWS_AT_ONCE;
const uint PARTS = (BM / WM) * (BN / WN);
const uint TILES_M = WM / TM;
const uint TILES_N = WN / TN;

shared uvec4 sliceA[BM * STRIDE];
shared uvec4 sliceW[BN * STRIDE];

#define Accumulator(type) coopmat<type, gl_ScopeSubgroup, TM, TN, gl_MatrixUseAccumulator>

Accumulator(ACCUMULATOR) sums[TILES_M][TILES_N];
uvec4 nextA[LOADS_A];
uvec4 nextW[LOADS_W];

// Starts the loads of this invocation's chunks of a slice. Nothing waits for them until `stage`.
void fetch(uint slice) {
    uint row = gl_LocalInvocationIndex / CHUNKS;
    uint chunk = slice * CHUNKS + gl_LocalInvocationIndex % CHUNKS;
    [[unroll]] for (uint i = 0; i < LOADS_A; i++) {
        nextA[i] = a[(gl_WorkGroupID.y * BM + i * ROWS_AT_ONCE + row) * (k / 8) + chunk];
    }
    [[unroll]] for (uint i = 0; i < LOADS_W; i++) {
        nextW[i] = w[(gl_WorkGroupID.x * BN + i * ROWS_AT_ONCE + row) * (k / 8) + chunk];
    }
}

void stage() {
    uint place = gl_LocalInvocationIndex / CHUNKS * STRIDE + gl_LocalInvocationIndex % CHUNKS;
    [[unroll]] for (uint i = 0; i < LOADS_A; i++) {
        sliceA[i * ROWS_AT_ONCE * STRIDE + place] = nextA[i];
    }
    [[unroll]] for (uint i = 0; i < LOADS_W; i++) {
        sliceW[i * ROWS_AT_ONCE * STRIDE + place] = nextW[i];
    }
}

// `top` and `left` are the part's corner within the block.
void multiply(uint top, uint left) {
    [[unroll]] for (uint chunk = 0; chunk < CHUNKS; chunk += TK / 8) {
        coopmat<float16_t, gl_ScopeSubgroup, TK, TN, gl_MatrixUseB> tilesW[TILES_N];
        [[unroll]] for (uint x = 0; x < TILES_N; x++) {
            // Reading the rows of W as columns transposes it.
            uint start = (left + x * TN) * STRIDE + chunk;
            coopMatLoad(tilesW[x], sliceW, start, STRIDE, gl_CooperativeMatrixLayoutColumnMajor);
        }
        [[unroll]] for (uint y = 0; y < TILES_M; y++) {
            coopmat<float16_t, gl_ScopeSubgroup, TM, TK, gl_MatrixUseA> tileA;
            uint start = (top + y * TM) * STRIDE + chunk;
            coopMatLoad(tileA, sliceA, start, STRIDE, gl_CooperativeMatrixLayoutRowMajor);
            [[unroll]] for (uint x = 0; x < TILES_N; x++) {
                sums[y][x] = coopMatMulAdd(tileA, tilesW[x], sums[y][x]);
            }
        }
    }
}

void main() {
    // This loop runs once, unless the device has fewer subgroups in a workgroup than there are parts.
    for (uint first = 0; first < PARTS; first += gl_NumSubgroups) {
        uint part = first + gl_SubgroupID;
        uint top = part % PARTS / (BN / WN) * WM;
        uint left = part % (BN / WN) * WN;
        [[unroll]] for (uint i = 0; i < TILES_M * TILES_N; i++) {
            sums[i / TILES_N][i % TILES_N] = Accumulator(ACCUMULATOR)(0.0);
        }

        uint slices = k / BK;
        fetch(0);
        for (uint slice = 0; slice < slices; slice++) {
            stage();
            barrier();
            fetch(min(slice + 1, slices - 1));
            multiply(top, left);
            barrier();
        }

        if (part < PARTS) {
            uint corner = (gl_WorkGroupID.y * BM + top) * n + gl_WorkGroupID.x * BN + left;
            [[unroll]] for (uint i = 0; i < TILES_M * TILES_N; i++) {
                uint y = i / TILES_N, x = i % TILES_N;
                uint start = corner + y * TM * n + x * TN;
                coopMatStore(Accumulator(float)(sums[y][x]), d, start, n, gl_CooperativeMatrixLayoutRowMajor);
            }
        }
    }
}
