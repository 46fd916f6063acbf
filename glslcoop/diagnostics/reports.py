"""Diagnostics as text for programs: JSON, SARIF, and the workflow commands of GitHub Actions."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from glslcoop import __version__
from glslcoop.diagnostics.messages import Diagnostic, Message
from glslcoop.diagnostics.names import warning_flag
from glslcoop.diagnostics.rendering import printable

SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
UNNAMED_RULE = "error"  # SARIF needs one, and a caller's own `Diagnostic` may have no name


def as_json(diagnostics: Sequence[Diagnostic]) -> str:
    return json.dumps([diagnostic.to_dict() for diagnostic in diagnostics], indent=2) + "\n"


def as_github(diagnostics: Sequence[Diagnostic]) -> str:
    """One line for each. No text of a shader's can end that line, and so none can start a command of its own."""
    return "".join(map(_workflow_command, diagnostics))


def as_sarif(diagnostics: Sequence[Diagnostic]) -> str:
    rules = sorted({diagnostic.name or UNNAMED_RULE for diagnostic in diagnostics})
    run = {
        "tool": {"driver": {"name": "glslcoop", "version": __version__, "rules": [{"id": rule} for rule in rules]}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(diagnostic) for diagnostic in diagnostics],
    }
    return json.dumps({"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


FORMATS: dict[str, Callable[[Sequence[Diagnostic]], str]] = {"json": as_json, "github": as_github, "sarif": as_sarif}


def _workflow_command(diagnostic: Diagnostic) -> str:
    properties: dict[str, object] = {"file": _in_project(diagnostic.file).as_posix()} if diagnostic.file else {}
    if diagnostic.line > 0:
        properties |= {"line": diagnostic.line, "endLine": max(diagnostic.line, diagnostic.end_line)}
        if diagnostic.end_line == diagnostic.line and diagnostic.column:  # GitHub takes no columns across lines
            properties |= {"col": diagnostic.column, "endColumn": diagnostic.end_column}
    properties["title"] = f"glslcoop {warning_flag(diagnostic.name) or diagnostic.name}".rstrip()
    fields = [
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    ]
    lines = [diagnostic.message]
    for note in diagnostic.notes:
        lines.append(f"{note.file}:{note.line}: note: {note.message}" if note.line else f"note: {note.message}")
    if diagnostic.help:
        lines.append(f"help: {diagnostic.help}")
    return f"::{diagnostic.severity} {','.join(fields)}::{'%0A'.join(map(_escaped, lines))}\n"


def _escaped(text: str) -> str:
    """An older form of command, `##[name]`, is obeyed anywhere in a line."""
    return printable(text).replace("%", "%25").replace("##[", "## [")


def _sarif_result(diagnostic: Diagnostic) -> dict[str, object]:
    # GitHub rejects a related location that has no place, so such a note joins the message.
    lines = [diagnostic.message, *(f"note: {note.message}" for note in diagnostic.notes if not note.file)]
    if diagnostic.help:
        lines.append(f"help: {diagnostic.help}")
    related = [
        {"id": number, "message": _sarif_message(note.message), **_sarif_location(note)}
        for number, note in enumerate(diagnostic.notes)
        if note.file
    ]
    return {
        "ruleId": diagnostic.name or UNNAMED_RULE,
        "level": diagnostic.severity,
        "message": _sarif_message("\n".join(lines)),
        "locations": [_sarif_location(diagnostic)] if diagnostic.file else [],
        "relatedLocations": related,
    }


def _sarif_message(text: str) -> dict[str, str]:
    """Single braces would be placeholders."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _sarif_location(message: Message) -> dict[str, object]:
    path = _in_project(message.file)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    place: dict[str, object] = {"artifactLocation": {"uri": uri}}
    if message.line > 0:
        region = {"startLine": message.line, "startColumn": max(message.column, 1)}
        if (message.end_line, message.end_column) > (message.line, message.column):
            region |= {"endLine": message.end_line, "endColumn": message.end_column}
        place["region"] = region
    return {"physicalLocation": place}


def _in_project(name: str) -> Path:
    """Relative to the current folder if it lies there, since that is how a code host finds it in the repository."""
    path = Path(os.path.normpath(name))
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
