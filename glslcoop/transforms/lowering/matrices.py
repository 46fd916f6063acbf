"""The operations of cooperative matrices. Operands come in the order of the SPIR-V instruction."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.ir.folding import integer, known
from glslcoop.ir.tree import Address, Callback, Element, Expr, Intrinsic, Operation, Sequence, Static, TypeOperand, Word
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
from glslcoop.transforms.lowering.memory import Memory, may_overlap
from glslcoop.transforms.lowering.templates import Unlowerable
from glslcoop.transforms.lowering.workshop import UNROLLED_PRODUCTS, Bindings, Operations, Workshop, bitcast

# How much goes through shared memory between two barriers. More would save barriers, and take memory from the shader.
_PRODUCT_BATCH = 8  # columns of A and rows of B
_GATHER_BATCH = 4  # slots of each invocation
_LINE_PADDING = 4  # words, so that the lines of a batch start in different banks and stay aligned to 16 bytes
_ROW_BLOCKED = grammar.by_name("CooperativeMatrixLayout", "RowBlockedInterleavedARM").value
_USE_B = grammar.by_name("CooperativeMatrixUse", "MatrixBKHR").value
_REDUCTIONS = {1: "reduceRows", 2: "reduceColumns", 3: "reduceAll", 4: "reduceSquares"}


def names_of(shop: Workshop, type: Type) -> Bindings:
    dealing = shop.shapes.dealing(type)
    return dealing.names() | {"UNROLL": shop.unrolled(dealing.usual_slots)}


def located(shop: Workshop, pointer: Expr, span: Span) -> tuple[Memory, Expr]:
    """The array that a pointer to an element points into, and the position of that element."""
    address = shop.rewriter.expr(pointer)
    assert isinstance(address, Address) and isinstance(address.place, Element)
    memory = Memory(shop, address.place.base, span)
    return memory, memory.at(address.place.index, memory.stride)


def _meets_a_store(shop: Workshop, transfer: Intrinsic) -> bool:
    """Whether the memory of a load or store may be that of any matrix store."""
    return any(may_overlap(shop.original, transfer.operands[0], store.operands[0]) for store in shop.matrix_stores)


def transfer_names(shop: Workshop, node: Intrinsic, memory: Memory, type: Type) -> Bindings:
    """For a load or a store of a matrix."""
    in_subgroup = shop.shapes.dealing(type).in_subgroup
    return {
        **memory.names(type.component),
        **names_of(shop, type),
        # In place of a barrier, as lavapipe mishandles one that only some subgroups reach.
        "BY_FIRST_LANE": in_subgroup and shop.is_compact and _meets_a_store(shop, node),
        "SCOPE": "gl_ScopeSubgroup" if in_subgroup else "gl_ScopeWorkgroup",
        "STORAGE": "gl_StorageSemanticsShared" if memory.is_shared else "gl_StorageSemanticsBuffer",
    }


# Single elements


def slot_of(shop: Workshop, type: FamilyType, index: Expr, span: Span) -> Expr:
    """Where `m[index]` is in the invocation's array. `index` is of the new tree."""
    if known(shop.shapes.dealing(type).exact) or type.family.length_is_constant:
        return index
    return shop.call("heldSlot", span, names_of(shop, type), [shop.build.convert(index, UINT)])


def length(shop: Workshop, node: Intrinsic) -> Expr:
    operand = node.operands[0]
    assert isinstance(operand, TypeOperand)
    return shop.call("heldCount", node.span, names_of(shop, operand.operand), [])


def coordinate(shop: Workshop, node: Intrinsic) -> Expr:
    matrix, index = node.operands
    return Sequence(
        [shop.rewriter.expr(matrix), shop.call("heldPlace", node.span, names_of(shop, matrix.type), [shop.uint(index)])]
    )


def per_element(shop: Workshop, node: Intrinsic) -> Expr:
    matrix, operation, *extras = node.operands
    assert isinstance(operation, Callback)
    names = names_of(shop, node.type) | {"operation": shop.rewriter.function(operation.function)}
    parameters = arguments = ""
    for position, extra in enumerate(extras):
        names[f"Extra{position}"] = shop.rewriter.type(extra.type)
        parameters += f", Extra{position} extra{position}"
        arguments += f", extra{position}.e[slot]" if extra.type is matrix.type else f", extra{position}"
    names |= {"MORE_PARAMETERS": parameters, "MORE_ARGUMENTS": arguments}
    return shop.call("perElement", node.span, names, [shop.rewriter.expr(each) for each in (matrix, *extras)])


# Loads and stores


def _tile(
    shop: Workshop, node: Intrinsic, type: Type, layout: Expr, stride: Expr
) -> tuple[Memory, Bindings, list[Expr]]:
    sizes = shop.shapes.sizes
    memory, at = located(shop, node.operands[0], node.span)
    chosen = sizes.of(shop.rewriter.expr(layout))
    is_blocked = chosen.integer >= _ROW_BLOCKED
    if is_blocked and type.bits > 32:
        raise Unlowerable("its layout splits 64-bit numbers")
    names: Bindings = {
        **transfer_names(shop, node, memory, type),
        "LAYOUT": chosen,
        "BY_COLUMNS": sizes.equal(chosen, COLUMN_MAJOR),
        "MAY_BE_BLOCKED": is_blocked,
        "ROW_BLOCKED": _ROW_BLOCKED,
        "ELEMENT": memory.unit,
    }
    return memory, names, [at, shop.build.operation(op.IMul, UINT, [shop.uint(stride), sizes.of(memory.unit)])]


