"""Command buffers: a list of steps, which a queue runs in order. Here are those that bind, dispatch and synchronise."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from glslcoop.emulator.descriptors import DYNAMIC, DescriptorSet, PipelineLayout, Template
from glslcoop.emulator.device import Device, Event, Queue
from glslcoop.emulator.dispatching import BoundSet, Dispatch
from glslcoop.emulator.marshalling import Record, command
from glslcoop.emulator.memory import Buffer
from glslcoop.emulator.objects import Dispatchable, Pool, misuse, unsupported
from glslcoop.emulator.ordering import Dependency, merge
from glslcoop.emulator.pipelines import Pipeline
from glslcoop.runtime.launch import Bytes

Step = Callable[[Queue], bool | None]  # false if it has to wait, and be called again
COMPUTE_BIND_POINT = 1
INDIRECT_BYTES = 12


class CommandBuffer(Dispatchable):
    def __init__(self, device: Device) -> None:
        self.device = device
        self.reset()

    def reset(self) -> None:
        self.steps: list[Step] = []
        self.pipeline: Pipeline | None = None
        self.sets: dict[int, BoundSet] = {}
        self.push: Bytes = np.zeros(int(self.device.profile.limit("maxPushConstantsSize")), np.uint8)

    def dispatch(self) -> Dispatch:
        if self.pipeline is None:
            raise misuse("no compute pipeline is bound")
        return Dispatch(self.pipeline, self.sets.copy(), self.push.copy())

    def pushed_set(self, layout: PipelineLayout, number: int) -> DescriptorSet:
        """A push changes only some descriptors, and must not reach the dispatches before it."""
        wanted, bound = layout.sets[number], self.sets.get(number)
        is_same = bound is not None and bound.set.layout.bindings == wanted.bindings
        self.sets[number] = BoundSet(bound.set.copy() if bound and is_same else DescriptorSet(wanted), {})
        return self.sets[number].set


@command("vkAllocateCommandBuffers")
def allocate_buffers(device: Device, info: Record) -> list[CommandBuffer]:
    buffers = [CommandBuffer(device) for _ in range(info.commandBufferCount)]
    info.commandPool.members.update(buffers)
    return buffers


@command("vkBeginCommandBuffer", "vkResetCommandBuffer")
def reset_buffer(buffer: CommandBuffer, how: object) -> None:
    buffer.reset()


@command("vkEndCommandBuffer")
def end_buffer(buffer: CommandBuffer) -> None:
    buffer.sets.clear()


@command("vkResetCommandPool")
def reset_pool(device: Device, pool: Pool, flags: int) -> None:
    for buffer in pool.members:
        assert isinstance(buffer, CommandBuffer)
        buffer.reset()


@command("vkCmdExecuteCommands")
def execute_commands(buffer: CommandBuffer, secondaries: list[CommandBuffer]) -> None:
    buffer.steps += [step for each in secondaries for step in each.steps]


@command("vkCmdBindPipeline")
def bind_pipeline(buffer: CommandBuffer, point: int, pipeline: Pipeline) -> None:
    buffer.pipeline = pipeline


@command("vkCmdBindDescriptorSets")
def bind_sets(
    buffer: CommandBuffer, point: int, layout: PipelineLayout, first: int, sets: list[DescriptorSet], offsets: list[int]
) -> None:
    remaining = iter(offsets)
    for number, each in enumerate(sets if point == COMPUTE_BIND_POINT else [], first):
        dynamic = {key: binding.length for key, binding in each.layout.bindings.items() if binding.kind in DYNAMIC}
        own = {key: [next(remaining) for _ in range(length)] for key, length in dynamic.items()}
        buffer.sets[number] = BoundSet(each, own)


@command("vkCmdPushDescriptorSet")
def push_set(buffer: CommandBuffer, point: int, layout: PipelineLayout, number: int, writes: list[Record]) -> None:
    pushed = buffer.pushed_set(layout, number)
    for write in writes:
        pushed.update(write)


@command("vkCmdPushDescriptorSetWithTemplate")
def push_template(buffer: CommandBuffer, template: Template, layout: PipelineLayout, number: int, data: int) -> None:
    buffer.pushed_set(layout, number).update_from(template, data)


@command("vkCmdPushConstants")
def push_constants(buffer: CommandBuffer, layout: PipelineLayout, stages: int, offset: int, data: Bytes) -> None:
    if offset + len(data) > len(buffer.push):
        raise misuse(f"the push constants end at byte {offset + len(data)}, but the device has {len(buffer.push)}")
    buffer.push[offset : offset + len(data)] = data


@command("vkCmdDispatch")
def dispatch(buffer: CommandBuffer, x: int, y: int, z: int) -> None:
    buffer.steps.append(partial(buffer.dispatch().run, groups=(x, y, z)))


@command("vkCmdDispatchBase")
def dispatch_from(buffer: CommandBuffer, *numbers: int) -> None:
    if any(numbers[:3]):
        raise unsupported("a first workgroup other than (0, 0, 0)")
    dispatch(buffer, *numbers[3:])


@command("vkCmdDispatchIndirect")
def dispatch_indirect(buffer: CommandBuffer, source: Buffer, offset: int) -> None:
    buffer.steps.append(partial(buffer.dispatch().run_indirect, source=source.span.part(offset, INDIRECT_BYTES)))


def _dependencies(
    memory: list[Record], buffers: list[Record], images: list[Record], stages: tuple[int, int] | None = None
) -> Iterator[Dependency]:
    """The older commands give the `stages` of all their barriers together."""
    spans = [*[None for _ in memory], *[each.buffer.span.part(each.offset, each.size) for each in buffers]]
    spans += [each.image.span for each in images]
    for barrier, span in zip([*memory, *buffers, *images], spans, strict=True):
        source, target = stages or (barrier.srcStageMask, barrier.dstStageMask)
        yield Dependency(source, barrier.srcAccessMask, target, barrier.dstAccessMask, span)
    if stages:
        yield Dependency(stages[0], 0, stages[1], 0)


def _dependencies2(info: Record) -> list[Dependency]:
    return list(_dependencies(info.pMemoryBarriers, info.pBufferMemoryBarriers, info.pImageMemoryBarriers))


@command("vkCmdPipelineBarrier")
def barrier(buffer: CommandBuffer, source: int, target: int, flags: int, *barriers: list[Record]) -> None:
    memory, buffers, images = barriers
    dependencies = list(_dependencies(memory, buffers, images, (source, target)))
    buffer.steps.append(lambda queue: queue.timeline.barrier(dependencies))


@command("vkCmdPipelineBarrier2")
def barrier2(buffer: CommandBuffer, info: Record) -> None:
    dependencies = _dependencies2(info)
    buffer.steps.append(lambda queue: queue.timeline.barrier(dependencies))


@command("vkCmdSetEvent", "vkCmdSetEvent2")
def set_event(buffer: CommandBuffer, event: Event, scope: object) -> None:
    def step(queue: Queue) -> None:
        event.is_set, event.after, event.finished = True, queue.timeline.so_far(), queue.timeline.finished.copy()

    buffer.steps.append(step)


@command("vkCmdResetEvent", "vkCmdResetEvent2")
def reset_event(buffer: CommandBuffer, event: Event, stages: int) -> None:
    buffer.steps.append(lambda queue: setattr(event, "is_set", False))


def _wait(event: Event, dependencies: list[Dependency], queue: Queue) -> bool:
    if event.is_set:
        merge(queue.timeline.finished, event.finished)
        queue.timeline.barrier(dependencies, event.after)
    return event.is_set


@command("vkCmdWaitEvents")
def wait_events(buffer: CommandBuffer, events: list[Event], source: int, target: int, *barriers: list[Record]) -> None:
    memory, buffers, images = barriers
    dependencies = list(_dependencies(memory, buffers, images, (source, target)))
    buffer.steps += [partial(_wait, event, dependencies) for event in events]


@command("vkCmdWaitEvents2")
def wait_events2(buffer: CommandBuffer, events: list[Event], infos: list[Record]) -> None:
    buffer.steps += [partial(_wait, event, _dependencies2(info)) for event, info in zip(events, infos, strict=True)]
