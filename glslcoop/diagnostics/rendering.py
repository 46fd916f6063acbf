"""Diagnostics as text for people."""

from __future__ import annotations

from glslcoop.base.hints import Final, Iterable
from glslcoop.diagnostics.messages import Diagnostic, Message
from glslcoop.diagnostics.names import warning_flag

_COLOURS: Final = {"error": "1;31", "warning": "1;35", "note": "1;36", "help": "1;32", "bold": "1", "margin": "34"}
_WIDTH: Final = 160  # characters of a source line that are shown
_LEAD: Final = 60  # of them, those before the span when the line is cut


def render(diagnostic: Diagnostic, colour: bool = False) -> str:
    """The heading, the underlined source, the notes and the help, without a final newline."""
    flag = warning_flag(diagnostic.name)
    lines = _block(diagnostic, diagnostic.severity, f" [{flag}]" if flag else "", colour)
    for note in diagnostic.notes:
        lines += _block(note, "note", "", colour)
    if diagnostic.help:
        lines.append(f"  {_paint('help:', 'help', colour)} {_inert(diagnostic.help)}")
    return "\n".join(lines)


def series(items: Iterable[object]) -> str:
    """As in `8, 16 and 32`."""
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last


def dotted(version: Iterable[int], separator: str = ".") -> str:
    return separator.join(map(str, version))


def printable(text: str) -> str:
    """`text` with tabs as spaces, and with escapes for what a terminal would obey or hide."""
    if text.isprintable():
        return text
    return "".join([each if each.isprintable() else ascii(each)[1:-1] for each in text.replace("\t", "    ")])


def _block(item: Message, label: str, flag: str, colour: bool) -> list[str]:
    place = printable(item.file) + (f":{item.line}:{item.column}" if item.column else "")
    indent = "  " if label == "note" else ""
    lead = _paint(f"{place}:", "bold", colour) + " " if place else indent
    message = _inert(item.message) + flag
    heading = f"{lead}{_paint(f'{label}:', label, colour)} {_paint(message, 'bold', colour and label != 'note')}"
    return [heading, *_excerpt(item, label, colour)] if item.column and item.source_line.strip() else [heading]


def _excerpt(item: Message, label: str, colour: bool) -> list[str]:
    text = item.source_line.rstrip()
    start = item.column - 1
    end = item.end_column - 1 if item.end_line == item.line else len(text)
    left = max(0, min(start - _LEAD, len(text) - _WIDTH))
    right = left + _WIDTH
    before = ("..." if left else "") + printable(text[left:start])
    marked = printable(text[start : min(end, right)])
    after = printable(text[max(start, end) : right]) + ("..." if right < len(text) else "")
    number = f"{item.line:5}"
    underline = "^" + "~" * (_columns(marked) - 1)
    return [
        f"{_paint(f'{number} |', 'margin', colour)} {_inert(before + marked + after)}",
        f"{_paint(' ' * len(number) + ' |', 'margin', colour)} {' ' * _columns(before)}"
        + _paint(underline, label, colour),
    ]


def _columns(text: str) -> int:
    """How wide a terminal draws `text`."""
    if text.isascii():
        return len(text)
    from unicodedata import east_asian_width

    return len(text) + len([each for each in text if east_asian_width(each) in "WF"])


def _inert(text: str) -> str:
    """Editors and build tools take any `:1: error` for a diagnostic, so in users' text its space is a no-break one."""
    text = printable(text)
    for severity in ("error", "warning"):
        parts = text.split(f": {severity}")
        text = "".join([part + (":\xa0" if part[-1:].isdigit() else ": ") + severity for part in parts[:-1]])
        text += parts[-1]
    return text


def _paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if colour else text
