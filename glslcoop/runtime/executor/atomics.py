"""Atomic operations. Lanes that meet at one address get what they would have got by taking turns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.arena import Memory
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array, distinct, run_starts, with_sign
from glslcoop.runtime.executor.steps import Builder, stateful
from glslcoop.runtime.executor.transfers import loader, storer
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

Scan = Callable[[Array], Array]  # from rows of an initial value and operands, to rows of the values that memory takes


def scan_with(operation: np.ufunc) -> Scan:
    return lambda rows: operation.accumulate(rows, 1, rows.dtype)


def update(memory: Memory, index: Array, operands: Array, scan: Scan) -> Array:
    """Applies each operand at its arena index, in order, and gives the values that they found there."""
    order = np.argsort(index, kind="stable")
    firsts = run_starts(index[order])
    places, counts = index[order[firsts]], np.diff(firsts, append=len(order))
    found = np.empty_like(operands)
    # Each place gets a row. Places with much the same count go together, so that little of the table is padding.
    magnitudes = np.frexp(counts)[1]
    for magnitude in distinct(magnitudes):
        chosen = magnitudes == magnitude
        turns = np.arange(counts[chosen].max())
        taken = turns < counts[chosen, None]
        takers = order[np.minimum(firsts[chosen, None] + turns, len(order) - 1)]
        states = scan(np.concatenate([memory.read(places[chosen], operands.dtype, 1), operands[takers]], 1))
        found[takers[taken]] = states[:, :-1][taken]
        memory.write(places[chosen], np.take_along_axis(states, counts[chosen, None], 1))
    return found


def _locate(machine: Machine, address: Array, value: Array) -> tuple[Array, Array]:
    """The arena index and the operand of each component of each active lane."""
    mask, memory = machine.mask, machine.memory
    address, value = mask.select(address), mask.select(value)
    index = memory.locate(machine, mask.lanes, address, value[:1].nbytes, "atomic operation", True)
    memory.require_aligned(mask.lanes, address, value.itemsize, "atomic operation")
    shape = (mask.count, value[0].size)
    if value.ndim == 1:
        return np.broadcast_to(index, mask.count), np.broadcast_to(value, mask.count)
    index = index[:, None] + np.arange(shape[1]) * value.itemsize
    return np.broadcast_to(index, shape).ravel(), np.broadcast_to(value.reshape(len(value), -1), shape).ravel()


def _turns(program: Program) -> slice:
    return slice(None, None, -1 if program.choices.reversed_atomics else 1)


def _modify(operation: np.ufunc | None, is_signed: bool = False) -> Builder:
    """Without an operation, the operand replaces what was there."""
    scan = scan_with(operation) if operation else np.asarray

    def build(program: Program, instruction: Instruction) -> Step:
        pointer, _, _, *operand = instruction.values
        result = program.form(instruction.type)
        one, turns = np.ones(1, result.dtype), _turns(program)
        unused = instruction.result not in program.used

        def modify(machine: Machine, address: Array, value: Array = one) -> Array:
            index, operands = _locate(machine, address, with_sign(value, is_signed))
            memory, size = machine.memory, operands.itemsize
            if operation and unused and not memory.hears_writes and not np.bitwise_or.reduce(index) % size:
                items = memory.arena[: len(memory.arena) // size * size].view(operands.dtype)
                operation.at(items, index[turns] // size, operands[turns])
                return result.zero
            found = np.ascontiguousarray(update(machine.memory, index[turns], operands[turns], scan)[turns])
            return machine.mask.restore(found.view(result.dtype).reshape(-1, *result.shape))

        return stateful(instruction, modify, [pointer, *operand])

    return build


def _compare_exchange(turns: slice, machine: Machine, address: Array, value: Array, expected: Array) -> Array:
    """The order is ours to choose: first the lanes that would change nothing, then one that would, and so on."""
    memory = machine.memory
    index, value = _locate(machine, address, value)
    expected = np.broadcast_to(machine.mask.select(expected), value.shape)
    found = np.empty_like(value)
    waiting = np.arange(len(value))[turns]
    while len(waiting):
        found[waiting] = current = memory.read(index[waiting], value.dtype, 1)[:, 0]
        waiting = waiting[(current == expected[waiting]) & (current != value[waiting])]
        places, winners = np.unique(index[waiting], return_index=True)
        memory.write(places, value[waiting[winners], None])
        waiting = np.delete(waiting, winners)
    return machine.mask.restore(found)


def _build_compare_exchange(program: Program, instruction: Instruction) -> Step:
    pointer, *_, value, expected = instruction.values
    return stateful(instruction, partial(_compare_exchange, _turns(program)), [pointer, value, expected])


BUILDERS: dict[int, Builder] = {
    op.AtomicLoad: lambda program, load: stateful(load, loader(program, load.values[0]), []),
    op.AtomicStore: lambda program, store: stateful(store, storer(program, store.values[0]), store.values[3:]),
    op.AtomicExchange: _modify(None),
    op.AtomicCompareExchange: _build_compare_exchange,
    op.AtomicIIncrement: _modify(np.add),
    op.AtomicIDecrement: _modify(np.subtract),
    op.AtomicIAdd: _modify(np.add),
    op.AtomicISub: _modify(np.subtract),
    op.AtomicSMin: _modify(np.minimum, is_signed=True),
    op.AtomicUMin: _modify(np.minimum),
    op.AtomicSMax: _modify(np.maximum, is_signed=True),
    op.AtomicUMax: _modify(np.maximum),
    op.AtomicAnd: _modify(np.bitwise_and),
    op.AtomicOr: _modify(np.bitwise_or),
    op.AtomicXor: _modify(np.bitwise_xor),
    op.AtomicFAddEXT: _modify(np.add),
    op.AtomicFMinEXT: _modify(np.fmin),
    op.AtomicFMaxEXT: _modify(np.fmax),
}
