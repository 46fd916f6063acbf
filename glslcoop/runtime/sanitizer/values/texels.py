"""The marks of what images and derivatives give, and of what an image makes of a value."""

from __future__ import annotations

from functools import partial, reduce

import numpy as np

from glslcoop.runtime.executor.images.descriptors import IMAGE_MASK
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import aligned_with
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.watching import bare
from glslcoop.runtime.sanitizer.findings import NONFINITE, shown
from glslcoop.runtime.sanitizer.values.origins import (
    LASTING,
    PASSING,
    Origin,
    Origins,
    first_of,
    mark_result,
    marks_from,
    numbers_of,
    settled,
    within,
)
from glslcoop.runtime.sanitizer.values.tracking import run_bare, run_with, unless_marked
from glslcoop.spirv.reader import Instruction


def watch_sampling(
    origins: Origins, program: Program, instruction: Instruction, operands: list[int], step: Step
) -> Step:
    """Any coordinate is safe to sample at, so an undefined or non-finite one only spoils the result."""
    form = program.form(instruction.type)

    def spoiled(machine: Machine) -> None:
        given = [numbers_of(machine.values[id]) for id in operands]
        run_bare(machine, step, operands)
        numbers = reduce(np.maximum, [each.reshape(len(each), -1).max(1) for each in given])
        numbers = np.where(within(numbers, PASSING), origins.derived(numbers * within(numbers, PASSING)), numbers)
        if (lasts := numbers >= LASTING.start).any():
            mark_result(machine, instruction.result, form, lasts, numbers[:, None] if form.shape else numbers)

    return unless_marked(operands, step, spoiled)


def watch_conversion(origins: Origins, program: Program, store: Instruction, step: Step) -> Step:
    """For an image store of floats. An infinity saturates in a normalised format, and may arise in one of halves."""
    image, _, texel = store.values[:3]
    form = program.form_of(texel)

    def converted(machine: Machine) -> None:
        handle = machine.mask.select(bare(machine.values[image])).item(0)
        target, value = machine.memory.descriptors[handle & IMAGE_MASK].image, bare(machine.values[texel])
        numbers = numbers_of(machine.values[texel])
        if target and target.view.format.encoding != "sfloat":
            numbers = numbers * ~(np.isinf(value) & within(numbers, PASSING))
        elif target and target.view.format.bits[0] == 16:
            overflows = np.isinf(value.astype(np.float16)) & np.isfinite(value) & (numbers == 0)
            overflows = overflows & aligned_with(machine.mask.bits, value)
            if overflows.any():
                note = f"it is the conversion of {shown(first_of(value, overflows))} to `{target.view.format}`", store
                number = origins.number(id(store), partial(Origin, NONFINITE, "an infinity", [note]), PASSING)
                numbers = np.where(overflows, np.uint8(number), numbers)
        value, numbers = np.broadcast_arrays(value, numbers)
        run_with(machine, step, [texel], [settled(machine, value, marks_from(numbers, form))])

    return converted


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
