"""`glslcoop build`."""

from __future__ import annotations

import signal
import sys
import time

import click

from glslcoop.diagnostics.rendering import printable
from glslcoop.diagnostics.terminal import is_watched, print_message, wants_colour
from glslcoop.driver.refusal import BuildError
from glslcoop.jobs import summary
from glslcoop.jobs.build import build
from glslcoop.jobs.job_files import collect_seldom

BAR_WIDTH = 30
REDRAW_SECONDS = 0.1
TERMINATED = 143


class ProgressBar:
    def __init__(self) -> None:
        self.drawn_at = 0.0
        self.text = ""

    def draw(self, done: int, total: int) -> None:
        if done == total or time.monotonic() - self.drawn_at > REDRAW_SECONDS:
            self.drawn_at = time.monotonic()
            self.text = f"[{'#' * (BAR_WIDTH * done // total):-<{BAR_WIDTH}}] {done}/{total}"
            print_message(f"\r{self.text}")

    def erase(self) -> None:
        if self.text:
            print_message(f"\r{' ' * len(self.text)}\r")


@click.command("build")
@click.argument("jobs", type=click.Path(exists=True, dir_okay=False))
@click.option(
    "-j", "workers", type=click.IntRange(min=1), metavar="N", help="Use N processes; by default one for each core."
)
@click.option("--force", is_flag=True, help="Compile even the jobs that have not changed since the last build.")
def build_command(jobs: str, workers: int | None, force: bool) -> None:
    """Compile many shaders in one run.

    JOBS has a line of glslcoop-glslc or glslcoop-glslang arguments for each shader, quoted as in a shell.
    """
    start = time.monotonic()
    bar = ProgressBar()
    collect_seldom()
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))  # unwinding stops the workers
    try:
        result = build(jobs, workers=workers, progress=bar.draw if is_watched() else None, force=force)
    except BuildError as error:
        raise click.ClickException(printable(str(error))) from None
    finally:
        signal.signal(signal.SIGTERM, before)
        bar.erase()
    print_message(summary.messages(result, jobs, wants_colour()))
    click.echo(summary.totals(result, time.monotonic() - start))
    sys.exit(0 if result.ok else 1)
