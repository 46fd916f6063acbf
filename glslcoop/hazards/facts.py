"""What is known of a value in each invocation, and the arithmetic on that."""

from __future__ import annotations

from math import gcd

from glslcoop.base.hints import Final
from glslcoop.base.numbers import product
from glslcoop.ir.numbers import wrapped
from glslcoop.ir.opcodes import BITWISE, INTEGER_ORDERINGS, LOGICAL, S_MAX, S_MIN, U_MAX, U_MIN
from glslcoop.ir.tree import Constant, Static
from glslcoop.ir.types import BOOL, BOOLEAN, Type
from glslcoop.spec import op
from glslcoop.spec.integers import on_numbers

# The forms of a fact, from the most precise.
EXACT: Final = 0  # the items are the values
SHIFTED: Final = 1  # the values are the items, plus one unknown number that all invocations share
VAGUE: Final = 2  # only the low `known` bits of the items are right
FETCHED: Final = 3  # read from memory: the items stand for addresses, and different addresses for different values

# The unknowns that can offset a value, alike for all invocations of a workgroup.
GRID: Final = 1  # the workgroup's position
DATA: Final = 2  # a number from the host

MAYBE: Final = 2  # an exact `bool` may be this in some invocations
ALL_BITS: Final = 64
MOST_PARTS: Final = 16
_SOME_FACTOR: Final = 3  # used for any unknown factor, so that `i * n - i * m` is not taken to vary


class Fact:
    """`items` has an entry for each invocation, or one for all. Their lowest `known` bits are those of the values."""

    def __init__(self, form: int, items: list[int], known: int) -> None:
        self.form = form
        self.items = items[:1] if len(items) > 1 and items.count(items[0]) == len(items) else items
        self.known = known
        self.parts: list[Fact] = []
        self.unknowns = 0  # GRID, DATA or both
        self.step = 0  # if set, the value is the item plus an unknown multiple of this

    def offset_by(self, unknowns: int, step: int) -> Fact:
        self.unknowns, self.step = unknowns, step
        return self

    def at(self, invocation: int) -> int:
        return self.items[invocation if len(self.items) > 1 else 0]

    def truth(self, invocation: int) -> int:
        return self.at(invocation) if self.form == EXACT else MAYBE

    def is_uniform(self) -> bool:
        return self.form <= SHIFTED and len(self.items) == 1

    def is_constant(self) -> bool:
        return self.form == EXACT and len(self.items) == 1

    def varies(self) -> bool:
        return self.form != VAGUE and len(self.items) > 1

    def part(self, index: int) -> Fact:
        """Without parts, the fact of a composite holds for each."""
        if not self.parts:
            return self
        return self.parts[index] if 0 <= index < len(self.parts) else ANYTHING


SAME: Final = Fact(SHIFTED, [0], 0)
ANYTHING: Final = Fact(VAGUE, [0], 0)
HOST_NUMBER: Final = Fact(SHIFTED, [0], 0).offset_by(DATA, 1)
WORKGROUP_ID: Final = Fact(SHIFTED, [0], 0).offset_by(GRID, 1)


def exact(items: list[int]) -> Fact:
    return Fact(EXACT, items, ALL_BITS)


def derived(facts: list[Fact]) -> Fact:
    for fact in facts:
        if not fact.is_uniform():
            return ANYTHING
    return SAME


def composite(parts: list[Fact]) -> Fact:
    if len(parts) > MOST_PARTS:
        return derived(parts)
    fact = Fact(derived(parts).form, [0], 0)
    fact.parts = parts
    return fact


def of_static(value: Static) -> Fact:
    if value.items:
        return composite([of_static(item) for item in value.items]) if value.type.lanes else SAME
    return exact([value.integer]) if isinstance(value, Constant) and is_discrete(value.type) else SAME


def is_discrete(type: Type) -> bool:
    return type.lanes != 0 and (type.is_integer() or type.kind == BOOLEAN)


def keyed(facts: list[Fact]) -> Fact:
    keys = [0]
    for fact in facts:
        if fact.varies():
            keys = [
                (product(keys[i % len(keys)], 1_000_003) + item) & 0xFFFFFFFFFF for i, item in enumerate(fact.items)
            ]
    return Fact(FETCHED, keys, 0) if len(keys) > 1 else derived(facts)


def _zeros(items: list[int]) -> int:
    """How many low bits are 0 in all of them."""
    union = 0
    for item in items:
        union |= item
    return (union & -union).bit_length() - 1 if union else ALL_BITS


def _width(facts: list[Fact]) -> int:
    return max([len(fact.items) for fact in facts])


