"""What broken text may have meant, and so which later errors it can explain."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Token
from glslcoop.diagnostics.reporter import Damage
from glslcoop.syntax import kinds
from glslcoop.syntax.lexer import adjacent

_BRANCHES: Final = ("if", "ifdef", "ifndef", "elif", "else", "endif")


def spoil(damage: Damage, tokens: list[Token]) -> None:
    """Adds what is lost with these tokens."""
    for index, token in enumerate(tokens):
        if token.kind <= kinds.LAST_WORD:
            damage.mentioned.add(token.text)
        follows_hash = index > 0 and tokens[index - 1].kind == kinds.HASH
        if token.text == "include" or (follows_hash and token.text in _BRANCHES):
            damage.loses_text = True


def of_directive(words: list[Token]) -> Damage:
    """A directive with an error may have been any other."""
    damage = Damage()
    spoil(damage, words)
    damage.loses_name = True
    damage.loses_text |= any(word.kind == kinds.STRING for word in words)
    for index in range(1, len(words) - 1):
        if words[index + 1].kind == kinds.LEFT_PAREN and adjacent(words[index], words[index + 1]):
            damage.lost_macro = words[index].text
            break
    return damage
