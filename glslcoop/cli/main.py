"""The `glslcoop` command."""

from __future__ import annotations

import importlib
from typing import Any

import click

from glslcoop.cli.click_bridge import click_command
from glslcoop.cli.commands import Command, UsageError
from glslcoop.cli.delivery import INTERRUPTED
from glslcoop.cli.streams import guarded_streams
from glslcoop.diagnostics.rendering import printable
from glslcoop.driver.refusal import Refusal

# Each command and its module, which is imported only when needed: some of them load NumPy.
COMMANDS = {
    "compile": "compile",
    "check": "check",
    "build": "build",
    "test": "test",
    "dis": "dis",
    "reflect": "reflect",
    "devices": "devices",
    "run": "run",
    "draw": "draw",
    "lsp": "lsp",
    "sanitize": "sanitize",
    "costs": "costs",
    "watch": "watch",
    "bench": "bench",
    "tune": "tune",
    "emulate": "emulate",
}


class LazyGroup(click.Group):
    def main(self, *arguments: Any, **keywords: Any) -> Any:
        with guarded_streams():
            return super().main(*arguments, **keywords)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        members = vars(importlib.import_module(f"glslcoop.cli.{COMMANDS[cmd_name]}")).values()
        kinds = Command | click.Command
        command = next(member for member in members if isinstance(member, kinds) and member.name == cmd_name)
        return click_command(command) if isinstance(command, Command) else command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (UsageError, Refusal) as error:
            raise _for_click(ctx, ctx.invoked_subcommand or "", error) from None
        except KeyboardInterrupt:
            click.echo("\ninterrupted", err=True)
            ctx.exit(INTERRUPTED)


def _for_click(context: click.Context, name: str, error: UsageError | Refusal) -> click.ClickException:
    if isinstance(error, Refusal):
        return click.ClickException(printable(str(error)))
    return click.UsageError(
        printable(str(error)), click.Context(main.get_command(context, name) or main, context, name)
    )


def show_failure(name: str, error: UsageError | Refusal) -> int:
    """Ends a command that ran without click as click would have, and gives the exit status."""
    failure = _for_click(click.Context(main, info_name="glslcoop", **main.context_settings), name, error)
    with guarded_streams():
        failure.show()
    return failure.exit_code


def _show_version(context: click.Context, parameter: click.Parameter, wanted: bool) -> None:
    if wanted:
        from glslcoop.driver.version import version  # a build with nothing to do never loads the compiler

        click.echo(version())
        context.exit()


@click.group("glslcoop", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version", is_flag=True, is_eager=True, expose_value=False, callback=_show_version, help="Show the version."
)
def main() -> None:
    """Compile, check and run GLSL shaders for tensor cores."""
