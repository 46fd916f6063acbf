"""Logical devices. Making one takes far longer than most kernels, so each adapter keeps its own between runs."""

from __future__ import annotations

import threading
from contextlib import ExitStack
from typing import Any

from glslcoop.devices.profile import DeviceProfile
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.vulkan.api import ffi, vk
from glslcoop.runtime.vulkan.features import FeatureChain
from glslcoop.spirv.environment import PROMOTED
from glslcoop.spirv.reflection import Reflection

CORE_EXTENSIONS = frozenset(f"VK_{name}" for name, version in PROMOTED.items() if version <= (1, 3))
# Features that a module may need without saying so, and that cost nothing.
UNDECLARED = frozenset(
    {
        "computeFullSubgroups",
        "cooperativeMatrixFlexibleDimensions",
        "shaderStorageBufferArrayDynamicIndexing",
        "shaderSubgroupRotateClustered",
        "shaderUniformBufferArrayDynamicIndexing",
        "subgroupSizeControl",
    }
)
# Extensions and features that Vulkan enables only together with another.
DEPENDENCIES = {
    "VK_EXT_shader_atomic_float2": "VK_EXT_shader_atomic_float",
    "VK_KHR_shader_quad_control": "VK_KHR_shader_maximal_reconvergence",
    "VK_NV_cooperative_matrix2": "VK_KHR_cooperative_matrix",
    "variablePointers": "variablePointersStorageBuffer",
}


class Adapter:
    """A physical device. Hold `lock` while using its logical one."""

    def __init__(self, physical: Any, profile: DeviceProfile) -> None:
        self.physical = physical
        self.profile = profile
        self.lock = threading.Lock()
        self.device: Device | None = None

    def open(self, reflection: Reflection, addressed: bool) -> Device:
        """A device with what the module needs. A new one keeps what earlier modules needed, so that few are made."""
        needs = {*reflection.extensions, *reflection.features, *UNDECLARED} - CORE_EXTENSIONS
        needs |= {DEPENDENCIES[name] for name in needs & DEPENDENCIES.keys()}
        needs |= {"bufferDeviceAddress"} if addressed else set()
        if self.device is None or not needs <= self.device.needs:
            needs |= self.device.needs if self.device else set()
            self.close()
            self.device = Device(self, needs)
        return self.device

    def close(self) -> None:
        if self.device:
            vk.vkDestroyDevice(self.device.handle, None)
            self.device = None


class Device:
    def __init__(self, adapter: Adapter, needs: set[str]) -> None:
        physical, self.profile, self.needs = adapter.physical, adapter.profile, needs
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
        computing = [index for index, family in enumerate(families) if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT]
        if not computing:
            raise RunError(f"`{self.profile.name}` has no compute queue")
        self.family = computing[0]
        self.timestamp_bits: int = families[self.family].timestampValidBits
        properties = vk.vkGetPhysicalDeviceProperties(physical)
        self.seconds_per_tick: float = properties.limits.timestampPeriod * 1e-9
        memory = vk.vkGetPhysicalDeviceMemoryProperties(physical)
        self.memory_types: list[int] = [memory.memoryTypes[i].propertyFlags for i in range(memory.memoryTypeCount)]

        extensions = sorted(needs & self.profile.extensions)
        features = FeatureChain(extensions, needs & self.profile.features)
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self.family, pQueuePriorities=[1.0])
        info = vk.VkDeviceCreateInfo(pNext=features.head, pQueueCreateInfos=[queue], ppEnabledExtensionNames=extensions)
        self.handle = vk.vkCreateDevice(physical, info, None)
        self.queue = vk.vkGetDeviceQueue(self.handle, self.family, 0)

    def create(self, kind: str, cleanup: ExitStack, **members: Any) -> Any:
        """`vkCreate<kind>` from the members of its `Vk<kind>CreateInfo`. `cleanup` destroys the object."""
        created = getattr(vk, f"vkCreate{kind}")(self.handle, getattr(vk, f"Vk{kind}CreateInfo")(**members), None)
        cleanup.callback(getattr(vk, f"vkDestroy{kind}"), self.handle, created, ffi.NULL)
        return created

    def limit(self, name: str) -> int:
        value = self.profile.limits[name]
        assert isinstance(value, int)
        return value
