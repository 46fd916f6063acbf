"""Where NaNs and infinities first arise: an infinity from finite operands, or a NaN from operands that are none.

Constants are meant as they are, and so is `-inf` in a buffer, which is how masks are given.

Such a value is forgotten when a result is finite again, except where that result is wrong: see `_watch_hiding`.
"""

from __future__ import annotations

from functools import cache, partial

import numpy as np

from glslcoop.diagnostics.rendering import series
from glslcoop.runtime.executor import subgroups
from glslcoop.runtime.executor.access import PER_INVOCATION
from glslcoop.runtime.executor.flow import Bodies
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array, aligned_with, unsigned
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.vectors import component_type
from glslcoop.runtime.executor.watching import Access, Marked, bare
from glslcoop.runtime.sanitizer.findings import NONFINITE, shown
from glslcoop.runtime.sanitizer.sites import VECTOR_PRODUCTS, Operation, Site, operation_of, storage_of
from glslcoop.runtime.sanitizer.values.extremes import COMPARISONS, dropped_by
from glslcoop.runtime.sanitizer.values.formulas import watch_formula
from glslcoop.runtime.sanitizer.values.origins import GIVEN, PASSING, Origin, Origins, mark_result, numbers_of, within
from glslcoop.runtime.sanitizer.values.spreading import MOVES, MULTIPLY_ADDS, PICKS, by_way_of, rule_for, value_operands
from glslcoop.runtime.sanitizer.values.stores import Stores, stored_by
from glslcoop.runtime.sanitizer.values.texels import watch_conversion
from glslcoop.runtime.sanitizer.values.tracking import CALLS, nonfinite_parts
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.scalars import glsl_name

INFINITE, NOT_A_NUMBER = 1, 2
_BOUNDING: tuple[Operation, ...] = ("FMin", "FMax", "FClamp", op.GroupNonUniformFMin, op.GroupNonUniformFMax)
_HARMLESS: frozenset[Operation] = frozenset(
    [*MOVES, *PICKS, *CALLS, *subgroups.SHUFFLES, *_BOUNDING, op.Select, op.FNegate, op.Undef, op.Variable]
).union(["FAbs", "NMin", "NMax", "NClamp", "UnpackHalf2x16"])
_SUMS: dict[Operation, str] = {
    **dict.fromkeys((op.FAdd, op.GroupNonUniformFAdd), "sum"),
    op.FSub: "difference",
    **dict.fromkeys((op.FMul, op.VectorTimesScalar, op.MatrixTimesScalar, op.GroupNonUniformFMul), "product"),
    **dict.fromkeys((op.MatrixTimesVector, op.VectorTimesMatrix, op.MatrixTimesMatrix), "product"),
    op.Dot: "dot product",
    **dict.fromkeys((*MULTIPLY_ADDS, "Fma", op.FmaKHR), "multiply-add"),
    **dict.fromkeys(VECTOR_PRODUCTS, "vector product"),
    **{name: name.lower() for name in ("Length", "Distance")},
}
_NOUNS: dict[Operation, str] = {
    **_SUMS,
    op.FDiv: "quotient",
    **dict.fromkeys((op.FConvert, op.ConvertSToF, op.ConvertUToF), "conversion"),
}
# The operations that may make a wrong number of a NaN, and by the position of the divisor, of an infinity.
_SWALLOWING = (*_BOUNDING, "PackSnorm4x8", "PackUnorm4x8", "PackSnorm2x16", "PackUnorm2x16")
_EXPONENTIALS = ("Exp", "Exp2")
_DIVISORS: dict[Operation, int] = {op.FDiv: 1, "InverseSqrt": 0, "Pow": 0}


def is_float(array: Array) -> bool:
    return array.dtype.kind not in "iub" and not array.dtype.names


def _levels(value: Array) -> Array:
    if not is_float(value):
        return np.zeros(value.shape, np.uint8)
    levels: Array = np.isinf(value) * np.uint8(INFINITE) + np.isnan(value) * np.uint8(NOT_A_NUMBER)
    return levels


def _is_finite(machine: Machine, value: Array) -> bool:
    """In the active lanes. Those that have left a loop may long have overflowed."""
    finite = np.isfinite(value)
    return bool(finite.all() or (finite | ~aligned_with(machine.mask.bits, finite)).all())


def may_be_nonfinite(program: Program, instruction: Instruction) -> bool:
    """Of a load or an instruction that only computes: whether that can be so although its operands have no marks."""
    operation = operation_of(program, instruction)
    if operation == op.Load and storage_of(program, instruction.operands[0].value) in (*PER_INVOCATION, "Workgroup"):
        return False
    return operation == "PackHalf2x16" or (operation not in _HARMLESS and is_float(program.form(instruction.type).zero))


