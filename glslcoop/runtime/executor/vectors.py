"""Cooperative vectors. Each invocation has its own, and may use its own matrix, so no uniformity is needed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.arena import HALF_REGION
from glslcoop.runtime.executor.atomics import scan_with, update
from glslcoop.runtime.executor.faults import INVALID, Fault, Unsupported
from glslcoop.runtime.executor.halves import HALF, narrowed
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import (
    Array,
    DType,
    multiply_matrices,
    reinterpret,
    scalar_dtype,
    to_float,
    to_integer,
    to_largest_float,
    unsigned,
    with_sign,
)
from glslcoop.runtime.executor.steps import Builder, stateful
from glslcoop.spec import op
from glslcoop.spec.cooperative import (
    ALIGNMENTS,
    B_SIGNED,
    COLUMN_MAJOR,
    MATRIX_STRIDE_ALIGNMENT,
    ROW_MAJOR,
    TRAINING_OPTIMAL,
)
from glslcoop.spirv.cooperative import interpretation
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

CHUNK_ELEMENTS = 1 << 22  # the most matrix elements held at once when lanes use different matrices
# The positions of a matrix's layout and of its interpretation.
MATRIX_OPERANDS = {
    op.CooperativeVectorMatrixMulNV: (7, 4),
    op.CooperativeVectorMatrixMulAddNV: (10, 4),
    op.CooperativeVectorOuterProductAccumulateNV: (4, 5),
}


def component_type(program: Program, constant: int) -> DType:
    return scalar_dtype(interpretation(program.declared, constant).removesuffix("packed"))


def optimal_element_size(program: Program, instruction: Instruction) -> int:
    """The bytes of an element, if the instruction uses a matrix in an optimal layout; otherwise 0."""
    if instruction.opcode not in MATRIX_OPERANDS:
        return 0
    layout, interpretation = (instruction.values[position] for position in MATRIX_OPERANDS[instruction.opcode])
    return (
        0 if program.integer(layout) in (ROW_MAJOR, COLUMN_MAJOR) else component_type(program, interpretation).itemsize
    )


def _start(machine: Machine, address: Array, offset: Array, alignment: int, access: str) -> Array:
    """The address for each active lane, or one for all."""
    if offset.itemsize == 8:  # it must not reach another region
        offset = np.minimum(unsigned(offset), HALF_REGION // 2)
    start = machine.mask.select(address + offset.astype(np.int64))
    machine.memory.require_aligned(machine.mask.lanes, start, alignment, access)
    return start[:1] if (start == start[0]).all() else start


def _locate(machine: Machine, address: Array, offset: Array, size: int, access: str, writes: bool) -> Array:
    start = _start(machine, address, offset, ALIGNMENTS["vector"], access)
    return machine.memory.locate(machine, machine.mask.lanes, start, size, access, writes)


def _load(program: Program, instruction: Instruction) -> Step:
    vector = program.form(instruction.type)

    def load(machine: Machine, address: Array, offset: Array) -> Array:
        index = _locate(machine, address, offset, vector.size, "vector load", False)
        return machine.mask.restore(machine.memory.read(index, vector.dtype, vector.shape[0]))

    return stateful(instruction, load, instruction.values[:2])


def _store(machine: Machine, address: Array, offset: Array, vector: Array) -> None:
    index = _locate(machine, address, offset, vector[0].nbytes, "vector store", True)
    machine.memory.write(index, machine.mask.select(vector))


class _Matrix:
    """How a matrix lies in memory. The optimal layouts are row-major with no gaps."""

    def __init__(self, program: Program, rows: int, columns: int, dtype: DType, layout: int) -> None:
        if layout > TRAINING_OPTIMAL:
            raise Unsupported(f"the vector matrix layout {layout}")
        self.lines, self.length = (columns, rows) if layout == COLUMN_MAJOR else (rows, columns)
        self.dtype = dtype
        self.layout = layout
        self.reversed = program.choices.reversed_optimal and layout not in (ROW_MAJOR, COLUMN_MAJOR)

    def locate(self, machine: Machine, start: Array, stride: Array | None, access: str, writes: bool) -> Array:
        """The arena index of each line, for each active lane or once for all."""
        size = self.length * self.dtype.itemsize
        step = np.array([size])
        if stride is not None and self.layout in (ROW_MAJOR, COLUMN_MAJOR):
            step = machine.mask.select(stride).astype(np.int64)
            step = step[:1] if (step == step[0]).all() else step
            machine.memory.require_aligned_stride(machine.mask.lanes, step, MATRIX_STRIDE_ALIGNMENT, access)
        lines = start[:, None] + step[:, None] * np.arange(self.lines)
        return machine.memory.locate(machine, machine.mask.lanes, lines, size, access, writes)

    def chunks(self, lanes: int) -> Iterator[slice]:
        count = max(CHUNK_ELEMENTS // (self.lines * self.length), 1)
        return (slice(first, first + count) for first in range(0, lanes, count))


def _for_each_lane(machine: Machine, value: Array) -> Array:
    return np.broadcast_to(machine.mask.select(value), (machine.mask.count, *value.shape[1:]))


def _convert_input(vector: Array, dtype: DType) -> Array:
    if dtype.kind in "iu":
        return to_integer(np.rint(vector.astype(np.float64)), dtype)
    return to_largest_float(vector, dtype) if dtype.itemsize == 1 else to_float(vector, dtype)


def _multiply(program: Program, instruction: Instruction) -> Step:
    ids = [operand.value for operand in instruction.operands if operand.kind == "IdRef"]
    flags = sum(instruction.values[len(ids) :])
    if instruction.opcode == op.CooperativeVectorMatrixMulNV:
        ids[5:5] = 0, 0, 0
    source, input_as, pointer, offset, matrix_as, bias, bias_offset, bias_as, *constants, stride = (*ids, 0)[:13]
    m, k, layout, transposed = map(program.integer, constants)
    result, outputs = program.form(instruction.type).dtype, program.form(instruction.type).shape[0]
    input_type, packed = (
        component_type(program, input_as),
        interpretation(program.declared, input_as).endswith("packed"),
    )
    bias_type = component_type(program, bias_as) if bias else result
    matrix = _Matrix(program, *((k, m) if transposed else (m, k)), component_type(program, matrix_as), layout)
    lines_are_rows = (layout == COLUMN_MAJOR) == bool(transposed)
    access = "matrix-vector multiply"

    def times(machine: Machine, vectors: Array, index: Array) -> Array:
        lines = machine.memory.read(index, matrix.dtype, matrix.length)
        lines = lines[..., ::-1, ::-1] if matrix.reversed else lines
        return multiply_matrices(vectors, lines.swapaxes(-1, -2) if lines_are_rows else lines, result)

    def multiply(
        machine: Machine, vector: Array, address: Array, at: Array, step: Array | None, *added: Array
    ) -> Array:
        vector = _for_each_lane(machine, vector)
        if packed:
            vector = reinterpret(vector, input_type, (-1,))[:, :k]
        else:
            vector = _convert_input(with_sign(vector, flags & B_SIGNED), input_type)
        if (vector.shape[1], outputs) != (k, m):
            problem = f"a {m}×{k} matrix cannot take {vector.shape[1]} components to {outputs}"
            raise Fault(
                INVALID, machine.mask.lanes[0], f"the sizes of a {access} do not fit once specialized: {problem}"
            )
        index = matrix.locate(machine, _start(machine, address, at, ALIGNMENTS["matrix"], access), step, access, False)
        if len(index) == 1:
            total = times(machine, vector, index[0])
        else:
            chunks = matrix.chunks(len(index))
            total = np.concatenate([times(machine, vector[chunk, None], index[chunk])[:, 0] for chunk in chunks])
        if added:
            index = _locate(machine, added[0], added[1], m * bias_type.itemsize, "bias load", False)
            total = total + machine.memory.read(index, bias_type, m).astype(total.dtype)
        return machine.mask.restore(narrowed(total) if result == HALF else total.astype(result))

    return stateful(instruction, multiply, [source, pointer, offset, stride, *([bias, bias_offset] if bias else [])])


def _accumulate(machine: Machine, index: Array, terms: Array, dtype: DType) -> None:
    """Adds rows of doubles at their arena indices. The terms for one row are summed first and so rounded once."""
    rows, owners = np.unique(index, return_inverse=True)
    length = terms.shape[-1]
    slots = owners.reshape(-1, 1) * length + np.arange(length)
    sums = to_float(np.bincount(slots.ravel(), terms.ravel()), dtype)
    update(machine.memory, (rows[:, None] + np.arange(length) * dtype.itemsize).ravel(), sums, scan_with(np.add))


def _outer_product(program: Program, instruction: Instruction) -> Step:
    pointer, offset, first, second, layout, matrix_as, stride = (*instruction.values, 0)[:7]
    shape = program.form_of(first).shape + program.form_of(second).shape
    matrix = _Matrix(program, shape[0], shape[1], component_type(program, matrix_as), program.integer(layout))
    access = "outer product"

    def accumulate(machine: Machine, address: Array, at: Array, step: Array | None, a: Array, b: Array) -> None:
        index = matrix.locate(machine, _start(machine, address, at, ALIGNMENTS["gradient"], access), step, access, True)
        a, b = (_for_each_lane(machine, vector).astype(np.float64) for vector in (a, b))
        a, b = (a[:, ::-1], b[:, ::-1]) if matrix.reversed else (a, b)
        if len(index) == 1:
            _accumulate(machine, index, a.T @ b, matrix.dtype)
            return
        for chunk in matrix.chunks(len(index)):
            _accumulate(machine, index[chunk], a[chunk, :, None] * b[chunk, None, :], matrix.dtype)

    vectors = [second, first] if matrix.layout == COLUMN_MAJOR else [first, second]
    return stateful(instruction, accumulate, [pointer, offset, stride, *vectors])


def _reduce_sum(machine: Machine, address: Array, offset: Array, vector: Array) -> None:
    index = _locate(machine, address, offset, vector[0].nbytes, "reduce-sum", True)
    terms = _for_each_lane(machine, vector).astype(np.float64)
    _accumulate(machine, np.broadcast_to(index, len(terms)), terms, vector.dtype)


BUILDERS: dict[int, Builder] = {
    op.CooperativeVectorLoadNV: _load,
    op.CooperativeVectorStoreNV: lambda program, store: stateful(store, _store, store.values[:3]),
    op.CooperativeVectorMatrixMulNV: _multiply,
    op.CooperativeVectorMatrixMulAddNV: _multiply,
    op.CooperativeVectorOuterProductAccumulateNV: _outer_product,
    op.CooperativeVectorReduceSumAccumulateNV: lambda program, add: stateful(add, _reduce_sum, add.values),
}
