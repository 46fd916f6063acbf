"""The process's one Vulkan instance, and the choice among its devices."""

from __future__ import annotations

import atexit
import functools
import os
import threading
from typing import Any

from glslcoop.devices.profile import DeviceProfile, devices_named
from glslcoop.devices.properties import unpack_version
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.vulkan.api import driver_errors, vk
from glslcoop.runtime.vulkan.device import Adapter
from glslcoop.runtime.vulkan.query import query_profile

VERSION = vk.VK_MAKE_VERSION(1, 3, 0)
PREFERENCE = ["discrete_gpu", "integrated_gpu", "virtual_gpu", "other", "cpu"]
PORTABILITY, ENUMERATE_PORTABILITY = "VK_KHR_portability_enumeration", 0x1
_lock = threading.Lock()


def adapters() -> list[Adapter]:
    with _lock:
        return _open(os.getpid())


@functools.cache
def _open(process: int) -> list[Adapter]:
    """Cached by process, because a forked child cannot use its parent's driver threads."""
    with driver_errors("looking for a driver"):
        instance = _create_instance()
        try:
            found = [
                Adapter(physical, query_profile(instance, physical))
                for physical in vk.vkEnumeratePhysicalDevices(instance)
                if unpack_version(vk.vkGetPhysicalDeviceProperties(physical).apiVersion) >= unpack_version(VERSION)
            ]
            if not found:
                raise RunError("no device offers Vulkan 1.3 or later")
        except BaseException:
            vk.vkDestroyInstance(instance, None)
            raise

    @atexit.register
    def close() -> None:
        if os.getpid() == process and all(adapter.close() for adapter in found):
            vk.vkDestroyInstance(instance, None)

    return sorted(found, key=lambda adapter: PREFERENCE.index(adapter.profile.device_type))


def _create_instance() -> Any:
    # The loader hides drivers that layer Vulkan over another API, such as MoltenVK, unless it is asked for them.
    portable = any(each.extensionName == PORTABILITY for each in vk.vkEnumerateInstanceExtensionProperties(None))
    application = vk.VkApplicationInfo(apiVersion=VERSION)
    info = vk.VkInstanceCreateInfo(
        flags=ENUMERATE_PORTABILITY if portable else 0,
        pApplicationInfo=application,
        ppEnabledExtensionNames=[PORTABILITY] if portable else [],
    )
    try:
        return vk.vkCreateInstance(info, None)
    except vk.VkErrorIncompatibleDriver:
        raise RunError("no Vulkan driver is installed") from None


def choose_adapter(wanted: str | int | DeviceProfile) -> Adapter:
    """By `vulkan`, an index, or a part of the name in any case; the last two may follow `vulkan:`. Or by a profile."""
    available = adapters()
    if isinstance(wanted, DeviceProfile):
        for each in available:
            if each.profile is wanted:  # which tells two cards of one model apart
                return each
        wanted = wanted.name
    key = "0" if wanted == "vulkan" else wanted
    key = key.removeprefix("vulkan:") if isinstance(key, str) else key
    matches = devices_named(key, [each.profile for each in available])
    if not matches:
        known = ", ".join(f"{index} (`{each.profile.name}`)" for index, each in enumerate(available))
        raise RunError(f"there is no device `{wanted}`: give `cpu`, `vulkan`, or one of {known}")
    return available[matches[0]]
