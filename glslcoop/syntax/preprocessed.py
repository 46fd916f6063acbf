"""What the preprocessor gives: tokens and the directives that it keeps, and their text for `-E`."""

from __future__ import annotations

from glslcoop.base.source import SourceFile, Span, Token, written_first
from glslcoop.syntax import kinds
from glslcoop.syntax.lexer import adjacent, spell
from glslcoop.syntax.nodes import Directive
from glslcoop.syntax.tokens import Stream


class Preprocessed:
    def __init__(self, start: Span) -> None:
        self.start = start  # the `#version` line, or else the file's first character
        self.version = 460
        self.es = False
        self.overridden = ""  # what `#version` says, where the options say otherwise
        self.stream = Stream()  # its last token is of kind `END`
        self.directives: list[Directive] = []
        self.positions: list[int] = []  # for each directive, how many tokens come before it


def preprocessed_text(result: Preprocessed) -> str:
    """Text that means the same without macros or includes, with its lines broken and indented as they were."""
    parts = ["#version " + (result.overridden or f"{result.version}{' es' if result.es else ''}")]
    tokens = result.stream.tokens()
    waiting = 0
    line: tuple[SourceFile, int] | None = None
    for index, token in enumerate(tokens):
        while waiting < len(result.positions) and result.positions[waiting] == index:
            directive = result.directives[waiting]
            words = directive.words
            operands = f"{words[0].text} : {words[1].text}" if directive.first.text == "extension" else spell(words)
            parts.append(f"\n#{directive.first.text} {operands}")
            waiting += 1
            line = None
        if token.kind == kinds.END:
            break
        written = written_first(token)
        number = written.file.line_at(written.offset)
        if line is None or line[0] is not written.file or line[1] < number:
            line = written.file, number
            text = written.file.line_text(number)
            parts.append("\n" + text[: len(text) - len(text.lstrip(" \t"))])
        elif _needs_space(tokens[index - 1], token):
            parts.append(" ")
        parts.append(token.text)
    return "".join(parts) + "\n"


def _needs_space(left: Token, right: Token) -> bool:
    if left.origin is right.origin and adjacent(left, right):
        return False
    return left.text not in "([" and right.text not in ")],;"
