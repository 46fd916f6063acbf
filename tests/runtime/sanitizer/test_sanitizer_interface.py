"""`sanitize`, the checks of `run`, and the command."""

import json
import pickle
import subprocess
import warnings

import numpy as np
import pytest
from click.testing import CliRunner
from delete_barriers import outcomes

import glslcoop
from glslcoop.cli.main import main
from glslcoop.devices.profile import load_profile
from glslcoop.runtime.executor import execution
from support.sanitizer_cases import CLEAN, FAULTY, source

REVERSE = """\
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
shared uint tile[64];
void main() {
    uint t = gl_LocalInvocationIndex;
    tile[t] = data[gl_GlobalInvocationID.x];
    data[gl_GlobalInvocationID.x] = tile[63 - t];
}
"""


def sanitize(body, groups=2, **options):
    shader = glslcoop.compile(source(body, fixed=False))
    return glslcoop.sanitize(shader, {0: np.zeros(16384, "u4")}, groups=groups, **options)


def told(finding):
    return " / ".join([finding.message, *(note.message for note in finding.notes), finding.help])


def test_a_race_names_both_sides_and_leaves_the_arrays():
    data = np.arange(128, dtype="u4")
    [race] = glslcoop.sanitize(glslcoop.compile(REVERSE), {0: data}, groups=2)
    assert (race.name, race.line, race.notes[1].line) == ("race", 8, 7)
    assert told(race) == (
        "this load from shared `tile[63]` races with a store (128 times)"
        " / this one is by local invocation (0, 0, 0) of workgroup (0, 0, 0)"
        " / the other is by local invocation (63, 0, 0) of workgroup (0, 0, 0)"
        " / put `barrier()` between the two"
    )
    assert data.tolist() == list(range(128))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("u[G] = 7;", "write the same value"),
        ("u[G] = T;", "write different values"),
        ("if (T == 0) u[G] = 7;\nif (T == 1) u[G] = 7;", "write the same value"),
        ("if (T == 0) u[G] = 7;\nif (T == 1) u[G] = 8;", "write different values"),
        ("u[I] = 1; u[256 + I] = u[I ^ 1];", "put `subgroupBarrier()`"),
        ("u[I] = 1; u[256 + I] = u[I ^ 63];", "put `memoryBarrierBuffer()` and then `barrier()`"),
        ("layout(binding = 0) buffer P { uint p[]; }; ---\np[I] = 1; p[256 + I] = p[I ^ 63];", "buffer `coherent`"),
        (FAULTY["coherence"]["scope of a subgroup"], "declare the buffer `workgroupcoherent`"),
        (FAULTY["coherence"]["neither available nor visible"], "release with `gl_SemanticsMakeAvailable`"),
        (FAULTY["race"]["highest id taken for the last"], "only when the workgroups"),
        (FAULTY["overflow"]["signed product"], "50,000 * 50,000 does not fit in `int`"),
        ("u[I] = 1; u[256 + I] = u[I ^ 64];", "no barrier orders two workgroups"),
        ("struct P { int a, b[4]; }; shared P p[2]; ---\np[1].b[2] = 1;", "shared `p[1].b[2]`"),
        ("h[I] = float16_t(T * 2000.0);", "the conversion of 66000 as a `float16_t`"),
        ("f[I] = L;", "`f[8]` is 8 with size 32, and 0 with 8"),
        ("u[I] = 7 / (T % 4);", "the result of a division by zero is stored in a buffer (32 times)"),
    ],
)
def test_what_a_report_says(body, words):
    [finding] = sanitize(body)
    assert words in told(finding)


def test_an_unwritten_value_names_use_read_and_declaration():
    body = "float x;\nif (T > 0) x = 1;\nfloat y = x * 2;\nf[I] = y;"
    [finding] = sanitize(body)
    lines = [item.source_line for item in (finding, *finding.notes) if item.line]
    assert lines == ["f[I] = y;", "float y = x * 2;", "float x;"]


