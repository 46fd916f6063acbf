// Cooperative vectors have rules for addresses and formats, and none for uniformity.
#version 460
#extension GL_NV_cooperative_vector : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define F16 gl_ComponentTypeFloat16NV
#define ROWS gl_CooperativeVectorMatrixLayoutRowMajorNV
#define TRAINING gl_CooperativeVectorMatrixLayoutTrainingOptimalNV
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { float16_t data[]; };
layout(binding = 1) buffer Layer { float16_t bias[16]; float16_t weights[256]; };
layout(binding = 2) buffer Whole { float16_t whole[256]; };
layout(constant_id = 0) const int LAYOUT = ROWS;
shared float16_t staged[32];
void main() {
    uint tid = gl_LocalInvocationIndex;
    coopvecNV<float16_t, 16> v;
    if (tid < 3) coopVecLoadNV(v, data, tid * 32);
    coopVecLoadNV(v, data, tid * 2); // warning: alignment
    coopVecStoreNV(v, data, gl_WorkGroupID.x * 32 + 4); // warning: alignment
    coopVecStoreNV(v, staged, 32);
    coopVecStoreNV(v, staged, 48); // warning: at least 80 bytes
    coopVecMatMulAddNV(v, v, F16, whole, 0, F16, bias, 0, F16, 16, 16, ROWS, false, 32);
    coopVecMatMulAddNV(v, v, F16, data, 0, F16, data, 8, F16, 16, 16, ROWS, false, 32); // warning: bias offset
    coopVecMatMulAddNV(v, v, F16, data, 0, F16, bias, 16, F16, 16, 16, ROWS, false, 32); // warning: the bias of
    coopVecMatMulNV(v, v, F16, weights, 0, F16, 16, 16, ROWS, false, 32); // warning: matrix array's start
    coopVecMatMulNV(v, v, F16, whole, 0, F16, 16, 16, ROWS, false, 48); // warning: bounds
    coopVecMatMulNV(v, v, F16, data, 0, F16, 16, 16, ROWS, true, 32); // warning: can transpose only
    coopVecMatMulNV(v, v, F16, data, 0, F16, 16, 16, TRAINING, true, 1);
    coopVecMatMulNV(v, v, F16, data, 0, gl_ComponentTypeFloatE5M2NV, 16, 16, LAYOUT, true, 1);
    coopVecMatMulNV(v, v, F16, data, 0, gl_ComponentTypeSignedInt8PackedNV, 16, 16, ROWS, false, 16); // warning: packed
    coopVecOuterProductAccumulateNV(v, v, data, 64, 0, TRAINING, gl_ComponentTypeFloat32NV);
    coopVecOuterProductAccumulateNV(v, v, data, 16, 0, TRAINING, F16); // warning: multiple of 64
    coopVecOuterProductAccumulateNV(v, v, data, 0, 32, ROWS, F16); // warning: vector-format
    coopVecOuterProductAccumulateNV(v, v, data, 0, 0, TRAINING, gl_ComponentTypeSignedInt8NV); // warning: only in
    coopvecNV<float, 16> single = coopvecNV<float, 16>(v);
    coopVecOuterProductAccumulateNV(single, single, data, 0, 0, TRAINING, F16); // warning: hold `float`
    coopVecReduceSumAccumulateNV(single, data, 16);
    coopVecReduceSumAccumulateNV(v, data, 8); // warning: alignment
    coopVecReduceSumAccumulateNV(coopvecNV<int, 16>(v), data, 0); // warning: holds `int`
}
