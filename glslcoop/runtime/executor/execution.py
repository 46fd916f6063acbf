"""One launch from start to end: place the memory, run the workgroups batch by batch, and only then write back."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from glslcoop.diagnostics.rendering import printable
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.access import PER_INVOCATION
from glslcoop.runtime.executor.arena import Memory, Region
from glslcoop.runtime.executor.faults import STEP_LIMIT, Fault, Unsupported
from glslcoop.runtime.executor.grid import Grid
from glslcoop.runtime.executor.images import descriptors
from glslcoop.runtime.executor.indices import Components, Memo
from glslcoop.runtime.executor.inputs import BUILTINS, Lanes
from glslcoop.runtime.executor.machine import Machine, Values, mask_of
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.variables import Cell, Place
from glslcoop.runtime.executor.waiting import Polls, Scheduler, Stalled
from glslcoop.runtime.executor.watching import PLAINEST, Choices, Unchecked, Watcher, bare
from glslcoop.runtime.launch import Launch
from glslcoop.runtime.launch.value import TILE
from glslcoop.spirv.declarations import TYPICAL_SUBGROUP_SIZE, Variable
from glslcoop.spirv.locations import Locations
from glslcoop.spirv.reader import Operand, SpirvError
from glslcoop.spirv.types import ARRAYS

BATCH_LANES = 1 << 14  # enough to hide Python's cost for each step, few enough for values to stay in cache
BATCH_BYTES = 1 << 28
SERIAL_LANES = 1 << 10  # for workgroups that take turns, as every turn costs a step for all lanes of the batch
RESIDENT_LANES = 1 << 19  # the largest batch for workgroups that wait for later ones; no GPU holds more at once
WORKGROUP_BYTES = 1 << 32
WORKGROUP_INVOCATIONS = 1 << 16
HEAP_BLOCK = 1 << 24  # glibc then keeps twice as much, which holds the values of a batch with many matrices
SQUARE_QUADS = "ComputeDerivativeGroupQuads"
KEPT_KERNELS = 32
KEPT_MEMO_BYTES = 1 << 26  # for all of them
SHOWN_CHARACTERS = 160  # of a source line

_kept: dict[Hashable, BuiltKernel] = {}  # the least recently used first
_kept_lock = threading.Lock()


def execute(launch: Launch) -> None:
    with reused(launch, Unchecked, Unchecked) as kernel:
        kernel.run(launch)
        kernel.commit()


def dry_run(launch: Launch, watcher: Watcher, choices: Choices) -> Memory:
    """The memory as the kernel leaves it. The caller's arrays are not changed."""
    kernel = BuiltKernel(launch, watcher, choices)
    try:
        return kernel.run(launch)
    finally:
        kernel.forget()


@contextmanager
def reused(
    launch: Launch, new_watcher: Callable[[], Watcher], purpose: Hashable, choices: Choices = PLAINEST
) -> Iterator[BuiltKernel]:
    """A kernel that was built for the same purpose before, or a new one. It is kept unless the block raises."""
    kinds = launch.buffers, launch.images, launch.samplers
    counts = [(binding, len(each)) for kind in kinds for binding, each in kind.items()]
    settings = launch.subgroup_size, launch.step_limit, launch.robust, choices.of_steps
    key = launch.binary, *sorted(launch.spec.items()), *counts, settings, purpose
    with _kept_lock:
        kernel = _kept.pop(key, None)
    kernel = kernel or BuiltKernel(launch, new_watcher(), choices)
    kernel.choices = choices
    yield kernel
    kernel.release()
    with _kept_lock:
        _kept[key] = kernel
        if len(_kept) > KEPT_KERNELS:
            _kept.pop(next(iter(_kept))).forget()
        room = KEPT_MEMO_BYTES
        for each in reversed(_kept.values()):
            room -= sum(memo.bytes for memo in each.memos.values())
            if room < 0:
                each.forget()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except Unsupported as error:
        raise RunError(f"the CPU executor does not support {error}") from None
    except RecursionError:
        raise RunError("the CPU executor does not support calls that nest this deep") from None
    except MemoryError:
        raise RunError("the CPU executor ran out of memory") from None
    except SpirvError:
        raise
    except (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError) as error:
        # The executor is no validator: it takes the types of operands on trust.
        problem = f"the CPU executor cannot make sense of the module ({error!r})"
        raise RunError(f"{problem}; if `spirv-val` accepts it, this is a bug in glslcoop") from error


@cache
def _keep_heap_warm() -> None:
    """glibc returns freed memory to the system unless it has seen a larger block freed, and each step then pays to get
    its pages back: up to 20 times the cost of the arithmetic."""
    np.empty(HEAP_BLOCK, np.uint8)


def _grid_of(launch: Launch, order: Sequence[int] | None) -> Grid:
    reflection, pixels = launch.reflection, launch.pixels
    size = reflection.workgroup_size or (TILE, TILE, 1)
    quads = pixels is not None or any(each.startswith(SQUARE_QUADS) for each in reflection.capabilities)
    return Grid(launch.groups, size, launch.subgroup_size or TYPICAL_SUBGROUP_SIZE, order, quads, pixels)


