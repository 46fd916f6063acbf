"""How the sanitizer, the counts and `watch` follow a run, and how the executor can act like another device.

A step does not know whether it is watched. A `Watcher` may put a step of its own around it, and hears of each access to
memory. It may also attach marks to values, which the executor hands on unread. Arithmetic, access chains, branches,
loads and the stores to variables bypass such steps while their operands carry no marks, unless the watcher needs them.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from glslcoop.runtime.executor.faults import ALIGNMENT, Fault
from glslcoop.runtime.executor.numerics import Array
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.arena import Memory, Region
    from glslcoop.runtime.executor.inputs import Lanes
    from glslcoop.runtime.executor.machine import Machine, Mask, Step
    from glslcoop.runtime.executor.patterns import Pattern
    from glslcoop.runtime.executor.program import Program

PlainLoad = tuple["Pattern", int, int]  # with its start in the arena and its size, as in `Access.key`


@dataclass(frozen=True, slots=True)
class Choices:
    """What the specifications leave to a device. By default each is done in the plainest way."""

    shuffled_elements: bool = False  # matrices are dealt out at random, and differently for each use
    reversed_optimal: bool = False  # an optimal layout runs from the last element to the first
    reversed_atomics: bool = False  # the last invocation has the first turn
    uneven_reductions: bool = False  # a matrix reduction combines in another tree, and swaps the operands
    silent: bool = False  # `debugPrintfEXT` prints nothing
    workgroups: Sequence[int] | None = None  # the numbers of those that run, in order; see `Grid`
    batch_lanes: int | None = None  # how many invocations run at once, unless they wait for more
    most_lanes: int | None = None  # if they wait for more than so many, the run ends with `Stalled`

    @property
    def of_steps(self) -> tuple[bool, ...]:
        """Those that a kernel is built for. The others may change from run to run."""
        return self.shuffled_elements, self.reversed_optimal, self.reversed_atomics, self.uneven_reductions, self.silent


PLAINEST = Choices()


@dataclass(slots=True)
class Access:
    """What some lanes are about to read or write in one region."""

    machine: Machine
    lanes: Array
    region: Region
    places: Array | Pattern  # `index`, or the pattern that gives it from `start` on
    size: int  # bytes from each index on
    offsets: Array | None  # which of those bytes, if not all
    low: int  # the first byte of the region that any lane touches
    high: int  # just past the last
    writes: bool
    shape: Hashable = None  # with an `index`: the same for all accesses that differ only in their start

    @property
    def start(self) -> int:
        """`low` in the arena."""
        return self.region.start + self.low

    @property
    def index(self) -> Array:
        """In the arena. Its first axis goes with `lanes`, or has length 1 if they all agree."""
        return self.places if isinstance(self.places, np.ndarray) else self.places.active(1) + self.start

    @property
    def key(self) -> Hashable | None:
        """The same for accesses of the same lanes to the same bytes, if that is cheap to tell."""
        shape = self.shape
        if not isinstance(self.places, np.ndarray) and self.places.lasting:
            shape = self.places
        return shape and (shape, self.region.start + self.low, self.size)


class Watcher:
    """Sees nothing, and stops at the first fault."""

    def watch_function(self, program: Program, bodies: dict[int, list[Instruction]]) -> None:
        """Its blocks are about to be built, in this order."""

    def watch_block(self, program: Program, label: int) -> Step | None:
        """What to do before a block's own steps."""
        return None

    def watch_step(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        """What to do for an instruction. A `Marked` operand must not reach `step`.

        For one that may bypass it, this is asked only once it is needed. A branch has no step of its own.
        """
        return step

    def needs_step(self, program: Program, instruction: Instruction) -> bool:
        """Whether its step must not be bypassed. Integer arithmetic that is defined and does not wrap still may."""
        return False

    def follow_step(self, program: Program, instruction: Instruction) -> Step | None:
        """What to do after an instruction, also where a shortcut is taken. For a block's last, before it branches."""
        return None

    def follows_steps(self) -> bool:
        return type(self).follow_step is not Watcher.follow_step

    def begin_run(self, program: Program, memory: Memory) -> None:
        """The memory has been placed. A run may begin again, and then what was seen before does not count."""

    def begin_batch(self, machine: Machine, lanes: Lanes) -> None:
        """The global variables have their first values."""

    def end_batch(self, machine: Machine) -> None:
        """All its invocations have ended."""

    def access(self, access: Access) -> None:
        """It is within bounds."""

    def ignores_loads(self, region: Region) -> bool:
        """Whether loads from a buffer may bypass `access`, and plain ones its step, until something writes there."""
        return type(self).access is Watcher.access

    def lets_pass(self, region: Region, load: PlainLoad) -> bool:
        """Hears of a plain load from shared memory, and tells whether that may bypass `access` and its step."""
        return type(self).access is Watcher.access

    def hears_writes(self) -> bool:
        """Whether `writing` is needed, which makes stores slower."""
        return type(self).writing is not Watcher.writing

    def writing(self, index: Array, window: Array, chunks: Array) -> None:
        """`window[index] = chunks` comes next."""

    def fault(self, fault: Fault) -> None:
        """A mistake that the run can get past, if this returns."""
        raise fault

    def stopped(self, fault: Fault) -> None:
        """The run ends here."""


class Unchecked(Watcher):
    """Goes on after a misaligned access, which has a plain meaning here."""

    def fault(self, fault: Fault) -> None:
        if fault.kind != ALIGNMENT:
            raise fault


class Watchers(Watcher):
    """Several at once. A later one's steps go around an earlier one's, so it may see the marks that those attach."""

    def __init__(self, *watchers: Watcher) -> None:
        self.watchers = watchers
        self.followers = [each for each in watchers if each.follows_steps()]

    def watch_function(self, program: Program, bodies: dict[int, list[Instruction]]) -> None:
        for watcher in self.watchers:
            watcher.watch_function(program, bodies)

    def watch_block(self, program: Program, label: int) -> Step | None:
        return in_turn([watcher.watch_block(program, label) for watcher in self.watchers])

    def follow_step(self, program: Program, instruction: Instruction) -> Step | None:
        return in_turn([watcher.follow_step(program, instruction) for watcher in self.followers])

    def follows_steps(self) -> bool:
        return bool(self.followers)

    def watch_step(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        for watcher in self.watchers:
            step = watcher.watch_step(program, instruction, step)
        return step

    def needs_step(self, program: Program, instruction: Instruction) -> bool:
        for watcher in self.watchers:  # noqa: SIM110 (`any` is slower)
            if watcher.needs_step(program, instruction):
                return True
        return False

    def ignores_loads(self, region: Region) -> bool:
        return all(watcher.ignores_loads(region) for watcher in self.watchers)

    def lets_pass(self, region: Region, load: PlainLoad) -> bool:
        for watcher in self.watchers:  # noqa: SIM110 (`all` is slower)
            if not watcher.lets_pass(region, load):
                return False
        return True

    def begin_run(self, program: Program, memory: Memory) -> None:
        for watcher in self.watchers:
            watcher.begin_run(program, memory)

    def begin_batch(self, machine: Machine, lanes: Lanes) -> None:
        for watcher in self.watchers:
            watcher.begin_batch(machine, lanes)

    def access(self, access: Access) -> None:
        for watcher in self.watchers:
            watcher.access(access)

    def end_batch(self, machine: Machine) -> None:
        for watcher in self.watchers:
            watcher.end_batch(machine)

    def hears_writes(self) -> bool:
        return any(watcher.hears_writes() for watcher in self.watchers)

    def writing(self, index: Array, window: Array, chunks: Array) -> None:
        for watcher in self.watchers:
            watcher.writing(index, window, chunks)

    def fault(self, fault: Fault) -> None:
        """The run goes on if one of them takes the fault upon itself."""
        for watcher in self.watchers:
            with suppress(Fault):
                return watcher.fault(fault)
        raise fault

    def stopped(self, fault: Fault) -> None:
        for watcher in self.watchers:
            watcher.stopped(fault)


def in_turn(given: list[Step | None]) -> Step | None:
    steps = list(filter(None, given))

    def each(machine: Machine) -> None:
        for step in steps:
            step(machine)

    return each if len(steps) > 1 else next(iter(steps), None)


class Marked:
    """A value, and an array of the same dtype and form that has a byte to say something of each of its bytes.

    So whatever only moves the parts of a value around can do the same to its marks. Zero says nothing.
    """

    __slots__ = ("marks", "value")

    def __init__(self, value: Array, marks: Array) -> None:
        self.value = value
        self.marks = marks

    def blend(self, mask: Mask, old: Any) -> Any:
        return moved(mask.blend, self, old)


def bare(value: Any) -> Any:
    return value.value if type(value) is Marked else value


def marks_of(value: Any) -> Array:
    return value.marks if type(value) is Marked else np.zeros(value.shape, value.dtype)


def moved(move: Callable[..., Array], *values: Any) -> Any:
    """`move(*values)`, with the marks that any of them has."""
    if Marked in map(type, values):
        return Marked(move(*map(bare, values)), move(*map(marks_of, values)))
    return move(*values)
