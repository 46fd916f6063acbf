"""Putting vectors, matrices, arrays and structs together, and taking them apart."""

from __future__ import annotations

from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.access import checked_index
from glslcoop.runtime.executor.faults import BOUNDS, Fault
from glslcoop.runtime.executor.forms import Form
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.executor.steps import Builder, Built, Operation, Pure, plain, pure, stateful, typed
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

ANY_COMPONENT = 0xFFFFFFFF  # in a shuffle


def _part(value: Array, composite: Form, indices: list[int]) -> Array:
    """A view of one part."""
    for index in indices:
        value = value[str(index)] if composite.is_struct else value[:, index]
        composite = composite.part(index)
    return value


def _guarded(composite: Form, indices: list[int], step: Pure) -> Built:
    """A size may depend on specialization, so a literal index can be out of range, perhaps in code that never runs."""
    for index in indices:
        if not composite.is_struct and index >= composite.shape[0]:
            break
        composite = composite.part(index)
    else:
        return step

    def fail(machine: Machine) -> None:
        problem = f"out-of-bounds index {index} into a value of length {composite.shape[0]}"
        raise Fault(BOUNDS, machine.mask.lanes[0], problem, count=machine.mask.count)

    return fail


def _construct(program: Program, instruction: Instruction) -> Pure:
    result, parts = program.form(instruction.type), instruction.values
    is_splat = result.is_short and parts == parts[:1] * result.shape[0]
    return Pure(result.construct, parts[:1] if is_splat else parts)


def _extract(program: Program, instruction: Instruction) -> Built:
    source, *indices = instruction.values
    composite = program.form_of(source)
    pick: Operation = itemgetter((slice(None), *indices))
    if composite.dtype.names:
        pick = partial(_part, composite=composite, indices=indices)
    return _guarded(composite, indices, pure(instruction, pick, [source]))


def _insert(program: Program, instruction: Instruction) -> Built:
    part, source, *indices = instruction.values
    composite = program.form(instruction.type)

    def insert(part: Array, value: Array) -> Array:
        changed = composite.empty(max(len(part), len(value)))
        changed[...] = value
        _part(changed, composite, indices)[...] = part
        return changed

    return _guarded(composite, indices, pure(instruction, insert, [part, source]))


def _shuffle(program: Program, instruction: Instruction) -> Built:
    first, second, *components = instruction.values
    count = program.form_of(first).shape[0]
    picks = np.array([0 if component == ANY_COMPONENT else component for component in components])
    start = int(picks[0])
    if picks.max() < count and picks.tolist() == list(range(start, start + len(picks))):
        return pure(instruction, itemgetter((slice(None), slice(start, start + len(picks)))), [first])
    result = program.form(instruction.type)
    sources = [(pick >= count, pick - count * (pick >= count)) for pick in picks.tolist()]

    def shuffle(*vectors: Array) -> Array:
        shuffled = result.empty(max(map(len, vectors)))
        for component, (which, pick) in enumerate(sources):
            shuffled[:, component] = vectors[which][:, pick]
        return shuffled

    return pure(instruction, shuffle, [first, second] if picks.max() >= count else [first])


def _extract_dynamic(vector: Array, index: Array) -> Array:
    """Out of range, the result is undefined but harmless."""
    if len(index) == 1 and 0 <= index.item() < vector.shape[1]:
        return vector[:, index.item()]
    picks = np.minimum(index.astype(np.uint64), vector.shape[1] - 1).astype(np.intp)
    return np.take_along_axis(vector, picks[:, None], 1)[:, 0]


def _insert_dynamic(vector: Array, component: Array, index: Array) -> Array:
    return np.where(np.arange(vector.shape[1]) == index[:, None], component[:, None], vector)


def _sub_array(program: Program, instruction: Instruction) -> Step:
    length = program.form(instruction.type).shape[0]

    def extract(machine: Machine, array: Array, start: Array) -> Array:
        first = checked_index(machine, start, array.shape[1], "an array")
        checked_index(machine, start + (length - 1), array.shape[1], "an array")
        return np.take_along_axis(array, (np.reshape(first, (-1, 1)) + np.arange(length)) % array.shape[1], 1)

    return stateful(instruction, extract, instruction.values)


BUILDERS: dict[int, Builder] = {
    op.CompositeConstruct: _construct,
    op.CompositeConstructReplicateEXT: typed(Form.replicate),
    op.CompositeExtract: _extract,
    op.CompositeInsert: _insert,
    op.VectorShuffle: _shuffle,
    op.VectorExtractDynamic: plain(_extract_dynamic),
    op.VectorInsertDynamic: plain(_insert_dynamic),
    op.ExtractSubArrayQCOM: _sub_array,
    op.CopyLogical: plain(lambda value: value),  # a value has no layout
    op.Undef: typed(lambda result: result.zero),
}
