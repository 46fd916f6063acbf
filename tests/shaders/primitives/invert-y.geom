// The position is negated for each vertex, and then put back.
#version 460
// flags: -finvert-y
// expect: (OpFNegate.*\n.*OpStore.*\n *OpEmitVertex[\s\S]*){2}
// expect: (OpFNegate[\s\S]*){4}
layout(points) in;
layout(points, max_vertices = 2) out;
void again() { EmitVertex(); }
void main() {
    gl_Position = gl_in[0].gl_Position;
    EmitVertex();
    again();
}
