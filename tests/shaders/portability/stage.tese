#version 330 // warning: GL_ARB_tessellation_shader
layout(triangles) in;
void main() {}
