"""Whether a round of waiting invocations has done just what the last one did, as every later one then will.

A loop may count its turns. So only those values must be the same that decide a branch or an address, or that are
stored where such a value is read.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.access import CHAINS, is_per_invocation
from glslcoop.runtime.executor.arena import Memory
from glslcoop.runtime.executor.machine import Machine
from glslcoop.runtime.executor.variables import Key, Place
from glslcoop.runtime.executor.watching import bare
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction, ids

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program


class _Footprint:
    """Where a load, a store or an atomic has been, in any lane."""

    def __init__(self, instruction: Instruction, memory: Memory, offsets: list[int]) -> None:
        self.pointer, *others = ids(instruction)
        self.result, self.stored = instruction.result, others if instruction.opcode != op.Load else []
        self.memory, self.offsets = memory, offsets  # of the bytes, from each address
        self.places: set[Place] = set()
        self.addresses: set[int] = set()

    @cached_property
    def bytes(self) -> set[int]:
        starts = (region.start + offset for region, offset in map(self.memory.region_at, self.addresses))
        return {start + each for start in starts for each in self.offsets}

    def meets(self, other: _Footprint) -> bool:
        if self.addresses and other.addresses:
            return not self.bytes.isdisjoint(other.bytes)
        return any(_may_overlap(ours, theirs) for ours in self.places for theirs in other.places)


def _may_overlap(one: Place, other: Place) -> bool:
    if one.cell is not other.cell and one.cell.declaration is not other.cell.declaration:
        return False
    pairs = zip(one.path, other.path, strict=False)
    return all(a == b for a, b in pairs if isinstance(a, Key) and isinstance(b, Key))


class Round:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.values: list[tuple[int, object]] = []  # each id that it has computed, with the value
        self.code: dict[int, Instruction] = {}  # that has run, by identity
        self.footprints: dict[int, _Footprint] = {}  # by the same

    def add(self, machine: Machine, instruction: Instruction) -> None:
        """It is about to run."""
        self.code[id(instruction)] = instruction
        if instruction.opcode not in (op.Load, op.Store) and not instruction.name.startswith("Atomic"):
            return
        pointer = instruction.operands[0].value
        if id(instruction) not in self.footprints:
            is_own = is_per_invocation(self.program, pointer)
            type = self.program.declared.type_of(pointer)
            if type.storage in ("Image", "UniformConstant"):
                return
            offsets = [] if is_own else self.program.placed(pointer).byte_offsets().tolist()
            self.footprints[id(instruction)] = _Footprint(instruction, machine.memory, offsets)
        footprint, target = self.footprints[id(instruction)], bare(machine.values[pointer])
        if isinstance(target, Place):
            footprint.places.add(target)
        else:
            footprint.addresses.update(machine.mask.select(target).tolist())

    def add_value(self, machine: Machine, id: int) -> None:
        self.values.append((id, fingerprint(machine, id)))

    def repeats(self, last: Round) -> bool:
        if not self.values or [id for id, _ in self.values] != [id for id, _ in last.values]:
            return False
        changed = {new[0] for new, old in zip(self.values, last.values, strict=True) if new != old}
        footprints = list(self.footprints.values())
        reads, writes = {each.result: each for each in footprints}, [each for each in footprints if each.stored]
        others = [each for key, each in self.code.items() if key not in self.footprints]
        needed = [id for each in others for id in self._with_effects(each)]
        needed += [each.pointer for each in footprints if not self.program.dependences.is_followed(each.pointer)]
        if any(self._uses_memory(each) for each in others):  # where, we do not know
            needed += [id for each in writes if each.addresses for id in each.stored]
        relevant: set[int] = set()
        while new := self.program.dependences.ancestors(needed, self._is_computed) - relevant:
            if not changed.isdisjoint(new):
                return False
            relevant |= new
            sources = (write for id in new & reads.keys() for write in writes if write.meets(reads[id]))
            needed = [id for write in sources for id in write.stored]
        return True

    def _is_computed(self, id: int) -> bool:
        """From its operands. What a load gives is traced by its footprint."""
        return self.program.definitions[id].opcode != op.Load

    def _with_effects(self, instruction: Instruction) -> list[int]:
        """The operands that do more than go into a result."""
        if instruction.opcode in CHAINS:
            return ids(instruction)[1:]
        if instruction.opcode in (op.FunctionCall, op.ReturnValue):
            return []
        return ids(instruction) if self._uses_memory(instruction) or not instruction.result else []

    def _uses_memory(self, instruction: Instruction) -> bool:
        if instruction.opcode in (*CHAINS, op.FunctionCall):
            return False
        definitions, types = self.program.definitions, self.program.declared.types
        return any(types[type].kind == "pointer" for id in ids(instruction) if (type := definitions[id].type))


def fingerprint(machine: Machine, id: int) -> tuple[bytes, bytes]:
    """The active lanes, and their values."""
    value, mask = bare(machine.values[id]), machine.mask
    return np.packbits(mask.bits).tobytes(), mask.select(value).tobytes() if isinstance(value, np.ndarray) else b""
