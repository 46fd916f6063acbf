# ruff: noqa: F811
"""Control flow, and the operations through which invocations see each other."""

import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from glslcoop.runtime.executor import execution
from support.executor_kernels import integers, kernel, run  # noqa: F401

SUBGROUPS = " ".join(
    f"GL_KHR_shader_subgroup_{name}"
    for name in "vote ballot arithmetic shuffle shuffle_relative clustered quad rotate".split()
)


def test_divergent_control_flow(kernel):
    source = """
        layout(binding = 0) buffer O { ivec4 o[]; };
        int calls = 0;
        bool note(int n) { calls += n; return n % 3 == 0; }
        int collatz(int n, out int last) {
            for (int steps = 0; ; steps++) {
                last = n;
                if (n == 1 || steps == 20) return steps;
                if (n % 2 == 0) { n /= 2; continue; }
                n = 3 * n + 1;
            }
        }
        void main() {
            int n = int(I) + 1, total = 0, i = 0;
            o[I].x = collatz(n, o[I].y);
            if (n % 11 == 0) return;
            do {
                switch ((n + i) % 6 - 1) {
                    case -1: total += 1;
                    case 1: total *= 2; break;
                    default: total += 5;
                    case 3: if (total > 20) continue; total += 3; break;
                    case 4: for (int j = 0; j < n; j++) { if (j == 3) break; total += j; }
                }
                total++;
            } while (++i < n % 5);
            o[I].zw = ivec2(total, (n > 9 && note(n) || note(1) ? 1000 : 0));
            o[I].w += calls;
        }"""

    def model(n):
        steps, last = 0, n
        while last != 1 and steps < 20:
            steps, last = steps + 1, 3 * last + 1 if last % 2 else last // 2
        total = 0
        for i in range(max(n % 5, 1)):
            case = (n + i) % 6 - 1
            if case in (-1, 1):
                total = (total + (case == -1)) * 2 + 1
            elif case == 4:
                total += sum(range(min(n, 3))) + 1
            else:
                total += 5 * (case != 3)
                total += 4 * (total <= 20)
        noted = 1 if n <= 9 else 1000 + n if n % 3 == 0 else n + 1
        return [steps, last, total, noted] if n % 11 else [steps, last, 0, 0]

    assert run(kernel(source, 20), np.zeros((60, 4), "i4"), groups=3).tolist() == [model(n + 1) for n in range(60)]


def test_lanes_reconverge(kernel):
    source = """
        layout(binding = 0) buffer O { uint o[][5]; };
        void main() {
            if (I % 2 == 0) o[I][0] = subgroupAdd(1u);
            o[I][1] = subgroupAdd(1u);
            for (uint i = 0; ; i++, o[I][4] += subgroupAdd(1u)) {
                if (i == I % 4) { o[I][2] = subgroupAdd(1u); break; }
                if (I < 4) continue;
            }
            o[I][3] = subgroupAdd(1u);
        }"""
    found = run(kernel(source, 8, SUBGROUPS), np.zeros((8, 5), "u4"))
    assert found.tolist() == [[4 * (i % 2 == 0), 8, 2, 8, [0, 6, 10, 12][i % 4]] for i in range(8)]


