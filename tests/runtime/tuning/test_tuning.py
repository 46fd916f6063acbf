"""`bench` and `tune`, in the library and as commands. No test depends on how long anything really takes."""

import itertools
import json
import sys

import click
import numpy as np
import pytest
from click.testing import CliRunner

import glslcoop
from glslcoop import RunError
from glslcoop.cli.formulas import Formula
from glslcoop.cli.main import main
from glslcoop.runtime import timing
from glslcoop.runtime.cpu import CpuCall
from glslcoop.runtime.tuning import search

# Right if WIDTH × EACH divides the 64 values and MISTAKE is 0.
SOURCE = """#version 450
#ifndef MISTAKE
#define MISTAKE 0
#endif
layout(local_size_x = 8, local_size_x_id = 0) in;
layout(constant_id = 1) const uint EACH = 1;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { float step; };
void main() {
    for (uint i = 0; i < EACH; i++) data[gl_GlobalInvocationID.x * EACH + i] += step + MISTAKE;
}
"""
TILE = """#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 32) in;
layout(constant_id = 0) const uint STRIDE = 16;
layout(binding = 0) buffer Data { float data[]; };
void main() { coopMatStore(coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>(1), data, 0, STRIDE, 0); }
"""
QUICK = {"warm_up": 0, "duration": 0}
START = np.arange(64, dtype=np.float32)


