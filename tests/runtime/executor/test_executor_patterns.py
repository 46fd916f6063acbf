"""Loads and stores through lattices and through the caller's own arrays, against those at the same indices as data."""

import itertools
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glslcoop
from glslcoop.runtime.executor import patterns
from glslcoop.runtime.executor.lattices import lattice_of

SOURCE = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = {width}) in;
layout(binding = 0) readonly buffer In {{ {type} given[]; }};
layout(binding = 1) buffer Out {{ {type} results[]; }};
layout(binding = 2) readonly buffer Zeros {{ uint zeros[]; }};
shared {type} common_[131];
void main() {{
    uint z = {zero}, t = gl_LocalInvocationIndex + z, g = gl_WorkGroupID.x + z, i = gl_GlobalInvocationID.x + z;
    {type} x = {type}(i);
    for (uint k = z; k < 2; k++) {{
        {statements}
    }}
    results[2048 + i] = x;
}}"""
LANES = ["t", "t", "t % 4", "t / 4", "t / 8 * 9 + t % 8", "(t ^ 1)", "(31 - t)", "t * 2", "0", "t % 4 * 16 + t / 4"]
GROUPS = ["0", "g * 128", "g * 128", "g / 2 * 128", "g * 32", "(5 - g) * 128"]
FLAT = ["(i + k) / 16 * 3", "(i + k * 8) % 48", "(i & 7) + (i >> 4) * 64", "(i + 8 * k) / 64"]
CONDITIONS = ["true", "true", "true", "t < 12", "t >= 3", "t % 2 == 0", "g != 1", "i < 100", "t == 0", "t > k * 4"]


def statement(seeded):
    lane, condition = f"{seeded.choice(LANES)} + k", seeded.choice(CONDITIONS)
    anywhere = seeded.choice([f"{seeded.choice(GROUPS)} + {lane}"] * 3 + FLAT)
    accesses = [f"x += given[{anywhere}];", f"results[{anywhere}] = x;", f"x += x + results[{anywhere}];"]
    accesses += [
        f"common_[{lane}] = x;",
        f"x += x + common_[{lane}];",
        "if (t >= 2) x += given[i - 2] + common_[t - 2];",
    ]
    return f"if ({condition}) {{ {seeded.choice(accesses)} }}"


@pytest.mark.parametrize("type", ["uint", "uint16_t", "uvec2", "uvec3", "u8vec4"])
@pytest.mark.parametrize("width", [24, 32])
def test_regular_accesses_agree_with_those_at_data(monkeypatch, type, width):
    monkeypatch.setattr(patterns, "MANY_LANES", 0)
    monkeypatch.setattr(patterns, "SHORTEST_RUN", 1)
    seeded = random.Random(f"{type} {width}")
    statements = "\n".join(statement(seeded) for _ in range(40))
    given, results = np.random.default_rng(0).integers(0, 1 << 32, 1 << 12, np.uint32), []
    for zero in "0", "zeros[gl_GlobalInvocationID.x]":
        source = SOURCE.format(type=type, width=width, zero=zero, statements=statements)
        results.append(np.zeros(1 << 14, np.uint32))
        buffers = {0: given, 1: results[-1], 2: np.zeros(256, np.uint32)}
        glslcoop.run(glslcoop.compile(source, target_env="vulkan1.3"), buffers, groups=6, checks=False)
    assert_array_equal(*results)


def test_a_lattice_has_its_places_and_claims_no_room_that_they_lack():
    found = 0
    for lengths, strides in itertools.product(
        itertools.product([1, 2, 3], repeat=3), itertools.product([0, 1, 2, -3, 8], repeat=3)
    ):
        across, rows, columns = (np.arange(length) * stride for length, stride in zip(lengths, strides, strict=True))
        inside = np.add.outer(rows, columns).ravel() + 32
        lattice, places = lattice_of(across, inside), np.add.outer(across, inside).ravel()
        assert_array_equal(lattice.view(np.arange(128, dtype=np.uint8), 0, np.uint8).ravel(), places)
        assert all(lattice.widest <= gap for gap in np.diff(np.sort(places)).tolist())
        found += lattice.widest > 0
    assert found > 1000
    assert lattice_of(np.zeros(1, int), np.array([0, 1, 4, 6])) is None


@pytest.mark.parametrize("checks", [False, True])
@pytest.mark.parametrize("start", [0, 1])
def test_a_load_sees_a_store_through_another_binding_and_keeps_what_it_saw_before(checks, start):
    shader = glslcoop.compile("""#version 460
        layout(local_size_x = 256) in;
        layout(binding = 0) buffer A { uint a[]; };
        layout(binding = 1) buffer B { uint b[]; };
        void main() {
            uint i = gl_GlobalInvocationID.x, before = a[i];
            b[i] = 7;
            b[i] = before + a[i];
        }""")
    data = np.arange(start + 2048, dtype=np.uint32)[start:]
    glslcoop.run(shader, {0: data, 1: data}, groups=8, checks=checks)
    assert_array_equal(data, np.arange(2048) + start + 7)
