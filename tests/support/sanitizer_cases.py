"""Small kernels for the sanitizer. In a faulty one, `[[wrong|right]]` gives the fault and its correction.

Each runs as two workgroups of 64 on one zeroed buffer, which is `u`, `f`, `h` and `v` at once.
"""

import re

EXTENSIONS = """
KHR_cooperative_matrix NV_cooperative_matrix2 NV_cooperative_vector KHR_memory_scope_semantics EXT_expect_assume
EXT_shader_explicit_arithmetic_types KHR_shader_subgroup_arithmetic KHR_shader_subgroup_shuffle EXT_null_initializer
KHR_shader_subgroup_shuffle_relative KHR_shader_subgroup_ballot KHR_shader_subgroup_vote KHR_shader_subgroup_clustered
EXT_shader_atomic_float EXT_buffer_reference EXT_float_e4m3 EXT_shader_subgroup_extended_types_float16
KHR_shader_subgroup_quad KHR_shader_subgroup_rotate
"""
HEADER = "#version 460\n" + "".join(f"#extension GL_{name} : require\n" for name in EXTENSIONS.split())
HEADER += """
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer U { uint u[]; };
layout(binding = 0) coherent buffer F { float f[]; };
layout(binding = 0) coherent buffer H { float16_t h[]; };
layout(binding = 0) coherent buffer V { vec4 v[]; };
#define T gl_LocalInvocationIndex
#define G gl_WorkGroupID.x
#define I gl_GlobalInvocationID.x
#define L gl_SubgroupInvocationID
#define S gl_SubgroupID
#define MAT(type, use) coopmat<type, gl_ScopeSubgroup, 16, 16, gl_MatrixUse##use>
#define WIDE(type, use) coopmat<type, gl_ScopeWorkgroup, 32, 32, gl_MatrixUse##use>
#define DEVICE(order) gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_Semantics##order
#define GROUP(order) gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_Semantics##order
#define HALF gl_ComponentTypeFloat16NV
#define INFINITY uintBitsToFloat(0x7F800000u)
#define FILL(array, count, value) for (uint i = T; i < count; i += 64) array[i] = value;
"""
CHOICE = re.compile(r"\[\[(.*?)\|(?!\|)(.*?)\]\](?!\])")


def source(case, fixed):
    """What stands before `---` goes outside `main`."""
    declarations, _, body = CHOICE.sub(lambda match: match[1 + fixed], case).rpartition("---")
    return f"{HEADER}{declarations}\nvoid main() {{\n{body}\n}}\n"


