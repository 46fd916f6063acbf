"""What the checks find, counted by place, and then put into words."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse
from typing import Any, NamedTuple

from glslcoop.diagnostics.messages import Diagnostic, Note
from glslcoop.spec import op
from glslcoop.spirv.locations import Location, Locations
from glslcoop.spirv.reader import Instruction, Module

RACE = "race"
COHERENCE = "coherence"
UNINITIALISED = "uninitialised"
UNDEFINED = "undefined"
OVERFLOW = "overflow"
UNWRITTEN_OUTPUT = "unwritten"
NONFINITE = "nonfinite"
SUBGROUP_SIZE = "subgroup-size"
LAYOUT = "layout"
DEVICE_LIMIT = "device"

Remark = tuple[str, Instruction | None]


@dataclass(slots=True)
class Finding:
    name: str
    message: str
    places: Sequence[Instruction | None]  # where it is reported, then whatever else tells it apart from its like
    notes: list[Remark] = field(default_factory=list)
    help: str = ""
    count: int = 0
    severity: str = "warning"
    weight: int = 0  # of several findings for one place, the heaviest is the one to describe
    is_fatal: bool = False  # the run has stopped there
    stores_agree: bool | None = None  # in a race of two stores: whether they have always written the same value


Findings = dict[Hashable, Finding]  # each check has its own keys


class Report(NamedTuple):
    """A finding, for a caller that adds up those of many launches."""

    key: Hashable  # its name and its places: the same in every launch of the module
    occurrences: int
    diagnostic: Diagnostic  # its text has no count
    is_fatal: bool  # the launch has stopped there, and has changed nothing


class Source:
    """The module's lines. One line is many instructions, so only here is it known which findings share a place."""

    def __init__(self, module: Module) -> None:
        self.module = module

    @cached_property
    def locations(self) -> Locations:
        return Locations(self.module)

    def locate(self, instruction: Instruction | None) -> Location | None:
        if instruction is None:
            return None
        location = self.locations.of(instruction)
        if location is None and instruction.opcode == op.Variable:  # glslang gives variables no lines
            for each in self.module.instructions:
                if each.opcode == op.Name and each.operands[0].value == instruction.result:
                    return self.locations.only_match(
                        rf"[\w>,]\s+({re.escape(each.operands[1].text)})(?:\[.*\])?\s*[;,]"
                    )
        return location

    @cached_property
    def positions(self) -> dict[int, int]:
        """In the module, by the instruction's identity."""
        return {id(each): position for position, each in enumerate(self.module.instructions)}

    def place(self, instruction: Instruction | None) -> Hashable:
        location = self.locate(instruction)
        return (location.file, location.line) if location else self.positions.get(id(instruction))

    def key(self, finding: Finding) -> Hashable:
        # An array that is reached by its address, and that nothing stores to, has no place.
        return finding.name, frozenset(map(self.place, finding.places)) if any(finding.places) else finding.message

    def is_allowed(self, finding: Finding) -> bool:
        """By a comment at any of its places, since either access of a race may be the one that is shown."""
        locations = filter(None, map(self.locate, finding.places))
        is_warning = finding.severity == "warning"
        return is_warning and any(self.locations.allows(finding.name, at.file, at.line) for at in locations)

    def by_place(self, findings: Iterable[Finding]) -> Findings:
        merged: Findings = {}
        for finding in filterfalse(self.is_allowed, findings):
            key = self.key(finding)
            earlier = merged.get(key)
            if earlier is None:
                merged[key] = finding
            else:
                merged[key] = finding if finding.weight > earlier.weight else earlier
                merged[key].count = earlier.count + finding.count
                merged[key].is_fatal = earlier.is_fatal or finding.is_fatal
                merged[key].stores_agree = earlier.stores_agree and finding.stores_agree
        return merged

    def report(self, finding: Finding) -> Report:
        return Report(
            self.key(finding), max(finding.count, 1), self.diagnostic(replace(finding, count=0)), finding.is_fatal
        )

    def diagnostic(self, finding: Finding) -> Diagnostic:
        notes = [Note(text, *self._span(instruction)) for text, instruction in finding.notes]
        if finding.places[0] and self.locate(finding.places[0]) is None:
            notes.append(Note("the module does not say which line this is; compile it with `-g`"))
        message = finding.message + (f" ({finding.count:,} times)" if finding.count > 1 else "")
        span = self._span(finding.places[0])
        return Diagnostic(finding.severity, message, finding.name, *span, notes=tuple(notes), help=finding.help)

    def _span(self, instruction: Instruction | None) -> tuple[str, int, int, int, int, str]:
        """All the code on the line: a module does not say where an expression ends."""
        location = self.locate(instruction)
        if location is None:
            return "", 0, 0, 0, 0, ""
        code = location.text.partition("//")[0].rstrip()
        start = len(code) - len(code.lstrip())
        return location.file, location.line, start + 1, location.line, len(code) + 1, location.text


def shown(number: Any) -> str:
    """A NumPy scalar of any type."""
    return str(number) if number.dtype.kind in "iu" else f"{float(number):.7g}"
