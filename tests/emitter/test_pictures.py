"""Quick slices of `tools/differential.py --draw` and of tools/compare_textures.py."""

import re

import pytest

from support.pipeline_fixtures import context_fixture  # noqa: F401

# isort: split
from builds import Fault, build_with_glslang
from compare_pictures import compare
from compare_textures import differing
from pipelines.drawing import Draw
from random_programs.graphics import Drawing, generate
from random_programs.textures import SAMPLERS


@pytest.fixture(autouse=True)
def needs(tool, lavapipe, context):
    tool("spirv-val"), tool("glslang")
    if context.device.profile.name != lavapipe:
        pytest.skip("only lavapipe is known to round two builds alike")


def altered(pattern, replacement):
    return lambda source, *rest: build_with_glslang(re.sub(pattern, replacement, source), *rest)


@pytest.mark.parametrize("seed", range(3))
def test_both_compilers_draw_the_same(seed, context):
    assert compare(generate(seed), build_with_glslang, context).colours[0].any()


@pytest.mark.parametrize(
    "pattern, replacement, where",
    [
        (r"trace \^ ticks", "~trace ^ ticks", "target 0"),
        (r"noperspective", "smooth", "target 1"),
        (r"gl_FragDepth = ", "gl_FragDepth = 0.001 + ", "depth"),
    ],
)
def test_a_difference_is_noticed(pattern, replacement, where, context):
    drawing = next(each for each in map(generate, range(100)) if re.search(pattern, each.source))
    with pytest.raises(Fault, match=f"we and glslang differ.*{where}"):
        compare(drawing, altered(pattern, replacement), context)


def test_locations_that_both_stages_swap_are_noticed(context):
    source = """#version 460
        layout(location = 1) out float a; layout(location = 2) out float b;
        void main() { gl_Position = vec4(gl_VertexIndex & 1, gl_VertexIndex >> 1, 0, 1); a = 1.0; b = 2.0; }
        #version 460
        layout(location = 1) in float a; layout(location = 2) in float b; layout(location = 0) out vec4 colour;
        void main() { colour = vec4(a, b, 0, 0); }"""
    swapping = altered(r"location = ([12])", r"location = 3 - \1")
    with pytest.raises(Fault, match="does not fit"):
        compare(Drawing(source, {"target_env": "vulkan1.3"}, Draw((4, 4))), swapping, context)


@pytest.mark.parametrize("name", ["sampler2D", "sampler2DShadow", "isamplerCubeArray"])
def test_texture_functions(name, context):
    sampler = next(each for each in SAMPLERS if each.name == name)
    assert differing(context, sampler, sampler.calls()[::5]) == []


def test_a_wrong_lookup_is_noticed(context):
    sampler = SAMPLERS[0]
    calls = sampler.calls()[:2]
    assert differing(context, sampler, calls, altered(r"\[1\]\[I\] = ", "[1][I] = 0.01 + ")) == calls[1:]
