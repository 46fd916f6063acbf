"""The logical device, its queues, and the objects that order their work.

Work runs inside the call that submits it, or else inside the call that signals what it waits for.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from typing import TYPE_CHECKING

from glslcoop.devices.declarations import Queue as QueueFlag
from glslcoop.devices.declarations import Result
from glslcoop.devices.profile import DeviceProfile
from glslcoop.emulator.marshalling import Record, command
from glslcoop.emulator.objects import LOCK, Dispatchable, Object, Refused
from glslcoop.emulator.ordering import Clock, History, Timeline, merge

if TYPE_CHECKING:
    from glslcoop.emulator.commands import CommandBuffer, Step
    from glslcoop.emulator.memory import Memory

# What each can do, and its number of queues. wgpu takes no device whose first family cannot draw.
QUEUE_FAMILIES = (
    (QueueFlag.GRAPHICS | QueueFlag.COMPUTE | QueueFlag.TRANSFER, 1),
    (QueueFlag.COMPUTE | QueueFlag.TRANSFER, 4),
    (QueueFlag.TRANSFER, 2),
)
TIMELINE_SEMAPHORE = 1
FENCE_SIGNALED = 0x1
WAIT_ANY = 0x1
LONGEST_WAIT = 1e6  # seconds; a longer one never ends
HANDOVER = 0.02  # seconds, in which the threads that were woken return to the program
KEPT_SIGNALS = 64  # of a timeline semaphore. A wait for an older value is ordered after the oldest that is kept


class Semaphore(Object):
    """Also a fence, which only the host waits for. A binary one counts to 1."""

    def __init__(self, value: int, is_timeline: bool = False) -> None:
        self.value = value
        self.is_timeline = is_timeline
        self.signals: deque[tuple[int, Clock]] = deque(maxlen=KEPT_SIGNALS if is_timeline else 1)

    def signal(self, value: int, clock: Clock) -> None:
        self.value = value
        self.signals.append((value, clock.copy()))

    def observe(self, value: int, clock: Clock) -> bool:
        """Whether it has reached the value. If so, `clock` learns what had finished by then."""
        if self.value < value:
            return False
        merge(clock, next((each for reached, each in self.signals if reached >= value), {}))
        return True


class Event(Object):
    def __init__(self) -> None:
        self.is_set = False
        self.after: Clock = {}  # the commands that came before it was set
        self.finished: Clock = {}  # those that were known to have ended by then


Point = tuple[Semaphore, int]


class Queue(Dispatchable):
    def __init__(self, device: Device) -> None:
        self.device = device
        self.timeline = Timeline(device.history)
        self.batches: deque[Iterator[None]] = deque()  # each yields when it has to wait

    def submit(self, waits: list[Point], buffers: list[CommandBuffer], signals: list[Point]) -> None:
        steps = [step for buffer in buffers for step in buffer.steps]
        self.batches.append(self._run(waits, steps, signals, self.device.history.finished.copy()))

    def advance(self) -> None:
        while self.batches:
            for _ in self.batches[0]:
                return
            self.batches.popleft()

    def _run(self, waits: list[Point], steps: list[Step], signals: list[Point], host: Clock) -> Iterator[None]:
        clock = self.timeline.finished
        merge(clock, host)
        for semaphore, value in waits:
            while not semaphore.observe(value if semaphore.is_timeline else 1, clock):
                yield
            if not semaphore.is_timeline:
                semaphore.value = 0
        for step in steps:
            while step(self) is False:
                yield
            self.device.progress += 1
        for semaphore, value in signals:
            semaphore.signal(value if semaphore.is_timeline else 1, self.timeline.so_far())
        self.device.progress += 1


class Device(Dispatchable):
    def __init__(self, profile: DeviceProfile, features: frozenset[str]) -> None:
        self.profile = profile
        self.features = features  # those that the program enabled
        self.history = History()
        self.queues: dict[tuple[int, int], Queue] = {}
        self.addressed: dict[int, Memory] = {}  # by the number in its address
        self.progress = 0
        self.waiters = 0  # threads
        self.is_lost = False

    def advance(self) -> None:
        """Runs all the work that can run."""
        try:
            before = None
            while before != self.progress:
                before = self.progress
                for queue in self.queues.values():
                    queue.advance()
        except BaseException:
            self.is_lost = True  # what the rest of the batch would have signalled never comes
            raise
        finally:
            LOCK.notify_all()

    def wait(self, is_done: Callable[[], bool], nanoseconds: float = float("inf")) -> int:
        seconds = nanoseconds * 1e-9
        self.waiters += 1
        try:
            done = LOCK.wait_for(lambda: self.is_lost or is_done(), seconds if seconds < LONGEST_WAIT else None)
        finally:
            self.waiters -= 1
        if self.is_lost:
            raise Refused(Result.ERROR_DEVICE_LOST)
        return Result.SUCCESS if done else Result.TIMEOUT

    def wait_for(self, points: Iterable[Point], for_all: bool, nanoseconds: int) -> int:
        wanted, enough = list(points), all if for_all else any
        finished = self.history.finished
        return self.wait(lambda: enough([each.observe(value, finished) for each, value in wanted]), nanoseconds)

    def destroy(self) -> None:
        for queue in self.queues.values():
            queue.destroy()
        super().destroy()


@command("vkGetDeviceQueue")
def get_queue(device: Device, family: int, index: int) -> Queue:
    return device.queues.setdefault((family, index), Queue(device))


@command("vkGetDeviceQueue2")
def get_queue2(device: Device, info: Record) -> Queue:
    return get_queue(device, info.queueFamilyIndex, info.queueIndex)


@command("vkQueueSubmit")
def submit(queue: Queue, infos: list[Record], fence: Semaphore | None) -> None:
    def points(semaphores: list[Semaphore], values: list[int]) -> list[Point]:
        """There may be any number of values if all the semaphores are binary."""
        return list(zip(semaphores, chain(values or (), repeat(1)), strict=False))

    for info in infos:
        values = info.find("VkTimelineSemaphoreSubmitInfo")
        waits = points(info.pWaitSemaphores, values and values.pWaitSemaphoreValues)
        signals = points(info.pSignalSemaphores, values and values.pSignalSemaphoreValues)
        queue.submit(waits, info.pCommandBuffers, signals)
    _finish_submission(queue, fence)


@command("vkQueueSubmit2")
def submit2(queue: Queue, infos: list[Record], fence: Semaphore | None) -> None:
    for info in infos:
        waits = [(each.semaphore, each.value) for each in info.pWaitSemaphoreInfos]
        signals = [(each.semaphore, each.value) for each in info.pSignalSemaphoreInfos]
        queue.submit(waits, [each.commandBuffer for each in info.pCommandBufferInfos], signals)
    _finish_submission(queue, fence)


def _finish_submission(queue: Queue, fence: Semaphore | None) -> None:
    if fence:
        queue.submit([], [], [(fence, 1)])
    queue.device.advance()


@command("vkQueueWaitIdle")
def wait_for_queue(queue: Queue) -> None:
    queue.device.wait(lambda: not queue.batches)
    merge(queue.device.history.finished, queue.timeline.so_far())


@command("vkDeviceWaitIdle")
def wait_for_device(device: Device) -> None:
    for queue in list(device.queues.values()):
        wait_for_queue(queue)


@command("vkCreateFence")
def create_fence(device: Device, info: Record) -> Semaphore:
    return Semaphore(info.flags & FENCE_SIGNALED)


@command("vkResetFences")
def reset_fences(device: Device, fences: list[Semaphore]) -> None:
    for fence in fences:
        fence.value = 0


@command("vkGetFenceStatus")
def fence_status(device: Device, fence: Semaphore) -> int:
    return Result.NOT_READY if device.wait_for([(fence, 1)], True, 0) == Result.TIMEOUT else Result.SUCCESS


@command("vkWaitForFences")
def wait_for_fences(device: Device, fences: list[Semaphore], for_all: int, nanoseconds: int) -> int:
    return device.wait_for([(fence, 1) for fence in fences], bool(for_all), nanoseconds)


@command("vkCreateSemaphore")
def create_semaphore(device: Device, info: Record) -> Semaphore:
    kind = info.find("VkSemaphoreTypeCreateInfo")
    return Semaphore(kind.initialValue, True) if kind and kind.semaphoreType == TIMELINE_SEMAPHORE else Semaphore(0)


@command("vkGetSemaphoreCounterValue")
def semaphore_value(device: Device, semaphore: Semaphore) -> int:
    device.wait_for([(semaphore, semaphore.value)], True, 0)
    return semaphore.value


@command("vkWaitSemaphores")
def wait_for_semaphores(device: Device, info: Record, nanoseconds: int) -> int:
    return device.wait_for(zip(info.pSemaphores, info.pValues, strict=True), not info.flags & WAIT_ANY, nanoseconds)


@command("vkSignalSemaphore")
def signal_semaphore(device: Device, info: Record) -> None:
    info.semaphore.signal(info.value, device.history.finished)
    device.advance()
    if device.waiters:  # a Python program may join them next, and keep the interpreter's lock meanwhile
        LOCK.wait(HANDOVER)


@command("vkCreateEvent")
def create_event(device: Device, info: Record) -> Event:
    return Event()


@command("vkGetEventStatus")
def event_status(device: Device, event: Event) -> int:
    if event.is_set:
        merge(device.history.finished, event.after)
    return Result.EVENT_SET if event.is_set else Result.EVENT_RESET


@command("vkSetEvent")
def set_event(device: Device, event: Event) -> None:
    event.is_set, event.after, event.finished = True, {}, device.history.finished.copy()
    device.advance()


@command("vkResetEvent")
def reset_event(device: Device, event: Event) -> None:
    event.is_set = False
