"""Real drivers, through the optional `vulkan` package. Importing a submodule raises `RunError` without it."""

from __future__ import annotations

from glslcoop.devices.profile import DeviceProfile


def list_devices() -> list[DeviceProfile]:
    """This machine's Vulkan 1.3 devices, GPUs first. Raises `RunError` if there is no package, loader or device."""
    from glslcoop.runtime.vulkan.instance import adapters

    return [adapter.profile for adapter in adapters()]
