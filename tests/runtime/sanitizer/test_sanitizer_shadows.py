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
    masks = np.arange(128) >= 16, np.zeros(128, bool), np.zeros(128, bool)
    launch.shadows = [Shadow(memory.view("u1"), *masks)]
    return launch, [mask[::4] for mask in masks]


def test_undefined_bytes_are_copied_in_silence():
    memory = np.arange(32, dtype="f4")
    launch, (undefined, read, written) = launch_in(memory, kernel("d[2 * i] = a[i] + 1;"))
    assert inspect(launch) == []
    assert memory[16::2].tolist() == list(range(1, 9))
    assert np.flatnonzero(read).tolist() == list(range(8))
    assert np.flatnonzero(written).tolist() == list(range(16, 32, 2))
    assert np.flatnonzero(~undefined).tolist() == [0, 1, 2, 3, 16, 18, 20, 22]


@pytest.mark.parametrize(
    "body", ["if (a[i] > 0) d[i] = 1;", "d[i] = a[uint(a[i])];", "float x; if (i < 4) x = 1; d[i] = x;"]
)
def test_reports_keep_their_keys(body):
    shader = kernel(body)
    [first], [second] = (inspect(launch_in(np.ones(32, "f4"), shader)[0]) for _ in range(2))
    assert (first.key, first.diagnostic.name) == (second.key, "uninitialised")
    assert first.occurrences == 4 and "times" not in first.diagnostic.message


def test_atomics_can_be_told_apart():
    launch, (_, read, written) = launch_in(np.zeros(32, "f4"), kernel("d[i] = 0; atomicAdd(d[i + 8], 1);", "uint"))
    launch.shadows[0].atomic = np.zeros(128, bool)
    inspect(launch)
    assert np.flatnonzero(launch.shadows[0].atomic[::4]).tolist() == list(range(24, 32))
    assert np.flatnonzero(read | written).tolist() == list(range(16, 24))


def test_a_launch_goes_on_after_a_fault():
    memory = np.ones(32, "f4")
    launch, (_, _, written) = launch_in(memory, kernel("d[i] = 2; d[i + 9] = a[0] + 2;\nd[i] += a[i + 16];"))
    assert [(each.diagnostic.name, each.is_fatal) for each in inspect(launch)] == [("bounds", False)] * 2
    assert memory[16:].tolist() == [2] * 8 + [1] + [3] * 7 and written.sum() == 15


def test_a_launch_that_never_ends_changes_nothing():
    memory = np.ones(32, "f4")
    launch, (_, _, written) = launch_in(memory, kernel("while (a[0] > 0) d[i] = 2;"))
    launch.step_limit = 9
    assert [(each.diagnostic.name, each.is_fatal) for each in inspect(launch)] == [("step-limit", True)]
    assert (memory == 1).all() and not written.any()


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
