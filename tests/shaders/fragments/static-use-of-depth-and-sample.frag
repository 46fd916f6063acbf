// What a dead branch names counts as used. What an uncalled function names does not, as in glslc.
#version 460
// expect: OpExecutionMode %main DepthReplacing
// expect: OpDecorate %shaded Sample
// expect-not: SamplePosition
layout(location = 0) sample in vec4 shaded;
layout(location = 0) out vec4 colour;
vec2 uncalled() { return gl_SamplePosition; }
void debug() { colour = shaded; gl_FragDepth = 0.0; }
void main() {
    colour = vec4(1);
    if (false) debug();
}
