#version 460
#extension GL_EXT_control_flow_attributes : require
#include "check.glsl"

int next(inout int counter) { return counter++; }
int first = 3, second = first * 2;

int fall(int selector) {
    int path = 0;
    switch (selector) {
    case 5: path = 5;
    case -1: default: path = path * 10 + 1;
    case 2: path = path * 10 + 2; break;
    case 3: return 3;
    case 4: [[flatten]] int late = 4; path = late;
    case 0: late = 6; path = path * 10 + late;
    }
    return path;
}

int after_dead_code(int x) {
    for (int i = 0; i < 3; ++i) {
        if (i < x) { continue; int never = x; x = never; } else { return i; }
        int unreached = i + x;
        return unreached;
    }
    do { break; const int hidden = x; return hidden; } while (true);
    while (true) { switch (x) { default: return -x; } }
    return 0;
}

int all_return(int x) {
    switch (x) { case 0: return 1; default: if (x > 0) return 2; else return 3; }
}

// A variable that is never assigned again is a value, which must stay what it was when it was declared.
void values(int parameter, ivec3 lanes, int elements[2]) {
    int changing = 1;
    int before = changing, again = before, sum = 0;
    changing = 2;
    CHECK(before == 1 && again == 1);
    for (int i = 0; i < 3; ++i) {
        int now = changing, copy = parameter;
        ivec2 pair = ivec2(now, i);
        changing += now;
        if (i == 1) continue;
        sum += pair[i & 1] + lanes[i] + elements[i & 1] + copy;
    }
    CHECK(sum == 10 + 40 + 200 + 14);
    int counter = 0;
    int unused = next(counter), once = next(counter);
    CHECK(once + once == 2 && counter == 2);
    { int changing = changing + 1; CHECK(changing == 17); }
    int seen = 0;
    for (int i = 0; bool more = i < 3; i += int(more)) { if (i == 1) continue; seen += i + 1; }
    CHECK(seen == 4);
    for (int i = 0; i < 2; ++i) {
        int fresh[2] = {1, 2};
        CHECK(fresh[i] == i + 1);
        fresh[1 - i] = 0;
    }
}

int reassigned_later(int x) {
    int total = 0;
    for (int i = 0; i < 3; ++i) { total += x; x *= 2; }
    return total;
}

void loops() {
    int i = 0, body = 0, tests = 0;
    do { if (i == 1) continue; ++body; } while (++tests > 0 && ++i < 4);
    CHECK(body == 3 && tests == 4);
    do { ++body; continue; } while (false);
    while (false) body = 0;
    CHECK(body == 4);
    body = 0;
    for (i = 0; i < 5; i < 2 ? next(i) : (i += 2)) {
        switch (i) { case 0: continue; case 1: break; default: for (;;) break; body += 10; }
        ++body;
    }
    CHECK(body == 23 && i == 6);
    switch (next(i)) {}
    switch (next(i)) { default: ; }
    switch (uint(i) - 9u) { case 0xFFFFFFFFu: i = -i; }
    CHECK(i == -8);
}

void checks() {
    CHECK(second == 6);
    CHECK(fall(5) == 512 && fall(-1) == 12 && fall(9) == 12 && fall(2) == 2);
    CHECK(fall(3) == 3 && fall(4) == 46 && fall(0) == 6);
    CHECK(after_dead_code(1) == 1 && after_dead_code(7) == -7);
    CHECK(all_return(0) == 1 && all_return(4) == 2 && all_return(-4) == 3);
    values(7, ivec3(10, 20, 30), int[](100, 200));
    CHECK(reassigned_later(1) == 7);
    loops();
}
