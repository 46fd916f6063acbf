// SPIR-V 1.6 forbids a sampled image of a buffer.
// expect-not: SampledImage
#version 460
layout(binding = 0) uniform samplerBuffer combined;
layout(binding = 1) uniform textureBuffer plain;
layout(binding = 2) uniform sampler unused;
layout(binding = 3) buffer Data { vec4 data; };
void main() {
    data = texelFetch(combined, textureSize(combined) - 1) + texelFetch(samplerBuffer(plain, unused), 0);
}
