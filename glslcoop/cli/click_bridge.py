"""click's options and commands, made from rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from glslcoop.arguments.options import SOURCE_OPTIONS, parameters_of
from glslcoop.arguments.parameters import Parameter
from glslcoop.cli.commands import Command
from glslcoop.diagnostics.rendering import printable

Function = TypeVar("Function", bound=Callable[..., Any])


def with_parameters(parameters: Sequence[Parameter]) -> Callable[[Function], Function]:
    """A decorator like `click.option`. The function gets only the parameters that were given."""

    def decorate(function: Function) -> Function:
        for parameter in reversed(parameters):
            function = _decorator(parameter)(function)
        return function

    return decorate


def source_options(function: Function) -> Function:
    """Gives a command the keywords of `load_shader`."""
    return with_parameters(parameters_of(SOURCE_OPTIONS))(function)


def click_command(command: Command) -> click.Command:
    def call(**values: Any) -> None:
        command.function(**values)

    return click.command(command.name, help=command.function.__doc__)(with_parameters(command.parameters)(call))


def _decorator(row: Parameter) -> Callable[[Function], Function]:
    def keep(context: click.Context, parameter: click.Parameter, given: Any) -> None:
        if given not in (None, False, ()):
            try:
                context.params[row.name] = row.parse(given) if row.parse else given
            except ValueError as error:
                raise click.BadParameter(printable(str(error))) from None

    settings: dict[str, Any] = {"callback": keep, "expose_value": False, "metavar": row.metavar or None}
    if row.choices:
        settings["type"] = click.Choice(row.choices)
    elif row.is_path:
        settings["type"] = click.Path(readable=False)
    if not row.flags:
        return click.argument(row.name, nargs=-1 if row.repeats else 1, **settings)
    if row.is_switch:  # `is_flag=False` would make a value optional
        settings["is_flag"] = True
    return click.option(*row.flags, row.name, multiple=row.repeats, help=row.help, **settings)
