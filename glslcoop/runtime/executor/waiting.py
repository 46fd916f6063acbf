"""Running a kernel in which invocations may wait for each other: spin locks, chained scans, turnstiles.

In lockstep, a loop that polls a flag would never let the lanes run that set it. So a kernel with such a loop runs here.
Lanes whose poll shows nothing new are parked, and their subgroups with them, since a GPU promises no more. The others
go on until they end, are parked too, or need the rest of their workgroup. Then all are woken for another round.

Lanes can thus be anywhere, in any call. Each path of calls has its own registers, and every result spares the lanes
that did not compute it.

A loop may also wait for a plain load, which is a race. That shows only when it is past the step limit; the run then
begins again with that load as a poll, so that the race finder can name the other access.
"""

from __future__ import annotations

import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from glslcoop.runtime.executor import flow
from glslcoop.runtime.executor.access import CHAINS, is_per_invocation
from glslcoop.runtime.executor.control import Edge, Function, branch, fault_at, past_step_limit
from glslcoop.runtime.executor.faults import DEADLOCK, STEP_LIMIT, Fault
from glslcoop.runtime.executor.forms import scope_of
from glslcoop.runtime.executor.machine import Frame, Machine, Mask, Step, Values, mask_of, with_fellows
from glslcoop.runtime.executor.naming import element_name, root_of
from glslcoop.runtime.executor.rounds import Round, fingerprint
from glslcoop.runtime.executor.subgroups import WORKGROUP
from glslcoop.runtime.executor.teams import ELEMENT_WISE
from glslcoop.runtime.executor.watching import bare
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

PATIENCE = 64  # iterations after which a loop lets the others run, whatever it reads
TRACED_ROUNDS = 4  # in a row, of each `TRACE_PERIOD` without news
TRACE_PERIOD = 1024
QUIET_ROUNDS = 16  # without news, after which the workgroups that have not started are given their chance
_SHARED_STORAGE = ("StorageBuffer", "Uniform", "PhysicalStorageBuffer", "Workgroup")

# For each open call from the outermost on, a block's position and a step's index. The least is the earliest.
Point = tuple[int, ...]


class Stalled(Exception):
    """The batch may be waiting for workgroups that have not started."""


