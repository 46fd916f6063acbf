// SPIRV-Cross would write this as a global `const float`, which glslang refuses.
#version 450
// expect-not: OpSpecConstantOp %float
layout(constant_id = 0) const bool BIASED = true;
layout(binding = 0) buffer Data { float x; vec2 pair; };
float global = float(BIASED);
void main() {
    x = x > 0.0 ? x * global : float(BIASED);
    pair += vec2(BIASED);
}
