// What atomic operations work on, and their scopes and semantics.
#version 460
#extension GL_KHR_memory_scope_semantics : require
#extension GL_ARB_gpu_shader_int64 : require
layout(binding = 0) buffer Data { uint u; float f; uint64_t wide; int scope; };
layout(binding = 1) readonly buffer Source { uint source; };
const int DEVICE = gl_ScopeDevice, BUFFER = gl_StorageSemanticsBuffer;
void main() {
    uint local;
    atomicAdd(local, 1); // error: in a buffer
    atomicAdd(source, 1); // error: `readonly`
    atomicAdd(wide, 1, DEVICE, 0, 0);
    atomicAdd(wide, 1); // error: GL_EXT_shader_atomic_int64
    atomicAdd(f, 1); // error: GL_EXT_shader_atomic_float
    atomicMin(f, 1); // error: GL_EXT_shader_atomic_float2
    atomicAdd(u, 1, scope, 0, 0); // error: constant
    atomicAdd(u, 1, 7, 0, 0); // error: not a scope
    atomicLoad(u, DEVICE, BUFFER, gl_SemanticsRelease); // error: not allowed
    atomicStore(u, 1, DEVICE, BUFFER, gl_SemanticsAcquire); // error: not allowed
    atomicAdd(u, 1, DEVICE, BUFFER, gl_SemanticsAcquire | gl_SemanticsRelease); // error: only one
    atomicAdd(u, 1, DEVICE, BUFFER, gl_SemanticsAcquire | gl_SemanticsMakeAvailable); // error: needs release
    atomicCompSwap(u, 1, 2, DEVICE, 0, gl_SemanticsVolatile, 0, 0); // error: both
    memoryBarrier(DEVICE, BUFFER, gl_SemanticsRelaxed); // error: needs acquire
    controlBarrier(gl_ScopeWorkgroup, DEVICE, 0, gl_SemanticsAcquire); // error: which storage
    controlBarrier(DEVICE, DEVICE, BUFFER, gl_SemanticsAcquire); // error: to wait for
}
// flags: -Wno-portability
