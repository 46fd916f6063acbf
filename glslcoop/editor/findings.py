"""What is shown in a file without being asked for: errors, warnings and skipped branches. Also their quick fixes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types as lsp

from glslcoop.api import wanted
from glslcoop.base.source import Span
from glslcoop.devices.check import check_module
from glslcoop.diagnostics.allowances import comment_for, named_in
from glslcoop.diagnostics.messages import Diagnostic, Message
from glslcoop.diagnostics.names import WARNING_NAMES
from glslcoop.editor.branches import Branches
from glslcoop.editor.positions import Positions, is_written
from glslcoop.editor.workspace import LONE_HEADER, View
from glslcoop.jobs.includers import VERSION
from glslcoop.pipelines.check import check_stages
from glslcoop.pipelines.stage import read_stages
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.reader import read
from glslcoop.syntax.files import outline_of, source_file

SOURCE = "glslcoop"
SEVERITIES = {"error": lsp.DiagnosticSeverity.Error, "warning": lsp.DiagnosticSeverity.Warning}
TOP = lsp.Range(lsp.Position(0, 0), lsp.Position(0, 0))


class Fix(NamedTuple):
    title: str
    edit: lsp.TextEdit
    is_preferred: bool = True


class Finding(NamedTuple):
    diagnostic: lsp.Diagnostic
    fixes: tuple[Fix, ...] = ()


class Findings:
    """Those of one file. One in another file is shown where that is included, or where a note points into this."""

    def __init__(self, view: View, texts: dict[str, str], positions: Positions, earlier: Findings | None) -> None:
        self.view = view
        self.positions = positions
        self.run = run = view.check(texts)
        self.file = run.file or source_file(view.path, texts[view.path])
        self.edits = {
            (report.name, report.subjects, *run.reporter.sources.locate(report.span.first)): report.edit
            for report in run.reporter.reports
        }
        self.all: list[Finding] = []
        self.files = set(run.files)  # the real paths of all that these depend on
        if view.problem:
            self._add(TOP, Diagnostic("error", view.problem, "invalid-input"), view.problem, [])
        for diagnostic in dict.fromkeys(run.reporter.diagnostics(run.options) + self._module_faults(texts)):
            self._place(diagnostic)
        self.branches: Branches = Branches(view, run, texts, earlier.branches if earlier else None)
        self.all += [Finding(_inactive(positions.range(self.file, *each))) for each in self.branches.skipped()]

    def _device_faults(self) -> Iterator[Diagnostic]:
        spirv = self.run.spirv
        for device in self.view.project.devices:
            # The project's values are for all its shaders, and each has only some of those constants.
            yield from check_module(spirv, device, Declarations(read(spirv)).own_part(self.run.options.spec))

    def _pipeline_faults(self, texts: dict[str, str]) -> Iterator[Diagnostic]:
        """Those that touch this shader. While another stage has errors of its own, its pipeline is not checked."""
        project, spec = self.view.project, self.run.options.spec
        own_files = {file.name for file in self.run.files.values()}
        for paths in self.view.partners():
            modules = [(self.run.main.name, self.run.spirv)]
            for path in paths:
                if variant := project.stage_variant(path):
                    run = View(variant.parse()[0], project, variant).check(texts, with_hazards=False)
                    self.files.update(run.files)
                    modules.append((run.main.name, run.spirv))
                else:
                    modules.append((path, Path(path).read_bytes()))
            if all(module for _, module in modules):
                for found in check_stages([stage for each in modules for stage in read_stages(*each, spec)]):
                    if any(message.file in own_files for message in (found, *found.notes)):
                        yield found

    def _module_faults(self, texts: dict[str, str]) -> list[Diagnostic]:
        if not self.run.spirv or self.view.is_lone_header:
            return []
        try:
            return wanted([*self._device_faults(), *self._pipeline_faults(texts)], self.run.options)
        except (OSError, ValueError) as error:  # a value does not fit its constant, or a stage's module is unreadable
            return [Diagnostic("error", str(error), "invalid-input")]

    def _place(self, diagnostic: Diagnostic) -> None:
        notes: list[Message] = [note for note in diagnostic.notes if note.file != LONE_HEADER]
        if self._is_here(diagnostic):
            self._add(self._range(diagnostic), diagnostic, diagnostic.message, notes)
            return
        message = diagnostic.message
        if diagnostic.line:
            message = f"in {os.path.basename(diagnostic.file)}:{diagnostic.line}: {message}"
            notes.insert(0, diagnostic)
        here = [note for note in diagnostic.notes if self._is_here(note)]
        if here:
            self._add(self._range(here[0]), diagnostic, message, notes)
        elif self.run.file in (self.run.main, None):
            self._add(TOP, diagnostic, message, notes)

    def _is_here(self, message: Message) -> bool:
        return message.line > 0 and message.file == self.file.name

    def _range(self, message: Message) -> lsp.Range:
        def position(line: int, column: int) -> lsp.Position:
            text = message.source_line
            if line != message.line and message.file == self.file.name and line <= len(self.file.line_starts()):
                text = self.file.line_text(line)
            return lsp.Position(line - 1, self.positions.units(text[: max(column - 1, 0)]))

        start = position(message.line, message.column)
        return lsp.Range(start, position(message.end_line, message.end_column) if message.end_line else start)

    def _add(self, where: lsp.Range, diagnostic: Diagnostic, message: str, notes: list[Message]) -> None:
        related = []
        for note in notes:
            uri = self.positions.uri(note.file) if note.line else None
            if uri is None:
                message += f"\nnote: {note.message}"
            else:
                related.append(lsp.DiagnosticRelatedInformation(lsp.Location(uri, self._range(note)), note.message))
        if diagnostic.help:
            message += f"\nhelp: {diagnostic.help}"
        shown = lsp.Diagnostic(
            range=where,
            message=message,
            severity=SEVERITIES[diagnostic.severity],
            code=diagnostic.name or None,
            source=SOURCE,
            related_information=related or None,
        )
        place = diagnostic.file, diagnostic.line, diagnostic.column
        edit = self.edits.get((diagnostic.name, diagnostic.subjects, *place))
        fixes = [edit and self._repair(*edit), self._allowance(diagnostic)]
        self.all.append(Finding(shown, tuple(filter(None, fixes))))

    def _repair(self, span: Span | None, text: str) -> Fix | None:
        if span is None:
            return Fix(f"Add `{text}`", self._after_version(text))
        first, last = span.first, span.last
        if first.origin is not self.file or last.origin is not self.file or not is_written(last):
            return None  # a macro's text may be right for its other uses
        return Fix(f"Change to `{text}`", lsp.TextEdit(self.positions.span(span), text))

    def _allowance(self, diagnostic: Diagnostic) -> Fix | None:
        """A comment on a line of its own, or within the one that is there."""
        name, line = diagnostic.name, diagnostic.line
        if name not in WARNING_NAMES or not self._is_here(diagnostic) or line > len(self.file.line_starts()):
            return None
        before = self.file.line_text(line - 1) if line > 1 else ""
        if before.endswith("\\"):
            return None  # a line comment would swallow the rest of the continued line
        allowed = named_in(before)
        if allowed and before.lstrip().startswith("//"):
            where, text = lsp.Position(line - 2, self.positions.units(before[: allowed[0][1]])), f"{name}, "
        else:
            code = diagnostic.source_line
            where, text = lsp.Position(line - 1, 0), f"{code.removesuffix(code.lstrip())}{comment_for(name)}\n"
        return Fix(f"Allow `{name}` on this line", lsp.TextEdit(lsp.Range(where, where), text), is_preferred=False)

    def _after_version(self, line: str) -> lsp.TextEdit:
        """In a header, which has no `#version`, at the top."""
        file = self.file
        version = VERSION.search(outline_of(file).lexer.code)
        if version is None:
            return lsp.TextEdit(TOP, line + "\n")
        lexer = outline_of(file).lexer
        end = self.positions.position(file, lexer.offset(lexer.code.find("\n", version.end())))
        return lsp.TextEdit(lsp.Range(end, end), "\n" + line)


def _inactive(where: lsp.Range) -> lsp.Diagnostic:
    return lsp.Diagnostic(
        range=where,
        message="this branch is skipped with the current defines",
        severity=lsp.DiagnosticSeverity.Hint,
        code="inactive",
        source=SOURCE,
        tags=[lsp.DiagnosticTag.Unnecessary],
    )
