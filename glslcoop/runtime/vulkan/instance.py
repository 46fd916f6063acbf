"""The process's one Vulkan instance, and the choice among its devices."""

from __future__ import annotations

import atexit
import functools
import os
import threading

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.vulkan.api import driver_errors, vk
from glslcoop.runtime.vulkan.device import Adapter
from glslcoop.runtime.vulkan.query import query_profile, version_of

VERSION = vk.VK_MAKE_VERSION(1, 3, 0)
PREFERENCE = ["discrete_gpu", "integrated_gpu", "virtual_gpu", "other", "cpu"]
_lock = threading.Lock()


def adapters() -> list[Adapter]:
    with _lock:
        return _open(os.getpid())


@functools.cache
def _open(process: int) -> list[Adapter]:
    """Cached by process, because a forked child cannot use its parent's driver threads."""
    with driver_errors("looking for a driver"):
        application = vk.VkApplicationInfo(apiVersion=VERSION)
        try:
            instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        except vk.VkErrorIncompatibleDriver:
            raise RunError("no Vulkan driver is installed") from None
        try:
            found = [
                Adapter(physical, query_profile(instance, physical))
                for physical in vk.vkEnumeratePhysicalDevices(instance)
                if version_of(vk.vkGetPhysicalDeviceProperties(physical).apiVersion) >= version_of(VERSION)
            ]
            if not found:
                raise RunError("no device offers Vulkan 1.3 or later")
        except BaseException:
            vk.vkDestroyInstance(instance, None)
            raise

    @atexit.register
    def close() -> None:
        if os.getpid() == process and all(adapter.lock.acquire(blocking=False) for adapter in found):
            for adapter in found:
                adapter.close()
            vk.vkDestroyInstance(instance, None)

    return sorted(found, key=lambda adapter: PREFERENCE.index(adapter.profile.device_type))


def choose_adapter(wanted: str | int) -> Adapter:
    """By `vulkan`, an index, or a part of the name in any case; the last two may follow `vulkan:`."""
    available = adapters()
    key = "0" if wanted == "vulkan" else str(wanted).removeprefix("vulkan:").casefold()
    # `4090` is no index, but a part of a name; `1` is never one.
    matches = [each for index, each in enumerate(available) if key in (str(index), each.profile.name.casefold())]
    if not matches and not isinstance(wanted, int) and len(key) > 2:
        matches = [each for each in available if key in each.profile.name.casefold()]
    if not matches:
        known = ", ".join(f"{index} (`{each.profile.name}`)" for index, each in enumerate(available))
        raise RunError(f"there is no device `{wanted}`: give `cpu`, `vulkan`, or one of {known}")
    return matches[0]
