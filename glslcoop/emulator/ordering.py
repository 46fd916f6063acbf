"""Races between commands: two that touch the same bytes, with no barrier, semaphore or wait to order them.

This follows Vulkan's execution and memory dependencies, and errs towards silence: a barrier for a part of what a
command touched counts for all of it, and a semaphore holds back every stage.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from glslcoop.devices.declarations import Access2, PipelineStage2
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.runtime.sanitizer.findings import RACE

if TYPE_CHECKING:
    from glslcoop.emulator.memory import Span

KEPT_ACCESSES = 256  # that the host has not waited for
Clock: TypeAlias = "dict[Timeline, int]"  # for each queue, the number of its last command that is known to have ended

# The stages that work runs in, in the logical order of the compute pipeline, and the flags that stand for each.
INDIRECT, COMPUTE, TRANSFER = PipelineStage2.DRAW_INDIRECT, PipelineStage2.COMPUTE_SHADER, PipelineStage2.ALL_TRANSFER
TRANSFERS = TRANSFER | PipelineStage2.COPY | PipelineStage2.CLEAR | PipelineStage2.CONVERT_COOPERATIVE_VECTOR_MATRIX
NOT_AFTER_INDIRECT = TRANSFERS | PipelineStage2.TOP_OF_PIPE | PipelineStage2.HOST
EVERY_STAGE = (1 << 64) - 1
READS = Access2.MEMORY_READ | Access2.SHADER_READ | Access2.SHADER_STORAGE_READ | Access2.SHADER_SAMPLED_READ
ACCESS_FLAGS = {  # by stage, and whether it writes
    (INDIRECT, False): Access2.MEMORY_READ | Access2.INDIRECT_COMMAND_READ,
    (COMPUTE, False): READS | Access2.UNIFORM_READ,
    (COMPUTE, True): Access2.MEMORY_WRITE | Access2.SHADER_WRITE | Access2.SHADER_STORAGE_WRITE,
    (TRANSFER, False): Access2.MEMORY_READ | Access2.TRANSFER_READ,
    (TRANSFER, True): Access2.MEMORY_WRITE | Access2.TRANSFER_WRITE,
}
STAGE_WORDS = {INDIRECT: "the indirect stage", COMPUTE: "the compute stage", TRANSFER: "the transfer stage"}


def merge(clock: Clock, other: Clock) -> None:
    for timeline, number in other.items():
        clock[timeline] = max(number, clock.get(timeline, 0))


def _stages(flags: int) -> int:
    if flags & PipelineStage2.ALL_COMMANDS:
        return EVERY_STAGE
    if flags & PipelineStage2.ALL_GRAPHICS:
        flags |= INDIRECT
    return flags | TRANSFER if flags & TRANSFERS else flags


def _and_earlier(flags: int) -> int:
    if flags & PipelineStage2.BOTTOM_OF_PIPE:
        return EVERY_STAGE
    return _stages(flags | INDIRECT if flags & ~NOT_AFTER_INDIRECT else flags)


def _and_later(flags: int) -> int:
    if flags & PipelineStage2.TOP_OF_PIPE:
        return EVERY_STAGE
    return _stages(flags | COMPUTE if flags & INDIRECT else flags)


class Dependency(NamedTuple):
    """One barrier."""

    source_stages: int
    source_access: int
    target_stages: int
    target_access: int
    span: Span | None = None  # of a buffer's or an image's barrier


@dataclass(slots=True)
class Access:
    """What one command did to one stretch of memory."""

    span: Span
    stage: int
    writes: bool
    command: str  # for messages
    mask: NDArray[np.bool_] | None = None  # of the span's bytes, if not all
    is_atomic: bool = False
    timeline: Timeline | None = None
    number: int = 0  # of the command in its queue
    precedes: int = 0  # the stages of later commands that wait for it
    is_available: bool = False
    visible: set[tuple[int, bool]] = field(default_factory=set)  # keys of `ACCESS_FLAGS`

    def is_covered_by(self, clock: Clock) -> bool:
        return self.timeline is not None and self.number <= clock.get(self.timeline, 0)

    def bytes_shared_with(self, other: Access) -> int:
        if not self.span.overlaps(other.span):
            return 0
        start, end = max(self.span.start, other.span.start), min(self.span.end, other.span.end)
        shared = np.ones(end - start, bool)
        for each in (self, other):
            if each.mask is not None:
                shared &= each.mask[start - each.span.start : end - each.span.start]
        return int(np.count_nonzero(shared))

    def is_ordered_before(self, later: Access) -> bool:
        if self.timeline is not later.timeline or not self.precedes & later.stage:
            return False
        if not self.writes:
            return True
        return self.is_available if later.writes else (later.stage, False) in self.visible


class History:
    """The accesses of all of a device's queues that may still be under way."""

    def __init__(self) -> None:
        self.finished: Clock = {}  # as far as the host knows
        self.accesses: deque[Access] = deque(maxlen=KEPT_ACCESSES)

    def pending(self) -> deque[Access]:
        while self.accesses and self.accesses[0].is_covered_by(self.finished):
            self.accesses.popleft()
        return self.accesses


