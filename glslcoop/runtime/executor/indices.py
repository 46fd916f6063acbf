"""Integers that follow from invocation ids and uniform numbers, kept in a form that loops can reuse.

A uniform integer or bool is a Python `int`. One that varies is an `Index`: a table with an entry for each lane, plus an
offset. Adding a loop counter changes only the offset, so whatever was computed from the table, such as its bounds or
the addresses that it leads to, is found again in the `Memo`. The arithmetic here is exact: it never wraps.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from glslcoop.runtime.executor.numerics import UNSIGNED, Array, DType, extremes, lanes_last, remainder

if TYPE_CHECKING:
    from glslcoop.runtime.executor.machine import Mask

T = TypeVar("T")
MEMO_BYTES = 1 << 25
ENTRY_BYTES = 256  # what a key and its value take besides arrays
LARGEST = 1 << 60  # of an index, so that the sum of two fits a table


class Memo(dict[Hashable, Any]):
    """Results for batches of one shape: workgroups by lanes in each. It starts afresh when it is full."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape
        self.bytes = 0

    def keep(self, key: Hashable, value: T, size: int = 0) -> T:
        if self.bytes > MEMO_BYTES:
            self.clear()
        self.bytes += size + ENTRY_BYTES
        self[key] = value
        return value

    def array(self, key: Hashable, compute: Callable[[], Array]) -> Array:
        array = self.get(key)
        if array is None:
            array = compute()
            self.keep(key, array, array.nbytes)
        return array

    def clear(self) -> None:
        super().clear()
        self.bytes = 0


class Table:
    """Numbers from 0 to `span`. An axis along which they agree has length 1, so most tables are small."""

    __slots__ = ("array", "lasting", "memo", "span")

    def __init__(self, array: Array, span: int, memo: Memo, lasting: bool) -> None:
        self.array = array
        self.span = span
        self.memo = memo
        self.lasting = lasting  # False if it comes from data, and so will not be seen again

    def by_lane(self, dtype: DType) -> Array:
        if not self.lasting:
            return flat(self.array, self.memo.shape, dtype)
        return self.memo.array((self, dtype), lambda: flat(self.array, self.memo.shape, dtype))

    def bounds(self, mask: Mask) -> tuple[int, int]:
        """Among some lanes."""
        if mask.full:
            return 0, self.span
        bounds: tuple[int, int] | None = self.memo.get((self, mask))
        if bounds is None:
            bounds = extremes(mask.select(flat(self.array, self.memo.shape, self.array.dtype)))
            if self.lasting:
                self.memo.keep((self, mask), bounds)
        return bounds


class Index(NamedTuple):
    table: Table
    offset: int


Integer = int | Index


class Components:
    """A vector of `Integer`s."""

    __slots__ = ("_array", "parts")

    def __init__(self, parts: Sequence[Integer]) -> None:
        self.parts = parts
        self._array: Array | None = None

    def array(self, dtype: DType) -> Array:
        if self._array is None:
            columns = [as_array(part, dtype) for part in self.parts]
            self._array = lanes_last(max(map(len, columns)), (len(columns),), dtype)
            for number, column in enumerate(columns):
                self._array[:, number] = column
        return self._array


COMPACT = frozenset([int, Index, Components])  # what a register may hold in place of an array


def flat(array: Array, shape: tuple[int, int], dtype: DType) -> Array:
    """An entry for each lane."""
    if array.shape == shape:
        return array.astype(dtype, copy=False).reshape(-1)
    whole = np.empty(shape, dtype)
    whole[...] = array.astype(dtype, copy=False)
    return whole.reshape(-1)


def tabulated(array: Array, memo: Memo, lasting: bool = True) -> Integer:
    """`array` broadcasts to the memo's shape. Its entries must differ by less than 2⁶³."""
    low, high = extremes(array)
    if low == high:
        return low
    array = array.astype(np.int64, copy=False)
    return Index(Table(array - low if low else array, high - low, memo, lasting), low)


@lru_cache(1 << 12)
def _uniform(number: int, dtype: DType) -> Array:
    if 0 <= number < 1 << (8 * dtype.itemsize - 1):
        return np.array([number], dtype)
    return np.array([number % (1 << (8 * dtype.itemsize))], UNSIGNED[dtype.itemsize]).view(dtype)


