#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(set = 63, binding = 0) uniform sampler2D far; // warning: above 62
layout(location = 8) out vec4 ninth; // warning: past location 7
layout(location = 0) invariant in vec2 uv; // warning: on an input
in bool gl_FrontFacing; // warning: built in
nonuniformEXT const int ONE = 1; // warning: with `const`
void early() { gl_FragDepth = gl_FragCoord.z; }
layout(depth_less) out float gl_FragDepth; // warning: after its use
in vec4 gl_FragCoord; // warning: after its use
float round(float x) { return floor(x + 0.5); } // warning: the built-in one
float round(float x, float step) { return floor(x / step) * step; }
void hinted(mediump int a);
void hinted(highp int a) {} // warning: other precisions
void main() { early(); }
vec2 unpackHalf2x16(uint bits) { return vec2(bits); }
