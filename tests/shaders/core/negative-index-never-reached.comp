// Only a constant expression is refused as an index. These become constants later, and must still give a valid module.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
// expect: OpCopyObject
layout(constant_id = 0) const int SPECIALIZED = -1;
layout(binding = 0) buffer Data { int count; vec4 lanes; float values[]; };
void main() {
    int none = -1;
    int64_t wide = -2l;
    uint huge = 0xFFFFFFFFu;
    int assigned;
    if (count < 0) {
        values[none] = values[wide] + values[huge] + values[assigned = -3] + lanes[none] + values[SPECIALIZED];
    }
}
// flags: -Wno-portability
