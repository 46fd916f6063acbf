"""Do the counts of `costs` rank a kernel's variants as a GPU's times do?

Each kernel comes with several paddings or layouts. A variant's count is its passes through the banks plus its
transactions. A pair of variants whose times differ by over 10% is a hit if the slower one has the higher count, and
otherwise a miss. The padding that `costs` suggests for the first variant is measured too.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

import glslcoop

EXAMPLES = Path(__file__).parent.parent / "examples"
NOTICEABLE = 1.1
HEADER = """#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(constant_id = 0) const uint GAP = 0;
layout(binding = 0) readonly buffer In { float given[]; };
layout(binding = 1) writeonly buffer Out { float result[]; };
layout(push_constant) uniform Sizes { uint n; };
#define X gl_LocalInvocationID.x
#define Y gl_LocalInvocationID.y
"""
TRANSPOSE = """layout(local_size_x = 32, local_size_y = 8) in;
shared float tile[32 * (32 + GAP)];
void main() {
    uvec2 corner = gl_WorkGroupID.xy * 32;
    for (uint y = 0; y < 32; y += 8) tile[(Y + y) * (32 + GAP) + X] = given[(corner.y + Y + y) * n + corner.x + X];
    barrier();
    for (uint y = 0; y < 32; y += 8) result[(corner.x + Y + y) * n + corner.y + X] = tile[X * (32 + GAP) + Y + y];
}"""
SCALAR_PRODUCT = """layout(local_size_x = 32, local_size_y = 32) in;
shared float left[32 * 32], right[32 * (32 + GAP)];
void main() {
    uvec2 corner = gl_WorkGroupID.xy * 32;
    float sum = 0.0;
    for (uint first = 0; first < n; first += 32) {
        left[Y * 32 + X] = given[(corner.y + Y) * n + first + X];
        right[Y * (32 + GAP) + X] = given[(corner.x + Y) * n + first + X];
        barrier();
        [[unroll]] for (uint k = 0; k < 32; k++) sum += left[Y * 32 + k] * right[X * (32 + GAP) + k];
        barrier();
    }
    result[(corner.y + Y) * n + corner.x + X] = sum;
}"""
# Neighbouring invocations take elements that are 1 + GAP apart, and each element is taken once.
STRIDED_COPY = """layout(local_size_x = 256) in;
void main() {
    uint i = (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x) * 1024 + X;
    for (uint end = i + 1024; i < end; i += 256) {
        uint at = i / 1024 * 1024 + i % 1024 * (1 + GAP) % 1024 + i % 1024 * (1 + GAP) / 1024;
        result[at] = given[at] * 2.0;
    }
}"""
ACCUMULATORS = """layout(local_size_x = 128) in;
shared float stage[64 * (32 + GAP)];
void main() {
    uint block = (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x) * 1024 + gl_SubgroupID % 4 * 256;
    uint corner = gl_SubgroupID % 4 * 16 * (32 + GAP);
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
    coopMatLoad(m, given, block, 16, gl_CooperativeMatrixLayoutRowMajor);
    for (uint round = 0; round < n / 64; round++) {
        coopMatStore(m, stage, corner, 32 + GAP, gl_CooperativeMatrixLayoutRowMajor);
        barrier();
        coopMatLoad(m, stage, (corner + 16 * (32 + GAP)) % stage.length(), 32 + GAP, LAYOUT);
        barrier();
    }
    coopMatStore(m, result, block, 16, gl_CooperativeMatrixLayoutRowMajor);
}"""

Launch = tuple[glslcoop.Shader, dict[str, Any]]


@dataclass
class Case:
    name: str
    variants: list[Any]  # the first is the one to ask for advice
    launch: Callable[[Any], Launch]
    advised: Callable[[dict[str, int]], Any] | None = None  # from the gaps that are suggested, by variable


def floats(*shape: int, dtype: Any = np.float32) -> Any:
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(dtype)


def square(name: str, source: str, n: int, gaps: list[int], **defines: str) -> Case:
    shader, buffers = glslcoop.compile(HEADER + source, defines=defines), {0: floats(n, n), 1: floats(n, n)}
    arguments = {"buffers": buffers, "groups": (n // 32, n // 32), "push": {"n": n}}
    advised = None if source is STRIDED_COPY else lambda suggested: max(suggested.values())
    return Case(name, gaps, lambda gap: (shader, {**arguments, "spec": {"GAP": gap}}), advised)


def staged_product(n: int) -> Case:
    source = (EXAMPLES / "gemm_staged.comp").read_text(encoding="utf-8")
    buffers = {0: floats(n, n, dtype=np.float16), 1: floats(n, n, dtype=np.float16), 2: floats(n, n)}
    arguments = {"buffers": buffers, "groups": (n // 128, n // 128), "push": {"m": n, "n": n, "k": n}}

    def launch(gap: int) -> Launch:
        return glslcoop.compile(source.replace("CHUNKS + 1;", f"CHUNKS + {gap};")), arguments

    return Case("staged cooperative GEMM", [0, 1, 2, 3, 4], launch, lambda suggested: max(suggested.values()))


def attention(n: int, heads: int) -> Case:
    shader = glslcoop.compile_file(EXAMPLES / "attention.comp")
    buffers = {**{each: floats(heads, n, 64, dtype=np.float16) for each in range(3)}, 3: floats(heads, n, 64)}
    arguments = {"buffers": buffers, "groups": (n // 64, heads), "push": {"n": n}}

    def launch(gaps: tuple[int, ...]) -> Launch:
        return shader, {**arguments, "spec": dict(zip(("KEY_GAP", "SCORE_GAP", "WEIGHT_GAP"), gaps, strict=True))}

    variants = [(0, 0, 0), (1, 0, 0), (0, 2, 2), (2, 2, 2), (4, 2, 2), (1, 2, 0), (1, 0, 2), (1, 1, 2), (1, 2, 2)]
    names = "keys", "scores", "weights"
    return Case("attention", variants, launch, lambda suggested: tuple(suggested.get(name, 0) for name in names))


def cases(n: int) -> Iterator[Case]:
    yield square("transpose", TRANSPOSE, n, [0, 1, 2, 4, 8, 16])
    yield square("scalar GEMM", SCALAR_PRODUCT, n // 2, [0, 1, 2, 4, 8, 16])
    yield square("strided copy", STRIDED_COPY, n, [7, 0, 1, 3, 31])
    for title, layout in ("accumulators by rows", "RowMajor"), ("accumulators transposed", "ColumnMajor"):
        yield square(title, ACCUMULATORS, n, [0, 4, 8, 12, 16], LAYOUT=f"gl_CooperativeMatrixLayout{layout}")
    yield staged_product(n)
    yield attention(n, max(n // 128, 1))


def compare(case: Case, seconds: Callable[[Launch], float]) -> tuple[int, int]:
    """Prints a row for each variant, and gives the hits and the pairs."""

    def costs(variant: Any) -> glslcoop.Costs:
        shader, arguments = case.launch(variant)
        return glslcoop.costs(shader, like="nvidia-h100", sample=2, **arguments)

    counted = {variant: costs(variant) for variant in case.variants}
    gaps = {each.variable: each.padded_stride - each.stride for each in counted[case.variants[0]].paddings}
    advised = case.advised(gaps) if case.advised and gaps else None
    if advised is not None and advised not in counted:
        counted[advised] = costs(advised)
    rows = [
        (each.totals.shared_passes + each.totals.transactions, seconds(case.launch(key)))
        for key, each in counted.items()
    ]
    print(case.name)
    for (variant, result), (count, time) in zip(counted.items(), rows, strict=True):
        remarks = sorted({each.name for each in result.findings}) + ["(suggested)"] * (variant == advised)
        print(f"  {variant!s:10} {count:9,} {time * 1e6:9.1f} µs  {' '.join(remarks)}")
    pairs = [(a, b) for a, b in combinations(sorted(rows, key=lambda row: row[1]), 2) if b[1] > NOTICEABLE * a[1]]
    hits = sum(slower[0] > faster[0] for faster, slower in pairs)
    print(f"  {hits} of {len(pairs)} pairs", flush=True)
    return hits, len(pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="vulkan", help="one with 16×16×16 matrices and subgroups of 32")
    parser.add_argument("--size", type=int, default=2048, help="the side of the matrices: a multiple of 128")
    arguments = parser.parse_args()
    with glslcoop.open_device(arguments.device) as device:

        def seconds(launch: Launch) -> float:
            return glslcoop.bench(launch[0], device=device, warm_up=0.15, duration=0.05, **launch[1]).seconds

        print(device.name)
        hits, pairs = map(sum, zip(*(compare(case, seconds) for case in cases(arguments.size)), strict=True))
    print(f"{hits} of {pairs} pairs in all")


if __name__ == "__main__":
    main()
