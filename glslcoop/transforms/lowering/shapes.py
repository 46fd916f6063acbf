"""The types that stand for cooperative ones, and how a matrix is distributed.

The invocations that share a matrix form a grid, `down` by `across`, and each holds one block of it, `height` by
`width`, row by row. A 16×16 matrix in a subgroup of 32 has a grid of 8×4 and blocks of 2×4. Every use and component
type is distributed alike, so conversions move nothing. Blocks that reach past the edge of the matrix have padding.
"""

from __future__ import annotations

from glslcoop.ir import layout
from glslcoop.ir.builder import Builder
from glslcoop.ir.folding import known
from glslcoop.ir.rewriting import Rewriter
from glslcoop.ir.tree import (
    SUBGROUP,
    WORKGROUP_COHERENT,
    WORKGROUP_MEMORY,
    Expr,
    Interface,
    Program,
    Static,
    Variable,
)
from glslcoop.ir.types import (
    BOOL,
    HALF,
    HAS_FAMILY,
    HAS_SPECIALIZED_ARRAY,
    INT,
    UINT,
    Array,
    FamilyType,
    Member,
    Struct,
    Type,
    is_long_vector,
)
from glslcoop.spec import lowered, op
from glslcoop.spec.layout import SCALAR, STD140, STD430
from glslcoop.transforms.lowering.templates import Binding, NoSharedMemory, Unlowerable

_WIDEST_GRID = 32  # for 1,024 invocations
_USUAL_WORKGROUP = 128  # assumed where the host chooses the size, for estimates only
TENSOR_LAYOUT = "TypeTensorLayoutNV"
TENSOR_VIEW = "TypeTensorViewNV"


def is_matrix(type: Type) -> bool:
    return isinstance(type, FamilyType) and type.family.shape == "matrix"


def holds_matrices(type: Type) -> bool:
    """At any depth."""
    if not type.contents & HAS_FAMILY:
        return False
    if isinstance(type, Struct):
        return any(holds_matrices(member.type) for member in type.members)
    return holds_matrices(type.element) if isinstance(type, Array) else is_matrix(type)


def is_paired(type: Type) -> bool:
    """Whether the array for it holds `f16vec2`. A long vector's never does, as it may have to lie in a block."""
    return (
        isinstance(type, FamilyType)
        and type.family.shape == "vector"
        and type.component is HALF
        and not is_long_vector(type)
    )


class Sizes:
    """Arithmetic on `uint` constants, which gives a specialization constant where an operand is one."""

    def __init__(self, build: Builder) -> None:
        self.build = build

    def of(self, value: Expr | int) -> Static:
        result = self.build.literal_size(value) if isinstance(value, int) else self.build.convert(value, UINT)
        assert isinstance(result, Static)
        return result

    def apply(self, opcode: int, a: Expr | int, b: Expr | int, type: Type = UINT) -> Static:
        result = self.build.operation(opcode, type, [self.of(a), self.of(b)])
        assert isinstance(result, Static)
        return result

    def choose(self, condition: Static, a: Expr | int, b: Expr | int) -> Static:
        return self.of(self.build.operation(op.Select, UINT, [condition, self.of(a), self.of(b)]))

    def equal(self, a: Expr | int, b: Expr | int) -> Static:
        return self.apply(op.IEqual, a, b, BOOL)

    def times(self, a: Expr | int, b: Expr | int) -> Static:
        return self.apply(op.IMul, a, b)

    def larger(self, a: Expr | int, b: Expr | int) -> Static:
        return self.choose(self.apply(op.ULessThan, a, b, BOOL), b, a)

    def smaller(self, a: Expr | int, b: Expr | int) -> Static:
        return self.choose(self.apply(op.ULessThan, a, b, BOOL), a, b)

    def share(self, total: Expr | int, parts: Expr | int) -> Static:
        """Rounded up, and at least 1."""
        last = self.apply(op.ISub, self.larger(total, 1), 1)
        return self.apply(op.IAdd, self.apply(op.UDiv, last, parts), 1)

    def look_up(self, key: Expr, table: dict[int, int]) -> Static:
        """The first value stands for any key that is missing too."""
        otherwise = next(iter(table.values()))
        result = self.of(otherwise)
        for candidate, value in table.items():
            if value != otherwise:
                result = self.choose(self.equal(key, candidate), value, result)
        return result


