"""The open texts, and the compilation through which each is seen."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

from glslcoop.arguments.values import stage_of
from glslcoop.base.options import Options
from glslcoop.base.recorder import Recorder
from glslcoop.base.source import SourceFile
from glslcoop.builtins.registry import EXTENSION_NAMES
from glslcoop.diagnostics.reporter import Abort, Reporter
from glslcoop.driver import passes
from glslcoop.jobs.includers import VERSION, find_includer
from glslcoop.jobs.project import Project, ProjectError, Projects, Variant
from glslcoop.syntax.files import FileCache, source_file
from glslcoop.syntax.preprocessor import preprocess

MAIN = re.compile(r"\bvoid\s+main\s*\(")
LONE_HEADER = "<header>"


@dataclass
class Run:
    """What the passes left behind."""

    reporter: Reporter
    options: Options
    main: SourceFile
    file: SourceFile | None  # the one being looked at, unless the preprocessor never came to it
    spirv: bytes = b""
    files: dict[str, SourceFile] = field(default_factory=dict)  # all that were read, by real path


@dataclass
class View:
    """A file, as a part of one variant of a shader."""

    path: str
    project: Project
    variant: Variant
    is_lone_header: bool = False  # no shader includes it, so it is seen through one that holds nothing else
    problem: str = ""  # with the project file

    def check(self, unsaved: dict[str, str], *, with_hazards: bool = True) -> Run:
        """As a build compiles it, but with the hazard warnings, and with lines for the checks of modules."""
        options = self._options()
        options.hazards = with_hazards
        options.spec |= self.project.spec
        options.spec_defaults = bool(self.project.devices)
        options.debug = bool(self.project.devices or self.project.pipelines)
        options.strip = False
        return self._run(unsaved, options, None)

    def partners(self) -> list[list[str]]:
        """For each of the project's pipelines that this shader is a stage of, the paths of the other stages."""
        shader, found = self.variant.parse()[0], []
        for paths in self.project.pipelines:
            others = [path for path in paths if self.project.stage_source(path) != shader]
            if len(others) < len(paths):
                found.append(others)
        return found

    def record(self, unsaved: dict[str, str], *, preprocess_only: bool = False) -> Run:
        options = self._options()
        options.hazards = False
        return self._run(unsaved, options, Recorder(), preprocess_only)

    def _options(self) -> Options:
        options = self.variant.parse()[1]
        options.include_dirs = [os.path.abspath(folder) for folder in options.include_dirs]
        options.debug_info = False
        if not options.stage:
            options.stage = "compute"  # unless a pragma says otherwise
        return options

    def _run(
        self, unsaved: dict[str, str], options: Options, recorder: Recorder | None, preprocess_only: bool = False
    ) -> Run:
        files = FileCache()
        files.unsaved = unsaved
        reporter = Reporter()
        reporter.recorder = recorder
        main = self._main(files, options)
        run = Run(reporter, options, main, None)
        if not preprocess_only:
            run.spirv = passes.translate(main, options, files, reporter)
        else:
            try:
                preprocess(main, options, EXTENSION_NAMES, files, reporter)
            except Abort:
                pass
        reporter.sources.numberings.clear()  # an editor counts the lines as they stand, whatever `#line` says
        for name, file in files.found.items():
            run.files.setdefault(os.path.realpath(name), file)
        run.file = run.files.get(self.path)
        return run

    def _main(self, files: FileCache, options: Options) -> SourceFile:
        if self.is_lone_header:
            options.defines["HEADER_IN_VIEW"] = f'"{self.path}"'
            main = "" if MAIN.search(files.unsaved.get(self.path, "")) else "void main() {}\n"
            return source_file(LONE_HEADER, f"#version 460\n#include HEADER_IN_VIEW\n{main}")
        path = self.variant.parse()[0]
        with suppress(OSError):
            if file := files.find(path):
                return file
        return SourceFile(path, "")  # it has been deleted since it was chosen


class Workspace:
    def __init__(self) -> None:
        self.texts: dict[str, str] = {}  # of the open files, by real path
        self._projects = Projects()
        self._includers: dict[str, tuple[Project, Variant | None]] = {}

    def forget_includers(self) -> None:
        """Finding one takes long, so it is done again only when files are opened, saved or closed."""
        self._includers.clear()

    def view(self, path: str) -> View:
        try:
            project, problem = self._projects.around(os.path.dirname(path)), ""
        except ProjectError as error:
            project, problem = self._projects.default, str(error)
        variant: Variant | None
        if path in project.variants:
            variant = project.variants[path][0]
        elif stage_of(path) and VERSION.search(self.texts[path]):
            variant = None
        else:
            variant = self._includer(project, path)
        is_lone_header = variant is None and not stage_of(path) and not VERSION.search(self.texts[path])
        return View(path, project, variant or project.plain_variant(path), is_lone_header, problem)

    def _includer(self, project: Project, header: str) -> Variant | None:
        if header not in self._includers or self._includers[header][0] is not project:
            self._includers[header] = project, find_includer(project, header, self.texts)
        return self._includers[header][1]
