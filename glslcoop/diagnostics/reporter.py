"""What the passes report, and the collector that turns their spans into plain data."""

from __future__ import annotations

from glslcoop.base.hints import Final, Mapping
from glslcoop.base.limits import MAX_ERRORS
from glslcoop.base.options import Options
from glslcoop.base.recorder import Recorder
from glslcoop.base.source import Expansion, SourceMap, Span, Token, written_first, written_last
from glslcoop.diagnostics.allowances import is_allowed
from glslcoop.diagnostics.messages import Diagnostic, Note

_CONTEXT_NOTES: Final = 4  # of a longer chain of macros or includes, only the ends are shown


class Damage:
    """What a syntax error or a broken directive has spoiled."""

    def __init__(self) -> None:
        self.guessed: list[Span] = []  # text that was skipped, or whose meaning was guessed
        self.mentioned: set[str] = set()  # the words of that text: it may have meant to declare any
        self.declared: set[str] = set()  # those that it seems to declare, perhaps with a wrong type
        self.loses_name = False  # one name that was to be declared may be missing from it
        self.loses_text = False  # a whole file or branch may be missing, with all that it declares
        self.lost_macro = ""  # one with parameters, whose uses need not parse without it
        self.near_macros: list[str] = []  # those that gave the tokens at the error, and may be to blame


class Report:
    """A finding that still points into the tokens. Its message is for people: logic goes by `name` and `subjects`."""

    def __init__(self, severity: str, span: Span, name: str, message: str) -> None:
        self.severity = severity
        self.span = span
        self.message = message
        self.name = name
        self.notes: list[tuple[Span | None, str]] = []
        self.advice = ""
        self.subjects: tuple[str, ...] = (span.first.text,) if span.first is span.last and span.first.text else ()
        self.edit: tuple[Span | None, str] | None = None
        self.statement: Span | None = None  # or the global declaration that the checker was in
        self.damage: Damage | None = None

    def about(self, *subjects: str) -> Report:
        """The names, types or operators that it concerns, where that is not just the one token that it points at."""
        self.subjects = subjects
        return self

    def note(self, span: Span | None, message: str) -> Report:
        self.notes.append((span, message))
        return self

    def help(self, advice: str) -> Report:
        self.advice = advice
        return self

    def fix(self, span: Span | None, text: str) -> Report:
        """An exact repair, for editors: `text` replaces `span`, or with no span is a new line after `#version`."""
        self.edit = span, text
        return self


class Abort(Exception):  # noqa: N818
    """Raised after an error that makes going on pointless, such as a passed limit."""


