"""`glslcoop.build`. A build in which nothing has changed never loads the compiler."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

from glslcoop.arguments.command_line import CommandLine
from glslcoop.driver.refusal import Refusal
from glslcoop.jobs.job_files import GivenJob, JobResult, jobs_among, numbered, read_jobs, split
from glslcoop.jobs.record import ABSENT, Entry, Inputs, Record, default_path

if TYPE_CHECKING:
    from glslcoop.jobs.running import Outcome


@dataclass(frozen=True, slots=True)
class BuildResult:
    jobs: tuple[JobResult, ...]  # in the order given

    @property
    def failures(self) -> list[JobResult]:
        return [job for job in self.jobs if job.failed]

    @property
    def ok(self) -> bool:
        return not self.failures


def build(
    jobs: str | os.PathLike[str] | Iterable[GivenJob],
    *,
    workers: int | None = None,
    progress: Callable[[int, int], object] | None = None,
    force: bool = False,
    record: str | os.PathLike[str] | None = None,
) -> BuildResult:
    """Compile many shaders, carrying on past those that fail.

    `jobs` is the path of a job file, or the jobs themselves, each a line or a list of either stand-in's arguments.
    `workers` is the number of processes, by default one for each core; with 1, the work stays in this process.
    `progress(done, total)` is called after each job that is compiled.
    `record` is the file through which a build skips the jobs that have not changed since the last, unless `force` is
    set. By default a job file has a hidden one in the current folder, and a list has none.
    Raises `BuildError` if the build as a whole cannot go on.
    """
    if workers is not None and workers < 1:
        raise ValueError(f"`workers` must be at least 1, not {workers}")
    job_file = os.fspath(jobs) if isinstance(jobs, str | os.PathLike) else ""
    lines = read_jobs(jobs) if isinstance(jobs, str | os.PathLike) else jobs_among(numbered(jobs))
    path = os.fspath(record) if record else job_file and default_path(job_file)
    state = _Build(job_file, Record(path, force=force) if path else None, [line for line, _ in lines])
    for index, (_, text) in enumerate(lines):
        state.plan(index, text)
    if state.pending:
        state.run(workers or _cores(), progress)
    if state.record:
        state.record.save()
    results = sorted(state.results, key=lambda result: result.line)
    return BuildResult(tuple(replace(result, line=state.lines[result.line]) for result in results))


class _Build:
    """Jobs may share a line, so until the end a result's `line` is the job's index in `lines`."""

    def __init__(self, job_file: str, record: Record | None, lines: list[int]) -> None:
        self.lines = lines
        self.job_file = job_file
        self.record = record
        self.results: list[JobResult] = []
        self.pending: dict[int, str] = {}  # the jobs to compile, by index
        self._requests: dict[int, CommandLine] = {}
        self._input_lists: dict[Inputs, Inputs] = {}  # variants read the same files, and one list serves them all
        self._writers: dict[tuple[str, str], int] = {}  # the job that writes each folder and name
        self._real_folder = cache(os.path.realpath)

    def plan(self, index: int, text: str) -> None:
        entry = self.record.find(text) if self.record else None
        try:
            if entry:
                self._claim(index, [output.path for output in entry.outputs])
                self._remember(text, entry)
                output = entry.outputs[0].path
                self.results.append(JobResult(line=index, output=output, diagnostics=entry.diagnostics, skipped=True))
            elif words := split(text):
                from glslcoop.arguments.requests import request_for

                request = request_for(words)
                self._claim(index, request.destinations(request.inputs))
                self.pending[index], self._requests[index] = text, request
        except Refusal as refusal:
            self.results.append(JobResult(line=index, failed=True, error=str(refusal)))

    def run(self, workers: int, progress: Callable[[int, int], object] | None) -> None:
        done = len(self.results)
        total = done + len(self.pending)
        withheld = []
        with closing(self._outcomes(min(workers, len(self.pending)))) as outcomes:
            for outcome in outcomes:
                outcome = outcome._replace(inputs=self._input_lists.setdefault(outcome.inputs, outcome.inputs))
                if outcome.withheld:
                    withheld.append(outcome)
                else:
                    self._finish(outcome)
                done += 1
                if progress:
                    progress(done, total)
        if withheld:
            self._release(withheld)

    def _outcomes(self, workers: int) -> Generator[Outcome, None, None]:
        if workers > 1:
            from glslcoop.jobs.workers import run_in_workers

            return run_in_workers(list(self.pending.items()), workers)
        from glslcoop.jobs.running import run_job

        return (run_job(index, self._requests.pop(index)) for index in self.pending)

    def _release(self, withheld: list[Outcome]) -> None:
        """Write the outputs that replace some text, now that it is known which texts the build reads."""
        from glslcoop.jobs.running import failed, write_results

        lists = set(self._input_lists)
        if self.record:
            lists.update(entry.inputs for entry in self.record.new.values())
        read = {self.job_file, *(path for inputs in lists for path, digest in inputs if digest != ABSENT)}
        inputs = set(map(os.path.realpath, read))
        for outcome in withheld:
            results = outcome.withheld or []
            if lost := [path for path, _ in results if os.path.realpath(path) in inputs]:
                self._finish(failed(outcome, f"the output `{lost[0]}` would overwrite an input of this build"))
            else:
                self._finish(write_results(outcome, results, careful=False))

    def _claim(self, index: int, outputs: list[str]) -> None:
        for output in outputs:
            folder, separator, name = os.path.normcase(output).rpartition(os.sep)
            first = self._writers.setdefault((self._real_folder(folder + separator), name), index)
            if first != index and output != os.devnull:
                raise Refusal(f"`{output}` is already the output of line {self.lines[first]}")

    def _finish(self, outcome: Outcome) -> None:
        result = outcome.result
        self.results.append(result)
        if not result.failed:
            self._remember(self.pending[result.line], Entry(outcome.inputs, outcome.outputs, result.diagnostics))

    def _remember(self, text: str, entry: Entry) -> None:
        if self.record:
            self.record.new[text] = entry


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
