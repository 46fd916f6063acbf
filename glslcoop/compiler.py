"""The passes in a row."""

from __future__ import annotations

from glslcoop.diagnostics import Abort, Reporter
from glslcoop.options import Options
from glslcoop.source import SourceFile
from glslcoop.syntax.files import FileCache
from glslcoop.syntax.parser import parse
from glslcoop.syntax.preprocessor import preprocess


def translate(file: SourceFile, options: Options, files: FileCache, reporter: Reporter) -> bytes:
    """The module, or nothing if `reporter` got an error."""
    from glslcoop.checker.unit import check_unit
    from glslcoop.emitter.program import emit
    from glslcoop.intrinsics.registry import EXTENSION_NAMES

    try:
        unit = parse(preprocess(file, options, EXTENSION_NAMES, files, reporter), reporter)
        program = check_unit(unit, options, reporter)
    except Abort:
        return b""
    return b"" if reporter.errors else emit(program, options, reporter.sources)
