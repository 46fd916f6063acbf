"""What a `#define` means."""

from __future__ import annotations

from librt.strings import BytesWriter, write_i64_le

from glslcoop.base.hints import Final, i64
from glslcoop.base.source import Token
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.syntax import kinds
from glslcoop.syntax.lexer import Lexer, spell
from glslcoop.syntax.tokens import NOWHERE, Scan, pack


class Unscanned:
    """The text of a macro's body. A header defines many more macros than a shader uses."""

    def __init__(self, lexer: Lexer, start: int, end: int) -> None:
        self.lexer = lexer
        self.start = start
        self.end = end


class Macro:
    """Compilations share macros, so what one means never changes."""

    def __init__(self, name: Token, parameters: list[str] | None, body: Scan | Unscanned) -> None:
        self.name = name
        self.parameters = parameters
        self._body = body
        self._slots: list[int] | None = None

    @property
    def body(self) -> Scan:
        body = self._body
        if isinstance(body, Unscanned):
            body = self._body = body.lexer.scan(body.start, body.end)
        return body

    @property
    def slots(self) -> list[int]:
        """The parameter that each token of the body names, or -1. Empty if the body is just copied."""
        slots = self._slots
        if slots is None:
            slots = []
            if self.parameters or "##" in self.body.texts:
                numbers = {parameter: number for number, parameter in enumerate(self.parameters or [])}
                slots = [numbers.get(text, -1) for text in self.body.texts]
            self._slots = slots
        return slots

    def same_as(self, other: Macro) -> bool:
        return self.parameters == other.parameters and spell(self.body.tokens()) == spell(other.body.tokens())


def token_macro(token: Token) -> Macro:
    """One that is defined where its only token stands."""
    data = BytesWriter()
    write_i64_le(data, pack(i64(token.kind), 0, i64(token.offset)))
    return Macro(token, None, Scan(token.file, data.getvalue(), [token.text]))


def number_macro(value: int) -> Macro:
    return token_macro(Token(kinds.NUMBER, str(value), NOWHERE, 0))


LINE: Final = number_macro(0)  # these two have their value worked out at each use
FILE: Final = number_macro(0)


def read_definition(name: Token, head: Scan, body: Unscanned, reporter: Reporter) -> Macro | None:
    """The macro whose `head` is `# define name` or `# define name ( ... )`, or nothing after an error."""
    parameters: list[str] | None = None
    if len(head.texts) > 3:
        parameters = []
        if not _read_parameters(head, parameters, reporter):
            return None
    macro = Macro(name, parameters, body)
    if body.lexer.code.find("##", body.start, body.end) >= 0:
        for index in (0, len(macro.body.texts) - 1):
            if macro.body.kind(index) == kinds.PASTE:
                reporter.error(macro.body.token(index), "macro-definition", "`##` needs a token on each side")
                return None
    return macro


def _read_parameters(head: Scan, parameters: list[str], reporter: Reporter) -> bool:
    """False after an error."""
    message = "expected `)` to close the macro's parameters"
    seen: set[str] = set()
    index: i64 = 3
    while index + 1 < len(head.texts):
        index += 1
        kind, text = head.kind(index), head.texts[index]
        if kind == kinds.RIGHT_PAREN and (index % 2 or not parameters):
            return True
        if index % 2:
            if kind == kinds.COMMA:
                continue
            message = "expected `,` or `)` after the macro's parameter"
        elif kind == kinds.DOT:
            message = "GLSL has no macros with a variable number of arguments"
        elif kind > kinds.LAST_WORD:
            message = f"expected a parameter name, found `{text}`"
        elif text in seen:
            message = f"the macro already has a parameter `{text}`"
        else:
            parameters.append(text)
            seen.add(text)
            continue
        break
    reporter.error(head.token(index), "macro-definition", message)
    return False
