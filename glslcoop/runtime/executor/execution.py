"""One launch from start to end: place the memory, run the workgroups batch by batch, and only then write back."""

from __future__ import annotations

import numpy as np

from glslcoop.diagnostics.rendering import printable
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.access import PER_INVOCATION
from glslcoop.runtime.executor.arena import Memory, Region
from glslcoop.runtime.executor.faults import Fault, Unsupported
from glslcoop.runtime.executor.grid import Grid
from glslcoop.runtime.executor.inputs import BUILTINS, Lanes
from glslcoop.runtime.executor.machine import Machine, Mask
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.variables import Cell, Place
from glslcoop.runtime.executor.watching import Choices, Unchecked, Watcher, bare
from glslcoop.runtime.launch import Launch
from glslcoop.spirv.declarations import TYPICAL_SUBGROUP_SIZE, Variable
from glslcoop.spirv.locations import Locations
from glslcoop.spirv.reader import Operand, SpirvError
from glslcoop.spirv.types import ARRAYS

BATCH_LANES = 1 << 14  # enough to hide Python's cost for each step, few enough for values to stay in cache
BATCH_BYTES = 1 << 28
WORKGROUP_BYTES = 1 << 32
WORKGROUP_INVOCATIONS = 1 << 16
SHOWN_CHARACTERS = 160  # of a source line


def execute(launch: Launch) -> None:
    dry_run(launch, Unchecked(), Choices()).commit()


def dry_run(launch: Launch, watcher: Watcher, choices: Choices) -> Memory:
    """The memory as the kernel leaves it. The caller's arrays are not changed."""
    try:
        with np.errstate(all="ignore"):
            return _Execution(launch, watcher, choices).run()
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


class _Execution:
    def __init__(self, launch: Launch, watcher: Watcher, choices: Choices) -> None:
        self.watcher = watcher
        self.launch = launch
        size = launch.reflection.workgroup_size or (1, 1, 1)
        self.grid = Grid(launch.groups, size, launch.subgroup_size or TYPICAL_SUBGROUP_SIZE, choices.workgroups)
        if self.grid.invocations > WORKGROUP_INVOCATIONS:
            raise Unsupported(f"workgroups of more than {WORKGROUP_INVOCATIONS} invocations")
        self.memory = Memory(watcher)
        self.program = program = Program(launch, self.grid, watcher, choices)
        variables = program.declared.variables
        self.own: list[Variable] = []  # the variables that each invocation has to itself
        # Aliased blocks lie at the start of shared memory, so they go first.
        for id in sorted(program.declared.used_variables, key=lambda id: (not self._is_block(variables[id]), id)):
            self._place(variables[id])
        self.entry = program.function(program.declared.entry_point.operands[1].value)
        launch.write_addresses(lambda each: self.memory.add(Region(each.name, len(each.data), source=each.data)))

    def _is_block(self, variable: Variable) -> bool:
        return self.program.declared.has(variable.type.innermost.id, "Block")

    def _place(self, variable: Variable) -> None:
        program, memory = self.program, self.memory
        name = variable.name or variable.type.innermost.name
        if variable.storage in PER_INVOCATION:
            if variable.storage == "Input" and self._builtin(variable) not in BUILTINS:
                raise Unsupported(f"the built-in `{name or self._builtin(variable)}`")
            program.lane_bytes += program.forms[variable.type].size
            self.own.append(variable)
            return
        if variable.storage == "Workgroup":
            start = 0 if self._is_block(variable) else memory.shared_size
            label = f"shared `{name}`" if name else "a shared variable"
            regions = [Region(label, variable.type.size, start, shared=True)]
        elif variable.storage == "PushConstant":
            regions = [Region("the push constants", len(self.launch.push), source=self.launch.push)]
        elif variable.storage in ("StorageBuffer", "Uniform"):
            regions = self._buffers(variable, name)
        elif variable.type.innermost.kind in ("image", "sampler", "sampled_image"):
            raise Unsupported("images and samplers" + (f", such as `{name}`" if name else ""))
        else:
            raise Unsupported(f"`{name or variable.type}` in the storage class `{variable.storage}`")
        for region in regions:
            region.variable = variable.id
        program.values[variable.id] = np.array([memory.add(region) for region in regions][:1], np.int64)

    def _buffers(self, variable: Variable, name: str) -> list[Region]:
        group, binding = (
            self.program.declared.decoration(variable.id, each) or 0 for each in ("DescriptorSet", "Binding")
        )
        views = self.launch.buffers[group, binding]
        where = f"set {group}, binding {binding}" if group else f"binding {binding}"
        labels = [f"`{name}` ({where})" if name else where]
        if variable.type.kind in ARRAYS:
            self.program.descriptor_counts[variable.id] = len(views)
            labels = [f"buffer {index} of {labels[0]}" for index in range(len(views))]
        return [Region(label, len(view), source=view) for label, view in zip(labels, views, strict=False)]

    def _builtin(self, variable: Variable) -> str:
        builtin = self.program.declared.decoration(variable.id, "BuiltIn")
        return "" if builtin is None else Operand("BuiltIn", builtin).name

    def run(self) -> Memory:
        grid, memory = self.grid, self.memory
        total = grid.count
        group_bytes = self.program.lane_bytes * grid.workgroup.lanes + memory.shared_size + 1
        if group_bytes > WORKGROUP_BYTES:
            raise Unsupported(f"a workgroup whose variables and values take more than {WORKGROUP_BYTES >> 30} GiB")
        batch = max(min(total, BATCH_LANES // grid.workgroup.lanes, BATCH_BYTES // group_bytes), 1)
        memory.allocate(batch)
        self.watcher.begin_run(self.program, memory)
        for first in range(0, total, batch):
            memory.shared[:] = 0
            self._run_batch(Lanes(grid, first, min(batch, total - first)))
        return memory

    def _run_batch(self, lanes: Lanes) -> None:
        existing = lanes.index < self.grid.invocations
        mask = Mask(existing, int(existing.sum()))
        machine = Machine(self.grid, self.memory, self.program.values.copy(), mask, lanes.slots)
        for variable in self.own:
            cell = Cell(self._initial_value(variable, lanes), machine.frame, self.program.definitions[variable.id])
            machine.values[variable.id] = Place(cell)
        self.watcher.begin_batch(machine, lanes)
        try:
            self.entry.call(machine)
        except Fault as fault:
            self.watcher.stopped(fault)
            raise _error(fault, lanes, Locations(self.launch.module)) from None

    def _initial_value(self, variable: Variable, lanes: Lanes) -> Array:
        form = self.program.forms[variable.type]
        if variable.storage == "Input":
            return BUILTINS[self._builtin(variable)](lanes).astype(form.dtype)
        return bare(self.program.constant(variable.initializer)) if variable.initializer else form.zero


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
