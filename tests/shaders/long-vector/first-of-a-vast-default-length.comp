#version 460
#extension GL_EXT_long_vector : require
// expect: OpCompositeExtract
layout(constant_id = 0) const uint N = 2000000000;
layout(binding = 0) buffer Io { float total; };
void main() { total = float(vector<float, N>(total)); }
