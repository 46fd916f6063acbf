// The NV matrices have fewer operators and array types than `coopmat`, and do not mix with it.
#version 460
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_NV_integer_cooperative_matrix : require
layout(local_size_x = 32) in;
#define MATRIX(T, rows, columns, use) coopmat<T, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
layout(binding = 0) buffer Data { float floats[256]; int ints[256]; vec4 vectors[64]; u8vec4 bytes[64]; uvec4 words[]; };
void main() {
    fcoopmatNV<32, gl_ScopeSubgroup, 16, 16> f;
    icoopmatNV<8, gl_ScopeSubgroup, 16, 16> i;
    MATRIX(float, 16, 16, Accumulator) khr;
    fcoopmatNV<float, gl_ScopeSubgroup, 16, 16> byType; // error
    f = f * f; // error: `*`
    f = fcoopmatNV<32, gl_ScopeSubgroup, 16, 16>(khr); // error: different families
    coopMatLoadNV(khr, floats, 0, 16, false); // error
    coopMatLoadNV(f, ints, 0, 16, false); // error: not of `int`
    coopMatLoadNV(f, vectors, 0, 4, false); // error: not of `vec4`
    coopMatStoreNV(i, floats, 0, 4, false); // error: not of `float`
    coopMatStoreNV(i, bytes, 0, 4, false); // error: not of `u8vec4`
    coopMatLoadNV(f, words, 0, 4, false);
    coopMatStoreNV(i, ints, 0, 4, true);
}
// flags: -Wno-portability
