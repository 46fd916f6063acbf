"""Vulkan programs, each with pipelines of its own name. `python programs.py NAME...` runs them."""

import contextlib
import os
import sys
import threading
import time

import numpy as np
import vulkan as vk
from client import COMPUTE, FOREVER, READ, TRANSFER, WRITE, Host

COUNTING = list(range(8))


def two_steps(host, name, between, second="b[I] = a[I] + 1;"):
    (a, _), (b, result), commands = host.buffer(), host.buffer(), host.begin()
    host.dispatch(commands, host.pipeline(f"{name}-first", "a[I] = I;"), a, b)
    between(commands)
    host.dispatch(commands, host.pipeline(name, second), a, b)
    host.finish(commands)
    return result.tolist()


def barrier(host):
    assert two_steps(host, "barrier", host.barrier) == list(range(1, 9))


def no_barrier(host):
    two_steps(host, "no_barrier", lambda commands: None)


def execution_barrier(host):
    two_steps(host, "execution_barrier", lambda commands: host.barrier(commands, (COMPUTE, 0), (COMPUTE, 0)))


def barrier_for_transfers(host):
    two_steps(host, "barrier_for_transfers", lambda commands: host.barrier(commands, target=(TRANSFER, 0x800)))


def chained_barriers(host):
    def chain(commands):
        host.barrier(commands, target=(TRANSFER, 0))
        host.barrier(commands, source=(TRANSFER, 0))

    two_steps(host, "chained_barriers", chain)


def event(host):
    def signal_and_wait(commands):
        made, barrier = host.create("Event"), vk.VkMemoryBarrier(srcAccessMask=WRITE, dstAccessMask=READ)
        vk.vkCmdSetEvent(commands, made, COMPUTE)
        vk.vkCmdWaitEvents(commands, 1, [made], COMPUTE, COMPUTE, 1, [barrier], 0, None, 0, None)

    assert two_steps(host, "event", signal_and_wait) == list(range(1, 9))


def interleaved(host):
    (a, result), commands = host.buffer(count=16), host.begin()
    host.dispatch(commands, host.pipeline("interleaved-first", "a[2 * I] = 1;"), a)
    host.dispatch(commands, host.pipeline("interleaved", "a[2 * I + 1] = 2;"), a)
    host.finish(commands)
    assert result.tolist() == [1, 2] * 8


def atomics(host):
    (a, result), commands = host.buffer(0), host.begin()
    pipeline = host.pipeline("atomics", "atomicAdd(a[0], 1);")
    host.dispatch(commands, pipeline, a)
    host.dispatch(commands, pipeline, a)
    host.finish(commands)
    assert result[0] == 16


def two_queues(host, name="two_queues", semaphore=None):
    (a, _), (b, result), first, second = host.buffer(0), host.buffer(), host.begin(), host.begin()
    host.dispatch(first, host.pipeline(name, "a[I] = I;"), a, b)
    host.dispatch(second, host.pipeline(f"{name}-reader", "b[I] = a[I];"), a, b)
    host.submit(second, 1, wait=semaphore)
    host.submit(first, 0, signal=semaphore)
    vk.vkDeviceWaitIdle(host.device)
    return result.tolist()


def wait_before_signal(host):
    assert two_queues(host, "wait_before_signal", host.timeline()) == COUNTING


def signal_from_a_thread(host):
    (a, values), commands, semaphore, fence = host.buffer(0), host.begin(), host.timeline(), host.create("Fence")
    host.dispatch(commands, host.pipeline("signal_from_a_thread", "a[I] *= 2;"), a)
    host.submit(commands, wait=semaphore, fence=fence)
    assert vk.lib.vkGetFenceStatus(host.device, fence) == vk.VK_NOT_READY

    def signal():
        values[:] = COUNTING
        vk.vkSignalSemaphore(host.device, vk.VkSemaphoreSignalInfo(semaphore=semaphore, value=1))

    threading.Timer(0.02, signal).start()
    vk.vkWaitForFences(host.device, 1, [fence], True, FOREVER)
    assert values.tolist() == list(range(0, 16, 2))


