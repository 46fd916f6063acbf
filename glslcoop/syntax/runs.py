"""What a chunk of text came to under some macros. Under the same ones it need not be worked out again."""

# acyclic
from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.memo import MEMO
from glslcoop.base.source import Token
from glslcoop.syntax import kinds
from glslcoop.syntax.macros import Macro

_MOST_RUNS: Final = 4  # for one chunk
_BYTES_PER_TOKEN: Final = 64


class Part:
    """Tokens up to a `;` or `}` outside braces, or else up to the end of their run."""

    def __init__(self, tokens: list[Token], is_closed: bool, depth_before: int, depth: int) -> None:
        self.tokens = tokens
        self.length = len(tokens)
        self.text = "\n" + "\n".join([token.text for token in tokens])  # as a key of the memo, unlike any chunk's
        self.is_closed = is_closed
        self.depth_before = depth_before  # of braces
        self.depth = depth
        self.declaration: object = None  # if it is a whole one: see `declarations.py`


class Run:
    """The tokens of a piece of code with its macros expanded, or the truth of a condition.

    Runs have left the processor's cache when they are wanted again, so they are made of few objects.
    """

    def __init__(self, tokens: list[Token], holds: bool) -> None:
        self.tokens = tokens
        self.length = len(tokens)
        self.holds = holds
        self.copied = 0  # by its macros, which counts towards a limit
        self.words: tuple[str, ...] = ()  # that the preprocessor looked at. The first ones were these macros:
        self.macros: tuple[Macro, ...] = ()
        self.is_held = False  # by the effect of a header too
        self._parts: tuple[Part, ...] = ()

    def depend_on(self, scanned: list[Token], macros: dict[str, Macro]) -> None:
        """Any word could have been a macro, or another one."""
        words = {token.text: None for token in scanned if token.kind <= kinds.LAST_WORD}
        defined = [word for word in words if word in macros]
        self.macros = tuple([macros[word] for word in defined])
        self.words = tuple(defined + [word for word in words if word not in macros])

    def fits(self, macros: dict[str, Macro]) -> bool:
        words, defined = self.words, self.macros
        for index in range(len(defined)):
            if macros.get(words[index]) is not defined[index]:
                return False
        for index in range(len(defined), len(words)):
            if words[index] in macros:
                return False
        return True

    def parts(self, depth: int) -> tuple[Part, ...]:
        """For a run that starts within `depth` braces."""
        parts = self._parts
        if not parts or parts[0].depth_before != depth:
            parts = self._parts = tuple(_cut(self.tokens, depth))
        return parts


def _cut(tokens: list[Token], depth: int) -> list[Part]:
    parts = []
    start, depth_before = 0, depth
    for index, token in enumerate(tokens):
        kind = token.kind
        if kind == kinds.LEFT_BRACE:
            depth += 1
        elif kind == kinds.RIGHT_BRACE:
            depth -= 1
        elif kind != kinds.SEMICOLON:
            continue
        # A `;` that follows a `}` stays with it, which makes a struct one part.
        if depth == 0 and (index + 1 == len(tokens) or tokens[index + 1].kind != kinds.SEMICOLON):
            parts.append(Part(tokens[start : index + 1], True, depth_before, 0))
            start, depth_before = index + 1, 0
    if start < len(tokens):
        parts.append(Part(tokens[start:], False, depth_before, depth))
    return parts


def remembered(run: Run, earlier: tuple[Run, ...]) -> tuple[Run, ...]:
    """The runs to keep for a chunk."""
    dropped = earlier[-1].length if len(earlier) == _MOST_RUNS and not earlier[-1].is_held else 0
    MEMO.charge((run.length - dropped) * _BYTES_PER_TOKEN)
    return (run, *earlier[: _MOST_RUNS - 1])
