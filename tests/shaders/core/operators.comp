#version 460
#extension GL_EXT_bfloat16 : require
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler2D picture;
struct Pair { int a, b; };
void nothing() {}
void main() {
    bool b; int i; float f; bvec2 b2; ivec2 i2; vec2 v2; vec3 v3; mat2 m2; mat2x3 m23; Pair p; int a[2]; bfloat16_t h;
    b + 1; // error: `+` does not apply
    b & b; // error: `&` does not apply
    b < b; // error: `<` does not apply
    -b; // error: `-` does not apply
    b++; // error: `++` does not apply
    !i; // error: `!` does not apply
    !b2; // error: use `not`
    ~f; // error: `~` does not apply
    i && i; // error: `&&` does not apply
    b2 || b2; // error: `||` does not apply
    f % 2.0; // error: use `mod`
    f << 1; // error: `<<` does not apply
    i << i2; // error: `<<` does not apply
    v2 + v3; // error: `+` does not apply
    v2 < v2; // error: `lessThan`
    v2 == f; // error: `==` does not apply
    m2 * v3; // error: `*` does not apply
    m2 * m23; // error: `*` does not apply
    m2 + v2; // error: `+` does not apply
    p < p; // error: `<` does not apply
    a + a; // error: `+` does not apply
    h * 2.0; // error: no arithmetic
    m2 * h; // error: no arithmetic
    nothing() + 1; // error: `void`
    picture == picture; // error: `==` does not apply
    textureSize((i, picture), 0); // error: `,` does not apply
    b ? picture : picture; // error: `?:` does not apply
    i ? 1 : 2; // error: compare it with zero
    b ? v2 : f; // error: no common type
    i += f; // error: the target is `int`
    f *= v2; // error: the target is `float`
    i = 1u; // error: expected `int`
    f = 1.0lf; // error: expected `float`
    a = int[](1, 2, 3); // error: expected `int[2]`
    (missing + 1) * 2 > f ? i : b2; // error: unknown name
}
