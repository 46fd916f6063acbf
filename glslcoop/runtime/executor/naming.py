"""What the source calls a place in memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

from glslcoop.runtime.executor.access import CHAINS, Placed
from glslcoop.runtime.executor.arena import Region
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.types import ARRAYS

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program


def root_of(program: Program, pointer: int) -> Instruction:
    """The variable, parameter or other instruction at which a pointer's chain begins."""
    definition = program.definitions[pointer]
    while definition.opcode in CHAINS or definition.opcode == op.CopyObject:
        definition = program.definitions[definition.values[0]]
    return definition


def element_name(program: Program, region: Region, offset: int) -> str:
    """The scalar or vector at a byte of a region, as the source spells it."""
    fallback = f"byte {offset} of {region.name}"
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
