#version 460
layout(local_size_x = 1) in;
layout(constant_id = 0) const int CHOICE = 1;
void main() {
    int i;
    if (i) {} // error: must be a `bool`
    while (bvec2(true)) {} // error: `any` or `all`
    for (; int n = 1;) {} // error: must be a `bool`
    do {} while (1.0); // error: must be a `bool`
    break; // error: in a loop or a `switch`
    discard; // error: not available
    case 1: // error: directly in a `switch`
    switch (1.0) { default: break; } // error: needs an `int`
    switch (i) {
        i++; // error: must begin with
    case 1:
    case 2 - 1: // error: already has this label
    case i: // error: needs a constant
    case CHOICE: // error: not specialized
    case 2.0: // error: needs a constant
        continue; // error: must be in a loop
    default:
        { case 3: break; } // error: directly in a `switch`
    default: // error: already has this label
        break;
    case 4: // error: needs a statement
    }
    if (false) { i = 0.5; } // error: expected `int`
    uniform Inside { int member; }; // error: in a function
    i = member;
}
