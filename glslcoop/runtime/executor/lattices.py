"""Addresses that are evenly spaced along a few axes. NumPy reaches them through a view, with no array of indices."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from glslcoop.runtime.executor.numerics import Array, DType

Axis = tuple[int, int]  # a length and a stride


class Lattice(NamedTuple):
    origin: int  # where the first lane points
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def view(self, data: Array, start: int, dtype: DType) -> Array:
        return np.ndarray(self.shape, dtype, data, start + self.origin, self.strides)

    def scaled(self, factor: int, divisor: int) -> Lattice:
        strides = tuple(stride * factor // divisor for stride in self.strides)
        return Lattice(self.origin * factor // divisor, self.shape, strides)

    def is_apart(self, size: int) -> bool:
        """Whether it is plain that no two accesses of this size overlap."""
        for stride, length in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if stride < size:
                return False
            size += stride * (length - 1)
        return True


def _axes(places: Array) -> list[Axis] | None:
    """The outermost first."""
    axes: list[Axis] = []
    while len(places) > 1:
        steps = places[1:] - places[:-1]
        breaks = steps != steps[0]
        length = int(breaks.argmax()) + 1 if np.count_nonzero(breaks) else len(places)
        if len(places) % length or np.count_nonzero(breaks[length - 1 :: length]) != np.count_nonzero(breaks):
            return None
        axes.insert(0, (length, int(steps[0])))
        places = places[::length]
    return axes


def lattice_of(across: Array, inside: Array) -> Lattice | None:
    """Of the sums of a place for each workgroup and a place for each lane in it."""
    inner = _axes(inside)
    outer = None if inner is None else _axes(across)
    if inner is None or outer is None:
        return None
    if outer and inner and outer[-1][1] == inner[0][0] * inner[0][1]:  # one goes on where the other ends
        inner[0] = outer.pop()[0] * inner[0][0], inner[0][1]
    axes = outer + inner
    return Lattice(int(across[0] + inside[0]), tuple(axis[0] for axis in axes), tuple(axis[1] for axis in axes))
