"""The passes in a row."""

from __future__ import annotations

import gc

from glslcoop.base.options import Options
from glslcoop.base.recorder import Recorder
from glslcoop.base.source import SourceFile, Span, Token
from glslcoop.builtins.registry import EXTENSION_NAMES
from glslcoop.checker.unit import check_unit
from glslcoop.diagnostics.reporter import Abort, Report, Reporter
from glslcoop.driver import reuse
from glslcoop.driver.reuse import Plan
from glslcoop.emitter.program import emit
from glslcoop.emitter.words import TooLargeError
from glslcoop.ir.tree import Program
from glslcoop.syntax.declarations import declarations
from glslcoop.syntax.files import FileCache
from glslcoop.syntax.parser import parse
from glslcoop.syntax.preprocessor import Preprocessor, preprocess


def translate(
    file: SourceFile, options: Options, files: FileCache, reporter: Reporter, plan: Plan | None = None
) -> bytes:
    """The module, or nothing if `reporter` got an error. `plan` is what `prepare` gave, if it was called ahead."""
    # The passes make many objects and little garbage, so collecting meanwhile would cost a third of the time.
    collecting = gc.isenabled()
    if collecting:
        gc.disable()
    try:
        return _passes(file, options, files, reporter, plan)
    except Abort:
        return b""
    finally:
        reuse.note_outcome(file, bool(reporter.reports))
        if reporter.errors > 1:
            from glslcoop.driver.sequels import fold_sequels

            fold_sequels(reporter)
        if collecting:
            gc.enable()


def _passes(file: SourceFile, options: Options, files: FileCache, reporter: Reporter, plan: Plan | None) -> bytes:
    if options.debug_info and reporter.recorder is None:
        reporter.recorder = Recorder()
    if reporter.recorder is None and reuse.is_promising(file):
        plan = plan or prepare(file, options, files)
        if plan is not None and (module := _with_reuse(plan)):
            reporter.sources = plan.reporter.sources
            return module
    source = preprocess(file, options, EXTENSION_NAMES, files, reporter)  # an includer's exceptions are the caller's
    try:
        unit = parse(source, reporter)
        source.release()  # from here on, a token lives only as long as its nodes
        if reporter.recorder is not None:
            from glslcoop.syntax.structure import record_structure

            record_structure(unit, reporter.recorder)
        return _finish(check_unit(unit, options, reporter), options, reporter)
    except Abort:
        raise
    except RecursionError:
        message = "this is nested too deeply for Python's recursion limit"
    except Exception as error:
        internal = f"internal error, which is a bug in glslcoop and not in the shader: {error!r}"
        message = str(error) if isinstance(error, TooLargeError) else internal
    start = Token(0, "", file, 0)
    reporter.errors += 1
    reporter.reports.append(Report("error", reporter.current or Span(start, start), message, ""))
    return b""


def _finish(program: Program, options: Options, reporter: Reporter) -> bytes:
    if options.hazards and not reporter.errors:
        from glslcoop.hazards.analysis import find_hazards  # a plain glslc call never loads it

        find_hazards(program, options, reporter)
    if options.lower and not reporter.errors:
        from glslcoop.transforms.lowering.program import lower  # nor this

        program = lower(program, options, reporter)
    return b"" if reporter.errors else emit(program, options, reporter)


def prepare(file: SourceFile, options: Options, files: FileCache) -> Plan | None:
    """The way with reuse, up to the checker. Nothing if it is closed, or if there is anything to report."""
    if options.debug or options.debug_info or not reuse.is_promising(file):
        return None
    reporter = Reporter()
    try:
        source = Preprocessor(file, options, files, reporter, is_sharing=True).run(EXTENSION_NAMES)
    except Abort:
        return None
    try:
        found = None if reporter.reports else declarations(source)
        return None if found is None else Plan(source, found, options, reporter)
    except Exception:  # the plain way meets it again, and reports it
        return None


def _with_reuse(plan: Plan) -> bytes:
    """The module, or nothing if there is anything to report: only the plain way can say where."""
    try:
        program = plan.check()
        module = b"" if program is None else _finish(program, plan.options, plan.reporter)
    except Exception:  # as above
        return b""
    return b"" if plan.reporter.reports else module
