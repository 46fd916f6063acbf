// Each slip gets the fix that was meant.
#version 460
#extension GL_KHR_cooperative_matrix : require
layout(push_constant) uniform Push { uint count; } push;
void main() {
    uint total = count; // error: did you mean `push.count`
    coopmat<float, gl_ScopeSubgroup, 16, gl_MatrixUseA> tile; // error: takes 5 arguments
    retrun; // error: did you mean `return`
}
// flags: -Wno-portability
