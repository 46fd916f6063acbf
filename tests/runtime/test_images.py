"""Images, samplers and texel buffers as arguments. What is not about one back end is tried on both."""

import numpy as np
import pytest

import glslcoop
from glslcoop import RunError, Sampler, Texture
from glslcoop.runtime.launch import FORMATS
from glslcoop.runtime.launch.texels import decode, storage_dtype

HEAD = """#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
layout(local_size_x = 4, local_size_y = 2) in;
layout(binding = 9) writeonly buffer Out { vec4 o[]; };
#define P ivec2(gl_GlobalInvocationID.xy)
#define I gl_LocalInvocationIndex
#define UV ((vec2(P) + 0.5) / vec2(4, 2))
"""
RAMP = np.arange(32, dtype=np.float32).reshape(2, 4, 4)
RNG = np.random.default_rng(0)


@pytest.fixture(params=["cpu", "vulkan"])
def device(request):
    with glslcoop.open_device("cpu" if request.param == "cpu" else request.getfixturevalue("vulkan_device")) as opened:
        yield opened


def build(declarations, body):
    return glslcoop.compile(f"{HEAD}{declarations}\nvoid main() {{\n{body}\n}}\n")


def evaluate(device, declarations, expression, buffers, **options):
    """For the 4×2 invocations."""
    result = np.zeros((2, 4, 4), np.float32)
    shader = build(declarations, f"o[I] = vec4({expression});")
    glslcoop.run(shader, {9: result, **buffers}, device=device, strict=True, **options)
    return result


def sampled(device, type, expression, texture, **options):
    return evaluate(device, f"layout(binding = 0) uniform {type} t;", expression, {"t": texture}, **options)


DOUBLE = build(
    "layout(binding = 0) uniform sampler2D source; layout(binding = 1, rgba32f) uniform image2D target;",
    "imageStore(target, P, 2 * texture(source, UV));",
)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1), ("f2", 1), ("u1", 255), ("u2", 65535), ("i1", 127), ("i2", 32767)]
)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_the_format_follows_from_the_dtype(device, dtype, scale, channels):
    expected = np.tile(np.float32([0, 0, 0, 1]), (2, 4, 1))
    expected[..., :channels] = RAMP[..., :channels] / scale
    found = sampled(device, "sampler2D", "texelFetch(t, P, 0)", RAMP[..., :channels].astype(dtype))
    np.testing.assert_allclose(found, expected, 1e-6)


@pytest.mark.parametrize("format", [each for each in FORMATS.values() if each.bits[0] < 64], ids=str)
def test_a_device_reads_each_format_as_the_table_says(device, format):
    if (format.bits == (32, 32, 32) or format.name == "r8_srgb") and device.name != "cpu":
        pytest.skip("Vulkan does not require textures of this format")
    texels = RNG.integers(0, 0x3C if "float" in format.encoding else 256, (2, 4, format.size), np.uint8)
    type = {"float": "", "uint": "u", "sint": "i"}[format.numeric] + "sampler2D"
    texture = Texture(texels.view(storage_dtype(format)), "nearest", format=format.name)
    found, expected = sampled(device, type, "texelFetch(t, P, 0)", texture), decode(format, texels)
    compared = 1 if format.channels[0] in "ds" else 4
    slack = 1 / 255 if format.encoding == "srgb" or 5 in format.bits else 0  # a device may go by way of 8 bits
    np.testing.assert_allclose(found[..., :compared], expected[..., :compared], 1e-6, slack)


