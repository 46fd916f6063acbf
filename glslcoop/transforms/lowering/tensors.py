"""Tensor layouts and views, which become structs, and the loads and stores that go through them."""

from __future__ import annotations

from glslcoop.ir.folding import number
from glslcoop.ir.tree import Callback, Expr, Intrinsic, Sequence, Word
from glslcoop.ir.types import UINT, VOID, Array, FamilyType, Struct
from glslcoop.spec import grammar, op
from glslcoop.transforms.lowering import decoding, matrices
from glslcoop.transforms.lowering.templates import Unlowerable
from glslcoop.transforms.lowering.workshop import Bindings, Operations, Workshop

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


def create(shop: Workshop, node: Intrinsic) -> Expr:
    struct = shop.rewriter.type(node.type)
    assert isinstance(struct, Struct)
    fields: list[Expr] = []
    for member in struct.members:
        type = member.type
        values = _FIRST_VALUES.get(member.name, [0] * 5)[: type.count]
        items: list[Expr] = [number(type.element, value) for value in values]
        fields.append(shop.build.construct(type, items) if isinstance(type, Array) else number(type, 0))
    return shop.build.construct(struct, fields)


def change(shop: Workshop, node: Intrinsic) -> Expr:
    template, field = _SETTERS[node.opcode]
    tensor, values = shop.rewriter.expr(node.operands[0]), [shop.uint(each) for each in node.operands[1:]]
    array = shop.build.array(UINT, shop.shapes.sizes.of(len(values)))
    argument = values[0] if field == "padding" else shop.build.construct(array, values)
    names: Bindings = {
        "Tensor": tensor.type,
        "Values": argument.type,
        "FIELD": field,
        "DIMENSIONS": shop.shapes.argument(node.type, 0).integer,
        "IS_VIEW": node.opcode == op.TensorViewSetDimensionNV,
    }
    return shop.call(template, node.span, names, [tensor, argument])


def _view_names(shop: Workshop, type: FamilyType) -> Bindings:
    dimensions = shop.shapes.argument(type, 0)
    axes: list[Expr] = [shop.shapes.argument(type, position) for position in range(2, len(type.arguments))]
    return {
        "View": shop.rewriter.type(type),
        "VIEW_DIMENSIONS": dimensions.integer,
        "HAS_SIZES": shop.shapes.sizes.equal(shop.shapes.argument(type, 1), 1),
        "AXES": shop.build.construct(shop.build.array(UINT, dimensions), axes),
    }


def transfer(shop: Workshop, node: Intrinsic) -> Expr:
    pointer, matrix, layout, _, mask, *extras = node.operands
    assert isinstance(mask, Word)
    span, stores = node.span, node.opcode == op.CooperativeMatrixStoreTensorNV
    memory, at = matrices.located(shop, pointer, span)
    if stores and memory.parts_of_cell(matrix.type.component) > 1:
        advice = f"make it an array of `{matrix.type.component.name}`"
        raise Unlowerable("its shared array has wider numbers than the matrix", advice)
    dimensions = shop.shapes.argument(layout.type, 0)
    names: Bindings = {
        **matrices.transfer_names(shop, node, memory, matrix.type),
        **_MODES,
        "Layout": shop.rewriter.type(layout.type),
        "Coordinates": shop.build.array(UINT, dimensions),
        "DIMENSIONS": dimensions.integer,
        "MODE": shop.shapes.argument(layout.type, 1),
        "STORES": stores,
        "HAS_VIEW": mask.word & _HAS_VIEW,
    }
    arguments = [at, shop.rewriter.expr(matrix), shop.rewriter.expr(layout)]
    if mask.word & _HAS_VIEW:
        view = extras.pop(0)
        assert isinstance(view.type, FamilyType)
        names |= _view_names(shop, view.type)
        arguments.append(shop.rewriter.expr(view))
    names["DECODES"] = bool(extras)
    if extras:  # a second function decodes several elements at once, but an implementation need not call it
        assert isinstance(extras[0], Callback)
        names |= decoding.names_for(shop, memory, extras[0].function)
    call = shop.call("transferTensor", span, names, arguments)
    return Sequence([call, Expr(VOID)]) if stores else call


def with_scalar_decode(shop: Workshop, node: Intrinsic) -> Expr:
    """A load that is not lowered, without its second decode function, whose result is no longer a vector."""
    load = shop.rewriter.copy(node)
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
