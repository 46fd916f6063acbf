// Arrays and matrices convert only where their sizes agree.
#version 460
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_QCOM_cooperative_matrix_conversion : require
layout(local_size_x = 32) in;
#define MATRIX(T, rows, columns, use) coopmat<T, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
layout(binding = 0) buffer Data { float data[]; };
void main() {
    float four[4], eight[8], twelve[12], sixteen[16];
    uint words[4];
    double doubles[4];
    bitcastQCOM(eight, words); // error: 32 bytes
    bitcastQCOM(eight, doubles); // error: `double[4]`
    bitcastQCOM(data, eight); // error
    extractSubArrayQCOM(eight, 0, words); // error: array of `float`
    extractSubArrayQCOM(eight, 6, four); // error: within
    MATRIX(float, 16, 16, A) tooWide;
    MATRIX(float, 256, 8, A) tooTall;
    MATRIX(int, 16, 8, A) whole;
    MATRIX(float, 16, 16, Accumulator) sum;
    MATRIX(float, 16, 12, Accumulator) uneven;
    MATRIX(float, 16, 4, Accumulator) thin;
    coopmat<float, gl_ScopeWorkgroup, 16, 16, gl_MatrixUseAccumulator> wide;
    vectorToCoopmatQCOM(sixteen, tooWide); // error: 8 columns
    vectorToCoopmatQCOM(eight, tooTall); // error: no subgroup has 256
    vectorToCoopmatQCOM(words, whole); // error: holds `int`
    vectorToCoopmatQCOM(eight, sum); // error: 16 elements
    vectorToCoopmatQCOM(twelve, uneven); // error: a half or a quarter
    vectorToCoopmatQCOM(sixteen, wide); // error: gl_ScopeSubgroup
    coopmatToVectorQCOM(thin, four); // error: 8, 16, 32 or 64
}
