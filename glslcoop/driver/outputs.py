"""Reading a compilation's inputs, and keeping its outputs from replacing them."""

from __future__ import annotations

import os

from glslcoop.base.source import SourceFile
from glslcoop.base.writing import may_coincide, overwrites
from glslcoop.diagnostics.terminal import read_standard_input
from glslcoop.driver.refusal import Refusal, unreadable
from glslcoop.syntax.files import FileCache, source_file

Files = list[tuple[str, bytes]]  # paths, or `-` for standard output, and what goes there


def read_source(path: str, files: FileCache) -> SourceFile:
    try:
        return source_file("<stdin>", read_standard_input()) if path == "-" else files.read(path)
    except OSError as error:
        raise unreadable(path, error) from None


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
