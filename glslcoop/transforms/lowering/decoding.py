"""Decode functions, which get a buffer reference to the block that holds an element.

A shader cannot learn the address of a bound buffer. So for a load from one, the function is copied, and in the copy
each reference that comes from the first parameter is a position in that buffer (see `memory`).
"""

from __future__ import annotations

from glslcoop.ir import layout, tree
from glslcoop.ir.builder import shared
from glslcoop.ir.rewriting import Rewriter
from glslcoop.ir.tree import (
    LOCAL,
    Call,
    Conditional,
    Declare,
    Dereference,
    Element,
    Expr,
    Function,
    Load,
    Operation,
    Place,
    Return,
    Sequence,
    Shared,
    Static,
    Store,
    Variable,
)
from glslcoop.ir.types import BOOL, UINT, Array, Matrix, Reference, Struct, Type
from glslcoop.ir.walking import children, expressions_within, statements_within
from glslcoop.spec import op
from glslcoop.transforms.lowering.context import Bindings, LoweringContext, small_function
from glslcoop.transforms.lowering.memory import POSITION, Memory, member_offset, steps_to
from glslcoop.transforms.lowering.shapes import Sizes
from glslcoop.transforms.lowering.templates import Unlowerable


def _end(sizes: Sizes, type: Type, rules: int) -> Static:
    """Where the data ends, without the padding after a struct's last member. Arrays may have specialized lengths."""
    if isinstance(type, Struct):
        offsets = layout.placement(type, rules)[0]
        start, last = max(zip(offsets, type.members, strict=True), key=lambda pair: pair[0])
        return sizes.apply(op.IAdd, start, _end(sizes, last.type, last.layout or rules))
    if isinstance(type, Array):
        return sizes.times(type.size or type.count, layout.stride(type, rules))
    return sizes.of(layout.size(type, rules))


def _block_size(cx: LoweringContext, decode: Function) -> Static:
    """Of a function of the new tree."""
    reference, sizes = decode.parameters[0].variable.type, cx.shapes.sizes
    assert isinstance(reference, Reference) and reference.block is not None
    alignment = max(layout.widest_scalar(member.type) for member in reference.block.members)
    return sizes.times(sizes.share(_end(sizes, reference.block, 0), alignment), alignment)


def _rewritten(cx: LoweringContext, original: Function) -> Function:
    function = cx.rewriter.function(original)
    cx.rewriter.finish()
    return function


def _callable(cx: LoweringContext, memory: Memory, function: Function) -> Function:
    return function if memory.is_physical else _Copy(cx, memory, function, (0,), {}).function


def names_for(cx: LoweringContext, memory: Memory, original: Function) -> Bindings:
    """`decode`, its `Coordinates`, and `blockAt(at, index)`, which gives its first argument."""
    function = _rewritten(cx, original)
    reference, coordinates = (each.variable.type for each in function.parameters[:2])

    def block_at(at: Expr, index: Expr) -> Expr:
        position = memory.advanced(at, index, _block_size(cx, function))
        return Operation(reference, op.Bitcast, [position]) if memory.is_physical else position

    return {
        "decode": _callable(cx, memory, function),
        "Coordinates": coordinates,
        "blockAt": small_function("blockAt", memory.span, {"at": POSITION, "index": UINT}, block_at),
    }


def vector_names(cx: LoweringContext, memory: Memory, scalar: Function, vector: Function) -> Bindings:
    """`decodeVector`, which gives a `Decoded` of `DECODED` elements. Nothing if it cannot stand in for `scalar`."""
    if not vector.result.lanes or vector.parameters[0].variable.type is not scalar.parameters[0].variable.type:
        return {}
    try:
        function = _callable(cx, memory, _rewritten(cx, vector))
    except Unlowerable:
        return {}
    return {"decodeVector": function, "Decoded": vector.result, "DECODED": vector.result.lanes}


def _moved(expr: Expr) -> tuple[Expr, Operation] | None:
    """For `reference + n`: the reference, and the addition or subtraction on its address."""
    if isinstance(expr, Operation) and expr.opcode == op.ConvertUToPtr:
        sum = expr.operands[0]
        if isinstance(sum, Operation) and sum.opcode in (op.IAdd, op.ISub):
            address = sum.operands[0]
            if isinstance(address, Operation) and address.opcode == op.ConvertPtrToU:
                return address.operands[0], sum
    return None


