"""Times the CPU executor on examples/gemm.comp: a 512×512×512 half-precision product in 16×16 tiles.

Usage: python tools/benchmark_executor.py [--size N] [--spirv FILE]
"""

import argparse
import time
from pathlib import Path

import numpy as np

import glslcoop

EXAMPLE = Path(__file__).parent.parent / "examples" / "gemm.comp"
TILE = 16
RUNS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=512, help=f"a multiple of {TILE}")
    parser.add_argument("--spirv", type=Path, help="another compiler's build of the example")
    arguments = parser.parse_args()
    size = arguments.size
    if size <= 0 or size % TILE:
        parser.error(f"--size must be a positive multiple of {TILE}")
    shader = arguments.spirv.read_bytes() if arguments.spirv else glslcoop.compile_file(EXAMPLE)
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, size, size)).astype(np.float16)
    expected = a.astype(np.float64) @ b.astype(np.float64)

    seconds = []
    for _ in range(RUNS):
        d = np.zeros((size, size), np.float32)
        start = time.perf_counter()
        glslcoop.run(shader, {0: a, 1: b, 2: d}, groups=(size // TILE, size // TILE), push={"n": size})
        seconds.append(time.perf_counter() - start)
        np.testing.assert_allclose(d, expected, atol=1e-3)
    print(f"{size}×{size}×{size}: median {np.median(seconds):.2f} s, slowest {max(seconds):.2f} s of {RUNS} runs")


if __name__ == "__main__":
    main()
