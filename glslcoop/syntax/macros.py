"""Macros: what a `#define` means, and the expansion of their uses."""

from __future__ import annotations

from glslcoop.base.hints import Final, i64
from glslcoop.base.limits import MAX_MACRO_ARGUMENT_DEPTH, MAX_MACRO_DEPTH, MAX_MACRO_TOKENS, MAX_TOKEN_LENGTH
from glslcoop.base.source import Expansion, SourceFile, Span, Token, written_first, written_last
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.syntax import kinds
from glslcoop.syntax.lexer import Lexer, kind_of, spell

NOWHERE: Final = SourceFile("<built-in>", "")


class Unscanned:
    """The text of a macro's body. A header defines many more macros than a shader uses."""

    def __init__(self, lexer: Lexer, start: int, end: int) -> None:
        self.lexer = lexer
        self.start = start
        self.end = end


class Macro:
    """Compilations share macros, so what one means never changes."""

    def __init__(self, name: Token, parameters: list[str] | None, body: list[Token] | Unscanned) -> None:
        self.name = name
        self.parameters = parameters
        self._body = body
        self._slots: list[int] | None = None

    @property
    def body(self) -> list[Token]:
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
            if self.parameters or any(token.kind == kinds.PASTE for token in self.body):
                numbers = {parameter: number for number, parameter in enumerate(self.parameters or [])}
                slots = [numbers.get(token.text, -1) for token in self.body]
            self._slots = slots
        return slots

    def same_as(self, other: Macro) -> bool:
        return self.parameters == other.parameters and spell(self.body) == spell(other.body)


def number_macro(value: int) -> Macro:
    token = Token(kinds.NUMBER, str(value), NOWHERE, 0)
    return Macro(token, None, [token])


LINE: Final = number_macro(0)  # these two have their value worked out at each use
FILE: Final = number_macro(0)


def read_definition(words: list[Token], body: Unscanned, reporter: Reporter) -> Macro | None:
    """The macro of `# define name` or `# define name ( ... )`, or nothing after an error."""
    name = words[2]
    parameters: list[str] | None = None
    if len(words) > 3:
        parameters = []
        if not _read_parameters(words, parameters, reporter):
            return None
    macro = Macro(name, parameters, body)
    if body.lexer.code.find("##", body.start, body.end) >= 0:
        for token in macro.body[:1] + macro.body[-1:]:
            if token.kind == kinds.PASTE:
                reporter.error(Span(token, token), "macro-definition", "`##` needs a token on each side")
                return None
    return macro


def _read_parameters(words: list[Token], parameters: list[str], reporter: Reporter) -> bool:
    """False after an error."""
    message = "expected `)` to close the macro's parameters"
    token = words[3]
    seen: set[str] = set()
    for index in range(4, len(words)):
        token = words[index]
        if token.kind == kinds.RIGHT_PAREN and (index % 2 or not parameters):
            return True
        if index % 2:
            if token.kind == kinds.COMMA:
                continue
            message = "expected `,` or `)` after the macro's parameter"
        elif token.kind == kinds.DOT:
            message = "GLSL has no macros with a variable number of arguments"
        elif token.kind > kinds.LAST_WORD:
            message = f"expected a parameter name, found `{token.text}`"
        elif token.text in seen:
            message = f"the macro already has a parameter `{token.text}`"
        else:
            parameters.append(token.text)
            seen.add(token.text)
            continue
        break
    reporter.error(Span(token, token), "macro-definition", message)
    return False


class Frame:
    """Tokens that are being scanned for macros: the input, or above it the replacement of the macro `name`."""

    def __init__(self, tokens: list[Token], name: str) -> None:
        self.tokens = tokens
        self.name = name
        self.index: i64 = 0


