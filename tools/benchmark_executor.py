"""How fast the CPU executor is, and what its checks cost.

By default it takes, for each kernel, the least CPU time of several calls: of `run` without checks, of the default
`run`, and of `sanitize`. It does the same with ten times as many workgroups, and measures the peak of allocated memory
at both sizes.

With `--watchers`, it compares `costs` and `watch` of all workgroups with the default `run`, in the first call and in
the best later one. `watch` follows the result's first element, and then an id on the line that has stored it.

With `--against`, it compares the default `run` with that of another installation, given by its Python: the first call
of each kernel, which builds it, and the least of the later ones. Both must give the same results.
"""

import argparse
import gc
import hashlib
import json
import os
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import glslcoop

GEMM = Path(__file__).parent.parent / "examples" / "gemm.comp"
FILES = Path(__file__).parent / "executor_kernels"
HEADER = """#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { float given[]; };
layout(binding = 1) buffer Out { float result[]; };
#define T gl_LocalInvocationIndex
#define G gl_WorkGroupID.x
"""
# Each workgroup has 4,096 floats of each buffer.
KERNELS = {
    "tiled": """shared float a[256], b[256];
        void main() {
            float sum = 0.0;
            for (uint tile = 0; tile < 8; tile++) {
                a[T] = given[G * 4096 + tile * 512 + T];
                b[T] = given[G * 4096 + tile * 512 + 256 + T];
                barrier();
                for (uint k = 0; k < 16; k++) sum += a[T / 16 * 16 + k] * b[k * 16 + T % 16];
                barrier();
            }
            result[G * 256 + T] = sum;
        }""",
    "softmax": """shared float partial[32];
        void main() {
            float kept[16], sum = 0.0;
            for (uint i = 0; i < 16; i++) sum += kept[i] = exp(given[G * 4096 + i * 256 + T]);
            sum = subgroupAdd(sum);
            if (subgroupElect()) partial[gl_SubgroupID] = sum;
            barrier();
            sum = 0.0;
            for (uint i = 0; i < gl_NumSubgroups; i++) sum += partial[i];
            for (uint i = 0; i < 16; i++) result[G * 4096 + i * 256 + T] = kept[i] / sum;
        }""",
    "scan": """shared float sums[256];
        void main() {
            for (uint i = G * 4096 + T; i < G * 4096 + 1024; i += 256) {
                sums[T] = given[i];
                for (uint distance = 1; distance < 256; distance *= 2) {
                    barrier();
                    float earlier = T >= distance ? sums[T - distance] : 0.0;
                    barrier();
                    sums[T] += earlier;
                }
                result[i] = sums[T];
            }
        }""",
    "scratch": """shared float own[256];
        void main() {
            float x = given[G * 4096 + T];
            for (uint i = 0; i < 16; i++) {
                own[T] = x;
                subgroupBarrier();
                x = x * 0.5 + own[T ^ 1 + i % 7];
                subgroupBarrier();
            }
            result[G * 256 + T] = x;
        }""",
    "padded": """shared float row[256];
        void main() {
            if (T < 200) row[T] = given[G * 4096 + T];
            barrier();
            float x = row[T];
            for (uint i = 0; i < 16; i++) x = x * 0.5 + given[G * 4096 + i * 256 + T];
            if (T < 200) result[G * 256 + T] = x;
        }""",
    "in-place": """void main() {
            for (uint i = G * 4096 + T; i < G * 4096 + 4096; i += 256) result[i] = result[i] * 0.5 + given[i];
        }""",
    "histogram": """shared uint bins[256];
        void main() {
            bins[T] = 0;
            barrier();
            for (uint i = 0; i < 16; i++) atomicAdd(bins[uint(abs(given[G * 4096 + i * 256 + T]) * 255.0)], 1);
            barrier();
            result[G * 256 + T] = bins[T];
        }""",
    "stream": "void main() { result[gl_GlobalInvocationID.x] = given[gl_GlobalInvocationID.x] * 2.0 + 1.0; }",
    "loop": """void main() {
            float x = given[G * 4096 + T];
            for (uint i = 0; i < 10000; i++) x = x * 0.999 + 0.001;
            result[G * 256 + T] = x;
        }""",
    "filter": """void main() {
            float last = 0.0, earlier = 0.0;
            for (uint i = G * 524288 + T; i < G * 524288 + 524288; i += 256) {
                float next = given[i] + 0.5 * last - 0.25 * earlier;
                earlier = last;
                result[i] = last = next;
            }
        }""",
    "divergent": """void main() {
            vec2 c = vec2(given[G * 4096 + T], given[G * 4096 + 256 + T]), z = c;
            uint i = 0;
            for (; i < 200 && z.x * z.x + z.y * z.y < 4.0; i++) z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
            result[G * 256 + T] = i;
        }""",
    "stencil": """void main() {
            ivec2 centre = ivec2(gl_GlobalInvocationID.x % 512, gl_GlobalInvocationID.x / 512);
            int height = int(gl_NumWorkGroups.x) / 2;
            float sum = 0.0;
            for (int i = 0; i < 9; i++) {
                ivec2 at = centre + ivec2(i % 3, i / 3) - 1;
                if (at.x >= 0 && at.x < 512 && at.y >= 0 && at.y < height) sum += given[at.y * 512 + at.x];
            }
            result[gl_GlobalInvocationID.x] = sum / 9.0;
        }""",
    "halves": """void main() {
            f16vec2 sum = f16vec2(0.0);
            for (uint i = T; i < 4096; i += 256) sum = sum * 0.75hf + float16_t(given[G * 4096 + i]) * f16vec2(1, -2);
            result[G * 256 + T] = sum.x + sum.y;
        }""",
    "corner": "void main() { if (T < 64) result[G * 256 + T] = given[G * 4096 + T]; }",
}
NAMES = ["gemm", "registers", "attention", "gemv", *KERNELS]
# The workgroups of a kernel, and the floats in each of its arrays.
SIZES = {
    "stream": (4096, 1 << 20),
    "loop": (1, 4096),
    "filter": (1, 1 << 19),
    "divergent": (16, 16 * 4096),
    "stencil": (1024, 1 << 18),
    "corner": (1, 1 << 24),
}
USUAL_SIZE = 64, 64 * 4096
OUTLIERS = ("corner",)  # its ratio is as high as its arrays are large, so it stays out of the mean

