// A layout that is blocked by default needs the capability, though it may be specialized.
// expect: OpCapability CooperativeMatrixLayoutsARM
#version 460
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;
#define MATRIX(T, rows, columns, use) coopmat<T, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
layout(binding = 0) buffer Data { float data[]; };
layout(constant_id = 0) const int LAYOUT = gl_CooperativeMatrixLayoutRowBlockedInterleavedARM;
void main() {
    coopMatStore(MATRIX(float, 16, 16, A)(1.0), data, 0, 4, LAYOUT);
}
