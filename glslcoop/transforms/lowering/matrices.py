"""The operations of cooperative matrices. Operands come in the order of the SPIR-V instruction."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.ir.folding import integer, known
from glslcoop.ir.tree import (
    SUBGROUP_COHERENT,
    WORKGROUP_COHERENT,
    Address,
    Callback,
    Element,
    Expr,
    Intrinsic,
    Operation,
    Sequence,
    Static,
    TypeOperand,
    Word,
)
from glslcoop.ir.types import (
    BOOL,
    DOUBLE,
    FLOAT,
    FLOATING,
    INT,
    INT64,
    SIGNED,
    UINT,
    UINT64,
    UNSIGNED,
    Array,
    FamilyType,
    Struct,
    Type,
)
from glslcoop.spec import grammar, op
from glslcoop.spec.cooperative import COLUMN_MAJOR, SATURATING
from glslcoop.transforms.lowering.context import UNROLLED_PRODUCTS, Bindings, LoweringContext, Operations, bitcast
from glslcoop.transforms.lowering.memory import Memory, may_overlap
from glslcoop.transforms.lowering.templates import Unlowerable

# How much goes through shared memory between two barriers. More would save barriers, and take memory from the shader.
_PRODUCT_BATCH = 8  # columns of A and rows of B
_GATHER_BATCH = 4  # slots of each invocation
_LINE_PADDING = 4  # words, so that the lines of a batch start in different banks and stay aligned to 16 bytes
_ROW_BLOCKED = grammar.by_name("CooperativeMatrixLayout", "RowBlockedInterleavedARM").value
_USE_B = grammar.by_name("CooperativeMatrixUse", "MatrixBKHR").value
REDUCE_ROWS, REDUCE_COLUMNS, REDUCE_ALL, REDUCE_SQUARES = 1, 2, 3, 4  # SPIR-V's masks
_REDUCTIONS = {
    REDUCE_ROWS: "reduceRows",
    REDUCE_COLUMNS: "reduceColumns",
    REDUCE_ALL: "reduceAll",
    REDUCE_SQUARES: "reduceSquares",
}
TRANSPOSES = "CooperativeMatrixTransposeEXT"  # the decoration of a conversion that transposes too
STORES = (op.CooperativeMatrixStoreKHR, op.CooperativeMatrixStoreNV, op.CooperativeMatrixStoreTensorNV)
# The loads and stores without a tensor, and the positions of their layouts and their strides.
PLAIN_TRANSFERS = {
    op.CooperativeMatrixLoadKHR: (1, 2),
    op.CooperativeMatrixStoreKHR: (2, 3),
    op.CooperativeMatrixLoadNV: (2, 1),
    op.CooperativeMatrixStoreNV: (3, 2),
}


def names_of(cx: LoweringContext, type: Type) -> Bindings:
    blocks = cx.shapes.blocks(type)
    return blocks.names() | cx.scope_names(blocks.in_subgroup) | {"UNROLL": cx.unrolled(blocks.usual_slots)}


def located(cx: LoweringContext, transfer: Intrinsic) -> tuple[Memory, Expr]:
    """The array that a load or store points into, and the position of its element."""
    address = cx.rewriter.expr(transfer.operands[0])
    assert isinstance(address, Address) and isinstance(address.place, Element)
    memory = Memory(cx, address.place.base, transfer.span)
    if not memory.is_shared and _meets_a_store(cx, transfer):
        # The barrier before a store orders only accesses that are coherent.
        type = transfer.operands[1].type if transfer.opcode in STORES else transfer.type
        memory.coherence = SUBGROUP_COHERENT if cx.shapes.blocks(type).in_subgroup else WORKGROUP_COHERENT
    return memory, memory.at(address.place.index, memory.stride)


def _meets_a_store(cx: LoweringContext, transfer: Intrinsic) -> bool:
    """Whether the memory of a load or store may be that of any matrix store."""
    stores = cx.instructions(*STORES)
    return any(may_overlap(cx.original, transfer.operands[0], store.operands[0]) for store in stores)


def transfer_names(cx: LoweringContext, node: Intrinsic, memory: Memory, type: Type) -> Bindings:
    """For a load or a store of a matrix."""
    in_subgroup = cx.shapes.blocks(type).in_subgroup
    return {
        **memory.names(type.component),
        **names_of(cx, type),
        "BY_FIRST_LANE": in_subgroup and cx.orders_by_first_lane and _meets_a_store(cx, node),
    }


# Single elements


def slot_of(cx: LoweringContext, type: FamilyType, index: Expr, span: Span) -> Expr:
    """Where `m[index]` is in the invocation's array. `index` is of the new tree."""
    if known(cx.shapes.blocks(type).exact) or type.family.length_is_constant:
        return index
    return cx.call("heldSlot", span, names_of(cx, type), [cx.build.convert(index, UINT)])


