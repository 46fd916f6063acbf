#version 460
layout(local_size_x = 1) in;
layout(constant_id = 0) const int N = 2;
layout(constant_id = 1) const float SCALE = 1.0;
layout(constant_id = 0) const int SAME = 2; // error: already taken
layout(constant_id = 2) int MUTABLE = 2; // error: must be `const`
layout(constant_id = 3) const vec2 VECTOR = vec2(1); // error: must be a scalar
layout(constant_id = 4) const int DERIVED = N + 1; // error: plain constant
layout(constant_id = 5) const int ZERO = 0;
const int UNITS = gl_MaxImageUnits;
layout(constant_id = 6) gl_MaxImageUnits; // error: after it is used
layout(constant_id = 7) gl_WorkGroupID; // error: not a constant
layout(binding = N) uniform sampler moving; // error: not specialized
const float DOUBLED = SCALE * 2.0; // error: constant expression
shared int larger[max(N, 4)]; // error: constant expression
shared int empty[ZERO]; // error: by default
void main() {
    layout(constant_id = 8) const int LOCAL = 1; // error: does not apply
    int a[N], b[N];
    int listed[N] = {1, 2}; // error: list of values
    int copied[N] = a; // error: cannot be copied whole
    a = b; // error: cannot be copied whole
    a == b; // error: does not apply
}
