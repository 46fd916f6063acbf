"""The steps that can carry out one instruction. Each is built when it is first needed, and most never are."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from glslcoop.runtime.executor import fragments, teams
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.steps import Builder, Built, Pure
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.exact import Plan
    from glslcoop.runtime.executor.program import Program


def nothing(machine: Machine) -> None:
    pass


class Ways:
    def __init__(self, program: Program, instruction: Instruction, builder: Builder) -> None:
        self.program = program
        self.instruction = instruction
        self.builder = builder
        self.has_shortcut = False
        self.plan: Plan | None = None  # if the shortcut is arithmetic on scalar integers
        self.plan_operands = 0, 0

    @cached_property
    def built(self) -> Built:
        return self.builder(self.program, self.instruction)

    @cached_property
    def unwatched(self) -> Step:
        return self.built.step(self.instruction.result) if isinstance(self.built, Pure) else self.built or nothing

    @cached_property
    def ordinary(self) -> Step:
        """For any operands, with the watchers' steps around it."""
        program, instruction = self.program, self.instruction
        unwatched = self.unwatched if self.built else None
        step = program.watcher.watch_step(program, instruction, unwatched)
        if step and program.declared.stage == "Fragment":
            step = fragments.for_fragments(program, instruction, step, unwatched)
        return teams.as_a_team(program, instruction, step) if step else nothing

    @cached_property
    def quickest(self) -> Step:
        """For any operands, past the watchers where they have nothing to say."""
        pure = self.bypassing
        return pure.step(self.instruction.result, lambda machine: self.ordinary(machine)) if pure else self.ordinary

    @property
    def bypassing(self) -> Pure | None:
        """All that there is to do for operands without marks, if it is that simple."""
        if not isinstance(self.built, Pure) or teams.needs_team(self.program, self.instruction) or self.is_watched:
            return None
        return self.built

    @cached_property
    def is_watched(self) -> bool:
        """Whether a watcher needs its step even where the operands carry no marks."""
        return self.program.watcher.needs_step(self.program, self.instruction)