def _truths(items: list[int], inputs: list[Fact]) -> Fact:
    return derived(inputs) if items.count(MAYBE) == len(items) else exact(items)


def merged(type: Type, guards: list[Fact], choices: list[Fact]) -> Fact:
    """Each invocation has the choice whose guard it passes."""
    live = [index for index, guard in enumerate(guards) if not guard.is_constant() or guard.items[0]]
    if len(live) < 2:
        return choices[live[0]] if live else ANYTHING
    guards, choices = [guards[index] for index in live], [choices[index] for index in live]
    count = max([len(choice.parts) for choice in choices])
    if count:
        inner = type.component if type.lanes else type
        return composite([merged(inner, guards, [choice.part(n) for choice in choices]) for n in range(count)])
    if not is_discrete(type):
        return derived(guards + choices)
    items: list[int] = []
    gaps: list[int] = []  # between the choices that one invocation may have
    for invocation in range(_width(guards + choices)):
        possible: list[int] = []
        for index, guard in enumerate(guards):
            if guard.truth(invocation):
                possible.append(choices[index].truth(invocation) if type is BOOL else choices[index].at(invocation))
        first = possible[0] if possible else choices[0].at(invocation)
        differing = [item - first for item in possible if item != first]
        items.append(MAYBE if type is BOOL and (differing or not possible) else first)
        gaps += differing
    if type is BOOL:
        return _truths(items, guards + choices)
    if not gaps and max([choice.form for choice in choices]) == EXACT:
        return exact(items)
    parallel = derived(guards) is SAME and all(_is_parallel(choice, choices[0]) for choice in choices)
    return Fact(SHIFTED if parallel else VAGUE, items, min([_zeros(gaps), *[choice.known for choice in choices]]))


def _is_parallel(a: Fact, b: Fact) -> bool:
    return a.form <= SHIFTED and len({a.at(i) - b.at(i) for i in range(_width([a, b]))}) == 1


def operation(opcode: int, type: Type, operands: list[Fact]) -> Fact:
    """`type` is the result's, and a scalar."""
    a, b = operands[0], operands[-1]
    if opcode in LOGICAL:
        return _truths([_logical(opcode, a.truth(i), b.truth(i)) for i in range(_width(operands))], operands)
    if opcode == op.Select:
        return merged(type, [a, operation(op.LogicalNot, BOOL, [a])], operands[1:])
    if a.form == FETCHED or b.form == FETCHED:
        data = a if a.form == FETCHED else b
        if not all(x.is_uniform() or x.items == data.items for x in operands):
            return ANYTHING
        return _singled_out(data, opcode != op.INotEqual) if type is BOOL else data
    if not is_discrete(type) or len(operands) > 2:
        return derived(operands)
    if len(operands) == 1:
        return _unary(opcode, type, a)
    fact = _binary(opcode, type, a, b)
    unknowns = a.unknowns | b.unknowns
    if not unknowns:
        return fact
    if opcode in INTEGER_ORDERINGS:
        return fact if fact.varies() else _at_limit(opcode, a, b) or fact
    if opcode == op.IAdd or opcode == op.ISub:
        return fact.offset_by(unknowns, _common_step(a, b))
    if opcode == op.IMul:
        moving, factor = (a, b) if a.unknowns else (b, a)
        return fact.offset_by(unknowns, product(moving.step, abs(factor.items[0])) if factor.is_constant() else 0)
    return fact


def _common_step(a: Fact, b: Fact) -> int:
    """The step of their sum or difference."""
    if a.unknowns & b.unknowns or max(a.form, b.form) > SHIFTED:  # they may cancel
        return 0
    if (a.step or a.form == EXACT) and (b.step or b.form == EXACT):
        return gcd(a.step, b.step)
    return int((a.step == 1 and a.is_uniform()) or (b.step == 1 and b.is_uniform()))


def _at_limit(opcode: int, a: Fact, b: Fact) -> Fact | None:
    """The outcome of a test such as `index < count` where the limit falls among the invocations, if it can."""
    step = _common_step(a, b)
    if not step:
        return None
    gaps = [a.at(i) - b.at(i) for i in range(_width([a, b]))]
    lowest = min(gaps)
    for limit in (lowest - lowest % step, lowest - lowest % step + step):
        if a.unknowns | b.unknowns == GRID and product(limit, gaps[-1] - gaps[0]) > 0:
            continue  # that would be in a workgroup before the first
        items = [_folded(opcode, gap, limit) or 0 for gap in gaps]
        if 0 in items and 1 in items:
            return exact(items)
    return None


