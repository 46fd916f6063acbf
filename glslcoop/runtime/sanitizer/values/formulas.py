"""Operations that a device may compute by a formula that overflows, although the result itself is in range.

Vulkan's "Precision and Operation of SPIR-V Instructions" gives the formulas, and lets a device add the terms of a sum
in any order and, in a cooperative product, in the result's own type. The executor works in wider floats.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from glslcoop.runtime.executor import subgroups
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import Array, aligned_with
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.teams import Teams
from glslcoop.runtime.executor.vectors import MATRIX_OPERANDS, component_type
from glslcoop.runtime.executor.watching import Access, bare
from glslcoop.runtime.sanitizer.findings import NONFINITE, shown
from glslcoop.runtime.sanitizer.sites import VECTOR_PRODUCTS, Operation, operation_of
from glslcoop.runtime.sanitizer.values.origins import Origin, Origins, first_of, mark_result
from glslcoop.runtime.sanitizer.values.spreading import MULTIPLY_ADDS, value_operands
from glslcoop.spec import op
from glslcoop.spec.cooperative import COLUMN_MAJOR
from glslcoop.spec.floats import FLOATS
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.scalars import glsl_name

# From the machine, and the result and the operands as doubles, to the largest value on the way to each result.
Peak = Callable[..., Array]


def _exponential(machine: Machine, result: Array, x: Array) -> Array:
    peak: Array = np.exp(abs(x))
    return np.where(np.isfinite(x), np.fmin(peak, np.finfo(np.float64).max), x)


def _squares(machine: Machine, result: Array, x: Array, y: Array | float = 0.0) -> Array:
    squares: Array = (x - y) ** 2
    return np.asarray(squares.reshape(len(squares), -1).sum(1))


def _partial_sum(result: Array, sizes: Array) -> Array:
    """The positive or the negative terms alone, whichever are more. `sizes` is the sum of all without their signs."""
    peak: Array = (sizes + abs(result)) / 2
    return peak


_BY_EXP = "from `exp(x)` and `exp(-x)`", "clamp the argument"
_BY_SQUARES = "from a sum of squares", "scale the operand down first, or use a wider type"
_BY_SQUARE = "from `x * x`", "use `log(2.0 * x)` for arguments this large"
_IN_ANY_ORDER = "by adding its terms in any order", "accumulate in `float`"
# How a device may compute each, the cure, and the largest value on the way.
_FORMULAS: dict[Operation, tuple[str, str, Peak]] = {
    **dict.fromkeys(("Tanh", "Sinh", "Cosh"), (*_BY_EXP, _exponential)),
    **dict.fromkeys(("Length", "Distance", "Normalize"), (*_BY_SQUARES, _squares)),
    **dict.fromkeys(("Asinh", "Acosh"), (*_BY_SQUARE, lambda machine, result, x: x * x)),
    **dict.fromkeys((op.FMod, op.FRem), ("from `x / y`", "use a wider type", lambda machine, result, x, y: abs(x / y))),
}
# Wider types come this close to their limit only where something else has gone wrong.
_FORMULAS_OF_HALVES: dict[Operation, tuple[str, str, Peak]] = {
    "Fma": ("as a product and then a sum", "use `float`", lambda machine, result, a, b, c: abs(a * b)),
    op.Dot: (*_IN_ANY_ORDER, lambda machine, result, a, b: _partial_sum(result, abs(a * b).sum(1))),
    op.MatrixTimesVector: (*_IN_ANY_ORDER, lambda _, result, m, v: _partial_sum(result, abs(m * v[:, :, None]).sum(1))),
    op.VectorTimesMatrix: (*_IN_ANY_ORDER, lambda _, result, v, m: _partial_sum(result, abs(m * v[:, None]).sum(2))),
    op.MatrixTimesMatrix: (*_IN_ANY_ORDER, lambda machine, result, a, b: _partial_sum(result, abs(b) @ abs(a))),
}


def watch_formula(
    origins: Origins, program: Program, instruction: Instruction, step: Step, accesses: list[Access]
) -> Step:
    """For an instruction whose result is made of floats. After its step, `accesses` has those that it made."""
    scalar = program.declared.types[instruction.type].scalar
    operation, operands = operation_of(program, instruction), value_operands(program, instruction)
    formula = _FORMULAS.get(operation)
    if formula is None and scalar == "f16":
        formula = _FORMULAS_OF_HALVES.get(operation)
        if peak := _peak_of_sum(program, instruction, accesses):
            formula, operands = (*_IN_ANY_ORDER, peak), operands[:1] if operation in VECTOR_PRODUCTS else operands
    if formula is None:
        return step
    (way, help, peak_of), largest = formula, FLOATS[scalar].largest_value
    form, result = program.form(instruction.type), instruction.result

    def checked(machine: Machine) -> None:
        step(machine)
        value, *given = (bare(machine.values[id]).astype(np.float64) for id in (result, *operands))
        peak = aligned_with(peak_of(machine, value, *given), value)
        if not (peak > largest).any():
            return
        # If the operands or the result are not finite, `nonfinite` has seen that already.
        overflows = (peak > largest) & np.isfinite(peak) & np.isfinite(value) & aligned_with(machine.mask.bits, value)
        if overflows.any():
            reached = f"that reaches {shown(first_of(peak, overflows))}, which no `{glsl_name(scalar)}` holds"
            notes = [(f"a device may compute this {way}; {reached}", instruction)]
            origin = Origin(NONFINITE, "on some devices, an overflow", [*notes], help)
            mark_result(machine, result, form, overflows, origins.number((id(instruction), way), lambda: origin))

    return checked


def _peak_of_sum(program: Program, instruction: Instruction, accesses: list[Access]) -> Peak | None:
    """For the sums that several invocations make together, or whose terms are in memory."""

    def multiply_add(machine: Machine, result: Array, *operands: Array) -> Array:
        matrix = program.matrix_of(instruction.result)
        teams = Teams(machine, matrix, "matrix multiply-add")
        a, b, c = map(teams.gather, map(abs, operands), map(program.matrix_of, instruction.values[:3]))
        return _partial_sum(result, teams.spread(a @ b + c, matrix))

    def reduction(machine: Machine, result: Array, terms: Array, *cluster_size: Array) -> Array:
        kind, _, cluster = subgroups.reduction_operands(program, instruction)
        return _partial_sum(result, subgroups.combine_lanes(machine, abs(terms), np.add, kind, cluster))

    def vector_product(machine: Machine, result: Array, vector: Array) -> Array:
        at, interpretation = MATRIX_OPERANDS[instruction.opcode]
        layout, transposed = map(program.integer, instruction.values[at : at + 2])
        dtype = component_type(program, instruction.values[interpretation])
        if not accesses or len(accesses[0].lanes) != machine.mask.count or accesses[0].index.ndim != 2:
            return np.zeros(1)  # some of the matrix is out of bounds
        matrix = accesses[0]
        lines = abs(machine.memory.read(matrix.index, dtype, matrix.size // dtype.itemsize).astype(np.float32))
        lines = lines.swapaxes(1, 2) if (layout == COLUMN_MAJOR) == bool(transposed) else lines
        sizes = (abs(machine.mask.select(vector))[:, None].astype(np.float32) @ lines)[:, 0]
        return _partial_sum(result, machine.mask.restore(sizes))

    if instruction.opcode in MULTIPLY_ADDS:
        return multiply_add
    if instruction.opcode in VECTOR_PRODUCTS:
        return vector_product
    return reduction if instruction.opcode == op.GroupNonUniformFAdd else None
