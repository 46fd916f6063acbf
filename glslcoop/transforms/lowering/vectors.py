"""The memory operations and products of cooperative vectors. Operands come in the order of the SPIR-V instruction."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.ir.builder import shared
from glslcoop.ir.folding import known
from glslcoop.ir.stages import FRAGMENT
from glslcoop.ir.tree import Address, Call, Conditional, Expr, Intrinsic, Sequence, Static
from glslcoop.ir.types import FLOAT, FLOATING, HALF, INT, SIGNED, Type
from glslcoop.ir.uses import expressions_in
from glslcoop.spec import op
from glslcoop.spec.cooperative import (
    COLUMN_MAJOR,
    COMPONENT_TYPES,
    COMPONENT_VALUES,
    INFERENCING_OPTIMAL,
    ROW_MAJOR,
)
from glslcoop.transforms.lowering.memory import Memory
from glslcoop.transforms.lowering.shapes import is_paired
from glslcoop.transforms.lowering.templates import Unlowerable
from glslcoop.transforms.lowering.workshop import UNROLLED_PRODUCTS, Bindings, Operations, Workshop

_NAMES: Bindings = {name.upper(): value for name, value in COMPONENT_VALUES.items()}
_BYTES = {value: each.size for value, each in COMPONENT_TYPES.items()}
_SIGNED = {value: int(each.name[0] == "s") for value, each in COMPONENT_TYPES.items()}
_INTEGER = {value: int(each.name[0] in "su") for value, each in COMPONENT_TYPES.items()}
_GRADIENTS = {COMPONENT_VALUES["f16"]: HALF, COMPONENT_VALUES["f32"]: FLOAT}


def _located(shop: Workshop, pointer: Expr, offset: Expr, span: Span) -> tuple[Memory, Expr]:
    address = shop.rewriter.expr(pointer)
    assert isinstance(address, Address)
    memory = Memory(shop, address.place, span)
    return memory, memory.at(shop.rewriter.expr(offset), 1)


def _constant(shop: Workshop, value: Expr) -> Static:
    return shop.shapes.sizes.of(shop.rewriter.expr(value))


def _component(type: Type) -> str:
    return "v.e[(i) / 2u][(i) % 2u]" if is_paired(type) else "v.e[i]"


def _vector(shop: Workshop, type: Type) -> Bindings:
    return {
        "Vector": shop.rewriter.type(type),
        "COUNT": shop.shapes.argument(type, 0),
        "UNROLL": shop.unrolled(type.count),
        "AT(v, i)": _component(type),
        "IS_PAIRED": is_paired(type),
    }


def load(shop: Workshop, node: Intrinsic) -> Expr:
    memory, at = _located(shop, node.operands[0], node.operands[1], node.span)
    return shop.call("loadVector", node.span, memory.names(node.type.component) | _vector(shop, node.type), [at])


def store(shop: Workshop, node: Intrinsic) -> Expr:
    pointer, offset, vector = node.operands[:3]
    memory, at = _located(shop, pointer, offset, node.span)
    names = memory.names(vector.type.component) | _vector(shop, vector.type)
    return shop.call("storeVector", node.span, names, [at, shop.rewriter.expr(vector)])


def _interpreted(shop: Workshop, interpretation: Static, sum: Type) -> Bindings:
    sizes = shop.shapes.sizes
    return {
        **_NAMES,
        "Sum": sum,
        "SUMS_HALVES": sum is HALF,
        "SUMS_FLOATS": sum is not INT,
        "AS": interpretation,
        "AS_BYTES": sizes.look_up(interpretation, _BYTES),
        "AS_SIGNED": sizes.equal(sizes.look_up(interpretation, _SIGNED), 1),
        "AS_INTEGER": sizes.equal(sizes.look_up(interpretation, _INTEGER), 1),
    }


def _method(shop: Workshop, result: Type, input_as: Static, matrix_as: Static) -> tuple[str, Type]:
    """The template for a product, and the type that it adds in."""
    factors = [COMPONENT_TYPES[each.integer] for each in (input_as, matrix_as) if known(each) is not None]
    names = [each.name.removesuffix("packed") for each in factors]
    if result is HALF and names == ["f16", "f16"]:
        return "productOfHalves", HALF
    if result.kind == FLOATING or any(not _INTEGER[each.value] for each in factors):
        return "productOfNumbers", FLOAT
    if shop.has_integer_dot and len(names) == 2 and set(names) <= {"s8", "u8"}:
        return "productOfBytes", INT
    return "productOfNumbers", INT


def multiply(shop: Workshop, node: Intrinsic) -> Expr:
    sizes, span, operands = shop.shapes.sizes, node.span, list(node.operands)
    bias = [operands.pop(5) for _ in range(3)] if node.opcode == op.CooperativeVectorMatrixMulAddNV else []
    vector, input_as, pointer, offset, matrix_as, _, depth, layout, transposed, stride = operands[:10]
    input_as, matrix_as, depth, layout = (_constant(shop, each) for each in (input_as, matrix_as, depth, layout))
    method, sum = _method(shop, node.type.component, input_as, matrix_as)
    outputs = shop.shapes.argument(node.type, 0)
    # A line is what lies together in memory: a row of the matrix as it is applied, or else a column.
    by_rows = sizes.equal(sizes.equal(layout, COLUMN_MAJOR), _constant(shop, transposed))
    matrix, at = _located(shop, pointer, offset, span)
    line: Bindings = {
        "LENGTH": sizes.choose(by_rows, depth, outputs),
        "TIGHT": sizes.equal(sizes.smaller(layout, INFERENCING_OPTIMAL), INFERENCING_OPTIMAL),
    }
    lines = shop.bound(span, matrix.names(INT) | _interpreted(shop, matrix_as, sum) | line)
    names: Bindings = {
        **_interpreted(shop, input_as, sum),
        "In": vector.type.component,
        "FROM_FLOAT": vector.type.kind == FLOATING,
        "FROM_SIGNED": vector.type.kind == SIGNED,
        "Input": shop.rewriter.type(vector.type),
        "Result": shop.rewriter.type(node.type),
        "AT(v, i)": _component(vector.type),
        "IS_PAIRED": is_paired(vector.type),
        "RESULT_AT(v, i)": _component(node.type),
        "Pairs": shop.shapes.holder(HALF.shapes[2], sizes.share(depth, 2)),
        "Out": node.type.component,
        "Factors": shop.shapes.holder(sum, depth),
        "Sums": shop.shapes.holder(sum, outputs),
        "INPUTS": depth,
        "OUTPUTS": outputs,
        "BY_ROWS": by_rows,
        "WEIGHT_BYTES": sizes.look_up(matrix_as, _BYTES),
        "INPUT_WORD": "int" if _SIGNED.get(input_as.integer) else "uint",
        "WEIGHT_WORD": "int" if _SIGNED.get(matrix_as.integer) else "uint",
        "weightChunk": lines.later("chunkOfLine"),
        "weightIn": lines.later("numberInChunk"),
        "PRODUCT": method,
        "HAS_TEAMS": shop.has_subgroups and not shop.is_compact,
        "HAS_BIAS": bool(bias),
        "UNROLL": shop.unrolled(max(depth.integer, outputs.integer)),
        "UNROLL_LINES": shop.unrolled(depth.integer * outputs.integer, UNROLLED_PRODUCTS),
    }
    arguments = [shop.rewriter.expr(vector), at, shop.uint(stride)]
    if bias:
        biases, bias_at = _located(shop, bias[0], bias[1], span)
        bias_as = _constant(shop, bias[2])
        line = {"LENGTH": outputs, "TIGHT": "false"}
        lines = shop.bound(span, biases.names(INT) | _interpreted(shop, bias_as, sum) | line)
        names["BIAS_BYTES"] = sizes.look_up(bias_as, _BYTES)
        names |= {"biasChunk": lines.later("chunkOfLine"), "biasIn": lines.later("numberInChunk")}
        arguments.append(bias_at)
    return shop.call("multiplyHalves" if sum is HALF else "multiplyVector", span, names, arguments)


def _accumulation(shop: Workshop, memory: Memory, type: Type) -> Bindings:
    if type.bits > 32:
        raise Unlowerable(f"it adds `{type.name}`, and lowered code adds atomically in words of 32 bits")
    program = shop.original
    helper = "false"
    if program.stage is FRAGMENT:
        code = expressions_in(program)
        demotes = any(isinstance(expr, Intrinsic) and expr.opcode == op.DemoteToHelperInvocation for expr in code)
        helper = "helperInvocationEXT()" if demotes else "gl_HelperInvocation"
    sum = FLOAT if type.kind >= FLOATING else INT
    return {
        **memory.names(type),
        "Sum": sum,
        "Terms": sum.shapes[4],
        "IS_HELPER": helper,
        "HAS_SUBGROUPS": shop.has_subgroups,
    }


def reduce_sum(shop: Workshop, node: Intrinsic) -> Expr:
    pointer, offset, vector = node.operands
    memory, at = _located(shop, pointer, offset, node.span)
    names = _accumulation(shop, memory, vector.type.component) | _vector(shop, vector.type)
    return shop.call("accumulateVector", node.span, names, [at, shop.rewriter.expr(vector)])


def outer_product(shop: Workshop, node: Intrinsic) -> Expr:
    pointer, offset, column, row, layout, matrix_as, stride = node.operands
    sizes, span, layout, matrix_as = shop.shapes.sizes, node.span, _constant(shop, layout), _constant(shop, matrix_as)
    if matrix_as.integer not in _GRADIENTS:
        raise Unlowerable("its matrix holds neither 16-bit nor 32-bit floats")
    memory, at = _located(shop, pointer, offset, span)
    names: Bindings = {
        "Column": shop.rewriter.type(column.type),
        "Row": shop.rewriter.type(row.type),
        "AT(v, i)": _component(column.type),
        "ROWS": shop.shapes.argument(column.type, 0),
        "COLUMNS": shop.shapes.argument(row.type, 0),
        "BY_ROWS": sizes.equal(layout, ROW_MAJOR),
        "BY_COLUMNS": sizes.equal(layout, COLUMN_MAJOR),
    }
    arguments = [shared(each) for each in (at, shop.uint(stride), shop.rewriter.expr(column), shop.rewriter.expr(row))]

    def call(type: Type) -> Expr:
        function = shop.bound(span, _accumulation(shop, memory, type) | names)["accumulateOuterProduct"]
        return Call(function, arguments, span)

    if known(matrix_as) is not None:
        return call(_GRADIENTS[matrix_as.integer])
    is_half = sizes.equal(matrix_as, COMPONENT_VALUES["f16"])
    return Sequence([*arguments, Conditional(is_half, call(HALF), call(FLOAT), span)])


OPERATIONS: Operations = {
    op.CooperativeVectorLoadNV: load,
    op.CooperativeVectorStoreNV: store,
    op.CooperativeVectorMatrixMulNV: multiply,
    op.CooperativeVectorMatrixMulAddNV: multiply,
    op.CooperativeVectorReduceSumAccumulateNV: reduce_sum,
    op.CooperativeVectorOuterProductAccumulateNV: outer_product,
}
