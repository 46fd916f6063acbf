#version 460
#extension GL_KHR_cooperative_matrix : require
void main() {
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> fine;
    coopmat<float, gl_ScopeWorkgroup, 16, 16, gl_MatrixUseA> wide; // error: has no workgroups
}
// flags: -Wno-portability