class Polls:
    """The reads of a program that may see another invocation's write without a barrier, and the loops around them."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.reads: set[int] = set()  # their results
        self.loops: set[tuple[Function, int]] = set()  # with the position of the header
        self.plain: set[int] = set()  # those among them that were adopted
        polling: set[int] = set()  # functions
        for id, function in program.built_functions():
            found = [
                position
                for position, body in enumerate(function.bodies.values())
                for each in body
                if self._note(each) or (each.opcode == op.FunctionCall and each.operands[0].value in polling)
            ]
            if found:
                polling.add(id)
                loops = [loop for loop in flow.loops_of(function.bodies) if any(each in loop for each in found)]
                self.loops.update((function, loop.start) for loop in loops if self._may_wait(function, loop))

    def _may_wait(self, function: Function, loop: range) -> bool:
        """Not if nothing that it reads can change its course, as in a sum of a fixed number of coherent values."""
        program, bodies = self.program, list(function.bodies.values())
        deciding: list[int] = []
        for each in (each for position in loop for each in bodies[position]):
            if each.opcode == op.FunctionCall:
                return True
            if each.opcode in flow.DECISIONS or (each.opcode in CHAINS and is_per_invocation(program, each.result)):
                deciding += each.values[1:] if each.opcode in CHAINS else each.values[:1]
        causes = (program.definitions[id] for id in program.dependences.ancestors(deciding))
        return any(
            program.declared.type_of(each.values[0]).storage in _SHARED_STORAGE
            if each.opcode == op.Load
            else each.name.startswith(("Atomic", "Image", "Cooperative"))
            for each in causes
        )

    def adopt(self, merge: Instruction) -> bool:
        """For the `OpLoopMerge` of a loop that is past the step limit: whether that has turned out to poll."""
        for _, function in self.program.built_functions():
            bodies = list(function.bodies.values())
            for loop in flow.loops_of(function.bodies):
                if (function, loop.start) not in self.loops and any(each is merge for each in bodies[loop.start]):
                    loads = self._awaited_in([each for position in loop for each in bodies[position]])
                    self.reads |= loads
                    self.plain |= loads
                    self.loops.update([(function, loop.start)] if loads else [])
                    return bool(loads)
        return False

    def _awaited_in(self, loop: list[Instruction]) -> set[int]:
        """The loads from memory that decide its branches, unless it gets on by itself."""
        program, dependences = self.program, self.program.dependences
        deciding = dependences.deciding(loop)
        for each in loop:
            if each.opcode == op.Store and not dependences.is_followed(each.values[0]):
                return set()
            if each.opcode in (op.Store, op.Phi):
                carried = each.result or root_of(program, each.values[0]).result
                if carried in deciding and carried in dependences.ancestors(dependences.sources[carried]):
                    return set()
        loads = (program.definitions[id] for id in deciding if program.definitions[id].opcode == op.Load)
        return {each.result for each in loads if program.declared.type_of(each.values[0]).storage in _SHARED_STORAGE}

    @cached_property
    def deciding(self) -> set[int]:
        return self.program.dependences.deciding(self.program.declared.code)

    @cached_property
    def collectives(self) -> set[int]:
        """The identities of the instructions that a whole workgroup must reach together."""
        return {id(each) for each in self.program.declared.code if self._is_collective(each)}

    def _is_collective(self, instruction: Instruction) -> bool:
        program, opcode = self.program, instruction.opcode
        if opcode in (op.ControlBarrier, op.ControlBarrierWaitEXT):
            return program.integer(instruction.operands[0].value) <= WORKGROUP
        if instruction.name.startswith("CooperativeMatrixStore"):
            type = program.declared.type_of(instruction.operands[1].value)
        elif instruction.name.startswith("CooperativeMatrix") or opcode in ELEMENT_WISE:
            type = program.declared.types[instruction.type]
        else:
            return False
        return type.kind.startswith("coopmat") and scope_of(type, program.grid).name == "workgroup"

    def _note(self, instruction: Instruction) -> bool:
        if instruction.opcode == op.Load:
            polls = self._is_volatile(instruction)
        else:
            polls = instruction.name.startswith("Atomic") and instruction.result in self.program.used
        if polls:
            self.reads.add(instruction.result)
        return polls

    def _is_volatile(self, load: Instruction) -> bool:
        """Or, in a buffer, coherent."""
        declared, pointer = self.program.declared, load.operands[0].value
        storage = declared.type_of(pointer).storage
        if storage not in _SHARED_STORAGE:
            return False
        marks = {"Volatile"} if storage == "Workgroup" else {"Volatile", "Coherent", "MakePointerVisible"}
        root = root_of(self.program, pointer).result
        block = declared.type_of(root).inner.innermost
        stated = {bit.name for mask in load.operands[1:2] for bit in mask.bits}
        targets: list[int | tuple[int, int]] = [root, *((block.id, index) for index in range(len(block.fields)))]
        for target in targets:
            stated.update(declared.decorations.get(target, ()))
        return not marks.isdisjoint(stated)


class Scheduler:
    """Runs one batch. If `more_may_start`, it raises `Stalled` rather than wait for long."""

    def __init__(self, program: Program, polls: Polls, entry: Function, machine: Machine, more_may_start: bool) -> None:
        self.program = program
        self.polls = polls
        self.root = machine
        self.more_may_start = more_may_start
        self.calls: dict[Point, tuple[Function, Machine]] = {(): self._open(entry)}  # by the point of the call
        self.waiting: dict[Point, Mask] = {(0, 0): machine.existing}
        self.iterations: dict[Point, int] = {}
        self.parked = np.zeros(machine.size, bool)
        self.seen: set[int] = set()  # what the polls have read, hashed
        self.seen_at: dict[Point, int] = {}  # how much that was when each loop last went round
        self.last_poll: tuple[Point, Instruction, Mask] | None = None
        self.rounds = self.quiet_rounds = self.seen_at_waking = 0
        self.decisive = 0  # how many of `seen` may decide a branch
        self.idle_rounds = self.decisive_at_waking = 0  # like `quiet_rounds`, for those
        self.round: Round | None = None  # if it is traced
        self.last_round: Round | None = None

    def _open(self, function: Function) -> tuple[Function, Machine]:
        machine = copy.copy(self.root)
        machine.registers = self.root.registers.copy()
        machine.values = Values(machine.registers, self.root.values.dtypes)
        machine.frame = Frame(machine.existing)
        return function, machine

    def run(self) -> None:
        while self.waiting:
            if chosen := self._next():
                point, mask = chosen
            elif self.parked.any():
                self._wake()
                continue
            else:  # some invocations will never come, which the step reports
                point = min(self.waiting)
                mask = self.waiting[point]
            if rest := mask_of(self.waiting.pop(point).bits & ~mask.bits, self.root.memo):
                self.waiting[point] = rest
            try:
                self._advance(point, mask)
            except Fault as fault:
                if fault.kind == STEP_LIMIT and self.idle_rounds and self.last_poll:
                    fault.args = (f"{fault}, while it waits for {self._awaited()}",)
                fault.trace += self._callers(point)
                raise

    def _next(self) -> tuple[Point, Mask] | None:
        """The earliest lanes that may go on."""
        grid = self.root.grid
        held = with_fellows(self.parked, grid.subgroup.lanes)
        for point in sorted(self.waiting):
            here = self.waiting[point].bits
            free = here & ~held
            if id(self._instruction_at(point)) in self.polls.collectives:
                alive = np.logical_or.reduce([each.bits for each in self.waiting.values()])
                free &= ~with_fellows(alive & ~free, grid.workgroup.lanes)
            if mask := mask_of(free, self.root.memo):
                return point, self.root.existing if mask.count == self.root.existing.count else mask
            held |= with_fellows(here, grid.subgroup.lanes)
        return None

    def _instruction_at(self, point: Point) -> Instruction:
        block = self.calls[point[:-2]][0].blocks[point[-2]]
        return block.origins[point[-1]] if point[-1] < len(block.origins) else block.terminator

    def _callers(self, point: Point) -> list[Instruction]:
        return [self._instruction_at(point[:end]) for end in range(len(point) - 2, 0, -2)]

    def _advance(self, point: Point, mask: Mask) -> None:
        """To the end of the block, a call, or a step that needs the workgroup."""
        call, position, first = point[:-2], point[-2], point[-1]
        function, machine = self.calls[call]
        block, machine.mask = function.blocks[position], mask
        if self.round:
            self.round.add(machine, block.terminator)
        for index in range(first, len(block.steps)):
            here, instruction = (*call, position, index), block.origins[index]
            if index > first and (here in self.waiting or id(instruction) in self.polls.collectives):
                self._arrive(here, mask)
                return
            if instruction.opcode == op.FunctionCall:
                self._enter(here, machine, instruction)
                return
            try:
                self._step(here, machine, instruction, block.steps[index])
            except Fault as fault:
                fault.trace.append(instruction)
                raise
        for edge, lanes in branch(machine, block):
            self._follow(call, edge, lanes)
        if call and not block.edges:
            if block.returned:
                value = machine.registers[block.returned]
                _assign(self.calls[call[:-2]][1], self._instruction_at(call).result, mask, value)
            self._arrive((*call[:-1], call[-1] + 1), mask)

    def _step(self, point: Point, machine: Machine, instruction: Instruction, step: Step) -> None:
        result, mask, registers = instruction.result, machine.mask, machine.registers
        old = registers.get(result)
        if instruction.opcode == op.Variable and old is not None and mask is not machine.existing:
            for initializer in instruction.operands[1:]:  # other lanes may be using the cell
                old.store(machine, bare(registers[initializer.value]))
            return
        if self.round:
            self.round.add(machine, instruction)
        step(machine)
        if not result or result not in registers:
            return
        new, registers[result] = registers[result], old
        _assign(machine, result, mask, new)
        if result in self.polls.reads:
            known = len(self.seen)
            self.seen.add(hash((point, fingerprint(machine, result))))
            if result in self.polls.deciding:
                self.decisive += len(self.seen) - known
            if result in self.polls.deciding or self.last_poll is None:
                self.last_poll = point, instruction, mask
        if self.round:
            self.round.add_value(machine, result)

    def _enter(self, point: Point, caller: Machine, instruction: Instruction) -> None:
        callee, *arguments = instruction.values
        if point not in self.calls:
            self.calls[point] = self._open(self.program.function(callee))
        function, machine = self.calls[point]
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            _assign(machine, parameter, caller.mask, caller.registers[argument])
        self._arrive((*point, 0, 0), caller.mask)

    def _follow(self, call: Point, edge: Edge, lanes: Mask) -> None:
        function, machine = self.calls[call]
        target = (*call, edge.target, 0)
        function.count_iteration(self.iterations, target, edge, lanes)
        for phi, value in zip(edge.phis, [machine.registers[source] for source in edge.sources], strict=True):
            _assign(machine, phi, lanes, value)
            if self.round:
                self.round.add_value(machine, phi)
        if edge.repeats and (function, edge.target) in self.polls.loops:
            if self.seen_at.get(target) == len(self.seen) or self.iterations[target] % PATIENCE == 0:
                self.parked |= lanes.bits
            self.seen_at[target] = len(self.seen)
        self._arrive(target, lanes)

    def _arrive(self, point: Point, lanes: Mask) -> None:
        earlier = self.waiting.get(point)
        self.waiting[point] = lanes if earlier is None else mask_of(earlier.bits | lanes.bits, self.root.memo) or lanes

    def _wake(self) -> None:
        self.quiet_rounds = self.quiet_rounds + 1 if len(self.seen) == self.seen_at_waking else 0
        self.idle_rounds = self.idle_rounds + 1 if self.decisive == self.decisive_at_waking else 0
        repeated = self.round and self.last_round and self.round.repeats(self.last_round)
        if self.more_may_start and (repeated or self.quiet_rounds > QUIET_ROUNDS):
            raise Stalled
        if repeated:
            raise self._deadlock()
        self.seen_at_waking, self.decisive_at_waking, self.last_round = len(self.seen), self.decisive, self.round
        self.rounds += 1
        self.round = Round(self.program) if 0 < self.idle_rounds % TRACE_PERIOD <= TRACED_ROUNDS else None
        self.parked[:] = False

    def _deadlock(self) -> Fault:
        if self.last_poll is None:
            point = min(point for point, mask in self.waiting.items() if (mask.bits & self.parked).any())
            return fault_at(DEADLOCK, self.waiting[point], self._instruction_at(point), "deadlock: a loop never ends")
        point, poll, mask = self.last_poll
        grid, lane = self.root.grid, int(mask.lanes[0])
        if poll.result in self.polls.plain:  # it need not be meant to wait
            problem = f"{past_step_limit(self.program.step_limit)}, while it waits for {self._awaited()}"
            return fault_at(STEP_LIMIT, mask, poll, problem)
        problem = f"deadlock: this loop waits for {self._awaited()}, but nothing that can still run changes it"
        others = np.logical_or.reduce([each.bits for each in self.waiting.values()]) & ~self.parked
        if in_subgroup := others.reshape(-1, grid.subgroup.lanes)[lane // grid.subgroup.lanes].sum():
            problem += f"; {in_subgroup} of its subgroup's invocations cannot go on until it leaves the loop"
        elif in_workgroup := others.reshape(-1, grid.workgroup.lanes)[lane // grid.workgroup.lanes].sum():
            problem += f"; {in_workgroup} of its workgroup's invocations wait for it at a barrier"
        if (resident := self.root.memo.shape[0]) < grid.count:
            problem += f"; only {resident:,} of the {grid.count:,} workgroups can run at once"
        fault = fault_at(DEADLOCK, mask, poll, problem)
        fault.trace += self._callers(point)
        fault.count = int(self.parked.sum())
        return fault

    def _awaited(self) -> str:
        assert self.last_poll is not None
        point, poll, mask = self.last_poll
        machine = self.calls[point[:-2]][1]
        address, value = (mask.select(bare(machine.values[id]))[0] for id in (poll.operands[0].value, poll.result))
        return f"{element_name(self.program, *machine.memory.region_at(address))} to change from {value}"


def _assign(machine: Machine, id: int, lanes: Mask, value: Any) -> None:
    old = machine.registers.get(id) if lanes.count < machine.existing.count else None
    machine.registers[id] = machine.values.blend(id, lanes, value, old)
