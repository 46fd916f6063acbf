"""Where a value is evaluated: in which call of its function, for which invocations, and on which trip of a loop."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.hazards.facts import ANYTHING, Fact
from glslcoop.hazards.graph import BasicBlock, CallSite, Graph, Value

# Scopes that SPIR-V has no number for.
QUAD: Final = -1
WAVE: Final = -2  # a subgroup as the hardware fills it, with whatever vertices, pixels or rays come next

# The bits of `Point.sources`. Each number from the host has a higher one.
POSITION: Final = 1  # of the workgroup or quad
HIDDEN: Final = 2  # a value that is not followed, and may be made of anything
FIRST_FROM_HOST: Final = 4


class Frame:
    """A function, as called along one path from `main`."""

    def __init__(self, graph: Graph, site: CallSite | None, caller: Frame | None) -> None:
        self.graph = graph
        self.site = site
        self.caller = caller
        self.callees: dict[CallSite, Frame] = {}
        self.loops: dict[BasicBlock, int] = {}  # numbers in `Evaluator.loops`


class Point:
    """A value in a frame of a world."""

    def __init__(self, world: World, frame: Frame, value: Value) -> None:
        self.world = world
        self.frame = frame
        self.value = value
        self.inputs: list[Point] | None = None
        self.done = False
        self.fact = ANYTHING
        self.depends = 0  # on the invocation, the lane or the subgroup: see `inputs.py`
        self.sources = 0  # a bit for each unknown that it is made of
        self.loops = 0  # a bit for each loop whose trip matters
        self.deciding = 0  # those of them that feed a comparison whose outcome is known for each invocation


class Case:
    """Actual numbers for some unknowns."""

    def __init__(self, position: int, numbers: dict[int, int]) -> None:
        self.position = position  # of the workgroup or quad, on every axis
        self.numbers = numbers  # from the host, by their bits in `Point.sources`


class World:
    """Some invocations of one workgroup, with a subgroup size or 0. Loops but `loop` are on their first trip."""

    def __init__(self, invocations: list[int], subgroup: int, scope: int, case: Case | None) -> None:
        self.invocations = invocations
        self.subgroup = subgroup
        self.scope = scope
        self.case = case
        self.points: dict[Frame, dict[Value, Point]] = {}
        self.builtins: dict[str, Fact] = {}
        self.loop = -1
        self.trip = 0
        self.first: World | None = None
        self.previous: World | None = None
        self.later: dict[int, World] = {}

    def next_trip(self, loop: int) -> World:
        if loop not in self.later:
            world = self.later[loop] = World(self.invocations, self.subgroup, self.scope, self.case)
            world.builtins, world.loop, world.first, world.previous = self.builtins, loop, self.first or self, self
            world.trip = self.trip + 1
        return self.later[loop]

    def point(self, frame: Frame, value: Value) -> Point:
        points = self.points.get(frame)
        if points is None:
            points = self.points[frame] = {}
        point = points.get(value)
        if point is None:
            if self.first is not None:
                point = self.first.point(frame, value)
            if point is None or not point.done or point.loops & (1 << self.loop):
                point = Point(self, frame, value)
            points[value] = point
        return point
