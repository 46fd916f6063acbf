"""Worker processes. Unlike the standard pools, these stop at once when asked and never outlive their parent."""

from __future__ import annotations

import multiprocessing
import signal
import sys
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from glslcoop.arguments.requests import request_for
from glslcoop.driver.refusal import BuildError, Refusal
from glslcoop.jobs.job_files import JobResult, collect_seldom, split
from glslcoop.jobs.running import Outcome, run_job

Job = tuple[int, str]  # its line and text

BATCH = 32  # jobs that a worker gets at once
RESEND_SECONDS = 0.1
MOST_WINDOWS_WORKERS = 30  # it can wait for 63 things at once, and each worker has two


class _Worker:
    def __init__(self) -> None:
        self.connection, far_end = multiprocessing.Pipe()
        self.process = multiprocessing.Process(target=_serve, args=(far_end,), daemon=True)
        self.process.start()
        far_end.close()
        self.batch: list[Job] = []
        self.is_idle = False  # until it says so

    def give(self, batch: list[Job]) -> None:
        self.batch, self.is_idle = batch, False
        with suppress(OSError):  # `collect` reports a death
            self.connection.send(batch)

    def wait_for_end(self) -> None:
        self.process.join(RESEND_SECONDS)
        while self.process.is_alive():  # a process that has only just been forked can miss a signal
            self.process.terminate()
            self.process.join(RESEND_SECONDS)
        self.connection.close()

    def collect(self) -> list[Outcome]:
        with suppress(EOFError, OSError):
            # On Windows, the pipe of a worker that died as it started stays open.
            if self.connection.poll():
                results: list[Outcome] = self.connection.recv()
                self.batch, self.is_idle = [], True
                return results
        raise self._death()

    def _death(self) -> BuildError:
        self.process.join()
        status = self.process.exitcode or 0
        cause = f"signal {-status}" if status < 0 else f"exit status {status}"
        if not self.batch:
            return BuildError(f"a worker died ({cause}) as it started")
        first, last = self.batch[0][0], self.batch[-1][0]
        lines = f"line {first}" if first == last else f"lines {first} to {last}"
        return BuildError(f"a worker died ({cause}) while building {lines}")


def run_in_workers(jobs: list[Job], count: int) -> Generator[Outcome, None, None]:
    workers: list[_Worker] = []
    given = 0
    try:
        for _ in range(min(count, MOST_WINDOWS_WORKERS) if sys.platform == "win32" else count):
            workers.append(_Worker())
        while True:
            for worker in workers:
                if worker.is_idle and given < len(jobs):
                    # Batches shrink towards the end, so that all workers finish together.
                    size = min(BATCH, (len(jobs) - given) // (4 * count) + 1)
                    worker.give(jobs[given : given + size])
                    given += size
            if given == len(jobs) and not any(worker.batch for worker in workers):
                return
            busy = [worker for worker in workers if not worker.is_idle]
            ready = wait([*[worker.connection for worker in busy], *[worker.process.sentinel for worker in busy]])
            for worker in busy:
                if worker.connection in ready or worker.process.sentinel in ready:
                    yield from worker.collect()
    finally:
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            worker.wait_for_end()


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's business
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # ends it at once, unless it is in the middle of a write
    collect_seldom()
    parent = multiprocessing.parent_process()
    assert parent is not None
    with suppress(EOFError, ConnectionError):
        connection.send([])
        while parent.sentinel not in wait([connection, parent.sentinel]):
            connection.send([_run(*job) for job in connection.recv() if parent.is_alive()])


def _run(line: int, text: str) -> Outcome:
    try:
        return run_job(line, request_for(split(text)))
    except Refusal as refusal:  # a file of limits has changed since the job was read
        return Outcome(JobResult(line=line, failed=True, error=str(refusal)), ())
