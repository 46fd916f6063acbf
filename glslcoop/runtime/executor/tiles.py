"""Loads and stores of cooperative matrices."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.arena import Region
from glslcoop.runtime.executor.faults import INVALID, Fault, Unsupported
from glslcoop.runtime.executor.forms import MatrixForm
from glslcoop.runtime.executor.halves import MANY
from glslcoop.runtime.executor.indices import as_integer
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import SIGNED, Array, extremes
from glslcoop.runtime.executor.patterns import Views
from glslcoop.runtime.executor.steps import Builder, stateful, values_of
from glslcoop.runtime.executor.teams import Teams
from glslcoop.runtime.executor.watching import Access
from glslcoop.spec import op
from glslcoop.spec.cooperative import COLUMN_MAJOR, ROW_MAJOR, tile_alignment
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

ROW_BLOCKED, COLUMN_BLOCKED = values_of(
    "CooperativeMatrixLayout", "RowBlockedInterleavedARM ColumnBlockedInterleavedARM"
)


def _blocked_order(matrix: MatrixForm, layout: int, interleave: int) -> Array:
    """Where each byte of the row-major matrix lies in an ARM layout: blocks of 4 rows by 16 bytes, mixed by words."""
    row, byte = np.indices((matrix.rows, matrix.columns * matrix.dtype.itemsize))
    down, across = -(-row.shape[0] // 4), -(-row.shape[1] // 16)
    block = row // 4 * across + byte // 16 if layout == ROW_BLOCKED else byte // 16 * down + row // 4
    word = row % 4 * 4 + byte % 16 // 4
    order: Array = ((block // interleave * 16 + word) * interleave + block % interleave) * 4 + byte % 4
    return order


class _Lines:
    """Where the lines of each team's matrix lie, in bytes from the lowest. Loops use the same ones again and again."""

    def __init__(self, teams: Teams, starts: Array, step: int, count: int, shared_size: int) -> None:
        self.low, high = extremes(starts)
        self.span = high - self.low + step * (count - 1)
        self.bits = int(np.bitwise_or.reduce(starts - self.low)) | step  # its lowest divides all the distances
        self.starts = np.broadcast_to(starts - self.low + teams.machine.slots[teams.leaders] * shared_size, teams.count)
        self.distances = self.starts[:, None] + step * np.arange(count, dtype=np.int64)

    @cached_property
    def different(self) -> tuple[Array, Array] | None:
        """If most teams share their matrix with others: a team for each matrix, and the matrix of each team."""
        _, teams, matrices = np.unique(self.starts, return_index=True, return_inverse=True)
        return (teams, matrices) if 2 * len(teams) <= len(matrices) else None


