// A result that nothing uses does not make its effects dead.
#version 460
// flags: -O
// expect: (Binding \d[\s\S]*){7}
layout(binding = 0) buffer A { uint counter; };
layout(binding = 1) volatile buffer B { uint watched; };
layout(binding = 2) buffer C { uint written; };
layout(binding = 3) uniform D { uint through_global; };
layout(binding = 4) uniform E { uint through_out; };
layout(binding = 5) coherent buffer F { uint flag; };
layout(binding = 6) uniform G { uint leaves; };
uint global, total;
uint store() { written = global + total; return 0u; }
uint keep() { global = through_global; return 0u; }
void give(out uint x) { x = through_out; }
void ignore(uint x) {}
void main() {
    uint a = atomicAdd(counter, 1u), b = watched, c = keep();
    give(total);
    while (flag == 0u) {}
    if (leaves == 0u) return;
    ignore(store());
}
