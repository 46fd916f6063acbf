"""Tensor layouts and views, which become structs, and the loads and stores that go through them."""

from __future__ import annotations

from glslcoop.ir.folding import number
from glslcoop.ir.tree import Callback, Expr, Intrinsic, Sequence, Word
from glslcoop.ir.types import UINT, VOID, Array, FamilyType, Struct
from glslcoop.spec import grammar, op
from glslcoop.transforms.lowering import decoding, matrices
from glslcoop.transforms.lowering.context import Bindings, LoweringContext, Operations
from glslcoop.transforms.lowering.templates import Unlowerable

_NO_LIMIT = 0xFFFFFFFF
_FIRST_VALUES = {"block": [1] * 5, "clip": [0, _NO_LIMIT, 0, _NO_LIMIT]}  # all other fields start as zeros
_MODES: Bindings = {
    name: grammar.by_name("TensorClampMode", mode).value
    for name, mode in [
        ("UNDEFINED", "Undefined"),
        ("CONSTANT", "Constant"),
        ("CLAMP_TO_EDGE", "ClampToEdge"),
        ("REPEAT", "Repeat"),
    ]
}
_HAS_VIEW = grammar.by_name("TensorAddressingOperands", "TensorView").value
_DECODES_VECTORS = grammar.by_name("TensorAddressingOperands", "DecodeVectorFunc").value
# The template of each setter, and the field for the one that only replaces a field.
_SETTERS = {
    op.TensorLayoutSetDimensionNV: ("withDimensions", ""),
    op.TensorViewSetDimensionNV: ("withDimensions", ""),
    op.TensorLayoutSliceNV: ("sliced", ""),
    op.TensorLayoutSetBlockSizeNV: ("withField", "block"),
    op.TensorLayoutSetStrideNV: ("withField", "stride"),
    op.TensorViewSetStrideNV: ("withField", "stride"),
    op.TensorLayoutSetClampValueNV: ("withField", "padding"),
    op.TensorViewSetClipNV: ("withField", "clip"),
}


def create(cx: LoweringContext, node: Intrinsic) -> Expr:
    struct = cx.rewriter.type(node.type)
    assert isinstance(struct, Struct)
    fields: list[Expr] = []
    for member in struct.members:
        type = member.type
        values = _FIRST_VALUES.get(member.name, [0] * 5)[: type.count]
        items: list[Expr] = [number(type.element, value) for value in values]
        fields.append(cx.build.construct(type, items) if isinstance(type, Array) else number(type, 0))
    return cx.build.construct(struct, fields)


def change(cx: LoweringContext, node: Intrinsic) -> Expr:
    template, field = _SETTERS[node.opcode]
    tensor, values = cx.rewriter.expr(node.operands[0]), [cx.uint(each) for each in node.operands[1:]]
    array = cx.build.array(UINT, cx.shapes.sizes.of(len(values)))
    argument = values[0] if field == "padding" else cx.build.construct(array, values)
    names: Bindings = {
        "Tensor": tensor.type,
        "Values": argument.type,
        "FIELD": field,
        "DIMENSIONS": cx.shapes.argument(node.type, 0).integer,
        "IS_VIEW": node.opcode == op.TensorViewSetDimensionNV,
    }
    return cx.call(template, node.span, names, [tensor, argument])


def _view_names(cx: LoweringContext, type: FamilyType) -> Bindings:
    dimensions = cx.shapes.argument(type, 0)
    axes: list[Expr] = [cx.shapes.argument(type, position) for position in range(2, len(type.arguments))]
    return {
        "View": cx.rewriter.type(type),
        "VIEW_DIMENSIONS": dimensions.integer,
        "HAS_SIZES": cx.shapes.sizes.equal(cx.shapes.argument(type, 1), 1),
        "AXES": cx.build.construct(cx.build.array(UINT, dimensions), axes),
    }


def transfer(cx: LoweringContext, node: Intrinsic) -> Expr:
    pointer, matrix, layout, _, mask, *extras = node.operands
    assert isinstance(mask, Word)
    span, stores = node.span, node.opcode == op.CooperativeMatrixStoreTensorNV
    memory, at = matrices.located(cx, pointer, span)
    if stores and memory.parts_of_cell(matrix.type.component) > 1:
        advice = f"make it an array of `{matrix.type.component.name}`"
        raise Unlowerable("its shared array has wider numbers than the matrix", advice)
    dimensions = cx.shapes.argument(layout.type, 0)
    names: Bindings = {
        **matrices.transfer_names(cx, node, memory, matrix.type),
        **_MODES,
        "Layout": cx.rewriter.type(layout.type),
        "Coordinates": cx.build.array(UINT, dimensions),
        "DIMENSIONS": dimensions.integer,
        "MODE": cx.shapes.argument(layout.type, 1),
        "STORES": stores,
        "HAS_VIEW": mask.word & _HAS_VIEW,
    }
    arguments = [at, cx.rewriter.expr(matrix), cx.rewriter.expr(layout)]
    if mask.word & _HAS_VIEW:
        view = extras.pop(0)
        assert isinstance(view.type, FamilyType)
        names |= _view_names(cx, view.type)
        arguments.append(cx.rewriter.expr(view))
    names["DECODES"] = bool(extras)
    if extras:  # a second function decodes several elements at once, but an implementation need not call it
        assert isinstance(extras[0], Callback)
        names |= decoding.names_for(cx, memory, extras[0].function)
    call = cx.call("transferTensor", span, names, arguments)
    return Sequence([call, Expr(VOID)]) if stores else call


def with_scalar_decode(cx: LoweringContext, node: Intrinsic) -> Expr:
    """A load that is not lowered, without its second decode function, whose result is no longer a vector."""
    load = cx.rewriter.copy(node)
    assert isinstance(load, Intrinsic)
    load.operands = [
        Word(each.word & ~_DECODES_VECTORS) if isinstance(each, Word) else each for each in load.operands[:-1]
    ]
    load.capabilities.remove("CooperativeMatrixDecodeVectorNV")
    return load


OPERATIONS: Operations = {
    op.CreateTensorLayoutNV: create,
    op.CreateTensorViewNV: create,
    op.CooperativeMatrixLoadTensorNV: transfer,
    op.CooperativeMatrixStoreTensorNV: transfer,
    **dict.fromkeys(_SETTERS, change),
}
