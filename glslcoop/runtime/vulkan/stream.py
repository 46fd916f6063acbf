"""Commands in order: each one sees what all before it wrote.

A submission costs far more than a dispatch, so commands are gathered into batches. A few command buffers take turns,
which bounds the memory, and how far the host can run ahead. Batches are timed, and `pacing` keeps later ones short.
"""

from __future__ import annotations

import math
import operator
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from time import perf_counter
from typing import Any

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.vulkan.api import check, driver_errors, ffi, lib, vk
from glslcoop.runtime.vulkan.device import LogicalDevice, Queue
from glslcoop.runtime.vulkan.pacing import BATCH_DEVICE_SECONDS, QUICK_SECONDS, Dispatch, learn

BATCHES = 4
BATCH_COMMANDS = 256
BATCH_SECONDS = 1e-3  # a command that comes later than this after the last submission is submitted at once
WAIT_NANOSECONDS = 50_000_000  # Python sees Ctrl-C only between two waits
ALL_COMMANDS = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
NULL = ffi.NULL
BOTTOM = vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT


def uninterrupted(*steps: Callable[[], object]) -> int:
    """Call functions of C in a row, until one returns a VkResult that is not success, and give that.

    Python raises `KeyboardInterrupt` only while it runs bytecode, and there is none between these steps.
    """
    result: Any = next(filter(None, map(operator.call, steps)), 0)
    return int(result)


class _Batch:
    def __init__(self, commands: Any, fence: Any, timestamps: Any) -> None:
        self.timestamps = timestamps
        self.is_timed = False
        self.dispatches: list[Dispatch] = []
        self.commands = commands
        self.fence = fence
        self.garbage: list[Callable[[], object]] = []  # to call once it has finished
        self.fences = ffi.new("VkFence[]", [self.fence])
        self._buffers = ffi.new("VkCommandBuffer[]", [self.commands])
        members = {"commandBufferCount": 1, "pCommandBuffers": self._buffers}
        self.submission = ffi.new("VkSubmitInfo*", {"sType": vk.VK_STRUCTURE_TYPE_SUBMIT_INFO, **members})


