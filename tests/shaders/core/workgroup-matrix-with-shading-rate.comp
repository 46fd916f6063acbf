#version 460
#extension GL_QCOM_tile_shading : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 32, shading_rate_xQCOM = 2) in;
void main() {
    coopmat<float, gl_ScopeWorkgroup, 16, 16, gl_MatrixUseA> a; // error: needs a workgroup size
}
