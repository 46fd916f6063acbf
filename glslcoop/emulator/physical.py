"""The instance, and what its one physical device says of itself."""

from __future__ import annotations

from functools import partial
from typing import Any

from glslcoop.devices.declarations import Result
from glslcoop.devices.properties import LISTINGS, Listing, Values, pack_version, properties_of, rows_of
from glslcoop.devices.structures import flatten, structure
from glslcoop.emulator.channel import channel
from glslcoop.emulator.device import QUEUE_FAMILIES, Device
from glslcoop.emulator.marshalling import Record, command
from glslcoop.emulator.memory import HEAP_BYTES, memory_types
from glslcoop.emulator.objects import Dispatchable, Failure
from glslcoop.emulator.offers import NEWEST_VERSION, offered

INSTANCE_EXTENSIONS = """
    VK_EXT_debug_utils VK_KHR_device_group_creation VK_KHR_external_fence_capabilities
    VK_KHR_external_memory_capabilities VK_KHR_external_semaphore_capabilities VK_KHR_get_physical_device_properties2
    VK_KHR_surface VK_KHR_wayland_surface VK_KHR_xcb_surface VK_KHR_xlib_surface
""".split()
HEAP_IS_LOCAL = 0x1
UUID = b"glslcoop emulate"


class PhysicalDevice(Dispatchable):
    def __init__(self) -> None:
        self.profile = offered(channel().profile)


class Instance(Dispatchable):
    def __init__(self) -> None:
        self.physical = PhysicalDevice()

    def destroy(self) -> None:
        self.physical.destroy()
        super().destroy()


@command("vkEnumerateInstanceVersion")
def instance_version() -> int:
    return pack_version((*NEWEST_VERSION, 0))


@command("vkEnumerateInstanceExtensionProperties")
def instance_extensions(layer: str | None) -> list[Values]:
    return [{"extensionName": name, "specVersion": 1} for name in INSTANCE_EXTENSIONS]


@command("vkCreateInstance")
def create_instance(info: Record) -> Instance:
    return Instance()


@command("vkEnumeratePhysicalDevices")
def physical_devices(instance: Instance) -> list[PhysicalDevice]:
    return [instance.physical]


@command("vkEnumeratePhysicalDeviceGroups")
def device_groups(instance: Instance) -> list[Values]:
    return [{"physicalDeviceCount": 1, "physicalDevices": [instance.physical.register()]}]


@command("vkEnumerateDeviceExtensionProperties")
def device_extensions(physical: PhysicalDevice, layer: str | None) -> list[Values]:
    return [{"extensionName": name, "specVersion": 1} for name in sorted(physical.profile.extensions)]


@command("vkGetPhysicalDeviceFeatures", "vkGetPhysicalDeviceFeatures2")
def features(physical: PhysicalDevice) -> Values:
    return dict.fromkeys(physical.profile.features, 1)


@command("vkGetPhysicalDeviceProperties", "vkGetPhysicalDeviceProperties2")
def properties(physical: PhysicalDevice) -> Values:
    major, minor, _ = physical.profile.api_version
    return {
        **properties_of(physical.profile),
        **dict.fromkeys(["pipelineCacheUUID", "deviceUUID", "driverUUID"], UUID),
        "conformanceVersion": {"major": major, "minor": minor},  # wgpu skips a device that has none
    }


@command("vkGetPhysicalDeviceQueueFamilyProperties", "vkGetPhysicalDeviceQueueFamilyProperties2")
def queue_families(physical: PhysicalDevice) -> list[Values]:
    common = {"timestampValidBits": 64, "width": 1, "height": 1, "depth": 1}
    return [{"queueFlags": flags, "queueCount": count, **common} for flags, count in QUEUE_FAMILIES]


@command("vkGetPhysicalDeviceMemoryProperties", "vkGetPhysicalDeviceMemoryProperties2")
def memory_properties(physical: PhysicalDevice) -> Values:
    types = memory_types(physical.profile)
    heaps = sorted({heap for _, heap in types})
    return {
        "memoryTypeCount": len(types),
        "memoryTypes": [{"propertyFlags": flags, "heapIndex": heap} for flags, heap in types],
        "memoryHeapCount": len(heaps),
        "memoryHeaps": [{"size": HEAP_BYTES, "flags": 0 if heap else HEAP_IS_LOCAL} for heap in heaps],
        "heapBudget": [HEAP_BYTES for _ in heaps],
    }


def combinations(listing: Listing, physical: PhysicalDevice) -> list[Values]:
    return rows_of(physical.profile, listing)


for _listing in LISTINGS:
    command(_listing.command)(partial(combinations, _listing))


@command(
    "vkEnumerateDeviceLayerProperties",
    "vkEnumerateInstanceLayerProperties",
    "vkGetDeviceImageSparseMemoryRequirements",
    "vkGetImageSparseMemoryRequirements",
    "vkGetImageSparseMemoryRequirements2",
    "vkGetPhysicalDeviceSparseImageFormatProperties",
    "vkGetPhysicalDeviceSparseImageFormatProperties2",
    "vkGetPhysicalDeviceToolProperties",
    # `vulkaninfo --show-all` calls these although their extensions are not offered.
    "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR",
    "vkGetPhysicalDeviceFragmentShadingRatesKHR",
)
def list_nothing(*arguments: Any) -> list[Values]:
    return []


@command(
    "vkGetPhysicalDeviceExternalBufferProperties",
    "vkGetPhysicalDeviceExternalFenceProperties",
    "vkGetPhysicalDeviceExternalSemaphoreProperties",
    "vkGetPhysicalDeviceMultisamplePropertiesEXT",  # for `vulkaninfo` too
)
def support_nothing(physical: PhysicalDevice, what: object) -> Values:
    return {}


@command("vkGetPhysicalDeviceSurfaceSupportKHR")
def can_present(physical: PhysicalDevice, family: int, surface: object) -> bool:
    return False


@command("vkCreateDevice")
def create_device(physical: PhysicalDevice, info: Record) -> Device:
    profile = physical.profile
    if lacking := [name for name in info.ppEnabledExtensionNames if name not in profile.extensions]:
        raise Failure(f"the extension `{lacking[0]}` is not offered", Result.ERROR_EXTENSION_NOT_PRESENT)
    parts = [structure(name).from_address(address) for name, address in info.chain() if "Features" in name]
    asked = {name: on for part in parts for name, on in flatten(part).items() if on}
    if info.pEnabledFeatures:
        asked |= info.pEnabledFeatures.values()
    enabled = frozenset(name for name, on in asked.items() if on)
    if lacking := sorted(enabled - profile.features):
        raise Failure(f"the feature `{lacking[0]}` is not offered")
    return Device(profile, enabled)
