"""Which values each value may be computed from, on any path and in any call.

A variable that is not in a buffer counts as one value, made from all that is ever stored in it. So does the result of
a function.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from glslcoop.runtime.executor.access import PER_INVOCATION
from glslcoop.runtime.executor.flow import DECISIONS
from glslcoop.runtime.executor.naming import root_of
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction, ids

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

_FOLLOWED_STORAGE = (*PER_INVOCATION, "Workgroup")


def _any(id: int) -> bool:
    return True


class Dependences:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.sources: dict[int, list[int]] = defaultdict(list)  # by id
        self.users: dict[int, list[int]] = defaultdict(list)
        for function, body in program.declared.functions.items():
            for instruction in body:
                self._add(function, instruction)

    def is_followed(self, pointer: int) -> bool:
        return self.program.declared.type_of(pointer).storage in _FOLLOWED_STORAGE

    def _link(self, source: int, user: int) -> None:
        self.sources[user].append(source)
        self.users[source].append(user)

    def _add(self, function: int, instruction: Instruction) -> None:
        program, opcode = self.program, instruction.opcode
        if opcode in (op.Load, op.Store):
            pointer = instruction.operands[0].value
            if not self.is_followed(pointer):
                return
            if opcode == op.Load:
                self._link(root_of(program, pointer).result, instruction.result)
            else:
                self._link(instruction.operands[1].value, root_of(program, pointer).result)
        elif opcode == op.ReturnValue:
            self._link(instruction.operands[0].value, function)
        elif opcode == op.FunctionCall:
            self._add_call(instruction)
        elif instruction.type:
            for id in ids(instruction):
                self._link(id, instruction.result)

    def _add_call(self, call: Instruction) -> None:
        program, (callee, *arguments) = self.program, call.values
        self._link(callee, call.result)
        parameters = [each.result for each in program.declared.functions[callee] if each.opcode == op.FunctionParameter]
        for argument, parameter in zip(arguments, parameters, strict=True):
            if self.is_followed(argument):  # a pointer, which the callee may store through
                variable = root_of(program, argument).result
                self._link(variable, parameter)
                self._link(parameter, variable)
            else:
                self._link(argument, parameter)

    def ancestors(self, values: Iterable[int], passes: Callable[[int], bool] = _any) -> set[int]:
        """The values, and those from which they are computed by way of results that pass a test."""
        found = set(values)
        pending = list(found)
        while pending:
            id = pending.pop()
            if passes(id):
                new = set(self.sources[id]) - found
                found |= new
                pending += new
        return found

    def deciding(self, code: Iterable[Instruction]) -> set[int]:
        """The values from which the condition of some branch in `code` is computed."""
        return self.ancestors(each.values[0] for each in code if each.opcode in DECISIONS)

    def descendants(self, values: Iterable[int], passes: Callable[[int], bool] = _any) -> set[int]:
        """The converse of `ancestors`."""
        found = set(values)
        pending = list(found)
        while pending:
            new = {id for id in self.users[pending.pop()] if id not in found and passes(id)}
            found |= new
            pending += new
        return found
