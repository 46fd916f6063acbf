"""Cooperative matrices: KHR, NV, the operations of matrix2 and maintenance1, and the QCOM conversions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from glslcoop.runtime.executor import tiles
from glslcoop.runtime.executor.access import checked_index
from glslcoop.runtime.executor.control import callback
from glslcoop.runtime.executor.faults import INVALID, Fault
from glslcoop.runtime.executor.forms import Form, MatrixForm
from glslcoop.runtime.executor.halves import widened
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import (
    SIGNED,
    UNSIGNED,
    Array,
    multiply_matrices,
    product_dtype,
    reinterpret,
    saturating_add,
    to_float,
    with_sign,
)
from glslcoop.runtime.executor.steps import Builder, Pure, pure, stateful, values_of
from glslcoop.runtime.executor.teams import Teams
from glslcoop.runtime.executor.watching import bare, moved
from glslcoop.spec import op
from glslcoop.spec.cooperative import (
    A_SIGNED,
    B_SIGNED,
    C_SIGNED,
    RESULT_SIGNED,
    SATURATING,
)
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

REDUCE_ROW, REDUCE_COLUMN, REDUCE_2X2 = values_of("CooperativeMatrixReduce", "Row Column 2x2")


def _multiply_add(program: Program, instruction: Instruction) -> Step:
    operands, flags = instruction.values[:3], sum(instruction.values[3:])
    result = program.matrix_of(instruction.result)
    a, b, c = types = [program.matrix_of(operand) for operand in operands]
    if instruction.opcode == op.CooperativeMatrixMulAddNV:
        signs = {A_SIGNED: a, B_SIGNED: b, C_SIGNED: c, RESULT_SIGNED: result}
        flags = sum(flag for flag, matrix in signs.items() if matrix.dtype.kind == "i")

    is_float = not any(each.dtype.kind in "iu" for each in (a, b, c, result))
    wide = product_dtype(a.dtype, b.dtype, result.dtype)

    def multiply_add(machine: Machine, *values: Array) -> Array:
        teams = Teams(machine, result, "matrix multiply-add")
        if a.columns != b.rows or not (a.rows, b.columns) == (c.rows, c.columns) == (result.rows, result.columns):
            shapes = ", ".join(f"{matrix.rows}×{matrix.columns}" for matrix in types)
            raise Fault(
                INVALID, teams.leaders[0], f"the shapes of a multiply-add do not fit once specialized: {shapes}"
            )
        if is_float:
            left, right = (
                teams.gather_widened(value, matrix, wide) for value, matrix in zip(values, (a, b), strict=False)
            )
            product = left @ right
            product += widened(teams.gather(values[2], c), wide)
            return teams.spread(to_float(product, result.dtype), result)
        left, right, addend = (
            with_sign(teams.gather(value, matrix), flags & sign)
            for value, matrix, sign in zip(values, types, (A_SIGNED, B_SIGNED, C_SIGNED), strict=True)
        )
        product = multiply_matrices(left, right, result.dtype)
        if result.dtype.kind not in "iu":
            product += widened(addend, product.dtype)
            total = to_float(product, result.dtype)
        elif flags & SATURATING:
            limits = (SIGNED if flags & RESULT_SIGNED else UNSIGNED)[result.dtype.itemsize]
            total = saturating_add(product, addend, limits).view(result.dtype)
        else:
            total = product.astype(result.dtype) + addend.astype(result.dtype)
        return teams.spread(total, result)

    return stateful(instruction, multiply_add, operands)


def _length(program: Program, instruction: Instruction) -> Pure:
    length = np.array(program.form(instruction.values[0]).shape, program.form(instruction.type).dtype)
    return pure(instruction, lambda: length, [])


def _coordinate(program: Program, instruction: Instruction) -> Step:
    """The row and column of one of an invocation's elements."""
    operand, index = instruction.values
    matrix, dtype = program.matrix_of(operand), program.form(instruction.type).dtype
    length = matrix.shape[0]

    def coordinate(machine: Machine, index: Array) -> Array:
        slots = np.arange(machine.size) % matrix.scope.lanes * length + checked_index(
            machine, index, length, "a matrix"
        )
        elements = slots if matrix.dealing is None else matrix.dealing.take(slots, mode="clip")
        return np.stack(np.divmod(elements, matrix.columns), 1).astype(dtype)

    return stateful(instruction, coordinate, [index])


def _rearrangement(operation: str, rearrange: Callable[[Array], Array]) -> Builder:
    def build(program: Program, instruction: Instruction) -> Step:
        source, result = program.matrix_of(instruction.values[0]), program.matrix_of(instruction.result)
        transposes = program.declared.has(instruction.result, "CooperativeMatrixTransposeEXT")

        def run(machine: Machine, value: Array) -> Array:
            teams = Teams(machine, source, operation)
            matrices = rearrange(teams.gather(value, source))
            return teams.spread(matrices.swapaxes(1, 2) if transposes else matrices, result)

        return stateful(instruction, run, instruction.values)

    return build


