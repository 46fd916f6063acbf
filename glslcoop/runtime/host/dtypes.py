"""The warning for an array whose dtype cannot be what its block holds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.runtime.launch.scalars import NATIVE, SMALL_FLOATS
from glslcoop.spirv.reflection import Block, Member
from glslcoop.spirv.scalars import glsl_name

RAW = ("u8", "u32")  # bytes and words may stand for anything, in an array as in a block
_SCALARS = {name: scalar for scalar, name in (NATIVE | SMALL_FLOATS).items()}
LOWERED_VIEW = "glslcoop.view"  # the block through which lowered code reads a buffer as words


def dtype_warning(name: str, dtype: np.dtype[Any], blocks: list[Block]) -> Diagnostic | None:
    """`name` says what the array is for, and `blocks` are all those through which the kernel sees it."""
    held = _scalars(member for block in blocks if block.name != LOWERED_VIEW for member in block.members)
    wrong = [each for each in _parts(dtype) if not any(_may_hold(scalar, each) for scalar in held)]
    if dtype.names:  # other fields may be padding, but hardly of NumPy's default type
        wrong = [each for each in wrong if each == np.float64]
    if not held or not wrong:
        return None
    wanted = ", ".join(f"`{type}`" for type in sorted(map(glsl_name, held)))
    return Diagnostic(
        "warning",
        f"the array for {name} holds {wrong[0].name}, but the shader reads {wanted}",
        "dtype",
        help="convert it with `astype`, or pass `array.view(np.uint8)` if its bytes are meant as they are",
    )


def _scalars(members: Iterable[Member]) -> set[str]:
    return {scalar for member in members for scalar in _scalars(member.members) or [member.scalar] if scalar}


def _parts(dtype: np.dtype[Any]) -> list[np.dtype[Any]]:
    """The types of its fields, or of the two halves of a complex number."""
    if dtype.names:
        return [part for name in dtype.names for part in _parts(dtype[name].base)]
    return [np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype]


def _may_hold(scalar: str, dtype: np.dtype[Any]) -> bool:
    if dtype.kind in "UmM":  # code points, or counts of a unit of time
        return scalar in (*RAW, "s32") if dtype.kind == "U" else scalar in ("s64", "u64")
    if dtype.kind == "b":  # a byte, while a `bool` in a block is a word
        return scalar in ("u8", "s8", "u32")
    given = _SCALARS.get(dtype.name)
    if given is None or given in RAW:
        return True
    if scalar in RAW:
        return given != "s64"  # which is what NumPy makes of Python's integers
    if scalar == given:
        return True
    size = 2 if scalar == "bf16" else 1
    if scalar in NATIVE:
        size = np.dtype(NATIVE[scalar]).itemsize
    # An unsigned integer carries the bits of any type of its size, and a signed one those of a type that NumPy lacks.
    carries_bits = dtype.kind == "u" or scalar[0] == "u" or (dtype.kind == "i" and scalar not in NATIVE)
    return size == dtype.itemsize and carries_bits


def common_dtype(blocks: list[Block]) -> np.dtype[Any]:
    """That of all the blocks' members, if they agree and NumPy has it; else bytes."""
    held = _scalars(member for block in blocks for member in block.members)
    return np.dtype(NATIVE[held.pop()] if len(held) == 1 and held <= NATIVE.keys() - {"bool"} else np.uint8)
