"""Runs random programs of image and texture operations on the executor and on a Vulkan device, and compares them.

Vulkan lets a device round the place and the level of detail of a lookup. So the executor also runs each lookup with
those moved by as much, and the device's result must lie among its results, to within the format's own precision.
"""

from __future__ import annotations

import copy
import sys
from typing import Any

import click
import numpy as np
from random_programs.images import CASES, LOD, OPERANDS, OPERATIONS, REFERENCE, Operation, Program, generate

import glslcoop
from glslcoop.runtime.launch.texels import Array, decode

VARIANTS = 64
TEXEL_SLACK = 2**-7  # two steps of 8 bits, the precision that desktop devices report
LOD_SLACK = 2**-3  # two steps of 4 bits, the least `mipmapPrecisionBits`
CUBE_LOD_SLACK = 0.75  # a cube's gradients lie along no axis of a face, so their lengths may be estimates
FILTER_SLACK = 2**-7


def variants(operation: Operation) -> Array:
    """The operands as they are, and then moved in many ways."""
    random, moved = np.random.default_rng(0), np.tile(operation.operands, (VARIANTS, 1))
    if not operation.is_filtered:
        return moved

    def shifts(*shape: int) -> Array:
        """Mostly to an extreme."""
        return np.clip(random.uniform(-2, 2, (VARIANTS - 1, CASES, *shape)), -1, 1)

    others, sides = moved[1:], operation.size
    if operation.is_cube:
        major = abs(others["place"][..., :3]).max(-1, keepdims=True)
        others["place"][..., :3] += shifts(3) * major * 2 * TEXEL_SLACK
    else:  # a texel of the smallest level spans the whole image
        others["place"][..., : len(sides)] += (
            shifts(len(sides)) * TEXEL_SLACK / sides * 2 ** random.integers(0, 3, (VARIANTS - 1, CASES, 1))
        )
    others["scalars"][..., LOD] += shifts() * LOD_SLACK
    others["scalars"][..., REFERENCE] += shifts() * 2**-15
    scale = 2 ** (
        np.linspace(-1, 1, VARIANTS - 1)[:, None, None] * (CUBE_LOD_SLACK if operation.is_cube else LOD_SLACK)
    )
    others["dx"] *= scale
    others["dy"] *= scale
    return moved


def precision(operation: Operation) -> float:
    """Of a result, or of a stored texel. The values lie between -1.2 and 1.2."""
    format = operation.format
    if format.numeric != "float":
        return 0
    steps = {"srgb": 2**-6, "ufloat": 2**-5, "sfloat": 2**-10 if format.bits[0] == 16 else 0}
    step = steps.get(format.encoding, 1 / ((1 << (min(format.bits) - (format.encoding == "snorm"))) - 1))
    if operation.written is not None:  # it may be rounded either way
        return step + 1e-6
    return (
        (FILTER_SLACK if operation.is_filtered else 0) + min(step, 2**-6 if format.encoding == "srgb" else 2**-8) + 1e-6
    )


def results_on(device: glslcoop.Device, shader: glslcoop.Shader, program: Program, operands: Array) -> Array:
    results = np.zeros((*operands.shape, 4), np.float32)
    buffers = {0: operands.view(np.uint8), 1: results, **program.resources}
    options: dict[str, Any] = {"device": device, "robust": True, "checks": False}
    if program.stage == "frag":
        glslcoop.draw(shader, buffers, size=(2 * CASES, 2 * len(operands)), **options)
    else:
        glslcoop.run(shader, buffers, groups=len(operands), **options)
    return results


def differences(seed: int, device: glslcoop.Device, cpu: glslcoop.Device) -> list[str]:
    program = generate(seed)
    shader = glslcoop.compile(program.source, stage=program.stage)
    operands = np.zeros((VARIANTS, CASES, OPERATIONS), OPERANDS)
    for index, operation in enumerate(program.operations):
        operands[:, :, index] = variants(operation)
    theirs, ours = copy.deepcopy(program), copy.deepcopy(program)
    found = results_on(device, shader, theirs, operands[:1])[0]
    exact = results_on(cpu, shader, ours, operands[:1])[0]
    nearby = results_on(cpu, shader, program, operands)
    problems = []
    for index, (one, other) in enumerate(zip(ours.operations, theirs.operations, strict=True)):
        expected, got, allowed = exact[:, index], found[:, index], nearby[:, :, index]
        if one.written is not None and other.written is not None:
            texels = (each.view(np.uint8).reshape(-1, one.format.size) for each in (one.written, other.written))
            expected, got = (decode(one.format, each).astype(np.float64) for each in texels)
            allowed = expected[None]
        slack = precision(one)
        wrong = ~((got >= allowed.min(0) - slack) & (got <= allowed.max(0) + slack)).all(1)
        if wrong.any():
            at = int(wrong.argmax())
            problems.append(
                f"seed {seed}: {one.text} on {one.format}: {wrong.sum()} of {len(wrong)} differ; "
                f"case {at} is {got[at]} on the device, and {expected[at]} on the executor"
            )
    return problems


@click.command(help=__doc__)
@click.option("--count", default=100, show_default=True, help="Programs to run.")
@click.option("--seed", default=0, show_default=True, help="Of the first program.")
@click.option("--device", default="vulkan", show_default=True)
@click.option("--show", is_flag=True, help="Print the first program, and run nothing.")
def main(count: int, seed: int, device: str, show: bool) -> None:
    if show:
        click.echo(generate(seed).source)
        return
    differing = 0
    with glslcoop.open_device(device) as real, glslcoop.open_device("cpu") as cpu:
        for number in range(seed, seed + count):
            try:
                problems = differences(number, real, cpu)
            except glslcoop.RunError as error:
                problems = [f"seed {number}: {error}"]
            differing += bool(problems)
            for problem in problems:
                click.echo(problem)
        click.echo(f"{count - differing} of {count} programs agree on {real.name}")
    sys.exit(differing > 0)


if __name__ == "__main__":
    main()
