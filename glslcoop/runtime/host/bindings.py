"""Matching the caller's buffers, images and samplers to a module's bindings."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

from glslcoop.runtime.backend import Image, Operand
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.images import Use, image_of
from glslcoop.runtime.host.packing import Packer, listed
from glslcoop.runtime.host.textures import Texture
from glslcoop.runtime.launch.images import ImageType, Sampler
from glslcoop.spirv.accesses import Accesses
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.reflection import Binding, Reflection

Key: TypeAlias = tuple[int, int]  # set and binding
COMBINED = "combined_image_sampler"
UNSUPPORTED_KINDS = ("acceleration_structure", "tensor", "input_attachment", "unknown")


@dataclass
class Slot:
    """A (set, binding), and the variables that alias it."""

    key: Key
    variables: list[Binding]
    image_types: list[ImageType] = field(default_factory=list)  # of those that are used
    only_loaded: bool = True  # whatever its declaration allows

    @cached_property
    def used(self) -> list[Binding]:
        return [each for each in self.variables if each.used]

    @cached_property
    def kind(self) -> str:
        """A texture and a sampler may share one binding, as a combined image sampler."""
        kinds = {each.kind for each in self.used}
        return COMBINED if COMBINED in kinds or kinds == {"sampler", "sampled_image"} else self.used[0].kind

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


def slots_of(reflection: Reflection) -> dict[Key, Slot]:
    slots: dict[Key, Slot] = {}
    for each in reflection.bindings:
        key = each.set, each.binding
        slots.setdefault(key, Slot(key, [])).variables.append(each)
    return slots


def slots_with_uses(declared: Declarations, reflection: Reflection) -> dict[Key, Slot]:
    """With what only the module itself can tell."""
    slots = slots_of(reflection)
    for slot in slots.values():
        if slot.used and slot.kind in UNSUPPORTED_KINDS:
            raise RunError(f"{slot} is a descriptor of the kind `{slot.kind}`, which a kernel cannot be given")
    accesses = Accesses(declared)
    for variable in map(declared.variables.__getitem__, sorted(declared.used_variables)):
        if declared.has(variable.id, "Binding") and declared.binding_of(variable) in slots:
            slot = slots[declared.binding_of(variable)]
            slot.only_loaded &= not accesses.writes(variable, ())
            if variable.type.innermost.kind in ("image", "sampled_image"):
                slot.image_types.append(ImageType.of(variable.type.innermost))
    return slots


def find_slot(slots: dict[Key, Slot], key: Any) -> Slot | None:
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


@dataclass(slots=True)
class Resources:
    """What is behind each binding that the entry point uses: one item for each descriptor."""

    buffers: dict[Key, list[Operand]] = field(default_factory=dict)
    images: dict[Key, list[Image]] = field(default_factory=dict)
    samplers: dict[Key, list[Sampler]] = field(default_factory=dict)


def by_key(slots: dict[Key, Slot], buffers: Mapping[Any, object]) -> dict[Key, object]:
    given: dict[Key, object] = {}
    for key, value in buffers.items():
        if found := find_slot(slots, key):
            if found.key in given:
                raise RunError(f"{found} is given twice")
            given[found.key] = value
    return given


def bind(slots: dict[Key, Slot], buffers: Mapping[Any, object], packer: Packer) -> Resources:
    given = by_key(slots, buffers)
    used = [slot for slot in slots.values() if slot.used]
    if missing := [str(slot) for slot in used if slot.key not in given]:
        raise RunError(f"no array is given for {', '.join(missing)}")
    resources = Resources()
    # Separate samplers go first, since one that compares decides the format of the textures that it may meet.
    for slot in sorted(used, key=lambda slot: slot.kind != "sampler"):
        for name, value in _descriptors(slot, given[slot.key]):
            if slot.kind == "sampler":
                resources.samplers.setdefault(slot.key, []).append(_sampler(name, value))
            elif slot.image_types:
                _add_image(resources, name, slot, value, packer)
            else:
                resources.buffers.setdefault(slot.key, []).append(_buffer(name, slot, value, packer))
    return resources


def _descriptors(slot: Slot, value: object) -> list[tuple[str, object]]:
    """The name and the value of each."""
    counts = [each.count for each in slot.used]
    if set(counts) == {1} and not (isinstance(value, list | tuple) and len(value) == 1):
        return [(str(slot), value)]
    needed = max(*counts, 1)
    if not isinstance(value, list | tuple) or len(value) < needed or (len(value) > needed and 0 not in counts):
        amount = f"{needed} or more" if 0 in counts else needed
        raise RunError(f"{slot} is an array of descriptors, so it needs a list of {amount} arrays")
    return [(f"element {index} of {slot}", item) for index, item in enumerate(value)]


def _buffer(name: str, slot: Slot, value: object, packer: Packer) -> Operand:
    blocks = [each.block for each in slot.used if each.block]
    if not isinstance(value, Mapping):
        return packer.operand(name, value, blocks, slot.written)
    if slot.written and not slot.only_loaded:
        raise RunError(f"{name} needs a NumPy array of numbers, not a `dict`, since the shader may write to it")
    return packer.pack(name, max(blocks, key=lambda block: block.size), value)


def _sampler(name: str, value: object) -> Sampler:
    if isinstance(value, Texture):
        return value.sampler
    if not isinstance(value, Sampler):
        raise RunError(f"{name} needs a `Sampler`, not a `{type(value).__name__}`")
    return value


def _add_image(resources: Resources, name: str, slot: Slot, value: object, packer: Packer) -> None:
    texture = value if isinstance(value, Texture) else Texture([value])
    sampler = texture.sampler
    compared = sampler.compare is not None
    if slot.kind == "sampled_image":
        compared = any(each.compare for samplers in resources.samplers.values() for each in samplers)
    refusals = []
    for type in slot.image_types:  # several if the variables alias; the first that fits the array is meant
        try:
            image = image_of(texture, Use(name, type, slot.written, compared), packer)
            break
        except RunError as error:
            refusals.append(error)
    else:
        raise refusals[0]
    resources.images.setdefault(slot.key, []).append(image)
    if slot.kind == COMBINED:
        if not compared and all(each.shadow for each in slot.image_types):
            raise RunError(f'{name} is a shadow sampler, so it needs a `Texture` with a `compare`, such as "less"')
        if type.numeric != "float":  # integers cannot be filtered
            sampler = replace(sampler, filter="nearest", min_filter=None, mip_filter=None)
        resources.samplers.setdefault(slot.key, []).append(sampler)
