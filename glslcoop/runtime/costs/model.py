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
        units = (offsets.reshape(-1, width) // max(size, WORD)).astype(np.uint32)
        bits = (width - 1).bit_length()
        keys = _sorted_columns((units << (32 - bits)) | (units >> bits))  # by bank, and then by word
        is_new = keys != np.iinfo(np.uint32).max  # which `IDLE` has become
        is_new[1:] &= keys[1:] != keys[:-1]
        counts, banks = is_new.view(np.uint8), (keys >> (32 - bits)).astype(np.uint8)
        for distance in (1 << bit for bit in range(bits)):  # a running sum within each bank
            counts[distance:] += counts[:-distance] * (banks[distance:] == banks[:-distance]).view(np.uint8)
        most: Array = counts.max(0).astype(np.int64).reshape(len(offsets), -1)
        return most


def _sorted_columns(rows: Array) -> Array:
    """Each row sorted, as a column: NumPy is slow along a short last axis."""
    return np.ascontiguousarray(np.sort(rows, 1).T)


def in_order(offsets: Array) -> Array:
    """A sorted column for each request, with its idle slots repeating its highest offset."""
    columns = _sorted_columns(offsets.view(f"u{offsets.itemsize}")).view(offsets.dtype)  # so that `IDLE` comes last
    return columns if columns[-1].min() != IDLE else np.where(columns == IDLE, columns.max(0), columns)


def covered(ordered: Array, size: int, unit: int) -> Array:
    """For each request that is `in_order`, how many aligned units of memory it touches."""
    first, end = ordered // unit, (ordered + (size + unit - 1)) // unit
    news = end[1:] - np.maximum(first[1:], end[:-1])
    counts: Array = (end[0] - first[0] + news.sum(0, dtype=news.dtype)).astype(np.int64)
    return counts


def model_of(profile: DeviceProfile | None, subgroup_size: int) -> Model:
    """NVIDIA's, unless the vendor is known to differ."""
    vendor = profile.vendor_id if profile else 0
    if vendor == INTEL:
        return Model(subgroup_size=subgroup_size, banks=16, transaction_bytes=64)
    return Model(subgroup_size=subgroup_size, transaction_bytes=64 if vendor == AMD else 32)
