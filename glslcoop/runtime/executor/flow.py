"""What the executor needs to know of a function's blocks before it runs them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from glslcoop.runtime.executor.access import CHAINS
from glslcoop.runtime.executor.machine import ANYTHING
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction, Module

Bodies = dict[int, list[Instruction]]  # by label
DECISIONS = (op.BranchConditional, op.Switch)
_TARGETS = {op.Branch: slice(1), op.BranchConditional: slice(1, 3), op.Switch: slice(1, None, 2)}


def blocks_of(function: list[Instruction]) -> Bodies:
    """In an order where each construct comes before its merge block."""
    bodies: Bodies = {}
    body: list[Instruction] = []
    for instruction in function:
        if instruction.opcode == op.Label:
            body = bodies[instruction.result] = []
        elif instruction.opcode not in (op.Line, op.NoLine, op.FunctionEnd):
            body.append(instruction)
    return _in_structured_order(bodies)


def targets_of(terminator: Instruction) -> list[int]:
    return terminator.values[_TARGETS.get(terminator.opcode, slice(0))]


def _in_structured_order(bodies: Bodies) -> Bodies:
    """Reverse post-order, with a header's merge block and continue target visited first so that they come last."""

    def successors(label: int) -> Iterator[int]:
        for instruction in bodies[label][-2:-1]:
            if instruction.opcode in (op.SelectionMerge, op.LoopMerge):
                yield from instruction.values[: 2 if instruction.opcode == op.LoopMerge else 1]
        yield from reversed(targets_of(bodies[label][-1]))

    entry = next(iter(bodies))
    seen, finished, stack = {entry}, [], [(entry, successors(entry))]
    while stack:
        label, remaining = stack[-1]
        successor = next((candidate for candidate in remaining if candidate not in seen), None)
        if successor is None:
            finished.append(label)
            stack.pop()
        else:
            seen.add(successor)
            stack.append((successor, successors(successor)))
    return {label: bodies[label] for label in reversed(finished)}


def reachable(bodies: Bodies, constants: Mapping[int, object]) -> set[int]:
    """The labels of the blocks that can run, now that the specialization constants are known."""
    found = {next(iter(bodies))}
    for label, body in bodies.items():
        if label not in found:
            continue
        last, targets = body[-1], targets_of(body[-1])
        selector = constants.get(last.operands[0].value) if len(targets) > 1 else None
        if isinstance(selector, int) and last.opcode == op.BranchConditional:
            targets = [targets[0 if selector else 1]]
        elif isinstance(selector, int) and selector < 1 << 7:  # the same in every width and sign
            targets = [dict(zip(last.values[2::2], targets[1:], strict=True)).get(selector, targets[0])]
        found.update(targets)
    return found


def loops_of(bodies: Bodies) -> list[range]:
    """The positions of each loop's blocks, outer loops first."""
    positions = {label: position for position, label in enumerate(bodies)}
    return [
        range(position, positions[each.operands[0].value])
        for position, body in enumerate(bodies.values())
        for each in body[-2:]
        if each.opcode == op.LoopMerge
    ]


def escaping_values(bodies: Bodies) -> set[int]:
    """The values that are made in a loop and used after it: later iterations must spare the lanes that have left."""
    positions, blocks = {label: position for position, label in enumerate(bodies)}, list(bodies.values())
    ends = {position: loop.stop for loop in loops_of(bodies) for position in loop}  # of the innermost loop
    loop_end = {each.result: end for position, end in ends.items() for each in blocks[position]}
    escaping: set[int] = set()
    for position, body in enumerate(blocks if ends else ()):
        for instruction in body:
            ids = [operand.value for operand in instruction.operands if operand.kind == "IdRef"]
            if instruction.opcode == op.Phi:
                uses = zip(ids[::2], ids[1::2], strict=True)
                escaping.update(id for id, label in uses if positions.get(label, 0) >= loop_end.get(id, len(blocks)))
            else:
                escaping.update(id for id in ids if id in loop_end and position >= loop_end[id])
    return escaping


def variable_bits(bodies: Bodies) -> dict[int, int]:
    """A bit of `Frame.spared` for each local variable."""
    variables = [each.result for each in next(iter(bodies.values())) if each.opcode == op.Variable]
    return {variable: ANYTHING << number for number, variable in enumerate(variables, 1)}


def live_variables(module: Module, bodies: Bodies, bits: dict[int, int]) -> dict[int, int]:
    """For each block, the bits of the variables whose values may be read after its start."""
    pointers = dict(bits)
    reads, overwrites = dict.fromkeys(bodies, 0), dict.fromkeys(bodies, 0)
    for label, body in bodies.items():
        for instruction in body:
            opcode, operands = instruction.opcode, instruction.operands
            if opcode in CHAINS or opcode == op.CopyObject:
                pointers[instruction.result] = pointers.get(operands[0].value, 0)
            elif opcode == op.Store:
                overwrites[label] |= bits.get(operands[0].value, 0)
            elif opcode != op.ExtInst or not module.extended_set(instruction).startswith("NonSemantic."):
                for operand in operands:
                    if operand.kind == "IdRef" and operand.value in pointers:
                        reads[label] |= pointers[operand.value] & ~overwrites[label]
    edges = [(label, target) for label, body in reversed(bodies.items()) for target in targets_of(body[-1])]
    live, changed = reads, True
    while changed:
        changed = False
        for label, target in edges:
            if more := live[target] & ~overwrites[label] & ~live[label]:
                live[label] |= more
                changed = True
    return live