def transfers(host):
    (a, _), (b, result), (size, _), commands = host.buffer(), host.buffer(), host.buffer(), host.begin()
    vk.vkCmdFillBuffer(commands, a, 0, FOREVER, 7)
    vk.vkCmdUpdateBuffer(commands, size, 0, 12, vk.ffi.from_buffer(np.array([1, 1, 1], np.uint32)))
    host.barrier(commands, (TRANSFER, 0x1000), (COMPUTE | vk.VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, READ | WRITE | 0x1))
    host.bind(commands, host.pipeline("transfers", "a[I] += I;"), a)
    vk.vkCmdDispatchIndirect(commands, size, 0)
    host.barrier(commands, target=(TRANSFER, 0x800))
    vk.vkCmdCopyBuffer(commands, a, b, 1, [vk.VkBufferCopy(size=32)])
    host.finish(commands)
    assert result.tolist() == [7, 8, 9, 10, 7, 7, 7, 7]


def template_and_dynamic_offsets(host):
    kind = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC
    (a, result), commands = host.buffer(range(8)), host.begin()
    pipeline = host.pipeline("template_and_dynamic_offsets", "b[I] = a[I];", kind, pushed=False)
    pool = host.create("DescriptorPool", maxSets=1, pPoolSizes=[vk.VkDescriptorPoolSize(type=kind, descriptorCount=2)])
    info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[host.set_layout])
    sets = vk.vkAllocateDescriptorSets(host.device, info)
    entry = vk.VkDescriptorUpdateTemplateEntry(descriptorCount=2, descriptorType=kind, stride=0)
    template = host.create(
        "DescriptorUpdateTemplate", pDescriptorUpdateEntries=[entry], descriptorSetLayout=host.set_layout
    )
    half = vk.VkDescriptorBufferInfo(buffer=a, range=16)
    vk.vkUpdateDescriptorSetWithTemplate(host.device, sets[0], template, vk.ffi.addressof(half))
    vk.vkCmdBindPipeline(commands, 1, pipeline)
    vk.vkCmdBindDescriptorSets(commands, 1, host.layout, 0, 1, sets, 2, [16, 0])
    vk.vkCmdDispatch(commands, 1, 1, 1)
    host.finish(commands)
    assert result.tolist() == [4, 5, 6, 7] * 2


def uninitialised(host):
    (a, values), (b, _), (c, _), commands = host.buffer(), host.buffer(), host.buffer(0), host.begin()
    values[:4] = 1
    vk.vkCmdCopyBuffer(commands, a, b, 1, [vk.VkBufferCopy(size=32)])
    host.barrier(commands, (TRANSFER, 0x1000))
    host.dispatch(commands, host.pipeline("half_written", "if (a[I] == 1) b[I] = 1;"), b, c, groups=1)
    host.barrier(commands)
    host.dispatch(commands, host.pipeline("uninitialised", "if (a[I] == 1) b[I] = 1;"), b, c)
    host.finish(commands)


def past_the_end(host, name="past_the_end"):
    (a, _), (b, result), commands = host.buffer(1), host.buffer(2), host.begin()
    host.dispatch(commands, host.pipeline(name, "b[I] = a[I + 4];"), a, b)
    host.finish(commands)
    return result.tolist()


def robust(host):
    assert past_the_end(Host(robust=True), "robust") == [1] * 4 + [0] * 4


def racy(host):
    (a, _), commands = host.buffer(range(8)), host.begin()
    pipeline = host.pipeline("racy", "a[I] = a[7 - I];")
    for _ in range(3):
        host.dispatch(commands, pipeline, a)
        host.barrier(commands)
    host.finish(commands)


def drawing(host):
    with contextlib.suppress(vk.VkErrorFeatureNotPresent):
        host.create("RenderPass", pSubpasses=[vk.VkSubpassDescription()])
        raise AssertionError("a render pass was made")


def crash(host):
    os.abort()


def sleep(host):
    print("asleep", flush=True)
    for _ in range(6000):  # another thread may take the signal, which then ends no sleep
        time.sleep(0.01)


if __name__ == "__main__":
    shared = Host()
    for program in sys.argv[1:]:
        globals()[program](shared)
