"""The invocations that hold a cooperative matrix between them, and the rule that they must act together.

A matrix is dealt out in row-major order, a run of consecutive elements to each invocation. So element-wise operations
need nothing special, and the others get at whole matrices by reshaping.
"""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor import arithmetic, conversions
from glslcoop.runtime.executor.faults import VARYING, Fault
from glslcoop.runtime.executor.forms import MatrixForm
from glslcoop.runtime.executor.halves import widened
from glslcoop.runtime.executor.indices import as_array
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import SIGNED, UNSIGNED, Array, DType, reinterpret, unsigned
from glslcoop.runtime.executor.watching import bare, moved
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

FEW_ELEMENTS = 1 << 10  # that take no longer to widen again than to remember
# The ordinary instructions that also take matrices: what each is called then, and the scalar that it ends with.
ELEMENT_WISE = {
    **dict.fromkeys(arithmetic.BUILDERS.keys() - {op.Select}, ("matrix operation", "")),
    **dict.fromkeys(conversions.BUILDERS, ("matrix conversion", "")),
    op.MatrixTimesScalar: ("matrix scaling", "factor"),
    op.CompositeConstruct: ("matrix constructor", "value"),
    op.CompositeConstructReplicateEXT: ("matrix constructor", "value"),
}


@dataclass(slots=True)
class Operand:
    """The matrices that a value holds for some teams, kept so that each is widened for a product only once."""

    value: weakref.ref[Array]
    leaders: Array
    matrices: Array
    picks: Array | None  # that of each team, if they share some


class Teams:
    """The subgroups or workgroups that carry out one cooperative operation. Its arrays have an axis of them first."""

    def __init__(self, machine: Machine, matrix: MatrixForm, operation: str) -> None:
        self.machine = machine
        self.scope = matrix.scope
        self.operation = operation
        self.leaders = machine.leaders(self.scope, operation)
        self.count = len(self.leaders)
        self.all_active = self.count * self.scope.lanes == machine.size

    def _active(self, value: Array) -> Array:
        teams = self.machine.by_scope(value, self.scope.lanes)
        return teams if self.all_active else teams[self.leaders // self.scope.lanes]

    def uniform(self, value: Array, operand: str) -> Array:
        """One value for each team, or one for all."""
        if len(value) == 1:
            return value
        teams = self._active(value)
        words = self._active(reinterpret(value, UNSIGNED[4], (-1,))) if value.dtype.names else teams
        if not np.count_nonzero(words != words[:, :1]):
            return teams[:, 0]
        differs = (teams != teams[:, :1]) & self._active(self.machine.mask.bits)
        if differs.any():
            team, lane = np.argwhere(differs)[0]
            problem = f"the {operand} of a {self.operation} must be the same in the whole {self.scope.name}"
            raise Fault(VARYING, self.leaders[team] + lane, f"{problem}, but differs", count=differs.any(1).sum())
        return teams[:, 0]

    def integer(self, id: int, operand: str) -> Array:
        """`uniform` of a register, as 64-bit integers."""
        machine, wide = self.machine, SIGNED[8]
        value = machine.registers[id]
        if type(value) is not tuple or not value[0].lasting:
            return self.uniform(machine.values[id], operand).astype(wide, copy=False)
        (table, offset), mask = value, machine.mask
        key = "by team", table, mask, self.scope
        by_team = machine.memo.array(key, lambda: self.uniform(table.by_lane(wide), operand).copy(), mask.lasting)
        moved_on: Array = by_team + as_array(offset, wide)
        return moved_on

    def gather(self, value: Array, matrix: MatrixForm) -> Array:
        """Rows and columns for each team."""
        if self.all_active and len(value) == self.machine.size and matrix.is_plain:
            return value.reshape(self.count, matrix.rows, matrix.columns)
        elements = self._active(value).reshape(self.count, -1)[:, : matrix.rows * matrix.columns]
        if matrix.dealing is not None:
            elements = elements[:, np.argsort(matrix.dealing)]
        return elements.reshape(-1, matrix.rows, matrix.columns)

    def note_matrices(self, value: Array, matrices: Array, picks: Array | None) -> Operand:
        operands, key = self.machine.operands, id(value)
        operands[key] = Operand(weakref.ref(value, lambda _: operands.pop(key, None)), self.leaders, matrices, picks)
        return operands[key]

    def gather_widened(self, value: Array, matrix: MatrixForm, dtype: DType) -> Array:
        """`gather`, and then `astype`."""
        if value.dtype == dtype or value.size <= FEW_ELEMENTS:
            return self.gather(value, matrix).astype(dtype, copy=False)
        operand = self.machine.operands.get(id(value))
        if operand is None or operand.leaders is not self.leaders:
            operand = self.note_matrices(value, widened(self.gather(value, matrix), dtype), None)
        matrices = widened(operand.matrices, dtype)
        if operand.picks is not None:
            matrices = operand.matrices = matrices.take(operand.picks, 0)
            operand.picks = None
        return matrices

    def spread(self, matrices: Array, matrix: MatrixForm) -> Array:
        """The inverse of `gather`."""
        elements = matrices.reshape(len(matrices), -1)
        if matrix.dealing is not None:
            elements = elements[:, matrix.dealing]
        if elements.size != self.machine.size * matrix.shape[0] or not self.all_active:
            padded = np.zeros(
                (self.machine.size // self.scope.lanes, self.scope.lanes * matrix.shape[0]), elements.dtype
            )
            padded[self.leaders // self.scope.lanes, : elements.shape[1]] = elements
            elements = padded
        return elements.reshape(self.machine.size, -1)

    def owners(self, matrix: MatrixForm) -> Array:
        """The lane that holds each element, in a row for each team."""
        slots = np.arange(matrix.rows * matrix.columns) if matrix.dealing is None else np.argsort(matrix.dealing)
        owners: Array = self.leaders[:, None] + slots // matrix.shape[0]
        return owners


def needs_team(program: Program, instruction: Instruction) -> bool:
    """Whether it is an element-wise instruction that makes a matrix."""
    return instruction.opcode in ELEMENT_WISE and isinstance(program.form(instruction.type), MatrixForm)


def as_a_team(program: Program, instruction: Instruction, step: Step) -> Step:
    """`step`, with what it needs besides if it makes a matrix."""
    if not needs_team(program, instruction):
        return step
    result = program.matrix_of(instruction.result)
    operation, scalar = ELEMENT_WISE[instruction.opcode]
    last = instruction.values[-1]
    source = program.form_of(last)
    transposes = program.declared.has(instruction.result, "CooperativeMatrixTransposeEXT")

    def checked(machine: Machine) -> None:
        teams = Teams(machine, result, operation)
        if scalar:
            teams.uniform(unsigned(bare(machine.values[last])), scalar)
        step(machine)
        if isinstance(source, MatrixForm) and (transposes or (source.use != result.use and result.dealing is not None)):
            converted = moved(lambda value: teams.gather(value, source), machine.values[instruction.result])
            if transposes:
                converted = moved(lambda value: value.swapaxes(1, 2), converted)
            machine.values[instruction.result] = moved(lambda value: teams.spread(value, result), converted)

    return checked
