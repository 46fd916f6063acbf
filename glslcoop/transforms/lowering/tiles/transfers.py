"""Loads and stores of tiles and of chunks."""

from __future__ import annotations

from glslcoop.ir.tree import Expr, Intrinsic
from glslcoop.ir.types import UINT, Type
from glslcoop.spec import op
from glslcoop.spec.cooperative import COLUMN_MAJOR, ROW_MAJOR
from glslcoop.transforms.lowering import matrices, tensors
from glslcoop.transforms.lowering.context import Bindings
from glslcoop.transforms.lowering.tiles.distributions import CHUNK, Chunks, Distribution, Tiles, oriented
from glslcoop.transforms.lowering.tiles.plan import lies_by_columns
from glslcoop.transforms.lowering.tiles.staging import Staging, flags, uints


class Transfer:
    """One load or store, of a tensor or not. `held` is the distribution in which it moves the matrix."""

    def __init__(self, staging: Staging, node: Intrinsic, wanted: Distribution) -> None:
        self.staging = staging
        self.cx = staging.cx
        self.node = node
        self.stores = node.opcode in matrices.STORES
        self.type = node.operands[1].type if self.stores else node.type
        self.is_tensor = node.opcode not in matrices.PLAIN_TRANSFERS
        self.by_columns = lies_by_columns(node)
        self.memory, self.at = matrices.located(self.cx, node)
        self.held = self._nearest(wanted) if isinstance(wanted, Tiles) else wanted

    def _nearest(self, tiles: Tiles) -> Distribution:
        if tiles.is_wide or matrices.is_blocked(self.node):
            return tiles.shape
        if not self.is_tensor and not tiles.is_padded and self._tile_element(tiles):
            return tiles
        if self.stores and self.memory.parts_of_cell(self.type.component) > 1:
            return tiles.shape
        return Chunks(tiles.shape, self.staging.panels_for(tiles.shape, [tiles.tile], self.by_columns))

    def _line_bytes(self, tiles: Tiles) -> int:
        return oriented((tiles.tile.rows, tiles.tile.columns), self.by_columns)[1] * self.type.bits // 8

    def _tile_element(self, tiles: Tiles) -> Type | None:
        """That of an array in which each tile starts at an element. Shared memory cannot be viewed as another."""
        line = self._line_bytes(tiles)
        if line % self.memory.unit == 0:
            return self.memory.array.type.element
        return None if self.memory.is_shared else UINT.shapes[min(line, CHUNK) // 4]

    def call(self, matrix: Expr | None) -> Expr:
        """For tiles or chunks. `matrix` is given if the transfer needs it."""
        cx, node, span = self.cx, self.node, self.node.span
        names = self.staging.names(self.held, span) | self.memory.names(self.type.component)
        names |= {"STORES": self.stores, "TAKES_MATRIX": matrix is not None, "BY_FIRST_LANE": False}
        arguments = [self.at] if matrix is None else [self.at, matrix]
        if self.is_tensor:
            more, addressing = tensors.addressing(cx, node, self.memory)
            return self._in_chunks(names | more, [*arguments, *addressing], tensors.matrix_axes(node))
        stride = cx.uint(matrices.layout_and_stride(node)[1])
        if isinstance(self.held, Tiles):
            return cx.call("transferTiles", span, names | self._tile_names(self.held), [*arguments, stride])
        names |= tensors.plain_names(cx) | uints(ELEMENT=self.memory.unit) | flags(LIES_BY_COLUMNS=self.by_columns)
        return self._in_chunks(names, [*arguments, cx.call("layoutOfTile", span, names, [stride])], (0, 1))

    def _tile_names(self, tiles: Tiles) -> Bindings:
        element = self._tile_element(tiles)
        assert element is not None
        size = element.lanes * element.bits // 8
        opcode = op.CooperativeMatrixStoreKHR if self.stores else op.CooperativeMatrixLoadKHR
        order = COLUMN_MAJOR if self.by_columns else ROW_MAJOR
        return {
            **uints(PER_ELEMENT=self.memory.unit // size, TILE_LENGTH=self._line_bytes(tiles) // size),
            **flags(BY_COLUMNS=self.by_columns),
            "moveTile": self.memory.tile_mover(opcode, self.staging.tile_type(tiles.tile), element, order),
        }

    def _in_chunks(self, names: Bindings, arguments: list[Expr], axes: tuple[int, int] | None) -> Expr:
        assert isinstance(self.held, Chunks)
        shape, panels = self.held.shape, self.held.panels
        names |= self.staging.panel_names(panels, shape.team)
        line_bytes = oriented((shape.rows, shape.columns), panels.by_columns)[1] * panels.size
        names["HAS_WINDOW"] = axes is not None and line_bytes % CHUNK == 0
        if axes is not None:
            across, along = oriented(axes, panels.by_columns)
            names |= {"ROW_AXIS": axes[0], "COLUMN_AXIS": axes[1], "LINE_AXIS": across, "CHUNK_AXIS": along}
            if self.is_tensor and names["DIMENSIONS"] == along + 1:
                names |= tensors.vector_decoding(self.cx, self.node, self.memory)
        return self.cx.call("transferChunks", self.node.span, names, arguments)
