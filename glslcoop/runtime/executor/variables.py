"""Variables that each invocation has to itself. They hold values, so they need no addresses."""

from __future__ import annotations

from typing import Any

import numpy as np

from glslcoop.runtime.executor.indices import Components, as_array
from glslcoop.runtime.executor.machine import ANYTHING, Frame, Machine, Mask
from glslcoop.runtime.executor.numerics import Array, DType, aligned_with, lanes_last
from glslcoop.spirv.reader import Instruction

Key = int | str  # an element's index, or the field of the dtype that a struct's member is


class Parts:
    """A composite, some of whose parts have been replaced. They are put together only if the whole is needed."""

    __slots__ = ("base", "dirty", "parts")

    def __init__(self, base: Array, parts: dict[Key, Any] | None = None) -> None:
        self.base = base
        self.parts = parts or {}
        self.dirty = set(self.parts)  # those that `base` does not have yet

    def part(self, key: Key) -> Any:
        part = self.parts.get(key)
        return _part(self.base, key) if part is None else part

    def replace(self, key: Key, part: Any) -> None:
        self.parts[key] = part
        self.dirty.add(key)

    def whole(self) -> Array:
        if self.dirty:
            base = self.base
            parts = {key: _whole(self.parts[key], _part(base, key).dtype) for key in self.dirty}
            whole = lanes_last(max(len(base), *map(len, parts.values())), base.shape[1:], base.dtype)
            if base.ndim == 1 or len(parts) < base.shape[1]:
                whole[...] = base
            for key, part in parts.items():
                _part(whole, key)[...] = part
            self.base, self.dirty = whole, set()
        return self.base


def _part(value: Array, key: Key) -> Array:
    return value[key] if isinstance(key, str) else value[:, key]


def _opened(content: Any, dtype: DType) -> Parts:
    """A composite as something whose parts can be replaced."""
    if type(content) is Components:
        return Parts(np.zeros((1, len(content.parts)), dtype), dict(enumerate(content.parts)))
    return content if type(content) is Parts else Parts(content)


def _whole(content: Any, dtype: DType) -> Array:
    whole: Array = content.whole() if type(content) is Parts else as_array(content, dtype)
    return whole


class Cell:
    __slots__ = ("bit", "content", "declaration", "blank", "frame", "marks", "owned")

    def __init__(self, value: Array, frame: Frame, declaration: Instruction | None = None, bit: int = ANYTHING) -> None:
        self.content: Any = value  # what a register may hold, or `Parts`
        self.blank = value[:1]  # for its dtype and shape
        self.frame = frame
        self.declaration = declaration
        self.bit = bit  # in `Frame.spared`
        self.owned = False  # `content` is an array to which nothing else refers, so it may be changed in place
        self.marks: Cell | None = None  # a watcher's, see `Marked`

    @property
    def value(self) -> Array:
        return _whole(self.content, self.blank.dtype)

    def own(self, lanes: int) -> Array:
        """The value, with at least so many lanes, to be changed in place."""
        value = self.value
        if not self.owned or lanes > len(value):
            copy = lanes_last(max(lanes, len(value)), value.shape[1:], value.dtype)
            copy[...] = value
            self.content = value = copy
            self.owned = True
        return value


class Place:
    """A pointer into a cell."""

    __slots__ = ("cell", "path", "varies")

    def __init__(self, cell: Cell, path: tuple[Any, ...] = (), varies: bool = False) -> None:
        self.cell = cell
        self.path = path  # of keys, or for an index that differs between lanes, arrays
        self.varies = varies  # there is such an index

    @property
    def dtype(self) -> DType:
        dtype = self.cell.blank.dtype
        for key in self.path:
            if isinstance(key, str):
                dtype = dtype[key].base
        return dtype

    def load(self, machine: Machine) -> Array:
        value = self.read(machine)
        return value if type(value) is np.ndarray else _whole(value, self.dtype)

    def read(self, machine: Machine) -> Any:
        """Like `load`, but gives what a register may hold."""
        cell = self.cell
        node = cell.content
        if self.varies:
            value, indices = self._members_of(cell.own(1) if type(node) is Parts else cell.value)
            return value[(0 if len(value) == 1 else machine.lanes, *indices)]
        for key in self.path:
            if type(node) is Components:
                return node.parts[key]
            node = node.part(key) if type(node) is Parts else _part(node, key)
        if type(node) is Parts:
            return node.whole()
        if cell.owned and self.path:
            return node.copy()
        cell.owned = False
        return node

    def store(self, machine: Machine, value: Any) -> None:
        cell, mask, path = self.cell, machine.mask, self.path
        frame = cell.frame
        unmasked = mask is frame.running and not frame.spared & cell.bit
        if path and (self.varies or cell.owned):
            self._store_in_place(machine, as_array(value, self.dtype), unmasked)
            return
        if not unmasked:
            value = mask.blend(as_array(value, self.dtype), self.load(machine))
        if not path:
            cell.content, cell.owned = value, False
            return
        node = cell.content
        if type(node) is not Parts:
            node = cell.content = _opened(node, self.dtype)
        for key in path[:-1]:
            inner = node.part(key)
            if type(inner) is not Parts:
                inner = _opened(inner, self.dtype)
            node.replace(key, inner)
            node = inner
        node.replace(path[-1], value)

    def _store_in_place(self, machine: Machine, value: Array, unmasked: bool) -> None:
        mask = machine.mask
        target, indices = self._members_of(self.cell.own(len(value) if unmasked and not self.varies else machine.size))
        if self.varies:
            indices = [index if isinstance(index, int) else index[mask.lanes] for index in indices]
            target[(mask.lanes, *indices)] = mask.select(value)
        else:
            np.copyto(target[(slice(None), *indices)], value, where=unmasked or aligned_with(mask.bits, value))

    def _members_of(self, value: Array) -> tuple[Array, list[Any]]:
        """Picks the members of structs, which NumPy takes apart from the indices, and gives the indices too."""
        indices = []
        for key in self.path:
            if isinstance(key, str):
                value = value[key]
            else:
                indices.append(key)
        return value, indices

    def blend(self, mask: Mask, old: Place) -> Place:
        """Both come from one access chain, so only their indices differ."""
        path = tuple(
            new if isinstance(new, Key) and isinstance(kept, Key) and new == kept else np.where(mask.bits, new, kept)
            for new, kept in zip(self.path, old.path, strict=True)
        )
        return Place(self.cell, path, not all(isinstance(key, Key) for key in path))