def load(shop: Workshop, node: Intrinsic) -> Expr:
    layout, stride = node.operands[1:3] if node.opcode == op.CooperativeMatrixLoadKHR else node.operands[2:0:-1]
    _, names, arguments = _tile(shop, node, node.type, layout, stride)
    return shop.call("loadMatrix", node.span, names, arguments)


def store(shop: Workshop, node: Intrinsic) -> Expr:
    matrix, sizes = node.operands[1], shop.shapes.sizes
    layout, stride = node.operands[2:4] if node.opcode == op.CooperativeMatrixStoreKHR else node.operands[3:1:-1]
    memory, names, (at, stride) = _tile(shop, node, matrix.type, layout, stride)
    arguments = [at, shop.rewriter.expr(matrix), stride]
    parts = memory.parts_of_cell(matrix.type.component)
    if parts == 1:
        return shop.call("storeMatrix", node.span, names, arguments)
    if names["MAY_BE_BLOCKED"] and parts * matrix.type.bits > 32:
        raise Unlowerable("its layout is blocked, and splits the 64-bit numbers of the shared array")
    dealing, by_columns = shop.shapes.dealing(matrix.type), names["BY_COLUMNS"]
    assert isinstance(by_columns, Static)
    lines = sizes.choose(by_columns, dealing.columns, dealing.rows)
    cells = sizes.times(lines, sizes.share(sizes.choose(by_columns, dealing.rows, dealing.columns), parts))
    names |= _gathering(shop, matrix.type, sizes.share(cells, dealing.lanes), "originInCell", node.span)
    return shop.call("storeMatrixInCells", node.span, names, arguments)


# Products


def _sum_type(factors: list[Type], result: Type, saturates: bool) -> Type:
    types = [*factors, result]
    if any(type.kind >= FLOATING for type in types):
        return DOUBLE if any(type.bits == 64 for type in types) else FLOAT
    is_unsigned = all(type.kind == UNSIGNED for type in factors)
    # A sum that wraps needs only the result's bits. One that saturates must not wrap first.
    if result.bits == 64 or (saturates and any(type.bits > 8 for type in factors)):
        return UINT64 if is_unsigned else INT64
    return UINT if is_unsigned else INT


