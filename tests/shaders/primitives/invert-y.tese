#version 460
// flags: -finvert-y
// expect: OpFunctionCall[\s\S]*OpFNegate
layout(triangles) in;
void main() { gl_Position = gl_in[0].gl_Position * gl_TessCoord.x; }
