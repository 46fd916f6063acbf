"""Functions and structured control flow.

Blocks are put in an order where each construct comes before its merge block, and the earliest block that has lanes
waiting always runs next. So lanes that went different ways meet again as soon as the structure lets them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from glslcoop.runtime.executor import flow
from glslcoop.runtime.executor.faults import INVALID, STEP_LIMIT, Fault, Unsupported
from glslcoop.runtime.executor.flow import Bodies, targets_of
from glslcoop.runtime.executor.fragments import KILLS, Terminated, kill
from glslcoop.runtime.executor.indices import Memo, as_array
from glslcoop.runtime.executor.joining import Joined, joined
from glslcoop.runtime.executor.machine import ANYTHING, Frame, Machine, Mask, Step, mask_of
from glslcoop.runtime.executor.numerics import Array, unsigned
from glslcoop.runtime.executor.steps import Builder, ignore
from glslcoop.runtime.executor.variables import Cell, Place
from glslcoop.runtime.executor.watching import Marked, moved
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

CALLBACK_LANES = 1 << 14
HOT_RUNS = 256  # joining a block's steps costs about what it saves in so many runs
MOST_MASKS = 16  # that wait for one block before they are united
DEAD_ENDS = {
    op.Unreachable: "reached code that is marked unreachable, such as a missing `return`",
    op.AbortKHR: "the kernel called `abortEXT`",
}
TERMINATORS = (op.Branch, op.BranchConditional, op.Switch, op.Return, op.ReturnValue, *KILLS, *DEAD_ENDS)


@dataclass(slots=True, eq=False)
class Edge:
    target: int  # a position in the order of blocks
    repeats: bool  # it leads back to a loop's header
    phis: list[int]
    sources: list[int]


@dataclass(slots=True, eq=False)
class BasicBlock:
    terminator: Instruction
    spared: int  # the bits of what lanes that wait for it may still read
    loop: Instruction | None = None  # its OpLoopMerge
    is_repeated: bool = False  # some edge leads back to it
    only_edge: Edge | None = None
    condition: int = 0  # the id that a two-way branch at its end tests
    returned: int = 0  # the id of the value that it returns
    if_marked: Step | None = None  # what to do about marks on what decides its branch
    steps: list[Step] = field(default_factory=list)
    origins: list[Instruction] = field(default_factory=list)  # one for each step
    edges: list[Edge] = field(default_factory=list)  # one for each label in the terminator
    joined: Joined | None = None
    runs: int = 0  # step by step
    next_join: int = field(default_factory=lambda: HOT_RUNS)

    def add(self, step: Step | None, origin: Instruction) -> None:
        if step is not None:
            self.steps.append(step)
            self.origins.append(origin)


_ENDING = ("terminator", "condition", "returned", "if_marked", "edges", "only_edge")  # how a block ends
_TERMINATED = BasicBlock(Instruction(op.Kill, "Kill", 0, 0, []), 0)  # where a block goes whose lanes are all gone


class Function:
    def __init__(self, program: Program, instructions: list[Instruction]) -> None:
        self.program = program
        self.step_limit = program.step_limit
        self.parameters = [each.result for each in instructions if each.opcode == op.FunctionParameter]
        self.bodies = bodies = flow.blocks_of(instructions)
        self.escaping = flow.escaping_values(bodies)
        bits = flow.variable_bits(bodies)
        program.variable_bits |= bits
        program.watcher.watch_function(program, bodies)
        positions = {label: position for position, label in enumerate(bodies)}
        live = flow.live_variables(program.declared.module, bodies, bits)
        reachable = flow.reachable(bodies, program.declared.constants)
        self.blocks = [
            self._build(program, label, bodies, positions, live[label])
            if label in reachable
            else BasicBlock(body[-1], 0)
            for label, body in bodies.items()
        ]
        for block in self.blocks:
            for edge in block.edges:
                self.blocks[edge.target].is_repeated |= edge.repeats
        self._merge_straight_runs()

    def _build(self, program: Program, label: int, bodies: Bodies, positions: dict[int, int], live: int) -> BasicBlock:
        *body, last = bodies[label]
        if last.opcode not in TERMINATORS:
            raise Unsupported(f"a block that ends in `Op{last.name}`")
        block = BasicBlock(last, live | ANYTHING)
        block.add(program.watcher.watch_block(program, label), last)
        is_followed = program.watcher.follows_steps()
        for instruction in body:
            if instruction.opcode == op.LoopMerge:
                block.loop = instruction
            step = program.build(instruction)
            if step is not None and instruction.result in self.escaping:
                step = _keeping_other_lanes(step, instruction.result)
            block.add(step, instruction)
            if is_followed:
                block.add(program.watcher.follow_step(program, instruction), last)
        program.prepare(last)
        if last.opcode in flow.DECISIONS:
            block.if_marked = program.watch_branch(last)
        block.add(program.watcher.follow_step(program, last), last)
        if last.opcode in KILLS:
            block.add(kill, last)
        if last.opcode == op.BranchConditional:
            block.condition = last.operands[0].value
        if last.opcode == op.ReturnValue:
            block.returned = last.operands[0].value
        for target in targets_of(last):
            phis = [instruction for instruction in bodies[target] if instruction.opcode == op.Phi]
            sources = [values[2 * values[1::2].index(label)] for values in (phi.values for phi in phis)]
            repeats = positions[target] <= positions[label]
            block.edges.append(Edge(positions[target], repeats, [phi.result for phi in phis], sources))
        block.only_edge = block.edges[0] if len(block.edges) == 1 else None
        return block

    def _merge_straight_runs(self) -> None:
        """A block takes over the next one if nothing else leads there."""
        entries = Counter(edge.target for block in self.blocks for edge in block.edges)
        for position in reversed(range(len(self.blocks) - 1)):
            block, following = self.blocks[position : position + 2]
            leads_there = [(edge.target, edge.phis) for edge in block.edges] == [(position + 1, [])]
            if leads_there and entries[position + 1] == 1:
                block.steps += following.steps
                block.origins += following.origins
                for name in _ENDING:
                    setattr(block, name, getattr(following, name))

    def call(self, machine: Machine, *arguments: Any) -> Any:
        """The arguments and the result are as registers hold them."""
        registers, blocks = machine.registers, self.blocks
        if arguments:
            registers.update(zip(self.parameters, arguments, strict=True))
        caller, entering = machine.frame, machine.mask
        frame = machine.frame = Frame(entering)
        waiting: dict[int, list[Mask]] = {}  # by position
        earliest = len(blocks)  # of those
        iterations: dict[int, int] = {}  # by the position of a loop's header
        block, result = blocks[0], None
        while True:
            try:
                first = block.joined(machine) if block.joined else 0
                if first is not None:
                    self._run_steps(machine, block, first)
            except Terminated:
                block = _TERMINATED
            edge = block.only_edge
            if edge is None and block.condition:
                condition = registers[block.condition]
                if type(condition) is int:
                    edge = block.edges[0 if condition else 1]
            taken: Sequence[tuple[Edge, Mask]] = ()
            if edge is None and not block.returned:
                taken = branch(machine, block)
                edge = taken[0][0] if len(taken) == 1 else None
            # The usual case: the lanes stay together, and no others come first.
            if edge is not None and edge.target < earliest:
                block = blocks[edge.target]
                if edge.repeats and iterations[edge.target] < self.step_limit:
                    iterations[edge.target] += 1
                elif edge.repeats or block.is_repeated:
                    self.count_iteration(iterations, edge.target, edge, machine.mask)
                if edge.phis:
                    self._set_phis(machine, edge, machine.mask, False)
                continue
            if block.returned:
                value = registers[block.returned]
                result = value if result is None else machine.values.blend(block.returned, machine.mask, value, result)
            if edge is not None:
                taken = [(edge, machine.mask)]
            for edge, lanes in taken:
                if blocks[edge.target].is_repeated:
                    self.count_iteration(iterations, edge.target, edge, lanes)
                if edge.phis:
                    self._set_phis(machine, edge, lanes, edge.target in waiting)
                _add_waiting(waiting.setdefault(edge.target, []), lanes, machine)
            if not waiting:
                break
            position = min(waiting)
            block = blocks[position]
            machine.mask = frame.running = _united(waiting.pop(position), entering, machine)
            earliest, frame.spared = min(waiting, default=len(blocks)), 0
            for position in waiting:
                frame.spared |= blocks[position].spared
        machine.mask, machine.frame = entering, caller
        return result

    def _run_steps(self, machine: Machine, block: BasicBlock, first: int) -> None:
        try:
            for step in block.steps[first:] if first else block.steps:
                step(machine)
        except Fault as fault:
            fault.trace.append(block.origins[block.steps.index(step)])
            raise
        block.runs += 1
        # They are joined anew, ever more seldom, if they keep meeting other kinds of value.
        if block.runs == block.next_join and block.steps:
            block.next_join *= 4
            block.joined = joined(self.program, block.steps, block.origins, machine.registers)

    def count_iteration(self, iterations: dict[Any, int], key: object, edge: Edge, lanes: Mask) -> None:
        count = iterations[key] = iterations.get(key, 0) + 1 if edge.repeats else 0
        if count > self.step_limit:
            header = self.blocks[edge.target]
            raise fault_at(STEP_LIMIT, lanes, header.loop or header.terminator, past_step_limit(self.step_limit))

    def _set_phis(self, machine: Machine, edge: Edge, lanes: Mask, others_have_come: bool) -> None:
        """All phis read before any is written, and they spare the lanes that still need the old values."""
        registers = machine.registers
        others_are_elsewhere = lanes is not machine.mask or machine.frame.spared
        for phi, value in zip(edge.phis, [registers[source] for source in edge.sources], strict=True):
            if others_have_come or (others_are_elsewhere and phi in self.escaping):
                value = machine.values.blend(phi, lanes, value, registers.get(phi))
            registers[phi] = value


def _add_waiting(masks: list[Mask], lanes: Mask, machine: Machine) -> None:
    masks.append(lanes)
    if len(masks) > MOST_MASKS:
        masks[:] = [_united(masks, machine.existing, machine)]


def _united(masks: list[Mask], entering: Mask, machine: Machine) -> Mask:
    """The masks have no lane in common, and none that `entering` lacks."""
    if sum([mask.count for mask in masks]) == entering.count:
        return entering
    united, *others = masks
    if not others:
        return united
    bits, lasting = reduce(np.logical_or, [mask.bits for mask in masks]), all(mask.lasting for mask in masks)
    return mask_of(bits, machine.memo, lasting) or united


def past_step_limit(limit: int) -> str:
    return f"a loop is past the step limit of {limit} iterations"


def fault_at(kind: str, mask: Mask, instruction: Instruction, message: str) -> Fault:
    fault = Fault(kind, mask.lanes[0], message)
    fault.trace.append(instruction)
    return fault


def branch(machine: Machine, block: BasicBlock) -> list[tuple[Edge, Mask]]:
    """Who takes which edge. An edge back to a loop's header comes last, as it changes what the others may read."""
    edges, mask, terminator = block.edges, machine.mask, block.terminator
    if terminator.opcode in DEAD_ENDS:
        raise fault_at(INVALID, mask, terminator, DEAD_ENDS[terminator.opcode])
    if len(edges) < 2:
        return [(edges[0], mask)] if edges else []
    selector = machine.registers[terminator.operands[0].value]
    if type(selector) is not int and not (type(selector) is tuple and selector[0].lasting):
        return _split(machine, block, lasting=False)
    key = block, selector, mask
    taken: list[tuple[Edge, Mask]] | None = machine.memo.get(key)
    return taken or machine.memo.keep(key, _split(machine, block, mask.lasting), 3 * mask.held_bytes, mask.lasting)