GEMM_SIZE, TILE = 256, 16
QUERIES, KEYS, HEAD = 2048, 64, 32
ROWS, COLUMNS = 1024, 2048


def launch(name: str, scale: int = 1) -> tuple[glslcoop.Shader, dict[str, Any]]:
    random = np.random.default_rng(0)
    options: dict[str, Any]

    def floats(*shape: int) -> Any:
        return random.random(shape, np.float32) * 2 - 1

    if name == "gemm":  # more rows of the same product
        a, b = (floats(rows, GEMM_SIZE).astype(np.float16) for rows in (GEMM_SIZE * scale, GEMM_SIZE))
        shader, arrays = glslcoop.compile_file(GEMM), [a, b, np.zeros(a.shape, np.float32)]
        options = {"groups": (GEMM_SIZE // TILE, len(a) // TILE), "push": {"n": GEMM_SIZE}}
    elif name == "registers":
        shader = glslcoop.compile_file(FILES / "registers.comp")
        arrays = [floats(rows, GEMM_SIZE) for rows in (GEMM_SIZE * scale, GEMM_SIZE, GEMM_SIZE * scale)]
        options = {"groups": (GEMM_SIZE // 64, GEMM_SIZE * scale // 64), "push": {"n": GEMM_SIZE}}
    elif name == "attention":
        shader = glslcoop.compile_file(FILES / "attention.comp")
        arrays = [floats(rows, HEAD) for rows in (QUERIES * scale, KEYS, KEYS, QUERIES * scale)]
        options = {"groups": QUERIES * scale // 64, "push": {"keys": KEYS}}
    elif name == "gemv":
        blocks = random.integers(0, 1 << 16, (ROWS * scale * COLUMNS // 32, 9), np.uint16)
        blocks[:, 0] = floats(len(blocks)).astype(np.float16).view(np.uint16)
        shader, arrays = glslcoop.compile_file(FILES / "gemv.comp"), [blocks, floats(COLUMNS), floats(ROWS * scale)]
        options = {"groups": ROWS * scale, "push": {"columns": COLUMNS}}
    else:
        groups, length = SIZES.get(name, USUAL_SIZE)
        given = floats(length if name in OUTLIERS else length * scale)
        shader, arrays = glslcoop.compile(HEADER + KERNELS[name]), [given, np.zeros_like(given)]
        options = {"groups": groups * scale}
    return shader, {"buffers": dict(enumerate(arrays)), **options}


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def peak_bytes(call: Callable[[], object]) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(name: str, scale: int, runs: int) -> list[tuple[float, int]]:
    shader, arguments = launch(name, scale)
    calls: list[Callable[[], object]] = [
        partial(glslcoop.run, shader, checks=False, **arguments),
        partial(glslcoop.run, shader, strict=True, **arguments),
        partial(glslcoop.sanitize, shader, **arguments),
    ]
    times = [[seconds(call) for call in calls] for _ in range(runs)]
    return [(min(column), peak_bytes(call)) for call, column in zip(calls, zip(*times, strict=True), strict=True)]


def print_costs(names: list[str], runs: int) -> None:
    print(f"{'':10} {'unchecked':>10} {'run':>11} {'sanitize':>12}   at 10 times the size: time, memory")
    for name in names:
        small, large = (measure(name, scale, runs) for scale in (1, 10))
        costs = [f"{small[kind][0] / small[0][0]:.1f}× {large[kind][0] / large[0][0]:.1f}×" for kind in (1, 2)]
        growth = [f"{large[kind][0] / small[kind][0]:.1f}× {large[kind][1] / small[kind][1]:.1f}×" for kind in (1, 2)]
        row = f"{name:10} {small[0][0] * 1e3:7.1f} ms {costs[0]:>11} {costs[1]:>12}"
        print(f"{row}   run {growth[0]}, sanitize {growth[1]}")


def watched(name: str, runs: int) -> str:
    shader, arguments = launch(name)
    glslcoop.run(shader, checks=False, **arguments)  # so that no call has to read the module
    follow = partial(glslcoop.watch, shader, element=(len(arguments["buffers"]) - 1, 0), **arguments)
    first, later = first_and_later(partial(glslcoop.run, shader, **arguments), runs)
    times = [first_and_later(partial(glslcoop.costs, shader, sample=None, **arguments), runs)]
    times.append(first_and_later(follow, runs))
    named = glslcoop.disassemble(shader.spirv)
    at = f"{follow()[0].line}:{'gl_WorkGroupID' if 'BuiltIn WorkgroupId' in named else 'gl_GlobalInvocationID'}"
    look = partial(glslcoop.watch, shader, at=at, limit=1 << 20, **arguments)
    times.append(first_and_later(look, runs))
    ratios = "".join(f"{one / first:6.1f}× {other / later:3.1f}×" for one, other in times)
    return f"{name:10}{first * 1e3:7.1f} ms{later * 1e3:7.1f} ms{ratios}{len(look()):10,}"


def print_watchers(names: list[str], runs: int) -> None:
    watched(OUTLIERS[0], runs)  # so that imports are not timed
    print(f"{'':10}{'run: first, later':>20}{'costs':>12}{'element':>12}{'at':>12}   entries")
    for name in names:
        if name not in OUTLIERS:
            print(watched(name, runs))


def first_and_later(call: Callable[[], object], runs: int) -> tuple[float, float]:
    gc.collect()  # so that a full collection which earlier work has made due is not timed
    first, *later = (seconds(call) for _ in range(runs + 1))
    return first, min(later)


def default_runs(name: str, runs: int) -> dict[str, Any]:
    """The seconds of the first call and of the best later one, and a digest of the result."""
    idle = glslcoop.compile(HEADER + "shared float s; void main() { s = given[0]; barrier(); }")
    glslcoop.run(idle, {0: np.zeros(1, np.float32)}, checks=False)  # so that imports are not timed
    shader, arguments = launch(name)
    assert shader.debug_spirv  # nor the compiler
    first, later = first_and_later(partial(glslcoop.run, shader, strict=True, **arguments), runs)
    *_, result = arguments["buffers"].values()
    return {"first": first, "later": later, "digest": hashlib.sha256(result).hexdigest()}


def print_comparison(names: list[str], runs: int, other: str) -> None:
    """Each kernel gets a fresh process of each installation."""
    foreign = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    ratios: dict[str, list[float]] = {"first": [], "later": []}
    print(f"{'':10}{'first call: other, ours':>32}{'later calls: other, ours':>32}")
    for name in names:
        theirs, ours = (
            json.loads(subprocess.check_output([python, __file__, "--json", f"--runs={runs}", name], env=environment))
            for python, environment in ((other, foreign), (sys.executable, None))
        )
        row = f"{name:10}"
        for call, column in ratios.items():
            row += f"{theirs[call] * 1e3:9.1f} ms {ours[call] * 1e3:7.1f} ms {theirs[call] / ours[call]:7.1f}×"
            if name not in OUTLIERS:
                column.append(theirs[call] / ours[call])
        print(row if theirs["digest"] == ours["digest"] else f"{row}  THE RESULTS DIFFER", flush=True)
    if ratios["first"]:
        print(f"{'mean':10}" + "".join(f"{statistics.geometric_mean(column):31.1f}×" for column in ratios.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--against", metavar="PYTHON", help="the interpreter of another installation")
    parser.add_argument("--watchers", action="store_true", help="time `costs` and `watch`")
    parser.add_argument("--json", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=f"{', '.join(NAMES)}; by default all")
    arguments = parser.parse_args()
    names = arguments.kernels or NAMES
    if arguments.json:
        print(json.dumps(default_runs(names[0], arguments.runs)))
    elif arguments.against:
        print_comparison(names, arguments.runs, arguments.against)
    elif arguments.watchers:
        print_watchers(names, arguments.runs)
    else:
        print_costs(names, arguments.runs)


if __name__ == "__main__":
    main()
