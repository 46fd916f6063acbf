"""The watcher that counts: who runs each block, and what each access asks of memory."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glslcoop.runtime.costs.model import Model
from glslcoop.runtime.costs.operations import operations_of
from glslcoop.runtime.costs.requests import Kind, Log, Site
from glslcoop.runtime.executor.arena import Memory
from glslcoop.runtime.executor.machine import Machine, Mask, Step
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import Access, Unchecked
from glslcoop.runtime.lines import Lines
from glslcoop.runtime.sanitizer.findings import Source
from glslcoop.runtime.sanitizer.sites import OUTER_PRODUCT, VECTOR_PRODUCTS, is_private, site_of, storage_of
from glslcoop.spec import op
from glslcoop.spec.cooperative import COLUMN_MAJOR
from glslcoop.spirv.locations import Location
from glslcoop.spirv.reader import Instruction

MOST_PENDING = 1 << 10  # different pairs of a block and a mask, before they are added up
_BARRIERS = (op.ControlBarrier, op.ControlBarrierWaitEXT)
_TILES = (
    op.CooperativeMatrixLoadKHR,
    op.CooperativeMatrixStoreKHR,
    op.CooperativeMatrixLoadNV,
    op.CooperativeMatrixStoreNV,
)
_LAYOUT_OPERANDS = {op.CooperativeMatrixLoadKHR: 1, op.CooperativeMatrixStoreKHR: 2}


@dataclass
class Share:
    """What the instructions of one line in one block do, for each invocation that runs it."""

    instructions: int = 0
    floating: int = 0
    integer: int = 0
    matrix: float = 0
    barriers: int = 0


class Counter(Unchecked):
    def __init__(self, model: Model) -> None:
        self.model = model
        self.shares: dict[tuple[Location, int], Share] = defaultdict(Share)  # by line and by the block's label
        self.labels: dict[int, int] = {}  # of each instruction's block, by its identity
        self.whole_lines: dict[tuple[str, int], Location] = {}
        self.site: Site | None = None  # of the current step

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.program.declared.module)

    @cached_property
    def source(self) -> Source:
        source = Source(self.program.declared.module)
        source.locations = self.lines.locations
        return source

    @cached_property
    def places(self) -> list[Location]:
        """The lines that have code. The file of the entry point comes first."""
        declared = self.program.declared
        code = [*declared.functions[declared.entry_point.operands[1].value][::-1], *declared.code]
        return list(dict.fromkeys(place for place in map(self.line_of, code) if place))

    def line_of(self, instruction: Instruction) -> Location | None:
        location = self.lines.of(instruction)
        if location is None:
            return None
        key = location.file, location.line
        if key not in self.whole_lines:
            self.whole_lines[key] = location.replace(column=0)
        return self.whole_lines[key]

    def watch_block(self, program: Program, label: int) -> Step:
        def count(machine: Machine) -> None:
            self.masks[label, machine.mask] += 1
            if len(self.masks) > MOST_PENDING:
                self._add_masks()

        return count

    def watch_function(self, program: Program, bodies: dict[int, list[Instruction]]) -> None:
        self.program = program
        self.labels |= {id(each): label for label, body in bodies.items() for each in body}

    def follow_step(self, program: Program, instruction: Instruction) -> None:
        if line := self.line_of(instruction):
            share = self.shares[line, self.labels[id(instruction)]]
            floating, integer, matrix = operations_of(program, instruction)
            share.instructions += 1
            share.floating += floating
            share.integer += integer
            share.matrix += matrix
            share.barriers += instruction.opcode in _BARRIERS

    def watch_step(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        site = _site_of(program, instruction)
        if site is None or step is None:
            return step

        def at_site(machine: Machine) -> None:
            outer, self.site = self.site, site
            step(machine)
            self.site = outer

        return at_site

    def begin_run(self, program: Program, memory: Memory) -> None:
        self.log, self.site = Log(self.model, program.grid.subgroup.lanes), None
        self.masks: dict[tuple[int, Mask], int] = defaultdict(int)
        self.executions: dict[int, int] = defaultdict(int)  # by label: how often a subgroup has run the block
        self.lanes: dict[int, int] = defaultdict(int)  # and with how many active invocations in all

    def access(self, access: Access) -> None:
        site = self.site
        if site is None:
            return
        if access.machine.in_callback:
            site.kind = Kind.OPAQUE
        self.log.add(site, access)

    def end_run(self) -> None:
        self._add_masks()
        self.log.settle()

    def _add_masks(self) -> None:
        width, subgroups = self.program.grid.subgroup.lanes, dict[Mask, int]()
        for (label, mask), count in self.masks.items():
            if mask not in subgroups:
                subgroups[mask] = int(np.count_nonzero(np.bincount(mask.lanes // width)))
            self.executions[label] += count * subgroups[mask]
            self.lanes[label] += count * mask.count
        self.masks.clear()


def _site_of(program: Program, instruction: Instruction) -> Site | None:
    opcode, width = instruction.opcode, program.grid.subgroup.lanes
    if instruction.name.startswith("Image"):
        return Site(instruction, "image access", Kind.OPAQUE, width)
    site = site_of(program, instruction)
    if (
        site is None
        or is_private(program, site)
        or storage_of(program, site.pointer) in ("PushConstant", "UniformConstant")
    ):
        return None
    if site.matrix is None:
        is_opaque = opcode in (*VECTOR_PRODUCTS, OUTER_PRODUCT) or storage_of(program, site.pointer) == "Image"
        return Site(
            instruction, site.noun, Kind.OPAQUE if is_opaque else Kind.LANES, width, is_atomic=site.atomic is not None
        )
    layout = program.integer(instruction.values[_LAYOUT_OPERANDS[opcode]]) if opcode in _LAYOUT_OPERANDS else 0
    is_plain = opcode in _TILES and layout <= COLUMN_MAJOR and site.matrix.scope.name == "subgroup"
    kind = Kind.MATRIX if is_plain else Kind.OPAQUE
    return Site(instruction, site.noun, kind, site.matrix.scope.lanes, site.dtype.itemsize, layout == COLUMN_MAJOR)
