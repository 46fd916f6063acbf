"""The watcher that puts the checks of one run around the executor's steps."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from glslcoop.runtime.executor.access import CHAINS, PER_INVOCATION
from glslcoop.runtime.executor.arena import Memory, Region
from glslcoop.runtime.executor.faults import VARYING, Fault
from glslcoop.runtime.executor.fragments import DERIVATIVES
from glslcoop.runtime.executor.inputs import Lanes
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Access, PlainLoad, Watcher, in_turn
from glslcoop.runtime.launch import Shadow
from glslcoop.runtime.sanitizer.findings import (
    COHERENCE,
    NONFINITE,
    OVERFLOW,
    RACE,
    UNDEFINED,
    UNINITIALISED,
    UNWRITTEN_OUTPUT,
    Finding,
    Findings,
    Remark,
)
from glslcoop.runtime.sanitizer.sites import BARRIERS, VECTOR_PRODUCTS, Site, is_private, site_of, storage_of
from glslcoop.runtime.sanitizer.values.nonfinite import Nonfinite, may_be_nonfinite
from glslcoop.runtime.sanitizer.values.origins import Origins
from glslcoop.runtime.sanitizer.values.overflow import Overflows
from glslcoop.runtime.sanitizer.values.selections import Selections
from glslcoop.runtime.sanitizer.values.shadows import Shadows
from glslcoop.runtime.sanitizer.values.spreading import PICKS
from glslcoop.runtime.sanitizer.values.stores import Stores
from glslcoop.runtime.sanitizer.values.texels import watch_admitted
from glslcoop.runtime.sanitizer.values.tracking import track
from glslcoop.runtime.sanitizer.values.undefined import may_be_undefined, watch_undefined
from glslcoop.runtime.sanitizer.values.variables import Variables
from glslcoop.runtime.sanitizer.values.varying import picks_uniform_descriptor, watch_varying
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.sanitizer.races.finder import RaceFinder

_NEED_MARKS = (UNINITIALISED, UNDEFINED, OVERFLOW, NONFINITE)
# Besides accesses to memory.
_MAY_FAULT = (*CHAINS, *PICKS, *BARRIERS, op.CooperativeMatrixGetCoordinateEXT, op.ImageTexelPointer)


class Inspector(Watcher):
    """A fault ends the run, and is kept as a finding too."""

    def __init__(self, checks: Collection[str], shadows: Sequence[Shadow] = ()) -> None:
        self.findings: Findings = {}
        self.checks = checks
        self.given_shadows = shadows
        self.origins = Origins(self.findings, checks)
        self.races: RaceFinder | None = None
        self.awaiting_races: list[Callable[[RaceFinder], None]] = []  # each puts the finder around a step
        if RACE in checks or COHERENCE in checks:
            self.find_races(checks)
        self.follows_values = bool(shadows) or any(name in checks for name in _NEED_MARKS)
        self.variables = Variables(self.origins, UNINITIALISED in checks)
        self.stores = Stores(self.origins, UNINITIALISED in checks, bool(shadows)) if self.follows_values else None
        self.nonfinite = Nonfinite(self.origins, self.stores) if self.stores and NONFINITE in checks else None
        self.overflows: Overflows | None = None
        self.selections = Selections(self.origins)
        self.site: Site  # of the latest instruction that has followed a pointer to memory

    def find_races(self, checks: Collection[str]) -> None:
        """From the next run on, also of a kernel that has been built."""
        from glslcoop.runtime.sanitizer.races.finder import RaceFinder  # most runs need none

        self.races = RaceFinder(self.findings, checks)
        while self.awaiting_races:
            self.awaiting_races.pop()(self.races)

    def _with_races(self, site: Site | None, step: Step | None, watch: Callable[[RaceFinder], Step]) -> Step:
        def add(races: RaceFinder) -> None:
            nonlocal step
            step = watch(races)

        def at_site(machine: Machine) -> None:
            if site is not None:
                self.site = site
            if step is not None:
                step(machine)

        if self.races:
            add(self.races)
        else:
            self.awaiting_races.append(add)
        return at_site

    def watch_function(self, program: Program, bodies: dict[int, list[Instruction]]) -> None:
        if OVERFLOW in self.checks and self.overflows is None:
            self.overflows = Overflows(self.origins, program)
        if self.overflows:
            self.overflows.watch_function(bodies)
        if self.nonfinite:
            self.nonfinite.functions.append(bodies)
        if self.follows_values:
            self.selections.watch_function(bodies)
            self.variables.watch_function(bodies)

    def watch_block(self, program: Program, label: int) -> Step | None:
        overflows = self.overflows.at_start.get(label) if self.overflows else None
        return in_turn([self.selections.watch_block(program, label), overflows])

    def watch_step(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        site = site_of(program, instruction)
        if instruction.opcode in BARRIERS:
            return self._with_races(None, step, lambda races: races.watch_barrier(program, instruction, step))
        if self.stores and not self.selections.only_chooses(program, instruction):
            step = self._follow_values(self.stores, program, instruction, site, step)
        if VARYING in self.checks and step:
            step = watch_varying(self.origins, program, instruction, step)
        if site is None or step is None or is_private(program, site):
            return step
        return self._with_races(site, step, lambda races: races.watch_site(program, site, step))

    def needs_step(self, program: Program, instruction: Instruction) -> bool:
        opcode = instruction.opcode
        if opcode == op.Store:
            return False
        if opcode in CHAINS:
            return picks_uniform_descriptor(program, instruction)
        if opcode == op.Undef or instruction.name.startswith("Image") or may_be_undefined(program, instruction):
            return True
        if self.overflows and self.overflows.may_matter(instruction):
            return True
        return self.nonfinite is not None and may_be_nonfinite(program, instruction)

    def _follow_values(
        self, stores: Stores, program: Program, instruction: Instruction, site: Site | None, step: Step | None
    ) -> Step | None:
        if site is None or instruction.opcode in VECTOR_PRODUCTS:
            step = track(self.origins, program, instruction, step)
            step = self.variables.watch_declaration(program, instruction, step)
        elif step is None or storage_of(program, site.pointer) in PER_INVOCATION:
            step = self.variables.watch_site(program, site, step)
        else:
            step = stores.watch_site(program, site, step)
        if step and instruction.result and (instruction.name.startswith("Image") or instruction.opcode in DERIVATIVES):
            step = watch_admitted(self.origins, program, instruction, step)
        if UNDEFINED in self.checks:
            step = watch_undefined(self.origins, program, instruction, step)
        if self.overflows and step:
            step = self.overflows.watch(instruction, step)
        return self.nonfinite.watch(program, instruction, site, step) if self.nonfinite and step else step

    def begin_run(self, program: Program, memory: Memory) -> None:
        self.program = program
        self.findings.clear()
        self.origins.begin_run()
        self.variables.begin_run(program)
        self.shadows = Shadows(self.given_shadows, program, memory)
        if self.races:
            self.races.begin_run(program, memory)
        if self.stores:
            self.stores.begin_run(program, memory, self.shadows)

    def end_run(self) -> None:
        """All workgroups have run to their end."""
        if self.stores is None or self.program.grid.is_partial:
            return
        found = self.stores.blank_reads()
        if UNWRITTEN_OUTPUT in self.checks:
            found += self.shadows.unwritten(self.stores.shadow)
        self.findings |= {id(each): each for each in found}

    def commit(self) -> None:
        """Updates the launch's shadows."""
        if self.stores:  # what has been reported counts as well-defined from here on
            self.shadows.commit(self.stores.shadow.arena, forgives=bool(self.stores.blank_reads()))

    def release(self) -> None:
        """Lets go of the launch's shadows and of the races' histories, as it may be kept for a later launch."""
        self.given_shadows = ()
        del self.shadows
        if self.stores:
            del self.stores.shadows
        if self.races:
            self.races.begin_run(self.program, Memory(self))

    def begin_batch(self, machine: Machine, lanes: Lanes) -> None:
        self.origins.lanes = lanes
        if self.races:
            self.races.begin_batch(lanes)
        if self.stores:
            self.stores.begin_batch()
            self.variables.begin_batch(self.program, machine)

    def end_batch(self, machine: Machine) -> None:
        if self.races:
            self.races.settle()

    def access(self, access: Access) -> None:
        for check in self.races, self.stores, self.nonfinite, self.shadows:
            if check:
                check.access(self.site, access)

    def ignores_loads(self, region: Region) -> bool:
        return region not in self.shadows.overlaps and not (self.races and region in self.races.histories)

    def lets_pass(self, region: Region, load: PlainLoad) -> bool:
        return self.races is None and (self.stores is None or self.stores.is_clean(load))

    def hears_writes(self) -> bool:
        return self.races is not None

    def writing(self, index: Array, window: Array, chunks: Array) -> None:
        if self.races:
            self.races.reports.writing(index, window, chunks)

    def stopped(self, fault: Fault) -> None:
        if self.races:
            self.races.settle()
        self.record(fault, fault.trace, self.origins.lanes.describe(fault.lane)).is_fatal = True

    def record(self, fault: Fault, trace: list[Instruction], who: str) -> Finding:
        notes: list[Remark] = [(f"{fault.culprit} {who}", None), *(("called from here", each) for each in trace[1:])]
        finding = Finding(fault.kind, str(fault), trace[:1], notes, severity="error")
        finding = self.findings.setdefault((fault.kind, id(trace[0])), finding)
        finding.count += fault.count
        return finding


class PersistentInspector(Inspector):
    """Goes on after a fault wherever the executor can, as a GPU would."""

    def begin_run(self, program: Program, memory: Memory) -> None:
        super().begin_run(program, memory)
        self.faulted = False

    def watch_step(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        watched, site = super().watch_step(program, instruction, step), site_of(program, instruction)
        if watched is None or not (instruction.opcode in _MAY_FAULT or (site and not is_private(program, site))):
            return watched

        def noted(machine: Machine) -> None:
            self.current = instruction, machine.owners
            watched(machine)

        return noted

    def fault(self, fault: Fault) -> None:
        instruction, owners = self.current
        lane = fault.lane if owners is None else int(owners[fault.lane])
        self.faulted = True
        self.record(fault, [instruction], self.origins.lanes.describe(lane))
