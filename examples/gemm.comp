#version 450
// D = A × B for square row-major matrices, multiplied in half precision and accumulated in single precision.
// Each workgroup is one subgroup and makes one TM×TN tile: dispatch (n / TN, n / TM) workgroups.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

// A shape that the device lists, with each side dividing n: 16×16×16 on NVIDIA, 8×8×8 on lavapipe.
layout(constant_id = 0) const uint TM = 16;
layout(constant_id = 1) const uint TN = 16;
layout(constant_id = 2) const uint TK = 16;
// The device's subgroup size.
layout(local_size_x = 32, local_size_x_id = 3) in;

layout(binding = 0) readonly buffer BufA { float16_t a[]; };
layout(binding = 1) readonly buffer BufB { float16_t b[]; };
layout(binding = 2) writeonly buffer BufD { float d[]; };
layout(push_constant) uniform Sizes { uint n; };

void main() {
    uint row = gl_WorkGroupID.y * TM;
    uint column = gl_WorkGroupID.x * TN;

    coopmat<float16_t, gl_ScopeSubgroup, TM, TK, gl_MatrixUseA> tileA;
    coopmat<float16_t, gl_ScopeSubgroup, TK, TN, gl_MatrixUseB> tileB;
    coopmat<float, gl_ScopeSubgroup, TM, TN, gl_MatrixUseAccumulator> sum =
        coopmat<float, gl_ScopeSubgroup, TM, TN, gl_MatrixUseAccumulator>(0.0);

    for (uint i = 0; i < n; i += TK) {
        coopMatLoad(tileA, a, row * n + i, n, gl_CooperativeMatrixLayoutRowMajor);
        coopMatLoad(tileB, b, i * n + column, n, gl_CooperativeMatrixLayoutRowMajor);
        sum = coopMatMulAdd(tileA, tileB, sum);
    }
    coopMatStore(sum, d, row * n + column, n, gl_CooperativeMatrixLayoutRowMajor);
}
