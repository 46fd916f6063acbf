#version 460
layout(local_size_x = 1) in;
void defined() {}
void defined() {} // error: already defined
void result(int a);
int result(int a) { return a; } // error: another result
void direction(in int a);
void direction(out int a) {} // error: other qualifiers
void hollow(void a) {} // error: `void`
void open(int a[]) {} // error: needs a size
int[] open_result() { return int[](1); } // error: cannot be returned
sampler2D handle_result(); // error: cannot be returned
void both(const out int a) {} // error: cannot be `out`
void handle(inout sampler2D a) {} // error: cannot be `inout`
void stored(uniform int a) {} // error: does not apply
const int qualified() { return 1; } // error: does not apply
int silent() {} // error: has no `return`
int bare() { return; } // error: must return
int wrong() { return 1.5; } // error: expected `int`
void talks() { return defined(); } // error: cannot return a value
void itself() { itself(); } // error: recursive
void pong();
void ping() { pong(); } // error: recursive
void pong() { ping(); }
void promised();
void pick(float a, double b) {}
void pick(double a, float b) {}
void one(int a) {}
void give(out float a) { a = 1.0; }
void change(inout float a) {}
void main() {
    int i;
    promised(); // error: never defined
    later(); // error: unknown function
    pick(1.0, 1.0); // error: several overloads
    pick(true, 1.0); // error: no overload
    one(); // error: takes 1 argument
    one(1.0); // error: must be `int`
    give(i); // error: must be `float`
    change(i); // error: must be `float`
    open(1);
}
void later() {}
int main(int a) { return a; } // error: `void main()`
