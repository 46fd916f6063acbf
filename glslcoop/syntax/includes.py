"""Finding the file that an `#include` names."""

from __future__ import annotations

import os

from glslcoop.base.options import Options
from glslcoop.base.source import SourceFile, Span
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.syntax.files import FileCache, source_file


class Includes:
    """The files of one compilation. Failing to find one is fatal, because all that it declares would be missed."""

    def __init__(self, options: Options, files: FileCache, reporter: Reporter) -> None:
        self.options = options
        self.files = files
        self.reporter = reporter
        self.supplied: dict[tuple[str, str | bytes], SourceFile] = {}
        self.once: set[SourceFile | str] = set()

    def find(self, name: str, quoted: bool, parent: SourceFile, span: Span) -> SourceFile:
        """Only a name in quotes is first looked for beside the file that asks for it."""
        includer = self.options.includer
        data = None if includer is None else includer(name, parent.name)
        if data is not None:
            if (name, data) not in self.supplied:
                self.supplied[name, data] = source_file(name, data, "included")
            return self.supplied[name, data]
        if not self.options.file_includes:
            raise self.reporter.fatal(span, "include", f"cannot include `{name}`: including files is turned off")
        folders = [os.path.dirname(parent.name)] if quoted else []
        folders += self.options.include_dirs
        for folder in [""] if os.path.isabs(name) else folders:
            path = os.path.join(folder, name)
            try:
                file = self.files.find(path)
            except OSError as error:
                raise self.reporter.fatal(span, "include", f"cannot read `{path}`: {error.strerror}") from None
            if file is not None:
                return file
        abort = self.reporter.fatal(span, "include", f"cannot find the include file `{name}`")
        if folders and not os.path.isabs(name):
            self.reporter.reports[-1].note(None, "looked in " + ", ".join([f"`{each or '.'}`" for each in folders]))
        self.reporter.reports[-1].help("name its folder with `-I`")
        raise abort

    def mark_once(self, file: SourceFile) -> None:
        self.once.add(self._identity(file))

    def is_done(self, file: SourceFile) -> bool:
        """Whether `file` has said `#pragma once`, under any of its names."""
        return bool(self.once) and self._identity(file) in self.once

    def _identity(self, file: SourceFile) -> SourceFile | str:
        return self.files.real_path(file.name) if self.files.holds(file) else file
