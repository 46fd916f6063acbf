// Any line before the version is one too many.
#version 310 es // warning: before the `#version`
precision highp float;
layout(early_fragment_tests) in;
layout(location = 0) sample in vec2 uv; // warning: GL_OES_shader_multisample_interpolation
layout(location = 1) in float grid[2][2]; // warning: in GLSL ES
layout(location = 5) in Block { float shade; }; // warning: before `#version 320 es`
layout(location = 0) out vec4 colours[2];
layout(binding = 0) uniform highp sampler2D image;
void main() {
    colours[int(uv.x)] = vec4(shade); // warning: variable index
    colours[0] = textureGatherOffset(image, uv, ivec2(uv)); // warning: not constant
    gl_FragDepth = 0.5; // warning: early_fragment_tests
}
