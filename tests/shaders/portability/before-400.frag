#version 330
layout(location = 0) out vec4 colour;
layout(location = 0) in vec2 uv; // warning: before `#version 410`
layout(binding = 0) uniform sampler2D images[2]; // warning: GL_ARB_shading_language_420pack
in flat int index; // warning: `flat` after `in`
void main() {
    double wide; // warning: `double` before `#version 400`
    uint count = index; // warning: from `int` to `uint`
    int grid[2][2]; // warning: an array of arrays
    float pair[2] = {1.0, 2.0}; // warning: braces
    const int copy = index; // warning: not constant
    colour.x = fma(uv.x, uv.y, 1.0); // warning: GL_ARB_gpu_shader5
    colour.yz = uv.x.xx; // warning: swizzle of a scalar
    colour.w = uv.length(); // warning: `length()`
    colour += texture(images[index], uv); // warning: variable index
    colour += gl_SamplePosition.x; // warning: GL_ARB_sample_shading
}; // warning: ends no declaration
// flags: -fauto-map-locations
