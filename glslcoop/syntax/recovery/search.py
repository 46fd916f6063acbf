"""Reports syntax errors, and edits the tokens until they parse, so that the checker can go on to the other mistakes.

At each error the edits of `repairs` are tried, and the one that lets the parser get furthest is taken for what was
meant. If none gets through the statement, `skipping` gives it up. Either way the report gets its `Damage`.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Between, Expansion
from glslcoop.diagnostics.reporter import Damage, Report, Reporter
from glslcoop.syntax import kinds, tables
from glslcoop.syntax.preprocessed import Preprocessed
from glslcoop.syntax.recovery.complaints import ADVICE, complaint
from glslcoop.syntax.recovery.damage import spoil
from glslcoop.syntax.recovery.progress import BOUNDARIES, HORIZON, Edit, Progress
from glslcoop.syntax.recovery.repairs import guesses, known_mistakes
from glslcoop.syntax.recovery.skipping import declared_names, skip
from glslcoop.syntax.tokens import stream_of

_LONGEST_LINE: Final = 100  # tokens
_CONVINCING: Final = 30  # tokens that must parse after a guess, for it to be preferred to skipping them
_MACRO_REACH: Final = 3  # tokens, back from an error


def repair(source: Preprocessed, reporter: Reporter) -> None:
    Recovery(source, reporter).run()


class Choice:
    """The best edit so far: it parses furthest, and then leaves the fewest brackets unpaired. The first wins a tie."""

    def __init__(self, progress: Progress, at: int) -> None:
        self.progress = progress
        self.at = at
        self.edit: Edit | None = None
        self.reach = -1
        self.unpaired = 0

    def is_settled(self) -> bool:
        return self.edit is not None and self.unpaired == 0 and (self.edit.is_sure or self.reach == self.at + HORIZON)

    def consider(self, edits: list[Edit], least_reach: int = 0) -> None:
        """With `least_reach` they are guesses, which must get that far. A guess may not unpair a bracket."""
        p, limit = self.progress, self.at + HORIZON
        before = p.unpaired_after(Edit(0, 0, []))
        for edit in edits:
            if least_reach and p.effort_left < 0:
                return
            unpaired = p.unpaired_after(edit)
            if (self.reach < limit or unpaired < self.unpaired) and p.gets_through(edit, self.at):
                reach = p.reach(edit, limit)
                if reach < least_reach or (unpaired > before and (least_reach or edit.report is None)):
                    continue
                if reach > self.reach or (reach == self.reach and unpaired < self.unpaired):
                    self.edit, self.reach, self.unpaired = edit, reach, unpaired


class Recovery:
    def __init__(self, source: Preprocessed, reporter: Reporter) -> None:
        self.source = source
        self.tokens = source.stream.tokens()
        self.progress = Progress(self.tokens)
        self.reporter = reporter
        self.declared_keywords: set[str] = set()
        self.unsure_until = 0  # errors before this token are likelier the last edit's fault than the user's
        self.last: Damage | None = None  # of the latest error

    def run(self) -> None:
        p = self.progress
        while p.stacks[-1].state != tables.ACCEPT:
            if not p.advance():
                at = len(p.stacks) - 1
                self._apply(self._use_of_keyword(at) or self._diagnose(at))
        self.source.stream = stream_of(self.tokens)

    def _apply(self, edit: Edit) -> None:
        self.progress.apply(edit)
        positions = self.source.positions
        growth = len(edit.tokens) - (edit.end - edit.start)
        if growth == 0:
            return
        for index in range(len(positions)):
            if positions[index] >= edit.end:
                positions[index] += growth
            elif positions[index] > edit.start:
                positions[index] = edit.start

    def _use_of_keyword(self, at: int) -> Edit | None:
        """A keyword that was declared as a name has had its error."""
        for index in (at, max(at - 1, 0)):
            token = self.tokens[index]
            if token.kind == kinds.FAMILY or (token.kind != kinds.NAME and token.text in self.declared_keywords):
                edit = self.progress.retag(index, kinds.NAME)
                if self.progress.reach(edit, at + 1) > at:
                    return edit
        return None

    def _diagnose(self, at: int) -> Edit:
        p = self.progress
        start = p.statement_start(at)
        again = self._already_reported(start, at)
        reported = again or at < self.unsure_until
        last_resort = skip(p, at, start, reported)
        edit = last_resort if again else self._choose(at, start, last_resort)
        if edit is last_resort:
            self.unsure_until = 0 if reported else edit.start + len(edit.tokens) + self._rest_of_statement(edit.end)
        if edit.report is not None and edit.tokens and edit.tokens[0].kind == kinds.NAME:
            self.declared_keywords.add(edit.tokens[0].text)
        if not reported:
            self._report(at, edit)
        if self.last is not None and not edit.is_sure:
            self._doubt(self.last, edit.start, max(edit.start, edit.end - 1))
        return edit

    def _choose(self, at: int, start: int, last_resort: Edit) -> Edit:
        p = self.progress
        choice = Choice(p, at)
        choice.consider(known_mistakes(p, at, start))
        # A statement that is given up misleads the checker less than a guess, and within a line little is lost.
        if not choice.is_settled() and self._is_one_statement(last_resort):
            choice.consider([last_resort])
        if not choice.is_settled() and p.effort_left > 0:
            least_reach = max(self._line_end(at) + 1, min(last_resort.end, at + _CONVINCING))
            choice.consider(guesses(p, at), least_reach)
        return choice.edit or last_resort

    def _is_one_statement(self, edit: Edit) -> bool:
        if edit.end == edit.start or edit.end > self._line_end(edit.start) + 1:
            return False
        ends = [token for token in self.tokens[edit.start : edit.end - 1] if token.kind in BOUNDARIES]
        return not ends or self._is_in_parentheses(edit.start)

    def _is_in_parentheses(self, at: int) -> bool:
        opener = self.progress.openers[at]
        return opener >= 0 and self.tokens[opener].kind == kinds.LEFT_PAREN

    def _line_end(self, at: int) -> int:
        """The last token on the line of the one at `at`, if that is near."""
        limit = min(at + _LONGEST_LINE, len(self.tokens) - 2)
        while at < limit and not self.progress.starts_line(at + 1):
            at += 1
        return at

    def _report(self, at: int, edit: Edit) -> None:
        report = edit.report or self._plain_report(at, edit)
        self.reporter.add_error(report)
        report.damage = self.last = damage = Damage()
        for token in self.tokens[max(at + 1 - _MACRO_REACH, 0) : at + 1]:
            if isinstance(token.origin, Expansion):
                damage.near_macros.append(token.origin.first.text)
        stack = self.progress.stacks[at]
        damage.loses_name = stack.takes(kinds.NAME) and not stack.takes(kinds.NUMBER) and not edit.is_sure
        start = self.progress.statement_start(at)
        if not edit.is_sure:  # outside functions, a wrong guess may turn all of a declaration into another kind
            self._doubt(damage, start if self.progress.openers[start] < 0 and at - start < _LONGEST_LINE else at, at)

    def _plain_report(self, at: int, edit: Edit) -> Report:
        p, token, previous = self.progress, self.tokens[at], self.tokens[max(at - 1, 0)]
        place = previous if token.kind == kinds.END else token
        report = Report("error", place, "syntax", complaint(p.stacks[at], previous, token))
        if p.is_cast(at):
            report.help(f"GLSL has no casts; write `{self.tokens[at - 2].text}(...)`")
        elif token.text in ADVICE:
            report.help(ADVICE[token.text])
        if edit.end < at and any(p.starts_line(index) for index in range(edit.end + 1, at + 1)):
            suspect = self.tokens[edit.start]
            report.note(suspect, "the mistake may be here")
        return report

    def _doubt(self, damage: Damage, first: int, last: int) -> None:
        """Marks these tokens as guessed, with the rest of their statements as far as that is on their lines."""
        p, tokens = self.progress, self.tokens
        if first > 0 and not p.starts_line(first):
            first -= 1  # a `;` right before may be the mistake
        while first > 0 and tokens[first - 1].kind != kinds.SEMICOLON and not p.starts_line(first):
            first -= 1
        line_end = self._line_end(last)
        while last < line_end and (tokens[last].kind != kinds.SEMICOLON or self._is_in_parentheses(first)):
            last += 1
        damage.guessed.append(Between(tokens[first], tokens[last]))
        spoil(damage, tokens[first : last + 1])
        if not p.stacks[first].takes(kinds.NUMBER):  # only outside functions: another local may have the same name
            damage.declared.update([name.text for name in declared_names(tokens[first : last + 2], False)])

    def _already_reported(self, start: int, at: int) -> bool:
        """Whether the statement has had an error, not counting those in its blocks."""
        while at >= start and self.tokens[at].kind not in (kinds.BAD_EXPRESSION, kinds.BAD_STATEMENT):
            at -= 1
            if at >= start and self.tokens[at].kind == kinds.RIGHT_BRACE:
                at = self.progress.openers[at]
        return at >= start

    def _rest_of_statement(self, at: int) -> int:
        """How many tokens from `at` on come before a `;` on the same line."""
        end = at
        while self.tokens[end].kind not in (kinds.SEMICOLON, kinds.END) and not self.progress.starts_line(end):
            end += 1
        return end - at
