"""Where suspect values come from. An origin's number is the byte that marks them (see `Marked`).

A result takes the highest mark of its operands, so the numbers rise with how bad a value is. They come in bands:

- `PASSING` marks are on NaNs and infinities, and go when a result is finite again.
- `WRAPPED` marks are on integers that have overflowed, and go at any operation that offsets are not made of.
- `LASTING` marks are on undefined values, and stay on all that is computed from them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glslcoop.runtime.executor.arena import Region
from glslcoop.runtime.executor.forms import Form
from glslcoop.runtime.executor.inputs import Lanes
from glslcoop.runtime.executor.machine import Machine
from glslcoop.runtime.executor.numerics import UNSIGNED, Array, DType, aligned_with, distinct, unsigned
from glslcoop.runtime.executor.watching import Marked, bare
from glslcoop.runtime.sanitizer.findings import NONFINITE, OVERFLOW, UNDEFINED, UNINITIALISED, Finding, Findings, Remark
from glslcoop.spirv.reader import Instruction

GIVEN = 1  # an infinity from the caller's arrays, for whose offspring the kernel is not to blame
PASSING, WRAPPED, LASTING = range(2, 60), range(60, 80), range(80, 255)
UNWRITTEN = 255  # in a variable or in memory; the load that finds this gives it an origin
BRANCH, INDEX, WIDENED = "decides a branch", "is used as an index", "is widened to 64 bits"
_ONES = {size: np.ones(size, np.uint8).view(dtype) for size, dtype in UNSIGNED.items()}  # 1 in each byte


@dataclass(slots=True)
class Origin:
    name: str  # of the finding
    subject: str  # what reaches the use
    notes: list[Remark]  # the last one's place tells findings apart
    help: str = ""
    is_sum: bool = False  # an infinity that a sum or a product has overflowed to
    is_overflow: bool = False  # an infinity that stands for a finite number, or a NaN that has come of one
    may_be_clamped: bool = False  # a wrapped value that may come of a negative one or a hash: a clamp is for those
    may_be_hash: bool = False  # a wrapped value, which a division by a large number may bring into a table's range
    is_hash: bool = False  # and so likely one that it may be widened for any end but an address
    recorded_in: Region | None = None  # it comes from a `Shadow` there, and may be stored under one


class Origins:
    def __init__(self, findings: Findings, checks: Collection[str]) -> None:
        self.findings = findings
        self.checks = checks
        self.begin_run()
        self.lanes: Lanes

    def begin_run(self) -> None:
        self.numbers: dict[Hashable, int] = {}
        # The last number of each band serves all the origins for which there is no room.
        self.free = {band: iter(band[:-1]) for band in (PASSING, WRAPPED, LASTING)}
        self.known = {
            PASSING[-1]: Origin(NONFINITE, "a NaN or an infinity", [("", None)]),
            WRAPPED[-1]: Origin(OVERFLOW, "an integer that has wrapped", [("", None)], may_be_hash=True),
            LASTING[-1]: Origin(UNDEFINED, "an undefined value", [("it has one of very many origins", None)]),
        }

    def number(self, key: Hashable, describe: Callable[[], Origin], band: range = LASTING) -> int:
        if key not in self.numbers:
            number = self.numbers[key] = next(self.free[band], band[-1])
            if number not in self.known:
                self.known[number] = describe()
        return self.numbers[key]

    def derived(self, numbers: Array, note: Remark | None = None, band: range = LASTING) -> Array:
        """Marks for origins like those of `numbers`, with one more step of their way."""
        table = np.zeros(UNWRITTEN + 1, np.uint8)
        for number in distinct(numbers[numbers > GIVEN]).tolist():
            origin = self.known[min(number, LASTING[-1])]
            if note and number in band and any(place is note[1] for _, place in origin.notes):
                table[number] = number
                continue
            notes = [note, *origin.notes[-2:]] if note else origin.notes
            key = band, origin.name, origin.subject, *(id(place) for _, place in notes)
            table[number] = self.number(key, partial(replace, origin, notes=notes, is_sum=False), band)
        derived: Array = table[numbers]
        return derived

    def where(self, numbers: Array, test: Callable[[Origin], bool]) -> Array:
        """Which of the marks have such an origin."""
        table = np.zeros(UNWRITTEN + 1, bool)
        table[[number for number, origin in self.known.items() if test(origin)]] = True
        passed: Array = table[numbers]
        return passed

    def invocation(self, machine: Machine, lane: int) -> str:
        return self.lanes.describe(int(lane if machine.owners is None else machine.owners[lane]))

    def use(self, machine: Machine, instruction: Instruction, value: Any, use: str) -> None:
        """The active lanes use a value in a way that must not depend on an undefined one."""
        if type(value) is Marked:
            numbers = byte_rows(machine.mask.select(value.marks)).max(1)
            self.report(machine, instruction, numbers, machine.mask.lanes, use)

    def report(
        self,
        machine: Machine,
        instruction: Instruction,
        numbers: Array,
        lanes: Array,
        use: str,
        findings: Findings | None = None,
    ) -> None:
        """One of `numbers` and `lanes` may have a single item for all. `findings` is for those in doubt."""
        numbers, lanes = np.broadcast_arrays(numbers, lanes)
        findings = self.findings if findings is None else findings
        for number, at, count in zip(*np.unique(numbers, return_index=True, return_counts=True), strict=True):
            if number > GIVEN and _matters(int(number), use):
                key = id(instruction), int(number)
                if key not in findings:
                    who = self.invocation(machine, lanes[at])
                    findings[key] = self._finding(min(int(number), LASTING[-1]), instruction, use, who)
                findings[key].count += int(count)

    def count(self, machine: Machine, finding: Finding, culprits: Array) -> None:
        """Adds a finding that needs no marks. `culprits` says for each lane whether it is one."""
        key = finding.name, id(finding.places[0])
        if key not in self.findings:
            finding.notes.append((f"in {self.invocation(machine, int(culprits.argmax()))}", None))
        self.findings.setdefault(key, finding).count += int(np.count_nonzero(culprits))

    def _finding(self, number: int, instruction: Instruction, use: str, who: str) -> Finding:
        origin = self.known[number]
        text, place = origin.notes[-1]
        if origin.name == NONFINITE and place:
            later = "later" if number in PASSING else "spoils a value that"
            notes: list[Remark] = [(text, None), *origin.notes[-2::-1], (f"it {use} here", instruction)]
            return Finding(NONFINITE, f"{origin.subject} arises here, and {later} {use}", [place], notes, origin.help)
        notes = [(f"in {who}", None), *(note for note in origin.notes if note[0])]
        return Finding(origin.name, f"{origin.subject} {use}", [instruction, place], notes, origin.help)


def _matters(number: int, use: str) -> bool:
    return use in (INDEX, WIDENED) if number in WRAPPED else use != WIDENED


def within(numbers: Array, band: range) -> Array:
    inside: Array = (numbers >= band.start) & (numbers < band.stop)
    return inside


def first_of(values: Array, chosen: Array) -> Any:
    """The scalar at the first chosen place. Either array may lack axes of the other."""
    values, chosen = np.broadcast_arrays(aligned_with(values, chosen), aligned_with(chosen, values))
    return values[np.unravel_index(chosen.argmax(), chosen.shape)]


def first_read(machine: Machine, value: Array, marks: Array, origin: Callable[[], int]) -> Any:
    """The result of a load. What nobody has written gets its origin here."""
    if not any_marks(machine.mask.select(marks)):
        return value
    rows = byte_rows(marks)
    if rows.max() == UNWRITTEN and machine.mask.select(rows).max() == UNWRITTEN:
        marks = np.where(rows == UNWRITTEN, np.uint8(origin()), rows).view(marks.dtype).reshape(marks.shape)
    return Marked(value, marks)


def unwritten_origin(variable: str, part: str, read: Instruction, declaration: Instruction | None) -> Origin:
    notes: list[Remark] = [(f"{part} is read here before anything has written it", read)]
    if declaration:
        notes.append((f"{variable} is declared here", declaration))
    return Origin(UNINITIALISED, f"an unwritten value from {variable}", notes)


def byte_rows(marks: Array) -> Array:
    """The bytes of each lane."""
    return np.ascontiguousarray(marks).reshape(len(marks), -1).view(np.uint8)


def any_marks(marks: Array) -> bool:
    return bool(np.count_nonzero(byte_rows(marks) if marks.dtype.names is not None else unsigned(marks)))


def filled(form: Form, number: int) -> Array:
    return np.full((1, form.size), number, np.uint8).view(form.dtype).reshape(1, *form.shape)


def settled(machine: Machine, value: Array, marks: Array) -> Any:
    """The value, marked only if that matters to an active lane."""
    return Marked(value, marks) if any_marks(machine.mask.select(marks)) else value


def numbers_of(value: Any) -> Array:
    """The highest mark of each scalar; of a value with structs, that of the whole."""
    if type(value) is not Marked:
        return np.zeros((1,) if value.dtype.names else (1, *value.shape[1:]), np.uint8)
    if value.marks.dtype.names:
        whole: Array = byte_rows(value.marks).max(1)
        return whole
    marks = unsigned(value.marks)
    numbers = marks.astype(np.uint8)
    if not (_repeated(numbers, marks.dtype) == marks).all():  # a scalar's bytes mostly agree
        for shift in range(8, marks.itemsize * 8, 8):
            numbers = np.maximum(numbers, (marks >> shift).astype(np.uint8))
    return numbers


def marks_from(numbers: Array, form: Form) -> Array:
    """The inverse of `numbers_of`. Missing axes are broadcast."""
    if form.dtype.names:
        rows = numbers.reshape(len(numbers), -1).max(1)[:, None].repeat(form.size, 1)
        whole: Array = rows.view(form.dtype).reshape(-1, *form.shape)
        return whole
    marks = _repeated(aligned_with(numbers, form.zero), form.dtype)
    return marks if marks.shape[1:] == form.shape else np.broadcast_to(marks, (len(marks), *form.shape))


def _repeated(numbers: Array, dtype: DType) -> Array:
    repeated: Array = numbers.astype(np.uint8, copy=False) * _ONES[dtype.itemsize]
    return repeated.view(dtype)


def mark_result(machine: Machine, result: int, form: Form, chosen: Array, number: int | Array) -> None:
    """Gives an origin to the chosen scalars of a result, unless they have one that lasts."""
    value = machine.values[result]
    if form.dtype.names:
        chosen = np.asarray(chosen.reshape(len(chosen), -1).any(1))
    old, chosen = numbers_of(value), aligned_with(chosen, form.zero)
    numbers = np.where(chosen & (old < LASTING.start), np.asarray(number, np.uint8), old)
    machine.values[result] = Marked(bare(value), marks_from(numbers, form))
