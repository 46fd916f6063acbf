#version 330
#extension GL_ARB_gpu_shader5 : require
#extension GL_ARB_separate_shader_objects : require
#extension GL_ARB_shading_language_420pack : require
layout(location = 0) out vec4 colour;
layout(location = 0) in flat ivec2 cell;
void main() {
    uint pair[2] = {cell.x, cell.y};
    colour = fma(vec2(pair[0], pair[1]).xyxy, vec4(2.0), vec4(1.0));
}
