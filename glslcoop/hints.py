"""Names for annotations only. Importing `typing` takes longer than compiling a shader, so the compiler never does."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Final, TypeAlias
else:
    Callable = Final = Iterable = Mapping = Sequence = TypeAlias = None

__all__ = ["TYPE_CHECKING", "Callable", "Final", "Iterable", "Mapping", "Sequence", "TypeAlias"]
