"""The expansion of macros. It follows C: no macro is replaced within its own replacement."""

from __future__ import annotations

from librt.strings import BytesWriter, read_i64_le, write_i64_le

from glslcoop.base.hints import Final, i64
from glslcoop.base.limits import MAX_MACRO_ARGUMENT_DEPTH, MAX_MACRO_DEPTH, MAX_MACRO_TOKENS, MAX_TOKEN_LENGTH
from glslcoop.base.source import Between, Expansion, Token, written_first, written_last
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.syntax import kinds
from glslcoop.syntax.lexer import kind_of, spell
from glslcoop.syntax.macros import FILE, LINE, Macro
from glslcoop.syntax.tokens import KIND, SIZE, SPENT, Scan, Stream, from_origin, scan_of, with_kind

_NO_TOKEN: Final = -1
_MIXED: Final = -1  # in place of a frame's origin, where each of its tokens has its own
_NO_SHAPES: Final = bytes(128 * 32)
_NO_ARGUMENTS: Final[list[bytes]] = []


def _shape(name: str) -> i64:
    return ((i64(ord(name[0])) & 127) << 5) | (i64(len(name)) & 31)


class MacroTable:
    """The macros by name. Most words are none, which their first letter and length show without a look-up."""

    def __init__(self) -> None:
        self.named: dict[str, Macro] = {}
        self._shapes = BytesWriter()  # 1 where a macro has, or once had, this shape
        self._shapes.write(_NO_SHAPES)

    def start_with(self, other: MacroTable) -> None:
        self.named.update(other.named)
        self._shapes.truncate(0)
        self._shapes.write(other._shapes.getvalue())

    def define(self, name: str, macro: Macro) -> None:
        self.named[name] = macro
        self._shapes[_shape(name)] = 1

    def has(self, name: str) -> bool:
        return self._shapes[_shape(name)] != 0 and name in self.named


class Frame:
    """Tokens that are being searched for macros: the input, or above it the replacement of the macro `name`."""

    def __init__(self, data: bytes, origin: i64, name: str) -> None:
        self.data = data
        self.origin = origin
        self.name = name
        self.at: i64 = 0

    def is_done(self) -> bool:
        return self.at >= len(self.data)

    def peek(self) -> i64:
        token = read_i64_le(self.data, self.at)
        return token if self.origin == _MIXED else from_origin(token, self.origin)


