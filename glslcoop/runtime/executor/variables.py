"""Variables that each invocation has to itself. They hold values, so they need no addresses.

A composite is taken apart where uniform indices lead into it, so that an element costs no more than a scalar variable.
A store at an index that differs between lanes makes it one array, which is changed in place.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from glslcoop.runtime.executor.indices import Components, as_array
from glslcoop.runtime.executor.machine import ANYTHING, Frame, Machine, Mask
from glslcoop.runtime.executor.numerics import Array, aligned_with, lanes_last, take_lanes
from glslcoop.runtime.executor.watching import Marked, bare, moved
from glslcoop.spirv.reader import Instruction

Key = int | str  # an element's index, or the field of the dtype that a struct's member is


def _part_of(key: Key, value: Array) -> Array:
    return value[key] if isinstance(key, str) else value[:, key]


def _assembled(keys: list[Key], is_complete: bool, base: Array, *parts: Array) -> Array:
    whole = lanes_last(max(len(base), *map(len, parts)), base.shape[1:], base.dtype)
    if not is_complete:
        whole[...] = base
    for key, part in zip(keys, parts, strict=True):
        _part_of(key, whole)[...] = part
    return whole


def _copy(lanes: int, value: Array) -> Array:
    copy = lanes_last(max(lanes, len(value)), value.shape[1:], value.dtype)
    copy[...] = value
    return copy


class Part:
    """What a variable, or a member or element of one, holds. With neither `value` nor `base`, its outer part tells."""

    __slots__ = ("base", "blank", "inner", "is_split", "value")

    def __init__(self, blank: Array, value: Any = None) -> None:
        self.blank = blank  # for its dtype and shape
        self.value = value  # what a register may hold
        self.base: Any = None  # in place of that, what it held before some inner parts were replaced
        self.inner: dict[Key, Part] = {}
        self.is_split = False  # some of those hold something, so that to set `value` is not enough

    def replace(self, value: Any) -> None:
        self.value, self.base = value, None
        if self.is_split:
            self.is_split = False
            for part in self.inner.values():
                part.replace(None)

    def enter(self, key: Key) -> Part:
        """An inner part, which then holds something."""
        part, self.is_split = self.inner[key], True
        if part.value is None and part.base is None:
            whole = self.base if self.value is None else self.value
            part.value = whole.parts[int(key)] if type(whole) is Components else moved(partial(_part_of, key), whole)
        return part

    def whole(self) -> Any:
        if self.value is None:
            known = {key: part for key, part in self.inner.items() if part.value is not None or part.base is not None}
            blank, values = self.blank, [as_array(part.whole(), part.blank.dtype) for part in known.values()]
            is_complete = len(known) == (blank.shape[1] if blank.ndim > 1 else len(blank.dtype.names or ()))
            base = blank if is_complete else as_array(self.base, blank.dtype)
            self.value, self.base = moved(partial(_assembled, list(known), is_complete), base, *values), None
        return self.value

    def mark(self, marks: Array) -> None:
        if self.value is not None:
            self.value = Marked(bare(as_array(self.value, self.blank.dtype)), marks)
        elif self.base is not None:
            self.base = Marked(bare(as_array(self.base, self.blank.dtype)), marks)
        if self.is_split:
            for key, part in self.inner.items():
                part.mark(_part_of(key, marks))


_AROUND_VARIABLES = Part(np.zeros(1))  # as their outer part, which is always ready for a store
_AROUND_VARIABLES.base = _AROUND_VARIABLES.blank


class Cell(Part):
    """A whole variable."""

    __slots__ = ("bit", "declaration", "frame", "owned")

    def __init__(self, blank: Array, frame: Frame, declaration: Instruction | None = None, bit: int = ANYTHING) -> None:
        super().__init__(blank, blank)
        self.frame = frame
        self.declaration = declaration
        self.bit = bit  # in `Frame.spared`
        self.owned: Any = None  # in place of `value`: an array to which nothing else refers, perhaps with marks

    def replace(self, value: Any) -> None:
        self.owned = None
        super().replace(value)

    def array(self) -> Any:
        return as_array(self.whole(), self.blank.dtype) if self.owned is None else self.owned

    def own(self, lanes: int) -> Any:
        """The value, with at least so many lanes, to be changed in place."""
        if self.owned is None or lanes > len(bare(self.owned)):
            array = self.array()
            self.replace(None)
            if type(array) is Marked:
                lanes = max(lanes, len(array.value), len(array.marks))
            self.owned = moved(partial(_copy, lanes), array)
            self.is_split = True
        return self.owned


class Place:
    """A pointer into a cell."""

    __slots__ = ("cell", "inner", "outer", "part", "path", "varies")

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.part: Part = cell
        self.outer = _AROUND_VARIABLES
        self.path: tuple[Any, ...] = ()  # of keys, or for an index that differs between lanes, arrays
        self.varies = False  # there is such an index
        self.inner: dict[int, Place] = {}  # by the number of a member, or by an index within bounds

    def at(self, index: int | Array, is_member: bool = False) -> Place:
        if isinstance(index, int) and index in self.inner:
            return self.inner[index]
        key: Any = str(index) if is_member else index
        place = Place(self.cell)
        place.path, place.outer, place.varies = (*self.path, key), self.part, self.varies or not isinstance(index, int)
        place.part = Part(_part_of(key if isinstance(key, Key) else 0, self.part.blank))
        if place.varies:
            place.part.is_split = True
        else:
            self.inner[int(index)], self.part.inner[key] = place, place.part
        return place

    def load(self, machine: Machine) -> Array:
        array: Array = bare(as_array(self.read(machine), self.part.blank.dtype))
        return array

    def read(self, machine: Machine) -> Any:
        """Like `load`, but gives what a register may hold."""
        cell = self.cell
        if self.part.value is not None:
            return self.part.value
        if self.varies:
            return moved(partial(self._pick, machine), cell.array() if cell.base is None else cell.own(1))
        if cell.owned is None:
            part: Part = cell
            for key in self.path:
                part = part.enter(key)
            return part.whole()
        if self.path:
            return moved(lambda owned: self._view(owned).copy(), cell.owned)
        cell.replace(cell.owned)
        return cell.value

    def _is_unmasked(self, machine: Machine) -> bool:
        """Whether the inactive lanes have no more use for the variable."""
        frame = self.cell.frame
        return machine.mask is frame.running and not frame.spared & self.cell.bit

    def store(self, machine: Machine, value: Any) -> None:
        cell, dtype = self.cell, self.part.blank.dtype
        if self.varies or (self.path and cell.owned is not None):
            self._store_in_place(machine, as_array(value, dtype))
            return
        if not self._is_unmasked(machine):
            value = machine.mask.blend(as_array(value, dtype), as_array(self.read(machine), dtype))
        if self.outer.base is None:
            part: Part = cell
            for key in self.path:
                if part.base is None:
                    part.base, part.value = part.value, None
                part = part.enter(key)
        self.part.replace(value)

    def mark(self, machine: Machine, marks: Array) -> None:
        """Stores marks, and keeps the value."""
        if self.part.base is not None and self._is_unmasked(machine):
            self.part.mark(marks)
        else:
            self.store(machine, Marked(self.load(machine), marks))

    def _store_in_place(self, machine: Machine, value: Any) -> None:
        cell, mask, is_unmasked = self.cell, machine.mask, self._is_unmasked(machine)
        is_uniform = is_unmasked and not self.varies and type(value) is not Marked and len(value) == 1
        owned = cell.own(1 if is_uniform else machine.size)
        if type(value) is Marked and type(owned) is not Marked:
            owned = cell.owned = Marked(owned, np.zeros_like(owned))
        pairs = [(bare(owned), bare(value))]
        if type(owned) is Marked:
            pairs.append((owned.marks, value.marks if type(value) is Marked else np.zeros_like(self.part.blank)))
        for array, new in pairs:
            if self.varies:
                target, indices = self._members_of(array)
                indices = [index if isinstance(index, int) else index[mask.lanes] for index in indices]
                target[(mask.lanes, *indices)] = mask.select(new)
            else:
                np.copyto(self._view(array), new, where=is_unmasked or aligned_with(mask.bits, new))

    def _view(self, whole: Array) -> Array:
        for key in self.path:
            whole = _part_of(key, whole)
        return whole

    def _pick(self, machine: Machine, whole: Array) -> Array:
        value, indices = self._members_of(whole)
        if len(value) == 1 and len(indices) == 1:  # a table of constants
            return take_lanes(value[0], indices[0])
        picked: Array = value[(0 if len(value) == 1 else machine.lanes, *indices)]
        return picked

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
        if all(isinstance(key, Key) for key in path):
            return self
        place = Place(self.cell)
        place.path, place.varies, place.part = path, True, Part(self.part.blank)
        place.part.is_split = True
        return place
