// Where a matrix may be kept, and the blocked layouts.
#version 460
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;
#define MATRIX(T, rows, columns, use) coopmat<T, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
layout(binding = 0) buffer Data { vec3 triples[64]; bool flags[256]; mat4 matrices[16]; float one; float data[]; };
layout(binding = 1) uniform Uniforms { vec4 constants[64]; };
layout(binding = 2, std140) buffer Padded { float padded[]; };
layout(push_constant) uniform Push { uint n; };
const int ROWS = gl_CooperativeMatrixLayoutRowBlockedInterleavedARM;
const int COLUMNS = gl_CooperativeMatrixLayoutColumnBlockedInterleavedARM;
void main() {
    MATRIX(float, 8, 8, A) m;
    coopMatLoad(m, triples, 0, 4, 0); // error: three-component
    coopMatLoad(m, flags, 0, 8, 0); // error: array of numbers
    coopMatLoad(m, matrices, 0, 8, 0); // error: array of numbers
    coopMatLoad(m, one, 0, 8, 0); // error: array of numbers
    coopMatLoad(m, constants, 0, 2, 0); // error: in a buffer
    coopMatLoad(m, padded, 0, 8, 0); // error: padded
    coopMatLoad(m, data, 0, 8, false); // error: `layout`
    coopMatLoad(m + m, data, 0, 8, 0); // error
    coopMatLoad(m, data, 0, 3, ROWS); // error: 1, 2 or 4
    coopMatLoad(m, data, 0, n, ROWS); // error: 1, 2 or 4
    coopMatLoad(m, data, 0, 4, ROWS); // error: 4×16
    coopMatStore(m, data, 0, 4, COLUMNS); // error: 16×4
}
