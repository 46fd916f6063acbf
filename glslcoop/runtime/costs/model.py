"""The model of a GPU's memory: shared memory in banks, and buffers that move in aligned transactions.

A request is what a subgroup asks for in one instruction: a row of byte offsets, one for each slot, that all have one
size. A slot is an invocation, or a piece of a matrix.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.numerics import Array

if TYPE_CHECKING:
    from glslcoop.devices.profile import DeviceProfile

IDLE = -1  # the offset of a slot that asks for nothing
WORD = 4  # the width of a bank
WIDEST = 16  # bytes that an invocation moves at once
PERIOD = 128  # moving a request by a multiple of this changes no count
AMD, INTEL = 0x1002, 0x8086


@dataclass(frozen=True, kw_only=True)
class Model:
    """The sizes under which the counts were made."""

    subgroup_size: int
    banks: int = 32
    transaction_bytes: int = 32

    def __str__(self) -> str:
        memory = f"{self.banks} banks of {WORD} bytes, transactions of {self.transaction_bytes} bytes"
        return f"subgroups of {self.subgroup_size}, {memory}"

    def slots_at_once(self, size: int) -> int:
        """A request to shared memory goes in phases, each of as many slots as the banks could serve together."""
        return self.banks * WORD // max(size, WORD)

    def passes(self, offsets: Array, size: int) -> Array:
        """For each phase of each request, the most different words that it needs of one bank.

        `size` is a power of two that divides the offsets.
        """
        width = self.slots_at_once(size)
        if spare := -offsets.shape[1] % width:
            offsets = np.concatenate([offsets, np.full((len(offsets), spare), IDLE)], 1)
        units = np.sort(offsets.reshape(-1, width) // max(size, WORD), 1)
        is_new = units >= 0
        is_new[:, 1:] &= units[:, 1:] != units[:, :-1]
        banks = (units & (width - 1)) + np.arange(len(units))[:, None] * width
        by_bank: Array = np.bincount(banks[is_new], minlength=units.size).reshape(len(offsets), -1, width).max(2)
        return by_bank

    def transactions(self, offsets: Array, size: int) -> Array:
        """For each request."""
        return covered(offsets, size, self.transaction_bytes)


def covered(offsets: Array, size: int, unit: int) -> Array:
    """For each request, how many aligned units of memory it touches."""
    offsets = np.sort(offsets, 1)
    first, end = offsets // unit, np.where(offsets == IDLE, 0, (offsets + (size + unit - 1)) // unit)
    first[:, 1:] = np.maximum(first[:, 1:], end[:, :-1])
    counts: Array = ((end - first) * (offsets != IDLE)).sum(1)
    return counts


def model_of(profile: DeviceProfile | None, subgroup_size: int) -> Model:
    """NVIDIA's, unless the vendor is known to differ."""
    vendor = profile.vendor_id if profile else 0
    if vendor == INTEL:
        return Model(subgroup_size=subgroup_size, banks=16, transaction_bytes=64)
    return Model(subgroup_size=subgroup_size, transaction_bytes=64 if vendor == AMD else 32)
