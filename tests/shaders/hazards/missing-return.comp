#version 460
layout(binding = 0) buffer Data { int n; float x; };
layout(constant_id = 0) const int MODE = 1;
float ground(float h) {
    if (h < 0.2) return 0.0;
    else if (h < 0.8) return 1.0;
} // warning: missing-return
int search() {
    for (int i = 0; i < n; i++) if (x > float(i)) return i;
} // warning: missing-return
int named(int k) {
    switch (k) { case 0: return 1; case 1: return 2; }
} // warning: missing-return
int left(int k) {
    switch (k) { case 0: break; default: return 2; }
} // warning: missing-return

// Nothing gets to the end of these.
int known(int k) {
    if (k == 0) return 1;
    if (k == 1) return 2;
}
int either(float h) { if (h < 0.0) return 0; else if (h >= 0.0) return 1; }
int ordered(int k) { if (k < 0) return -1; if (k == 0) return 0; if (k > 0) return 1; }
int negated(bool b) { if (b) return 1; if (!b) return 0; }
int masked(int k) { switch (k & 1) { case 0: return 1; case 1: return 2; } }
int endless() { while (true) { if (n++ > 3) return n; } }
int once() { do { return n; } while (n > 0); }
int specialized() { if (MODE == 0) return 1; else if (MODE == 1) return 2; }
int unused() { if (n > 0) return 1; }
void main() {
    x = ground(x);
    n = search() + named(n) + left(n) + known(0) + known(1) + either(x) + ordered(n) + negated(n > 0) + masked(n);
    n += endless() + once() + specialized();
}
