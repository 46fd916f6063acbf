"""What `tune` found, as a table, as JSON and as a plot."""

from __future__ import annotations

import importlib
import io
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from glslcoop.base.writing import write_file
from glslcoop.diagnostics.rendering import printable
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.statistics import FIGURES
from glslcoop.runtime.timing import Timing, duration_text

PLOTTED = 40  # the fastest candidates
Status = Literal["ok", "wrong", "undecided", "failed", "refused"]


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One choice of values. It may be `refused` unrun, have `failed` to build or run, or give `wrong` output. It is
    `undecided` if its output differs from others, and nothing tells which is right."""

    spec: Mapping[Any, Any]
    defines: Mapping[str, Any]
    status: Status
    reason: str = ""  # unless it is `ok`
    timing: Timing | None = None  # if it is `ok`
    unwritten: int = 0  # the values that it does not store, in the arrays that it only writes

    @property
    def values(self) -> dict[Any, Any]:
        return {**self.defines, **self.spec}

    def to_dict(self) -> dict[str, Any]:
        return {
            "spec": {str(key): value for key, value in self.spec.items()},
            "defines": dict(self.defines),
            "status": self.status,
            "reason": self.reason,
            "unwritten": self.unwritten,
            "timing": self.timing and self.timing.to_dict(),
        }


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The result of `tune`. `str()` gives the ranked table."""

    device: str
    candidates: tuple[Candidate, ...]  # those that are `ok`, fastest first, and then the others as they were tried
    interrupted: bool = False  # by Ctrl-C, so that some were not tried
    remarks: tuple[str, ...] = ()  # what is left in doubt about the best

    @property
    def best(self) -> Candidate:
        """Raises `RunError` if no candidate is `ok`."""
        if self.failure:
            raise RunError(f"{self.failure}\n{self}")
        return self.candidates[0]

    @property
    def failure(self) -> str:
        """Why there is no best candidate; empty if there is one."""
        statuses = {each.status for each in self.candidates}
        if "ok" in statuses:
            return ""
        if "undecided" in statuses:
            return "nothing tells which of the candidates' outputs is right"
        return "no candidate ran and gave the right output"

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        candidates = [each.to_dict() for each in self.candidates]
        return {
            "device": self.device,
            "interrupted": self.interrupted,
            "remarks": list(self.remarks),
            "candidates": candidates,
        }

    def __str__(self) -> str:
        names, timings = self._searched(), [each.timing for each in self.candidates if each.timing]
        rates, figures = _rates(timings), _figures(timings)
        rows = [["rank", *map(str, names), "time", "spread", *rates.values(), *figures.values()]]
        for rank, each in enumerate(self.candidates, 1):
            row = [str(rank) if each.timing else "-", *(str(each.values[name]) for name in names)]
            if each.timing:
                row += [duration_text(each.timing.seconds), f"{each.timing.spread:.1%}"]
                row += [f"{getattr(each.timing, rate) or 0:.4g}" for rate in rates]
                row += [str(getattr(each.timing.statistics, figure, None) or 0) for figure in figures]
            rows.append(row)
        widths = [max(len(row[index]) for row in rows if index < len(row)) for index in range(len(rows[0]))]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in rows]
        for index, each in enumerate(self.candidates, 1):
            if not each.timing:
                lines[index] += f"  {each.status}: {_headline(each.reason)}"
        lines += [f"note: {each}" for each in self.remarks]
        counts = ", ".join(f"{n} {status}" for status, n in Counter(each.status for each in self.candidates).items())
        lines.append(f"{counts or 'none tried'} on {self.device}{'; interrupted' if self.interrupted else ''}")
        return "\n".join(map(printable, lines))

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """A bar chart of the fastest candidates, as a matplotlib `Figure`. With `path`, it is also saved there."""
        names, shown = self._searched(), [each for each in self.candidates if each.timing][:PLOTTED]
        timings = [each.timing for each in shown if each.timing]
        rate, unit = next(iter(_rates(timings).items()), ("", "ms"))
        lengths = [(getattr(each, rate) or 0) if rate else each.seconds * 1e3 for each in timings]
        figure = new_figure(path, height=1.2 + 0.25 * len(shown))
        axes, places = figure.subplots(), range(len(shown))
        errors = [length * each.spread / 2 for length, each in zip(lengths, timings, strict=True)]
        axes.bar_label(axes.barh(places, lengths, xerr=errors), fmt="%.4g", padding=3)
        labels = [" ".join(f"{name}={each.values[name]}" for name in names) for each in shown]
        axes.set_yticks(places, labels, parse_math=False)
        axes.invert_yaxis()
        axes.margins(x=0.1, y=0.01)
        axes.set_xlabel(unit)
        axes.set_title(self.device, parse_math=False)
        if path is not None:
            image = io.BytesIO()
            figure.savefig(image, format=_format(path))
            write_file(os.fspath(path), image.getvalue())
        return figure

    def _searched(self) -> list[Any]:
        """The names whose values differ, or all if there is one candidate."""
        values = [each.values for each in self.candidates]
        names = list(values[0]) if values else []
        return [name for name in names if any(each[name] != values[0][name] for each in values)] or names


def new_figure(path: str | os.PathLike[str] | None, height: float = 1) -> Any:
    """Raises `RunError` if there is no matplotlib, or if it cannot write such a file."""
    try:
        figure = importlib.import_module("matplotlib.figure").Figure(figsize=(9, height), layout="constrained")
    except ImportError:
        raise RunError("a plot needs the `matplotlib` package: install `glslcoop[plot]`") from None
    if path is not None and _format(path) not in figure.canvas.get_supported_filetypes():
        raise RunError(f"cannot write a plot as `{_format(path)}`; name a .png, .svg or .pdf file")
    return figure


def _format(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix[1:].lower() or "png"


def _figures(timings: list[Timing]) -> dict[str, str]:
    """The headings of those that the driver gives."""
    given = [each.statistics for each in timings if each.statistics]
    names = [name for name in FIGURES if any(getattr(each, name) is not None for each in given)]
    return {name: name.removesuffix("_bytes") for name in names}


def _rates(timings: list[Timing]) -> dict[str, str]:
    units = {"tflops": "TFLOPS", "gbps": "GB/s"}
    return {rate: unit for rate, unit in units.items() if any(getattr(each, rate) for each in timings)}


def _headline(reason: str) -> str:
    """Its first line, and the next if that is introduced by it."""
    first, _, rest = reason.partition("\n")
    return " ".join([first, *rest.splitlines()[:1]]) if first.endswith(":") else first
