#version 310 es
// SPIRV-Cross cannot copy a parameter to another precision, so the code must use a copy of its own.
precision mediump float;
layout(location = 0) in highp vec4 given;
layout(location = 0) out vec4 colour;
float lowered(highp float x) { float t = x; return t * t; }
highp float raised(float x) { highp float t = x; return t * t; }
void main() { colour = vec4(lowered(given.x), raised(given.y), 0, 1); }
