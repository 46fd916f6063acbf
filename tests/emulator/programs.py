"""Vulkan programs, each with pipelines of its own name. `python programs.py NAME...` runs them."""

import contextlib
import ctypes
import gc
import os
import platform
import resource
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import vulkan as vk
from client import COMPUTE, FOREVER, HEADER, READ, STORAGE, TRANSFER, WRITE, Host

import glslcoop
from glslcoop.spec import op
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.editing import Editor, string
from glslcoop.spirv.reader import read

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
    sets = [host.descriptor_set()]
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


def secondary_buffers(host):
    (a, result), inner, outer = host.buffer(0), host.begin(level=1), host.begin()
    host.dispatch(inner, host.pipeline("secondary_buffers", "a[I] += I;"), a)
    host.barrier(inner)
    vk.vkEndCommandBuffer(inner)
    vk.vkCmdExecuteCommands(outer, 2, [inner, inner])
    host.finish(outer)
    assert result.tolist() == list(range(0, 16, 2))


def barrier2(host, name="barrier2", access=vk.VK_ACCESS_2_SHADER_STORAGE_READ_BIT):
    barrier = vk.VkMemoryBarrier2(
        srcStageMask=COMPUTE,
        srcAccessMask=vk.VK_ACCESS_2_SHADER_STORAGE_WRITE_BIT,
        dstStageMask=COMPUTE,
        dstAccessMask=access,
    )
    info = vk.VkDependencyInfo(pMemoryBarriers=[barrier])
    assert two_steps(host, name, lambda commands: vk.vkCmdPipelineBarrier2(commands, info)) == list(range(1, 9))


def barrier2_for_writes(host):
    barrier2(host, "barrier2_for_writes", vk.VK_ACCESS_2_SHADER_STORAGE_WRITE_BIT)


def writer_and_reader(host, name, before=lambda commands: None):
    (a, _), (b, result), first, second = host.buffer(0), host.buffer(), host.begin(), host.begin()
    host.dispatch(first, host.pipeline(f"{name}-first", "a[I] = I;"), a, b)
    before(second)
    host.dispatch(second, host.pipeline(name, "b[I] = a[I];"), a, b)
    return first, second, result


def submit2_and_binary_semaphore(host):
    point = [vk.VkSemaphoreSubmitInfo(semaphore=host.create("Semaphore"), stageMask=COMPUTE)]
    for _ in range(2):
        *buffers, result = writer_and_reader(host, "submit2_and_binary_semaphore")
        for queue, commands, role in zip(host.queues, buffers, ["Signal", "Wait"], strict=True):
            vk.vkEndCommandBuffer(commands)
            infos = [vk.VkCommandBufferSubmitInfo(commandBuffer=commands)]
            info = vk.VkSubmitInfo2(pCommandBufferInfos=infos, **{f"p{role}SemaphoreInfos": point})
            vk.vkQueueSubmit2(queue, 1, [info], None)
        vk.vkQueueWaitIdle(host.queues[1])
        assert result.tolist() == COUNTING


def event_from_the_host(host):
    made = host.create("Event")

    def wait(commands):
        vk.vkCmdWaitEvents(commands, 1, [made], vk.VK_PIPELINE_STAGE_HOST_BIT, COMPUTE, 0, None, 0, None, 0, None)

    first, second, result = writer_and_reader(host, "event_from_the_host", wait)
    host.submit(second, 1)
    host.submit(first, 0)
    vk.vkQueueWaitIdle(host.queues[0])
    assert result.tolist() != COUNTING
    vk.vkSetEvent(host.device, made)
    vk.vkDeviceWaitIdle(host.device)
    assert result.tolist() == COUNTING


def inline_block(host):
    kind, (a, result) = vk.VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK, host.buffer()
    declared = "layout(binding = 2) uniform U { uint low, high; };"
    pipeline = host.pipeline("inline_block", "a[I] = low + high;", pushed=False, declared=declared, third=(kind, 8))
    source, bound = host.descriptor_set(), host.descriptor_set()
    data = vk.VkWriteDescriptorSetInlineUniformBlock(dataSize=4, pData=vk.ffi.from_buffer(word := np.array([5], "u4")))
    host.write(source, 2, kind=kind, count=4, pNext=data)
    word[0] = 30
    host.write(bound, 2, kind=kind, count=4, pNext=data)
    host.write(bound, 0, a)
    copy = vk.VkCopyDescriptorSet(
        srcSet=source, srcBinding=2, dstSet=bound, dstBinding=2, dstArrayElement=4, descriptorCount=4
    )
    vk.vkUpdateDescriptorSets(host.device, 0, None, 1, [copy])
    host.run_set(host.begin(), pipeline, bound)
    assert result.tolist() == [35] * 8


