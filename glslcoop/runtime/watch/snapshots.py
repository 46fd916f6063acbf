"""The watcher that copies a variable each time that invocations finish a line.

A line may take several blocks, as a one-line loop does. Lanes that have been on it are pending, and finish it when
they come to another line of the same function, or return.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.arena import Memory
from glslcoop.runtime.executor.flow import Bodies, targets_of
from glslcoop.runtime.executor.forms import Form, MatrixForm
from glslcoop.runtime.executor.grid import Triple
from glslcoop.runtime.executor.inputs import Lanes
from glslcoop.runtime.executor.machine import ANYTHING, Machine, Step
from glslcoop.runtime.executor.numerics import Array, DType, reinterpret
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.variables import Place
from glslcoop.runtime.executor.watching import Unchecked, bare
from glslcoop.runtime.lines import Lines
from glslcoop.runtime.watch.targets import Target, instructions_on, unknown_name, variable_in
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

MOST_BYTES = 1 << 28  # of all the values


@dataclass(frozen=True, kw_only=True, eq=False)
class Snapshot:
    """A variable as a subgroup, or a workgroup, has finished a line."""

    workgroup: Triple
    subgroup: int | None  # None for what the whole workgroup holds
    visits: int  # how often it has finished the line, this time included
    value: Array  # a whole matrix or shared variable, or else a row for each invocation
    active: Array  # for each invocation, whether it has finished the line now; the others' rows are zero


class Full(Exception):
    """The result has reached its bound."""


class Snapshots(Unchecked):
    def __init__(self, target: Target) -> None:
        self.target = target
        self.limit = 0  # of snapshots
        self.wanted: Collection[int] | None = None  # the numbers of the workgroups
        self.lines: Lines | None = None
        self.at_start: dict[int, Step] = {}  # by label
        self.after: dict[int, Step] = {}  # by the instruction's identity

    def _find(self, program: Program) -> Lines:
        self.program, lines = program, Lines(program.declared.module)
        self.on_line = instructions_on(program, lines, self.target)
        functions = [body for body in program.declared.functions.values() if not self.on_line.isdisjoint(map(id, body))]
        self.variables: dict[int, int] = {}  # by the label of a function's first block
        for function in functions:
            if variable := variable_in(program, lines, function, self.on_line, self.target.name):
                self.variables[next(each.result for each in function if each.opcode == op.Label)] = variable
        if not self.variables:
            raise unknown_name(program, functions, self.target)
        return lines

    def watch_function(self, program: Program, bodies: Bodies) -> None:
        lines = self.lines = self.lines or self._find(program)
        variable = self.variables.get(next(iter(bodies)))
        if variable is None:
            return
        program.variable_bits[variable] = ANYTHING  # it is read here, though the kernel may have no more use for it
        statements = {label: [each for each in body if lines.of(each)] for label, body in bodies.items()}
        finish = partial(self._finish, variable)

        def leads_to_line(label: int, seen: frozenset[int] = frozenset()) -> bool:
            if statements[label]:
                return id(statements[label][0]) in self.on_line
            return label not in seen and any(
                leads_to_line(each, seen | {label}) for each in targets_of(bodies[label][-1])
            )

        for label, body in bodies.items():
            if not leads_to_line(label):
                self.at_start[label] = finish
            if own := [each for each in statements[label] if id(each) in self.on_line]:
                targets = targets_of(body[-1])
                goes_on = own[-1] is statements[label][-1] and (len(targets) == 1 or any(map(leads_to_line, targets)))
                self.after[id(own[-1])] = partial(self._pass, variable, goes_on)

    def watch_block(self, program: Program, label: int) -> Step | None:
        return self.at_start.get(label)

    def follow_step(self, program: Program, instruction: Instruction) -> Step | None:
        return self.after.get(id(instruction))

    def begin_run(self, program: Program, memory: Memory) -> None:
        self.taken: list[Snapshot] = []
        self.bytes = 0
        self.visits: dict[tuple[Triple, int | None], int] = defaultdict(int)
        self.pending: dict[tuple[int, bool], Array] = {}  # by variable, and whether the lanes are a matrix's elements

    def begin_batch(self, machine: Machine, lanes: Lanes) -> None:
        self.lanes = lanes

    def _pass(self, variable: int, goes_on: bool, machine: Machine) -> None:
        key, active = (variable, machine.in_callback), machine.mask.bits
        self.pending[key] = self.pending[key] | active if key in self.pending else active
        if not goes_on:
            self._finish(variable, machine)

    def _finish(self, variable: int, machine: Machine) -> None:
        key = variable, machine.in_callback
        pending = self.pending.pop(key, None)
        if pending is None:
            return
        done = pending & machine.mask.bits
        if (left := pending & ~done).any():
            self.pending[key] = left
        if variable not in machine.values:
            raise RunError(f"`{self.target.name}` has no value on line {self.target.line}: it is not in scope there")
        if done.any():
            for first, is_subgroup, value, active in self._values(machine, variable, done):
                self._keep(first, is_subgroup, value, active)

    def _values(self, machine: Machine, variable: int, done: Array) -> Iterator[tuple[int, bool, Array, Array]]:
        """For each subgroup or workgroup: its first lane, which of the two it is, its value and its active lanes."""
        program, grid = self.program, machine.grid
        type = program.declared.type_of(variable)
        is_pointer = type.kind == "pointer" and not type.is_reference
        form = program.pointee(variable) if is_pointer else program.form_of(variable)
        matrix, is_shared = _matrix_in(form), is_pointer and type.storage == "Workgroup"
        scope = matrix.scope if matrix else grid.subgroup
        if is_shared:
            scope = grid.workgroup
            value = self._shared(machine, variable, form)
        else:
            value = bare(machine.values[variable])
            value = value.load(machine) if isinstance(value, Place) else value
            value = np.broadcast_to(value, (machine.size, *value.shape[1:]))
        value = value.view(_named(form))
        owners = machine.lanes if machine.owners is None else machine.owners
        for team in np.flatnonzero(np.bincount(owners[done] // scope.lanes)).tolist():
            first = team * scope.lanes
            count = min(scope.lanes, grid.invocations - first % grid.workgroup.lanes)
            members = slice(first, first + count) if machine.owners is None else owners // scope.lanes == team
            own, active = value[team if is_shared else members].copy(), done[members].copy()
            if matrix:
                own = _whole_matrices(own, matrix)
            elif not is_shared and not active.all():
                own[~active] = np.zeros((), own.dtype)
            yield first, scope.name == "subgroup", own, active

    def _shared(self, machine: Machine, variable: int, form: Form) -> Array:
        """Of each workgroup in the batch."""
        memory = machine.memory
        region, start = memory.region_at(machine.values[variable][0])
        places = region.start + start + self.program.placed(variable).byte_offsets()
        return reinterpret(memory.shared.reshape(-1, memory.shared_size)[:, places], form.dtype, form.shape)

    def _keep(self, lane: int, is_subgroup: bool, value: Array, active: Array) -> None:
        grid = self.lanes.grid
        if (
            self.wanted is not None
            and grid.order[self.lanes.first_group + lane // grid.workgroup.lanes] not in self.wanted
        ):
            return
        if len(self.taken) >= self.limit or self.bytes + value.nbytes > MOST_BYTES:
            raise Full
        workgroup = self.lanes.workgroup(lane)
        subgroup = lane % grid.workgroup.lanes // grid.subgroup.lanes if is_subgroup else None
        visits = self.visits[workgroup, subgroup] = self.visits[workgroup, subgroup] + 1
        self.taken.append(Snapshot(workgroup=workgroup, subgroup=subgroup, visits=visits, value=value, active=active))
        self.bytes += value.nbytes


def _matrix_in(form: Form) -> MatrixForm | None:
    """If it is a cooperative matrix, or an array of them."""
    while form.parts and not form.is_struct and not isinstance(form, MatrixForm):
        form = form.part(0)
    return form if isinstance(form, MatrixForm) else None


def _whole_matrices(rows: Array, matrix: MatrixForm) -> Array:
    """From what each invocation holds."""
    elements = np.moveaxis(rows, 0, -2).reshape(*rows.shape[1:-1], -1)
    return elements[..., : matrix.rows * matrix.columns].reshape(*rows.shape[1:-1], matrix.rows, matrix.columns)


def _named(form: Form) -> DType:
    """Its dtype, with the members of structs called as in the source."""
    if not form.is_struct:
        return _named(form.part(0)) if form.parts else form.dtype
    members = zip(form.declared.fields, form.parts, strict=True)
    return np.dtype(
        [(field.name or str(index), _named(part), part.shape) for index, (field, part) in enumerate(members)]
    )
