#version 460
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require
#define Tile coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>
layout(local_size_x = 32) in;
Tile kept;
float reads(const in float a, const in float b) { return kept[0] + Tile(1.0)[0]; }
float adds(const in float a, const in float b) { return (kept + kept)[0]; } // error: other invocations
float fills(const in float a, const in float b) { return Tile(a)[0]; } // error: other invocations
void main() {
    coopMatReduceNV(kept, kept, gl_CooperativeMatrixReduceRowNV, reads);
    coopMatReduceNV(kept, kept, gl_CooperativeMatrixReduceRowNV, adds);
    coopMatReduceNV(kept, kept, gl_CooperativeMatrixReduceRowNV, fills);
}
