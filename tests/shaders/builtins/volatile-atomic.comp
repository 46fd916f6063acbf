// Vulkan's memory model has no volatile variables, so the operation must say so.
// expect: OpAtomicIAdd %uint %\w+ %uint_5 %uint_32768
#version 460
#pragma use_vulkan_memory_model
layout(binding = 0) volatile buffer Data { uint count; };
void main() {
    atomicAdd(count, 1);
}
