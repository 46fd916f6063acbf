"""Numbers and strings as they are spelt."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.checker.builtin_types import require_arithmetic, require_type
from glslcoop.checker.context import BAD, Context
from glslcoop.ir.folding import boolean, integer, real
from glslcoop.ir.tree import Expr
from glslcoop.ir.types import (
    DOUBLE,
    E2M1,
    E2M3,
    E3M2,
    FLOAT,
    HALF,
    INT,
    INT16,
    INT64,
    MXINT8,
    UE8M0,
    UINT,
    UINT16,
    UINT64,
)
from glslcoop.syntax import nodes

_INTEGER_SUFFIXES: Final = {"": INT, "u": UINT, "l": INT64, "ul": UINT64, "s": INT16, "us": UINT16}
_FLOAT_SUFFIXES: Final = {"": FLOAT, "f": FLOAT, "lf": DOUBLE, "hf": HALF}
_MICROSCALING_SUFFIXES: Final = {"e2m1": E2M1, "e2m3": E2M3, "e3m2": E3M2, "ue8m0": UE8M0, "mxint8": MXINT8}
_MOST_REMEMBERED: Final = 2048  # in a larger table, looking a number up is slower than reading it
_ESCAPES: Final = dict(zip("abfnrtv?'\"", "\a\b\f\n\r\t\v?'\"", strict=True))


def literal(c: Context, node: nodes.Literal) -> Expr:
    text = node.text
    value = c.meanings.literals.get(text)
    if value is None:
        value = _parsed(c, node, text)
        if value is not BAD:
            if value.type.bits != 32:
                require_type(c, value.type, node, "this literal")
                require_arithmetic(c, value.type, node, "a literal of type")
            if len(c.meanings.literals) == _MOST_REMEMBERED:
                c.meanings.literals.clear()
            c.meanings.literals[text] = value
    return value


def _parsed(c: Context, span: Span, text: str) -> Expr:
    if text in ("true", "false"):
        return boolean(text == "true")
    if text.startswith('"'):
        return c.error(span, "literal", "a string is not allowed here")
    if text.isdigit() and len(text) < 10 and text[0] != "0":  # as most are
        return integer(INT, int(text))
    lower = text.lower()
    hexadecimal = lower.startswith("0x")
    try:
        if "_" in text or not text.isascii():
            raise ValueError(text)
        if not hexadecimal and ("." in lower or "e" in lower):
            digits, _, format = lower.partition("f")
            if format and ("." in digits or "e" in digits):
                return real(_MICROSCALING_SUFFIXES[format], float(digits))
            digits = lower.rstrip("flh")
            return real(_FLOAT_SUFFIXES[lower[len(digits) :]], float(digits))
        digits = lower.rstrip("uls")
        type = _INTEGER_SUFFIXES[lower[len(digits) :]]
        if not hexadecimal and not digits.isdigit():
            raise ValueError(text)
        is_octal = digits.startswith("0") and not hexadecimal
        value = int(digits, 8 if is_octal else 0)
    except (ValueError, KeyError):
        advice = f"write `{text[:-1]}.0`" if lower[:-1].isdigit() and lower.endswith("f") else ""
        return c.error(span, "literal", f"`{text}` is not a valid number", advice)
    if value >> type.bits:
        advice = "the suffixes `l` and `ul` make a 64-bit integer" if type.bits == 32 and not value >> 64 else ""
        return c.error(span, "literal", f"`{text}` does not fit in {type.bits} bits", advice)
    return integer(type, value)


def string(c: Context, node: nodes.Expr) -> str | None:
    """The text of a string literal, with its escapes resolved. None for any other expression."""
    if not isinstance(node, nodes.Literal) or not node.text.startswith('"'):
        return None
    parts: list[str] = []
    for run in node.text[1:-1].split("\\\\"):
        first, *escaped = run.split("\\")
        parts += ["\\", first, *[_unescaped(c, text, node) for text in escaped]]
    return "".join(parts[1:])


def _unescaped(c: Context, text: str, span: Span) -> str:
    """`text` follows a backslash."""
    if text[:1] in _ESCAPES:
        return _ESCAPES[text[0]] + text[1:]
    if text.startswith("x"):
        rest = text[1:].lstrip("0123456789abcdefABCDEF")
        code = int("0" + text[1 : len(text) - len(rest)], 16)
    else:
        rest = text[:3].lstrip("01234567") + text[3:]
        code = int("0" + text[: len(text) - len(rest)], 8)
    if not 0 < code < 128:  # a zero would end the string in SPIR-V
        c.error(span, "literal", f"`\\{text[: max(len(text) - len(rest), 1)]}` is not an escape for an ASCII character")
    return chr(code & 127) + rest
