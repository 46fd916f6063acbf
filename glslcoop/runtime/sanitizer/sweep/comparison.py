"""Which trials to run, what each finds, and where their results differ."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from glslcoop.diagnostics.rendering import series
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.execution import BATCH_LANES, reused
from glslcoop.runtime.executor.faults import DEADLOCK, STEP_LIMIT
from glslcoop.runtime.executor.naming import element_name, root_of
from glslcoop.runtime.executor.waiting import Stalled
from glslcoop.runtime.executor.watching import Choices
from glslcoop.runtime.launch import Launch
from glslcoop.runtime.sanitizer.checked import inspected
from glslcoop.runtime.sanitizer.findings import (
    LAYOUT,
    NONFINITE,
    SUBGROUP_SIZE,
    Finding,
    Findings,
    Remark,
    Source,
)
from glslcoop.runtime.sanitizer.sweep.outputs import (
    Comparison,
    Difference,
    Noise,
    NoiseLevels,
    rounding_step,
)
from glslcoop.runtime.sanitizer.sweep.trial import Plan, Trial
from glslcoop.runtime.sanitizer.sweep.written import Output
from glslcoop.spirv.reader import Instruction

NOISY_RUNS = 2  # for each side of a comparison
SHOWN_ACCESSES = 4
STAGGERED_BATCHES, FEW_WORKGROUPS = 4, 8  # so few run one at a time
NARROW_THE_SWEEP = "if the kernel is meant for some sizes only, name them with `subgroup_sizes=` or `--subgroup-size`"


class Base(NamedTuple):
    """The first complete trial, which the others are compared with."""

    size: int
    trial: Trial
    output: Output


class Sweep:
    def __init__(
        self, launch: Launch, checks: Collection[str], sizes: Sequence[int], workgroups: Sequence[int] | None = None
    ) -> None:
        """The first size is the one that the others are compared with. By default all workgroups run."""
        self.quiet = Choices(silent=True, workgroups=workgroups)
        self.is_partial = False  # only some workgroups have run; all do if those wait for others
        self.checks = checks
        self.source = Source(launch.module)
        self.launches = {size: replace(launch, subgroup_size=size) for size in sizes}
        self.noise = NoiseLevels()
        self.noisy_runs: set[tuple[int, int]] = set()  # their sizes and seeds
        self.found: dict[int, Findings] = {}  # by size
        self.plan = Plan(id(launch.module))
        self.is_screened = True  # until a trial has needed the race finder

    @contextmanager
    def _trial(
        self, size: int, plan: Plan, choices: Choices, is_checked: bool = True
    ) -> Iterator[tuple[Trial, Findings]]:
        """After a fault the kernel computes with made-up values, so that its NaNs are left out."""
        checks = frozenset(self.checks if is_checked else ())
        with inspected(self.launches[size], plan, checks, choices, self.is_screened) as outcome:
            trial = outcome.inspector
            assert isinstance(trial, Trial)
            self.is_screened &= trial.races is None
            found = [each for each in outcome.findings if trial.is_complete or each.name != NONFINITE]
            yield trial, {self.source.key(each): each for each in found}

    def findings(self) -> list[Finding]:
        with ExitStack() as kept:
            base, differing = self._in_all_sizes(kept)
            findings = self._merged()
            if base is not None:
                findings += self._in_other_orders(base)
                layout = self._layouts(base) if LAYOUT in self.checks else []
                # A dependence on the layout shows between sizes too, since the size decides what an invocation holds.
                findings += layout or ([self._size_finding(base, differing)] if differing else [])
        return findings

    def _in_all_sizes(self, kept: ExitStack) -> tuple[Base | None, list[tuple[int, Difference]]]:
        """The base's memory is `kept`. The differences come with their sizes."""
        base, differing = None, []
        for size in self.launches:
            with ExitStack() as running:
                choices = replace(self.quiet, silent=bool(self.found))
                trial, self.found[size] = running.enter_context(self._trial(size, self.plan, choices))
                self.is_partial = trial.program.grid.is_partial
                if len(self.found) == 1 and any(each.name == STEP_LIMIT for each in self.found[size].values()):
                    break  # the other sizes would take as long to say the same
                if trial.is_complete and base is None:
                    base = Base(size, trial, trial.output())
                    kept.push(running.pop_all())
                elif trial.is_complete and base and self._are_compared(base.size, size):
                    differing += [(size, each) for each in self._compare(base, size, trial.output())[:1]]
                if not trial.tells_size:
                    break
        return base, differing

    def _in_other_orders(self, base: Base) -> list[Finding]:
        """Where atomics give the workgroups their parts, another order may break what this one happens to keep."""
        first = base.trial
        grid, has_signals = first.program.grid, first.races is not None and first.races.has_signals
        trials = []
        has_turns = first.batches > 1 or first.races is None or first.races.is_contended
        if (first.tickets.are_used or has_signals) and has_turns:
            # Within a batch, only the turns at the atomics tell the workgroups' order.
            choices = replace(self.quiet, reversed_atomics=True, workgroups=grid.order)
            backwards = replace(choices, workgroups=grid.order[::-1], most_lanes=BATCH_LANES)
            found = self._in_order(base.size, backwards) if first.batches > 1 else None
            trials.append(self._in_order(base.size, choices) if found is None else found)
        if has_signals and first.races and first.races.reads_again and grid.count > 1:
            # In lockstep every flag is set in time, so that a wait which is too short does not show.
            # An odd number parts those that work on one tile.
            count = 1 if grid.count <= FEW_WORKGROUPS else (grid.count // STAGGERED_BATCHES) | 1
            lanes = min(count * grid.workgroup.lanes, BATCH_LANES)
            choices = replace(self.quiet, batch_lanes=lanes, most_lanes=min(4 * grid.workgroup.lanes, BATCH_LANES))
            for order in grid.order, grid.order[::-1]:
                trials.append(self._in_order(base.size, replace(choices, workgroups=order)))
        known, new = {key for findings in self.found.values() for key in findings}, Findings()
        for found in filter(None, trials):
            new = {key: each for key, each in found.items() if key not in known} | new
        for finding in new.values():
            finding.notes.append(
                ("this happens only when the workgroups and their atomics come in another order", None)
            )
        return list(new.values())

    def _in_order(self, size: int, choices: Choices) -> Findings | None:
        """None if it has waited for a workgroup that now comes too late."""
        with suppress(Stalled), self._trial(size, replace(self.plan, is_compared=False), choices) as (_, found):
            return None if any(each.name in (STEP_LIMIT, DEADLOCK) for each in found.values()) else found
        return None

    def _are_compared(self, size: int, other: int) -> bool:
        """Where two runs have the same race or undefined value, that explains a difference well enough."""
        shared = (each.name for key, each in self.found[size].items() if key in self.found[other])
        return SUBGROUP_SIZE in self.checks and all(name == NONFINITE for name in shared)

    def _merged(self) -> list[Finding]:
        merged: Findings = {}
        for findings in self.found.values():
            for key, finding in findings.items():
                if key not in merged or finding.weight > merged[key].weight:
                    merged[key] = finding
        for key, finding in merged.items():
            sizes = sorted(size for size, findings in self.found.items() if key in findings)
            if len(sizes) < len(self.found):
                others = sorted(self.found.keys() - sizes)
                finding.notes.append((f"this happens with {_sizes(sizes)}, but not with {series(others)}", None))
                finding.help = finding.help or NARROW_THE_SWEEP
        return list(merged.values())

    def _compare(self, base: Base, other_size: int, other: Output) -> list[Difference]:
        """Noise is measured only for as long as there is a difference left to explain."""
        comparison = Comparison(base.output, other, rounding_step(base.trial.program))
        outputs = {other_size: other, base.size: base.output}
        runs = [(each, seed) for seed in range(NOISY_RUNS) for each in outputs if (each, seed) not in self.noisy_runs]
        while (found := list(comparison.differences(self.noise))) and runs:
            size, seed = runs.pop(0)
            self.noisy_runs.add((size, seed))
            launch, choices = self.launches[size], replace(self.quiet, reversed_atomics=seed == 0)
            with suppress(RunError), reused(launch, partial(Noise, seed), (Noise, seed), choices) as kernel:
                memory = kernel.run(launch)
                base.trial.tickets.sort_lists(outputs[size], memory)
                self.noise.measure(outputs[size], memory)
        return found

    def _element(self, base: Base, difference: Difference) -> str:
        program, site = base.trial.program, difference.site
        place = base.output.region_at(difference.buffer, difference.offset, root_of(program, site.pointer).result)
        name = element_name(program, *place)
        return f"once the list is sorted, {name}" if base.trial.tickets.appends(site) else name

    def _size_finding(self, base: Base, differing: list[tuple[int, Difference]]) -> Finding:
        size = base.size
        other, first = differing[0]
        element, (value, other_value) = self._element(base, first), first.values
        notes: list[Remark] = [
            (f"{element} is {value} with size {size}, and {other_value} with {other}", None),
            (f"the results with {_sizes(sorted(each for each, _ in differing))} differ from those with {size}", None),
        ]
        message = f"what this {first.site.noun} writes depends on the subgroup size"
        return Finding(SUBGROUP_SIZE, message, [first.site.instruction], notes, NARROW_THE_SWEEP, first.count)

    def _layouts(self, base: Base) -> list[Finding]:
        findings, trial = [], base.trial
        if trial.element_accesses:
            choices = replace(self.quiet, shuffled_elements=True)
            message = "the results depend on which elements of a matrix each invocation holds"
            help = "each device deals them out in its own way, and differently for each use; go through a load or store"
            findings += self._layout_finding(base, choices, trial.element_accesses.values(), message, help)
        if trial.reductions:
            choices = replace(self.quiet, uneven_reductions=True)
            message = "the results depend on the order in which a reduction combines its elements"
            help = "its function gets partial results on both sides, so it must be associative and commutative"
            findings += self._layout_finding(base, choices, trial.reductions.values(), message, help)
        if trial.optimal:
            choices = replace(self.quiet, reversed_optimal=True)
            message = "the results depend on the order of the elements in an optimal layout"
            help = "that order is the device's own; convert the matrix with `vkCmdConvertCooperativeVectorMatrixNV`"
            findings += self._layout_finding(base, choices, trial.optimal.values(), message, help)
        return findings

    def _layout_finding(
        self, base: Base, choices: Choices, accesses: Iterable[Instruction], message: str, help: str
    ) -> list[Finding]:
        places = {self.source.place(each): each for each in accesses}
        plan = replace(self.plan, reordered=tuple(sorted(base.trial.optimal)) if choices.reversed_optimal else ())
        with self._trial(base.size, plan, choices, is_checked=False) as (trial, faults):
            if not trial.is_complete:
                fault = next(iter(faults.values()))
                effect, count = (f"with another layout this fails: {fault.message}", fault.places[0]), fault.count
            elif found := self._compare(base, base.size, trial.output()):
                first, values = found[0], " or ".join(found[0].values)
                effect = f"{self._element(base, first)} is {values}, according to the layout", first.site.instruction
                count = first.count
            else:
                return []
        # The access on the line of the store is the likeliest to be at fault, and after it the last one.
        suspect = places.pop(self.source.place(effect[1]), None) or places.popitem()[1]
        notes: list[Remark] = [effect]
        notes += [("this access may be the cause instead", each) for each in list(places.values())[-SHOWN_ACCESSES:]]
        return [Finding(LAYOUT, message, [suspect], notes, help, count)]


def _sizes(sizes: list[int]) -> str:
    return f"subgroup size{'s' if len(sizes) > 1 else ''} {series(sizes)}"
