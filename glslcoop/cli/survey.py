"""The table of `check --device all`."""

from __future__ import annotations

from glslcoop.cli.tables import Row, section
from glslcoop.devices.survey import Verdict

_STATUSES = ("as it is", "lowered", "cannot")


def survey_table(surveys: list[tuple[str, dict[str, Verdict]]]) -> str:
    """One shader gets each device's verdict. Several get the number with each verdict, and the first that fails."""
    name, verdicts = surveys[0]
    if len(surveys) == 1:
        rows: list[Row] = [(device, each.status, each.remark) for device, each in verdicts.items()]
        return "\n".join(section(name, rows, ("device", "runs it", "")))
    rows = []
    for device in verdicts:
        own = [(shader, each[device]) for shader, each in surveys]
        counts = [sum(each.status == status for _, each in own) for status in _STATUSES]
        failures = [f"{shader}: {each.remark}" for shader, each in own if each.status == "cannot"]
        rows.append((device, *counts, failures[0] if failures else ""))
    return "\n".join(section(f"{len(surveys)} shaders", rows, ("device", *_STATUSES, "")))
