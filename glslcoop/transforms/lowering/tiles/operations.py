"""Each operation on matrices goes to its form for tiles, or else to the ordinary code, with conversions around it."""

from __future__ import annotations

from collections.abc import Callable

from glslcoop.base.source import Span
from glslcoop.ir.builder import shared
from glslcoop.ir.folding import known
from glslcoop.ir.tree import (
    Element,
    Expr,
    Intrinsic,
    Load,
    Operation,
    Place,
    Sequence,
    Store,
    TypeOperand,
)
from glslcoop.ir.types import UINT, VOID, Array, Struct, Type
from glslcoop.spec import op
from glslcoop.transforms.lowering import elementwise, matrices, tensors
from glslcoop.transforms.lowering.context import WORD_BYTES, Bindings, LoweringContext
from glslcoop.transforms.lowering.shapes import is_matrix
from glslcoop.transforms.lowering.target import PARTIAL_SUBGROUP_BARRIER
from glslcoop.transforms.lowering.tiles import mapping, rearranging
from glslcoop.transforms.lowering.tiles.convergence import matrices_are_convergent
from glslcoop.transforms.lowering.tiles.distributions import (
    Distribution,
    Held,
    Shape,
    Tiles,
    share,
)
from glslcoop.transforms.lowering.tiles.plan import Plan
from glslcoop.transforms.lowering.tiles.products import Products
from glslcoop.transforms.lowering.tiles.staging import Staging
from glslcoop.transforms.lowering.tiles.transfers import Transfer
from glslcoop.transforms.lowering.tiles.usage import LOADS, PRODUCTS, is_among

Node = Operation | Intrinsic
_FORMS = {
    op.CooperativeMatrixPerElementOpEXT: mapping.per_element,
    op.CooperativeMatrixReduceEXT: rearranging.reduce,
    op.CooperativeMatrixTransposeNV: rearranging.transpose,
}
_CONSTRUCTORS = (op.CompositeConstruct, op.CompositeConstructReplicateEXT)


class TileOperations:
    """`ordinary` lowers an operation to code on blocks."""

    def __init__(self, cx: LoweringContext, plan: Plan, ordinary: Callable[[Node, Span], Expr | None]) -> None:
        cx.in_blocks = self.in_blocks
        cx.shapes.width_beside_tiles = max(WORD_BYTES // share(min(type.bits for type in plan.types), 8), 1)
        is_one_subgroup = plan.subgroups == 1 and all(known(size) for size in cx.original.workgroup_size)
        if PARTIAL_SUBGROUP_BARRIER in cx.target.quirks and not is_one_subgroup:
            cx.subgroups_may_wait = matrices_are_convergent(cx.original)
        self.cx = cx
        self.plan = plan
        self.staging = Staging(cx, plan)
        self.products = Products(self.staging, self.value)
        self.ordinary = ordinary

    def holder(self, type: Type) -> Struct:
        return self.staging.holder(self.plan.distribution(type))

    def _tiles(self, type: Type) -> Tiles | None:
        return self.plan.tiles.get(type)

    # Values

    def value(self, expr: Expr, wanted: Distribution) -> Expr:
        """A matrix of the original, held as `wanted`."""
        if isinstance(expr, Intrinsic) and is_among(expr, LOADS):
            return self._load(expr, wanted)
        return self.staging.converted(self.cx.rewriter.expr(expr), self.plan.held(expr), wanted, self.cx.span)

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
        if isinstance(node, Intrinsic):
            if node in self.products.overlap.endings:
                return self.products.end_of_loop(node)
            if node.opcode in PRODUCTS:
                return self.products.multiply_add(node)
            if node.decoration == matrices.TRANSPOSES:
                return rearranging.transpose(self.staging, node, span)
            if node.opcode in _FORMS:
                return _FORMS[node.opcode](self.staging, node, span)
        if node.opcode in _CONSTRUCTORS:
            return mapping.filled(self.staging, node, span)
        return mapping.componentwise(self.staging, node, span) if node.opcode in elementwise.ELEMENTWISE else None

    # Places

    def place_type(self, place: Place) -> Type | None:
        """The new type of an operand variable, or of a part of it."""
        held = self.plan.operand(place)
        return None if held is None else self._arrays_of(self.staging.holder(held), place.type)

    def _arrays_of(self, holder: Type, type: Type) -> Type:
        if not isinstance(type, Array):
            return holder
        size = self.cx.shapes.sizes.of(type.size or type.count)
        return self.cx.build.array(self._arrays_of(holder, type.element), self.cx.build.size(size))

    def access(self, node: Load | Store) -> Expr | None:
        """Of an operand variable, or of one element of wide tiles."""
        cx, place = self.cx, node.place
        held = self.plan.operand(place)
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
