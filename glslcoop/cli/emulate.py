"""`glslcoop emulate`."""

from __future__ import annotations

import os
import sys
import time

import click

from glslcoop.cli.click_bridge import with_parameters
from glslcoop.cli.common import FORMAT, write_output
from glslcoop.cli.run import STEPS
from glslcoop.devices.profile import ProfileError, load_profile
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.diagnostics.names import WARNING_NAMES
from glslcoop.diagnostics.rendering import printable
from glslcoop.diagnostics.reports import FORMATS
from glslcoop.diagnostics.terminal import print_diagnostics, print_message
from glslcoop.emulator.channel import Request
from glslcoop.emulator.session import EmulatorError, Outcome, emulate
from glslcoop.runtime.sanitizer import CHECKS


@click.command("emulate", context_settings={"allow_interspersed_args": False})
@click.option("--like", required=True, metavar="PROFILE", help="The device to present: a shipped profile, or a file.")
@click.option("--thorough", is_flag=True, help="Add the checks that run each dispatch several times.")
@click.option("--save", metavar="DIR", type=click.Path(file_okay=False), help="Keep each launch with a new finding.")
@click.option(
    "--match", multiple=True, metavar="PATTERN", help="Also keep the launches of pipelines with this in their name."
)
@click.option(
    "-W",
    "flags",
    multiple=True,
    type=click.Choice([f"no-{name}" for name in sorted({*CHECKS, *WARNING_NAMES})]),
    metavar="no-NAME",
    help="Turn off one check.",
)
@STEPS
@with_parameters([FORMAT])
@click.argument("program", nargs=-1, required=True, type=click.UNPROCESSED)
def emulate_command(
    like: str,
    thorough: bool,
    save: str | None,
    match: tuple[str, ...],
    flags: tuple[str, ...],
    step_limit: int,
    program: tuple[str, ...],
    report_format: str = "text",
) -> None:
    """Run a Vulkan program on a GPU that you do not have.

    Every dispatch of PROGRAM goes through the sanitizer. The status is the program's, or 1 if that is 0 and something
    was found.
    """
    if match and not save:
        raise click.UsageError("`--match` needs `--save`")
    request = Request(
        thorough=thorough,
        disabled=[flag.removeprefix("no-") for flag in flags],
        step_limit=step_limit,
        save=save and os.path.abspath(save),
        match=list(match),
    )
    start = time.monotonic()
    try:
        profile = load_profile(like)
        if save:
            os.makedirs(save, exist_ok=True)
        # A report for programs has standard output to itself.
        outcome = emulate(program, profile, request, _show, None if report_format == "text" else sys.stderr)
    except ProfileError as error:
        raise click.UsageError(printable(str(error))) from None
    except (EmulatorError, OSError) as error:
        raise click.ClickException(printable(str(error))) from None
    print_message(_summary(outcome, profile.name, time.monotonic() - start))
    if report_format != "text":
        for place, finding in outcome.findings.items():
            finding.message += _times(outcome.counts[place])
        write_output("-", FORMATS[report_format](list(outcome.findings.values())))
    sys.exit(outcome.status or int(bool(outcome.findings) or not outcome.was_used))


def _show(finding: Diagnostic) -> None:
    finding.severity = "error"  # any of them fails the command
    print_diagnostics([finding])


def _times(count: int) -> str:
    return f" ({count:,} times)" if count > 1 else ""


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def _summary(outcome: Outcome, device: str, seconds: float) -> str:
    if not outcome.was_used:
        return "glslcoop: the program did not open the emulator, so nothing was checked\n"
    dispatches = _counted(outcome.dispatches, "dispatch", "dispatches")
    findings = _counted(len(outcome.findings), "finding", "findings")
    saved = f", {_counted(outcome.saved, 'launch', 'launches')} saved" if outcome.saved else ""
    lines = [f"glslcoop: {dispatches} as {device} in {seconds:.1f} s: {findings}{saved}"]
    for place, each in outcome.findings.items():
        where = f"{each.file}:{each.line}" if each.line else each.message
        lines.append(f"  {each.name}: {where}{_times(outcome.counts[place])}")
    return "".join(f"{printable(line)}\n" for line in lines)
