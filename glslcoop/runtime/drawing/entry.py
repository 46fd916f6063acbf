"""`draw`: a fragment shader over a rectangle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from glslcoop.runtime.drawing.interface import with_buffers
from glslcoop.runtime.drawing.varyings import Varying, input_arrays, varyings
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.bindings import by_key, slots_of
from glslcoop.runtime.host.specialized import (
    STEP_LIMIT,
    Settings,
    binaries_of,
    lowered_for,
    read_module,
    require_dict,
    require_stage,
)
from glslcoop.runtime.launch.texels import Array
from glslcoop.runtime.launch.value import TILE
from glslcoop.runtime.resident import Device, DeviceChoice, opened
from glslcoop.runtime.resident.device import load_kernel
from glslcoop.runtime.resident.kernels import run_once, warn

if TYPE_CHECKING:
    from glslcoop.api import Shader

LONGEST_SIDE = 1 << 14  # so that an index into an output fits 32 bits


def draw(
    shader: Shader | bytes,
    buffers: Mapping[Any, Any] | None = None,
    *,
    size: Sequence[int],
    inputs: Mapping[Any, Any] | None = None,
    spec: Mapping[Any, Any] | None = None,
    push: Mapping[Any, Any] | bytes | None = None,
    device: Device | DeviceChoice = "cpu",
    subgroup_size: int | None = None,
    step_limit: int = STEP_LIMIT,
    checks: bool = True,
    strict: bool = False,
    lower: bool = False,
    robust: bool = False,
) -> dict[Any, Array]:
    """Run a fragment shader once for each pixel. Gives its outputs by name, each of shape (height, width, channels).

    size: the width and the height.
    inputs: by name or location, each a constant or an array of shape (height, width, ...). If the shader has only one
        `vec2`, that defaults to the pixel's position, from 0 to 1.

    The other arguments are those of `run`. A pixel that is discarded is zero.
    """
    settings = Settings(
        spec=spec,
        subgroup_size=subgroup_size,
        step_limit=step_limit,
        checks=checks,
        strict=strict,
        robust=robust,
        pixels=pixel_counts(size),
    )
    with opened(device) as where:
        if lower and where.profile:
            shader = lowered_for(where.profile, shader, settings)
        picture = Picture.of(shader, buffers, inputs, settings)
        _, findings = run_once(load_kernel(where, picture.binary, settings), picture.buffers, picture.groups, push)
    warn(findings)
    return {each.keys[0]: array.astype(each.dtype, copy=False) for each, array in picture.outputs.items()}


def pixel_counts(size: Any) -> tuple[int, int]:
    sides = list(size) if np.iterable(size) else []
    if len(sides) != 2 or not all(isinstance(side, int | np.integer) and 0 < side <= LONGEST_SIDE for side in sides):
        raise RunError(f"`size` must be a width and a height, each from 1 to {LONGEST_SIDE:,}, not {size!r}")
    return int(sides[0]), int(sides[1])


@dataclass
class Picture:
    """A fragment shader and its arguments, as a kernel takes them."""

    binary: bytes
    buffers: dict[Any, Any]  # the caller's, then the inputs and the outputs
    groups: tuple[int, int]
    outputs: dict[Varying, Array]

    @staticmethod
    def of(shader: Shader | bytes, buffers: Any, inputs: Any, settings: Settings) -> Picture:
        require_dict("buffers", buffers)
        require_dict("inputs", inputs)
        assert settings.pixels
        width, height = size = settings.pixels
        binary = binaries_of(shader, "`draw`")[1]
        declared, reflection = read_module(binary, settings.spec)
        require_stage(reflection, "Fragment")
        slots = slots_of(reflection)
        outputs = {
            each: np.zeros((height, width, *(each.shape or (1,))), each.stored) for each in varyings(declared, "Output")
        }
        arrays = input_arrays(varyings(declared, "Input"), inputs or {}, size) | outputs
        first = max((binding + 1 for set, binding in slots if set == 0), default=0)
        bound = by_key(slots, buffers or {}) | {(0, at): each for at, each in enumerate(arrays.values(), first)}
        groups = -(-width // TILE), -(-height // TILE)
        return Picture(with_buffers(binary, declared, arrays, size, first), bound, groups, outputs)
