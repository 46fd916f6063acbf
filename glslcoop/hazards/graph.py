"""Each function as a graph of values, in which control flow is data too: a guard says who reaches a point.

Building it is one walk. What a variable holds is looked up only when somebody asks, which is seldom.
"""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.ir.folding import boolean
from glslcoop.ir.tree import Call, Element, Expr, Function, Intrinsic, Variable
from glslcoop.ir.types import BOOL, VOID, Type

# The kinds of value that are not SPIR-V opcodes.
STATIC: Final = -1  # `origin` is a constant or a specialization constant
UNTRACKED: Final = -2
BUILTIN: Final = -3  # `variable`, read by `origin`
READ: Final = -4  # what `variable` holds where `block` starts
PHI: Final = -5  # the operands are pairs of a guard and a value
LOOP_CARRIED: Final = -6  # round the loop that `block` heads: the operands are for its first trip and for the next
ENTRY: Final = -7  # what the caller gives for `variable`; without one, the caller's guard
OUTPUT: Final = -8  # what `site` leaves in `variable`
CONDITION: Final = -9  # its operand, which decides the branch at `span`
PART: Final = -10  # of a composite, by index
REPLACED: Final = -11  # a composite, an index and the new part
KEYED: Final = -12  # taken to differ wherever an operand does, like the element of a buffer and its index
DERIVED: Final = -13  # is the same where all operands are; nothing else is known
ELECTED: Final = -14  # true for the first invocation of each subgroup
ATOMIC_COUNT: Final = -15  # what an atomic counter hands out
REDUCED: Final = -16  # is the same throughout a subgroup
FROM_HOST: Final = -17  # one number from the host, read by `origin`, which may be anything
TEXEL: Final = -18  # fetched at its operands; for choosing a descriptor, taken to differ where they do

_LONGEST_SEARCH: Final = 2000  # blocks that one look-up passes, so that the whole stays linear
NO_VALUES: Final[list[Value]] = []
_NO_EDGES: Final[list[tuple[Value, BasicBlock]]] = []


class Value:
    def __init__(self, kind: int, type: Type, operands: list[Value], origin: Expr | None = None) -> None:
        self.kind = kind
        self.type = type
        self.operands = operands
        self.origin = origin


class Condition(Value):
    def __init__(self, operand: Value, span: Span) -> None:
        super().__init__(CONDITION, operand.type, [operand])
        self.span = span


class Read(Value):
    """`resolve` turns it into another kind."""

    def __init__(self, block: BasicBlock, variable: Variable) -> None:
        super().__init__(READ, variable.type, NO_VALUES)
        self.block = block
        self.variable = variable

    def resolve(self) -> None:
        block, variable = self.block, self.variable
        self.kind = UNTRACKED
        for _ in range(_LONGEST_SEARCH):
            before = block.before
            if before is None:
                self.kind = ENTRY
                return
            if block.written is not None and variable in block.written:
                if block.latch is not None:
                    self.kind, self.block = LOOP_CARRIED, block
                    block.carried.append(self)
                    self.operands = [before.read(variable), block.latch.read(variable)]
                elif block.edges:
                    self.kind = PHI
                    self.operands = [value for guard, source in block.edges for value in (guard, source.read(variable))]
                return
            if variable in before.values:
                self.kind, self.operands = PHI, [ALWAYS, before.values[variable]]
                return
            block = before


class Output(Value):
    def __init__(self, site: CallSite, variable: Variable) -> None:
        super().__init__(OUTPUT, variable.type, NO_VALUES)
        self.site = site
        self.variable = variable


class BasicBlock:
    """Straight-line code. A variable that is not in `written` comes from `before`, and any other along `edges`."""

    def __init__(self, before: BasicBlock | None, written: set[Variable] | None) -> None:
        self.before = before
        self.written = written
        self.edges = _NO_EDGES  # each with its guard
        self.values: dict[Variable, Value] = {}
        # Of a loop's head: the block that ends a trip, the guard that starts one, and the loop-carried values.
        self.latch: BasicBlock | None = None
        self.guard: Value | None = None
        self.carried = NO_VALUES

    def read(self, variable: Variable) -> Value:
        value = self.values.get(variable)
        if value is None:
            value = self.values[variable] = Read(self, variable)
        return value


class CallSite:
    def __init__(
        self, call: Call, callee: Graph, guard: Value, block: BasicBlock, arguments: dict[Variable, Value]
    ) -> None:
        self.call = call
        self.callee = callee
        self.guard = guard
        self.block = block  # it ends at the call
        self.arguments = arguments


class Use:
    """One call of a built-in function that has rules to keep."""

    def __init__(self, node: Intrinsic, guard: Value) -> None:
        self.node = node
        self.guard = guard
        self.arguments: dict[str, Value] = {}  # for an array: something that differs where the array does
        self.starts: dict[str, Value] = {}  # of each array, in bytes


class Indexing:
    """One choice from an array of descriptors, without `nonuniformEXT`."""

    def __init__(self, span: Span, index: Value, guard: Value) -> None:
        self.span = span
        self.index = index
        self.guard = guard


class Graph:
    def __init__(self, function: Function, ignored: set[Variable]) -> None:
        self.function = function
        self.ignored = ignored  # globals whose values are never known
        self.result = Variable("", function.result, 0, 0, function.span)
        self.blocks: list[BasicBlock] = []
        self.entry = self.new_block(None)
        self.exit = self.new_block(self.entry)
        self.globals = set(function.written_globals) - ignored  # its callees' too
        self.matters = False  # whether it leads to something to check
        self.follows_texels = False
        self.is_built = False
        self.size = 0  # in expressions
        self.uses: list[Use] = []
        self.indexings: dict[Element, Indexing] = {}
        self.at_end = NEVER  # who comes to its closing brace
        self.calls: list[CallSite] = []  # those whose graphs matter

    def new_block(self, before: BasicBlock | None, written: set[Variable] | None = None) -> BasicBlock:
        block = BasicBlock(before, written)
        self.blocks.append(block)
        return block

    def release(self) -> None:
        for block in self.blocks:
            block.values.clear()
            block.latch = None
            for value in block.carried:
                value.operands = NO_VALUES
            block.carried = NO_VALUES
            block.guard = None


ALWAYS: Final = Value(STATIC, BOOL, NO_VALUES, boolean(True))
NEVER: Final = Value(STATIC, BOOL, NO_VALUES, boolean(False))
UNKNOWN: Final = Value(UNTRACKED, VOID, NO_VALUES)
UNIFORM: Final = Value(DERIVED, VOID, NO_VALUES)
