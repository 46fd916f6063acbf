"""The types and template names of each distribution, and the way from one to another through shared memory."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.builtins.extensions.cooperative_matrix import COOPMAT
from glslcoop.ir.tree import SUBGROUP, WORKGROUP, Expr, Function
from glslcoop.ir.types import UINT, Struct, Type
from glslcoop.spec.layout import round_up
from glslcoop.transforms.lowering import matrices
from glslcoop.transforms.lowering.context import Bindings, LoweringContext
from glslcoop.transforms.lowering.tiles.combinations import ACCUMULATOR, Tile
from glslcoop.transforms.lowering.tiles.distributions import (
    CHUNK,
    Chunks,
    Distribution,
    Panels,
    Shape,
    Team,
    Tiles,
    cut,
    oriented,
    per_chunk,
    shape_of,
    share,
)
from glslcoop.transforms.lowering.tiles.plan import Plan

_KINDS = {Shape: "Blocks", Tiles: "Tiles", Chunks: "Chunks"}  # as in the templates `putTiles`, `getTiles`...


def uints(**values: int) -> Bindings:
    return {name: f"{value}u" for name, value in values.items()}


def flags(**values: bool) -> Bindings:
    return {name: "true" if value else "false" for name, value in values.items()}


class Staging:
    def __init__(self, cx: LoweringContext, plan: Plan) -> None:
        self.cx = cx
        self.plan = plan
        tiles = [each.tile for each in plan.tiles.values() if each]
        tiles += [each.tile for product in plan.products.values() for each in (product.a, product.b)]
        shortest = min(min(tile.rows, tile.columns) * tile.component.bits // 8 for tile in tiles)
        self.unit = min(shortest, CHUNK)  # the bytes of an element of the shared array; each tile starts at one

    # Types

    def _matrix_type(self, component: Type, *arguments: int) -> Type:
        build = self.cx.build
        return build.generic(COOPMAT, component, [build.literal_size(each) for each in arguments])

    def tile_type(self, tile: Tile) -> Type:
        return self._matrix_type(tile.component, SUBGROUP, tile.rows, tile.columns, tile.use)

    def block_type(self, shape: Shape) -> Type:
        """A type that ordinary code takes as it does the shader's own."""
        scope = SUBGROUP if shape.team.in_subgroup else WORKGROUP
        return self._matrix_type(shape.component, scope, shape.rows, shape.columns, ACCUMULATOR)

    def holder(self, held: Distribution) -> Struct:
        shapes = self.cx.shapes
        if isinstance(held, Tiles):
            return shapes.holder(self.tile_type(held.tile), shapes.sizes.of(held.height * held.width))
        if isinstance(held, Chunks):
            return shapes.holder(UINT.shapes[4], shapes.sizes.of(held.panels.count * held.per_panel))
        return shapes.blocks(self.block_type(held)).holder

    # Names

    def names(self, held: Distribution, span: Span) -> Bindings:
        """See glsl/tiles.glsl and glsl/chunks.glsl. T is the type in which the elements are held."""
        cx, shape = self.cx, shape_of(held)
        team = shape.team
        names: Bindings = {
            **cx.number(held.tile.component if isinstance(held, Tiles) else shape.component, span),
            **cx.scope_names(team.in_subgroup),
            **uints(ROWS=shape.rows, COLUMNS=shape.columns, LANES=team.lanes),
            "COVERED": f"uvec2({shape.rows}u, {shape.columns}u)",
            "Matrix": self.holder(held),
        }
        if isinstance(held, Shape):
            return names | matrices.names_of(cx, self.block_type(held))
        if isinstance(held, Chunks):
            slots = held.panels.count * held.per_panel
            is_even = held.panels.lines * held.panels.line_chunks % team.lanes == 0
            return names | {
                **uints(PER_PANEL=held.per_panel, SLOTS=slots),
                **flags(EVEN=is_even, EXACT=is_even and held.panels.extent == (shape.rows, shape.columns)),
                "UNROLL": cx.unrolled(slots * 4),
            }
        tile, (down, across) = held.tile, held.counts
        slots = held.height * held.width
        return names | {
            **uints(TILE_ROWS=tile.rows, TILE_COLUMNS=tile.columns, DOWN=team.down, ACROSS=team.across),
            **uints(HEIGHT=held.height, WIDTH=held.width, SLOTS=slots),
            **flags(EXACT=slots * team.down * team.across == down * across),
            "Tile": self.tile_type(tile),
            "Component": shape.component,
            "TILES": f"uvec2({down}u, {across}u)",
            "COVERED": f"uvec2({down * tile.rows}u, {across * tile.columns}u)",
            "MEMBER": "0u" if team.in_subgroup else "gl_SubgroupID",
            "UNROLL": cx.unrolled(slots * tile.rows * tile.columns // (2 * cx.target.subgroup_size)),
        }

    def panel_names(self, panels: Panels, team: Team, start: int = 0) -> Bindings:
        """See glsl/panels.glsl. The panel lies `start` bytes into the team's shared memory."""
        shapes, word = self.cx.shapes, UINT.shapes[self.unit // 4]
        count = shapes.sizes.of((start + panels.bytes) // self.unit)
        rows, columns = panels.extent
        return {
            **uints(
                LINES=panels.lines, LENGTH=panels.length, LINE_CHUNKS=panels.line_chunks, EACH=CHUNK // panels.size
            ),
            **uints(PANELS=panels.count, PANELS_ALONG=panels.counts[1], START=start // CHUNK, STRIDE=panels.stride),
            **flags(BY_COLUMNS=panels.by_columns),
            "STAGED_SIZE": self.unit,
            "ORDER": f"gl_CooperativeMatrixLayout{'Column' if panels.by_columns else 'Row'}Major",
            "ALL_PANELS": f"uvec2({rows}u, {columns}u)",
            "STAGED": "staged[gl_SubgroupID]" if team.in_subgroup else "staged",
            "staged": lambda: shapes.scratch(word, count, per_subgroup=team.in_subgroup),
        }

    def mover(self, verb: str, held: Distribution, panels: Panels, span: Span, start: int = 0) -> Function:
        """The template that does `put` or `get` one panel."""
        names = self.names(held, span) | self.panel_names(panels, shape_of(held).team, start)
        if isinstance(held, Shape):
            names["UNROLL"] = self.cx.unrolled(self.cx.shapes.blocks(self.block_type(held)).usual_slots * panels.count)
        return self.cx.bound(span, names)[verb + _KINDS[type(held)]]

    # Conversions

    def panels_for(self, shape: Shape, tiles: list[Tile], by_columns: bool = False) -> Panels:
        """The largest that there is room for, with whole chunks and whole tiles of these sizes."""
        sides = max(tile.rows for tile in tiles), max(tile.columns for tile in tiles)
        least_lines, least_length = oriented(sides, by_columns)
        least_length = max(least_length, per_chunk(shape.component))
        lines, length = oriented((shape.rows, shape.columns), by_columns)
        lines, length = round_up(lines, least_lines), round_up(length, least_length)
        # Lines stay long, for the sake of memory, but a panel should have a tile for each subgroup.
        enough_lines = least_lines * oriented((shape.team.down, shape.team.across), by_columns)[0]
        while True:
            panels = cut(shape, *oriented((lines, length), by_columns), by_columns)
            if panels.bytes <= self.plan.room_for(shape.team):
                return panels
            if lines > enough_lines or (length == least_length and lines > least_lines):
                lines = round_up(share(lines, 2), least_lines)
            elif length > least_length:
                length = round_up(share(length, 2), least_length)
            else:
                return panels.replace(has_gaps=False)

    def converted(self, value: Expr, source: Distribution, target: Distribution, span: Span) -> Expr:
        """`value`, which is held as `source`, held as `target`."""
        if source == target:
            return value
        if isinstance(source, Tiles) and isinstance(target, Tiles) and not passes_directly(source, target):
            return self.converted(self.converted(value, source, source.shape, span), source.shape, target, span)
        # Blocks go into and come out of wide tiles with the tiles' components.
        if isinstance(source, Shape) and isinstance(target, Tiles):
            wide = source.of(target.tile.component)
            return self.restaged(self.recast(value, source, wide, span), wide, target, span)
        if isinstance(source, Tiles) and isinstance(target, Shape):
            wide = target.of(source.tile.component)
            return self.recast(self.restaged(value, source, wide, span), wide, target, span)
        return self.restaged(value, source, target, span)

    def recast(self, value: Expr, source: Shape, target: Shape, span: Span) -> Expr:
        """Blocks with other components."""
        if source == target:
            return value
        names = self.names(source, span) | {"R_Matrix": self.holder(target), "R": target.component}
        return self.cx.call("convertedBlocks", span, names, [value])

    def restaged(
        self, value: Expr, source: Distribution, target: Distribution, span: Span, transposes: bool = False
    ) -> Expr:
        chunks = [each.panels for each in (source, target) if isinstance(each, Chunks)]
        tiles = [source.tile] if isinstance(source, Tiles) else []
        if isinstance(target, Tiles):
            tile = target.tile
            tiles.append(tile.replace(rows=tile.columns, columns=tile.rows) if transposes else tile)
        panels = chunks[0] if chunks else self.panels_for(shape_of(source).of(tiles[0].component), tiles)
        names: Bindings = {
            **self.cx.scope_names(shape_of(source).team.in_subgroup),
            **uints(PANELS=panels.count),
            "Source": self.holder(source),
            "Target": self.holder(target),
            "UNROLL": self.cx.unrolled(panels.count),
            "put": self.mover("put", source, panels, span),
            "get": self.mover("get", target, panels.replace(by_columns=panels.by_columns != transposes), span),
        }
        return self.cx.call("restaged", span, names, [value])


def passes_directly(source: Tiles, target: Tiles) -> bool:
    """Otherwise blocks must come between, to convert the components or to leave the padding behind."""
    is_exact = source.tile.component is target.tile.component and source.is_wide == target.is_wide
    return is_exact and not (source.has_any_padding and target.has_zero_padding)
