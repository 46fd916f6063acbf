"""Timestamps, the one kind of query. They give the executor's time, which says nothing of the device's."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glslcoop.devices.declarations import QueryResult, QueryType, Result
from glslcoop.emulator.commands import CommandBuffer
from glslcoop.emulator.device import Device, Queue
from glslcoop.emulator.marshalling import Record, command
from glslcoop.emulator.memory import Buffer
from glslcoop.emulator.objects import Object, unsupported
from glslcoop.emulator.ordering import Clock, merge
from glslcoop.emulator.transfers import Box, fill
from glslcoop.runtime.launch import Bytes


@dataclass(eq=False)
class QueryPool(Object):
    ticks: list[int | None]
    written: Clock = field(default_factory=dict)  # the commands before its latest timestamps

    def rows(self, first: int, count: int, flags: int, old: Bytes) -> Bytes:
        """The bytes of each query's result. One that is not available keeps its `old` value."""
        rows = old.copy().view(np.uint64 if flags & QueryResult._64 else np.uint32)
        for row, ticks in zip(rows, self.ticks[first : first + count], strict=True):
            row[1:] = ticks is not None
            if ticks is not None:
                row[0] = ticks & np.iinfo(row.dtype).max
        return rows.view(np.uint8)


def _row_bytes(flags: int) -> int:
    return (8 if flags & QueryResult._64 else 4) * (2 if flags & QueryResult.WITH_AVAILABILITY else 1)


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
        merge(pool.written, queue.timeline.so_far())

    buffer.steps.append(step)


@command("vkGetQueryPoolResults")
def results(device: Device, pool: QueryPool, first: int, count: int, data: Bytes, stride: int, flags: int) -> int:
    def is_ready() -> bool:
        return None not in pool.ticks[first : first + count]

    if flags & QueryResult.WAIT:
        device.wait(is_ready)
    rows = as_strided(data, (count, _row_bytes(flags)), (stride, 1))
    rows[...] = pool.rows(first, count, flags, rows)
    if is_ready():
        merge(device.history.finished, pool.written)
    return Result.SUCCESS if is_ready() else Result.NOT_READY


@command("vkCmdCopyQueryPoolResults")
def copy_results(
    buffer: CommandBuffer, pool: QueryPool, first: int, count: int, target: Buffer, offset: int, stride: int, flags: int
) -> None:
    shape = (count, _row_bytes(flags))
    box = Box(target.span.part(offset, (count - 1) * stride + shape[1]), shape, (stride, 1))
    fill(buffer, "vkCmdCopyQueryPoolResults", box, lambda: pool.rows(first, count, flags, box.of(box.span.data)))
