"""What long vectors add to cooperative ones: functions of a whole vector, and a place in blocks."""

from __future__ import annotations

from glslcoop.base.source import Span
from glslcoop.builtins.recipes import opcode_named
from glslcoop.ir import layout
from glslcoop.ir.builder import shared
from glslcoop.ir.tree import Expr, Intrinsic, Operation
from glslcoop.ir.types import FLOAT, HAS_LONG_VECTOR, Array, FamilyType, Matrix, Struct, Type
from glslcoop.spec import op
from glslcoop.spec.layout import STD140, STD430
from glslcoop.transforms.lowering import elementwise
from glslcoop.transforms.lowering.context import Bindings, LoweringContext
from glslcoop.transforms.lowering.templates import Unlowerable

_TEMPLATES = {
    op.Dot: "dotOfVectors",
    op.Any: "anyInVector",
    op.All: "allInVector",
    opcode_named("std.Length"): "lengthOfVector",
    opcode_named("std.Distance"): "distanceOfVectors",
    opcode_named("std.Normalize"): "normalizedVector",
    opcode_named("std.FaceForward"): "forwardVector",
    opcode_named("std.Reflect"): "reflectedVector",
    opcode_named("std.Refract"): "refractedVector",
}


def _names(cx: LoweringContext, type: Type) -> Bindings:
    return {
        "Vector": cx.rewriter.type(type),
        "T": type.component,
        "Sum": type.component if type.bits == 64 else FLOAT,
        "COUNT": cx.shapes.argument(type, 0),
        "UNROLL": cx.unrolled(type.count),
    }


def operation(cx: LoweringContext, node: Operation | Intrinsic, span: Span) -> Expr | None:
    """None for one that treats each component alike."""
    build, first = cx.build, node.operands[0]
    if node.opcode in _TEMPLATES:
        arguments = [cx.rewriter.expr(each) for each in node.operands]
        if arguments[-1].type.lanes == 1:  # the ratio of `refract`
            arguments[-1] = build.convert(arguments[-1], first.type.component)
        return cx.call(_TEMPLATES[node.opcode], span, _names(cx, first.type), arguments)
    if node.opcode == op.GroupNonUniformAllEqual:
        each = build.reshaped(node.operands[1].type, node.type)
        votes = elementwise.operation(cx, Intrinsic(each, node.opcode, node.operands, span), span)
        return cx.call("allInVector", span, _names(cx, each), [votes])
    if node.opcode not in (op.Bitcast, op.CopyObject):
        return None
    if node.type.count != first.type.count or node.type.bits != first.type.bits:
        raise Unlowerable("it changes the number of components")
    # A short cooperative vector converts to and from an ordinary one.
    if first.type.lanes and isinstance(node.type, FamilyType):
        return elementwise.constructed(cx, node.type, [first], span)
    if node.type.lanes:
        value = shared(cx.rewriter.expr(first))
        return build.construct(
            node.type, [elementwise.extracted(cx, first.type, value, i) for i in range(node.type.lanes)]
        )
    return None


def _lies_alike(type: Type, a: int, b: int) -> bool:
    if isinstance(type, Struct):
        same_offsets = layout.placement(type, a)[0] == layout.placement(type, b)[0]
        return same_offsets and all(_lies_alike(member.type, a, b) for member in type.members)
    if isinstance(type, Array | Matrix):
        return layout.stride(type, a) == layout.stride(type, b) and _lies_alike(type.element, a, b)
    return True


def pack_members(original: Struct, block: Struct) -> None:
    """`std140` would pad the array that stands for a long vector, so its member of `block` becomes `std430`."""
    for old, new in zip(original.members, block.members, strict=True):
        if old.type.contents & HAS_LONG_VECTOR and old.layout & layout.RULE == STD140:
            new.layout = old.layout & ~layout.RULE | STD430
            if not _lies_alike(old.type, old.layout, new.layout):
                advice = "use the `std430` or `scalar` layout"
                raise Unlowerable(f"`{old.name}` has both a long vector and the padding of `std140`", advice)
