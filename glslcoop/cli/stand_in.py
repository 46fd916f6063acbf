"""What the stand-ins for glslc and glslang share. Most of their time is start-up, so they import next to nothing."""

from __future__ import annotations

import gc
import os
import sys

# Compiled code loads a module that it names directly. Python would search for each of these, and that adds a tenth.
import glslcoop.arguments
import glslcoop.base
import glslcoop.builtins
import glslcoop.builtins.extensions
import glslcoop.checker
import glslcoop.diagnostics
import glslcoop.driver
import glslcoop.emitter
import glslcoop.hazards
import glslcoop.ir
import glslcoop.spec
import glslcoop.syntax

# isort: split
import glslcoop.arguments.glslc
import glslcoop.arguments.products  # noqa: F401
from glslcoop.base.hints import Callable
from glslcoop.base.writing import write_failure, write_files
from glslcoop.diagnostics.terminal import print_message, print_result
from glslcoop.driver.outputs import Files
from glslcoop.driver.refusal import Refusal

INTERRUPTED = 130


def deliver(files: Files) -> None:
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
    gc.disable()  # the process is short, and the passes leave next to no cycles
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    os._exit(status)  # everything is written; taking the interpreter apart would only cost time


def main() -> None:
    """`glslcoop-stand-in glslc|glslang ARGUMENTS`, for the launcher in `scripts/` where it finds no Python nearby."""
    if sys.argv[1:2] not in (["glslc"], ["glslang"]):
        sys.exit("run glslcoop-glslc or glslcoop-glslang")
    __import__(f"glslcoop.cli.{sys.argv.pop(1)}", fromlist=["main"]).main()
