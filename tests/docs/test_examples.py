"""The examples, and the kernels in tests/kernels, against NumPy: our build and glslang's, on the executor and on
whichever Vulkan device is present. The inputs are small whole numbers, so every result is exact."""

import runpy
import sys

import numpy as np
import pytest

import glslcoop
from support.paths import ROOT, TESTS

EXAMPLES = ROOT / "examples"
KERNELS = TESTS / "kernels"


@pytest.fixture(params=["glslcoop", "glslang"])
def build(request):
    if request.param == "glslcoop":
        return lambda path, **defines: glslcoop.compile_file(path, defines=defines)
    peer = request.getfixturevalue("glslang_compile")
    return lambda path, **defines: peer(path, *(f"-D{name}={value}" for name, value in defines.items()))


class Target:
    """The executor, which has no profile, or a device."""

    def __init__(self, profile):
        self.profile = profile

    def tile(self, inputs, result, default):
        """The specialization for a shape that the target has, or else the example's default."""
        shapes = [
            each for each in getattr(self.profile, "matrix_combinations", ()) if (each.a, each.c) == (inputs, result)
        ]
        m, n, k = (shapes[0].m, shapes[0].n, shapes[0].k) if shapes else default
        return {"TM": m, "TN": n, "TK": k, "local_size_x": self.profile.subgroup_size if self.profile else 32}

    def check(self, needs, shader, buffers, expected, **options):
        """Run, and compare each (array, values) of `expected`. A device must have all of `needs`."""
        offered = self.profile.features | self.profile.extensions if self.profile else set(needs)
        device = self.profile.name if self.profile else "cpu"
        if lacking := [name for name in needs if name not in offered]:
            pytest.skip(f"{device} lacks {lacking[0]}")
        glslcoop.run(shader, buffers, device=device, strict=True, **options)
        for array, values in expected:
            np.testing.assert_array_equal(array, values)


@pytest.fixture(params=["cpu", "vulkan"])
def target(request):
    if request.param == "cpu":
        return Target(None)
    request.getfixturevalue("vulkan_device")
    return Target(glslcoop.list_devices()[0])


@pytest.fixture
def numbers():
    generator = np.random.default_rng(1)
    return lambda shape, dtype, low=-3, high=3: generator.integers(low, high + 1, shape).astype(dtype)


def product(a, b):
    return a.astype(np.int64) @ b.astype(np.int64)


