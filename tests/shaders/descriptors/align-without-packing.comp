// As in glslc, `align` counts only where the packing is written out.
#version 460
layout(binding = 0) buffer Loose { float a; layout(align = 16) float b; }; // warning: at offset 4 and not 16
layout(binding = 1, std430, align = 16) buffer Stated { float c; float d; };
layout(binding = 2, align = 16) buffer Same { vec4 e; float f; };
void main() { b = d + f; }
// expect: OpMemberDecorate %Loose 1 Offset 4
// expect: OpMemberDecorate %Stated 1 Offset 16
