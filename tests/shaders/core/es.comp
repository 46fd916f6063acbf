#version 310 es
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler3D volume; // error: no default precision
layout(binding = 1) uniform highp sampler1D line; // error: does not allow
layout(binding = 2, rgba8) uniform highp image2D both_ways; // error: `readonly` or `writeonly`
layout(binding = 3) buffer Data { int middle[]; int last; }; // error: only the last member
int open[]; // error: needs a size
int variable;
int copy = variable; // error: constant expression
float sin(int x) { return 0.0; } // error: overloading a built-in
void main() {
    float f = 1; // error: expected `float`
    uint u = 1; // error: expected `uint`
    f + 1; // error: does not apply
    f.x; // error: swizzle of a scalar
    double d; // error: _float64
    int listed[2] = {1, 2}; // error: in braces
    const int frozen = variable; // error: not constant
    void nested(); // error: in a function
}
