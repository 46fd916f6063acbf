#version 450
// D = A × B for row-major matrices of any size: A is m×k, B is k×n, and D is m×n.
// A whole workgroup holds each tile, and the tensor layouts see to the edges: a load past one gives zeros, and a store
// past one is dropped. Dispatch (⌈n / TN⌉, ⌈m / TM⌉) workgroups.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_NV_cooperative_matrix2 : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

// Any multiples of the granularity that the device lists for this workgroup size.
layout(constant_id = 0) const uint TM = 64;
layout(constant_id = 1) const uint TN = 64;
layout(constant_id = 2) const uint TK = 32;
layout(local_size_x = 128) in;

layout(binding = 0) readonly buffer BufA { float16_t a[]; };
layout(binding = 1) readonly buffer BufB { float16_t b[]; };
layout(binding = 2) writeonly buffer BufD { float d[]; };
layout(push_constant) uniform Sizes { uint m, n, k; };

#define Layout tensorLayoutNV<2, gl_CooperativeMatrixClampModeConstantNV>

Layout rowMajor(uint rows, uint columns) {
    Layout empty = createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV);
    return setTensorLayoutDimensionNV(empty, rows, columns);
}

void main() {
    uint row = gl_WorkGroupID.y * TM;
    uint column = gl_WorkGroupID.x * TN;
    Layout layoutA = rowMajor(m, k);
    Layout layoutB = rowMajor(k, n);

    coopmat<float, gl_ScopeWorkgroup, TM, TN, gl_MatrixUseAccumulator> sum =
        coopmat<float, gl_ScopeWorkgroup, TM, TN, gl_MatrixUseAccumulator>(0.0);

    for (uint i = 0; i < k; i += TK) {
        coopmat<float16_t, gl_ScopeWorkgroup, TM, TK, gl_MatrixUseA> tileA;
        coopmat<float16_t, gl_ScopeWorkgroup, TK, TN, gl_MatrixUseB> tileB;
        coopMatLoadTensorNV(tileA, a, 0, sliceTensorLayoutNV(layoutA, row, TM, i, TK));
        coopMatLoadTensorNV(tileB, b, 0, sliceTensorLayoutNV(layoutB, i, TK, column, TN));
        sum = coopMatMulAdd(tileA, tileB, sum);
    }
    coopMatStoreTensorNV(sum, d, 0, sliceTensorLayoutNV(rowMajor(m, n), row, TM, column, TN));
}
