// Under -O, a host need not bind what is read only into values that nothing uses. Binding 9 is live.
#version 460
// flags: -O
// expect: Binding 9
// expect-not: Binding [0-8]
// expect-not: Location 1
layout(binding = 0) uniform sampler2D sampled;
layout(binding = 1) uniform A { vec4 chained; };
layout(binding = 2) buffer B { vec4 accumulated[]; };
layout(binding = 3) uniform C { vec4 global; };
layout(binding = 4) uniform D { vec4 passed; };
layout(binding = 5) uniform E { vec4 returned; };
layout(binding = 6) uniform F { float tested; };
layout(binding = 7) uniform sampler2D ignored;
layout(binding = 9) uniform G { vec4 live; };
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 colour;
vec4 unread;
vec4 first(vec4 x, vec4 y, sampler2D z) { return x; }
vec4 get() { return returned; }
void main() {
    vec4 a = texture(sampled, uv), b = chained, c = first(b, b, ignored), d = get(), sum = vec4(0);
    for (int i = 0; i < accumulated.length(); i++) {
        if (tested > 0.0) break;
        sum += accumulated[i];
    }
    unread = global;
    colour = first(live, passed, ignored);
}
