"""`draw`: fragment shaders over a rectangle, on both back ends."""

import runpy

import numpy as np
import pytest

import glslcoop
from glslcoop import RunError, Texture
from glslcoop.runtime.dispatch import prepare
from support.paths import ROOT

HEAD = """#version 460
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(location = 0) out vec4 colour;
#define P ivec2(gl_FragCoord.xy)
"""
UV = "layout(location = 0) in vec2 uv;"
SIZE = 11, 5
Y, X = np.mgrid[:5, :11]


@pytest.fixture(params=["cpu", "vulkan"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("vulkan_device")


def build(body, declarations=""):
    """For Vulkan 1.2, in whose SPIR-V `discard` ends the invocation and does not demote it."""
    return glslcoop.compile(f"{HEAD}{declarations}\nvoid main() {{\n{body}\n}}\n", stage="frag", target_env="vulkan1.2")


def draw(device, body, declarations="", buffers=None, **options):
    return glslcoop.draw(build(body, declarations), buffers, size=SIZE, device=device, strict=True, **options)


@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.3"])
def test_a_lone_vec2_is_the_position(device, target, validate):
    source = f"#version 450\n{UV} layout(location = 0) out vec4 c; void main() {{ c = vec4(uv, gl_FragCoord.xy); }}"
    shader = glslcoop.compile(source, stage="frag", target_env=target)
    found = glslcoop.draw(shader, size=SIZE, device=device)
    assert list(found) == ["c"] and found["c"].dtype == np.float32
    np.testing.assert_allclose(found["c"], np.stack([(X + 0.5) / 11, (Y + 0.5) / 5, X + 0.5, Y + 0.5], -1), 1e-6)
    validate(prepare(shader, size=SIZE).binary, target)


def test_inputs_and_outputs_of_every_form(device, validate):
    declarations = """layout(location = 0) in mat2 turn; layout(location = 2) flat in ivec2 cell;
    layout(location = 3) in Vertex { float16_t weight; vec2 taps[2]; } vertex;
    layout(location = 1) out uint number; layout(location = 2) out f16vec2 pair[2];"""
    body = """colour = vec4(turn[1], vertex.taps[cell.x & 1]); number = cell.x + cell.y; gl_FragDepth = 0.25;
    pair[0] = f16vec2(vertex.weight); pair[1] = f16vec2(interpolateAtCentroid(turn[0]));"""
    taps = [[5, 6], [7, 8]]
    inputs = {"turn": [[1, 2], [3, 4]], 2: np.stack([X, Y], -1), "vertex.weight": X / 4, "taps": taps}
    found = draw(device, body, declarations, inputs=inputs)
    assert found.keys() == {"colour", "number", "pair[0]", "pair[1]", "gl_FragDepth"}
    assert (found["colour"][..., :2] == [3, 4]).all() and (found["colour"][..., 2:] == np.array(taps)[X % 2]).all()
    assert (found["number"] == (X + Y)[..., None]).all() and found["number"].dtype == np.uint32
    assert (found["pair[0]"][..., 1] == X / 4).all() and found["pair[0]"].dtype == np.float16
    assert (found["pair[1]"] == [1, 2]).all() and (found["gl_FragDepth"] == 0.25).all()
    validate(prepare(build(body, declarations), size=SIZE, inputs=inputs).binary)


def test_another_compilers_module(device, glslang_compile):
    source = f"{HEAD}{UV} void main() {{ if (P.x > 2) discard; colour = vec4(uv.y, gl_FrontFacing, gl_FragCoord.zw); }}"
    found = glslcoop.draw(glslang_compile(source, "-S", "frag", "-gVS"), size=SIZE, device=device)["colour"]
    assert found[2, 2].tolist() == [0.5, 1, 0, 1] and not found[:, 3:].any()


def test_derivatives_are_those_between_the_pixels_of_a_quad(device):
    height = np.random.default_rng(0).integers(0, 99, (5, 11)).astype(np.float32)
    body = "colour = vec4(dFdxFine(height), dFdyFine(height), fwidth(uv.x), subgroupQuadSwapDiagonal(P.y));"
    found = draw(device, body, UV + "layout(location = 1) in float height;", inputs={"height": height})["colour"]
    np.testing.assert_array_equal(found[:, :10, 0], (height[:, 1:10:2] - height[:, :10:2]).repeat(2, 1))
    np.testing.assert_array_equal(found[:4, :, 1], (height[1:4:2] - height[:4:2]).repeat(2, 0))
    np.testing.assert_array_equal(found[:, 10, 0], height[:, 10] - height[:, 9])  # the slope goes on past the edge
    np.testing.assert_allclose(found[..., 2], 1 / 11, 1e-5)
    assert (found[..., 3] == Y ^ 1).all()


def test_the_level_of_detail_follows_from_the_quad(device):
    levels = Texture([np.full((20 >> level, 44 >> level), level, np.float32) for level in range(4)], "nearest")
    body = "colour = vec4(texture(t, uv).x, texture(t, uv, -1).x, textureQueryLod(t, uv / 2));"
    found = draw(device, body, UV + "layout(binding = 0) uniform sampler2D t;", {"t": levels})
    np.testing.assert_allclose(found["colour"], np.broadcast_to([2, 1, 1, 1], (5, 11, 4)), atol=0.05)


def test_an_input_attachment_is_an_image(device, validate):
    declared = """layout(input_attachment_index = 0, binding = 0) uniform subpassInput before;
    layout(binding = 1) uniform sampler2D t; vec4 get(subpassInput a) { return subpassLoad(a); }"""
    body, pixels = "colour = get(before) * texelFetch(t, P, 0).x;", np.stack([X, Y] * 2, -1).astype(np.float32)
    buffers = {"before": pixels, "t": pixels}
    assert (draw(device, body, declared, buffers)["colour"] == pixels * X[..., None]).all()
    validate(prepare(build(body, declared), buffers, size=SIZE).binary, "vulkan1.2")


COUNTS = "layout(binding = 0) buffer Counts { uint total, each[]; };"
COUNT = "atomicAdd(total, 1); each[P.y * 11 + P.x] += 1; colour = vec4(1);"


def test_helpers_past_the_edge_write_nothing(device):
    counts = np.zeros(56, np.uint32)
    draw(device, COUNT, COUNTS, {0: counts})
    assert counts.tolist() == [55] + [1] * 55


@pytest.mark.parametrize("statement", ["discard", "demote"])
def test_a_discarded_pixel_is_zero_and_writes_nothing_more(device, statement):
    counts = np.zeros(56, np.uint32)
    function = f"float keep(bool b) {{ if (!b) {statement}; return 1.0; }}"
    body = f"for (int i = 0; i < 3; i++) keep(P.x % 4 != i); {COUNT}"
    found = draw(device, body, COUNTS + function, {0: counts})["colour"]
    assert (found[..., 0] == (X % 4 == 3)).all() and counts.tolist() == [10, *(X % 4 == 3).ravel()]


def test_a_discard_ends_its_callers_loop():
    assert not draw("cpu", "for (;;) { leave(); colour = vec4(1); }", "void leave() { discard; }")["colour"].any()


def test_a_demoted_pixel_still_serves_its_quad(device):
    body = "if (P.x % 2 == 0) demote; colour = vec4(dFdx(float(helperInvocationEXT())), dFdx(gl_FragCoord.x), 0, 1);"
    assert (draw(device, body)["colour"][:4, 1::2] == [-1, 1, 0, 1]).all()


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("if (P.x > 4) colour = vec4(1);", "uninitialised", r"the fragment at \(0, 0\)"),
        ("colour = vec4(0); if (P.x % 2 == 0) colour.x = dFdx(uv.x);", "undefined", "a derivative"),
        ("if (P.x == 1) discard; colour = texture(t, uv);", "undefined", "an implicit level of detail"),
        ("total = P.x; colour = vec4(0);", "race", "races with"),
        ("colour = vec4(0); each[P.x * 9] = 0;", "bounds", r"the fragment at \(7, 0\)"),
    ],
    ids=range(5),
)
def test_the_sanitizer_watches(body, kind, words):
    buffers = {0: np.zeros(56, np.uint32), 1: Texture(np.zeros((4, 4), np.float32), levels=2)}
    with pytest.raises(RunError, match=words) as error:
        draw("cpu", body, UV + COUNTS + "layout(binding = 1) uniform sampler2D t;", buffers)
    assert error.value.kind == kind


