#version 310 es
precision mediump float;
precision highp image2D;
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, rgba8) writeonly uniform image2D target;
layout(binding = 2, r32ui) uniform highp uimage2D counts;
void main() {
    highp ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    lowp vec4 colour = texelFetch(source, at, 0);
    imageStore(target, at, colour * 0.5);
    imageStore(counts, at, imageLoad(counts, at) + 1u);
}
