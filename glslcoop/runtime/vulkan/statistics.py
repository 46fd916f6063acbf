"""Asking the driver what its compiler made of a pipeline."""

from __future__ import annotations

from typing import Any

from glslcoop.runtime.statistics import Statistics
from glslcoop.runtime.vulkan.api import ffi, text
from glslcoop.runtime.vulkan.device import LogicalDevice
from glslcoop.runtime.vulkan.structures import Members, call, convert

CAPTURE = 0x40 | 0x80  # a pipeline's flags for keeping its statistics and its listings
VALUES = ("b32", "i64", "u64", "f64")  # by a statistic's format


def query_statistics(device: LogicalDevice, pipeline: Any) -> Statistics | None:
    """Of the pipeline's first executable: a compute pipeline has one."""
    count = ffi.new("uint32_t*")
    call(device, "GetPipelineExecutablePropertiesKHR", device.handle, {"pipeline": pipeline}, count, None)
    if not count[0]:
        return None
    executable = {"pipeline": pipeline, "executableIndex": 0}
    reported = {}
    for each in _Rows(device, "Statistic", executable).fetch():
        value = getattr(each.value, VALUES[each.format])
        reported[text(each.name)] = bool(value) if VALUES[each.format] == "b32" else value
    listings = _Rows(device, "InternalRepresentation", executable)
    buffers = [ffi.new("char[]", each.dataSize + 1) for each in listings.fetch()]
    for each, buffer in zip(listings.rows, buffers, strict=True):
        each.pData = buffer
    named = zip(listings.fetch(), buffers, strict=True)
    return Statistics.of(reported, {text(each.name): text(buffer) for each, buffer in named if each.isText})


class _Rows:
    """One of an executable's lists."""

    def __init__(self, device: LogicalDevice, kind: str, executable: Members) -> None:
        self._count = ffi.new("uint32_t*")
        self._call = (device, f"GetPipelineExecutable{kind}sKHR", device.handle, executable, self._count)
        call(*self._call, None)
        self.rows = convert(ffi.typeof(f"VkPipelineExecutable{kind}KHR*"), [{}] * self._count[0], [])

    def fetch(self) -> Any:
        if self._count[0]:
            call(*self._call, self.rows)
        return self.rows
