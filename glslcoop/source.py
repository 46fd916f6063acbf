"""Source files, tokens and spans, and the map from them to the lines that a user sees."""

from __future__ import annotations


class SourceFile:
    """Text whose lines end in `\\n`. Compilations share files and their tokens, so neither ever changes."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text


class Token:
    def __init__(self, kind: int, text: str, file: SourceFile, offset: int, expansion: Expansion | None) -> None:
        self.kind = kind
        self.text = text
        self.file = file
        self.offset = offset
        self.expansion = expansion  # the macro use that copied this token out of a definition


class Span:
    """The tokens from `first` to `last`, both included."""

    def __init__(self, first: Token, last: Token) -> None:
        self.first = first
        self.last = last


class Expansion(Span):
    """One use of a macro, from its name to its closing parenthesis."""


class SourceMap:
    """What one compilation knows about its files: who included them, and how `#line` renumbered them."""

    def __init__(self) -> None:
        self.included_at: dict[SourceFile, Span] = {}

    def locate(self, token: Token) -> tuple[str, int, int]:
        """The file name, line and column where the user wrote `token`, or the macro that it came from."""
        while token.expansion is not None:
            token = token.expansion.first
        text = token.file.text
        return token.file.name, text.count("\n", 0, token.offset) + 1, token.offset - text.rfind("\n", 0, token.offset)
