#version 460
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint n; float data[]; };
layout(constant_id = 0) const uint COUNT = 8;
shared float tile[256];
float sum(float values[4]) {
    float total = 0.0;
    for (int i = 0; i <= 4; i++) total += values[i]; // warning: bounds
    return total;
}
void main() {
    float a[4] = float[](0, 0, 0, 0), grid[2][3];
    vec3 v = vec3(0);
    for (uint i = 0; i < 8; i++)
        a[i] += data[i]; // warning: bounds
    for (int i = 3; i >= 0; --i) a[i - 1] = 1.0; // warning: bounds
    for (int i = 0; i < 4; i++) v[i] = 1.0; // warning: bounds
    for (int i = 0; i < 3; i++) for (int j = 0; j < 2; j++) grid[i][j] = 0.0; // warning: bounds
    for (uint i = 0; i <= 16; i++) for (uint j = 0; j < 16; j += 1) { uint at = i * 15 + j + 1; tile[at] = 0.0; } // warning: bounds
    for (uint i = 1; i < 16; i *= 2) a[i] = 0.0; // warning: bounds
    int k = 0;
    while (k < 100000) { tile[k] = 0.0; k += 2; } // warning: bounds
    for (int i = 0; i < 8; i++) { if (i < 2) a[i] = 0.0; else a[i - 2] = 0.0; } // warning: bounds
    mat3 m;
    for (int i = 0; i != 4; i++) { m[i] = v; if (n == 0) continue; } // warning: bounds
    k = 0;
    do { a[k] = 0.0; k++; } while (k < 5); // warning: bounds

    // These stay within their arrays, or may.
    for (int i = 0; i < 8; i++) { if (i < 4) a[i] = 0.0; a[i % 4] = a[i / 2]; }
    for (int i = 0; i < 8; i++) { if (i < n) a[i] = 0.0; data[i] = i < 4 ? a[i] : a[min(i, 3)]; }
    for (int i = 0; i < 8; i++) { if (i == n) break; a[i] = 0.0; }
    for (int i = 0; i < 8; i++) { if (i > 3) continue; a[i] = 0.0; }
    for (int i = 0; i < 8; i++) { a[i] = 0.0; i += 7; }
    for (int i = 0; i < 8; i++) for (int j = i; j < 4; j++) a[i] = a[j];
    for (int i = 0; i < 8; i++) for (int j = i; j < n; j++) a[i] = 0.0;
    for (int i = 0; i < 6; i += 3) a[i] = 0.0;
    for (uint i = 0; i < COUNT; i++) a[i] = 0.0;
    for (int i = 0; i < 8; i++) data[i] = float(i < 4 && a[i] > 0.0);
    k = int(n);
    int earlier = k;
    for (k = 0; k < 8; k++) a[earlier] = 0.0;
    if (false) for (int i = 0; i < 8; i++) a[i] = 0.0;
    data[0] = sum(a) + v.x + grid[0][0];
}
