#version 450
// D = A × B + C on one 16×16×32 tile of GL_NV_integer_cooperative_matrix, signed or unsigned.
#extension GL_NV_cooperative_matrix : require
#extension GL_NV_integer_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#pragma use_vulkan_memory_model

#ifdef UNSIGNED
#define Matrix ucoopmatNV
#define Narrow uint8_t
#define Wide uint
#else
#define Matrix icoopmatNV
#define Narrow int8_t
#define Wide int
#endif

layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer A { Narrow a[]; };
layout(binding = 1) readonly buffer B { Narrow b[]; };
layout(binding = 2) buffer C { Wide c[]; };

void main() {
    Matrix<8, gl_ScopeSubgroup, 16, 32> tileA;
    Matrix<8, gl_ScopeSubgroup, 32, 16> tileB;
    Matrix<32, gl_ScopeSubgroup, 16, 16> sum;
    coopMatLoadNV(tileA, a, 0, 32, false);
    coopMatLoadNV(tileB, b, 0, 32, true);
    coopMatLoadNV(sum, c, 0, 16, false);
    sum = coopMatMulAddNV(tileA, tileB, sum);
    coopMatStoreNV(sum, c, 0, 16, false);
}
