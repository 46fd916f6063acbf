"""What keeps a launch from starting on a device: its module, its number of workgroups and the sizes of its buffers."""

from __future__ import annotations

from collections.abc import Iterator

from glslcoop.devices.check import check_module
from glslcoop.devices.profile import DeviceProfile
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.runtime.host.bindings import slots_of
from glslcoop.runtime.launch import Launch
from glslcoop.runtime.sanitizer.findings import DEVICE_LIMIT

_RANGES = {"storage_buffer": "maxStorageBufferRange", "uniform_buffer": "maxUniformBufferRange"}


def check_launch(launch: Launch, profile: DeviceProfile) -> list[Diagnostic]:
    spec = {each.id: each.value for each in launch.reflection.spec_constants if each.specified}
    found = [each for each in check_module(launch.binary, profile, spec) if each.severity == "error"]
    return found + check_arguments(launch, profile)


def check_arguments(launch: Launch, profile: DeviceProfile) -> list[Diagnostic]:
    return [Diagnostic("error", message, DEVICE_LIMIT, help=help) for message, help in _excesses(launch, profile)]


def _excesses(launch: Launch, profile: DeviceProfile) -> Iterator[tuple[str, str]]:
    counts = profile.limits.get("maxComputeWorkGroupCount")
    for axis, count, most in zip("xyz", launch.groups, counts if isinstance(counts, tuple) else (), strict=False):
        if count > most:
            message = f"the launch has {count:,} workgroups along {axis}, but `{profile.name}` allows at most {most:,}"
            yield message, "spread them over the other axes, or over several dispatches"
    for slot in slots_of(launch.reflection).values():
        if slot.key in launch.buffers and slot.variables[0].kind in _RANGES:
            size, most = max(map(len, launch.buffers[slot.key])), profile.limit(_RANGES[slot.variables[0].kind])
            if size > most:
                message = f"the array for {slot} has {size:,} bytes, but `{profile.name}` binds at most {most:,}"
                yield message, "bind a part of it, or reach it through a buffer reference"
