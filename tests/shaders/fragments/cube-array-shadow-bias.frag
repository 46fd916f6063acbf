#version 460
#extension GL_EXT_texture_shadow_lod : require
// The bias follows a separate reference here, and nowhere else. glslang drops it.
layout(binding = 0) uniform samplerCubeArrayShadow shadows;
layout(location = 0) in vec4 direction;
layout(location = 0) out float lit;

void main() {
    lit = texture(shadows, direction, 0.5, 2.0); // warning: glslc drops it
}
// expect: OpImageSampleDrefImplicitLod .* Bias %
