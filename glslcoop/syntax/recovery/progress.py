"""How far the parser has come in tokens that have a mistake, and how far it would come after an edit."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Token, written_first, written_last
from glslcoop.diagnostics.reporter import Report
from glslcoop.syntax import kinds
from glslcoop.syntax.automaton import Stack

HORIZON: Final = 400  # how many tokens past an error an edit is judged
# How many tokens a search for the mistake may look at, for all errors together: some, and some more for each token.
_EFFORT: Final = 250_000
_EFFORT_PER_TOKEN: Final = 10
CLOSER_OF: Final = {
    kinds.LEFT_PAREN: kinds.RIGHT_PAREN,
    kinds.LEFT_BRACKET: kinds.RIGHT_BRACKET,
    kinds.LEFT_BRACE: kinds.RIGHT_BRACE,
}
CLOSERS: Final = (kinds.RIGHT_PAREN, kinds.RIGHT_BRACKET, kinds.RIGHT_BRACE)
OPERANDS: Final = (kinds.NAME, kinds.NUMBER)
BOUNDARIES: Final = (kinds.SEMICOLON, kinds.LEFT_BRACE, kinds.RIGHT_BRACE, kinds.END)
_BEFORE_STATEMENT: Final = frozenset(
    (*BOUNDARIES, *CLOSERS, kinds.LEFT_PAREN, kinds.COLON, kinds.ELSE, kinds.DO, kinds.BAD_STATEMENT)
)


class Edit:
    """Puts `tokens` in place of those from `start` up to `end`. It may have its own words for the error."""

    def __init__(self, start: int, end: int, tokens: list[Token]) -> None:
        self.start = start
        self.end = end
        self.tokens = tokens
        self.report: Report | None = None
        self.is_sure = False  # so that what the checker finds around it is the user's mistake, and not the edit's

    def saying(self, token: Token, message: str, noted: Token | None = None, note: str = "") -> Edit:
        self.report = Report("error", token, "syntax", message)
        if noted is not None:
            self.report.note(noted, note)
        return self


class Progress:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        # Before each token read so far, and before the next: the parser's stack, and the innermost open bracket or -1.
        self.stacks = [Stack(0, None)]
        self.openers = [-1]
        self.effort_left = _EFFORT + _EFFORT_PER_TOKEN * len(tokens)
        # In the whole text, how many more of each opening bracket there are than of its closer.
        self.surplus = {opener: _surplus(tokens, opener) for opener in CLOSER_OF}

    def advance(self) -> bool:
        """Reads the next token, if it can come here."""
        at = len(self.stacks) - 1
        kind = self.tokens[at].kind
        stack = self.stacks[at].after(kind)
        if stack is None:
            return False
        opener = self.openers[at]
        self.stacks.append(stack)
        if kind in CLOSERS:
            opener = self.openers[opener]
        self.openers.append(at if kind in CLOSER_OF else opener)
        return True

    def apply(self, edit: Edit) -> None:
        self.surplus = {opener: self._surplus_after(edit, opener) for opener in CLOSER_OF}
        self.tokens[edit.start : edit.end] = edit.tokens
        del self.stacks[edit.start + 1 :]
        del self.openers[edit.start + 1 :]

    # Making and judging edits.

    def insert(self, at: int, inserted: list[int]) -> Edit:
        return Edit(at, at, [self.tokens[at - 1].with_kind(kind) for kind in inserted])

    def retag(self, at: int, kind: int) -> Edit:
        return Edit(at, at + 1, [self.tokens[at].with_kind(kind)])

    def reach(self, edit: Edit, limit: int) -> int:
        """The first token that would not parse after `edit`, or `limit`."""
        stack = self.stacks[edit.start]
        for token in edit.tokens:
            if (following := stack.after(token.kind)) is None:
                return -1
            stack = following
        for index in range(edit.end, min(limit, len(self.tokens))):
            self.effort_left -= 1
            if (following := stack.after(self.tokens[index].kind)) is None:
                return index
            stack = following
        return limit

    def gets_through(self, edit: Edit, at: int) -> bool:
        """Whether the parser gets past the error, and to the end of the statement or at least of the line."""
        at = end = max(at, edit.end)
        while end < at + 2 or not self.starts_line(end):
            end += 1
            if self.tokens[end - 1].kind in BOUNDARIES:
                break
        return self.reach(edit, end) == end

    def unclosed_braces(self) -> int:
        """Negative if there are too many `}`."""
        return self.surplus[kinds.LEFT_BRACE]

    def unpaired_after(self, edit: Edit) -> int:
        return sum([abs(self._surplus_after(edit, opener)) for opener in CLOSER_OF])

    def _surplus_after(self, edit: Edit, opener: int) -> int:
        removed = self.tokens[edit.start : edit.end]
        return self.surplus[opener] + _surplus(edit.tokens, opener) - _surplus(removed, opener)

    # The text around a token.

    def statement_start(self, at: int) -> int:
        """Where the innermost statement, declaration, member or `for` header that reaches `at` starts."""
        start = at
        while start > 0 and not self._may_skip_from(start, at):
            start -= 1
            if self.tokens[start].kind in CLOSERS:
                start = self.openers[start]
        return start

    def _may_skip_from(self, start: int, at: int) -> bool:
        if start < at and self.tokens[start].kind == kinds.BAD_STATEMENT:
            return False  # giving that up was not enough
        return self.tokens[start - 1].kind in _BEFORE_STATEMENT and self.stacks[start].takes(kinds.BAD_STATEMENT)

    def closers(self, at: int, start: int) -> list[int]:
        """What closes the brackets that were opened from `start` on, and are still open at `at`."""
        closers = []
        while self.openers[at] >= start:
            closers.append(self.innermost_closer(at))
            at = self.openers[at]
        return closers

    def innermost_closer(self, at: int) -> int:
        return CLOSER_OF[self.tokens[self.openers[at]].kind] if self.openers[at] >= 0 else kinds.END

    def is_cast(self, at: int) -> bool:
        shape = [token.kind for token in self.tokens[max(at - 4, 0) : at + 1]]
        if shape[1:4] != [kinds.LEFT_PAREN, kinds.NAME, kinds.RIGHT_PAREN]:
            return False
        return shape[-1] in OPERANDS and self.stacks[at - 3].takes(kinds.NUMBER)

    def starts_line(self, at: int) -> bool:
        self.effort_left -= 1
        before, token = written_last(self.tokens[at - 1]), written_first(self.tokens[at])
        return before.file is not token.file or token.file.line_at(before.offset) < token.file.line_at(token.offset)

    def indent(self, at: int) -> int:
        token = written_first(self.tokens[at])
        line = token.file.line_text(token.file.line_at(token.offset)).expandtabs(4)
        return len(line) - len(line.lstrip())


def _surplus(tokens: list[Token], opener: int) -> int:
    surplus, closer = 0, CLOSER_OF[opener]
    for token in tokens:
        if token.kind == opener:
            surplus += 1
        elif token.kind == closer:
            surplus -= 1
    return surplus
