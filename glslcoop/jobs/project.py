"""The project file, and the command line with which a file is compiled. Real shaders need their defines."""

from __future__ import annotations

import os
import shlex
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glslcoop.arguments.requests import parse_job
from glslcoop.base.options import Options
from glslcoop.driver.refusal import BuildError, Refusal
from glslcoop.jobs.job_files import read_jobs, split

if TYPE_CHECKING:
    from glslcoop.devices.profile import DeviceProfile

LISTS = ("jobs", "prefer", "device")  # of strings, or one string
TEXTS = ("directory", "flags")
DEFAULT_FLAGS = ("--target-env=vulkan1.3",)


class ProjectError(ValueError):
    """The project file, or something that it names, is wrong."""


@dataclass(frozen=True)
class Variant:
    """One way to compile a shader."""

    text: str  # of a job
    directory: str = ""  # that its paths are relative to
    file: str = field(default="", compare=False)  # the job file, if it is from one
    line: int = field(default=0, compare=False)
    index: int | None = None  # which of the job's inputs is meant, if only one is

    @property
    def words(self) -> list[str]:
        return split(self.text)

    def inputs(self) -> list[tuple[str, Options]]:
        """Each one's path, and fresh options. Raises `Refusal`."""
        request = parse_job(self.words, self.directory)
        chosen = request.inputs if self.index is None else [request.inputs[self.index]]
        return [(path, request.options_for(path, stage).copy()) for path, stage in chosen]

    def parse(self) -> tuple[str, Options]:
        """The shader's real path, and fresh options. Raises `Refusal`."""
        path, options = self.inputs()[0]
        return os.path.realpath(path), options


def variants_in(job_file: str, directory: str = "") -> list[Variant]:
    """Raises `BuildError`."""
    return [Variant(text, directory, job_file, line) for line, text in read_jobs(job_file)]


class Project:
    def __init__(self, path: Path | None = None, table: dict[str, Any] | None = None) -> None:
        """Without a file, the defaults. Raises `ProjectError`."""
        settings = _checked(table or {})
        folder = Path() if path is None else path.parent
        self.file = "" if path is None else str(path)
        self.folder = "" if path is None else str(folder)
        self.directory = str(folder / settings.get("directory", "."))
        self.spec = {int(key) if key.isdecimal() else key: value for key, value in settings.get("spec", {}).items()}
        self.preferred: list[str] = settings["prefer"]
        self.pipelines = [[str(folder / name) for name in names] for names in settings.get("pipelines", [])]
        self.stamps: dict[Path, int | None] = {}  # of the files that this was read from
        self.jobs: list[Variant] = []
        self.variants: dict[str, list[Variant]] = {}  # by the shader's real path, the preferred first
        self._writers: dict[str, Variant] = {}  # by the absolute path of the module
        try:
            self.flags = split(settings.get("flags", ""))
            self.plain_variant("shader.comp").parse()
            self.devices = [self._device(folder, name) for name in settings["device"]]
            for name in settings["jobs"]:
                self.stamps[folder / name] = stamp(folder / name)
                self.jobs += variants_in(str(folder / name), self.directory)
        except (BuildError, Refusal, ValueError) as error:
            raise ProjectError(str(error)) from None
        for job in self.jobs:
            self._index(job)
        for variants in self.variants.values():
            variants.sort(key=self.preference)

    def preference(self, variant: Variant) -> list[bool]:
        """Sorts a job first if it holds the first text, and so on among those that are equal in that."""
        return [text not in " ".join(variant.words) for text in self.preferred]

    def _device(self, folder: Path, name: str) -> DeviceProfile:
        from glslcoop.devices.profile import load_profile, shipped_profiles

        if name in shipped_profiles():
            return load_profile(name)
        self.stamps[folder / name] = stamp(folder / name)
        return load_profile(folder / name)

    def _index(self, job: Variant) -> None:
        try:
            request = parse_job(job.words, job.directory)
        except Refusal as refusal:
            raise ProjectError(f"{job.file}:{job.line}: {refusal}") from None
        for index, (path, _) in enumerate(request.inputs):
            self.variants.setdefault(os.path.realpath(path), []).append(replace(job, index=index))
        if request.output:
            self._writers[os.path.abspath(request.output)] = job

    def is_stale(self) -> bool:
        return any(stamp(path) != known for path, known in self.stamps.items())

    def plain_variant(self, path: str) -> Variant:
        """For a file that no job names."""
        is_absolute = os.path.isabs(self.directory) or (os.path.isabs(path) and not _is_under(path, os.curdir))
        relative = os.path.abspath(path) if is_absolute else os.path.relpath(path, self.directory)
        relative = os.path.join(os.curdir, relative) if relative.startswith("-") else relative
        return Variant(shlex.join([*DEFAULT_FLAGS, *self.flags, relative]), self.directory)

    def stage_source(self, path: str) -> str:
        """The real path of the file that a stage of a pipeline is read from."""
        variant = self.stage_variant(path)
        return variant.parse()[0] if variant else os.path.realpath(path)

    def stage_variant(self, path: str) -> Variant | None:
        """For a stage of a pipeline, which is named by its source or by a job's output. None for another module."""
        if os.path.abspath(path) in self._writers:
            return self._writers[os.path.abspath(path)]
        if os.path.realpath(path) in self.variants:
            return self.variants[os.path.realpath(path)][0]
        return None if path.endswith(".spv") else self.plain_variant(path)


