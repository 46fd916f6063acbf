// Control flow and values are followed into calls and out of them, for each call by itself.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { uint n; bool flag; };
struct Role { uint lane; uint group; };
uint id;
uint early = gl_LocalInvocationIndex;
void wait() { barrier(); } // warning: `outer` is called here
void outer() { wait(); }
void waitIf(bool condition) {
    if (condition) barrier(); // warning: `waitIf` is called here
}
void waitIfSame(bool condition) {
    if (condition) barrier();
}
bool waited() { barrier(); return true; } // warning
uint twice(uint x) { return 2 * x; }
bool leads() {
    if (gl_LocalInvocationIndex == 0) return true;
    return false;
}
void find(out Role role, inout uint count) {
    role.lane = gl_LocalInvocationID.x;
    role.group = gl_WorkGroupID.x;
    count++;
}
void setId(uint value) { id = value; }
void waitForId() {
    if (id < 8) barrier(); // warning
}
void leaveEarly() {
    if (gl_LocalInvocationIndex == 0) return;
    data[0] = 0;
}
void main() {
    uint tid = gl_LocalInvocationID.x;
    outer();
    if (tid == 0) outer();
    waitIf(flag);
    waitIf(tid < 8);
    waitIfSame(twice(n) == 4);
    if (twice(tid) == 4) barrier(); // warning: this call of `twice`
    if (leads()) barrier(); // warning: this call of `leads`
    if (tid > 8 && waited()) data[0] = 0;
    Role role;
    uint count = 0;
    find(role, count);
    if (role.group == count) barrier();
    if (role.lane == count) barrier(); // warning
    setId(tid);
    waitForId();
    setId(n);
    if (id == 0) barrier();
    if (early == 0) barrier(); // warning
    leaveEarly();
    barrier();
}
