"""Small shaders for the tests of the library and the commands."""

HEAD = "#version 450\nlayout(local_size_x = 32) in;\nlayout(binding = 0) buffer Data { uint values[]; };\n"
GOOD = HEAD + "void main() { values[0] = 7u; }\n"
BAD = HEAD + "void main() { values[0] = missing; }\n"  # one error, at 4:27
NEEDS_VALUE = HEAD + "void main() { values[0] = VALUE; }\n"
INCLUDES = HEAD + '#include "value.glsl"\nvoid main() { values[0] = VALUE; }\n'
HAZARD = HEAD + "void main() { if (gl_LocalInvocationID.x < 5u) barrier(); }\n"  # one warning, on line 4


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def spirv_version(module):
    return module[6], module[5]
