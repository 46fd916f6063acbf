"""What the executor's tests share: each kernel is run as glslang builds it and as we do."""

import warnings

import numpy as np
import pytest

import glslcoop

COMMON = """
GL_EXT_shader_explicit_arithmetic_types GL_EXT_scalar_block_layout GL_KHR_memory_scope_semantics
GL_KHR_shader_subgroup_basic
"""
BUILT = {}


@pytest.fixture(params=["glslang", "glslcoop"])
def kernel(request):
    """Builds `body` after a header. `I` is the global invocation's x, and the body's first line is line 1."""

    def build(body, size=1, extensions=""):
        header = ["#version 460", *(f"#extension {name} : require" for name in f"{COMMON} {extensions}".split())]
        header += [f"layout(local_size_x = {size}) in;", "#define I gl_GlobalInvocationID.x", "#line 1"]
        key = request.param, "\n".join([*header, body.removeprefix("\n")])
        if key not in BUILT and request.param == "glslang":
            BUILT[key] = request.getfixturevalue("glslang_compile")(key[1], "-g")
        elif key not in BUILT:
            BUILT[key] = glslcoop.compile(key[1], filename="peer.comp")
        return BUILT[key]

    return build


def run(shader, *arrays, **options):
    """Binds the arrays in order, and gives the last. Some kernels show what the executor makes of undefined things."""
    with warnings.catch_warnings(action="ignore", category=glslcoop.FindingWarning):
        glslcoop.run(shader, dict(enumerate(arrays)), **options)
    return arrays[-1] if arrays else None


def integers(shape, dtype, low=-4, high=4, seed=0):
    """Small whole numbers, which keep float arithmetic exact."""
    return np.random.default_rng(seed).integers(low, high, shape, endpoint=True).astype(dtype)
