"""Joins the steps of a block that runs often into one Python function, which saves a call and some tests for each.

The function is written for the kinds of value that the registers held when the block last ran. It uses the very
operations that the steps do, calls the steps that are not simple, and sets every register as they would. So at a value
of another kind, it can leave the rest of the block to the steps. For `x = a[i + 1] * y`, it says:

    registers[7] = v7 = registers[3].part.value   # step 0 loads `i`
    if type(v7) is not k0: return 0               # k0 is `int`; the steps take over from step 0
    registers[8] = v8 = v7 + (1)
    if not (0 <= v8 <= 4294967295): return 1      # step 1 knows what to do if it wraps
    number = 2; k1(machine)                       # the access chain's own step; `number` is for a fault's line
    ...

The source consists of this file's strings and of integers. Every other object is passed in under a name like `k0`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from glslcoop.runtime.executor.access import CHAINS, is_per_invocation
from glslcoop.runtime.executor.exact import Plan
from glslcoop.runtime.executor.faults import Fault
from glslcoop.runtime.executor.indices import COMPACT, as_array
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.steps import Pure
from glslcoop.runtime.executor.watching import Marked
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

Joined = Callable[[Machine], int | None]  # gives the number of the step that must come next, unless it has done all
_SYMBOLS: dict[Callable[[int, int], int], str] = {operator.add: "+", operator.sub: "-", operator.mul: "*"}
_SOURCE = """def joined(machine):
    registers = machine.registers
    try:
{}
    except Fault as fault:
        fault.trace.append(origins[number])
        raise
