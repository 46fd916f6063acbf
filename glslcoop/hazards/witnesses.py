"""Actual numbers for a split that rests on a guess.

`index < count` is taken to split a workgroup, as the host's `count` may fall within it. But another test of the same
unknowns may have ruled that out, as `if ((group + 1) * 64 > count) return;` does. The warning then needs a witness: a
workgroup and a count that pass the one test and are split by the other. A few likely ones are tried.
"""

from __future__ import annotations

import math

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.hazards.evaluation import Evaluator
from glslcoop.hazards.facts import EXACT, MAYBE
from glslcoop.hazards.graph import UNKNOWN
from glslcoop.hazards.worlds import FIRST_FROM_HOST, HIDDEN, POSITION, Case, Point
from glslcoop.ir.folding import from_bits
from glslcoop.ir.types import BOOL, FLOATING

_MOST_CONSTANTS: Final = 3
_MOST_NUMBERS: Final = 3  # of the host's numbers, how many are also varied one at a time


def _tests(evaluator: Evaluator, guard: Point) -> list[Point]:
    """What the logic of a guard is made of: comparisons, mostly."""
    found: list[Point] = []
    points, seen = [guard], {guard}
    for point in points:  # it grows as it is walked
        inputs = point.inputs or []
        if inputs and all(each.value.type is BOOL or each.value is UNKNOWN for each in inputs):
            fresh = [each for each in inputs if each not in seen and each.value is not UNKNOWN]
            points += fresh
            seen.update(fresh)
        else:
            found.append(point)
    evaluator.budget.spend(len(points))
    return found


def is_split_by_host(evaluator: Evaluator, guard: Point) -> bool:
    return any(test.fact.varies() and test.sources >= FIRST_FROM_HOST for test in _tests(evaluator, guard))


def _is_decided(test: Point) -> bool:
    return test.fact.form == EXACT and MAYBE not in test.fact.items


def _constants(tests: list[Point]) -> list[int]:
    found: list[int] = []
    for test in tests:
        for operand in test.inputs or []:
            if operand.fact.is_constant():
                type, item = operand.value.type, operand.fact.items[0]
                number = from_bits(type, item).real if type.kind >= FLOATING else float(item)
                if math.isfinite(number) and number > 1 and int(number) not in found:
                    found.append(int(number))
    return found[:_MOST_CONSTANTS]


class WitnessSearch:
    """`sources` are the unknowns that a splitting test, or `suspects`, shares with tests whose outcome is not known."""

    def __init__(self, evaluator: Evaluator, guard: Point, suspects: int) -> None:
        self.evaluator = evaluator
        tests = _tests(evaluator, guard)
        sources = suspects
        for test in tests:
            if test.fact.varies():
                sources |= test.sources & ~HIDDEN
        if sources >= FIRST_FROM_HOST:
            sources |= HIDDEN
        # A test of the position that does not split is decided for the first workgroup only.
        undecided = [test.sources for test in tests if not _is_decided(test) or not test.fact.varies()]
        is_tied, before = bool(suspects), 0
        while sources != before:
            before = sources
            for others in undecided:
                if others & sources:
                    is_tied = True
                    sources |= others
        self.sources = sources if is_tied else 0
        self.constants = _constants([test for test in tests if test.sources & self.sources])

    def cases(self) -> list[Case]:
        group = self.evaluator.group
        width = group.size[0] if group.has_workgroups else 2
        given = [bit for bit in self.evaluator.sources.values() if bit & self.sources]
        positions = [0]
        if self.sources & POSITION:
            positions += [1, *[constant // width for constant in self.constants]]
        numbers = [1, 2, width // 2, width + 1, *[constant + more for constant in self.constants for more in (0, 1)]]
        cases: list[Case] = []
        for position in positions:
            start = product(position, width)
            for number in numbers if position == 0 else [1, start + 1, start + width - 1]:
                cases.append(Case(position, dict.fromkeys(given, number)))
        if len(given) > 1:
            for chosen in given[:_MOST_NUMBERS]:
                for number, rest in [(1, 0), (0, 1), (1, width + width), (width + width, 1)]:
                    cases.append(Case(0, {bit: number if bit == chosen else rest for bit in given}))
        return cases

    def is_settled_in(self, guard: Point) -> bool:
        return all(_is_decided(test) for test in _tests(self.evaluator, guard) if test.sources & self.sources)
