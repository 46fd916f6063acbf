// Composites of specialized floats are made by code wherever they are used. Those of integers stay constants.
#version 450
// expect-not: OpSpecConstantComposite %(?!v2int)
layout(constant_id = 0) const float C = 1.0;
layout(constant_id = 1) const int I = 1;
struct Pair { float a; mat2 m; };
layout(location = 0) in vec2 p;
vec2 global = vec2(C, 1.0);
void main() {
    float table[2] = float[](C, 3.0);
    Pair pair = Pair(C, mat2(C));
    vec2 chosen = p.x > 0.0 ? p : vec2(C);
    gl_Position = vec4(pair.m * global + chosen, table[gl_VertexIndex], (ivec2(I, 2) + gl_VertexIndex).y);
}
