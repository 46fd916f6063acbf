"""`glslcoop check`."""

from __future__ import annotations

import os

from glslcoop import api
from glslcoop.arguments.options import LOWERING_OPTIONS, SOURCE_OPTIONS, apply_keywords, make_options, parameters_of
from glslcoop.arguments.parameters import Parameter
from glslcoop.arguments.values import stage_of
from glslcoop.base.hints import Sequence
from glslcoop.base.options import Options
from glslcoop.base.source import SourceFile
from glslcoop.cli import common
from glslcoop.cli.commands import Command, UsageError
from glslcoop.diagnostics.messages import CompileError, Diagnostic, Note
from glslcoop.driver.outputs import read_source
from glslcoop.driver.refusal import Refusal
from glslcoop.jobs.job_files import BuildError, read_jobs, split
from glslcoop.syntax.files import FileCache, source_file


def check_command(
    files: Sequence[str] = (),
    jobs: Sequence[str] = (),
    device: Sequence[str] = (),
    spec: Sequence[str] = (),
    report_format: str = "text",
    warning_flags: Sequence[str] = (),
    **given: object,
) -> None:
    """Report errors and warnings, and write nothing.

    A PATH is a GLSL or SPIR-V file, a folder of shaders, or a job file with a name such as `shaders.jobs`.
    """
    if not files and not jobs:
        raise UsageError("name a file or a folder to check")
    # What the user did not write must not override a job's own flags.
    given |= {name: value for name, value in common.warning_keywords(warning_flags).items() if value}
    try:
        checker = _Checker(given, device, common.spec_constants(spec))
        for path in files:
            checker.check_path(path)
        for path in jobs:
            checker.check_jobs(path)
        checker.finish()
    except (ValueError, BuildError) as error:  # a wrong option, profile or constant, or no job file
        raise UsageError(str(error)) from None
    common.report(list(checker.found.values()), report_format)


COMMAND = Command(
    "check",
    check_command,
    [
        Parameter("files", metavar="PATH...", repeats=True, is_path=True),
        Parameter("jobs", "--jobs", "A job file, whatever its name.", "FILE", repeats=True, is_path=True),
        Parameter("device", "--device", "Also report what this device cannot run.", "NAME_OR_JSON", repeats=True),
        *parameters_of(SOURCE_OPTIONS + LOWERING_OPTIONS),
        common.SPEC,
        common.WARNINGS,
        common.FORMAT,
    ],
)


class _Checker:
    def __init__(self, keywords: dict[str, object], devices: Sequence[str], spec: api.Spec) -> None:
        self.keywords = keywords
        self.spec = spec
        self.devices: list[api.Device] = []
        if devices:
            from glslcoop.devices.profile import load_profile

            self.devices += map(load_profile, devices)
        self.found: dict[object, Diagnostic] = {}  # what several shaders or variants share is reported once
        self._unused_spec = set(spec)
        self._any_failed = False

    def check_path(self, path: str) -> None:
        if os.path.isdir(path):
            shaders = _shaders_under(path)
            if not shaders:
                raise ValueError(f"`{path}` holds no file with the suffix of a stage, such as `.comp` or `.frag`")
            for shader in shaders:
                self._check_file(shader)
        elif (
            "jobs" in os.path.basename(path).split(".") and not stage_of(path) and not path.endswith((".glsl", ".spv"))
        ):
            self.check_jobs(path)
        else:
            self._check_file(path)

    def check_jobs(self, path: str) -> None:
        """Each job is compiled with its own flags, then with the command's, and with all warnings on."""
        from glslcoop.arguments.requests import request_for

        for line, text in read_jobs(path):
            try:
                if not (words := split(text)):
                    continue
                request = request_for(words)
                file = read_source(request.inputs[0][0], FileCache())
            except Refusal as refusal:
                self._add([Diagnostic("error", str(refusal), "invalid-input", path, line, 1, line, 1)])
                continue
            options = apply_keywords(request.options_for(*request.inputs[0]), self.keywords)
            options.hazards = options.warnings = True
            self._add(self._check_source(file, options), Note("in this job", path, line, 1, line, 1))

    def finish(self) -> None:
        if self._unused_spec and not self._any_failed:
            raise ValueError(f"no shader has the specialization constant `{min(map(str, self._unused_spec))}`")

    def _check_file(self, path: str) -> None:
        name, data = common.read_input(path)
        options = make_options(name, self.keywords)
        if not api.is_spirv(name, data):
            self._add(self._check_source(source_file(name, data), options))
            return
        from glslcoop.spirv.reader import SpirvError

        try:
            self._add(self._findings(data, name, options))
        except SpirvError as error:
            self._any_failed = True
            self._add([Diagnostic("error", str(error), "invalid-input", name)])

    def _check_source(self, file: SourceFile, options: Options) -> list[Diagnostic]:
        try:
            shader = api.compile_to_check(file, options, bool(self.devices), self.spec)
        except CompileError as error:
            self._any_failed = True
            return error.diagnostics
        return self._findings(shader, file.name, options)

    def _findings(self, shader: api.Shader | bytes, name: str, options: Options) -> list[Diagnostic]:
        """A shader gets those of the constants that it has."""
        spec = {**options.spec, **self.spec}
        if spec:
            from glslcoop.spirv.declarations import Declarations
            from glslcoop.spirv.reader import read

            names = Declarations(read(shader if isinstance(shader, bytes) else shader.spirv), None).spec_names
            known = {*names, *(name for aliases in names.values() for name in aliases)}
            spec = {key: value for key, value in spec.items() if key in known}
            self._unused_spec -= known
        return api.findings(shader, name, options, self.devices, spec)

    def _add(self, diagnostics: list[Diagnostic], job: Note | None = None) -> None:
        for each in diagnostics:
            if job:
                each.notes = (*each.notes, job)
            self.found.setdefault((os.path.normpath(each.file), each.line, each.column, each.message), each)


def _shaders_under(root: str) -> list[str]:
    """Hidden folders are passed over."""
    shaders = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        shaders += [os.path.normpath(os.path.join(folder, name)) for name in names if stage_of(name)]
    return sorted(shaders)
