"""The examples, and the kernels in tests/kernels, against NumPy: our build and glslang's, on the executor and on
whichever Vulkan device is present. The inputs are small whole numbers, so every result is exact."""

import runpy
import sys

import numpy as np
import pytest

import glslcoop
from support import example_checks
from support.example_checks import EXAMPLES, MATRIX2, STAGED, Target, fast_gemm, product, small_numbers


@pytest.fixture(params=["glslcoop", "glslang"])
def build(request):
    if request.param == "glslcoop":
        return lambda path, **defines: glslcoop.compile_file(path, defines=defines)
    peer = request.getfixturevalue("glslang_compile")
    return lambda path, **defines: peer(path, *(f"-D{name}={value}" for name, value in defines.items()))


@pytest.fixture(params=["cpu", "vulkan"])
def target(request):
    if request.param == "cpu":
        return Target(None)
    request.getfixturevalue("vulkan_device")
    return Target(glslcoop.list_devices()[0])


@pytest.fixture
def numbers():
    return small_numbers()


def test_gemm(build, target, numbers):
    example_checks.check_gemm(build, target, numbers)


def test_gemm_int8(build, target, numbers):
    example_checks.check_gemm_int8(build, target, numbers)


@pytest.mark.parametrize(("m", "n", "k"), [(128, 64, 64), (70, 101, 45)])
def test_gemm_tensor(build, target, numbers, m, n, k):
    example_checks.check_gemm_tensor(build, target, numbers, m, n, k)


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
    assert [each.shape for each in lowered.matrix_combinations] == ["8×8×8"]
    assert lowered.required_subgroup_size == 8


def test_a_lowered_shader_runs_only_at_its_subgroup_size(numbers):
    shader = glslcoop.compile_file(EXAMPLES / "gemm.comp", lower=["matrices"], subgroup_size=16)
    a, b, d = numbers((16, 16), np.float16), numbers((16, 16), np.float16), np.zeros((16, 16), np.float32)
    with pytest.raises(glslcoop.RunError, match="lowered for subgroups of 16, not of 32"):
        glslcoop.run(shader, {0: a, 1: b, 2: d}, push={"n": 16}, subgroup_size=32)
    glslcoop.run(shader, {0: a, 1: b, 2: d}, push={"n": 16}, spec={"local_size_x": 16})
    np.testing.assert_array_equal(d, product(a, b))


@pytest.mark.parametrize(("inputs", "outputs"), [(32, 16), (24, 40)])
def test_vector_layer(build, target, numbers, inputs, outputs):
    example_checks.check_vector_layer(build, target, numbers, inputs, outputs)


@pytest.mark.parametrize("signed", [True, False])
def test_nv_integer_matrices(build, target, numbers, signed):
    example_checks.check_nv_integer_matrices(build, target, numbers, signed)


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
    example_checks.check_vector_multiply_add_in_int8(
        build, target, numbers, type, count, dtype, interpretation, largest
    )


def test_outer_product(build, target, numbers):
    example_checks.check_outer_product(build, target, numbers)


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
