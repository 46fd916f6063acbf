"""Evaluates values for the invocations of a world, on demand and without recursion."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.hazards import facts, graph, reals
from glslcoop.hazards.budget import PER_POINT, Budget
from glslcoop.hazards.facts import ANYTHING, FETCHED, MOST_PARTS, SAME, Fact, composite, derived, exact
from glslcoop.hazards.flow import Flow
from glslcoop.hazards.graph import UNKNOWN, BasicBlock, CallSite, Graph, Output, Read, Value
from glslcoop.hazards.inputs import (
    DEPENDENCE,
    DISTINCT,
    MOST_INVOCATIONS,
    ON_INVOCATION,
    ON_LANE,
    ON_SUBGROUP,
    POSITIONS,
    Group,
)
from glslcoop.hazards.specialization import Specialization
from glslcoop.hazards.worlds import FIRST_FROM_HOST, HIDDEN, POSITION, QUAD, WAVE, Case, Frame, Point, World
from glslcoop.ir.folding import known, number
from glslcoop.ir.opcodes import INTEGER_COMPARISONS
from glslcoop.ir.tree import (
    PRIVATE,
    SUBGROUP,
    Address,
    Constant,
    Element,
    Expr,
    Function,
    Intrinsic,
    Load,
    Place,
    Static,
    Variable,
    root,
)
from glslcoop.ir.types import BOOL, FLOATING
from glslcoop.spec import op

_MOST_LOOPS: Final = 6  # the loops whose later trips are tried, for one use
_WIDE: Final = 32  # an operation on so many items or more is cached
_MERGE_COST: Final = 4  # in the budget: how many times dearer an item is to merge than to compute
_REARRANGING: Final = (op.CompositeConstruct, op.VectorShuffle, op.VectorExtractDynamic, op.Select)


def builtin_read(value: Value) -> Variable:
    assert isinstance(value.origin, Load)
    variable = root(value.origin.place)
    assert isinstance(variable, Variable)
    return variable


class Evaluator:
    def __init__(self, graphs: dict[Function, Graph], group: Group, specialization: Specialization) -> None:
        self.graphs = graphs
        self.group = group
        self.specialization = specialization
        self.budget = Budget()
        self.survey = World([0, group.count - 1], 0, 0, None)  # cheap, and enough for addresses
        self.worlds: dict[tuple[int, int, int, str], World] = {}
        self.loops: list[tuple[Frame, BasicBlock]] = []
        self.callers: list[Frame] = []
        self.sources: dict[tuple[Place | None, int], int] = {}  # the bit for each member of a block
        self.results: dict[tuple[object, ...], Fact] = {}  # of operations on wide facts, which shaders repeat

    def release(self) -> None:
        worlds = [self.survey, *self.worlds.values()]
        for world in worlds:  # it grows as it is walked
            worlds += world.later.values()
            world.later.clear()
            world.points.clear()
        for frame in self.callers:
            frame.callees.clear()

    def build(self, graph: Graph) -> None:
        Flow(graph, self.graphs).build()
        self.budget.grant(graph.size)

    def world(self, subgroup: int, scope: int, case: Case | None = None, most: int = MOST_INVOCATIONS) -> World:
        key = subgroup, scope, min(most, self.group.count), "" if case is None else f"{case.position} {case.numbers}"
        if key not in self.worlds:
            self.worlds[key] = World(self.group.invocations(subgroup, scope)[:most], subgroup, scope, case)
        return self.worlds[key]

    def enter(self, caller: Frame, site: CallSite) -> Frame:
        if site not in caller.callees:
            if not site.callee.is_built:
                self.build(site.callee)
            self.budget.spend(PER_POINT)
            caller.callees[site] = Frame(site.callee, site, caller)
            self.callers.append(caller)
        return caller.callees[site]

    def loops_in(self, mask: int) -> list[int]:
        found: list[int] = []
        while mask and len(found) < _MOST_LOOPS and self.budget.has_spare():
            found.append(mask.bit_length() - 1)
            mask ^= 1 << found[-1]
        return found

    def starters(self, world: World) -> Fact:
        """Which invocations start the trip that `world` is on."""
        frame, head = self.loops[world.loop]
        return self.evaluate(world, frame, head.guard or UNKNOWN).fact

    def evaluate(self, world: World, frame: Frame, value: Value) -> Point:
        self.budget.is_searching = world.first is not None or world.case is not None
        wanted = world.point(frame, value)
        pending = [wanted]
        while pending:
            point = pending[-1]
            if point.done:
                pending.pop()
            elif point.inputs is None:
                point.inputs = self._inputs(point)
                pending += point.inputs
            else:
                self._finish(point, point.inputs)
                pending.pop()
        return wanted

    def _inputs(self, point: Point) -> list[Point]:
        world, frame, value = point.world, point.frame, point.value
        if value.kind == graph.READ and isinstance(value, Read):
            value.resolve()
        if value.kind == graph.LOOP_CARRIED and isinstance(value, Read):
            loop = frame.loops.setdefault(value.block, len(self.loops))
            if loop == len(self.loops):
                self.loops.append((frame, value.block))
            point.loops = 1 << loop
            if loop == world.loop and world.previous is not None:
                return [world.previous.point(frame, value.operands[1])]
            return [world.point(frame, value.operands[0])]
        if value.kind == graph.ENTRY:
            site = frame.site
            if site is None or frame.caller is None:
                return [world.point(frame, _initial(value.variable) if isinstance(value, Read) else graph.ALWAYS)]
            given = site.guard
            if isinstance(value, Read):
                variable = value.variable
                if variable in site.arguments:
                    given = site.arguments[variable]
                else:
                    given = site.block.read(variable) if variable.storage == PRIVATE else UNKNOWN
            return [world.point(frame.caller, given)]
        if isinstance(value, Output):
            callee = self.enter(frame, value.site)
            return [world.point(callee, callee.graph.exit.read(value.variable))]
        return [world.point(frame, operand) for operand in value.operands]

    def _finish(self, point: Point, inputs: list[Point]) -> None:
        varying = False
        for each in inputs:
            point.depends |= each.depends
            point.sources |= each.sources
            point.loops |= each.loops
            point.deciding |= each.deciding
            varying = varying or len(each.fact.items) > 1
        fact = point.fact = self._fact(point, [each.fact for each in inputs])
        if varying and fact.form == facts.EXACT and point.value.kind in INTEGER_COMPARISONS:
            point.deciding |= point.loops
        if (
            varying
            and point.value.kind == op.UDiv
            and self.group.is_by_subgroup(point.world, inputs[0].fact, inputs[1].fact)
        ):
            point.depends = ON_SUBGROUP
        point.done = True
        self.budget.spend(PER_POINT)

    def _fact(self, point: Point, inputs: list[Fact]) -> Fact:
        world, value = point.world, point.value
        kind = value.kind
        if kind >= 0:
            return self._computed(point, inputs)
        if kind == graph.STATIC and isinstance(value.origin, Static):
            return self._static(world, value.origin)
        if kind == graph.PHI:
            if len(inputs) == 2:
                return inputs[1]
            self.budget.spend(_width(inputs) * _MERGE_COST)
            return facts.merged(value.type, inputs[::2], inputs[1::2])
        if kind == graph.PART:
            return _part(inputs[0], inputs[1])
        if kind == graph.REPLACED:
            whole, index, count = inputs[0], inputs[1], value.type.count
            if not index.is_constant() or not 0 <= index.items[0] < count <= MOST_PARTS:
                return derived(inputs)
            return composite([inputs[2] if n == index.items[0] else whole.part(n) for n in range(count)])
        if kind == graph.KEYED:
            point.sources = 0  # memory may hold anything, so its address ties the value to no other test
            self.budget.spend(_width(inputs))
            return derived(inputs) if world.scope == QUAD else facts.keyed(inputs)
        if kind == graph.DERIVED:
            point.sources |= HIDDEN
            return derived(inputs)
        if kind == graph.FROM_HOST:
            return self._given(point)
        if kind == graph.TEXEL:
            point.sources = HIDDEN
            coordinates = [part for fact in inputs for part in fact.parts or [fact]]
            fact = facts.keyed(coordinates)
            return fact if world.scope == WAVE and fact.varies() else ANYTHING
        if kind == graph.BUILTIN and isinstance(value.origin, Load):
            name = self.group.name_of(value.origin.place)
            point.depends = DEPENDENCE.get(name, ON_INVOCATION if name in DISTINCT else 0)
            point.sources = POSITION if name in POSITIONS else 0
            if name not in world.builtins:
                self.budget.spend(len(world.invocations))
                world.builtins[name] = self.group.builtin(world, name)
            return world.builtins[name]
        if kind == graph.ELECTED:
            point.depends = ON_LANE
            self.budget.spend(len(world.invocations))
            lanes = range(len(world.invocations))
            return exact([int(n % world.subgroup == 0) for n in lanes]) if world.subgroup else ANYTHING
        if kind == graph.ATOMIC_COUNT:
            point.depends = ON_INVOCATION
            return Fact(FETCHED, world.invocations, 0) if self.group.count > 1 and world.scope != QUAD else ANYTHING
        if kind == graph.REDUCED:
            point.sources = HIDDEN
            return SAME if world.scope in (SUBGROUP, QUAD, WAVE) else ANYTHING
        if inputs:
            return inputs[0]
        point.sources = HIDDEN
        return ANYTHING

    def _static(self, world: World, origin: Static) -> Fact:
        value = self.specialization.of(origin)
        if world.scope == QUAD and isinstance(value, Constant) and value.type.lanes:
            return reals.of_constant(value)
        return facts.of_static(value)

    def _given(self, point: Point) -> Fact:
        world, value = point.world, point.value
        if not world.scope:
            return SAME
        is_real = value.type.kind >= FLOATING
        if not value.type.lanes or (is_real and world.scope != QUAD):
            return SAME
        point.sources = self.sources.setdefault(_member(value.origin), FIRST_FROM_HOST << len(self.sources))
        if world.case is not None and point.sources in world.case.numbers:
            return reals.of_constant(number(value.type.component, world.case.numbers[point.sources]))
        return SAME if is_real else facts.HOST_NUMBER

    def _computed(self, point: Point, inputs: list[Fact]) -> Fact:
        value, world = point.value, point.world
        if world.scope == QUAD and value.kind not in _REARRANGING and reals.involves_reals(value):
            self.budget.spend(PER_POINT * len(world.invocations))
            return reals.operation(value, inputs, len(world.invocations))
        width = _width(inputs)
        if width < _WIDE:
            self.budget.spend(width)
            return _operation(value, inputs)
        key: tuple[object, ...] = (value.kind, value.type, *[_identity(fact) for fact in inputs])
        if key not in self.results or value.kind in _REARRANGING:
            self.budget.spend(width)
            self.results[key] = _operation(value, inputs)
        return self.results[key]


def _width(inputs: list[Fact]) -> int:
    width = 0
    for fact in inputs:
        width += _width(fact.parts) if fact.parts else len(fact.items)
    return width


def _identity(fact: Fact) -> object:
    if fact.parts or len(fact.items) > 1:
        return fact
    return fact.form, fact.items[0], fact.known, fact.unknowns, fact.step


def _member(origin: Expr | None) -> tuple[Place | None, int]:
    """The block and the member that a number from the host is, or is the length of."""
    reader = origin.operands[0] if isinstance(origin, Intrinsic) else origin
    if not isinstance(reader, (Load, Address)):
        return None, 0
    place, index = reader.place, -1
    while isinstance(place, Element):
        index = known(place.index) or 0
        place = place.base
    return place, index


def _initial(variable: Variable) -> Value:
    value = variable.initializer
    return Value(graph.STATIC, value.type, graph.NO_VALUES, value) if isinstance(value, Static) else UNKNOWN


def _part(whole: Fact, index: Fact) -> Fact:
    if index.is_constant():
        return whole.part(index.items[0])
    return whole if index.is_uniform() and not whole.parts else derived([whole, index])


def _operation(value: Value, inputs: list[Fact]) -> Fact:
    opcode, type = value.kind, value.type
    if opcode == op.CompositeConstruct:
        if not type.lanes:
            return composite(inputs) if len(inputs) == type.count else derived(inputs)
        parts: list[Fact] = []
        for position, operand in enumerate(value.operands):
            parts += [inputs[position].part(lane) for lane in range(operand.type.lanes)]
        return composite(parts) if len(parts) == type.lanes else derived(inputs)
    if opcode == op.VectorShuffle and value.operands[0] is value.operands[1]:
        return composite([_part(inputs[0], index) for index in inputs[2:]])
    if opcode == op.VectorExtractDynamic:
        return _part(inputs[0], inputs[1])
    if opcode == op.ConvertUToPtr:
        return inputs[0]
    if (opcode == op.Any or opcode == op.All) and inputs[0].parts:
        result = inputs[0].parts[0]
        for part in inputs[0].parts[1:]:
            result = facts.operation(op.LogicalOr if opcode == op.Any else op.LogicalAnd, BOOL, [result, part])
        return result
    if not inputs or not type.lanes or (opcode == op.Bitcast and value.operands[0].type.lanes != type.lanes):
        return derived(inputs)
    if type.lanes == 1:
        return facts.operation(opcode, type, inputs)
    lanes = range(type.lanes)
    return composite([facts.operation(opcode, type.component, [each.part(n) for each in inputs]) for n in lanes])
