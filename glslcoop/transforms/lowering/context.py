"""What all parts of the pass share, and small ways to make code that is too plain for a template."""

from __future__ import annotations

from glslcoop.base.hints import Callable, TypeAlias
from glslcoop.base.source import Span
from glslcoop.ir.builder import Builder
from glslcoop.ir.rewriting import Rewriter
from glslcoop.ir.stages import COMPUTE
from glslcoop.ir.tree import (
    LOCAL,
    Call,
    Constant,
    Evaluate,
    Expr,
    Function,
    Intrinsic,
    Load,
    Parameter,
    Program,
    Raw,
    Return,
    Variable,
)
from glslcoop.ir.types import UINT, UINT8, VOID, Type
from glslcoop.ir.uses import expressions_in
from glslcoop.spec import op
from glslcoop.transforms.lowering.shapes import Shapes, is_matrix
from glslcoop.transforms.lowering.target import PARTIAL_SUBGROUP_BARRIER, Target
from glslcoop.transforms.lowering.templates import Binding, Instances, Templates, Unlowerable

Bindings: TypeAlias = "dict[str, Binding]"
Operations: TypeAlias = "dict[int, Callable[[LoweringContext, Intrinsic], Expr]]"  # by opcode
WORD_BYTES = 4
UNROLLED_ELEMENTS = 256  # a longer array would not stay in registers, so loops over it stay loops
UNROLLED_PRODUCTS = 4096  # multiplications in one invocation; more would take drivers long to compile


class LoweringContext:
    def __init__(self, original: Program, target: Target, rewriter: Rewriter) -> None:
        self.original = original
        self.target = target
        self.rewriter = rewriter
        self.build = Builder(Program(original.workgroup_span), target.spirv_version)
        self.build.storage_only = 0
        self.shapes = Shapes(original, target.subgroup_size, self.build, rewriter)
        self.templates = Templates(original, self.build, rewriter.expr)
        self.has_subgroups = original.stage is COMPUTE  # in other stages, a device need not
        self.in_blocks: Callable[[Expr], Expr] | None = None  # set if some matrices are held as tiles
        self.subgroups_may_wait = True  # at a barrier of their own
        self.views: dict[tuple[object, ...], Variable] = {}
        self.references: dict[tuple[Type, int], Type] = {}
        self._numbers: dict[Type, Bindings] = {}
        self._intrinsics: list[Intrinsic] = []

    @property
    def span(self) -> Span:
        """Of the statement that is being lowered."""
        return self.rewriter.span

    def instructions(self, *opcodes: int) -> list[Intrinsic]:
        """All of the original's that have one of these opcodes."""
        if not self._intrinsics:
            code = expressions_in(self.original)
            self._intrinsics = [each for each in code if isinstance(each, Intrinsic) and not each.raw]
        return [each for each in self._intrinsics if each.opcode in opcodes]

    def operand(self, value: Expr) -> Expr:
        """An operand of the original, as ordinary code takes it: a matrix in blocks."""
        return self.in_blocks(value) if self.in_blocks and is_matrix(value.type) else self.rewriter.expr(value)

    def operand_type(self, type: Type) -> Type:
        return self.shapes.blocks(type).holder if is_matrix(type) else self.rewriter.type(type)

    @property
    def orders_by_first_lane(self) -> bool:
        """Whether one invocation makes a subgroup's transfers, so that they need no barrier. It cannot move tiles."""
        return PARTIAL_SUBGROUP_BARRIER in self.target.quirks and self.in_blocks is None

    def scope_names(self, in_subgroup: bool) -> Bindings:
        """This invocation's number among those that share a matrix, and the barrier for them."""
        scope = "gl_ScopeSubgroup" if in_subgroup else "gl_ScopeWorkgroup"
        lane = "gl_SubgroupInvocationID" if in_subgroup else "gl_LocalInvocationIndex"
        barrier = f"controlBarrier({scope}, {scope}, storage, gl_SemanticsAcquireRelease)"
        if in_subgroup and not self.subgroups_may_wait:
            # The driver that mishandles the barrier runs a subgroup as one thread, which never needs to wait.
            barrier = f"memoryBarrier({scope}, storage, gl_SemanticsAcquireRelease)"
        return {"LANE": lane, "AWAIT(storage)": barrier}

    def bound(self, span: Span, bindings: Bindings) -> Instances:
        return self.templates.bound(span, bindings)

    def call(self, name: str, span: Span, bindings: Bindings, arguments: list[Expr]) -> Expr:
        return Call(self.bound(span, bindings)[name], arguments, span)

    def unrolls(self, steps: int, most: int = UNROLLED_ELEMENTS) -> bool:
        """Default sizes decide, which is safe: it changes the speed alone."""
        return steps <= most and not self.target.is_cpu

    def unrolled(self, steps: int, most: int = UNROLLED_ELEMENTS) -> str:
        """The attribute for a loop."""
        return "[[unroll]]" if self.unrolls(steps, most) else "[[dont_unroll]]"

    def uint(self, value: Expr) -> Expr:
        """An offset, stride or index of the original, for the new tree."""
        return self.narrowed(self.rewriter.expr(value))

    def narrowed(self, value: Expr) -> Expr:
        if value.type.bits > UINT.bits and not (isinstance(value, Constant) and value.integer >> UINT.bits == 0):
            raise Unlowerable("it has an offset of 64 bits", "use a `uint`, or a buffer reference")
        return self.build.convert(value, UINT)

    def number(self, type: Type, span: Span) -> Bindings:
        """The names by which templates know a scalar type, and how it is packed into words: see glsl/numbers.glsl."""
        if type.bits % 8:
            raise Unlowerable(f"`{type.name}` does not fill whole bytes")
        if type not in self._numbers:
            self._numbers[type] = _number_names(type, span)
        return {**self._numbers[type]}


def _number_names(type: Type, span: Span) -> Bindings:
    size = type.bits // 8
    count = max(WORD_BYTES // size, 1)
    pack, word = type.shapes[count], UINT.shapes[max(size // WORD_BYTES, 1)]
    return {
        "T": type,
        "SIZE": size,
        "PER_WORD": count,
        "Pack": pack,
        "Word": word,
        "toWord": bitcast(pack, word, span),
        "ofByte": bitcast(UINT8, type, span),
        "toPack": bitcast(word, pack, span),
    }


def parameter(name: str, type: Type, span: Span) -> Parameter:
    variable = Variable(name, type, LOCAL, 0, span)
    variable.in_memory = False
    return Parameter(variable, True, False)


def small_function(name: str, span: Span, types: dict[str, Type], result: Callable[..., Expr]) -> Function:
    """A function that evaluates one expression. `result` gets a value for each parameter."""
    parameters = [parameter(each, type, span) for each, type in types.items()]
    value = result(*[Load(each.variable, span) for each in parameters])
    function = Function(name, value.type, parameters, span)
    function.body = [Evaluate(span, value) if value.type is VOID else Return(span, value)]
    return function


def bitcast(source: Type, target: Type, span: Span) -> Function:
    """An instruction, not a call."""
    function = Function("bitcast", target, [parameter("value", source, span)], span)
    function.instruction = Raw()
    function.instruction.number = op.CopyObject if source is target else op.Bitcast
    return function
