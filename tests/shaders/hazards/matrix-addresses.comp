// Alignment and bounds count bytes, from the start of the block.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_buffer_reference : require
#define ROWS gl_CooperativeMatrixLayoutRowMajor
#define COLUMNS gl_CooperativeMatrixLayoutColumnMajor
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { uint n; bool flag; };
layout(binding = 1) buffer Counted { uint count; float after[]; };
layout(binding = 2) buffer Wide { uvec4 wide[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Loose { uint head; float rest[]; };
layout(buffer_reference) buffer Aligned { uint head; float rest[]; };
layout(binding = 3) buffer References { Loose loose; Aligned aligned; };
layout(constant_id = 0) const uint ONE = 1;
shared float tile[512], planes[2][257], sized[ONE];
coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
void store(uint stride) {
    coopMatStore(m, data, 0, stride, ROWS); // warning: zero-stride
}
void loadIfAligned(uint stride) {
    if (stride % 4 == 0) coopMatLoad(m, data, 0, stride, ROWS);
}
void main() {
    uint odd = n * 16 + 1;
    coopMatLoad(m, data, odd, 16, ROWS); // warning: 4 bytes more than a multiple of 16
    coopMatLoad(m, data, (n << 2) | 2, 16, ROWS); // warning: alignment
    coopMatLoad(m, data, gl_SubgroupID * 256 + 2, 16, ROWS); // warning: alignment
    coopMatLoad(m, data, 0, 17, ROWS); // warning: the stride
    coopMatLoad(m, after, 0, 16, ROWS); // warning: the array itself starts at 4 bytes
    coopMatLoad(m, aligned.rest, 0, 16, ROWS); // warning: alignment
    coopMatLoad(m, planes[1], 0, 16, ROWS); // warning: alignment
    for (uint i = 0; i < n; i++) coopMatLoad(m, data, i * 16 + 1, 16, ROWS); // warning: alignment
    for (uint i = 0; i < 2; i++) coopMatLoad(m, data, i * 2, 16, ROWS); // warning: alignment
    coopMatLoad(m, after, 3, 16, ROWS);
    coopMatLoad(m, loose.rest, 0, 16, ROWS);
    coopMatLoad(m, wide, 1, 5, ROWS);
    coopMatLoad(m, data, n + 1, n * 2, ROWS);
    coopMatLoad(m, data, ONE, 16 + ONE, ROWS);
    coopMatLoad(m, data, 0, 0, ROWS);
    odd = 4;
    coopMatLoad(m, data, odd, 16, ROWS);
    loadIfAligned(17);
    store(16);
    store(0);

    coopmat<float16_t, gl_ScopeSubgroup, 16, 4, gl_MatrixUseA> narrow;
    coopMatLoad(narrow, data, 2, 2, ROWS);
    coopMatLoad(narrow, data, 2, 8, COLUMNS); // warning: alignment
    coopmat<float, gl_ScopeSubgroup, ONE * 16, ONE * 16, gl_MatrixUseA> specialized;
    coopMatLoad(specialized, tile, 501, 1, ROWS);

    coopMatLoad(m, tile, 256, 16, ROWS);
    coopMatLoad(m, tile, 0, 36, COLUMNS); // warning: at least 556 elements
    coopMatLoad(m, tile, gl_LocalInvocationIndex / 32 * 260, 16, ROWS); // warning: bounds
    for (uint i = 0; i <= 2; i++) coopMatLoad(m, tile, i * 256, 16, ROWS); // warning: bounds
    for (uint i = 0; i < 2; i++) coopMatLoad(m, tile, i * 256, 16, ROWS);
    for (uint i = 0; i < n; i++) coopMatLoad(m, tile, i * 512, 16, ROWS);
    for (uint i = 0; i < 4; i++) {
        if (i > n) coopMatLoad(m, tile, (i - 2) * 256, 16, ROWS);
    }
    coopMatLoad(m, tile, gl_SubgroupID * 512, 16, ROWS);
    coopMatLoad(m, sized, 0, 16, ROWS);
}
// flags: -Wno-portability
