"""Runs of the examples and of tests/kernels, compared with NumPy. The inputs are small whole numbers, so every
result is exact. `build` compiles a file, and `target` says where it runs."""

import numpy as np
import pytest

import glslcoop
from support.paths import ROOT, TESTS

EXAMPLES = ROOT / "examples"


KERNELS = TESTS / "kernels"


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


def product(a, b):
    return a.astype(np.int64) @ b.astype(np.int64)


def check_gemm(build, target, numbers):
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


def check_gemm_int8(build, target, numbers):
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


def check_gemm_tensor(build, target, numbers, m, n, k):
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


def check_vector_layer(build, target, numbers, inputs, outputs):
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


def check_nv_integer_matrices(build, target, numbers, signed):
    narrow, wide = (np.int8, np.int32) if signed else (np.uint8, np.uint32)
    a, b, c = numbers((16, 32), narrow, 0, 255), numbers((16, 32), narrow, 0, 255), numbers((16, 16), wide, 0, 99)
    shader = build(KERNELS / "nv_integer_matrix.comp", **({} if signed else {"UNSIGNED": 1}))
    target.check(["VK_NV_cooperative_matrix"], shader, {0: a, 1: b, 2: c}, [(c, product(a, b.T) + c)])


def check_vector_multiply_add_in_int8(build, target, numbers, type, count, dtype, interpretation, largest):
    weights, bias = numbers((16, 32), np.int8, -128, 127), numbers(16, np.int32, -999, 999)
    x, y = numbers((32, 32), dtype, -largest, largest), numbers((32, 16), np.int32)
    interpretation = f"gl_ComponentType{interpretation}NV"
    shader = build(
        KERNELS / "vector_int8.comp", TYPE=type, COUNT=count, BYTES=x[0].nbytes, INTERPRETATION=interpretation
    )
    expected = product(np.clip(x, -128, 127), weights.T) + bias
    target.check(["VK_NV_cooperative_vector"], shader, {0: weights, 1: bias, 2: x, 3: y}, [(y, expected)])


def check_outer_product(build, target, numbers):
    u, v = numbers((32, 16), np.float16, -1, 1), numbers((32, 32), np.float16, -1, 1)
    opaque = np.zeros(1 << 14, np.float16)  # far more than any layout of 16×32 takes
    shader, needs = build(KERNELS / "outer_product.comp"), ["VK_NV_cooperative_vector", "cooperativeVectorTraining"]
    expected = product(v, product(u.T, v).T)
    target.check(needs, shader, {0: u, 1: v, 2: opaque}, [])
    target.check(needs, shader, {0: u, 1: v, 2: opaque}, [(u, expected)], spec={"READ": True})


def small_numbers():
    """A seeded source of arrays."""
    generator = np.random.default_rng(1)
    return lambda shape, dtype, low=-3, high=3: generator.integers(low, high + 1, shape).astype(dtype)