class Blocks:
    """How ordinary code distributes one matrix type."""

    def __init__(self, shapes: Shapes, type: Type, in_subgroup: bool) -> None:
        sizes, width_step = shapes.sizes, shapes.width_beside_tiles
        lanes, usual_lanes = shapes.lanes(in_subgroup)
        self.in_subgroup = in_subgroup
        self.rows, self.columns = shapes.argument(type, 1), shapes.argument(type, 2)
        self.lanes = lanes
        self.across, side = sizes.of(1), 2
        while side <= _WIDEST_GRID:  # as near to a square as a power of two allows
            self.across = sizes.choose(sizes.equal(sizes.apply(op.UMod, lanes, side * side), 0), side, self.across)
            side *= 2
        self.down = sizes.apply(op.UDiv, lanes, self.across)
        self.height, self.width = sizes.share(self.rows, self.down), sizes.share(self.columns, self.across)
        if width_step > 1:
            self.width = sizes.times(sizes.share(self.width, width_step), width_step)
        self.slots = sizes.times(self.height, self.width)
        self.exact = sizes.equal(sizes.times(self.slots, lanes), sizes.times(self.rows, self.columns))  # no padding
        # An estimate, as the host may specialize the sizes.
        self.usual_slots = -(-self.rows.integer * self.columns.integer // usual_lanes)
        self.holder = shapes.holder(type.component, self.slots)

    def names(self, prefix: str = "") -> dict[str, Binding]:
        """For templates. An operation on several matrices tells them apart by a prefix."""
        return {
            "IN_SUBGROUP": self.in_subgroup,
            "LANES": self.lanes,
            "DOWN": self.down,
            "ACROSS": self.across,
            prefix + "Matrix": self.holder,
            prefix + "ROWS": self.rows,
            prefix + "COLUMNS": self.columns,
            prefix + "HEIGHT": self.height,
            prefix + "WIDTH": self.width,
            prefix + "SLOTS": self.slots,
            prefix + "EXACT": self.exact,
        }


class Shapes:
    def __init__(self, original: Program, subgroup_size: int, build: Builder, rewriter: Rewriter) -> None:
        self.original = original
        self.subgroup_size = subgroup_size
        self.needs_subgroup_size = False
        self.build = build
        self.rewriter = rewriter
        self.sizes = Sizes(build)
        self.structs: dict[tuple[object, ...], Struct] = {}
        self.distributions: dict[Type, Blocks] = {}
        self.scratches: dict[tuple[Type, bool], Variable] = {}
        # Beside tiles, subgroups are full, and each row of a block fills whole words: it has a multiple of this width.
        self.width_beside_tiles = 0

    def argument(self, type: Type, position: int) -> Static:
        """A parameter of one of the original's types, as a `uint` of the new tree."""
        assert isinstance(type, FamilyType)
        return self.sizes.of(self.rewriter.expr(type.arguments[position]))

    def struct(self, name: str, members: dict[str, Type]) -> Struct:
        key = (name, *members.values())
        if key not in self.structs:
            span = self.original.main.span
            self.structs[key] = Struct(name, [Member(each, type, span) for each, type in members.items()])
            self.structs[key].contents &= ~HAS_SPECIALIZED_ARRAY  # only GLSL forbids copying those, not SPIR-V
        return self.structs[key]

    def holder(self, component: Type, count: Static) -> Struct:
        """A struct whose member `e` is the array."""
        return self.struct("Elements", {"e": self.build.array(component, self.build.size(count))})

    def vector(self, type: FamilyType) -> Struct:
        if is_paired(type):
            return self.holder(HALF.shapes[2], self.sizes.share(self.argument(type, 0), 2))
        holder = self.holder(type.component, self.argument(type, 0))
        if is_long_vector(type):  # a block may hold it, and there it keeps a vector's size and alignment
            for rules in [rule | order for rule in (STD140, STD430, SCALAR) for order in (0, layout.ROW_MAJOR)]:
                holder.placements[rules] = [0], layout.size(type, rules), layout.alignment(type, rules)
        return holder

    def tensor(self, type: FamilyType) -> Struct:
        dimensions = known(type.arguments[0])
        if dimensions is None:
            raise Unlowerable("its number of dimensions is a specialization constant")
        if type.family.instruction == TENSOR_LAYOUT:
            return self.tensor_layout(dimensions)
        each, clip = (self.build.array(UINT, self.sizes.of(count)) for count in (dimensions, 4))
        return self.struct("TensorView", {"size": each, "stride": each, "clip": clip})

    def tensor_layout(self, dimensions: int) -> Struct:
        each = self.build.array(UINT, self.sizes.of(dimensions))
        offsets = self.build.array(INT, self.sizes.of(dimensions))
        members = {"block": each, "size": each, "stride": each, "offset": offsets, "span": each, "padding": UINT}
        return self.struct("TensorLayout", members)

    def blocks(self, type: Type) -> Blocks:
        if type not in self.distributions:
            scope = known(self.argument(type, 0))
            if scope is None:
                raise Unlowerable("its scope is a specialization constant")
            self.distributions[type] = Blocks(self, type, scope == SUBGROUP)
        return self.distributions[type]

    def _invocations(self) -> Static:
        invocations = self.sizes.of(1)
        for size in self.original.workgroup_size:
            invocations = self.sizes.times(invocations, self.rewriter.expr(size))
        return invocations

    def lanes(self, in_subgroup: bool) -> tuple[Static, int]:
        """How many invocations share a matrix, and an estimate of that."""
        invocations = self._invocations()
        if not in_subgroup:
            return invocations, known(invocations) or max(invocations.integer, _USUAL_WORKGROUP)
        if not self.subgroup_size:
            advice = "give the device's subgroup size, with `--subgroup-size` or `subgroup_size=`"
            raise Unlowerable("no subgroup size is given", advice)
        self.needs_subgroup_size = True
        if not self.original.workgroup_size or self.width_beside_tiles:
            return self.sizes.of(self.subgroup_size), self.subgroup_size
        count = known(invocations) or 0
        if count > self.subgroup_size and count % self.subgroup_size:
            raise Unlowerable(
                f"a workgroup of {count} invocations leaves its last subgroup of {self.subgroup_size} partly empty"
            )
        lanes = self.sizes.smaller(invocations, self.subgroup_size)  # a small workgroup fills only part of a subgroup
        return lanes, known(lanes) or self.subgroup_size

    def scratch(self, word: Type, count: Static, per_subgroup: bool = False) -> Variable:
        """Shared memory for at least `count` words. All operations use the same, and leave it free when they end.

        With `per_subgroup`, it is an array of such arrays.
        """
        if self.original.shared_blocks or not self.original.workgroup_size:
            raise NoSharedMemory("it needs a shared variable, which a shader with shared blocks cannot have")
        key = word, per_subgroup
        if key not in self.scratches:
            type = Array(word, self.sizes.of(1), "", HAS_SPECIALIZED_ARRAY)
            if per_subgroup:
                type = Array(type, self.sizes.share(self._invocations(), self.subgroup_size), "", 0)
            span = self.original.workgroup_span
            self.scratches[key] = Variable(lowered.SCRATCH, type, WORKGROUP_MEMORY, WORKGROUP_COHERENT, span)
            self.scratches[key].interface = Interface()
        grown = self._words(key)
        assert grown.size is not None
        grown.size = self.sizes.larger(grown.size, count)
        grown.count = grown.size.integer
        return self.scratches[key]

    def _words(self, key: tuple[Type, bool]) -> Array:
        type = self.scratches[key].type
        words = type.element if key[1] else type
        assert isinstance(words, Array)
        return words

    def scratch_bytes(self, subgroups: int) -> int:
        """Of all together, where sizes are fixed."""
        total = 0
        for word, per_subgroup in self.scratches:
            total += layout.size(self._words((word, per_subgroup)), SCALAR) * (subgroups if per_subgroup else 1)
        return total
