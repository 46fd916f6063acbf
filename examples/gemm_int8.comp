#version 450
// D = A × Wᵀ in integers, as a quantized linear layer has it: A is m×k, the weights W are n×k, and D is m×n.
// Each workgroup is one subgroup and makes 2×2 tiles, so that every tile loaded is used twice:
// dispatch (n / (2 TN), m / (2 TM)) workgroups. The matrices are passed by address, not bound.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require

// A shape that the device lists, with TK dividing k: 16×16×32 on NVIDIA, 8×8×8 on lavapipe.
layout(constant_id = 0) const uint TM = 16;
layout(constant_id = 1) const uint TN = 16;
layout(constant_id = 2) const uint TK = 32;
// The device's subgroup size.
layout(local_size_x = 32, local_size_x_id = 3) in;

layout(buffer_reference) readonly buffer Bytes { int8_t values[]; };
layout(buffer_reference) writeonly buffer Sums { int values[]; };
layout(push_constant) uniform Arguments {
    Bytes a;
    Bytes w;
    Sums d;
    uint n;
    uint k;
};

#define Accumulator coopmat<int, gl_ScopeSubgroup, TM, TN, gl_MatrixUseAccumulator>

void main() {
    uint row = gl_WorkGroupID.y * 2 * TM;
    uint column = gl_WorkGroupID.x * 2 * TN;

    coopmat<int8_t, gl_ScopeSubgroup, TM, TK, gl_MatrixUseA> tilesA[2];
    coopmat<int8_t, gl_ScopeSubgroup, TK, TN, gl_MatrixUseB> tilesW[2];
    Accumulator sums[2][2] = {{Accumulator(0), Accumulator(0)}, {Accumulator(0), Accumulator(0)}};

    for (uint i = 0; i < k; i += TK) {
        [[unroll]] for (uint t = 0; t < 2; t++) {
            coopMatLoad(tilesA[t], a.values, (row + t * TM) * k + i, k, gl_CooperativeMatrixLayoutRowMajor);
            // Reading the rows of W as columns transposes it.
            coopMatLoad(tilesW[t], w.values, (column + t * TN) * k + i, k, gl_CooperativeMatrixLayoutColumnMajor);
        }
        [[unroll]] for (uint y = 0; y < 2; y++) {
            [[unroll]] for (uint x = 0; x < 2; x++) {
                sums[y][x] = coopMatMulAdd(tilesA[y], tilesW[x], sums[y][x]);
            }
        }
    }

    [[unroll]] for (uint y = 0; y < 2; y++) {
        [[unroll]] for (uint x = 0; x < 2; x++) {
            uint corner = (row + y * TM) * n + column + x * TN;
            coopMatStore(sums[y][x], d.values, corner, n, gl_CooperativeMatrixLayoutRowMajor);
        }
    }
}
