"""Addresses that are evenly spaced along a few axes. NumPy reaches them through a view, with no array of indices."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from glslcoop.runtime.executor.numerics import Array, DType

Axis = tuple[int, int]  # a length and a stride


class Lattice:
    def __init__(self, origin: int, axes: list[Axis]) -> None:
        self.origin = origin  # where the first lane points
        self.axes = axes  # the outermost first
        self.shape = tuple(length for length, _ in axes)
        self.strides = tuple(stride for _, stride in axes)

    def view(self, data: Array, start: int, dtype: DType) -> Array:
        return np.ndarray(self.shape, dtype, data, start + self.origin, self.strides)

    def repeated(self, starts: Array) -> Lattice | None:
        axes = _axes(starts)
        return None if axes is None else Lattice(self.origin + int(starts[0]), axes + self.axes)

    @cached_property
    def widest(self) -> int:
        """A size up to which no two accesses overlap: each axis steps over all that the finer ones cover."""
        widest, covered = 1 << 62, 0
        for stride, length in sorted((abs(stride), length) for length, stride in self.axes):
            widest = min(widest, stride - covered)
            covered += stride * (length - 1)
        return widest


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
    return Lattice(int(across[0] + inside[0]), outer + inner)
