#version 450
layout(local_size_x = 4) in;
layout(constant_id = 0) const float FACTOR = 2.0;
layout(push_constant) uniform Push { uint wait; };
layout(binding = 0) buffer Data { float data[]; };
void main() {
    if (wait != 0 && gl_LocalInvocationIndex == 0) barrier();
    data[gl_LocalInvocationIndex] *= FACTOR;
}
