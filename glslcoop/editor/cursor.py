"""What surrounds the cursor in text that is still being typed, and so may not parse."""

from __future__ import annotations

import re
from dataclasses import dataclass

from glslcoop.base.source import SourceFile, Token
from glslcoop.syntax import kinds
from glslcoop.syntax.lexer import Lexer

WORD = re.compile(r"\w*", re.ASCII)
ENDS_STATEMENT = (kinds.SEMICOLON, kinds.LEFT_BRACE, kinds.RIGHT_BRACE)


@dataclass
class OpenBracket:
    kind: int
    before: Token | None  # the callee, for the parenthesis of a call
    first: Token | None = None  # within it
    commas: int = 0


class Cursor:
    def __init__(self, file: SourceFile, offset: int) -> None:
        self.file = file
        self.offset = offset
        self.line = file.text[file.text.rfind("\n", 0, offset) + 1 : offset]  # up to the cursor
        self.word = _word(self.line[::-1], 0)[::-1]  # the part of it that is before the cursor
        self.start = offset - len(self.word)
        self.end = offset + len(_word(file.text, offset))
        lexer = Lexer(SourceFile(file.name, file.text[: self.start] + "x"))
        self.is_in_comment = not lexer.code.endswith("x\n")
        self.tokens = lexer.scan(0, len(lexer.code)).tokens()[:-1]  # before the word

    def follows(self, kind: int) -> bool:
        return bool(self.tokens) and self.tokens[-1].kind == kind

    def call(self) -> OpenBracket | None:
        """The innermost open parenthesis that follows a word."""
        brackets: list[OpenBracket] = []
        before: Token | None = None
        for token in self.tokens:
            kind = token.kind
            if brackets and brackets[-1].first is None:
                brackets[-1].first = token
            if kind in (kinds.LEFT_PAREN, kinds.LEFT_BRACKET):
                brackets.append(OpenBracket(kind, before))
            elif kind == kinds.LESS and before is not None and before.kind == kinds.FAMILY:
                brackets.append(OpenBracket(kind, before))
            elif kind in ENDS_STATEMENT:
                brackets.clear()
            elif brackets and kind == kinds.COMMA:
                brackets[-1].commas += 1
            elif brackets and kind in (kinds.RIGHT_PAREN, kinds.RIGHT_BRACKET):
                brackets.pop()
            elif brackets and kind == kinds.GREATER and brackets[-1].kind == kinds.LESS:
                brackets.pop()
            before = token
        for bracket in reversed(brackets):
            if bracket.kind == kinds.LEFT_PAREN and bracket.before and bracket.before.kind <= kinds.LAYOUT:
                return bracket
        return None

    def text_with(self, word: str) -> str:
        """The file's text with `word` in place of the word at the cursor."""
        return self.file.text[: self.start] + word + self.file.text[self.end :]


def _word(text: str, start: int) -> str:
    found = WORD.match(text, start)
    return found[0] if found else ""
