"""`glslcoop run`: the library's `run`, with .npy files for arrays."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from glslcoop.api import Shader
from glslcoop.base.writing import overwrites
from glslcoop.cli.click_bridge import Function, source_options
from glslcoop.cli.common import load_shader, spec_constants, write_output
from glslcoop.cli.files import Files, key_of
from glslcoop.cli.saved import LAUNCH, merged, saved_launch
from glslcoop.diagnostics.rendering import printable
from glslcoop.diagnostics.terminal import print_diagnostics
from glslcoop.runtime import dispatch
from glslcoop.runtime.errors import FindingWarning, RunError
from glslcoop.runtime.host.specialized import STEP_LIMIT, binaries_of, module_errors


def assignments(option: str, given: tuple[str, ...], files: Files) -> dict[Any, Any]:
    values = {}
    for text in given:
        key, equals, value = text.partition("=")
        if not equals:
            raise click.UsageError(f"`{option}` takes KEY=VALUE, not `{printable(text)}`")
        if key_of(key) in values:
            raise click.UsageError(f"`{option}` gives `{printable(key)}` twice")
        values[key_of(key)] = files.value(value)
    return values


def _group_counts(context: click.Context, parameter: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\d{1,10}(,\d{1,10}){0,2}", text):
        raise click.BadParameter("give one to three whole numbers, as in `4,4,1`")
    return [int(part) for part in text.split(",")]


BUFFER = click.option(
    "-b",
    "--buffer",
    "buffers",
    multiple=True,
    metavar="KEY=FILE.npy",
    help="A buffer or image, by BINDING, SET:BINDING or name; FILE may be a .png. A block or a texture may be a JSON "
    "object, and an array of descriptors is a JSON list of file names.",
)
GROUPS = click.option("--groups", metavar="X[,Y[,Z]]", callback=_group_counts, help="Workgroups; by default 1.")
SPEC = click.option("--spec", multiple=True, metavar="ID_OR_NAME=VALUE", help="A specialization constant.")
PUSH = click.option(
    "--push", multiple=True, metavar="NAME=VALUE", help="A push constant: JSON, or FILE.npy for a reference."
)
STEPS = click.option(
    "--step-limit",
    type=click.IntRange(1),
    default=STEP_LIMIT,
    show_default=True,
    help="Iterations after which a loop on the CPU counts as endless.",
)
OUTPUTS = click.option(
    "--output",
    "outputs",
    multiple=True,
    metavar="KEY",
    callback=lambda context, parameter, keys: tuple(map(key_of, keys)),
    help="An array that the kernel must store to whole, and whose first contents it must not use.",
)
ROBUST = click.option(
    "--robust", is_flag=True, help="Outside a buffer or an image, reads give zero and writes are dropped."
)
SUBGROUP_SIZE = click.option(
    "--subgroup-size", type=click.IntRange(1), help="By default 32 on the CPU, else the driver's choice."
)
LOWER = click.option("--lower", is_flag=True, help="Replace the cooperative features that the device lacks.")


def launch_options(command: Function) -> Function:
    """FILE and the options that describe one dispatch. `read_launch` takes their values."""
    return click.argument("file")(BUFFER(GROUPS(SPEC(PUSH(LAUNCH(ROBUST(STEPS(source_options(command)))))))))


def read_launch(
    *,
    file: str,
    buffers: tuple[str, ...],
    groups: list[int] | None,
    spec: tuple[str, ...],
    push: tuple[str, ...],
    launch: str | None,
    robust: bool,
    step_limit: int,
    subgroup_size: int | None = None,
    **options: Any,
) -> tuple[Shader | bytes, Files, dict[str, Any]]:
    """The shader, the files that were loaded, and the keywords for the library's `run`."""
    files = Files()
    arguments: dict[str, Any] = {
        "buffers": assignments("--buffer", buffers, files),
        "groups": groups,
        "spec": spec_constants(spec),
        "push": assignments("--push", push, files),
        "subgroup_size": subgroup_size,
        "robust": robust,
        "step_limit": step_limit,
    }
    with run_errors(), module_errors():
        if (saved := saved_launch(file, launch)) is None:
            return load_shader(file, **options), files, arguments | {"groups": groups or [1]}
        shader = load_shader(file, **options) if launch else saved.spirv
        return shader, files, merged(saved, arguments, binaries_of(shader, "a kernel")[1])


def device_options(default: str) -> Callable[[Function], Function]:
    """Gives the command `device` and `subgroup_size`."""
    device = click.option(
        "--device", default=default, show_default=True, help="cpu, vulkan, or a Vulkan device's index or name."
    )
    return lambda command: device(SUBGROUP_SIZE(command))


def keep_inputs(outputs: list[str], files: Files, options: dict[str, Any], sources: Iterable[str] = ()) -> None:
    """Refuses to write a report over a file from which it was made."""
    inputs = [options["file"], options["launch"] or "-", *map(str, files.arrays), *sources]
    for output in outputs:
        if replaced := overwrites(output, inputs):
            raise click.UsageError(printable(f"`{output}` would overwrite the input `{replaced}`"))


@contextmanager
def run_errors() -> Iterator[None]:
    try:
        yield
    except RunError as error:
        raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from None


@contextmanager
def printed_findings() -> Iterator[None]:
    """The library gives findings as Python's warnings; a command prints them as it does the compiler's."""
    show = warnings.showwarning

    def print_finding(message: Any, *place: Any, **more: Any) -> None:
        if isinstance(message, FindingWarning):
            print_diagnostics([message.finding])
        else:
            show(message, *place, **more)

    with warnings.catch_warnings(action="always", category=FindingWarning):
        warnings.showwarning = print_finding
        yield


@click.command("run")
@launch_options
@device_options("cpu")
@LOWER
@OUTPUTS
@click.option("--checks/--no-checks", default=True, help="On the CPU, look for races and for undefined values.")
@click.option("--strict", is_flag=True, help="Fail on a finding, and change no file.")
@click.option("--time", "timed", is_flag=True, help="Print the kernel's time on a Vulkan device.")
def run(timed: bool, **options: Any) -> None:
    """Run a kernel on .npy and .png files.

    FILE is GLSL or SPIR-V. The files whose contents the kernel changes are rewritten.
    """
    own = {name: options.pop(name) for name in ("device", "lower", "checks", "strict", "outputs")}
    if timed and own["device"] == "cpu":
        raise click.UsageError("`--time` needs a Vulkan `--device`")
    shader, files, arguments = read_launch(**options)
    with run_errors(), printed_findings():
        result = dispatch.run(shader, **own, **arguments)
    files.save_changed()
    if timed:
        duration = "no timestamps" if result.seconds is None else f"{result.seconds * 1e3:.4f} ms"
        write_output("-", f"{duration} on {printable(result.device)}\n")
