# ruff: noqa: F811

from support import vector_checks
from support.executor_kernels import integers, kernel, run  # noqa: F401


def test_float_layers(kernel):
    vector_checks.check_float_layers(kernel)


def test_integer_layers(kernel):
    vector_checks.check_integer_layers(kernel)


def test_accumulation(kernel):
    vector_checks.check_accumulation(kernel)
