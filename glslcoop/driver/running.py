"""Running the jobs of a build, here or in a worker."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from glslcoop.base.writing import read_start, write_failure, write_files
from glslcoop.driver.command_line import CommandLine, Files, Refusal
from glslcoop.driver.jobs import JobResult
from glslcoop.driver.outputs import Product
from glslcoop.driver.passes import prepare
from glslcoop.driver.record import ABSENT, Inputs, Output, text_digest, written_output
from glslcoop.driver.reuse import Plan
from glslcoop.syntax.files import FileCache

# Within the first bytes of a module, of its numbers in C, and of its assembly.
MODULE_SIGNS = (b"\x03\x02\x23\x07", b"0x07230203", b"; SPIR-V")
SIGN_BYTES = 256
BATCH = 32


class Outcome(NamedTuple):
    result: JobResult
    inputs: Inputs  # also of a job that failed
    outputs: tuple[Output, ...] = ()
    withheld: Files | None = None  # they would replace some text, which may yet turn out to be another job's input


class _Job:
    """Takes three steps: it is prepared as it is made, then compiled, and then delivered."""

    def __init__(self, line: int, request: CommandLine) -> None:
        self.line = line
        self.request = request
        self.files = FileCache()
        self.plan: Plan | None = None
        self.product: Product | None = None
        self.refusal = ""
        if not request.preprocess_only:
            path, stage = request.inputs[0]
            with suppress(OSError):  # `compile` reports it
                self.plan = prepare(self.files.read(path), request.options_for(path, stage), self.files)

    def compile(self) -> None:
        try:
            self.product = Product(self.request, self.request.inputs, self.files, self.plan)
        except Refusal as refusal:
            self.refusal = str(refusal)
        self.plan = None

    def deliver(self) -> Outcome:
        request, product = self.request, self.product
        inputs = [(path, text_digest(file.text)) for path, file in self.files.found.items()]
        inputs += [(path, text_digest(each)) for path, each in request.setting_files.items()]
        inputs += [(path, ABSENT) for path in self.files.missing]
        result = JobResult(
            line=self.line,
            output=request.destinations(request.inputs)[0],
            failed=product is None or product.failed,
            diagnostics=() if product is None else tuple(product.diagnostics),
            error=self.refusal,
        )
        outcome = Outcome(result, tuple(inputs))
        return outcome if product is None or product.failed else write_results(outcome, product.files, careful=True)


def run_jobs(jobs: Iterable[tuple[int, CommandLine]]) -> Generator[Outcome, None, None]:
    """Several jobs take each step together, so that what the step needs stays in the processor's cache."""
    batch: list[_Job] = []
    for line, request in jobs:
        batch.append(_Job(line, request))
        if len(batch) == BATCH or request.gives_text():  # which the next job may read
            yield from _finish(batch)
            batch = []
    yield from _finish(batch)


def _finish(batch: list[_Job]) -> list[Outcome]:
    for job in batch:
        job.compile()
    return [job.deliver() for job in batch]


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
