"""`glslcoop sanitize`: the library's `sanitize`, with .npy files for arrays."""

from __future__ import annotations

import math
from typing import Any

import click

from glslcoop.cli.click_bridge import with_parameters
from glslcoop.cli.common import FORMAT, report
from glslcoop.cli.draw import fragment_options, read_inputs
from glslcoop.cli.run import OUTPUTS, launch_options, read_launch, run_errors
from glslcoop.devices.profile import ProfileError
from glslcoop.diagnostics.rendering import printable
from glslcoop.runtime import sanitizer
from glslcoop.runtime.host.specialized import group_counts


@click.command("sanitize")
@launch_options
@click.option(
    "--subgroup-size",
    "sizes",
    multiple=True,
    type=click.IntRange(1),
    help="A size with which the kernel must work; may be repeated. By default 8, 16, 32 and 64.",
)
@click.option("--like", metavar="PROFILE", help="Use the subgroup sizes of this device profile, and check its limits.")
@OUTPUTS
@fragment_options(required=False)
@click.option(
    "--sample",
    metavar="N",
    type=click.IntRange(1),
    help="Run only N workgroups: the corners of the grid, their neighbours, and seeded others.",
)
@click.option(
    "-W",
    "flags",
    multiple=True,
    type=click.Choice([f"no-{name}" for name in sanitizer.CHECKS]),
    metavar="no-NAME",
    help=f"Turn off one check: {', '.join(sanitizer.CHECKS)}.",
)
@with_parameters([FORMAT])
def sanitize(
    sizes: tuple[int, ...],
    like: str | None,
    outputs: tuple[Any, ...],
    size: list[int] | None,
    inputs: tuple[str, ...],
    sample: int | None,
    flags: tuple[str, ...],
    report_format: str = "text",
    **options: Any,
) -> None:
    """Find races and other faults by running a kernel on the CPU.

    FILE is GLSL or SPIR-V. No file is changed. Exits 1 if anything is found.
    """
    if sizes and like:
        raise click.UsageError("give `--subgroup-size` or `--like`, not both")
    shader, files, arguments = read_launch(**options)
    arguments |= {"size": size, "inputs": read_inputs(inputs, files)}
    if sizes or like:
        arguments["subgroup_size"] = None  # a saved launch's
    disabled = [flag.removeprefix("no-") for flag in flags]
    try:
        with run_errors():
            found = sanitizer.sanitize(
                shader,
                subgroup_sizes=sizes or None,
                like=like,
                outputs=outputs,
                disable=disabled,
                sample=sample,
                **arguments,
            )
    except ProfileError as error:
        raise click.UsageError(printable(str(error))) from None
    if sample and sample < (total := math.prod(group_counts(arguments["groups"]))):
        click.echo(f"checked a sample of {sample:,} of the {total:,} workgroups", err=True)
    for finding in found:
        finding.severity = "error"  # any of them fails the command
    report(found, report_format)
