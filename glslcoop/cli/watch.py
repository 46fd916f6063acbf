"""`glslcoop watch`: the library's `watch`, with .npy files for arrays."""

from __future__ import annotations

import io
import re
import warnings
from typing import Any

import click
import numpy as np

from glslcoop.cli.common import write_output
from glslcoop.cli.files import key_of
from glslcoop.cli.run import SUBGROUP_SIZE, keep_inputs, launch_options, read_launch, run_errors
from glslcoop.diagnostics.rendering import printable
from glslcoop.runtime.watch import Snapshot, Store, entry

NUMBERS = r"-?\d{1,19}(?:, ?-?\d{1,19})*"
LINE_WIDTH = 160


def _numbers(text: str) -> int | tuple[int, ...]:
    first, *others = map(int, text.split(","))
    return (first, *others) if others else first


def _element(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[Any, Any] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(rf"(.+)\[({NUMBERS})\]", text)):
        raise click.BadParameter("give an array's key and an index, as in `o[3,5]`")
    return key_of(match[1]), _numbers(match[2])


def _workgroups(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> list[Any] | None:
    if not all(re.fullmatch(NUMBERS, text) for text in texts):
        raise click.BadParameter("give a number or coordinates, as in `3,0`")
    return list(map(_numbers, texts)) or None


@click.command("watch")
@launch_options
@SUBGROUP_SIZE
@click.option("--at", metavar="[FILE:]LINE:NAME", help="Show a variable each time that this line is finished.")
@click.option(
    "--element", metavar="KEY[I,J...]", callback=_element, help="Show the stores to this element of an array."
)
@click.option(
    "--workgroup",
    "workgroups",
    multiple=True,
    metavar="X[,Y[,Z]]",
    callback=_workgroups,
    help="Run only this one; may be repeated.",
)
@click.option(
    "--entries",
    "most",
    metavar="N",
    type=click.IntRange(1),
    default=entry.LIMIT,
    show_default=True,
    help="The most to give.",
)
@click.option("-o", "output", metavar="FILE.npz", help="Save the values of `--at` instead of printing them.")
def watch(
    at: str | None, element: Any, workgroups: list[Any] | None, most: int, output: str | None, **options: Any
) -> None:
    """Show a variable as a kernel runs, or who stores an element.

    FILE is GLSL, SPIR-V or a saved launch. It runs on the CPU, and no array's file is changed.
    """
    if (at is None) == (element is None):
        raise click.UsageError("give either `--at` or `--element`")
    if output and at is None:
        raise click.UsageError("`-o` needs `--at`")
    shader, files, arguments = read_launch(**options)
    keep_inputs([output] if output else [], files, options)
    with run_errors(), warnings.catch_warnings(record=True, action="always") as caught:
        entries = entry.watch(shader, at=at, element=element, workgroups=workgroups, limit=most, **arguments)
    if output:
        write_output(output, _archive(entries))
    elif at is None:
        write_output("-", "".join(map(_store_text, entries)) or "nothing stores to this element\n")
    else:
        write_output("-", "".join(map(_snapshot_text, entries)) or "no invocation finishes this line\n")
    for each in caught:
        click.echo(f"warning: {each.message}", err=True)


def _store_text(store: Store) -> str:
    who = {"invocation": f"invocation {store.invocation} in ", "subgroup": f"subgroup {store.subgroup} of "}
    place = f"{store.file}:{store.line}: " if store.line else ""
    lines = [f"{place}{who.get(store.scope, '')}workgroup {store.workgroup} leaves {store.value!s}"]
    lines += [f"{store.line:5} | {store.text.rstrip()}"] * bool(store.text.strip())
    return "".join(f"{printable(line)}\n" for line in lines)


def _snapshot_text(snapshot: Snapshot) -> str:
    heading = f"workgroup {snapshot.workgroup}"
    if snapshot.subgroup is not None:
        heading += f", subgroup {snapshot.subgroup}"
    heading += f", visit {snapshot.visits}"
    if not snapshot.active.all():
        heading += f", invocations {', '.join(map(str, np.flatnonzero(snapshot.active)))}"
    return f"{heading}:\n{np.array2string(_plain(snapshot.value), LINE_WIDTH, precision=4, suppress_small=True)}\n"


def _plain(value: Any) -> Any:
    """Floats that NumPy lacks, as singles."""
    is_foreign = value.dtype.names is None and not np.issubdtype(value.dtype, np.number) and value.dtype != bool
    return value.astype(np.float32) if is_foreign else value


def _archive(snapshots: list[Snapshot]) -> bytes:
    arrays = {}
    for each in snapshots:
        name = "workgroup_{}_{}_{}".format(*each.workgroup)
        if each.subgroup is not None:
            name += f"_subgroup_{each.subgroup}"
        arrays[f"{name}_visit_{each.visits}"] = _plain(each.value)
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return stream.getvalue()
