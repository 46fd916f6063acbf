#version 450
layout(local_size_x = 4) in;
void main() {
    if (gl_LocalInvocationIndex == 0) barrier(); // warning: divergence
}
