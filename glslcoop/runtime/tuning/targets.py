"""Which of its arrays a kernel only writes, whether or not it says `writeonly`."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any

from glslcoop.runtime.executor.access import CHAINS
from glslcoop.runtime.host.bindings import find_slot, slots_of
from glslcoop.runtime.sanitizer.sites import MATRIX_STORES
from glslcoop.spec import op
from glslcoop.spirv.declarations import Declarations, ids
from glslcoop.spirv.reader import Module
from glslcoop.spirv.reflection import Reflection

_STORES = (op.Store, op.CooperativeVectorStoreNV, *MATRIX_STORES)
_ADDRESSING = (*CHAINS, op.ArrayLength, op.ExtInst)  # the last is debug information
_CASTS = (op.Bitcast, op.ConvertUToPtr)


class Use(Enum):
    TARGET = auto()  # it is only stored to
    UPDATE = auto()  # it is stored to, and may be read
    OTHER = auto()


class Targets:
    def __init__(self, module: Module, reflection: Reflection) -> None:
        self.declared = Declarations(module)
        self.slots = slots_of(reflection)
        # Variables, and for what is reached by an address, the types of the blocks.
        self.read: set[int] = set()
        self.written: set[int] = set()
        self.casts_addresses = False
        for instruction in self.declared.code:
            operands = [] if instruction.opcode in _ADDRESSING else ids(instruction)
            if instruction.opcode in _STORES:
                self.written.add(self._root(operands.pop(0)))
            self.read.update(self._root(id) for id in operands if not self._is_whole_reference(id, instruction.opcode))
            self.casts_addresses |= instruction.opcode in _CASTS and self.declared.types[instruction.type].is_reference

    def _is_whole_reference(self, id: int, opcode: int) -> bool:
        """To hand one on reads nothing."""
        definition = self.declared.module.definitions[id]
        is_reference = bool(definition.type) and self.declared.types[definition.type].is_reference
        return is_reference and definition.opcode not in CHAINS and opcode not in (op.Load, op.CopyMemory)

    def _root(self, id: int) -> int:
        definitions = self.declared.module.definitions
        while definitions[id].opcode in CHAINS:
            id = definitions[id].operands[0].value
        type = self.declared.types[definitions[id].type] if definitions[id].type else None
        return type.inner.id if type is not None and type.is_reference else id

    def _use(self, roots: Iterable[int]) -> Use:
        roots = set(roots)
        if not roots & self.written:
            return Use.OTHER
        return Use.UPDATE if roots & self.read else Use.TARGET

    def of_buffer(self, key: Any) -> Use:
        slot, declared = find_slot(self.slots, key), self.declared
        if slot is None or not slot.used:
            return Use.OTHER
        if not slot.used[0].block:
            return Use.TARGET if all(each.writeonly for each in slot.used) else Use.OTHER
        return self._use(
            id
            for id in declared.used_variables
            if (declared.decoration(id, "DescriptorSet") or 0, declared.decoration(id, "Binding")) == slot.key
        )

    def of_push_constant(self, name: Any) -> Use:
        blocks = [each.type for each in self.declared.variables.values() if each.storage == "PushConstant"]
        types = [field.type for block in blocks for field in block.fields if field.name == name]
        return Use.OTHER if self.casts_addresses else self._use(each.inner.id for each in types if each.is_reference)
