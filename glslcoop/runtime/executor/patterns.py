"""Where the lanes of one load or store point, apart from the address at which the access starts."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.halves import MANY
from glslcoop.runtime.executor.indices import Table, flat
from glslcoop.runtime.executor.numerics import Array, extremes

if TYPE_CHECKING:
    from glslcoop.runtime.executor.machine import Machine

SAVING = 4  # the least factor by which `shared_by_lanes` must cut the work


class Pattern:
    """The distances in bytes from the lowest address of an active lane.

    `stride` is that between the shared memories of a batch's workgroups, and 0 for a buffer.
    """

    def __init__(self, machine: Machine, table: Table | None, stride: int) -> None:
        self.table = table
        self.mask = machine.mask
        self.memo, self.shape = machine.memo, machine.memo.shape
        self.stride = stride if machine.slots[-1] else 0
        # For each workgroup. The lanes of a callback are one row, which may span several.
        self.slots = machine.slots[None] if machine.in_callback else machine.slots[:: self.shape[1], None]
        self.lasting = table is None or table.lasting
        self.low, high = table.bounds(self.mask) if table else (0, 0)  # in the table
        self.span = high - self.low  # within one workgroup's memory, if that is shared
        # Its lowest bit is a number of bytes that divides all the distances.
        self.bits = self.low | self.stride | (int(np.bitwise_or.reduce(table.array, None)) if table else 0)
        self._distances: dict[int, Array] = {}

    def distances(self, unit: int) -> Array:
        """In units of a power of two that divides them, for all lanes or once for all. Inactive ones are in range."""
        distances = self._distances.get(unit)
        if distances is None:
            rows = self._rows(unit.bit_length() - 1)
            distances = rows[0] if rows.size == 1 else flat(rows, self.shape, rows.dtype)
            self._keep(unit, distances)
        return distances

    def _rows(self, shift: int) -> Array:
        """The distances as a table, which may have one row for all workgroups or one column for each."""
        rows = np.zeros((1, 1), np.int64)
        if self.table is not None and self.span:
            rows = self.table.array
            if self.span < self.table.span:
                rows = np.minimum(np.maximum(rows - self.low, 0), self.span)
            rows = rows >> shift
        return rows + self.slots * (self.stride >> shift) if self.stride else rows

    def active(self, unit: int) -> Array:
        """`distances` of the active lanes only."""
        if self.mask.full:
            return self.distances(unit)
        if -unit not in self._distances:
            self._keep(-unit, self.mask.select(self.distances(unit)))
        return self._distances[-unit]

    def _keep(self, key: int, distances: Array) -> None:
        self._distances[key] = distances
        if self.lasting:
            self.memo.bytes += distances.nbytes

    @cached_property
    def shared_by_lanes(self) -> Array | None:
        """The table of distances in bytes, if many lanes have the same."""
        groups, width = self.shape
        rows, columns = self.table.array.shape if self.table and self.span else (1, 1)
        count = (groups if self.stride else rows) * columns
        return self._rows(0) if groups * width > MANY // SAVING and 1 < count <= groups * width // SAVING else None

    @cached_property
    def repeats(self) -> bool:
        """Whether every workgroup of the batch does the same."""
        rows = self.mask.bits.reshape(self.shape)
        return (self.table is None or len(self.table.array) == 1) and (self.mask.full or bool((rows == rows[0]).all()))

    @cached_property
    def least_step(self) -> int:
        """In bytes, from one active lane to the next. Where it is at least the size of the access, no two overlap."""
        if self.mask.count == 1:
            return 1 << 62
        unit = self.bits & -self.bits
        return unit and extremes(np.diff(np.broadcast_to(self.active(unit), self.mask.count)))[0] * unit


def pattern_of(machine: Machine, table: Table | None, stride: int) -> Pattern:
    key = table, machine.mask, stride
    pattern: Pattern | None = machine.memo.get(key)
    if pattern is None:
        pattern = Pattern(machine, table, stride)
        if pattern.lasting:
            machine.memo.keep(key, pattern)
    return pattern
