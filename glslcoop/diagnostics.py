"""What the passes report, and the collector that turns their spans into plain data."""

from __future__ import annotations

from glslcoop.source import SourceMap, Span


class Report:
    """A finding that still points into the tokens. `note` and `help` chain."""

    def __init__(self, severity: str, span: Span, message: str, name: str) -> None:
        self.severity = severity
        self.span = span
        self.message = message
        self.name = name
        self.notes: list[tuple[Span | None, str]] = []
        self.advice = ""

    def note(self, span: Span | None, message: str) -> Report:
        self.notes.append((span, message))
        return self

    def help(self, advice: str) -> Report:
        self.advice = advice
        return self


class Abort(Exception):  # noqa: N818
    """Raised after an error that makes going on pointless, such as a passed limit."""


class Reporter:
    def __init__(self) -> None:
        self.sources = SourceMap()
        self.reports: list[Report] = []
        self.errors = 0

    def error(self, span: Span, message: str) -> Report:
        self.errors += 1
        self.reports.append(Report("error", span, message, ""))
        return self.reports[-1]

    def warning(self, span: Span, name: str, message: str) -> Report:
        """`name` is what `-Wno-NAME` turns off."""
        self.reports.append(Report("warning", span, message, name))
        return self.reports[-1]

    def fatal(self, span: Span, message: str) -> Abort:
        """Report an error, for the caller to raise."""
        self.error(span, message)
        return Abort()