def test_a_store_rounds_to_the_declared_format_and_is_dropped_outside(device):
    shader = build(
        "layout(binding = 0, rgba8) uniform image2D t;", "imageStore(t, P - 1, vec4(0.2, -1, 7, P.x / 255.0));"
    )
    image = np.full((2, 2, 4), 9, np.uint8)
    glslcoop.run(shader, {0: image}, device=device, strict=True)
    assert image.tolist() == [[[51, 0, 255, 1], [51, 0, 255, 2]], [[9] * 4] * 2]


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("repeat", [3, 4, 1, 2]),
        ("mirrored_repeat", [2, 1, 4, 3]),
        ("clamp_to_edge", [1, 1, 4, 4]),
        ("clamp_to_border", [0, 0, 0, 0]),
        ("mirror_clamp_to_edge", [2, 1, 4, 4]),
    ],
)
def test_address_modes(device, address, expected):
    texture = Texture(np.float32([1, 2, 3, 4]), "nearest", address)
    found = sampled(device, "sampler1D", "texture(t, float[](-1.5, -0.5, 4.5, 5.5)[P.x] / 4)", texture)
    assert found[0, :, 0].tolist() == expected


def test_filters_levels_and_reductions(device):
    pair = np.float32([[0, 8], [16, 40]])

    def at(expression, **options):
        return sampled(device, "sampler2D", expression, Texture(pair, address="clamp_to_edge", **options))[
            0, 0
        ].tolist()

    assert at("texture(t, vec2(0.375, 0.25))") == [2, 0, 0, 1]
    assert at("texture(t, vec2(0.5))", reduction="max", swizzle="1r0r") == [1, 40, 0, 40]
    assert at("textureLod(t, vec2(0.25), 0.25)", levels="all")[0] == 4
    assert at("textureGrad(t, vec2(0.25), vec2(1, 0), vec2(0))", levels=2)[0] == 16
    assert at("textureGather(t, vec2(0.5))") == [16, 40, 8, 0]
    assert at("texture(t, vec2(1.5, 0.5))", unnormalized=True)[0] == 8
    assert at("textureSize(t, 1), textureQueryLevels(t), 0", levels="all") == [1, 1, 2, 0]


def test_a_shadow_sampler_filters_comparisons(device):
    depths = Texture(np.float32([[0.1, 0.9], [0.9, 0.9]]), compare="less")
    assert sampled(device, "sampler2DShadow", "texture(t, vec3(0.5))", depths)[0, 0, 0] == 0.75
    declared = "layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform samplerShadow s;"
    buffers = {"t": depths.arrays[0], "s": Sampler(compare="greater")}
    assert evaluate(device, declared, "texture(sampler2DShadow(t, s), vec3(0.5))", buffers)[0, 0, 0] == 0.25


def test_a_cube_is_filtered_across_its_edges(device):
    faces = np.arange(12, dtype=np.float32)[:, None, None] * np.ones((2, 2), np.float32)
    directions = "vec3[](vec3(1, 0, 0), vec3(0, -1, 0), vec3(1, 0, 1), vec3(0, 1, -1))[P.x]"
    found = sampled(device, "samplerCubeArray", f"texture(t, vec4({directions}, P.y))", faces.reshape(2, 6, 2, 2, 1))
    assert found[..., 0].tolist() == [[0, 3, 2, 3.5], [6, 9, 8, 9.5]]


def test_arrays_of_descriptors_and_functions_that_take_them(device):
    declared = """layout(binding = 0) uniform texture2D t[]; layout(binding = 1) uniform sampler s[2];
        vec4 get(texture2D a, sampler b[2]) { return texture(sampler2D(a, b[1]), vec2(1.25, 0)); }"""
    buffers = {0: [np.float32([[n, 10 * n]]) for n in (1, 2, 3)], 1: [Sampler(), Sampler(address="clamp_to_edge")]}
    expression = "get(t[2], s).x, texelFetch(t[nonuniformEXT(I % 3)], ivec2(0), 0).x, 0, 0"
    assert evaluate(device, declared, expression, buffers)[0, :, :2].tolist() == [[30, 1], [30, 2], [30, 3], [30, 1]]


