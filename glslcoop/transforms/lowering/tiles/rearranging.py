"""Transposes and reductions of tiles. The answer None leaves one to the ordinary code."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.ir.tree import Callback, Expr, Function, Intrinsic, Word
from glslcoop.spec.layout import round_up
from glslcoop.transforms.lowering.matrices import REDUCE_ALL, REDUCE_ROWS, REDUCE_SQUARES
from glslcoop.transforms.lowering.tiles import mapping
from glslcoop.transforms.lowering.tiles.distributions import Held, Tiles, cut, oriented, per_chunk
from glslcoop.transforms.lowering.tiles.staging import Staging, passes_directly, uints


def transpose(staging: Staging, node: Intrinsic, span: Span) -> Held | None:
    """What is staged by rows is taken back by columns. Components are converted first."""
    matrix, plan = node.operands[0], staging.plan
    source, target = plan.tiles.get(matrix.type), plan.tiles.get(node.type)
    converted = source and plan.retyped(source, node.type.component)
    if source is None or converted is None or target is None or not passes_directly(converted, target):
        return None
    made: Held | None = staging.cx.rewriter.expr(matrix), source
    if matrix.type.component is not node.type.component:
        made = mapping.componentwise(staging, node, span)
    return made and (staging.restaged(*made, target, span, transposes=True), target)


def reduce(staging: Staging, node: Intrinsic, span: Span) -> Held | None:
    matrix, mask, callback = node.operands
    assert isinstance(mask, Word) and isinstance(callback, Callback)
    source, rewriter = staging.plan.tiles.get(matrix.type), staging.cx.rewriter
    if source is None or source.is_padded or mask.word == REDUCE_SQUARES:
        return None
    result = Tiles(staging.plan.shape(node.type), source.tile)
    value, combine = rewriter.expr(matrix), rewriter.function(callback.function)
    if mask.word == REDUCE_ALL:  # by rows, and then by columns
        rows = Tiles(source.shape.replace(columns=result.counts[1] * source.tile.columns), source.tile)
        value, source = _reduced(staging, (value, source), rows, False, combine, span), rows
    return _reduced(staging, (value, source), result, mask.word != REDUCE_ROWS, combine, span), result


def _reduced(
    staging: Staging, matrix: tuple[Expr, Tiles], result: Tiles, by_columns: bool, combine: Function, span: Span
) -> Expr:
    """Each subgroup first combines its tiles of a line into one. Those meet in a panel, all at once if they fit."""
    value, source = matrix
    tile, team = source.tile, source.shape.team
    tile_lines, tile_length = oriented((tile.rows, tile.columns), by_columns)
    members_across, members_along = oriented((team.down, team.across), by_columns)
    length = min(oriented(source.counts, by_columns)[1], members_along) * tile_length
    for batch in oriented((source.height, source.width), by_columns)[0], 1:
        size = batch * members_across * tile_lines, round_up(length, per_chunk(tile.component))
        panel = cut(source.shape.of(tile.component), *oriented(size, by_columns), by_columns)
        if panel.bytes <= staging.plan.room_for(team):
            break
    names = staging.names(source, span) | staging.panel_names(panel, team)
    names |= uints(BATCH=batch, COMBINED=length, R_HEIGHT=result.height, R_WIDTH=result.width)
    names |= {"R_Matrix": staging.holder(result), "combine": combine}
    return staging.cx.call("reduceTiles", span, names, [value])
