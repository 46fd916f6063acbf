// Images, textures and subgroup operations.
#version 460
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(binding = 0, r32ui) readonly uniform uimage2D source;
layout(binding = 1, rgba8) uniform image2D colors;
layout(binding = 2) uniform sampler2D sampled;
layout(binding = 3) uniform texture2D plain;
layout(push_constant) uniform Push { int n; };
void main() {
    imageStore(source, ivec2(0), uvec4(0)); // error: `readonly`
    imageLoad(source, vec2(0)); // error: `ivec2`
    imageAtomicExchange(colors, ivec2(0), 1.0); // error: `r32f`
    texture(plain, vec2(0)); // error: does not apply
    texelFetch(plain, ivec2(0), 0); // error: GL_EXT_samplerless_texture_functions
    textureOffset(sampled, vec2(0), ivec2(n)); // error: constant
    textureOffset(sampled, vec2(0), ivec2(0, 8)); // error: from -8 to 7
    textureGather(sampled, vec2(0), 4); // error: 0, 1, 2 or 3
    textureQueryLod(sampled, vec2(0)); // error: compute shader
    subgroupClusteredAdd(n, 3); // error: power of two
    subgroupClusteredAdd(1.0hf, 4); // error: GL_EXT_shader_subgroup_extended_types_float16
    subgroupShuffle(n, 0); // error: GL_KHR_shader_subgroup_shuffle
}
