"""The arrays on which candidates run, and what they leave there."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.numerics import UNSIGNED
from glslcoop.runtime.host.arrays import DeviceArray, flat_bytes, host_values, is_foreign
from glslcoop.runtime.host.packing import listed
from glslcoop.runtime.host.textures import Texture
from glslcoop.runtime.tuning.comparison import Arrays, difference, identical
from glslcoop.runtime.tuning.targets import Use

# Two fillings, so that no byte that a kernel stores can pass for one that it has left alone.
POISONS = (0xFF, 0x7B)
FINITE_POISONS = (0x3C, 0x41)  # small numbers as any float, so that a product with zero drops them


class Scratch:
    """Copies of the caller's arrays, so that each candidate starts from the same contents and the caller's stay."""

    def __init__(self) -> None:
        self.arrays: Arrays = {}  # by the key in `buffers` or the name in `push`; deeper ones by a path
        self._uses: dict[int, set[Use]] = {}  # by the id of a copy, which may be given for several keys
        self._pairs: dict[int, tuple[object, NDArray[Any], NDArray[Any]]] = {}  # by id: given, as an array, its copy

    def copies(self, given: Any, use_of: Callable[[Any], Use]) -> Any:
        """For `buffers` or `push`. `use_of` says of a key what the kernel does with its arrays."""
        if not isinstance(given, Mapping):
            return given
        return {key: self._copy(value, key, use_of(key)) for key, value in given.items()}

    def _copy(self, value: Any, label: Any, use: Use) -> Any:
        """`value` with each array in it replaced by a copy that has the array's contents again."""
        if isinstance(value, Mapping):
            return {key: self._copy(item, f"{label}.{key}", Use.OTHER) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._copy(item, f"{label}[{index}]", use) for index, item in enumerate(value)]
        if isinstance(value, Texture):  # its first level goes by its key, and so a plain texture is like a plain array
            labels = [label, *(f"{label}[{level}]" for level in range(1, len(value.arrays)))]
            return value.with_arrays([self._copy(*pair, use) for pair in zip(value.arrays, labels, strict=True)])
        if not (isinstance(value, np.ndarray | DeviceArray) or is_foreign(value)):
            return value
        if id(value) not in self._pairs:
            original = np.asarray(host_values(value), order="C")
            self._pairs[id(value)] = value, original, np.empty_like(original)
        _, original, copy = self._pairs[id(value)]
        copy[...] = original
        self.arrays[label] = copy
        self._uses.setdefault(id(copy), set()).add(use)
        return copy

    def _original(self, copy: NDArray[Any]) -> NDArray[Any]:
        return next(original for _, original, each in self._pairs.values() if each is copy)

    def _used_as(self, use: Use) -> Arrays:
        return {key: each for key, each in self.arrays.items() if self._uses[id(each)] == {use}}

    @property
    def targets(self) -> Arrays:
        """The arrays whose first contents do not matter to the kernel."""
        return self._used_as(Use.TARGET)

    def run(self, dispatch: Callable[[], None]) -> Arrays:
        """For the targets and the arrays that change: which of their values are known to be written.

        A target may hold the answer already. So it is filled with poison first, and what stays poison is put back.
        """
        return self._run(dispatch, self.targets, POISONS)

    def run_again(self, dispatch: Callable[[], None], written: Arrays, tolerance: float | None) -> Arrays:
        """An array of floats that has come out as it went in may hold the answer too, though the kernel reads it, as
        for `d = a × b + 0 × d`. It counts as a target if the kernel gives the same from poison."""
        updated = {key: each for key, each in self._used_as(Use.UPDATE).items() if each.dtype.kind == "f"}
        first = {key: self._original(each) for key, each in updated.items()}
        same = {key: each for key, each in updated.items() if not difference(updated, {key: first[key]}, tolerance)}
        if not same:
            return written
        results = self.contents(written)
        with suppress(RunError):
            again = self._run(dispatch, self.targets | same, FINITE_POISONS)
            if all(again[key].any() for key in same) and not difference(self.arrays, results, tolerance):
                self._uses |= {id(each): {Use.TARGET} for each in same.values()}
                return again
        for key, array in self.arrays.items():
            array[...] = results[key]
        return written

    def _run(self, dispatch: Callable[[], None], targets: Arrays, poisons: tuple[int, ...]) -> Arrays:
        untouched = {key: np.ones(each.nbytes, bool) for key, each in targets.items()}
        for poison in poisons if targets else poisons[:1]:
            for key, array in self.arrays.items():
                flat_bytes(array)[:] = poison if key in targets else flat_bytes(self._original(array))
            dispatch()
            for key, array in targets.items():
                untouched[key] &= flat_bytes(array) == poison
        written = {}
        for key, array in self.arrays.items():
            original = self._original(array)
            if key in targets:
                np.copyto(flat_bytes(array), flat_bytes(original), where=untouched[key])
                written[key] = _by_value(~untouched[key], array)
            elif not identical(array, original):
                written[key] = _by_value(flat_bytes(array) != flat_bytes(original), array)
        return written

    def is_padded(self, key: Any, written: Arrays) -> bool:
        """Whether all that was left alone in a target has one value, as padding does and an earlier answer does not."""
        left = self.arrays[key].reshape(-1)[~written[key]]
        return identical(left[1:], left[:-1])

    def contents(self, changed: Collection[Any]) -> Arrays:
        """A copy of these arrays, and the caller's own for the others."""
        return {key: each.copy() if key in changed else self._original(each) for key, each in self.arrays.items()}

    def start_candidate(self) -> None:
        """Forget the arrays that the last candidate did not use: a function may make new ones for each."""
        used = {id(each) for each in self.arrays.values()}
        self._pairs = {key: pair for key, pair in self._pairs.items() if id(pair[2]) in used}
        self.arrays, self._uses = {}, {}


def _by_value(bytes: NDArray[np.bool_], array: NDArray[Any]) -> NDArray[Any]:
    """Whether any byte of each of the array's values is chosen."""
    if array.itemsize in UNSIGNED:
        return np.asarray(bytes.view(UNSIGNED[array.itemsize]) != 0)
    return np.asarray(bytes.reshape(-1, array.itemsize).any(1))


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