def test_a_texture_of_one_level_needs_no_whole_quad():
    texture = {"t": np.ones((4, 4), np.float32)}
    draw(
        "cpu",
        "if (P.x == 1) discard; colour = texture(t, uv);",
        UV + "layout(binding = 1) uniform sampler2D t;",
        texture,
    )


def test_sanitize_takes_a_fragment_shader():
    (found,) = glslcoop.sanitize(build("colour = vec4(1 / (uv.x - 0.5));", UV), size=SIZE)
    assert (found.name, found.line) == ("nonfinite", 9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"no value for .*`a` \(vec2\)"),
        ({"inputs": {"c": 1}}, "no input named `c`; it uses `a`"),
        ({"inputs": {"a": np.zeros((11, 5, 2))}}, r"\(5, 11, 2\) for pixels, not \(11, 5, 2\)"),
        ({"inputs": {"n": 0.5}}, "cannot hold"),
        ({"inputs": {"a": 1, 0: 1}}, "given twice"),
        ({"size": (0, 4)}, "`size` must be"),
        ({"size": (1 << 20, 4)}, "`size` must be"),
    ],
    ids=range(7),
)
def test_wrong_arguments_are_named(options, message):
    declared = "layout(location = 0) in vec2 a; layout(location = 1) flat in int n; layout(location = 2) in vec2 b;"
    with pytest.raises(RunError, match=message):
        glslcoop.draw(build("colour = vec4(a, b) * n;", declared), **{"size": SIZE, **options})


def test_only_a_fragment_shader_can_be_drawn():
    with pytest.raises(RunError, match="only fragment shaders can be drawn, and this is a compute shader"):
        glslcoop.draw(glslcoop.compile("#version 450\nvoid main() {}"), size=SIZE)


def test_the_neural_texture_is_the_same_on_every_device(device):
    example = runpy.run_path(str(ROOT / "examples/neural_texture.py"))
    latents, layers = example["fit"](steps=150)
    uv = np.stack(np.meshgrid(*[(np.arange(32) + 0.5) / 32] * 2), -1).reshape(-1, 2)
    expected = example["forward"](layers, example["inputs_at"](latents, uv)[0])[-1].clip(0, 1)
    drawn = example["draw"](latents, layers, device, (32, 32))[..., :3].reshape(-1, 3)
    np.testing.assert_allclose(drawn, expected, atol=2 / 255)
    assert abs(drawn - example["picture"](uv)).mean() < 0.05


@pytest.mark.parametrize(
    ("entry", "ending"), [("run", "use `draw`"), ("sanitize", "draw it"), ("costs", "`Fragment`)")]
)
def test_only_what_can_draw_says_how(entry, ending):
    shader = glslcoop.compile("#version 450\nvoid main() {}", stage="frag")
    with pytest.raises(glslcoop.RunError) as raised:
        getattr(glslcoop, entry)(shader)
    assert str(raised.value).endswith(ending)
