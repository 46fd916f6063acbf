#version 460
// expect: OutputVertices 1
layout(points) in;
layout(points, max_vertices = 0) out; // warning: compatibility
void main() {}
