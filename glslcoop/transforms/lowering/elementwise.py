"""Operations that treat each component of a vector or a matrix alike, and the making of such values."""

from __future__ import annotations

from glslcoop.base.hints import Callable
from glslcoop.base.source import Span
from glslcoop.builtins.recipes import opcode_named
from glslcoop.ir.builder import shared
from glslcoop.ir.folding import known
from glslcoop.ir.tree import (
    LOCAL,
    Address,
    Call,
    Evaluate,
    Expr,
    Function,
    Intrinsic,
    Load,
    Loop,
    Operation,
    Place,
    Return,
    Sequence,
    Static,
    Stmt,
    Store,
    Variable,
)
from glslcoop.ir.types import BOOL, FLOATING, UINT, VOID, FamilyType, Struct, Type
from glslcoop.spec import grammar, op
from glslcoop.transforms.lowering.context import LoweringContext, parameter
from glslcoop.transforms.lowering.shapes import is_paired
from glslcoop.transforms.lowering.templates import Unlowerable


def _opcodes(first: int, last: int) -> set[int]:
    return set(range(first, last + 1))


def _standard(first: str, last: str) -> set[int]:
    return _opcodes(opcode_named(f"std.{first}"), opcode_named(f"std.{last}"))


_CONVERSIONS = _opcodes(op.ConvertFToU, op.QuantizeToF16) | {op.Bitcast, op.CooperativeMatrixConvertUseEXT}
_ARITHMETIC = _opcodes(op.SNegate, op.MatrixTimesScalar) | _opcodes(op.IAddCarry, op.SMulExtended) | {op.FmaKHR}
_COMPARISONS_AND_LOGIC = _opcodes(op.IsNan, op.FUnordGreaterThanEqual)
_BIT_OPERATIONS = _opcodes(op.ShiftRightLogical, op.BitCount)
_DERIVATIVES = _opcodes(op.DPdx, op.FwidthCoarse)
_BROADCASTS = {op.GroupNonUniformBroadcast, op.GroupNonUniformBroadcastFirst, op.GroupNonUniformRotateKHR}
_SHUFFLES_AND_SCANS = _opcodes(op.GroupNonUniformShuffle, op.GroupNonUniformQuadSwap)
_MATH_FUNCTIONS = _standard("Round", "InverseSqrt") | _standard("ModfStruct", "Ldexp") | _standard("NMin", "NClamp")
_BIT_SEARCHES = _standard("FindILsb", "FindUMsb")
ELEMENTWISE = {
    *_CONVERSIONS,
    *_ARITHMETIC,
    *_COMPARISONS_AND_LOGIC,
    *_BIT_OPERATIONS,
    *_DERIVATIVES,
    *_BROADCASTS,
    *_SHUFFLES_AND_SCANS,
    *_MATH_FUNCTIONS,
    *_BIT_SEARCHES,
    op.CopyObject,
    op.ExpectKHR,
}
_FAMILY_NAMES = ("Cooperative", "LongVector", "SPV_EXT_cooperative")  # of capabilities and decorations


def array_of(cx: LoweringContext, holder: Place) -> Place:
    assert isinstance(holder.type, Struct)
    return cx.build.member(holder, holder.type, 0)


def component(cx: LoweringContext, type: Type, holder: Place, index: Expr) -> Place:
    """Of `holder`, which stands for a value of the original's `type`. For a matrix, `index` is a slot."""
    build, array = cx.build, array_of(cx, holder)
    if not is_paired(type):
        return build.element(array, index)
    both = [shared(build.convert(index, UINT)), build.literal_size(2)]
    pair = build.element(array, build.operation(op.UDiv, UINT, both))
    return build.element(pair, build.operation(op.UMod, UINT, both))


