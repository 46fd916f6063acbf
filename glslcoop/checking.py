"""Checking several shaders together: what `glslcoop check` does, and the library's `check_pipeline`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from glslcoop import api
from glslcoop.arguments.options import apply_keywords, make_options
from glslcoop.base.hints import TYPE_CHECKING
from glslcoop.base.options import Options
from glslcoop.diagnostics.messages import CompileError, Diagnostic, Note
from glslcoop.driver.refusal import Refusal, unreadable
from glslcoop.syntax.files import source_file

if TYPE_CHECKING:
    from typing import Unpack

    from glslcoop.arguments.keywords import CompileOptions, StrPath
    from glslcoop.devices.survey import Verdict
    from glslcoop.jobs.project import Project, Variant


class Unit:
    """One shader to check."""

    def __init__(self, name: str, content: bytes | api.Shader, options: Options, origin: Note | None = None) -> None:
        self.name = name
        self.content = content  # bytes are GLSL or SPIR-V
        self.options = options
        self.origin = origin  # what to add to each of its reports, such as the job that it comes from


def check_pipeline(
    stages: Iterable[StrPath | bytes | api.Shader],
    *,
    device: api.Device | Iterable[api.Device] | None = None,
    spec: api.Spec | None = None,
    **options: Unpack[CompileOptions],
) -> list[Diagnostic]:
    """What `check` gives for each stage of one pipeline, and then where the stages do not fit together.

    A stage is the path of a GLSL or SPIR-V file, a `Shader`, or a module's bytes. Raises `OSError` for an unreadable
    file. The other arguments are those of `check`.
    """
    if isinstance(stages, str | bytes | os.PathLike | api.Shader):
        raise TypeError("`stages` takes a list of the pipeline's shaders, not one of them")
    checker = Checker(options, api.device_list(device), api.checked_spec(spec))
    units = []
    for number, stage in enumerate(stages, 1):
        if isinstance(stage, api.Shader):
            units.append(checker.unit(stage._name, stage))
        elif isinstance(stage, bytes):
            units.append(checker.unit(f"<stage {number}>", stage))
        elif isinstance(stage, str) and "\n" in stage:
            raise ValueError("a string in `stages` is a path; compile GLSL text first, with `compile`")
        else:
            with open(stage, "rb") as stream:
                units.append(checker.unit(os.fspath(stage), stream.read()))
    checker.check_linked(units)
    return checker.finish()


class Checker:
    """Gathers the diagnostics of many shaders. One that several shaders or variants share is kept once."""

    def __init__(self, keywords: Mapping[str, object], devices: Iterable[api.Device], spec: api.Spec) -> None:
        self.keywords = keywords
        self.spec = spec
        self.devices: list[api.Device] = []
        # With the device `all`: for each shader, its name and the verdict of each shipped profile.
        self.surveys: list[tuple[str, dict[str, Verdict]]] = []
        self._is_surveying = False
        for device in devices:
            if device == "all":
                self._is_surveying = True
                continue
            from glslcoop.devices.profile import DeviceProfile, load_profile

            self.devices.append(device if isinstance(device, DeviceProfile) else load_profile(device))
        self._found: dict[object, Diagnostic] = {}
        self._unused_spec = set(spec)
        self._any_failed = False

    def finish(self) -> list[Diagnostic]:
        """Raises `ValueError` for a specialization constant that no shader has."""
        if self._unused_spec and not self._any_failed:
            raise ValueError(f"no shader has the specialization constant `{min(map(str, self._unused_spec))}`")
        return list(self._found.values())

    def unit(self, name: str, content: bytes | api.Shader) -> Unit:
        return Unit(name, content, make_options(name, self.keywords))

    def _job_units(self, variant: Variant, project: Project | None = None) -> list[Unit]:
        """A job has its own flags, then the checker's, and all warnings. If it is wrong, that is reported instead."""
        origin = Note("in this job", variant.file, variant.line, 1, variant.line, 1) if variant.file else None
        try:
            return [
                Unit(path, _read(path), self._adapt(options, project), origin) for path, options in variant.inputs()
            ]
        except Refusal as refusal:
            self._refuse(str(refusal), variant.file or (project.file if project else ""), variant.line)
            return []

    def _adapt(self, options: Options, project: Project | None) -> Options:
        options.hazards = options.warnings = True
        options.spec = {**options.spec, **(project.spec if project else {})}
        return apply_keywords(options, self.keywords)

    def check_jobs(self, path: str) -> None:
        """Raises `BuildError` if it is no job file."""
        from glslcoop.jobs.project import variants_in

        for variant in variants_in(path):
            for unit in self._job_units(variant):
                self.check(unit)

    def check_header(self, path: str, data: bytes) -> bool:
        """Checks a shader that includes the file, if it is a header and there is one. Says whether there was."""
        from glslcoop.jobs.includers import VERSION, find_includer
        from glslcoop.jobs.project import Projects

        if VERSION.search(source_file(path, data).text):
            return False
        project = Projects().around(os.path.dirname(path) or os.curdir)
        variant = find_includer(project, os.path.realpath(path), {}, lambda options: self._adapt(options, project))
        for unit in self._job_units(variant, project) if variant else ():
            self.check(unit)
        return variant is not None

    def check_project(self, folder: str) -> None:
        """Of the nearest project: its jobs, or without any the shaders under its folder, and then its pipelines."""
        from glslcoop.jobs.includers import shaders_under
        from glslcoop.jobs.project import Projects

        project = Projects().around(folder)
        if not project.file:
            raise ValueError("name a file or a folder to check, or describe the project in `glslcoop.toml`")
        self.devices = self.devices or list(project.devices)
        plain = [] if project.jobs else shaders_under(project.folder)
        if not project.jobs and not plain and not project.pipelines:
            raise ValueError(f"`{project.file}` names no job and no pipeline, and its folder holds no shader")
        for variant in project.jobs or map(project.plain_variant, plain):
            for unit in self._job_units(variant, project):
                self.check(unit)
        for paths in project.pipelines:
            stages = [self._stage_units(project, path) for path in paths]
            if all(stages):
                self.check_linked([units[0] for units in stages])

    def _stage_units(self, project: Project, path: str) -> list[Unit]:
        if variant := project.stage_variant(path):
            return self._job_units(variant, project)
        try:
            return [Unit(path, _read(path), self._adapt(Options(), project))]
        except Refusal as refusal:
            self._refuse(str(refusal), project.file)
            return []

    def check_linked(self, units: list[Unit]) -> None:
        """Each stage alone, and if all give modules, the rules between them."""
        from glslcoop.pipelines.check import check_stages
        from glslcoop.pipelines.stage import read_stages
        from glslcoop.spirv.reader import SpirvError

        if not units:
            raise ValueError("a pipeline needs at least one stage")
        stages, is_whole = [], True
        for unit in units:
            module = self.check(unit, to_link=True)
            try:
                stages += read_stages(unit.name, module, {**unit.options.spec, **self.spec}) if module else []
            except SpirvError as error:
                self._refuse(str(error), unit.name)
                module = b""
            is_whole = is_whole and bool(module)
        if is_whole:
            options = {unit.name: unit.options for unit in units}
            for found in check_stages(stages):
                self._add(api.wanted([found], options.get(found.file, units[0].options)))

    def check(self, unit: Unit, *, to_link: bool = False) -> bytes:
        """Gives the module, or nothing if there is none. It has lines if a device or `to_link` needs them."""
        name, content, options, origin = unit.name, unit.content, unit.options, unit.origin
        if isinstance(content, bytes) and api.is_spirv(name, content):
            return self._check_module(unit, content)
        if not isinstance(content, api.Shader):
            options.keep_unused |= to_link and not options.strip  # as glslc leaves them, unless it optimises
            options.debug = to_link
            try:
                for_device = bool(self.devices) or self._is_surveying
                content = api.compile_to_check(source_file(name, content), options, for_device, self.spec)
            except CompileError as error:
                self._any_failed = True
                self._add(error.diagnostics, origin)
                return b""
        self._add(api.findings(content, name, options, self.devices, self._spec_for(content, options)), origin)
        self._survey(unit, content)
        return content.debug_spirv if to_link else content.spirv

    def _check_module(self, unit: Unit, module: bytes) -> bytes:
        from glslcoop.spirv.reader import SpirvError

        try:
            self._add(api.findings(module, unit.name, unit.options, self.devices, self._spec_for(module, unit.options)))
            self._survey(unit, module)
        except SpirvError as error:
            self._refuse(str(error), unit.name)
            return b""
        return module

    def _survey(self, unit: Unit, shader: api.Shader | bytes) -> None:
        if not self._is_surveying:
            return
        from glslcoop.devices.survey import survey

        spec = self._spec_for(shader, unit.options)
        if isinstance(shader, bytes):
            verdicts = survey(shader, spec, None)
        else:
            verdicts = survey(shader.debug_spirv, spec, lambda device: _lowered(shader, device, spec))
        job = f" ({unit.origin.file}:{unit.origin.line})" if unit.origin else ""
        self.surveys.append((unit.name + job, verdicts))

    def _spec_for(self, shader: api.Shader | bytes, options: Options) -> api.Spec:
        """A shader gets those of the constants that it has."""
        spec = {**options.spec, **self.spec}
        if spec:
            from glslcoop.spirv.declarations import Declarations
            from glslcoop.spirv.reader import read

            spec = Declarations(read(shader if isinstance(shader, bytes) else shader._named_spirv)).own_part(spec)
            self._unused_spec -= spec.keys()
        return spec

    def _refuse(self, message: str, file: str, line: int = 0) -> None:
        column = 1 if line else 0
        self._any_failed = True
        self._add([Diagnostic("error", message, "invalid-input", file, line, column, line, column)])

    def _add(self, diagnostics: list[Diagnostic], origin: Note | None = None) -> None:
        for each in diagnostics:
            if origin:
                each.notes = (*each.notes, origin)
            self._found.setdefault((os.path.normpath(each.file), each.line, each.column, each.message), each)


def _lowered(shader: api.Shader, device: api.Device, spec: api.Spec) -> bytes:
    return api.compile_again(shader, lower_for=device, spec=dict(spec), hazards=False).debug_spirv


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as stream:
            return stream.read()
    except OSError as error:
        raise unreadable(path, error) from None
