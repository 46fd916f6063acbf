"""`glslcoop lsp`."""

from __future__ import annotations

import importlib.util
import sys

import click


@click.command("lsp")
@click.option("--stdio", is_flag=True, expose_value=False, hidden=True)  # some clients always pass it
def lsp_command() -> None:
    """Serve an editor over standard input and output, by the Language Server Protocol."""
    if importlib.util.find_spec("pygls") is None:
        raise click.ClickException("the language server needs pygls: pip install 'glslcoop[lsp]'")
    from glslcoop.editor.connection import Connection
    from glslcoop.editor.server import make_server

    sys.exit(Connection(make_server(), sys.stdin.buffer, sys.stdout.buffer).serve())
