"""The cooperative kernels of the other test files, lowered. Each gives the same results on the executor at three
subgroup sizes, with no new finding, and the examples do on lavapipe too."""

# ruff: noqa: F401, F811
import copy
import warnings

import numpy as np
import pytest
from docs.test_examples import Target, numbers
from runtime.executor import test_executor_matrices, test_executor_vectors

import glslcoop
from docs import test_examples
from glslcoop.api import compile_again
from support.executor_kernels import COMMON

RUN = glslcoop.run
SIZES = (8, 32, 64)


def build(path, **defines):
    return glslcoop.compile_file(path, defines=defines)


def kernel(body, size=1, extensions=""):
    header = ["#version 460", *(f"#extension {name} : require" for name in f"{COMMON} {extensions}".split())]
    header += [f"layout(local_size_x = {size}) in;", "#define I gl_GlobalInvocationID.x"]
    return glslcoop.compile("\n".join([*header, body]))


def outcome(shader, buffers, options, **more):
    """All arrays after a run on copies, and the names of its findings."""
    buffers, options = copy.deepcopy((buffers, options))
    with warnings.catch_warnings(action="ignore"):
        result = RUN(shader, buffers, **{**options, "strict": False, **more})
    arrays = [each for each in [*buffers.values(), *(options.get("push") or {}).values()] if np.ndim(each)]
    return arrays, {finding.name for finding in result.findings}


@pytest.fixture
def compare_runs(monkeypatch, validate):
    """Makes each later `run` compare the lowered kernel first, on a device and at some subgroup sizes."""
    compared = []

    def start(device="cpu", sizes=SIZES):
        def run(shader, buffers, **options):
            for size in sizes:
                try:
                    expected, known = outcome(shader, buffers, options, subgroup_size=size)
                except glslcoop.RunError:  # the kernel is not made for this size
                    continue
                lowered = compile_again(shader, lower={"vectors", "matrices"}, subgroup_size=size, debug=True)
                validate(lowered.spirv)
                assert not [name for name in lowered.reflection.capabilities if "Cooperative" in name]
                found, findings = outcome(lowered, buffers, options, subgroup_size=size, device=device)
                for actual, wanted in zip(found, expected, strict=True):
                    np.testing.assert_array_equal(actual, wanted, err_msg=f"in subgroups of {size}")
                assert findings <= known
                compared.append(size)
            return RUN(shader, buffers, **options)

        monkeypatch.setattr(glslcoop, "run", run)

    yield start
    assert compared


EXAMPLES = [
    ("gemm",),
    ("gemm_int8",),
    ("gemm_tensor", 70, 101, 45),
    ("vector_layer", 32, 16),
]
OTHERS = [
    ("outer_product",),
    ("vector_multiply_add_in_int8", "uint", 8, np.int8, "SignedInt8Packed", 127),
    ("nv_integer_matrices", True),
    ("vector_multiply_add_in_int8", "float", 32, np.float32, "SignedInt8", 200),
]


@pytest.mark.parametrize("case", EXAMPLES + OTHERS, ids=lambda case: case[0])
def test_example_on_the_executor(case, compare_runs, numbers):
    compare_runs()
    getattr(test_examples, f"test_{case[0]}")(build, Target(None), numbers, *case[1:])


@pytest.mark.parametrize("case", EXAMPLES, ids=lambda case: case[0])
def test_example_on_lavapipe(case, compare_runs, numbers, lavapipe):
    compare_runs(lavapipe, [8])
    getattr(test_examples, f"test_{case[0]}")(build, Target(None), numbers, *case[1:])


@pytest.mark.parametrize(
    "test",
    [
        test_executor_matrices.test_elements_and_shared_memory,
        test_executor_matrices.test_nv_matrices,
        test_executor_matrices.test_arm_and_qcom,
        test_executor_matrices.test_reductions_and_per_element_operations,
        test_executor_matrices.test_tensor_addressing,
        test_executor_vectors.test_float_layers,
        test_executor_vectors.test_integer_layers,
        test_executor_vectors.test_accumulation,
    ],
)
def test_kernel_of_the_executor(test, compare_runs):
    compare_runs()
    test(kernel)


@pytest.mark.parametrize(
    ("name", "spec"), [("gemm_staged", test_examples.STAGED), ("gemm_matrix2", test_examples.MATRIX2)]
)
def test_fast_gemm_on_lavapipe(name, spec, compare_runs, numbers, lavapipe):
    compare_runs(lavapipe, [8])
    path, buffers, arguments, expected = test_examples.fast_gemm(name, numbers, spec, 32, 64, 32)
    glslcoop.run(build(path), buffers, **arguments)
    np.testing.assert_array_equal(buffers[2], expected)