def multiply_add(shop: Workshop, node: Intrinsic) -> Expr:
    shapes, span, result = shop.shapes, node.span, node.type.component
    a, b = (each.type for each in node.operands[:2])
    flags = node.operands[-1]
    saturates = isinstance(flags, Word) and flags.word & SATURATING != 0
    dealing, sum = shapes.dealing(node.type), _sum_type([a.component, b.component], result, saturates)
    names: Bindings = {
        **names_of(shop, node.type),
        **shapes.dealing(a).names("A_"),
        **shapes.dealing(b).names("B_"),
        "T": result,
        "Sum": sum,
        "Sums": shapes.holder(sum, dealing.slots),
        "SATURATES": saturates,
    }
    if saturates:
        least = -(1 << result.bits - 1) if result.kind == SIGNED else 0
        names |= {"LEAST": integer(result, least), "MOST": integer(result, least - 1)}
        names["Magnitude"] = UINT64 if sum.bits == 64 else UINT
    arguments = [shop.rewriter.expr(each) for each in node.operands[:3]]
    if not dealing.in_subgroup:
        sizes, word = shapes.sizes, UINT.shapes[sum.bits // 32]
        line = sizes.apply(
            op.IAdd, sizes.times(dealing.height, dealing.down), sizes.times(dealing.width, dealing.across)
        )
        scratch = shapes.scratch(word, sizes.times(sizes.apply(op.IAdd, line, _LINE_PADDING), _PRODUCT_BATCH))
        names |= {"BATCH": f"{_PRODUCT_BATCH}u", "PADDING": f"{_LINE_PADDING}u", "scratch": scratch}
        names |= {"wordOfSum": bitcast(sum, word, span), "sumOfWord": bitcast(word, sum, span)}
        return shop.call("multiplyInWorkgroup", span, names, arguments)
    for letter, type in ("A", a), ("B", b):
        number = shop.number(type.component, span)
        parts = shop.bound(span, number)
        names |= {f"partOf{letter}": parts.later("partOf"), f"with{letter}": parts.later("withPart")}
        names |= {f"{letter}_Word": number["Word"], f"{letter}_BYTES": "int" if type.kind == SIGNED else "uint"}
    names["FACTORS_PER_WORD"] = f"{max(32 // max(a.bits, b.bits), 1)}u"
    names["USES_DOT"] = shop.has_integer_dot and sum.is_integer() and a.bits == b.bits == 8
    names["UNROLL_DEPTH"] = shop.unrolled(dealing.usual_slots * shapes.dealing(a).columns.integer, UNROLLED_PRODUCTS)
    return shop.call("multiplyInSubgroup", span, names, arguments)


# Rearrangements


def _exchanging(shop: Workshop, type: Type, batch: int, span: Span) -> Bindings:
    """For a template that sends elements of the matrix `type` to other invocations, `batch` at a time."""
    names = names_of(shop, type) | shop.number(type.component, span)
    word, dealing = names["Word"], shop.shapes.dealing(type)
    assert isinstance(word, Type)
    count = shop.shapes.sizes.times(dealing.lanes, batch)
    return names | {
        "BATCH": f"{batch}u",
        "Choice": BOOL.shapes[word.lanes],
        "scratch": lambda: shop.shapes.scratch(word, count),
    }


def _gathering(shop: Workshop, type: Type, count: Static, origin: str, span: Span) -> Bindings:
    gathered = shop.shapes.holder(type.component, count)
    return _exchanging(shop, type, _GATHER_BATCH, span) | {"Gathered": gathered, "GATHERED": count, "ORIGIN": origin}


def transposed(shop: Workshop, value: Expr, source: Type, target: Type, span: Span) -> Expr:
    """`value`, of the new tree, has the components of `source` still."""
    result = shop.shapes.dealing(target)
    names = _gathering(shop, source, result.slots, "originOfTransposed", span) | result.names("R_")
    return shop.call("gather", span, names, [value, shop.shapes.sizes.of(0)])


def transpose(shop: Workshop, node: Intrinsic) -> Expr:
    matrix = node.operands[0]
    return transposed(shop, shop.rewriter.expr(matrix), matrix.type, node.type, node.span)


def reduce(shop: Workshop, node: Intrinsic) -> Expr:
    matrix, mask, combine = node.operands
    assert isinstance(mask, Word) and isinstance(combine, Callback)
    template, result = _REDUCTIONS[mask.word], shop.shapes.dealing(node.type)
    if template == "reduceSquares":
        names = _gathering(shop, matrix.type, result.slots, "originInSquare", node.span)
    else:
        names = _exchanging(shop, matrix.type, 1, node.span)
    names |= result.names("R_") | {"combine": shop.rewriter.function(combine.function)}
    return shop.call(template, node.span, names, [shop.rewriter.expr(matrix)])


# Qualcomm's conversions between matrices and arrays


def _arrays(shop: Workshop, source: Type, target: Type) -> Bindings:
    assert isinstance(target, Array) and target.size is not None
    count = shop.shapes.sizes.of(target.size)
    return {"Source": source, "Target": target, "TARGET_COUNT": count, "UNROLL": shop.unrolled(target.count)}


def _as_array(shop: Workshop, value: Expr, target: Type, span: Span) -> Expr:
    source = value.type.element
    names = shop.number(target.element, span) | _arrays(shop, value.type, target)
    names |= {"SOURCE_SIZE": source.bits // 8, "withSource": shop.bound(span, shop.number(source, span))["withPart"]}
    return shop.call("bitcastArray", span, names, [value])


def bitcast_array(shop: Workshop, node: Intrinsic) -> Expr:
    return _as_array(shop, shop.rewriter.expr(node.operands[0]), shop.rewriter.type(node.type), node.span)


def sub_array(shop: Workshop, node: Intrinsic) -> Expr:
    array, start = (shop.rewriter.expr(each) for each in node.operands)
    return shop.call("subArray", node.span, _arrays(shop, array.type, shop.rewriter.type(node.type)), [array, start])


def _line(shop: Workshop, type: Type) -> tuple[Bindings, Static, Struct]:
    dealing, by_columns = shop.shapes.dealing(type), shop.shapes.argument(type, 3).integer == _USE_B
    count, lines = (dealing.rows, dealing.columns) if by_columns else (dealing.columns, dealing.rows)
    if (known(lines) or 0) > shop.shapes.subgroup_size:
        raise Unlowerable(f"it needs a subgroup of at least {lines.integer} invocations")
    return {"BY_COLUMNS": "true" if by_columns else "false"}, count, shop.shapes.holder(type.component, count)


def from_arrays(shop: Workshop, node: Intrinsic) -> Expr:
    span, result = node.span, shop.shapes.dealing(node.type)
    names, _, line = _line(shop, node.type)
    array = _as_array(shop, shop.rewriter.expr(node.operands[0]), line.members[0].type, span)
    names |= _gathering(shop, node.type, result.slots, "originInArrays", span) | result.names("R_") | {"Matrix": line}
    return shop.call("gather", span, names, [Operation(line, op.CompositeConstruct, [array]), shop.shapes.sizes.of(0)])


def to_arrays(shop: Workshop, node: Intrinsic) -> Expr:
    matrix, span = node.operands[0], node.span
    names, count, _ = _line(shop, matrix.type)
    names |= _gathering(shop, matrix.type, count, "originInLine", span)
    line = shop.call("gather", span, names, [shop.rewriter.expr(matrix), shop.shapes.sizes.of(0)])
    return _as_array(shop, shop.build.extract(line, 0), shop.rewriter.type(node.type), span)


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
