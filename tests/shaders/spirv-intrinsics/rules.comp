#version 460
#extension GL_EXT_spirv_intrinsics : require
layout(constant_id = 0) const int SPECIALIZED = 1;
spirv_instruction(set = "GLSL.std.450") float unnumbered(float x); // error: `id = `
spirv_instruction(id = 129) float defined(float x, float y) { return x; } // error: body
spirv_instruction(id = 61) float load(spirv_by_reference float x, spirv_literal int operands);
spirv_execution_mode(4462, SPECIALIZED); // error: literal
void main() {
    spirv_storage_class(6) float local; // error: local variable
    float x;
    load(1.0, 0); // error: by reference
    load(x, SPECIALIZED); // error: literal
}
