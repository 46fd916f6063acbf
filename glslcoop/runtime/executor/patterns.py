"""Where the lanes of one load or store point, apart from the address at which the access starts."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.indices import Table, flat
from glslcoop.runtime.executor.lattices import Lattice, lattice_of
from glslcoop.runtime.executor.numerics import SHORT, UNSIGNED, Array, DType, extremes, reinterpret

if TYPE_CHECKING:
    from glslcoop.runtime.executor.forms import Form
    from glslcoop.runtime.executor.machine import Machine, Mask

MANY_LANES = 1 << 10  # up to which an array of indices is as quick as a lattice
SHORTEST_RUN = 16  # along a lattice's last axis, as NumPy takes time to start each


@lru_cache
def chunk_dtype(size: int) -> DType:
    """One that only holds so many bytes."""
    return UNSIGNED.get(size) or np.dtype((np.void, size))


class Views(dict[DType | int, Array]):
    """Of some bytes: by a dtype, its items. By a size, windows: item `i` is so many bytes from byte `i` on."""

    def __init__(self, data: Array) -> None:
        self.data = data

    def __missing__(self, key: DType | int) -> Array:
        if isinstance(key, int):
            self[key] = np.ndarray(max(len(self.data) - key + 1, 0), chunk_dtype(key), self.data, strides=(1,))
        else:
            self[key] = np.ndarray(len(self.data) // key.itemsize, key, self.data)
        return self[key]

    def read(self, index: Array, dtype: DType, count: int) -> Array:
        """Adds an axis of `count` consecutive items."""
        return np.ascontiguousarray(self[count * dtype.itemsize][index])[..., None].view(dtype)


Reader = Callable[[Views, int], Array]  # from where an access starts to a value for all lanes, active or not


class Pattern:
    """The distances in bytes from the lowest address of an active lane.

    `stride` is that between the shared memories of a batch's workgroups, and 0 for a buffer.
    """

    def __init__(self, machine: Machine, table: Table | None, mask: Mask, stride: int) -> None:
        self.table = table
        self.mask = mask
        self.memo, self.shape = machine.memo, machine.memo.shape
        self.stride = stride if machine.slots[-1] else 0
        # For each workgroup. The lanes of a callback are one row, which may span several.
        self.slots = machine.slots[None] if machine.in_callback else machine.slots[:: self.shape[1], None]
        self.lasting = mask.lasting and (table is None or table.lasting)
        self.low, high = table.bounds(mask) if table else (0, 0)  # in the table
        self.span = high - self.low  # within one workgroup's memory, if that is shared
        # Its lowest bit is a number of bytes that divides all the distances.
        self.bits = self.low | self.stride | (table.bits if table else 0)
        self.readers: dict[Form, Reader] = {}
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
            rows = self.table.shifted(shift)
            if self.span < self.table.span:
                rows = rows - (self.low >> shift)
                rows *= rows.view(np.uint64) <= (self.span >> shift)  # what is out of range becomes 0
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
    def lattice(self) -> Lattice | None:
        """Of the active lanes."""
        table = self.table
        if not self.lasting or self.slots.shape[1] > 1:
            return None
        terms = table.terms() if table else (0, 0)
        if terms is None or self.mask.columns is None:
            return None
        across, inside = (
            np.zeros(length, np.int64) if isinstance(term, int) else term[0].array.ravel()
            for term, length in zip(terms, self.shape, strict=True)
        )
        return lattice_of(across + self.slots[:, 0] * self.stride, inside[self.mask.columns] - self.low)

    @cached_property
    def quick_lattice(self) -> Lattice | None:
        lattice = self.lattice if self.shape[0] * self.shape[1] > MANY_LANES else None
        return lattice if lattice and lattice.shape and lattice.shape[-1] >= SHORTEST_RUN else None

    @cached_property
    def repeats(self) -> bool:
        """Whether every workgroup of the batch does the same."""
        terms = self.table.terms() if self.table else (0, 0)
        return terms is not None and terms[0] == 0 and self.mask.columns is not None

    def is_apart(self, size: int, starts: list[int]) -> bool:
        """Whether it is plain that no two lanes' accesses overlap, from one of these rising starts or from two."""
        if all(later - start >= self.span + size for start, later in pairwise(starts)):
            if (self.quick_lattice and size <= self.quick_lattice.widest) or self._least_step >= size:
                return True
        lattice = self.lattice and self.lattice.repeated(np.array(starts))
        return lattice is not None and size <= lattice.widest

    @cached_property
    def _least_step(self) -> int:
        """In bytes, from one active lane to the next."""
        if self.mask.count == 1:
            return 1 << 62
        unit = self.bits & -self.bits
        return unit and extremes(np.diff(np.broadcast_to(self.active(unit), self.mask.count)))[0] * unit

    def reader(self, form: Form) -> Reader:
        """Of a scalar or a short vector whose components are aligned."""
        reader = self.readers.get(form)
        if reader is None:
            reader = self.readers[form] = self._read_vectors(form) if form.shape else self._read_scalars(form.dtype)
        return reader

    def _read_scalars(self, dtype: DType) -> Reader:
        size, lattice = dtype.itemsize, self.quick_lattice if self.mask.full else None
        if not self.span and not self.stride:
            return lambda views, start: views[dtype][start // size : start // size + 1].copy()
        if lattice:
            return lambda views, start: lattice.view(views.data, start, dtype).flatten()
        distances = self.distances(size)
        # The mode only spares NumPy its check of the bounds.
        return lambda views, start: views[dtype][start // size :].take(distances, None, None, "wrap")

    def _read_vectors(self, form: Form) -> Reader:
        dtype, size, count = form.dtype, form.dtype.itemsize, form.shape[0]
        if not self.span and not self.stride:
            return lambda views, start: views[dtype][None, start // size : start // size + count].copy()
        if self.mask.full and (lattice := self.quick_lattice):
            wider = Lattice(lattice.origin, [(count, size), *lattice.axes])
            return lambda views, start: wider.view(views.data, start, dtype).copy().reshape(count, -1).T
        if self.shape[0] * self.shape[1] <= MANY_LANES:
            rows = self.distances(size) + np.arange(count)[:, None]
            self._keep(0, rows)
            return lambda views, start: views[dtype][start // size :].take(rows, None, None, "wrap").T
        distances = self.distances(size)

        def by_components(views: Views, start: int) -> Array:
            value, items = np.empty((count, len(distances)), dtype), views[dtype]
            for number, component in enumerate(value, start // size):
                items[number:].take(distances, None, component, "wrap")
            return value.T

        return by_components

    def _items(self, views: Views, start: int, size: int) -> tuple[Array, int]:
        """Chunks from the start of an access on, and the bytes from one to the next."""
        if size & (size - 1) or (start | self.bits) & (size - 1):
            return views[size][start:], 1
        return views[chunk_dtype(size)][start // size :], size  # those that do not overlap are quicker

    def chunks(self, views: Views, start: int, size: int) -> Array:
        """The bytes of each lane, active or not, or those of all."""
        items, unit = self._items(views, start, size)
        # NumPy would copy all of a window to `take` from it.
        return items.take(self.distances(unit), mode="wrap") if unit == size else items[self.distances(unit)]

    def active_chunks(self, views: Views, start: int, size: int) -> Array:
        if self.quick_lattice:
            return self.quick_lattice.view(views.data, start, chunk_dtype(size)).flatten()
        items, unit = self._items(views, start, size)
        return items[self.active(unit)]

    def fill(self, views: Views, start: int, chunk: Array) -> None:
        """Gives all active lanes' places the same bytes."""
        if self.quick_lattice:
            self.quick_lattice.view(views.data, start, chunk.dtype)[...] = chunk
        else:
            items, unit = self._items(views, start, chunk.itemsize)
            items[self.active(unit)] = chunk

    def write(self, views: Views, start: int, value: Array, size: int) -> None:
        """Of a value that has no gaps. Where lanes meet, the last one's stays."""
        lattice, is_short = self.quick_lattice, value.ndim <= 2 and value.size <= len(value) * SHORT
        if lattice and is_short and len(value) > 1 and not value.dtype.names and size <= lattice.widest:
            for number, component in enumerate(value.T if value.ndim > 1 else [value]):
                chosen = component.reshape(self.shape)[:, self.mask.columns].reshape(lattice.shape)
                lattice.view(views.data, start + number * value.itemsize, value.dtype)[...] = chosen
            return
        value, dtype = self.mask.select(value), chunk_dtype(size)
        chunks = reinterpret(value, dtype, ()) if value.ndim > 1 else value.view(dtype)
        if len(chunks) == 1:
            self.fill(views, start, chunks)
            return
        items, unit = self._items(views, start, size)
        distances = self.active(unit)
        items[distances] = chunks[-1:] if len(distances) == 1 else chunks


def pattern_of(machine: Machine, table: Table | None, mask: Mask, stride: int) -> Pattern:
    key = table, mask, stride
    pattern: Pattern | None = machine.memo.get(key)
    if pattern is None:
        pattern = Pattern(machine, table, mask, stride)
        if table is None or table.lasting:
            machine.memo.keep(key, pattern, 2 * mask.held_bytes, mask.lasting)
    return pattern
