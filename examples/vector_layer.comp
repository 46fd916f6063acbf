#version 450
// One training step of a small layer, y = relu(W x + bias), with one sample in each invocation.
// Given the loss's gradient for y, it also adds the gradient for the bias, summed over the batch, to `biasGradient`.
// Dispatch ⌈samples / 32⌉ workgroups.

#extension GL_NV_cooperative_vector : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

// Multiples of 8, because vectors and matrix rows begin at multiples of 16 bytes.
layout(constant_id = 0) const uint INPUTS = 32;
layout(constant_id = 1) const uint OUTPUTS = 16;
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Weights { float16_t weights[]; };          // OUTPUTS × INPUTS
layout(binding = 1) readonly buffer Bias { float16_t bias[]; };                // OUTPUTS
layout(binding = 2) readonly buffer Inputs { float16_t inputs[]; };            // samples × INPUTS
layout(binding = 3) writeonly buffer Outputs { float16_t outputs[]; };         // samples × OUTPUTS
layout(binding = 4) readonly buffer OutputGradients { float16_t outputGradients[]; };  // samples × OUTPUTS
layout(binding = 5) buffer BiasGradient { float16_t biasGradient[]; };         // OUTPUTS
layout(push_constant) uniform Batch { uint samples; };

// Offsets and strides of cooperative vectors count bytes.
const uint INPUT_BYTES = 2 * INPUTS;
const uint OUTPUT_BYTES = 2 * OUTPUTS;

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= samples) {
        return;  // Unlike matrices, cooperative vectors do not need the whole subgroup.
    }

    coopvecNV<float16_t, INPUTS> x;
    coopVecLoadNV(x, inputs, index * INPUT_BYTES);

    coopvecNV<float16_t, OUTPUTS> z;
    coopVecMatMulAddNV(z, x, gl_ComponentTypeFloat16NV,
                       weights, 0, gl_ComponentTypeFloat16NV,
                       bias, 0, gl_ComponentTypeFloat16NV,
                       OUTPUTS, INPUTS, gl_CooperativeVectorMatrixLayoutRowMajorNV, false, INPUT_BYTES);

    coopvecNV<float16_t, OUTPUTS> zero = coopvecNV<float16_t, OUTPUTS>(0.0hf);
    coopVecStoreNV(max(z, zero), outputs, index * OUTPUT_BYTES);

    // The gradient passes where z is not negative.
    coopvecNV<float16_t, OUTPUTS> gradient;
    coopVecLoadNV(gradient, outputGradients, index * OUTPUT_BYTES);
    coopVecReduceSumAccumulateNV(gradient * step(zero, z), biasGradient, 0);
}
