"""A module made ready to run: each instruction that the entry point can reach becomes a step, or is refused."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from glslcoop.runtime.executor import (
    access,
    arithmetic,
    atomics,
    composites,
    control,
    conversions,
    extended,
    fragments,
    matrices,
    subgroups,
    tensors,
    transfers,
    vectors,
)
from glslcoop.runtime.executor.access import PER_INVOCATION, Placed
from glslcoop.runtime.executor.control import Function
from glslcoop.runtime.executor.dependences import Dependences
from glslcoop.runtime.executor.faults import Unsupported
from glslcoop.runtime.executor.forms import Form, Forms, MatrixForm, matrix_length
from glslcoop.runtime.executor.grid import Grid
from glslcoop.runtime.executor.images import instructions as images
from glslcoop.runtime.executor.machine import Step, Values
from glslcoop.runtime.executor.numerics import DType
from glslcoop.runtime.executor.printing import PRINTF, build_printf
from glslcoop.runtime.executor.shortcuts import shortcut
from glslcoop.runtime.executor.steps import Builder, ignore
from glslcoop.runtime.executor.watching import Choices, Watcher
from glslcoop.runtime.executor.ways import Ways, nothing
from glslcoop.runtime.launch import Launch
from glslcoop.spec import grammar, op
from glslcoop.spirv.declarations import Declarations, ids
from glslcoop.spirv.reader import Instruction, SpirvError

FAMILIES = (
    access,
    arithmetic,
    atomics,
    composites,
    control,
    conversions,
    fragments,
    images,
    matrices,
    subgroups,
    tensors,
    transfers,
    vectors,
)
BUILDERS: dict[int, Builder] = {opcode: builder for family in FAMILIES for opcode, builder in family.BUILDERS.items()}
UNSUPPORTED_MODES = ("RoundingModeRTZ", "DenormFlushToZero")


class _DTypes(dict[int, DType]):
    """By id, found on first use."""

    def __init__(self, program: Program) -> None:
        self.form_of = program.form_of

    def __missing__(self, id: int) -> DType:
        dtype = self[id] = self.form_of(id).dtype
        return dtype


def _declarations(launch: Launch, grid: Grid) -> Declarations:
    """The launch's own will do unless a constant depends on the length of a matrix."""
    operations = {each.operands[0].value for each in launch.module.having(op.SpecConstantOp)}
    if operations.isdisjoint((op.CooperativeMatrixLengthKHR, op.CooperativeMatrixLengthNV)):
        return launch.declared
    spec = {each.id: each.value for each in launch.reflection.spec_constants if each.specified}
    return Declarations(launch.module, spec, lambda matrix: matrix_length(matrix, grid))


