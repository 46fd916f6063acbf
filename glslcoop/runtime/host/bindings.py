"""Matching the caller's buffers to a module's bindings."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from glslcoop.runtime.backend import Operand
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.packing import Packer, listed
from glslcoop.spirv.reflection import Binding, Reflection


@dataclass
class Slot:
    """A (set, binding), and the variables that alias it."""

    key: tuple[int, int]
    variables: list[Binding]

    @cached_property
    def used(self) -> list[Binding]:
        return [each for each in self.variables if each.used]

    @cached_property
    def written(self) -> bool:
        return any(not each.readonly for each in self.used)

    @cached_property
    def names(self) -> list[str]:
        """Those of its blocks and instances. The only member of a block without an instance stands for the block."""
        names = []
        for each in self.used + self.variables:
            members = each.block.members if each.block else ()
            names += [
                each.block.name if each.block else "",
                each.name or (members[0].name if len(members) == 1 else ""),
            ]
        return [name for name in dict.fromkeys(names) if name]

    def __str__(self) -> str:
        place = f"binding {self.key[1]}" + (f" of set {self.key[0]}" if self.key[0] else "")
        return f"{place} (`{self.names[0]}`)" if self.names else place


def slots_of(reflection: Reflection) -> dict[tuple[int, int], Slot]:
    slots: dict[tuple[int, int], Slot] = {}
    for each in reflection.bindings:
        key = each.set, each.binding
        slots.setdefault(key, Slot(key, [])).variables.append(each)
    return slots


def find_slot(slots: dict[tuple[int, int], Slot], key: Any) -> Slot | None:
    """None for a number that the module lacks: compilers drop the bindings that a shader never uses."""
    if isinstance(key, str):
        found = [slot for slot in slots.values() if key in slot.names]
        if len(found) > 1:
            raise RunError(f"`{key}` names both {found[0]} and {found[1]}; give the number instead")
        if not found:
            known = listed(name for slot in slots.values() for name in slot.names)
            raise RunError(f"the module has no buffer named `{key}`; its names are {known}")
        return found[0]
    pair = key if isinstance(key, tuple) else (0, key)
    if len(pair) != 2 or not all(isinstance(number, numbers.Integral) and int(number) >= 0 for number in pair):
        raise RunError(f"a buffer's key is a binding, a (set, binding) pair or a name, not {key!r}")
    return slots.get((int(pair[0]), int(pair[1])))


def bind(
    slots: dict[tuple[int, int], Slot], buffers: Mapping[Any, object], packer: Packer
) -> dict[tuple[int, int], list[Operand]]:
    """The memory behind each binding that the entry point uses."""
    given: dict[tuple[int, int], object] = {}
    for key, value in buffers.items():
        if found := find_slot(slots, key):
            if found.key in given:
                raise RunError(f"{found} is given twice")
            given[found.key] = value
    used = [slot for slot in slots.values() if slot.used]
    if missing := [str(slot) for slot in used if slot.key not in given]:
        raise RunError(f"no array is given for {', '.join(missing)}")
    return {slot.key: _descriptors(slot, given[slot.key], packer) for slot in used}


def _descriptors(slot: Slot, value: object, packer: Packer) -> list[Operand]:
    counts = [each.count for each in slot.used]
    if set(counts) == {1} and not (isinstance(value, list | tuple) and len(value) == 1):
        return [_descriptor(str(slot), slot, value, packer)]
    needed = max(*counts, 1)
    if not isinstance(value, list | tuple) or len(value) < needed or len(value) > needed and 0 not in counts:
        amount = f"{needed} or more" if 0 in counts else needed
        raise RunError(f"{slot} is an array of descriptors, so it needs a list of {amount} arrays")
    return [_descriptor(f"element {index} of {slot}", slot, item, packer) for index, item in enumerate(value)]


def _descriptor(name: str, slot: Slot, value: object, packer: Packer) -> Operand:
    blocks = [each.block for each in slot.used if each.block]
    if isinstance(value, Mapping) and slot.used[0].kind == "uniform_buffer":
        return packer.pack(name, max(blocks, key=lambda block: block.size), value)
    return packer.operand(name, value, blocks, slot.written)