class BuiltKernel:
    """A shader's steps, with a watcher's around them. It takes launches with any grid and memory, one at a time."""

    def __init__(self, launch: Launch, watcher: Watcher, choices: Choices) -> None:
        self.watcher = watcher
        self.choices = choices
        self.memory: Memory | None = None  # of the last run
        self.memos: dict[int, Memo] = {}  # by the number of workgroups in a batch
        self.own: list[Variable] = []  # the variables that each invocation has to itself
        self.in_memory: list[Variable] = []
        self.handles: list[Variable] = []  # images and samplers
        with _explained():
            grid = _grid_of(launch, choices.workgroups)
            if grid.invocations > WORKGROUP_INVOCATIONS:
                raise Unsupported(f"workgroups of more than {WORKGROUP_INVOCATIONS} invocations")
            self.program = program = Program(launch, grid, watcher, choices)
            variables = program.declared.variables
            # Aliased blocks lie at the start of shared memory, so they go first.
            for id in sorted(program.declared.used_variables, key=lambda id: (not self._is_block(variables[id]), id)):
                self._admit(launch, variables[id])
            self.entry = program.function(program.declared.entry_point.operands[1].value)
            self.polls = Polls(program)

    def _is_block(self, variable: Variable) -> bool:
        return self.program.declared.has(variable.type.innermost.id, "Block")

    def _builtin(self, variable: Variable) -> str:
        builtin = self.program.declared.decoration(variable.id, "BuiltIn")
        return "" if builtin is None else Operand("BuiltIn", builtin).name

    def _binding(self, variable: Variable) -> tuple[int, int]:
        declared = self.program.declared
        return declared.decoration(variable.id, "DescriptorSet") or 0, declared.decoration(variable.id, "Binding") or 0

    def _admit(self, launch: Launch, variable: Variable) -> None:
        program, name = self.program, variable.name or variable.type.innermost.name
        if variable.storage in PER_INVOCATION:
            if variable.storage == "Input" and self._builtin(variable) not in BUILTINS:
                raise Unsupported(f"the built-in `{name or self._builtin(variable)}`")
            program.lane_bytes += program.forms[variable.type].size
            self.own.append(variable)
        elif variable.storage in ("Workgroup", "PushConstant", "StorageBuffer", "Uniform"):
            if variable.storage in ("StorageBuffer", "Uniform") and variable.type.kind in ARRAYS:
                program.descriptor_counts[variable.id] = len(launch.buffers[self._binding(variable)])
            self.in_memory.append(variable)
        elif variable.type.innermost.kind in ("image", "sampler", "sampled_image"):
            program.descriptor_counts[variable.id] = descriptors.count(launch, self._binding(variable))
            self.handles.append(variable)
        else:
            raise Unsupported(f"`{name or variable.type}` in the storage class `{variable.storage}`")

    def _regions(self, launch: Launch, memory: Memory, variable: Variable) -> list[Region]:
        name = variable.name or variable.type.innermost.name
        if variable.storage == "Workgroup":
            start = 0 if self._is_block(variable) else memory.shared_size
            return [Region(f"shared `{name}`" if name else "a shared variable", variable.type.size, start, shared=True)]
        if variable.storage == "PushConstant":
            return [Region("the push constants", len(launch.push), source=launch.push)]
        views = launch.buffers[self._binding(variable)]
        pairs = zip(self._labels(variable, len(views), "buffer"), views, strict=False)
        return [Region(label, len(view), source=view, robust=launch.robust) for label, view in pairs]

    def _labels(self, variable: Variable, count: int, noun: str) -> list[str]:
        """Of its descriptors."""
        name, (group, binding) = variable.name or variable.type.innermost.name, self._binding(variable)
        where = f"set {group}, binding {binding}" if group else f"binding {binding}"
        label = f"`{name}` ({where})" if name else where
        return [f"{noun} {index} of {label}" for index in range(count)] if variable.type.kind in ARRAYS else [label]

    def _place(self, launch: Launch) -> Memory:
        memory = self.memory = Memory(self.watcher)
        for variable in self.in_memory:
            regions = self._regions(launch, memory, variable)
            for region in regions:
                region.variable = variable.id
            self.program.values[variable.id] = np.array([memory.add(region) for region in regions][:1], np.int64)
        for variable in self.handles:
            labels = self._labels(variable, self.program.descriptor_counts[variable.id], "element")
            handle = descriptors.place(launch, memory, variable.id, self._binding(variable), labels)
            self.program.values[variable.id] = np.array([handle], np.int64)
        launch.write_addresses(lambda each: memory.add(Region(each.name, len(each.data), source=each.data)))
        for each in launch.allocations:
            memory.add(Region(each.name, len(each.data), source=each.data), each.address)
        return memory

    def run(self, launch: Launch, silent: bool = False) -> Memory:
        """If the workgroups that have started wait for others, it begins again with more of them at once."""
        grid, lanes = _grid_of(launch, self.choices.workgroups), self.choices.batch_lanes or BATCH_LANES
        self.program.is_silent = silent
        _keep_heap_warm()
        with _explained():
            while True:
                try:
                    return self._attempt(launch, grid, lanes)
                except Stalled:
                    if grid.is_partial:
                        grid = _grid_of(launch, None)
                    elif 4 * lanes > (self.choices.most_lanes or math.inf):
                        raise
                    else:
                        lanes *= 4

    def _attempt(self, launch: Launch, grid: Grid, lanes: int) -> Memory:
        program, memory = self.program, self._place(launch)
        group_bytes = program.lane_bytes * grid.workgroup.lanes + memory.shared_size + 1
        if group_bytes > WORKGROUP_BYTES:
            raise Unsupported(f"a workgroup whose variables and values take more than {WORKGROUP_BYTES >> 30} GiB")
        most_bytes = BATCH_BYTES * max(lanes // BATCH_LANES, 1)
        batch = max(min(grid.count, min(lanes, RESIDENT_LANES) // grid.workgroup.lanes, most_bytes // group_bytes), 1)
        more_may_start = grid.is_partial or (batch < grid.count and lanes < RESIDENT_LANES)
        memory.allocate(batch)
        program.grid = grid
        self.watcher.begin_run(program, memory)
        memory.open_sources()
        initial = program.initial_registers()
        first = 0
        while count := min(batch, grid.count - first):
            if count not in self.memos:
                self.memos[count] = Memo((count, grid.workgroup.lanes))
            if first:
                memory.shared[:] = 0
            rounds = self._run_batch(Lanes(grid, first, self.memos[count]), memory, initial, more_may_start)
            if lanes == BATCH_LANES and rounds >= count // 2 > 0:
                batch = min(batch, max(SERIAL_LANES // grid.workgroup.lanes, 1))
            first += count
        return memory

    def _run_batch(self, lanes: Lanes, memory: Memory, initial: Values, more_may_start: bool) -> int:
        """Gives the number of times that waiting invocations were woken."""
        grid, memo, rounds = lanes.grid, lanes.memo, 0
        mask = mask_of(lanes.existing, memo)
        assert mask is not None
        machine = Machine(grid, memory, initial, memo, mask, lanes.slots)
        if grid.pixels and (lanes.helpers & mask.bits).any():
            machine.helpers = lanes.helpers
        for variable in self.own:
            cell = Cell(self.program.forms[variable.type].zero, machine.frame, self.program.definitions[variable.id])
            cell.value = self._initial_content(variable, lanes)
            machine.registers[variable.id] = Place(cell)
        self.watcher.begin_batch(machine, lanes)
        try:
            if self.polls.loops and not grid.pixels:
                scheduler = Scheduler(self.program, self.polls, self.entry, machine, more_may_start)
                scheduler.run()
                rounds = scheduler.rounds
            else:
                self.entry.call(machine)
        except Fault as fault:
            if fault.kind == STEP_LIMIT and not grid.pixels and self.polls.adopt(fault.trace[0]):
                raise Stalled from None
            self.watcher.stopped(fault)
            raise _error(fault, lanes, Locations(self.program.declared.module)) from None
        self.watcher.end_batch(machine)
        machine.registers.clear()
        return rounds

    def _initial_content(self, variable: Variable, lanes: Lanes) -> Any:
        form = self.program.forms[variable.type]
        if variable.storage != "Input":
            return bare(self.program.constant(variable.initializer)) if variable.initializer else form.zero
        value = BUILTINS[self._builtin(variable)](lanes)
        if isinstance(value, list):
            return Components(value)
        return value.astype(form.dtype) if isinstance(value, np.ndarray) else value

    def commit(self) -> None:
        """Updates the arrays of the last run."""
        assert self.memory is not None
        self.memory.commit()

    def release(self) -> None:
        """Frees what the last run needed, but for the results that the next may need again."""
        if self.memory is not None:
            self.memory.release()
        for memo in self.memos.values():
            memo.drop_passing()

    def forget(self) -> None:
        """A memo is part of reference cycles, and too large to be left to the collector."""
        for memo in self.memos.values():
            memo.clear()
        self.memos = {}


def _error(fault: Fault, lanes: Lanes, locations: Locations) -> RunError:
    lines: list[str] = []
    places = [location for location in map(locations.of, fault.trace) if location]
    for location in places:
        lines.append(f"{location.file}:{location.line}: {'note: called from here' if lines else fault}")
        if location.text.strip():
            lines.append(f"{location.line:5} | {location.text.rstrip()[:SHOWN_CHARACTERS]}")
    invocation = f"  {fault.culprit} {lanes.describe(fault.lane)}"
    return RunError(
        "\n".join(map(printable, [*(lines or [str(fault)]), invocation])),
        kind=fault.kind,
        line=places[0].line if places else 0,
        invocation=lanes.invocation(fault.lane),
    )
