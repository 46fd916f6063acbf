"""The aligned text of `reflect` and `devices`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from glslcoop.devices.profile import DeviceProfile
from glslcoop.diagnostics.rendering import printable
from glslcoop.spirv.reflection import Reflection

Row = Sequence[object]


def section(title: str, rows: Iterable[Row], header: Row = ()) -> list[str]:
    """The rows in aligned columns under a title, or nothing if there are none."""
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    if len(cells) == 1:
        return []
    cells = cells if header else cells[1:]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [printable(title), *(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in cells), ""]


def listed(title: str, items: Iterable[object]) -> list[str]:
    return section(title, [[item] for item in items])


def combination_sections(owner: Reflection | DeviceProfile) -> list[str]:
    return [
        *section("matrix multiply-adds (M×N×K)", [(c.shape, c.signature) for c in owner.matrix_combinations]),
        *section("NV matrix multiply-adds (M×N×K)", [(c.shape, c.signature) for c in owner.nv_matrix_combinations]),
        *listed("matrix-vector products", owner.vector_combinations),
    ]
