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
from glslcoop.transforms.lowering.context import UNROLLED_PRODUCTS, Bindings, LoweringContext, Operations
from glslcoop.transforms.lowering.memory import Memory
from glslcoop.transforms.lowering.shapes import is_paired
from glslcoop.transforms.lowering.templates import Unlowerable

_NAMES: Bindings = {name.upper(): value for name, value in COMPONENT_VALUES.items()}
_BYTES = {value: each.size for value, each in COMPONENT_TYPES.items()}
_SIGNED = {value: int(each.name[0] == "s") for value, each in COMPONENT_TYPES.items()}
_INTEGER = {value: int(each.name[0] in "su") for value, each in COMPONENT_TYPES.items()}
_GRADIENTS = {COMPONENT_VALUES["f16"]: HALF, COMPONENT_VALUES["f32"]: FLOAT}


def _located(cx: LoweringContext, pointer: Expr, offset: Expr, span: Span) -> tuple[Memory, Expr]:
    address = cx.rewriter.expr(pointer)
    assert isinstance(address, Address)
    memory = Memory(cx, address.place, span)
    return memory, memory.at(cx.rewriter.expr(offset), 1)


def _constant(cx: LoweringContext, value: Expr) -> Static:
    return cx.shapes.sizes.of(cx.rewriter.expr(value))


def _component(type: Type) -> str:
    return "v.e[(i) / 2u][(i) % 2u]" if is_paired(type) else "v.e[i]"


def _vector(cx: LoweringContext, type: Type) -> Bindings:
    return {
        "Vector": cx.rewriter.type(type),
        "COUNT": cx.shapes.argument(type, 0),
        "UNROLL": cx.unrolled(type.count),
        "AT(v, i)": _component(type),
        "IS_PAIRED": is_paired(type),
    }


def load(cx: LoweringContext, node: Intrinsic) -> Expr:
    memory, at = _located(cx, node.operands[0], node.operands[1], node.span)
    return cx.call("loadVector", node.span, memory.names(node.type.component) | _vector(cx, node.type), [at])


def store(cx: LoweringContext, node: Intrinsic) -> Expr:
    pointer, offset, vector = node.operands[:3]
    memory, at = _located(cx, pointer, offset, node.span)
    names = memory.names(vector.type.component) | _vector(cx, vector.type)
    return cx.call("storeVector", node.span, names, [at, cx.rewriter.expr(vector)])


def _interpreted(cx: LoweringContext, interpretation: Static, sum: Type) -> Bindings:
    sizes = cx.shapes.sizes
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


def _method(cx: LoweringContext, result: Type, input_as: Static, matrix_as: Static) -> tuple[str, Type]:
    """The template for a product, and the type that it adds in."""
    factors = [COMPONENT_TYPES[each.integer] for each in (input_as, matrix_as) if known(each) is not None]
    names = [each.name.removesuffix("packed") for each in factors]
    if result is HALF and names == ["f16", "f16"]:
        return "productOfHalves", HALF
    if result.kind == FLOATING or any(not _INTEGER[each.value] for each in factors):
        return "productOfNumbers", FLOAT
    if cx.target.has_integer_dot and len(names) == 2 and set(names) <= {"s8", "u8"}:
        return "productOfBytes", INT
    return "productOfNumbers", INT


