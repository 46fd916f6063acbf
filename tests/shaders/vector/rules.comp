// Operators, constructors and functions of cooperative vectors.
#version 460
#extension GL_NV_cooperative_vector : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer Data { vec4 vectors[64]; float data[]; };
layout(binding = 1) readonly buffer Weights { float16_t weights[]; };
layout(binding = 2) writeonly buffer Results { float16_t results[]; };
shared float16_t tile[256];
const int HALF = gl_ComponentTypeFloat16NV;
const int OPTIMAL = gl_CooperativeVectorMatrixLayoutTrainingOptimalNV;
void main() {
    coopvecNV<float, 4> v = coopvecNV<float, 4>(1, 2, 3, 4, 5); // error: already has
    coopvecNV<float16_t, 4> h = v; // error
    coopvecNV<int, 4> i = coopvecNV<int, 4>(coopvecNV<int, 8>(1)); // error: components differ
    coopvecNV<double, 4> d;
    h = h * 2.0; // error: `float16_t`
    i = i % i; // error: `%`
    i = i << 1; // error: `<<`
    v = ~v; // error: `~`
    bool same = v == v; // error: `==`
    i = exp(i); // error: `exp`
    d = tanh(d); // error: `tanh`
    v = max(v, 0.0); // error: `max`
    coopVecLoadNV(v, results, 0); // error: `writeonly`
    coopVecMatMulNV(v, h, HALF, weights, 0, HALF, 8, 4, OPTIMAL, false, 0); // error: `M` is 8
    coopVecMatMulNV(v, h, HALF, weights, 0, HALF, 4, 2, OPTIMAL, false, 0); // error: `K` is 2
    coopVecMatMulNV(v, d, HALF, weights, 0, HALF, 4, 4, OPTIMAL, false, 0); // error: holds `double`
    coopVecMatMulNV(v, h, HALF, vectors, 0, HALF, 4, 4, OPTIMAL, false, 0); // error: array of scalars
    coopVecMatMulNV(v, h, HALF, tile, 0, HALF, 4, 4, OPTIMAL, false, 0); // error: shared memory
    coopVecMatMulAddNV(v, h, HALF, weights, 0, HALF, vectors, 0, HALF, 4, 4, OPTIMAL, false, 0); // error: `bias`
    coopVecMatMulAddNV(v, h, HALF, weights, 0, HALF, weights, 0, 99, 4, 4, OPTIMAL, false, 0); // error: 99
    coopVecOuterProductAccumulateNV(h, v, data, 0, 0, OPTIMAL, HALF); // error: `row` must too
    coopVecOuterProductAccumulateNV(h, h, weights, 0, 0, OPTIMAL, HALF); // error: `readonly`
}
