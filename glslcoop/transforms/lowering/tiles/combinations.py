"""Which of the device's multiply-adds serves a product, and which of its tiles can hold a matrix."""

from __future__ import annotations

from glslcoop.base.records import Record
from glslcoop.ir import types
from glslcoop.ir.types import BFLOAT16, E4M3, E5M2, FLOAT, HALF, SIGNED, UNSIGNED, Type
from glslcoop.spec.layout import round_up
from glslcoop.transforms.lowering.target import TileProduct

A, B, ACCUMULATOR = range(3)  # the uses, numbered as in SPIR-V and as the operands of a product
_SHORTEST_LINE = 8  # bytes; shared memory is not addressed more finely
_COMPONENTS = {
    **{f"s{bits}": types.SIGNED_TYPES[bits] for bits in (8, 16, 32)},
    **{f"u{bits}": types.UNSIGNED_TYPES[bits] for bits in (8, 16, 32)},
    **{"f16": HALF, "f32": FLOAT, "bf16": BFLOAT16, "e4m3": E4M3, "e5m2": E5M2},
}
_WIDER_FLOATS = {E4M3: (HALF, BFLOAT16, FLOAT), E5M2: (HALF, BFLOAT16, FLOAT), HALF: (FLOAT,), BFLOAT16: (FLOAT,)}


class Tile(Record):
    """A KHR matrix type that the device has."""

    component: Type
    rows: int
    columns: int
    use: int

    def holds(self, component: Type) -> bool:
        """Whether no value of `component` is lost in it."""
        own = self.component
        if own is component or own in _WIDER_FLOATS.get(component, ()):
            return True
        if not (own.is_integer() and component.is_integer()):
            return False
        if self.use == ACCUMULATOR:  # its sums wrap, so only their low bits count
            return own.bits >= component.bits
        return own.bits > component.bits and (own.kind == SIGNED or component.kind == UNSIGNED)

    def covering(self, rows: int, columns: int) -> int:
        """The elements of a grid of them that covers such a matrix."""
        return round_up(rows, self.rows) * round_up(columns, self.columns)


class Combination(Record):
    tiles: tuple[Tile, Tile, Tile]  # by use
    saturates: bool


def usable(products: list[TileProduct]) -> list[Combination]:
    found = []
    for each in products:
        if all(name in _COMPONENTS for name in each.components):
            a, b, c = (_COMPONENTS[name] for name in each.components)
            tiles = (
                Tile(a, each.m, each.k, A),
                Tile(b, each.k, each.n, B),
                Tile(c, each.m, each.n, ACCUMULATOR),
            )
            sides = [(side, tile.component.bits // 8) for tile in tiles for side in (tile.rows, tile.columns)]
            if all(side.bit_count() == 1 and side * size >= _SHORTEST_LINE for side, size in sides):
                found.append(Combination(tiles, each.saturating))
    return found
