"""The watcher that notes each store to one element of an array."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glslcoop.runtime.executor.arena import Memory
from glslcoop.runtime.executor.grid import Triple
from glslcoop.runtime.executor.inputs import Lanes
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array, DType, aligned_with
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Access, Unchecked
from glslcoop.runtime.lines import NOWHERE
from glslcoop.runtime.sanitizer.sites import Site, is_private, site_of
from glslcoop.runtime.watch.snapshots import Full
from glslcoop.spirv.locations import Locations
from glslcoop.spirv.reader import Instruction


@dataclass(frozen=True, kw_only=True)
class Store:
    """One store to the element."""

    file: str
    line: int  # 0 if the module does not tell
    text: str  # of the line
    scope: str  # who stored: an `invocation`, or for a matrix a `subgroup` or `workgroup`
    invocation: Triple  # its `gl_GlobalInvocationID`; for a matrix, that of the scope's first
    workgroup: Triple
    subgroup: int
    value: Any  # that the element has after the instruction


class Stores(Unchecked):
    def __init__(self) -> None:
        self.limit = 0
        self.address = 0  # of the element, on the host
        self.dtype: DType = np.dtype(np.uint8)
        self.hits: list[tuple[Array, int]] = []  # of the current step: the lanes, and the element's place in the arena

    @cached_property
    def locations(self) -> Locations:
        return Locations(self.program.declared.module)

    def watch_step(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        site = site_of(program, instruction)
        if step is None or site is None or not site.writes or is_private(program, site):
            return step

        def store(machine: Machine) -> None:
            self.hits = []
            step(machine)
            for lanes, place in self.hits:
                self._note(site, lanes, machine.memory.arena[place : place + self.dtype.itemsize])

        return store

    def begin_run(self, program: Program, memory: Memory) -> None:
        self.program = program
        self.taken: list[Store] = []
        hosts = [(region, region.source.ctypes.data) for region in memory.regions if region.source is not None]
        self.offsets = {region: self.address - host for region, host in hosts}

    def begin_batch(self, machine: Machine, lanes: Lanes) -> None:
        self.lanes = lanes

    def result(self) -> list[Store]:
        """It keeps none of them."""
        taken, self.taken = self.taken, []
        return taken

    def access(self, access: Access) -> None:
        offset, size = self.offsets.get(access.region), self.dtype.itemsize
        if offset is None or not access.writes or not access.low - size < offset < access.high:
            return
        place, starts, length = access.region.start + offset, access.index, access.size
        if access.offsets is not None:
            starts, length = starts[..., None] + access.offsets, 1
        lanes, hit = np.broadcast_arrays(
            aligned_with(access.lanes, starts), (starts < place + size) & (starts + length > place)
        )
        if hit.any():
            owners = access.machine.owners
            self.hits.append((lanes[hit] if owners is None else owners[lanes[hit]], place))

    def _note(self, site: Site, lanes: Array, element: Array) -> None:
        grid, location = self.lanes.grid, self.locations.of(site.instruction) or NOWHERE
        together = site.matrix.scope.lanes if site.matrix else 1
        value, scope = element.copy().view(self.dtype)[0], site.matrix.scope.name if site.matrix else "invocation"
        for lane in np.unique(lanes - lanes % together).tolist():
            if len(self.taken) >= self.limit:
                raise Full
            store = Store(
                file=location.file,
                line=location.line,
                text=location.text,
                scope=scope,
                invocation=self.lanes.invocation(lane),
                workgroup=self.lanes.workgroup(lane),
                subgroup=lane % grid.workgroup.lanes // grid.subgroup.lanes,
                value=value,
            )
            self.taken.append(store)
