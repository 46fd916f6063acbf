"""Integers that follow from invocation ids and uniform numbers, kept in a form that loops can reuse.

A uniform integer or bool is a Python `int`. One that varies is an `Index`: a table with an entry for each lane, and an
offset. Adding a loop counter changes only the offset, so whatever was computed from the table, such as its bounds or
the addresses that it leads to, is found again in the `Memo`. The arithmetic here is exact: it never wraps.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from glslcoop.runtime.executor.numerics import SIGNED, UNSIGNED, Array, DType, extremes, lanes_last, remainder

if TYPE_CHECKING:
    from glslcoop.runtime.executor.machine import Mask

T = TypeVar("T")
MEMO_BYTES = 1 << 25
PASSING_BYTES = 1 << 22
ENTRY_BYTES = 256  # what a key and its value take besides arrays
LARGEST = 1 << 60  # of an index, so that the sum of two fits a table


class Memo(dict[Hashable, Any]):
    """Results for batches of one shape: workgroups by lanes in each. It starts afresh when it is full."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape
        self.bytes = 0
        self.passing: list[Hashable] = []  # the keys of results that depend on data, which soon make room for others
        self.passing_bytes = 0

    def keep(self, key: Hashable, value: T, size: int = 0, lasting: bool = True) -> T:
        if self.bytes > MEMO_BYTES:
            self.clear()
        if lasting:
            self.bytes += size + ENTRY_BYTES
        else:
            if self.passing_bytes > PASSING_BYTES:
                self.drop_passing()
            self.passing_bytes += size + ENTRY_BYTES
            self.passing.append(key)
        self[key] = value
        return value

    def array(self, key: Hashable, compute: Callable[[], Array], lasting: bool = True) -> Array:
        array = self.get(key)
        if array is None:
            array = compute()
            self.keep(key, array, array.nbytes, lasting)
        return array

    def drop_passing(self) -> None:
        for key in self.passing:
            self.pop(key, None)
        self.passing, self.passing_bytes = [], 0

    def clear(self) -> None:
        super().clear()
        self.drop_passing()
        self.bytes = 0


