"""Tensor layouts and views, which become structs, and the loads and stores that go through them."""

from __future__ import annotations

from glslcoop.ir.folding import number
from glslcoop.ir.tree import Callback, Expr, Intrinsic, Null, Sequence, Static, Word
from glslcoop.ir.types import UINT, VOID, Array, FamilyType, Struct
from glslcoop.spec import grammar, op
from glslcoop.transforms.lowering import decoding, matrices
from glslcoop.transforms.lowering.context import Bindings, LoweringContext, Operations
from glslcoop.transforms.lowering.memory import Memory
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
_UNDEFINED = grammar.by_name("TensorClampMode", "Undefined").value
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
        "HAS_VIEW": True,
        "VIEW_PARAMETER": ", View v",
        "VIEW_ARGUMENT": ", v",
        "View": cx.rewriter.type(type),
        "VIEW_DIMENSIONS": dimensions.integer,
        "HAS_SIZES": cx.shapes.sizes.equal(cx.shapes.argument(type, 1), 1),
        "AXES": cx.build.construct(cx.build.array(UINT, dimensions), axes),
    }


def _parts(transfer: Intrinsic) -> tuple[Expr, Expr | None, Callback | None]:
    """The layout, the view and the first decode function."""
    _, _, layout, _, mask, *extras = transfer.operands
    assert isinstance(mask, Word)
    view = extras.pop(0) if mask.word & _HAS_VIEW else None
    decode = extras[0] if extras else None
    assert decode is None or isinstance(decode, Callback)
    return layout, view, decode


def may_clip(cx: LoweringContext, load: Intrinsic) -> bool:
    """Whether it may leave some elements of its matrix as they were."""
    if load.opcode != op.CooperativeMatrixLoadTensorNV or _parts(load)[1] is None:
        return False
    return bool(cx.instructions(op.TensorViewSetClipNV))


def matrix_axes(transfer: Intrinsic) -> tuple[int, int] | None:
    """The tensor's axes along which the rows and the columns count, if the slice has the shape of the matrix."""
    layout, view, _ = _parts(transfer)
    assert isinstance(layout.type, FamilyType)
    axes = list(range(layout.type.arguments[0].integer))
    if view is not None:
        assert isinstance(view.type, FamilyType)
        dimensions, has_sizes, *order = (each.integer for each in view.type.arguments)
        if has_sizes or dimensions != len(axes):
            return None
        axes = order
    return (axes[-2], axes[-1]) if len(axes) > 1 else None


def _layout_names(cx: LoweringContext, dimensions: int, mode: Static) -> Bindings:
    return {
        **_MODES,
        "Layout": cx.shapes.tensor_layout(dimensions),
        "Coordinates": cx.build.array(UINT, cx.shapes.sizes.of(dimensions)),
        "DIMENSIONS": dimensions,
        "MODE": mode,
        "HAS_VIEW": False,
        "VIEW_PARAMETER": "",
        "VIEW_ARGUMENT": "",
        "DECODES": False,
    }


def plain_names(cx: LoweringContext) -> Bindings:
    """For the memory of a load or store without a tensor, taken as one."""
    return _layout_names(cx, 2, cx.shapes.sizes.of(_UNDEFINED))


def addressing(cx: LoweringContext, node: Intrinsic, memory: Memory) -> tuple[Bindings, list[Expr]]:
    """What glsl/tensors.glsl needs to find each element: names, and the arguments for the layout and the view."""
    layout, view, decode = _parts(node)
    names = _layout_names(cx, cx.shapes.argument(layout.type, 0).integer, cx.shapes.argument(layout.type, 1))
    arguments = [cx.rewriter.expr(layout)]
    if view is not None:
        assert isinstance(view.type, FamilyType)
        names |= _view_names(cx, view.type)
        arguments.append(cx.rewriter.expr(view))
    if decode is not None:
        names |= decoding.names_for(cx, memory, decode.function) | {"DECODES": True}
    return names, arguments


def vector_decoding(cx: LoweringContext, load: Intrinsic, memory: Memory) -> Bindings:
    """The names for the second decode function, which gives several elements along the last axis, if there is one."""
    functions = [each.function for each in load.operands if isinstance(each, Callback)]
    return decoding.vector_names(cx, memory, *functions) if len(functions) == 2 else {}


def transfer(cx: LoweringContext, node: Intrinsic) -> Expr:
    matrix = node.operands[1]
    span, stores = node.span, node.opcode == op.CooperativeMatrixStoreTensorNV
    memory, at = matrices.located(cx, node)
    if stores and memory.parts_of_cell(matrix.type.component) > 1:
        advice = f"make it an array of `{matrix.type.component.name}`"
        raise Unlowerable("its shared array has wider numbers than the matrix", advice)
    if cx.in_blocks and not stores and not may_clip(cx, node):
        value: Expr = Null(cx.operand_type(matrix.type))  # to convert what is overwritten would be a waste
    else:
        value = cx.operand(matrix)
    names, arguments = addressing(cx, node, memory)
    names |= matrices.transfer_names(cx, node, memory, matrix.type) | {"STORES": stores}
    call = cx.call("transferTensor", span, names, [at, value, *arguments])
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