@pytest.fixture(params=["cpu", "vulkan"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("vulkan_device")


@pytest.fixture
def clock(monkeypatch):
    """On the executor, a dispatch takes a second for each workgroup."""
    monkeypatch.setattr(CpuCall, "time", lambda call, count: count * call.arguments.groups[0])


def tune(source=SOURCE, **changes):
    def groups(values):
        return 64 // (values.get("local_size_x", 8) * values.get("EACH", 1))

    arguments = {"buffers": {"data": START.copy()}, "push": {"step": 1}, "groups": groups, "device": "cpu", **QUICK}
    return glslcoop.tune(source, **arguments | changes)


def outcomes(tuning):
    return [(*each.values.values(), each.status) for each in tuning.candidates]


def test_bench_gives_the_median_its_spread_and_the_rates(monkeypatch):
    times = itertools.chain([9.0, 9.0], [0.5, 0.4, 7.0, 0.6, 0.45])  # the first two warm up
    monkeypatch.setattr(CpuCall, "time", lambda call, count: next(times))
    shader = glslcoop.compile(SOURCE)
    result = glslcoop.bench(shader, {0: START}, push={"step": 1}, device="cpu", flops=1e12, bytes=4e9, **QUICK)
    assert (result.seconds, result.spread, result.tflops, result.gbps) == pytest.approx((0.5, 0.3, 2, 8))
    assert str(result) == "500 ms, 2 TFLOPS, 8 GB/s on cpu (spread 30.0% over 5 samples)"


def test_a_sample_of_a_short_kernel_has_many_dispatches(monkeypatch):
    monkeypatch.setattr(CpuCall, "time", lambda call, count: count * timing.SAMPLE_SECONDS / 64)
    result = glslcoop.bench(glslcoop.compile(SOURCE), {0: START}, push={"step": 1}, device="cpu", **QUICK)
    assert (result.dispatches, result.seconds, result.tflops) == (64, timing.SAMPLE_SECONDS / 64, None)


def test_bench_dispatches_on_resident_arrays_and_leaves_the_hosts_alone(device):
    host = START.copy()
    with glslcoop.open_device(device) as opened:
        kernel, resident = opened.kernel(glslcoop.compile(SOURCE)), opened.array(host)
        glslcoop.bench(kernel, {0: host}, push={"step": 1}, **QUICK)
        result = glslcoop.bench(kernel, {0: resident}, push={"step": 1}, **QUICK)
        assert resident.numpy()[0] == 2 + len(result.samples) * result.dispatches
        with pytest.raises(RunError, match="already built, so `bench` takes no `spec`"):
            glslcoop.bench(kernel, spec={})
        with pytest.raises(RunError, match="`duration` must be a number"):
            glslcoop.bench(kernel, duration=float("inf"))
    assert np.array_equal(host, START) and result.device == device and result.seconds > 0


def test_tune_ranks_the_right_candidates_by_time(clock):
    data = START.copy()
    tuning = tune(buffers={"data": data}, spec={"local_size_x": [8, 16], "EACH": range(1, 4)}, flops=8e12)
    assert outcomes(tuning) == [
        (16, 2, "ok"),
        (8, 2, "ok"),
        (16, 1, "ok"),
        (8, 1, "ok"),
        (8, 3, "wrong"),
        (16, 3, "wrong"),
    ]
    assert tuning.best.spec == {"local_size_x": 16, "EACH": 2} and np.array_equal(data, START)
    assert str(tuning).splitlines()[:2] == [
        "rank  local_size_x  EACH  time  spread  TFLOPS",
        "   1            16     2   2 s    0.0%       4",
    ]
    assert str(tuning).endswith("differs from the one that 4 of the candidates gave\n4 ok, 2 wrong on cpu")


def test_the_majority_is_right_even_if_the_first_is_not(device):
    tuning = tune(defines={"MISTAKE": [1, 0, "0.0", "1e-5"]}, device=device)
    assert [each.defines["MISTAKE"] for each in tuning.candidates if each.status != "ok"] == [1]


def test_doing_nothing_wins_no_vote(clock):
    tuning = tune(spec={"EACH": [16, 32, 8]})
    assert [each.spec["EACH"] for each in tuning.candidates if each.status == "ok"] == [8]


def test_an_expected_output_overrules_the_majority(device):
    tuning = tune(defines={"MISTAKE": [1, "1.0", 0]}, expected={"data": START + 1}, device=device)
    assert outcomes(tuning) == [(0, "ok"), (1, "wrong"), ("1.0", "wrong")]
    assert tuning.candidates[1].reason == (
        "64 of 64 values are off by more than the tolerance of 0.001; at worst, `data`[0] is 2.0, not 1.0"
    )


def test_what_counts_as_right_can_be_chosen(clock):
    assert outcomes(tune(defines={"MISTAKE": 1}, expected={"data": START + 1}, tolerance=0.05)) == [(1, "ok")]
    tuning = tune(defines={"MISTAKE": [0, 1]}, expected=lambda arrays: arrays["data"][0] == 2)
    assert outcomes(tuning) == [(1, "ok"), (0, "wrong")]


def test_refused_candidates_never_reach_the_device(vulkan_device, monkeypatch):
    built, load = [], search.load_kernel
    monkeypatch.setattr(search, "load_kernel", lambda *given: (built.append(given[2].spec), load(*given))[1])
    tuning = tune(spec={"local_size_x": [4096, 8]}, defines={"MISTAKE": [0, "nothing"]}, device="vulkan")
    assert built == [{"local_size_x": 8}]
    assert [each.status for each in tuning.candidates] == ["ok", "refused", "refused", "refused"]
    assert "4096 invocations" in tuning.candidates[1].reason and "`nothing`" in tuning.candidates[2].reason


def test_hazards_refuse_by_the_candidates_values(clock):
    tuning = tune(TILE, buffers={0: np.zeros(512, np.float32)}, groups=1, spec={"STRIDE": [17, 16]})
    assert outcomes(tuning) == [(16, "ok"), (17, "refused")]
    assert tuning.candidates[1].reason.startswith("line 7: ")


def test_candidates_that_the_device_lacks_can_be_lowered(lavapipe):
    arguments = {"buffers": {0: np.zeros(512, np.float32)}, "groups": 1, "device": lavapipe}
    assert outcomes(tune(TILE.replace("16, 16", "4, 4"), **arguments)) == [("refused",)]
    tuning = tune(TILE.replace("16, 16", "4, 4"), lower=True, **arguments)
    assert outcomes(tuning) == [("ok",)]
    assert "racing stores write the same value" in tuning.remarks[-1]  # each subgroup stores the tile


def test_a_wrong_dtype_fails_each_candidate(clock):
    tuning = tune(buffers={0: np.zeros(64, np.int32)}, spec={"EACH": [1, 2]})
    assert outcomes(tuning) == [(1, "failed"), (2, "failed")] and "holds int32" in tuning.candidates[0].reason


def test_a_candidate_that_fails_does_not_end_the_search(clock):
    tuning = tune(spec={"EACH": [16, 2]}, groups=4)
    assert outcomes(tuning) == [(2, "ok"), (16, "failed")] and "out-of-bounds" in tuning.candidates[1].reason
    with pytest.raises(RunError, match="no candidate ran"):
        print(tune(spec={"EACH": 16}, groups=4).best)


def test_where_and_functions_see_the_values(clock):
    tuning = tune(
        glslcoop.compile(SOURCE).spirv,
        spec={"local_size_x": np.array([4, 8]), "EACH": iter({1, 2})},
        where=lambda values: values["local_size_x"] * values["EACH"] == 8,
        buffers=lambda values: {0: np.zeros(64 * values["EACH"], np.float32)},
        push=lambda values: {"step": values["EACH"]},
        expected=lambda arrays: arrays[0][0] == len(arrays[0]) // 64,
    )
    assert outcomes(tuning) == [(4, 2, "ok"), (8, 1, "ok")]
    assert json.loads(json.dumps(tuning.to_dict()))["candidates"][0]["spec"] == {"local_size_x": 4, "EACH": 2}


@pytest.fixture
def interrupt_third(monkeypatch):
    def time(call, count):
        if call.arguments.groups[0] == 2:
            raise KeyboardInterrupt
        return 1.0

    monkeypatch.setattr(CpuCall, "time", time)


def test_an_interrupt_keeps_what_was_measured(interrupt_third, capsys):
    tuning = tune(spec={"EACH": [1, 2, 4, 8]}, progress=True)
    assert outcomes(tuning) == [(1, "ok"), (2, "ok")] and tuning.interrupted
    assert "tuning" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"spec": {"EACH": []}}, "no values are given to try for `EACH`"),
        ({"spec": {"EAHC": [1]}}, "no specialization constant 'EAHC'"),
        ({"spec": {"EAHC": [1]}, "defines": {"MISTAKE": 0}}, "no candidate ran(.|\n)*constant 'EAHC'"),
        ({"spec": {"EACH": range(10**9)}}, "more than 1,000,000 combinations"),
        ({"expected": START}, "`expected` must be a dict of arrays or a function, not a `ndarray`"),
        ({"where": "EACH > 1"}, "`where` must be a function"),
        ({"tolerance": -1}, "`tolerance` must be a number that is not negative"),
        ({"spec": [1]}, "`spec` must be a dict"),
        ({"expected": {0: START}}, "`expected` has `0`, but the keys of the kernel's arrays are `data`"),
        ({"expected": {"data": START[1:]}}, "has 63 values for `data`, which holds 64"),
        ({"source": glslcoop.compile(SOURCE), "defines": {"A": 1}}, "needs the shader's source"),
    ],
)
def test_a_wrong_argument_is_named(change, message):
    with pytest.raises(RunError, match=message):
        print(tune(**change).best)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("64/A, ceil(10/A), -A % 3", [16, 3, 2]),
        ("2 < A <= 4 and not T == 'int'", True),
        ("max(A // 3, 0) or 1/0", True),
    ],
)
def test_formulas_compute(text, value):
    assert Formula("--groups", text)({"A": 4, "T": "float"}) == value


