"""Reports the names in `// glslcoop: allow(...)` that are no warning's."""

from __future__ import annotations

from glslcoop.base.source import SourceFile, Span, Token
from glslcoop.diagnostics.allowances import MARK, named_in
from glslcoop.diagnostics.names import ERROR_NAMES, FINDING_NAMES, WARNING_NAMES
from glslcoop.diagnostics.reporter import Reporter


def check_allowances(file: SourceFile, reporter: Reporter) -> None:
    known = WARNING_NAMES | FINDING_NAMES
    start = file.text.find(MARK)
    while start >= 0:
        line = file.line_at(start)
        text, line_start = file.line_text(line), file.line_starts()[line - 1]
        for name, offset in named_in(text):
            if name not in known:
                token = Token(0, name, file, line_start + offset)
                _report(name, token, sorted(known), reporter)
        start = file.text.find(MARK, line_start + len(text))


def _report(name: str, span: Span, known: list[str], reporter: Reporter) -> None:
    from difflib import get_close_matches

    if name in ERROR_NAMES:
        reporter.warning(span, "unknown-warning", f"`{name}` is an error, which cannot be allowed").about(name)
        return
    report = reporter.warning(span, "unknown-warning", f"there is no warning `{name}` to allow").about(name)
    for match in get_close_matches(name, known, 1):
        report.help(f"did you mean `{match}`?").fix(span, match)
