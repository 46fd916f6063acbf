// The step of a reference ends with the member that is declared last.
// flags: -Wno-portability
#version 460
#extension GL_EXT_buffer_reference2 : require
// expect: OpConstant %ulong 4\n
// expect: OpConstant %ulong 48\n
layout(buffer_reference, buffer_reference_align = 4, std430) buffer Reordered { layout(offset = 100) float x; layout(offset = 0) float y; };
layout(buffer_reference, buffer_reference_align = 4, std140) buffer Rows { float x; layout(row_major) mat4x2 y; };
layout(push_constant) uniform Push { Reordered a; Rows b; int i; };
void main() {
    a[i].y = 1.0;
    b[i].x = 1.0; // warning: compatibility
    b[i + 1].x = 1.0;
}
