# ruff: noqa: F811
import re

import numpy as np
import pytest

import glslcoop
from support.executor_kernels import kernel, run  # noqa: F401

EXTENSIONS = "GL_KHR_cooperative_matrix GL_NV_cooperative_matrix2 GL_NV_cooperative_vector GL_EXT_buffer_reference"
# A statement, what the report says, and the x of the invocation that it names.
MISTAKES = [
    ("o[I + 200] = 1;", "out-of-bounds store: bytes 1024 to 1027 of `O` (binding 0), which has 1024 bytes", 56),
    ("o[0] = o[3 - int(I)];", "out-of-bounds index -1 into `o`", 4),
    ("atomicAdd(o[I * 4], 1);", "out-of-bounds atomic operation: bytes 1024 to 1027", 64),
    ("tile[I] = 1;", "out-of-bounds index 100 into `tile`, an array of length 100", 100),
    ("own[I / 2] = 1;", "out-of-bounds index 3 into `own`, an array of length 3", 6),
    ("o[0] = Ints(uint64_t(r) + I / 9).n[0];", "misaligned load: it starts at byte 1 of `r`", 9),
    ("o[0] = Ints(uint64_t(I)).n[0];", "address 0x0 is in no array", 0),
    ("One(r).n = 1;", "`r` in the push constants, whose array is read-only", 0),
    ("if (I != 70) barrier();", "only 63 of the 64 invocations of a workgroup reach this barrier", 70),
    (
        "if (I < 40) coopMatLoad(m, o, 0, 8, 0);",
        "only 8 of the 32 invocations of a subgroup reach this matrix load",
        40,
    ),
    ("coopMatLoad(m, o, I / 33 * 8, 8, 0);", "position of a matrix load must be the same in the whole subgroup", 33),
    (
        "coopMatLoad(m, o, gl_SubgroupID * 2, 8, 0);",
        "starts at byte 8 of `O` (binding 0), but needs a multiple of 16",
        32,
    ),
    ("coopMatLoad(m, o, 0, 9 + zero, 0);", "its stride is 36 bytes, but needs to be a multiple of 16", 0),
    ("coopMatStore(m, o, 0, zero, 0);", "a matrix store needs a stride greater than 0", 0),
    ("coopMatStore(m, tile, gl_WorkGroupID.x * 40, 8, 0);", "bytes 384 to 415 of shared `tile`, which has 400", 64),
    ("coopMatLoadTensorNV(m, o, 0, sliceTensorLayoutNV(t, 1, 8, 0, 8));", "coordinate 8 in dimension 0", 28),
    ("coopVecLoadNV(v, o, I * 8);", "misaligned vector load: it starts at byte 8", 1),
    ("while (o[I] == 5 && I > 76) own[0]++;", "a loop is past the step limit of 50 iterations", 77),
]
SOURCE = """\
layout(binding = 0) buffer O { int o[]; };
layout(buffer_reference, buffer_reference_align = 4)
readonly buffer Ints { int n[]; }; layout(buffer_reference) buffer One { int n; };
layout(push_constant) uniform P { Ints r; uint mistake, zero; };
shared int tile[100];
int peek(uint i) { return o[i]; }
int element(const in uint r, const in uint c, const in int x) { return peek(r * c * 6); }
void main() {
    int own[3] = int[](0, 0, 0);
    coopmat<int, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
    tensorLayoutNV<2> t = setTensorLayoutDimensionNV(createTensorLayoutNV(2), 8, 8);
    coopvecNV<int, 4> v;
    o[I] = 5;
    if (mistake == 99) coopMatPerElementNV(m, m, element);
""" + "".join(f"    if (mistake == {n}) {{ {row[0]} }}\n" for n, row in enumerate(MISTAKES))
SOURCE += "}"


def failure(kernel, mistake):
    data, referenced = np.zeros(256, "i4"), np.frombuffer(bytes(64), "i4")
    push = {"r": referenced, "mistake": mistake, "zero": 0}
    with pytest.raises(glslcoop.RunError) as caught:
        run(kernel(SOURCE, 64, EXTENSIONS), data, groups=2, push=push, step_limit=50)
    assert not data.any()
    return str(caught.value)


@pytest.mark.parametrize("mistake", range(len(MISTAKES)))
def test_mistakes(kernel, mistake):
    statement, message, invocation = MISTAKES[mistake]
    heading, source, culprit = failure(kernel, mistake).split("\n")
    assert f"peer.comp:{15 + mistake}: " in heading
    assert message in heading
    assert statement in source
    where = f"({invocation}, 0, 0): local invocation ({invocation % 64}, 0, 0) of workgroup ({invocation // 64}, 0, 0)"
    assert culprit.endswith(where)


def test_report_follows_calls(kernel):
    report = failure(kernel, 99)
    assert re.findall(r"peer.comp:(\d+): (\w+)", report) == [("6", "out"), ("7", "note"), ("14", "note")]
    assert "invocation (31, 0, 0)" in report


def test_report_without_lines(glslang_compile):
    source = "#version 450\nlayout(binding = 0) buffer O { int o[]; }; void main() { o[1] = 1; }"
    with pytest.raises(glslcoop.RunError, match=r"^out-of-bounds store.*\n  in invocation \(0, 0, 0\)"):
        run(glslang_compile(source), np.zeros(1, "i4"))


def test_no_false_alarms(kernel):
    source = """
        layout(binding = 0) buffer O { int o[]; };
        shared int tile[4];
        void main() {
            if (gl_WorkGroupID.x == 1) return;
            int own[2] = int[](1, 2);
            uint me = gl_LocalInvocationIndex;
            if (me < 4) tile[me] = me < 2 ? own[me] : 0;
            if (me % 2 == 0) subgroupBarrier();
            for (int i = 0; i < 3; i++) for (int j = 0; j < 3; j++) barrier();
            if (I < o.length() && o[I] == 0) o[I] = tile[me % 4] + 1;
        }"""
    assert run(kernel(source, 35), np.zeros(5, "i4"), groups=3, step_limit=3).tolist() == [2, 3, 1, 1, 2]


def test_unknown_instructions_are_refused_before_running(glslang_compile, capsys):
    source = """#version 450
        #extension GL_EXT_debug_printf : require
        #extension GL_NV_shader_subgroup_partitioned : require
        layout(binding = 0) buffer O { uvec2 o; };
        void main() { debugPrintfEXT("ran"); if (o.x == 1) o = subgroupPartitionNV(o.y).xy; }"""
    with pytest.raises(glslcoop.RunError, match="does not support the instruction `OpGroupNonUniformPartition"):
        run(glslang_compile(source), np.zeros(2, "u4"))
    assert not capsys.readouterr().out


def test_images_are_refused_by_name(kernel):
    source = "layout(binding = 0, r32f) uniform image2D canvas; void main() { imageStore(canvas, ivec2(0), vec4(1)); }"
    with pytest.raises(glslcoop.RunError, match="`canvas`"):
        run(kernel(source))
