"""A kernel on a Vulkan device, and its calls."""

from __future__ import annotations

import itertools
from contextlib import ExitStack
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.runtime.backend import Call, Executable, Groups
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.specialized import Arguments, Specialized
from glslcoop.runtime.statistics import Statistics
from glslcoop.runtime.vulkan import statistics
from glslcoop.runtime.vulkan.api import ffi, lib, vk
from glslcoop.runtime.vulkan.descriptors import Descriptors, Layout
from glslcoop.runtime.vulkan.device import STATISTICS
from glslcoop.runtime.vulkan.operands import Operands
from glslcoop.runtime.vulkan.pacing import Pace
from glslcoop.runtime.vulkan.pipeline import COMPUTE, FRAGMENT, build_pipeline
from glslcoop.runtime.vulkan.storage import Heap
from glslcoop.runtime.vulkan.stream import Stream, uninterrupted
from glslcoop.runtime.vulkan.structures import convert, function_of
from glslcoop.spec import op

NULL = ffi.NULL


class Pipeline(NamedTuple):
    layout: Layout
    handle: Any


class VulkanExecutable(Executable):
    def __init__(self, shader: Specialized, heap: Heap, cleanup: ExitStack) -> None:
        self.shader = shader
        self.heap = heap
        self.pace = Pace()
        self.call_numbers = itertools.count()
        self.stage = FRAGMENT if shader.settings.pixels else COMPUTE
        self.slots = [slot for slot in shader.slots.values() if slot.used]
        self.warnings = _warnings(shader)
        self._device = heap.stream.device
        self._cleanup = cleanup
        self._statistics: Statistics | None = None
        # By the number of descriptors in each slot, which for an array without a size only a call can tell.
        self._pipelines: dict[tuple[int, ...], Pipeline] = {}
        if all(each.count for slot in self.slots for each in slot.used):
            self.pipeline(self._least_lengths())

    def _least_lengths(self) -> tuple[int, ...]:
        return tuple(max(each.count or 1 for each in slot.used) for slot in self.slots)

    def pipeline(self, lengths: tuple[int, ...]) -> Pipeline:
        if lengths not in self._pipelines:
            device, shader = self._device, self.shader
            bindings = [Descriptors(*slot.key, slot.kind, n) for slot, n in zip(self.slots, lengths, strict=True)]
            layout = Layout(device, bindings, shader.push_size, self.stage, self._cleanup)
            self._pipelines[lengths] = Pipeline(layout, build_pipeline(device, shader, layout.handle, self._cleanup))
        return self._pipelines[lengths]

    def statistics(self) -> Statistics | None:
        """From a second pipeline, since a driver does not take one that keeps them from its cache."""
        if self._statistics is None and STATISTICS in self._device.extensions:
            layout = self.pipeline(next(iter(self._pipelines), self._least_lengths())).layout
            with ExitStack() as cleanup:
                pipeline = build_pipeline(self._device, self.shader, layout.handle, cleanup, statistics.CAPTURE)
                self._statistics = statistics.query_statistics(self._device, pipeline)
        return self._statistics

    def bind(self, arguments: Arguments) -> Call:
        return DrawCall(self, arguments) if self.shader.settings.pixels else VulkanCall(self, arguments)

    def check_groups(self, groups: Groups) -> None:
        profile = self._device.profile
        most = profile.limits["maxComputeWorkGroupCount"]
        assert isinstance(most, tuple)
        if groups[0] > most[0] or groups[1] > most[1] or groups[2] > most[2]:
            raise RunError(f"`groups` is {groups}, but `{profile.name}` allows at most {most}")

    def release(self) -> None:
        self.heap.later(lambda: self.heap.retire(self._cleanup))


def _warnings(shader: Specialized) -> list[Diagnostic]:
    imports = [each.operands[0].text for each in shader.module.instructions if each.opcode == op.ExtInstImport]
    if "NonSemantic.DebugPrintf" not in imports:
        return []
    advice = "run the kernel on the `cpu` device to see its output"
    return [Diagnostic("warning", "`debugPrintfEXT` prints nothing on a Vulkan device", "printf", help=advice)]


