"""The state of a batch of workgroups in flight.

Each invocation is a lane. A value is an array whose first axis is the lanes, or has length 1 when all lanes agree.
Values are never changed in place, and inactive lanes may hold anything.

The register of a scalar integer, bool or address may hold an `Integer` instead, and that of a vector of them
`Components` (see `indices`). A step that does not care reads `Machine.values`, which always gives the array.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from glslcoop.runtime.executor.faults import DIVERGENCE, INVALID, Fault
from glslcoop.runtime.executor.grid import Grid, Scope
from glslcoop.runtime.executor.halves import MANY
from glslcoop.runtime.executor.indices import COMPACT, Memo, as_array
from glslcoop.runtime.executor.numerics import (
    FEW,
    UNSIGNED,
    Array,
    DType,
    aligned_with,
    choose,
    has_rows,
    take_lanes,
)
from glslcoop.runtime.executor.watching import Marked, moved

if TYPE_CHECKING:
    from glslcoop.runtime.executor.arena import Memory
    from glslcoop.runtime.executor.teams import Operand

LANE_BYTES = 12  # about what a mask comes to hold
ANYTHING = 1  # the bit of `Frame.spared` for all that has none of its own


class Mask:
    """A set of lanes, never empty."""

    def __init__(self, bits: Array, count: int, width: int, lasting: bool = True) -> None:
        self.bits = bits
        self.count = count
        self.width = width  # the lanes of a workgroup
        self.lasting = lasting  # False if data has chosen the lanes, so that they will not be seen again
        self.held_bytes = 0 if lasting else LANE_BYTES * len(bits)  # by a memo's entry that has it in its key
        self.full = count == len(bits)
        self.leaders: dict[Scope, Array] = {}  # kept by `Machine.leaders`
        self._ones: dict[DType, Array] = {}  # words with all bits set in these lanes

    @cached_property
    def lanes(self) -> Array:
        return self.bits.nonzero()[0]

    @cached_property
    def columns(self) -> Array | slice | None:
        """The lanes within a workgroup, if they are the same in all."""
        if self.full:
            return slice(None)
        rows = self.bits.reshape(-1, self.width)
        if self.count % len(rows) or rows.tobytes() != rows[0].tobytes() * len(rows):
            return None
        columns = rows[0].nonzero()[0]
        first, last = int(columns[0]), int(columns[-1])
        return slice(first, last + 1) if last - first < len(columns) else columns

    def select(self, value: Array) -> Array:
        """The values of these lanes only."""
        return value if self.full or len(value) == 1 else take_lanes(value, self.lanes)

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
        if not isinstance(new, np.ndarray):
            return new.blend(self, old)
        # `where` branches on each lane, which is slow for a mask that follows the data.
        size = max(new.size, old.size)
        if size <= (MANY if self.lasting else FEW) or new.dtype.names or new.dtype != old.dtype or has_rows(new):
            return np.where(self.bits, new, old) if new.ndim == 1 else choose(self.bits, new, old)
        word = UNSIGNED[new.itemsize]
        ones = self._ones.get(word)
        if ones is None:
            ones = self._ones[word] = np.negative(self.bits.view(np.int8)).astype(word)
        kept = old.view(word)
        changes = (new.view(word) ^ kept) & (ones if new.ndim == 1 else aligned_with(ones, new))
        changes ^= kept
        return changes.view(new.dtype)


def mask_of(bits: Array, memo: Memo, lasting: bool = True) -> Mask | None:
    """None for no lanes. The same lanes give the same object, under which results can be remembered."""
    key = np.packbits(bits).tobytes()
    mask: Mask | None = memo.get(key)
    if mask is None and (count := int(np.count_nonzero(bits))):
        mask = memo.keep(key, Mask(bits, count, memo.shape[1], lasting), LANE_BYTES * len(bits), lasting)
    return mask


def with_fellows(bits: Array, lanes: int) -> Array:
    """All lanes of the subgroups or workgroups that have one of these."""
    fellows: Array = bits.reshape(-1, lanes).any(1).repeat(lanes)
    return fellows


@dataclass(slots=True)
class Frame:
    """One call. A store by the `running` lanes may overwrite the others' too, unless the variable is `spared`."""

    running: Mask
    spared: int = 0  # the bits of what the lanes that wait elsewhere in the call may still read


class Undefined(NamedTuple):
    """Some lanes of a step's result, where only the step can tell that a device may give anything."""

    name: str  # of the finding, should the value matter
    lanes: Array
    subject: str
    note: str
    help: str = ""


class Values:
    """The registers, as arrays."""

    __slots__ = ("dtypes", "registers")

    def __init__(self, registers: dict[int, Any], dtypes: Mapping[int, DType]) -> None:
        self.registers = registers
        self.dtypes = dtypes

    def __getitem__(self, id: int) -> Any:
        value = self.registers[id]
        return as_array(value, self.dtypes[id]) if type(value) in COMPACT else value

    def __setitem__(self, id: int, value: Any) -> None:
        self.registers[id] = value

    def __contains__(self, id: int) -> bool:
        return id in self.registers

    def update(self, pairs: Iterable[tuple[int, Any]]) -> None:
        self.registers.update(pairs)

    def blend(self, id: int, mask: Mask, new: Any, old: Any) -> Any:
        """`Mask.blend` for two things that the register may hold."""
        if old is None or old is new:
            return new
        if type(new) in COMPACT:
            if type(old) is type(new) and old == new:
                return new
            new = as_array(new, self.dtypes[id])
        if type(old) in COMPACT:
            old = as_array(old, self.dtypes[id])
        return mask.blend(new, old)


class Machine:
    def __init__(self, grid: Grid, memory: Memory, initial: Values, memo: Memo, mask: Mask, slots: Array) -> None:
        self.grid = grid
        self.memory = memory
        self.initial = initial  # constants and addresses
        self.registers = initial.registers.copy()  # by id
        self.values = Values(self.registers, initial.dtypes)
        self.memo = memo
        self.mask = self.existing = mask
        self.everyone = mask if mask.full else mask_of(np.ones(len(slots), bool), memo) or mask  # padding too
        self.frame = Frame(mask)
        self.slots = slots  # for each lane, its workgroup's place in the batch
        self.size = len(slots)
        self.operands: dict[int, Operand] = {}  # by the identity of a matrix's value, for as long as that lives
        self.strayed = False  # the run has gone on after an index out of bounds
        self.undefined: deque[Undefined] = deque(maxlen=8)  # of the latest steps, for a watcher to take
        self.helpers: Array | None = None  # in a fragment shader, the lanes that only serve derivatives
        self.killed: Array | None = None  # and those that have been discarded
        # In a function that a matrix operation calls, the lanes are elements, and these are the lanes that hold them.
        self.owners: Array | None = None

    @property
    def in_callback(self) -> bool:
        return self.owners is not None

    @property
    def lanes(self) -> Array:
        """All of them, active or not."""
        return self.memo.array("lanes", lambda: np.arange(self.size))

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
