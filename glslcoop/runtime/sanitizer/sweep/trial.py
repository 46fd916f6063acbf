"""One run of the sweep: it notes what the comparisons need."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.arena import Memory
from glslcoop.runtime.executor.execution import dry_run
from glslcoop.runtime.executor.faults import Fault
from glslcoop.runtime.executor.forms import MatrixForm
from glslcoop.runtime.executor.inputs import Lanes
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array, DType
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.vectors import optimal_element_size
from glslcoop.runtime.executor.watching import Access, Choices
from glslcoop.runtime.launch import Launch
from glslcoop.runtime.launch.texels import storage_dtype
from glslcoop.runtime.sanitizer.findings import SUBGROUP_SIZE
from glslcoop.runtime.sanitizer.inspector import PersistentInspector
from glslcoop.runtime.sanitizer.sites import MATRIX_STORES, Site, element_access
from glslcoop.runtime.sanitizer.sweep.outputs import Output, buffer_bytes
from glslcoop.runtime.sanitizer.sweep.tickets import Tickets
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

MOST_SITES = 255  # that the bytes of `Output.writers` tell apart
# Where a matrix in an optimal layout begins among the buffers' bytes, and the size of it and of one element.
OptimalMatrix = tuple[int, int, int]


class Trial(PersistentInspector):
    def __init__(
        self, launch: Launch, checks: Collection[str], choices: Choices, reordered: Collection[OptimalMatrix] = ()
    ) -> None:
        """`reordered` are the matrices that the host would give, and take, in the device's own optimal layout."""
        super().__init__(checks, launch.shadows)
        self.reordered = sorted(reordered)
        self.element_accesses: dict[int, Instruction] = {}  # those to matrices that ran, by identity
        self.optimal: dict[OptimalMatrix, Instruction] = {}
        self.output: Output | None = None  # None if a fault has made it meaningless
        self.reductions: dict[int, Instruction] = {}
        try:
            memory = dry_run(launch, self, choices)
        except RunError as error:
            if not error.kind:
                raise
        else:
            if not self.faulted:
                self.end_run()
                self.output = self._output(memory)

    def _output(self, memory: Memory) -> Output:
        data, writers = buffer_bytes(memory), self.writers.arena[self.start : memory.end]
        _reverse(data, reversed(self.reordered))
        self.tickets = Tickets(self.program)
        compared = [None if self.tickets.is_queue(site) else site for site in self.store_numbers]
        output = Output(data, writers, [None, *compared[:MOST_SITES]], memory.regions, self.start)
        self.tickets.sort_lists(output, data)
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

    def begin_run(self, program: Program, memory: Memory) -> None:
        super().begin_run(program, memory)
        self.texel_sites: dict[tuple[Site, DType], Site] = {}
        self.store_numbers: dict[Site, int] = {}
        self.batches = 0
        self.start = len(memory.shared)
        self.writers = Memory(self)  # only for its windows
        self.writers.arena = np.zeros(len(memory.arena), np.uint8)
        _reverse(buffer_bytes(memory), self.reordered)

    def begin_batch(self, machine: Machine, lanes: Lanes) -> None:
        super().begin_batch(machine, lanes)
        self.batches += 1

    def access(self, access: Access) -> None:
        super().access(access)
        site, index = self.site, access.index
        if access.region.shared:
            return
        if index.ndim == 2 and (element := optimal_element_size(self.program, site.instruction)):
            for start in np.unique(index[:, 0]).tolist():
                self.optimal[start - self.start, index.shape[1] * access.size, element] = site.instruction
        if access.writes:
            if access.region.texels:  # they are compared as they are stored
                key = site, storage_dtype(access.region.texels[0])
                site = self.texel_sites.setdefault(key, replace(site, dtype=key[1]))
            number = min(self.store_numbers.setdefault(site, len(self.store_numbers) + 1), MOST_SITES)
            if access.offsets is None:
                window = self.writers.window(access.size)
                window[index] = np.full(access.size, number, np.uint8).view(window.dtype)[0]
            else:
                self.writers.arena[index[..., None] + access.offsets] = number


def _reverse(data: Array, matrices: Iterable[OptimalMatrix]) -> None:
    for start, size, element in matrices:
        elements = data[start : start + size].reshape(-1, element)
        elements[:] = elements[::-1].copy()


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
