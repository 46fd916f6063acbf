"""Comparisons that spell out a `min` or a `max`, as `x > 0 ? x : 0` and `if (x > best) best = x` do."""

from __future__ import annotations

from glslcoop.runtime.executor.flow import Bodies
from glslcoop.runtime.executor.naming import root_of
from glslcoop.runtime.executor.program import Program
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

COMPARISONS = (op.FOrdLessThan, op.FOrdGreaterThan, op.FOrdLessThanEqual, op.FOrdGreaterThanEqual)


def dropped_by(program: Program, bodies: Bodies, comparison: Instruction) -> list[int]:
    """The operands that it chooses if it holds, and else replaces by the other one: as it does a NaN."""
    dropped = []
    for label, body in bodies.items():
        for user in body:
            if user.opcode in (op.Select, op.BranchConditional) and user.values[0] == comparison.result:
                if_true, if_false = _choices(program, bodies, label, user)
                for one, other in comparison.values, comparison.values[::-1]:
                    if _holder(program, one) in if_true and _holder(program, other) in if_false:
                        dropped.append(one)
    return dropped


def _holder(program: Program, id: int) -> int:
    """The variable that a value is loaded from, or else the value."""
    definition = program.definitions[id]
    return root_of(program, definition.values[0]).result if definition.opcode == op.Load else id


def _choices(program: Program, bodies: Bodies, header: int, user: Instruction) -> list[set[int]]:
    """The holders of what it gives if its condition is true, and of what it gives or keeps if that is false."""
    if user.opcode == op.Select:
        return [{_holder(program, id)} for id in user.values[1:]]
    merges = [each.values[0] for each in bodies[header] if each.opcode == op.SelectionMerge]
    phis = [each.values for merge in merges for each in bodies[merge] if each.opcode == op.Phi]
    choices, overwritten = [], set[int]()
    for arm in user.values[1:3]:
        body, last = ([], header) if arm in merges else (bodies[arm], arm)
        stores = [each.values for each in body if each.opcode == op.Store]
        given = [value for phi in phis for value, block in zip(phi[::2], phi[1::2], strict=True) if block == last]
        choices.append({_holder(program, id) for id in [*given, *(store[1] for store in stores)]} | overwritten)
        overwritten = {root_of(program, store[0]).result for store in stores}
    return choices
