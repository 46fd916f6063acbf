"""The marks of the variables that each invocation has to itself. They start out unwritten.

A variable holds marked values like any others, so most loads and stores need no step from here.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from glslcoop.runtime.executor.access import CHAINS
from glslcoop.runtime.executor.flow import targets_of
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.variables import Place
from glslcoop.runtime.executor.watching import Marked, bare
from glslcoop.runtime.sanitizer.findings import UNINITIALISED
from glslcoop.runtime.sanitizer.sites import Site
from glslcoop.runtime.sanitizer.values.origins import (
    UNWRITTEN,
    Origin,
    Origins,
    any_marks,
    filled,
    first_read,
    marks_from,
    numbers_of,
    unwritten_origin,
)
from glslcoop.runtime.sanitizer.values.spreading import value_operands
from glslcoop.runtime.sanitizer.values.tracking import run_bare
from glslcoop.spec import op
from glslcoop.spirv.declarations import ids
from glslcoop.spirv.reader import Instruction

_USES_OF_POINTERS = frozenset([op.Load, op.CopyMemory, op.CopyObject, op.FunctionCall, op.Phi, op.Select, *CHAINS])


def marks_at(machine: Machine, place: Place) -> Array:
    value = place.read(machine)
    return value.marks if type(value) is Marked else np.zeros_like(place.part.blank)


class Variables:
    def __init__(self, origins: Origins, finds_unwritten: bool) -> None:
        self.origins = origins
        self.finds_unwritten = finds_unwritten
        self.doubtful: set[int] = set()  # the local variables that may be used before they are written whole

    def watch_function(self, bodies: dict[int, list[Instruction]]) -> None:
        entry = next(iter(bodies))
        unwritten_at = {entry: {each.result for each in bodies[entry] if each.opcode == op.Variable}}
        for label, body in bodies.items():
            unwritten = set(unwritten_at.get(label, ()))
            for instruction in body:
                if instruction.opcode == op.Store:
                    unwritten.discard(instruction.operands[0].value)
                elif unwritten and instruction.opcode in _USES_OF_POINTERS:
                    self.doubtful.update(unwritten.intersection(ids(instruction)))
            for target in targets_of(body[-1]):
                unwritten_at.setdefault(target, set()).update(unwritten)

    def begin_run(self, program: Program) -> None:
        if not self.finds_unwritten:
            return
        for id in program.values.keys() & program.declared.constants.keys():
            if program.definitions[id].opcode == op.Undef:
                program.values[id] = Marked(
                    bare(program.values[id]), filled(program.form_of(id), self._never_set(None))
                )

    def _never_set(self, place: Instruction | None) -> int:
        """An optimizer leaves `OpUndef` for an unwritten variable, and a compiler for a missing `return`."""
        origin = Origin(UNINITIALISED, "a value that was never set", [("it comes from here" if place else "", place)])
        return self.origins.number(id(place), lambda: origin)

    def begin_batch(self, program: Program, machine: Machine) -> None:
        if not self.finds_unwritten:
            return
        for variable in program.declared.variables.values():
            if variable.storage == "Private" and not variable.initializer and variable.id in machine.values:
                machine.values[variable.id].cell.mark(filled(program.forms[variable.type], UNWRITTEN))

    def watch_declaration(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        """Leaves all but `OpVariable` and `OpUndef` alone."""
        result = instruction.result
        if step is None or not self.finds_unwritten:
            return step

        def declare(machine: Machine) -> None:
            step(machine)
            machine.registers[result].cell.mark(unwritten)

        def leave_undefined(machine: Machine) -> None:
            form = program.form(instruction.type)
            machine.values[result] = Marked(form.zero, filled(form, self._never_set(instruction)))

        if instruction.opcode == op.Undef:
            return leave_undefined
        has_initializer = len(instruction.operands) > 1
        if result not in self.doubtful or has_initializer:
            return step
        unwritten = filled(program.pointee(result), UNWRITTEN)
        return declare

    def watch_site(self, program: Program, site: Site, step: Step | None) -> Step | None:
        if step is None:  # the store of an `OpUndef`
            return (
                self._forget(program, site)
                if self.finds_unwritten
                else self._store_marks(site, program.pointee(site.pointer).zero)
            )
        if site.instruction.opcode == op.Load:
            return self._load(program, site)
        if site.instruction.opcode == op.Store:
            return step
        return self._indirect_store(program, site, step)

    def _forget(self, program: Program, site: Site) -> Step:
        unwritten = filled(program.pointee(site.pointer), UNWRITTEN)

        def forget(machine: Machine) -> None:
            place = machine.values[site.pointer]
            place.cell.declaration = site.instruction
            place.mark(machine, unwritten)

        return forget

    def _load(self, program: Program, site: Site) -> Step:
        pointer, result = site.pointer, site.instruction.result

        loads = 0

        def load(machine: Machine) -> None:
            nonlocal loads
            place = machine.registers[pointer]
            held = machine.registers[result] = place.read(machine)
            if type(held) is not Marked:
                return
            origin = partial(self._unwritten, program, site, place.cell.declaration)
            value = machine.registers[result] = first_read(machine, held.value, held.marks, origin)
            if type(value) is Marked:
                return
            # Marks that say nothing are dropped. Those of a whole array are looked at less often, as that costs more.
            cell, loads = place.cell, loads + 1
            if held is place.part.value and not any_marks(held.marks):
                place.part.value = value
            elif type(cell.owned) is Marked and loads % (cell.blank.nbytes // value[:1].nbytes) == 0:
                cell.owned = cell.owned if any_marks(cell.owned.marks) else cell.owned.value

        return load

    def _unwritten(self, program: Program, site: Site, declaration: Instruction) -> int:
        def describe() -> Origin:
            variable = declaration.result or declaration.values[0]
            name = program.declared.names.get(variable)
            shown = f"`{name}`" if name else "a variable"
            origin = unwritten_origin(shown, shown, site.instruction, declaration)
            if program.definitions[variable].opcode == op.FunctionParameter:
                return replace(origin, help="an `out` parameter starts with no value; `inout` keeps the argument's")
            return origin

        return self.origins.number((site, id(declaration)), describe)

    def _store_marks(self, site: Site, marks: Array) -> Step:
        return lambda machine: machine.values[site.pointer].mark(machine, marks)

    def _indirect_store(self, program: Program, site: Site, step: Step) -> Step:
        """`OpCopyMemory`, or a `modf` or `frexp` that stores its second result."""
        [source] = [id for id in value_operands(program, site.instruction) if id != site.pointer]
        form, result = program.pointee(site.pointer), site.instruction.result

        def write(machine: Machine) -> None:
            values, marks = machine.values, form.zero
            given = values[source]
            run_bare(machine, step, [source])
            if type(given) is Marked:
                marks = marks_from(numbers_of(given), form)
                values[result] = Marked(values[result], given.marks)
            elif isinstance(given, Place):
                marks = marks_at(machine, given)
            values[site.pointer].mark(machine, marks)

        return write
