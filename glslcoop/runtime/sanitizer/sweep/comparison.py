"""Which trials to run, what each finds, and where their results differ."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.execution import BATCH_LANES, dry_run
from glslcoop.runtime.executor.faults import DEADLOCK, STEP_LIMIT
from glslcoop.runtime.executor.naming import element_name, root_of
from glslcoop.runtime.executor.subgroups import WORKGROUP
from glslcoop.runtime.executor.watching import Choices
from glslcoop.runtime.launch import Launch
from glslcoop.runtime.sanitizer.checked import ORDERING_CHECKS
from glslcoop.runtime.sanitizer.findings import (
    LAYOUT,
    NONFINITE,
    SUBGROUP_SIZE,
    Finding,
    Findings,
    Remark,
    Source,
    listed,
)
from glslcoop.runtime.sanitizer.races.screen import Screen
from glslcoop.runtime.sanitizer.sites import BARRIERS
from glslcoop.runtime.sanitizer.sweep.outputs import (
    Difference,
    Noise,
    NoiseLevels,
    Output,
    differences,
    rounding_step,
)
from glslcoop.runtime.sanitizer.sweep.trial import Trial
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction, Module

NOISY_RUNS = 2  # for each side of a comparison
SHOWN_ACCESSES = 4
STAGGERED_BATCHES = 8
NARROW_THE_SWEEP = "if the kernel is meant for some sizes only, name them with `subgroup_sizes=` or `--subgroup-size`"


def uses_subgroups(module: Module) -> bool:
    """Whether anything in the module can tell the size of a subgroup."""
    capabilities = [each.operands[0].name for each in module.instructions if each.opcode == op.Capability]
    return any(name.startswith(("Group", "Subgroup", "CooperativeMatrix")) for name in capabilities) or any(
        each.opcode in BARRIERS and each.opcode != op.MemoryBarrier and _is_subgroup_scope(module, each.values[0])
        for each in module.instructions
    )


def _is_subgroup_scope(module: Module, constant: int) -> bool:
    return module.definitions[constant].values != [WORKGROUP]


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
        self.compares = len(sizes) > 1 or any(name.startswith("Cooperative") for name in launch.reflection.capabilities)
        self.is_screened = not ORDERING_CHECKS.isdisjoint(checks)  # until a trial has needed the race finder

    def _checked(self, launch: Launch, choices: Choices, is_compared: bool) -> Trial:
        if self.is_screened:
            screen = Screen()
            trial = Trial(launch, set(self.checks) - ORDERING_CHECKS, choices, is_compared=is_compared, screen=screen)
            if not screen.end_run():
                return trial
            self.is_screened, choices = False, replace(choices, silent=True)
        return Trial(launch, self.checks, choices, is_compared=is_compared)

    def findings(self) -> list[Finding]:
        base: tuple[int, Trial] | None = None
        differing: list[tuple[int, Difference]] = []
        for size, launch in self.launches.items():
            trial = self._checked(launch, replace(self.quiet, silent=bool(self.found)), self.compares)
            self.is_partial = trial.program.grid.is_partial
            self.found[size] = self._of_trial(trial)
            if len(self.found) == 1 and any(each.name == STEP_LIMIT for each in trial.findings.values()):
                break  # the other sizes would take as long to say the same
            if not trial.is_complete:
                continue
            if base is None:
                base = size, trial
            elif SUBGROUP_SIZE in self.checks and not self._both_in_doubt(base[0], size):
                differing += [(size, each) for each in self._compare(*base, size, trial.output)[:1]]
        findings = self._merged()
        if base is not None:
            findings += self._in_other_orders(*base)
            layout = self._layouts(*base) if LAYOUT in self.checks else []
            # A dependence on the layout shows between sizes too, since the size decides what an invocation holds.
            findings += layout or ([self._size_finding(*base, differing)] if differing else [])
        return findings

    def _in_other_orders(self, size: int, base: Trial) -> list[Finding]:
        """Where atomics give the workgroups their parts, another order may break what this one happens to keep."""
        grid, has_signals = base.program.grid, base.races is not None and base.races.has_signals
        orders = []
        if base.tickets.are_used or has_signals:
            # Within a batch, only the turns at the atomics tell the workgroups' order.
            order = grid.order[::-1] if base.batches > 1 else grid.order
            orders.append(replace(self.quiet, reversed_atomics=True, workgroups=order))
        if base.tickets.are_used and has_signals and grid.count > 1:
            # In lockstep every flag is set in time, so that a wait which is too short does not show.
            lanes = min(-(-grid.count // STAGGERED_BATCHES) * grid.workgroup.lanes, BATCH_LANES)
            orders += [
                replace(self.quiet, workgroups=order, batch_lanes=lanes) for order in (grid.order, grid.order[::-1])
            ]
        known, new = {key for findings in self.found.values() for key in findings}, Findings()
        for choices in orders:
            trial = self._checked(self.launches[size], choices, is_compared=False)
            # It may have waited for a workgroup that now comes too late.
            if not any(each.name in (STEP_LIMIT, DEADLOCK) for each in trial.findings.values()):
                new = {key: each for key, each in self._of_trial(trial).items() if key not in known} | new
        for finding in new.values():
            finding.notes.append(
                ("this happens only when the workgroups and their atomics come in another order", None)
            )
        return list(new.values())

    def _of_trial(self, trial: Trial) -> Findings:
        """After a fault the kernel computes with made-up values, so that its NaNs mean nothing."""
        return self.source.by_place(
            each for each in trial.findings.values() if trial.is_complete or each.name != NONFINITE
        )

    def _both_in_doubt(self, size: int, other: int) -> bool:
        """Where two runs have the same race or undefined value, that explains a difference well enough."""
        return any(key in self.found[other] and each.name != NONFINITE for key, each in self.found[size].items())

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
                finding.notes.append((f"this happens with {_sizes(sizes)}, but not with {listed(others)}", None))
                finding.help = finding.help or NARROW_THE_SWEEP
        return list(merged.values())

    def _compare(self, size: int, base: Trial, other_size: int, other: Output) -> list[Difference]:
        """Noise is measured only for as long as there is a difference left to explain."""
        step, outputs = rounding_step(base.program), {other_size: other, size: base.output}
        runs = [(each, seed) for seed in range(NOISY_RUNS) for each in outputs if (each, seed) not in self.noisy_runs]
        while (found := list(differences(base.output, other, self.noise, step))) and runs:
            each, seed = runs.pop(0)
            self.noisy_runs.add((each, seed))
            with suppress(RunError):
                memory = dry_run(self.launches[each], Noise(seed), replace(self.quiet, reversed_atomics=seed == 0))
                output = outputs[each]
                self.noise.measure(output, base.tickets.sort_lists(output, output.layout.packed(memory)))
        return found

    def _element(self, base: Trial, difference: Difference) -> str:
        variable = root_of(base.program, difference.site.pointer).result
        name = element_name(base.program, *difference.output.layout.region_at(difference.offset, variable))
        return f"once the list is sorted, {name}" if base.tickets.appends(difference.site) else name

    def _size_finding(self, size: int, base: Trial, differing: list[tuple[int, Difference]]) -> Finding:
        other, first = differing[0]
        element, (value, other_value) = self._element(base, first), first.values
        notes: list[Remark] = [
            (f"{element} is {value} with size {size}, and {other_value} with {other}", None),
            (f"the results with {_sizes(sorted(each for each, _ in differing))} differ from those with {size}", None),
        ]
        message = f"what this {first.site.noun} writes depends on the subgroup size"
        return Finding(SUBGROUP_SIZE, message, [first.site.instruction], notes, NARROW_THE_SWEEP, first.count)

    def _layouts(self, size: int, base: Trial) -> list[Finding]:
        findings = []
        if base.element_accesses:
            trial = Trial(self.launches[size], (), replace(self.quiet, shuffled_elements=True))
            message = "the results depend on which elements of a matrix each invocation holds"
            help = "each device deals them out in its own way, and differently for each use; go through a load or store"
            findings += self._layout_finding(size, base, trial, list(base.element_accesses.values()), message, help)
        if base.reductions:
            trial = Trial(self.launches[size], (), replace(self.quiet, uneven_reductions=True))
            message = "the results depend on the order in which a reduction combines its elements"
            help = "its function gets partial results on both sides, so it must be associative and commutative"
            findings += self._layout_finding(size, base, trial, list(base.reductions.values()), message, help)
        if base.optimal:
            trial = Trial(self.launches[size], (), replace(self.quiet, reversed_optimal=True), reordered=base.optimal)
            message = "the results depend on the order of the elements in an optimal layout"
            help = "that order is the device's own; convert the matrix with `vkCmdConvertCooperativeVectorMatrixNV`"
            findings += self._layout_finding(size, base, trial, list(base.optimal.values()), message, help)
        return findings

    def _layout_finding(
        self, size: int, base: Trial, trial: Trial, accesses: list[Instruction], message: str, help: str
    ) -> list[Finding]:
        places = {self.source.place(each): each for each in accesses}
        if not trial.is_complete:
            fault = next(iter(trial.findings.values()))
            effect, count = (f"with another layout this fails: {fault.message}", fault.places[0]), fault.count
        elif found := self._compare(size, base, size, trial.output):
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
    return f"subgroup size{'s' if len(sizes) > 1 else ''} {listed(sizes)}"
