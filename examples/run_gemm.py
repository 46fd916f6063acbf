"""Multiply two matrices with gemm.comp and compare with NumPy: `python run_gemm.py [cpu | vulkan]`."""

import sys
from pathlib import Path

import numpy as np

import glslcoop

device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
spec = {"TM": 16, "TN": 16, "TK": 16}
if device == "vulkan":  # A real device multiplies only the shapes that it lists.
    profile = glslcoop.list_devices()[0]
    shapes = [each for each in profile.matrix_combinations if (each.a, each.result) == ("f16", "f32")]
    if not shapes:
        sys.exit(f"{profile.name} has no half-precision cooperative matrices")
    spec = {"TM": shapes[0].m, "TN": shapes[0].n, "TK": shapes[0].k, "local_size_x": profile.subgroup_size}

n = 128
a, b = np.random.default_rng(0).standard_normal((2, n, n)).astype(np.float16)
d = np.zeros((n, n), np.float32)

shader = glslcoop.compile_file(Path(__file__).with_name("gemm.comp"))
groups = n // spec["TN"], n // spec["TM"]
result = glslcoop.run(shader, {"a": a, "b": b, "d": d}, groups=groups, spec=spec, push={"n": n}, device=device)

np.testing.assert_allclose(d, a.astype(np.float32) @ b.astype(np.float32), atol=1e-3)
print(f"the product on {result.device} matches NumPy's")
