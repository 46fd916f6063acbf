"""`glslcoop tune`: the library's `tune`, with .npy files for arrays and formulas for functions."""

from __future__ import annotations

import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from glslcoop.arguments.options import make_options
from glslcoop.base.writing import write_failure
from glslcoop.cli.bench import timing_options
from glslcoop.cli.click_bridge import source_options
from glslcoop.cli.common import read_input, spec_constants, write_output
from glslcoop.cli.files import Files
from glslcoop.cli.formulas import Formula
from glslcoop.cli.run import (
    BUFFER,
    LOWER,
    PUSH,
    ROBUST,
    STEPS,
    assignments,
    device_options,
    printed_findings,
    run_errors,
)
from glslcoop.cli.saved import LAUNCH, merged, saved_launch
from glslcoop.diagnostics.rendering import printable
from glslcoop.driver.compilation import Compilation
from glslcoop.driver.outputs import check_destinations
from glslcoop.driver.refusal import Refusal
from glslcoop.runtime.tuning import results, search
from glslcoop.syntax.files import FileCache, source_file

INTERRUPTED = 130
_CHOICE = re.compile(r",(?![^(<]*[)>])")  # a comma that is not between brackets


def _spec_choices(given: tuple[str, ...]) -> dict[int | str, list[Any]]:
    choices: dict[int | str, list[Any]] = {}
    for text in given:
        name, _, values = text.partition("=")
        pairs = [spec_constants((f"{name}={value}",)).popitem() for value in values.split(",")]
        if pairs[0][0] in choices:
            raise click.UsageError(f"--spec gives {name!r} twice")
        choices[pairs[0][0]] = [value for _, value in pairs]
    return choices


def _macro_value(text: str) -> int | str:
    """A number, where that is the same text, so that formulas can compute with it."""
    with suppress(ValueError):
        if str(int(text)) == text:
            return int(text)
    return text


def _includes(name: str, text: bytes, macros: dict[str, list[Any]], options: dict[str, Any]) -> list[str]:
    """Under each value of each macro. There may be too many combinations to try them all."""
    file, files = source_file(name, text), FileCache()
    source: dict[str, object] = {
        keyword: options[keyword] for keyword in ("include_dirs", "preamble") if keyword in options
    }
    first = {macro: values[0] for macro, values in macros.items()}
    for change in [{}, *({macro: value} for macro, values in macros.items() for value in values[1:])]:
        chosen = make_options(name, {**source, "defines": first | change})
        Compilation(file, chosen, files, preprocess_only=True)
    return list(files.found)


def _check_outputs(outputs: list[str], inputs: list[str]) -> None:
    try:
        check_destinations(outputs, inputs)
    except Refusal as error:
        raise click.UsageError(printable(str(error))) from None
    for path in outputs:
        if not Path(path).parent.is_dir():
            raise click.UsageError(printable(write_failure(path, FileNotFoundError())))


@click.command("tune")
@click.argument("file")
@BUFFER
@click.option("--spec", multiple=True, metavar="ID_OR_NAME=VALUE,...", help="Values to try for a constant.")
@click.option("--groups", metavar="X[,Y[,Z]]", help="Workgroups, as formulas: `4096/TN,ceil(1000/TM)`.")
@click.option("--where", multiple=True, metavar="FORMULA", help="Try only candidates for which it holds: `TM <= TN`.")
@PUSH
@LAUNCH
@ROBUST
@click.option("--expect", multiple=True, metavar="KEY=FILE.npy", help="What an array must hold after one dispatch.")
@click.option("--tolerance", type=click.FloatRange(0), help="The relative error that a float in the output may have.")
@click.option("--checks/--no-checks", default=True, help="Sanitize the winner before naming it.")
@STEPS
@device_options("vulkan")
@LOWER
@timing_options(search.DURATION)
@click.option("--json", "json_path", metavar="FILE", help="Write every candidate to FILE; `-` replaces the table.")
@click.option("--plot", metavar="FILE", help="Draw the fastest candidates, as .png, .svg or .pdf.")
@source_options
def tune(
    file: str,
    buffers: tuple[str, ...],
    spec: tuple[str, ...],
    groups: str | None,
    launch: str | None,
    where: tuple[str, ...],
    push: tuple[str, ...],
    expect: tuple[str, ...],
    json_path: str | None,
    plot: str | None,
    **options: Any,
) -> None:
    """Find the fastest values of a kernel's constants and macros.

    Every combination of the comma-separated values of --spec and -D is checked, run, verified and timed. Without
    --expect, the candidates vote on the right output. Ctrl-C keeps what was measured.
    """
    files, conditions = Files(), [Formula("--where", each) for each in where]
    arguments: dict[str, Any] = {
        "buffers": assignments("--buffer", buffers, files),
        "push": assignments("--push", push, files),
        "spec": _spec_choices(spec),
        "groups": groups and Formula("--groups", groups),
        **{name: options.pop(name) for name in ("subgroup_size", "robust")},
    }
    with run_errors():
        saved = saved_launch(file, launch)
        arguments = merged(saved, arguments, saved.spirv) if saved else arguments | {"groups": arguments["groups"] or 1}
    name, source = (file, saved.spirv) if saved and not launch else read_input(file)
    expected = assignments("--expect", expect, files)
    macros = {macro: list(map(_macro_value, _CHOICE.split(text))) for macro, text in options.pop("defines", {}).items()}
    with run_errors(), printed_findings():
        # Better to hear of a failure now than after the search.
        if plot:
            results.new_figure(plot)
        if outputs := [each for each in (json_path, plot) if each and each != "-"]:
            _check_outputs(
                outputs, [file, launch or file, *map(str, files.arrays), *_includes(name, source, macros, options)]
            )
        tuning = search.tune(
            source,
            defines=macros,
            where=lambda values: all(condition(values) for condition in conditions),
            expected=expected,
            filename=name,
            **arguments,
            **options,
        )
    if json_path != "-":
        write_output("-", f"{tuning}\n")
    if json_path:
        write_output(json_path, f"{json.dumps(tuning.to_dict())}\n")
    if plot:
        try:
            tuning.plot(plot)
        except OSError as error:
            raise click.ClickException(printable(write_failure(plot, error))) from None
    if tuning.interrupted:
        sys.exit(INTERRUPTED)
    if tuning.failure:
        raise click.ClickException(tuning.failure)
