"""Whether two outputs are the same but for rounding.

A sum that cancels is off by a fraction of its terms and not of its result, so each value may be off by the tolerance
times its own size plus a typical size. That must not be a mean, which one mask value of -1e9 would decide.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from glslcoop.runtime.host.arrays import flat_bytes

Arrays: TypeAlias = dict[Any, NDArray[Any]]
NARROW_TOLERANCE, TOLERANCE = 1e-2, 1e-3  # for floats of up to 16 bits, and for wider ones
# Rounding errors have a tail. So one value in this many may be past the tolerance, by at most this factor.
OUTLIER_RARITY, OUTLIER_FACTOR = 1000, 10
QUARTILE_TO_MEAN = 2.5  # for the sizes of normally distributed values
MASKED = 0.9  # of the largest size: from there on, a value may be a mask, or a sum with one
SAMPLED = 1 << 16  # values, for the typical size of an array
NEIGHBOURS = 256  # a stretch of this many may have larger terms than the rest, such as a row with its own scale,
LOUDEST = 100  # by up to this factor
CHUNK = 1 << 18  # values, few enough for the comparison to stay in cache


class _Misses(NamedTuple):
    number: int
    worst: int  # its index
    factor: float  # by which that is past the tolerance


def difference(arrays: Arrays, wanted: Arrays, tolerance: float | None) -> str:
    """How the first array that is not as it should be differs, in words; or nothing."""
    for key, values in wanted.items():
        found, right = arrays[key].reshape(-1), values.reshape(-1)
        if found.size != right.size:
            return f"`{key}` has {found.size:,} values, not {right.size:,}"
        allowed = _default_tolerance(found) if tolerance is None else tolerance
        misses = _misses(found, right, allowed)
        if misses.number > found.size // OUTLIER_RARITY or misses.factor > OUTLIER_FACTOR:
            place = ", ".join(map(str, np.unravel_index(misses.worst, arrays[key].shape)))
            count = f"{misses.number:,} of {found.size:,} values are off by more than the tolerance of {allowed:g}"
            return f"{count}; at worst, `{key}`[{place}] is {found[misses.worst]}, not {right[misses.worst]}"
    return ""


def identical(a: NDArray[Any], b: NDArray[Any]) -> bool:
    return a.dtype == b.dtype and np.array_equal(flat_bytes(a), flat_bytes(b))


def _default_tolerance(array: NDArray[Any]) -> float:
    if array.dtype.names or array.dtype.kind in "iub":
        return 0
    return NARROW_TOLERANCE if array.itemsize <= 2 else TOLERANCE


def _misses(found: NDArray[Any], right: NDArray[Any], tolerance: float) -> _Misses:
    misses = _Misses(0, 0, 0.0)
    if identical(found, right):
        return misses
    if found.dtype.names or (found.dtype.kind in "iub" and not tolerance):
        wrong = found != right
        return _Misses(int(wrong.sum()), int(wrong.argmax()), np.inf if wrong.any() else 0.0)
    typical = _typical_size(right)
    for start in range(0, found.size, CHUNK):
        a, b = (each[start : start + CHUNK].astype(np.float64) for each in (found, right))
        factors = _factors(a, b, tolerance, typical)
        if factors.max() > 1:
            factors = _factors(a, b, tolerance, np.clip(_local_sizes(b), typical, LOUDEST * typical))
        number, worst = misses.number + int(np.count_nonzero(factors > 1)), int(factors.argmax())
        is_worse = factors[worst] > misses.factor
        misses = _Misses(number, start + worst, float(factors[worst])) if is_worse else misses._replace(number=number)
    return misses


def _factors(a: NDArray[Any], b: NDArray[Any], tolerance: float, typical: NDArray[Any] | float) -> NDArray[Any]:
    """Each error over what is allowed there."""
    with np.errstate(all="ignore"):
        factors: NDArray[Any] = abs(a - b) / (tolerance * (abs(b) + typical))
    odd = np.flatnonzero(np.isnan(factors))
    factors[odd] = np.where((a[odd] == b[odd]) | (np.isnan(a[odd]) & np.isnan(b[odd])), 0, np.inf)
    return factors


def _typical_size(values: NDArray[Any]) -> float:
    """From the lower quartile. Zeros are left out, and so are the largest sizes: most values may be masked."""
    if values.size > SAMPLED:
        values = values[np.random.default_rng(0).integers(0, values.size, SAMPLED)]
    sizes = abs(values.astype(np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    smaller = sizes[sizes < MASKED * sizes.max(initial=0)]
    return min(QUARTILE_TO_MEAN * float(np.quantile(smaller, 0.25)), float(smaller.mean())) if smaller.size else 0.0


def _local_sizes(values: NDArray[Any]) -> NDArray[Any]:
    sizes = np.pad(np.nan_to_num(abs(values), posinf=0), (0, -values.size % NEIGHBOURS), "edge")
    stretches = np.sort(sizes.reshape(-1, NEIGHBOURS))
    quartiles = stretches[:, NEIGHBOURS // 4] * (stretches[:, NEIGHBOURS // 4] < MASKED * stretches[:, -1])
    local: NDArray[Any] = (QUARTILE_TO_MEAN * quartiles).repeat(NEIGHBOURS)[: values.size]
    return local
