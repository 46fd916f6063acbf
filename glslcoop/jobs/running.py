"""Running the jobs of a build, here or in a worker."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import NamedTuple

from glslcoop.arguments.command_line import CommandLine
from glslcoop.arguments.products import Product
from glslcoop.base.writing import read_start, write_failure, write_files_undisturbed
from glslcoop.driver.outputs import Files
from glslcoop.driver.refusal import Refusal
from glslcoop.jobs.job_files import JobResult
from glslcoop.jobs.record import ABSENT, LEADS_TO, Inputs, Output, text_digest, written_output
from glslcoop.syntax.files import FileCache

# Within the first bytes of a module, of its numbers in C, and of its assembly.
MODULE_SIGNS = (b"\x03\x02\x23\x07", b"0x07230203", b"; SPIR-V")
SIGN_BYTES = 256


class Outcome(NamedTuple):
    result: JobResult
    inputs: Inputs  # also of a job that failed
    outputs: tuple[Output, ...] = ()
    withheld: Files | None = None  # they would replace some text, which may yet turn out to be another job's input


def run_job(line: int, request: CommandLine) -> Outcome:
    files = FileCache()
    output = request.destinations(request.inputs)[0]
    try:
        product = Product(request, request.inputs, files)
    except Refusal as refusal:
        return Outcome(JobResult(line=line, output=output, failed=True, error=str(refusal)), _inputs(request, files))
    result = JobResult(line=line, output=output, failed=product.failed, diagnostics=tuple(product.diagnostics))
    outcome = Outcome(result, _inputs(request, files))
    return outcome if product.failed else write_results(outcome, product.files, careful=True)


def _inputs(request: CommandLine, files: FileCache) -> Inputs:
    inputs = [(path, text_digest(file.text)) for path, file in files.found.items()]
    inputs += [(path, text_digest(text)) for path, text in request.setting_files.items()]
    inputs += [(path, ABSENT) for path in files.missing]
    inputs += [(path, LEADS_TO + real_path) for path, real_path in files.real_paths.items()]
    return tuple(inputs)


def write_results(outcome: Outcome, results: Files, *, careful: bool) -> Outcome:
    """Files that would not change are left alone, which spares the build steps after them."""
    changed = []
    for path, data in results:
        old = read_start(path, len(data) + 1)
        if old != data:
            if careful and old and not _is_generated(path, old):
                return outcome._replace(withheld=results)
            changed.append((path, data))
    try:
        write_files_undisturbed(changed)
        outputs = tuple([written_output(path, data) for path, data in results])
    except OSError as error:
        return failed(outcome, write_failure(os.fspath(error.filename2 or error.filename), error))
    return Outcome(replace(outcome.result, written=bool(changed)), outcome.inputs, outputs)


def failed(outcome: Outcome, error: str) -> Outcome:
    return Outcome(replace(outcome.result, failed=True, error=error), outcome.inputs)


def _is_generated(path: str, old: bytes) -> bool:
    return path.endswith(".d") or any(sign in old[:SIGN_BYTES] for sign in MODULE_SIGNS)
