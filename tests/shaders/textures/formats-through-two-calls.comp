// A function is written once for each format that reaches it.
#version 460
// expect: (OpImageWrite[\s\S]*){2}
// expect-not: (OpImageWrite[\s\S]*){3}
// expect-not: WithoutFormat
layout(binding = 0, rgba8) uniform writeonly image2D colours[2];
layout(binding = 1, rg16f) uniform writeonly image2D motion;
void put(writeonly image2D target) { imageStore(target, ivec2(0), vec4(1)); }
void both(writeonly image2D first, writeonly image2D second) { put(first); put(second); }
void main() {
    both(colours[0], motion);
    both(motion, colours[1]);
}
