#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(points) in;
layout(points, max_vertices = 1) out;
layout(push_constant) uniform Push {
    layout(offset = 16) double scale;
    layout(offset = 0) uint flags; // warning: the member before
};
layout(xfb_buffer = 1, xfb_stride = 6) out; // warning: multiple of 4
layout(location = 0, xfb_buffer = 0, xfb_offset = 2) out First { float a; }; // warning: multiple of 4
layout(location = 1, xfb_buffer = 0, xfb_offset = 8, stream = 1) out float b; // warning: two streams
layout(location = 2, xfb_buffer = 3, xfb_offset = 0) out Last { float c; } last[2]; // warning: the last buffer
void main() {
    void inner(); // warning: in a function
    a = float(flags & gl_RayFlagsOpaqueEXT); // warning: without its extension
    b = coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA>(scale)[0]; // warning: narrowed
    b += coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA>(1.0lf)[0];
}
