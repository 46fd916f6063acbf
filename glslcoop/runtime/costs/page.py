"""The counts as one HTML page. It has no script and loads nothing, and all text from the shader is escaped."""

from __future__ import annotations

import html
from collections import defaultdict
from collections.abc import Iterator

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.diagnostics.rendering import printable
from glslcoop.runtime.costs.model import WORD, Model
from glslcoop.runtime.costs.results import Costs, Line, Request
from glslcoop.runtime.costs.text import NO_LINES, Column, columns_of, summary

CELL = 20  # pixels
MARGIN = 64  # for the labels of rows
MOST_ROWS = 16  # of a picture
ROW_BYTES = 128  # in the picture of a buffer
CONTEXT = 2  # lines without code that are shown around those with
STYLE = """
:root { color-scheme: light dark; --rule: #8884; --faint: #888; --good: #2b7bba; --bad: #d1453b; --wash: #d1453b22; }
body { font: 14px/1.45 system-ui, sans-serif; margin: 24px; }
h1 { font-size: 20px; margin: 0 0 4px; } h2 { font-size: 15px; margin: 24px 0 4px; } p { margin: 2px 0; }
.finding { border-left: 4px solid var(--bad); background: var(--wash); padding: 6px 12px; margin: 10px 0; }
.row { display: flex; font: 12.5px/1.55 ui-monospace, "DejaVu Sans Mono", monospace; list-style: none; }
.row > span { flex: none; width: 4.4em; text-align: right; white-space: nowrap; }
.row > .number { width: 4.5em; color: var(--faint); padding-right: .6em; border-right: 1px solid var(--rule); }
.row > .code { flex: 1; text-align: left; white-space: pre-wrap; padding-left: .4em; overflow-wrap: anywhere; }
.code::before { content: "  "; color: var(--good); }
summary .code::before { content: "▸ "; } [open] > summary .code::before { content: "▾ "; }
summary { cursor: pointer; } summary::-webkit-details-marker { display: none; } summary:hover { background: #8882; }
.head { position: sticky; top: 0; background: Canvas; font-weight: bold; border-bottom: 1px solid var(--rule); }
.total { font-weight: bold; border-top: 1px solid var(--rule); } .plain, .never { color: var(--faint); }
.never .code { text-decoration: line-through; } .flagged { background: var(--wash); }
.row > .waste { color: var(--bad); font-weight: bold; }
figure { margin: 8px 0 14px 24px; } figcaption { margin-bottom: 4px; max-width: 60em; }
svg text { font: 10px system-ui, sans-serif; fill: var(--faint); text-anchor: middle; }
svg .label { text-anchor: end; } svg .slot { fill: #fff; pointer-events: none; }
svg .empty { fill: none; stroke: var(--rule); } svg .good { fill: var(--good); } svg .bad { fill: var(--bad); }
svg .moved { fill: var(--bad); opacity: .35; }
"""


def _text(text: str) -> str:
    return html.escape(printable(text))


def page(costs: Costs) -> str:
    columns, files = columns_of(costs), list(dict.fromkeys(each.file for each in costs.lines))
    title = f"Costs of {_text(files[0] if files and files[0] else 'a kernel')}"
    parts = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>{title}</title><style>{STYLE}</style></head><body><h1>{title}</h1>",
        *(f"<p>{_text(sentence)}</p>" for sentence in summary(costs)),
        "<p>These are counts under a model, not times. Click a line with ▸ to see how it uses memory.</p>",
        *(_finding(each, files) for each in costs.findings),
    ]
    for number, file in enumerate(files):
        heads = "".join(f'<span title="{column.meaning}">{column.title}</span>' for column in columns)
        parts.append(
            f'<section><h2>{_text(file)}</h2><div class="row head">{heads}<span class="number">line</span></div>'
        )
        parts += _listing(costs, columns, number, file)
        parts.append("</section>")
    cells = ["", *(column.cell(costs.totals) for column in columns[1:])][: len(columns)]
    totals = "".join(f"<span>{cell}</span>" for cell in cells)
    parts.append(f'<div class="row total">{totals}<span class="number"></span><span class="code">in all</span></div>')
    return "\n".join([*parts, "</body></html>\n"])


def _finding(finding: Diagnostic, files: list[str]) -> str:
    place = ""
    if finding.line:
        place = f'<a href="#L{files.index(finding.file)}-{finding.line}">Line {finding.line}</a>: '
    heading = f"{place}{_text(finding.message)} <b>[{finding.name}]</b>"
    return f'<div class="finding"><p>{heading}</p><p>Help: {_text(finding.help)}</p></div>'


def _listing(costs: Costs, columns: list[Column], file_number: int, file: str) -> Iterator[str]:
    counted = {each.line: each for each in costs.lines if each.file == file}
    flagged = {each.line for each in costs.findings if each.file == file}
    source = costs.sources.get(file, {})
    near = {number + step for number in counted for step in range(-CONTEXT, CONTEXT + 1)}
    for number in sorted(counted.keys() | (near & source.keys())):
        line, text = counted.get(number), source.get(number, "") if number else NO_LINES
        cells = "".join(_cell(column, line) for column in columns)
        cells += f'<span class="number">{number or ""}</span><span class="code">{_text(text)}</span>'
        style = "flagged" if number in flagged else ""
        if line is None or not line.executions:
            style = "never" if line else "plain"
        attributes = f'class="row {style}" id="L{file_number}-{number}"'
        if line is None or not line.requests:
            yield f"<div {attributes}>{cells}</div>"
        else:
            pictures = "".join(_figure(costs.model, each) for each in line.requests)
            yield f"<details{' open' * (number in flagged)}><summary {attributes}>{cells}</summary>{pictures}</details>"


