"""`outputs=`, and what a caller that makes many launches learns from `inspect`."""

import numpy as np
import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop.cli.main import main
from glslcoop.runtime.dispatch import prepare
from glslcoop.runtime.launch import Shadow
from glslcoop.runtime.sanitizer import CHECKS, inspect


def kernel(body, element="float", declarations=""):
    return glslcoop.compile(f"""#version 460
        #extension GL_EXT_buffer_reference : require
        #extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer A {{ float a[]; }};
        layout(binding = 1) buffer D {{ {element} d[]; }}; {declarations}
        void main() {{ uint i = gl_GlobalInvocationID.x;
        {body}
        }}""")


def sanitize(body, size=16, element="float", **options):
    buffers = {0: np.ones(32, "f4"), 1: np.zeros(size, "u4")}
    return glslcoop.sanitize(kernel(body, element), buffers, groups=2, **{"outputs": ["d"], **options})


def test_a_tail_that_nothing_stores():
    [finding] = sanitize("d[i] = a[i];", 19)
    assert (finding.name, finding.line) == ("unwritten", 8)
    assert "3 of the 19 elements" in finding.message
    assert finding.notes[0].message == "the first is `d[16]`, and the last `d[18]`"
    assert sanitize("d[i] = a[i];") == sanitize("d[i] = a[i];", 19, disable="unwritten") == []


def test_an_output_that_is_never_stored_to():
    [finding] = sanitize("if (a[i] > 1) d[i] = 1;")
    assert (finding.name, finding.line) == ("unwritten", 6)


def test_the_padding_of_a_block_needs_no_store():
    assert sanitize("d[i] = vec3(1);", 64, "vec3") == []
    assert "16 of the 64" in sanitize("d[i].xy = vec2(1);", 64, "vec3")[0].message


@pytest.mark.parametrize(
    ("body", "element", "names"),
    [
        ("d[i] += a[i];", "float", ["uninitialised"]),
        ("d[i] = 0.0 * d[i] + a[i];", "float", ["uninitialised"]),
        ("atomicAdd(d[i], 1);", "uint", ["uninitialised"]),
        ("d[i] = 0; atomicAdd(d[i], 1);", "uint", []),
        ("atomicExchange(d[i], 1);", "uint", []),
        ("atomicAnd(d[i], 0xFF00); atomicOr(d[i], 1);", "uint", []),
        ("atomicOr(d[i], 1);", "uint", ["uninitialised"]),
        ("uint old = atomicCompSwap(d[i], 0, 0); atomicCompSwap(d[i], old, old & 0xFF00);", "uint", []),
        ("atomicCompSwap(d[i], 0, 1);", "uint", ["uninitialised"]),
        ("float old = d[i]; d[i] = a[i] > 1 ? old : 1.0; d[i] *= 2;", "float", []),
    ],
)
def test_the_first_contents_of_an_output(body, element, names):
    assert [each.name for each in sanitize(body, element=element)] == names


def test_run_and_the_commands_take_outputs(tmp_path, monkeypatch):
    buffers = {0: np.ones(8, "f4"), 1: np.zeros(9, "f4")}
    with pytest.warns(glslcoop.FindingWarning, match="1 of the 9"):
        glslcoop.run(kernel("d[i] = a[i];"), buffers, outputs=[1])
    assert buffers[1].tolist() == [1] * 8 + [0]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.spv").write_bytes(kernel("d[i] = 1;").debug_spirv)
    np.save("d.npy", buffers[1])
    for command in ["sanitize"], ["run", "--strict"]:
        assert CliRunner().invoke(main, [*command, "k.spv", "-b", "d=d.npy"]).exit_code == 0
        done = CliRunner().invoke(main, [*command, "k.spv", "-b", "d=d.npy", "--output", "1"])
        assert done.exit_code == 1 and "-Wunwritten" in done.output


def test_an_output_behind_a_reference():
    declarations = "layout(buffer_reference) buffer R { float at[]; }; layout(push_constant) uniform P { R to; };"
    shader = kernel("to.at[i] = 1;", declarations=declarations)
    [finding] = glslcoop.sanitize(shader, push={"to": np.zeros(9, "f4")}, outputs=["to"])
    assert "1 of the 9 elements" in finding.message


@pytest.mark.parametrize("key", [5, "e"])
def test_an_output_that_the_kernel_lacks(key):
    with pytest.raises(glslcoop.RunError, match=str(key)):
        sanitize("d[i] = a[i];", outputs=[key])


def launch_in(memory, shader):
    """`a` and `d` are the halves of one allocation, of which only the first four floats are defined."""
    launch = prepare(shader, {0: memory[:16], 1: memory[16:]})
    launch.shadows = [Shadow(memory.view("u1"), np.arange(128) >= 16, [])]
    return launch, launch.shadows[0]


def touched(shadow, writes, is_atomic=False):
    """The numbers of the floats."""
    found = np.zeros(len(shadow.data), bool)
    for each in shadow.touches:
        if (each.writes, each.is_atomic) == (writes, is_atomic):
            found[each.start : each.end] |= True if each.mask is None else each.mask
    return np.flatnonzero(found[::4]).tolist()


