// The small floats are stored and converted, and have no arithmetic.
#version 460
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_bfloat16 : require
#extension GL_EXT_float_e4m3 : require
#extension GL_EXT_float_e5m2 : require
#extension GL_EXT_float_e2m1 : require
layout(local_size_x = 32) in;
#define MATRIX(T, rows, columns, use) coopmat<T, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
layout(binding = 0) buffer Data { floate2m1_t nibble; }; // error
void main() {
    bfloat16_t b = 1.0; // error
    float16_t h = b; // error
    floate4m3_t e = floate4m3_t(true); // error: `bool`
    floate5m2_t other = e; // error
    b = -b; // error: `-`
    float product = b * 2.0; // error: no arithmetic
    floate2m1_t rounded = floate2m1_t(product); // error: constant
    e = e * e; // error: no arithmetic
    MATRIX(floate2m1_t, 16, 16, A) nibbles; // error: `floate2m1_t`
    MATRIX(floate4m3_t, 8, 16, A) small;
    MATRIX(float, 16, 16, A) large;
    small = -small; // error: `-`
    saturatedConvertEXT(b, 1.0); // error
    saturatedConvertEXT(large, large); // error: 8-bit floats
    saturatedConvertEXT(small, large); // error: rows differ
}
