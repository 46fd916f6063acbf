#version 460
layout(local_size_x = 1) in;
layout(binding = 0) uniform Settings { int level; } settings;
layout(binding = 1) buffer Data { readonly int given; writeonly int result; int rest[]; };
layout(binding = 2) uniform sampler2D picture;
layout(binding = 3) writeonly buffer Sink { int drained[]; };
layout(push_constant) uniform Push { int pushed; };
struct Pair { int a, b; };
const int TABLE[2] = {1, 2};
Pair make() { return Pair(1, 2); }
void fill(out vec2 v) { v = vec2(0); }
void frozen(const int n) { n = 1; } // error: a `const` variable
void main() {
    int i; float f; vec2 v; vec4 w; mat2 m; Pair p; int a[2];
    1 = i; // error: a constant
    TABLE[i] = 1; // error: a constant
    i + 1 = i; // error: result of an expression
    i++ ++; // error: result of an expression
    (i, i) = 1; // error: result of an expression
    (i > 0 ? i : i) = 1; // error: result of an expression
    make().a = 1; // error: result of an expression
    v.xx = v; // error: component twice
    v.xx.x = f; // error: cannot write
    v.yy[i] = f; // error: cannot write
    fill(v.yy); // error: component twice
    fill(vec2(0)); // error: a constant
    settings.level = 1; // error: a uniform
    pushed++; // error: a push constant
    gl_LocalInvocationID.x = 0u; // error: an input
    gl_WorkGroupSize.x = 2u; // error: a constant
    picture = picture; // error: an image or sampler
    given = 1; // error: `readonly`
    atomicAdd(given, 1); // error: `readonly`
    atomicAdd(i, 1); // error: in a buffer or in shared memory
    i = result; // error: `writeonly`
    result++; // error: `writeonly`
    i = settings; // error: a whole block
    a = rest; // error: without a size
    drained == drained; // error: without a size

    v.z; // error: no component `z`
    f.y; // error: no component `y`
    w.xg; // error: all from
    w.xyzwx; // error: up to four
    m.x; // error: index it
    p.c; // error: no member `c`
    a.length; // error: write `.length()`
    a.size(); // error: the only method
    f.length(); // error: has no length
    v[2]; // error: out of range
    m[0][-1]; // error: out of range
    a[2]; // error: out of range
    rest[-1]; // error: out of range
    a[f]; // error: must be an integer
    f[0]; // error: cannot be indexed
}