def length(cx: LoweringContext, node: Intrinsic) -> Expr:
    operand = node.operands[0]
    assert isinstance(operand, TypeOperand)
    return cx.call("heldCount", node.span, names_of(cx, operand.operand), [])


def coordinate(cx: LoweringContext, node: Intrinsic) -> Expr:
    matrix, index = node.operands
    return Sequence(
        [cx.rewriter.expr(matrix), cx.call("heldPlace", node.span, names_of(cx, matrix.type), [cx.uint(index)])]
    )


def per_element(cx: LoweringContext, node: Intrinsic) -> Expr:
    matrix, operation, *extras = node.operands
    assert isinstance(operation, Callback)
    names = names_of(cx, node.type) | {"operation": cx.rewriter.function(operation.function)}
    parameters = arguments = ""
    for position, extra in enumerate(extras):
        names[f"Extra{position}"] = cx.operand_type(extra.type)
        parameters += f", Extra{position} extra{position}"
        arguments += f", extra{position}.e[slot]" if extra.type is matrix.type else f", extra{position}"
    names |= {"MORE_PARAMETERS": parameters, "MORE_ARGUMENTS": arguments}
    return cx.call("perElement", node.span, names, [cx.operand(each) for each in (matrix, *extras)])


# Loads and stores


def layout_and_stride(transfer: Intrinsic) -> tuple[Static, Expr]:
    """An NV matrix has a flag in place of the layout, whose values mean the same."""
    layout, stride = (transfer.operands[position] for position in PLAIN_TRANSFERS[transfer.opcode])
    assert isinstance(layout, Static)
    return layout, stride


def is_blocked(transfer: Intrinsic) -> bool:
    """Whether it has one of ARM's layouts."""
    return transfer.opcode in PLAIN_TRANSFERS and layout_and_stride(transfer)[0].integer >= _ROW_BLOCKED


def _plain_transfer(cx: LoweringContext, node: Intrinsic, type: Type) -> tuple[Memory, Bindings, list[Expr]]:
    sizes = cx.shapes.sizes
    layout, stride = layout_and_stride(node)
    memory, at = located(cx, node)
    chosen = sizes.of(cx.rewriter.expr(layout))
    if is_blocked(node) and type.bits > 32:
        raise Unlowerable("its layout splits 64-bit numbers")
    names: Bindings = {
        **transfer_names(cx, node, memory, type),
        "LAYOUT": chosen,
        "BY_COLUMNS": sizes.equal(chosen, COLUMN_MAJOR),
        "MAY_BE_BLOCKED": is_blocked(node),
        "ROW_BLOCKED": _ROW_BLOCKED,
        "ELEMENT": memory.unit,
    }
    return memory, names, [at, cx.build.operation(op.IMul, UINT, [cx.uint(stride), sizes.of(memory.unit)])]


def load(cx: LoweringContext, node: Intrinsic) -> Expr:
    _, names, arguments = _plain_transfer(cx, node, node.type)
    return cx.call("loadMatrix", node.span, names, arguments)


def store(cx: LoweringContext, node: Intrinsic) -> Expr:
    matrix, sizes = node.operands[1], cx.shapes.sizes
    memory, names, (at, stride) = _plain_transfer(cx, node, matrix.type)
    arguments = [at, cx.operand(matrix), stride]
    parts = memory.parts_of_cell(matrix.type.component)
    if parts == 1:
        return cx.call("storeMatrix", node.span, names, arguments)
    if names["MAY_BE_BLOCKED"] and parts * matrix.type.bits > 32:
        raise Unlowerable("its layout is blocked, and splits the 64-bit numbers of the shared array")
    blocks, by_columns = cx.shapes.blocks(matrix.type), names["BY_COLUMNS"]
    assert isinstance(by_columns, Static)
    lines = sizes.choose(by_columns, blocks.columns, blocks.rows)
    cells = sizes.times(lines, sizes.share(sizes.choose(by_columns, blocks.rows, blocks.columns), parts))
    names |= _gathering(cx, matrix.type, sizes.share(cells, blocks.lanes), "originInCell", node.span)
    return cx.call("storeMatrixInCells", node.span, names, arguments)


# Products


def saturates(product: Intrinsic) -> bool:
    flags = product.operands[-1]
    return isinstance(flags, Word) and bool(flags.word & SATURATING)


