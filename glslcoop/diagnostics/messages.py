"""Diagnostics as plain data, which is how users get them."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING, Final, Sequence

if TYPE_CHECKING:
    from typing import Any

_PLACE: Final = ("file", "line", "column", "end_line", "end_column", "source_line")
_DIAGNOSTIC: Final = ("severity", "message", "name", *_PLACE, "notes", "help", "subjects")


class Message:
    """Words about a place. Lines and columns count characters from 1, and `end_column` is just past the end.

    Where there is no place, the numbers are 0 and the texts are empty.
    """

    def __init__(
        self, message: str, file: str, line: int, column: int, end_line: int, end_column: int, source_line: str
    ) -> None:
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.end_line = end_line
        self.end_column = end_column
        self.source_line = source_line

    def _fields(self) -> dict[str, object]:
        """The constructor's arguments, in order."""
        return {name: getattr(self, name) for name in ("message", *_PLACE)}

    def to_dict(self) -> dict[str, object]:
        """The fields, ready for JSON."""
        return self._fields()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash((self.message, self.file, self.line, self.column))

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        return type(self), tuple(self._fields().values())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join([f'{name}={value!r}' for name, value in self._fields().items()])})"


class Note(Message):
    """Something that explains a diagnostic, such as where a name was declared."""

    def __init__(
        self,
        message: str,
        file: str = "",
        line: int = 0,
        column: int = 0,
        end_line: int = 0,
        end_column: int = 0,
        source_line: str = "",
    ) -> None:
        super().__init__(message, file, line, column, end_line, end_column, source_line)


class Diagnostic(Message):
    """An `"error"` or a `"warning"`. `name` and `subjects` are for programs, and `str()` gives the text for people."""

    def __init__(
        self,
        severity: str,
        message: str,
        name: str = "",
        file: str = "",
        line: int = 0,
        column: int = 0,
        end_line: int = 0,
        end_column: int = 0,
        source_line: str = "",
        notes: tuple[Note, ...] = (),
        help: str = "",
        subjects: Sequence[str] = (),
    ) -> None:
        super().__init__(message, file, line, column, end_line, end_column, source_line)
        self.severity = severity
        self.name = name
        self.notes = notes
        self.help = help
        self.subjects = tuple(subjects)

    def _fields(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in _DIAGNOSTIC}

    def to_dict(self) -> dict[str, object]:
        fields = self._fields()
        fields["notes"] = [note.to_dict() for note in self.notes]
        fields["subjects"] = list(self.subjects)
        return fields

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> Diagnostic:
        """The inverse of `to_dict`."""
        arguments = dict(fields)
        arguments["notes"] = tuple([Note(**note) for note in fields["notes"]])
        return Diagnostic(**arguments)

    def __str__(self) -> str:
        from glslcoop.diagnostics.rendering import render

        return render(self)


class CompileError(Exception):
    """The shader is wrong. `diagnostics` holds all its errors and warnings."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n".join([str(diagnostic) for diagnostic in self.diagnostics])
