"""Vulkan's calls with dictionaries for their structures, which is shorter than the package's way where they nest."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glslcoop.runtime.vulkan.api import check, ffi, lib, vk
from glslcoop.runtime.vulkan.device import LogicalDevice

Members: TypeAlias = dict[str, Any]


class Chained(NamedTuple):
    """For `pNext`, whose type does not say what it points to."""

    name: str  # without `Vk`
    members: Members


def call(device: LogicalDevice, name: str, *arguments: Any, doing: str = "") -> Any:
    """`vk<name>`. Where it takes a pointer, give a dictionary or a list."""
    function = function_of(device, name)
    signature = ffi.typeof(function)
    alive: list[Any] = []
    result = function(*(convert(*pair, alive) for pair in zip(signature.args, arguments, strict=True)))
    if signature.result == ffi.typeof("VkResult"):
        check(result, doing or f"calling vk{name}")
    return result


def function_of(device: LogicalDevice, name: str) -> Any:
    address = lib.vkGetDeviceProcAddr(device.handle, f"vk{name}".encode())
    assert address != ffi.NULL, f"`{device.profile.name}` lacks vk{name}"
    return ffi.cast(f"PFN_vk{name}", address)


def create_pipeline(device: LogicalDevice, cleanup: ExitStack, function: str, *arguments: Any) -> Any:
    """`arguments` are those between the device and the allocator."""
    handle, doing = ffi.new("VkPipeline*"), f"building the kernel for `{device.profile.name}`"
    call(device, function, device.handle, *arguments, None, handle, doing=doing)
    cleanup.callback(lib.vkDestroyPipeline, device.handle, handle[0], ffi.NULL)
    return handle[0]


def convert(type: Any, value: Any, alive: list[Any]) -> Any:
    """What cffi takes for a `type`. It fills in each `sType`, and the count that precedes a list.

    What the result points to is added to `alive`, which the caller must keep as long.
    """
    if value is None:
        return ffi.NULL
    if isinstance(value, Chained):
        return convert(ffi.typeof(f"Vk{value.name}*"), value.members, alive)
    if isinstance(value, np.ndarray | bytes):
        alive.append(ffi.from_buffer(value))
        return ffi.cast(type, alive[-1])
    if isinstance(value, dict | list) and type.kind == "pointer":
        items = [convert(type.item, each, alive) for each in (value if isinstance(value, list) else [value])]
        alive.append(ffi.new(ffi.getctype(type.item, "[]"), items))
        return alive[-1]
    if not isinstance(value, dict):
        return value
    fields = dict(type.fields)
    members = {name: convert(fields[name].type, each, alive) for name, each in value.items()}
    for count, name in zip(fields, list(fields)[1:], strict=False):
        if count.endswith("Count") and isinstance(value.get(name), list):
            members[count] = len(value[name])
    if "sType" in fields and "sType" not in members:
        members["sType"] = getattr(vk, type.cname.removeprefix("struct "))().sType
    return members
