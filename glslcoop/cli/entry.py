"""Where the `glslcoop` command starts. A plain line of a command that needs no other package runs without click."""

from __future__ import annotations

import gc
import os
import sys

# Compiled code loads a module that it names directly, where Python would search for it.
import glslcoop.arguments
import glslcoop.base
import glslcoop.diagnostics
import glslcoop.driver
import glslcoop.ir
import glslcoop.spec  # noqa: F401
from glslcoop.arguments.parameters import read_plain
from glslcoop.base.hints import Final
from glslcoop.cli.commands import Command, UsageError
from glslcoop.cli.delivery import INTERRUPTED, use_utf8
from glslcoop.diagnostics.terminal import print_message
from glslcoop.driver.refusal import Refusal

PLAIN_COMMANDS: Final = ("compile", "check", "dis", "reflect")  # each is `COMMAND` in the module of its name
_CONTAINERS_PER_COLLECTION: Final = 200_000  # the passes make many objects, and next to no cycles


def main() -> None:
    use_utf8()
    words = sys.argv[1:]
    if words and words[0] in PLAIN_COMMANDS:
        gc.set_threshold(_CONTAINERS_PER_COLLECTION)
        status = run_plain(words[0], words[1:])
        if status is not None:
            os._exit(status)  # its output is flushed, and taking the interpreter apart would only cost time
    _find_packages()
    from glslcoop.cli.main import main as with_click

    with_click(prog_name="glslcoop")


def run_plain(name: str, words: list[str]) -> int | None:
    """The exit status. Nothing if the line is for click to read."""
    try:
        command: Command = __import__(f"glslcoop.cli.{name}", fromlist=["COMMAND"]).COMMAND
        values = read_plain(command.parameters, words)
        if values is None:
            return None
        command.function(**values)
    except SystemExit as ending:
        return int(ending.code or 0)
    except KeyboardInterrupt:
        print_message("\ninterrupted\n")
        return INTERRUPTED
    except (UsageError, Refusal) as error:
        _find_packages()
        from glslcoop.cli.main import show_failure

        return show_failure(name, error)
    return 0


def _find_packages() -> None:
    """The launcher starts Python without `site`."""
    if sys.flags.no_site:
        import site

        site.main()


def launch() -> None:
    """`glslcoop-launch entry|glslc|glslang ARGUMENTS`: an ordinary start of Python, for the launcher in `scripts/`."""
    if sys.argv[1:2] not in (["entry"], ["glslc"], ["glslang"]):
        sys.exit("run glslcoop, glslcoop-glslc or glslcoop-glslang")
    __import__(f"glslcoop.cli.{sys.argv.pop(1)}", fromlist=["main"]).main()
