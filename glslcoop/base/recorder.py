"""What the passes learn about the text and would otherwise forget. The editor and the debug information read it.

An ordinary compilation has no recorder.
"""

from __future__ import annotations

from glslcoop.base.source import Span, Token


class Recorder:
    """The things that it holds belong to the passes above this package, so here they are only objects."""

    def __init__(self) -> None:
        # A name, and what it declares or stands for: a `Macro`, `Symbol`, `Type`, `Function`, `Overload` or `Expr`.
        # The file's name in an `#include` stands for its `SourceFile`.
        self.meanings: list[tuple[Token, object]] = []
        self.selections: list[tuple[Token, object]] = []  # a name after a dot, and the `Type` before the dot
        self.pieces: list[object] = []  # each `Piece` of a file that the preprocessor came to
        self.items: list[Span] = []  # the syntax nodes that stand outside functions
        self.scopes: list[Span] = []  # the blocks and loops within functions, each before those that it holds
