"""The workgroups of a launch: which of them run, in what order, and how their invocations map to lanes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from glslcoop.runtime.executor.numerics import Array

Triple = tuple[int, int, int]
Index = TypeVar("Index", int, Array)


class Scope(NamedTuple):
    name: str
    lanes: int  # that one instance takes up
    holders: int  # the invocations that every instance has, over which a matrix is spread


class Grid:
    """A workgroup is padded to whole subgroups with lanes that are never active.

    A workgroup's number counts along x, then y, then z. Its position is its place in `order`, the numbers of those
    that run. With `quads`, every four lanes are a square of 2×2 invocations.
    """

    def __init__(
        self,
        groups: Triple,
        size: Triple,
        subgroup_size: int,
        order: Sequence[int] | None = None,
        quads: bool = False,
        pixels: tuple[int, int] | None = None,
    ) -> None:
        self.quads = quads
        self.pixels = pixels  # that a fragment shader covers
        self.groups = groups
        self.size = size
        self.subgroup_size = subgroup_size
        self.order = range(math.prod(groups)) if order is None else order
        self.count = math.prod(groups) if order is None else len(order)
        self.is_partial = self.count < math.prod(groups)
        self.invocations = math.prod(size)
        width = min(subgroup_size, 1 << (self.invocations - 1).bit_length())
        self.subgroup = Scope("subgroup", width, self.invocations % width or width)
        self.workgroup = Scope("workgroup", -(-self.invocations // width) * width, self.invocations)

    def numbers(self, first: int, count: int) -> Array:
        """Of the workgroups at consecutive positions."""
        chosen = self.order[first : first + count]
        if isinstance(chosen, range):
            return np.arange(chosen.start, chosen.stop, chosen.step, dtype=np.int64)
        return np.array(chosen, np.int64)

    def local(self, lane: Index) -> tuple[Index, Index, Index]:
        """The local invocation id of one of a workgroup's lanes."""
        if not self.quads:
            return coordinates(lane, self.size)
        width, height, depth = self.size
        x, y, z = coordinates(lane // 4, (width // 2, height // 2, depth))
        return 2 * x + lane % 2, 2 * y + lane // 2 % 2, z

    def workgroup_at(self, position: int) -> Triple:
        return coordinates(int(self.order[position]), self.groups)


def coordinates(number: Index, sizes: Triple) -> tuple[Index, Index, Index]:
    return number % sizes[0], number // sizes[0] % sizes[1], number // sizes[0] // sizes[1]


def number_of(workgroup: Sequence[Index], groups: Triple) -> Index:
    """The inverse of `coordinates`."""
    x, y, z = workgroup
    number: Index = x + groups[0] * (y + groups[1] * z)
    return number


def sample_of(groups: Triple, count: int) -> Sequence[int]:
    """The numbers of `count` workgroups: the corners of the grid, then their neighbours, then seeded others."""
    total = math.prod(groups)
    if count >= total:
        return range(total)
    corners = list(itertools.product(*[(0, size - 1) for size in groups]))
    corners.insert(1, corners.pop())  # ragged edges meet in the last corner
    chosen = dict.fromkeys(number_of(corner, groups) for corner in corners)
    for corner, axis in itertools.product(corners, range(3)):
        if groups[axis] > 1:
            neighbour = list(corner)
            neighbour[axis] += -1 if corner[axis] else 1
            chosen[number_of(neighbour, groups)] = None
    import random  # only the sanitizer needs it

    seeded = random.Random(0)
    while len(chosen) < count:
        chosen[seeded.randrange(total)] = None
    return sorted(list(chosen)[:count])
