"""Operands that must be the same in a whole subgroup, though the executor has a meaning for them when they are not."""

from __future__ import annotations

import numpy as np

from glslcoop.runtime.executor import subgroups
from glslcoop.runtime.executor.access import CHAINS
from glslcoop.runtime.executor.faults import VARYING
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import bare
from glslcoop.runtime.sanitizer.findings import Finding
from glslcoop.runtime.sanitizer.values.origins import Origins
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.types import ARRAYS

QUAD = 4
_SHUFFLE = "`subgroupShuffle` takes an id for each invocation"
# The operand's position, what it is called, and the cure.
_UNIFORM_OPERANDS = {
    op.GroupNonUniformBroadcast: (2, "the id of a broadcast", _SHUFFLE),
    op.SubgroupReadInvocationKHR: (1, "the id of a broadcast", _SHUFFLE),
    op.GroupNonUniformQuadBroadcast: (2, "the index of a quad broadcast", _SHUFFLE),
    op.GroupNonUniformRotateKHR: (2, "the distance of a rotation", _SHUFFLE),
    op.GroupNonUniformInverseBallot: (1, "the operand of an inverse ballot", "use `subgroupBallotBitExtract`"),
}
_DESCRIPTOR_STORAGE = ("StorageBuffer", "Uniform", "UniformConstant")


def watch_varying(origins: Origins, program: Program, instruction: Instruction, step: Step) -> Step:
    if instruction.opcode in _UNIFORM_OPERANDS:
        position, noun, help = _UNIFORM_OPERANDS[instruction.opcode]
    elif instruction.opcode in CHAINS and picks_uniform_descriptor(program, instruction):
        position, noun, help = 1, "the index of a descriptor", "write it as `nonuniformEXT(index)`"
    else:
        return step
    operand, in_quad = instruction.values[position], instruction.opcode == op.GroupNonUniformQuadBroadcast
    if operand in program.declared.constants:
        return step
    message = f"{noun} must be the same in the whole {'quad' if in_quad else 'subgroup'}, but differs"

    def checked(machine: Machine) -> None:
        step(machine)
        value = bare(machine.values[operand])
        if len(value) == 1 or machine.in_callback:
            return
        cluster = QUAD if in_quad else subgroups.BALLOT_BITS
        greatest = subgroups.combine_lanes(machine, value, np.fmax, subgroups.REDUCE, cluster)
        differs = (value != greatest).reshape(machine.size, -1).any(1) & machine.mask.bits
        if differs.any():
            origins.count(machine, Finding(VARYING, message, [instruction], help=help), differs)

    return checked


def picks_uniform_descriptor(program: Program, chain: Instruction) -> bool:
    """Compilers differ in where they put `NonUniform`, so it counts on the index too."""
    declared, (base, *path) = program.declared, chain.values
    variable = declared.variables.get(base)
    if variable is None or variable.storage not in _DESCRIPTOR_STORAGE or variable.type.kind not in ARRAYS:
        return False
    return bool(path) and not any(declared.has(id, "NonUniform") for id in (chain.result, path[0]))
