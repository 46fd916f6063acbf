"""The pass: which types and expressions are replaced, and by what."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING
from glslcoop.base.source import Span
from glslcoop.diagnostics.reporter import Abort, Reporter
from glslcoop.ir import tree
from glslcoop.ir.builder import shared
from glslcoop.ir.folding import known
from glslcoop.ir.rewriting import Rewriter
from glslcoop.ir.tree import (
    Call,
    Declare,
    Dereference,
    Element,
    Evaluate,
    Expr,
    Function,
    Intrinsic,
    Load,
    Null,
    Operation,
    Place,
    Program,
    Shared,
    Spec,
    Static,
    Stmt,
    Store,
    TypeOperand,
    Variable,
    Word,
)
from glslcoop.ir.types import HAS_FAMILY, HAS_LONG_VECTOR, Array, FamilyType, Struct, Type
from glslcoop.ir.walking import expressions_within
from glslcoop.spec import lowered, op
from glslcoop.transforms.lowering import elementwise, long_vectors, matrices, tensors, vectors
from glslcoop.transforms.lowering.context import LoweringContext
from glslcoop.transforms.lowering.memory import declare_aliasing
from glslcoop.transforms.lowering.shapes import TENSOR_LAYOUT, TENSOR_VIEW, is_matrix
from glslcoop.transforms.lowering.target import Target
from glslcoop.transforms.lowering.templates import NoSharedMemory, Unlowerable

if TYPE_CHECKING:
    from glslcoop.transforms.lowering.tiles.operations import TileOperations

_OPERATIONS = {
    "vectors": vectors.OPERATIONS,
    "matrices": matrices.OPERATIONS | tensors.OPERATIONS,
}


def lower(program: Program, target: Target, reporter: Reporter) -> Program:
    """Turns the kinds of type that the target names into ordinary code. Raises `Abort` after reporting an error."""
    return Lowering(program, target, reporter, []).run()


def _kind(type: Type) -> str:
    if not isinstance(type, FamilyType):
        return ""
    if type.family.shape == "vector":
        return "vectors"
    return "matrices" if is_matrix(type) or type.family.instruction in (TENSOR_LAYOUT, TENSOR_VIEW) else ""


class Lowering:
    def __init__(self, original: Program, target: Target, reporter: Reporter, fixed: list[int]) -> None:
        """`fixed` has the ids of the specialization constants that have been replaced in `original`."""
        self.original = original
        self.kinds = target.kinds
        self.fixed = fixed
        self.reporter = reporter
        self.rewriter = Rewriter(original.main.span, self._replace, self._retype)
        self.cx = LoweringContext(original, target, self.rewriter)
        self.operations = {opcode: each for kind in self.kinds for opcode, each in _OPERATIONS[kind].items()}
        self.tiles: TileOperations | None = None
        self.prologue: list[Stmt] = []

    def run(self, tiles: TileOperations | None = None) -> Program:
        """Without `tiles`, all matrices become ordinary code."""
        cx, self.tiles = self.cx, tiles
        program = self.rewriter.program(self.original)
        if self.reporter.errors:
            raise Abort
        steps = declare_aliasing(cx)
        if tiles or cx.shapes.needs_subgroup_size or cx.target.requires_subgroup_size:
            steps.append(tree.Text(f"{lowered.SUBGROUP_SIZE}{cx.target.subgroup_size}"))
        if self.fixed:
            steps.append(tree.Text(lowered.FIXED + ",".join(map(str, self.fixed))))
        span = program.main.span
        program.main.body = [*[Evaluate(span, step) for step in steps], *self.prologue, *(program.main.body or [])]
        program.functions = _reached(program.main)
        program.has_vectors = program.has_vectors and "vectors" not in self.kinds
        program.reads_writeonly |= cx.build.program.reads_writeonly
        return program

    def _lowers(self, type: Type) -> bool:
        return _kind(type) in self.kinds

    def _retype(self, type: Type) -> Type | None:
        shapes = self.cx.shapes
        try:
            if isinstance(type, Struct) and type.block:
                return self._block(type)
            if not isinstance(type, FamilyType) or not self._lowers(type):
                return None
            if type.family.shape == "matrix":
                return self.tiles.holder(type) if self.tiles else shapes.blocks(type).holder
            return shapes.vector(type) if type.family.shape else shapes.tensor(type)
        except Unlowerable as problem:
            self._report(self.rewriter.span, f"`{type.name}`", problem)
            raise Abort from None

    def _block(self, original: Struct) -> Type:
        """Always a copy, as its members' qualifiers may have to change."""
        block = self.rewriter.copy_type(original, always=True)
        assert isinstance(block, Struct)
        if "vectors" in self.kinds:
            long_vectors.pack_members(original, block)
        return block

    def _report(self, span: Span, what: str, problem: Unlowerable) -> None:
        self.reporter.error(span, "lowering", f"{what} cannot be lowered: {problem}").help(problem.advice)

    def _replace(self, expr: Expr) -> Expr | None:
        cause = expr.value if isinstance(expr, Store) else expr  # a load goes straight to a variable that holds tiles
        span = cause.span if isinstance(cause, Intrinsic) else self.rewriter.span
        self.reporter.current = span
        try:
            if isinstance(expr, Operation | Intrinsic):
                return self._operation(expr, span)
            if isinstance(expr, Load | Store) and self.tiles:
                return self.tiles.access(expr)
            if isinstance(expr, Shared):  # its type is that of its value, however that is held
                return Shared(self.rewriter.expr(expr.value))
            if isinstance(expr, Static):
                return self._constant(expr, span)
            return self._place(expr, span) if isinstance(expr, Place) else None
        except Unlowerable as problem:
            if isinstance(problem, NoSharedMemory) and self.tiles:
                raise
            self._report(span, f"`{cause.name}`" if isinstance(cause, Intrinsic) and cause.name else "this", problem)
            if isinstance(expr, Place):
                raise Abort from None
            return Null(self.rewriter.type(expr.type))

    def _constant(self, value: Static, span: Span) -> Expr | None:
        type = value.type
        if isinstance(value, Spec) and value.opcode == op.CooperativeMatrixLengthNV and "matrices" in self.kinds:
            matrix = value.operands[0]
            assert isinstance(matrix, TypeOperand)
            self.rewriter.type(matrix.operand)
            length = self.tiles.length(matrix.operand, span) if self.tiles else None
            return length or self.cx.shapes.blocks(matrix.operand).slots
        if isinstance(value, Spec) and self.tiles and type.lanes:
            operands = [self.rewriter.expr(each) for each in value.operands]
            if any(isinstance(each, Call | Operation) for each in operands):  # the length of tiles is no constant
                is_vector = value.opcode == op.SpecConstantComposite
                return Operation(type, op.CompositeConstruct if is_vector else value.opcode, operands)
        if isinstance(type, FamilyType) and self._lowers(type):
            return self._operation(Operation(type, op.CompositeConstruct, [*value.items]), span)
        if type.contents & (HAS_FAMILY | HAS_LONG_VECTOR) and self.rewriter.type(type) is not type:
            return self.cx.build.construct(self.rewriter.type(type), [self.rewriter.expr(x) for x in value.items])
        return None

    def _place(self, place: Place, span: Span) -> Expr | None:
        if isinstance(place, Element) and self._lowers(place.base.type):
            base = self.rewriter.expr(place.base)
            assert isinstance(base, Place)
            return self._component(place.base.type, base, self.rewriter.expr(place.index), span)
        if isinstance(place, Variable) and place.storage == tree.PRIVATE and isinstance(place.initializer, Static):
            copy = self.rewriter.copy(place)
            assert isinstance(copy, Variable)
            if not isinstance(copy.initializer, Static):  # it now takes code
                self.prologue.append(Declare(copy.span, copy))
            return copy
        copy = self.rewriter.copy(place)
        if self.tiles:
            copy.type = self.tiles.place_type(place) or copy.type
        # An operation finds its array again from these parts, and must not repeat their side effects.
        if isinstance(copy, Dereference):
            copy.reference = shared(copy.reference)
        elif isinstance(copy, Element):
            if isinstance(copy.type, Array | Struct):
                copy.index = shared(copy.index)
            outer = copy.base.type
            copy.layout = copy.base.layout
            if isinstance(outer, Struct) and outer.block:
                copy.layout = outer.members[known(copy.index) or 0].layout
        return copy

    def _component(self, type: Type, holder: Place, index: Expr, span: Span) -> Place:
        assert isinstance(type, FamilyType)
        root = tree.root(holder)
        if isinstance(root, Variable):
            root.in_memory = True
        if is_matrix(type):
            if self.tiles and (element := self.tiles.element(type, holder, index, span)):
                return element
            index = matrices.slot_of(self.cx, type, index, span)
        return elementwise.component(self.cx, type, holder, index)

    def _operation(self, node: Operation | Intrinsic, span: Span) -> Expr | None:
        return self.tiles.operation(node, span) if self.tiles else self.ordinary_operation(node, span)

    def ordinary_operation(self, node: Operation | Intrinsic, span: Span) -> Expr | None:
        cx, type, opcode, operands = self.cx, node.type, node.opcode, node.operands
        is_raw = isinstance(node, Intrinsic) and node.raw is not None
        if isinstance(node, Intrinsic) and opcode in self.operations and not is_raw:
            return self.operations[opcode](cx, node)
        if isinstance(node, Intrinsic) and opcode == op.CooperativeMatrixLoadTensorNV and not is_raw:
            if isinstance(operands[-1], tree.Callback) and self._lowers(operands[-1].function.result):
                return tensors.with_scalar_decode(cx, node)
        types = [type, *[each.place.type if isinstance(each, tree.Address) else each.type for each in operands]]
        if not any(self._lowers(each) for each in types):
            return None
        if is_raw:
            raise Unlowerable("it is a `spirv_instruction` on a cooperative type")
        if opcode in (op.CompositeConstruct, op.CompositeConstructReplicateEXT):
            if isinstance(type, FamilyType):
                return elementwise.constructed(cx, type, operands, span)
            if not type.lanes:
                return None
        if opcode in (op.CompositeExtract, op.VectorExtractDynamic):
            if not self._lowers(operands[0].type):
                return None
            whole, index = tree.Spill(self.rewriter.expr(operands[0])), operands[1]
            index = cx.build.index(index.word) if isinstance(index, Word) else self.rewriter.expr(index)
            if _kind(operands[0].type) == "vectors" and known(index) is not None and opcode == op.CompositeExtract:
                return elementwise.extracted(cx, operands[0].type, whole.value, known(index) or 0)
            return cx.build.convert(Load(self._component(operands[0].type, whole, index, span), span), type.component)
        if isinstance(node, Intrinsic) and node.decoration == matrices.TRANSPOSES:
            return self._transposed(node)
        special = long_vectors.operation(cx, node, span)
        if special is not None:
            return special
        if opcode not in elementwise.ELEMENTWISE:
            raise Unlowerable("there is no lowered form of it for this type")
        return elementwise.operation(cx, node, span)

    def _transposed(self, node: Intrinsic) -> Expr:
        """Converts the components first, in the shape of the operand."""
        source = node.operands[0].type
        converted = Intrinsic(
            self.cx.build.reshaped(source, node.type.component), node.opcode, node.operands, node.span
        )
        value = elementwise.operation(self.cx, converted, node.span)
        return matrices.transposed(self.cx, value, converted.type, node.type, node.span)


def _reached(main: Function) -> list[Function]:
    """Callees first. Notes the calls of each function on the way, as lowering has added and removed some."""
    order: dict[Function, None] = {}
    pending = [(main, False)]
    seen: set[Function] = set()
    while pending:
        function, is_finished = pending.pop()
        if is_finished:
            order[function] = None
        elif function not in seen:
            seen.add(function)
            code = expressions_within(function.body or [])
            callbacks = {each.function: function.span for each in code if isinstance(each, tree.Callback)}
            function.calls = callbacks | {each.function: each.span for each in code if isinstance(each, Call)}
            pending += [(function, True), *[(callee, False) for callee in function.calls]]
    return list(order)