class Table:
    """Numbers from 0 to `span`, in a row for each workgroup. An axis along which they agree has length 1."""

    __slots__ = ("factor", "lasting", "memo", "numbers", "span")

    def __init__(self, numbers: Array, span: int, memo: Memo, lasting: bool, factor: int = 1) -> None:
        self.numbers = numbers  # bools, if a comparison gave them
        self.factor = factor  # by which those are still to be multiplied, since an address only divides them again
        self.span = span
        self.memo = memo
        self.lasting = lasting  # False if it comes from data, and so will not be seen again

    @property
    def array(self) -> Array:
        return self.shifted(0)

    def shifted(self, shift: int) -> Array:
        """Divided by a power of two that divides them all."""
        array, unit = self.numbers.astype(np.int64, copy=False), 1 << shift
        if self.factor % unit:
            return (array * self.factor) >> shift
        return array if self.factor == unit else array * (self.factor // unit)

    @property
    def bits(self) -> int:
        """Its lowest bit divides all the numbers."""
        if self.factor > 1 and not self.lasting:
            return self.factor
        return self.factor * int(np.bitwise_or.reduce(self.numbers, None))

    def terms(self) -> tuple[Integer, Integer] | None:
        """One that follows from the workgroup and one that follows from the lane in it, if it is their sum."""
        rows, columns = self.numbers.shape
        if rows == 1:
            return 0, (self, 0)
        return ((self, 0), 0) if columns == 1 else None

    def by_lane(self, dtype: DType) -> Array:
        array: Array | None = self.memo.get((self, dtype))
        if array is None:
            array = self._flat(dtype)
            if self.lasting:
                self.memo.keep((self, dtype), array, array.nbytes)
        return array

    def _flat(self, dtype: DType) -> Array:
        return flat(self.numbers if self.factor == 1 else self.array, self.memo.shape, dtype)

    def bounds(self, mask: Mask) -> tuple[int, int]:
        """Among some lanes."""
        if mask.full:
            return 0, self.span
        bounds: tuple[int, int] | None = self.memo.get((self, mask))
        if bounds is None:
            bounds = extremes(mask.select(self._flat(SIGNED[8])))
            if self.lasting:
                self.memo.keep((self, mask), bounds, mask.held_bytes, mask.lasting)
        return bounds


class Sum(Table):
    """Of a table by workgroup and one by lane, as most indices are. It is seldom worked out for each lane."""

    __slots__ = ("across", "inside")

    def __init__(self, across: Table, inside: Table) -> None:
        self.across, self.inside = across, inside
        self.span, self.memo, self.lasting = across.span + inside.span, inside.memo, across.lasting and inside.lasting

    def shifted(self, shift: int) -> Array:
        array: Array = self.across.shifted(shift) + self.inside.shifted(shift)
        return array

    @property
    def bits(self) -> int:
        return self.across.bits | self.inside.bits

    def terms(self) -> tuple[Integer, Integer]:
        return (self.across, 0), (self.inside, 0)

    def _flat(self, dtype: DType) -> Array:
        array: Array = self.across.array.astype(dtype, copy=False) + self.inside.array.astype(dtype, copy=False)
        return array.reshape(-1)


Index = tuple[Table, int]  # a plain tuple is several times quicker to make than a named one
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


COMPACT = frozenset([int, tuple, Components])  # what a register may hold in place of an array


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
    if array.dtype.kind != "b":
        array = array.astype(np.int64, copy=bool(low))
    if low:
        array -= low
    return Table(array, high - low, memo, lasting), low


@lru_cache(1 << 12)
def _uniform(number: int, dtype: DType) -> Array:
    if 0 <= number < 1 << (8 * dtype.itemsize - 1):
        return np.array(number, dtype, ndmin=1)
    return np.array([number % (1 << (8 * dtype.itemsize))], UNSIGNED[dtype.itemsize]).view(dtype)


def as_array(value: Any, dtype: DType) -> Any:
    """Something `COMPACT` as an ordinary value. Anything else is left as it is."""
    if type(value) is int:
        return _uniform(value, dtype)
    if type(value) is not tuple:
        return value.array(dtype) if type(value) is Components else value
    table, offset = value
    return table.by_lane(dtype) + _uniform(offset, dtype).squeeze() if offset else table.by_lane(dtype)


def as_integer(value: Any) -> Integer | None:
    """Of a scalar integer or bool; None if it is data that varies, or is marked."""
    if type(value) is int or type(value) is tuple:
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
    return abs(value) if isinstance(value, int) else abs(value[1]) + value[0].span


def computed(operation: Callable[..., Array], *operands: Integer) -> Integer:
    """At least one of the operands is an `Index`."""
    tables = [operand[0] for operand in operands if not isinstance(operand, int)]
    memo, key = tables[0].memo, (operation, *operands)
    result: Integer | None = memo.get(key)
    if result is None:
        array = operation(*map(_entries, operands))
        lasting = all(table.lasting for table in tables)
        result = tabulated(array, memo, lasting)
        if lasting:
            memo.keep(key, result, 0 if isinstance(result, int) else array.nbytes)
    return result


def _entries(value: Integer) -> Array | int:
    if isinstance(value, int):
        return value
    table, offset = value
    return table.array + offset if offset else table.array


def _of_table(find: Callable[[Table, Any], Integer], table: Table, other: Any, offset: int) -> Integer:
    """`find(table, other) + offset`, where the first term is remembered."""
    key = find, table, other
    result: Integer | None = table.memo.get(key)
    if result is None:
        result = find(table, other)
        if table.lasting and (not isinstance(other, Table) or other.lasting):
            table.memo.keep(key, result)
    return result + offset if isinstance(result, int) else (result[0], result[1] + offset)


def _sum(table: Table, other: Table) -> Integer:
    first, second = table.terms(), other.terms()
    if first and second and (isinstance(table, Sum) or isinstance(other, Sum)):
        return add(add(first[0], second[0]), add(first[1], second[1]))
    if not first or not second or type(first[0]) is type(second[0]):
        return computed(np.add, (table, 0), (other, 0))
    return Sum(table, other) if first[0] else Sum(other, table), 0


def add(a: Integer, b: Integer) -> Integer:
    if isinstance(a, int):
        return a + b if isinstance(b, int) else (b[0], b[1] + a)
    if isinstance(b, int):
        return a[0], a[1] + b
    return _of_table(_sum, a[0], b[0], a[1] + b[1])


def subtract(a: Integer, b: Integer) -> Integer:
    return add(a, scale(b, -1))


def _multiple(table: Table, factor: int) -> Integer:
    if isinstance(table, Sum):
        return add(scale((table.across, 0), factor), scale((table.inside, 0), factor))
    if factor <= 0:
        return computed(np.multiply, (table, 0), factor)
    return Table(table.numbers, table.span * factor, table.memo, table.lasting, table.factor * factor), 0


def scale(value: Integer, factor: int) -> Integer:
    if isinstance(value, int):
        return value * factor
    return value if factor == 1 else _of_table(_multiple, value[0], factor, value[1] * factor)


def multiply(a: Integer, b: Integer) -> Integer | None:
    """None if the product may be too large for a table."""
    if magnitude(a) * magnitude(b) > LARGEST:
        return None
    if isinstance(a, int):
        return scale(b, a)
    return scale(a, b) if isinstance(b, int) else computed(np.multiply, a, b)


def _divided(operation: Callable[..., Array], table: Table, offset: int, divisor: int) -> Integer:
    """The quotient or the remainder. That of a sum is the sum of its terms', unless the remainders carry."""
    if offset + table.span < divisor:
        return (table, offset) if operation is remainder else 0
    if isinstance(table, Sum):
        terms = (table.across, offset), (table.inside, 0)
        if sum(magnitude(computed(remainder, term, divisor)) for term in terms) < divisor:
            return add(*[computed(operation, term, divisor) for term in terms])
    return computed(operation, (table, offset), divisor)


def _quotient(table: Table, operands: tuple[int, int]) -> Integer:
    return _divided(np.floor_divide, table, *operands)


def _remainder(table: Table, operands: tuple[int, int]) -> Integer:
    return _divided(remainder, table, *operands)


def divide(a: Integer, b: Integer) -> Integer:
    if isinstance(a, int) or not isinstance(b, int):
        return computed(np.floor_divide, a, b)
    return _of_table(_quotient, a[0], (a[1] % b, b), a[1] // b)


def modulo(a: Integer, b: Integer) -> Integer:
    if isinstance(a, int) or not isinstance(b, int):
        return computed(np.remainder, a, b)
    return _of_table(_remainder, a[0], (a[1] % b, b), 0)


def bitwise_and(a: Integer, b: Integer) -> Integer:
    if isinstance(a, int) and not isinstance(b, int):
        a, b = b, a
    if isinstance(a, int) or not isinstance(b, int) or b < 0:
        return computed(np.bitwise_and, a, b)
    if b & (b + 1) == 0:
        return modulo(a, b + 1)
    return computed(np.bitwise_and, (a[0], a[1] % (1 << b.bit_length())), b)


def _compared(table: Table, operands: tuple[np.ufunc, int]) -> Integer:
    comparison, offset = operands
    bits = comparison(table.array, -offset)
    table.memo.bytes += bits.nbytes * table.lasting
    return tabulated(bits, table.memo, table.lasting)


def compare(on_numbers: Callable[[int, int], bool], on_arrays: np.ufunc, a: Integer, b: Integer) -> Integer:
    """As 0 or 1."""
    difference = (a[0], a[1] - b) if type(a) is tuple and type(b) is int else subtract(a, b)
    if isinstance(difference, int):
        return +on_numbers(difference, 0)
    table, offset = difference
    if offset > 0 or offset + table.span < 0:  # all lanes are on one side
        return +on_numbers(offset, 0)
    return _of_table(_compared, table, (on_arrays, offset), 0)
