// Built with -gV or -gVS, a module must have no OpLine among its globals: after any run of spirv-opt it fails spirv-val.
// flags: -gV
// expect-not: OpLine
#version 450
layout(binding = 0) buffer Out { uint o; };
void main() { o += 1u; }
