"""A kernel on a Vulkan device, and its calls."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from contextlib import ExitStack
from time import perf_counter

import numpy as np

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.runtime.backend import Call, Executable, Groups, Operand, Storage
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.specialized import Arguments, Specialized
from glslcoop.runtime.launch import Bytes
from glslcoop.runtime.vulkan.api import ffi, lib, vk
from glslcoop.runtime.vulkan.buffers import Memory, Region
from glslcoop.runtime.vulkan.pacing import Pace
from glslcoop.runtime.vulkan.pipeline import COMPUTE, Descriptors, Pipeline
from glslcoop.runtime.vulkan.placement import Placement, arrange
from glslcoop.runtime.vulkan.stream import Stream

# A kind of binding: its descriptor type, and its word in the names of limits.
KINDS = {
    "storage_buffer": (vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, "Storage"),
    "uniform_buffer": (vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, "Uniform"),
}
BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE
NULL = ffi.NULL
# Takes an action that is to be done at a safe moment, which a finalizer's is not.
Later = Callable[[Callable[[], object]], None]


class VulkanStorage(Storage):
    def __init__(self, memory: Memory, size: int, later: Later) -> None:
        self.size = size
        self.region = memory.allocate(size)
        self._memory = memory
        self._later = later

    def write(self, data: Bytes) -> None:
        self._memory.write(self.region, data)

    def clear(self) -> None:
        self._memory.clear(self.region)

    def read(self, into: Bytes) -> None:
        self._memory.read(self.region, into)

    def release(self) -> None:
        self._later(lambda: self._memory.free(self.region))


class VulkanExecutable(Executable):
    def __init__(
        self, shader: Specialized, stream: Stream, memory: Memory, cleanup: ExitStack, release: Callable[[], None]
    ) -> None:
        self.shader = shader
        self.stream = stream
        self.memory = memory
        self.pace = Pace()
        self.call_numbers = itertools.count()
        self._cleanup = cleanup
        self._release = release
        self.slots = [slot for slot in shader.slots.values() if slot.used]
        # By the number of descriptors in each slot, which for an array without a size only a call can tell.
        self._pipelines: dict[tuple[int, ...], Pipeline] = {}
        counts = [[each.count for each in slot.used] for slot in self.slots]
        if all(map(all, counts)):
            self.pipeline(tuple(map(max, counts)))

    def pipeline(self, lengths: tuple[int, ...]) -> Pipeline:
        if lengths not in self._pipelines:
            device = self.stream.device
            bindings = [
                Descriptors(*slot.key, KINDS[slot.used[0].kind][0], length)
                for slot, length in zip(self.slots, lengths, strict=True)
            ]
            for type, word in KINDS.values():
                count = sum(each.length for each in bindings if each.type == type)
                if count > (most := device.limit(f"maxPerStageDescriptor{word}Buffers")):
                    name = device.profile.name
                    raise RunError(f"the kernel has {count} {word.lower()} buffers, but `{name}` allows {most}")
            self._pipelines[lengths] = Pipeline(device, self.shader, bindings, self._cleanup)
        return self._pipelines[lengths]

    def bind(self, arguments: Arguments) -> Call:
        return VulkanCall(self, arguments)

    def check_groups(self, groups: Groups) -> None:
        profile = self.stream.device.profile
        most = profile.limits["maxComputeWorkGroupCount"]
        assert isinstance(most, tuple)
        if groups[0] > most[0] or groups[1] > most[1] or groups[2] > most[2]:
            raise RunError(f"`groups` is {groups}, but `{profile.name}` allows at most {most}")

    def release(self) -> None:
        self._release()


class VulkanCall(Call):
    """Arrays that are not resident get one region together, for as long as the call lives."""

    def __init__(self, kernel: VulkanExecutable, arguments: Arguments) -> None:
        self._stream, self._memory = kernel.stream, kernel.memory
        self._pace, self._number = kernel.pace, next(kernel.call_numbers)
        self._placements: list[Placement] = []
        bindings = [self._descriptors(kernel, index, arguments) for index in range(len(kernel.slots))]
        targets = [self._place(each.name, each.target, True, 1) for each in arguments.pointers]
        self._pipeline = kernel.pipeline(tuple(map(len, bindings)))
        self._arena = self._memory.allocate(arrange(self._placements)) if self._placements else None
        self._sets = None
        try:
            for pointer, target in zip(arguments.pointers, targets, strict=True):
                address = self._region(target).address.to_bytes(8, "little")
                pointer.holder[pointer.offset : pointer.offset + 8] = np.frombuffer(address, np.uint8)
            for each in self._placements:
                self._memory.write(self._region(each), each.data)
            self._sets = self._pipeline.describe([list(map(self._region, binding)) for binding in bindings])
        except BaseException:
            self.close()
            raise
        self._groups, self._push = arguments.groups, arguments.push.tobytes()

    def _descriptors(self, kernel: VulkanExecutable, index: int, arguments: Arguments) -> list[Region | Placement]:
        slot, device = kernel.slots[index], self._stream.device
        operands, word = arguments.buffers[slot.key], KINDS[slot.used[0].kind][1]
        size, largest = max(each.size for each in operands), device.limit(f"max{word}BufferRange")
        if size > largest:
            name = device.profile.name
            raise RunError(f"the array for {slot} has {size} bytes, but `{name}` binds at most {largest}")
        alignment = device.limit(f"min{word}BufferOffsetAlignment")
        return [self._place(str(slot), each, slot.written, alignment) for each in operands]

    def _place(self, name: str, operand: Operand, written: bool, alignment: int) -> Region | Placement:
        if isinstance(operand, VulkanStorage):
            return operand.region
        assert isinstance(operand, np.ndarray)
        self._placements.append(Placement(name, operand, written and operand.flags.writeable, alignment))
        return self._placements[-1]

    def _region(self, place: Region | Placement) -> Region:
        if isinstance(place, Region):
            return place
        assert self._arena
        return self._arena.part(place.offset, place.data.size)

    def dispatch(self, groups: Groups, push: bytes) -> list[Diagnostic]:
        self._record(groups, push)
        self._stream.dispatched((self._pace, self._number, groups, push))
        return []

    def _record(self, groups: Groups, push: bytes) -> None:
        stream, pipeline = self._stream, self._pipeline
        commands = stream.next()
        if stream.bound is not self:
            stream.bound = None  # in case of an interrupt
            lib.vkCmdBindPipeline(commands, BIND_POINT, pipeline.handle)
            if (sets := self._sets) is not None:
                lib.vkCmdBindDescriptorSets(commands, BIND_POINT, pipeline.layout, 0, len(sets), sets, 0, NULL)
            stream.bound = self
        if push:
            lib.vkCmdPushConstants(commands, pipeline.layout, COMPUTE, 0, len(push), push)
        lib.vkCmdDispatch(commands, *groups)

    def run(self, timed: bool) -> tuple[float | None, list[Diagnostic]]:
        seconds = None
        if timed:
            self._record((0, 0, 0), self._push)  # some drivers compile a shader only when it is first dispatched
            seconds = self._stream.time(lambda: self._record(self._groups, self._push))
        else:
            self.dispatch(self._groups, self._push)
        # All or nothing: no array changes until the last one has arrived.
        results = [(each, np.empty_like(each.data)) for each in self._placements if each.written]
        for each, result in results:
            self._memory.read(self._region(each), result)
        for each, result in results:
            each.data[:] = result
        return seconds, []

    def time(self, count: int) -> float:
        def record() -> None:
            for _ in range(count):
                self._record(self._groups, self._push)

        self._stream.wait()
        start = perf_counter()
        seconds = self._stream.time(record)
        return perf_counter() - start if seconds is None else seconds

    def close(self) -> None:
        pipeline, sets = self._pipeline, self._sets
        self._stream.defer(lambda: pipeline.recycle(sets))
        if self._arena:
            self._memory.free(self._arena)
