"""Names for annotations only. Importing `typing` takes longer than compiling a shader, so the compiler never does."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterable, Mapping, Sequence
    from typing import Final, TypeAlias

    from mypy_extensions import i32, i64, u32  # machine integers when compiled, for small objects and inner loops
else:
    Callable = Container = Final = Iterable = Mapping = Sequence = TypeAlias = None
    i32 = i64 = u32 = int

__all__ = [
    "TYPE_CHECKING",
    "Callable",
    "Container",
    "Final",
    "Iterable",
    "Mapping",
    "Sequence",
    "TypeAlias",
    "i32",
    "i64",
    "u32",
]
