"""What the corpus cannot say about hazards: specialization values, and the bound on work."""

import numpy as np
import pytest

import glslcoop
from glslcoop.hazards.budget import Budget

HEADER = """#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_NV_cooperative_vector : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
"""
TILE = """layout(local_size_x = 32) in;
layout(constant_id = 0) const uint M = 16;
layout(constant_id = 1) const uint PAD = 4;
layout(constant_id = 2) const uint ROOM = 320;
layout(constant_id = 3) const bool FLAT = false;
const uint STRIDE = FLAT ? 0 : 16 + PAD;
shared float tile[ROOM];
void main() {
    coopMatStore(coopmat<float, gl_ScopeSubgroup, M, 16, gl_MatrixUseAccumulator>(0), tile, 0, STRIDE, 0);
}"""
SHAPE = """layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(push_constant) uniform Push { uint rows; };
void main() {
    if (gl_GlobalInvocationID.x >= rows) return;
    barrier();
}"""
PRODUCT = """layout(constant_id = 0) const int LAYOUT = gl_CooperativeVectorMatrixLayoutInferencingOptimalNV;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    coopvecNV<float16_t, 16> x = coopvecNV<float16_t, 16>(0);
    coopVecMatMulNV(x, x, gl_ComponentTypeFloatE4M3NV, data, 0, gl_ComponentTypeFloatE4M3NV, 16, 16, LAYOUT, false, 16);
}"""
MANY = """layout(local_size_x = 1024) in;
shared float tiles[8192];
void work(uint tile) {{
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
    {loads}
}}
void last() {{ if (gl_LocalInvocationID.x == 0) barrier(); }}
void main() {{
    uint tile = 0;
    {calls}
    last();
}}"""


def warnings(text, spec=None):
    return [each.name for each in glslcoop.check(HEADER + text, spec=spec)]


@pytest.mark.parametrize(
    ("text", "spec", "expected"),
    [
        (TILE, {}, []),
        (TILE, {"M": 16}, []),
        (TILE, {"PAD": 1}, ["alignment"]),
        (TILE, {1: 1}, ["alignment"]),
        (TILE, {"1": 1}, ["alignment"]),
        (TILE, {"M": 32}, ["bounds"]),
        (TILE, {"ROOM": 256}, ["bounds"]),
        (TILE, {"M": 32, "ROOM": 640}, []),
        (TILE, {"FLAT": True}, ["zero-stride"]),
        (TILE, {"PAD": np.uint32(1)}, ["alignment"]),
        (SHAPE, {}, []),
        (SHAPE, {"local_size_z": 32}, []),
        (SHAPE, {"local_size_x": 32}, ["divergence"]),
        (SHAPE, {0: 4, 2: 8}, ["divergence"]),
        (PRODUCT, {}, []),
        (PRODUCT, {"LAYOUT": 0}, ["vector-format"]),
    ],
    ids=lambda value: "" if isinstance(value, str) else str(value),
)
def test_specialization_values(text, spec, expected):
    assert warnings(text, spec) == expected


@pytest.mark.parametrize(
    "value", [float("nan"), 10**400, "4", None, -1], ids=["nan", "huge", "text", "none", "negative"]
)
def test_a_value_that_does_not_fit_is_refused(value):
    with pytest.raises(ValueError, match="cannot hold"):
        warnings(TILE, {"PAD": value})


def test_a_note_says_when_defaults_were_taken():
    [warning] = glslcoop.check(HEADER + TILE, spec={"PAD": 1})
    assert "have their defaults" in warning.notes[-1].message


def many(loads, calls):
    load = "coopMatLoad(m, tiles, tile * 16 + gl_LocalInvocationID.x / 32 * 8, 16, 0);"
    return MANY.format(loads=load * loads, calls="work(tile++);" * calls)


def test_straight_code_is_checked_to_its_end():
    assert warnings(many(400, 1)) == ["divergence"]


def test_giving_up_is_reported_after_every_function_had_a_look():
    assert warnings(many(16, 4)) == ["divergence"]
    assert sorted(warnings(many(64, 64))) == ["analysis-limit", "divergence"]


def test_calls_that_double_at_each_level_are_bounded():
    levels = "".join(f"void f{n + 1}() {{ f{n}(); f{n}(); }}" for n in range(40))
    assert warnings(f"void f0() {{ barrier(); }} {levels} void main() {{ f40(); }}") == ["analysis-limit"]


def test_the_allowance_has_a_ceiling():
    large, larger = Budget(), Budget()
    large.grant(100_000)
    larger.grant(200_000)
    assert large.allowance == larger.allowance
