"""What a job's words ask for, whichever tool's they are."""

from __future__ import annotations

import os
from collections.abc import Sequence

from glslcoop.arguments import glslang, glslc
from glslcoop.arguments.command_line import CommandLine
from glslcoop.driver.refusal import Refusal

PROGRAMS: dict[str, type[glslc.Request | glslang.Request]] = {
    "glslc": glslc.Request,
    "glslcoop-glslc": glslc.Request,
    "glslang": glslang.Request,
    "glslangValidator": glslang.Request,
    "glslcoop-glslang": glslang.Request,
}
ASKING_FOR_VULKAN = frozenset(("-V", "-V100", "-H", "--target-env", "--client"))  # glslang needs one, glslc takes none


def parse_job(words: Sequence[str], directory: str = "") -> CommandLine:
    """A job may begin with `cd FOLDER &&`, and then with the program's name. Raises `Refusal`.

    The paths in the result lead from the current folder, where those in the words lead from `directory`.
    """
    if len(words) > 3 and (words[0], words[2]) == ("cd", "&&"):
        directory, words = os.path.join(directory, words[1]), words[3:]
    kind = PROGRAMS.get(os.path.basename(words[0]).removesuffix(".exe")) if words else None
    if kind is not None:
        request: CommandLine = kind(words[1:], None, directory)
    elif ASKING_FOR_VULKAN.isdisjoint(words):
        request = glslc.Request(words, None, directory)
    else:
        request = glslang.Request(words, None, directory)
    request.check()
    if request.inputs[0][0] == "-" or "-" in request.destinations(request.inputs):
        raise Refusal("a job cannot use standard input or output; name files")
    if directory not in ("", os.curdir):
        request.relocate()
    return request


def request_for(words: Sequence[str]) -> CommandLine:
    """`parse_job`, for a job that is to be built. Raises `Refusal` unless it compiles one file."""
    request = parse_job(words)
    if len(request.inputs) > 1:
        names = " and ".join(f"`{path}`" for path, _ in request.inputs[:2])
        raise Refusal(f"a job compiles one file, but this one names {names}")
    return request