def test_the_run_goes_on_after_a_fault():
    found = sanitize("shared uint s[60]; ---\ns[T] = 1;\nu[16380 + T] = 2;\nu[G] = T;")
    assert [(each.name, each.severity) for each in found[:2]] == [("bounds", "error")] * 2
    assert "(8 times)" in found[0].message and "(120 times)" in found[1].message
    assert any(each.name == "race" and each.source_line == "u[G] = T;" for each in found)


def test_narrowing_the_sweep():
    body = "if (L == 40) u[G] = 1;"
    assert [each.name for each in sanitize(body)] == ["subgroup-size"]
    assert sanitize(body, subgroup_sizes=[8, 32]) == sanitize(body, like="nvidia-h200") == []
    assert sanitize(body, disable="subgroup-size") == []


def test_a_launch_that_the_device_cannot_take():
    shader = glslcoop.compile("#version 450\nlayout(local_size_x_id = 0) in; void main() {}")
    assert glslcoop.sanitize(shader, groups=65536, like="nvidia-h200") == []
    [finding] = glslcoop.sanitize(shader, groups=(1, 65536), like="nvidia-h200")
    assert (finding.name, finding.severity) == ("device", "error") and "65,535" in finding.message
    assert [each.name for each in glslcoop.sanitize(shader, spec={0: 2048}, like="nvidia-h200")][:1] == ["device"]
    assert glslcoop.sanitize(shader, groups=(1, 65536), like="nvidia-h200", disable="device") == []


def test_a_buffer_that_is_too_large_for_the_device():
    shader = glslcoop.compile("#version 450\nlayout(binding = 0) buffer B { uint b[]; }; void main() { b[0] = 1; }")
    profile = load_profile("nvidia-h200")
    small = profile.replace(limits={**profile.limits, "maxStorageBufferRange": 64})
    assert glslcoop.sanitize(shader, {0: np.zeros(16, "u4")}, like=small) == []
    assert "68 bytes" in glslcoop.sanitize(shader, {0: np.zeros(17, "u4")}, like=small)[0].message


def test_partial_subgroups_under_a_matrix_operation():
    [finding] = sanitize("if (S == 0) coopMatStore(MAT(float, A)(1), f, G * 256, 16, 0);", subgroup_sizes=(32, 128))
    assert finding.name == "subgroup-size"
    assert "64 of its 128 invocations" in finding.message and "size 128, but not with 32" in told(finding)


@pytest.mark.parametrize("name", FAULTY)
def test_each_check_can_be_turned_off(name):
    assert name not in [each.name for each in sanitize(next(iter(FAULTY[name].values())), disable=[name])]


@pytest.mark.parametrize(
    "options",
    [{"disable": "races"}, {"subgroup_sizes": [12]}, {"subgroup_sizes": []}, {"subgroup_sizes": 8, "like": "x"}],
)
def test_wrong_options(options):
    with pytest.raises(glslcoop.RunError):
        sanitize("", **options)


def test_other_stages_are_refused():
    with pytest.raises(glslcoop.RunError, match="(?i)fragment"):
        glslcoop.sanitize(glslcoop.compile("#version 450\nvoid main() {}", stage="fragment"))


def test_races_and_flags_reach_across_batches(monkeypatch):
    monkeypatch.setattr(execution, "BATCH_LANES", 128)
    assert sanitize(CLEAN["chain of workgroups"], groups=5) == sanitize(CLEAN["lock with fences"], groups=5) == []
    [race] = sanitize("u[512 + I] = u[0]; if (I == 300) u[0] = 1;", groups=5)
    assert "workgroup (4, 0, 0)" in race.notes[0].message


