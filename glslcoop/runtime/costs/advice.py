"""What is worth mending, and the padding that mends a bank conflict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from glslcoop.runtime.costs.model import IDLE, WORD, Model
from glslcoop.runtime.costs.requests import Kind, Requests, Traffic
from glslcoop.runtime.executor.arena import Region
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.sanitizer.findings import Finding, Remark
from glslcoop.spirv.types import ARRAYS

BANK_CONFLICT, UNCOALESCED = "bank-conflict", "uncoalesced"
WORTHWHILE = 0.1  # of the kernel's work: what mending must be able to save
SERIOUS_WAYS = 4  # a conflict that no padding mends is reported from here on
WASTED_BYTES = 3 / 8  # of a transaction, for each invocation: as with every fourth float
FEWEST_SLOTS = 8  # in the average request; fewer invocations have no neighbours to speak of
GAPS_TRIED = 16
SHOWN_ACCESSES = 3


@dataclass(frozen=True, kw_only=True)
class Padding:
    """For a shared array, in its elements: rows that are `stride` apart should be `padded_stride` apart."""

    variable: str
    stride: int
    padded_stride: int
    passes: int  # through the banks, as it is
    padded_passes: int


class Adviser:
    """`work` is that of the whole run, in passes, transactions and their like."""

    def __init__(self, program: Program, model: Model, work: float) -> None:
        self.program = program
        self.model = model
        self.work = work
        self.findings: list[Finding] = []
        self.paddings: list[Padding] = []

    def review(self, traffic: Iterable[Traffic]) -> None:
        by_region: dict[Region, list[Traffic]] = {}
        for each in traffic:
            if each.site.kind is not Kind.OPAQUE:
                by_region.setdefault(each.region, []).append(each)
        conflicts = sum(each.passes - each.phases for uses in by_region.values() for each in uses)
        for region, uses in by_region.items():
            if region.shared:
                self._review_shared(region, uses, self.work - conflicts)
            else:
                self._review_buffer(region, uses)

    def _review_buffer(self, region: Region, uses: list[Traffic]) -> None:
        size = self.model.transaction_bytes

        def waste(use: Traffic) -> float:
            return use.transactions - use.bytes / size

        spread = [
            use
            for use in uses
            if use.site.kind is Kind.LANES
            and use.slots >= FEWEST_SLOTS * use.requests
            and waste(use) >= WASTED_BYTES * use.slots
        ]
        if not spread or sum(map(waste, spread)) < WORTHWHILE * self.work:
            return
        worst, *others = sorted(spread, key=waste, reverse=True)
        message = (
            f"this {worst.site.noun} uses {worst.bytes / worst.transactions / size:.0%} of the bytes that it moves"
        )
        amounts = f"{worst.transactions / worst.requests:.3g} transactions of {size} bytes"
        notes: list[Remark] = [
            (f"a subgroup needs {amounts} for {worst.bytes / worst.requests:.4g} bytes of {region.name}", None)
        ]
        help = "give neighbouring invocations neighbouring elements, or transpose through shared memory"
        self._report(UNCOALESCED, message, worst, notes, others, help)

    def _review_shared(self, region: Region, uses: list[Traffic], useful_work: float) -> None:
        """`useful_work` leaves out all conflicts, so that a worse one elsewhere does not hide this one."""
        conflicting = sorted(
            (each for each in uses if each.passes > each.phases), key=lambda use: use.phases - use.passes
        )
        conflicts = sum(each.passes - each.phases for each in conflicting)
        if conflicts < WORTHWHILE * useful_work:
            return
        worst, *others = conflicting
        if worst.site.is_atomic:  # they go where the data says
            return
        ways, padding = worst.passes / worst.phases, self._padding(region, uses)
        if padding and padding.passes - padding.padded_passes >= conflicts / 2:
            self.paddings.append(padding)
            more = padding.padded_stride - padding.stride
            help = (
                f"pad each row of {padding.stride} elements with {more} more, for a stride of {padding.padded_stride}:"
                f" that leaves {padding.padded_passes:,} of the {padding.passes:,} passes"
            )
        elif ways >= SERIOUS_WAYS:
            help = "no padding mends it: give neighbouring invocations neighbouring words, or swizzle the index"
        else:
            return
        message = f"this {worst.site.noun} has {ways:.2g}-way bank conflicts in {region.name}"
        notes: list[Remark] = [(f"it takes {worst.passes:,.0f} passes where {worst.phases:,.0f} would do", None)]
        self._report(BANK_CONFLICT, message, worst, notes, others, help)

    def _report(
        self, name: str, message: str, worst: Traffic, notes: list[Remark], others: list[Traffic], help: str
    ) -> None:
        notes += [(f"so does this {each.site.noun}", each.site.instruction) for each in others[:SHOWN_ACCESSES]]
        self.findings.append(Finding(name, message, [worst.site.instruction], notes, help))

    def _padding(self, region: Region, uses: list[Traffic]) -> Padding | None:
        """The smallest of those that do best, tried on all the accesses to the variable."""
        variable = self.program.declared.variables[region.variable]
        rows, type = [], variable.type
        while type.kind in ARRAYS:
            rows.append(type.step)
            type = type.inner
        if not rows:
            return None
        element, samples = rows.pop(), [(use, each) for use in uses for each in use.samples]
        # A padding keeps the elements whole, and every access as aligned as the source needs.
        step = int(np.lcm(element, max(each.written_size for _, each in samples)))
        scale = {use: use.passes / sum(self._passes(each, 1, 0) for each in use.samples) for use in uses}

        def passes(stride: int, gap: int) -> int:
            return round(sum(scale[use] * self._passes(each, stride, gap) for use, each in samples))

        least, bank_row = round(sum(use.phases for use in uses)), self.model.banks * WORD
        strides = rows[::-1] or [*self._strides(uses), bank_row]
        best = passes(1, 0), 0, 0
        for stride in dict.fromkeys(each for each in strides if each % step == 0):
            for gap in range(step, bank_row, step)[:GAPS_TRIED]:
                if best[0] > least:
                    best = min(best, (passes(stride, gap), gap, stride), key=lambda each: each[0])
        padded_passes, gap, stride = best
        if not gap:
            return None
        return Padding(
            variable=variable.name,
            stride=stride // element,
            padded_stride=(stride + gap) // element,
            passes=passes(1, 0),
            padded_passes=padded_passes,
        )

    def _strides(self, uses: list[Traffic]) -> Iterator[int]:
        """The distances between rows that the accesses suggest."""
        yield from (use.matrix_stride for use in uses if use.matrix_stride > 0)
        for use in uses:
            if use.site.kind is Kind.LANES and use.worst and use.worst[0]:
                offsets = np.unique(use.worst[1][use.worst[1] != IDLE])
                starts = offsets[np.diff(offsets, prepend=-2 * use.worst[2]) > use.worst[2]]  # of runs
                yield from (distance for distance, _ in Counter(np.diff(starts).tolist()).most_common(1))

    def _passes(self, requests: Requests, stride: int, gap: int) -> float:
        offsets, weights, size, written_size = requests
        if gap % size:  # the accesses can no longer be merged
            weights, size = weights * (size // written_size), written_size
        padded = np.where(offsets == IDLE, IDLE, offsets + offsets // stride * gap)
        return float(weights @ self.model.passes(padded, size).sum(1))
