#version 460
// expect: %carried = OpVariable
// expect-not: %own = OpVariable
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { int n; };
void main() {
    switch (n) {
    case 0:
        int own = n * 2, carried = own + 1;
    case 1:
        n = carried;
    }
}