class Nonfinite:
    def __init__(self, origins: Origins, stores: Stores) -> None:
        self.origins = origins
        self.stores = stores
        self.accesses: list[Access] = []  # of the current step
        self.before: list[Array] = []  # what an update found there
        self.functions: list[Bodies] = []

    def access(self, site: Site, access: Access) -> None:
        if site.instruction.opcode in VECTOR_PRODUCTS:
            self.accesses.append(access)
        elif site.updates and site.dtype.kind not in "iu":
            self.accesses.append(access)
            self.before.append(_contents(site, access))

    def watch(self, program: Program, instruction: Instruction, site: Site | None, step: Step) -> Step:
        if site is not None and site.updates:
            return self._watch_update(site, step) if site.dtype.kind not in "iu" else step
        if site is not None and instruction.opcode == op.ImageWrite and site.dtype.kind == "f":
            return watch_conversion(self.origins, program, instruction, step)
        if not instruction.type or program.declared.types[instruction.type].kind == "void":
            return step
        operation, form = operation_of(program, instruction), program.form(instruction.type)
        if operation in _SWALLOWING or operation in _DIVISORS or operation in COMPARISONS:
            step = self._watch_hiding(program, instruction, step)
        if not is_float(form.zero) and operation != "PackHalf2x16":
            return step
        if site is not None and instruction.opcode not in VECTOR_PRODUCTS:
            own = storage_of(program, site.pointer) in (*PER_INVOCATION, "Workgroup")
            return step if own else _watch_input(program, instruction, step)
        operands = instruction.values[:1] if site else value_operands(program, instruction)
        if operation in _HARMLESS or (site is None and all(id in program.declared.constants for id in operands)):
            return step
        step = self._watch_result(program, instruction, operands, step)
        return watch_formula(self.origins, program, instruction, step, self.accesses)

    def _watch_result(self, program: Program, instruction: Instruction, operands: list[int], step: Step) -> Step:
        operation, rule = operation_of(program, instruction), rule_for(program, instruction)
        form, result = program.form(instruction.type), instruction.result

        def checked(machine: Machine) -> None:
            self.accesses.clear()
            step(machine)
            value = bare(machine.values[result])
            if is_float(value) and _is_finite(machine, value):
                return
            given = [bare(machine.values[id]) for id in operands]
            reached = _levels(value) if is_float(value) else nonfinite_parts(operation, value) * INFINITE
            inherited = aligned_with(rule(machine, given, [_levels(each) for each in given]), value)
            worse = (reached > inherited) & aligned_with(machine.mask.bits, value)
            numbers = numbers_of(machine.values[result])
            new, changed = worse & (numbers == 0), worse & within(numbers, PASSING)
            note = "it turns into a NaN here", instruction
            if operation in _EXPONENTIALS:  # from here on it is a sigmoid's infinity, which may be divided by
                changed, note = within(numbers, PASSING), ("it passes through an exponential here", instruction)
            if changed.any():
                mark_result(machine, result, form, changed, self.origins.derived(numbers * changed, note, PASSING))
            if new.any() and not (operation in VECTOR_PRODUCTS and self._bad_weights(program, instruction)):
                describe = partial(self._origin, program, machine, instruction, new, given)
                mark_result(machine, result, form, new, self.origins.number(id(instruction), describe, PASSING))

        return checked

    def _watch_hiding(self, program: Program, instruction: Instruction, step: Step) -> Step:
        """A finite result is wrong if a NaN was dropped for it, or if its divisor is a sum that has overflowed.

        A comparison is also how a guard drops the NaN of 0 / 0, so there only one that comes of an overflow counts.
        """
        operation, operands = operation_of(program, instruction), value_operands(program, instruction)
        form, result, rule = program.form(instruction.type), instruction.result, rule_for(program, instruction)
        divides = operation in _DIVISORS
        suspects = [operands[_DIVISORS[operation]]] if divides else operands
        note = "dividing by it gives 0 here" if divides else "it is dropped here, and devices differ in what is left"
        dropped = cache(lambda: [id for bodies in self.functions for id in dropped_by(program, bodies, instruction)])

        def hidden_by(id: int, value: Array) -> Array:
            numbers = numbers_of(value) * (id in suspects)
            if divides:
                is_hidden = self.origins.where(numbers, lambda origin: origin.is_sum)
            else:
                is_hidden = within(numbers, PASSING) & (_levels(bare(value)) == NOT_A_NUMBER)
            if operation in COMPARISONS and is_hidden.any():
                is_hidden &= self.origins.where(numbers, lambda origin: origin.is_overflow and id in dropped())
            return np.where(is_hidden, numbers, 0)

        def checked(machine: Machine) -> None:
            step(machine)
            values = machine.values
            if Marked not in [type(values[id]) for id in suspects]:
                return
            given, value = [bare(values[id]) for id in operands], bare(values[result])
            numbers = aligned_with(rule(machine, given, [hidden_by(id, values[id]) for id in operands]), value)
            numbers = numbers * (_levels(value) == 0) * aligned_with(machine.mask.bits, value)
            if numbers.any():
                mark_result(machine, result, form, numbers != 0, self.origins.derived(numbers, (note, instruction)))

        return checked

    def _bad_weights(self, program: Program, product: Instruction) -> bool:
        """Whether the matrix or the bias of a vector product was not finite to begin with."""
        for access, interpretation in zip(self.accesses, product.values[4:8:3], strict=False):
            dtype = component_type(program, interpretation)
            if _levels(access.machine.memory.read(access.index, dtype, access.size // dtype.itemsize)).any():
                return True
        return False

    def _origin(
        self, program: Program, machine: Machine, instruction: Instruction, new: Array, given: list[Array]
    ) -> Origin:
        at = np.unravel_index(new.argmax(), new.shape)
        outcome = np.broadcast_to(bare(machine.values[instruction.result]), new.shape)[at]
        operation = operation_of(program, instruction)
        name = operation[0].lower() + operation[1:] if isinstance(operation, str) else instruction.name
        noun = _NOUNS.get(operation, f"`{name}`")
        own = not instruction.name.startswith(("Cooperative", "Group"))
        if own and all(each.shape[1:] in (new.shape[1:], ()) for each in given):
            operands = series(shown(np.broadcast_to(aligned_with(each, new), new.shape)[at]) for each in given)
        else:
            parts = [each[at[0] % len(each)] if own else machine.mask.select(each) for each in given]
            operands = "values as large as " + series(shown(abs(part.astype(np.float64)).max()) for part in parts)
        type = glsl_name("f16" if operation == "PackHalf2x16" else program.declared.types[instruction.type].scalar)
        subject = "a NaN" if outcome != outcome else "an infinity"
        who = self.origins.invocation(machine, int(at[0]))
        note = f"it is the {noun} of {operands} as a `{type}`, in {who}"
        is_sum = operation in _SUMS or _narrows_sum(program, instruction)
        is_overflow = outcome == outcome and operation in (*_SUMS, *_EXPONENTIALS, op.FConvert)
        return Origin(NONFINITE, subject, [(note, instruction)], is_sum=is_sum, is_overflow=is_overflow)

    def _watch_update(self, site: Site, step: Step) -> Step:
        def checked(machine: Machine) -> None:
            self.accesses.clear()
            self.before.clear()
            step(machine)
            for access, before in zip(self.accesses, self.before, strict=True):
                new = ~np.isfinite(_contents(site, access)) & np.isfinite(before)
                if not new.any():
                    continue
                terms = [machine.mask.select(bare(machine.values[id])).astype(np.float64) for id in site.stored]
                if all(np.isfinite(each).all() for each in terms):
                    self._overflow(site, access, new, terms)

        return checked

    def _overflow(self, site: Site, access: Access, new: Array, terms: list[Array]) -> None:
        sizes = series(shown(abs(each).max()) for each in terms)
        origin = Origin(
            NONFINITE,
            "an infinity",
            [(f"the sum overflows, with terms from values as large as {sizes}", site.instruction)],
            is_sum=True,
            is_overflow=True,
        )
        number = self.origins.number(id(site.instruction), lambda: origin, PASSING)
        if access.region.shared:
            places = access.index[new.reshape(len(access.index), -1).any(1)]
            self.stores.mark(places[..., None] + np.arange(access.size), number)
        else:
            numbers = np.full(np.count_nonzero(new), number)
            self.origins.report(
                access.machine, site.instruction, numbers, access.lanes[:1], stored_by(self.stores.program, site)
            )


def _narrows_sum(program: Program, instruction: Instruction) -> bool:
    """Whether it converts a sum or a product in which no exponential has a part."""
    if instruction.opcode != op.FConvert:
        return False
    ancestors = program.dependences.ancestors(instruction.values, by_way_of(program, [*_SUMS, op.FDiv]))
    operations = {operation_of(program, program.definitions[id]) for id in ancestors}
    return not operations.isdisjoint(_SUMS) and operations.isdisjoint(_EXPONENTIALS)


def _contents(site: Site, access: Access) -> Array:
    return access.machine.memory.read(access.index, site.dtype, access.size // site.dtype.itemsize)


def _watch_input(program: Program, instruction: Instruction, step: Step) -> Step:
    form, result = program.form(instruction.type), instruction.result
    infinity = unsigned(np.full(1, np.inf).astype(form.dtype))
    if not np.isinf(infinity.view(form.dtype)):
        return step

    def load(machine: Machine) -> None:
        step(machine)
        infinite = unsigned(bare(machine.values[result])) == infinity  # NumPy compares halves slowly
        if infinite.any():
            mark_result(machine, result, form, infinite & (numbers_of(machine.values[result]) == 0), GIVEN)

    return load