def test_runs_whose_batches_differ_are_compared(monkeypatch):
    """Subgroups of 64 pad a workgroup of 72 more than those of 8 do, so that fewer fit in a batch."""
    monkeypatch.setattr(execution, "BATCH_LANES", 256)
    body = "shared uint s[72]; ---\ns[T] = subgroupAdd(0) + I; u[I] = s[T];"
    shader = glslcoop.compile(source(body, fixed=True).replace("local_size_x = 64", "local_size_x = 72"))
    assert glslcoop.sanitize(shader, {0: np.zeros(1 << 18, "u4")}, groups=6) == []


def test_arrays_that_overlap_and_references():
    shader = glslcoop.compile("""#version 460
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 64) in;
        layout(buffer_reference) buffer Words { uint at[]; };
        layout(push_constant) uniform P { Words source, target; };
        void main() { target.at[gl_LocalInvocationIndex] = source.at[gl_LocalInvocationIndex]; }""")
    data = np.zeros(128, "u4")
    assert glslcoop.sanitize(shader, push={"source": data, "target": data[64:]}) == []
    assert [each.name for each in glslcoop.sanitize(shader, push={"source": data, "target": data[4:]})] == ["race"]


def test_an_infinite_input_is_not_the_kernels_fault():
    shader = glslcoop.compile(source("f[64 + T] = f[T] - f[T];", fixed=True))
    assert glslcoop.sanitize(shader, {0: np.full(128, np.inf, "f4")}) == []


@pytest.mark.parametrize(("weight", "names"), [(100, ["nonfinite"]), (10, [])])
def test_terms_of_a_vector_product_that_cancel(weight, names):
    body = """coopvecNV<float16_t, 16> x, y; for (int i = 0; i < 16; i++) x[i] = float16_t(i < 8 ? 100 : -100);
        coopVecMatMulNV(y, x, HALF, h, 2048, HALF, 16, 16, 0, false, 32); coopVecStoreNV(y, h, T * 32);"""
    found = glslcoop.sanitize(glslcoop.compile(source(body, fixed=True)), {0: np.full(2048, weight, "f2").view("u4")})
    assert [each.name for each in found] == names


def test_a_negative_root_is_undefined_where_no_nan_is_looked_for():
    assert [each.name for each in sanitize("f[I] = sqrt(T - 3.0);")] == ["nonfinite"]
    assert [each.name for each in sanitize("f[I] = sqrt(T - 3.0);", disable="nonfinite")] == ["undefined"]


POINTER_FORMS = """OpCapability Shader
%std = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %buffer
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %Block Block
OpMemberDecorate %Block 0 Offset 0
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
%void = OpTypeVoid
%function = OpTypeFunction %void
%float = OpTypeFloat 32
%one = OpConstant %float 1
%Block = OpTypeStruct %float
%own = OpTypePointer Function %float
%stored = OpTypePointer StorageBuffer %Block
%buffer = OpVariable %stored StorageBuffer
%main = OpFunction %void None %function
%entry = OpLabel
%from = OpVariable %own Function {}
%to = OpVariable %own Function
%x = OpLoad %float %from
{}
%y = OpLoad %float %to
%whole = OpCompositeConstruct %Block %y
OpStore %buffer %whole
OpReturn
OpFunctionEnd
"""


@pytest.mark.parametrize("instruction", ["OpCopyMemory %to %from", "%part = OpExtInst %float %std Modf %x %to"])
@pytest.mark.parametrize(("initializer", "names"), [("", ["uninitialised"]), ("%one", [])])
def test_marks_go_through_a_pointer(tool, instruction, initializer, names):
    text = POINTER_FORMS.format(initializer, instruction).encode()
    binary = subprocess.run([tool("spirv-as"), "-o", "-", "-"], input=text, capture_output=True, check=True).stdout
    assert [each.name for each in glslcoop.sanitize(binary, {0: np.zeros(1, "f4")})] == names


