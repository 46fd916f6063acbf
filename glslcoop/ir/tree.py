"""The typed tree. It is close to SPIR-V: loads and conversions are explicit and operators are opcodes.

Operands are evaluated from left to right. A node is evaluated where it first appears. `Shared` values and places may
appear again, and then stand for that first result; no other node but a `Static` does.

Once the checker has finished it, the tree is a value: later passes read it, and keep what they learn elsewhere.
"""

from __future__ import annotations

from glslcoop.base.hints import Container, Final
from glslcoop.base.source import Span
from glslcoop.ir.effects import NO_EFFECTS
from glslcoop.ir.stages import COMPUTE, FRAGMENT
from glslcoop.ir.types import FLOATING, FUNCTION, HAS_FAMILY, HAS_LONG_VECTOR, STRING, VOID, Struct, Type, innermost
from glslcoop.spec import op

# Storage classes, numbered as in SPIR-V.
HANDLE: Final = 0
INPUT: Final = 1
UNIFORM: Final = 2
OUTPUT: Final = 3
WORKGROUP_MEMORY: Final = 4
PRIVATE: Final = 6
LOCAL: Final = 7
PUSH: Final = 9
TEXEL: Final = 11
BUFFER: Final = 12
TILE_IMAGE: Final = 4172
TILE_ATTACHMENT: Final = 4491
CALLABLE_DATA: Final = 5328
INCOMING_CALLABLE_DATA: Final = 5329
RAY_PAYLOAD: Final = 5338
HIT_ATTRIBUTE: Final = 5339
INCOMING_RAY_PAYLOAD: Final = 5342
SHADER_RECORD: Final = 5343
PHYSICAL: Final = 5349
HIT_OBJECT_ATTRIBUTE_NV: Final = 5385
TASK_PAYLOAD: Final = 5402
HIT_OBJECT_ATTRIBUTE: Final = 5411

# How a place may be accessed.
READONLY: Final = 1
WRITEONLY: Final = 1 << 1
RESTRICT: Final = 1 << 2
VOLATILE: Final = 1 << 3
NONPRIVATE: Final = 1 << 4
DEVICE_COHERENT: Final = 1 << 5
QUEUE_COHERENT: Final = 1 << 6
WORKGROUP_COHERENT: Final = 1 << 7
SUBGROUP_COHERENT: Final = 1 << 8
CONST: Final = 1 << 9
PRECISE: Final = 1 << 10
NONUNIFORM: Final = 1 << 11
BYPASSED: Final = 1 << 12  # a local of an earlier `case`, whose declaration a jump may have passed
RELAXED: Final = 1 << 13  # `mediump` or `lowp`
HIGHP: Final = 1 << 14
NONTEMPORAL: Final = 1 << 15
SHADER_CALL_COHERENT: Final = 1 << 16
COHERENT: Final = DEVICE_COHERENT | QUEUE_COHERENT | WORKGROUP_COHERENT | SUBGROUP_COHERENT | SHADER_CALL_COHERENT

# Scopes, numbered as in SPIR-V.
DEVICE: Final = 1
WORKGROUP: Final = 2
SUBGROUP: Final = 3
INVOCATION: Final = 4
QUEUE_FAMILY: Final = 5
SHADER_CALL: Final = 6

EXTENDED: Final = 0x10000  # added to the number of a GLSL.std.450 instruction to make an opcode


class Expr:
    def __init__(self, type: Type) -> None:
        self.type = type


class Static(Expr):
    """A value known before the shader runs. A scalar has `integer` (bools too) or `real`; a composite has `items`.

    A cooperative matrix, and a cooperative vector whose components are all alike, has just one item.
    """

    def __init__(self, type: Type, integer: int, real: float, items: list[Static]) -> None:
        self.type = type
        self.integer = integer
        self.real = real
        self.items = items


class Constant(Static):
    pass


class Spec(Static):
    """A specialization constant or an expression over some. It holds the default value, and is interned."""

    def __init__(self, default: Static, opcode: int, operands: list[Expr]) -> None:
        super().__init__(default.type, default.integer, default.real, default.items)
        self.opcode = opcode
        self.operands = operands
        self.spec_id = -1
        self.name = ""


class Null(Expr):
    """All zeros."""


class Place(Expr):
    """Memory. `layout` says how it is laid out, and is 0 where SPIR-V decides."""

    def __init__(self, type: Type, storage: int, access: int, layout: int) -> None:
        self.type = type
        self.storage = storage
        self.access = access
        self.layout = layout
        self.alignment = 0  # known only for PHYSICAL places