def _split(machine: Machine, block: BasicBlock, lasting: bool) -> list[tuple[Edge, Mask]]:
    edges, mask, operands = block.edges, machine.mask, block.terminator.operands
    selector = machine.values[operands[0].value]
    if type(selector) is Marked:
        if block.if_marked:
            block.if_marked(machine)
        selector = selector.value
    if block.condition:
        bits = selector if mask.full or len(selector) == 1 else selector & mask.bits
        count = int(np.count_nonzero(bits))
        if count in (0, mask.count) or len(bits) == 1:
            return [(edges[0 if count else 1], mask)]
        shares = [bits, bits ^ mask.bits]
        if not lasting:
            chosen = edges[0], Mask(bits, count, mask.width, lasting)
            others = edges[1], Mask(shares[1], mask.count - count, mask.width, lasting)
            return [others, chosen] if edges[0].repeats else [chosen, others]
    else:
        every_bit = (1 << (8 * selector.itemsize)) - 1
        cases = [unsigned(selector) == (literal.value & every_bit) for literal in operands[2::2]]
        shares = [each & mask.bits for each in (~np.logical_or.reduce(cases), *cases)]
    masks = [mask_of(bits, machine.memo, lasting) for bits in shares]
    taken = [(edge, lanes) for edge, lanes in zip(edges, masks, strict=True) if lanes]
    return [(taken[0][0], mask)] if len(taken) == 1 else sorted(taken, key=lambda pair: -pair[0].target)


