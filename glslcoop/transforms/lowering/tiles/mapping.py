"""Operations on each element of tiles. The answer None leaves one to the ordinary code."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.ir.tree import Callback, Expr, Function, Intrinsic, Operation
from glslcoop.ir.walking import expressions_within
from glslcoop.spec import op
from glslcoop.spec.layout import round_up
from glslcoop.transforms.lowering import elementwise
from glslcoop.transforms.lowering.context import Bindings, LoweringContext, small_function
from glslcoop.transforms.lowering.shapes import is_matrix
from glslcoop.transforms.lowering.tiles.distributions import Held, Shape, cut, per_chunk
from glslcoop.transforms.lowering.tiles.staging import Staging, flags

# What the templates hand to `operation` of a matrix that is their operand.
_PARTS = {"mapTiles": "{}.e[slot]", "mapElements": "Operand({}.e[slot][i])"}


def _mapped(cx: LoweringContext, template: str, names: Bindings, operands: list[Expr], span: Span) -> Expr:
    """The matrices among the operands have one type. The others are passed on as they are."""
    values = [cx.rewriter.expr(each) for each in operands]
    parameters, arguments = [], []
    for position, (operand, value) in enumerate(zip(operands, values, strict=True)):
        name = f"operand{position}"
        names[f"Type{position}"] = value.type
        parameters.append(f"Type{position} {name}")
        arguments.append(_PARTS[template].format(name) if is_matrix(operand.type) else name)
        if is_matrix(operand.type):
            names |= {"Operand": operand.type.component, "FIRST": names.get("FIRST", name)}
    names |= {"PARAMETERS": ", ".join(parameters), "ARGUMENTS": ", ".join(arguments)}
    return cx.call(template, span, names, values)


def filled(staging: Staging, node: Operation | Intrinsic, span: Span) -> Held | None:
    cx, tiles = staging.cx, staging.plan.tiles.get(node.type)
    if tiles is None or tiles.has_zero_padding:
        return None
    tile = staging.tile_type(tiles.tile)

    def fill(value: Expr) -> Expr:
        return Operation(tile, op.CompositeConstruct, [cx.build.convert(value, tile.component)])

    names = staging.names(tiles, span)
    names["operation"] = small_function("fill", span, {"value": node.type.component}, fill)
    return _mapped(cx, "mapTiles", names, node.operands[:1], span), tiles


def componentwise(staging: Staging, node: Operation | Intrinsic, span: Span) -> Held | None:
    """Arithmetic or a conversion. The result has the grid of the operands, even if the operation changes the use."""
    types = {each.type for each in node.operands if is_matrix(each.type)}
    source = staging.plan.tiles.get(types.pop())
    if source is None or source.has_zero_padding or types:
        return None
    result = staging.plan.retyped(source, node.type.component)
    if result is None:
        return None
    if not source.is_wide and not result.is_wide:
        template, given, made = "mapTiles", staging.tile_type(source.tile), staging.tile_type(result.tile)
    elif source.tile == result.tile:  # each element is rounded to its own type, before and after
        template, given, made = "mapElements", source.shape.component, node.type.component
    else:
        return None

    def apply(*operands: Expr) -> Expr:
        return elementwise.applied(node, made, [*operands], span)

    parameters = {f"x{n}": given if is_matrix(each.type) else each.type for n, each in enumerate(node.operands)}
    names = staging.names(result, span)
    names |= {"operation": small_function("operation", span, parameters, apply), "NUMBERS": False, "PLACE": ""}
    return _mapped(staging.cx, template, names, node.operands, span), result


def per_element(staging: Staging, node: Intrinsic, span: Span) -> Held | None:
    matrix, callback, *extras = node.operands
    assert isinstance(callback, Callback)
    cx, tiles = staging.cx, staging.plan.tiles.get(node.type)
    if tiles is None:
        return None
    names = staging.names(tiles, span)
    names |= {"operation": cx.rewriter.function(callback.function), "NUMBERS": False, "PLACE": "0u, 0u,"}
    if tiles.is_padded or _reads_place(callback.function):
        tile = tiles.tile
        if tile.component.bits == 8:  # too narrow to number the elements
            return None
        shape = Shape(tile.component, tile.rows, tile.columns, tiles.shape.team)
        panel = cut(shape, tile.rows, round_up(tile.columns, per_chunk(tile.component)), False, has_gaps=False)
        names |= staging.panel_names(panel, shape.team) | flags(IS_PADDED=tiles.is_padded)
        names |= {"NUMBERS": True, "PLACE": "place.x, place.y,"}
    return _mapped(cx, "mapElements", names, [matrix, *extras], span), tiles


def _reads_place(function: Function) -> bool:
    """Whether a per-element function uses its row or its column."""
    code = set(expressions_within(function.body or []))
    return any(parameter.variable in code for parameter in function.parameters[:2])