def test_run_warns_and_keeps_its_results():
    data = np.arange(64, dtype="u4")
    with pytest.warns(glslcoop.FindingWarning, match="races with a store"):
        result = glslcoop.run(glslcoop.compile(REVERSE), {0: data})
    assert [each.name for each in result.findings] == ["race"]
    assert data.tolist() == list(range(63, -1, -1))
    with warnings.catch_warnings(action="error"):
        assert not glslcoop.run(glslcoop.compile(REVERSE), {0: data}, checks=False).findings


def test_a_strict_run_raises_and_writes_nothing():
    data = np.arange(64, dtype="u4")
    with pytest.raises(glslcoop.RunError) as caught:
        glslcoop.run(glslcoop.compile(REVERSE), {0: data}, strict=True)
    assert (caught.value.kind, caught.value.line, len(caught.value.findings)) == ("race", 8, 1)
    assert data.tolist() == list(range(64))


def test_the_fields_of_an_error():
    with pytest.raises(glslcoop.RunError) as caught:
        glslcoop.run(glslcoop.compile(REVERSE), {0: np.zeros(100, "u4")}, groups=2)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.kind, error.line, error.invocation) == ("bounds", 7, (100, 0, 0))


@pytest.mark.parametrize(
    ("held", "given", "warns"),
    [
        ("float16_t", "f4", True),
        ("float", "i4", True),
        ("int", "i8", True),
        ("f16vec4", "f2", False),
        ("float16_t", "u2", False),
        ("float16_t", "u1", False),
        ("float16_t", "u4", False),
        ("uvec4", "f2", False),
    ],
)
def test_an_array_of_the_wrong_dtype(held, given, warns):
    shader = glslcoop.compile(f"""#version 460
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer B {{ {held} x[]; }};
        void main() {{ x[0] = x[1]; }}""")
    assert [each.name for each in glslcoop.sanitize(shader, {0: np.zeros(64, given)})] == (["dtype"] if warns else [])


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.comp").write_text(REVERSE)
    np.save("data.npy", np.arange(64, dtype="u4"))

    def command(*words):
        return CliRunner().invoke(main, ["sanitize", "k.comp", "-b", "0=data.npy", *words])

    done = command("--format", "json")
    assert done.exit_code == 1 and '"race"' in json.dumps(json.loads(done.stdout))
    assert command("-Wno-race", "--subgroup-size", "32").exit_code == 0
    assert command("--like", "no-such-profile").exit_code == command("-Wno-races").exit_code == 2
    assert np.load("data.npy").tolist() == list(range(64))


def test_deleting_barriers():
    shader = glslcoop.compile(
        REVERSE.replace("    data[gl", "barrier();\nif (t > 64) barrier();\n data[gl")[:-2] + "barrier(); }"
    )
    found = outcomes(shader, 32, buffers={0: np.zeros(64, "u4")})
    assert [each.verdict for each in found] == ["found", "not reached", "redundant"]


def test_a_descriptor_index_that_varies_only_in_large_subgroups():
    shader = glslcoop.compile("""#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Data { uint u[]; } data[2];
        void main() { data[gl_LocalInvocationIndex / 32].u[gl_LocalInvocationIndex] = 1; }""")
    [finding] = glslcoop.sanitize(shader, {0: [np.zeros(64, "u4"), np.zeros(64, "u4")]})
    assert finding.name == "varying-argument"
    assert "this happens with subgroup size 64, but not" in told(finding)


def test_sizes_are_compared_only_in_the_pages_that_are_touched():
    shader = glslcoop.compile(source("if (T == 0) u[G == 0 ? 5 : u.length() - 1] = G * gl_SubgroupSize;", fixed=False))
    data = np.zeros(1 << 26, "u4")
    for _ in range(2):  # the second time with the kernels of the first
        [finding] = glslcoop.sanitize(shader, {0: data}, groups=2)
        assert f"`u[{len(data) - 1}]` is 32 with size 32, and 8 with 8" in told(finding)