class _Copy:
    """Of a function of the new tree, whose parameters at `positions` are positions in `memory`."""

    def __init__(
        self,
        cx: LoweringContext,
        memory: Memory,
        original: Function,
        positions: tuple[int, ...],
        copies: dict[tuple[Function, tuple[int, ...]], _Copy],
    ) -> None:
        self.cx = cx
        self.build = cx.build
        self.memory = memory
        self.copies = copies
        self.name = original.name
        self.variables = {original.parameters[position].variable for position in positions}
        statements = statements_within(original.body or [])
        self._find_variables(original)
        returned = [self._is_position(each.value) for each in statements if isinstance(each, Return) and each.value]
        self.returns_position = any(returned)
        self._require(all(returned) or not any(returned))
        self.rewriter = Rewriter(original.span, self._replace, lambda type: type)
        self.rewriter.functions = {callee: callee for callee in original.calls}
        self.function = self.rewriter.function(original)
        self.rewriter.finish()
        if self.returns_position:
            self.function.result = POSITION

    def _require(self, condition: bool) -> None:
        if not condition:
            raise Unlowerable(
                f"`{self.name}` needs the address of its block, and a bound buffer has none",
                "only read through that reference, or load the tensor from a buffer reference",
            )

    def _find_variables(self, function: Function) -> None:
        """The local variables that are given positions. They must be given nothing else."""
        body = function.body or []
        assignments = [(each.place, each.value) for each in expressions_within(body) if isinstance(each, Store)]
        for statement in statements_within(body):
            if isinstance(statement, Declare) and statement.variable.initializer is not None:
                assignments.append((statement.variable, statement.variable.initializer))
        count = 0
        while count != len(self.variables):
            count = len(self.variables)
            for place, value in assignments:
                if isinstance(place, Variable) and place.storage == LOCAL and self._is_position(value):
                    self.variables.add(place)
        self._require(all((place in self.variables) == self._is_position(value) for place, value in assignments))
        given = {each.variable for each in function.parameters if each.by_reference}
        self._require(not given & self.variables)

    def _callee(self, call: Call) -> _Copy | None:
        positions = tuple(index for index, argument in enumerate(call.arguments) if self._is_position(argument))
        if not positions:
            return None
        if (call.function, positions) not in self.copies:
            copy = _Copy(self.cx, self.memory, call.function, positions, self.copies)
            self.copies[call.function, positions] = copy
        return self.copies[call.function, positions]

    def _passed_on(self, expr: Expr) -> list[Expr]:
        """The parts of a reference's expression that it may be the same as, or lie at a distance from."""
        if isinstance(expr, Load):
            return [expr.place]
        if isinstance(expr, Shared | Store):
            return [expr.value]
        if isinstance(expr, Sequence):
            return expr.steps[-1:]
        if isinstance(expr, Conditional):
            return [expr.then, expr.otherwise]
        if isinstance(expr, Operation) and expr.opcode == op.Bitcast:
            return expr.operands
        moved = _moved(expr)
        return [moved[0]] if moved else []

    def _is_position(self, expr: Expr) -> bool:
        if not isinstance(expr.type, Reference):
            return False
        if isinstance(expr, Call):
            callee = self._callee(expr)
            return callee is not None and callee.returns_position
        return expr in self.variables or any(self._is_position(part) for part in self._passed_on(expr))

    def _replace(self, expr: Expr) -> Expr | None:
        if isinstance(expr, Static) or (isinstance(expr, Variable) and expr.storage != LOCAL):
            return expr
        if isinstance(expr, Call):
            callee = self._callee(expr)
            function = callee.function if callee else expr.function
            return Call(function, [self.rewriter.expr(each) for each in expr.arguments], expr.span)
        if isinstance(expr, Load):
            root = tree.root(expr.place)
            if isinstance(root, Dereference) and self._is_position(root.reference):
                return self._load(expr.place, root)
        if not self._is_position(expr):
            steps = expr.steps[-1:] if isinstance(expr, Sequence) else children(expr)
            self._require(not any(self._is_position(part) for part in steps))
            return None
        self._require(all(self._is_position(part) for part in self._passed_on(expr)))
        if isinstance(expr, Operation):
            return self._converted(expr)
        copy = self.rewriter.copy(expr)
        copy.type = POSITION
        return copy

    def _converted(self, expr: Operation) -> Expr:
        moved = _moved(expr)
        if moved is None:
            return self.rewriter.expr(expr.operands[0])
        reference, sum = moved
        at = self.rewriter.expr(reference)
        distance = self.build.convert(self.rewriter.expr(sum.operands[1]), UINT)
        return Operation(
            POSITION, sum.opcode, [at, self.build.construct(POSITION, [distance, self.build.literal_size(0)])]
        )

    def _load(self, place: Place, root: Dereference) -> Expr:
        at = self.rewriter.expr(root.reference)
        for step in steps_to(place):
            at = self._stepped(at, step, self.rewriter.expr(step.index))
        return self._value(place, at)

    def _stepped(self, at: Expr, step: Element, index: Expr) -> Expr:
        offset, type, rules = member_offset(step), step.base.type, step.base.layout
        if offset is not None:
            return self.memory.advanced(at, self.build.literal_size(offset), 1)
        if isinstance(type, Matrix) and rules & layout.ROW_MAJOR:
            raise Unlowerable(f"`{self.name}` reads a row-major matrix from its block")
        stride = type.bits // 8 if type.lanes else layout.stride(type, rules)
        return self.memory.advanced(at, self.build.convert(index, UINT), stride)

    def _value(self, place: Place, at: Expr) -> Expr:
        """What `place` holds, which lies at `at`, read one scalar at a time."""
        build, type, span = self.build, place.type, self.rewriter.span
        if type.lanes == 1:
            return build.convert(self.memory.viewed_load(UINT if type is BOOL else type, at, span), type)
        if isinstance(type, Array) and not isinstance(type.size, tree.Constant):
            raise Unlowerable(f"`{self.name}` copies an array whose length is a specialization constant")
        at = shared(at)
        if isinstance(type, Reference):
            words = [self.memory.advanced(at, build.literal_size(half), 4) for half in (0, 1)]
            halves = build.construct(POSITION, [self.memory.viewed_load(UINT, word, span) for word in words])
            return Operation(type, op.Bitcast, [halves])
        parts: list[Expr] = []
        for index in range(type.size.integer if isinstance(type, Array) and type.size else type.count):
            part = (
                build.member(place, type, index)
                if isinstance(type, Struct)
                else build.element(place, build.index(index))
            )
            assert isinstance(part, Element)
            parts.append(self._value(part, self._stepped(at, part, part.index)))
        return Operation(type, op.CompositeConstruct, parts)