def extracted(cx: LoweringContext, type: Type, vector: Expr, index: int) -> Expr:
    """Like `component`, for a value."""
    build, array = cx.build, cx.build.extract(vector, 0)
    return (
        build.extract(build.extract(array, index // 2), index % 2) if is_paired(type) else build.extract(array, index)
    )


def _loop(cx: LoweringContext, type: Type, in_pairs: bool, span: Span, step: Callable[[Expr], Expr]) -> list[Stmt]:
    """Evaluates `step` for each index into a value of the original's `type`."""
    assert isinstance(type, FamilyType)
    build, shapes = cx.build, cx.shapes
    if type.family.shape == "matrix":
        count, usual = shapes.blocks(type).slots, shapes.blocks(type).usual_slots
    else:
        count, usual = shapes.sizes.share(shapes.argument(type, 0), 2 if in_pairs else 1), type.count
    counter = Variable("i", UINT, LOCAL, 0, span)
    loop = Loop(span, True, [grammar.by_name("LoopControl", "Unroll" if cx.unrolls(usual) else "DontUnroll").value])
    loop.condition = Operation(BOOL, op.ULessThan, [Load(counter, span), count])
    loop.body = [Evaluate(span, step(shared(Load(counter, span))))]
    loop.step = Store(counter, Operation(UINT, op.IAdd, [Load(counter, span), build.literal_size(1)]))
    return [Evaluate(span, Store(counter, build.literal_size(0))), loop]


def _for_each(
    cx: LoweringContext, type: Type, given: list[Expr], span: Span, make: Callable[[list[Expr]], Expr]
) -> Expr:
    """A call of a new function that fills a value of `type`, or a struct of such, with what `make` gives.

    `type` and `given` are the original's. `make` gets the operands again, with one component in place of each whole,
    or two if `_in_pairs`.
    """
    build, in_pairs = cx.build, _in_pairs(type, given)
    result = Variable("result", cx.operand_type(type), LOCAL, 0, span)
    function = Function("forEach", result.type, [], span)
    arguments: list[Expr] = []
    sources: list[Expr] = []
    for operand in given:
        value = cx.operand(operand)
        if isinstance(value, Address):
            raise Unlowerable("it takes a variable, not a value")
        if isinstance(operand.type, FamilyType) or not (value.type is VOID or isinstance(value, Static)):
            function.parameters.append(parameter("operand", value.type, span))
            arguments.append(value)
            value = function.parameters[-1].variable
            value.in_memory = isinstance(operand.type, FamilyType)
        sources.append(value)

    def part(whole: Type, holder: Place, index: Expr) -> Place:
        return build.element(array_of(cx, holder), index) if in_pairs else component(cx, whole, holder, index)

    def step(index: Expr) -> Expr:
        operands: list[Expr] = []
        for operand, source in zip(given, sources, strict=True):
            if isinstance(source, Variable):
                source = Load(part(operand.type, source, index) if source.in_memory else source, span)
            operands.append(source)
        value = make(operands)
        if not isinstance(type, Struct):
            return Store(part(type, result, index), value)
        assert isinstance(result.type, Struct)
        value = shared(value)
        targets = [part(each.type, build.member(result, result.type, i), index) for i, each in enumerate(type.members)]
        return Sequence([Store(target, build.extract(value, i)) for i, target in enumerate(targets)])

    whole = type.members[0].type if isinstance(type, Struct) else type
    function.body = [*_loop(cx, whole, in_pairs, span, step), Return(span, Load(result, span))]
    return Call(function, arguments, span)


def _in_pairs(type: Type, given: list[Expr]) -> bool:
    return is_paired(type) and all(is_paired(each.type) for each in given if isinstance(each.type, FamilyType))


def operation(cx: LoweringContext, node: Operation | Intrinsic, span: Span) -> Expr:
    type, in_pairs = node.type, _in_pairs(node.type, node.operands)
    if isinstance(type, Struct):
        part: Type = cx.shapes.struct("Results", {member.name: member.type.component for member in type.members})
    else:
        part = type.component.shapes[2 if in_pairs else 1]

    return _for_each(cx, type, node.operands, span, lambda operands: applied(node, part, operands, span))


def applied(node: Operation | Intrinsic, part: Type, operands: list[Expr], span: Span) -> Expr:
    """The same operation on parts of its operands: components, pairs of them, or tiles. It gives a `part`."""
    opcode = node.opcode
    if opcode in (op.VectorTimesScalar, op.MatrixTimesScalar) and part.lanes == 1:
        opcode = op.FMul if part.kind == FLOATING else op.IMul
    elif opcode in (op.CooperativeMatrixConvertUseEXT, op.Bitcast) and operands[0].type is part:
        return operands[0]
    if isinstance(node, Operation):
        computed = Operation(part, opcode, operands)
        computed.precise = node.precise
        return computed
    other = Intrinsic(part, opcode, operands, span, node.name)
    other.capabilities = [name for name in node.capabilities if not name.startswith(_FAMILY_NAMES)]
    other.decoration = "" if node.decoration.startswith(_FAMILY_NAMES) else node.decoration
    other.effects = node.effects
    return other


def constructed(cx: LoweringContext, type: FamilyType, parts: list[Expr], span: Span) -> Expr:
    """From the original's parts: one scalar for all components, or scalars and vectors that give them in turn."""
    build, rewriter = cx.build, cx.rewriter
    if parts[0].type.lanes == 1 and all(part is parts[0] for part in parts):
        each = type.component.shapes[2 if is_paired(type) else 1]
        return _for_each(cx, type, parts[:1], span, lambda operands: build.splat(each, operands[0]))
    scalars: list[Expr] = []
    for part in parts:
        value = rewriter.expr(part)
        if part.type.lanes == 1:
            scalars.append(value)
        elif part.type.lanes:
            value = shared(value)
            scalars += [build.extract(value, index) for index in range(part.type.lanes)]
        else:
            value = shared(value)
            scalars += [extracted(cx, part.type, value, index) for index in range(part.type.count)]
    holder = rewriter.type(type)
    assert isinstance(holder, Struct)
    if known(type.arguments[0]) is not None and not is_paired(type):
        return build.construct(holder, [build.construct(holder.members[0].type, scalars)])
    result = Variable("", holder, LOCAL, 0, span)
    places = [component(cx, type, result, build.index(index)) for index in range(len(scalars))]
    return Sequence(
        [*[Store(place, scalar) for place, scalar in zip(places, scalars, strict=True)], Load(result, span)]
    )
