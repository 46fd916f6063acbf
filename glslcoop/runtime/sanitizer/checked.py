"""One run with the checks that need no more, as `run`, the emulator and the sweep make it.

The race finder costs more than the run itself. So the screen goes first, and only a kernel that it finds suspect starts
again, and from then on runs, under the finder.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.execution import BuiltKernel, reused
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.printing import PRINTF
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import PLAINEST, Choices, Watchers
from glslcoop.runtime.launch import Launch, Shadow
from glslcoop.runtime.sanitizer.findings import COHERENCE, RACE, Finding, Source
from glslcoop.runtime.sanitizer.inspector import Inspector, PersistentInspector
from glslcoop.runtime.sanitizer.races.screen import Screen
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

ORDERING_CHECKS = frozenset([RACE, COHERENCE])
# Makes an inspector for some checks. Kernels are kept under it, so it must be hashable.
Kind = Callable[[frozenset[str], Sequence[Shadow]], Inspector]


class Outcome(NamedTuple):
    findings: list[Finding]
    source: Source
    error: RunError | None  # the fault at which it stopped
    kernel: BuiltKernel
    inspector: Inspector


class _Suspect(Exception):
    """The screened run need not go on."""


class _Screened(Watchers):
    def __init__(self, kind: Kind, checks: frozenset[str], shadows: Sequence[Shadow]) -> None:
        self.inspector, self.screen = kind(checks - ORDERING_CHECKS, shadows), Screen()
        super().__init__(self.inspector, self.screen)
        self.checks = checks
        self.prints = False  # then the run must end, as the second one is silent

    def watch_step(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        watched = super().watch_step(program, instruction, step)
        if instruction.opcode == op.ExtInst and program.declared.module.extended_set(instruction) == PRINTF:
            self.prints = True
        if instruction.opcode != op.ControlBarrier or watched is None:
            return watched

        def barrier(machine: Machine) -> None:
            watched(machine)
            self._stop_if_suspect()

        return barrier

    def end_batch(self, machine: Machine) -> None:
        super().end_batch(machine)
        self._stop_if_suspect()

    def _stop_if_suspect(self) -> None:
        if self.screen.suspect and self.inspector.races is None and not self.prints:
            raise _Suspect

    def find_races(self) -> None:
        self.screen.is_retired = True
        self.inspector.find_races(self.checks)


def run_once(
    launch: Launch, checks: frozenset[str], accept: Callable[[list[Finding]], bool], goes_on: bool = False
) -> Outcome:
    """Updates the launch's memory and shadows if it runs to its end, and its findings are accepted."""
    with inspected(launch, PersistentInspector if goes_on else Inspector, checks) as outcome:
        if outcome.error is None and accept(outcome.findings):
            outcome.kernel.commit()
            outcome.inspector.commit()
    return outcome


@contextmanager
def inspected(
    launch: Launch, kind: Kind, checks: frozenset[str], choices: Choices = PLAINEST, screens: bool = True
) -> Iterator[Outcome]:
    """Runs a launch, and keeps its memory until the block ends. Unless it `screens`, the finder runs at once."""
    screens = screens and bool(checks & ORDERING_CHECKS)
    new_watcher = partial(partial(_Screened, kind) if screens else kind, checks, launch.shadows)
    with reused(launch, new_watcher, (kind, checks, bool(launch.shadows), screens), choices) as kernel:
        watcher, outcome = kernel.watcher, None
        inspector = watcher.inspector if isinstance(watcher, _Screened) else watcher
        assert isinstance(inspector, Inspector)
        with suppress(_Suspect):
            outcome = _run(kernel, inspector, launch, silent=False)
        if isinstance(watcher, _Screened) and inspector.races is None and (not outcome or watcher.screen.end_run()):
            watcher.find_races()
            outcome = _run(kernel, inspector, launch, silent=outcome is not None)
        assert outcome
        yield outcome
        inspector.release()


def _run(kernel: BuiltKernel, inspector: Inspector, launch: Launch, silent: bool) -> Outcome:
    inspector.given_shadows, fault = launch.shadows, None
    try:
        kernel.run(launch, silent)
        inspector.end_run()
    except RunError as error:
        if not error.kind:
            raise
        fault = error
    source = Source(kernel.program.declared.module)
    return Outcome(list(source.by_place(inspector.findings.values()).values()), source, fault, kernel, inspector)