def test_gemm(build, target, numbers):
    a, b, d = numbers((64, 64), np.float16), numbers((64, 64), np.float16), numbers((64, 64), np.float32)
    spec = target.tile("f16", "f32", (16, 16, 16))
    target.check(
        ["VK_KHR_cooperative_matrix"],
        build(EXAMPLES / "gemm.comp"),
        {0: a, 1: b, "BufD": d},
        [(d, product(a, b))],
        groups=(64 // spec["TN"], 64 // spec["TM"]),
        spec=spec,
        push={"n": 64},
    )


def test_gemm_int8(build, target, numbers):
    m, n, k = 64, 96, 128
    a, w, d = numbers((m, k), np.int8, -128, 127), numbers((n, k), np.int8, -128, 127), numbers((m, n), np.int32)
    spec = target.tile("s8", "s32", (16, 16, 32))
    target.check(
        ["VK_KHR_cooperative_matrix"],
        build(EXAMPLES / "gemm_int8.comp"),
        {},
        [(d, product(a, w.T))],
        groups=(n // (2 * spec["TN"]), m // (2 * spec["TM"])),
        spec=spec,
        push={"a": a, "w": w, "d": d, "n": n, "k": k},
    )


@pytest.mark.parametrize(("m", "n", "k"), [(128, 64, 64), (70, 101, 45)])
def test_gemm_tensor(build, target, numbers, m, n, k):
    a, b, d = numbers((m, k), np.float16), numbers((k, n), np.float16), numbers((m, n), np.float32)
    target.check(
        ["VK_NV_cooperative_matrix2", "cooperativeMatrixWorkgroupScope", "cooperativeMatrixTensorAddressing"],
        build(EXAMPLES / "gemm_tensor.comp"),
        {0: a, 1: b, 2: d},
        [(d, product(a, b))],
        groups=(-(-n // 64), -(-m // 64)),
        push={"m": m, "n": n, "k": k},
    )


def fast_gemm(name, numbers, spec, m, n, k):
    """The shader's file, the arguments of `run`, and the product."""
    a, w, d = numbers((m, k), np.float16), numbers((n, k), np.float16), numbers((m, n), np.float32)
    arguments = {"groups": (n // spec["BN"], m // spec["BM"]), "spec": spec, "push": {"m": m, "n": n, "k": k}}
    return EXAMPLES / f"{name}.comp", {0: a, 1: w, 2: d}, arguments, product(a, w.T)


STAGED = {"BM": 32, "BN": 64, "BK": 32, "WM": 16, "WN": 32, "local_size_x": 128}
MATRIX2 = {"BM": 32, "BN": 64, "BK": 16, "UNROLL": 2, "BAND": 2}


def test_gemm_staged(target, numbers):
    """With two parts for each subgroup. lavapipe takes long to compile each product, so a part is one tile."""
    spec = target.tile("f16", "f32", (16, 16, 16))
    spec |= {"BM": 2 * spec["TM"], "BN": 2 * spec["TN"], "BK": 2 * spec["TK"], "WM": spec["TM"], "WN": spec["TN"]}
    spec["local_size_x"] *= 2
    path, buffers, arguments, expected = fast_gemm("gemm_staged", numbers, spec, 96, 128, 96)
    target.check(
        ["VK_KHR_cooperative_matrix"], glslcoop.compile_file(path), buffers, [(buffers[2], expected)], **arguments
    )


@pytest.mark.parametrize("fixed", [0, 96])
def test_gemm_matrix2(build, target, numbers, fixed):
    path, buffers, arguments, expected = fast_gemm("gemm_matrix2", numbers, MATRIX2 | {"FIXED_K": fixed}, 128, 192, 96)
    needs = ["VK_NV_cooperative_matrix2", "cooperativeMatrixWorkgroupScope", "cooperativeMatrixTensorAddressing"]
    target.check(needs, build(path), buffers, [(buffers[2], expected)], **arguments)


@pytest.mark.parametrize(("name", "spec"), [("gemm_staged", STAGED), ("gemm_matrix2", MATRIX2)])
def test_the_fast_gemms_are_clean_under_the_sanitizer(numbers, name, spec):
    path, buffers, arguments, expected = fast_gemm(name, numbers, spec, 64, 64, 64)
    shader = glslcoop.compile_file(path)
    assert glslcoop.sanitize(shader, buffers, **arguments) == []
    glslcoop.run(shader, buffers, **arguments)
    np.testing.assert_array_equal(buffers[2], expected)


def test_lower_replaces_just_what_the_device_lacks(lavapipe, numbers):
    path, buffers, arguments, expected = fast_gemm("gemm_matrix2", numbers, MATRIX2 | {"local_size_x": 64}, 64, 64, 32)
    shader = glslcoop.compile_file(path)
    with pytest.raises(glslcoop.RunError, match="cannot run on"):
        glslcoop.run(shader, buffers, device=lavapipe, **arguments)
    with pytest.raises(glslcoop.RunError, match="matrices lowered, and that takes a `Shader` with its source"):
        glslcoop.run(shader.spirv, buffers, device=lavapipe, lower=True, **arguments)
    glslcoop.run(shader, buffers, device=lavapipe, lower=True, **arguments)
    np.testing.assert_array_equal(buffers[2], expected)

    gemm, native = glslcoop.compile_file(EXAMPLES / "gemm.comp"), {"TM": 8, "TN": 8, "TK": 8}
    with glslcoop.open_device(lavapipe) as device:
        assert device.kernel(gemm, spec=native, lower=True).reflection.matrix_types
        lowered = device.kernel(gemm, spec=native | {"TK": 4}, lower=True).reflection
    assert not lowered.matrix_types and lowered.required_subgroup_size == 8


def test_a_lowered_shader_runs_only_at_its_subgroup_size(numbers):
    shader = glslcoop.compile_file(EXAMPLES / "gemm.comp", lower=["matrices"], subgroup_size=16)
    a, b, d = numbers((16, 16), np.float16), numbers((16, 16), np.float16), np.zeros((16, 16), np.float32)
    with pytest.raises(glslcoop.RunError, match="lowered for subgroups of 16, not of 32"):
        glslcoop.run(shader, {0: a, 1: b, 2: d}, push={"n": 16}, subgroup_size=32)
    glslcoop.run(shader, {0: a, 1: b, 2: d}, push={"n": 16}, spec={"local_size_x": 16})
    np.testing.assert_array_equal(d, product(a, b))


@pytest.mark.parametrize(("inputs", "outputs"), [(32, 16), (24, 40)])
def test_vector_layer(build, target, numbers, inputs, outputs):
    samples = 75
    weights, bias = numbers((outputs, inputs), np.float16), numbers(outputs, np.float16)
    x, gradients = numbers((samples, inputs), np.float16), numbers((samples, outputs), np.float16)
    y, bias_gradient = numbers((samples, outputs), np.float16), numbers(outputs, np.float16)
    z = product(x, weights.T) + bias
    target.check(
        ["VK_NV_cooperative_vector", "cooperativeVectorTraining"],
        build(EXAMPLES / "vector_layer.comp"),
        dict(enumerate([weights, bias, x, y, gradients, bias_gradient])),
        [(y, np.maximum(z, 0)), (bias_gradient, bias_gradient + (gradients * (z >= 0)).sum(axis=0))],
        groups=3,
        spec={"INPUTS": inputs, "OUTPUTS": outputs},
        push={"samples": samples},
    )


@pytest.mark.parametrize("signed", [True, False])
def test_nv_integer_matrices(build, target, numbers, signed):
    narrow, wide = (np.int8, np.int32) if signed else (np.uint8, np.uint32)
    a, b, c = numbers((16, 32), narrow, 0, 255), numbers((16, 32), narrow, 0, 255), numbers((16, 16), wide, 0, 99)
    shader = build(KERNELS / "nv_integer_matrix.comp", **({} if signed else {"UNSIGNED": 1}))
    target.check(["VK_NV_cooperative_matrix"], shader, {0: a, 1: b, 2: c}, [(c, product(a, b.T) + c)])


@pytest.mark.parametrize(
    ("type", "count", "dtype", "interpretation", "largest"),
    [
        ("int8_t", 32, np.int8, "SignedInt8", 127),
        ("uint", 8, np.int8, "SignedInt8Packed", 127),
        ("int", 32, np.int32, "SignedInt8", 200),  # these two saturate
        ("float", 32, np.float32, "SignedInt8", 200),
    ],
)
def test_vector_multiply_add_in_int8(build, target, numbers, type, count, dtype, interpretation, largest):
    weights, bias = numbers((16, 32), np.int8, -128, 127), numbers(16, np.int32, -999, 999)
    x, y = numbers((32, 32), dtype, -largest, largest), numbers((32, 16), np.int32)
    interpretation = f"gl_ComponentType{interpretation}NV"
    shader = build(
        KERNELS / "vector_int8.comp", TYPE=type, COUNT=count, BYTES=x[0].nbytes, INTERPRETATION=interpretation
    )
    expected = product(np.clip(x, -128, 127), weights.T) + bias
    target.check(["VK_NV_cooperative_vector"], shader, {0: weights, 1: bias, 2: x, 3: y}, [(y, expected)])


def test_outer_product(build, target, numbers):
    u, v = numbers((32, 16), np.float16, -1, 1), numbers((32, 32), np.float16, -1, 1)
    opaque = np.zeros(1 << 14, np.float16)  # far more than any layout of 16×32 takes
    shader, needs = build(KERNELS / "outer_product.comp"), ["VK_NV_cooperative_vector", "cooperativeVectorTraining"]
    expected = product(v, product(u.T, v).T)
    target.check(needs, shader, {0: u, 1: v, 2: opaque}, [])
    target.check(needs, shader, {0: u, 1: v, 2: opaque}, [(u, expected)], spec={"READ": True})


def test_run_gemm_script(target, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["run_gemm.py", "vulkan" if target.profile else "cpu"])
    runpy.run_path(str(EXAMPLES / "run_gemm.py"))
    assert "matches NumPy's" in capsys.readouterr().out


def test_training_makes_the_loss_fall(target, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["train_network.py", "vulkan" if target.profile else "cpu", "20"])
    script = runpy.run_path(str(EXAMPLES / "train_network.py"))
    first, last, in_numpy = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert in_numpy < last < first / 4
    if not target.profile:
        initial = script["initial"]
        buffers = [initial, np.zeros_like(initial), script["inputs"], script["targets"], np.zeros(512, np.float32)]
        shader = glslcoop.compile_file(EXAMPLES / "train_gradients.comp")
        assert glslcoop.sanitize(shader, dict(enumerate(buffers)), groups=2, push=script["places"]) == []
        buffers = [buffers[1], initial, np.zeros((initial.size, 3), np.float32)]
        shader = glslcoop.compile_file(EXAMPLES / "train_adam.comp")
        assert glslcoop.sanitize(shader, dict(enumerate(buffers)), groups=2, push=script["settings"]) == []


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.comp")), ids=lambda path: path.stem)
def test_example_is_valid_and_fits_nvidias_cards_without_warnings(path, validate):
    assert glslcoop.check(path, device=["nvidia-h100", "nvidia-h200"]) == []
    validate(glslcoop.compile_file(path).spirv)
