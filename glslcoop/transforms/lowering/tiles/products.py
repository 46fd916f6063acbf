"""Products of tiles: see glsl/tile_products.glsl."""

from __future__ import annotations

from collections.abc import Callable

from glslcoop.ir.tree import Expr, Intrinsic
from glslcoop.transforms.lowering import matrices
from glslcoop.transforms.lowering.context import Bindings
from glslcoop.transforms.lowering.tiles.combinations import ACCUMULATOR, A, B
from glslcoop.transforms.lowering.tiles.distributions import Chunks, Distribution, Held, Tiles
from glslcoop.transforms.lowering.tiles.overlap import Overlap
from glslcoop.transforms.lowering.tiles.staging import Staging, uints


class Products:
    """`value` gives a matrix of the original, held as it is asked for."""

    def __init__(self, staging: Staging, value: Callable[[Expr, Distribution], Expr]) -> None:
        self.staging = staging
        self.cx = staging.cx
        self.plan = staging.plan
        self.value = value
        self.overlap = Overlap(self.cx.original, self.plan)
        if not self.cx.target.is_cpu:  # which has no latency to hide, and would only take longer to compile
            self.overlap.search(self.cx.original)

    def multiply_add(self, node: Intrinsic) -> Held | None:
        """None if the device has no tiles for it."""
        product = self.plan.products.get(node)
        if product is None:
            return None
        arguments = [self._factor(node, A), self._factor(node, B), self.value(node.operands[ACCUMULATOR], product.c)]
        names = self._names(node)
        template = "multiplyTiles" if product.c.shape.team.in_subgroup else "multiplyBySlices"
        if node in self.overlap.deferred:
            template = "multiplyAllButLastSlice"
        elif matrices.saturates(node) and not product.saturates:
            adding = self.cx.bound(node.span, matrices.sum_names(node))
            names |= {"MULTIPLY": template, "saturatedSum": adding["saturatedSum"], "Sum": matrices.sum_type(node)}
            template = "multiplyTilesAndSaturate"
        return self.cx.call(template, node.span, names, arguments), product.c

    def end_of_loop(self, node: Intrinsic) -> Held:
        last, sum = self.overlap.endings[node], self.cx.rewriter.expr(node.operands[0])
        return self.cx.call("multiplyLastSlice", last.span, self._names(last), [sum]), self.plan.products[last].c

    def _taken_as(self, node: Intrinsic, use: int) -> Distribution:
        """A subgroup takes a factor as tiles. A workgroup stages it from however it is held, or else from blocks."""
        tiles, held = self.plan.products[node].factor(use), self.plan.held(node.operands[use])
        if tiles.shape.team.in_subgroup:
            return tiles
        if isinstance(held, Chunks) or (isinstance(held, Tiles) and _can_be_staged(held, tiles)):
            return held
        return tiles.shape.of(tiles.tile.component)

    def _factor(self, node: Intrinsic, use: int) -> Expr:
        operand, wanted = node.operands[use], self._taken_as(node, use)
        if isinstance(wanted, Tiles | Chunks):
            return self.value(operand, wanted)
        own = self.plan.shape(operand.type)
        return self.staging.recast(self.value(operand, own), own, wanted, node.span)

    def _names(self, node: Intrinsic) -> Bindings:
        staging, product, span = self.staging, self.plan.products[node], node.span
        team = product.c.shape.team
        names = staging.names(product.c, span)
        names["FLAGS"] = ", gl_MatrixOperandsSaturatingAccumulation" if product.saturates else ""
        names["isStaged"] = self.overlap.is_staged
        names |= {"A_Matrix": staging.holder(self._taken_as(node, A))}
        names |= {"B_Matrix": staging.holder(self._taken_as(node, B))}
        if team.in_subgroup:
            return names | uints(STEPS=product.a.width)
        start = 0
        for letter, use in ("A", A), ("B", B):
            held, tiles = self._taken_as(node, use), product.factor(use)
            panels = held.panels if isinstance(held, Chunks) else product.panels(use, False)
            loading = staging.names(tiles, span) | staging.panel_names(panels, team, start)
            names[f"put{letter}"] = staging.mover("put", held, panels, span, start)
            names[f"tileOf{letter}"] = self.cx.bound(span, loading)["stagedTile"]
            names[f"{letter}_Tile"] = staging.tile_type(tiles.tile)
            start += panels.bytes
        return names | uints(SLICES=panels.count, STEPS=product.depth // product.a.tile.columns)


def _can_be_staged(held: Tiles, factor: Tiles) -> bool:
    """Whether a workgroup's factor can go from its own tiles straight to the panels of a product."""
    if held.is_padded or held.is_wide or factor.is_wide:
        return False
    if factor.tile.use == A:
        return factor.tile.rows % held.tile.rows == 0
    return factor.tile.columns % held.tile.columns == 0
