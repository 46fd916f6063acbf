"""Loads, stores and copies: through a `Place` for private data, and an address for the rest."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.access import is_per_invocation, points_to_handle
from glslcoop.runtime.executor.arena import chunk_dtype
from glslcoop.runtime.executor.indices import (
    Index,
)
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array, by_component, reinterpret
from glslcoop.runtime.executor.patterns import Pattern
from glslcoop.runtime.executor.steps import Builder
from glslcoop.runtime.executor.watching import Access
from glslcoop.spec import op
from glslcoop.spec.grammar import by_name
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.types import Type

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

ALIGNED = by_name("MemoryAccess", "Aligned").value


def scalar_alignment(type: Type) -> int:
    return max(part.size for part in type.parts() if part.kind in ("bool", "int", "float", "pointer"))


class _Access:
    """Loads or stores the one type that a pointer points at."""

    def __init__(self, program: Program, pointer: int, alignment: int) -> None:
        placed = program.placed(pointer)
        self.pointer = pointer
        self.form = program.forms[placed.type]
        self.size = self.form.size
        self.scattered = None  # the offset of each byte, if there are gaps
        if self.form.parts:
            offsets = placed.byte_offsets()
            self.size = int(offsets.max()) + 1
            self.scattered = None if (offsets == np.arange(len(offsets))).all() else offsets
        self.chunk = chunk_dtype(self.size)
        # Only an address that the kernel computed can be misaligned.
        physical = program.declared.type_of(pointer).storage == "PhysicalStorageBuffer"
        self.needed = scalar_alignment(placed.type) if physical else 1
        self.promised = max(alignment, self.needed) if physical else 1

    def _reach(self, machine: Machine, name: str, writes: bool) -> Access | None:
        """The quick way, for a value without gaps at addresses that give no cause for complaint."""
        address = machine.registers[self.pointer]
        if self.scattered is not None or (type(address) is not int and type(address) is not Index):
            return None
        return machine.memory.reach(machine, address, self.size, name, writes, self._alignment(machine))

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
            if isinstance(access.places, Pattern) and (few := access.places.shared_by_lanes) is not None:
                return self._spread(machine, memory.window(self.size)[few + access.start])
            chunks = memory.gather(access)
            return by_component(reinterpret(chunks, form.dtype, form.shape)) if form.shape else chunks.view(form.dtype)
        index = self._locate(machine, "load", False)
        if self.scattered is None:
            data = memory.window(self.size)[index]
        else:
            data = memory.arena[index[:, None] + self.scattered]
        return machine.mask.restore(by_component(reinterpret(data, form.dtype, form.shape)))

    def _spread(self, machine: Machine, chunks: Array) -> Array:
        """From a table of chunks to a value for each lane."""
        form, value = self.form, self.form.empty(machine.size)
        table = reinterpret(chunks.ravel(), form.dtype, form.shape).reshape(*chunks.shape, *form.shape)
        value.reshape(*machine.memo.shape, *form.shape)[...] = table
        return value

    def store(self, machine: Machine, value: Array) -> None:
        memory, value = machine.memory, machine.mask.select(value)
        if access := self._reach(machine, "store", True):
            memory.scatter(access, reinterpret(value, self.chunk, ()) if value.ndim > 1 else value.view(self.chunk))
            return
        index, data = self._locate(machine, "store", True), reinterpret(value, np.dtype(np.uint8), (-1,))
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
