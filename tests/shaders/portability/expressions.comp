#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_long_vector : require
layout(constant_id = 0) const int N = 2;
layout(binding = 0) buffer Data { f16vec4 packed_; float16_t a[2], b[2]; uint count; float values[]; };
layout(binding = 1, r32f) uniform image2D image;
shared float cache[N];
vec4 first(image2D any) { return imageLoad(any, ivec2(0)); }
void main() {
    values[0] = float(packed_.x) + vec4(packed_).y;
    values[1] = a[0];
    values[2] = vec2(packed_.xy).x; // warning: only a storage extension
    a = b; // warning: only a storage extension
    values[uint64_t(count)] = 0.0; // warning: 64-bit index
    cache[2] = 0.0; // warning: is 2 by default
    values[3] = first(image).x; // warning: image with a format
    values[4] = vector<float, 4>(1.0).x; // warning: swizzle
    coopmat<float, gl_ScopeSubgroup, (N * 8), 16, gl_MatrixUseA> m; // warning: GL_KHR_memory_scope_semantics
    coopmat<float, gl_ScopeSubgroup, N * 8, 16, gl_MatrixUseA> n; // warning: parentheses
    atomicAdd(count, 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, 0); // warning: storage without an order
}