def _keeping_other_lanes(step: Step, result: int) -> Step:
    def keep(machine: Machine) -> None:
        registers = machine.registers
        old = registers.get(result)
        step(machine)
        if machine.frame.spared:
            registers[result] = machine.values.blend(result, machine.mask, registers[result], old)

    return keep


def callback(program: Program, identifier: int) -> Callable[..., Any]:
    """A function as a matrix operation calls it: with the machine, the lane that owns each element, and arguments."""
    function, private = program.function(identifier), program.private_variables(identifier)

    def call(machine: Machine, owners: Array, *arguments: Any) -> Any:
        results = []
        for start in range(0, len(owners), CALLBACK_LANES):
            chunk = slice(start, start + CALLBACK_LANES)
            lanes = owners[chunk]
            memo = Memo((1, len(lanes)))
            mask = Mask(np.ones(len(lanes), bool), len(lanes), len(lanes))
            inner = Machine(machine.grid, machine.memory, machine.initial, memo, mask, machine.slots[lanes])
            inner.owners = lanes
            for variable in private:
                place = machine.registers[variable]
                value, cell = place.load(machine), Cell(place.cell.blank, inner.frame)
                cell.value = value if len(value) == 1 else value[lanes]
                inner.registers[variable] = Place(cell)
            try:
                result = function.call(inner, *[moved(partial(_part, chunk), value) for value in arguments])
            except Fault as fault:
                fault.lane = int(lanes[fault.lane])
                raise
            results.append(moved(partial(_for_all, len(lanes)), as_array(result, program.dtypes[identifier])))
            memo.clear()
        return moved(lambda *parts: np.concatenate(parts), *results)

    return call


def _part(chunk: slice, value: Array) -> Array:
    return value if len(value) == 1 else value[chunk]


def _for_all(lanes: int, value: Array) -> Array:
    return np.broadcast_to(value, (lanes, *value.shape[1:]))


def _call(program: Program, instruction: Instruction) -> Step:
    callee, *arguments = instruction.values
    call, result = program.function(callee).call, instruction.result

    def step(machine: Machine) -> None:
        registers = machine.registers
        registers[result] = call(machine, *[registers[argument] for argument in arguments])

    return step


BUILDERS: dict[int, Builder] = {
    op.FunctionCall: _call,
    **dict.fromkeys((op.Phi, op.LoopMerge, op.SelectionMerge, op.Nop, op.AssumeTrueKHR), ignore),
}
