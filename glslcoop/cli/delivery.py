"""Writing a command's results, and ending its process."""

from __future__ import annotations

import gc
import io
import os
import sys

from glslcoop.base.hints import Callable, Sequence
from glslcoop.base.writing import write_failure, write_files
from glslcoop.diagnostics.terminal import print_message, print_result
from glslcoop.driver.refusal import Refusal

INTERRUPTED = 130


def use_utf8() -> None:
    """For pipes and files, which on Windows would get the system's code page. A terminal knows its own encoding."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def deliver(files: Sequence[tuple[str, bytes]]) -> None:
    """Write all of the files or none, and then what goes to standard output."""
    try:
        write_files([(path, data) for path, data in files if path != "-"])
        for path, data in files:
            if path == "-":
                print_result(data)
    except OSError as error:
        raise Refusal(write_failure(error.filename2 or error.filename or "-", error)) from None


def refuse(program: str, refusal: Refusal) -> int:
    from glslcoop.diagnostics.rendering import printable

    print_message(f"{program}: error: {printable(str(refusal))}\n")
    return 1


def run_and_exit(run: Callable[[list[str]], int]) -> None:
    """For a process that compiles one shader. `run` gives the exit status, and must leave no output in a buffer."""
    gc.disable()  # the process is short, and the passes leave next to no cycles
    use_utf8()
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    os._exit(status)  # taking the interpreter apart would only cost time
