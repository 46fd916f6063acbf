"""The marks of what images and derivatives give."""

from __future__ import annotations

from functools import partial, reduce

import numpy as np

from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.sanitizer.origins import LASTING, Origin, Origins, mark_result, numbers_of
from glslcoop.runtime.sanitizer.tracking import run_bare, unless_marked
from glslcoop.spirv.reader import Instruction


def watch_sampling(program: Program, instruction: Instruction, operands: list[int], step: Step) -> Step:
    """Any coordinate is safe to sample at, so an undefined one only spoils the result."""
    form = program.form(instruction.type)

    def spoiled(machine: Machine) -> None:
        given = [numbers_of(machine.values[id]) for id in operands]
        run_bare(machine, step, operands)
        numbers = reduce(np.maximum, [each.reshape(len(each), -1).max(1) for each in given])
        if (lasts := numbers >= LASTING.start).any():
            mark_result(machine, instruction.result, form, lasts, numbers[:, None] if form.shape else numbers)

    return unless_marked(operands, step, spoiled)


def watch_admitted(origins: Origins, program: Program, instruction: Instruction, step: Step) -> Step:
    """For a step that says in `Machine.undefined` where its result is."""
    form = program.form(instruction.type)

    def checked(machine: Machine) -> None:
        machine.undefined.clear()
        step(machine)
        for name, lanes, subject, note, help in machine.undefined:
            if name in origins.checks:
                chosen = np.zeros(machine.size, bool)
                chosen[lanes] = True
                origin = partial(Origin, name, subject, [(note, instruction)], help)
                mark_result(machine, instruction.result, form, chosen, origins.number((id(instruction), name), origin))

    return checked
