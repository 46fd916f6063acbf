"""What the source calls a place in memory."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.access import CHAINS, Placed, points_to_handle
from glslcoop.runtime.executor.arena import Region
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.types import ARRAYS

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program


_DERIVING = (*CHAINS, op.CopyObject, op.SampledImage, op.Image, op.ImageTexelPointer)


def _is_handle(program: Program, load: Instruction) -> bool:
    return points_to_handle(program, load.values[0])


def root_of(program: Program, pointer: int) -> Instruction:
    """The variable, parameter or other instruction at which the chain of a pointer, or of an image, begins."""
    definition = program.definitions[pointer]
    while definition.opcode in _DERIVING or (definition.opcode == op.Load and _is_handle(program, definition)):
        definition = program.definitions[definition.values[0]]
    return definition


def element_name(program: Program, region: Region, offset: int) -> str:
    """The scalar or vector at a byte of a region, as the source spells it."""
    fallback = f"byte {offset} of {region.name}"
    if region.texels:
        format, shape = region.texels
        layer, z, y, x, _ = np.unravel_index(offset // format.size, shape)
        place = [x, y, *([z] if shape[1] > 1 else []), *([layer] if shape[0] > 1 else [])]
        return f"texel ({', '.join(map(str, place if math.prod(shape[:3]) > 1 else place[:1]))}) of {region.name}"
    if not region.variable:
        return fallback
    variable = program.declared.variables[region.variable]
    placed, path = Placed(variable.type), variable.name
    if region.variable in program.descriptor_counts:
        return fallback
    while placed.type.fields or placed.type.kind in ARRAYS:
        if placed.type.fields:
            members = zip(placed.members(), placed.type.fields, strict=True)
            before = [(start, member, each.name) for (start, member), each in members if start <= offset]
            if not before:
                return fallback
            start, placed, name = max(before, key=lambda each: each[0])
            offset, path = offset - start, f"{path}.{name}" if path else name
        else:
            index, offset = divmod(offset, placed.step)
            placed, path = placed.element, f"{path}[{index}]"
    if not path[:1].isidentifier() or path.endswith("."):  # the module has no names
        return fallback
    return f"shared `{path}`" if region.shared else f"`{path}`"
