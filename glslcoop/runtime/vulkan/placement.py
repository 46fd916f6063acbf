"""Where a call's host arrays lie in the one piece of device memory that holds them all."""

from __future__ import annotations

from dataclasses import dataclass

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.launch import Bytes
from glslcoop.runtime.launch.overlaps import address_of, extent_of, overlapping
from glslcoop.runtime.vulkan.buffers import ALIGNMENT
from glslcoop.spec.layout import round_up


@dataclass(slots=True)
class Placement:
    name: str
    data: Bytes
    written: bool
    alignment: int
    offset: int = 0  # in that piece

    @property
    def start(self) -> int:
        return address_of(self.data)


def arrange(placements: list[Placement]) -> int:
    """Give each array its offset, and return the bytes needed. Arrays that overlap on the host do so on the device."""
    size = 0
    for group in overlapping(placements, lambda placement: extent_of(placement.data)):
        first, base = group[0], size
        shared = any(placement.written for placement in group)
        for placement in group:
            distance = placement.start - first.start
            if not distance % placement.alignment:
                placement.offset = base + distance
            elif shared:
                raise RunError(
                    f"{placement.name} begins {distance} bytes into the array of {first.name}, "
                    f"but this device needs a multiple of {placement.alignment}"
                )
            else:  # a copy will do, past the whole group
                extent = max(other.start + other.data.size for other in group) - first.start
                placement.offset = max(size, round_up(base + extent, ALIGNMENT))
            size = max(size, round_up(placement.offset + placement.data.size, ALIGNMENT))
    return size
