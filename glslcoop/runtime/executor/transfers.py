"""Loads, stores and copies: through a `Place` for private data, and an address for the rest."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.access import is_per_invocation, points_to_handle
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array, by_component, reinterpret
from glslcoop.runtime.executor.patterns import Pattern, pattern_of
from glslcoop.runtime.executor.steps import Builder
from glslcoop.runtime.executor.watching import Access
from glslcoop.spec import op
from glslcoop.spec.grammar import by_name
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.types import Type

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program
    from glslcoop.runtime.executor.ways import Ways

ALIGNED = by_name("MemoryAccess", "Aligned").value


def scalar_alignment(type: Type) -> int:
    return max(part.size for part in type.parts() if part.kind in ("bool", "int", "float", "pointer"))


class _Access:
    """Loads or stores the one type that a pointer points at."""

    def __init__(self, program: Program, pointer: int, alignment: int) -> None:
        placed = program.placed(pointer)
        self.pointer = pointer
        self.form = form = program.forms[placed.type]
        self.size = form.size
        self.scattered = None  # the offset of each byte, if there are gaps
        if form.parts and not (form.declared.kind == "vector" and placed.step == form.dtype.itemsize):
            offsets = placed.byte_offsets()
            self.size = int(offsets.max()) + 1
            self.scattered = None if (offsets == np.arange(len(offsets))).all() else offsets
        self.is_simple = self.scattered is None and not form.dtype.names and (form.is_short or not form.shape)
        storage = program.declared.type_of(pointer).storage
        self.is_shared = storage == "Workgroup"
        physical = storage == "PhysicalStorageBuffer"  # only an address that the kernel computed can be misaligned
        self.needed = scalar_alignment(placed.type) if physical else 1
        self.promised = max(alignment, self.needed) if physical else 1

    def _reach(self, machine: Machine, name: str, writes: bool) -> Access | None:
        """The quick way, for a value without gaps at addresses that give no cause for complaint."""
        address = machine.registers[self.pointer]
        table, low = address if type(address) is tuple else (None, address)
        if self.scattered is not None or type(low) is not int:
            return None
        found = machine.memory.find(machine, table, low, self.size, self._alignment(machine))
        if found is None:
            return None
        region, pattern, low = found
        high = low + pattern.span + self.size
        access = Access(machine, machine.mask.lanes, region, pattern, self.size, None, low, high, writes)
        machine.memory.begin(access, name)
        return access

    def _alignment(self, machine: Machine) -> int:
        # Real decode functions promise more than blocks of an odd size can keep, and GPUs do not hold them to it.
        return self.promised if machine.owners is None else self.needed

    def _locate(self, machine: Machine, name: str, writes: bool) -> Array:
        mask = machine.mask
        address = mask.select(machine.values[self.pointer])
        index = machine.memory.locate(machine, mask.lanes, address, self.size, name, writes, self.scattered)
        if self._alignment(machine) > 1:
            machine.memory.require_aligned(mask.lanes, address, self._alignment(machine), name)
        return index

    def load(self, machine: Machine) -> Array:
        memory, form = machine.memory, self.form
        if access := self._reach(machine, "load", False):
            assert isinstance(access.places, Pattern)
            return self.read(machine, access.places, access.start)
        index = self._locate(machine, "load", False)
        if self.scattered is None:
            data = memory.window(self.size)[index]
        else:
            data = memory.arena[index[:, None] + self.scattered]
        return machine.mask.restore(by_component(reinterpret(data, form.dtype, form.shape)))

    def read(self, machine: Machine, pattern: Pattern, start: int) -> Array:
        """From the arena."""
        memory, form, table = machine.memory, self.form, pattern.table
        if not self.is_simple or (start | pattern.bits) & (form.dtype.itemsize - 1):
            return by_component(reinterpret(pattern.chunks(memory.views, start, self.size), form.dtype, form.shape))
        if not pattern.mask.full and (table is None or table.lasting):
            # Inactive lanes may read anything, and the pattern of all lanes serves every mask.
            whole = pattern_of(machine, table, machine.everyone, pattern.stride)
            first = start - pattern.low
            if memory.holds(first, first + whole.span + whole.stride * int(machine.slots[-1]) + self.size):
                pattern, start = whole, first
        return pattern.reader(form)(memory.views, start)

    def shortcut(self, result: int, ways: Ways) -> Step:
        """For a load from a buffer that is read directly, or from shared memory if the watchers let it pass."""
        pointer, form, size = self.pointer, self.form, self.size
        alignment, is_integer = max(self.promised, form.dtype.itemsize), form.declared.kind == "int"

        def from_buffer(machine: Machine) -> None:
            address = machine.registers[pointer]
            table, low = address if type(address) is tuple else (None, address)
            if type(low) is not int:
                return ways.ordinary(machine)
            region, start = machine.memory.region_from(low)
            pattern = pattern_of(machine, table, machine.everyone, 0)  # which serves every mask, if it is within bounds
            if region is None or start + pattern.span + size > region.size or (start | pattern.bits) & (alignment - 1):
                if machine.mask.full or not (found := machine.memory.find(machine, table, low, size, alignment)):
                    return ways.ordinary(machine)
                region, pattern, start = found
            if region.direct is None:
                return ways.ordinary(machine)
            value = pattern.reader(form)(region.direct, start)
            machine.registers[result] = value.item() if is_integer and table is None else value
            return None

        def from_shared(machine: Machine) -> None:
            address, memory = machine.registers[pointer], machine.memory
            table, low = address if type(address) is tuple else (None, address)
            if type(low) is not int or machine.owners is not None:
                return ways.ordinary(machine)
            if found := memory.find(machine, table, low, size, alignment):
                region, pattern, low = found
                if memory.watcher.lets_pass(region, (pattern, region.start + low, size)):
                    machine.registers[result] = self.read(machine, pattern, region.start + low)
                    return None
            return ways.ordinary(machine)

        return from_shared if self.is_shared else from_buffer

    def store(self, machine: Machine, value: Array) -> None:
        memory = machine.memory
        if access := self._reach(machine, "store", True):
            if not memory.hears_writes:
                assert isinstance(access.places, Pattern)
                access.places.write(memory.views, access.start, value, self.size)
                return
            index = access.index
        else:
            index = self._locate(machine, "store", True)
        data = reinterpret(machine.mask.select(value), np.dtype(np.uint8), (-1,))
        if self.scattered is None:
            memory.write(index, data)
        else:
            memory.write(index[:, None] + self.scattered, data[..., None])


def loader(program: Program, pointer: int, alignment: int = 1) -> Callable[[Machine], Array]:
    if is_per_invocation(program, pointer):
        return lambda machine: machine.values[pointer].load(machine)
    if points_to_handle(program, pointer):
        return lambda machine: machine.values[pointer]
    return _Access(program, pointer, alignment).load


def storer(program: Program, pointer: int, alignment: int = 1) -> Callable[[Machine, Array], None]:
    if is_per_invocation(program, pointer):
        return lambda machine, value: machine.values[pointer].store(machine, value)
    return _Access(program, pointer, alignment).store


def _promised_alignment(memory_operands: list[int]) -> int:
    return memory_operands[1] if memory_operands and memory_operands[0] & ALIGNED else 1


def _load(program: Program, instruction: Instruction) -> Step:
    pointer, *memory_operands = instruction.values
    load, result = loader(program, pointer, _promised_alignment(memory_operands)), instruction.result

    def step(machine: Machine) -> None:
        machine.registers[result] = load(machine)

    return step


def load_shortcut(program: Program, instruction: Instruction, ways: Ways) -> Step | None:
    """Of a load from memory. A fragment shader's must first tell the helpers from the others."""
    pointer, *memory_operands = instruction.values
    if points_to_handle(program, pointer) or program.declared.stage == "Fragment":
        return None
    access = _Access(program, pointer, _promised_alignment(memory_operands))
    return access.shortcut(instruction.result, ways) if access.is_simple else None


def forgets(program: Program, store: Instruction) -> bool:
    """Whether a store only says that a variable has no value from here on, as a debug build does at a declaration."""
    pointer, value = store.values[:2]
    return program.definitions[value].opcode == op.Undef and is_per_invocation(program, pointer)


def _store(program: Program, instruction: Instruction) -> Step | None:
    if forgets(program, instruction):
        return None
    pointer, value, *memory_operands = instruction.values
    store = storer(program, pointer, _promised_alignment(memory_operands))
    return lambda machine: store(machine, machine.values[value])


def _copy_memory(program: Program, instruction: Instruction) -> Step:
    store, load = storer(program, instruction.values[0]), loader(program, instruction.values[1])
    return lambda machine: store(machine, load(machine))


BUILDERS: dict[int, Builder] = {op.Load: _load, op.Store: _store, op.CopyMemory: _copy_memory}
