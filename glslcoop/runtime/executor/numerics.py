"""Number formats, and the exact conversions between them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glslcoop.runtime.executor.faults import Unsupported
from glslcoop.runtime.executor.halves import HALF, MANY, SINGLE, narrowed, widened
from glslcoop.runtime.launch.scalars import NATIVE, SMALL_FLOATS

Array = NDArray[Any]
DType = np.dtype[Any]

SIGNED: dict[int, DType] = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}
UNSIGNED: dict[int, DType] = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
DOUBLE = np.dtype(np.float64)
FEW = 256  # elements, up to which the number of NumPy calls matters more than what each does
SHORT = 4  # components; NumPy is slow along an inner axis of no more


def scalar_dtype(name: str) -> DType:
    if name == "bool":
        return np.dtype(bool)
    if name == "mxint8":  # only conversions take it
        return SIGNED[1]
    if name in NATIVE:
        return np.dtype(NATIVE[name])
    if name not in SMALL_FLOATS:
        raise Unsupported(f"the number format `{name}`")
    import ml_dtypes  # takes longer to load than most kernels take to run

    dtype: DType = np.dtype(getattr(ml_dtypes, SMALL_FLOATS[name]))
    return dtype


def signed(value: Array) -> Array:
    return value.view(SIGNED[value.itemsize])


def unsigned(value: Array) -> Array:
    return value.view(UNSIGNED[value.itemsize])


def with_sign(value: Array, is_signed: object) -> Array:
    """Integers read as an instruction asks, whatever their type says. Floats pass through."""
    if value.dtype.kind not in "iu":
        return value
    return signed(value) if is_signed else unsigned(value)


def reinterpret(value: Array, dtype: DType, shape: tuple[int, ...]) -> Array:
    """The bytes of each lane as another type."""
    if value.ndim == 2 and value.shape[1] <= SHORT and value.size > MANY and not value.flags.c_contiguous:
        columns, value = value.T, np.empty(value.shape, value.dtype)
        for number, column in enumerate(columns):  # NumPy would go lane by lane
            value[:, number] = column
    return np.ascontiguousarray(value).reshape(len(value), -1).view(dtype).reshape(len(value), *shape)


def to_bits(value: Array) -> Array:
    """Adds an axis of bits, the lowest first."""
    return np.unpackbits(np.ascontiguousarray(value[..., None]).view(np.uint8), axis=-1, bitorder="little")


def from_bits(bits: Array, dtype: DType) -> Array:
    packed: Array = np.ascontiguousarray(np.packbits(bits, axis=-1, bitorder="little"))
    return packed.view(dtype)[..., 0]


def lowest_bit(bits: Array) -> Array:
    return np.where(bits.any(-1), bits.argmax(-1), -1)


def highest_bit(bits: Array) -> Array:
    from_the_top: Array = bits[..., ::-1].argmax(-1)
    highest: Array = np.where(bits.any(-1), bits.shape[-1] - 1 - from_the_top, -1)
    return highest


def extremes(value: Array) -> tuple[int, int]:
    """Of integers or bools."""
    return int(value.item(value.argmin())), int(value.item(value.argmax()))


def edges_of(keys: Array) -> Array:
    """For each place before, between and after the keys: whether a run of equal ones begins or ends there."""
    edges = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], edges[1:-1])
    return edges


def run_starts(ordered: Array) -> Array:
    """The positions at which the runs of equal numbers begin."""
    return edges_of(ordered)[:-1].nonzero()[0]


def distinct(numbers: Array) -> Array:
    """`np.unique`, which would first load all of `numpy.ma`."""
    ordered = np.sort(numbers, None)
    unique: Array = ordered[run_starts(ordered)]
    return unique


def take_lanes(value: Array, lanes: Array) -> Array:
    """`value[lanes]`. The mode only spares NumPy a check."""
    return value.take(lanes, 0, None, "wrap") if value.ndim == 1 else value[lanes]


def remainder(dividend: Array, divisor: Array | int) -> Array:
    """`np.remainder`. NumPy has a quick way to divide by one number, but none for the rest."""
    rest: Array
    if dividend.size > FEW and (isinstance(divisor, int) or divisor.size == 1) and divisor:
        rest = dividend - dividend // divisor * divisor
    else:
        rest = np.remainder(dividend, divisor)
    return rest


def lanes_last(lanes: int, shape: tuple[int, ...], dtype: DType) -> Array:
    """An empty value that keeps each element together across the lanes, since they mostly work on the same one."""
    return np.empty((shape[0], lanes, *shape[1:]), dtype).swapaxes(0, 1) if shape else np.empty(lanes, dtype)


def by_component(value: Array) -> Array:
    """Short vectors and small matrices, with each component together across the lanes."""
    return np.asfortranarray(value) if value.size > FEW and max(value.shape[1:], default=0) <= SHORT else value


def count_bits(words: Array) -> Array:
    """Of unsigned integers: sums over pairs of bits, then nibbles, then bytes."""
    every = words.dtype.type(np.iinfo(words.dtype).max)
    ones, twos, fours, bytes_ = (every // words.dtype.type(divisor) for divisor in (3, 5, 17, 255))
    words = words - ((words >> 1) & ones)
    words = (words & twos) + ((words >> 2) & twos)
    counts: Array = (((words + (words >> 4)) & fours) * bytes_) >> (8 * words.itemsize - 8)
    return counts


def to_float(value: Array, dtype: DType) -> Array:
    """Rounds once, to nearest even."""
    if issubclass(dtype.type, np.floating):
        return narrowed(value) if dtype == HALF else widened(value, dtype)
    # ml_dtypes goes by way of float32. Rounding that step to odd keeps the second rounding right.
    single = value.astype(np.float32)
    if value.itemsize >= 4 and value.dtype != np.float32:
        even = (single != value) & ((unsigned(single) & 1) == 0) & np.isfinite(single)
        beyond = np.where(value > single, np.float32(np.inf), np.float32(-np.inf))
        single = np.where(even, np.nextafter(single, beyond), single)
    return single.astype(dtype)


def converter(source: DType, dtype: DType) -> Callable[[Array], Array]:
    """`to_float` for values of one dtype."""
    if not issubclass(dtype.type, np.floating):
        return partial(to_float, dtype=dtype)
    if source == HALF:
        return lambda value: value.astype(dtype) if value.size <= MANY else widened(value, dtype)
    return narrowed if dtype == HALF else methodcaller("astype", dtype)


def to_largest_float(value: Array, dtype: DType) -> Array:
    """Like `to_float`, but what is out of range becomes the largest finite number."""
    import ml_dtypes

    largest = float(ml_dtypes.finfo(dtype).max)  # type: ignore[no-untyped-call]
    return to_float(np.clip(value.astype(np.float64), -largest, largest), dtype)


def to_integer(value: Array, dtype: DType) -> Array:
    """Truncates floats. Out of range is undefined; like most GPUs this saturates, and takes NaN to 0."""
    limits = np.iinfo(dtype)
    if limits.min <= float(value.min()) and float(value.max()) <= limits.max:
        return value.astype(dtype)
    wide = value.astype(np.float64)
    inside = np.where(wide > limits.min, wide, np.where(wide == wide, limits.min, 0)).astype(dtype)
    return np.where(wide >= limits.max, dtype.type(limits.max), inside)


def saturating_add(total: Array, addend: Array, dtype: DType) -> Array:
    """The sum of two integer arrays, clamped to the range of `dtype`."""
    limits = np.iinfo(dtype)
    exact = np.int64 if dtype.itemsize < 8 else object
    clamped: Array = np.clip(total.astype(exact) + addend.astype(exact), limits.min, limits.max)
    return clamped.astype(dtype)


def fused_multiply_add(a: Array, b: Array, c: Array) -> Array:
    """Rounds once."""
    if a.itemsize == 8:
        return np.asarray(np.frompyfunc(_exact_multiply_add, 3, 1)(a, b, c), np.float64)
    # A double holds the product exactly. Rounding the sum to odd keeps the second rounding right.
    product, addend = a.astype(np.float64) * b.astype(np.float64), c.astype(np.float64)
    total = product + addend
    taken = total - product
    error = (product - (total - taken)) + (addend - taken)
    inexact = (abs(error) > 0) & ((unsigned(total) & 1) == 0)
    return to_float(np.where(inexact, np.nextafter(total, np.copysign(np.inf, error)), total), a.dtype)


def _exact_multiply_add(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    from fractions import Fraction  # slow to load, and seldom needed

    total = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(total) if total else a * b + c  # only floats know the sign of a zero
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def product_dtype(*dtypes: DType) -> DType:
    """In which a product of floats is summed."""
    return DOUBLE if any(each.itemsize == 8 for each in dtypes) else SINGLE


def multiply_matrices(a: Array, b: Array, result: DType) -> Array:
    """Stacks of matrix products, in a type at least as wide as `result`, which the caller then narrows to."""
    product: Array
    if result.kind not in "iu" or a.dtype.kind not in "iu" or b.dtype.kind not in "iu":
        wide = product_dtype(a.dtype, b.dtype, result)
        product = widened(a, wide) @ widened(b, wide)
    elif a.itemsize + b.itemsize <= 4:
        # Floats hold these sums exactly, and only they get the fast library routines.
        exact = SINGLE if a.shape[-1] << (8 * (a.itemsize + b.itemsize)) <= 1 << 24 else DOUBLE
        product = (a.astype(exact) @ b.astype(exact)).astype(np.int64)
    else:
        product = np.asarray(a.astype(np.int64) @ b.astype(np.int64))
    return product


def aligned_with(value: Array, other: Array) -> Array:
    """Gives `value` the trailing axes that it needs to broadcast against `other`, lane by lane."""
    return value.reshape(value.shape + (1,) * (other.ndim - value.ndim))


def has_rows(value: Array) -> bool:
    """Whether it is a composite whose bytes lie lane after lane."""
    return value.ndim > 1 and len(value) > 1 and value.flags.c_contiguous


def choose(condition: Array, a: Array, b: Array) -> Array:
    """`np.where`, perhaps with one condition for all of a lane's value. That is quicker to move in one piece."""
    if condition.ndim == 1 and has_rows(a) and a.size > FEW and a.dtype == b.dtype:
        row = np.dtype((np.void, a[0].nbytes))
        rows = np.where(condition, reinterpret(a, row, ()), reinterpret(b, row, ()))
        return reinterpret(rows, a.dtype, a.shape[1:])
    return np.where(aligned_with(condition, a), a, b)
