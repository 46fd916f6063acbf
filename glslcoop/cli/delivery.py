"""Writing a command's results, and ending its process."""

from __future__ import annotations

import gc
import os
import sys

from glslcoop.base.hints import Callable, Sequence
from glslcoop.base.writing import write_failure, write_files
from glslcoop.diagnostics.terminal import print_message, print_result
from glslcoop.driver.refusal import Refusal

INTERRUPTED = 130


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
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    os._exit(status)  # taking the interpreter apart would only cost time
