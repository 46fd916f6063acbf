"""Which shader includes a header. A header has no stage and no defines of its own, so it is seen through that one."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice

from glslcoop.arguments.values import stage_of
from glslcoop.base.options import Options
from glslcoop.builtins.registry import EXTENSION_NAMES
from glslcoop.diagnostics.reporter import Abort, Reporter
from glslcoop.jobs.project import Project, Variant
from glslcoop.syntax.files import FileCache
from glslcoop.syntax.preprocessor import preprocess

VERSION = re.compile(r"^\ufeff?[ \t]*#[ \t]*version\b", re.MULTILINE)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+)', re.MULTILINE)
MOST_TRIED = 100  # variants that are preprocessed
MOST_FOLDERS = 500  # that are searched for shaders


def find_includer(
    project: Project, header: str, unsaved: dict[str, str], adapt: Callable[[Options], Options] = lambda given: given
) -> Variant | None:
    """`header` is a real path, and `unsaved` has an editor's texts by theirs. `adapt` adds to a variant's options."""
    search = _Search(header, unsaved, adapt)
    shaders = [shader for shader, variants in project.variants.items() if search.may_include(variants[0], shader)]
    jobs = sorted([variant for shader in shaders for variant in project.variants[shader]], key=project.preference)
    plain = project.plain_variant(header)
    others = (shader for shader in _neighbours(project, header, unsaved) if shader not in project.variants)
    loose = (project.plain_variant(shader) for shader in others if search.may_include(plain, shader))
    return next(filter(search.includes, chain(_spread(jobs), islice(loose, MOST_TRIED))), None)


def shaders_under(root: str, most_folders: int | None = None) -> list[str]:
    """The files with the suffix of a stage. Hidden folders are passed over."""
    shaders = []
    for folder, folders, names in islice(os.walk(root), most_folders):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        shaders += [os.path.normpath(os.path.join(folder, name)) for name in names if stage_of(name)]
    return sorted(shaders)


def _neighbours(project: Project, header: str, unsaved: dict[str, str]) -> Iterator[str]:
    """The open shaders, those under the header's folder, and then those under the folder above or the project's."""
    yield from filter(stage_of, unsaved)
    folder = os.path.dirname(header)
    for root in filter(None, [folder, os.path.dirname(folder), project.folder]):
        yield from map(os.path.realpath, shaders_under(root, MOST_FOLDERS))


def _spread(variants: list[Variant]) -> list[Variant]:
    """The first few, and then some from all over the list, since neighbours tend to have the same includes."""
    half = MOST_TRIED // 2
    return [*variants[:half], *islice(variants, half, None, len(variants) // half + 1)]


class _Search:
    def __init__(self, header: str, unsaved: dict[str, str], adapt: Callable[[Options], Options]) -> None:
        self.header = header
        self.adapt = adapt
        self.files = FileCache()
        self.files.unsaved = unsaved
        self.names: dict[str, list[str]] = {}
        self.folders: dict[Variant, list[str]] = {}

    def includes(self, variant: Variant) -> bool:
        path, options = variant.parse()
        options.stage = options.stage or "compute"
        reporter = Reporter()
        with suppress(OSError, Abort):
            if file := self.files.find(path):
                preprocess(file, self.adapt(options), EXTENSION_NAMES, self.files, reporter)
        return any(os.path.realpath(file.name) == self.header for file in reporter.sources.included_at)

    def may_include(self, variant: Variant, shader: str) -> bool:
        """A quick look at `#include` lines, whatever the `#if`s say, with the variant's folders for includes."""
        if variant not in self.folders:
            self.folders[variant] = self.adapt(variant.parse()[1]).include_dirs
        seen, waiting = {shader}, [shader]
        while waiting:
            parent = waiting.pop()
            for name in self._names_in(parent):
                folders = [os.path.dirname(parent), *self.folders[variant]]
                paths = {os.path.realpath(os.path.join(folder, name)) for folder in folders}
                waiting += paths - seen
                seen |= paths
        return self.header in seen and self.header != shader

    def _names_in(self, path: str) -> list[str]:
        if path not in self.names:
            try:
                file = self.files.find(path)  # only a regular file: reading a pipe would wait for ever
            except OSError:
                file = None
            self.names[path] = INCLUDE.findall(file.text) if file else []
        return self.names[path]