# A finding, or one of its notes, must be on a line with `// fault`.
FAULTY = {
    "race": {
        "neighbouring workgroups": """
            u[I] = I; // fault
            memoryBarrier(); barrier();
            u[256 + I] = u[ [[(I + 1) % 128|G * 64 + (T + 1) % 64]] ];""",
        "ticket before the last": """
            if (T == 0) {
                f[8 + G] = G; memoryBarrierBuffer();
                if (atomicAdd(u[0], 1) == [[0|1]]) {
                    memoryBarrierBuffer();
                    for (uint i = 0; i < 2; i++) f[1] += f[8 + i]; // fault
                }
            }""",
        "counter without an atomic": "[[u[0] += 1|atomicAdd(u[0], 1)]]; // fault",
        "one store from each workgroup": "if (T == 0) u[ [[0|G]] ] = G; // fault",
        "clear against atomics": """shared uint n; ---
            if (T == 0) n = 0; // fault
            [[|barrier();]]
            atomicAdd(n, 1); barrier(); u[I] = n;""",
        "load against atomics": """shared uint n = {}; ---
            atomicAdd(n, 1); [[|barrier();]]
            u[I] = n; // fault""",
        "clear of a global sum": """
            if (I == 0) u[ [[0|1]] ] = 0; // fault
            memoryBarrier(); barrier(); atomicAdd(u[0], 1);""",
        "fence without a barrier": """shared uint s[64]; ---
            s[T] = T; memoryBarrierShared(); [[|barrier();]]
            u[I] = s[63 - T]; // fault""",
        "barrier without semantics": """shared uint s[64]; ---
            s[T] = T; controlBarrier(gl_ScopeWorkgroup, [[gl_ScopeWorkgroup, 0, 0|GROUP(AcquireRelease)]]);
            u[I] = s[63 - T]; // fault""",
        "fence after the barrier": """
            u[I] = T; [[barrier(); memoryBarrierBuffer();|memoryBarrierBuffer(); barrier();]]
            u[128 + I] = u[I ^ 63]; // fault""",
        "atomic of too narrow a scope": "atomicAdd(u[0], 1, [[gl_ScopeWorkgroup|gl_ScopeDevice]], 0, 0); // fault",
        "last workgroup without a release": """shared bool last; ---
            if (T == 0) {
                u[8 + G] = G + 1; // fault
                last = atomicAdd(u[0], 1, DEVICE([[Acquire|AcquireRelease]])) == gl_NumWorkGroups.x - 1;
            }
            barrier();
            if (last && T == 0) u[1] = u[8] + u[9];""",
        "last workgroup without an acquire": """
            if (T != 0) return;
            u[8 + G] = G + 1; // fault
            if (atomicAdd(u[0], 1, DEVICE([[Release|AcquireRelease]])) == 1) u[1] = u[8] + u[9];""",
        "flag before the others have written": """shared bool last; ---
            u[64 + I] = I; // fault
            memoryBarrierBuffer(); [[|barrier();]]
            if (T == 0) last = atomicAdd(u[0], 1) == 1;
            barrier();
            if (last) { memoryBarrierBuffer(); u[256 + T] = u[64 + T] + u[128 + T]; }""",
        "count that is not looked at": """
            if (T != 0) return;
            u[8 + G] = G + 1; // fault
            if (atomicAdd(u[0], 1, DEVICE(AcquireRelease)) [[< 2|== 1]]) u[1 + G] = u[8] + u[9];""",
        "fence before the data": """
            if (T != 0) return;
            [[memoryBarrierBuffer();|]] u[8 + G] = 1; [[|memoryBarrierBuffer();]] // fault
            if (atomicAdd(u[0], 1) == 1) { memoryBarrierBuffer(); u[1] = u[8]; }""",
        "data changed after the flag": """
            if (I == 0) { atomicStore(u[0], 1, DEVICE(Release)); u[ [[8|9]] ] = 1; } // fault
            if (I == 64 && atomicLoad(u[0], DEVICE(Acquire)) == 1) u[1] = u[8];""",
        "wrong flag": """
            if (I == 0) { u[8] = 1; atomicStore(u[0], 1, DEVICE(Release)); } // fault
            if (I == 64) { while (atomicLoad(u[ [[2|0]] ], DEVICE(Acquire)) != [[0|1]]) {} u[1] = u[8]; }""",
        "flag that is read, but not waited for": """
            if (I == 0) { u[8] = 1; atomicStore(u[0], 1, DEVICE(Release)); } // fault
            if (I == 64) { [[|while (]]atomicLoad(u[0], DEVICE(Acquire))[[| == 0)]]; u[1] = u[8]; }""",
        "fence of workgroup scope": """
            if (I == 0) { u[8] = 1; [[groupMemoryBarrier|memoryBarrier]](); atomicExchange(u[0], 1); } // fault
            if (I == 64 && atomicOr(u[0], 0) == 1) { memoryBarrier(); u[1] = u[8]; }""",
        "scratch reused for the second reduction": """shared float s[8]; ---
            if (T < 8) s[T] = T;
            barrier(); float x = s[T % 8]; [[|barrier();]] // fault
            if (T < 8) s[T] = x * 2;
            barrier(); f[I] = s[7];""",
        "lock without order": """shared uint lock = {}, total = {}; ---
            for (bool done = false; !done;)
                if (atomicCompSwap(lock, 0, 1, [[gl_ScopeWorkgroup, 0, 0|GROUP(Acquire)]], 0, 0) == 0) {
                    total += T; // fault
                    atomicExchange(lock, 0, [[gl_ScopeWorkgroup, 0, 0|GROUP(Release)]]); done = true;
                }
            barrier(); u[I] = total;""",
        "subgroup barrier that the writer skips": """shared uint s[64]; ---
            s[T] = T; // fault
            if (T [[% 2 == 1|< 4]]) { subgroupBarrier(); u[I] = s[T ^ 1]; }""",
        "halves through a word": """
            h[I] = 1.0hf; [[|memoryBarrierBuffer(); barrier();]] // fault
            u[512 + I] = u[I / 2];""",
        "overlapping tiles": """
            if (S == 0) coopMatStore(MAT(float, Accumulator)(G), f, G * [[8|16]], 32, 0); // fault""",
        "every subgroup stores the tile": """
            if ([[true|S == 0]]) coopMatStore(MAT(float, Accumulator)(1), f, G * 256, 16, 0); // fault""",
        "matrix store then matrix load": """shared float16_t s[256]; ---
            if (S != 0) return;
            MAT(float16_t, A) a;
            coopMatStore(MAT(float16_t, Accumulator)(1), s, 0, 16, 0); [[|subgroupBarrier();]] // fault
            coopMatLoad(a, s, 0, 16, 1); coopMatStore(a, h, G * 256, 16, 0);""",
        "workgroup matrix": """shared float s[1024]; ---
            coopMatStore(WIDE(float, Accumulator)(1), s, 0, 32, 0); [[subgroupBarrier()|barrier()]]; // fault
            f[I] = s[T];""",
        "tensor stores that overlap": """
            tensorLayoutNV<2> t = setTensorLayoutDimensionNV(createTensorLayoutNV(2), 64, 32);
            t = sliceTensorLayoutNV(t, G * [[31|32]], 32, 0, 32);
            coopMatStoreTensorNV(WIDE(float, Accumulator)(G), f, 0, t); // fault""",
        "gradient read while it grows": """
            coopVecReduceSumAccumulateNV(coopvecNV<float16_t, 8>(1), h, 0); // fault
            h[1024 + I] = h[ [[3|8]] ];""",
        "weights updated after the product": """
            coopvecNV<float16_t, 16> y;
            coopVecMatMulNV(y, coopvecNV<float16_t, 16>(1), HALF, h, G * 512, HALF, 16, 16, 0, false, 32); // fault
            memoryBarrier(); barrier();
            h[G * 256 + T [[|+ 1024]] ] = y[0];""",
        "store in a per-element function": """
            float put(const in uint r, const in uint c, const in float x) {
                f[ [[0|G * 1024]] + r * 32 + c ] = x; // fault
                return x;
            } ---
            WIDE(float, Accumulator) m = WIDE(float, Accumulator)(1); coopMatPerElementNV(m, m, put);""",
        "flag of the neighbour, data of another": """
            if (T % 32 != 0) return;
            u[8 + I / 32] = I; atomicStore(u[I / 32], 1, DEVICE(Release)); // fault
            if (I == 0) { while (atomicLoad(u[3], DEVICE(Acquire)) == 0) {} u[20] = u[ [[10|11]] ]; }""",
        "one of three readers is not waited for": """
            if (T % 32 != 0) return;
            u[16 + I / 32] = u[8]; atomicStore(u[I / 32], 1, DEVICE(Release)); // fault
            if (I != 0) return;
            for (uint i = 1; i < 4; i += [[2|1]]) while (atomicLoad(u[i], DEVICE(Acquire)) == 0) {}
            u[8] = 1;""",
        "every invocation sets the flag": """
            if (G == 0) u[64 + T] = T; // fault
            memoryBarrierBuffer(); [[|barrier();]]
            if (G == 0) atomicStore(u[0], 1, DEVICE(Release));
            if (G == 1) { while (atomicLoad(u[0], DEVICE(Acquire)) == 0) {} u[128 + T] = u[64 + T]; }""",
        "highest id taken for the last": """
            if (T != 0) return;
            u[8 + G] = G + 1; // fault
            uint arrival = atomicAdd(u[0], 1, DEVICE(AcquireRelease));
            u[4 + G] = arrival / 2;
            if ([[G|arrival]] == 1) u[1] = u[8] + u[9];""",
        "wait for one arrival in place of all": """
            if (T != 0) return;
            u[8 + G] = G + 1; atomicAdd(u[0], 1, DEVICE(Release)); // fault
            if (G != 0) return;
            while (atomicLoad(u[0], DEVICE(Acquire)) < [[1|2]]) {}
            u[1] = u[8] + u[9];""",
        "flag that is looked at only once": """
            if (I == 0) { u[8] = 1; atomicStore(u[0], 1, DEVICE(Release)); } // fault
            if (I != 64) return;
            [[if|while]] (atomicLoad(u[0], DEVICE(Acquire)) == 0) u[2] = 0;
            u[1] = u[8];""",
        "rows of a tile that overlap": """
            if (S == 0) coopMatStore(MAT(float, Accumulator)(1), f, G * 256, [[8|16]] + u[4096], 0); // fault""",
        "tensor that is narrower than its matrix": """
            tensorLayoutNV<2> t = setTensorLayoutDimensionNV(createTensorLayoutNV(2), 32, [[16|32]]);
            coopMatStoreTensorNV(WIDE(float, Accumulator)(G), f, G * 1024, t); // fault""",
    },
    "coherence": {
        "partial sums that are not coherent": """layout(binding = 0) [[|coherent]] buffer P { uint p[]; }; ---
            if (T != 0) return;
            p[8 + G] = G + 1; // fault
            if (atomicAdd(u[0], 1, DEVICE(AcquireRelease)) == 1) u[1] = u[8] + u[9];""",
        "partial sums read through a cache": """layout(binding = 0) [[|volatile]] buffer P { uint p[]; }; ---
            if (T != 0) return;
            u[8 + G] = G + 1;
            if (atomicAdd(u[0], 1, DEVICE(AcquireRelease)) == 1) u[1] = p[8] + p[9]; // fault""",
        "only the counter is coherent": """
            layout(binding = 0) buffer P { coherent uint done; [[|coherent]] uint p[]; }; ---
            if (T != 0) return;
            p[G] = G + 1; memoryBarrierBuffer(); // fault
            if (atomicAdd(done, 1) == 1) { memoryBarrierBuffer(); p[2] = p[0] + p[1]; }""",
        "within a workgroup": """layout(binding = 0) [[|coherent]] buffer P { uint p[]; }; ---
            p[I] = T; memoryBarrierBuffer(); barrier(); // fault
            p[128 + I] = p[I ^ 63];""",
        "scope of a subgroup": """#pragma use_vulkan_memory_model
            layout(binding = 0) [[subgroupcoherent|workgroupcoherent]] buffer P { uint p[]; }; ---
            p[I] = T; groupMemoryBarrier(); barrier(); // fault
            p[128 + I] = p[I ^ 63];""",
        "neither available nor visible": """#pragma use_vulkan_memory_model
            layout(binding = 0) nonprivate buffer P { uint p[]; };
            #define BARRIER(more) controlBarrier(2, 2, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease | more)
            ---
            p[I] = T; BARRIER([[0|gl_SemanticsMakeAvailable + gl_SemanticsMakeVisible]]); // fault
            p[128 + I] = p[I ^ 63];""",
        "available but not visible": """#pragma use_vulkan_memory_model
            layout(binding = 0) nonprivate buffer P { uint p[]; }; ---
            if (I == 0) { p[8] = 1; atomicStore(u[0], 1, DEVICE(Release) | gl_SemanticsMakeAvailable); } // fault
            if (I != 64) return;
            while (atomicLoad(u[0], DEVICE(Acquire) [[|+ gl_SemanticsMakeVisible]]) == 0) {}
            p[9] = p[8];""",
        "private load before a store": """#pragma use_vulkan_memory_model
            layout(binding = 0) [[|nonprivate]] buffer P { uint p[]; }; ---
            uint x = p[I ^ 63]; memoryBarrierBuffer(); barrier(); // fault
            p[I] = x;""",
        "tile through a buffer": """layout(binding = 0) [[|workgroupcoherent]] buffer P { float p[]; }; ---
            if (S == 0) coopMatStore(MAT(float, Accumulator)(1), p, G * 256, 16, 0); // fault
            memoryBarrierBuffer(); barrier(); f[1024 + I] = p[G * 256 + T];""",
        "sum cleared through a cache": """layout(binding = 0) [[|coherent]] buffer P { uint p[]; }; ---
            if (T == 0) p[G] = 0; // fault
            memoryBarrierBuffer(); barrier(); atomicAdd(p[G], T);""",
    },
    "uninitialised": {
        "stale value in a loop": """
            for (uint i = 0; i < 2; i++) {
                uint x; // fault
                if (i < [[1|2]]) x = T;
                u[I * 2 + i] = x;
            }""",
        "component": "vec4 x; x.xyz = vec3(T); [[|x.w = 1;]]\nv[I] = x; // fault",
        "member": """
            struct P { float a; uint b; }; ---
            P p; p.a = 1; [[|p.b = 2;]] P q = p;
            f[I] = q.a + q.b; // fault""",
        "global": "float total[[| = 0]]; ---\ntotal += T; // fault\nf[I] = total;",
        "branch": "uint x; if (T < [[63|64]]) x = T;\nif (x > 3) u[I] = 1; // fault",
        "branch that sets a variable": """
            uint x, y = 0; if (T < [[63|64]]) x = T;
            if (x > 3) y = 1; // fault
            u[I] = y;""",
        "loop bound": "uint n[[| = 2]], y = 0;\nfor (uint i = 0; i < n; i++) y++; // fault",
        "switch": "int n[[| = 2]];\nswitch (n) { case 1: u[I] = 1; } // fault",
        "missing return": "float g(uint x) { if (x < [[63|64]]) return 1.0; } ---\nf[I] = g(T); // fault",
        "out parameter on one path": """
            void g(uint i, [[out|inout]] uint x) { if (i > 0) x = i; } ---
            uint x = 0; g(T, x); u[I] = x; // fault""",
        "histogram": """shared uint bins[8]; ---
            [[|FILL(bins, 8, 0)]] barrier();
            atomicAdd(bins[T % 8], 1); // fault
            barrier(); u[I] = bins[T % 8];""",
        "slot from a counter": """shared uint n; ---
            [[|if (T == 0) n = 0;]] barrier();
            u[G * 64 + atomicAdd(n, 1)] = 1; // fault""",
        "through shared memory": """shared float s[64]; ---
            float x; if (T != [[5|64]]) x = T; // fault
            s[T] = x; barrier(); f[I] = s[63 - T];""",
        "through a shuffle": "uint x; if (L < [[1|2]]) x = T;\nu[I] = subgroupShuffle(x, 1) % 2; // fault",
        "matrix offset": "uint at[[| = 0]]; MAT(float, Accumulator) m;\ncoopMatLoad(m, f, at, 16, 0); // fault",
        "vector": """
            coopvecNV<float16_t, 16> x, y; for (int i = 0; i < [[15|16]]; i++) x[i] = 1.0hf;
            coopVecMatMulNV(y, x, HALF, h, 8192, HALF, 16, 16, 0, false, 32); // fault
            coopVecStoreNV(y, h, I * 32);""",
        "gradient": """
            coopvecNV<float16_t, 16> x[[| = coopvecNV<float16_t, 16>(1)]];
            coopVecOuterProductAccumulateNV(x, x, h, 0, 0, 3, HALF); // fault""",
        "row reduction": """shared float s[1024];
            float most(const in float a, const in float b) { return max(a, b); } ---
            FILL(s, [[1023|1024]], 1.0) barrier();
            WIDE(float, Accumulator) m; coopMatLoad(m, s, 0, 32, 0); // fault
            coopMatReduceNV(m, m, gl_CooperativeMatrixReduceRowNV, most); coopMatStore(m, f, G * 1024, 32, 0);""",
        "clipped tensor load": """
            WIDE(float, Accumulator) m[[| = WIDE(float, Accumulator)(0)]]; // fault
            tensorLayoutNV<2> t = setTensorLayoutDimensionNV(createTensorLayoutNV(2), 32, 32);
            coopMatLoadTensorNV(m, f, 4096, t, setTensorViewClipNV(createTensorViewNV(2), 0, 20, 0, 32));
            coopMatStoreTensorNV(m, f, G * 1024, t);""",
    },
    "undefined": {
        "division": "u[I] = 100 / (T [[|+ 1]]); // fault",
        "mask of all bits": "uint n = T % 33; u[I] = [[|n == 32 ? ~0u :]] (1u << n) - 1; // fault",
        "component past the end": "u[I] = uvec3(I, T, G)[T % [[4|3]] ]; // fault",
        "negative shift": "u[I] = 256 >> (int(T % 8) - [[1|0]]); // fault",
        "bit field": "u[I] = bitfieldExtract(I, int(T % 8) * 4, [[8|4]]); // fault",
        "inactive lane": """
            uint x = T;
            if (L != [[0|1]]) x = subgroupBroadcast(T - L, 0) - (T - L); // fault
            u[I] = x * 0 + uint(x > 99);""",
        "shuffle after a return": """
            [[if (T >= 61) return;|]]
            uint x = subgroupShuffleXor(T, 1); // fault
            if (T < 61) u[I] = x;""",
        "shuffle down": """
            uint x = subgroupShuffleDown(T, 1); // fault
            u[I] = [[|L == gl_SubgroupSize - 1 ? T + 1 :]] x;""",
        "assumption": "assumeEXT(T < [[63|64]]); // fault",
        "decode function": """layout(buffer_reference) buffer Block { uint bits; };
            float get(const in Block b, const in uint at[2], const in uint within[2]) {
                return (b.bits >> within[1] * [[2|1]]) & 1; // fault
            } ---
            tensorLayoutNV<2> t = setTensorLayoutBlockSizeNV(createTensorLayoutNV(2), 1, 32);
            WIDE(float, A) m; coopMatLoadTensorNV(m, u, 4096, setTensorLayoutDimensionNV(t, 32, 32), get);
            coopMatStore(m, f, G * 1024, 32, 0);""",
        "as an index": "uint row = T / (G [[|+ 1]]); // fault\nu[1024 + I] = u[row % 8];",
        "square by pow": "f[I] = pow([[|abs]](T - 3.5), 2.0); // fault",
        "zero to the power of zero": "f[I] = pow(float(T), T * 0.1 [[|+ 1]]); // fault",
        "negative remainder": "u[I] = (int(T) [[- 1|+ 63]]) % 64; // fault",
        "least integer by -1": "u[I] = int(T << [[26|24]]) / (int(G) - 2); // fault",
        "negative float as uint": "u[I] = uint(T - [[1.5|0.5]]); // fault",
        "float past int": "u[I] = int(T * [[4e7|3e7]]); // fault",
        "matrix of bytes": """
            MAT(float, Accumulator) m = MAT(float, Accumulator)([[128|127.9]] + f[4096]);
            if (S == 0) coopMatStore(MAT(int8_t, Accumulator)(m), u, G * 64, 4, 0); // fault""",
        "clamp to an empty range": "u[I] = clamp(int(T), 0, int(T) - [[1|0]]); // fault",
        "clamp of floats": "v[I] = clamp(vec4(T), vec4(0, 0, [[2|1]], 0), vec4(1)); // fault",
        "falling smoothstep": "f[I] = smoothstep([[9.0, 1.0|1.0, 9.0]], float(T)); // fault",
        "angle of a rounded cosine": "f[I] = acos([[|min(1.0,]] (T / 62.9) [[|)]]); // fault",
        "arc sine": "f[I] = asin(T / [[-60.0|-63.0]]); // fault",
        "angle of no direction": "f[I] = atan(float(T), float(G [[|+ 1]])); // fault",
        "area functions": "f[I] = acosh(T + [[0.5|1.0]]) + atanh(T / 64.0); // fault",
        "float modulus of zero": "f[I] = mod(5.0, float(T [[|+ 1]])); // fault",
        "ldexp": "f[I] = ldexp(0.25, int(T) + [[66|65]]); // fault",
        "frexp of an infinity": "int e; frexp(T == 0 ? [[INFINITY|1.0]] : 2.0, e); // fault\nu[I] = e;",
        "singular matrix": "v[I].xy = inverse(mat2(1, 2, 2, T [[|+ 5]]))[0]; // fault",
        "highest bit of no ballot": """
            uvec4 b = subgroupBallot([[T < 9|L == 0]]);
            u[I] = subgroupBallotFindMSB(b); // fault""",
        "bit outside the ballot": "u[I] = uint(subgroupBallotBitExtract(subgroupBallot(true), [[T|L]])); // fault",
        "outside the quad": "u[I] = subgroupQuadBroadcast(T, G + [[3|2]]); // fault",
        "cluster of 64": "u[I] = subgroupClusteredAdd(T, [[64|4]]); // fault",
        "padding of a matrix": """
            #define SMALL coopmat<float, gl_ScopeSubgroup, [[5, 7|8, 8]], gl_MatrixUseAccumulator>
            SMALL m = SMALL(1); float x = 0;
            for (int i = 0; i < m.length(); i++) x += m[i]; // fault
            f[I] = subgroupAdd(x);""",
    },
    "overflow": {
        "batch stride in bytes": """
            uint rows = u[9000] + 70000, row = T * 1024;
            uint64_t at = [[uint64_t(row * rows)|uint64_t(row) * rows]]; // fault
            u[I] = uint(at >> 32);""",
        "signed product": """
            int n = int(u[9000]) + 50000;
            int64_t count = [[n * (n + int(T))|int64_t(n) * (n + int(T))]]; // fault
            u[I] = uint(count >> 8);""",
        "sum of two offsets": """
            uint base = u[9000] + 3000000000u, at = T * 40000000u;
            uint page = [[(base + at) / 1000000u|base / 1000000u + at / 1000000u]]; // fault
            u[I] = u[1024 + page];""",
        "power of two that vanishes": """
            uint offset(uint batch, uint stride) { return batch * stride; } // fault
            ---
            u[I] = u[1024 + offset(G * [[65536|1]], u[9000] + [[65536|64]]) + T];""",
        "through shared memory": """shared uint starts[64]; ---
            starts[T] = T * (u[9000] + [[0x10000000u|0x1000000u]]) / 0x1000000u; // fault
            barrier(); u[I] = u[1024 + min(starts[63 - T], 2000u)];""",
        "offset of a matrix": """
            MAT(float, A) m; uint at = (G + 1) * (u[9000] + [[0x80000000u|0x40000000u]]) / 0x1000000u; // fault
            coopMatLoad(m, f, 4096 + at, 16, 0);""",
        "product of specialization constants": """layout(constant_id = 0) const uint SIDE = 32768; ---
            uint64_t start = uint64_t(G) * [[(SIDE * SIDE * 4)|SIDE * SIDE * 4]]; // fault
            u[I] = uint(start >> 32);""",
        "index from specialization constants": """layout(constant_id = 0) const uint SIDE = 65536; ---
            u[I + [[SIDE * SIDE / SIDE|SIDE / SIDE * SIDE]] / 1024] = 1; // fault""",
        "large odd stride": """
            uint at = (T + [[4096|0]]) * 1048577u; // fault
            u[I] = u[1024 + at / 1024 / 1024];""",
        "large odd stride in a constant, widened": """layout(constant_id = 0) const uint STRIDE = 50257 * 4097; ---
            uint64_t at = [[uint64_t(T * STRIDE)|uint64_t(T) * STRIDE]]; // fault
            v[I].xy = unpack32(at);""",
        "hash that nothing reduces": "u[I] = u[1024 + (G * 2 * 0x80000001u [[|% 64]])]; // fault",
        "swizzled row": "u[I] = u[1024 + (T * 4 ^ 8) * (u[9000] + [[0x40000001u|2]])]; // fault",
        "16-bit index": """
            uint16_t row = uint16_t(T), width = uint16_t(u[9000] + [[2048|1024]]);
            u[I] = u[1024 + uint(row * width / 16us)]; // fault""",
    },
    "nonfinite": {
        "softmax without its maximum": """
            float x = T * 2.0, e = exp(x [[|- 126.0]]); // fault
            f[I] = e / (e + 1.0);""",
        "zero length": "vec3 x = vec3(T);\nv[I].xyz = normalize(x [[|+ 1]]); // fault",
        "square root": "f[I] = sqrt([[|abs]](T - 3.0)); // fault",
        "logarithm": "f[I] = log(T [[|+ 1.0]]); // fault",
        "conversion": "h[I] = float16_t(T * [[2000.0|1000.0]]); // fault",
        "packed halves": "u[I] = packHalf2x16(vec2(1, T * [[2000.0|1000.0]])); // fault",
        "quantized": "float scale = 127.0 / (T [[|+ 1.0]]); // fault\nu[I] = uint(T * scale);",
        "through shared memory": """shared float s[64]; ---
            s[T] = inversesqrt(T [[|+ 1e-6]]); // fault
            barrier(); f[I] = s[63 - T] * 0.5;""",
        "atomic sum": "atomicAdd(f[0], [[1e37|1e30]] * (T % 2 + 1)); // fault",
        "subgroup sum": "h[I] = subgroupClusteredAdd(float16_t([[20000|100]] + T % 2), 4); // fault",
        "vector product": """
            coopvecNV<float16_t, 16> x = coopvecNV<float16_t, 16>(T * [[1000.0|10.0]]), y;
            x = x + x; // fault
            coopVecMatMulNV(y, x, HALF, h, 8192, HALF, 16, 16, 0, false, 32); coopVecStoreNV(y, h, I * 32);""",
        "infinity that turns into a NaN": """
            float masked = log(float(T % 2)), top = [[masked|max(masked, -1e30)]];
            float x = masked - top; // fault
            f[I] = exp(x);""",
        "8-bit float": "h[I] = float16_t(floate4m3_t(T * [[10.0|1.0]])); // fault",
        "sum in shared memory": """shared float s = {}; ---
            atomicAdd(s, [[1e37|1e30]] * (T % 2 + 1)); // fault
            barrier(); f[I] = s;""",
        "outer product": """
            coopvecNV<float16_t, 16> x = coopvecNV<float16_t, 16>([[30|3]]);
            coopVecOuterProductAccumulateNV(x, x, h, 0, 0, 3, HALF); // fault""",
        "per-element function": """
            float raise(const in uint r, const in uint c, const in float x) {
                return exp(x * r); // fault
            } ---
            WIDE(float, Accumulator) m = WIDE(float, Accumulator)([[4|1]]);
            coopMatPerElementNV(m, m, raise); coopMatStore(m, f, G * 1024, 32, 0);""",
        "NaN under max": """
            vec3 n = normalize(vec3(T [[|+ 1]])); // fault
            f[I] = max(n.x, 0.0);""",
        "NaN under a subgroup's minimum": """
            float mean = T / float(T [[|+ 1]]); // fault
            f[I] = subgroupClusteredMin(mean, 4);""",
        "overflow under a ReLU that is spelled out": """
            float16_t x = float16_t(T * [[8.0|2.0]]), y = x * x - x * (x - 1.0hf); // fault
            h[I] = y > 0.0hf ? y : 0.0hf;""",
        "overflow under a search for the largest": """
            float best = 0, e = exp(T * [[2.0|1.0]]); // fault
            float p = e / (e + 1); uint at = 0;
            if (p > best) { best = p; at = 1; }
            u[I] = at;""",
        "NaN in a colour": "u[I] = packUnorm4x8(vec4(T) / (T [[|+ 1]])); // fault",
        "softmax whose sum overflows": """
            float16_t e = exp(float16_t([[10|5]] + T % 2 * 0.5));
            float16_t sum = subgroupClusteredAdd(e, 4); // fault
            h[I] = e / sum;""",
        "cosine of long vectors": """
            f16vec4 a = f16vec4([[200|20]] + T);
            float16_t size = sqrt(dot(a, a)); // fault
            h[I] = a.x / size;""",
        "sum that is narrowed and then divided by": """
            float sum = subgroupClusteredAdd([[30000.0|300.0]] + T, 4);
            h[I] = 100.0hf / float16_t(sum); // fault""",
        "tanh of halves": "h[I] = tanh(float16_t(T * [[0.25|0.125]])); // fault",
        "length of halves": "h[I] = length(f16vec2([[200|20]] + T)); // fault",
        "terms of a matrix product that cancel": """shared float16_t s[256]; ---
            FILL(s, 256, float16_t(i % 16 < 8 ? 100 : -100)) barrier();
            MAT(float16_t, A) a; coopMatLoad(a, s, 0, 16, 0);
            #define SUM MAT([[float16_t|float]], Accumulator)
            SUM c = coopMatMulAdd(a, MAT(float16_t, B)(100), SUM(0)); // fault
            if (S == 0) coopMatStore(c, u, G * 256, 16, 0);""",
    },
    "subgroup-size": {
        "result that is read back beside a counter": """
            f[64 + I] = [[subgroupAdd(1.0)|subgroupClusteredAdd(1.0, 4)]]; // fault
            if (f[64 + I] < 0 || atomicAdd(u[0], 1) > 999) u[1] = 1;""",
        "ballot in one word": """
            uvec4 b = subgroupBallot(T % 3 == 0);
            if (subgroupElect()) atomicAdd(u[G], [[bitCount(b.x)|subgroupBallotBitCount(b)]]); // fault""",
        "warp of 32": """shared float s[8]; ---
            FILL(s, 8, 0.0) barrier();
            float x = subgroupAdd(1.0 / (T + 1));
            if (subgroupElect()) s[S] = x;
            barrier(); x = 0;
            for (uint i = 0; i < [[2|8]]; i++) x += s[i];
            f[I] = x; // fault""",
        "a few terms are lost": """
            float x = 0;
            for (uint i = L; i < 4096 - [[gl_SubgroupSize|64]]; i += gl_SubgroupSize) x += 1.0 / (3 + i % 7);
            f[I] = subgroupAdd(x); // fault""",
        "appended keys": """
            if (T % 16 == 0) u[8 + atomicAdd(u[0], 1)] = I + [[L|T % 32]]; // fault""",
        "stores that only some sizes make": "if ([[L|T]] == 40) u[G] = 1; // fault",
    },
    "layout": {
        "row from the index": """
            if (S != 0) return;
            MAT(float, Accumulator) m = MAT(float, Accumulator)(1);
            for (int i = 0; i < m.length(); i++) m[i] *= [[(L * m.length() + i) / 16|2]]; // fault
            coopMatStore(m, f, G * 256, 16, 0);""",
        "sum of squares in a reduction": """shared float s[1024];
            float add(const in float a, const in float b) { return a + b [[* b|]]; } ---
            FILL(s, 1024, i % 3 * 0.125) barrier();
            WIDE(float, Accumulator) m; coopMatLoad(m, s, 0, 32, 0);
            coopMatReduceNV(m, m, gl_CooperativeMatrixReduceRowNV, add); // fault
            coopMatStore(m, f, G * 1024, 32, 0);""",
        "mean of pairs in a reduction": """shared float s[1024];
            float mean(const in float a, const in float b) { return (a + b) [[/ 2|]]; } ---
            FILL(s, 1024, sin(i)) barrier();
            WIDE(float, Accumulator) m; coopMatLoad(m, s, 0, 32, 0);
            coopMatReduceNV(m, m, gl_CooperativeMatrixReduceColumnNV, mean); // fault
            coopMatStore(m, f, G * 1024, 32, 0);""",
        "first element": """shared float s[256]; ---
            FILL(s, 256, i) barrier();
            MAT(float, Accumulator) m; coopMatLoad(m, s, 0, 16, 0);
            if (T == 0) f[G] = [[m|s]][0]; // fault""",
    },
    "bounds": {
        "shared": "shared uint s[ [[63|64]] ]; ---\ns[T] = 1; // fault",
        "local": "uint a[2] = uint[](1, 2);\nu[I] = a[T % [[3|2]] ]; // fault",
        "tile": "if (S == 0) coopMatStore(MAT(float, Accumulator)(1), f, G * [[16256|256]], 16, 0); // fault",
    },
    "alignment": {"vector": "coopVecStoreNV(coopvecNV<float, 4>(1), f, I * [[24|32]]); // fault"},
    "divergence": {
        "barrier": "if (T < [[32|64]]) barrier(); // fault",
        "matrix arithmetic": "MAT(float, A) m = MAT(float, A)(u[0]);\nif (L != [[3|200]]) m = m + m; // fault",
    },
    "varying-argument": {
        "constructor": "MAT(float, A) m = MAT(float, A)([[T|S]] + u[0]); // fault",
        "factor": "MAT(float, A) m = MAT(float, A)(1);\nm = m * float([[T|S]] + u[0]); // fault",
        "broadcast": "u[I] = subgroupBroadcast(T, [[L & 1|G]]) - T + L; // fault",
        "quad broadcast": "u[I] = subgroupQuadBroadcast(T, T [[|/ 4]] % 4); // fault",
        "rotation": "u[I] = subgroupRotate(T, [[L|S]] % 2); // fault",
    },
}

