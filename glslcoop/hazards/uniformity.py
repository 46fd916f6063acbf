"""Operations that a whole quad, subgroup or workgroup must reach together, and with the same arguments."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.diagnostics.reporter import Report, Reporter
from glslcoop.hazards import graph
from glslcoop.hazards.evaluation import Evaluator, builtin_read
from glslcoop.hazards.facts import EXACT, VAGUE, Fact
from glslcoop.hazards.graph import Condition, Indexing, Output, Use, Value
from glslcoop.hazards.inputs import (
    MOST_INVOCATIONS,
    ON_INVOCATION,
    ON_LANE,
    QUAD_SIZE,
    SMALLEST_SUBGROUP,
    USUAL_SUBGROUP,
)
from glslcoop.hazards.witnesses import WitnessSearch, is_split_by_host
from glslcoop.hazards.worlds import POSITION, QUAD, WAVE, Frame, Point, World
from glslcoop.ir.tree import SUBGROUP, WORKGROUP, Intrinsic, Load
from glslcoop.ir.types import BOOL, FamilyType
from glslcoop.spec import op

_NOUNS: Final = {QUAD: "quad", SUBGROUP: "subgroup", WORKGROUP: "workgroup"}
_ARGUMENTS: Final = {"buf": "array", "element": "offset", "stride": "stride", "layout": "layout", "view": "view"}
_UNSURE_TRIPS: Final = 4  # how many are tried once it is not known whether the loop goes on
_FOR_ARGUMENTS: Final = 128  # invocations: an address that varies within subgroups does so in the first ones
_MOST_NOTES: Final = 8  # of a longer trail, only the ends and the branch are shown


def _scope(evaluator: Evaluator, node: Intrinsic) -> int:
    """Who must take part, or 0."""
    together, scope = node.effects.together, 0
    if together == "workgroup" or together == "first":
        scope = WORKGROUP if evaluator.group.has_workgroups else 0
    elif together == "quad":
        scope = QUAD
    elif together == "operand":
        scope = evaluator.specialization.integer(node.operands[0], 0)
    elif together == "matrix":
        for argument, _ in node.arguments.values():
            type = argument.type
            if isinstance(type, FamilyType) and type.family.shape == "matrix":
                # A specialized scope is at least a subgroup.
                scope = evaluator.specialization.integer(type.arguments[0], SUBGROUP)
                break
    return scope if scope in _NOUNS else 0


class Split:
    """Two invocations of one quad, subgroup or workgroup for which `point` differs."""

    def __init__(self, point: Point, one: int, other: int) -> None:
        self.point = point
        self.one = one
        self.other = other


def warning_name(node: Intrinsic) -> str:
    return "derivative" if node.effects.together == "quad" else "divergence"


def check_control(evaluator: Evaluator, reporter: Reporter, frame: Frame, use: Use) -> bool:
    """Whether it warned."""
    scope = _scope(evaluator, use.node)
    split = _find(evaluator, frame, use.guard, use.guard, scope) if scope else None
    if split is None or (use.node.effects.together == "first" and _elects(evaluator, split.point)):
        return False
    name, noun = use.node.name, _NOUNS[scope]
    message = f"`{name}` needs the whole {noun}, but only some of its invocations get here"
    advice = f"move the call out of the branch, or make the condition the same for the whole {noun}"
    if scope == QUAD:
        message = f"`{name}` takes a derivative across a quad, but only some of its invocations get here"
        advice = "move the call ahead of the branch, or sample with an explicit level of detail or gradient"
    report = reporter.warning(use.node.span, warning_name(use.node), message).about(name)
    _explain(report, split, noun)
    report.help(advice)
    return True


def _elects(evaluator: Evaluator, guard: Point) -> bool:
    """Whether it picks the first invocation, of the workgroup or of each subgroup, and no other."""
    items = guard.fact.items
    others = [item for n, item in enumerate(items) if n % guard.world.subgroup]
    return items[0] != 0 and not any(others) and not is_split_by_host(evaluator, guard)


def check_arguments(evaluator: Evaluator, reporter: Reporter, frame: Frame, use: Use) -> bool:
    """Whether it warned."""
    scope = _scope(evaluator, use.node)
    for name, value in use.arguments.items():
        if not scope or name not in _ARGUMENTS or value.kind == graph.STATIC:
            continue
        split = _find(evaluator, frame, use.guard, value, scope)
        if split is not None:
            message = f"the {_ARGUMENTS[name]} of `{use.node.name}` must be the same for the whole {_NOUNS[scope]}"
            report = reporter.warning(use.node.arguments[name][1], "varying-argument", message + ", but varies")
            report.about(use.node.name, name)
            _explain(report, split, _NOUNS[scope])
            return True
    return False


def check_indexing(evaluator: Evaluator, reporter: Reporter, frame: Frame, indexing: Indexing) -> bool:
    """Whether it warned."""
    split = _find(evaluator, frame, indexing.guard, indexing.index, WAVE)
    if split is not None:
        message = "this index differs between invocations, but chooses a descriptor without `nonuniformEXT`"
        report = reporter.warning(indexing.span, "nonuniform", message)
        _explain(report, split, _NOUNS[SUBGROUP])
        report.help("write it as `nonuniformEXT(...)`, or some devices take one invocation's descriptor for all")
    return split is not None


def _find(evaluator: Evaluator, frame: Frame, reaching: Value, value: Value, scope: int) -> Split | None:
    """Two invocations for which `value` differs, among those that pass the guard `reaching`, which it may be."""
    survey = evaluator.survey
    surveyed = evaluator.evaluate(survey, frame, value)
    depends = surveyed.depends
    for loop in evaluator.loops_in(surveyed.loops):
        depends |= evaluator.evaluate(survey.next_trip(loop), frame, value).depends
    if not (depends if scope == WORKGROUP else depends & (ON_INVOCATION | ON_LANE)):
        return None
    # What splits the smallest subgroup splits every larger one. But a test such as `lane < 16` splits only a larger.
    subgroup = USUAL_SUBGROUP if scope != SUBGROUP or depends & ON_LANE else SMALLEST_SUBGROUP
    most = _FOR_ARGUMENTS if scope != WORKGROUP and value is not reaching else MOST_INVOCATIONS
    first = evaluator.world(subgroup, scope, None, most)
    split = _confirmed_split(evaluator, first, frame, reaching, value)
    if split is not None:
        return split
    for loop in evaluator.loops_in(first.point(frame, value).loops):
        world = first
        while evaluator.budget.has_spare():
            world = world.next_trip(loop)
            split = _confirmed_split(evaluator, world, frame, reaching, value)
            if split is not None:
                return split
            if not world.point(frame, value).deciding & (1 << loop):
                break
            starters = evaluator.starters(world)
            if (starters.form != EXACT or 1 not in starters.items) and world.trip >= _UNSURE_TRIPS:
                break
    return None


def _confirmed_split(evaluator: Evaluator, world: World, frame: Frame, reaching: Value, value: Value) -> Split | None:
    split = _split(evaluator, world, frame, reaching, value)
    if value is not reaching:
        return split
    guard = world.point(frame, value)
    # Floats are followed only as exact numbers, so any quad but the first is looked at by trying its position.
    is_elsewhere = world.scope == QUAD and not evaluator.group.has_workgroups and guard.sources & POSITION != 0
    if split is None and not is_elsewhere:
        return None
    search = WitnessSearch(evaluator, guard, POSITION if split is None else 0)
    if not search.sources:
        return split
    for case in search.cases():
        if not evaluator.budget.has_spare():
            break
        actual = evaluator.world(world.subgroup, world.scope, case)
        for _ in range(world.trip):
            actual = actual.next_trip(world.loop)
        split = _split(evaluator, actual, frame, reaching, value)
        if split is not None and search.is_settled_in(split.point):
            return split
    return None


def _split(evaluator: Evaluator, world: World, frame: Frame, reaching: Value, value: Value) -> Split | None:
    point = evaluator.evaluate(world, frame, value)
    if not point.fact.varies():
        return None
    items = point.fact.items
    guard = evaluator.evaluate(world, frame, reaching).fact
    width = {SUBGROUP: world.subgroup, WAVE: world.subgroup, QUAD: QUAD_SIZE}.get(world.scope, len(items))
    evaluator.budget.spend(len(items) // width)
    for start in range(0, len(items), width):
        group = items[start : start + width]
        if group.count(group[0]) == len(group):
            continue
        present = [n for n in range(start, start + len(group)) if guard.truth(n)]
        if value is reaching:
            if 0 in group:  # the others may get here, and if they never do, the call is pointless
                return Split(point, present[0], start + group.index(0))
        else:
            for other in present:
                if items[other] != items[present[0]]:
                    return Split(point, present[0], other)
    return None


def _differs(fact: Fact, split: Split) -> bool:
    if fact.parts:
        return any(_differs(part, split) for part in fact.parts)
    return fact.form != VAGUE and fact.at(split.one) != fact.at(split.other)


def _cause(point: Point, split: Split) -> Point | None:
    """The input that makes `point` differ."""
    inputs = point.inputs or []
    differing = [each for each in inputs if _differs(each.fact, split)]
    if point.value.kind == op.LogicalOr and len(differing) == 2:
        # Two paths join here, and the invocation is on neither. It left at the more deeply nested branch.
        return differing[1] if _depth(differing[1], split) > _depth(differing[0], split) else differing[0]
    if differing:
        return differing[0]
    return next((each for each in inputs if each.depends), None)


def _depth(point: Point, split: Split) -> int:
    depth = 0
    while point.inputs and point.value.kind in (op.LogicalAnd, op.LogicalOr) and _differs(point.fact, split):
        point, depth = point.inputs[0], depth + 1
    return depth


def _explain(report: Report, split: Split, noun: str) -> None:
    """Follows the difference back to where it starts."""
    notes: list[tuple[Span, str]] = []
    branch: Span | None = None
    point: Point | None = split.point
    while point is not None:
        value, site = point.value, point.frame.site
        origin = value.origin
        if isinstance(value, Condition):
            branch = branch or value.span
            what = "condition" if value.type is BOOL else "selector"
            notes.append((value.span, f"invocations of one {noun} part ways at this {what}"))
        elif value.kind == graph.ENTRY and site is not None:
            notes.append((site.call.span, f"`{site.call.function.name}` is called here"))
        elif isinstance(value, Output):
            notes.append((value.site.call.span, f"the value comes from this call of `{value.site.call.function.name}`"))
        elif value.kind == graph.BUILTIN and isinstance(origin, Load):
            notes.append((origin.span, f"`{builtin_read(value).name}` varies within a {noun}"))
        elif isinstance(origin, Load):
            notes.append((origin.span, "they read different elements here"))
        elif isinstance(origin, Intrinsic):
            notes.append((origin.span, f"the result of `{origin.name}` varies within a {noun}"))
        point = _cause(point, split)
    for index, (span, text) in enumerate(notes):
        if index < _MOST_NOTES // 2 or index >= len(notes) - _MOST_NOTES // 2 or span is branch:
            report.note(span, text)
