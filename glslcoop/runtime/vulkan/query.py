"""Asking a physical device for its profile."""

from __future__ import annotations

import ctypes
from typing import Any

from glslcoop.devices.declarations import PROPERTIES
from glslcoop.devices.profile import DeviceProfile
from glslcoop.devices.properties import LISTINGS, Listing, Values, make_profile
from glslcoop.devices.structures import chain_for, flatten, new
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.vulkan.api import ffi, lib, vk
from glslcoop.runtime.vulkan.features import FeatureChain


def query_profile(instance: Any, physical: Any) -> DeviceProfile:
    extensions = frozenset(each.extensionName for each in vk.vkEnumerateDeviceExtensionProperties(physical, None))
    parts = chain_for(PROPERTIES, extensions)
    lib.vkGetPhysicalDeviceProperties2(physical, ffi.cast("void*", ctypes.addressof(parts[0])))
    values = {name: value for part in parts for name, value in flatten(part).items()}
    rows = {each.structure: _rows(instance, physical, each) for each in LISTINGS if each.extension in extensions}
    return make_profile(values, extensions, FeatureChain(physical, extensions).enabled(), rows, "Queried.")


def _rows(instance: Any, physical: Any, listing: Listing) -> list[Values]:
    address = lib.vkGetInstanceProcAddr(instance, listing.command.encode())
    if not address:
        raise RunError(f"the Vulkan loader does not offer `{listing.command}`; update it")
    query = ffi.cast("PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR", address)  # all four have this form
    count = ffi.new("uint32_t*")
    query(physical, count, ffi.NULL)
    rows = new(listing.structure, count[0])
    if count[0] and query(physical, count, ffi.cast("void*", ctypes.addressof(rows))) < 0:
        raise RunError(f"`{listing.command}` failed")
    return [flatten(row) for row in rows[: count[0]]]
