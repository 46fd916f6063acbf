#version 460
#extension GL_EXT_debug_printf : require
layout(local_size_x = 1) in;
void main() {
    089; // error: not a valid number
    0x; // error: not a valid number
    1e; // error: not a valid number
    2f; // error: write `2.0`
    1.0u; // error: not a valid number
    4294967296; // error: does not fit in 32 bits
    0x1FFFFFFFFu; // error: does not fit in 32 bits
    1l; // error: _int64
    1.0hf; // error: _float16
    int text = "text"; // error: a string is not allowed
    debugPrintfEXT("\q"); // error: not an escape
    debugPrintfEXT("\x100"); // error: not an escape
    debugPrintfEXT("\0"); // error: not an escape
}
