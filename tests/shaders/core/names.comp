#version 460
#extension GL_NV_cooperative_vector : require
#extension GL_EXT_bfloat16 : require
layout(local_size_x = 1) in;
struct Pair { int a, b; };
int twice;
float twice; // error: already declared
struct Again { int a; };
int Again; // error: already declared
int gl_mine; // error: reserved
int vec3; // error: name of a type
int atomic_uint; // error: name of a type
int coopvecNV; // error: name of a type
int bf16vec2; // error: name of a type
int tensorViewNV, i8vec2;
layout(binding = 0) uniform Settings { int level; };
int level; // error: already declared
float Settings; // error: name of a block

void parameters(int p, int p) {} // error: already declared
void body(int p) { int p; } // error: already declared

void main() {
    twice = 0.5;
    Again = 1;
    int count = 1;
    cuont++; // error: did you mean `count`?
    cuont--;
    flaot f = 1.0; // error: did you mean `float`?
    f += 1.0;
    nromalize(vec2(1)); // error: did you mean `normalize`?
    for (int i = 0; i < 2; i++) { int i; } // error: already declared
    while (bool go = count > 0) { bool go; } // error: already declared
    if (count > 0) int inner;
    inner = 1; // error: unknown name
    int self = self; // error: unknown name
    count = Pair; // error: is a type
    count = body; // error: is a function
    count = abs; // error: can only be called
    count(); // error: not a function
    count other; // error: a type is needed
    gl_FragCoord; // error: not available in a compute shader
    float max = 1.0;
    max(1, 2); // error: not a function
}
