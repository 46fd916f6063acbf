// As in glslc, what only a dead call or a dead case uses takes no number.
#version 460
// flags: -fauto-bind-uniforms
// expect: OpDecorate %taken Binding 0
// expect: OpDecorate %last Binding 1
uniform sampler2D called, skipped, taken, last;
layout(location = 0) out vec4 colour;
vec4 fetch() { return texture(called, vec2(0)); }
void main() {
    if (false) colour = fetch();
    switch (1) {
        case 0: colour = texture(skipped, vec2(0)); break;
        case 1: colour = texture(taken, vec2(0)); break;
        default: colour = texture(skipped, vec2(1));
    }
    colour += texture(last, vec2(0));
}
