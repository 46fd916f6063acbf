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


def request_for(words: Sequence[str]) -> CommandLine:
    """A line may begin with the program's name. Raises `Refusal` unless it compiles one file to files."""
    kind = PROGRAMS.get(os.path.basename(words[0]).removesuffix(".exe")) if words else None
    if kind is not None:
        request: CommandLine = kind(words[1:])
    elif ASKING_FOR_VULKAN.isdisjoint(words):
        request = glslc.Request(words)
    else:
        request = glslang.Request(words)
    if len(request.inputs) > 1:
        names = " and ".join(f"`{path}`" for path, _ in request.inputs[:2])
        raise Refusal(f"a job compiles one file, but this one names {names}")
    request.check()
    if request.inputs[0][0] == "-" or "-" in request.destinations(request.inputs):
        raise Refusal("a job cannot use standard input or output; name files")
    return request
