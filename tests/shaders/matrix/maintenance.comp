#version 460
#extension GL_EXT_cooperative_matrix_maintenance1 : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint data[]; };
#define MATRIX(T, rows, columns, use) coopmat<T, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
int larger(const in int a, const in int b) { return max(a, b); }
void main() {
    MATRIX(int, 16, 8, Accumulator) sums = MATRIX(int, 16, 8, Accumulator)(MATRIX(uint, 16, 8, A)(1));
    coopMatReduceEXT(sums, sums, gl_CooperativeMatrixReduceRowEXT, larger);
    MATRIX(float, 8, 16, A) turned;
    coopMatTransposeEXT(turned, sums);
    data[gl_LocalInvocationIndex] = coopMatGetCoordinateEXT(turned, 0).y;
}
// expect: OpCapability CooperativeMatrixConversionsEXT
// expect: OpExtension "SPV_EXT_cooperative_matrix_maintenance1"
// expect: OpDecorate (%\w+) CooperativeMatrixTransposeEXT\n[\s\S]*\1 = OpConvertSToF
// expect-not: SPV_NV_cooperative_matrix2
// flags: -Wno-portability
