"""The subgroup sizes that a module can have on a device."""

from __future__ import annotations

import math

from glslcoop.devices.profile import DeviceProfile
from glslcoop.spirv.reflection import Reflection

VARYING_SIZES_SINCE = (1, 6)  # from this SPIR-V version on, a driver may give a module any of its sizes


def requirable_sizes(device: DeviceProfile, stage: str) -> list[int]:
    """Those that the host can ask for, from the least up."""
    if not device.offers_in("requiredSubgroupSizeStages", stage):
        return []
    powers = (1 << bit for bit in range(device.max_subgroup_size.bit_length()))
    return [size for size in powers if size >= device.min_subgroup_size]


def keeps_default_size(device: DeviceProfile, reflection: Reflection) -> bool:
    """Whether the module is sure to get the device's default size, and there is no way or no need to ask for it."""
    if device.min_subgroup_size == device.max_subgroup_size:
        return True
    return reflection.spirv_version < VARYING_SIZES_SINCE and not requirable_sizes(device, reflection.stage)


def partial_subgroups(device: DeviceProfile, reflection: Reflection, subgroup: int) -> str:
    """What keeps the module's cooperative matrices from having whole subgroups of this size, if anything."""
    size, words = reflection.workgroup_size or (1, 1, 1), f"{device.name}'s subgroup size, {subgroup}"
    if size[0] % subgroup:
        return f"cooperative matrices need its x size to be a multiple of {words}"
    at_workgroup_scope = any(each.scope == "workgroup" for each in reflection.matrix_types)
    has_scope = "cooperativeMatrixWorkgroupScope" in device.features  # without it, that is the one fault
    if at_workgroup_scope and has_scope and (math.prod(size) // subgroup).bit_count() != 1:
        return f"matrices at workgroup scope need it to be a power of two times {words}"
    return ""