def _binary(opcode: int, type: Type, a: Fact, b: Fact) -> Fact:
    operands = [a, b]
    if a.form == EXACT and b.form == EXACT:
        return exact(_each(opcode, type, a, b)) if _folded(opcode, 1, 1) is not None else derived(operands)
    if opcode == op.IEqual or opcode == op.INotEqual:
        difference = Fact(max(a.form, b.form), [a.at(i) - b.at(i) for i in range(_width(operands))], 0)
        return _singled_out(difference, opcode == op.IEqual) if difference.varies() else derived(operands)
    return derived(operands) if type is BOOL else _inexact(opcode, type, a, b)


def _singled_out(fact: Fact, truth: bool) -> Fact:
    """One outcome of a test that tells invocations apart: it is `truth` for the first and those like it."""
    return exact([int((item == fact.items[0]) == truth) for item in fact.items])


def _logical(opcode: int, x: int, y: int) -> int:
    if opcode == op.LogicalAnd:
        return max(x, y) if x and y else 0
    if opcode == op.LogicalOr:
        return 1 if x == 1 or y == 1 else max(x, y)
    if x == MAYBE or y == MAYBE:
        return MAYBE
    return 1 - x if opcode == op.LogicalNot else int((x == y) == (opcode == op.LogicalEqual))


def _unary(opcode: int, type: Type, a: Fact) -> Fact:
    if opcode == op.SNegate or opcode == op.Not:
        items = [-item - int(opcode == op.Not) for item in a.items]
    elif opcode == op.Bitcast or opcode == op.UConvert or opcode == op.SConvert or opcode == op.ConvertPtrToU:
        items = a.items
    else:
        return derived([a])
    return Fact(a.form, [wrapped(item, type) for item in items], a.known).offset_by(a.unknowns, a.step)


def _folded(opcode: int, x: int, y: int) -> int | None:
    if opcode in (U_MIN, S_MIN):
        return min(x, y)
    if opcode in (U_MAX, S_MAX):
        return max(x, y)
    return on_numbers(opcode, x, y, ALL_BITS)


def _each(opcode: int, type: Type, a: Fact, b: Fact) -> list[int]:
    xs, ys = a.items, b.items
    xs, ys = xs * (len(ys) // len(xs) or 1), ys * (len(xs) // len(ys) or 1)
    items: list[int] = []
    result = 0
    for i, x in enumerate(xs):
        if i == 0 or x != xs[i - 1] or ys[i] != ys[i - 1]:  # neighbours are mostly alike
            result = _folded(opcode, x, ys[i]) or 0
            if result < 0 or result > 127:
                result = wrapped(result, type)
        items.append(result)
    return items


def _inexact(opcode: int, type: Type, a: Fact, b: Fact) -> Fact:
    form, known = max(a.form, b.form), min(a.known, b.known)
    if opcode == op.IAdd or opcode == op.ISub:
        return Fact(form, _each(opcode, type, a, b), known)
    if opcode == op.IMul:
        return _product(type, a, b) if b.is_uniform() and not a.is_constant() else _product(type, b, a)
    if opcode == op.BitwiseAnd and a.is_constant():
        a, b = b, a
    if b.is_constant():
        n = b.items[0]
        if opcode == op.ShiftLeftLogical:
            return _product(type, a, exact([1 << (n & 63)]))
        # The low bits that the operation splits off, if it is a shift or its divisor is a power of two.
        bits = _zeros(b.items) if n > 0 and n.bit_count() == 1 else ALL_BITS
        if opcode == op.ShiftRightLogical:
            bits = n & 63
        if (opcode == op.UDiv or opcode == op.ShiftRightLogical) and bits <= a.known:
            return Fact(form, _each(opcode, type, a, b), a.known - bits)
        if opcode == op.BitwiseAnd:
            known = max(known, _zeros(b.items))
            if n >= 0 and not n >> a.known:
                return exact(_each(opcode, type, a, b))
        if (opcode == op.UMod or opcode == op.SMod) and bits <= a.known:
            return exact(_each(opcode, type, a, b))
    if opcode in BITWISE:
        return Fact(derived([a, b]).form, _each(opcode, type, a, b), known)
    return derived([a, b])


def _product(type: Type, a: Fact, factor: Fact) -> Fact:
    known = min(a.known + _zeros(factor.items), factor.known + _zeros(a.items), a.known + factor.known, ALL_BITS)
    form = max(a.form, factor.form) if factor.is_uniform() else VAGUE
    if form == SHIFTED and factor.form != EXACT and a.varies():
        factor = exact([factor.items[0] + (_SOME_FACTOR << factor.known)])
    return Fact(form, _each(op.IMul, type, a, factor), known)
