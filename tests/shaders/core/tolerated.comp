#version 450
// GLSL 4.60 forbids these, but glslang compiles them and so shaders have them.
layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Data { int result; };
void bump(inout int n) { n++; }
void main() {
    result += 1; // warning: writeonly
    result = abs(result); // warning: writeonly
    bump(result); // warning: writeonly
    switch (gl_WorkGroupID.x) {
    case 0: result = 0;
    default: // warning: empty-case
    }
}
