"""The integer expressions of `#if` and `#line`.

glslang works them out in 32 bits, and so do we. It refuses a literal with `u`, and an expression that has one follows
the specification instead, which is C++: 64 bits, and unsigned wherever an operand is.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.limits import MAX_CONDITION_DEPTH
from glslcoop.base.source import Between, Token
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.spec import op
from glslcoop.spec.integers import on_numbers, wrap
from glslcoop.syntax import kinds
from glslcoop.syntax.expander import Expander

_LEVELS: Final = {
    kinds.LOGICAL_OR: 1,
    kinds.LOGICAL_AND: 2,
    kinds.BIT_OR: 3,
    kinds.BIT_XOR: 4,
    kinds.BIT_AND: 5,
    kinds.EQUALITY: 6,
    kinds.LESS: 7,
    kinds.GREATER: 7,
    kinds.OR_EQUAL: 7,
    kinds.SHIFT: 8,
    kinds.ADDITIVE: 9,
    kinds.MULTIPLICATIVE: 10,
}
_UNARY: Final = 11
_OPCODES: Final = {
    "+": op.IAdd,
    "-": op.ISub,
    "*": op.IMul,
    "/": op.SDiv,
    "%": op.SRem,
    "&": op.BitwiseAnd,
    "|": op.BitwiseOr,
    "^": op.BitwiseXor,
}


class Condition:
    """The operands of one directive. After its first mistake it has `failed`, and reports no more."""

    def __init__(self, words: list[Token], expander: Expander, es: bool) -> None:
        self.reporter: Reporter = expander.reporter
        self.es = es
        self.failed = False
        self.error_name = "directive" if words[1].text == "line" else "conditional"
        self.index = 0
        self.depth = 0
        self.bits = 32
        self.is_unsigned = False  # the value that was worked out last
        self.has_overflowed = False
        self.tokens = expander.expanded(self._answer_defined(words, expander))
        self.tokens.append(words[-1].with_kind(kinds.END))

    def peek(self) -> Token:
        return self.tokens[self.index]

    def value(self) -> int:
        return self._operators(1, True)

    def holds(self) -> bool:
        for token in self.tokens:
            if token.kind == kinds.NUMBER and token.text[-1] in "uU":
                self.bits = 64
        result = self.value() != 0
        self.finish()
        if self.has_overflowed and self.bits == 32 and not self.failed:
            self.index, self.bits = 0, 64
            if result != (self.value() != 0):
                message = (
                    f"this is {'true' if result else 'false'} only because it overflows 32 bits, as it does in glslc"
                )
                self.reporter.warning(Between(self.tokens[0], self.tokens[-1]), "compatibility", message)
        return result and not self.failed

    def finish(self) -> None:
        token = self.peek()
        if token.kind != kinds.END:
            self._fail(token, f"unexpected `{token.text}` in a preprocessor expression")

    def _answer_defined(self, words: list[Token], expander: Expander) -> list[Token]:
        tokens = []
        index = 2
        while index < len(words):
            token = words[index]
            index += 1
            if token.text == "defined":
                enclosed = index < len(words) and words[index].kind == kinds.LEFT_PAREN
                name = index + 1 if enclosed else index
                index += 3 if enclosed else 1
                if name >= len(words) or words[name].kind > kinds.LAST_WORD:
                    self._fail(token, "`defined` needs the name of a macro")
                    break
                if enclosed and (index > len(words) or words[index - 1].kind != kinds.RIGHT_PAREN):
                    self._fail(words[name], f"expected `)` after `{words[name].text}`")
                    break
                answer = "1" if expander.macros.has(words[name].text) else "0"
                token = Token(kinds.NUMBER, answer, token.file, token.offset)
            tokens.append(token)
        return tokens

    def _operators(self, lowest: int, live: bool) -> int:
        """Operands joined by operators of level `lowest` or above. What `&&` and `||` skip is not `live`."""
        self.depth += 1
        if self.depth > MAX_CONDITION_DEPTH:
            token = self.peek()
            message = f"the preprocessor expression is nested more than {MAX_CONDITION_DEPTH} deep"
            raise self.reporter.fatal(token, "limit", message)
        left = self._operand(live)
        while not self.failed:
            operator = self.peek()
            level = _LEVELS.get(operator.kind, 0)
            if level < lowest:
                break
            self.index += 1
            if operator.kind == kinds.LOGICAL_OR:
                left = self._truth(self._operators(level + 1, live and left == 0) != 0 or left != 0)
            elif operator.kind == kinds.LOGICAL_AND:
                left = self._truth(self._operators(level + 1, live and left != 0) != 0 and left != 0)
            else:
                was_unsigned = self.is_unsigned
                right = self._operators(level + 1, live)
                if operator.kind == kinds.SHIFT:
                    self.is_unsigned = was_unsigned
                    left = self._shifted(operator.text, left, right)
                elif right != 0 or operator.text not in "/%":
                    self.is_unsigned = self.is_unsigned or was_unsigned
                    left = self._applied(operator.text, self._wrap(left), self._wrap(right))
                elif live:
                    self._fail(operator, "division by zero in a preprocessor expression")
        self.depth -= 1
        return left

    def _operand(self, live: bool) -> int:
        token = self.peek()
        if token.kind == kinds.END:
            return self._fail(token, f"expected an expression after `{token.text}`")
        self.index += 1
        self.is_unsigned = False
        if token.kind == kinds.NUMBER:
            return self._number(token)
        if token.kind == kinds.LEFT_PAREN:
            value = self._operators(1, live)
            if self.peek().kind != kinds.RIGHT_PAREN:
                self.finish()
                return self._fail(token, "this `(` is never closed")
            self.index += 1
            return value
        if token.kind == kinds.NOT or token.kind == kinds.ADDITIVE:
            value = self._operators(_UNARY, live)
            if token.text == "!":
                return self._truth(value == 0)
            return self._wrap({"~": ~value, "-": -value, "+": value}[token.text])
        if token.kind > kinds.LAST_WORD:
            return self._fail(token, f"unexpected `{token.text}` in a preprocessor expression")
        if token.text == "defined":
            return self._fail(token, "`defined` cannot come from a macro")
        if self.es and live:
            return self._fail(token, f"`{token.text}` is not a macro, which GLSL ES does not take for 0")
        return 0

    def _number(self, token: Token) -> int:
        text = token.text
        if len(text) == 1:
            return ord(text[0]) - ord("0")
        digits = text[:-1] if text[-1] in "uU" else text
        self.is_unsigned = digits != text
        base = 8 if digits[0] == "0" else 10
        if digits[:2] in ("0x", "0X"):
            base, digits = 16, digits[2:]
        if not digits or digits.lower().strip("0123456789abcdef"[:base]):
            return self._fail(token, f"`{text}` is not an integer, which a preprocessor expression needs")
        value = int(digits, base)
        return self._fail(token, f"`{text}` does not fit 32 bits") if value >> 32 else self._wrap(value)

    def _truth(self, holds: bool) -> int:
        self.is_unsigned = False
        return int(holds)

    def _wrap(self, value: int) -> int:
        wrapped = wrap(value, self.bits, not self.is_unsigned)
        self.has_overflowed = self.has_overflowed or wrapped != value
        return wrapped

    def _shifted(self, operator: str, value: int, count: int) -> int:
        self.has_overflowed = self.has_overflowed or count >= self.bits
        count &= self.bits - 1
        return self._wrap(value << count if operator == "<<" else value >> count)

    def _applied(self, operator: str, left: int, right: int) -> int:
        if operator == "==" or operator == "!=":
            return self._truth((left == right) == (operator == "=="))
        if operator[0] == "<" or operator[0] == ">":
            if left == right:
                return self._truth(len(operator) == 2)
            return self._truth((left < right) == (operator[0] == "<"))
        return self._wrap(on_numbers(_OPCODES[operator], left, right, self.bits) or 0)

    def _fail(self, token: Token, message: str) -> int:
        if not self.failed and token.kind != kinds.BAD_EXPRESSION:
            self.reporter.error(token, self.error_name, message)
        self.failed = True
        return 0