def partly_bound(host, name="partly_bound", index=2):
    (a, result), (c, _) = host.buffer(), host.buffer(9)
    declared = "layout(binding = 2) buffer C { uint x; } c[5];"
    pipeline = host.pipeline(name, f"a[I] = c[{index}].x;", pushed=False, declared=declared, third=(STORAGE, 5))
    source, bound = host.descriptor_set(), host.descriptor_set()
    host.write(source, 0, a)
    host.write(source, 2, c, dstArrayElement=2)
    copy = vk.VkCopyDescriptorSet(srcSet=source, dstSet=bound, descriptorCount=7)  # it runs through all bindings
    vk.vkUpdateDescriptorSets(host.device, 0, None, 1, [copy])
    host.run_set(host.begin(), pipeline, bound)
    assert result.tolist() == [9 if index == 2 else 0] * 8


def unbound_element(host):
    partly_bound(host, "unbound_element", 1)


def layers_of(count=1):
    return vk.VkImageSubresourceLayers(aspectMask=1, layerCount=count)


def image_copies(host):
    """From a corner of a volume to the layers of an array."""
    (a, _), (b, result), commands = host.buffer(range(27), 27), host.buffer(), host.begin()
    volume, array, general = host.image(3, 3, depth=3), host.image(2, 2, layers=2), vk.VK_IMAGE_LAYOUT_GENERAL
    upload = vk.VkBufferImageCopy(imageSubresource=layers_of(), imageExtent=vk.VkExtent3D(3, 3, 3))
    vk.vkCmdCopyBufferToImage(commands, a, volume, general, 1, [upload])
    host.barrier(commands, (TRANSFER, 0x1000), (TRANSFER, 0x800))
    corner = vk.VkImageCopy(layers_of(), vk.VkOffset3D(1, 1, 1), layers_of(2), extent=vk.VkExtent3D(2, 2, 2))
    vk.vkCmdCopyImage(commands, volume, general, array, general, 1, [corner])
    host.barrier(commands, (TRANSFER, 0x1000), (TRANSFER, 0x800))
    download = vk.VkBufferImageCopy(imageSubresource=layers_of(2), imageExtent=vk.VkExtent3D(2, 2, 1))
    vk.vkCmdCopyImageToBuffer(commands, array, general, b, 1, [download])
    host.finish(commands)
    assert result.tolist() == np.arange(27).reshape(3, 3, 3)[1:, 1:, 1:].ravel().tolist()


def outside_the_image(host, name="outside_the_image"):
    (a, result), image, commands = host.buffer(), host.image(4, 1), host.begin()
    kind, whole = vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, vk.VkImageSubresourceRange(1, 0, 1, 0, 1)
    vk.vkCmdClearColorImage(commands, image, 1, vk.VkClearColorValue(uint32=[3, 0, 0, 0]), 1, [whole])
    host.barrier(commands, (TRANSFER, 0x1000))
    declared, body = "layout(binding = 2, r32ui) uniform uimage2D c;", "a[I] = imageLoad(c, ivec2(I, 0)).x;"
    pipeline, bound = host.pipeline(name, body, pushed=False, declared=declared, third=(kind, 1)), host.descriptor_set()
    view = host.create("ImageView", image=image, viewType=1, format=vk.VK_FORMAT_R32_UINT, subresourceRange=whole)
    host.write(bound, 0, a)
    host.write(bound, 2, kind=kind, pImageInfo=[vk.VkDescriptorImageInfo(imageView=view)])
    host.run_set(commands, pipeline, bound)
    assert result.tolist() == [3] * 4 + [0] * 4


def robust_images(host):
    outside_the_image(Host(robust_images=True), "robust_images")


def queries(host):
    """The third is never written."""
    (a, result), pool, commands = host.buffer(7, 6), host.create("QueryPool", queryType=2, queryCount=3), host.begin()
    vk.vkCmdResetQueryPool(commands, pool, 0, 3)
    for index in range(2):
        vk.vkCmdWriteTimestamp(commands, COMPUTE, pool, index)
    vk.vkCmdCopyQueryPoolResults(commands, pool, 0, 3, a, 0, 8, vk.VK_QUERY_RESULT_WITH_AVAILABILITY_BIT)
    host.finish(commands)
    assert result[[1, 3, 4, 5]].tolist() == [1, 1, 7, 0]
    ticks, flags = np.zeros(2, np.uint64), vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
    vk.vkGetQueryPoolResults(host.device, pool, 0, 2, 16, vk.ffi.from_buffer(ticks), 8, flags)
    assert ticks[0] < ticks[1] and ticks.astype(np.uint32).tolist() == result[[0, 2]].tolist()


