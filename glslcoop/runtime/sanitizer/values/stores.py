"""The marks of memory. Shared memory starts out unwritten, and so do the bytes of buffers that a `Shadow` names.

They lie in a second arena, so that a load or store of any shape can simply be run again on them.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glslcoop.runtime.executor.arena import Memory, Region
from glslcoop.runtime.executor.faults import Fault
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.naming import element_name
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.executor.patterns import Pattern
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.tensors import DECODE, VIEW, addressing_operands
from glslcoop.runtime.executor.watching import Access, Marked, PlainLoad, Watcher, marks_of
from glslcoop.runtime.sanitizer.findings import Finding, Findings
from glslcoop.runtime.sanitizer.sites import SAMPLINGS, Site, storage_of
from glslcoop.runtime.sanitizer.values.origins import (
    INDEX,
    UNWRITTEN,
    Origin,
    Origins,
    byte_rows,
    first_read,
    marks_from,
    settled,
    unwritten_origin,
)
from glslcoop.runtime.sanitizer.values.shadows import Shadows
from glslcoop.runtime.sanitizer.values.spreading import value_operands
from glslcoop.runtime.sanitizer.values.texels import watch_sampling
from glslcoop.runtime.sanitizer.values.tracking import markable, run_bare, run_with, unless_marked, watch_uses
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction


def stored_by(program: Program, site: Site) -> str:
    """The use that it makes of a value."""
    return "is stored in an image" if storage_of(program, site.pointer) == "Image" else "is stored in a buffer"


def _may_start_a_store(atomic: Instruction) -> bool:
    """A part of a word is stored by clearing its bits first, or by a loop of swaps of which the first only reads."""
    if atomic.opcode == op.AtomicCompareExchange:
        new, expected = atomic.values[-2:]
        return new == expected
    return atomic.opcode in (op.AtomicExchange, op.AtomicAnd)


class _Probe(Watcher):
    """Watches the marks' own arena. Any fault has been reported by the real access already."""

    def __init__(self) -> None:
        self.lanes: Array = np.zeros(1, int)
        self.writes: list[tuple[Array, Array]] = []
        self.regions: set[Region] = set()

    def access(self, access: Access) -> None:
        self.lanes = access.lanes
        self.regions.add(access.region)

    def writing(self, index: Array, window: Array, chunks: Array) -> None:
        self.writes.append((index, chunks))

    def fault(self, fault: Fault) -> None:
        pass


