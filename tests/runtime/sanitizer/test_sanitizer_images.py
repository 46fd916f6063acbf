"""The sanitizer sees texels as it does buffers."""

import numpy as np
import pytest

import glslcoop

SOURCE = """#version 460
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
layout(binding = 0, r32f) uniform {qualifier} image2D a;
layout(binding = 1) uniform sampler2D t;
layout(binding = 2, r32ui) uniform uimage2D counts;
layout(binding = 3) buffer Out {{ float o[]; }};
layout(binding = 4) uniform sampler2D many[2];
void main() {{
    int i = int(gl_LocalInvocationIndex);
    float unset;
    {body}
}}
"""
STORE, NEIGHBOUR = "imageStore(a, ivec2(i, 0), vec4(i));", "o[i] = imageLoad(a, ivec2(i ^ 32, 0)).x;"


def arrays(aliased=False):
    a, t = np.ones((2, 1, 64), np.float32)
    return {0: a, 1: a if aliased else t, 2: np.zeros((1, 4), np.uint32), 3: np.zeros(64, np.float32), 4: [t, t]}


def findings(body, qualifier="", aliased=False, **options):
    shader = glslcoop.compile(SOURCE.format(body=body, qualifier=qualifier))
    return glslcoop.sanitize(shader, arrays(aliased), **options)


@pytest.mark.parametrize(
    ("body", "qualifier", "name", "words"),
    [
        (STORE + NEIGHBOUR, "", "race", "texel (32) of `a`"),
        (STORE + "barrier();" + NEIGHBOUR, "coherent", "race", "`memoryBarrierImage()`"),
        (STORE + "memoryBarrierBuffer(); barrier();" + NEIGHBOUR, "coherent", "race", "`memoryBarrierImage()`"),
        (STORE + "memoryBarrierImage(); barrier();" + NEIGHBOUR, "", "coherence", "declare the image `coherent`"),
        ("imageStore(a, ivec2(0), vec4(i));", "", "race", "itself"),
        ("imageStore(a, ivec2(i, 0), vec4(unset));", "", "uninitialised", "is stored"),
        ("imageStore(a, ivec2(unset), vec4(1));", "", "uninitialised", "index"),
        ("o[i] = texture(t, vec2(unset)).x;", "", "uninitialised", "is stored"),
        (
            "o[i] = texelFetch(t, ivec2(i - 1, 0), 0).x;",
            "",
            "bounds",
            "texel (-1, 0) of `t` (binding 1), whose size is 64×1",
        ),
        ("o[i] = texelFetch(t, ivec2(0), i).x;", "", "bounds", "level 1 of `t`"),
        ("imageAtomicAdd(counts, ivec2(i, 0), 1);", "", "bounds", "texel (4, 0) of `counts`"),
        ("imageStore(a, ivec2(i, 0), vec4(1.0 / i));", "", "nonfinite", "infinity"),
        ("imageStore(a, ivec2(i, 0), vec4(gl_SubgroupID));", "", "subgroup-size", "of `a`"),
        ("o[i] = texture(many[i & 1], vec2(0)).x;", "", "varying-argument", "nonuniformEXT"),
    ],
    ids=range(14),
)
def test_a_fault_is_found(body, qualifier, name, words):
    found = findings(body, qualifier)
    assert found[0].name == name and words in str(found[0]) and found[0].line == 12


@pytest.mark.parametrize(
    "body",
    [
        STORE + "memoryBarrierImage(); barrier();" + NEIGHBOUR,
        "imageStore(a, ivec2(i, 0), imageLoad(a, ivec2(i, 0)) + 1);",
        "imageStore(a, ivec2(i, 0), vec4(1, unset, unset, unset));",  # the format has one channel
        "imageStore(a, ivec2(i + 32, 0), vec4(1));",
        "float x = texelFetch(t, ivec2(i - 1, 0), 0).x; o[i] = i > 0 ? x : 0;",
        "float x = texture(t, vec2(unset)).x; o[i] = i < 0 ? x : 0;",
        "imageAtomicAdd(counts, ivec2(i & 3, 0), 1);",
    ],
    ids=range(7),
)
def test_a_correct_kernel_gets_no_finding(body):
    assert findings(body, "coherent") == []


def test_sampling_what_the_dispatch_writes_is_a_race_whatever_the_barrier():
    body = STORE + "memoryBarrierImage(); barrier(); o[i] = texture(t, vec2(0.5)).x;"
    assert findings(body, "coherent") == []
    (race,) = findings(body, "coherent", aliased=True)
    assert race.name == "race" and "what a sampler reads" in race.help


def test_an_image_as_an_output():
    (unwritten,) = findings("if (i < 60) " + STORE, outputs=["a"])
    assert "4 of the 64" in unwritten.message and "texel (60)" in str(unwritten)
    found = findings("imageStore(a, ivec2(i, 0), imageLoad(a, ivec2(i, 0)) + 1);", outputs=["a"])
    assert found[0].name == "uninitialised"


@pytest.mark.parametrize(
    ("format", "dtype", "value", "names"),
    [
        ("rgba16f", "f2", "2000.0 * x", ["nonfinite"]),
        ("rgba16f", "f2", "1000.0 * x", []),
        ("rgba32f", "f4", "2000.0 * x", []),
        ("rgba8", "u1", "1.0 / x", []),
        ("rgba8", "u1", "x / x", ["nonfinite"]),
    ],
)
def test_what_a_format_makes_of_a_value(format, dtype, value, names):
    shader = glslcoop.compile(f"""#version 460
        layout(local_size_x = 64) in;
        layout(binding = 0, {format}) uniform image2D a;
        void main() {{ float x = gl_LocalInvocationIndex; imageStore(a, ivec2(x, 0), vec4({value})); }}""")
    found = glslcoop.sanitize(shader, {0: np.zeros((1, 64, 4), dtype)})
    assert [each.name for each in found] == names and all("in an image" in each.message for each in found)


def test_a_nan_as_a_coordinate():
    assert [each.name for each in findings("o[i] = texture(t, vec2(i) / float(i)).x;")] == ["nonfinite"]


def test_run_reports_too():
    shader = glslcoop.compile(SOURCE.format(body=STORE + NEIGHBOUR, qualifier=""))
    with pytest.raises(glslcoop.RunError, match="races with"):
        glslcoop.run(shader, arrays(), strict=True)
