"""The built-in input variables of a compute or fragment shader."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from glslcoop.runtime.executor import indices
from glslcoop.runtime.executor.grid import Grid, Triple, number_of
from glslcoop.runtime.executor.indices import Integer, Memo, as_array, tabulated
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.executor.subgroups import ballot_of


class Lanes:
    """Which invocation each lane of a batch is. `first_group` is a position in the grid's order."""

    def __init__(self, grid: Grid, first_group: int, memo: Memo) -> None:
        self.grid = grid
        self.first_group = first_group
        self.memo = memo
        self.groups, width = memo.shape
        self.slots = memo.array("slots", lambda: np.arange(self.groups).repeat(width))

    @property
    def index(self) -> Array:
        """In its workgroup."""
        return self.memo.array("index", lambda: np.tile(np.arange(self.grid.workgroup.lanes), self.groups))

    def by_invocation(self, name: str, compute: Callable[[Array], Array]) -> Integer:
        """Something that follows from the index in the workgroup."""
        known: Integer | None = self.memo.get(name)
        if known is None:
            known = self.memo.keep(name, tabulated(compute(np.arange(self.grid.workgroup.lanes)[None]), self.memo))
        return known

    def local_id(self, axis: int) -> Integer:
        return self.by_invocation(f"local {axis}", lambda index: self.grid.local(index)[axis])

    def workgroup_id(self, axis: int) -> Integer:
        """Batches whose ids differ only by a constant share a table."""
        sizes = self.grid.groups
        if sizes[axis] == 1:
            return 0
        if self.groups == 1:
            return self.grid.workgroup_at(self.first_group)[axis]
        ids = self.grid.numbers(self.first_group, self.groups) // math.prod(sizes[:axis]) % sizes[axis]
        relative = ids - ids[0]
        key = "workgroups", relative.tobytes()
        if key not in self.memo:
            self.memo.keep(key, tabulated(relative[:, None], self.memo), 2 * relative.nbytes)
        return indices.add(self.memo[key], int(ids[0]))

    def global_id(self, axis: int) -> Integer:
        return indices.add(indices.scale(self.workgroup_id(axis), self.grid.size[axis]), self.local_id(axis))

    def workgroup(self, lane: int) -> Triple:
        return self.grid.workgroup_at(self.first_group + int(lane) // self.grid.workgroup.lanes)

    def local(self, lane: int) -> Triple:
        return self.grid.local(int(lane) % self.grid.workgroup.lanes)

    def invocation(self, lane: int) -> Triple:
        axes = zip(self.workgroup(lane), self.grid.size, self.local(lane), strict=True)
        x, y, z = (group * size + local for group, size, local in axes)
        return x, y, z

    @cached_property
    def pixel(self) -> Array:
        """The x and y of each lane of a fragment shader."""
        axes = [as_array(self.global_id(axis), np.dtype(np.int64)) for axis in (0, 1)]
        return np.stack([np.broadcast_to(each, len(self.slots)) for each in axes], 1)

    @property
    def helpers(self) -> Array:
        """Those beyond the rectangle's edge."""
        return np.asarray((self.pixel >= self.grid.pixels).any(1))

    @property
    def existing(self) -> Array:
        """A workgroup's padding is never active, nor is a quad without a pixel in the rectangle."""
        if self.grid.pixels:
            return np.asarray(((self.pixel & ~1) < self.grid.pixels).all(1)) & (self.index < self.grid.invocations)
        return self.memo.array("existing", lambda: self.index < self.grid.invocations)

    def describe(self, lane: int) -> str:
        if self.grid.pixels:
            return f"the fragment at {self.invocation(lane)[:2]}"
        within = f"local invocation {self.local(lane)} of workgroup {self.workgroup(lane)}"
        return f"invocation {self.invocation(lane)}: {within}"


def _local_index(grid: Grid, lane: Array) -> Array:
    return np.asarray(number_of(grid.local(lane), grid.size)) if grid.quads else lane


def _fragment_position(lanes: Lanes) -> Array:
    position = np.tile([0.0, 0.0, 0.0, 1.0], (len(lanes.pixel), 1))
    position[:, :2] = lanes.pixel + 0.5
    return position


def _subgroup_mask(compare: np.ufunc) -> Callable[[Lanes], Array]:
    def mask(lanes: Lanes) -> Array:
        size = lanes.grid.subgroup_size
        ids = np.arange(size)
        rows: Array = ballot_of(compare(ids, ids[:, None]))[lanes.index % size]
        return rows

    return mask


# A list has the components of a vector.
BUILTINS: dict[str, Callable[[Lanes], Integer | list[Integer] | Array]] = {
    "NumWorkgroups": lambda lanes: list(lanes.grid.groups),
    "WorkgroupSize": lambda lanes: list(lanes.grid.size),
    "WorkgroupId": lambda lanes: [lanes.workgroup_id(axis) for axis in range(3)],
    "LocalInvocationId": lambda lanes: [lanes.local_id(axis) for axis in range(3)],
    "GlobalInvocationId": lambda lanes: [lanes.global_id(axis) for axis in range(3)],
    "LocalInvocationIndex": lambda lanes: lanes.by_invocation(
        "local index", lambda index: _local_index(lanes.grid, index)
    ),
    "DeviceIndex": lambda lanes: 0,
    "SubgroupSize": lambda lanes: lanes.grid.subgroup_size,
    "NumSubgroups": lambda lanes: lanes.grid.workgroup.lanes // lanes.grid.subgroup.lanes,
    "SubgroupId": lambda lanes: lanes.by_invocation("subgroup", lambda index: index // lanes.grid.subgroup_size),
    "SubgroupLocalInvocationId": lambda lanes: lanes.by_invocation(
        "in subgroup", lambda index: index % lanes.grid.subgroup_size
    ),
    "SubgroupEqMask": _subgroup_mask(np.equal),
    "SubgroupGeMask": _subgroup_mask(np.greater_equal),
    "SubgroupGtMask": _subgroup_mask(np.greater),
    "SubgroupLeMask": _subgroup_mask(np.less_equal),
    "SubgroupLtMask": _subgroup_mask(np.less),
    # A fragment is of one triangle at the depth 0, which faces the viewer and has one sample in each pixel.
    "FragCoord": _fragment_position,
    "FrontFacing": lambda lanes: np.array([True]),
    "HelperInvocation": lambda lanes: lanes.helpers,
    "SampleMask": lambda lanes: ~lanes.helpers[:, None],
    "SamplePosition": lambda lanes: np.array([[0.5, 0.5]]),
    **dict.fromkeys(("SampleId", "PrimitiveId", "Layer", "ViewportIndex", "ViewIndex"), lambda lanes: 0),
}
