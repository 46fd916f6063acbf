"""Quick ways with many halves. NumPy converts them one by one, also for each operation on them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

HALF, SINGLE = np.dtype(np.float16), np.dtype(np.float32)
MANY = 4096  # elements, up to which NumPy's own way is quicker
CHUNK = 1 << 15  # elements, which stay in the cache through all the passes over them
LARGEST_HALF = 65504
FRACTION_SHIFT = 13  # the bits that a single's fraction has beyond a half's
_LEAST_NORMALS = np.full(CHUNK, 2.0**-14, SINGLE).view(np.uint32)  # NumPy's maximum with a scalar is slow
_SUBNORMAL = np.uint32(1 << 22).view(SINGLE)


def widened(value: Array, dtype: np.dtype[Any]) -> Array:
    """`astype`."""
    if value.size <= MANY or value.dtype != HALF or not _SUBNORMAL * np.float32(4):  # some libraries flush subnormals
        return value.astype(dtype, copy=False)
    return _by_chunks(_widen, value, SINGLE).astype(dtype, copy=False)


def narrowed(value: Array) -> Array:
    """`astype` to halves."""
    return (
        value.astype(HALF, copy=False)
        if value.size <= MANY or value.dtype != SINGLE
        else _by_chunks(_narrow, value, HALF)
    )


def on_halves(operation: Callable[[Array, Array], Array], a: Array, b: Array) -> Array:
    """NumPy too works in singles, which for sums, products and quotients rounds as halves do."""
    if a.size <= MANY and b.size <= MANY:
        return operation(a, b)
    return narrowed(operation(widened(a, SINGLE), widened(b, SINGLE)))


def _by_chunks(convert: Callable[[Array, Array], None], value: Array, dtype: np.dtype[Any]) -> Array:
    if value.flags.f_contiguous and not value.flags.c_contiguous:
        return _by_chunks(convert, value.T, dtype).T
    source, target = value.ravel(), np.empty(value.size, dtype)
    for start in range(0, value.size, CHUNK):
        convert(source[start : start + CHUNK], target[start : start + CHUNK])
    return target.reshape(value.shape)


def _widen(halves: Array, singles: Array) -> None:
    if (halves.view(np.uint16) & np.uint16(0x7FFF)).max() >= 0x7C00:  # an infinity or a NaN
        singles[:] = halves
        return
    bits = singles.view(np.int32)
    bits[:] = halves.view(np.int16)
    bits <<= FRACTION_SHIFT
    bits &= np.int32(-0x70000001)  # of the copies of the sign, only the highest stays
    singles *= np.float32(2.0**112)  # the difference of the biases


def _narrow(singles: Array, halves: Array) -> None:
    """Adding a power of two whose last place is that of the half makes the processor do the rounding."""
    sizes = np.abs(singles)
    if not sizes.max() <= LARGEST_HALF:
        halves[:] = singles
        return
    power = np.maximum(sizes.view(np.uint32), _LEAST_NORMALS[: len(sizes)])  # subnormals all have their exponent
    power &= np.uint32(0x7F800000)
    power += np.uint32(FRACTION_SHIFT << 23)
    sizes += power.view(SINGLE)
    # The low bits of the sum now count the half's last places, its leading 1 included. That adds 1 to the exponent.
    bits = sizes.view(np.uint32)
    power >>= FRACTION_SHIFT
    bits += power
    bits -= np.uint32((127 - 14 + FRACTION_SHIFT) << 10)
    np.right_shift(singles.view(np.uint32), 16, out=power)
    power &= np.uint32(0x8000)
    bits |= power
    halves.view(np.uint16)[:] = bits
