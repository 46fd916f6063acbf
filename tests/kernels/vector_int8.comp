#version 450
// y = W x + bias in integers, for a 16×32 matrix and one x in each invocation. The macros say how x is held and read.
#extension GL_NV_cooperative_vector : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require

layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer Weights { int8_t weights[]; };
layout(binding = 1) readonly buffer Bias { int bias[]; };
layout(binding = 2) readonly buffer Inputs { TYPE inputs[]; };
layout(binding = 3) writeonly buffer Outputs { int outputs[]; };

void main() {
    coopvecNV<TYPE, COUNT> x;
    coopvecNV<int, 16> y;
    coopVecLoadNV(x, inputs, gl_GlobalInvocationID.x * BYTES);
    coopVecMatMulAddNV(y, x, INTERPRETATION, weights, 0, gl_ComponentTypeSignedInt8NV, bias, 0,
                       gl_ComponentTypeSignedInt32NV, 16, 32, gl_CooperativeVectorMatrixLayoutRowMajorNV, false, 32);
    coopVecStoreNV(y, outputs, gl_GlobalInvocationID.x * 64);
}