def _reduce(program: Program, instruction: Instruction) -> Step:
    operand, mode, function = instruction.values
    source, result = program.matrix_of(operand), program.matrix_of(instruction.result)
    combine, uneven = callback(program, function), program.choices.uneven_reductions

    def arrange(teams: Teams, value: Array) -> Array:
        """Teams, rows, columns, and what to combine there."""
        whole = teams.gather(value, source)
        if mode == REDUCE_2X2:
            squares = whole.reshape(teams.count, result.rows, 2, result.columns, 2).swapaxes(2, 3)
            return squares.reshape(teams.count, result.rows, result.columns, 4)
        if mode == REDUCE_ROW:
            return whole[:, :, None, :]
        return whole.swapaxes(1, 2)[:, None] if mode == REDUCE_COLUMN else whole.reshape(teams.count, 1, 1, -1)

    def halve(teams: Teams, sets: Any) -> Any:
        *shape, count = bare(sets).shape
        half = max(count // 3, 1) if uneven else count // 2
        left = moved(lambda sets: sets[..., :half].ravel(), sets)
        right = moved(lambda sets: sets[..., half : 2 * half].ravel(), sets)
        if uneven:
            left, right = right, left
        combined = combine(teams.machine, teams.leaders.repeat(len(bare(left)) // teams.count), left, right)
        return moved(
            lambda new, old: np.concatenate([new.reshape(*shape, half), old[..., 2 * half :]], -1), combined, sets
        )

    def reduce(machine: Machine, value: Any) -> Any:
        teams = Teams(machine, source, "matrix reduction")
        sets = moved(partial(arrange, teams), value)
        while bare(sets).shape[-1] > 1:
            sets = halve(teams, sets)
        shape = (teams.count, result.rows, result.columns)
        return moved(lambda sets: teams.spread(np.broadcast_to(sets[..., 0], shape), result), sets)

    return stateful(instruction, reduce, [operand])


def _per_element(program: Program, instruction: Instruction) -> Step:
    operand, function, *extras = instruction.values
    matrix = program.matrix_of(instruction.result)
    apply = callback(program, function)
    row_type, column_type = (parameter.dtype for parameter in program.parameter_forms(function)[:2])
    types = [program.form_of(value) for value in (operand, *extras)]

    def per_element(machine: Machine, *values: Any) -> Any:
        teams = Teams(machine, matrix, "per-element operation")
        owners = teams.owners(matrix).ravel()

        def argument(declared: Form, value: Array) -> Array:
            if isinstance(declared, MatrixForm):
                return teams.gather(value, declared).ravel()
            return value if len(value) == 1 else value[owners]

        _, row, column = np.indices((teams.count, matrix.rows, matrix.columns), np.int32).reshape(3, -1)
        arguments = [moved(partial(argument, form), value) for form, value in zip(types, values, strict=True)]
        results = apply(machine, owners, row.view(row_type), column.view(column_type), *arguments)
        return moved(lambda results: teams.spread(results.reshape(teams.count, -1), matrix), results)

    return stateful(instruction, per_element, [operand, *extras])


def _lines(teams: Teams, matrix: MatrixForm) -> Array:
    """The lanes that give or get the rows, or the columns of a B matrix, in a row for each team."""
    count = matrix.columns if matrix.use == "B" else matrix.rows
    if count > teams.scope.holders:
        raise Fault(INVALID, teams.leaders[0], f"a {teams.operation} needs {count} invocations in each subgroup")
    return teams.leaders[:, None] + np.arange(count)


def _from_arrays(program: Program, instruction: Instruction) -> Step:
    matrix = program.matrix_of(instruction.result)

    def construct(machine: Machine, arrays: Array) -> Array:
        teams = Teams(machine, matrix, "conversion to a matrix")
        lines = reinterpret(arrays, matrix.dtype, (-1,))[_lines(teams, matrix) % len(arrays)]
        return teams.spread(lines.swapaxes(1, 2) if matrix.use == "B" else lines, matrix)

    return stateful(instruction, construct, instruction.values)


def _to_arrays(program: Program, instruction: Instruction) -> Step:
    matrix, result = program.matrix_of(instruction.values[0]), program.form(instruction.type)

    def extract(machine: Machine, value: Array) -> Array:
        teams = Teams(machine, matrix, "conversion from a matrix")
        lines = teams.gather(value, matrix)
        lines = lines.swapaxes(1, 2) if matrix.use == "B" else lines
        arrays = np.zeros((machine.size, lines.shape[2]), matrix.dtype)
        arrays[_lines(teams, matrix)] = lines
        return reinterpret(arrays, result.dtype, result.shape)

    return stateful(instruction, extract, instruction.values)


BUILDERS: dict[int, Builder] = {
    **tiles.BUILDERS,
    **dict.fromkeys((op.CooperativeMatrixMulAddKHR, op.CooperativeMatrixMulAddNV), _multiply_add),
    **dict.fromkeys((op.CooperativeMatrixLengthKHR, op.CooperativeMatrixLengthNV), _length),
    op.CooperativeMatrixGetCoordinateEXT: _coordinate,
    op.CooperativeMatrixConvertUseEXT: _rearrangement("matrix conversion", lambda matrices: matrices),
    op.CooperativeMatrixTransposeNV: _rearrangement("matrix transpose", lambda matrices: matrices.swapaxes(1, 2)),
    op.CooperativeMatrixReduceEXT: _reduce,
    op.CooperativeMatrixPerElementOpEXT: _per_element,
    op.CompositeConstructCoopMatQCOM: _from_arrays,
    op.CompositeExtractCoopMatQCOM: _to_arrays,
}
