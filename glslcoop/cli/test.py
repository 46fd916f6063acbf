"""`glslcoop test`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from glslcoop.diagnostics.rendering import printable
from glslcoop.jobs.corpus import Corpus


@click.command("test")
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--expected",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The snapshots; by default `expected` beside a DIR named `shaders`, or else inside DIR.",
)
@click.option("--update", is_flag=True, help="Rewrite the snapshots.")
@click.option("--prune", is_flag=True, help="Delete the snapshots that have no shader.")
def test_command(folder: Path, expected: Path | None, update: bool, prune: bool) -> None:
    """Check shaders against their marks and snapshots.

    Each line that must get a diagnostic ends in `// error` or `// warning`, perhaps followed by `: text`.
    """
    corpus = Corpus(folder, expected)
    shaders = corpus.shaders()
    if not shaders:
        raise click.UsageError(printable(f"`{folder}` holds no .comp file, and no shader of another stage"))
    try:
        failed = sum(_show(name, corpus.run(name, update=update).problems) for name in shaders)
        stale = corpus.stale_snapshots()
        for snapshot in stale:
            if prune:
                snapshot.unlink()
            _say(f"removed {snapshot}" if prune else f"STALE {snapshot} has no shader; --prune removes it")
    except OSError as error:
        raise click.ClickException(printable(f"`{error.filename}`: {error.strerror}")) from None
    stale_count = f", {len(stale)} stale" if stale and not prune else ""
    _say(f"{len(shaders) - failed} passed, {failed} failed{stale_count}")
    sys.exit(1 if failed or (stale_count and not update) else 0)


def _show(name: str, problems: list[str]) -> bool:
    if problems:
        _say(f"FAIL {name}")
        for line in "\n".join(problems).split("\n"):
            _say(f"  {line}")
    return bool(problems)


def _say(line: str) -> None:
    click.echo(printable(line.replace("\xa0", " ")))
