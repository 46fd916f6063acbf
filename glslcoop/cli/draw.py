"""`glslcoop draw`: the library's `draw`, with .npy and .png files for arrays."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from glslcoop.base.writing import overwrites
from glslcoop.cli.click_bridge import Function, source_options
from glslcoop.cli.files import Files, key_of, npy_bytes
from glslcoop.cli.pictures import encode_output, is_png
from glslcoop.cli.run import (
    BUFFER,
    LOWER,
    PUSH,
    ROBUST,
    SPEC,
    STEPS,
    assignments,
    device_options,
    printed_findings,
    read_launch,
    run_errors,
)
from glslcoop.diagnostics.rendering import printable
from glslcoop.runtime import drawing
from glslcoop.runtime.host.packing import listed


def _size(context: click.Context, parameter: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"(\d{1,10})[,x](\d{1,10})", text)):
        raise click.BadParameter("give the width and the height, as in `640,480`")
    return [int(side) for side in sides.groups()]


def fragment_options(required: bool) -> Callable[[Function], Function]:
    """Gives the command `size`, and `inputs` for `read_inputs`."""
    size = click.option(
        "--size", required=required, metavar="WIDTH,HEIGHT", callback=_size, help="The pixels of a fragment shader."
    )
    inputs = click.option(
        "--input",
        "inputs",
        multiple=True,
        metavar="NAME=VALUE",
        help="Its input: a constant as JSON, or a file of pixels. A lone vec2 defaults to the position, from 0 to 1.",
    )
    return lambda command: size(inputs(command))


@click.command("draw")
@click.argument("file")
@fragment_options(required=True)
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="[NAME=]FILE",
    help="Write an output as .png or .npy. NAME may be left out if the shader has only one.",
)
@BUFFER
@SPEC
@PUSH
@ROBUST
@STEPS
@source_options
@device_options("cpu")
@LOWER
@click.option("--checks/--no-checks", default=True, help="On the CPU, look for races and for undefined values.")
@click.option("--strict", is_flag=True, help="Fail on a finding, and change no file.")
def draw(outputs: tuple[str, ...], inputs: tuple[str, ...], **options: Any) -> None:
    """Run a fragment shader over a rectangle.

    FILE is GLSL or SPIR-V. The files of buffers and images that the shader changes are rewritten.
    """
    own = {name: options.pop(name) for name in ("size", "device", "lower", "checks", "strict")}
    shader, files, arguments = read_launch(groups=None, launch=None, **options)
    del arguments["groups"]
    given = read_inputs(inputs, files)
    targets = _targets(outputs, [options["file"], *map(str, files.arrays)])
    with run_errors(), printed_findings():
        drawn = drawing.draw(shader, inputs=given, **own, **arguments)
    files.save_changed([(path, _encoded(path, _output(name, drawn))) for name, path in targets])


def read_inputs(given: tuple[str, ...], files: Files) -> dict[Any, Any]:
    """A picture's values run from 0 to 1."""
    values = assignments("--input", given, files)
    for key, _, text in (each.partition("=") for each in given):
        if is_png(text):
            pixels = values[key_of(key)]
            values[key_of(key)] = pixels / np.float32(np.iinfo(pixels.dtype).max)
    return values


def _targets(given: tuple[str, ...], sources: list[str]) -> list[tuple[str, str]]:
    """The name, which may be empty, and the path of each."""
    targets: dict[Path, tuple[str, str]] = {}
    for text in given:
        name, path = text.split("=", 1) if "=" in text else ("", text)
        if not (is_png(path) or path.endswith(".npy")):
            raise click.UsageError(f"`{printable(path)}` is not the name of a .npy or .png file")
        if source := overwrites(path, sources):
            raise click.UsageError(f"`{printable(path)}` would overwrite the input `{printable(source)}`")
        if Path(path).resolve() in targets:
            raise click.UsageError(f"`--output` gives `{printable(path)}` twice")
        targets[Path(path).resolve()] = name, path
    return list(targets.values())


def _output(name: str, drawn: dict[Any, NDArray[Any]]) -> NDArray[Any]:
    if not name and len(drawn) == 1:
        return next(iter(drawn.values()))
    if key_of(name) not in drawn:
        problem = f"the shader has no output `{name}`" if name else "`--output` needs NAME=FILE"
        raise click.UsageError(printable(f"{problem}; the outputs are {listed(drawn)}"))
    return drawn[key_of(name)]


def _encoded(path: str, pixels: NDArray[Any]) -> bytes:
    try:
        return encode_output(pixels) if is_png(path) else npy_bytes(pixels)
    except ValueError as error:
        raise click.UsageError(printable(f"cannot write `{path}`: {error}")) from None
