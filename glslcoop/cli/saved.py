"""A saved launch in place of a command's arguments."""

from __future__ import annotations

from typing import Any

import click

from glslcoop.runtime.host.bindings import by_key, slots_of
from glslcoop.runtime.saved import SUFFIX
from glslcoop.runtime.saved.reading import SavedLaunch, load_launch
from glslcoop.spirv.reflection import reflect

LAUNCH = click.option(
    "--launch",
    metavar=f"FILE{SUFFIX}",
    help="Take the arguments from a launch that `emulate --save` kept. FILE may also be such a launch.",
)


def saved_launch(file: str, launch: str | None) -> SavedLaunch | None:
    if not file.endswith(SUFFIX):
        return None if launch is None else load_launch(launch)
    if launch is not None:
        raise click.UsageError("a saved launch is given twice: with `--launch`, FILE is the shader")
    return load_launch(file)


def merged(saved: SavedLaunch, given: dict[str, Any], module: bytes) -> dict[str, Any]:
    """The saved arguments, with those of the command line in their place. `module` says what their names mean."""
    if given["push"]:
        raise click.UsageError("a saved launch has its push constants, so `--push` cannot be given")
    reflection = reflect(module)
    kept = {each.id for each in reflection.spec_constants if each.name not in given["spec"]}
    arguments = given | {name: value for name, value in saved.arguments.items() if not given.get(name)}
    arguments["spec"] = {id: value for id, value in saved.arguments["spec"].items() if id in kept} | given["spec"]
    arguments["buffers"] = saved.arguments["buffers"] | by_key(slots_of(reflection), given["buffers"])
    return arguments
