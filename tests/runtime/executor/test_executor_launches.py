# ruff: noqa: F811
"""What surrounds the steps: watchers, the order of workgroups, paging, reuse, robust access and clocks."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glslcoop
from glslcoop.runtime.dispatch import prepare
from glslcoop.runtime.executor import execute
from glslcoop.runtime.executor.arena import PAGE
from glslcoop.runtime.executor.execution import dry_run
from glslcoop.runtime.executor.grid import coordinates, sample_of
from glslcoop.runtime.executor.watching import Choices, Watcher, Watchers
from glslcoop.runtime.launch.value import ALLOCATION_BITS, ALLOCATION_NUMBERS, Allocation
from glslcoop.runtime.sanitizer import checked_run
from support.executor_kernels import kernel, run  # noqa: F401

WORDS = "layout(binding = 0) buffer Words { uint u[]; };\n"
COPY = """
layout(binding = 0) readonly buffer In { uint given[]; };
layout(binding = 1) buffer Out { uint u[]; };
layout(push_constant) uniform Push { uint first, step; };
void main() { u[first + I * step] = given[first + I * step] + 1; }"""


class Counter(Watcher):
    stores = 0

    def access(self, access):
        self.stores += access.writes * len(access.lanes)


def test_several_watchers_see_the_same_run(kernel):
    watchers = Counter(), Counter()
    launch = prepare(kernel(WORDS + "void main() { u[I] = 1; }", 8), {0: np.zeros(24, np.uint32)}, groups=3)
    dry_run(launch, Watchers(*watchers), Choices())
    assert [each.stores for each in watchers] == [24, 24]


def test_chosen_workgroups_run_in_their_order(kernel):
    data = np.zeros(4, np.uint32)
    shader = kernel(WORDS + "void main() { u[1 + atomicAdd(u[0], 1)] = gl_WorkGroupID.y * 10 + I; }")
    dry_run(prepare(shader, {0: data}, groups=(3, 4)), Watcher(), Choices(workgroups=[11, 0, 4])).commit()
    assert data.tolist() == [3, 32, 0, 11]


def test_a_sample_has_the_corners_and_their_neighbours():
    chosen = {coordinates(number, (50, 40, 1))[:2] for number in sample_of((50, 40, 1), 16)}
    assert len(chosen) == 16
    assert {(0, 0), (49, 0), (0, 39), (49, 39), (1, 0), (0, 1), (48, 39), (49, 38)} <= chosen
    assert list(sample_of((3, 1, 1), 5)) == [0, 1, 2]


def test_without_checks_a_misaligned_access_goes_on(kernel):
    body = """
    layout(buffer_reference, buffer_reference_align = 16) buffer Four { uvec4 v; };
    layout(push_constant) uniform Push { Four at; };
    void main() { Four(uint64_t(at) + 4).v = uvec4(1, 2, 3, 4); }"""
    shader, data = kernel(body, extensions="GL_EXT_buffer_reference"), np.zeros(5, np.uint32)
    with pytest.raises(glslcoop.RunError, match="misaligned"):
        glslcoop.run(shader, push={"at": data})
    glslcoop.run(shader, push={"at": data}, checks=False)
    assert data.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("first, step", [(0, 1), (PAGE // 4 - 3, 1), (5, 500_000)])
def test_only_touched_pages_are_copied(kernel, first, step):
    given = np.arange(1 << 22, dtype=np.uint32)
    result, touched = given[::-1].copy(), first + np.arange(8) * step
    expected = result.copy()
    expected[touched] = touched + 1
    memory = dry_run(
        prepare(kernel(COPY, 8), {0: given, 1: result}, push={"first": first, "step": step}), Watcher(), Choices()
    )
    assert memory.absent.count(0) <= 2 * 8 + 2
    memory.commit()
    assert_array_equal(result, expected)


def test_large_views_that_overlap_see_each_other(kernel):
    body = """
    layout(binding = 0) buffer A { uint a[]; };
    layout(binding = 1) buffer B { uint b[]; };
    void main() { b[70000 + I] = a[I] + 5; a[I] = a[70003 + I] * 2; }"""
    data = np.arange(200_000, dtype=np.uint32)
    expected = data.copy()
    expected[[0, 70003]] = 10, 5
    run(kernel(body), data[:100_000], data[3:])
    assert_array_equal(data, expected)


def test_a_kept_kernel_takes_other_grids_and_keeps_no_array(kernel):
    for groups, first in (3, 0), (5000, 7), (3, 1):
        given, result = np.arange(50_000, dtype=np.uint32), np.zeros(50_000, np.uint32)
        glslcoop.run(kernel(COPY, 8), {0: given, 1: result}, groups=groups, push={"first": first, "step": 1})
        assert_array_equal(np.flatnonzero(result), first + np.arange(groups * 8))
    alive = weakref.ref(result)
    del result
    gc.collect()
    assert alive() is None


def test_a_kept_kernel_reports_each_launch_afresh(kernel):
    shader = kernel(WORDS + "void main() { u[1] = 1u << u[0]; }")
    for count in 40, 3, 50:
        findings = checked_run(prepare(shader, {0: np.array([count, 0], np.uint32)}))
        assert [f"shifts by {count}" in str(each) for each in findings] == [True] * (count > 31)


def test_a_kept_kernel_serves_several_threads_and_survives_faults(kernel):
    shader = kernel(COPY)

    def launch(number):
        given, u = np.arange(400, dtype=np.uint32) * number, np.zeros(400, np.uint32)
        first, step = (1000, 1) if number % 3 == 0 else (number, number % 4 + 1)
        try:
            glslcoop.run(shader, {0: given, 1: u}, push={"first": first, "step": step}, strict=True)
        except glslcoop.RunError as error:
            return error.kind == "bounds" and first == 1000 and not u.any()
        places = first + np.arange(np.count_nonzero(u)) * step
        return u.any() and (u[places] == given[places] + 1).all()

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(launch, range(30)))


def test_robust_access_reads_zero_and_drops_writes(kernel):
    body = """
    layout(binding = 0) buffer In { uint few[2], given[]; };
    layout(binding = 1) buffer Out { uint u[]; };
    void main() { u[I] = given[I] + given[int(I) - 100] + few[I + 50] + 100; }"""
    given, whole = np.arange(6, dtype=np.uint32), np.zeros(8, np.uint32)
    assert checked_run(replace(prepare(kernel(body, 8), {0: given, 1: whole[:6]}), robust=True)) == []
    assert whole.tolist() == [102, 103, 104, 105, 100, 100, 0, 0]


def test_robust_access_keeps_the_start_of_a_matrix_row(kernel):
    body = """
    layout(binding = 0) buffer In { float given[]; };
    layout(binding = 1) buffer Out { float result[]; };
    void main() {
        coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
        coopMatLoad(m, given, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
        coopMatStore(m, result, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
    }"""
    given, result = np.ones(21, np.float32), np.full(61, 7, np.float32)
    launch = prepare(kernel(body, 32, "GL_KHR_cooperative_matrix"), {0: given, 1: result})
    assert checked_run(replace(launch, robust=True)) == []
    assert result.tolist() == [1] * 21 + [0] * 40


def test_robust_access_does_not_cover_shared_memory(kernel):
    shader = kernel(WORDS + "shared uint s[4]; void main() { s[I] = 1; }", 8)
    with pytest.raises(glslcoop.RunError, match="out-of-bounds index 4"):
        execute(replace(prepare(shader, {0: np.zeros(1, np.uint32)}), robust=True))


def test_an_allocation_is_reached_by_the_address_that_the_host_knows(kernel):
    body = """
    layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint u[]; };
    layout(binding = 0) buffer Addresses { Words at[]; };
    void main() { at[I].u[1] = I + 1; }"""
    data = np.zeros((2, 4), np.uint32)
    addresses = np.array([ALLOCATION_NUMBERS[0], ALLOCATION_NUMBERS[-1]], np.uint64) << np.uint64(ALLOCATION_BITS)
    launch = prepare(kernel(body, 2, "GL_EXT_buffer_reference"), {0: addresses + np.uint64(4)})
    launch.allocations = [Allocation("memory", int(addresses[row]), data[row].view(np.uint8)) for row in range(2)]
    execute(launch)
    assert data.tolist() == [[0, 0, 1, 0], [0, 0, 2, 0]]


def test_clocks_only_move_forward(kernel):
    body = """layout(binding = 0) buffer Times { uint64_t t[]; };
    void main() { t[0] = clockARB(); t[1] = packUint2x32(clock2x32ARB()); t[2] = clockRealtimeEXT(); }"""
    extensions = "GL_ARB_shader_clock GL_EXT_shader_realtime_clock GL_ARB_gpu_shader_int64"
    times = run(kernel(body, extensions=extensions), np.zeros(3, np.uint64))
    assert 0 < times[0] < times[1] < times[2]


@pytest.mark.parametrize("index", ["I", "0"])
def test_an_unwritten_value_that_all_invocations_share_counts_for_each(kernel, index):
    shader = kernel(WORDS + f"void main() {{ uint never[2]; never[0] = 1; u[{index}] = never[1]; }}", size=8)
    findings = checked_run(prepare(shader, {0: np.zeros(24, np.uint32)}, groups=3), False, ())
    assert [each.message[-10:] for each in findings if each.name == "uninitialised"] == ["(24 times)"]