def as_array(value: Any, dtype: DType) -> Any:
    """Something `COMPACT` as an ordinary value. Anything else is left as it is."""
    if type(value) is int:
        return _uniform(value, dtype)
    if type(value) is not Index:
        return value.array(dtype) if type(value) is Components else value
    table, offset = value
    return table.by_lane(dtype) + _uniform(offset, dtype) if offset else table.by_lane(dtype)


def as_integer(value: Any) -> Integer | None:
    """Of a scalar integer or bool; None if it is data that varies, or is marked."""
    if type(value) is int or type(value) is Index:
        return value
    return int(value.item()) if type(value) is np.ndarray and len(value) == 1 else None


def within(value: Integer, low: int, high: int, mask: Mask) -> bool:
    """Whether it is from `low` to `high` in the given lanes."""
    if isinstance(value, int):
        return low <= value <= high
    table, offset = value
    if low <= offset and offset + table.span <= high:
        return True
    least, most = table.bounds(mask)
    return low <= offset + least and offset + most <= high


def magnitude(value: Integer) -> int:
    return abs(value) if isinstance(value, int) else abs(value.offset) + value.table.span


def computed(operation: Callable[..., Array], *operands: Integer) -> Integer:
    """At least one of the operands is an `Index`."""
    tables = [operand.table for operand in operands if not isinstance(operand, int)]
    memo, key = tables[0].memo, (operation, *operands)
    result: Integer | None = memo.get(key)
    if result is None:
        array = operation(*map(_entries, operands))
        lasting = tables[0].lasting and tables[-1].lasting
        result = tabulated(array, memo, lasting)
        if lasting:
            memo.keep(key, result, 8 * array.size)
    return result


def _entries(value: Integer) -> Array | int:
    if isinstance(value, int):
        return value
    return value.table.array + value.offset if value.offset else value.table.array


def _of_tables(operation: np.ufunc, table: Table, other: Table | int, offset: int) -> Integer:
    """`computed` with a key that is quicker to make, since each address needs it. Adds `offset` to the result."""
    key = operation, table, other
    result: Integer | None = table.memo.get(key)
    if result is None:
        result = computed(operation, Index(table, 0), other if isinstance(other, int) else Index(other, 0))
        if table.lasting and (isinstance(other, int) or other.lasting):
            table.memo.keep(key, result)
    return result + offset if isinstance(result, int) else Index(result.table, result.offset + offset)


def add(a: Integer, b: Integer) -> Integer:
    if isinstance(a, int):
        return a + b if isinstance(b, int) else Index(b.table, b.offset + a)
    if isinstance(b, int):
        return Index(a.table, a.offset + b)
    return _of_tables(np.add, a.table, b.table, a.offset + b.offset)


def subtract(a: Integer, b: Integer) -> Integer:
    return add(a, scale(b, -1))


def scale(value: Integer, factor: int) -> Integer:
    if isinstance(value, int):
        return value * factor
    if factor == 1:
        return value
    return _of_tables(np.multiply, value.table, factor, value.offset * factor)


def multiply(a: Integer, b: Integer) -> Integer | None:
    """None if the product may be too large for a table."""
    if magnitude(a) * magnitude(b) > LARGEST:
        return None
    if isinstance(a, int):
        return scale(b, a)
    return scale(a, b) if isinstance(b, int) else computed(np.multiply, a, b)


def divide(a: Integer, b: Integer) -> Integer:
    if isinstance(a, int) or not isinstance(b, int):
        return computed(np.floor_divide, a, b)
    quotient, rest = divmod(a.offset, b)
    return add(computed(np.floor_divide, Index(a.table, rest), b), quotient)


def modulo(a: Integer, b: Integer) -> Integer:
    if isinstance(a, int) or not isinstance(b, int):
        return computed(np.remainder, a, b)
    return computed(remainder, Index(a.table, a.offset % b), b)


def bitwise_and(a: Integer, b: Integer) -> Integer:
    if isinstance(a, int) or not isinstance(b, int) or b < 0:
        return computed(np.bitwise_and, a, b)
    return computed(np.bitwise_and, Index(a.table, a.offset % (1 << b.bit_length())), b)


def compare(comparison: np.ufunc, a: Integer, b: Integer) -> Integer:
    """As 0 or 1."""
    difference = subtract(a, b)
    if isinstance(difference, int):
        return int(comparison(difference, 0))
    table, offset = difference
    if offset > 0 or offset + table.span < 0:  # all lanes are on one side
        return int(comparison(offset, 0))
    return computed(comparison, difference, 0)
