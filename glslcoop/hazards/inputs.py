"""The invocations that run together in each stage, and what their built-in variables hold."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.hazards.facts import ANYTHING, FETCHED, GRID, SAME, WORKGROUP_ID, Fact, composite, exact
from glslcoop.hazards.specialization import Specialization
from glslcoop.hazards.worlds import QUAD, WAVE, World
from glslcoop.ir import folding
from glslcoop.ir.numbers import float_bits
from glslcoop.ir.stages import FRAGMENT
from glslcoop.ir.tree import SUBGROUP, Element, Place, Program, Variable
from glslcoop.ir.types import FLOAT, FLOATING

# What a value depends on.
ON_INVOCATION: Final = 1
ON_LANE: Final = 2
ON_SUBGROUP: Final = 4

QUAD_SIZE: Final = 4
SMALLEST_SUBGROUP: Final = 8  # of the devices that have cooperative matrices
USUAL_SUBGROUP: Final = 32
MOST_INVOCATIONS: Final = 1024

# Built-in variables, by SPIR-V's names. Of the others nothing is known.
DEPENDENCE: Final = {
    "LocalInvocationId": ON_INVOCATION,
    "LocalInvocationIndex": ON_INVOCATION,
    "GlobalInvocationId": ON_INVOCATION,
    "FragCoord": ON_INVOCATION,
    "SubgroupLocalInvocationId": ON_LANE,
    "SubgroupId": ON_SUBGROUP,
}
INTERPOLATED: Final = "interpolated"  # stands for a fragment shader's input that is not `flat`
# These tell apart the invocations that a wave may hold, though how is not known.
DISTINCT: Final = frozenset(
    "FragCoord PointCoord SampleId VertexIndex PrimitiveId InvocationId TessCoord BaryCoordKHR LaunchIdKHR "
    "InstanceId InstanceCustomIndexKHR RayGeometryIndexKHR".split()
    + [INTERPOLATED]
)
POSITIONS: Final = ("WorkgroupId", "GlobalInvocationId", "FragCoord")  # these tell one group from the next
_CONSTANT: Final = ("Flat", "PerPrimitiveEXT")  # across a primitive
_UNIFORM: Final = ("WorkgroupId", "NumWorkgroups", "NumSubgroups", "SubgroupSize")


class Group:
    """The workgroup or, in a stage that has none, one subgroup."""

    def __init__(self, program: Program, specialization: Specialization, has_matrices: bool) -> None:
        known = [specialization.known(size) for size in program.workgroup_size] or [None, 1, 1]
        self.is_open = None in known  # the size is not known
        # An open size is taken to be small, since what varies in a small workgroup does in a larger one.
        self.size = [max(size or 1, 1) for size in known]
        if known[0] is None:
            self.size[0] = SMALLEST_SUBGROUP
        self.count = min(product(self.size[0], product(self.size[1], self.size[2])), MOST_INVOCATIONS)
        # Where several sizes are specialized, x might be 1. It is taken not to be if its default is larger, or if the
        # shader has cooperative matrices, for which Vulkan wants a multiple of the subgroup size in x.
        self.x_is_known = (
            known[0] is not None or known.count(None) == 1 or has_matrices or program.workgroup_size[0].integer > 1
        )
        self.has_square_quads = "DerivativeGroupQuadsKHR" in program.modes
        self.has_workgroups = program.stage.has_workgroups
        self.is_fragment = program.stage is FRAGMENT

    def invocations(self, subgroup: int, scope: int) -> list[int]:
        """Their local indices, with those of each subgroup or quad in a row."""
        if scope == QUAD and not self.has_workgroups:
            return list(range(QUAD_SIZE))
        if scope == QUAD and self.has_square_quads:
            x = self.size[0]
            corners = [n for n in range(self.count - x - 1) if n % 2 == 0 and n // x % 2 == 0]
            return [corner + step for corner in corners for step in (0, 1, x, x + 1)] or [0]
        return list(range(max(self.count, subgroup) if self.is_open and scope == SUBGROUP else self.count))

    def name_of(self, place: Place) -> str:
        """For `builtin`, of the input that a place is in."""
        is_real, member = place.type.lanes != 0 and place.type.kind >= FLOATING, 0
        while isinstance(place, Element):
            member, place = folding.known(place.index) or 0, place.base
        interface = place.interface if isinstance(place, Variable) else None
        if interface is None:
            return ""
        if interface.builtin or not (self.is_fragment and is_real):
            return interface.builtin
        holders = [interface, *interface.members[member : member + 1]]
        return "" if any(each in holder.decorations for holder in holders for each in _CONSTANT) else INTERPOLATED

    def is_by_subgroup(self, world: World, dividend: Fact, divisor: Fact) -> bool:
        """Whether a quotient is the usual `index / 32`. Knowing that spares a look at each invocation."""
        if not divisor.is_constant() or divisor.items[0] % SMALLEST_SUBGROUP:
            return False
        if dividend is world.builtins.get("LocalInvocationIndex"):
            return True
        local = world.builtins.get("LocalInvocationId")
        return local is not None and dividend is local.part(0) and self.size[0] % SMALLEST_SUBGROUP == 0

    def builtin(self, world: World, name: str) -> Fact:
        numbers, subgroup = world.invocations, world.subgroup
        position = -1 if world.case is None else world.case.position
        if name == "SubgroupSize" and subgroup:
            return exact([subgroup])
        if name == "WorkgroupId" and world.scope:
            return WORKGROUP_ID if position < 0 else exact([position])
        if name in _UNIFORM:
            return SAME
        if name == "SubgroupLocalInvocationId" and subgroup:
            return exact([n % subgroup for n in range(len(numbers))])
        if name == "SubgroupId" and subgroup:
            return exact([n // subgroup for n in range(len(numbers))])
        if name in DISTINCT and world.scope == WAVE:
            distinct = Fact(FETCHED, numbers, 0)
            return composite([distinct, distinct, ANYTHING]) if name == "LaunchIdKHR" else distinct
        if name == "FragCoord":
            return _pixels(max(position, 0)) if world.scope == QUAD else ANYTHING
        if DEPENDENCE.get(name) != ON_INVOCATION or (self.is_open and not subgroup):
            return ANYTHING
        if name == "LocalInvocationIndex":
            return exact(numbers)
        x, y = max(self.size[0], len(numbers) // product(self.size[1], self.size[2])), self.size[1]
        axes = [[n % x for n in numbers], [n // x % y for n in numbers], [n // x // y for n in numbers]]
        parts = [exact(axis) for axis in axes]
        if name == "GlobalInvocationId" and position >= 0:
            parts = [exact([n + product(position, self.size[axis]) for n in axes[axis]]) for axis in range(3)]
        elif name == "GlobalInvocationId" and world.scope and not self.is_open:
            parts = [parts[axis].offset_by(GRID, self.size[axis]) for axis in range(3)]
        if not self.x_is_known:
            parts[0] = ANYTHING
        return composite(parts)


def _pixels(quad: int) -> Fact:
    """The centres of a quad on the screen's diagonal. Quads start at even coordinates."""
    low, high = float_bits(2 * quad + 0.5, FLOAT), float_bits(2 * quad + 1.5, FLOAT)
    return composite([exact([low, high, low, high]), exact([low, low, high, high]), ANYTHING, ANYTHING])
