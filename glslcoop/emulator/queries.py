"""Timestamps, the one kind of query. They give the executor's time, which says nothing of the device's."""

from __future__ import annotations

import time
from dataclasses import dataclass

import numpy as np

from glslcoop.devices.declarations import QueryResult, QueryType, Result
from glslcoop.emulator.commands import CommandBuffer
from glslcoop.emulator.device import Device, Queue
from glslcoop.emulator.marshalling import Record, command
from glslcoop.emulator.memory import Buffer
from glslcoop.emulator.objects import Object, unsupported
from glslcoop.emulator.transfers import Box, fill
from glslcoop.runtime.launch import Bytes


@dataclass(eq=False)
class QueryPool(Object):
    ticks: list[int | None]

    def rows(self, first: int, count: int, flags: int) -> Bytes:
        """The bytes of each query's result."""
        columns = 2 if flags & QueryResult.WITH_AVAILABILITY else 1
        rows = np.array([(each or 0, each is not None) for each in self.ticks[first : first + count]], np.uint64)
        dtype = np.uint64 if flags & QueryResult._64 else np.uint32
        return rows.reshape(-1, 2)[:, :columns].astype(dtype).view(np.uint8)


@command("vkCreateQueryPool")
def create_pool(device: Device, info: Record) -> QueryPool:
    if info.queryType != QueryType.TIMESTAMP:
        raise unsupported("other queries than timestamps")
    return QueryPool([None] * info.queryCount)


@command("vkResetQueryPool")
def reset(device: Device, pool: QueryPool, first: int, count: int) -> None:
    pool.ticks[first : first + count] = [None] * count


@command("vkCmdResetQueryPool")
def reset_later(buffer: CommandBuffer, pool: QueryPool, first: int, count: int) -> None:
    buffer.steps.append(lambda queue: reset(queue.device, pool, first, count))


@command("vkCmdWriteTimestamp", "vkCmdWriteTimestamp2")
def write_timestamp(buffer: CommandBuffer, stage: int, pool: QueryPool, index: int) -> None:
    def step(queue: Queue) -> None:
        period = queue.device.profile.limits["timestampPeriod"]
        assert not isinstance(period, tuple)
        pool.ticks[index] = int(time.perf_counter_ns() / (period or 1))

    buffer.steps.append(step)


@command("vkGetQueryPoolResults")
def results(device: Device, pool: QueryPool, first: int, count: int, data: Bytes, stride: int, flags: int) -> int:
    def is_ready() -> bool:
        return None not in pool.ticks[first : first + count]

    if flags & QueryResult.WAIT:
        device.wait(is_ready)
    for index, row in enumerate(pool.rows(first, count, flags)):
        data[index * stride :][: len(row)] = row
    return Result.SUCCESS if is_ready() else Result.NOT_READY


@command("vkCmdCopyQueryPoolResults")
def copy_results(
    buffer: CommandBuffer, pool: QueryPool, first: int, count: int, target: Buffer, offset: int, stride: int, flags: int
) -> None:
    shape = pool.rows(first, count, flags).shape
    box = Box(target.span.part(offset, (count - 1) * stride + shape[1]), shape, (stride, 1))
    fill(buffer, "vkCmdCopyQueryPoolResults", box, lambda: pool.rows(first, count, flags))
