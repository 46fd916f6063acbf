"""The watcher that copies a variable each time that invocations finish a line.

A line may take several blocks, as a one-line loop does. Lanes that have been on it are pending, and finish it when
they come to another line of the same function, or return.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.arena import Memory
from glslcoop.runtime.executor.flow import Bodies, targets_of
from glslcoop.runtime.executor.forms import Form, MatrixForm
from glslcoop.runtime.executor.grid import Grid, Scope, Triple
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
Rows = Array | list[Array]  # a list if their lengths may differ


class _Group(NamedTuple):
    """The snapshots that are taken at once. The arrays have a row for each."""

    grid: Grid
    scope: Scope
    firsts: Array  # their first lanes, counted through the whole run
    visits: Array
    values: Rows
    actives: Rows


class Snapshot:
    """A variable as a subgroup, or a workgroup, has finished a line."""

    __slots__ = ("_group", "_row")  # there may be many, and making one must cost less than running its subgroup

    def __init__(self, group: _Group, row: int) -> None:
        self._group = group
        self._row = row

    def __repr__(self) -> str:
        names = "workgroup", "subgroup", "visits", "value", "active"
        return f"Snapshot({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    @property
    def workgroup(self) -> Triple:
        grid = self._group.grid
        return grid.workgroup_at(self._group.firsts[self._row] // grid.workgroup.lanes)

    @property
    def subgroup(self) -> int | None:
        """None for what the whole workgroup holds."""
        grid, scope, firsts, *_ = self._group
        return int(firsts[self._row]) % grid.workgroup.lanes // scope.lanes if scope.name == "subgroup" else None

    @property
    def visits(self) -> int:
        """How often it has finished the line, this time included."""
        return int(self._group.visits[self._row])

    @property
    def value(self) -> Array:
        """A whole matrix or shared variable, or else a row for each invocation."""
        return self._group.values[self._row]

    @property
    def active(self) -> Array:
        """For each invocation, whether it has finished the line now; the others' rows are zero."""
        return self._group.actives[self._row]


class Full(Exception):
    """The result has reached its bound."""


class Snapshots(Unchecked):
    def __init__(self, target: Target) -> None:
        self.target = target
        self.limit = 0  # of snapshots
        self.wanted: Sequence[int] | None = None  # the numbers of the workgroups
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
        self.groups: list[_Group] = []
        self.count = 0
        self.bytes = 0
        self.pending: dict[tuple[int, bool], Array] = {}  # by variable, and whether the lanes are a matrix's elements

    def begin_batch(self, machine: Machine, lanes: Lanes) -> None:
        self.lanes, self.visits = lanes, np.zeros(machine.size, int)  # at the first lane of each subgroup or workgroup
        numbers = lanes.grid.numbers(lanes.first_group, lanes.groups)
        self.is_wanted = np.full(lanes.groups, True) if self.wanted is None else np.isin(numbers, self.wanted)

    def result(self) -> list[Snapshot]:
        """In order of workgroup, subgroup and visit. It keeps none of them."""
        groups, self.groups = self.groups, []
        if not groups:
            return []
        taken = [Snapshot(group, row) for group in groups for row in range(len(group.firsts))]
        order = np.argsort(np.concatenate([each.firsts for each in groups]), kind="stable")
        return [taken[at] for at in order.tolist()]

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
            self._take(machine, variable, done)

    def _take(self, machine: Machine, variable: int, done: Array) -> None:
        """A snapshot for each subgroup or workgroup that has some of the lanes."""
        program, grid = self.program, machine.grid
        type = program.declared.type_of(variable)
        is_pointer = type.kind == "pointer" and not type.is_reference
        form = program.pointee(variable) if is_pointer else program.form_of(variable)
        matrix, is_shared = _matrix_in(form), is_pointer and type.storage == "Workgroup"
        scope = matrix.scope if matrix else grid.subgroup
        scope = grid.workgroup if is_shared else scope
        if machine.owners is None:
            teams = np.flatnonzero(machine.by_scope(done, scope.lanes).any(1))
        else:
            teams = np.unique(machine.owners[done] // scope.lanes)
        teams = teams[self.is_wanted[teams * scope.lanes // grid.workgroup.lanes]]
        if not len(teams):
            return
        if is_shared:
            values: Rows = self._shared(machine, variable, form).view(_named(form))[teams]
        else:
            value = bare(machine.values[variable])
            value = value.load(machine) if isinstance(value, Place) else value
            value = np.broadcast_to(value, (machine.size, *value.shape[1:])).view(_named(form))
            if matrix:
                values = _whole_matrices(machine.by_scope(value, scope.lanes)[teams], matrix)
            else:
                if not done.all():
                    value = value.copy()
                    value[~done] = np.zeros((), value.dtype)
                values = _by_team(machine, value, scope, teams)
        self._keep(scope, teams * scope.lanes, values, _by_team(machine, done, scope, teams))

    def _shared(self, machine: Machine, variable: int, form: Form) -> Array:
        """Of each workgroup in the batch."""
        memory = machine.memory
        region, start = memory.region_at(machine.values[variable][0])
        places = region.start + start + self.program.placed(variable).byte_offsets()
        return reinterpret(memory.shared.reshape(-1, memory.shared_size)[:, places], form.dtype, form.shape)

    def _keep(self, scope: Scope, firsts: Array, values: Rows, actives: Rows) -> None:
        size = values[0].nbytes
        room, grid = min(self.limit - self.count, (MOST_BYTES - self.bytes) // size), self.lanes.grid
        firsts = firsts[:room]
        self.visits[firsts] += 1
        in_run = self.lanes.first_group * grid.workgroup.lanes + firsts
        self.groups.append(_Group(grid, scope, in_run, self.visits[firsts], values, actives))
        self.count += len(firsts)
        self.bytes += len(firsts) * size
        if room < len(values):
            raise Full


def _by_team(machine: Machine, value: Array, scope: Scope, teams: Array) -> Rows:
    """Copies of the rows of their invocations; in a function that a matrix operation calls, of their elements."""
    if machine.owners is not None:
        return [value[machine.owners // scope.lanes == team] for team in teams]
    grid, rows = machine.grid, machine.by_scope(value, scope.lanes)[teams]
    if grid.invocations == grid.workgroup.lanes:
        return rows
    counts = grid.invocations - teams * scope.lanes % grid.workgroup.lanes
    return [row[:count] for row, count in zip(rows, counts.tolist(), strict=True)]


def _matrix_in(form: Form) -> MatrixForm | None:
    """If it is a cooperative matrix, or an array of them."""
    while form.parts and not form.is_struct and not isinstance(form, MatrixForm):
        form = form.part(0)
    return form if isinstance(form, MatrixForm) else None


def _whole_matrices(rows: Array, matrix: MatrixForm) -> Array:
    """From what each invocation of each team holds."""
    elements = np.moveaxis(rows, 1, -2)
    outer = elements.shape[:-2]
    elements = elements.reshape(*outer, matrix.scope.lanes * matrix.shape[0])
    return elements[..., : matrix.rows * matrix.columns].reshape(*outer, matrix.rows, matrix.columns)


def _named(form: Form) -> DType:
    """Its dtype, with the members of structs called as in the source."""
    if not form.is_struct:
        return _named(form.part(0)) if form.parts else form.dtype
    members = zip(form.declared.fields, form.parts, strict=True)
    return np.dtype(
        [(field.name or str(index), _named(part), part.shape) for index, (field, part) in enumerate(members)]
    )
