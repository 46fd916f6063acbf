"""One run of the compiler, as the library and the commands all need it."""

from __future__ import annotations

from glslcoop.base.options import Options
from glslcoop.base.source import SourceFile
from glslcoop.base.writing import encode
from glslcoop.builtins.registry import EXTENSION_NAMES
from glslcoop.diagnostics.reporter import Abort, Reporter
from glslcoop.driver import passes
from glslcoop.syntax.files import FileCache
from glslcoop.syntax.preprocessed import preprocessed_text
from glslcoop.syntax.preprocessor import preprocess


class Compilation:
    def __init__(self, file: SourceFile, options: Options, files: FileCache, *, preprocess_only: bool = False) -> None:
        reporter = Reporter()
        if preprocess_only:
            self.output = _preprocess(file, options, files, reporter)
        else:
            self.output = passes.translate(file, options, files, reporter)
        self.diagnostics = reporter.diagnostics(options)
        self.failed = any(diagnostic.severity == "error" for diagnostic in self.diagnostics)
        self.included = list(reporter.sources.included_at)


def _preprocess(file: SourceFile, options: Options, files: FileCache, reporter: Reporter) -> bytes:
    try:
        return encode(preprocessed_text(preprocess(file, options, EXTENSION_NAMES, files, reporter)))
    except Abort:
        return b""