class Reporter:
    def __init__(self) -> None:
        self.sources = SourceMap()
        self.reports: list[Report] = []
        self.errors = 0
        self.current: Span | None = None  # what a pass is working on, in case it fails
        self.macros: Mapping[str, object] = {}  # by name
        self.recorder: Recorder | None = None

    def record(self, name: Span, meaning: object) -> None:
        """The span's first token has this meaning."""
        if self.recorder is not None:
            self.recorder.meanings.append((name.first, meaning))

    def error(self, span: Span, name: str, message: str) -> Report:
        """`name` is one of `ERROR_NAMES`."""
        return self.add_error(Report("error", span, name, message))

    def add_error(self, report: Report) -> Report:
        """Raises `Abort` in place of the error that passes the limit."""
        self.errors += 1
        if self.errors > MAX_ERRORS:
            self.reports.append(Report("error", report.span, "too-many-errors", f"stopping after {MAX_ERRORS} errors"))
            raise Abort
        report.statement = self.current
        self.reports.append(report)
        return report

    def warning(self, span: Span, name: str, message: str) -> Report:
        """`name` is what `-Wno-NAME` turns off."""
        self.reports.append(Report("warning", span, name, message))
        return self.reports[-1]

    def nonportable(self, span: Span, what: str) -> Report:
        return self.warning(span, "portability", f"glslc refuses {what}")

    def fatal(self, span: Span, name: str, message: str) -> Abort:
        """Report an error, for the caller to raise."""
        self.error(span, name, message)
        return Abort()

    def diagnostics(self, options: Options) -> list[Diagnostic]:
        """The reports that `options` wants, each once, in the order of the translation unit."""
        count = len(self.reports) - (1 if self.errors > MAX_ERRORS else 0)  # the word on stopping stays last
        order = sorted([(self.rank(self.reports[index].span.first), index) for index in range(count)])
        found: dict[object, Diagnostic] = {}
        room = MAX_ERRORS if options.warnings else 0  # for warnings
        for report in [self.reports[index] for _, index in order] + self.reports[count:]:
            key = (report.name, report.subjects, self.sources.locate(report.span.first))
            is_warning = report.severity == "warning"
            if key in found or (
                is_warning and (not room or report.name in options.disabled_warnings or _is_allowed(report))
            ):
                continue
            room -= int(is_warning)
            found[key] = self._diagnostic(report, "error" if options.warnings_are_errors else report.severity)
        return list(found.values())

    def _includes(self, token: Token) -> list[Span]:
        """The `#include` lines that led to a token, from the innermost."""
        includes = []
        while token.file in self.sources.included_at:
            includes.append(self.sources.included_at[token.file])
            token = written_first(includes[-1].first)
        return includes

    def rank(self, token: Token) -> list[int]:
        token = written_first(token)
        return [written_first(span.first).offset for span in reversed(self._includes(token))] + [token.offset]

    def _diagnostic(self, report: Report, severity: str) -> Diagnostic:
        notes = [Note(message) if span is None else self._note(span, message) for span, message in report.notes]
        for token, macro in _macro_uses(report.span):
            notes.append(self._note_between(token, token, f"from the macro `{macro}`"))
        includes = self._includes(written_first(report.span.first))
        if len(includes) > _CONTEXT_NOTES:
            del includes[_CONTEXT_NOTES - 1 : -1]
        notes += [self._note(span, "in the file included here") for span in includes]
        at = self._note(report.span, report.message)
        return Diagnostic(
            severity,
            report.message,
            report.name,
            at.file,
            at.line,
            at.column,
            at.end_line,
            at.end_column,
            at.source_line,
            tuple(notes),
            report.advice,
            report.subjects,
        )

    def _note(self, span: Span, message: str) -> Note:
        first, last = written_first(span.first), written_last(span.last)
        if last.file is not first.file or last.offset < first.offset:  # an include or a macro came between them
            last = first
        return self._note_between(first, last, message)

    def _note_between(self, first: Token, last: Token, message: str) -> Note:
        file = first.file
        name, line, column = self.sources.position(file, first.offset)
        # What a macro such as `__LINE__` or `##` made is not in the text.
        length = len(last.text) if file.text.startswith(last.text, last.offset) else 1
        _, end_line, end_column = self.sources.position(file, last.offset)
        return Note(
            message, name, line, column, end_line, end_column + length, file.line_text(file.line_at(first.offset))
        )


def _is_allowed(report: Report) -> bool:
    """By a comment where it is shown, or at its place in a macro's definition."""
    for token in [written_first(report.span.first), *[token for token, _ in _macro_uses(report.span)]]:
        file = token.file
        line = file.line_at(token.offset)
        if is_allowed(report.name, file.line_text(line), file.line_text(line - 1) if line > 1 else ""):
            return True
    return False


def _macro_uses(span: Span) -> list[tuple[Token, str]]:
    """Where a span starts in the definitions that it came through, and their names, from the outermost."""
    uses = []
    token = span.first
    while isinstance(token.origin, Expansion):
        if token.file.text:  # a built-in macro has no definition to show
            uses.append((token, token.origin.first.text))
        token = token.origin.first
    uses.reverse()
    if len(uses) > _CONTEXT_NOTES:
        del uses[_CONTEXT_NOTES - 1 : -1]
    return uses
