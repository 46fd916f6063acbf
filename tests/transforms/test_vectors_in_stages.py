"""Cooperative vectors in fragment and ray-generation shaders against NumPy: lowered on any device, and as they are,
in our build and in glslang's, on one that offers them."""

import numpy as np
import pytest

import glslcoop
from support.pipeline_fixtures import FULLSCREEN, SHADERS, context_fixture, require  # noqa: F401

# isort: split
# These need a Vulkan loader, without which the import above has skipped the module.
from pipelines.context import STAGE_BITS
from pipelines.drawing import Draw, draw
from pipelines.resources import Texture
from pipelines.tracing import Group, trace


@pytest.fixture(params=["lowered", "native", "glslang"])
def build(request, context):
    def built(path, *features):
        if request.param == "lowered":
            require(context, "shaderFloat16")
            return glslcoop.compile_file(path, lower=("vectors",)).spirv
        require(context, "cooperativeVector", *features)
        if not context.device.limit("cooperativeVectorSupportedStages") & STAGE_BITS[path.suffix[1:]]:
            pytest.skip(f"{context.device.profile.name} has no cooperative vectors in this stage")
        if request.param == "glslang":
            return request.getfixturevalue("glslang_compile")(path)
        return glslcoop.compile_file(path).spirv

    return built


# Helper invocations must add nothing: those along an odd edge, and those of an extra row that the shader demotes.
@pytest.mark.parametrize("size", [(8, 8), (7, 5)], ids=["even", "odd"])
@pytest.mark.parametrize("stage", ["frag", "rgen"])
def test_multiply_add_and_reduce_sum(stage, size, build, context):
    require(context, "fragmentStoresAndAtomics" if stage == "frag" else "rayTracingPipeline")
    spirv = build(SHADERS / f"layer.{stage}", "cooperativeVectorTraining")
    random, samples = np.random.default_rng(1), size[0] * size[1]
    weights, bias, x = (random.integers(-2, 3, shape).astype(np.float16) for shape in [(16, 32), 16, (samples, 32)])
    y, sums = np.zeros((samples, 16), np.float16), np.ones(16, np.float16)
    resources = dict(enumerate([weights, bias, x, y, sums]))
    if stage == "frag":
        modules = {"vert": glslcoop.compile_file(FULLSCREEN).spirv, "frag": spirv}
        push = np.uint32([size[0], samples]).tobytes()
        draw(context, modules, Draw((size[0], size[1] + 1), resources=resources, push=push))
    else:
        trace(context, [Group({"rgen": spirv})], size, resources)
    expected = x.astype(int) @ weights.astype(int).T + bias.astype(int)
    assert np.abs(expected).sum(0).max() < 2048  # so the sums are exact in any order
    np.testing.assert_array_equal(y, expected)
    np.testing.assert_array_equal(sums, 1 + expected.sum(0))


SIZE, GRID = 64, 8


def texture_inputs(latents):
    """What the example gives its network at each pixel."""
    centres = (np.arange(SIZE) + 0.5) / SIZE
    distance = np.abs((centres[:, None] * GRID - 0.5 - np.arange(GRID) + GRID / 2) % GRID - GRID / 2)
    filter = np.maximum(1 - distance, 0)
    filtered = np.einsum("yi,xj,lijc->lyxc", filter, filter, latents[:, 0])
    uv = np.stack(np.meshgrid(centres, centres), -1)
    waves = [wave(2 * np.pi * cycles * uv) for cycles in (4, 8) for wave in (np.sin, np.cos)]
    return np.concatenate([*filtered, *waves], -1)


def test_the_neural_texture_draws_what_numpy_does(build, context):
    spirv = build(FULLSCREEN.with_name("neural_texture.frag"))
    random = np.random.default_rng(1)
    latents = random.normal(0, 1.5, (2, 1, GRID, GRID, 4)).astype(np.float16)
    expected, parameters, matrices, biases = texture_inputs(latents), b"", [], []
    for rows, scale, mean in [(32, 0.25, 0), (32, 0.25, 0), (3, 0.06, 0.5)]:
        matrix = random.normal(0, scale, (rows, expected.shape[-1])).astype(np.float16)
        bias = random.normal(mean, 0.1, rows).astype(np.float16)
        expected = np.maximum(expected @ matrix.T + bias, 0)
        for offsets, values in [(matrices, matrix), (biases, bias)]:
            offsets.append(len(parameters))
            parameters += values.tobytes() + bytes(-values.nbytes % 64)
    resources = {0: Texture([latents], "2D_ARRAY"), 1: np.frombuffer(parameters, np.uint8).copy()}
    call = Draw((SIZE, SIZE), resources=resources, push=np.uint32(matrices + biases).tobytes())
    picture = draw(context, {"vert": glslcoop.compile_file(FULLSCREEN).spirv, "frag": spirv}, call).colours[0][0]
    assert expected.std((0, 1)).min() > 0.1
    np.testing.assert_allclose(picture[..., :3], np.minimum(expected, 1), atol=2 / 255)
    assert (picture[..., 3] == 1).all()
