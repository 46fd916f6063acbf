"""Which source line each instruction that does something belongs to."""

from __future__ import annotations

from glslcoop.spec import op
from glslcoop.spirv.locations import Location, Locations
from glslcoop.spirv.reader import Instruction, Module

NOWHERE = Location("", 0, 0, "")
_STRUCTURE = frozenset(
    [
        *(op.Function, op.FunctionParameter, op.FunctionEnd, op.Label, op.Variable, op.Phi),
        *(op.LoopMerge, op.SelectionMerge, op.Line, op.NoLine, op.Unreachable),
    ]
)
_JUMPS = (op.Branch, op.Return)


class Lines:
    def __init__(self, module: Module) -> None:
        self.locations = locations = Locations(module)
        self._of: dict[int, Location] = {}  # by identity
        in_function, last = False, NOWHERE
        for instruction in module.instructions:
            opcode = instruction.opcode
            in_function |= opcode == op.Function
            if not in_function or opcode in _STRUCTURE or _is_debug_information(module, instruction):
                continue
            location = locations.of(instruction) or NOWHERE
            # A jump is a statement only if it has a line of its own. Otherwise it just ends a block.
            is_new_line = (location.file, location.line) != (last.file, last.line)
            if opcode not in _JUMPS or (is_new_line and _is_jump(location.text)):
                self._of[id(instruction)] = last = location

    def of(self, instruction: Instruction) -> Location | None:
        """None for what is no part of a statement; `NOWHERE` if the module does not tell."""
        return self._of.get(id(instruction))


def _is_debug_information(module: Module, instruction: Instruction) -> bool:
    if instruction.opcode not in (op.ExtInst, op.ExtInstWithForwardRefsKHR):
        return False
    name = module.extended_set(instruction)
    return name.startswith("NonSemantic.") and name != "NonSemantic.DebugPrintf"


def _is_jump(text: str) -> bool:
    return text.lstrip().startswith(("break", "continue", "return"))