@pytest.mark.parametrize(
    "text", ["A +", "B", "A / 0", "A ** 9", "T * 9", "A.real", "open('x')", "min()", "-" * 9999 + "1"], ids=range(9)
)
def test_formulas_do_nothing_else(text):
    with pytest.raises(click.UsageError, match="cannot use `--where "):
        Formula("--where", text)({"A": 4, "T": "float"})


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.comp").write_text(SOURCE)
    np.save("d.npy", START)
    np.save("right.npy", START + 1)
    common = "k.comp -b data=d.npy --push step=1 --warm-up 0 --duration 0 --device cpu".split()
    yield lambda name, arguments: CliRunner().invoke(main, [name, *common, *arguments.split()])
    assert np.array_equal(np.load("d.npy"), START)


def test_bench_command(command, device):
    choice = "cpu" if device == "cpu" else "vulkan"
    assert f" GB/s on {device} (spread " in command("bench", f"--groups 8 --bytes 512 --device {choice}").output
    assert len(json.loads(command("bench", "--json").output)["samples"]) == 5
    assert command("bench", "--groups 9").exit_code == 1


def test_tune_command(command, clock, tmp_path):
    result = command(
        "tune",
        "--spec EACH=1,2,4 -D MISTAKE=0,min(1,2) --groups 8/EACH --where EACH<4 --expect data=right.npy --json o.json",
    )
    assert result.exit_code == 0 and result.output.endswith("2 ok, 2 wrong on cpu\n")
    candidates = json.loads((tmp_path / "o.json").read_text())["candidates"]
    assert (candidates[0]["spec"], candidates[0]["timing"]["seconds"]) == ({"EACH": 2}, 4)
    assert candidates[3]["defines"] == {"MISTAKE": "min(1,2)"}
    assert command("tune", "--groups 9").exit_code == 1
    assert command("tune", "--groups 8/EACH").exit_code == 2


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("k.comp", "would overwrite the input `k.comp`"),
        ("d.npy", "would overwrite the input"),
        ("part.h", "would overwrite the input"),
        ("none/o.json", "`none`: it does not exist"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_the_search(command, tmp_path, output, message):
    (tmp_path / "part.h").write_text("// nothing\n")
    (tmp_path / "k.comp").write_text(SOURCE + '#include "part.h"\n')
    result = command("tune", f"--json {output}")
    assert result.exit_code == 2 and message in result.output and "rank" not in result.output


def test_an_output_cannot_replace_what_only_a_later_candidate_includes(command, tmp_path):
    (tmp_path / "part.h").write_text("// nothing\n")
    (tmp_path / "k.comp").write_text(SOURCE + '#if WIDE\n#include "part.h"\n#endif\n')
    result = command("tune", "-D WIDE=0,1 --json part.h")
    assert result.exit_code == 2 and "would overwrite the input" in result.output


def test_an_interrupted_command_still_writes_its_results(command, interrupt_third):
    result = command("tune", "--spec EACH=1,2,4,8 --groups 8/EACH --json -")
    assert result.exit_code == 130 and len(json.loads(result.stdout)["candidates"]) == 2


def test_the_plot_has_a_bar_for_each_right_candidate(command, clock, tmp_path):
    pytest.importorskip("matplotlib")
    axes = tune(spec={"EACH": [1, 2, 3]}, flops=8e12).plot().axes[0]
    assert [bar.get_width() for bar in axes.patches] == [2, 1] and axes.get_xlabel() == "TFLOPS"
    assert [label.get_text() for label in axes.get_yticklabels()] == ["EACH=2", "EACH=1"]
    assert command("tune", "--plot p.svg").exit_code == 0 and "<svg" in (tmp_path / "p.svg").read_text()
    assert "cannot write a plot as `doc`" in command("tune", "--plot p.doc").output


def test_a_missing_matplotlib_is_named_before_the_search(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    result = command("tune", "--plot p.png")
    assert result.exit_code == 1 and "install `glslcoop[plot]`" in result.output and "rank" not in result.output
