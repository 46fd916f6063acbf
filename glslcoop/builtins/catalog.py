"""The look-up of extensions and built-in names. The module that defines one is imported when it is first needed.

`index.py` says which module that is, so that no answer depends on what earlier shaders happened to load.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.builtins import index
from glslcoop.builtins.extension import Extension
from glslcoop.builtins.signatures import Overload, Row, best_overload
from glslcoop.ir.builder import Builder
from glslcoop.ir.types import HAS_LONG_VECTOR, Family, Opaque, Tensor, Type, is_numeric

_MOST_REMEMBERED_ARGUMENTS: Final = 4


def _owners(table: dict[str, str]) -> dict[str, str]:
    """For each name in the table, the keys that list it."""
    owners: dict[str, str] = {}
    for owner, names in table.items():
        for name in names.split():
            owners[name] = f"{owners[name]} {owner}" if name in owners else owner
    return owners


# From a name to the modules that define it.
EXTENSIONS: Final = _owners(index.EXTENSIONS)
FUNCTIONS: Final = _owners(index.FUNCTIONS)
# From a name to its extension, which is "" for the core language.
FAMILIES: Final = _owners(index.FAMILIES)
VALUES: Final = _owners(index.VALUES)


_EXTENSIONS: Final[dict[str, Extension]] = {}


def extension_named(name: str) -> Extension:
    """The name "" gives the constants of the core language."""
    if name not in _EXTENSIONS:
        for extension in index.extensions_in(EXTENSIONS[name] if name else "core"):
            if extension.name or not name:
                _EXTENSIONS.setdefault(extension.name, extension)
    return _EXTENSIONS[name]


def family_named(name: str) -> Family:
    return [family for family in extension_named(FAMILIES[name]).families if family.name == name][0]


def _outlives_compilation(type: Type) -> bool:
    return is_numeric(type) or (isinstance(type, Opaque) and not isinstance(type, Tensor))


class Builtin:
    """All the rows of one name. They are parsed on first use, and the choices among them are remembered."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.modules = FUNCTIONS[name].split()
        self._rows: dict[tuple[str, str], list[Row]] = {}  # by module, and by the opaque type that they are for
        self._choices: dict[tuple[Type, ...], Overload] = {}

    def rows(self, types: list[Type]) -> list[Row]:
        return [row for module in self.modules for row in self._rows_in(module, types)]

    def is_core(self) -> bool:
        return any(not row.extensions[0] for row in self.rows([]))

    def choose(self, build: Builder, types: list[Type]) -> Overload | None:
        if len(types) > _MOST_REMEMBERED_ARGUMENTS or not all(_outlives_compilation(type) for type in types):
            return self._best(build, types)
        key = tuple(types)
        best = self._choices.get(key) or self._best(build, types)
        if best is not None and not best.result.contents & HAS_LONG_VECTOR:
            self._choices[key] = best
        return best

    def _best(self, build: Builder, types: list[Type]) -> Overload | None:
        best: Overload | None = None
        for module in self.modules:
            best = best_overload(build, self._rows_in(module, types), types, best)
            if best is not None and best.cost == 0:
                break
        return best

    def _rows_in(self, module: str, types: list[Type]) -> list[Row]:
        first = types[0] if types else None
        opaque = first if isinstance(first, Opaque) and not isinstance(first, Tensor) else None
        key = (module, "" if opaque is None else opaque.name)
        if key not in self._rows:
            self._rows[key] = [
                Row(text, extension)
                for extension in index.extensions_in(module)
                for text in extension.rows_named(self.name, opaque)
            ]
        return self._rows[key]


_BUILTINS: Final[dict[str, Builtin]] = {}


def builtin_named(name: str) -> Builtin | None:
    builtin = _BUILTINS.get(name)
    if builtin is None and name in FUNCTIONS:
        builtin = _BUILTINS[name] = Builtin(name)
    return builtin