def test_texel_buffers_and_atomics(device):
    shader = build(
        """layout(binding = 0) uniform samplerBuffer source; layout(binding = 1, rg16f) uniform imageBuffer target;
        layout(binding = 2, r32ui) uniform uimage3D counts;""",
        """imageStore(target, int(I), texelFetch(source, int(I)) * textureSize(source));
        imageAtomicAdd(counts, ivec3(P.x & 1, 0, P.y), I);""",
    )
    target, counts = np.zeros((8, 2), np.float16), np.ones((2, 1, 2), np.uint32)
    glslcoop.run(shader, {0: RAMP.reshape(8, 4), 1: target, 2: counts}, device=device, strict=True)
    assert (target == 8 * RAMP.reshape(8, 4)[:, :2]).all() and counts.ravel().tolist() == [3, 5, 11, 13]


def test_robust_access_gives_zeros(device):
    declared = "layout(binding = 0) uniform sampler2D t; layout(binding = 1) readonly buffer B { float b[]; };"
    buffers = {0: RAMP[..., 0] + 1, 1: np.ones(64, np.float32)}
    found = evaluate(device, declared, "texelFetch(t, P - 1, 0).xw, b[I * 16], 0", buffers, robust=True)
    assert found[:, :2, :3].tolist() == [[[0, 1, 1], [0, 1, 1]], [[0, 1, 0], [1, 1, 0]]]


def test_resident_arrays_serve_as_images_and_as_buffers_in_turn(device):
    pair = device.array(np.stack([RAMP, RAMP]))
    double = device.kernel(DOUBLE)
    add = device.kernel(build("layout(binding = 0) buffer B { vec4 b[]; };", "b[I] += 1;"))
    expected = RAMP.copy()
    for _ in range(3):
        double({0: Texture(pair[0], "nearest"), 1: pair[1]})
        double({0: pair[1], 1: pair[0]})
        add({0: pair[0]})
        expected = 4 * expected + 1
    np.testing.assert_array_equal(pair.numpy(), [expected, (expected - 1) / 2])
    pair[0, 1].write(7)
    double({0: Texture(pair[0], "nearest"), 1: pair[1]})
    assert (pair[1].numpy() == [2 * expected[0], np.full((4, 4), 14)]).all()


def test_a_resident_level_is_written_as_an_image_and_read_in_its_texture(device):
    large, small, result = device.zeros((4, 8, 4)), device.zeros((2, 4, 4)), device.zeros((2, 4, 4))
    fetch = device.kernel(build("layout(binding = 0) uniform sampler2D t;", "o[I] = texelFetch(t, P, 1);"))
    for values in RAMP, -RAMP:
        glslcoop.run(DOUBLE, {0: values, 1: small}, device=device)
        fetch({0: Texture([large, small]), 9: result})
        assert (result.numpy() == 2 * values).all()
    small.close()
    with pytest.raises(RunError, match="is closed"):
        fetch({0: Texture([large, small]), 9: result})


def test_a_chain_of_kernels_on_images_copies_nothing(vulkan_device, monkeypatch):
    from glslcoop.runtime.vulkan.images import Image

    with glslcoop.open_device(vulkan_device) as device:
        a, b, double = device.array(RAMP), device.array(RAMP), device.kernel(DOUBLE)
        double({0: a, 1: b})
        with monkeypatch.context() as patch:
            patch.delattr(Image, "read")
            patch.delattr(Image, "write")
            for _ in range(2):
                double({0: b, 1: a})
                double({0: a, 1: b})
        assert (b.numpy() == 32 * RAMP).all()
        a.close()
        b.close()
        device.wait()
        assert not device._backend.heap.mirrors


def test_bench_and_tune_take_images(device):
    target = np.zeros_like(RAMP)
    quick = {"device": device, "warm_up": 0, "duration": 0}
    assert glslcoop.bench(DOUBLE, {0: Texture(RAMP), 1: target}, **quick).seconds > 0
    buffers = {0: Texture(RAMP), 1: Texture(target, format="rgba32f")}
    assert glslcoop.tune(DOUBLE, buffers, expected={1: 2 * RAMP}, **quick).best and not target.any()


