"""The passes in a row."""

from __future__ import annotations

import gc

from glslcoop.base.limits import MAX_ERRORS
from glslcoop.base.options import Options
from glslcoop.base.recorder import Recorder
from glslcoop.base.source import SourceFile, Token
from glslcoop.builtins.registry import EXTENSION_NAMES
from glslcoop.checker.unit import check_unit
from glslcoop.diagnostics.allowances import MARK
from glslcoop.diagnostics.reporter import Abort, Report, Reporter
from glslcoop.emitter.program import emit
from glslcoop.emitter.words import TooLargeError
from glslcoop.ir.tree import Program
from glslcoop.syntax.files import FileCache
from glslcoop.syntax.parser import parse
from glslcoop.syntax.preprocessor import preprocess


def translate(file: SourceFile, options: Options, files: FileCache, reporter: Reporter) -> bytes:
    """The module, or nothing if `reporter` got an error."""
    # The passes make many objects and little garbage, so collecting meanwhile would cost a third of the time.
    collecting = gc.isenabled()
    if collecting:
        gc.disable()
    try:
        return _passes(file, options, files, reporter)
    except Abort:
        return b""
    finally:
        if options.hazards or reporter.reports:
            _check_comments(file, reporter)
        if reporter.errors > 1:
            from glslcoop.syntax.recovery.cascades import fold_cascades

            fold_cascades(reporter)
        if collecting:
            gc.enable()


def _check_comments(main: SourceFile, reporter: Reporter) -> None:
    for file in [main, *reporter.sources.included_at]:
        if file.contains(MARK) and reporter.errors <= MAX_ERRORS:
            from glslcoop.driver.allowances import check_allowances

            check_allowances(file, reporter)


def _passes(file: SourceFile, options: Options, files: FileCache, reporter: Reporter) -> bytes:
    if options.lower_for is not None:
        from glslcoop.driver.lowering import with_device_version

        options = with_device_version(options)
    if options.debug_info and reporter.recorder is None:
        reporter.recorder = Recorder()
    source = preprocess(file, options, EXTENSION_NAMES, files, reporter)  # an includer's exceptions are the caller's
    try:
        unit = parse(source, reporter)
        if reporter.recorder is not None:
            from glslcoop.syntax.structure import record_structure

            record_structure(unit, reporter.recorder)
        return _finish(check_unit(unit, options, reporter), options, reporter)
    except Abort:
        raise
    except RecursionError:
        name, message = "limit", "this is nested too deeply for Python's recursion limit"
    except TooLargeError as excess:  # mypyc gives a variable one type, so `error` will not do
        name, message = "limit", str(excess)
    except Exception as error:
        name, message = "internal", f"internal error, which is a bug in glslcoop and not in the shader: {error!r}"
    start = Token(0, "", file, 0)
    reporter.errors += 1
    reporter.reports.append(Report("error", reporter.current or start, name, message))
    return b""


def _finish(program: Program, options: Options, reporter: Reporter) -> bytes:
    has_bases = options.binding_bases or options.set_binding_bases
    if (options.auto_bind or options.combine_samplers or has_bases) and not reporter.errors:
        from glslcoop.transforms.bindings import assign_bindings

        assign_bindings(program, options)
    if options.hazards and not reporter.errors:
        from glslcoop.hazards.analysis import find_hazards  # a plain glslc call never loads it

        find_hazards(program, options, reporter)
    if options.invert_y and not reporter.errors:
        from glslcoop.transforms.invert_y import invert_y

        program = invert_y(program, options.spirv_version)
    if (options.lower or options.lower_for is not None) and not reporter.errors:
        from glslcoop.driver.lowering import lowered  # nor this

        program = lowered(program, options, reporter)
    return b"" if reporter.errors else emit(program, options, reporter)
