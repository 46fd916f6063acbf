"""The names of one compilation: where each is written, what it means, and where that is declared."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from glslcoop.base.source import SourceFile, Span, Token, written_last
from glslcoop.checker.context import BAD
from glslcoop.checker.state import Symbol
from glslcoop.editor.positions import as_written, is_written
from glslcoop.editor.workspace import Run
from glslcoop.ir.tree import Function
from glslcoop.ir.types import Member, Reference, Struct, Type, innermost
from glslcoop.syntax import kinds, nodes, outline
from glslcoop.syntax.lexer import spell
from glslcoop.syntax.macros import Macro

Key = tuple[str, int]  # a real path and an offset, which mean the same in every compilation


class Selection(NamedTuple):
    """A name after a dot that is no member of a struct: a swizzle, or one that is still being typed."""

    base: Type


class Mention(NamedTuple):
    token: Token
    meaning: object  # as in `Recorder.meanings`, or a `Member` or a `Selection`


class Index:
    def __init__(self, run: Run) -> None:
        assert run.reporter.recorder is not None
        self.run = run
        self.recorder = run.reporter.recorder
        self.rank = run.reporter.rank
        self.symbols: list[Symbol] = []  # in the order of their declarations
        self.macros: dict[str, Macro] = {}  # the last of each name
        self.bases: dict[Token, Type] = {}  # for each name after a dot
        self._meanings: dict[Token, list[object]] = {}
        self._paths: dict[SourceFile, str] = {}
        self._read_meanings()
        self._read_members()
        self._read_functions()
        self._read_directives()

    def _read_meanings(self) -> None:
        for token, meaning in self.recorder.meanings:
            if isinstance(meaning, Symbol) and meaning.token is token and token not in self._meanings:
                self.symbols.append(meaning)
            elif isinstance(meaning, Macro):
                self.macros[token.text] = meaning
            if meaning is not BAD:
                known = self._meanings.setdefault(token, [])
                if known and isinstance(known[-1], Symbol) and not isinstance(meaning, Symbol):
                    known.pop()  # a call has chosen among the name's functions
                known.append(meaning)

    def _read_members(self) -> None:
        for token, base in self.recorder.selections:
            assert isinstance(base, Type)
            self.bases[token] = base
            members = {member.name: member for member in members_of(base)}
            self._meanings.setdefault(token, []).append(members.get(token.text) or Selection(base))
        for symbol in self.symbols:
            type = symbol.type or (symbol.value.type if symbol.value is not None else None)
            if type is not None and symbol.member < 0:
                for member in members_of(innermost(type)):
                    self._meanings.setdefault(member.span.first, [member])

    def _read_functions(self) -> None:
        """A prototype means the definition whose parameters are spelt alike."""
        functions = [function for symbol in self.symbols for function in symbol.functions or []]
        by_token = {function.span.first: function for function in functions}
        written = [item for item in self.recorder.items if isinstance(item, nodes.Function)]
        by_spelling = {_spelling(item): by_token[item.name.first] for item in written if item.name.first in by_token}
        for item in written:
            if function := by_token.get(item.name.first) or by_spelling.get(_spelling(item)):
                self._meanings[item.name.first] = [function]

    def _read_directives(self) -> None:
        """The names that `#ifdef`, `defined` and `#undef` ask about are not expanded, so they are found by name."""
        for piece in dict.fromkeys(self.recorder.pieces):
            if isinstance(piece, outline.Piece) and piece.role != outline.CODE:
                for token in piece.tokens()[2:]:
                    if token.kind <= kinds.LAST_WORD and token.text in self.macros:
                        self._meanings.setdefault(token, [self.macros[token.text]])

    def mentions(self) -> Iterator[Mention]:
        for token, meanings in self._meanings.items():
            if is_written(token):
                for meaning in meanings:
                    yield Mention(token, meaning)

    def at(self, offset: int) -> list[Mention]:
        """In the file being looked at. A word of a macro's definition may have a meaning for each use of the macro."""
        file = self.run.file
        found = [
            Mention(token, meaning)
            for token, meanings in self._meanings.items()
            if token.offset <= offset <= token.offset + len(token.text) and token.file is file and is_written(token)
            for meaning in meanings
        ]
        return found or self._include_at(offset)

    def _include_at(self, offset: int) -> list[Mention]:
        """The name in `#include <a/b.glsl>` is several tokens."""
        file = self.run.file
        return [
            Mention(token, meaning)
            for token, meaning in self.recorder.meanings
            if isinstance(meaning, SourceFile) and token.file is file and token.offset <= offset
            if "\n" not in token.file.text[token.offset : offset]
        ]

    def key(self, token: Token) -> Key:
        if token.file not in self._paths:
            self._paths[token.file] = os.path.realpath(token.file.name)
        return self._paths[token.file], token.offset

    def visible(self, offset: int) -> dict[str, Symbol]:
        """The declarations that are in scope at a place in the file being looked at."""
        if self.run.file is None:
            return {symbol.token.text: symbol for symbol in self.symbols if symbol.depth == 0}
        place = self.rank(Token(kinds.END, "", self.run.file, offset))
        functions = [self._extent(item) for item in self.recorder.items if isinstance(item, nodes.Function)]
        inside = [extent for extent in functions if extent[0] <= place <= extent[1]]
        closed = [extent for extent in map(self._extent, self.recorder.scopes) if extent[1] < place] if inside else []
        closed = [extent for extent in closed if inside[0][0] <= extent[0]]
        found = {}
        for symbol in self.symbols:
            declared = self.rank(symbol.token)
            is_local_here = bool(inside) and inside[0][0] <= declared
            if declared < place and (symbol.depth == 0 or is_local_here):
                if not any(start <= declared <= end for start, end in closed):
                    found[symbol.token.text] = symbol
        return found

    def _extent(self, span: Span) -> tuple[list[int], list[int]]:
        return self.rank(span.first), self.rank(written_last(span.last))


def declarations(meaning: object) -> list[Token]:
    """Where a meaning is declared: nowhere if it is built in, and several times for a name that has overloads."""
    if isinstance(meaning, Symbol):
        tokens = [function.span.first for function in meaning.functions or []] or [meaning.token]
    elif isinstance(meaning, Function | Member):
        tokens = [meaning.span.first]
    elif isinstance(meaning, Macro):
        tokens = [meaning.name]
    elif isinstance(meaning, SourceFile):
        return [Token(kinds.END, "", meaning, 0)]
    else:
        return []
    return [as_written(token) for token in tokens]


def members_of(type: Type) -> list[Member]:
    block = type.block if isinstance(type, Reference) else type
    return [member for member in block.members if member.name] if isinstance(block, Struct) else []


def _spelling(function: nodes.Function) -> tuple[str, ...]:
    return (function.name.text, *[spell([each.type.first, each.type.last]) for each in function.params])