def many_threads(host):
    pipeline, queue_locks = host.pipeline("many_threads", "a[I] += 1;"), [threading.Lock() for _ in host.queues]

    def work(number):
        (a, result), pool, fence = host.buffer(number), host.create("CommandPool"), host.create("Fence")
        for _ in range(10):
            host.dispatch(commands := host.begin(pool=pool), pipeline, a)
            with queue_locks[number % 2]:
                host.submit(commands, number % 2, fence=fence)
            vk.vkWaitForFences(host.device, 1, [fence], True, FOREVER)
            vk.vkResetFences(host.device, 1, [fence])
        return int(result[0])

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(8))) == list(range(10, 18))


def host_writes_beside_the_device(host):
    (a, values), first, second = host.buffer(count=16), host.begin(), host.begin()
    host.dispatch(first, host.pipeline("host_writes_beside_the_device-first", "a[2 * I] = 1;"), a)
    host.finish(first)
    values[1::2] = 2
    host.dispatch(second, host.pipeline("host_writes_beside_the_device", "if (a[2 * I + 1] == 2) a[2 * I] = 2;"), a)
    host.finish(second)
    assert values.tolist() == [2] * 16


def never_cleared(host):
    (a, _), (b, _), commands = host.buffer(1), host.buffer(), host.begin()
    host.dispatch(commands, host.pipeline("never_cleared", "b[I] += a[I];"), a, b)
    host.barrier(commands)
    host.dispatch(commands, host.pipeline("never_cleared-next", "a[I] = b[I];"), a, b)
    host.finish(commands)


def indirect(host, name="indirect", counts=1):
    """It resets its own arguments."""
    (a, _), commands = host.buffer(counts), host.begin()
    host.bind(commands, host.pipeline(name, "a[I] = 0;"), a)
    vk.vkCmdDispatchIndirect(commands, a, 0)
    host.finish(commands)


def unwritten_counts(host):
    indirect(host, "unwritten_counts", None)


def second_entry_point(host):
    source = f"{HEADER}void other() {{ a[I] = 2; }} void main() {{ other(); a[I] = 1; }}"
    binary = glslcoop.compile(source, stage="comp", target_env="vulkan1.0").spirv
    declared = Declarations(read(binary))
    editor, (first, model) = Editor(binary, declared), reversed(declared.entry_point.values[:2])
    (other,) = declared.functions.keys() - {first}
    editor.add("entry", op.EntryPoint, model, other, *string("other"), *declared.entry_point.values[3:])
    editor.add("entry", op.ExecutionMode, other, 17, 2, 1, 1)  # LocalSize
    (a, result), commands = host.buffer(0), host.begin()
    host.dispatch(commands, host.load(editor.binary(), entry="other"), a, groups=1)
    host.finish(commands)
    assert result[0] == 2


def huge_allocation(host):
    buffer, commands = host.create("Buffer", size=1 << 30, usage=0x133), host.begin()
    vk.vkBindBufferMemory(host.device, buffer, host.memory(1 << 30, kind=0), 0)
    host.dispatch(commands, host.pipeline("huge_allocation", "a[I << 25] = I;"), buffer)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    host.finish(commands)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 1 << 18  # KiB


def no_destructor_runs_in_a_command(host):
    class Cycle:
        def __del__(self):
            callers.extend(frame.f_code.co_name for frame, _ in traceback.walk_stack(None))

    callers, (a, _), commands = [], host.buffer(), host.begin()
    host.dispatch(commands, host.pipeline("no_destructor_runs_in_a_command", "a[I] = I;"), a)
    gc.collect()
    cycle = Cycle()
    cycle.itself = cycle
    del cycle
    host.finish(commands)
    gc.collect()
    assert callers and "advance" not in callers and gc.isenabled()


def rounding_mode(host):
    (a, result), commands, library = host.buffer(0), host.begin(), ctypes.CDLL("libm.so.6")
    host.dispatch(commands, host.pipeline("rounding_mode", "a[I] = floatBitsToUint(1.0 / float(a[I] + 3));"), a)
    toward_zero = 0xC00 if platform.machine() == "x86_64" else 0xC00000
    library.fesetround(toward_zero)
    host.finish(commands)
    assert library.fegetround() == toward_zero and not library.fesetround(0)
    assert result.view(np.float32)[0] == np.float32(1 / 3)


def wait_past_the_end(host):
    def wait():
        try:
            vk.vkWaitForFences(host.device, 1, [host.create("Fence")], True, FOREVER)
        except vk.VkErrorDeviceLost:
            os.write(1, b"returned")

    threading.Thread(target=wait, daemon=True).start()
    time.sleep(0.5)


def without_lines(host):
    code = glslcoop.compile(f"{HEADER}void main() {{ a[9] = 1;\na[9] = 2;\na[10] = 3; }}", stage="comp").spirv
    (a, _), commands = host.buffer(), host.begin()
    host.dispatch(commands, host.load(code), a, groups=1)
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
