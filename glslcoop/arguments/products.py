"""From a command line's inputs to the files that it asks for. Both stand-ins and `build` come through here."""

from __future__ import annotations

from glslcoop.arguments.command_line import CommandLine, Input
from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.driver.compilation import Compilation
from glslcoop.driver.outputs import Files, check_destinations, read_source
from glslcoop.syntax.files import FileCache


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
