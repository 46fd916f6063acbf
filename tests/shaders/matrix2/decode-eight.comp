#version 460
#extension GL_NV_cooperative_matrix_decode_vector : require
#extension GL_EXT_long_vector : require
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 32) in;
layout(buffer_reference) buffer Block { float x; };
layout(binding = 0) buffer Data { float data[]; };
float one(const in Block b, const in uint block[2], const in uint place[2]) { return b.x; }
vector<float, 8> eight(const in Block b, const in uint block[2], const in uint place[2]) { return vector<float, 8>(b.x); }
void main() {
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> m;
    coopMatLoadTensorNV(m, data, 0, setTensorLayoutBlockSizeNV(createTensorLayoutNV(2), 1, 8), one, eight);
}
// expect: DecodeVectorFunc
// flags: -Wno-portability