class Variable(Place):
    """A local or `in` parameter that is not `in_memory` is never assigned again, and is just a name for a value."""

    def __init__(self, name: str, type: Type, storage: int, access: int, span: Span) -> None:
        super().__init__(type, storage, access, 0)
        self.name = name
        self.span = span
        self.initializer: Expr | None = None
        self.in_memory = True
        self.interface: Interface | None = None


class Interface:
    """How the world outside the shader finds a variable."""

    def __init__(self) -> None:
        self.builtin = ""
        self.set = 0
        self.states_set = False
        self.binding = -1
        self.format = 0  # of an image
        self.heap_stride = -1  # not negative in a descriptor heap, where 0 stands for the size of a descriptor
        self.heap_offset: Expr | None = None
        # SPIR-V's decorations by name, with their operands: {"Location": [2], "Flat": []}.
        self.decorations: dict[str, list[int]] = {}
        self.members: list[Interface] = []  # of an input or output block
        self.capabilities: list[str] = []  # that its use needs
        self.raw_decorations: list[Raw] = []
        self.raw_storage: Raw | None = None


class Element(Place):
    """A member (by constant index), array element, column or component."""

    def __init__(self, type: Type, base: Place, index: Expr) -> None:
        super().__init__(type, base.storage, base.access, base.layout)
        self.base = base
        self.index = index
        self.span: Span | None = None  # of an index that the shader wrote, unless that is a number


class Dereference(Place):
    def __init__(self, block: Struct, reference: Expr, access: int, alignment: int) -> None:
        super().__init__(block, PHYSICAL, access, 0)
        self.reference = reference
        self.alignment = alignment


class Spill(Place):
    """A value put into memory, so that it can be indexed."""

    def __init__(self, value: Expr) -> None:
        super().__init__(value.type, LOCAL, CONST, 0)
        self.value = value


class Swizzle(Place):
    """Several components of a vector. `Builder.load` and `store` remove it, so no finished tree has one."""

    def __init__(self, type: Type, base: Place, lanes: list[int]) -> None:
        super().__init__(type, base.storage, base.access, base.layout)
        self.base = base
        self.lanes = lanes


class Load(Expr):
    def __init__(self, place: Place, span: Span) -> None:
        self.type = place.type
        self.place = place
        self.span = span


class Store(Expr):
    """Yields the value."""

    def __init__(self, place: Place, value: Expr) -> None:
        self.type = place.type
        self.place = place
        self.value = value


class Operation(Expr):
    """An instruction that only computes, and needs no capability of its own."""

    def __init__(self, type: Type, opcode: int, operands: list[Expr]) -> None:
        self.type = type
        self.opcode = opcode
        self.operands = operands
        self.precise = False


class Intrinsic(Expr):
    """Any other instruction. `name` is the built-in function that it comes from, if any."""

    def __init__(self, type: Type, opcode: int, operands: list[Expr], span: Span, name: str = "") -> None:
        self.type = type
        self.opcode = opcode
        self.operands = operands
        self.span = span
        self.name = name
        self.arguments: dict[str, tuple[Expr, Span]] = {}  # the call's, by parameter; for messages, not evaluated
        self.effects = NO_EFFECTS
        self.instruction_set = ""
        self.capabilities: list[str] = []  # these replace the one that the SPIR-V grammar gives
        self.decoration = ""
        self.raw: Raw | None = None


class Shared(Expr):
    def __init__(self, value: Expr) -> None:
        self.type = value.type
        self.value = value


class Sequence(Expr):
    """Evaluates `steps`, and yields the last."""

    def __init__(self, steps: list[Expr]) -> None:
        self.type = steps[-1].type
        self.steps = steps


class Conditional(Expr):
    """Evaluates only the operand that it yields."""

    def __init__(self, condition: Expr, then: Expr, otherwise: Expr, span: Span) -> None:
        self.type = then.type
        self.condition = condition
        self.then = then
        self.otherwise = otherwise
        self.span = span  # of the condition


class Call(Expr):
    """An argument for a parameter `by_reference` is an `Address`."""

    def __init__(self, function: Function, arguments: list[Expr], span: Span) -> None:
        self.type = function.result
        self.function = function
        self.arguments = arguments
        self.span = span


# Operands that are not values.


class Address(Expr):
    def __init__(self, place: Place) -> None:
        self.type = VOID
        self.place = place


