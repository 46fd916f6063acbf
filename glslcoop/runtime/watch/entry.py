"""`watch`, from its arguments to its result."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from glslcoop.api import Shader, compile_again
from glslcoop.diagnostics.messages import CompileError
from glslcoop.runtime.dispatch import prepare
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.execution import BuiltKernel, reused
from glslcoop.runtime.executor.grid import Triple, number_of
from glslcoop.runtime.executor.numerics import DType
from glslcoop.runtime.executor.watching import Choices
from glslcoop.runtime.host.bindings import find_slot, slots_of
from glslcoop.runtime.host.specialized import STEP_LIMIT, module_errors
from glslcoop.runtime.launch import Launch
from glslcoop.runtime.watch.snapshots import Full, Snapshots
from glslcoop.runtime.watch.stores import Stores
from glslcoop.runtime.watch.targets import target_of

LIMIT = 10_000
_DESCRIBED: WeakKeyDictionary[Shader, bytes] = WeakKeyDictionary()


def watch(
    shader: Shader | bytes,
    buffers: Mapping[Any, Any] | None = None,
    *,
    at: str | None = None,
    element: tuple[Any, int | Sequence[int]] | None = None,
    workgroups: Any = None,
    limit: int = LIMIT,
    groups: int | Sequence[int] = 1,
    spec: Mapping[Any, Any] | None = None,
    push: Mapping[Any, Any] | bytes | None = None,
    subgroup_size: int | None = None,
    step_limit: int = STEP_LIMIT,
    robust: bool = False,
) -> list[Any]:
    """Run a compute shader on the CPU, and look at a variable as it goes, or at who stores an element.

    The arguments that `run` has mean the same here, but the arrays are left as they are.

    at: `LINE:NAME`, or `FILE:LINE:NAME` in an included file. Gives a `Snapshot` for each time that a subgroup or
        workgroup finishes that line, in order of workgroup, subgroup and visit.
    element: instead, the key of an array and an index into it. Gives a `Store` for each store to that element.
    workgroups: run only these: a number, a tuple of coordinates, or a list of such.
    limit: the most entries. At that many, or at 256 MiB, the run ends with a warning.

    Raises `RunError`.
    """
    if (at is None) == (element is None):
        raise RunError("give either `at` or `element`")
    if not isinstance(limit, numbers.Integral) or limit < 1:
        raise RunError(f"`limit` must be a positive whole number, not {limit!r}")
    launch = prepare(
        shader if at is None else _described(shader),
        buffers,
        groups=groups,
        spec=spec,
        push=push,
        subgroup_size=subgroup_size,
        step_limit=step_limit,
        robust=robust,
        caller="watch",
    )
    chosen = None if workgroups is None else _numbers(workgroups, launch.groups)
    choices = Choices(workgroups=chosen)
    if at is None:
        address, dtype = _element(launch, buffers or {}, push, element)
        with module_errors(), reused(launch, Stores, Stores, choices) as kernel:
            assert isinstance(kernel.watcher, Stores)
            kernel.watcher.address, kernel.watcher.dtype = address, dtype
            return _taken(kernel, kernel.watcher, launch, limit)
    target = target_of(at)
    with module_errors(), reused(launch, partial(Snapshots, target), target, choices) as kernel:
        assert isinstance(kernel.watcher, Snapshots)
        kernel.watcher.wanted = chosen
        return _taken(kernel, kernel.watcher, launch, limit)


def _described(shader: Shader | bytes) -> Shader | bytes:
    """A plain debug build has no name for a variable that is a constant, or another's value."""
    if not isinstance(shader, Shader):
        return shader
    if shader not in _DESCRIBED:
        try:
            changes = {"debug": True, "debug_info": False, "name_values": True, "strip": False, "hazards": False}
            _DESCRIBED[shader] = compile_again(shader, **changes).spirv
        except (ValueError, CompileError):
            return shader
    return _DESCRIBED[shader]


def _taken(kernel: BuiltKernel, watcher: Snapshots | Stores, launch: Launch, limit: int) -> list[Any]:
    watcher.limit = limit
    try:
        kernel.run(launch, silent=True)
    except Full:
        taken, advice = watcher.result(), "choose fewer workgroups, or raise the limit"
        warnings.warn(f"`watch` has stopped after the first {len(taken):,} entries: {advice}", stacklevel=3)
        return taken
    return watcher.result()


def _numbers(workgroups: Any, groups: Triple) -> list[int]:
    is_list = isinstance(workgroups, Iterable) and not isinstance(workgroups, tuple | str)
    return sorted({_number(each, groups) for each in (workgroups if is_list else [workgroups])})


def _number(workgroup: Any, groups: Triple) -> int:
    def fits(value: Any, count: int) -> bool:
        return isinstance(value, numbers.Integral) and 0 <= int(value) < count

    if fits(workgroup, math.prod(groups)):
        return int(workgroup)
    place = list(workgroup) if np.iterable(workgroup) else []
    if not 1 <= len(place) <= len(groups) or not all(map(fits, place, groups)):
        raise RunError(f"`workgroups` has {workgroup!r}, which is no workgroup of a grid of {groups}")
    return number_of([*map(int, place), 0, 0][:3], groups)


def _element(launch: Launch, buffers: Mapping[Any, Any], push: Any, element: Any) -> tuple[int, DType]:
    """Its address on the host, and its dtype."""
    if not isinstance(element, tuple | list) or len(element) != 2:
        raise RunError(f"`element` must be the key of an array and an index, such as `('o', (3, 5))`, not {element!r}")
    key, index = element
    if isinstance(push, Mapping) and isinstance(key, str) and isinstance(push.get(key), np.ndarray):
        array, start = push[key], push[key].ctypes.data
    else:
        slots = slots_of(launch.reflection)
        slot = find_slot(slots, key)
        array = next((value for other, value in buffers.items() if slot and find_slot(slots, other) is slot), None)
        views = launch.buffers.get(slot.key, []) if slot else []
        views = views or [each.levels[0] for each in (launch.images.get(slot.key, []) if slot else []) if each]
        if not isinstance(array, np.ndarray) or [len(each) for each in views] != [array.nbytes]:
            raise RunError(f"`element` has {key!r}, but that is not one NumPy array which the kernel uses")
        start = views[0].ctypes.data
    shape = (array.size,) if isinstance(index, numbers.Integral) else array.shape
    try:
        place = [range(size)[at] for at, size in zip(np.atleast_1d(index), shape, strict=True)]
    except (IndexError, TypeError, ValueError):
        raise RunError(f"`element` has the index {index!r}, but the array has the shape {array.shape}") from None
    return start + int(np.ravel_multi_index(place, shape)) * array.itemsize, array.dtype
