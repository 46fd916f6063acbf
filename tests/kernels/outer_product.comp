#version 450
// Accumulates u vᵀ over the invocations. The layout is opaque, so a second run, with READ, multiplies the 16×32 sum by
// each v and stores that in u.
#extension GL_NV_cooperative_vector : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

layout(constant_id = 0) const bool READ = false;
layout(local_size_x = 32) in;
layout(binding = 0) buffer U { float16_t us[]; };
layout(binding = 1) readonly buffer V { float16_t vs[]; };
layout(binding = 2) buffer Sum { float16_t sum[]; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    coopvecNV<float16_t, 16> u;
    coopvecNV<float16_t, 32> v;
    coopVecLoadNV(v, vs, index * 64);
    if (READ) {
        coopVecMatMulNV(u, v, gl_ComponentTypeFloat16NV, sum, 0, gl_ComponentTypeFloat16NV, 16, 32,
                        gl_CooperativeVectorMatrixLayoutTrainingOptimalNV, false, 0);
        coopVecStoreNV(u, us, index * 32);
    } else {
        coopVecLoadNV(u, us, index * 32);
        coopVecOuterProductAccumulateNV(u, v, sum, 0, 0, gl_CooperativeVectorMatrixLayoutTrainingOptimalNV,
                                        gl_ComponentTypeFloat16NV);
    }
}
