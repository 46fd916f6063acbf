// A count from the host may fall in the middle of a workgroup.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { uint n; };
layout(constant_id = 0) const uint TILE = 64;
void main() {
    uint tid = gl_LocalInvocationID.x;
    if (tid < n) barrier(); // warning
    if (int(tid) < data.length()) barrier(); // warning
    if (gl_WorkGroupID.x * TILE + tid < n - 1) barrier(); // warning
    if (gl_GlobalInvocationID.x < n * 48) barrier(); // warning
    if (gl_GlobalInvocationID.x < 1000) barrier(); // warning
    if (gl_GlobalInvocationID.x <= 1024) barrier(); // warning
    for (uint i = tid; i < n; i += 64) barrier(); // warning
    if (gl_GlobalInvocationID.x >= n) return;
    barrier(); // warning: `gl_GlobalInvocationID` varies
}
