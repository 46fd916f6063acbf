"""What `costs` gives."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields
from itertools import groupby
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glslcoop.diagnostics.messages import Diagnostic
    from glslcoop.runtime.costs.advice import Padding
    from glslcoop.runtime.costs.model import Model


@dataclass(kw_only=True)
class Counts:
    """Over the workgroups that ran."""

    executions: int = 0  # by a subgroup; of a line with several parts, those of the part that runs most
    lanes: int = 0  # the invocations that were active, summed over each instruction that a subgroup ran
    lane_slots: int = 0  # and those that could have been
    buffer_bytes: int = 0  # read or written; invocations of a subgroup that ask for the same byte count once
    transactions: int = 0
    transaction_bytes: int = 0
    shared_bytes: int = 0
    shared_passes: int = 0  # through the banks
    bank_conflicts: int = 0  # the passes that only conflicts make necessary
    barriers: int = 0  # one for each subgroup that comes to one
    float_operations: int = 0
    integer_operations: int = 0
    matrix_operations: int = 0  # in cooperative products: two for each term

    @property
    def active_share(self) -> float | None:
        return self.lanes / self.lane_slots if self.lane_slots else None

    @property
    def used_share(self) -> float | None:
        """Of the bytes of the transactions."""
        return self.buffer_bytes / self.transaction_bytes if self.transaction_bytes else None

    @property
    def ways(self) -> float | None:
        """How many times as long shared memory takes as it would without conflicts."""
        return self.shared_passes / (self.shared_passes - self.bank_conflicts) if self.shared_passes else None

    @property
    def intensity(self) -> float | None:
        """Float and matrix operations for each byte of the buffers."""
        return (self.float_operations + self.matrix_operations) / self.buffer_bytes if self.buffer_bytes else None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            name: getattr(self, name) for name in ("active_share", "used_share", "ways", "intensity")
        }


COUNTED = [each.name for each in fields(Counts)]


@dataclass(frozen=True, kw_only=True)
class Request:
    """What one subgroup asked for in one instruction: of all its requests, the one that wastes most."""

    access: str  # such as `load` or `matrix store`
    memory: str
    shared: bool
    is_matrix: bool  # its slots are pieces of a matrix, and not invocations
    size: int  # bytes of each slot
    offsets: list[int | None]  # in bytes, from a multiple of 128 in a buffer and of 16 in shared memory


@dataclass(kw_only=True)
class Line(Counts):
    file: str
    line: int  # 0 if the module has no lines
    text: str
    requests: list[Request] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Costs:
    """`str()` gives the annotated source."""

    lines: list[Line]  # all that have code, also those that never ran
    totals: Counts
    findings: list[Diagnostic]
    paddings: list[Padding]  # those that the findings suggest
    model: Model
    workgroups: int  # that ran
    total_workgroups: int  # of the launch
    sources: dict[str, dict[int, str]] = field(repr=False)  # the text of each file with code, by line

    def line(self, number: int, file: str | None = None) -> Line:
        """By default of the first file. `file` may be the end of a name."""
        for each in self.lines:
            if each.line == number and each.file.endswith(self.lines[0].file if file is None else file):
                return each
        raise KeyError(f"line {number} has no code")

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        return {
            "model": asdict(self.model),
            "workgroups": self.workgroups,
            "total_workgroups": self.total_workgroups,
            "totals": self.totals.to_dict(),
            "findings": [each.to_dict() for each in self.findings],
            "paddings": [asdict(each) for each in self.paddings],
            "lines": [each.to_dict() for each in self.lines],
        }

    def to_lcov(self) -> str:
        """The executions of each line, as a tracefile for coverage tools."""
        from glslcoop.diagnostics.rendering import printable

        records = []
        for file, group in groupby((each for each in self.lines if each.line), lambda each: each.file):
            lines = list(group)
            records += [f"SF:{printable(file)}", *(f"DA:{each.line},{each.executions}" for each in lines)]
            records += [f"LF:{len(lines)}", f"LH:{sum(each.executions > 0 for each in lines)}", "end_of_record"]
        return "".join(f"{record}\n" for record in records)

    def to_html(self) -> str:
        """One page that needs no other file."""
        from glslcoop.runtime.costs.page import page

        return page(self)

    def __str__(self) -> str:
        from glslcoop.runtime.costs.text import annotated

        return annotated(self)
