#version 460
layout(location = 0) in float alpha;
layout(location = 0) out float opacity;
float tested() {
    if (alpha > 0.5) return alpha;
    else discard;
}
float sign_of() {
    if (alpha > 0.0) return 1.0;
    if (alpha < 0.0) return -1.0;
} // warning: missing-return
void main() { opacity = tested() * sign_of(); }
