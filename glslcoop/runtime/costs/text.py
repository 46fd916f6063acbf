"""The counts in words and columns, for the terminal and for the page."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from glslcoop.diagnostics.rendering import printable
from glslcoop.runtime.costs.results import Costs, Counts

PREFIXES = "kMGTPE"
NO_LINES = "(the module has no lines; compile it with `-g`)"


def amount(number: float) -> str:
    """In at most five characters; nothing for 0."""
    if number < 10_000:
        return f"{number:.0f}" if number else ""
    thousands = min(int(math.log10(number / 0.9995)) // 3, len(PREFIXES))
    return f"{number / 1000**thousands:.3g}{PREFIXES[thousands - 1]}"


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


class Column(NamedTuple):
    title: str
    meaning: str
    cell: Callable[[Counts], str]


COLUMNS = [
    Column("runs", "How often a subgroup ran the line", lambda counts: amount(counts.executions) or "never"),
    Column("active", "The share of its invocations that took part", lambda counts: _share(counts.active_share)),
    Column("bytes", "Read from buffers or written to them", lambda counts: amount(counts.buffer_bytes)),
    Column("used", "The share of each transaction that was asked for", lambda counts: _share(counts.used_share)),
    Column("passes", "Through the banks of shared memory", lambda counts: amount(counts.shared_passes)),
    Column("ways", "Passes for each that is needed", lambda counts: f"{counts.ways:.3g}" if counts.ways else ""),
    Column("syncs", "Barriers: one for each subgroup that comes to one", lambda counts: amount(counts.barriers)),
    Column("float", "Operations on floats", lambda counts: amount(counts.float_operations)),
    Column("int", "Operations on integers, and comparisons", lambda counts: amount(counts.integer_operations)),
    Column("matrix", "Operations in cooperative products", lambda counts: amount(counts.matrix_operations)),
]


def columns_of(costs: Costs) -> list[Column]:
    """Those that have something to say."""
    return [column for column in COLUMNS if column.cell(costs.totals)]


def summary(costs: Costs) -> list[str]:
    totals, ran = costs.totals, f"{costs.workgroups:,}"
    if costs.workgroups < costs.total_workgroups:
        ran = f"a sample of {ran} of the {costs.total_workgroups:,}"
    sentences = [f"Counted in {ran} workgroup{'s' * (costs.total_workgroups != 1)}, for {costs.model}."]
    if totals.intensity is not None:
        sentences.append(f"Arithmetic intensity: {totals.intensity:.4g} operations for each byte of the buffers.")
    if missed := sum(not each.executions for each in costs.lines):
        sentences.append(f"{missed:,} of {len(costs.lines):,} lines never ran.")
    return sentences


def annotated(costs: Costs) -> str:
    columns = columns_of(costs)

    def row(cells: list[str], number: object, text: str) -> str:
        padded = (cell.rjust(max(len(column.title), 5)) for cell, column in zip(cells, columns, strict=True))
        return f"{' '.join(padded)} {number:>5} | {printable(text)}".rstrip()

    rows = []
    for file, lines in groupby(costs.lines, lambda each: each.file):
        rows.append(row([column.title for column in columns], "line", file))
        for line in lines:
            rows.append(
                row([each.cell(line) for each in columns], line.line or "", line.text if line.line else NO_LINES)
            )
    rows.append(row(["", *(column.cell(costs.totals) for column in columns[1:])][: len(columns)], "", "in all"))
    return "\n".join([*rows, "", *summary(costs)])
