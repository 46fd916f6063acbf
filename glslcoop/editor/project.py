"""The project file, and the command line with which a file is compiled. Real shaders need their defines."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glslcoop.arguments.requests import request_for
from glslcoop.arguments.values import stage_of
from glslcoop.base.options import Options
from glslcoop.devices.profile import DeviceProfile, ProfileError, load_profile, shipped_profiles
from glslcoop.driver.refusal import Refusal
from glslcoop.jobs.job_files import BuildError, read_jobs, split
from glslcoop.syntax.files import FileCache

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+)', re.MULTILINE)
LISTS = ("jobs", "prefer", "device")  # of strings, or one string
TEXTS = ("directory", "flags")
DEFAULT_FLAGS = ("--target-env=vulkan1.3",)


class ProjectError(Exception):
    """The project file, or something that it names, is wrong."""


@dataclass(frozen=True)
class Variant:
    """One way to compile a shader."""

    words: tuple[str, ...]
    directory: str  # that its paths are relative to

    def parse(self) -> tuple[str, Options]:
        """The shader's real path, and fresh options. Raises `Refusal`."""
        request = request_for(self.words)
        path, stage = request.inputs[0]
        options = request.options_for(path, stage)
        options.include_dirs = [os.path.join(self.directory, folder) for folder in options.include_dirs]
        return os.path.realpath(os.path.join(self.directory, path)), options


class Project:
    def __init__(self, path: Path | None = None, table: dict[str, Any] | None = None) -> None:
        """Without a file, the defaults. Raises `ProjectError`."""
        settings = _checked(table or {})
        folder = Path() if path is None else path.parent
        self.directory = os.path.abspath(folder / settings.get("directory", "."))
        self.spec = {int(key) if key.isdecimal() else key: value for key, value in settings.get("spec", {}).items()}
        self.preferred: list[str] = settings["prefer"]
        self.stamps: dict[Path, int | None] = {}  # of the files that this was read from
        self.variants: dict[str, list[Variant]] = {}  # by the shader's real path, the preferred first
        self._folders: dict[str, list[str]] = {}  # where each of those shaders looks for includes
        try:
            self.flags = split(settings.get("flags", ""))
            self.plain_variant("shader.comp").parse()
            self.devices = [self._device(folder, name) for name in settings["device"]]
            for name in settings["jobs"]:
                self._read_jobs(folder / name)
        except (BuildError, ProfileError, Refusal) as error:
            raise ProjectError(str(error)) from None
        for variants in self.variants.values():
            variants.sort(key=self._preference)

    def _preference(self, variant: Variant) -> list[bool]:
        """Sorts a job first if it holds the first text, and so on among those that are equal in that."""
        line = " ".join(variant.words)
        return [text not in line for text in self.preferred]

    def _device(self, folder: Path, name: str) -> DeviceProfile:
        if name in shipped_profiles():
            return load_profile(name)
        self.stamps[folder / name] = stamp(folder / name)
        return load_profile(folder / name)

    def _read_jobs(self, path: Path) -> None:
        self.stamps[path] = stamp(path)
        for number, line in read_jobs(path):
            try:
                variant = Variant(tuple(split(line)), self.directory)
                if variant.words:
                    shader, options = variant.parse()
                    self.variants.setdefault(shader, []).append(variant)
                    self._folders.setdefault(shader, options.include_dirs)
            except Refusal as refusal:
                raise ProjectError(f"{path}:{number}: {refusal}") from None

    def is_stale(self) -> bool:
        return any(stamp(path) != known for path, known in self.stamps.items())

    def plain_variant(self, path: str) -> Variant:
        """For a file that no job names."""
        return Variant((*DEFAULT_FLAGS, *self.flags, path), self.directory)

    def includers(self, header: str, unsaved: dict[str, str]) -> Iterator[Variant]:
        """Those that may include `header`, whatever their `#if`s say: jobs, and then open or neighbouring shaders."""
        includes = _Includes(unsaved)
        shaders = [shader for shader in self.variants if includes.lead_to(shader, header, self._folders[shader])]
        yield from sorted([variant for shader in shaders for variant in self.variants[shader]], key=self._preference)
        folders = self.plain_variant(header).parse()[1].include_dirs
        neighbours = sorted(os.path.realpath(path) for path in Path(header).parent.glob("*"))
        for shader in dict.fromkeys([*unsaved, *neighbours]):
            if stage_of(shader) and shader not in self.variants and includes.lead_to(shader, header, folders):
                yield self.plain_variant(shader)


class _Includes:
    """A quick look at `#include` lines, to find the shaders that are worth preprocessing."""

    def __init__(self, unsaved: dict[str, str]) -> None:
        self.files = FileCache()
        self.files.unsaved = unsaved
        self.names: dict[str, list[str]] = {}

    def lead_to(self, shader: str, header: str, folders: list[str]) -> bool:
        seen, waiting = {shader}, [shader]
        while waiting:
            parent = waiting.pop()
            for name in self._names_in(parent):
                paths = {os.path.realpath(os.path.join(each, name)) for each in [os.path.dirname(parent), *folders]}
                waiting += paths - seen
                seen |= paths
        return header in seen and header != shader

    def _names_in(self, path: str) -> list[str]:
        if path not in self.names:
            try:
                file = self.files.find(path)  # only a regular file: reading a pipe would wait for ever
            except OSError:
                file = None
            self.names[path] = INCLUDE.findall(file.text) if file else []
        return self.names[path]


class Projects:
    """The projects seen so far. One is read again when a file of it has changed."""

    def __init__(self) -> None:
        self._known: dict[Path, Project | None] = {}  # none for a `pyproject.toml` that has no table of ours
        self._stamps: dict[Path, int | None] = {}
        self.default = Project()

    def around(self, file: str) -> Project:
        """The nearest, from the file's folder up. Raises `ProjectError`."""
        for folder in Path(file).parents:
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
            except (OSError, ValueError, ProjectError) as error:
                raise ProjectError(f"{path}: {error}") from None
            self._stamps[path] = changed
        return self._known[path]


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


def _checked(table: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {key: [] for key in LISTS}
    for key, value in table.items():
        if key in LISTS:
            value = value if isinstance(value, list) else [value]
            fits, wanted = all(isinstance(each, str) for each in value), "a string or a list of strings"
        elif key in TEXTS:
            fits, wanted = isinstance(value, str), "a string"
        elif key == "spec":
            fits = isinstance(value, dict) and all(isinstance(each, int | float) for each in value.values())
            wanted = "a table of numbers"
        else:
            raise ProjectError(f"there is no setting `{key}`; the settings are {', '.join([*LISTS, *TEXTS])} and spec")
        if not fits:
            raise ProjectError(f"`{key}` must be {wanted}")
        settings[key] = value
    return settings