class Stream:
    def __init__(self, device: LogicalDevice, queue: Queue, cleanup: ExitStack) -> None:
        self.device = device
        self.queue = queue
        self.bound: object = None  # for the user's record of what the current command buffer has bound
        self._cleanup = cleanup
        self._graphics: Stream | None = None
        flags = vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        self._pool = device.create("CommandPool", cleanup, flags=flags, queueFamilyIndex=queue.family)
        self._timestamps = self._new_timestamps()
        self._idle: list[_Batch] = []
        self._running: deque[_Batch] = deque()
        self._current: _Batch | None = None
        self._count = 0  # of the commands in it
        self._expected = 0.0  # the seconds that they will take
        self._times_next = bool(queue.timestamp_bits)
        self._deadline = -math.inf
        flags = vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
        self._begin = ffi.new("VkCommandBufferBeginInfo[]", [vk.VkCommandBufferBeginInfo(flags=flags)])
        write, read = vk.VK_ACCESS_MEMORY_WRITE_BIT, vk.VK_ACCESS_MEMORY_READ_BIT
        barrier = vk.VkMemoryBarrier(srcAccessMask=write, dstAccessMask=read | write)
        self._barrier = ffi.new("VkMemoryBarrier[]", [barrier])

    def next(self, stage: int = ALL_COMMANDS) -> Any:
        """The command buffer, with a barrier between all that came before and `stage` of what follows."""
        commands = (self._current or self._start()).commands
        lib.vkCmdPipelineBarrier(commands, ALL_COMMANDS, stage, 0, 1, self._barrier, 0, NULL, 0, NULL)
        return commands

    def recorded(self) -> None:
        """To be called after a command that no one waits for, so that the device gets it before long."""
        self._count += 1
        if self._count >= BATCH_COMMANDS or perf_counter() > self._deadline:
            self.submit()

    def dispatched(self, dispatch: Dispatch) -> None:
        """`recorded`, for a command that may be slow."""
        assert self._current
        self._current.dispatches.append(dispatch)
        self._expected += dispatch[0].expect(dispatch)
        if self._expected >= BATCH_DEVICE_SECONDS:
            self.submit()
        else:
            self.recorded()

    def submit(self) -> None:
        batch = self._current
        if batch is None:
            return
        steps: list[Callable[[], object]] = [partial(setattr, self, "_current", None)]
        if batch.dispatches:  # a host that waits for each quick one has nothing to learn, and need not pay for it
            is_familiar = len(batch.dispatches) == 1 and self._expected < QUICK_SECONDS
            self._times_next = bool(self.queue.timestamp_bits) and not is_familiar
        if batch.is_timed:
            steps.append(partial(lib.vkCmdWriteTimestamp, batch.commands, BOTTOM, batch.timestamps, 1))
        with self.queue.lock:
            result = uninterrupted(
                *steps,
                partial(lib.vkEndCommandBuffer, batch.commands),
                partial(lib.vkQueueSubmit, self.queue.handle, 1, batch.submission, batch.fence),
                partial(self._running.append, batch),
            )
        if result:
            self.device.lost = True  # the batch's work is gone, so no later result could be trusted
            self._check(result)
        self._deadline = perf_counter() + BATCH_SECONDS

    def wait(self) -> None:
        self.require_device()
        self.submit()
        while self._running:
            self._finish_oldest()
        self._deadline = -math.inf

    def defer(self, action: Callable[[], object]) -> None:
        """Call `action` once the commands so far have finished."""
        last = self._current or (self._running[-1] if self._running else None)
        if last:
            last.garbage.append(action)
        else:
            action()

    def poll(self) -> None:
        """Call the deferred actions whose time has come."""
        while self._running and lib.vkGetFenceStatus(self.device.handle, self._running[0].fence) == vk.VK_SUCCESS:
            self._finish_oldest()

    def time(self, record: Callable[[], object]) -> float | None:
        """The seconds that the commands of `record` take on the device, if it has timestamps. Waits for them."""
        if not self.queue.timestamp_bits:
            record()
            self.wait()
            return None
        lib.vkCmdResetQueryPool(self.next(), self._timestamps, 0, 2)
        lib.vkCmdWriteTimestamp(self.next(), BOTTOM, self._timestamps, 0)
        record()
        lib.vkCmdWriteTimestamp(self.next(), BOTTOM, self._timestamps, 1)
        self.wait()
        return self._seconds_between(self._timestamps)

    @contextmanager
    def on_graphics_queue(self) -> Iterator[Stream]:
        """A stream that can draw, whose commands come after those of this one so far, and before its next."""
        queue = self.device.graphics_queue
        if queue is None:
            raise RunError(f"`{self.device.profile.name}` has no graphics queue, which drawing and depth images need")
        if queue is self.queue:
            yield self
            return
        self.wait()
        self._graphics = self._graphics or Stream(self.device, queue, self._cleanup)
        yield self._graphics
        self._graphics.wait()

    def _new_timestamps(self) -> Any:
        return self.device.create("QueryPool", self._cleanup, queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2)

    def _seconds_between(self, timestamps: Any) -> float:
        ticks, flags = ffi.new("uint64_t[2]"), vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        self._check(lib.vkGetQueryPoolResults(self.device.handle, timestamps, 0, 2, 16, ticks, 8, flags))
        return int(ticks[1] - ticks[0]) % (1 << self.queue.timestamp_bits) * self.device.seconds_per_tick

    def close(self) -> None:
        """Drop what is not submitted, whose results no one can read any more, and outwait the rest."""
        if self._graphics:
            self._graphics.close()
        with self.queue.lock:
            if self._running and lib.vkQueueWaitIdle(self.queue.handle) < 0:
                self.device.lost = True
        self._running.clear()
        self._current = None

    def require_device(self) -> None:
        if self.device.lost:
            name = self.device.profile.name
            raise RunError(f"the device `{name}` was lost, and its arrays and kernels with it; open it again")

    def _start(self) -> _Batch:
        self.require_device()
        if self._graphics:  # whose wait may have been interrupted
            self._graphics.wait()
        if len(self._running) == BATCHES:
            self._finish_oldest()
        batch = self._idle.pop() if self._idle else self._new_batch()
        self._check(lib.vkBeginCommandBuffer(batch.commands, self._begin))
        batch.is_timed = self._times_next
        if batch.is_timed:
            lib.vkCmdResetQueryPool(batch.commands, batch.timestamps, 0, 2)
            lib.vkCmdWriteTimestamp(batch.commands, BOTTOM, batch.timestamps, 0)
        batch.dispatches.clear()
        self._count, self._expected, self.bound = 0, 0.0, None
        self._current = batch
        return batch

    def _new_batch(self) -> _Batch:
        allocation = vk.VkCommandBufferAllocateInfo(commandPool=self._pool, commandBufferCount=1)
        with driver_errors("allocating a command buffer"):
            buffers = vk.vkAllocateCommandBuffers(self.device.handle, allocation)
        return _Batch(buffers[0], self.device.create("Fence", self._cleanup), self._new_timestamps())

    def _finish_oldest(self) -> None:
        batch, result = self._running[0], vk.VK_TIMEOUT
        while result == vk.VK_TIMEOUT:
            result = lib.vkWaitForFences(self.device.handle, 1, batch.fences, True, WAIT_NANOSECONDS)
        self._check(result)
        if batch.dispatches and batch.is_timed:
            learn(batch.dispatches, self._seconds_between(batch.timestamps))
        result = uninterrupted(
            partial(self._running.remove, batch),
            partial(lib.vkResetFences, self.device.handle, 1, batch.fences),
            partial(self._idle.append, batch),
        )
        self._check(result)
        while batch.garbage:
            batch.garbage.pop(0)()

    def _check(self, result: int) -> None:
        if result < 0:
            self.device.lost |= result == vk.VK_ERROR_DEVICE_LOST
            check(result, f"running on `{self.device.profile.name}`")
