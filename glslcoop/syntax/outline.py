"""A file cut into directives and the code between them. It follows from the text alone, so it can be shared."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import SourceFile, Token
from glslcoop.syntax.lexer import Lexer
from glslcoop.syntax.macros import Macro
from glslcoop.syntax.tokens import Scan

CODE: Final = 0
IF: Final = 1  # `#ifdef` and `#ifndef` too
ELIF: Final = 2
ELSE: Final = 3
ENDIF: Final = 4
DEFINE: Final = 5
OTHER: Final = 6

_ROLES: Final = {"if": IF, "ifdef": IF, "ifndef": IF, "elif": ELIF, "else": ELSE, "endif": ENDIF, "define": DEFINE}


class Piece:
    """A directive from its `#`, or the code between two."""

    def __init__(self, lexer: Lexer, role: int, start: int, end: int) -> None:
        self.lexer = lexer
        self.role = role
        self.start = start
        self.end = end
        self.has_extra_hashes = False  # as in `##else`, which glslang obeys in a group that it skips
        self.next_branch = 0  # the index of the `#elif`, `#else` or `#endif` that ends this branch
        self.macro: Macro | None = None  # what a `#define` was found to mean, if it is free of mistakes
        self._scan: Scan | None = None
        self._tokens: list[Token] | None = None

    def scan(self) -> Scan:
        scan = self._scan
        if scan is None:
            scan = self._scan = self.lexer.scan(self.start, self.end)
        return scan

    def tokens(self) -> list[Token]:
        tokens = self._tokens
        if tokens is None:
            tokens = self._tokens = self.lexer.scan(self.start, self.end).tokens()
        return tokens


class Outline:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.lexer = Lexer(file)
        self.pieces: list[Piece] = []
        self.mistakes: list[tuple[Piece, str]] = []  # conditionals that do not pair up
        self._cut()
        self._pair()

    def _cut(self) -> None:
        code = self.lexer.code
        done = 0
        mark = code.find("#")
        while mark >= 0:
            line = code.rfind("\n", 0, mark) + 1
            end = code.find("\n", mark)
            if line == mark or not code[line:mark].strip(" \t\v\f"):
                self._add_code(done, line)
                self.pieces.append(self._directive(mark, end))
                done = end + 1
            mark = code.find("#", end)
        self._add_code(done, len(code))

    def _directive(self, mark: int, end: int) -> Piece:
        word = self.lexer.word_after(mark)
        if not word:
            rest = self.lexer.code[mark:end].lstrip("# \t")
            last = self.lexer.code.rfind("#", mark, end - len(rest))
            role = _ROLES.get(self.lexer.word_after(last), OTHER)
            if role <= ENDIF:
                piece = Piece(self.lexer, role, last, end)
                piece.has_extra_hashes = True
                return piece
        return Piece(self.lexer, _ROLES.get(word, OTHER), mark, end)

    def _add_code(self, start: int, end: int) -> None:
        if self.lexer.skip_space(start, end) < end:
            self.pieces.append(Piece(self.lexer, CODE, start, end))

    def _pair(self) -> None:
        branches: list[Piece] = []
        openers: list[Piece] = []
        for index, piece in enumerate(self.pieces):
            if piece.role == IF:
                branches.append(piece)
                openers.append(piece)
            elif ELIF <= piece.role <= ENDIF:
                if not branches:
                    self.mistakes.append((piece, "has no `#if`"))
                    return  # how the rest pairs up depends on where that was meant to be
                previous = branches.pop()
                previous.next_branch = index
                if piece.role == ENDIF:
                    openers.pop()
                    continue
                if previous.role == ELSE:
                    self.mistakes.append((piece, "comes after `#else`"))
                    return
                branches.append(piece)
        self.mistakes += [(piece, "has no `#endif`") for piece in openers]
