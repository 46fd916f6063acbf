// Reductions, operations on each element, and transposes.
#version 460
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_NV_cooperative_matrix2 : require
layout(local_size_x = 32) in;
#define MATRIX(T, rows, columns, use) coopmat<T, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
layout(constant_id = 0) const int MASK = 1;
float add(const in float a, const in float b) { return a + b; }
int addWhole(const in int a, const in int b) { return a + b; }
float signedPlace(const in int row, const in int column, const in float x) { return x; }
float scale(const in uint row, const in uint column, const in float x, const in float factor) { return x * factor; }
void wait() { barrier(); } // error: other invocations
float addLate(const in float a, const in float b) { wait(); return a + b; }
MATRIX(float, 16, 16, A) total;
float addTwice(const in float a, const in float b) { total = total + total; return a; } // error: other invocations
float addFirst(const in float a, const in float b) { return a + total[0]; }
void main() {
    MATRIX(float, 16, 16, Accumulator) c;
    MATRIX(float, 8, 16, Accumulator) low;
    MATRIX(int, 16, 16, Accumulator) whole;
    MATRIX(float16_t, 16, 16, B) narrow;
    coopmat<float, gl_ScopeWorkgroup, 16, 16, gl_MatrixUseAccumulator> wide;
    coopMatReduceNV(c, c, 0, add); // error: not a reduction
    coopMatReduceNV(c, c, MASK, add); // error: specialization constant
    coopMatReduceNV(low, c, gl_CooperativeMatrixReduce2x2NV, add); // error: half
    coopMatReduceNV(wide, c, gl_CooperativeMatrixReduceRowNV, add); // error: scope
    coopMatReduceNV(whole, whole, gl_CooperativeMatrixReduceRowNV, addWhole); // error: floating-point
    coopMatReduceNV(c, c, gl_CooperativeMatrixReduceRowNV, max); // error: built-in
    coopMatReduceNV(c, c, gl_CooperativeMatrixReduceRowNV, addLate);
    coopMatReduceNV(c, c, gl_CooperativeMatrixReduceRowNV, addTwice);
    coopMatReduceNV(c, c, gl_CooperativeMatrixReduceRowNV, addFirst);
    coopMatPerElementNV(c, c, signedPlace); // error: `uint` as parameter 1
    coopMatPerElementNV(c, c, scale, 2); // error: parameter 4
    coopMatPerElementNV(low, c, scale, 2.0); // error: rows
    coopMatTransposeNV(c, c); // error: gl_MatrixUseB
    coopMatTransposeNV(narrow, c); // error: `float16_t`
}
