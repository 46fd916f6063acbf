"""The screen in front of the race finder, and samples of workgroups."""

import random

import numpy as np
import pytest

import glslcoop
from glslcoop.runtime.dispatch import prepare
from glslcoop.runtime.executor.execution import dry_run
from glslcoop.runtime.executor.watching import Choices
from glslcoop.runtime.sanitizer import checked_run
from glslcoop.runtime.sanitizer.inspector import Inspector
from glslcoop.runtime.sanitizer.races.screen import Screen

SOURCE = """#version 460
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_debug_printf : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words {{ uint u[]; }};
shared uint s[256];
#define T gl_LocalInvocationIndex
#define G gl_WorkGroupID.x
void main() {{
    uint x = 0;
    coopmat<uint, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
    {}
}}"""
PLACES = ["s[T]", "s[T]", "s[T ^ 1]", "s[63 - T]", "s[T + 64]", "s[T + x * 0]", "s[T ^ G]", "s[0]"]
PLACES += ["u[G * 64 + T]", "u[G * 64 + T]", "u[T + 256]", "u[G * 64 + (T ^ 1)]"]
BARRIERS = ["barrier();", "barrier();", "memoryBarrierBuffer(); barrier();"]
TILES = ["s, gl_SubgroupID * 64, 8", "s, 128, 8", "s, gl_SubgroupID * 64, 4", "u, G * 128 + gl_SubgroupID * 64, 8"]


def statement(seeded):
    place, tile = seeded.choice(PLACES), seeded.choice(TILES)
    own = seeded.choice([f"x += {place};", f"{place} = x;", f"atomicAdd({place}, 1);", "subgroupBarrier();"])
    together = seeded.choice([f"coopMatLoad(m, {tile}, 0);", f"coopMatStore(m, {tile}, 0);", *BARRIERS])
    choices = [own, own, f"if (T < {seeded.choice([1, 32, 40])}) {own}", together, f"if (G == 1) {{ {together} }}"]
    return seeded.choice([*choices, f"for (uint r = 0; r < G; r++) {{ {own} barrier(); }}"])


def verdicts(body, qualifier="coherent"):
    """Whether the screen suspects a race, and whether the finder reports one."""
    source = SOURCE.format(body).replace("buffer Words", f"{qualifier} buffer Words")
    launch = prepare(glslcoop.compile(source), {0: np.zeros(512, np.uint32)}, groups=3)
    screen, finder = Screen(), Inspector(["race", "coherence"])
    for watcher in screen, finder:
        dry_run(launch, watcher, Choices())
    return screen.end_run(), bool(finder.findings)


def test_the_screen_passes_no_race_and_most_programs_without_one():
    seeded = random.Random(0)
    bodies = ["\n".join(statement(seeded) for _ in range(5)) for _ in range(120)]
    results = {body: verdicts(body) for body in bodies}
    assert [body for body, (suspect, races) in results.items() if races and not suspect] == []
    clean = [suspect for suspect, races in results.values() if not races]
    assert 20 < len(clean) < 100
    assert sum(clean) < len(clean) / 3


@pytest.mark.parametrize(
    "qualifier, between, place, suspect",
    [
        ("coherent", "memoryBarrierBuffer(); barrier();", "G * 64 + 63 - T", False),
        ("", "memoryBarrierBuffer(); barrier();", "G * 64 + 63 - T", True),
        ("coherent", "barrier();", "G * 64 + 63 - T", True),
        ("coherent", "memoryBarrierBuffer();", "G * 64 + 63 - T", True),
        ("coherent", "if (T > 0) memoryBarrierBuffer(); barrier();", "G * 64 + 63 - T", True),
        ("coherent", "memoryBarrierBuffer(); u[G * 64 + T] = 2; barrier();", "G * 64 + 63 - T", True),
        ("coherent", "memoryBarrierBuffer(); barrier();", "T", True),
    ],
)
def test_a_workgroup_may_pass_values_through_a_coherent_buffer(qualifier, between, place, suspect):
    assert verdicts(f"u[G * 64 + T] = 1; {between} x = u[{place}];", qualifier) == (suspect, suspect)


def test_a_suspect_kernel_prints_and_runs_once(capsys):
    shader = glslcoop.compile(SOURCE.format('u[0] = 1; if (T == 0) { u[1] += 1; debugPrintfEXT("here"); }'))
    for _ in range(2):  # the second goes straight to the finder
        data = np.zeros(2, np.uint32)
        assert [each.name for each in checked_run(prepare(shader, {0: data}))] == ["race"]
        assert (data.tolist(), capsys.readouterr().out) == ([1, 1], "here\n")


@pytest.mark.parametrize("printing", ["", 'if (T == 0) debugPrintfEXT("end");'])
def test_a_run_that_turns_suspect_at_a_barrier_takes_effect_once(printing, capsys):
    shader = glslcoop.compile(SOURCE.format(f"u[T] += 1; s[0] = 2; barrier(); u[T] += s[0]; {printing}"))
    data = np.zeros(64, np.uint32)
    assert [each.name for each in checked_run(prepare(shader, {0: data}))] == ["race"]
    assert (data.tolist(), capsys.readouterr().out) == ([3] * 64, "end\n" if printing else "")


@pytest.mark.parametrize(("racer", "names"), [(0, ["race"]), (2999, ["race"]), (3000, [])])
def test_a_race_is_found_in_any_batch_of_a_long_run(racer, names):
    shader = glslcoop.compile(SOURCE.format(f"u[G * 64 + (G == {racer} ? T / 2 : T)] += 1;"))
    data = np.zeros(3000 * 64, np.uint32)
    assert [each.name for each in checked_run(prepare(shader, {0: data}, groups=3000))] == names
    assert data.max() == 1 and data.sum() == len(data) - 32 * len(names)


def test_a_sample_finds_a_fault_in_the_last_workgroup_and_says_so():
    shader, data = glslcoop.compile(SOURCE.format("u[G * 64 + T] = 1;")), np.zeros(5000 * 64, np.uint32)
    assert glslcoop.sanitize(shader, {0: data}, groups=5000, sample=4, outputs=[0]) == []
    (finding,) = glslcoop.sanitize(shader, {0: data[:-1]}, groups=5000, sample=4)
    assert (finding.name, finding.notes[-1].message) == ("bounds", "only 4 of the 5,000 workgroups have run")
    with pytest.raises(glslcoop.RunError, match="`sample` must be"):
        glslcoop.sanitize(shader, {0: data}, sample=0)


def test_a_sample_that_waits_for_other_workgroups_runs_them_all():
    body = "if (T == 0) { while (atomicAdd(u[0], 0) != G) {} atomicAdd(u[0], 1); }"
    shader = glslcoop.compile(SOURCE.format(body))
    assert glslcoop.sanitize(shader, {0: np.zeros(1, np.uint32)}, groups=12, sample=3, subgroup_sizes=32) == []


@pytest.mark.parametrize("stride", [0, 1, 2, 3, 4])
@pytest.mark.parametrize("count", [2, 3, 4])
def test_stores_that_lie_among_each_other_are_suspect_only_if_they_meet(stride, count):
    body = f"for (uint r = 0; r < {count}; r++) if (T < 32) u[G * 128 + T * {stride} + r] = T;"
    assert verdicts(body) == (stride < count,) * 2
