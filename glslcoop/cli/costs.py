"""`glslcoop costs`: the library's `costs`, with .npy files for arrays."""

from __future__ import annotations

import json
from typing import Any

import click

from glslcoop.base.writing import encode
from glslcoop.cli.delivery import deliver
from glslcoop.cli.run import SUBGROUP_SIZE, keep_inputs, launch_options, read_launch, run_errors
from glslcoop.devices.profile import ProfileError
from glslcoop.diagnostics.rendering import printable
from glslcoop.diagnostics.terminal import print_diagnostics
from glslcoop.runtime.costs import entry


@click.command("costs")
@launch_options
@SUBGROUP_SIZE
@click.option("--like", metavar="PROFILE", help="Use the subgroup size and the model of memory of this device profile.")
@click.option(
    "--sample", metavar="N", type=click.IntRange(1), default=entry.SAMPLE, show_default=True, help="Workgroups to run."
)
@click.option("--all", "run_all", is_flag=True, help="Run every workgroup.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of the annotated source.")
@click.option("--html", metavar="FILE", help="Also write a page that shows each line's accesses.")
@click.option("--lcov", metavar="FILE", help="Also write how often each line ran, for coverage tools.")
def costs(
    like: str | None, sample: int, run_all: bool, as_json: bool, html: str | None, lcov: str | None, **options: Any
) -> None:
    """Count each line's executions, bytes, bank conflicts and operations.

    FILE is GLSL, SPIR-V or a saved launch. It runs on the CPU, and no array's file is changed.
    """
    shader, files, arguments = read_launch(**options)
    if like and not options["subgroup_size"]:
        arguments["subgroup_size"] = None  # a saved launch's
    try:
        with run_errors():
            result = entry.costs(shader, like=like, sample=None if run_all else sample, **arguments)
    except ProfileError as error:
        raise click.UsageError(printable(str(error))) from None
    outputs = [(path, encode(text())) for path, text in ((html, result.to_html), (lcov, result.to_lcov)) if path]
    keep_inputs([path for path, _ in outputs], files, options, result.sources)
    if all(path != "-" for path, _ in outputs):
        outputs.append(("-", encode(f"{json.dumps(result.to_dict(), indent=2) if as_json else result}\n")))
    deliver(outputs)
    if not as_json:
        print_diagnostics(result.findings)