def _cell(column: Column, line: Line | None) -> str:
    if line is None:
        return "<span></span>"
    wasteful = {"ways": (line.ways or 1) >= 2, "used": (line.used_share or 1) <= 0.5}.get(column.title)
    return f'<span class="waste">{column.cell(line)}</span>' if wasteful else f"<span>{column.cell(line)}</span>"


def _figure(model: Model, request: Request) -> str:
    caption, rows, shapes = (_banks if request.shared else _transactions)(model, request)
    columns = model.banks if request.shared else ROW_BYTES // WORD
    if len(rows) > MOST_ROWS:
        caption += f" The first {MOST_ROWS} rows are shown."
    rows = rows[:MOST_ROWS]
    drawn = []
    for column in range(0, columns, 4):
        drawn.append(
            f'<text x="{MARGIN + (column + 0.5) * CELL}" y="11">{column if request.shared else column * WORD}</text>'
        )
    for row, label in enumerate(rows):
        drawn.append(f'<text class="label" x="{MARGIN - 6}" y="{(row + 1) * CELL + 9}">{label}</text>')
        drawn.append(_box("empty", row, 0, columns))
        drawn += shapes[row]
    size = f'width="{MARGIN + columns * CELL + 2}" height="{(len(rows) + 1) * CELL}"'
    heading = _text(f"The {request.access} in {request.memory}. {caption}")
    return f'<figure><figcaption>{heading}</figcaption><svg {size} role="img">{"".join(drawn)}</svg></figure>'


def _box(style: str, row: int, start: float, words: float, slots: list[int] | None = None) -> str:
    x, y, width = MARGIN + start * CELL, (row + 1) * CELL - 4, words * CELL
    box = f'<rect class="{style}" x="{x + 0.5:g}" y="{y + 0.5}" width="{width - 1:g}" height="{CELL - 3}" rx="2">'
    if not slots:
        return f"{box}</rect>"
    label = f"{slots[0]}{'+' * (len(slots) > 1)}" if words >= 1 else ""
    text = f'<text class="slot" x="{x + width / 2:g}" y="{y + 13}">{label}</text>'
    return f"{box}<title>{', '.join(map(str, slots))}</title></rect>{text}"


Picture = tuple[str, list[str], dict[int, list[str]]]  # its caption, and the label and shapes of each row


def _banks(model: Model, request: Request) -> Picture:
    unit, width = max(request.size, WORD), model.slots_at_once(request.size)
    rows: list[str] = []
    shapes: dict[int, list[str]] = defaultdict(list)
    phases = 0
    for first in range(0, len(request.offsets), width):
        slots: dict[int, list[int]] = defaultdict(list)
        for slot, offset in enumerate(request.offsets[first : first + width], first):
            if offset is not None:
                slots[offset // unit].append(slot)
        depths: dict[int, int] = defaultdict(int)
        for place, users in slots.items():
            row, words = len(rows) + depths[place % width], unit // WORD
            shapes[row].append(_box("bad" if row > len(rows) else "good", row, place % width * words, words, users))
            depths[place % width] += 1
        rows += [f"pass {len(rows) + depth + 1}" for depth in range(max(depths.values(), default=0))]
        phases += bool(slots)
    caption = f"A column is a bank, and a box is {'a piece of the matrix' if request.is_matrix else 'an invocation'}."
    verdict = f"{len(rows)} passes where {phases} would do; the red ones wait" if len(rows) > phases else "No conflict"
    return f"{caption} {verdict}.", rows, shapes


def _transactions(model: Model, request: Request) -> Picture:
    size = model.transaction_bytes
    slots: dict[tuple[int, int], list[int]] = defaultdict(list)  # by the first and last byte within a row
    for slot, offset in enumerate(request.offsets):
        if offset is not None:
            for row_start in range(offset - offset % ROW_BYTES, offset + request.size, ROW_BYTES):
                slots[max(offset, row_start), min(offset + request.size, row_start + ROW_BYTES)].append(slot)
    moved = sorted({each for start, stop in slots for each in range(start - start % size, stop, size)})
    rows = {start: row for row, start in enumerate(sorted({each // ROW_BYTES for each in moved}))}
    shapes: dict[int, list[str]] = defaultdict(list)
    for start in moved:
        row = rows[start // ROW_BYTES]
        shapes[row].append(_box("moved", row, start % ROW_BYTES / WORD, size / WORD))
    for (start, stop), users in slots.items():
        row = rows[start // ROW_BYTES]
        shapes[row].append(_box("good", row, start % ROW_BYTES / WORD, (stop - start) / WORD, users))
    who = "a line of the matrix" if request.is_matrix else "an invocation"
    caption = (
        f"A column is a byte offset, and a blue box is {who}. {len(moved)} transactions; red is moved for nothing."
    )
    return caption, [f"+{start * ROW_BYTES:,}" for start in rows], shapes
