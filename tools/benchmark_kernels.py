"""Time the GEMM examples on a Vulkan device, beside glslang's builds of them and beside other people's kernels.

Each figure is the median that `glslcoop.bench` gives, on random inputs, after the product has been compared with
NumPy's. All kernels take turns, twice, and the two figures show how well a measurement repeats.

A peer is a SPIR-V module for D = A × Wᵀ with f16 inputs at bindings 0 and 1 and an f32 result at binding 2. --peers
names a JSON list of objects with its `name`, `file`, `spec` (by id), `groups` and `push` (32-bit words), and with
`"transposed": true` if it stores Dᵀ.
"""

from __future__ import annotations

import argparse
import json
import math
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import glslcoop

EXAMPLES = Path(__file__).parent.parent / "examples"
CHECKED_ROWS = 16


@dataclass
class Entry:
    name: str
    shader: bytes
    groups: tuple[int, ...]
    push: Any
    spec: dict[Any, int] = field(default_factory=dict)
    transposes_w: bool = True
    transposes_d: bool = False


def glslang_build(source: Path, accumulator: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "peer.spv"
        flags = ["--quiet", "--target-env", "vulkan1.3", f"-DACCUMULATOR={accumulator}"]
        subprocess.run(["glslang", *flags, str(source), "-o", str(output)], check=True)
        return output.read_bytes()


def examples(n: int, profile: glslcoop.DeviceProfile, with_glslang: bool) -> Iterator[Entry]:
    tile: dict[Any, int] = {"TM": 16, "TN": 16, "TK": 16}
    if shapes := [each for each in profile.matrix_combinations if (each.a, each.result) == ("f16", "f32")]:
        tile = {"TM": shapes[0].m, "TN": shapes[0].n, "TK": shapes[0].k}
    wide = {"BM": 256, "BK": 32, "UNROLL": 8}
    # The file, its accumulator, its constants, and the columns and rows that a workgroup makes.
    settings = [
        ("gemm", "float", tile | {"local_size_x": profile.subgroup_size}, (tile["TN"], tile["TM"])),
        ("gemm_tensor", "float", {}, (64, 64)),
        ("gemm_staged", "float", tile | {"BK": 64}, (128, 128)),
        ("gemm_staged", "float16_t", tile | {"BK": 64}, (128, 128)),
        ("gemm_matrix2", "float", {"BAND": math.gcd(n // 128, 16)}, (256, 128)),
        ("gemm_matrix2", "float", {"FIXED_K": n}, (256, 128)),
        ("gemm_matrix2", "float16_t", wide, (256, 256)),
        ("gemm_matrix2", "float16_t", wide | {"FIXED_K": n}, (256, 256)),
    ]
    for file, accumulator, spec, (columns, rows) in settings:
        source = EXAMPLES / f"{file}.comp"
        entry = Entry(
            name=f"{file}, {accumulator}{', fixed k' if 'FIXED_K' in spec else ''}",
            shader=glslcoop.compile_file(source, defines={"ACCUMULATOR": accumulator}).spirv,
            groups=(n // columns, n // rows),
            push=np.full(3, n, np.uint32),
            spec=spec,
            transposes_w=file in ("gemm_staged", "gemm_matrix2"),
        )
        yield entry
        if with_glslang:
            yield replace(entry, name=f"{entry.name}, by glslang", shader=glslang_build(source, accumulator))
    without_matrix2 = profile.replace(extensions=profile.extensions - {"VK_NV_cooperative_matrix2"})
    lowered = glslcoop.compile_file(EXAMPLES / "gemm_matrix2.comp", lower_for=without_matrix2)
    yield Entry("gemm_matrix2, float, lowered to KHR", lowered.spirv, (n // 256, n // 128), np.full(3, n, np.uint32))


def peers(path: Path) -> Iterator[Entry]:
    for each in json.loads(path.read_text()):
        yield Entry(
            name=each["name"],
            shader=(path.parent / each["file"]).read_bytes(),
            groups=tuple(each["groups"]),
            push=np.array(each["push"], np.uint32),
            spec={int(id): value for id, value in each["spec"].items()},
            transposes_d=each.get("transposed", False),
        )


def measure(device: glslcoop.Device, entries: list[Entry], n: int) -> None:
    a, w = np.random.default_rng(0).standard_normal((2, n, n), np.float32).astype(np.float16)
    rows = np.linspace(0, n - 1, CHECKED_ROWS).astype(int)
    left, right = a[rows].astype(np.float32), w.astype(np.float32)
    buffers = {0: device.array(a), 1: device.array(w), 2: device.zeros((n, n), np.float32)}
    ready = []
    for entry in entries:
        try:
            kernel = device.kernel(entry.shader, spec=entry.spec)
        except glslcoop.RunError as error:
            print(f"{entry.name}: {' '.join(str(error).splitlines()[:2])}")
            continue
        buffers[2].write(0)
        kernel(buffers, groups=entry.groups, push=entry.push)
        d = buffers[2].numpy()
        expected = left @ (right.T if entry.transposes_w else right)
        if not np.allclose((d.T if entry.transposes_d else d)[rows], expected, atol=0.05 * expected.std()):
            raise SystemExit(f"{entry.name} gives a wrong product")
        ready.append((entry, kernel))
    turns = [
        [
            glslcoop.bench(kernel, buffers, groups=entry.groups, push=entry.push, flops=2 * n**3)
            for entry, kernel in ready
        ]
        for _ in range(2)
    ]
    for (entry, _), first, second in zip(ready, *turns, strict=True):
        apart = abs(first.seconds / second.seconds - 1)
        print(f"{entry.name:45} {first.tflops:6.4g} and {second.tflops:6.4g} TFLOPS, {apart:.1%} apart")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", type=int, default=0, help="an index in `glslcoop devices`")
    parser.add_argument("--size", type=int, default=4096, help="of each side, a multiple of 1024")
    parser.add_argument("--peers", type=Path, metavar="FILE.json")
    options = parser.parse_args()
    profile, size = glslcoop.list_devices()[options.device], options.size
    print(f"{profile.name} ({profile.driver}), {size}×{size}×{size}")
    entries = list(examples(size, profile, with_glslang=bool(shutil.which("glslang"))))
    entries += peers(options.peers) if options.peers else []
    with glslcoop.open_device(profile) as device:
        measure(device, entries, size)


if __name__ == "__main__":
    main()