class Stores:
    def __init__(self, origins: Origins, finds_unwritten: bool, marks_buffers: bool) -> None:
        self.origins = origins
        self.finds_unwritten = finds_unwritten
        self.marks_buffers = marks_buffers
        self.latest: Access | None = None  # of the current step, if it is to shared memory or has met marks
        self.met_marks = False
        self.spotless = False  # shared memory has no marks at all
        self.clean: set[Hashable] = set()  # the keys of accesses to it that are known to meet none
        self.touched = 0  # bytes of it, since that was last looked at

    def begin_run(self, program: Program, memory: Memory, shadows: Shadows) -> None:
        self.program = program
        self.probe = _Probe()
        self.shadow = memory.shadow(self.probe, only_shared=not self.marks_buffers)
        self.shadows, self.lenient = shadows, shadows.lenient
        self.informative: set[Region] = set()  # the buffers from which something defined has been read
        self.spills: dict[Region, Findings] = {}  # the stores of what was read from the others

    def blank_reads(self) -> list[Finding]:
        """Where results come from a buffer of which nothing that was read had been written. That is no padding."""
        blank = [found for region, found in self.spills.items() if region not in self.informative]
        return [each for found in blank for each in found.values()]

    def begin_batch(self) -> None:
        shadow, variables = self.shadow, self.program.declared.variables
        shadow.shared[:] = 0
        self._soil()
        self.touched = 0
        for region in shadow.regions:
            if self.finds_unwritten and region.shared and not variables[region.variable].initializer:
                shadow.shared.reshape(-1, shadow.shared_size)[:, region.start : region.start + region.size] = UNWRITTEN

    def _soil(self) -> None:
        """There may be new marks in shared memory."""
        self.spotless, self.clean = False, set()

    def access(self, site: Site, access: Access) -> None:
        """A store clears the marks here, and is run again if it has some of its own."""
        if access.region.shared:
            self._access_shared(site, access)
            return
        self.shadows.fill(access.region, self.shadow)
        if access.region in self.shadows.marked:
            self._access_buffer(site, access)
        elif site.updates or not access.writes:
            self.informative.add(access.region)

    def _marks(self, access: Access) -> Array:
        if isinstance(access.places, Pattern):
            return access.places.active_chunks(self.shadow.views, access.start, access.size).view(np.uint8)
        if access.offsets is not None:
            marks: Array = self.shadow.arena[access.index[..., None] + access.offsets]
            return marks
        return np.ascontiguousarray(self.shadow.window(access.size)[access.index]).view(np.uint8)

    def _access_buffer(self, site: Site, access: Access) -> None:
        if self.finds_unwritten and (site.updates or not access.writes):
            self._read_buffer(site, access)
        if access.writes:
            self.shadow.clear(access)

    def _read_buffer(self, site: Site, access: Access) -> None:
        marks = self._marks(access)
        if access.region not in self.informative and not marks.all():
            self.informative.add(access.region)
        if marks.any():
            self.latest, self.met_marks = access, True
            if site.updates and not _may_start_a_store(site.instruction):
                numbers = np.full(len(access.lanes), self._unwritten(site))
                self.origins.report(access.machine, site.instruction, numbers, access.lanes, "is updated atomically")

    def _access_shared(self, site: Site, access: Access) -> None:
        self.latest = access
        if self.spotless or (key := access.key) in self.clean:
            return
        if not access.writes or site.updates:
            self.met_marks = bool(np.count_nonzero(self._marks(access)))
        else:
            self.shadow.clear(access)
        if not self.met_marks or (access.writes and not site.updates):
            self._note_clean(key, (len(access.lanes) if key else access.index.size) * access.size)

    def is_clean(self, load: PlainLoad) -> bool:
        """Whether a load from shared memory meets no marks."""
        if self.spotless or load in self.clean:
            return True
        pattern, start, size = load
        if np.count_nonzero(pattern.active_chunks(self.shadow.views, start, size).view(np.uint8)):
            return False
        self._note_clean(load if pattern.lasting else None, pattern.mask.count * size)
        return True

    def _note_clean(self, key: Hashable, size: int) -> None:
        if key:
            self.clean.add(key)
        # Most kernels soon have written it all. Look as often as that costs no more than the accesses have.
        self.touched += size
        if self.touched >= len(self.shadow.shared):
            self.spotless, self.touched = not self.shadow.shared.max(), 0

    def watch_site(self, program: Program, site: Site, step: Step) -> Step | None:
        instruction, data = site.instruction, site.stored
        operands, shared = value_operands(program, instruction), storage_of(program, site.pointer) == "Workgroup"
        watched: Step
        if instruction.opcode in (op.CopyMemory, op.ExtInst):  # these count as giving well-defined values
            data = [id for id in operands if id != site.pointer]
            watched = partial(run_bare, step=step, ids=data)
        elif instruction.opcode == op.CooperativeMatrixLoadTensorNV:
            watched, data = self._tensor_load(site, step), instruction.values[1:2]
        elif site.updates:
            watched = self._shared_update(site, step) if shared else self._buffer_update(program, site, step)
        elif site.writes:
            watched = unless_marked(markable(program, data), step, self._marked_store(site, step, shared))
        else:
            watched = self._load(site, step) if shared or self.marks_buffers else step
        indices = markable(program, [id for id in operands if id not in data])
        if instruction.opcode in SAMPLINGS:
            return watch_sampling(self.origins, program, instruction, indices, watched)
        return watch_uses(self.origins, instruction, indices, INDEX, watched)

    def mark(self, places: Array, number: int) -> None:
        """Bytes of shared memory."""
        self.shadow.arena[places] = number
        self._soil()

    def _on_marks(self, machine: Machine, step: Step, ids: list[int], marks: list[Any]) -> None:
        """Runs a step again, on the marks of its operands and of memory."""
        self.shadow.grow()
        memory, machine.memory = machine.memory, self.shadow
        self.probe.writes, self.probe.regions = [], set()
        try:
            run_with(machine, step, ids, marks)
        finally:
            machine.memory = memory

    def _unwritten(self, site: Site) -> int:
        access = self.latest
        assert access is not None
        region = access.region

        def describe() -> Origin:
            used = np.arange(access.size) if access.offsets is None else access.offsets
            places = access.index.reshape(-1, 1) + used
            place = int(places.flat[(self.shadow.arena[places] != 0).argmax()])
            offset = (place % self.shadow.shared_size if region.shared else place) - region.start
            part, declaration = (
                element_name(self.program, region, offset),
                self.program.definitions.get(region.variable),
            )
            origin = unwritten_origin(region.name, part, site.instruction, declaration)
            return replace(origin, recorded_in=region if region in self.lenient else None)

        # Padding in buffers is common, and is read in more places than there are numbers.
        return self.origins.number(region if region in self.lenient else (site, region), describe)

    def _load(self, site: Site, step: Step) -> Step:
        result, origin = site.instruction.result, partial(self._unwritten, site)

        def load(machine: Machine) -> None:
            self.met_marks = False
            step(machine)
            if self.met_marks:
                value = machine.values[result]
                self._on_marks(machine, step, [], [])
                machine.values[result] = first_read(machine, value, machine.values[result], origin)

        return load

    def _tensor_load(self, site: Site, step: Step) -> Step:
        """It keeps the old elements that its view clips, and has a value for those outside the tensor."""
        result, (_, old, layout) = site.instruction.result, site.instruction.values[:3]
        present = addressing_operands(site.instruction)[0]

        def load(machine: Machine) -> None:
            values, self.met_marks = machine.values, False
            run_bare(machine, step, [old])
            if present & DECODE or not (self.met_marks or (present & VIEW and type(values[old]) is Marked)):
                return
            value, unclamped = values[result], values[layout].copy()
            unclamped["clamp"] = 0
            self._on_marks(machine, step, [old, layout], [marks_of(values[old]), unclamped])
            values[result] = first_read(machine, value, values[result], partial(self._unwritten, site))

        return load

    def _marked_store(self, site: Site, step: Step, shared: bool) -> Step:
        def store(machine: Machine) -> None:
            run_bare(machine, step, site.stored)
            self._on_marks(machine, step, site.stored, [machine.values[id].marks for id in site.stored])
            if shared:
                self._soil()
                return
            is_lenient = self.probe.regions <= self.lenient
            for index, chunks in self.probe.writes:
                rows = byte_rows(chunks)
                kept = rows * self.origins.where(rows, lambda origin: is_lenient and origin.recorded_in is not None)
                numbers = (rows - kept).max(1)
                lanes = self.probe.lanes if len(numbers) in (1, len(self.probe.lanes)) else self.probe.lanes[:1]
                self.origins.report(machine, site.instruction, numbers, lanes, stored_by(self.program, site))
                # What has been reported counts as well-defined from here on.
                left = (kept != 0) * np.uint8(UNWRITTEN)
                window = self.shadow.window(chunks.itemsize)
                window[index] = left.view(chunks.dtype).reshape(chunks.shape)[-len(index) :]
                if left.any():
                    self.shadows.marked |= self.lenient
                    self._note_spills(machine, site, kept.min(1), lanes)  # a word may be filled part by part

        return store

    def _note_spills(self, machine: Machine, site: Site, numbers: Array, lanes: Array) -> None:
        for number, origin in self.origins.known.items():
            if (region := origin.recorded_in) and region not in self.informative:
                found, use = self.spills.setdefault(region, {}), stored_by(self.program, site)
                self.origins.report(machine, site.instruction, numbers * (numbers == number), lanes, use, found)

    def _buffer_update(self, program: Program, site: Site, step: Step) -> Step:
        return watch_uses(self.origins, site.instruction, site.stored, stored_by(program, site), step) or step

    def _shared_update(self, site: Site, step: Step) -> Step:
        """An atomic operation or an accumulation: what it leaves is as bad as what it found and what it was given."""
        result, replaces = site.instruction.result, site.instruction.opcode == op.AtomicExchange

        def update(machine: Machine) -> None:
            values, self.met_marks, self.latest = machine.values, False, None
            given = [values[id] for id in site.stored]
            run_bare(machine, step, site.stored)
            access = self.latest
            if access is None or not (self.met_marks or Marked in map(type, given)):
                return
            if access.index.ndim > 1 or len(access.lanes) != machine.mask.count:  # a whole matrix, or some strays
                return
            places = np.broadcast_to(access.index, access.lanes.shape)[:, None] + np.arange(access.size)
            found = self.shadow.arena[places].max(1)
            if found.max() == UNWRITTEN:
                found = np.where(found == UNWRITTEN, np.uint8(self._unwritten(site)), found)
            left = np.zeros_like(found) if replaces else found
            for value in given:
                left = np.maximum(left, byte_rows(machine.mask.select(marks_of(value))).max(1))
            self.shadow.arena[places] = 0
            self._soil()
            np.maximum.at(self.shadow.arena, places, left[:, None])
            if result:
                marks = marks_from(machine.mask.restore(found), self.program.form_of(result))
                values[result] = settled(machine, values[result], marks)

        return update