class Word(Expr):
    def __init__(self, word: int) -> None:
        self.type = VOID
        self.word = word


class Text(Expr):
    def __init__(self, text: str) -> None:
        self.type = STRING
        self.text = text


class TypeOperand(Expr):
    def __init__(self, operand: Type) -> None:
        self.type = VOID
        self.operand = operand


class Callback(Expr):
    def __init__(self, function: Function) -> None:
        self.type = FUNCTION
        self.function = function


class MemoryOperands(Expr):
    """The memory operands for an access to `place`, which depend on the memory model."""

    def __init__(self, place: Place, writes: bool) -> None:
        self.type = VOID
        self.place = place
        self.writes = writes


class ImageOperands(Expr):
    """The image operands `mask` and `values`, and those that the memory model adds for an access to `image`."""

    def __init__(self, mask: int, values: list[Expr], image: Place | None, writes: bool) -> None:
        self.type = VOID
        self.mask = mask
        self.values = values
        self.image = image
        self.writes = writes


class Scope(Expr):
    """A memory scope. 0 is the widest that needs no further feature, which depends on the memory model."""

    def __init__(self, scope: int) -> None:
        self.type = VOID
        self.scope = scope


class VolatileSemantics(Expr):
    """Those of an atomic on volatile memory. Vulkan's model marks the operation, and the older one the variable."""

    def __init__(self, semantics: int) -> None:
        self.type = VOID
        self.semantics = semantics


class Raw:
    """An instruction, type, decoration, execution mode or storage class given by GL_EXT_spirv_intrinsics."""

    def __init__(self) -> None:
        self.number = -1
        self.operands: list[Expr] = []
        self.instruction_set = ""
        self.extensions: list[str] = []
        self.capabilities: list[int] = []


class Stmt:
    def __init__(self, span: Span) -> None:
        self.span = span


class Evaluate(Stmt):
    def __init__(self, span: Span, expression: Expr) -> None:
        self.span = span
        self.expression = expression


class Declare(Stmt):
    """Gives `variable` the value of its initializer, if it has one."""

    def __init__(self, span: Span, variable: Variable) -> None:
        self.span = span
        self.variable = variable


class Branch:
    def __init__(self, span: Span, condition: Expr, body: list[Stmt], control: int) -> None:
        self.span = span  # of the condition
        self.condition = condition
        self.body = body
        self.control = control


class If(Stmt):
    """A whole `else if` chain."""

    def __init__(self, span: Span, branches: list[Branch], otherwise: list[Stmt]) -> None:
        self.span = span
        self.branches = branches
        self.otherwise = otherwise


class Loop(Stmt):
    """Repeats: `prelude`, a test of `condition`, `body`, `step`. A `do` loop makes its test after the body instead."""

    def __init__(self, span: Span, tests_first: bool, control: list[int]) -> None:
        self.span = span  # of the condition, if there is one
        self.tests_first = tests_first
        self.control = control
        self.prelude: list[Stmt] = []
        self.condition: Expr | None = None
        self.body: list[Stmt] = []
        self.step: Expr | None = None


class Case:
    def __init__(self) -> None:
        self.values: list[int] = []
        self.default = False
        self.body: list[Stmt] = []


class Switch(Stmt):
    def __init__(self, span: Span, selector: Expr, cases: list[Case], control: int) -> None:
        self.span = span  # of the selector
        self.selector = selector
        self.cases = cases
        self.control = control


class Break(Stmt):
    pass


class Continue(Stmt):
    pass


class Return(Stmt):
    def __init__(self, span: Span, value: Expr | None) -> None:
        self.span = span
        self.value = value


class Terminate(Stmt):
    """Ends the invocation: `discard`, `terminateInvocation`, `ignoreIntersectionEXT` or `terminateRayEXT`."""

    def __init__(self, span: Span, opcode: int) -> None:
        self.span = span
        self.opcode = opcode


class Parameter:
    def __init__(self, variable: Variable, reads: bool, writes: bool) -> None:
        self.variable = variable
        self.reads = reads  # `in` or `inout`
        self.writes = writes  # `out` or `inout`
        self.by_reference = writes
        self.literal = False
        self.raw_reference = False


