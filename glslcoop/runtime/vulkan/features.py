"""Asking a device for its features, in the structures that also enable them."""

from __future__ import annotations

import ctypes
from collections.abc import Collection
from typing import Any

from glslcoop.devices.declarations import FEATURES
from glslcoop.devices.structures import chain_for, fill, flatten
from glslcoop.runtime.vulkan.api import ffi, lib


class FeatureChain:
    """The core feature structures and those of `extensions`, linked, and filled in by the device."""

    def __init__(self, physical: Any, extensions: Collection[str]) -> None:
        self.parts = chain_for(FEATURES, extensions)
        self.head: Any = ffi.cast("void*", ctypes.addressof(self.parts[0]))
        lib.vkGetPhysicalDeviceFeatures2(physical, self.head)

    def disable(self, unwanted: Collection[str]) -> None:
        for part in self.parts:
            fill(part, {name: on for name, on in flatten(part).items() if name not in unwanted})

    def enabled(self) -> frozenset[str]:
        return frozenset(name for part in self.parts for name, on in flatten(part).items() if on)
