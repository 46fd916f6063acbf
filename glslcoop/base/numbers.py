"""Multiplication that survives Ctrl-C in the compiled build."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from typing import Any

SMALL: Final = 1 << 30


def product(a: int, b: int) -> int:
    """`a * b`, for numbers that a shader can make large.

    CPython runs signal handlers while it multiplies integers from `SMALL` up. mypyc takes an exception from there for a
    lack of memory and aborts, unless an operand is a plain object.
    """
    if -SMALL < a < SMALL and -SMALL < b < SMALL:
        return a * b
    boxed: Any = a
    return int(boxed * b)