def multiply(cx: LoweringContext, node: Intrinsic) -> Expr:
    sizes, span, operands = cx.shapes.sizes, node.span, list(node.operands)
    bias = [operands.pop(5) for _ in range(3)] if node.opcode == op.CooperativeVectorMatrixMulAddNV else []
    vector, input_as, pointer, offset, matrix_as, _, depth, layout, transposed, stride = operands[:10]
    input_as, matrix_as, depth, layout = (_constant(cx, each) for each in (input_as, matrix_as, depth, layout))
    method, sum = _method(cx, node.type.component, input_as, matrix_as)
    outputs = cx.shapes.argument(node.type, 0)
    # A line is what lies together in memory: a row of the matrix as it is applied, or else a column.
    by_rows = sizes.equal(sizes.equal(layout, COLUMN_MAJOR), _constant(cx, transposed))
    matrix, at = _located(cx, pointer, offset, span)
    line: Bindings = {
        "LENGTH": sizes.choose(by_rows, depth, outputs),
        "TIGHT": sizes.equal(sizes.smaller(layout, INFERENCING_OPTIMAL), INFERENCING_OPTIMAL),
    }
    lines = cx.bound(span, matrix.names(INT) | _interpreted(cx, matrix_as, sum) | line)
    names: Bindings = {
        **_interpreted(cx, input_as, sum),
        "In": vector.type.component,
        "FROM_FLOAT": vector.type.kind == FLOATING,
        "FROM_SIGNED": vector.type.kind == SIGNED,
        "Input": cx.rewriter.type(vector.type),
        "Result": cx.rewriter.type(node.type),
        "AT(v, i)": _component(vector.type),
        "IS_PAIRED": is_paired(vector.type),
        "RESULT_AT(v, i)": _component(node.type),
        "Pairs": cx.shapes.holder(HALF.shapes[2], sizes.share(depth, 2)),
        "Out": node.type.component,
        "Factors": cx.shapes.holder(sum, depth),
        "Sums": cx.shapes.holder(sum, outputs),
        "INPUTS": depth,
        "OUTPUTS": outputs,
        "BY_ROWS": by_rows,
        "WEIGHT_BYTES": sizes.look_up(matrix_as, _BYTES),
        "INPUT_WORD": "int" if _SIGNED.get(input_as.integer) else "uint",
        "WEIGHT_WORD": "int" if _SIGNED.get(matrix_as.integer) else "uint",
        "weightChunk": lines.later("chunkOfLine"),
        "weightIn": lines.later("numberInChunk"),
        "PRODUCT": method,
        "HAS_TEAMS": cx.has_subgroups and not cx.target.is_cpu,
        "HAS_BIAS": bool(bias),
        "UNROLL": cx.unrolled(max(depth.integer, outputs.integer)),
        "UNROLL_LINES": cx.unrolled(depth.integer * outputs.integer, UNROLLED_PRODUCTS),
    }
    arguments = [cx.rewriter.expr(vector), at, cx.uint(stride)]
    if bias:
        biases, bias_at = _located(cx, bias[0], bias[1], span)
        bias_as = _constant(cx, bias[2])
        line = {"LENGTH": outputs, "TIGHT": "false"}
        lines = cx.bound(span, biases.names(INT) | _interpreted(cx, bias_as, sum) | line)
        names["BIAS_BYTES"] = sizes.look_up(bias_as, _BYTES)
        names |= {"biasChunk": lines.later("chunkOfLine"), "biasIn": lines.later("numberInChunk")}
        arguments.append(bias_at)
    return cx.call("multiplyHalves" if sum is HALF else "multiplyVector", span, names, arguments)


def _accumulation(cx: LoweringContext, memory: Memory, type: Type) -> Bindings:
    if type.bits > 32:
        raise Unlowerable(f"it adds `{type.name}`, and lowered code adds atomically in words of 32 bits")
    program = cx.original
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
        "HAS_SUBGROUPS": cx.has_subgroups,
    }


def reduce_sum(cx: LoweringContext, node: Intrinsic) -> Expr:
    pointer, offset, vector = node.operands
    memory, at = _located(cx, pointer, offset, node.span)
    names = _accumulation(cx, memory, vector.type.component) | _vector(cx, vector.type)
    return cx.call("accumulateVector", node.span, names, [at, cx.rewriter.expr(vector)])


def outer_product(cx: LoweringContext, node: Intrinsic) -> Expr:
    pointer, offset, column, row, layout, matrix_as, stride = node.operands
    sizes, span, layout, matrix_as = cx.shapes.sizes, node.span, _constant(cx, layout), _constant(cx, matrix_as)
    if matrix_as.integer not in _GRADIENTS:
        raise Unlowerable("its matrix holds neither 16-bit nor 32-bit floats")
    memory, at = _located(cx, pointer, offset, span)
    names: Bindings = {
        "Column": cx.rewriter.type(column.type),
        "Row": cx.rewriter.type(row.type),
        "AT(v, i)": _component(column.type),
        "ROWS": cx.shapes.argument(column.type, 0),
        "COLUMNS": cx.shapes.argument(row.type, 0),
        "BY_ROWS": sizes.equal(layout, ROW_MAJOR),
        "BY_COLUMNS": sizes.equal(layout, COLUMN_MAJOR),
    }
    arguments = [shared(each) for each in (at, cx.uint(stride), cx.rewriter.expr(column), cx.rewriter.expr(row))]

    def call(type: Type) -> Expr:
        function = cx.bound(span, _accumulation(cx, memory, type) | names)["accumulateOuterProduct"]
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
