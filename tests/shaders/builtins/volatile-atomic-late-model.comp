#version 450
#extension GL_KHR_memory_scope_semantics : require
// The barrier brings in Vulkan's memory model, which then applies to the atomic before it too.
// expect: OpMemoryModel Logical Vulkan
// expect: OpAtomicIAdd %uint %\w+ %\w+ %uint_32768
layout(binding = 0) volatile buffer Data { uint count; };
void main() {
    atomicAdd(count, 1u);
    memoryBarrier(gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
}
