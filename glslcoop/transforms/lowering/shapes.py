"""The types that stand for cooperative ones, and how a matrix is distributed.

The invocations that share a matrix form a grid, `down` by `across`, and each holds one block of it, `height` by
`width`, row by row. A 16×16 matrix in a subgroup of 32 has a grid of 8×4 and blocks of 2×4. Every use and component
type is distributed alike, so conversions move nothing. Blocks that reach past the edge of the matrix have padding.
"""

from __future__ import annotations

from dataclasses import dataclass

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
from glslcoop.transforms.lowering.templates import Binding, Unlowerable

_WIDEST_GRID = 32  # for 1,024 invocations
_USUAL_WORKGROUP = 128  # assumed where the host chooses the size, for estimates only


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


@dataclass(frozen=True)
class Blocks:
    """How one matrix type is distributed."""

    in_subgroup: bool
    rows: Static
    columns: Static
    lanes: Static
    down: Static
    across: Static
    height: Static
    width: Static
    slots: Static  # height × width
    exact: Static  # no block has padding
    usual_slots: int  # an estimate, as the host may specialize the sizes
    holder: Struct

    def names(self, prefix: str = "") -> dict[str, Binding]:
        """For templates. An operation on several matrices tells them apart by a prefix."""
        return {
            "IN_SUBGROUP": self.in_subgroup,
            "LANE": "gl_SubgroupInvocationID" if self.in_subgroup else "gl_LocalInvocationIndex",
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
        self.scratches: dict[Type, Variable] = {}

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
        each = self.build.array(UINT, self.sizes.of(dimensions))
        if type.family.instruction == "TypeTensorViewNV":
            clip = self.build.array(UINT, self.sizes.of(4))
            return self.struct("TensorView", {"size": each, "stride": each, "clip": clip})
        offsets = self.build.array(INT, self.sizes.of(dimensions))
        members = {"block": each, "size": each, "stride": each, "offset": offsets, "span": each, "padding": UINT}
        return self.struct("TensorLayout", members)

    def blocks(self, type: Type) -> Blocks:
        if type not in self.distributions:
            self.distributions[type] = self._distribute(type)
        return self.distributions[type]

    def _distribute(self, type: Type) -> Blocks:
        sizes, scope = self.sizes, known(self.argument(type, 0))
        if scope is None:
            raise Unlowerable("its scope is a specialization constant")
        rows, columns = self.argument(type, 1), self.argument(type, 2)
        lanes, usual_lanes = self._lanes(scope == SUBGROUP)
        across, side = sizes.of(1), 2
        while side <= _WIDEST_GRID:  # as near to a square as a power of two allows
            across = sizes.choose(sizes.equal(sizes.apply(op.UMod, lanes, side * side), 0), side, across)
            side *= 2
        down = sizes.apply(op.UDiv, lanes, across)
        height, width = sizes.share(rows, down), sizes.share(columns, across)
        slots = sizes.times(height, width)
        exact = sizes.equal(sizes.times(slots, lanes), sizes.times(rows, columns))
        usual_slots = -(-rows.integer * columns.integer // usual_lanes)
        holder = self.holder(type.component, slots)
        in_subgroup = scope == SUBGROUP
        return Blocks(in_subgroup, rows, columns, lanes, down, across, height, width, slots, exact, usual_slots, holder)

    def _lanes(self, in_subgroup: bool) -> tuple[Static, int]:
        """How many invocations share a matrix, and an estimate of that."""
        invocations = self.sizes.of(1)
        for size in self.original.workgroup_size:
            invocations = self.sizes.times(invocations, self.rewriter.expr(size))
        if not in_subgroup:
            return invocations, known(invocations) or max(invocations.integer, _USUAL_WORKGROUP)
        if not self.subgroup_size:
            advice = "give the device's subgroup size, with `--subgroup-size` or `subgroup_size=`"
            raise Unlowerable("no subgroup size is given", advice)
        self.needs_subgroup_size = True
        if not self.original.workgroup_size:
            return self.sizes.of(self.subgroup_size), self.subgroup_size
        count = known(invocations) or 0
        if count > self.subgroup_size and count % self.subgroup_size:
            raise Unlowerable(
                f"a workgroup of {count} invocations leaves its last subgroup of {self.subgroup_size} partly empty"
            )
        lanes = self.sizes.smaller(invocations, self.subgroup_size)  # a small workgroup fills only part of a subgroup
        return lanes, known(lanes) or self.subgroup_size

    def scratch(self, word: Type, count: Static) -> Variable:
        """Shared memory for at least `count` words. All operations use the same, and leave it free when they end."""
        if self.original.shared_blocks:
            raise Unlowerable("it needs a shared variable, which a shader with shared blocks cannot have")
        if word not in self.scratches:
            array = Array(word, self.sizes.of(1), "", HAS_SPECIALIZED_ARRAY)
            span = self.original.workgroup_span
            self.scratches[word] = Variable(lowered.SCRATCH, array, WORKGROUP_MEMORY, WORKGROUP_COHERENT, span)
            self.scratches[word].interface = Interface()
        grown = self.scratches[word].type
        assert isinstance(grown, Array) and grown.size is not None
        grown.size = self.sizes.larger(grown.size, count)
        grown.count = grown.size.integer
        return self.scratches[word]
