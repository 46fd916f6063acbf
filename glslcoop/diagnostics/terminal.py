"""The standard streams, which may be closed or full."""

from __future__ import annotations

import os
import sys

from glslcoop.base.hints import Sequence
from glslcoop.diagnostics.messages import Diagnostic


def is_watched() -> bool:
    """Whether standard error is a terminal."""
    return sys.stderr is not None and sys.stderr.isatty()


def wants_colour() -> bool:
    return is_watched() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def read_standard_input() -> bytes:
    return sys.stdin.buffer.read() if sys.stdin else b""


def print_diagnostics(diagnostics: Sequence[Diagnostic]) -> None:
    if diagnostics:
        from glslcoop.diagnostics.rendering import render

        colour = wants_colour()
        print_message("".join(f"{render(diagnostic, colour)}\n" for diagnostic in diagnostics))


def print_message(text: str) -> None:
    """Write to standard error. A message that cannot be delivered does not change how a command ends."""
    if sys.stderr is not None:
        try:
            sys.stderr.write(text)
            sys.stderr.flush()
        except OSError:
            discard(sys.stderr.fileno())


def print_result(data: bytes) -> None:
    """Write to standard output, or raise `OSError`."""
    if sys.stdout is None:
        raise OSError(0, "it is closed")
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError:
        discard(sys.stdout.fileno())
        raise


def discard(descriptor: int) -> None:
    """Send a stream that has failed nowhere, or Python would fail again as it flushes the stream on exit."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)