class Program:
    def __init__(self, launch: Launch, grid: Grid, watcher: Watcher, choices: Choices) -> None:
        self.declared = _declarations(launch, grid)
        self.definitions = launch.module.definitions
        self.grid = grid
        self.watcher = watcher
        self.choices = choices
        self.step_limit = launch.step_limit
        self.forms = Forms(grid, choices.shuffled_elements)
        self.values: dict[int, Any] = {0: None}  # what every lane starts with: constants and addresses
        self.dtypes = _DTypes(self)
        self.robust = launch.robust
        self.is_silent = False  # in this run, `debugPrintfEXT` prints nothing
        self.variable_bits: dict[int, int] = {}  # by local variable, its bit of `Frame.spared`
        self.placements: dict[int, Placed] = {}  # by pointer
        self.descriptor_counts: dict[int, int] = {}  # by variable
        self.lane_bytes = 0  # the most that one lane's values can take
        self.ways: dict[Step, Ways] = {}  # of the instruction that each carries out
        self._functions: dict[int, Function | None] = {}
        for mode in UNSUPPORTED_MODES:
            if mode in self.declared.modes:
                raise Unsupported(f"the execution mode `{mode}`")

    def form(self, type: int) -> Form:
        return self.forms[self.declared.types[type]]

    def form_of(self, value: int) -> Form:
        return self.forms[self.declared.type_of(value)]

    def matrix_of(self, value: int) -> MatrixForm:
        form = self.form_of(value)
        if not isinstance(form, MatrixForm):
            raise SpirvError(f"damaged SPIR-V: %{value} is used as a cooperative matrix, but is not one")
        return form

    def pointee(self, pointer: int) -> Form:
        return self.forms[self.declared.type_of(pointer).inner]

    def placed(self, pointer: int) -> Placed:
        return self.placements.get(pointer) or Placed(self.declared.type_of(pointer).inner)

    def integer(self, constant: int) -> int:
        return self.declared.integer(constant)

    def is_defined_constant(self, id: int) -> bool:
        return id in self.declared.constants and self.definitions[id].opcode != op.Undef

    def constant(self, id: int) -> Any:
        if id not in self.values:
            self.values[id] = self.form_of(id).constant(self.declared.constants[id])
        return self.values[id]

    def initial_registers(self) -> Values:
        registers = self.values.copy()
        for id, value in self.values.items():
            if type(value) is np.ndarray and value.shape == (1,) and value.dtype.kind in "iub":
                registers[id] = int(value.item())
        return Values(registers, self.dtypes)

    @cached_property
    def used(self) -> set[int]:
        """The ids that some instruction has as an operand."""
        return {id for instruction in self.declared.code for id in ids(instruction)}

    @cached_property
    def dependences(self) -> Dependences:
        return Dependences(self)

    def built_functions(self) -> Iterator[tuple[int, Function]]:
        """With their ids, each after those that it calls."""
        return ((id, function) for id, function in self._functions.items() if function is not None)

    def function(self, id: int) -> Function:
        if id not in self._functions:
            self._functions[id] = None
            built = Function(self, self.declared.functions[id])
            del self._functions[id]
            self._functions[id] = built
        function = self._functions[id]
        if function is None:
            raise Unsupported("recursion")
        return function

    def parameter_forms(self, function: int) -> list[Form]:
        return [self.form_of(parameter) for parameter in self.function(function).parameters]

    def private_variables(self, function: int) -> set[int]:
        """The global variables that each invocation has to itself, and that the function or its callees use."""
        variables, functions = self.declared.variables, self.declared.functions
        used = {id for instruction in functions[function] for id in ids(instruction)}
        own = {id for id in used if id in variables and variables[id].storage in PER_INVOCATION}
        return own.union(*(self.private_variables(id) for id in used if id in functions))

    def prepare(self, instruction: Instruction) -> None:
        """Makes the constants that an instruction needs, and counts the room that its result takes."""
        declared = self.declared
        for operand in instruction.operands:
            if operand.value in declared.constants and operand.value not in self.values and operand.is_id:
                self.constant(operand.value)
        if instruction.type and (type := declared.types[instruction.type]).kind != "void":
            self.lane_bytes += self.forms[type.inner if instruction.opcode == op.Variable else type].size

    def build(self, instruction: Instruction) -> Step | None:
        builder = BUILDERS.get(instruction.opcode)
        if instruction.opcode in (op.ExtInst, op.ExtInstWithForwardRefsKHR):
            if (builder := self._extended_builder(instruction)) is None:
                return None
        elif builder is None:
            raise Unsupported(f"the instruction `Op{instruction.name}`")
        self.prepare(instruction)
        ways = Ways(self, instruction, builder)
        step = shortcut(self, instruction, ways)
        ways.has_shortcut = step is not None
        step = step or ways.quickest
        self.ways[step] = ways
        return None if step is nothing else step

    def watch_branch(self, branch: Instruction) -> Step:
        ways = Ways(self, branch, ignore)
        return lambda machine: ways.ordinary(machine)

    def _extended_builder(self, instruction: Instruction) -> Builder | None:
        imported, number = instruction.values[:2]
        library = self.definitions[imported].operands[0].text
        entry = grammar.by_value(library, number) if library == "GLSL.std.450" else None
        builder = extended.BUILDERS.get(entry.name) if entry else None
        if library == PRINTF and not self.choices.silent:
            builder = build_printf
        elif library.startswith("NonSemantic."):
            return None
        if builder is None:
            raise Unsupported(f"the instruction `{entry.name if entry else number}` of `{library}`")
        bare = Instruction(op.ExtInst, instruction.name, instruction.type, instruction.result, instruction.operands[2:])
        return lambda program, _: builder(program, bare)
