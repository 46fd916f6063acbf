#version 460
#extension GL_EXT_spirv_intrinsics : require
layout(local_size_x = 1) in;
spirv_instruction(id = 81) float component(vec2 v, spirv_literal double index);
void plain(spirv_literal int n) {} // error: only a `spirv_instruction`
spirv_decorate_string(5635, 1) int number; // error: a string is needed
spirv_decorate(5635, "text") int text; // error: takes no string
void main() {
    component(vec2(1), 1.0lf); // error: at most 32 bits
}