def sum_type(product: Intrinsic) -> Type:
    """That in which ordinary code adds up the products."""
    factors, result = [each.type.component for each in product.operands[:2]], product.type.component
    types = [*factors, result]
    if any(type.kind >= FLOATING for type in types):
        return DOUBLE if any(type.bits == 64 for type in types) else FLOAT
    is_unsigned = all(type.kind == UNSIGNED for type in factors)
    # A sum that wraps needs only the result's bits. One that saturates must not wrap first.
    if result.bits == 64 or (saturates(product) and any(type.bits > 8 for type in factors)):
        return UINT64 if is_unsigned else INT64
    return UINT if is_unsigned else INT


def sum_names(product: Intrinsic) -> Bindings:
    result, sum = product.type.component, sum_type(product)
    names: Bindings = {"T": result, "Sum": sum, "SATURATES": saturates(product)}
    if saturates(product):
        least = -(1 << (result.bits - 1)) if result.kind == SIGNED else 0
        names |= {"LEAST": integer(result, least), "MOST": integer(result, least - 1)}
        names["Magnitude"] = UINT64 if sum.bits == 64 else UINT
    return names


def multiply_add(cx: LoweringContext, node: Intrinsic) -> Expr:
    shapes, span = cx.shapes, node.span
    a, b = (each.type for each in node.operands[:2])
    blocks, sum = shapes.blocks(node.type), sum_type(node)
    names: Bindings = {
        **names_of(cx, node.type),
        **shapes.blocks(a).names("A_"),
        **shapes.blocks(b).names("B_"),
        **sum_names(node),
        "Sums": shapes.holder(sum, blocks.slots),
    }
    arguments = [cx.operand(each) for each in node.operands[:3]]
    if not blocks.in_subgroup:
        sizes, word = shapes.sizes, UINT.shapes[sum.bits // 32]
        line = sizes.apply(op.IAdd, sizes.times(blocks.height, blocks.down), sizes.times(blocks.width, blocks.across))
        scratch = shapes.scratch(word, sizes.times(sizes.apply(op.IAdd, line, _LINE_PADDING), _PRODUCT_BATCH))
        names |= {"BATCH": f"{_PRODUCT_BATCH}u", "PADDING": f"{_LINE_PADDING}u", "scratch": scratch}
        names |= {"wordOfSum": bitcast(sum, word, span), "sumOfWord": bitcast(word, sum, span)}
        return cx.call("multiplyInWorkgroup", span, names, arguments)
    for letter, type in ("A", a), ("B", b):
        number = cx.number(type.component, span)
        parts = cx.bound(span, number)
        names |= {f"partOf{letter}": parts.later("partOf"), f"with{letter}": parts.later("withPart")}
        names |= {f"{letter}_Word": number["Word"], f"{letter}_BYTES": "int" if type.kind == SIGNED else "uint"}
    names["FACTORS_PER_WORD"] = f"{max(32 // max(a.bits, b.bits), 1)}u"
    names["USES_DOT"] = cx.target.has_integer_dot and sum.is_integer() and a.bits == b.bits == 8
    names["UNROLL_DEPTH"] = cx.unrolled(blocks.usual_slots * shapes.blocks(a).columns.integer, UNROLLED_PRODUCTS)
    return cx.call("multiplyInSubgroup", span, names, arguments)


# Rearrangements


def _exchanging(cx: LoweringContext, type: Type, batch: int, span: Span) -> Bindings:
    """For a template that sends elements of the matrix `type` to other invocations, `batch` at a time."""
    names = names_of(cx, type) | cx.number(type.component, span)
    word, blocks = names["Word"], cx.shapes.blocks(type)
    assert isinstance(word, Type)
    count = cx.shapes.sizes.times(blocks.lanes, batch)
    return names | {
        "BATCH": f"{batch}u",
        "Choice": BOOL.shapes[word.lanes],
        "scratch": lambda: cx.shapes.scratch(word, count),
    }


def _gathering(cx: LoweringContext, type: Type, count: Static, origin: str, span: Span) -> Bindings:
    gathered = cx.shapes.holder(type.component, count)
    return _exchanging(cx, type, _GATHER_BATCH, span) | {"Gathered": gathered, "GATHERED": count, "ORIGIN": origin}


def transposed(cx: LoweringContext, value: Expr, source: Type, target: Type, span: Span) -> Expr:
    """`value`, of the new tree, has the components of `source` still."""
    result = cx.shapes.blocks(target)
    names = _gathering(cx, source, result.slots, "originOfTransposed", span) | result.names("R_")
    return cx.call("gather", span, names, [value, cx.shapes.sizes.of(0)])


def transpose(cx: LoweringContext, node: Intrinsic) -> Expr:
    matrix = node.operands[0]
    return transposed(cx, cx.operand(matrix), matrix.type, node.type, node.span)


def reduce(cx: LoweringContext, node: Intrinsic) -> Expr:
    matrix, mask, combine = node.operands
    assert isinstance(mask, Word) and isinstance(combine, Callback)
    template, result = _REDUCTIONS[mask.word], cx.shapes.blocks(node.type)
    if template == "reduceSquares":
        names = _gathering(cx, matrix.type, result.slots, "originInSquare", node.span)
    else:
        names = _exchanging(cx, matrix.type, 1, node.span)
    names |= result.names("R_") | {"combine": cx.rewriter.function(combine.function)}
    return cx.call(template, node.span, names, [cx.operand(matrix)])


# Qualcomm's conversions between matrices and arrays


def _arrays(cx: LoweringContext, source: Type, target: Type) -> Bindings:
    assert isinstance(target, Array) and target.size is not None
    count = cx.shapes.sizes.of(target.size)
    return {"Source": source, "Target": target, "TARGET_COUNT": count, "UNROLL": cx.unrolled(target.count)}


def _as_array(cx: LoweringContext, value: Expr, target: Type, span: Span) -> Expr:
    source = value.type.element
    names = cx.number(target.element, span) | _arrays(cx, value.type, target)
    names |= {"SOURCE_SIZE": source.bits // 8, "withSource": cx.bound(span, cx.number(source, span))["withPart"]}
    return cx.call("bitcastArray", span, names, [value])


def bitcast_array(cx: LoweringContext, node: Intrinsic) -> Expr:
    return _as_array(cx, cx.rewriter.expr(node.operands[0]), cx.rewriter.type(node.type), node.span)


def sub_array(cx: LoweringContext, node: Intrinsic) -> Expr:
    array, start = (cx.rewriter.expr(each) for each in node.operands)
    return cx.call("subArray", node.span, _arrays(cx, array.type, cx.rewriter.type(node.type)), [array, start])


def _line(cx: LoweringContext, type: Type) -> tuple[Bindings, Static, Struct]:
    blocks, by_columns = cx.shapes.blocks(type), cx.shapes.argument(type, 3).integer == _USE_B
    count, lines = (blocks.rows, blocks.columns) if by_columns else (blocks.columns, blocks.rows)
    if (known(lines) or 0) > cx.shapes.subgroup_size:
        raise Unlowerable(f"it needs a subgroup of at least {lines.integer} invocations")
    return {"BY_COLUMNS": "true" if by_columns else "false"}, count, cx.shapes.holder(type.component, count)


def from_arrays(cx: LoweringContext, node: Intrinsic) -> Expr:
    span, result = node.span, cx.shapes.blocks(node.type)
    names, _, line = _line(cx, node.type)
    array = _as_array(cx, cx.rewriter.expr(node.operands[0]), line.members[0].type, span)
    names |= _gathering(cx, node.type, result.slots, "originInArrays", span) | result.names("R_") | {"Matrix": line}
    return cx.call("gather", span, names, [Operation(line, op.CompositeConstruct, [array]), cx.shapes.sizes.of(0)])


def to_arrays(cx: LoweringContext, node: Intrinsic) -> Expr:
    matrix, span = node.operands[0], node.span
    names, count, _ = _line(cx, matrix.type)
    names |= _gathering(cx, matrix.type, count, "originInLine", span)
    line = cx.call("gather", span, names, [cx.operand(matrix), cx.shapes.sizes.of(0)])
    return _as_array(cx, cx.build.extract(line, 0), cx.rewriter.type(node.type), span)


OPERATIONS: Operations = {
    op.CooperativeMatrixLoadKHR: load,
    op.CooperativeMatrixLoadNV: load,
    op.CooperativeMatrixStoreKHR: store,
    op.CooperativeMatrixStoreNV: store,
    op.CooperativeMatrixMulAddKHR: multiply_add,
    op.CooperativeMatrixMulAddNV: multiply_add,
    op.CooperativeMatrixLengthKHR: length,
    op.CooperativeMatrixGetCoordinateEXT: coordinate,
    op.CooperativeMatrixPerElementOpEXT: per_element,
    op.CooperativeMatrixReduceEXT: reduce,
    op.CooperativeMatrixTransposeNV: transpose,
    op.BitCastArrayQCOM: bitcast_array,
    op.ExtractSubArrayQCOM: sub_array,
    op.CompositeConstructCoopMatQCOM: from_arrays,
    op.CompositeExtractCoopMatQCOM: to_arrays,
}
