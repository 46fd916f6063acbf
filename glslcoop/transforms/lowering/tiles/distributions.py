"""The ways in which the invocations hold a matrix, besides the blocks of `shapes`. All sizes here are plain numbers."""

from __future__ import annotations

from glslcoop.base.hints import TypeAlias
from glslcoop.base.records import Record
from glslcoop.ir.tree import Expr
from glslcoop.ir.types import Type
from glslcoop.spec.layout import round_up
from glslcoop.transforms.lowering.tiles.combinations import ACCUMULATOR, Tile

CHUNK = 16  # bytes: the widest load there is


def share(total: int, parts: int) -> int:
    return round_up(total, parts) // parts


def per_chunk(component: Type) -> int:
    return CHUNK * 8 // component.bits


class Team(Record):
    """The subgroups that hold a matrix between them, as a grid. At subgroup scope there is one."""

    in_subgroup: bool
    down: int
    across: int
    lanes: int  # in all


class Shape(Record):
    """A matrix without its use. As a distribution, it stands for the blocks of ordinary code."""

    component: Type
    rows: int
    columns: int
    team: Team

    def of(self, component: Type) -> Shape:
        return self.replace(component=component)


class Tiles(Record):
    """The subgroups take turns along both axes, so each holds `height` by `width` tiles that lie apart.

    The tile's component may be wider than the matrix's. Where tiles reach past the edge of the matrix, those of an
    operand have zeros, and those of an accumulator anything.
    """

    shape: Shape
    tile: Tile

    @property
    def counts(self) -> tuple[int, int]:
        """Of the tiles that cover the matrix, down and across."""
        return share(self.shape.rows, self.tile.rows), share(self.shape.columns, self.tile.columns)

    @property
    def height(self) -> int:
        return share(self.counts[0], self.shape.team.down)

    @property
    def width(self) -> int:
        return share(self.counts[1], self.shape.team.across)

    @property
    def is_wide(self) -> bool:
        return self.tile.component is not self.shape.component

    @property
    def is_padded(self) -> bool:
        return bool(self.shape.rows % self.tile.rows or self.shape.columns % self.tile.columns)

    @property
    def has_zero_padding(self) -> bool:
        return self.is_padded and self.tile.use != ACCUMULATOR

    @property
    def has_any_padding(self) -> bool:
        return self.is_padded and self.tile.use == ACCUMULATOR


class Panels(Record):
    """A matrix cut into equal rectangles, which pass through shared memory one at a time.

    A line is what lies together there: a row, or a column if `by_columns`. Past the matrix, panels hold zeros.
    """

    size: int  # of an element, in bytes
    by_columns: bool
    lines: int
    length: int  # of a line, in elements; whole chunks
    counts: tuple[int, int]  # of panels, across the lines and along them
    has_gaps: bool = True  # between lines, which put neighbours into different banks

    @property
    def count(self) -> int:
        return self.counts[0] * self.counts[1]

    @property
    def line_chunks(self) -> int:
        return self.length * self.size // CHUNK

    @property
    def stride(self) -> int:
        """In chunks."""
        return self.line_chunks | 1 if self.has_gaps else self.line_chunks

    @property
    def bytes(self) -> int:
        return self.lines * self.stride * CHUNK

    @property
    def extent(self) -> tuple[int, int]:
        """The rows and columns of all together."""
        return oriented((self.lines * self.counts[0], self.length * self.counts[1]), self.by_columns)


def oriented(pair: tuple[int, int], by_columns: bool) -> tuple[int, int]:
    """From rows and columns to lines and their length, or back."""
    return (pair[1], pair[0]) if by_columns else pair


def cut(shape: Shape, rows: int, columns: int, by_columns: bool, has_gaps: bool = True) -> Panels:
    """Into panels of this size."""
    counts = oriented((share(shape.rows, rows), share(shape.columns, columns)), by_columns)
    return Panels(shape.component.bits // 8, by_columns, *oriented((rows, columns), by_columns), counts, has_gaps)


class Chunks(Record):
    """The invocations take turns over the chunks of each panel, so that neighbours move neighbouring memory."""

    shape: Shape
    panels: Panels

    @property
    def per_panel(self) -> int:
        return share(self.panels.lines * self.panels.line_chunks, self.shape.team.lanes)


Distribution: TypeAlias = Shape | Tiles | Chunks
Held: TypeAlias = tuple[Expr, Distribution]  # a value of the new tree, and how it is held


def shape_of(distribution: Distribution) -> Shape:
    return distribution if isinstance(distribution, Shape) else distribution.shape
