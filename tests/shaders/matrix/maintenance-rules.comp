#version 460
#extension GL_EXT_cooperative_matrix_maintenance1 : require
layout(local_size_x = 32) in;
#define MATRIX(rows, columns, use) coopmat<float, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
float add(const in float a, const in float b) { return a + b; }
void main() {
    MATRIX(16, 8, A) a;
    MATRIX(16, 8, Accumulator) c;
    MATRIX(8, 16, Accumulator) d;
    MATRIX(8, 16, B) b;
    MATRIX(16, 8, B)(a); // error: only from or to `gl_MatrixUseAccumulator`
    coopMatTransposeEXT(d, c); // error: `gl_MatrixUseA` or `gl_MatrixUseB`
    coopMatTransposeEXT(b, a); // error: needs the use `gl_MatrixUseAccumulator`
    coopMatTransposeEXT(a, c); // error: `result` is 16×8, so `m` needs 8 rows, but has 16
    coopMatReduceEXT(d, c, gl_CooperativeMatrixReduceRowEXT, add); // error: `result` needs 16 rows
    coopMatReduceEXT(c, c, 5, add); // error: not a reduction
}
// flags: -Wno-portability
