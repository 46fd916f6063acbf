"""Spares a shader the work that earlier ones did.

Variants of a shader spell most of their declarations alike, and use few of the functions and structs in their headers.
Each step therefore looks its work up in `base/memo.py`:

- the same characters give the same tokens (`syntax/chunks.py`);
- under the same macros, those expand to the same tokens (`syntax/runs.py`), as does a whole header (`headers.py`);
- the same tokens give the same syntax tree (`syntax/declarations.py`);
- an array of constants has the same elements in the same *setting*;
- a function or struct that nothing names is left out, if it was checked in the same setting without a report.

A setting is all that could change those results: the options, the directives and defaults before the declaration, and
the settings of whatever declares the names that it mentions.

Shared tokens have no positions, so this way can only make modules without lines, and only in silence. At the first
report of any kind, `passes` starts again the plain way. Diagnostics never come from here.
"""

# acyclic
from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.memo import MEMO
from glslcoop.base.options import Options
from glslcoop.base.source import SourceFile, Span
from glslcoop.checker.unit import check_unit
from glslcoop.diagnostics.reporter import Reporter
from glslcoop.ir.tree import Program, Static
from glslcoop.syntax import nodes
from glslcoop.syntax.declarations import Declaration, declarator_of
from glslcoop.syntax.preprocessed import Preprocessed

_BYTES_PER_SETTING: Final = 400
_BYTES_PER_ELEMENT: Final = 300
_LAST_REPORTED: Final = object()  # the key of the name of the last file, if that had a report


class Setting:
    """Interned, so that it is the same object for the same declaration in the same surroundings."""

    def __init__(self) -> None:
        self.is_clean = False  # checking the declaration gave no report, and left no trace in the rest of the program
        self.table: list[Static] = []  # its elements, if it is an array of constant numbers


def _setting(key: tuple[object, ...]) -> Setting:
    setting = MEMO.get(key)
    if not isinstance(setting, Setting):
        setting = Setting()
        MEMO.put(key, setting, _BYTES_PER_SETTING + 8 * len(key))
    return setting


class Plan:
    """Which of a shader's declarations must be checked."""

    def __init__(self, source: Preprocessed, found: list[Declaration], options: Options, reporter: Reporter) -> None:
        self.options = options
        self.reporter = reporter
        self.source = source
        self.found = found
        self.phrases = [declaration.phrase for declaration in found]
        self.declarers: dict[str, list[int]] = {}
        self.kept = [False] * len(found)
        self.settings: dict[int, Setting] = {}  # of the tables, and of what is not needed but not yet known to be clean
        for index, phrase in enumerate(self.phrases):
            for name in phrase.names:
                self.declarers.setdefault(name, []).append(index)
        needed = [index for index, phrase in enumerate(self.phrases) if not phrase.is_optional]
        self._keep(needed + self.declarers.get(options.source_entry_point, []) + self.declarers.get("main", []))
        wanted = [index for index, phrase in enumerate(self.phrases) if phrase.is_table or not self.kept[index]]
        if wanted:
            self._find_settings(_setting((source.version, source.es, *options.bearing_on_checks())), wanted[-1])

    def _keep(self, pending: list[int]) -> None:
        """These, and whatever declares a name that a kept one mentions."""
        while pending:
            index = pending.pop()
            if not self.kept[index]:
                self.kept[index] = True
                for name in self.phrases[index].mentions:
                    declarers = self.declarers.get(name)
                    if declarers is not None:
                        pending += declarers

    def _find_settings(self, surroundings: Setting, last: int) -> None:
        latest: dict[str, Setting] = {}  # of each name. A declaration mentions its own names, so these form chains.
        for index in range(last + 1):
            phrase = self.phrases[index]
            key: list[object] = [phrase, surroundings]
            for name in phrase.mentions:
                setting = latest.get(name)
                if setting is not None:
                    key.append(setting)
            # What calls a prototype depends on a body that comes later, so its setting is never the same again.
            setting = Setting() if phrase.is_prototype else _setting(tuple(key))
            for name in phrase.names:
                latest[name] = setting
            if not phrase.names:
                surroundings = setting
            if phrase.is_table or not (self.kept[index] or setting.is_clean):
                self.settings[index] = setting

    def check(self) -> Program | None:
        """Nothing after any report."""
        source, options, reporter = self.source, self.options, self.reporter
        # Not before now: in a build, the jobs that were planned together with this one may have found some clean.
        self._keep([index for index, setting in self.settings.items() if not setting.is_clean])
        items: list[nodes.Stmt] = []
        watched: list[tuple[nodes.Stmt, Setting]] = []
        tables: dict[Span, list[Static]] = {}
        for index, declaration in enumerate(self.found):
            if self.kept[index]:
                items += declaration.items(source)
                setting = self.settings.get(index)
                if setting is not None:
                    watched.append((items[-1], setting))
                    tables[declarator_of(items[-1]) or items[-1]] = setting.table
        program = check_unit(nodes.Unit(source.start, source.version, source.es, items), options, reporter, tables)
        if reporter.reports:
            return None
        for item, setting in watched:
            if not setting.is_clean and item not in program.influential:
                setting.table = tables[declarator_of(item) or item]
                setting.is_clean = True
                MEMO.charge(len(setting.table) * _BYTES_PER_ELEMENT)
        return program


def is_promising(file: SourceFile) -> bool:
    """Not in a process that may compile just once, and not after a report, which the next variant is apt to share."""
    last = MEMO.get(_LAST_REPORTED)
    return last is not None and last != file.name


def note_outcome(file: SourceFile, reported: bool) -> None:
    MEMO.put(_LAST_REPORTED, file.name if reported else False, 0)
