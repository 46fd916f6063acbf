"""The marks of the variables that each invocation has to itself. They start out unwritten.

A cell has marks only until it has been written whole, so that most loads and stores pay for one test.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from glslcoop.runtime.executor.flow import targets_of
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.variables import Cell, Place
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


def marks_at(place: Place) -> Place:
    cell = place.cell
    if cell.marks is None:
        cell.marks = Cell(np.zeros_like(cell.blank), cell.frame, bit=cell.bit)
    return Place(cell.marks, place.path, place.varies)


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
                elif unwritten and instruction.opcode != op.ExtInst:  # debug information names every variable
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
                cell = machine.values[variable.id].cell
                cell.marks = Cell(filled(program.forms[variable.type], UNWRITTEN), cell.frame)

    def watch_declaration(self, program: Program, instruction: Instruction, step: Step | None) -> Step | None:
        """Leaves all but `OpVariable` and `OpUndef` alone."""
        result = instruction.result
        if step is None or not self.finds_unwritten:
            return step

        def declare(machine: Machine) -> None:
            step(machine)
            cell = machine.values[result].cell
            cell.marks = Cell(unwritten, cell.frame, bit=cell.bit)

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
            return self._store(program, site)
        return self._indirect_store(program, site, step)

    def _forget(self, program: Program, site: Site) -> Step:
        unwritten = filled(program.pointee(site.pointer), UNWRITTEN)

        def forget(machine: Machine) -> None:
            place = machine.values[site.pointer]
            place.cell.declaration = site.instruction
            marks_at(place).store(machine, unwritten)

        return forget

    def _load(self, program: Program, site: Site) -> Step:
        pointer, result = site.pointer, site.instruction.result

        def load(machine: Machine) -> None:
            values = machine.values
            place = values[pointer]
            values[result] = value = place.load(machine)
            if place.cell.marks is not None:
                origin = partial(self._unwritten, program, site, place.cell.declaration)
                values[result] = first_read(machine, value, marks_at(place).load(machine), origin)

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

    def _store(self, program: Program, site: Site) -> Step:
        pointer, stored, clean = site.pointer, site.stored[0], program.pointee(site.pointer).zero
        stores = 0

        def store(machine: Machine) -> None:
            nonlocal stores
            place, value = machine.values[pointer], machine.values[stored]
            if type(value) is Marked:
                place.store(machine, value.value)
                marks_at(place).store(machine, value.marks)
                return
            place.store(machine, value)
            cell = place.cell
            if cell.marks is not None:
                marks_at(place).store(machine, clean)
                # See whether any marks are left, but only as often as the whole variable can have been written.
                stores += 1
                parts = max(cell.blank.nbytes // max(clean.nbytes, 1), 1)
                if stores % parts == 0 and not any_marks(cell.marks.value):
                    cell.marks = None

        return store

    def _store_marks(self, site: Site, marks: Array) -> Step:
        return lambda machine: marks_at(machine.values[site.pointer]).store(machine, marks)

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
            elif isinstance(given, Place) and given.cell.marks is not None:
                marks = marks_at(given).load(machine)
            marks_at(values[site.pointer]).store(machine, marks)

        return write
