#version 460
layout(binding = 0, r32ui) uniform uimage2D counts;
layout(binding = 1, rgba8ui) uniform uimage2D bytes;
void count(uimage2D target) { imageAtomicAdd(target, ivec2(0), 1u); } // error: `r32ui`
void through(uimage2D target) { count(target); }
void stated(layout(r32ui) uimage2D target) {}
void main() {
    through(counts);
    through(bytes);
    stated(counts);
    stated(bytes); // error: only images of the format
}
// flags: -Wno-portability