"""


def joined(program: Program, steps: list[Step], origins: list[Instruction], registers: dict[int, Any]) -> Joined:
    writer = _Writer(program, registers)
    for step, instruction in zip(steps, origins, strict=True):
        if not writer.inline(step, instruction):
            writer.call(step)
        writer.number += 1
    names = {**writer.names, "Fault": Fault, "origins": origins}
    exec(_SOURCE.format("\n".join(f"        {line}" for line in writer.lines)), names)
    function: Joined = names.pop("joined")
    return function


class _Writer:
    def __init__(self, program: Program, registers: dict[int, Any]) -> None:
        self.program = program
        self.seen = registers
        self.lines: list[str] = []
        self.names: dict[str, Any] = {}
        self.known: set[int] = set()  # the ids that have a Python variable, of the kind that was seen
        self.number = 0  # of the step

    def name(self, thing: object) -> str:
        name = f"k{len(self.names)}"
        self.names[name] = thing
        return name

    def require(self, condition: str) -> None:
        """Unless it holds, the current step runs as usual, and so do those after it."""
        self.lines.append(f"if not ({condition}): return {self.number}")

    def operand(self, id: int) -> str:
        seen = self.seen[id]
        if self.program.is_defined_constant(id):
            return f"({seen})" if type(seen) is int else self.name(seen)
        if id not in self.known:
            self.lines.append(f"v{id} = registers[{id}]")
            self.require_kind(id)
        return f"v{id}"

    def require_kind(self, id: int) -> None:
        self.known.add(id)
        self.lines.append(f"if type(v{id}) is not {self.name(type(self.seen[id]))}: return {self.number}")

    def assign(self, id: int, expression: str) -> None:
        self.known.add(id)
        self.lines.append(f"registers[{id}] = v{id} = {expression}")

    def call(self, step: Step, prefix: str = "") -> None:
        self.lines.append(f"{prefix}number = {self.number}; {self.name(step)}(machine)")

    def inline(self, step: Step, instruction: Instruction) -> bool:
        """False if the step must be called."""
        ways, opcode, operands = self.program.ways.get(step), instruction.opcode, instruction.values
        if ways is None or type(self.seen.get(instruction.result)) is Marked:
            return False
        if opcode in (op.Load, op.Store, *CHAINS):
            is_plain = ways.has_shortcut and is_per_invocation(self.program, operands[0])
            return is_plain and self._on_variable(step, instruction)
        if ways.plan and self._on_integers(ways.plan, instruction.result, *ways.plan_operands):
            return True
        has_data = any(type(self.seen.get(each.value)) is ndarray for each in instruction.operands if each.is_id)
        if has_data and type(self.seen.get(instruction.result)) is ndarray and ways.bypassing:
            return self._on_arrays(ways.bypassing, instruction.result)
        return False

    def _on_variable(self, step: Step, instruction: Instruction) -> bool:
        """A load, a store or a chain with uniform indices, as their shortcuts do them."""
        (pointer, *operands), result = instruction.values, instruction.result
        place = f"v{pointer}" if pointer in self.known else f"registers[{pointer}]"
        is_local_scalar = pointer in self.program.variable_bits and not self.program.pointee(pointer).parts
        if instruction.opcode == op.Load:
            self.assign(result, f"{place}.part.value")
            if not is_local_scalar:
                self.lines.append(f"if v{result} is None: registers[{result}] = v{result} = {place}.read(machine)")
            self.require_kind(result)
        elif instruction.opcode == op.Store:
            if not is_local_scalar:
                return False
            self.call(step, "if machine.frame.spared: ")
            self.lines.append(f"else: {place}.part.value = registers[{operands[0]}]")
        else:
            if any(type(self.seen[id]) is not int for id in operands):
                return False
            path = "".join(f".inner[{self.operand(id)}]" for id in operands)
            self.lines.append(f"try: registers[{result}] = v{result} = {place}{path}")
            self.call(step, "except KeyError: ")
            self.lines[-1] += f"; v{result} = registers[{result}]"
            self.known.add(result)
        return True

    def _on_integers(self, plan: Plan, result: int, first: int, second: int) -> bool:
        """Of two uniform numbers, or the sum of an `Index` and one."""
        kinds = tuple(type(self.seen[id]) for id in (first, second, result))
        (low, high), on_numbers = plan.result, plan.rule.on_numbers
        if plan.is_sum and kinds == (tuple, int, tuple):
            table, offset = self.seen[result]
            if not low <= offset <= high - table.span:
                return False
            a, b = self.operand(first), self.operand(second)
            self.assign(result, f"{a}[0], {a}[1] + {b}")
            self.require(f"{low} <= v{result}[1] <= {high} - {a}[0].span")
            return True
        if kinds != (int, int, int):
            return False
        a, b = self.operand(first), self.operand(second)
        if not plan.is_total:
            self.require(f"{plan.first[0]} <= {a} <= {plan.first[1]} and {plan.second[0]} <= {b} <= {plan.second[1]}")
        symbol = _SYMBOLS.get(on_numbers)
        self.assign(result, f"{a} {symbol} {b}" if symbol else f"+{self.name(on_numbers)}({a}, {b})")
        self.require(f"{low} <= v{result} <= {high}")
        return True

    def _on_arrays(self, pure: Pure, result: int) -> bool:
        """As `Pure.step` does."""
        if any(type(self.seen[id]) is not ndarray and type(self.seen[id]) not in COMPACT for id in pure.operands):
            return False
        arrays = [as_array(self.seen[id], self.program.dtypes[id]) for id in pure.operands]
        arguments = []
        for id, array in zip(pure.operands, arrays, strict=True):
            is_scalar = pure.takes_scalars and len(array) < max(map(len, arrays))
            if self.program.is_defined_constant(id):
                arguments.append(self.name(array.squeeze() if is_scalar else array))
                continue
            argument = self.operand(id)
            if array is not self.seen[id]:
                argument = f"{self.name(as_array)}({argument}, {self.name(array.dtype)})"
            arguments.append(f"{argument}.squeeze()" if is_scalar else argument)
        self.assign(result, f"{self.name(pure.operation)}({', '.join(arguments)})")
        return True
