#version 460
#extension GL_EXT_debug_printf : require
// expect: "A\?A2\\\\n\\""
layout(local_size_x = 1) in;
void main() {
    debugPrintfEXT("\x41\?\1012\\n\"");
}
