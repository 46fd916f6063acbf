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
        places = (units & (width - 1)) * len(units) + np.arange(1, len(units) + 1, dtype=units.dtype)[:, None]
        counts = np.bincount((places * is_new).ravel(), minlength=units.size + 1)[1:]  # a row for each bank
        most: Array = counts.reshape(width, len(offsets), -1).max(0)
        return most


def in_order(offsets: Array) -> Array:
    """Each request sorted, with its idle slots repeating its lowest offset."""
    offsets = np.sort(offsets, 1)
    if offsets[:, 0].min() != IDLE:
        return offsets
    lowest = np.take_along_axis(offsets, (offsets != IDLE).argmax(1)[:, None], 1)
    filled: Array = np.maximum(offsets, lowest)
    return filled


def covered(ordered: Array, size: int, unit: int) -> Array:
    """For each request that is `in_order`, how many aligned units of memory it touches."""
    first, end = ordered // unit, (ordered + (size + unit - 1)) // unit
    gaps = np.maximum(first[:, 1:] - end[:, :-1], 0).sum(1, dtype=first.dtype)
    counts: Array = (end[:, -1] - first[:, 0] - gaps).astype(np.int64)
    return counts


def model_of(profile: DeviceProfile | None, subgroup_size: int) -> Model:
    """NVIDIA's, unless the vendor is known to differ."""
    vendor = profile.vendor_id if profile else 0
    if vendor == INTEL:
        return Model(subgroup_size=subgroup_size, banks=16, transaction_bytes=64)
    return Model(subgroup_size=subgroup_size, transaction_bytes=64 if vendor == AMD else 32)
