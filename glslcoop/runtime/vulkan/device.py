"""Logical devices. Making one takes far longer than most kernels, so all who open an adapter share one.

It has every feature that a kernel may need from the start: adding one later would take a new device, and new arrays.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from glslcoop.devices.profile import DeviceProfile
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.vulkan.api import driver_errors, ffi, vk
from glslcoop.runtime.vulkan.features import FeatureChain
from glslcoop.spec.vulkan import CAPABILITIES, DEPENDENCIES, EXTENSIONS, PROMOTED

CORE_EXTENSIONS = frozenset(name for name, version in PROMOTED.items() if version <= (1, 3))
# Those for other stages stay off: some exclude each other, and ray tracing makes
# a device slow to open.
_FOR_KERNELS = re.compile("_shader_|cooperative_|workgroup_memory|raw_access_chains")
_NOT_FOR_KERNELS = re.compile("fragment|vertex|geometry|stencil|tile_image|enqueue|abort")
KERNEL_EXTENSIONS = frozenset(
    name
    for ways in (*CAPABILITIES.values(), *EXTENSIONS.values())
    for name, _, _ in ways
    if _FOR_KERNELS.search(name) and not _NOT_FOR_KERNELS.search(name)
)
STATISTICS = "VK_KHR_pipeline_executable_properties"
RUNNER_EXTENSIONS = frozenset({"VK_EXT_pipeline_robustness", STATISTICS})
PORTABILITY_SUBSET = "VK_KHR_portability_subset"  # a device that has it must be opened with it
# No shader needs these, and they may cost speed.
COSTLY_FEATURES = frozenset(
    {
        "bufferDeviceAddressCaptureReplay",
        "bufferDeviceAddressMultiDevice",
        "protectedMemory",
        "robustBufferAccess",
        "robustImageAccess",
    }
)


class Adapter:
    """A physical device."""

    def __init__(self, physical: Any, profile: DeviceProfile) -> None:
        self.physical = physical
        self.profile = profile
        self._lock = threading.RLock()
        self._device: LogicalDevice | None = None
        self._users: dict[LogicalDevice, int] = {}

    def acquire(self) -> LogicalDevice:
        """The shared device. One that was lost is replaced, and lives on only until its last user has left."""
        with self._lock:
            if self._device is None or self._device.lost:
                self._device = LogicalDevice(self, KERNEL_EXTENSIONS | RUNNER_EXTENSIONS)
            self._users[self._device] = self._users.get(self._device, 0) + 1
            return self._device

    def release(self, device: LogicalDevice) -> None:
        with self._lock:
            self._users[device] -= 1
            if device.lost and not self._users[device]:
                del self._users[device]
                device.destroy()

    def close(self) -> bool:
        """At exit. False if a device is still in use, perhaps by another thread: the system will clean up."""
        with self._lock:
            if any(self._users.values()):
                return False
            for device in self._users:
                device.destroy()
            self._device, self._users = None, {}
            return True


@dataclass
class Queue:
    handle: Any
    family: int
    timestamp_bits: int
    lock: threading.RLock = field(default_factory=threading.RLock)


def choose_families(families: Sequence[tuple[int, int]]) -> tuple[int | None, int | None]:
    """From the flags and timestamp bits of each: the family for kernels, and the one for drawing.

    A queue that only computes leaves the desktop responsive, and drivers let its work run longer.
    """
    computing = [index for index, (flags, _) in enumerate(families) if flags & vk.VK_QUEUE_COMPUTE_BIT]
    drawing = [index for index in computing if families[index][0] & vk.VK_QUEUE_GRAPHICS_BIT]
    computing.sort(key=lambda index: (not families[index][1], index in drawing))
    return next(iter(computing), None), next(iter(drawing), None)


class LogicalDevice:
    """A device with its queues, those of `extensions` that the adapter offers, and their features."""

    def __init__(self, adapter: Adapter, extensions: Collection[str]) -> None:
        physical, self.profile = adapter.physical, adapter.profile
        self.physical = physical
        self.lost = False
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
        computing, drawing = choose_families([(each.queueFlags, each.timestampValidBits) for each in families])
        if computing is None:
            raise RunError(f"`{self.profile.name}` has no compute queue")
        self.families = sorted({index for index in (computing, drawing) if index is not None})
        properties = vk.vkGetPhysicalDeviceProperties(physical)
        self.seconds_per_tick: float = properties.limits.timestampPeriod * 1e-9
        memory = vk.vkGetPhysicalDeviceMemoryProperties(physical)
        self.memory_types: list[int] = [memory.memoryTypes[i].propertyFlags for i in range(memory.memoryTypeCount)]

        offered = self.profile.extensions - CORE_EXTENSIONS
        wanted = offered.intersection([*extensions, PORTABILITY_SUBSET])
        self.extensions = wanted | offered.intersection(each for name in wanted for each in DEPENDENCIES.get(name, ()))
        features = FeatureChain(physical, self.extensions)
        features.disable(COSTLY_FEATURES)
        self.features = features.enabled()
        queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=each, pQueuePriorities=[1.0]) for each in self.families]
        head = features.head
        if STATISTICS in self.extensions:  # its one feature comes with it, and is no part of a profile
            head = vk.VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR(pNext=head, pipelineExecutableInfo=True)
        info = vk.VkDeviceCreateInfo(
            pNext=head, pQueueCreateInfos=queues, ppEnabledExtensionNames=sorted(self.extensions)
        )
        with driver_errors(f"opening `{self.profile.name}`"):
            self.handle = vk.vkCreateDevice(physical, info, None)
        opened = {
            index: Queue(vk.vkGetDeviceQueue(self.handle, index, 0), index, families[index].timestampValidBits)
            for index in self.families
        }
        self.compute_queue = opened[computing]
        self.graphics_queue = None if drawing is None else opened[drawing]

    @property
    def sharing(self) -> dict[str, Any]:
        """The members of a buffer's or an image's description that let both queues use it."""
        if len(self.families) == 1:
            return {}
        return {"sharingMode": vk.VK_SHARING_MODE_CONCURRENT, "pQueueFamilyIndices": self.families}

    def create(self, kind: str, cleanup: ExitStack, **members: Any) -> Any:
        """`vkCreate<kind>` from the members of its `Vk<kind>CreateInfo`. `cleanup` destroys the object."""
        with driver_errors(f"creating a Vk{kind} on `{self.profile.name}`"):
            created = getattr(vk, f"vkCreate{kind}")(self.handle, getattr(vk, f"Vk{kind}CreateInfo")(**members), None)
        cleanup.callback(getattr(vk, f"vkDestroy{kind}"), self.handle, created, ffi.NULL)
        return created

    def limit(self, name: str) -> int:
        value = self.profile.limits[name]
        assert isinstance(value, int)
        return value

    def destroy(self) -> None:
        vk.vkDestroyDevice(self.handle, None)
