"""Quads: derivatives, and a fragment shader's helpers and discards.

Four consecutive lanes are the top left, top right, bottom left and bottom right of a quad.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.machine import Machine, Mask, Step, Undefined, mask_of
from glslcoop.runtime.executor.numerics import Array, aligned_with
from glslcoop.runtime.executor.steps import Builder, ignore, stateful
from glslcoop.spec import op
from glslcoop.spec.grammar import by_name
from glslcoop.spirv.declarations import ids
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

QUAD = 4
KILLS = (op.Kill, op.TerminateInvocation)
HELPER_INVOCATION = by_name("BuiltIn", "HelperInvocation").value
MEMORY = ("StorageBuffer", "Uniform", "PhysicalStorageBuffer", "Image")
STORES = (
    op.Store,
    op.CopyMemory,
    op.CooperativeVectorStoreNV,
    op.CooperativeVectorOuterProductAccumulateNV,
    op.CooperativeVectorReduceSumAccumulateNV,
)


class Terminated(Exception):  # noqa: N818
    """All the active lanes were discarded in a call, so the rest of its block does not run."""


def difference(machine: Machine, value: Array, axis: int, coarse: bool) -> Array:
    """Along x or y. It is zero where it needs a lane that is not active."""
    if len(value) == 1:
        return value - value
    bit = 1 << axis
    first = machine.lanes & ~(QUAD - 1 if coarse else bit)
    second = np.minimum(first | bit, machine.size - 1)
    change: Array = value[second] - value[first]
    if machine.mask.full:
        return change
    return np.where(aligned_with(machine.mask.bits[first] & machine.mask.bits[second], change), change, 0)


def require_quads(machine: Machine, lanes: Array, subject: str) -> None:
    """The current result is undefined in those of the lanes whose quad is not all active."""
    if not machine.mask.full:
        partial = ~np.asarray(machine.by_scope(machine.mask.bits, QUAD).all(1))[lanes // QUAD]
        if partial.any():
            note = "only some invocations of the quad get here, as after a `discard` or in a branch that varies"
            help = "compute it before the branch, or give the level or the gradients explicitly"
            machine.undefined.append(Undefined("undefined", lanes[partial], subject, note, help))


def _derivative(axes: tuple[int, ...], coarse: bool) -> Builder:
    """With both axes, the sum of their magnitudes."""

    def derive(machine: Machine, value: Array) -> Array:
        require_quads(machine, machine.mask.lanes, "a derivative")
        first, *others = (difference(machine, value, axis, coarse) for axis in axes)
        return abs(first) + abs(others[0]) if others else first

    return lambda program, instruction: stateful(instruction, derive, instruction.values)


def helpers_of(machine: Machine) -> Array:
    return np.zeros(1, bool) if machine.helpers is None else machine.helpers


def _demote(program: Program, instruction: Instruction) -> Step:
    declared = program.declared
    flags = [id for id in declared.used_variables if declared.decoration(id, "BuiltIn") == HELPER_INVOCATION]

    def demote(machine: Machine) -> None:
        machine.helpers = helpers_of(machine) | machine.mask.bits
        for id in flags:
            machine.registers[id].cell.replace(machine.helpers)

    return demote


def kill(machine: Machine) -> None:
    """The lanes leave their function as by a return, and `for_fragments` takes them out of its callers."""
    machine.killed = machine.mask.bits if machine.killed is None else machine.killed | machine.mask.bits


def for_fragments(program: Program, instruction: Instruction, step: Step, unwatched: Step | None) -> Step:
    """`step`, with what it needs besides in a fragment shader."""
    opcode = instruction.opcode
    if opcode == op.FunctionCall:
        return _dropping_killed(step) if _may_kill(program, instruction.values[0]) else step
    follows_pointer = opcode in (op.Load, *STORES) or instruction.name.startswith("Atomic")
    in_memory = follows_pointer and program.declared.type_of(instruction.values[0]).storage in MEMORY
    if in_memory or opcode in (op.ImageRead, op.ImageWrite, op.ImageTexelPointer):
        only_reads = opcode in (op.Load, op.AtomicLoad, op.ImageRead)
        return _sparing_helpers(program, instruction, step, unwatched if only_reads else None)
    return step


def _may_kill(program: Program, function: int) -> bool:
    functions = program.declared.functions
    return any(
        each.opcode in KILLS or (each.opcode == op.FunctionCall and _may_kill(program, ids(each)[0]))
        for each in functions[function]
    )


def _dropping_killed(call: Step) -> Step:
    def step(machine: Machine) -> None:
        before = machine.killed
        call(machine)
        if machine.killed is not before and machine.killed is not None:
            alive = mask_of(machine.mask.bits & ~machine.killed, machine.memo)
            if alive is None:
                raise Terminated
            machine.mask = machine.frame.running = alive

    return step


def _sparing_helpers(program: Program, instruction: Instruction, step: Step, for_helpers: Step | None) -> Step:
    """A helper changes no memory. It reads it unwatched, since past the edge its index may be anything."""
    result = instruction.result
    zero = program.form(instruction.type).zero if result else None

    def run(machine: Machine, chosen: Step, mask: Mask) -> None:
        whole, machine.mask = machine.mask, mask
        try:
            chosen(machine)
        finally:
            machine.mask = whole

    def spare(machine: Machine) -> None:
        bits, registers = machine.mask.bits, machine.registers
        helpers = None if machine.helpers is None else mask_of(bits & machine.helpers, machine.memo)
        if helpers is None:
            step(machine)
            return
        registers[result] = zero
        if for_helpers:
            with machine.memory.unwatched():
                run(machine, for_helpers, helpers)
            machine.undefined.clear()
        if others := mask_of(bits & ~helpers.bits, machine.memo):
            of_helpers = registers[result]
            run(machine, step, others)
            if result:
                registers[result] = machine.values.blend(result, others, registers[result], of_helpers)

    return spare


_AXES = {"DPdx": (0,), "DPdy": (1,), "Fwidth": (0, 1)}
DERIVATIVES = {
    getattr(op, name + grain): _derivative(axes, grain == "Coarse")
    for name, axes in _AXES.items()
    for grain in ("", "Fine", "Coarse")
}
BUILDERS: dict[int, Builder] = {
    **DERIVATIVES,
    op.DemoteToHelperInvocation: _demote,
    op.IsHelperInvocationEXT: lambda program, instruction: stateful(instruction, helpers_of, []),
    # Each pixel is covered once, so there is nothing to wait for.
    **dict.fromkeys((op.BeginInvocationInterlockEXT, op.EndInvocationInterlockEXT), ignore),
}