class Expander:
    """The macros of one compilation. Expansion follows C: no macro is replaced within its own replacement."""

    def __init__(self, macros: dict[str, Macro], reporter: Reporter) -> None:
        self.macros = macros
        self.reporter = reporter
        self.active: set[str] = set()  # the macros whose replacements are being scanned
        self.spent: set[Token] = set()  # names met while their macro was active, which stay as they are for good
        self.copied = 0
        self.argument_depth = 0

    def expand(self, tokens: list[Token], out: list[Token]) -> None:
        frames = [Frame(tokens, "")]
        while frames:
            frame = frames[-1]
            tokens, start = frame.tokens, frame.index
            end = self._next_macro(tokens, start)
            if start < end:
                out.extend(tokens if end - start == len(tokens) else tokens[start:end])
            if end < len(tokens):
                frame.index = end + 1
                self._use(tokens[end], frames, out)
            else:
                self.active.discard(frames.pop().name)

    def _next_macro(self, tokens: list[Token], index: i64) -> i64:
        """Where the next name of a macro is, or else the end."""
        macros = self.macros
        while index < len(tokens):
            token = tokens[index]
            if token.kind <= kinds.LAST_WORD and token.text in macros:
                break
            index += 1
        return index

    def _use(self, name: Token, frames: list[Frame], out: list[Token]) -> None:
        macro = self.macros[name.text]
        if name.text in self.active or name in self.spent:
            out.append(self._spend(name))
            return
        use = Expansion(name, macro.name.file)
        arguments: list[list[Token]] = []
        if macro is LINE or macro is FILE:
            out.append(self._place(macro, use))
            return
        if macro.parameters is not None:
            if not self._at_parenthesis(frames):
                out.append(name)
                return
            if not self._collect(use, frames, arguments) or not self._fits(macro, use, arguments):
                out.append(name.with_kind(kinds.BAD_EXPRESSION))
                return
        self.reporter.record(name, macro)
        replacement = self._replace(macro, use, arguments)
        if len(frames) > MAX_MACRO_DEPTH:
            raise self.reporter.fatal(use, "limit", f"macros are nested more than {MAX_MACRO_DEPTH:,} deep")
        frames.append(Frame(replacement, name.text))
        self.active.add(name.text)

    def _spend(self, name: Token) -> Token:
        copy = name.with_kind(name.kind)
        self.spent.add(copy)
        return copy

    def _place(self, macro: Macro, use: Expansion) -> Token:
        file, line, _ = self.reporter.sources.locate(use.first)
        if macro is LINE:
            return Token(kinds.NUMBER, str(line), use, 0)
        number = file if file.isdigit() else "0"  # only `#line` numbers a file
        return Token(kinds.NUMBER, number, use, 0)

    def _unfinished(self, frames: list[Frame]) -> Frame | None:
        """The frame that has the next token, once those without one have ended."""
        frame = frames[-1]
        while frame.index == len(frame.tokens):
            if len(frames) == 1:
                return None
            self.active.discard(frames.pop().name)
            frame = frames[-1]
        return frame

    def _at_parenthesis(self, frames: list[Frame]) -> bool:
        frame = self._unfinished(frames)
        return frame is not None and frame.tokens[frame.index].kind == kinds.LEFT_PAREN

    def _collect(self, use: Expansion, frames: list[Frame], arguments: list[list[Token]]) -> bool:
        """Read from `(` to its `)`."""
        depth = 0
        argument: list[Token] = []
        while (frame := self._unfinished(frames)) is not None:
            token = frame.tokens[frame.index]
            frame.index += 1
            if token.kind == kinds.LEFT_PAREN:
                depth += 1
                if depth == 1:
                    continue
            elif depth == 1 and (token.kind == kinds.COMMA or token.kind == kinds.RIGHT_PAREN):
                arguments.append(argument)
                argument = []
                if token.kind == kinds.COMMA:
                    continue
                use.last = token
                return True
            elif token.kind == kinds.RIGHT_PAREN:
                depth -= 1
            elif frame.name and token.text in self.active:
                token = self._spend(token)
            argument.append(token)
        message = f"the arguments of the macro `{use.first.text}` have no closing `)`"
        report = self.reporter.error(use, "macro-call", message)
        report.help("they must end before the next directive")
        return False

    def _fits(self, macro: Macro, use: Expansion, arguments: list[list[Token]]) -> bool:
        wanted = len(macro.parameters or ())
        given = 0 if not wanted and len(arguments) == 1 and not arguments[0] else len(arguments)
        if given != wanted:
            message = (
                f"the macro `{use.first.text}` takes {wanted} argument{'' if wanted == 1 else 's'}, but got {given}"
            )
            self.reporter.error(use, "macro-call", message).note(Span(macro.name, macro.name), "it is defined here")
        return given == wanted

    def _replace(self, macro: Macro, use: Expansion, arguments: list[list[Token]]) -> list[Token]:
        """The body with the arguments put in, ready to be scanned again."""
        body, slots = macro.body, macro.slots
        self._charge(len(body) + 1, use)
        if not slots:
            return [Token(token.kind, token.text, use, token.offset) for token in body]
        expanded: dict[int, list[Token]] = {}
        out: list[Token] = []
        operand = 0  # where in `out` the left side of a `##` starts
        for index, token in enumerate(body):
            slot = slots[index]
            before = body[index - 1].kind if index else kinds.END
            if token.kind == kinds.PASTE or (before == kinds.HASH and slot >= 0):
                continue
            start = len(out)
            if token.kind == kinds.HASH and index + 1 < len(body) and slots[index + 1] >= 0:
                text = _quoted(spell(arguments[slots[index + 1]]))
                self._charge(len(text), use)
                out.append(Token(kinds.STRING, text, use, token.offset))
            elif slot < 0:
                out.append(Token(token.kind, token.text, use, token.offset))
            else:
                argument = arguments[slot]
                if before != kinds.PASTE and (index + 1 == len(body) or body[index + 1].kind != kinds.PASTE):
                    if slot not in expanded:
                        expanded[slot] = self._expand_argument(argument, use)
                    argument = expanded[slot]
                self._charge(len(argument), use)
                out.extend(argument)
            if before != kinds.PASTE:
                operand = start
            elif operand < start < len(out):
                out[start - 1] = self._paste(out[start - 1], out.pop(start), body[index - 1], use)
        return out

    def _expand_argument(self, argument: list[Token], use: Expansion) -> list[Token]:
        self.argument_depth += 1
        if self.argument_depth > MAX_MACRO_ARGUMENT_DEPTH:
            raise self.reporter.fatal(use, "limit", f"macro calls are nested more than {MAX_MACRO_ARGUMENT_DEPTH} deep")
        self._charge(len(argument), use)
        out: list[Token] = []
        self.expand(argument, out)
        self.argument_depth -= 1
        return out

    def _paste(self, left: Token, right: Token, operator: Token, use: Expansion) -> Token:
        text = left.text + right.text
        at = Token(kinds.BAD_EXPRESSION, text, use, operator.offset)
        if len(text) > MAX_TOKEN_LENGTH:
            message = f"`##` makes a token of more than {MAX_TOKEN_LENGTH} characters"
            raise self.reporter.fatal(Span(at, at), "limit", message)
        at.kind = kind_of(text)
        if at.kind == kinds.INVALID:
            message = f"`##` joins `{left.text}` and `{right.text}`, which make no one token"
            self.reporter.error(Span(at, at), "macro-call", message)
            at.kind = kinds.BAD_EXPRESSION
        return at

    def _charge(self, count: int, use: Expansion) -> None:
        self.copied += count
        if self.copied > MAX_MACRO_TOKENS:
            written = Span(written_first(use.first), written_last(use.last))
            raise self.reporter.fatal(written, "limit", f"macros expand to more than {MAX_MACRO_TOKENS:,} tokens")


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