class Timeline:
    """The commands of one queue."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.finished: Clock = {}  # before any later command of this queue starts
        self.count = 0

    def so_far(self) -> Clock:
        return self.finished | {self: self.count}

    def barrier(self, dependencies: Iterable[Dependency], before: Clock | None = None) -> None:
        """`before` has the commands in its first scope, if those are not all so far."""
        dependencies, before = list(dependencies), self.so_far() if before is None else before
        for access in self.history.pending():
            if access.timeline is self and access.is_covered_by(before):
                # The barriers of one command do not chain with each other.
                reached, was_available = access.stage | access.precedes, access.is_available
                for each in dependencies:
                    if reached & _and_earlier(each.source_stages):
                        _apply(each, access, was_available)

    def execute(self, accesses: Sequence[Access]) -> dict[str, Diagnostic]:
        """Notes one command, and gives its races with earlier ones, by the names of the two."""
        self.count += 1
        races = {}
        for access in accesses:
            access.timeline, access.number = self, self.count
            for earlier in self._unordered_before(access):
                if count := earlier.bytes_shared_with(access):
                    races[f"{earlier.command}, {access.command}"] = _race(earlier, access, count)
                    break
        self.history.accesses.extend(accesses)
        return races

    def _unordered_before(self, access: Access) -> Iterator[Access]:
        """Those that would conflict with it where they overlap, the latest first."""
        for earlier in reversed(self.history.pending()):
            conflicts = (earlier.writes or access.writes) and not (earlier.is_atomic and access.is_atomic)
            if conflicts and not earlier.is_covered_by(self.finished) and not earlier.is_ordered_before(access):
                yield earlier


def _apply(barrier: Dependency, access: Access, was_available: bool) -> None:
    access.precedes |= _and_later(barrier.target_stages)
    if not access.writes or (barrier.span is not None and not barrier.span.overlaps(access.span)):
        return
    named = access.stage & _stages(barrier.source_stages) and barrier.source_access & ACCESS_FLAGS[access.stage, True]
    if named or was_available:
        access.is_available = True
        stages, flags = _stages(barrier.target_stages), barrier.target_access
        access.visible.update(key for key, wanted in ACCESS_FLAGS.items() if key[0] & stages and wanted & flags)


def _race(earlier: Access, later: Access, count: int) -> Diagnostic:
    done, does = "wrote" if earlier.writes else "read", "writes" if later.writes else "reads"
    stages = f"from {STAGE_WORDS[earlier.stage]} to {STAGE_WORDS[later.stage]}"
    if earlier.timeline is not later.timeline:
        gap, cure = "on another queue", "have the later submission wait for a semaphore that the earlier one signals"
    elif earlier.precedes & later.stage:
        gap = "and no barrier between them covers that memory and those accesses"
        cure = f"the barrier {stages} must have the writes as its source, and these accesses as its destination"
    else:
        gap, cure = "with no barrier between them", f"record a pipeline barrier {stages} between the two"
    message = f"{later.command} {does} {count:,} bytes that {earlier.command} {done} before, {gap}"
    return Diagnostic("error", message, RACE, help=cure)
