// What may be done with a matrix as a value.
#version 460
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;
#define MATRIX(T, rows, columns, use) coopmat<T, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
#define Sum MATRIX(float, 16, 16, Accumulator)
layout(push_constant) uniform Push { uint n; };
layout(constant_id = 0) const Sum SPECIALIZED = Sum(1.0); // error
layout(binding = 0) uniform Uniforms { Sum inBlock; }; // error
void main() {
    MATRIX(float, 0, 16, A) noRows; // error: at least 1
    MATRIX(float, n, 16, A) runTimeRows; // error: constant
    MATRIX(float, 16l, 16, A) wideRows; // error: `int64_t`
    coopmat<float, gl_ScopeDevice, 16, 16, gl_MatrixUseA> wholeDevice; // error: scope
    Sum c = Sum(0.0);
    MATRIX(float16_t, 16, 16, A) a;
    MATRIX(float16_t, 16, 16, B) b;
    MATRIX(int, 16, 16, Accumulator) whole;
    c = 1.0; // error
    c = Sum(vec2(1.0)); // error: one scalar
    c = c + 1.0; // error: `+`
    c = c / 2.0; // error: `/`
    a = a * 2.0; // error: `float16_t`
    c++; // error: `++`
    whole = ~whole; // error: `~`
    whole = whole << whole; // error: `<<`
    bool same = c == c; // error: `==`
    float scalar = float(c); // error
    float swizzled = c.x; // error
    float elements[c.length()]; // error: constant
    c = coopMatMulAdd(a, b, c, 1); // error: the only flag
    c = coopMatMulAdd(a, b, c, gl_MatrixOperandsSaturatingAccumulation); // error: only integer
}
