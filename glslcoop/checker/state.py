"""The parts of what the checker knows, one class for each job. `Context` holds them."""

from __future__ import annotations

from glslcoop.base.hints import TYPE_CHECKING
from glslcoop.base.source import Span, Token
from glslcoop.ir.tree import Expr, Function, Place, Stmt, Variable
from glslcoop.ir.types import Reference, Struct, Type
from glslcoop.spec.layout import STD140, STD430

if TYPE_CHECKING:
    from glslcoop.checker.qualifiers import Qualifiers


class Symbol:
    """A variable or constant (`value`), a member of the nameless block `value`, a type, or some functions."""

    def __init__(self, declared: Span, depth: int, shadowed: Symbol | None) -> None:
        self.declared = declared  # starts with the name
        self.depth = depth
        self.shadowed = shadowed
        self.value: Expr | None = None
        self.member = -1
        self.type: Type | None = None
        self.functions: list[Function] | None = None

    @property
    def token(self) -> Token:
        return self.declared.first


class Scopes:
    """The names that the shader has declared and can see at this point."""

    def __init__(self) -> None:
        self.names: dict[str, Symbol] = {}
        self.declared: list[str] = []  # in the open scopes, in order
        self.depth = 0
        self.precisions: dict[str, int] = {}  # the defaults, by type
        self._outer_precisions: list[tuple[int, dict[str, int]]] = []  # to come back once this depth is left

    def set_precision(self, type: str, precision: int) -> None:
        if not self._outer_precisions or self._outer_precisions[-1][0] != self.depth:
            self._outer_precisions.append((self.depth, self.precisions))
            self.precisions = dict(self.precisions)
        self.precisions[type] = precision

    def enter(self) -> int:
        self.depth += 1
        return len(self.declared)

    def leave(self, mark: int) -> None:
        if self._outer_precisions and self._outer_precisions[-1][0] == self.depth:
            self.precisions = self._outer_precisions.pop()[1]
        self.depth -= 1
        while len(self.declared) > mark:
            name = self.declared.pop()
            shadowed = self.names[name].shadowed
            if shadowed is None:
                del self.names[name]
            else:
                self.names[name] = shadowed

    def add(self, name: str, symbol: Symbol) -> None:
        self.names[name] = symbol
        self.declared.append(name)


class Meanings:
    """What built-in names and literals have meant so far, so that each is worked out once."""

    def __init__(self) -> None:
        self.values: dict[str, Expr] = {}
        self.types: dict[str, Type] = {}
        self.literals: dict[str, Expr] = {}


class Body:
    """Where the checker is within a function."""

    def __init__(self, function: Function) -> None:
        self.function = function  # outside functions, it stands for the global initializers
        self.returns = 0
        self.loops = 0
        self.switches = 0
        self.control_depth = 0
        # Counters: a change across an expression says that it has side effects, or a `nonuniformEXT` in it.
        self.effects = 0
        self.nonuniform = 0
        self.offset_references: dict[Expr, int] = {}  # the memory qualifiers of each `p + n`, which are those of `p`


class Declarations:
    """What the global declarations so far have settled for those that follow."""

    def __init__(self) -> None:
        self.default_layouts = {"uniform": STD140, "buffer": STD430, "shared": STD430, "push": STD430}
        self.overloads: dict[str, list[Function]] = {}  # wherever they were declared
        self.block_names: dict[str, Span] = {}
        self.spec_ids: dict[int, Span] = {}
        self.workgroup_settings: dict[str, int] = {}
        self.globals = 0
        self.sized_otherwise: set[Type] = set()  # the references whose blocks glslang gives another size
        self.promotes_indices = False  # a `uint` index gets 64 bits, because SPIR-V reads every index as signed
        self.spelt_long: set[object] = set()  # what is declared as `vector<T, N>`, which has no swizzles


class Placing:
    """An input or output that waits for its locations, since the indices that are used may yet make it longer."""

    def __init__(
        self, variable: Variable, type: Type, given: Qualifiers, members: list[Qualifiers], span: Span
    ) -> None:
        self.variable = variable
        self.type = type  # of one vertex
        self.given = given
        self.members = members
        self.span = span


class Occupant:
    """What takes some components of a location."""

    def __init__(self, span: Span, components: int, type: Type, sampling: list[str]) -> None:
        self.span = span
        self.components = components  # one bit for each
        self.type = type
        self.sampling = sampling


class Capture:
    """The bytes of a transform feedback buffer that an output, or a member of it, fills."""

    def __init__(self, owner: Variable, buffer: int, start: int, end: int, alignment: int, span: Span) -> None:
        self.owner = owner
        self.buffer = buffer
        self.start = start
        self.end = end
        self.alignment = alignment
        self.span = span


class StageInterface:
    """What the shader has said so far about its inputs, outputs and execution modes."""

    def __init__(self) -> None:
        self.variables: dict[tuple[int, str], Variable] = {}  # the built-in ones, by storage and built-in or block
        self.names: dict[str, tuple[Expr, int]] = {}  # what each `gl_` name is: a variable, and its member or -1
        self.named: dict[Function, dict[Variable, None]] = {}  # the inputs and outputs in its text, even in dead code
        self.forms: dict[str, str] = {}  # and how its value follows from that
        self.settings: dict[str, tuple[str, Span]] = {}  # of execution modes, as written, by group or name
        self.redeclares = False  # a built-in block is being read, whose members begin with `gl_`
        self.has_error = False  # a `layout(...) in;` or `out;` had one, so no mode is reported as missing
        self.extents: dict[str, int] = {}
        self.unfitted: list[tuple[Variable, str, Span]] = []  # the arrays that wait for their extent
        self.occupants: dict[tuple[int, int, int], list[Occupant]] = {}  # by storage, blend index and location
        self.placings: list[Placing] = []
        self.stream = 0  # the defaults for outputs
        self.feedback_buffer = 0
        self.strides: dict[int, tuple[int, Span]] = {}
        self.captures: list[Capture] = []
        self.all_invariant = False
        self.passes_through = False


class Pending:
    """What can be judged or finished only when the whole shader has been read."""

    def __init__(self) -> None:
        self.prologue: list[Stmt] = []
        self.placements: list[tuple[Struct, list[int], list[int]]] = []  # each member's `offset`, or -1, and `align`
        self.references: list[tuple[Reference, Span]] = []
        self.plain_shared: Span | None = None
        self.workgroup_scope: Span | None = None  # where a matrix first has it
        self.unpassable: list[Variable] = []  # descriptors that SPIR-V cannot hand to a function
        self.callbacks: dict[Function, Span] = {}
        self.matrix_work: dict[Function, Span] = {}  # the first operator or constructor that makes a cooperative matrix
        self.handle_arguments: list[tuple[Variable, Place, Span]] = []  # the parameter, and what it is given
