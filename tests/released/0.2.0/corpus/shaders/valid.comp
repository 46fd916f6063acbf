#version 450
// flags: -DSIZE=8 -O
// expect: LocalSize 8 1 1
// expect-not: OpName
layout(local_size_x = SIZE) in;
void main() {}