class Function:
    def __init__(self, name: str, result: Type, parameters: list[Parameter], span: Span) -> None:
        self.name = name
        self.result = result
        self.parameters = parameters
        self.span = span
        self.body: list[Stmt] | None = None
        self.end = span  # its closing brace
        self.precise = False
        self.control = 0  # SPIR-V's hints on inlining
        self.relaxed = False  # its result
        self.nonuniform = False
        self.calls: dict[Function, Span] = {}  # callbacks too
        self.written_globals: dict[Variable, None] = {}  # its own writes, not its callees'
        self.tangled: list[Intrinsic] = []  # its operations that involve other invocations
        self.widened: list[tuple[Expr, Span]] = []  # its 32-bit results that become 64-bit ones without a cast
        self.indexes_descriptors = False  # with an index that is no constant, and has no `nonuniformEXT`
        self.instruction: Raw | None = None


class Program:
    def __init__(self, start: Span) -> None:
        self.main = Function("main", VOID, [], start)
        self.stage = COMPUTE
        self.functions: list[Function] = []  # those that `main` reaches, callees first
        self.resources: list[Variable] = []
        self.stage_variables: list[Variable] = []  # the inputs, outputs, payloads and attributes that it declares
        self.statically_used: list[Variable] = []  # inputs and outputs that change how the stage runs, even if unread
        self.task_payload: Variable | None = None
        self.spec_constants: list[Spec] = []
        self.workgroup_size: list[Static] = []  # empty in a stage without workgroups
        self.workgroup_span = start
        self.modes: dict[str, list[int]] = {}  # SPIR-V's execution modes by name: {"OutputVertices": [3]}
        self.execution_modes: list[Raw] = []  # those that the shader spells out itself
        self.capabilities: list[str] = []  # that its modes need
        self.has_heaps = False
        self.has_relaxed = False  # whether anything is `mediump` or `lowp`
        self.highp_constants: set[Static] = set()
        self.storage_only = 0  # the narrow types that it may store and convert, but not compute with
        self.version = 450
        self.es = False
        self.vulkan_memory_model = False
        self.storage_buffer_class = False  # wanted even where the target's default is the older `BufferBlock`
        self.has_vectors = False  # cooperative ones
        self.shared_blocks = 0
        self.shared_uses: list[tuple[Function, Variable]] = []  # in the order of the source
        self.reads_writeonly = False

    def use_vulkan_memory_model(self) -> None:
        self.vulkan_memory_model = True

    def has_derivatives(self) -> bool:
        """Whether invocations run in quads, so that there are derivatives and implicit levels of detail."""
        return (
            self.stage is FRAGMENT
            or "DerivativeGroupQuadsKHR" in self.modes
            or "DerivativeGroupLinearKHR" in self.modes
        )


def root(place: Place) -> Place:
    while isinstance(place, (Element, Swizzle)):
        place = place.base
    return place


def is_constructed(value: Static) -> bool:
    """Whether code puts this constant together where it is used, as glslang's does.

    SPIRV-Cross and naga fail on a specialized global that is a struct, a composite of floats, or `float(flag)`.
    """
    if not isinstance(value, Spec) or value.type.contents & (HAS_FAMILY | HAS_LONG_VECTOR):
        return False
    if not value.items:
        is_choice = value.opcode == op.Select and value.type.kind >= FLOATING
        return is_choice and isinstance(value.operands[1], Constant) and isinstance(value.operands[2], Constant)
    inner = innermost(value.type)
    return inner.kind >= FLOATING or isinstance(inner, Struct)


def is_declared(value: Expr) -> bool:
    """Whether it is a constant that stands among a module's globals, and so takes no code."""
    return isinstance(value, Static) and not is_constructed(value)


def operands_first(last: Spec, done: Container[Expr]) -> list[Spec]:
    """`last` and all that it is made of, but for those `done`. No recursion: they may be defined thousands deep."""
    order: dict[Spec, None] = {}
    pending = [last]
    while pending:
        count = len(pending)
        for operand in pending[-1].operands:
            if isinstance(operand, Spec) and operand not in done and operand not in order:
                pending.append(operand)
        if len(pending) == count:
            order[pending.pop()] = None
    return list(order)


def image_format(place: Place) -> int:
    """By its number in SPIR-V, or -1 for a parameter that takes any."""
    while isinstance(place, Element) and not isinstance(place.base, Variable):
        place = place.base
    variable = root(place)
    if not isinstance(variable, Variable) or variable.interface is None:
        return 0
    if variable.interface.members and isinstance(place, Element) and isinstance(place.index, Constant):
        return variable.interface.members[place.index.integer].format
    return variable.interface.format


def is_in_heap(place: Place) -> bool:
    variable = root(place)
    return isinstance(variable, Variable) and variable.interface is not None and variable.interface.heap_stride >= 0
