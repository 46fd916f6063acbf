"""From a command line's inputs to the files that it asks for. Both stand-ins and `build` come through here."""

from __future__ import annotations

import os
import sys

from glslcoop.base.source import SourceFile
from glslcoop.base.writing import may_coincide, overwrites
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.driver.command_line import CommandLine, Files, Input, Refusal, unreadable
from glslcoop.driver.compilation import Compilation
from glslcoop.syntax.files import FileCache, source_file


class Product:
    """Compiles a group of inputs, and writes nothing."""

    def __init__(self, request: CommandLine, group: list[Input], files: FileCache) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.failed = False
        self.files: Files = []  # none after an error
        outputs = []
        sources = [path for path, _ in group if path != "-"]
        for path, stage in group:
            options = request.options_for(path, stage)
            file = read_source(path, files)
            compilation = Compilation(file, options, files, preprocess_only=request.preprocess_only)
            self.diagnostics += compilation.diagnostics
            self.failed |= compilation.failed
            outputs.append(compilation.output)
            sources += [included.name for included in compilation.included]
        if not self.failed:
            sources = list(dict.fromkeys([*sources, *request.setting_files]))
            destinations = request.destinations(group)
            check_destinations(destinations, sources + [path for path, _ in request.inputs])
            self.files = list(zip(destinations, request.contents(group, outputs, sources), strict=True))


def read_source(path: str, files: FileCache) -> SourceFile:
    try:
        return source_file("<stdin>", read_standard_input()) if path == "-" else files.read(path)
    except OSError as error:
        raise unreadable(path, error) from None


def read_standard_input() -> bytes:
    return sys.stdin.buffer.read() if sys.stdin else b""


def check_destinations(destinations: list[str], sources: list[str]) -> None:
    """Refuse outputs that would replace an input, or one another."""
    for name in destinations:
        if source := overwrites(name, sources):
            raise Refusal(f"the output `{name}` would overwrite the input `{source}`")
    if len(destinations) > 1 and may_coincide(destinations):
        places = [os.path.realpath(name) for name in destinations if name not in ("-", os.devnull)]
        for place in places:
            if places.count(place) > 1:
                raise Refusal(f"two outputs would both be written to `{os.path.basename(place)}`")
