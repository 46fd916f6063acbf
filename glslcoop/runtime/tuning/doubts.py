"""Signs that the output with the most votes leaves terms out, as tiles that do not divide a size all do alike."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glslcoop.runtime.tuning.comparison import Arrays, difference, identical

FEWEST_PROBED = 64  # values; a smaller array may hold parameters, on whose zeros a device could hang
# Dispatches a candidate with these in place of some of its arrays, and gives them all, flat.
Probe = Callable[[Arrays], Arrays]


class Unread(NamedTuple):
    """The end of an array that a sample of the workgroups has not read."""

    name: str
    key: Hashable
    array: NDArray[Any]
    length: int  # in values


def leaves_terms_out(leader: Probe, rival: Probe, arrays: Arrays, tolerance: float | None) -> str:
    """Whether the rival's output depends on a value on which the leader's does not. Only floats are changed, and only
    to zero or within their range, since an integer may be an index."""
    for key, array in arrays.items():
        if array.dtype.kind not in "fV" or array.dtype.names or array.size < FEWEST_PROBED:
            continue
        values = array.reshape(-1)
        finite = values[np.isfinite(values)]
        if not finite.size:
            continue
        at = _disputed(leader, rival, key, values, tolerance)
        changed = values.copy()
        changed[at] = max(finite.min(), finite.max(), key=lambda end: abs(float(end) - float(values[at])))
        before, after, theirs_before, theirs = (run(each) for run in (leader, rival) for each in ({}, {key: changed}))
        same = {each: before[each] == after[each] for each in before}
        found, wanted = ({each: side[each][same[each]] for each in same} for side in (theirs, theirs_before))
        if difference(found, wanted, tolerance):
            place = ", ".join(map(str, np.unravel_index(at, array.shape)))
            return f"the outputs differ, and the most common one takes less account of `{key}`[{place}]"
    return ""


def _disputed(leader: Probe, rival: Probe, key: Hashable, values: NDArray[Any], tolerance: float | None) -> int:
    """The index of the first value for which the two still differ when all others are zero, if there is one."""
    low, high = 0, values.size
    while (middle := (low + high) // 2) > low:
        part = np.zeros_like(values)
        part[low:middle] = values[low:middle]
        differ = difference(leader({key: part}), rival({key: part}), tolerance)
        low, high = (low, middle) if differ else (middle, high)
    return low


def read_in_order(inputs: Collection[Unread]) -> list[Unread]:
    """Not those beside which an array of integers is read, as that may hold their indices or lengths."""
    integers = {each.key for each in inputs if each.array.dtype.kind in "iu" and each.array.itemsize >= 4}
    return [each for each in inputs if integers <= {each.key}]


def drops_tail(probe: Probe, unread: Unread, tiles: list[set[int]], sizes: Collection[int]) -> str:
    """Whether an input ends in values that are no padding, and that are just what each candidate's tile leaves over.

    `sizes` are the numbers that the kernel is given. If one of them says where it stops, it is meant to.
    """
    name, key, array, length = unread
    values = array.reshape(-1)
    tail = values[values.size - length :]
    is_padding = identical(tail[1:], tail[:-1]) and (length > 1 or not tail.view(np.uint8).any())
    if not 0 < length <= values.size // 2 or is_padding:
        return ""
    totals = {values.size, *array.shape, *sizes}
    counts = [length // row for row in {1, *totals} if length % row == 0]
    left_over = [(total, count) for total in totals for count in counts if count < total]
    if any(total - count in sizes for total, count in left_over):
        return ""
    if not any(all(any(total % tile == count for tile in each) for each in tiles) for total, count in left_over):
        return ""
    changed = np.concatenate([values[:-length], values[-2 * length : -length]])
    before, after = probe({}), probe({key: changed})  # a workgroup outside the sample may read them
    if not identical(after.pop(key)[-length:], changed[-length:]) or difference(before, after, 0):
        return ""
    return f"no candidate reads the last {length:,} values of {name}, which no tile divides and which are no padding"


def tiles_of(values: Mapping[Any, Any], workgroup_size: tuple[int, ...]) -> set[int]:
    """The amounts in which a candidate with these values may go through an array."""
    own = set(whole_numbers(values))
    products = {one * other for one in own for other in own}
    return {
        each * factor for each in {1, *own, *products} for factor in (1, *workgroup_size, math.prod(workgroup_size))
    }


def whole_numbers(given: Any) -> Iterator[int]:
    """The positive ones in some arguments. Bytes and small arrays may be blocks of parameters, and count as words."""
    if isinstance(given, bytes | bytearray) or (isinstance(given, np.ndarray) and given.size < FEWEST_PROBED):
        data = given.tobytes() if isinstance(given, np.ndarray) else given
        given = np.frombuffer(data, np.uint32, min(len(data) // 4, FEWEST_PROBED)).tolist()
    if isinstance(given, Mapping | list | tuple):
        for each in given.values() if isinstance(given, Mapping) else given:
            yield from whole_numbers(each)
    elif isinstance(given, int | np.integer) and given > 0:
        yield int(given)