class Projects:
    """The projects seen so far. One is read again when a file of it has changed."""

    def __init__(self) -> None:
        self._known: dict[Path, Project | None] = {}  # none for a `pyproject.toml` that has no table of ours
        self._stamps: dict[Path, int | None] = {}
        self.default = Project()

    def around(self, start: str) -> Project:
        """The nearest, from a folder up. Its paths are relative if the folder's is. Raises `ProjectError`."""
        for absolute in [Path(start).resolve(), *Path(start).resolve().parents]:
            folder = absolute if os.path.isabs(start) else Path(os.path.relpath(absolute))
            for path in (folder / "glslcoop.toml", folder / "pyproject.toml"):
                if project := self._in(path):
                    return project
        return self.default

    def _in(self, path: Path) -> Project | None:
        changed = stamp(path)
        if changed is None:
            return None
        known = self._known.get(path)
        if self._stamps.get(path) != changed or (known is not None and known.is_stale()):
            try:
                table = _table(path)
                self._known[path] = None if table is None else Project(path, table)
            except (OSError, ValueError) as error:
                raise ProjectError(f"{path}: {error}") from None
            self._stamps[path] = changed
        return self._known[path]


def _is_under(path: str, folder: str) -> bool:
    return Path(path).is_relative_to(os.path.realpath(folder))


def stamp(path: Path) -> int | None:
    """None unless it is a regular file."""
    try:
        return path.stat().st_mtime_ns if path.is_file() else None
    except OSError:
        return None


def _table(path: Path) -> dict[str, Any] | None:
    text = path.read_text("utf-8-sig")
    if path.name == "glslcoop.toml":
        return tomllib.loads(text)
    tools = tomllib.loads(text).get("tool") if "glslcoop" in text else None
    table = tools.get("glslcoop") if isinstance(tools, dict) else None
    return table if isinstance(table, dict) else None


def _is_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _checked(table: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {key: [] for key in LISTS}
    for key, value in table.items():
        if key in LISTS:
            value = value if isinstance(value, list) else [value]
            fits, wanted = _is_strings(value), "a string or a list of strings"
        elif key in TEXTS:
            fits, wanted = isinstance(value, str), "a string"
        elif key == "spec":
            fits = isinstance(value, dict) and all(isinstance(each, int | float) for each in value.values())
            wanted = "a table of numbers"
        elif key == "pipelines":
            fits = isinstance(value, list) and all(each and _is_strings(each) for each in value)
            wanted = 'a list of lists of files, such as `[["a.vert", "a.frag"]]`'
        else:
            known = ", ".join([*LISTS, *TEXTS, "spec"])
            raise ProjectError(f"there is no setting `{key}`; the settings are {known} and pipelines")
        if not fits:
            raise ProjectError(f"`{key}` must be {wanted}")
        settings[key] = value
    return settings
