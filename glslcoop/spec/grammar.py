"""Look-ups in the SPIR-V grammar. A row is parsed when it is first asked for, which keeps start-up short."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_0
from glslcoop.spec.tables import TABLES


class Entry:
    """An instruction (of kind `Op`, named without that prefix), an extended instruction or an enumerant."""

    def __init__(self, row: str) -> None:
        names, value, operands, capabilities, extensions, version = row.split("|")
        self.names = names.split()  # the canonical name, then its aliases
        self.name = self.names[0]
        self.value = int(value)
        self.operands = operands.split()  # kinds, each perhaps ending in `?` or `*`
        self.capabilities = capabilities.split()  # any one of them enables the entry
        self.extensions = extensions.split()
        self.version = SPIRV_1_0 | (int(version[2]) << 8) if version else 0  # 0: in no core version


_BY_NAME: Final[dict[str, dict[str, Entry]]] = {kind: {} for kind in TABLES}
_BY_VALUE: Final[dict[tuple[str, int], Entry]] = {}


def _row_around(table: str, position: int) -> Entry:
    return Entry(table[table.rfind("\n", 0, position + 1) + 1 : table.find("\n", position + 1)])


def by_value(kind: str, value: int) -> Entry | None:
    entry = _BY_VALUE.get((kind, value))
    if entry is None:
        position = TABLES[kind].find(f"|{value}|")
        if position >= 0:
            entry = _BY_VALUE[kind, value] = _row_around(TABLES[kind], position)
    return entry


def by_name(kind: str, name: str) -> Entry:
    """The entry with this name or alias; `KeyError` if there is none."""
    entry = _BY_NAME[kind].get(name)
    if entry is not None:
        return entry
    table = TABLES[kind]
    for pattern in (f"\n{name}|", f"\n{name} ", f" {name}|", f" {name} "):
        position = table.find(pattern)
        while position >= 0:
            entry = _row_around(table, position)
            if name in entry.names:
                _BY_NAME[kind][name] = entry
                return entry
            position = table.find(pattern, position + 1)
    raise KeyError(f"{kind} {name}")
