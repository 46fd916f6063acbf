#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint n; float x; };
#define WAIT barrier() /* glslcoop: allow(divergence) */
void main() {
    if (gl_GlobalInvocationID.x >= n) return;
    barrier(); // glslcoop: allow(divergence) the host rounds n up
    barrier(); // warning: divergence
    // glslcoop: allow(race, divergence)
    barrier();
    WAIT;
    // glslcoop: allow(uninitialised)
    barrier(); // warning: divergence
    x = 1.0; /* glslcoop: allow(divergance) */ // warning: unknown-warning
    x = 2.0; /* glslcoop: allow(type-mismatch) */ // warning: unknown-warning
}
