"""Branches that only choose a value.

Compilers turn `sum == 0.0 ? 0.0 : 1.0 / sum` into a branch, and real kernels do such things to padding that they drop
later. So where both arms change nothing but the invocation's own variables, an undefined condition is not reported: it
spoils what either arm could have set, as it would spoil the result of an `OpSelect`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from glslcoop.runtime.executor.flow import targets_of
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.naming import root_of
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Marked, bare
from glslcoop.runtime.sanitizer.sites import is_private, site_of
from glslcoop.runtime.sanitizer.values.origins import Origins, byte_rows, marks_from, numbers_of
from glslcoop.runtime.sanitizer.values.variables import marks_at
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

_WITH_OTHERS = ("Group", "Subgroup", "Cooperative", "Atomic", "Control", "Memory", "Loop", "Function", "Return")


@dataclass(slots=True)
class Selection:
    branch: Instruction
    phis: list[Instruction]
    variables: list[int]  # that an arm stores to


def selections_in(program: Program, bodies: dict[int, list[Instruction]]) -> dict[int, Selection]:
    """By the label of the block where the arms meet again. `bodies` has each construct's blocks together."""
    labels, found = list(bodies), {}
    positions = {label: position for position, label in enumerate(labels)}
    for position, body in enumerate(bodies.values()):
        if [each.opcode for each in body[-2:]] == [op.SelectionMerge, op.BranchConditional]:
            merge = body[-2].values[0]
            inside = range(position + 1, positions[merge] + 1)
            variables = _stored_in(program, bodies, labels, positions, inside)
            if variables is not None and all(positions[label] in inside for label in targets_of(body[-1])):
                found[merge] = Selection(body[-1], [each for each in bodies[merge] if each.opcode == op.Phi], variables)
    return found


def _stored_in(
    program: Program, bodies: dict[int, list[Instruction]], labels: list[int], positions: dict[int, int], inside: range
) -> list[int] | None:
    """None if the blocks do anything else that lasts, or lead anywhere but to the last of them."""
    variables = set()
    for position in inside[:-1]:
        body = bodies[labels[position]]
        if any(positions[label] not in inside for label in targets_of(body[-1])) or not targets_of(body[-1]):
            return None
        for instruction in body:
            if instruction.name.startswith(_WITH_OTHERS):
                return None
            site = site_of(program, instruction)
            if site is not None and site.writes:
                root = root_of(program, site.pointer)
                if not is_private(program, site) or root.opcode not in (op.Variable, op.FunctionParameter):
                    return None
                variables.add(root.result)
    return sorted(variables)


def spoil_results(origins: Origins, program: Program, selection: Selection) -> Step:
    """The first step after the arms have met."""
    condition = selection.branch.values[0]

    note = "it has decided this branch, and what is set in it", selection.branch

    def spoil(machine: Machine) -> None:
        values = machine.values
        if type(values[condition]) is not Marked:
            return
        numbers = origins.derived(numbers_of(values[condition]) * machine.mask.bits, note)
        if not numbers.any():
            return
        for phi in selection.phis:
            value, form = values[phi.result], program.form(phi.type)
            old = value.marks if type(value) is Marked else form.zero
            values[phi.result] = Marked(bare(value), _raised(old, marks_from(numbers, form)))
        for variable in selection.variables:
            place = values[variable]
            place.mark(machine, _raised(marks_at(machine, place), marks_from(numbers, program.pointee(variable))))

    return spoil


def _raised(old: Array, new: Array) -> Array:
    rows = byte_rows(new)
    raised: Array = np.where(rows != 0, rows, byte_rows(old)).view(new.dtype).reshape(new.shape)
    return raised
