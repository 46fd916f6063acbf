"""The function that a hot block's steps are joined into, against those steps."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glslcoop
from glslcoop.runtime.executor import control, joining

SOURCE = """#version 460
// {note}
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer In {{ uint given[]; }};
layout(binding = 1) buffer Out {{ uint results[]; }};
uint twice(inout uint value) {{ return value *= 2; }}
void main() {{
    uint t = gl_LocalInvocationIndex, x = 1, kept[4];
    float y = 0.5;
    for (uint i = 0; i < 12; i++) {{
        {body}
    }}
    results[gl_GlobalInvocationID.x] = x + floatBitsToUint(y);
}}"""
BODIES = {
    "uniform, then ids, then data": "x = x * 3 + i; if (i == 3) x += t; if (i == 7) x ^= given[t];",
    "wrapping": "x = x * 1664525 + 1013904223; y += float(x >> 16) * float(t);",
    "below zero": "x += t + (6 - i) + uint(int(i) - 6 >> 1);",
    "an index that wraps": "x += (t + 0xFFFFFFF0 + i) / 2;",
    "masked stores": "if (given[t] % 12 > i) { x += i; y = fma(y, 0.5, float(i)); } if (given[t] == i) break;",
    "elements": "kept[i % 4] = t + i; if (i > 3) x += kept[(i + 1) % 4]; if (i == 8) kept[t % 4] = 0;",
    "calls": "x += twice(x) + i;",
    "late marks": "kept[0] = i; x += kept[i / 9];",
    "late division by zero": "x += 100 / (9 - i);",
}


def run(monkeypatch, body, hot_runs):
    monkeypatch.setattr(control, "HOT_RUNS", hot_runs)
    shader = glslcoop.compile(SOURCE.format(body=body, note=hot_runs), target_env="vulkan1.3")
    results, given = np.zeros(16, np.uint32), np.arange(12, dtype=np.uint32) * 5
    findings = glslcoop.run(shader, {0: given, 1: results}, groups=2).findings
    return results, [each.message for each in findings]


@pytest.fixture
def joins(monkeypatch):
    joined, real = [], control.joined
    monkeypatch.setattr(control, "joined", lambda *arguments: joined.append(None) or real(*arguments))
    return joined


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", BODIES)
def test_joined_steps_give_the_same_results_and_findings(monkeypatch, joins, case):
    expected, findings = run(monkeypatch, BODIES[case], 1000)
    assert not joins
    assert bool(findings) == case.startswith("late")
    for hot_runs in 1, 2:
        results, found = run(monkeypatch, BODIES[case], hot_runs)
        assert_array_equal(results, expected)
        assert found == findings
    assert joins


@pytest.mark.parametrize("access", ["given[i + t]", "kept[i]"])
def test_a_fault_in_joined_steps_has_its_line(monkeypatch, joins, access):
    with pytest.raises(glslcoop.RunError) as caught:
        run(monkeypatch, f"kept = uint[](1, 2, 3, 4);\nx += {access};\nx++;", 1)
    assert (caught.value.kind, caught.value.line) == ("bounds", 12)
    assert joins


def test_no_name_of_the_shader_reaches_the_generated_source(monkeypatch):
    sources = []
    monkeypatch.setattr(joining, "exec", lambda *given: sources.append(given[0]) or exec(*given), raising=False)
    run(monkeypatch, BODIES["elements"] + BODIES["calls"] + BODIES["masked stores"], 1)
    words = set(re.findall(r"[A-Za-z_]\w*", "".join(sources)))
    assert {"machine", "v"} <= {word.rstrip("0123456789") for word in words}
    assert words.isdisjoint(["given", "results", "kept", "twice", "main", "In", "Out", "x", "y", "t", "i"])


def test_joined_steps_that_are_kept_take_other_constants_and_arrays(monkeypatch, joins):
    monkeypatch.setattr(control, "HOT_RUNS", 1)
    shader = glslcoop.compile("""#version 460
layout(local_size_x = 4) in;
layout(constant_id = 0) const uint STEP = 1;
layout(push_constant) uniform Push { uint factor; };
layout(binding = 0) buffer In { uint given[]; };
layout(binding = 1) buffer Out { uint results[]; };
void main() {
    uint t = gl_GlobalInvocationID.x;
    for (uint i = 0; i < 3; i++) results[t] += given[t] * (factor + i * STEP);
}""")
    for step, factor, groups, aliased in (1, 2, 1, False), (1, 5, 3, True), (7, 5, 3, False), (1, 2**32 - 1, 1, False):
        results = np.arange(4 * groups, dtype=np.uint32)
        given, expected = results if aliased else results + 9, results.copy()
        for i in range(3):
            expected += (expected if aliased else given) * np.uint32((factor + i * step) % 2**32)
        glslcoop.run(shader, {0: given, 1: results}, groups=groups, spec={0: step}, push={"factor": factor})
        assert_array_equal(results, expected)
    assert joins
