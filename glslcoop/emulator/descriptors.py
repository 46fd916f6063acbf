"""Descriptor sets, and the ways of writing them."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from glslcoop.devices.declarations import DescriptorType
from glslcoop.devices.properties import Values
from glslcoop.emulator.device import Device
from glslcoop.emulator.images import Sampler, View
from glslcoop.emulator.marshalling import Record, bytes_at, command
from glslcoop.emulator.memory import Span
from glslcoop.emulator.objects import Object, Pool, look_up, misuse
from glslcoop.runtime.launch import Bytes

DYNAMIC = (DescriptorType.UNIFORM_BUFFER_DYNAMIC, DescriptorType.STORAGE_BUFFER_DYNAMIC)
BUFFERS = (DescriptorType.UNIFORM_BUFFER, DescriptorType.STORAGE_BUFFER, *DYNAMIC)
TEXEL_BUFFERS = (DescriptorType.UNIFORM_TEXEL_BUFFER, DescriptorType.STORAGE_TEXEL_BUFFER)
SAMPLERS = (DescriptorType.SAMPLER, DescriptorType.COMBINED_IMAGE_SAMPLER)
INLINE = DescriptorType.INLINE_UNIFORM_BLOCK
MOST_VARIABLE_DESCRIPTORS = 1 << 20


class Descriptor(NamedTuple):
    span: Span | None = None
    view: View | None = None
    sampler: Sampler | None = None


class Binding(NamedTuple):
    kind: int
    length: int  # descriptors, or the bytes of an inline block
    samplers: list[Sampler]  # the immutable ones


@dataclass(eq=False)
class SetLayout(Object):
    bindings: dict[int, Binding]  # in order


@dataclass(eq=False)
class PipelineLayout(Object):
    sets: list[SetLayout]


@dataclass(eq=False)
class Template(Object):
    entries: list[Record]


@dataclass(eq=False)
class DescriptorSet(Object):
    layout: SetLayout
    written: dict[int, dict[int, Descriptor]] = field(default_factory=dict)  # by binding and element
    blocks: dict[int, Bytes] = field(default_factory=dict)  # the inline ones

    def copy(self) -> DescriptorSet:
        return DescriptorSet(self.layout, {number: each.copy() for number, each in self.written.items()})

    def block(self, number: int) -> Bytes:
        return self.blocks.setdefault(number, np.zeros(self.layout.bindings[number].length, np.uint8))

    def descriptors(self, number: int) -> list[Descriptor]:
        """Up to the last that was written."""
        written, fixed = self.written.get(number, {}), self.layout.bindings[number].samplers
        found = [written.get(index, Descriptor()) for index in range(max(max(written, default=0) + 1, len(fixed)))]
        return [each._replace(sampler=own) for each, own in zip(found, fixed, strict=True)] if fixed else found

    def places(self, number: int, element: int, count: int) -> Iterator[tuple[int, int]]:
        """An update that passes the end of a binding goes on in the next."""
        for following, binding in self.layout.bindings.items():
            if following >= number and count:
                elements = range(element, min(element + count, binding.length))
                yield from ((following, index) for index in elements)
                element, count = max(element - binding.length, 0), count - len(elements)
        if count:
            raise misuse(f"the update of binding {number} passes the end of the descriptor set")

    def write(self, where: Record, sources: list[Any]) -> None:
        places = self.places(where.dstBinding, where.dstArrayElement, len(sources))
        for (number, index), source in zip(places, sources, strict=True):
            self.written.setdefault(number, {})[index] = _descriptor(self.layout.bindings[number], source)

    def write_block(self, where: Record, data: Bytes) -> None:
        self.block(where.dstBinding)[where.dstArrayElement :][: len(data)] = data

    def update(self, write: Record) -> None:
        kind = write.descriptorType
        if kind == INLINE:
            self.write_block(write, write.find("VkWriteDescriptorSetInlineUniformBlock").pData)
        elif kind in TEXEL_BUFFERS:
            self.write(write, write.pTexelBufferView)
        else:
            self.write(write, write.pBufferInfo if kind in BUFFERS else write.pImageInfo)

    def update_from(self, template: Template, address: int) -> None:
        for entry in template.entries:
            kind, start = entry.descriptorType, address + entry.offset
            if kind == INLINE:
                self.write_block(entry, bytes_at(start, entry.descriptorCount))
                continue
            addresses = [start + index * entry.stride for index in range(entry.descriptorCount)]
            if kind in TEXEL_BUFFERS:
                self.write(entry, [look_up(ctypes.c_uint64.from_address(each).value) for each in addresses])
            else:
                name = "VkDescriptorBufferInfo" if kind in BUFFERS else "VkDescriptorImageInfo"
                self.write(entry, [Record(name, each) for each in addresses])


def _descriptor(binding: Binding, source: Any) -> Descriptor:
    if binding.kind in TEXEL_BUFFERS:
        return Descriptor(view=source)
    if binding.kind in BUFFERS:
        return Descriptor(source.buffer and source.buffer.span.part(source.offset, source.range))
    sampler = source.sampler if binding.kind in SAMPLERS and not binding.samplers else None
    return Descriptor(view=None if binding.kind == DescriptorType.SAMPLER else source.imageView, sampler=sampler)


@command("vkCreateDescriptorSetLayout")
def create_set_layout(device: Device, info: Record) -> SetLayout:
    bindings = {}
    for each in sorted(info.pBindings, key=lambda each: each.binding):
        samplers = each.pImmutableSamplers if each.descriptorType in SAMPLERS else []
        bindings[each.binding] = Binding(each.descriptorType, each.descriptorCount, samplers)
    return SetLayout(bindings)


@command("vkGetDescriptorSetLayoutSupport")
def set_layout_support(device: Device, info: Record) -> Values:
    return {"supported": 1, "maxVariableDescriptorCount": MOST_VARIABLE_DESCRIPTORS}


@command("vkCreatePipelineLayout")
def create_pipeline_layout(device: Device, info: Record) -> PipelineLayout:
    return PipelineLayout(info.pSetLayouts)


@command("vkCreateDescriptorPool", "vkCreateCommandPool")
def create_pool(device: Device, info: Record) -> Pool:
    return Pool()


@command("vkResetDescriptorPool")
def reset_pool(device: Device, pool: Pool, flags: int) -> None:
    pool.free(list(pool.members))


@command("vkFreeDescriptorSets", "vkFreeCommandBuffers")
def free_members(device: Device, pool: Pool, members: list[Object | None]) -> None:
    pool.free(members)


@command("vkAllocateDescriptorSets")
def allocate_sets(device: Device, info: Record) -> list[DescriptorSet]:
    sets = [DescriptorSet(layout) for layout in info.pSetLayouts]
    info.descriptorPool.members.update(sets)
    return sets


@command("vkUpdateDescriptorSets")
def update_sets(device: Device, writes: list[Record], copies: list[Record]) -> None:
    for write in writes:
        write.dstSet.update(write)
    for copy in copies:
        source, target, count = copy.srcSet, copy.dstSet, copy.descriptorCount
        if source.layout.bindings[copy.srcBinding].kind == INLINE:
            target.write_block(copy, source.block(copy.srcBinding)[copy.srcArrayElement :][:count])
            continue
        places = source.places(copy.srcBinding, copy.srcArrayElement, count)
        found = [source.written.get(number, {}).get(index, Descriptor()) for number, index in places]
        places = target.places(copy.dstBinding, copy.dstArrayElement, count)
        for (number, index), each in zip(places, found, strict=True):
            target.written.setdefault(number, {})[index] = each


@command("vkCreateDescriptorUpdateTemplate")
def create_template(device: Device, info: Record) -> Template:
    return Template(info.pDescriptorUpdateEntries)


@command("vkUpdateDescriptorSetWithTemplate")
def update_with_template(device: Device, target: DescriptorSet, template: Template, address: int) -> None:
    target.update_from(template, address)