class _Tile:
    """Where a load or store finds a matrix."""

    def __init__(self, program: Program, instruction: Instruction, stores: bool) -> None:
        ids = [operand.value for operand in instruction.operands[: 3 + stores] if operand.kind == "IdRef"]
        self.stores, self.robust = stores, program.robust
        self.access = "matrix store" if stores else "matrix load"
        self.pointer = ids.pop(0)
        self.object = ids.pop(0) if stores else 0
        self.matrix = program.matrix_of(self.object or instruction.result)
        layout, self.stride = reversed(ids) if self.matrix.declared.kind == "coopmat_nv" else (*ids, 0)[:2]
        self.layout = program.integer(layout)
        self.unit = program.pointee(self.pointer).size
        self.lines, self.length = self.matrix.rows, self.matrix.columns
        self.size = (self.matrix.rows if self.layout == COLUMN_MAJOR else self.length) * self.matrix.dtype.itemsize
        self.alignment = tile_alignment(self.size)
        self.is_shared = program.declared.type_of(self.pointer).storage == "Workgroup"
        self.order = None
        if self.layout == COLUMN_MAJOR:
            self.lines, self.length = self.length, self.lines
        elif self.layout in (ROW_BLOCKED, COLUMN_BLOCKED):
            self.order = _blocked_order(self.matrix, self.layout, max(program.integer(self.stride), 1))
        elif self.layout != ROW_MAJOR:
            raise Unsupported(f"the matrix layout {self.layout}")

    def find(self, teams: Teams) -> tuple[Region, _Lines, int] | None:
        """With the lowest byte. The quick way, for addresses that follow from ids and give no cause for complaint."""
        machine, memory = teams.machine, teams.machine.memory
        address, stride = as_integer(machine.registers[self.pointer]), as_integer(machine.registers[self.stride])
        table, offset = address if type(address) is tuple else (None, address)
        if self.order is not None or type(offset) is not int or (table and not table.lasting):
            return None
        if type(stride) is not int or not self.stores <= stride < 1 << 31:
            return None
        step, shared_size = stride * self.unit, memory.shared_size * self.is_shared
        key = _Lines, table, machine.mask, teams.scope, step, self.lines, shared_size
        lines: _Lines | None = machine.memo.get(key)
        if lines is None:
            starts = teams.uniform(table.by_lane(SIGNED[8]), "position") if table else np.zeros(1, np.int64)
            lines = _Lines(teams, starts, step, self.lines, shared_size)
            machine.memo.keep(key, lines, lines.distances.nbytes + machine.mask.held_bytes, machine.mask.lasting)
        region, low = memory.region_from(offset + lines.low)
        if region is None or low + lines.span + self.size > region.size or (low | lines.bits) & (self.alignment - 1):
            return None
        return region, lines, low

    def reach(self, teams: Teams, region: Region, lines: _Lines, low: int) -> Array:
        """`locate` for what `find` gave."""
        index: Array = lines.distances + (region.start + low)
        high = low + lines.span + self.size
        access = Access(teams.machine, teams.leaders, region, index, self.size, None, low, high, self.stores, lines)
        teams.machine.memory.begin(access, self.access)
        return index

    def locate(self, teams: Teams) -> Array:
        """The arena index of each line, or else of each element (at a robust buffer's end) or byte (ARM)."""
        machine, lanes, size, alignment = teams.machine, teams.leaders, self.size, self.alignment
        address = teams.integer(self.pointer, "position")
        machine.memory.require_aligned(lanes, address, alignment, self.access)
        if self.order is not None:
            size, used = int(self.order.max()) + 1, self.order.ravel()
            index = machine.memory.locate(machine, lanes, address, size, self.access, self.stores, used)
            return index[:, None, None] + self.order
        step = teams.integer(self.stride, "stride") * self.unit if self.stride else np.zeros(1, np.int64)
        machine.memory.require_aligned_stride(lanes, step, alignment, self.access)
        if self.stores and not step.all():
            raise Fault(INVALID, lanes[(step == 0).argmax()], "a matrix store needs a stride greater than 0")
        lines = address[:, None] + step[:, None] * np.arange(self.lines)
        if self.robust and (machine.memory.sizes(lines) < size).any():  # a line may lie only partly outside
            size = self.matrix.dtype.itemsize
            lines = lines[..., None] + np.arange(self.length) * size
        return machine.memory.locate(machine, lanes, lines, size, self.access, self.stores)

    def load(self, machine: Machine) -> Array:
        teams, memory = Teams(machine, self.matrix, self.access), machine.memory
        found = self.find(teams)
        if found is None:
            index = self.locate(teams)
            if self.order is not None:
                return teams.spread(memory.arena[index].view(self.matrix.dtype), self.matrix)
            return teams.spread(self._read(memory.views, index), self.matrix)
        region, lines, low = found
        if region.direct is None:
            views, index = memory.views, self.reach(teams, *found)
        else:
            views, index = region.direct, lines.distances + low
        if index.size * self.length <= MANY or lines.different is None:
            return teams.spread(self._read(views, index), self.matrix)
        chosen, picks = lines.different
        different = np.ascontiguousarray(self._read(views, index[chosen]))
        value = teams.spread(different.take(picks, 0), self.matrix)
        teams.note_matrices(value, different, picks)
        return value

    def _read(self, views: Views, index: Array) -> Array:
        run = self.length if index.ndim == 2 else 1
        lines = views.read(index, self.matrix.dtype, run).reshape(-1, self.lines, self.length)
        return lines.swapaxes(1, 2) if self.layout == COLUMN_MAJOR else lines

    def store(self, machine: Machine, value: Array) -> None:
        teams = Teams(machine, self.matrix, self.access)
        found = self.find(teams)
        index, lines = self.reach(teams, *found) if found else self.locate(teams), teams.gather(value, self.matrix)
        if self.order is not None:
            lines = np.ascontiguousarray(lines).view(np.uint8)
        elif self.layout == COLUMN_MAJOR:
            lines = lines.swapaxes(1, 2)
        machine.memory.write(index, lines[..., None] if index.ndim == lines.ndim else lines)


def _load(program: Program, instruction: Instruction) -> Step:
    tile = _Tile(program, instruction, stores=False)
    return stateful(instruction, tile.load, [])


def _store(program: Program, instruction: Instruction) -> Step:
    tile = _Tile(program, instruction, stores=True)
    return stateful(instruction, tile.store, [tile.object])


BUILDERS: dict[int, Builder] = {
    **dict.fromkeys((op.CooperativeMatrixLoadKHR, op.CooperativeMatrixLoadNV), _load),
    **dict.fromkeys((op.CooperativeMatrixStoreKHR, op.CooperativeMatrixStoreNV), _store),
}
