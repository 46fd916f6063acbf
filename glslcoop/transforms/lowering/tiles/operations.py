"""The operations that have a form for tiles. The answer None leaves one to the ordinary code, on blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from glslcoop.base.source import Span
from glslcoop.ir import tree
from glslcoop.ir.builder import shared
from glslcoop.ir.tree import (
    Callback,
    Element,
    Expr,
    Function,
    Intrinsic,
    Load,
    Operation,
    Place,
    Sequence,
    Shared,
    Store,
    TypeOperand,
    Variable,
    Word,
)
from glslcoop.ir.types import UINT, VOID, Array, Struct, Type
from glslcoop.ir.walking import expressions_within
from glslcoop.spec import op
from glslcoop.spec.layout import round_up
from glslcoop.transforms.lowering import elementwise, matrices, tensors
from glslcoop.transforms.lowering.context import WORD_BYTES, Bindings, LoweringContext, small_function
from glslcoop.transforms.lowering.shapes import is_matrix
from glslcoop.transforms.lowering.target import PARTIAL_SUBGROUP_BARRIER
from glslcoop.transforms.lowering.tiles.combinations import A, B
from glslcoop.transforms.lowering.tiles.convergence import matrices_are_convergent
from glslcoop.transforms.lowering.tiles.distributions import (
    CHUNK,
    Chunks,
    Distribution,
    Shape,
    Tiles,
    cut,
    oriented,
)
from glslcoop.transforms.lowering.tiles.plan import Plan, Product
from glslcoop.transforms.lowering.tiles.products import Overlap, product_names
from glslcoop.transforms.lowering.tiles.staging import Staging, passes_directly, uints
from glslcoop.transforms.lowering.tiles.transfers import Transfer
from glslcoop.transforms.lowering.tiles.usage import LOADS, is_among

Node = Operation | Intrinsic
Held = tuple[Expr, Distribution]  # a value of the new tree, and how it is held
_CONSTRUCTORS = (op.CompositeConstruct, op.CompositeConstructReplicateEXT)


class TileOperations:
    """`ordinary` lowers an operation to code on blocks."""

    def __init__(self, cx: LoweringContext, plan: Plan, ordinary: Callable[[Node, Span], Expr | None]) -> None:
        cx.in_blocks = self.in_blocks
        cx.shapes.width_beside_tiles = max(8 * WORD_BYTES // min(type.bits for type in plan.types), 1)
        if PARTIAL_SUBGROUP_BARRIER in cx.target.quirks and plan.subgroups > 1:
            cx.subgroups_may_wait = matrices_are_convergent(cx.original)
        self.cx = cx
        self.plan = plan
        self.staging = Staging(cx, plan)
        self.overlap = Overlap(cx.original, plan)
        self.ordinary = ordinary
        self.forms: dict[int, Callable[[Intrinsic], Held | None]] = {
            op.CooperativeMatrixMulAddKHR: self._multiply_add,
            op.CooperativeMatrixMulAddNV: self._multiply_add,
            op.CooperativeMatrixPerElementOpEXT: self._per_element,
            op.CooperativeMatrixReduceEXT: self._reduce,
            op.CooperativeMatrixTransposeNV: self._transpose,
        }

    def holder(self, type: Type) -> Struct:
        return self.staging.holder(self.plan.distribution(type))

    def _tiles(self, type: Type) -> Tiles | None:
        return self.plan.tiles.get(type)

    # Values

    def _variable_distribution(self, place: Place) -> Distribution | None:
        variable = tree.root(place)
        return self.plan.operands.get(variable) if isinstance(variable, Variable) else None

    def _distribution(self, expr: Expr) -> Distribution:
        value = expr.value if isinstance(expr, Shared) else expr
        own = self._variable_distribution(value.place) if isinstance(value, Load) else None
        return own or self.plan.distribution(expr.type)

    def value(self, expr: Expr, wanted: Distribution) -> Expr:
        """A matrix of the original, held as `wanted`."""
        if isinstance(expr, Intrinsic) and is_among(expr, LOADS):
            return self._load(expr, wanted)
        return self.staging.converted(self.cx.rewriter.expr(expr), self._distribution(expr), wanted, self.cx.span)

    def in_blocks(self, expr: Expr) -> Expr:
        return self.value(expr, self.plan.shape(expr.type))

    def operation(self, node: Node, span: Span) -> Expr | None:
        if isinstance(node, Intrinsic) and node.raw is not None:
            return self.ordinary(node, span)
        if isinstance(node, Intrinsic) and node.opcode in matrices.STORES:
            return self._store(node)
        if node.opcode == op.CooperativeMatrixLengthKHR and isinstance(node.operands[0], TypeOperand):
            return self.length(node.operands[0].operand, span) or self.ordinary(node, span)
        if not is_matrix(node.type) or node.opcode == op.CompositeExtract:  # a struct holds it as it is
            return self.ordinary(node, span)
        wanted = self.plan.distribution(node.type)
        if is_among(node, LOADS):
            return self.value(node, wanted)
        made = self._in_tiles(node, span)
        if made is None:
            return self._by_ordinary_code(node, wanted, span)
        return self.staging.converted(*made, wanted, span)

    def _by_ordinary_code(self, node: Node, wanted: Distribution, span: Span) -> Expr:
        blocks = self.ordinary(node, span)
        assert blocks is not None
        return self.staging.converted(blocks, self.plan.shape(node.type), wanted, span)

    def _in_tiles(self, node: Node, span: Span) -> Held | None:
        if node in self.overlap.endings:
            return self._end_of_loop(node)
        if isinstance(node, Intrinsic) and node.opcode in self.forms:
            return self.forms[node.opcode](node)
        if isinstance(node, Intrinsic) and node.decoration == matrices.TRANSPOSES:
            return self._transpose(node)
        if node.opcode in _CONSTRUCTORS:
            return self._filled(node, span)
        return self._elementwise(node, span) if node.opcode in elementwise.ELEMENTWISE else None

    # Places

    def place_type(self, place: Place) -> Type | None:
        """The new type of an operand variable, or of a part of it."""
        held = self._variable_distribution(place)
        return None if held is None else self._arrays_of(self.staging.holder(held), place.type)

    def _arrays_of(self, holder: Type, type: Type) -> Type:
        if not isinstance(type, Array):
            return holder
        size = self.cx.shapes.sizes.of(type.size or type.count)
        return self.cx.build.array(self._arrays_of(holder, type.element), self.cx.build.size(size))

    def access(self, node: Load | Store) -> Expr | None:
        """Of an operand variable, or of one element of wide tiles."""
        cx, place = self.cx, node.place
        held = self._variable_distribution(place)
        tiles = self._tiles(place.base.type) if isinstance(place, Element) else None
        if held is None and not (tiles and tiles.is_wide):
            return None
        new = cx.rewriter.expr(place)
        assert isinstance(new, Place)
        if isinstance(node, Load):
            return Load(new, node.span) if held else cx.build.convert(Load(new, node.span), node.type)
        if held:
            return Store(new, self.value(node.value, held))
        value = shared(cx.rewriter.expr(node.value))
        return Sequence([Store(new, cx.build.convert(value, new.type)), value])

    def element(self, type: Type, holder: Place, index: Expr, span: Span) -> Place | None:
        """`m[index]`, with the type of the tiles' components."""
        tiles, build = self._tiles(type), self.cx.build
        if tiles is None:
            return None
        found = shared(self.cx.call("tileAndElement", span, self._counting(tiles, span), [build.convert(index, UINT)]))
        tile = build.element(elementwise.array_of(self.cx, holder), build.extract(found, 0))
        return build.element(tile, build.extract(found, 1))

    def _counting(self, tiles: Tiles, span: Span) -> Bindings:
        """The templates that skip the padding of blocks skip whole tiles just as well."""
        names = self.staging.names(tiles, span)
        return names | {"heldSize": self.cx.bound(span, names).later("heldTiles")}

    def length(self, type: Type, span: Span) -> Expr | None:
        tiles = self._tiles(type)
        return None if tiles is None else self.cx.call("heldElements", span, self._counting(tiles, span), [])

    # Loads and stores

    def _load(self, node: Intrinsic, wanted: Distribution) -> Expr:
        transfer = Transfer(self.staging, node, wanted)
        if isinstance(transfer.held, Shape):
            return self._by_ordinary_code(node, wanted, node.span)
        before = self.value(node.operands[1], transfer.held) if tensors.may_clip(self.cx, node) else None
        return self.staging.converted(transfer.call(before), transfer.held, wanted, node.span)

    def _store(self, node: Intrinsic) -> Expr | None:
        matrix = node.operands[1]
        transfer = Transfer(self.staging, node, self.plan.distribution(matrix.type))
        if isinstance(transfer.held, Shape):
            return self.ordinary(node, node.span)
        return Sequence([transfer.call(self.value(matrix, transfer.held)), Expr(VOID)])

    # Operations on each element

    def _mapped(self, template: str, names: Bindings, operands: list[Expr], like: Type | None, span: Span) -> Expr:
        """Calls a template that hands `operation` a tile or an element of each matrix, and other operands as they are.

        The matrices are those of the type `like`.
        """
        values = [self.cx.rewriter.expr(each) for each in operands]
        part = "operand{}.e[slot]" if template == "mapTiles" else "Operand(operand{}.e[slot][i])"
        parts = [(part if x.type is like else "operand{}").format(n) for n, x in enumerate(operands)]
        names = names | {f"Type{position}": value.type for position, value in enumerate(values)}
        names["PARAMETERS"] = ", ".join(f"Type{position} operand{position}" for position in range(len(values)))
        names["ARGUMENTS"] = ", ".join(parts)
        if like is not None:
            names |= {"Operand": like.component, "FIRST": f"operand{[x.type for x in operands].index(like)}"}
        return self.cx.call(template, span, names, values)

    def _filled(self, node: Node, span: Span) -> Held | None:
        tiles, build = self._tiles(node.type), self.cx.build
        if tiles is None or tiles.has_zero_padding:
            return None
        tile = self.staging.tile_type(tiles.tile)

        def fill(value: Expr) -> Expr:
            return Operation(tile, op.CompositeConstruct, [build.convert(value, tile.component)])

        names = self.staging.names(tiles, span)
        names["operation"] = small_function("fill", span, {"value": node.type.component}, fill)
        return self._mapped("mapTiles", names, node.operands[:1], None, span), tiles

    def _elementwise(self, node: Node, span: Span) -> Held | None:
        """The result has the grid of the operands, even if the operation changes the use."""
        like = next(each.type for each in node.operands if is_matrix(each.type))
        source = self._tiles(like)
        result = source and self.plan.retyped(source, node.type.component)
        if source is None or result is None or source.has_zero_padding:
            return None
        if any(is_matrix(each.type) and each.type is not like for each in node.operands):
            return None
        if not source.is_wide and not result.is_wide:
            template, operand, type = (
                "mapTiles",
                self.staging.tile_type(source.tile),
                self.staging.tile_type(result.tile),
            )
        elif source.tile == result.tile:
            template, operand, type = "mapElements", like.component, node.type.component
        else:
            return None
        types = {f"x{n}": operand if each.type is like else each.type for n, each in enumerate(node.operands)}
        names: Bindings = {**self.staging.names(result, span), "NUMBERS": False, "PLACE": ""}
        names["operation"] = small_function(
            "operation", span, types, lambda *operands: elementwise.applied(node, type, [*operands], span)
        )
        return self._mapped(template, names, node.operands, like, span), result

    def _per_element(self, node: Intrinsic) -> Held | None:
        matrix, callback, *extras = node.operands
        assert isinstance(callback, Callback)
        tiles, span = self._tiles(node.type), node.span
        if tiles is None:
            return None
        names = self.staging.names(tiles, span)
        names |= {"operation": self.cx.rewriter.function(callback.function), "NUMBERS": False, "PLACE": "0u, 0u,"}
        if tiles.is_padded or _reads_place(callback.function):
            tile = tiles.tile
            if tile.component.bits == 8:  # too narrow to number the elements
                return None
            shape = Shape(tile.component, tile.rows, tile.columns, tiles.shape.team)
            panels = cut(shape, tile.rows, round_up(tile.columns, CHUNK * 8 // tile.component.bits), False, False)
            names |= self.staging.panel_names(panels, shape.team) | {"NUMBERS": True, "PLACE": "place.x, place.y,"}
            names["IS_PADDED"] = "true" if tiles.is_padded else "false"
        return self._mapped("mapElements", names, [matrix, *extras], matrix.type, span), tiles

    # Rearrangements

    def _transpose(self, node: Intrinsic) -> Held | None:
        matrix, span = node.operands[0], node.span
        source, target = self._tiles(matrix.type), self._tiles(node.type)
        converted = source and self.plan.retyped(source, node.type.component)
        if source is None or converted is None or target is None or not passes_directly(converted, target):
            return None
        made: Held | None = self.cx.rewriter.expr(matrix), source
        if matrix.type.component is not node.type.component:
            made = self._elementwise(node, span)
        return made and (self.staging.restaged(*made, target, span, transposes=True), target)

    def _reduce(self, node: Intrinsic) -> Held | None:
        matrix, mask, callback = node.operands
        assert isinstance(mask, Word) and isinstance(callback, Callback)
        source, span = self._tiles(matrix.type), node.span
        if source is None or source.is_padded or mask.word == matrices.REDUCE_SQUARES:
            return None
        result = Tiles(self.plan.shape(node.type), source.tile)
        value, combine = self.cx.rewriter.expr(matrix), self.cx.rewriter.function(callback.function)
        if mask.word == matrices.REDUCE_ALL:
            columns = result.counts[1] * source.tile.columns
            rows = Tiles(replace(source.shape, columns=columns), source.tile)
            value, source = self._reduced(value, source, rows, False, combine, span), rows
        return self._reduced(value, source, result, mask.word != matrices.REDUCE_ROWS, combine, span), result

    def _reduced(
        self, value: Expr, source: Tiles, result: Tiles, by_columns: bool, combine: Function, span: Span
    ) -> Expr:
        """Each subgroup first combines its tiles of a line into one. Those meet in a panel."""
        tile, team = source.tile, source.shape.team
        sides, members = oriented((tile.rows, tile.columns), by_columns), oriented((team.down, team.across), by_columns)
        slots, counts = oriented((source.height, source.width), by_columns), oriented(source.counts, by_columns)
        length = min(counts[1], members[1]) * sides[1]
        for batch in slots[0], 1:
            size = batch * members[0] * sides[0], round_up(length, CHUNK * 8 // tile.component.bits)
            panels = cut(source.shape.of(tile.component), *oriented(size, by_columns), by_columns)
            if panels.bytes <= self.plan.room_for(team):
                break
        names: Bindings = {
            **self.staging.names(source, span),
            **self.staging.panel_names(panels, team),
            **uints(BATCH=batch, COMBINED=length, R_HEIGHT=result.height, R_WIDTH=result.width),
            "R_Matrix": self.staging.holder(result),
            "combine": combine,
        }
        return self.cx.call("reduceTiles", span, names, [value])

    # Products

    def _factor(self, node: Intrinsic, product: Product, use: int) -> Distribution:
        """How an operand is held when the product takes it."""
        tiles, held = product.a if use == A else product.b, self._distribution(node.operands[use])
        if tiles.shape.team.in_subgroup:
            return tiles
        if isinstance(held, Chunks) or (isinstance(held, Tiles) and _can_be_staged(held, tiles)):
            return held
        return tiles.shape.of(tiles.tile.component)

    def _factor_value(self, operand: Expr, held: Distribution) -> Expr:
        if isinstance(held, Shape):
            return self.staging.recast(self.in_blocks(operand), self.plan.shape(operand.type), held, self.cx.span)
        return self.value(operand, held)

    def _product_names(self, node: Intrinsic) -> Bindings:
        product = self.plan.products[node]
        factors = self._factor(node, product, A), self._factor(node, product, B)
        return product_names(self.staging, product, factors, node.span) | {"isStaged": self.overlap.is_staged}

    def _multiply_add(self, node: Intrinsic) -> Held | None:
        product, cx = self.plan.products.get(node), self.cx
        if product is None:
            return None
        arguments = [self._factor_value(node.operands[use], self._factor(node, product, use)) for use in (A, B)]
        arguments.append(self.value(node.operands[2], product.c))
        names = self._product_names(node)
        template = "multiplyTiles" if product.c.shape.team.in_subgroup else "multiplyBySlices"
        if node in self.overlap.deferred:
            template = "multiplyAllButLastSlice"
        elif matrices.saturates(node) and not product.saturates:
            adding = cx.bound(node.span, matrices.sum_names(node))
            names |= {"MULTIPLY": template, "saturatedSum": adding["saturatedSum"], "Sum": matrices.sum_type(node)}
            template = "multiplyTilesAndSaturate"
        return cx.call(template, node.span, names, arguments), product.c

    def _end_of_loop(self, node: Node) -> Held:
        last = self.overlap.endings[node]
        sum = self.cx.rewriter.expr(node.operands[0])
        return self.cx.call("multiplyLastSlice", last.span, self._product_names(last), [sum]), self.plan.products[
            last
        ].c


def _can_be_staged(held: Tiles, factor: Tiles) -> bool:
    """Whether a workgroup's operand can go from its tiles straight to the panels of a product."""
    fits = (
        factor.tile.rows % held.tile.rows == 0 if factor.tile.use == A else factor.tile.columns % held.tile.columns == 0
    )
    return fits and not (held.is_padded or held.is_wide or factor.is_wide)


def _reads_place(function: Function) -> bool:
    """Whether a per-element function uses its row or its column."""
    code = set(expressions_within(function.body or []))
    return any(parameter.variable in code for parameter in function.parameters[:2])
