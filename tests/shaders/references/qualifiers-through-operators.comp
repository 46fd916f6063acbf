// Every access here is through `p` or `q`, and so is volatile.
#version 460
#extension GL_EXT_buffer_reference2 : require
// expect: (OpStore \S+ %uint_7 Volatile[\s\S]*){5}
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
layout(push_constant) uniform Push { Word words; bool which; };
void main() {
    volatile Word p = words, q = words + 9;
    (1 + p).value = 7u;
    (p - 1)[2].value = 7u;
    (p += 3).value = 7u;
    (which ? p : q).value = 7u;
    (which ? p + 1 : q).value = 7u;
}
