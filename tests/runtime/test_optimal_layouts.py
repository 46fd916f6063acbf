"""Matrices to and from the optimal layouts of cooperative vectors: in NumPy, and through a driver that has them."""

import ml_dtypes
import numpy as np
import pytest

import glslcoop
from support.paths import TESTS

KERNELS = TESTS / "kernels"
E4M3, E5M2 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
INTERPRETATIONS = {E4M3: "FloatE4M3", E5M2: "FloatE5M2", np.float16: "Float16"}


@pytest.fixture(params=["cpu", "vulkan"])
def device(request):
    with glslcoop.open_device("cpu" if request.param == "cpu" else request.getfixturevalue("vulkan_device")) as opened:
        yield opened


def require_vectors(device):
    if device.profile and "cooperativeVectorTraining" not in device.profile.features:
        pytest.skip(f"{device.name} lacks cooperative vectors")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


@pytest.mark.parametrize("layout", ["inferencing", "training"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, E4M3, E5M2, np.int8])
def test_a_matrix_comes_back_in_the_new_type(device, layout, dtype):
    matrix = np.round(normal(19, 37) * 20) if dtype == np.int8 else normal(19, 37).astype(np.float32)
    data = device.to_optimal(matrix, layout=layout, dtype=dtype)
    assert data.dtype == np.uint8 and data.size >= matrix.size * np.dtype(dtype).itemsize
    back = device.from_optimal(device.array(data), matrix.shape, dtype, layout=layout)
    assert back.dtype == dtype
    np.testing.assert_array_equal(back.astype(np.float32), matrix.astype(dtype).astype(np.float32))


def test_what_is_too_large_for_eight_bits_becomes_the_largest_number(device):
    data = device.to_optimal([[1e6, -500, 1]], dtype=E4M3)
    assert device.from_optimal(data, (1, 3), E4M3).astype(float).tolist() == [[448, -448, 1]]


def layer(device, weights, bias, x, dtype, layout):
    interpretation = f"gl_ComponentType{INTERPRETATIONS[dtype]}NV"
    defines = {"INTERPRETATION": interpretation, "LAYOUT": f"gl_CooperativeVectorMatrixLayout{layout.title()}OptimalNV"}
    y = device.zeros((len(x), len(weights)), np.float16)
    kernel = device.kernel(glslcoop.compile_file(KERNELS / "vector_fp8.comp", defines=defines))
    kernel({0: device.to_optimal(weights, layout=layout, dtype=dtype), 1: bias, 2: x, 3: y}, groups=len(x) // 32)
    return y.numpy()


@pytest.mark.parametrize(
    ("dtype", "layout"),
    [(E4M3, "inferencing"), (E5M2, "inferencing"), (np.float16, "inferencing"), (np.float16, "training")],
)
def test_a_layer_agrees_with_numpy_and_the_executor(device, dtype, layout):
    require_vectors(device)
    weights, bias = normal(24, 40).astype(np.float32), normal(24).astype(np.float16)
    x = normal(64, 40).astype(dtype).astype(np.float16)  # a device may keep more bits of the input than it must
    y = layer(device, weights, bias, x, dtype, layout)
    # Rounding the weights to eight bits moves a result by about 0.2, so this tolerance also shows that it happened.
    exact = x.astype(float) @ weights.astype(dtype).astype(float).T + bias
    np.testing.assert_allclose(y, exact, atol=0.04)
    np.testing.assert_allclose(y, layer(glslcoop.open_device("cpu"), weights, bias, x, dtype, layout), atol=0.04)


def test_an_outer_product_can_be_read_back(device):
    require_vectors(device)
    u, v = np.sign(normal(32, 16)).astype(np.float16), np.sign(normal(32, 32)).astype(np.float16)
    gradient = device.array(device.to_optimal(np.ones((16, 32), np.float16), layout="training"))
    device.kernel(glslcoop.compile_file(KERNELS / "outer_product.comp"))({0: u, 1: v, 2: gradient})
    np.testing.assert_array_equal(device.from_optimal(gradient, (16, 32), np.float16, layout="training"), u.T @ v + 1)


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda d: d.to_optimal(np.ones(4, "f2")), r"its shape cannot be \(4,\)"),
        (lambda d: d.to_optimal(np.ones((0, 4), "f2")), "its shape cannot be"),
        (lambda d: d.to_optimal(np.ones((4, 4), "f2"), layout="fast"), "`inferencing`, `training`, not 'fast'"),
        (lambda d: d.to_optimal(np.ones((4, 4), bool)), "a matrix cannot hold `bool`"),
        (lambda d: d.to_optimal([[0.5, 300, 1]], dtype=np.int8), "`int8` cannot hold 2 of the matrix's values"),
        (lambda d: d.from_optimal(np.zeros(31, "u1"), (4, 4), "f2"), "has 31 bytes, but this matrix takes"),
    ],
    ids=range(6),
)
def test_a_wrong_conversion_is_named(device, convert, message):
    with pytest.raises(glslcoop.RunError, match=message):
        convert(device)
