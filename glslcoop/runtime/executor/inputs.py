"""The built-in input variables of a compute shader."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from glslcoop.runtime.executor.grid import Grid
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.executor.subgroups import ballot_of


def _coordinates(index: Array, sizes: tuple[int, int, int]) -> Array:
    return np.stack([index % sizes[0], index // sizes[0] % sizes[1], index // sizes[0] // sizes[1]], 1)


class Lanes:
    """Which invocation each lane of a batch is."""

    def __init__(self, grid: Grid, first_group: int, groups: int) -> None:
        self.grid = grid
        self.first_group = first_group
        self.slots, self.index = np.divmod(np.arange(groups * grid.workgroup.lanes), grid.workgroup.lanes)

    @property
    def group(self) -> Array:
        return _coordinates(self.grid.numbers(self.first_group, self.slots[-1] + 1), self.grid.groups)[
            self.slots if self.slots[-1] else self.slots[:1]
        ]

    @property
    def local(self) -> Array:
        return _coordinates(self.index, self.grid.size)

    @property
    def in_subgroup(self) -> Array:
        return self.index % self.grid.subgroup_size

    def invocation(self, lane: int) -> tuple[int, int, int]:
        x, y, z = map(int, self.group[lane % len(self.group)] * self.grid.size + self.local[lane])
        return x, y, z

    def describe(self, lane: int) -> str:
        local, group = self.local[lane], self.group[lane % len(self.group)]
        x, y, z = (", ".join(map(str, each)) for each in (group * self.grid.size + local, local, group))
        return f"invocation ({x}): local invocation ({y}) of workgroup ({z})"


def _subgroup_mask(compare: np.ufunc) -> Callable[[Lanes], Array]:
    return lambda lanes: ballot_of(compare(np.arange(lanes.grid.subgroup_size), lanes.in_subgroup[:, None]))


BUILTINS: dict[str, Callable[[Lanes], Array]] = {
    "NumWorkgroups": lambda lanes: np.array([lanes.grid.groups]),
    "WorkgroupSize": lambda lanes: np.array([lanes.grid.size]),
    "WorkgroupId": lambda lanes: lanes.group,
    "LocalInvocationId": lambda lanes: lanes.local,
    "GlobalInvocationId": lambda lanes: lanes.group * lanes.grid.size + lanes.local,
    "LocalInvocationIndex": lambda lanes: lanes.index,
    "DeviceIndex": lambda lanes: np.array([0]),
    "SubgroupSize": lambda lanes: np.array([lanes.grid.subgroup_size]),
    "NumSubgroups": lambda lanes: np.array([lanes.grid.workgroup.lanes // lanes.grid.subgroup.lanes]),
    "SubgroupId": lambda lanes: lanes.index // lanes.grid.subgroup_size,
    "SubgroupLocalInvocationId": lambda lanes: lanes.in_subgroup,
    "SubgroupEqMask": _subgroup_mask(np.equal),
    "SubgroupGeMask": _subgroup_mask(np.greater_equal),
    "SubgroupGtMask": _subgroup_mask(np.greater),
    "SubgroupLeMask": _subgroup_mask(np.less_equal),
    "SubgroupLtMask": _subgroup_mask(np.less),
}
