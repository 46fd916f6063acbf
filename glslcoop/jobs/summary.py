"""The text that ends a build: each distinct message once, with the jobs that share it."""

from __future__ import annotations

from glslcoop.diagnostics.rendering import printable, render
from glslcoop.jobs.build import BuildResult
from glslcoop.jobs.job_files import JobResult

MOST_NAMED = 3


def messages(result: BuildResult, job_file: str, colour: bool) -> str:
    groups: dict[object, tuple[str, dict[int, JobResult]]] = {}
    for job in result.jobs:
        if job.error:
            text = printable(f"{job_file}:{job.line}: error: {job.error}")
            groups.setdefault(job.error, (text, {}))[1][job.line] = job
        for found in job.diagnostics:
            key = (found.file, found.line, found.column, found.severity, found.message)
            if key not in groups:
                groups[key] = (render(found, colour), {})
            groups[key][1][job.line] = job
    return "".join(f"{text}\n{_sharers(list(jobs.values()))}" for text, jobs in groups.values())


def _sharers(jobs: list[JobResult]) -> str:
    if len(jobs) == 1 and jobs[0].error:
        return ""  # the message begins with the job's line
    names = ", ".join(
        f"{job.output} (line {job.line})" if job.output else f"line {job.line}" for job in jobs[:MOST_NAMED]
    )
    more = f" and {len(jobs) - MOST_NAMED} more" if len(jobs) > MOST_NAMED else ""
    return f"  in {_jobs(len(jobs))}: {printable(names)}{more}\n"


def totals(result: BuildResult, seconds: float) -> str:
    failed = len(result.failures)
    written = sum(job.written for job in result.jobs)
    unchanged = len(result.jobs) - failed - written
    return f"{_jobs(len(result.jobs))} in {seconds:.1f} s: {written} written, {unchanged} unchanged, {failed} failed"


def _jobs(count: int) -> str:
    return "1 job" if count == 1 else f"{count} jobs"
