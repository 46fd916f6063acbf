"""The arrays on which candidates run, and the comparison of what they leave there."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.arrays import DeviceArray, flat_bytes, host_values, is_foreign
from glslcoop.runtime.host.packing import listed

Arrays: TypeAlias = dict[Any, NDArray[Any]]
NARROW_TOLERANCE, TOLERANCE = 1e-2, 1e-3  # for floats of up to 16 bits, and for wider ones
CHUNK = 1 << 18  # elements, few enough for the comparison to stay in cache


class Scratch:
    """Copies of the caller's arrays, so that each candidate starts from the same contents and the caller's stay."""

    def __init__(self) -> None:
        self.arrays: Arrays = {}  # by the key in `buffers` or the name in `push`; deeper ones by a path
        self._pairs: dict[int, tuple[object, NDArray[Any], NDArray[Any]]] = {}  # by id: given, as an array, its copy

    def copy(self, value: Any, label: Any = None) -> Any:
        """`value` with each array in it replaced by a copy that has the array's contents again."""
        if isinstance(value, Mapping):
            return {key: self.copy(item, key if label is None else f"{label}.{key}") for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.copy(item, f"{label}[{index}]") for index, item in enumerate(value)]
        if label is None or not (isinstance(value, np.ndarray | DeviceArray) or is_foreign(value)):
            return value
        if id(value) not in self._pairs:
            original = np.asarray(host_values(value), order="C")
            self._pairs[id(value)] = value, original, np.empty_like(original)
        _, original, copy = self._pairs[id(value)]
        copy[...] = original
        self.arrays[label] = copy
        return copy

    def changed(self) -> Arrays:
        originals = {id(copy): original for _, original, copy in self._pairs.values()}
        return {key: each for key, each in self.arrays.items() if not _identical(each, originals[id(each)])}

    def start_candidate(self) -> None:
        """Forget the arrays that the last candidate did not use: a function may make new ones for each."""
        used = {id(each) for each in self.arrays.values()}
        self._pairs = {key: pair for key, pair in self._pairs.items() if id(pair[2]) in used}
        self.arrays = {}


def wanted_arrays(expected: Mapping[Any, object], arrays: Arrays) -> Arrays:
    """`expected` in the shapes of the arrays that it speaks of."""
    wanted = {}
    for key, value in expected.items():
        if key not in arrays:
            raise RunError(f"`expected` has `{key}`, but the keys of the kernel's arrays are {listed(arrays)}")
        wanted[key] = host_values(value)
        if wanted[key].size != arrays[key].size:
            raise RunError(f"`expected` has {wanted[key].size} values for `{key}`, which holds {arrays[key].size}")
    return wanted


def difference(arrays: Arrays, wanted: Arrays, tolerance: float | None) -> str:
    """The first element that is not as it should be, in words; or nothing."""
    for key, values in wanted.items():
        found, right = arrays[key].reshape(-1), values.reshape(-1)
        if (index := _first_difference(found, right, tolerance)) is not None:
            place = ", ".join(map(str, np.unravel_index(index, arrays[key].shape)))
            return f"`{key}`[{place}] is {found[index]}, not {right[index]}"
    return ""


def _first_difference(found: NDArray[Any], right: NDArray[Any], tolerance: float | None) -> int | None:
    if _identical(found, right):
        return None
    if found.dtype.names or found.dtype.kind in "iub" and not tolerance:
        wrong = found != right
        return int(wrong.argmax()) if wrong.any() else None
    if tolerance is None:
        tolerance = NARROW_TOLERANCE if found.itemsize <= 2 else TOLERANCE
    for start in range(0, found.size, CHUNK):
        a, b = (each[start : start + CHUNK].astype(np.float64) for each in (found, right))
        # A sum that cancels is off by a fraction of its terms, for which the mean size of its neighbours stands in.
        sizes = np.abs(b[np.isfinite(b)])
        close = np.isclose(a, b, tolerance, tolerance * sizes.mean() if sizes.size else 0, equal_nan=True)
        if not close.all():
            return start + int(close.argmin())
    return None


def _identical(a: NDArray[Any], b: NDArray[Any]) -> bool:
    return a.dtype == b.dtype and np.array_equal(flat_bytes(a), flat_bytes(b))


class Vote:
    """Where no output is expected, the one that most candidates agree on counts as right."""

    MOST_OUTPUTS = 8  # each is a copy of arrays that may be large

    def __init__(self, tolerance: float | None) -> None:
        self.tolerance = tolerance
        self.outputs: list[tuple[Arrays, list[int]]] = []  # each with the numbers of the candidates that gave it

    def cast(self, number: int, changed: Arrays) -> None:
        for output, voters in self.outputs:
            if output.keys() == changed.keys() and not difference(changed, output, self.tolerance):
                voters.append(number)
                return
        if len(self.outputs) == self.MOST_OUTPUTS:
            del self.outputs[min(range(1, len(self.outputs)), key=lambda index: len(self.outputs[index][1]))]
        self.outputs.append(({key: each.copy() for key, each in changed.items()}, [number]))

    def majority(self) -> list[int]:
        """In a tie, the output that came first. Changing nothing, as with no workgroups, loses to any other."""
        return max(self.outputs, key=lambda each: (bool(each[0]), len(each[1])), default=({}, []))[1]
