"""Finds the errors that only follow from another, once all passes have run.

An error is dropped if the `Damage` of another explains it. Errors that have one name or macro for their likely cause
become notes on the first, so their places are still shown. Both go by names, subjects and tokens, and never by wording.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

from glslcoop.base.limits import MAX_ERRORS
from glslcoop.base.source import Expansion, SourceFile, Span, Token, written_first, written_last
from glslcoop.diagnostics.reporter import Damage, Report, Reporter
from glslcoop.ir.types import NUMERIC
from glslcoop.syntax import kinds
from glslcoop.syntax.outline import Outline
from glslcoop.syntax.recovery.damage import of_directive

# The errors in a directive, and those that say that their first subject is not declared or not enabled.
IN_DIRECTIVES = {"directive", "conditional", "macro-definition", "version-directive", "unknown-extension"}
ABSENCES = {"unknown-name", "unknown-member", "missing-extension", "not-a-value"}
# Those that a wrong type in a declaration causes at each use.
MISMATCHES = {"type-mismatch", "operand-type", "argument-type", "constructor", "invalid-index", "swizzle"}
# And those that a declaration of the wrong kind does.
MISUSES = MISMATCHES | {
    "argument-count",
    "not-a-function",
    "not-a-type",
    "not-readable",
    "not-writable",
    "redeclaration",
}

FLOOD = 6  # among so many errors, weaker evidence of a common cause is enough
SEVERAL = 3
PLACES_SHOWN = 3
LONGEST_TEXT = 1000  # characters that are scanned for each error


class Stretch(NamedTuple):
    """Text as it is written, before macros are expanded."""

    file: SourceFile
    start: int
    end: int

    def overlaps(self, other: Stretch) -> bool:
        return self.file is other.file and self.start < other.end and other.start < self.end

    def line(self) -> Stretch:
        number = self.file.line_at(self.start)
        start = self.file.line_starts()[number - 1]
        return Stretch(self.file, start, start + len(self.file.line_text(number)))

    def tokens(self) -> list[Token]:
        text = self.file.text[self.start : min(self.end, self.start + LONGEST_TEXT)]
        return [token for piece in Outline(SourceFile("", text)).pieces for token in piece.tokens()]

    def words(self) -> list[str]:
        return [token.text for token in self.tokens() if token.kind <= kinds.LAST_WORD]


def stretch(span: Span) -> Stretch:
    first, last = written_first(span.first), written_last(span.last)
    if last.file is not first.file or last.offset < first.offset:
        last = first
    return Stretch(first.file, first.offset, last.offset + max(len(last.text), 1))


def fold_cascades(reporter: Reporter) -> None:
    last_word = [reporter.reports.pop()] if reporter.errors > MAX_ERRORS else []
    reports = sorted(reporter.reports, key=lambda report: reporter.rank(report.span.first))
    reporter.reports = _without_repeats(list(_unexplained(reports)), reporter.macros) + last_word


# Errors that another's damage explains


def _unexplained(reports: list[Report]) -> Iterator[Report]:
    damages = {report: damage for report in reports if (damage := _damage(report))}
    guessed = [stretch(span) for damage in damages.values() for span in damage.guessed]
    layout_is_lost = any("layout" in damage.mentioned for damage in damages.values())
    so_far = _Losses()
    for report in reports:
        if report.name == "syntax" and not so_far.macros.isdisjoint(stretch(report.span).line().words()):
            continue
        if report in damages:
            so_far.add(damages[report])
            yield report
            continue
        places = [stretch(span) for span in _spans(report)]
        is_in_guess = any(place.overlaps(each) for place in places for each in guessed)
        if not (is_in_guess or (report.name == "missing-mode" and layout_is_lost) or so_far.explain(report)):
            yield report


def _damage(report: Report) -> Damage | None:
    if report.name in IN_DIRECTIVES:
        return of_directive(stretch(report.span).line().tokens())
    starts_statement = report.statement is not None and report.statement.first is report.span.first
    if report.name == "not-a-value" and starts_statement and report.span.last.text in NUMERIC:
        damage = Damage()  # `float = 1.0;` parses, but it too is a broken declaration
        damage.loses_name = True
        return damage
    return report.damage


class _Losses:
    """The sum of the damage up to some point of the shader."""

    def __init__(self) -> None:
        self.mentioned: set[str] = set()
        self.declared: set[str] = set()
        self.macros: set[str] = set()
        self.names = 0  # that were lost, and that no error has been matched with yet
        self.text = False

    def add(self, damage: Damage) -> None:
        self.mentioned |= damage.mentioned
        self.declared |= damage.declared
        self.macros.add(damage.lost_macro)
        self.names += damage.loses_name
        self.text |= damage.loses_text

    def explain(self, report: Report) -> bool:
        if report.name not in ABSENCES or not report.subjects:
            return report.name in MISUSES and not self.declared.isdisjoint([*report.subjects, *_used_first(report)])
        absent = report.subjects[0]
        if self.text or absent in self.mentioned:
            return True
        if self.names and (report.name != "missing-extension" or "extension" in self.mentioned):
            self.names -= 1
            self.mentioned.add(absent)
            return True
        return False


def _used_first(report: Report) -> list[str]:
    """The variable or function that the error's text starts by indexing, selecting from or calling, and its member."""
    tokens = stretch(report.span).tokens()[:4]
    uses = (kinds.LEFT_BRACKET, kinds.DOT, kinds.LEFT_PAREN)
    return [name.text for name, after in pairwise(tokens) if name.kind == kinds.NAME and after.kind in uses][:2]