@pytest.mark.parametrize(("group", "expected"), [("quads", [1, 4]), ("linear", [1, 2])])
def test_derivatives_in_a_compute_shader(device, group, expected):
    if device.profile and f"computeDerivativeGroup{group.title()}" not in device.profile.features:
        pytest.skip("the device has no derivatives in compute shaders")
    declared = f"#extension GL_KHR_compute_shader_derivatives : require\nlayout(derivative_group_{group}KHR) in;"
    found = evaluate(device, declared, "dFdx(float(I)), dFdy(float(I)), P", {})
    assert (found[..., :2] == expected).all() and found[1, 2, 2:].tolist() == [2, 1]


def test_every_texel_of_a_sparse_image_is_resident(device):
    declared = """#extension GL_ARB_sparse_texture2 : require
    layout(binding = 0) uniform sampler2D t;
    vec4 get() { vec4 v; return sparseTexelsResidentARB(sparseTextureLodARB(t, UV, 0, v)) ? v : vec4(-1); }"""
    if "llvmpipe" in device.name:
        with pytest.raises(RunError, match="crashes at a sparse lookup"):
            evaluate(device, declared, "get()", {0: RAMP})
    else:
        np.testing.assert_array_equal(evaluate(device, declared, "get()", {0: RAMP}), RAMP)


def test_a_multisampled_image_is_for_the_cpu(device):
    samples = np.arange(32, dtype=np.float32).reshape(2, 4, 4, 1)
    arguments = device, "sampler2DMS", "texelFetch(t, P, 3).x, textureSamples(t), 0, 0", samples
    if device.name == "cpu":
        assert sampled(*arguments)[1, 0, :2].tolist() == [19, 4]
    else:
        with pytest.raises(RunError, match="is multisampled"):
            sampled(*arguments)


@pytest.mark.parametrize(
    ("type", "value", "message"),
    [
        ("sampler2D", lambda: np.zeros((2, 2)), "holds float64, but this image takes float32"),
        ("usampler2D", lambda: RAMP, "holds float32, but this image takes uint8"),
        ("sampler2D", lambda: np.zeros((2, 2, 5), "f4"), r"needs \(height, width, channels\)"),
        ("sampler2D", lambda: np.zeros((0, 2), "f4"), r"has the shape \(0, 2\)"),
        ("sampler2D", lambda: "photo.png", "needs a NumPy array"),
        ("samplerCube", lambda: np.zeros((6, 2, 3), "f4"), "six square faces"),
        ("sampler2DShadow", lambda: RAMP[..., 0].copy(), "needs a `Texture` with a `compare`"),
        ("sampler2D", lambda: Texture([RAMP, RAMP]), r"level 1 of .* must be float32 of shape \(1, 2, 4\)"),
        ("sampler2D", lambda: Texture(RAMP, levels=4), "has at most 3"),
        ("sampler2D", lambda: Texture(RAMP, format="bc7"), "no image format 'bc7'"),
        ("sampler2D", lambda: Texture(RAMP, format="rgba8ui"), "gives uint values"),
        ("sampler2D", lambda: Texture(RAMP, "cubic"), "`filter` must be one of `nearest`, `linear`"),
        ("sampler2D", lambda: Texture(RAMP, unnormalized=True), "needs the `address` `clamp_to_edge`"),
        ("layout(rgba8) image2D", lambda: RAMP, "the format `r8g8b8a8_unorm` takes 4 channels of uint8"),
        ("layout(rgba32f) image2D", lambda: Texture(RAMP, format="rgba16f"), "but the shader declares"),
    ],
    ids=range(15),
)
def test_what_does_not_fit_its_image_is_named(type, value, message):
    with pytest.raises(RunError, match=message):
        sampled("cpu", type, "imageSize(t).x" if "image" in type else "textureSize(t, 0).x", value())


def test_floats_are_converted_to_a_format_that_is_asked_for(device):
    texture = Texture(RAMP[..., :3].copy(), format="r11f_g11f_b10f")
    np.testing.assert_array_equal(sampled(device, "sampler2D", "texelFetch(t, P, 0)", texture)[..., :3], RAMP[..., :3])
