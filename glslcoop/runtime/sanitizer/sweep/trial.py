"""One run of the sweep: it notes what the comparisons need."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glslcoop.runtime.executor.access import CHAINS
from glslcoop.runtime.executor.arena import Memory, Region
from glslcoop.runtime.executor.faults import Fault
from glslcoop.runtime.executor.forms import MatrixForm
from glslcoop.runtime.executor.inputs import Lanes
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import DType
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.vectors import optimal_element_size
from glslcoop.runtime.executor.watching import Access
from glslcoop.runtime.launch import Shadow
from glslcoop.runtime.launch.texels import storage_dtype
from glslcoop.runtime.sanitizer.findings import SUBGROUP_SIZE
from glslcoop.runtime.sanitizer.inspector import PersistentInspector
from glslcoop.runtime.sanitizer.sites import BARRIERS, MATRIX_STORES, WORKGROUP, Site, element_access, scope_of
from glslcoop.runtime.sanitizer.sweep.tickets import Tickets
from glslcoop.runtime.sanitizer.sweep.written import MOST_SITES, Output, Writers
from glslcoop.runtime.sanitizer.values.varying import picks_uniform_descriptor
from glslcoop.spec import op
from glslcoop.spirv.cooperative import matrix_type
from glslcoop.spirv.reader import Instruction


class OptimalMatrix(NamedTuple):
    region: int  # its number
    offset: int
    size: int
    element_size: int


@dataclass(frozen=True)
class Plan:
    """What a trial is for. Kernels are kept under it."""

    module: int  # its identity, as the trials of a sweep must have the same instructions
    is_compared: bool = True
    # The matrices that the host would give, and take, in the device's own optimal layout.
    reordered: tuple[OptimalMatrix, ...] = ()

    def __call__(self, checks: Collection[str], shadows: Sequence[Shadow]) -> Trial:
        return Trial(self, checks, shadows)


class Trial(PersistentInspector):
    def __init__(self, plan: Plan, checks: Collection[str], shadows: Sequence[Shadow]) -> None:
        super().__init__(checks, shadows)
        self.plan = plan

    @cached_property
    def tickets(self) -> Tickets:
        return Tickets(self.program)

    @cached_property
    def tells_size(self) -> bool:
        """Whether anything in the kernel can tell the size of a subgroup."""
        program, declared = self.program, self.program.declared
        matrices = [each for each in declared.types.values() if each.kind.startswith("coopmat")]
        return (
            any(name.startswith(("Group", "Subgroup")) for name in declared.capabilities)
            or any(matrix_type(each).scope != "workgroup" for each in matrices)
            or any(_concerns_subgroup(program, each) for each in declared.code)
        )

    def output(self) -> Output:
        """Once, after a complete run."""
        compared = [None if self.tickets.is_queue(site) else site for site in self.writers.numbers]
        output = Output(self.memory, self.writers, [None, *compared[:MOST_SITES]])
        self.tickets.sort_lists(output, self.memory)
        return output

    def watch_step(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        watched = super().watch_step(program, instruction, step)
        grid = program.grid
        picks, matrix = element_access(program, instruction), _subgroup_matrix(program, instruction)
        reduces = instruction.opcode == op.CooperativeMatrixReduceEXT
        if watched is None or not (picks or reduces or matrix):
            return watched
        partial = matrix and SUBGROUP_SIZE in self.checks and grid.invocations % grid.subgroup_size

        def noted(machine: Machine) -> None:
            if picks:
                self.element_accesses[id(instruction)] = instruction
            if reduces:
                self.reductions[id(instruction)] = instruction
            if partial:
                _require_whole_subgroups(machine)
            watched(machine)

        return noted

    def needs_step(self, program: Program, instruction: Instruction) -> bool:
        return element_access(program, instruction) is not None or super().needs_step(program, instruction)

    def ignores_loads(self, region: Region) -> bool:
        return not self.plan.reordered and super().ignores_loads(region)

    def begin_run(self, program: Program, memory: Memory) -> None:
        super().begin_run(program, memory)
        self.memory, self.writers = memory, Writers(memory)
        self.texel_sites: dict[tuple[Site, DType], Site] = {}
        # Those of each kind that ran: accesses to a matrix's elements and reductions, by their identity.
        self.element_accesses: dict[int, Instruction] = {}
        self.reductions: dict[int, Instruction] = {}
        self.optimal: dict[OptimalMatrix, Instruction] = {}
        self.is_complete = False  # no fault has made its output meaningless
        self.batches = 0
        has_layouts = any(name.startswith("Cooperative") for name in program.declared.capabilities)
        self.is_compared = self.plan.is_compared and (has_layouts or self.tells_size)
        _reverse(memory, self.plan.reordered)

    def end_run(self) -> None:
        if not self.faulted:
            self.is_complete = True
            super().end_run()
            _reverse(self.memory, reversed(self.plan.reordered))

    def release(self) -> None:
        super().release()
        del self.writers

    def begin_batch(self, machine: Machine, lanes: Lanes) -> None:
        super().begin_batch(machine, lanes)
        self.batches += 1

    def access(self, access: Access) -> None:
        super().access(access)
        if access.region.shared or not self.is_compared:
            return
        if element_size := optimal_element_size(self.program, self.site.instruction):
            self._note_optimal(access, element_size)
        if access.writes:
            self._note_writer(access)
        elif access.region.written and self.site.coherence >= WORKGROUP and self.races and self.races.has_signals:
            self.writers.add(None, access)  # it was handed on, and what comes of it is compared

    def _note_optimal(self, access: Access, element_size: int) -> None:
        index, region = access.index, access.region
        if index.ndim == 2:  # not the bias
            number = self.memory.regions.index(region)
            for start in np.unique(index[:, 0] - region.start).tolist():
                matrix = OptimalMatrix(number, start, index.shape[1] * access.size, element_size)
                self.optimal[matrix] = self.site.instruction

    def _note_writer(self, access: Access) -> None:
        site = self.site
        if access.region.texels:  # they are compared as they are stored
            key = site, storage_dtype(access.region.texels[0])
            site = self.texel_sites.setdefault(key, replace(site, dtype=key[1]))
        self.writers.add(site, access)


def _reverse(memory: Memory, matrices: Iterable[OptimalMatrix]) -> None:
    for number, offset, size, element_size in matrices:
        start = memory.regions[number].start + offset
        memory.load_pages(memory.regions[number], start, start + size)
        elements = memory.arena[start : start + size].reshape(-1, element_size)
        elements[:] = elements[::-1].copy()


def _concerns_subgroup(program: Program, instruction: Instruction) -> bool:
    if instruction.opcode in CHAINS:
        return (
            picks_uniform_descriptor(program, instruction) and instruction.values[1] not in program.declared.constants
        )
    is_meeting = instruction.opcode in BARRIERS and instruction.opcode != op.MemoryBarrier
    return is_meeting and scope_of(program, instruction.values[0]) != WORKGROUP


def _subgroup_matrix(program: Program, instruction: Instruction) -> bool:
    """Whether a subgroup carries out the instruction together."""
    if not instruction.name.startswith("CooperativeMatrix") or "Length" in instruction.name:
        return False
    form = program.form_of(instruction.values[1] if instruction.opcode in MATRIX_STORES else instruction.result)
    return isinstance(form, MatrixForm) and form.scope is program.grid.subgroup


def _require_whole_subgroups(machine: Machine) -> None:
    grid = machine.grid
    left_over = grid.invocations % grid.subgroup_size
    partial = machine.mask.lanes[machine.mask.lanes % grid.workgroup.lanes >= grid.invocations - left_over]
    if len(partial):
        sizes = f"a workgroup of {grid.invocations} leaves one with {left_over} of its {grid.subgroup_size} invocations"
        raise Fault(SUBGROUP_SIZE, partial[0], f"a matrix operation needs a whole subgroup, but {sizes}")
