"""Branches that only choose a value.

Compilers turn `sum == 0.0 ? 0.0 : 1.0 / sum` into a branch, and real kernels do such things to padding that they drop
later. So where both arms change nothing but the invocation's own variables, an undefined condition is not reported: it
spoils what either arm could have set, as it would spoil the result of an `OpSelect`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from glslcoop.runtime.executor.flow import Bodies, targets_of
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


class Selections:
    """A branch is studied only once its condition has marks."""

    def __init__(self, origins: Origins) -> None:
        self.origins = origins
        self.headers: dict[int, tuple[int, Bodies]] = {}  # by the label where the arms meet: theirs, and its function
        self.merges: dict[int, int] = {}  # those labels, by the identity of the branch
        self.studied: dict[int, Selection | None] = {}

    def watch_function(self, bodies: Bodies) -> None:
        for label, body in bodies.items():
            if body[-1].opcode == op.BranchConditional and len(body) > 1 and body[-2].opcode == op.SelectionMerge:
                merge = self.merges[id(body[-1])] = body[-2].operands[0].value
                self.headers[merge] = label, bodies

    def _selection(self, program: Program, merge: int) -> Selection | None:
        if merge not in self.studied:
            self.studied[merge] = _selection(program, merge, *self.headers[merge])
        return self.studied[merge]

    def only_chooses(self, program: Program, branch: Instruction) -> bool:
        return id(branch) in self.merges and self._selection(program, self.merges[id(branch)]) is not None

    def watch_block(self, program: Program, label: int) -> Step | None:
        """The first step after the arms have met."""
        if label not in self.headers:
            return None
        header, bodies = self.headers[label]
        condition = bodies[header][-1].operands[0].value

        def spoil(machine: Machine) -> None:
            if type(machine.registers[condition]) is Marked and (selection := self._selection(program, label)):
                _spoil_results(self.origins, program, selection, machine)

        return spoil


def _selection(program: Program, merge: int, header: int, bodies: Bodies) -> Selection | None:
    """`bodies` has each construct's blocks together."""
    labels, branch = list(bodies), bodies[header][-1]
    positions = {label: position for position, label in enumerate(labels)}
    inside = range(positions[header] + 1, positions[merge] + 1)
    variables = _stored_in(program, bodies, labels, positions, inside)
    if variables is None or not all(positions[label] in inside for label in targets_of(branch)):
        return None
    return Selection(branch, [each for each in bodies[merge] if each.opcode == op.Phi], variables)


def _stored_in(
    program: Program, bodies: Bodies, labels: list[int], positions: dict[int, int], inside: range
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


def _spoil_results(origins: Origins, program: Program, selection: Selection, machine: Machine) -> None:
    values, note = machine.values, ("it has decided this branch, and what is set in it", selection.branch)
    numbers = origins.derived(numbers_of(values[selection.branch.values[0]]) * machine.mask.bits, note)
    if not numbers.any():
        return
    for phi in selection.phis:
        value, form = values[phi.result], program.form(phi.type)
        old = value.marks if type(value) is Marked else form.zero
        values[phi.result] = Marked(bare(value), _raised(old, marks_from(numbers, form)))
    for variable in selection.variables:
        place = values[variable]
        place.mark(machine, _raised(marks_at(machine, place), marks_from(numbers, program.pointee(variable))))


def _raised(old: Array, new: Array) -> Array:
    rows = byte_rows(new)
    raised: Array = np.where(rows != 0, rows, byte_rows(old)).view(new.dtype).reshape(new.shape)
    return raised