class Expander:
    def __init__(self, stream: Stream, reporter: Reporter) -> None:
        self.stream = stream
        self.reporter = reporter
        self.macros = MacroTable()
        self.active: set[str] = set()  # the macros whose replacements are being searched
        self.copied = 0
        self.argument_depth = 0

    def expand(self, scan: Scan, out: BytesWriter) -> None:
        self._expand(Frame(scan.data, self.stream.add_origin(scan, scan.file), ""), out)

    def expanded(self, tokens: list[Token]) -> list[Token]:
        """`expand`, for the operands of a directive."""
        for token in tokens:
            if token.kind <= kinds.LAST_WORD and self.macros.has(token.text):
                out = BytesWriter()
                self.expand(scan_of(tokens), out)
                return self.stream.unpack_all(out.getvalue())
        return tokens

    def _expand(self, bottom: Frame, out: BytesWriter) -> None:
        frames = [bottom]
        while (frame := self._unfinished(frames)) is not None:
            token = self._copy_up_to_macro(frame, out)
            if token != _NO_TOKEN:
                self._use(token, frames, out)

    def _copy_up_to_macro(self, frame: Frame, out: BytesWriter) -> i64:
        """Takes the name of the frame's next macro, if there is one. Every token of a shader comes through here."""
        data, origin, at, stream, macros = frame.data, frame.origin, frame.at, self.stream, self.macros
        while at < len(data):
            token = read_i64_le(data, at)
            at += SIZE
            if origin != _MIXED:
                token = from_origin(token, origin)
            if token & KIND <= kinds.LAST_WORD and macros.has(stream.text_of(token)):
                frame.at = at
                return token
            write_i64_le(out, token)
        frame.at = at
        return _NO_TOKEN

    def _unfinished(self, frames: list[Frame]) -> Frame | None:
        """The frame that has the next token, once those without one have ended."""
        frame = frames[-1]
        while frame.is_done():
            if len(frames) == 1:
                return None
            self.active.discard(frames.pop().name)
            frame = frames[-1]
        return frame

    def _use(self, token: i64, frames: list[Frame], out: BytesWriter) -> None:
        name = self.stream.unpack(token)
        macro = self.macros.named[name.text]
        if token & SPENT or (self.active and name.text in self.active):
            write_i64_le(out, token | SPENT)
            return
        use = Expansion(name, macro.name.file)
        if macro is LINE or macro is FILE:
            write_i64_le(out, self.stream.adopt(self._place(macro, use)))
            return
        arguments = _NO_ARGUMENTS
        if macro.parameters is not None:
            following = self._unfinished(frames)
            if following is None or following.peek() & KIND != kinds.LEFT_PAREN:
                write_i64_le(out, token)
                return
            arguments = []
            if not self._collect(use, frames, arguments) or not self._fits(macro, use, arguments):
                write_i64_le(out, with_kind(token, kinds.BAD_EXPRESSION))
                return
        self.reporter.record(name, macro)
        body = macro.body
        self._charge(len(body.texts) + 1, use)
        frame = Frame(body.data, self.stream.add_origin(body, use), name.text)
        if macro.slots:
            frame.data, frame.origin = self._substituted(macro, frame.origin, use, arguments), _MIXED
        if len(frames) > MAX_MACRO_DEPTH:
            raise self.reporter.fatal(use, "limit", f"macros are nested more than {MAX_MACRO_DEPTH:,} deep")
        frames.append(frame)
        self.active.add(name.text)

    def _place(self, macro: Macro, use: Expansion) -> Token:
        file, line, _ = self.reporter.sources.locate(use.first)
        if macro is LINE:
            return Token(kinds.NUMBER, str(line), use, 0)
        number = file if file.isdigit() else "0"  # only `#line` numbers a file
        return Token(kinds.NUMBER, number, use, 0)

    def _collect(self, use: Expansion, frames: list[Frame], arguments: list[bytes]) -> bool:
        """Read from `(` to its `)`."""
        depth = 0
        argument = BytesWriter()
        while (frame := self._unfinished(frames)) is not None:
            token = frame.peek()
            frame.at += SIZE
            kind = token & KIND
            if kind == kinds.LEFT_PAREN:
                depth += 1
                if depth == 1:
                    continue
            elif depth == 1 and (kind == kinds.COMMA or kind == kinds.RIGHT_PAREN):
                arguments.append(argument.getvalue())
                argument.truncate(0)
                if kind == kinds.COMMA:
                    continue
                use.closing = self.stream.unpack(token)
                return True
            elif kind == kinds.RIGHT_PAREN:
                depth -= 1
            elif frame.name and self.stream.text_of(token) in self.active:
                token |= SPENT
            write_i64_le(argument, token)
        message = f"the arguments of the macro `{use.first.text}` have no closing `)`"
        report = self.reporter.error(use, "macro-call", message)
        report.help("they must end before the next directive")
        return False

    def _fits(self, macro: Macro, use: Expansion, arguments: list[bytes]) -> bool:
        wanted = len(macro.parameters or ())
        given = 0 if not wanted and len(arguments) == 1 and not arguments[0] else len(arguments)
        if given != wanted:
            message = (
                f"the macro `{use.first.text}` takes {wanted} argument{'' if wanted == 1 else 's'}, but got {given}"
            )
            self.reporter.error(use, "macro-call", message).note(macro.name, "it is defined here")
        return given == wanted

    def _substituted(self, macro: Macro, origin: i64, use: Expansion, arguments: list[bytes]) -> bytes:
        """The body with the arguments put in, and its `#` and `##` applied."""
        body, slots = macro.body, macro.slots
        expanded: list[bytes | None] = [None] * len(arguments)
        out = BytesWriter()
        left: i64 = _NO_TOKEN  # the last token so far, if a `##` that comes next would join it
        count: i64 = len(slots)
        for index in range(count):
            kind, slot = body.kind(index), slots[index]
            before = body.kind(index - 1) if index else i64(kinds.END)
            if kind == kinds.PASTE or (before == kinds.HASH and slot >= 0):
                continue
            if before != kinds.PASTE:
                left = _NO_TOKEN
            if slot < 0:
                token = from_origin(read_i64_le(body.data, index * SIZE), origin)
                if kind == kinds.HASH and index + 1 < count and slots[index + 1] >= 0:
                    token = self._quoted(arguments[slots[index + 1]], body.token(index, use), use)
                left = self._put(token, left, body, index, use, out)
                continue
            argument = arguments[slot]
            if before != kinds.PASTE and (index + 1 >= count or body.kind(index + 1) != kinds.PASTE):
                known = expanded[slot]
                argument = expanded[slot] = self._expand_argument(argument, use) if known is None else known
            self._charge(len(argument) // SIZE, use)
            size: i64 = len(argument)
            for at in range(0, size, SIZE):
                if at:
                    left = _NO_TOKEN
                left = self._put(read_i64_le(argument, at), left, body, index, use, out)
        return out.getvalue()

    def _put(self, token: i64, left: i64, body: Scan, index: i64, use: Expansion, out: BytesWriter) -> i64:
        """Writes the token, or joins it to the one before. Gives what is last now."""
        if left != _NO_TOKEN:
            out.truncate(len(out) - SIZE)
            token = self._pasted(self.stream.text_of(left), self.stream.text_of(token), body.token(index - 1), use)
        write_i64_le(out, token)
        return token

    def _expand_argument(self, argument: bytes, use: Expansion) -> bytes:
        self.argument_depth += 1
        if self.argument_depth > MAX_MACRO_ARGUMENT_DEPTH:
            raise self.reporter.fatal(use, "limit", f"macro calls are nested more than {MAX_MACRO_ARGUMENT_DEPTH} deep")
        self._charge(len(argument) // SIZE, use)
        out = BytesWriter()
        self._expand(Frame(argument, _MIXED, ""), out)
        self.argument_depth -= 1
        return out.getvalue()

    def _quoted(self, argument: bytes, operator: Token, use: Expansion) -> i64:
        text = '"' + spell(self.stream.unpack_all(argument)).replace("\\", "\\\\").replace('"', '\\"') + '"'
        self._charge(len(text), use)
        return self.stream.adopt(Token(kinds.STRING, text, use, operator.offset))

    def _pasted(self, left: str, right: str, operator: Token, use: Expansion) -> i64:
        made = Token(kinds.BAD_EXPRESSION, left + right, use, operator.offset)
        if len(made.text) > MAX_TOKEN_LENGTH:
            raise self.reporter.fatal(made, "limit", f"`##` makes a token of more than {MAX_TOKEN_LENGTH} characters")
        kind = kind_of(made.text)
        if kind == kinds.INVALID:
            self.reporter.error(made, "macro-call", f"`##` joins `{left}` and `{right}`, which make no one token")
        else:
            made.kind = kind
        return self.stream.adopt(made)

    def _charge(self, count: int, use: Expansion) -> None:
        self.copied += count
        if self.copied > MAX_MACRO_TOKENS:
            written = Between(written_first(use.first), written_last(use.last))
            raise self.reporter.fatal(written, "limit", f"macros expand to more than {MAX_MACRO_TOKENS:,} tokens")
