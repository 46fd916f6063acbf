"""Time the GEMM examples on a Vulkan device, as glslcoop builds them and as glslang does.

The builds take turns, in alternating order, and each figure is the median of the device's own timestamps. Both builds
must give the same result.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import glslcoop

EXAMPLES = Path(__file__).parent.parent / "examples"
KERNELS = ["gemm", "gemm_int8", "gemm_tensor"]
WARM_UP_ROUNDS = 2


def glslang_build(source: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "peer.spv"
        subprocess.run(["glslang", "--quiet", "--target-env", "vulkan1.3", source, "-o", output], check=True)
        return output.read_bytes()


def problem(kernel: str, n: int, profile: glslcoop.DeviceProfile) -> tuple[dict[str, Any], NDArray[Any]]:
    """The arguments of `run` for an n×n×n product, and the array that gets it."""
    integer = kernel == "gemm_int8"
    a, b = np.random.default_rng(0).integers(-3, 4, (2, n, n), np.int8).astype(np.int8 if integer else np.float16)
    d = np.zeros((n, n), np.int32 if integer else np.float32)
    if kernel == "gemm_tensor":
        return {"buffers": {0: a, 1: b, 2: d}, "push": {"m": n, "n": n, "k": n}, "groups": (n // 64, n // 64)}, d

    spec = {"TM": 16, "TN": 16, "TK": 16}
    types = ("s8", "s32") if integer else ("f16", "f32")
    if shapes := [each for each in profile.matrix_combinations if (each.a, each.result) == types]:
        spec = {"TM": shapes[0].m, "TN": shapes[0].n, "TK": shapes[0].k, "local_size_x": profile.subgroup_size}
    x, y = n // spec["TN"], n // spec["TM"]
    if integer:
        return {"push": {"a": a, "w": b, "d": d, "n": n, "k": n}, "spec": spec, "groups": (x // 2, y // 2)}, d
    return {"buffers": {0: a, 1: b, 2: d}, "push": {"n": n}, "spec": spec, "groups": (x, y)}, d


def compare(kernel: str, size: int, rounds: int, repeats: int, device: int) -> str:
    source = EXAMPLES / f"{kernel}.comp"
    builds = [glslcoop.compile_file(source).spirv, glslang_build(source)]
    arguments, product = problem(kernel, size, glslcoop.list_devices()[device])
    # The kernels ignore the third dimension, so it repeats the product. A GPU may stay at idle clocks for a short one.
    arguments["groups"] += (repeats,)
    times: list[list[float]] = [[], []]
    results = []
    for turn in range(WARM_UP_ROUNDS + rounds):
        for index in (0, 1) if turn % 2 else (1, 0):
            product[:] = 0
            seconds = glslcoop.run(builds[index], device=device, **arguments).seconds
            if seconds is None:
                sys.exit("the device has no timestamps")
            times[index].append(seconds / repeats)
            if turn == 0:
                results.append(product.copy())
    if not np.array_equal(results[0], results[1]) or not product.any():
        sys.exit(f"{kernel}: the two builds give different results, or none")
    ours, theirs = (statistics.median(each[WARM_UP_ROUNDS:]) for each in times)
    spread = max(statistics.pstdev(each[WARM_UP_ROUNDS:]) for each in times) / ours
    return (
        f"ours {ours * 1e3:.3f} ms ({2 * size**3 / ours / 1e12:.3g} TOP/s), glslang's {theirs * 1e3:.3f} ms, "
        f"speed ratio {theirs / ours:.3f} (times vary by {spread:.1%})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=int, default=0, help="an index in `glslcoop devices`")
    parser.add_argument("--size", type=int, help="of each side, a multiple of 64: by default 4096, or 512 on a CPU")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--repeats", type=int, help="products in each dispatch: by default 32, or 1 on a CPU")
    options = parser.parse_args()
    profile = glslcoop.list_devices()[options.device]
    size = options.size or (512 if profile.device_type == "cpu" else 4096)
    repeats = options.repeats or (1 if profile.device_type == "cpu" else 32)
    print(f"{profile.name} ({profile.driver}), {size}×{size}×{size}, median of {options.rounds}")
    for kernel in KERNELS:
        try:
            print(f"{kernel}: {compare(kernel, size, options.rounds, repeats, options.device)}")
        except glslcoop.RunError as error:
            print(f"{kernel}: {error}")


if __name__ == "__main__":
    main()
