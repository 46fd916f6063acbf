"""What all parts of the pass share, and small ways to make code that is too plain for a template."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from glslcoop.base.options import Options
from glslcoop.base.source import Span
from glslcoop.base.versions import SPIRV_1_6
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
from glslcoop.transforms.lowering.shapes import Shapes
from glslcoop.transforms.lowering.templates import Binding, Instances, Templates, Unlowerable

Bindings = dict[str, Binding]
Operations = dict[int, Callable[["LoweringContext", Intrinsic], Expr]]  # by opcode
WORD_BYTES = 4
UNROLLED_ELEMENTS = 256  # a longer array would not stay in registers, so loops over it stay loops
LARGEST_CPU_SUBGROUP = 8  # a CPU gains little from unrolled code, and its driver takes minutes to compile it
UNROLLED_PRODUCTS = 4096  # multiplications in one invocation; more would take drivers long to compile
_MATRIX_STORES = (op.CooperativeMatrixStoreKHR, op.CooperativeMatrixStoreNV, op.CooperativeMatrixStoreTensorNV)


class LoweringContext:
    def __init__(self, original: Program, options: Options, rewriter: Rewriter) -> None:
        self.original = original
        self.rewriter = rewriter
        self.build = Builder(Program(original.workgroup_span), options.spirv_version)
        self.build.storage_only = 0
        self.shapes = Shapes(original, options.subgroup_size, self.build, rewriter)
        self.templates = Templates(original, self.build, rewriter.expr)
        self.has_integer_dot = options.spirv_version >= SPIRV_1_6  # Vulkan 1.3 requires the feature
        self.has_subgroups = original.stage is COMPUTE  # in other stages, a device need not
        self.is_compact = 0 < options.subgroup_size <= LARGEST_CPU_SUBGROUP
        self.views: dict[tuple[object, ...], Variable] = {}
        self.references: dict[tuple[Type, int], Type] = {}

    @cached_property
    def matrix_stores(self) -> list[Intrinsic]:
        code = expressions_in(self.original)
        return [each for each in code if isinstance(each, Intrinsic) and each.opcode in _MATRIX_STORES and not each.raw]

    def bound(self, span: Span, bindings: Bindings) -> Instances:
        return self.templates.bound(span, bindings)

    def call(self, name: str, span: Span, bindings: Bindings, arguments: list[Expr]) -> Expr:
        return Call(self.bound(span, bindings)[name], arguments, span)

    def unrolls(self, steps: int, most: int = UNROLLED_ELEMENTS) -> bool:
        """Default sizes decide, which is safe: it changes the speed alone."""
        return steps <= most and not self.is_compact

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
