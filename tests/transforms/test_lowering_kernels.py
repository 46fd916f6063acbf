"""The cooperative kernels that other tests run too, lowered. Each gives the same results on the executor at three
subgroup sizes, with no new finding, and the examples do on lavapipe too."""

import copy
import warnings

import numpy as np
import pytest

import glslcoop
from glslcoop.api import compile_again
from support import example_checks, matrix_checks, vector_checks
from support.example_checks import Target, small_numbers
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
def compare_runs(monkeypatch, tool, validate):
    """Makes each later `run` compare the lowered kernel first, on a device and at some subgroup sizes."""
    tool("spirv-val")  # a skip any later would leave nothing compared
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
def test_example_on_the_executor(case, compare_runs):
    compare_runs()
    getattr(example_checks, f"check_{case[0]}")(build, Target(None), small_numbers(), *case[1:])


@pytest.mark.parametrize("case", EXAMPLES, ids=lambda case: case[0])
def test_example_on_lavapipe(case, compare_runs, lavapipe):
    compare_runs(lavapipe, [8])
    getattr(example_checks, f"check_{case[0]}")(build, Target(None), small_numbers(), *case[1:])


@pytest.mark.parametrize(
    "check",
    [
        matrix_checks.check_elements_and_shared_memory,
        matrix_checks.check_nv_matrices,
        matrix_checks.check_arm_and_qcom,
        matrix_checks.check_reductions_and_per_element_operations,
        matrix_checks.check_tensor_addressing,
        vector_checks.check_float_layers,
        vector_checks.check_integer_layers,
        vector_checks.check_accumulation,
    ],
)
def test_kernel_of_the_executor(check, compare_runs):
    compare_runs()
    check(kernel)


@pytest.mark.parametrize(
    ("name", "spec"), [("gemm_staged", example_checks.STAGED), ("gemm_matrix2", example_checks.MATRIX2)]
)
def test_fast_gemm_on_lavapipe(name, spec, compare_runs, lavapipe):
    compare_runs(lavapipe, [8])
    path, buffers, arguments, expected = example_checks.fast_gemm(name, small_numbers(), spec, 32, 64, 32)
    glslcoop.run(build(path), buffers, **arguments)
    np.testing.assert_array_equal(buffers[2], expected)