CLEAN = {
    "components of one vector": "shared vec4 s[16]; ---\ns[T / 4][T % 4] = T; f[I] = s[T / 4][T % 4];",
    "members of one struct": """struct P { float a; uint b; }; shared P s[32]; ---
        if (T % 2 == 0) s[T / 2].a = 1; else s[T / 2].b = 2;
        f[I] = T % 2 == 0 ? s[T / 2].a : s[T / 2].b;""",
    "swizzles of one vector": """
        if (T % 2 == 0) v[I / 2].xy = vec2(1); else v[I / 2].zw = vec2(2);
        f[1024 + I] = T % 2 == 0 ? v[I / 2].x : v[I / 2].w;""",
    "bytes of one word": "shared uint8_t s[64]; ---\ns[T] = uint8_t(T); u[I] = s[T];",
    "columns of a row-major matrix": """layout(binding = 0, row_major) buffer M { mat4 m[]; }; ---
        m[I / 4][T % 4] = vec4(T);""",
    "tile updated in place": """
        for (uint tile = S; tile < 2; tile += gl_NumSubgroups) {
            MAT(float, Accumulator) c; coopMatLoad(c, f, (G * 2 + tile) * 256, 16, 0);
            c = coopMatMulAdd(MAT(float16_t, A)(1), MAT(float16_t, B)(2), c);
            coopMatStore(c, f, (G * 2 + tile) * 256, 16, 0);
        }""",
    "barrier that a whole workgroup skips": """shared uint s[64]; ---
        if (G == 0) return;
        for (uint i = 0; i < 3; i++) { s[T] = i; barrier(); u[I] += s[63 - T]; barrier(); }""",
    "trip counts that differ between workgroups": """shared uint s[64]; ---
        for (uint i = 0; i <= G; i++) { s[T] = i; barrier(); u[I] += s[63 - T]; barrier(); }""",
    "only the writer fences": """
        if (T == 0) { u[G] = 5; groupMemoryBarrier(); }
        barrier(); u[64 + I] = u[G];""",
    "chain of workgroups": """shared uint before; ---
        if (T == 0) {
            u[8 + G] = G + 1; atomicStore(u[G], 1, DEVICE(Release));
            before = 0;
            if (G > 0) { while (atomicLoad(u[G - 1], DEVICE(Acquire)) == 0) {} before = u[8 + G - 1]; }
        }
        barrier(); u[64 + I] = before;""",
    "counter reset by the last workgroup": """shared bool last; ---
        if (T == 0) { u[8 + G] = G + 1; memoryBarrierBuffer(); last = atomicAdd(u[0], 1) == gl_NumWorkGroups.x - 1; }
        barrier();
        if (!last) return;
        memoryBarrierBuffer();
        if (T < 2) atomicAdd(u[1], u[8 + T]);
        if (T == 0) u[0] = 0;""",
    "message within a workgroup": """shared uint flag = {}, message; ---
        if (T == 0) { message = 5; atomicStore(flag, 1, GROUP(Release)); }
        if (T == 40) { while (atomicLoad(flag, GROUP(Acquire)) == 0) {} u[G] = message; }""",
    "subgroup barriers in two branches": """shared uint s[64]; ---
        if (T % 2 == 0) { s[T] = T; subgroupBarrier(); u[I] = s[T ^ 2]; }
        else { s[T] = 1; subgroupBarrier(); u[I] = s[T ^ 4]; }""",
    "subgroup barrier after some have returned": """shared uint s[64]; ---
        if (T >= 62) return;
        s[T] = T; subgroupBarrier(); u[I] = s[T ^ 1];""",
    "double buffer": """shared float s[2][64]; ---
        float sum = 0; s[0][T] = T;
        for (uint k = 0; k < 4; k++) { barrier(); s[1 - k % 2][T] = k; sum += s[k % 2][63 - T]; }
        f[I] = sum;""",
    "first to arrive": """
        if (subgroupElect() && atomicCompSwap(u[0], 0, 1 + G) == 0) u[1] = G;
        if (subgroupElect()) atomicMax(u[2], G * 7);""",
    "hash table": """
        for (uint i = L; i < 16 && S == 0; i += gl_SubgroupSize) {
            uint key = G * 16 + i + 1, slot = key * key % 64;
            while (atomicCompSwap(u[slot], 0, key) != 0) slot = (slot + 1) % 64;
            f[64 + slot] = key;
        }""",
    "softmax in two stages": """shared float s[8]; ---
        float x = T < 50 ? sin(I * 1.0) * 30.0 : -INFINITY, top = subgroupMax(x);
        if (subgroupElect()) s[S] = top;
        barrier(); top = subgroupMax(L < gl_NumSubgroups ? s[L] : -INFINITY); barrier();
        float e = exp(x - top), sum = subgroupAdd(e);
        if (subgroupElect()) s[S] = sum;
        barrier(); sum = 0; for (uint i = 0; i < gl_NumSubgroups; i++) sum += s[i];
        f[I] = e / sum; u[128 + I] = uint(e / sum * 1e6); h[1024 + I] = float16_t(e / sum);""",
    "padding in a scan": """
        uint x; if (T % 8 < 5) x = T;
        uint sum = subgroupClusteredAdd(T % 8 < 5 ? x : 0, 8), next = subgroupShuffle(x, L & ~7u);
        u[I] = sum + next;""",
    "padding rows of a mat4": """
        mat4 m; for (int c = 0; c < 4; c++) m[c].xyz = vec3(c + T);
        v[I].xyz = (m * vec4(1)).xyz + (m * mat4(2))[1].xyz;""",
    "padding through calls and structs": """struct P { vec4 x; bool ok; };
        P twice(P p) { p.x *= 2; return p; } ---
        P p; p.x.xy = vec2(T); p.ok = true; P q[2] = P[](twice(p), p);
        if (q[T % 2].ok) v[I].xy = q[T % 2].x.xy;""",
    "padding in a vector's activation": """
        coopvecNV<float16_t, 16> x; for (int i = 0; i < 10; i++) x[i] = float16_t(i);
        x = max(x * 2.0hf, coopvecNV<float16_t, 16>(0));
        for (int i = 0; i < 10; i++) h[I * 10 + i] = x[i];""",
    "reduction of rows with padding": """shared float s[1024], t[1024];
        float add(const in float a, const in float b) { return a + b; } ---
        FILL(s, 640, i % 5) barrier();
        WIDE(float, Accumulator) m; coopMatLoad(m, s, 0, 32, 0);
        coopMatReduceNV(m, m, gl_CooperativeMatrixReduceRowNV, add); coopMatStore(m, t, 0, 32, 0);
        barrier(); if (T < 20) f[I] = t[T * 32];""",
    "layout learnt from a matrix of indices": """shared float s[256]; ---
        FILL(s, 256, i) barrier();
        MAT(float, Accumulator) at; coopMatLoad(at, s, 0, 16, 0);
        if (S == 0) for (int i = 0; i < at.length(); i++) f[G * 256 + uint(at[i])] = at[i] * 2;""",
    "weights of the last dispatch, gradient of this": """
        coopvecNV<float16_t, 16> x, y; for (int i = 0; i < 16; i++) x[i] = float16_t(sin(I + i * 0.3));
        coopVecMatMulNV(y, x, HALF, h, 0, HALF, 16, 16, 3, true, 0);
        coopVecOuterProductAccumulateNV(x + y, x, h, 512, 0, 3, HALF); coopVecReduceSumAccumulateNV(x, h, 1024);""",
    "lock with fences": """
        for (bool done = T % 16 != 0; !done;)
            if (atomicCompSwap(u[0], 0, 1) == 0) {
                memoryBarrier(); u[1] += I; memoryBarrier(); atomicExchange(u[0], 0); done = true;
            }""",
    "slots in any order": """
        for (uint i = 0; i < 3; i++) if ((I + i) % 3 != 0) {
            uvec4 b = subgroupBallot(true); uint first;
            if (subgroupElect()) first = atomicAdd(u[0], subgroupBallotBitCount(b));
            u[8 + subgroupBroadcastFirst(first) + subgroupBallotExclusiveBitCount(b)] = I * 3 + i;
        }""",
    "work taken from a queue": """shared uint next = {}; ---
        while (true) {
            uint job = subgroupBroadcastFirst(subgroupElect() ? atomicAdd(next, 1) : 0);
            if (job >= 20) break;
            if (subgroupElect()) u[G * 20 + job] = job * job;
        }""",
    "a partial sum for each subgroup, added by the last": """
        uint sum = subgroupAdd(I), count = 2 * gl_NumSubgroups;
        if (!subgroupElect()) return;
        u[64 + G * gl_NumSubgroups + S] = sum;
        memoryBarrierBuffer();
        if (atomicAdd(u[0], 1) + 1 < count) return;
        memoryBarrierBuffer();
        for (uint i = 0; i < count; i++) u[1] += u[64 + i];""",
    "stream-K": """
        uint first = G * 14, end = min(first + 14, 27); // of three tiles' nine iterations
        for (uint at = first, stop; at < end; at = stop) {
            uint tile = at / 9, sum = 0;
            stop = min(end, tile * 9 + 9);
            for (uint k = at; k < stop; k++) sum += k * T;
            if (at % 9 != 0) {
                u[64 + I] = sum;
                memoryBarrierBuffer(); barrier();
                if (T == 0) atomicStore(u[G], 1, DEVICE(Release));
                continue;
            }
            for (uint peer = G + 1; peer * 14 < tile * 9 + 9; peer++) {
                if (T == 0) while (atomicLoad(u[peer], DEVICE(Acquire)) == 0) {}
                barrier();
                sum += u[64 + peer * 64 + T];
            }
            u[1024 + tile * 64 + T] = sum;
        }""",
    "queue in a buffer": """
        while (true) {
            uint job = subgroupBroadcastFirst(subgroupElect() ? atomicAdd(u[0], 1) : 0);
            if (job >= 20) break;
            float x = 0; for (uint i = L; i < 64; i += gl_SubgroupSize) x += sin(job + i * 0.1);
            x = subgroupAdd(x);
            if (subgroupElect()) f[8 + job] = x;
        }""",
    "list appended to in another order for each size": """
        if (G != 0 || S != 0) return;
        for (uint i = L; i < 64; i += gl_SubgroupSize)
            for (uint k = 0; k < 2; k++) {
                uvec4 b = subgroupBallot(true); uint first;
                if (subgroupElect()) first = atomicAdd(u[0], subgroupBallotBitCount(b));
                u[8 + subgroupBroadcastFirst(first) + subgroupBallotExclusiveBitCount(b)] = i * 2 + k;
            }""",
    "message passed on through two flags": """
        if (I == 0) { u[8] = 5; atomicStore(u[0], 1, DEVICE(Release)); }
        if (I == 64) { while (atomicLoad(u[0], DEVICE(Acquire)) == 0) {} atomicStore(u[1], 1, DEVICE(Release)); }
        if (I == 9) { while (atomicLoad(u[1], DEVICE(Acquire)) == 0) {} u[9] = u[8]; }""",
    "one invocation makes its workgroup's stores available": """#pragma use_vulkan_memory_model
        layout(binding = 0) workgroupcoherent buffer P { uint p[]; }; shared bool last; ---
        p[64 + I] = I; groupMemoryBarrier(); barrier();
        const int BOTH = gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible;
        if (T == 0) last = atomicAdd(u[0], 1, DEVICE(AcquireRelease) | BOTH) == 1;
        groupMemoryBarrier(); barrier();
        if (last) p[256 + T] = p[64 + T] + p[128 + T];""",
    "load before a store in the older model": """layout(binding = 0) buffer P { uint p[]; }; ---
        uint x = p[I ^ 63]; memoryBarrierBuffer(); barrier(); p[I] = x;""",
    "float sum that cancels": """
        float x = 0;
        for (uint i = L; i < 640; i += gl_SubgroupSize) x += sin(i * 0.0981747704) * 1000.0;
        f[I] = subgroupAdd(x);""",
    "sum of halves": """
        float16_t x = 0.0hf;
        for (uint i = L; i < 1024; i += gl_SubgroupSize) x += float16_t(0.1 + 0.01 * (i % 7));
        x = subgroupAdd(x); f[I] = x; u[128 + I] = packFloat2x16(f16vec2(x));""",
    "float atomics": "float x = subgroupAdd(sin(I * 1.7) * 100); if (subgroupElect()) atomicAdd(f[0], x);",
    "sum of all the elements": """shared float s[256]; ---
        FILL(s, 256, cos(i)) barrier();
        MAT(float, Accumulator) m; coopMatLoad(m, s, 0, 16, 0);
        float x = 0; for (int i = 0; i < m.length(); i++) x += m[i];
        f[I] = subgroupAdd(x);""",
    "element by element between types": """shared float s[256]; ---
        FILL(s, 256, i) barrier();
        MAT(float, Accumulator) m; MAT(float16_t, Accumulator) n; coopMatLoad(m, s, 0, 16, 0);
        for (int i = 0; i < m.length(); i++) n[i] = float16_t(m[i]);
        if (S == 0) coopMatStore(n, h, G * 256, 16, 0);""",
    "conversion of use": """shared float s[1024]; ---
        FILL(s, 1024, i % 13) barrier();
        WIDE(float, Accumulator) m; coopMatLoad(m, s, 0, 32, 0);
        for (int i = 0; i < m.length(); i++) m[i] += 1;
        m = coopMatMulAdd(WIDE(float16_t, A)(m), WIDE(float16_t, B)(m), m);
        coopMatStore(m, f, G * 1024, 32, 0);""",
    "gradient cleared and then grown": """
        for (uint i = T; i < 256; i += 64) h[G * 256 + i] = 0.0hf;
        memoryBarrierBuffer(); barrier();
        coopvecNV<float16_t, 16> x; for (int i = 0; i < 16; i++) x[i] = float16_t(i % 3);
        coopVecOuterProductAccumulateNV(x, x, h, G * 512, 0, 3, HALF);""",
    "padding behind a mask": """shared float s[1024];
        float keep(const in uint r, const in uint c, const in float x) { return r < 20 ? x : 0.0; } ---
        FILL(s, 640, 1.0) barrier();
        WIDE(float, Accumulator) m; coopMatLoad(m, s, 0, 32, 0);
        coopMatPerElementNV(m, m, keep); coopMatStore(m, f, G * 1024, 32, 0);""",
    "padding outside the tensor": """shared float s[1024]; ---
        FILL(s, 640, 1.0) barrier();
        WIDE(float, Accumulator) m; coopMatLoad(m, s, 0, 32, 0);
        tensorLayoutNV<2, 1> t = setTensorLayoutDimensionNV(createTensorLayoutNV(2, 1), 20, 32);
        coopMatStoreTensorNV(m, f, G * 1024, sliceTensorLayoutNV(t, 0, 32, 0, 32));""",
    "integer padding times zero": """shared int8_t a[256], b[256]; ---
        FILL(a, 256, int8_t(i % 16 < 10)) FILL(b, 160, int8_t(2)) barrier();
        MAT(int8_t, A) x; MAT(int8_t, B) y; coopMatLoad(x, a, 0, 16, 0); coopMatLoad(y, b, 0, 16, 0);
        if (S == 0) coopMatStore(coopMatMulAdd(x, y, MAT(int, Accumulator)(0)), u, G * 256, 16, 0);""",
    "ternary on padding": """shared float s[64]; ---
        FILL(s, 50, i) barrier();
        float x = s[T]; x = x == 0.0 ? 0.0 : 1.0 / s[T]; if (x < 0) x = 0;
        if (T < 50) f[I] = x;""",
    "guard before the value": """
        uint x; if (T < 9) x = T; bool small = T < 9, odd = x % 2 == 1; if (small && odd) u[I] = 1;""",
    "word filled field by field": """
        uint a, b, c;
        for (int i = 0; i < 8; i++) {
            a = bitfieldInsert(a, T % 16, i * 4, 4); b = b << 4 | T % 16; c = c & ~(15u << i * 4) | T % 16 << i * 4;
        }
        u[I] = a + b + c;""",
    "half of a word": """
        u16vec2 x; x.x = uint16_t(T); uint w = pack32(x); u[I] = (w & 0xFFFF) + uint16_t(w);
        vec2 p; p.x = 1; f[128 + I] = unpackHalf2x16(packHalf2x16(p)).x;""",
    "out parameters": """
        void split(float x, out float whole, out float part) { part = modf(x, whole); } ---
        float a, b; int e; uint carry; split(T * 0.3, a, b);
        f[I] = a + b + frexp(a, e) + e + uaddCarry(T, ~0u, carry) + carry;""",
    "division behind a select": """
        uint n = T % 4; u[I] = mix(0u, 12 / n, n != 0);
        float q = 1.0 / n; f[128 + I] = isinf(q) ? 0.0 : q;""",
    "reduction by shuffles down": """
        uint x = T; for (uint d = gl_SubgroupSize / 2; d > 0; d /= 2) x += subgroupShuffleDown(x, d);
        if (L == 0) atomicAdd(u[G], x);""",
    "masks": """
        float masked = T % 2 == 0 ? -1.0 / 0.0 : 0.0, x = T * 0.5 + masked;
        f[I] = x; f[128 + I] = exp(x - 40.0); h[1024 + I] = float16_t(x); f[256 + I] = max(log(T * 1.0), -100.0);""",
    "overflow that saturates": """
        f[I] = 1.0 / (1.0 + exp(T * 10.0)); h[1024 + I] = min(float16_t(T * 2000.0), 65504.0hf);""",
    "sigmoid of a cube that overflows": """
        float16_t x = -float16_t(T); h[I] = x / (1.0hf + exp(-1.6hf * (x + 0.5hf * x * x * x)));""",
    "undefined results that are not chosen": """
        float x = T - 9.5; int n = int(T) - 9;
        f[I] = mix(0.0, pow(x, 1.5) + sqrt(x) + log(x), x > 0) + (n < 0 ? 0 : n % 3) + mix(0u, uint(x), x > 0);""",
    "padding of a matrix scaled in place": """
        #define SMALL coopmat<float, gl_ScopeSubgroup, 5, 4, gl_MatrixUseAccumulator>
        SMALL m = SMALL(T / 64 + 1); for (int i = 0; i < m.length(); i++) m[i] = max(m[i] * 2, 0.0);
        if (S == 0) coopMatStore(m, f, G * 256, 4, 0);""",
    "negative offsets in unsigned arithmetic": """const uint STEPS[3] = uint[](uint(-1), 0, 1); ---
        int left = int(u[9000]) - 300; uint row = T - 1, sum = u[4096 + T + left] + u[4096 + row * 64 + 64];
        for (int i = 0; i < 3; i++) sum += u[4096 + T + STEPS[i]];
        u[I] = sum + u[4096 + T + uint(-1024)] + u[4096 + (T + 0xFFFFFFFFu) + 1];""",
    "offset that wraps there and back": """
        uint big = u[9000] + 0x50000000u; u[I] = u[4096 + (T * big + T) - T * big];""",
    "offset of an invocation that is out of range": """
        uint at = T * (u[9000] + 0x10000000u) / 0x1000000u; if (T < 16) u[I] = u[4096 + at];""",
    "random numbers": """
        uint pcg(inout uint state) {
            state = state * 747796405u + 2891336453u;
            uint word = (state >> (state >> 28) + 4 ^ state) * 277803737u;
            return word >> 22 ^ word;
        } ---
        uint state = I, seed = I * 1664525u + 1013904223u, mixed = (I ^ 61) * (u[9000] + 0x27d4eb2du);
        uint sum = u[4096 + pcg(state) % 100] + u[4096 + uint(uint64_t(seed) * 100 >> 32)];
        u[I] = sum + u[4096 + uint(uint64_t(mixed) * 100 >> 32)] + u[4096 + (T * (u[9000] + 0x9E3779B8u) & 255)];""",
    "hashes that are divided, clamped or only widened": """
        uint golden = I * 2654435761u, cell = T * 73856093u + G * 19349663u;
        uint sum = u[4096 + golden / (0xFFFFFFFFu / 100)] + u[4096 + cell / 0x4000000u] + u[4096 + min(cell, 99)];
        u[I] = sum + unpack32(uint64_t(golden)).x + u[4096 + T * 3 * 0xAAAAAAABu];""",
    "guards against NaN": """
        float e = exp(T * 2.0), p = e / (e + 1), mean = T / float(T), slab = 1.0 / T * T, best = 0;
        if (!isnan(p) && p > best) best = p;
        float kept = p < 0 ? 0 : p, inside = p < 0.9 ? 1 : 0;
        v[I] = vec4(mean > 0 ? mean : 0, slab > best ? slab : best, p != p ? 1 : p, abs(p) < INFINITY ? p : 1);
        v[128 + I] = vec4(isnan(kept) ? 1 : kept, inside, p <= 3e38 ? p : 1, p >= 0 && p <= 1 ? p : 0);""",
    "rolling hashes joined into a key": """
        uint a = T, b = 5381;
        for (uint i = 0; i < 16; i++) { a = a * 31 + u[9000 + i]; b = b * (u[9000] + 1000) + T; }
        uint64_t key = uint64_t(b) << 32 | uint64_t(b + 1), spread = uint64_t(a) * 100;
        u[I] = u[4096 + uint(key % 97)] + u[4096 + uint(spread >> 32)];""",
    "sigmoid whose exponential is narrowed": "h[I] = 1.0hf / float16_t(1.0 + exp(T * 0.5));",
    "halo of a transposed convolution, clamped and dropped": """
        uint row = (T - 3) / (u[9000] + 2), at = row * (u[9000] + 10) + G;
        at = min(at, 999); uint x = u[4096 + at]; u[I] = row < 30 ? x : 0;""",
    "ring of sequence numbers": """
        uint head = u[9000] + 0xFFFF0000u; head += T * 4096; u[I] = u[4096 + head % 64] + uint(head > 5) + head;""",
    "specialization constants that wrap where it does not matter": """
        layout(constant_id = 0) const uint SIDE = 65536; ---
        uint at = I;
        if (u[9000] != 0) at += SIDE * SIDE;
        u[at + (I + SIDE * SIDE) % 1] = SIDE * SIDE + I;""",
    "infinity as a start": """
        float low = INFINITY; for (uint i = 0; i < T; i++) low = min(low, float(i)); f[I] = low + 1;""",
}
