"""Running the jobs of a build, here or in a worker."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable
from dataclasses import replace
from typing import NamedTuple

from glslcoop.base.writing import read_start, write_failure, write_files
from glslcoop.driver.command_line import CommandLine, Files, Refusal
from glslcoop.driver.jobs import JobResult
from glslcoop.driver.outputs import Product
from glslcoop.driver.record import ABSENT, Inputs, Output, text_digest, written_output
from glslcoop.syntax.files import FileCache

# Within the first bytes of a module, of its numbers in C, and of its assembly.
MODULE_SIGNS = (b"\x03\x02\x23\x07", b"0x07230203", b"; SPIR-V")
SIGN_BYTES = 256
MOST_WAITING = 32


class Outcome(NamedTuple):
    result: JobResult
    inputs: Inputs  # also of a job that failed
    outputs: tuple[Output, ...] = ()
    withheld: Files | None = None  # they would replace some text, which may yet turn out to be another job's input


class _Compiled(NamedTuple):
    request: CommandLine
    line: int
    files: FileCache
    product: Product | None
    refusal: str

    def may_wait(self) -> bool:
        """Not if it makes text, which a later job could read."""
        return self.product is None or self.product.failed or self.product.files[0][1].startswith(MODULE_SIGNS[0])


def run_jobs(jobs: Iterable[tuple[int, CommandLine]]) -> Generator[Outcome, None, None]:
    """Several are compiled and then all of them written, so that neither step drives the other out of the cache."""
    waiting: list[_Compiled] = []
    for line, request in jobs:
        waiting.append(_compile(line, request))
        if len(waiting) == MOST_WAITING or not waiting[-1].may_wait():
            yield from [_deliver(each) for each in waiting]
            waiting.clear()
    yield from [_deliver(each) for each in waiting]


def _compile(line: int, request: CommandLine) -> _Compiled:
    files = FileCache()
    try:
        return _Compiled(request, line, files, Product(request, request.inputs, files), "")
    except Refusal as refusal:
        return _Compiled(request, line, files, None, str(refusal))


def _deliver(compiled: _Compiled) -> Outcome:
    request, line, files, product, refusal = compiled
    inputs = [(path, text_digest(file.text)) for path, file in files.found.items()]
    inputs += [(path, text_digest(each)) for path, each in request.setting_files.items()]
    inputs += [(path, ABSENT) for path in files.missing]
    result = JobResult(
        line=line,
        output=request.destinations(request.inputs)[0],
        failed=product is None or product.failed,
        diagnostics=() if product is None else tuple(product.diagnostics),
        error=refusal,
    )
    outcome = Outcome(result, tuple(inputs))
    return outcome if product is None or product.failed else write_results(outcome, product.files, careful=True)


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
        write_files(changed)
        outputs = tuple([written_output(path, data) for path, data in results])
    except OSError as error:
        return failed(outcome, write_failure(os.fspath(error.filename2 or error.filename), error))
    return Outcome(replace(outcome.result, written=bool(changed)), outcome.inputs, outputs)


def failed(outcome: Outcome, error: str) -> Outcome:
    return Outcome(replace(outcome.result, failed=True, error=error), outcome.inputs)


def _is_generated(path: str, old: bytes) -> bool:
    return path.endswith(".d") or any(sign in old[:SIGN_BYTES] for sign in MODULE_SIGNS)