@pytest.mark.parametrize("width", [8, 32, 128])
def test_subgroup_operations(kernel, width):
    """The last subgroup is partial, and some invocations are inactive."""
    size, x = 44, integers(88, "i4", -9, 9)

    def ballot(lanes, keep):
        return sum(1 << lane for lane, value in lanes.items() if keep(value))

    expected = {
        "subgroupAdd(v)": lambda lanes, me: sum(lanes.values()),
        "subgroupMin(ivec2(0, v)).y": lambda lanes, me: min(lanes.values()),
        "subgroupMax(uint(v))": lambda lanes, me: max(v % 2**32 for v in lanes.values()),
        "subgroupMax(float16_t(v))": lambda lanes, me: max(lanes.values()),
        "subgroupAnd(v | 6)": lambda lanes, me: int(np.bitwise_and.reduce(list(lanes.values()))) | 6,
        "subgroupXor(v > 0)": lambda lanes, me: sum(v > 0 for v in lanes.values()) % 2,
        "subgroupInclusiveAdd(float(v))": lambda lanes, me: sum(v for at, v in lanes.items() if at <= me),
        "subgroupExclusiveMin(v)": lambda lanes, me: min([2**31 - 1] + [v for at, v in lanes.items() if at < me]),
        "subgroupClusteredAdd(v, 4)": lambda lanes, me: sum(v for at, v in lanes.items() if at // 4 == me // 4),
        "subgroupElect()": lambda lanes, me: me == min(lanes),
        "subgroupAny(v == 9)": lambda lanes, me: 9 in lanes.values(),
        "subgroupAll(v > -9)": lambda lanes, me: -9 not in lanes.values(),
        "subgroupAllEqual(v > -9)": lambda lanes, me: -9 not in lanes.values(),
        "subgroupBroadcastFirst(v)": lambda lanes, me: lanes[min(lanes)],
        "subgroupBroadcast(v, 2)": lambda lanes, me: lanes.get(2),
        "subgroupShuffleXor(v, 3)": lambda lanes, me: lanes.get(me ^ 3),
        "subgroupShuffleUp(v, 1)": lambda lanes, me: lanes.get(me - 1),
        "subgroupShuffleDown(v, 2)": lambda lanes, me: lanes.get(me + 2),
        "subgroupShuffle(v, gl_SubgroupInvocationID / 2)": lambda lanes, me: lanes.get(me // 2),
        "subgroupRotate(v, 3)": lambda lanes, me: lanes.get((me + 3) % width),
        "subgroupQuadSwapVertical(v)": lambda lanes, me: lanes.get(me ^ 2),
        "subgroupQuadBroadcast(v, 1)": lambda lanes, me: lanes.get(me & ~3 | 1),
        "positive.y": lambda lanes, me: ballot(lanes, lambda v: v > 0) >> 32,
        "subgroupInverseBallot(positive)": lambda lanes, me: lanes[me] > 0,
        "subgroupBallotBitExtract(positive, 1)": lambda lanes, me: lanes.get(1, 0) > 0,
        "subgroupBallotExclusiveBitCount(positive)": lambda lanes, me: sum(lanes[at] > 0 for at in lanes if at < me),
        "subgroupBallotFindMSB(subgroupBallot(true))": lambda lanes, me: max(lanes),
        "subgroupBallotBitCount(gl_SubgroupGeMask)": lambda lanes, me: width - me,
        "gl_NumSubgroups": lambda lanes, me: -(-size // width),
    }
    source = f"""
        layout(binding = 0) buffer X {{ int x[]; }};
        layout(binding = 1) buffer O {{ int o[][{len(expected)}]; }};
        void main() {{
            int v = x[I];
            if (v == 0) return;
            uvec4 positive = subgroupBallot(v > 0);
            {"".join(f"o[I][{n}] = int({text});" for n, text in enumerate(expected))}
        }}"""
    shader = kernel(source, size, f"{SUBGROUPS} GL_EXT_shader_subgroup_extended_types_float16")
    found = run(shader, x, np.zeros((88, len(expected)), "i4"), groups=2, subgroup_size=width)
    for index in np.flatnonzero(x).tolist():
        me = index % size % width
        members = x[index - me : min(index - me + width, index - index % size + size)].tolist()
        lanes = {lane: value for lane, value in enumerate(members) if value}
        for (text, model), value in zip(expected.items(), found[index].tolist(), strict=True):
            wanted = model(lanes, me)
            assert wanted is None or (value - wanted) % 2**32 == 0, (text, index)


@pytest.mark.parametrize("batch_lanes", [64, 192, 1 << 14])
def test_shared_memory_in_batches(kernel, monkeypatch, batch_lanes):
    monkeypatch.setattr(execution, "BATCH_LANES", batch_lanes)
    source = """
        layout(binding = 0) buffer X { float x[]; };
        layout(binding = 1) buffer O { vec4 o[]; };
        struct Partial { bool seen; vec3 sum; };
        shared Partial partial[64];
        void main() {
            uint me = gl_LocalInvocationIndex;
            uint group = (gl_WorkGroupID.z * gl_NumWorkGroups.y + gl_WorkGroupID.y) * 2 + gl_WorkGroupID.x;
            partial[me] = Partial(x[group * 64 + me] > 98, vec3(x[group * 64 + me], 1, me));
            for (uint reach = 32; reach > 0; reach /= 2) {
                barrier();
                if (me >= reach) continue;
                partial[me].sum += partial[me + reach].sum;
                partial[me].seen = partial[me].seen || partial[me + reach].seen;
            }
            if (me == 0) o[group] = vec4(partial[0].sum, partial[0].seen);
        }"""
    x = integers((20, 64), "f4", 0, 99)
    found = run(kernel(source, 64), x, np.zeros((20, 4), "f4"), groups=(2, 5, 2))
    assert found.tolist() == [[row.sum(), 64, 2016, 99 in row] for row in x]


def test_atomics_take_turns(kernel):
    source = """
        layout(binding = 0) buffer X { int x[]; };
        layout(binding = 1) buffer T {
            uint counts[10]; int least; uint most, bits, last, owner, wins, sum; float real;
        };
        layout(binding = 2) buffer O { uvec4 o[]; };
        shared uint arrivals;
        void main() {
            if (gl_LocalInvocationIndex == 0) atomicStore(arrivals, 0u, gl_ScopeWorkgroup, 0, 0);
            barrier();
            int v = x[I];
            o[I].x = atomicAdd(counts[v * v / 10], 1);
            o[I].y = atomicAdd(arrivals, 1);
            o[I].z = atomicExchange(last, I + 1);
            atomicMin(least, v);
            atomicMax(most, uint(v));
            atomicXor(bits, I * I);
            atomicAdd(real, float(v));
            if (atomicCompSwap(owner, 0, I + 1) == 0) atomicAdd(wins, 1);
            uint seen = 0, old;
            do { old = seen; seen = atomicCompSwap(sum, old, old + I); } while (seen != old);
        }"""
    x, totals = integers(150, "i4", -9, 9), np.zeros(18, "u4")
    found = run(kernel(source, 50, "GL_EXT_shader_atomic_float"), x, totals, np.zeros((150, 4), "u4"), groups=3)
    least, most, bits, last, owner, wins, total, real = totals[10:]
    for bucket in range(10):
        assert sorted(found[x * x // 10 == bucket, 0]) == list(range(totals[bucket]))
    assert_array_equal(np.sort(found[:, 1].reshape(3, 50)), [range(50)] * 3)
    assert sorted([*found[:, 2], last]) == list(range(151))
    assert (least.view("i4"), most, bits) == (-9, 2**32 - 1, np.bitwise_xor.reduce(np.arange(150) ** 2))
    assert (owner > 0, wins, total, real.view("f4")) == (True, 1, sum(range(150)), x.sum())


def test_printing(kernel, capsys):
    source = 'void main() { if (I != 1) debugPrintfEXT("%u%% %d %.1v2f %04x", I, -int(I), vec2(I, 0.5), I + 10); }'
    run(kernel(source, 3, "GL_EXT_debug_printf"))
    assert capsys.readouterr().out == "0% 0 0.0, 0.5 000a\n2% -2 2.0, 0.5 000c\n"


def test_values_outlive_their_loop(tool):
    """An optimiser uses a loop's values after it. Each lane must keep those of its own last iteration."""
    text = """
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %id %out
        OpExecutionMode %main LocalSize 4 1 1
        OpDecorate %id BuiltIn LocalInvocationIndex
        OpDecorate %words ArrayStride 4
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %out DescriptorSet 0
        OpDecorate %out Binding 0
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %ten = OpConstant %uint 10
        %words = OpTypeRuntimeArray %uint
        %block = OpTypeStruct %words
        %signature = OpTypeFunction %void
        %input = OpTypePointer Input %uint
        %buffer = OpTypePointer StorageBuffer %block
        %word = OpTypePointer StorageBuffer %uint
        %id = OpVariable %input Input
        %out = OpVariable %buffer StorageBuffer
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %me = OpLoad %uint %id
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %uint %zero %entry %next %loop
        %a = OpPhi %uint %one %entry %b %loop
        %b = OpPhi %uint %ten %entry %a %loop
        %slot = OpAccessChain %word %out %zero %i
        %next = OpIAdd %uint %i %one
        %again = OpULessThan %bool %i %me
        OpLoopMerge %after %loop None
        OpBranchConditional %again %loop %after
        %after = OpLabel
        %last = OpPhi %uint %a %loop
        %sum = OpIAdd %uint %last %next
        OpStore %slot %sum
        OpReturn
        OpFunctionEnd"""
    command = [tool("spirv-as"), "--target-env", "vulkan1.3", "-", "-o", "-"]
    module = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    assert run(module, np.zeros(4, "u4")).tolist() == [2, 12, 4, 14]
