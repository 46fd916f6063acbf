"""The state of a batch of workgroups in flight.

Each invocation is a lane. A value is an array whose first axis is the lanes, or has length 1 when all lanes agree.
Values are never changed in place, and inactive lanes may hold anything.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from glslcoop.runtime.executor.faults import DIVERGENCE, INVALID, Fault
from glslcoop.runtime.executor.grid import Grid, Scope
from glslcoop.runtime.executor.numerics import Array, aligned_with
from glslcoop.runtime.executor.watching import Marked, moved

if TYPE_CHECKING:
    from glslcoop.runtime.executor.arena import Memory


class Mask:
    """A set of lanes, never empty."""

    def __init__(self, bits: Array, count: int) -> None:
        self.bits = bits
        self.count = count
        self.full = count == len(bits)
        self.leaders: dict[Scope, Array] = {}  # kept by `Machine.leaders`

    @cached_property
    def lanes(self) -> Array:
        return np.flatnonzero(self.bits)

    def joined_by(self, others: Mask) -> Mask:
        return Mask(self.bits | others.bits, self.count + others.count)

    def select(self, value: Array) -> Array:
        """The values of these lanes only."""
        return value if self.full or len(value) == 1 else value[self.lanes]

    def restore(self, value: Array) -> Array:
        """The inverse of `select`."""
        if self.full or len(value) == 1:
            return value
        whole = np.zeros((len(self.bits), *value.shape[1:]), value.dtype)
        whole[self.lanes] = value
        return whole

    def blend(self, new: Any, old: Any) -> Any:
        """`new` in these lanes and `old` in the others."""
        if old is None or old is new:
            return new
        if type(old) is Marked:
            return moved(self.blend, new, old)
        if isinstance(new, np.ndarray):
            return np.where(aligned_with(self.bits, new), new, old)
        return new.blend(self, old)


@dataclass(slots=True)
class Frame:
    """One call. While `live` is the very mask in force, no other lane can see the call's variables any more."""

    live: Mask


class Machine:
    def __init__(self, grid: Grid, memory: Memory, values: dict[int, Any], mask: Mask, slots: Array) -> None:
        self.grid = grid
        self.memory = memory
        self.values = values  # by id
        self.mask = self.existing = mask
        self.frame = Frame(mask)
        self.slots = slots  # for each lane, its workgroup's place in the batch
        self.size = len(slots)
        self.strayed = False  # the run has gone on after an index out of bounds
        # In a function that a matrix operation calls, the lanes are elements, and these are the lanes that hold them.
        self.owners: Array | None = None

    @property
    def in_callback(self) -> bool:
        return self.owners is not None

    def by_scope(self, value: Array, lanes: int) -> Array:
        """Splits the lane axis into instances of a scope, and the lanes of each."""
        if self.in_callback:
            problem = "a function that a matrix operation calls cannot use other invocations"
            raise Fault(INVALID, self.mask.lanes[0], problem)
        if len(value) != self.size:
            value = np.broadcast_to(value, (self.size, *value.shape[1:]))
        return value.reshape(-1, lanes, *value.shape[1:])

    def leaders(self, scope: Scope, operation: str) -> Array:
        """The first lane of each active instance of the scope, once it is sure that all its invocations are here."""
        mask = self.mask
        if scope not in mask.leaders:
            active = self.by_scope(mask.bits, scope.lanes)
            existing = self.by_scope(self.existing.bits, scope.lanes)
            reached = np.asarray(active.any(1))
            absent = existing & ~active & reached[:, None]
            if absent.any():
                lane = int(absent.argmax())
                instance = lane // scope.lanes
                counts = f"{active[instance].sum()} of the {existing[instance].sum()} invocations"
                problem = f"only {counts} of a {scope.name} reach this {operation}"
                raise Fault(DIVERGENCE, lane, problem, "the first to miss it is", absent.any(1).sum())
            mask.leaders[scope] = np.flatnonzero(reached) * scope.lanes
        return mask.leaders[scope]


Step = Callable[[Machine], None]