class VulkanCall(Call):
    BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE

    def __init__(self, kernel: VulkanExecutable, arguments: Arguments) -> None:
        self._heap, self._stream, self._stage = kernel.heap, kernel.heap.stream, kernel.stage
        self._pace, self._number = kernel.pace, next(kernel.call_numbers)
        self._operands = Operands(kernel.heap, kernel.slots, arguments, kernel.shader.uses_addresses)
        try:
            self._pipeline = kernel.pipeline(tuple(map(len, self._operands.descriptors)))
            self._sets = self._pipeline.layout.describe(self._operands.descriptors)
        except BaseException:
            self._operands.close()
            raise
        self._groups, self._push = arguments.groups, arguments.push.tobytes()

    def dispatch(self, groups: Groups, push: bytes) -> list[Diagnostic]:
        if self._heap.mirrors:
            self._operands.synchronize()
        lib.vkCmdDispatch(self._bind(self._stream, push), *groups)
        self._stream.dispatched((self._pace, self._number, groups, push))
        return []

    def _bind(self, stream: Stream, push: bytes) -> Any:
        """The command buffer, ready for the kernel."""
        commands, (layout, pipeline) = stream.next(), self._pipeline
        if stream.bound is not self:
            stream.bound = None  # in case of an interrupt
            lib.vkCmdBindPipeline(commands, self.BIND_POINT, pipeline)
            if (sets := self._sets) is not None:
                lib.vkCmdBindDescriptorSets(commands, self.BIND_POINT, layout.handle, 0, len(sets), sets, 0, NULL)
            stream.bound = self
        if push:
            lib.vkCmdPushConstants(commands, layout.handle, self._stage, 0, len(push), push)
        return commands

    def _record(self, groups: Groups, count: int = 1) -> None:
        for _ in range(count):
            lib.vkCmdDispatch(self._bind(self._stream, self._push), *groups)

    def run(self, timed: bool) -> tuple[float | None, list[Diagnostic]]:
        seconds = None
        if timed:
            self._operands.synchronize()
            self._record((0, 0, 0))  # some drivers compile a shader only when it is first dispatched
            seconds = self._stream.time(lambda: self._record(self._groups))
        else:
            self.dispatch(self._groups, self._push)
        self._operands.read_back()
        return seconds, []

    def time(self, count: int) -> float:
        self._operands.synchronize()
        self._stream.wait()
        start = perf_counter()
        seconds = self._stream.time(lambda: self._record(self._groups, count))
        return perf_counter() - start if seconds is None else seconds

    def close(self) -> None:
        self._stream.defer(partial(self._pipeline.layout.recycle, self._sets))
        self._operands.close()


class DrawCall(VulkanCall):
    """One triangle over the rectangle. There is no attachment: the shader has been made to store its outputs."""

    BIND_POINT = vk.VK_PIPELINE_BIND_POINT_GRAPHICS

    def __init__(self, kernel: VulkanExecutable, arguments: Arguments) -> None:
        super().__init__(kernel, arguments)
        self._pixels = kernel.shader.settings.pixels

    def run(self, timed: bool) -> tuple[float | None, list[Diagnostic]]:
        begin, end = (function_of(self._stream.device, f"Cmd{each}Rendering") for each in ("Begin", "End"))
        area = convert(ffi.typeof("VkRenderingInfo*"), {"renderArea": {"extent": self._pixels}, "layerCount": 1}, [])
        self._operands.synchronize()
        with self._stream.on_graphics_queue() as stream:
            commands = self._bind(stream, self._push)
            triangle = partial(lib.vkCmdDraw, commands, 3, 1, 0, 0)
            uninterrupted(partial(begin, commands, area), triangle, partial(end, commands))
        self._operands.read_back()
        return None, []