def _spans(report: Report) -> list[Span]:
    return [report.span, *[span for span, _ in report.notes if span is not None]]


# Errors that have one cause


class Cause(NamedTuple):
    suspect: object  # a name, a place in a macro's definition, or a statement
    mistake: object  # what the errors must have in common besides, if anything
    least: int  # how many errors must have this cause to be taken for one


def _without_repeats(reports: list[Report], macros: Container[str]) -> list[Report]:
    errors = [report for report in reports if report.severity == "error"]
    causes = {report: dict.fromkeys(_causes(report, len(errors), macros)) for report in errors}
    folded: set[Report] = set()
    for cause, count in Counter(cause for report in errors for cause in causes[report]).most_common():
        if count >= cause.least:
            sharing = [report for report in errors if report not in folded and cause in causes[report]]
            if len(sharing) >= cause.least:
                _note_repeats(sharing[0], sharing[1:])
                folded.update(sharing[1:])
    return [report for report in reports if report not in folded]


def _causes(report: Report, error_count: int, macros: Container[str]) -> Iterator[Cause]:
    mistake, first, last = (report.name, report.subjects), report.span.first, report.span.last
    if report.name in ABSENCES and report.subjects:
        yield Cause(report.subjects[0], None, 2)
    elif report.damage is not None:
        yield from [Cause(macro, mistake, 2) for macro in report.damage.near_macros]
    elif isinstance(first.origin, Expansion) and isinstance(last.origin, Expansion):
        yield Cause((first.file, first.offset), mistake, 2)
    if error_count >= FLOOD:
        yield from _causes_of_flood(report, max(error_count * 3 // 4, SEVERAL), macros)


def _causes_of_flood(report: Report, most: int, macros: Container[str]) -> Iterator[Cause]:
    place = stretch(report.span)
    line = place.line()
    # A macro that is spelt like a variable or a type spoils each line that means the variable or the type.
    yield from [Cause(word, None, SEVERAL) for word in line.words() if word in macros and word.islower()]
    if report.name in ABSENCES:
        return
    yield from [Cause(word, None, most) for word in (line if report.damage else place).words() if word in macros]
    if report.damage is None and [token.kind for token in line.tokens()].count(kinds.SEMICOLON) <= 1:
        yield Cause(line, None, 2)
    if report.subjects and report.name in MISUSES:
        variables = _variables(place.tokens())
        noted = [span.first.text for span in _spans(report)[1:]]
        yield from [Cause(name, (report.name, report.subjects), SEVERAL) for name in variables + noted]
        if report.name in MISMATCHES:
            yield from [Cause(name, None, most) for name in variables]


def _variables(tokens: list[Token]) -> list[str]:
    """The names that are not called, each with its members: `p.size` is another variable than `p.stride`."""
    paths: list[str] = []
    for index, token in enumerate(tokens):
        is_called = [after.kind for after in tokens[index + 1 : index + 2]] == [kinds.LEFT_PAREN]
        if token.kind != kinds.NAME or is_called:
            continue
        if paths and index >= 2 and (tokens[index - 2].kind, tokens[index - 1].kind) == (kinds.NAME, kinds.DOT):
            paths[-1] += "." + token.text
        else:
            paths.append(token.text)
    return paths


def _note_repeats(first: Report, repeats: list[Report]) -> None:
    places = {stretch(report.span): report for report in repeats}
    places.pop(stretch(first.span), None)
    for report in list(places.values())[:PLACES_SHOWN]:
        if report.message == first.message:  # which only spares saying it again
            first.note(report.span, "the same error is here")
        else:
            first.note(report.span, f"perhaps for the same reason, {report.message}")
    if len(places) > PLACES_SHOWN:
        first.note(None, f"and {len(places) - PLACES_SHOWN} more like it")
