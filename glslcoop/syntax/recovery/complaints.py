"""The wording of the syntax errors that no well-known mistake explains."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.limits import MAX_TOKEN_LENGTH
from glslcoop.base.source import Token
from glslcoop.syntax import kinds
from glslcoop.syntax.automaton import Stack

_ENDINGS: Final = (kinds.COMMA, kinds.SEMICOLON, kinds.COLON, kinds.RIGHT_PAREN, kinds.RIGHT_BRACKET, kinds.RIGHT_BRACE)
_OPENINGS: Final = (kinds.LEFT_PAREN, kinds.LEFT_BRACE, kinds.LEFT_BRACKET, kinds.WHILE)

# For habits from C, HLSL and CUDA.
ADVICE: Final = {
    "half": "the 16-bit float is `float16_t`",
    "long": "the 64-bit integer is `int64_t`",
    "short": "the 16-bit integer is `int16_t`",
    "unsigned": "the unsigned integer is `uint`",
    "typedef": "name a type with `#define`",
    "enum": "declare `const int` values",
    "static": "remove it",
    "inline": "remove it",
}


def complaint(stack: Stack, previous: Token, token: Token) -> str:
    """Why `token` cannot follow `previous`, which left the parser at `stack`."""
    if token.kind == kinds.INVALID or token.kind == kinds.HASH or token.kind == kinds.PASTE:
        return _not_a_token(token.text)
    if token.kind == kinds.RESERVED:
        return f"`{token.text}` is a reserved word"
    if token.kind == kinds.ELSE and stack.takes(kinds.BAD_STATEMENT):
        return "this `else` has no `if`"
    if token.kind == kinds.LESS and previous.kind == kinds.NAME and stack.takes(kinds.NAME):
        return f"`{previous.text}` takes no arguments in `<>`"
    found = "the end of the file" if token.kind == kinds.END else f"`{token.text}`"
    return f"expected {_expected(stack)}, found {found}"


def _not_a_token(text: str) -> str:
    if text[0] == '"':
        return "this string is never closed"
    if text[0] == "#":
        return f"unexpected `{text}`: a directive must start its line"
    if text[0] == "\ufffd":
        return "these bytes are not UTF-8, and only comments may hold such text"
    if not text.isascii():
        return f"unexpected character `{text[0]}` (U+{ord(text[0]):04X}): only comments may go beyond ASCII"
    if len(text) > MAX_TOKEN_LENGTH:
        return f"a name or number can have at most {MAX_TOKEN_LENGTH} characters"
    return f"unexpected character `{text}`"


def _expected(stack: Stack) -> str:
    if stack.takes(kinds.RETURN):
        return "a statement"
    if stack.takes(kinds.BAD_STATEMENT):
        return "a declaration"
    if stack.takes(kinds.NUMBER):
        return "an expression"
    if stack.takes(kinds.STRUCT):
        return "a type"
    if stack.takes(kinds.PRECISION_QUALIFIER):
        return "`highp`, `mediump` or `lowp`"
    endings = [kind for kind in _ENDINGS if stack.takes(kind)]
    if stack.takes(kinds.NAME) and not stack.takes(kinds.ADDITIVE):
        return "a name"
    if stack.takes(kinds.ADDITIVE) and stack.takes(kinds.COMMA) and len(endings) == 1:
        endings.append(kinds.GREATER)  # the arguments of a type
    choices = [f"`{kinds.SPELLINGS[kind]}`" for kind in endings or [kind for kind in _OPENINGS if stack.takes(kind)]]
    if len(choices) < 2:
        return choices[0] if choices else "`=`"
    return f"{', '.join(choices[:-1])} or {choices[-1]}"