def test_undefined_bytes_are_copied_in_silence():
    memory = np.arange(32, dtype="f4")
    launch, shadow = launch_in(memory, kernel("d[2 * i] = a[i] + 1;"))
    assert inspect(launch) == []
    assert memory[16::2].tolist() == list(range(1, 9))
    assert touched(shadow, False) == list(range(8)) and touched(shadow, True) == list(range(16, 32, 2))
    assert np.flatnonzero(~shadow.undefined[::4]).tolist() == [0, 1, 2, 3, 16, 18, 20, 22]


@pytest.mark.parametrize("body", ["d[i] += a[0];", "d[i] = a[i + 8];"])
def test_a_result_from_an_array_that_has_nothing_defined_is_reported_once(body):
    launch, shadow = launch_in(np.ones(32, "f4"), kernel(body))
    [report] = inspect(launch)
    assert "is stored in a buffer" in report.diagnostic.message and report.occurrences == 8
    assert not shadow.undefined[64:96].any()


@pytest.mark.parametrize(
    "body",
    [
        "float old = d[i]; d[i] = a[0] > 1 ? old : 1.0;",
        "d[i] = a[i + 8]; d[i + 8] = a[0];",
        "d[i] = uintBitsToFloat(floatBitsToUint(d[i]) & 0xFFFF0000 | i);",
    ],
)
def test_an_undefined_value_that_is_dropped_or_may_be_padding(body):
    assert inspect(launch_in(np.ones(32, "f4"), kernel(body))[0]) == []


def test_only_the_pages_that_are_touched_are_asked_about():
    class Counting:
        asked = 0

        def __getitem__(self, part):
            self.asked += part.stop - part.start
            return undefined[part]

        def __setitem__(self, part, values):
            self.asked += len(values)
            undefined[part] = values

    memory, undefined, step = np.zeros(1 << 24, "f4"), np.ones(1 << 26, bool), 1 << 20
    undefined[:4] = False
    launch = prepare(kernel(f"d[i * {step} + 5] = a[i * {step}];"), {0: memory[: 1 << 23], 1: memory[1 << 23 :]})
    launch.shadows = [shadow := Shadow(memory.view("u1"), Counting(), [])]
    assert inspect(launch) == [] and shadow.undefined.asked < 1 << 21
    assert np.flatnonzero(~undefined[::4]).tolist() == [0, (1 << 23) + 5]
    assert touched(shadow, True) == [(1 << 23) + 5 + index * step for index in range(8)]


@pytest.mark.parametrize(
    "body", ["if (a[i] > 0) d[i] = 1;", "d[i] = a[uint(a[i])];", "float x; if (i < 4) x = 1; d[i] = x;"]
)
def test_reports_keep_their_keys(body):
    shader = kernel(body)
    [first], [second] = (inspect(launch_in(np.ones(32, "f4"), shader)[0]) for _ in range(2))
    assert (first.key, first.diagnostic.name) == (second.key, "uninitialised")
    assert first.occurrences == 4 and "times" not in first.diagnostic.message


def test_atomics_can_be_told_apart():
    launch, shadow = launch_in(np.zeros(32, "f4"), kernel("d[i] = 0; atomicAdd(d[i + 8], 1);", "uint"))
    inspect(launch)
    assert touched(shadow, True, True) == list(range(24, 32)) and touched(shadow, True) == list(range(16, 24))


def test_a_launch_goes_on_after_a_fault():
    memory = np.ones(32, "f4")
    launch, shadow = launch_in(memory, kernel("d[i] = 2; d[i + 9] = a[0] + 2;\nd[i] += a[i + 16];"))
    assert [(each.diagnostic.name, each.is_fatal) for each in inspect(launch)] == [("bounds", False)] * 2
    assert memory[16:].tolist() == [2] * 8 + [1] + [3] * 7 and len(touched(shadow, True)) == 15


def test_a_launch_that_never_ends_changes_nothing():
    memory = np.ones(32, "f4")
    launch, shadow = launch_in(memory, kernel("while (a[0] > 0) d[i] = 2;"))
    launch.step_limit = 9
    assert [(each.diagnostic.name, each.is_fatal) for each in inspect(launch)] == [("step-limit", True)]
    assert (memory == 1).all() and not shadow.touches


def test_the_checks_of_several_passes():
    memory = np.ones(32, "f4")
    launch, _ = launch_in(memory, kernel("d[i] = a[0] / i;"))
    assert inspect(launch) == []
    assert [each.diagnostic.name for each in inspect(launch, CHECKS)] == ["nonfinite"]


@pytest.mark.parametrize(
    ("index", "names"), [("i % 2", ["varying-argument"]), ("nonuniformEXT(i % 2)", []), ("gl_WorkGroupID.x", [])]
)
def test_a_descriptor_index_that_varies(index, names):
    shader = kernel(f"d[i] = many[{index}].x;", declarations="layout(binding = 2) buffer M { float x; } many[2];")
    buffers = {1: np.zeros(16, "f4"), 2: [np.zeros(1, "f4"), np.ones(1, "f4")]}
    assert [each.name for each in glslcoop.sanitize(shader, buffers, groups=2)] == names
