#version 460
#extension GL_EXT_float_e2m1 : require
layout(local_size_x = 1) in;
layout(binding = 0) uniform texture2D picture;
layout(binding = 1) uniform sampler filtering;
struct Pair { int a; float b; };
void main() {
    float f;
    vec3(); // error: needs an argument
    vec4(1, 2, 3); // error: needs 4 components
    vec2(1, 2, 3); // error: already has its 2
    float(1, 2); // error: already has its 1
    mat2(mat3(1), 1); // error: no other argument
    mat2(vec3(1)); // error: needs 4 components
    vec2(int[](1, 2)); // error: cannot make
    int(Pair(1, 2)); // error: cannot make
    void(1); // error: no constructor
    Pair(1); // error: has 2 members
    Pair(1.5, 2); // error: expected `int`
    int[3](1, 2); // error: has 3 elements
    float[][](float[](1), float[](2, 3)); // error: expected `float[1]`
    textureSize(sampler3D(picture, filtering), 0); // error: made from a `texture3D`
    floate2m1_t(f); // error: only plain constants
    int scalar = {1}; // error: list in braces
    vec2 many = {1, 2, 3}; // error: has 2 elements
    mat2 flat_list = {1, 0, 0, 1}; // error: has 2 columns
    vec4 parts[2] = {vec4(0), 1.0}; // error: expected `vec4`
    Pair empty = {}; // error: GL_EXT_null_initializer
    int truth = true; // error: expected `int`
}
