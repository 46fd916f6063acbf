// The descriptor is chosen in one function and used in another, which must have the decoration.
#version 460
#extension GL_EXT_nonuniform_qualifier : require
// expect: OpCapability SampledImageArrayNonUniformIndexing
// expect: OpDecorate (%\d+) NonUniform[\s\S]*OpImageSampleImplicitLod %v4float \1\b
layout(binding = 0) uniform sampler2D textures[];
layout(location = 0) flat in int index;
layout(location = 0) out vec4 colour;
vec4 inner(sampler2D t) { return texture(t, vec2(0.5)); }
vec4 outer(sampler2D t) { return inner(t); }
void main() { colour = outer(textures[nonuniformEXT(index)]); }
