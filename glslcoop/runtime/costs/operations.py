"""How much arithmetic one invocation does in an instruction."""

from __future__ import annotations

import math
from typing import NamedTuple

from glslcoop.runtime.executor import arithmetic, subgroups
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.sanitizer.sites import OUTER_PRODUCT, VECTOR_PRODUCTS, Operation, operation_of
from glslcoop.runtime.sanitizer.values.spreading import MULTIPLY_ADDS
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

_FUSED: tuple[Operation, ...] = (op.FmaKHR, "Fma")
_INTEGER_DOTS = (op.SDot, op.UDot, op.SUDot, op.SDotAccSat, op.UDotAccSat, op.SUDotAccSat)
_DOTS = (op.Dot, op.FDot2MixAcc32VALVE, op.FDot2MixAcc16VALVE, op.FDot4MixAcc32VALVE, "Length", "Distance")
_PRODUCTS = (op.MatrixTimesVector, op.VectorTimesMatrix, op.MatrixTimesMatrix)
_FREE = (op.Select, op.Transpose, op.ExpectKHR, op.FNegate)
_COUNTED = (arithmetic.BUILDERS.keys() | subgroups.REDUCTIONS.keys()) - set(_FREE)
PACKED_COMPONENTS = 4


class Operations(NamedTuple):
    floating: int = 0
    integer: int = 0
    matrix: float = 0  # its share of a product that several invocations make together


def operations_of(program: Program, instruction: Instruction) -> Operations:
    """One for each component of the result, and two for each term of a product. Moves and conversions are free."""
    opcode, operation = instruction.opcode, operation_of(program, instruction)
    operands = instruction.values[2:] if opcode == op.ExtInst else instruction.values

    def components(id: int) -> int:
        return math.prod(program.form_of(id).shape)

    if opcode in MULTIPLY_ADDS:
        a, total = program.matrix_of(operands[0]), program.matrix_of(instruction.result)
        return Operations(matrix=2 * a.columns * total.rows * total.columns / total.scope.holders)
    if opcode in VECTOR_PRODUCTS:
        rows = 5 if opcode == op.CooperativeVectorMatrixMulNV else 8
        return Operations(matrix=2 * program.integer(operands[rows]) * program.integer(operands[rows + 1]))
    if opcode == OUTER_PRODUCT:
        return Operations(matrix=2 * components(operands[2]) * components(operands[3]))
    if opcode in _INTEGER_DOTS:
        return Operations(
            integer=2 * (components(operands[0]) if program.form_of(operands[0]).shape else PACKED_COMPONENTS)
        )
    if operation in _DOTS:
        return Operations(floating=2 * components(operands[0]))
    if opcode in _PRODUCTS:
        return Operations(floating=2 * components(instruction.result) * program.form_of(operands[0]).shape[0])
    if opcode not in _COUNTED and not (
        opcode == op.ExtInst and operation and not str(operation).startswith(("Pack", "Unpack"))
    ):
        return Operations()
    result = program.form(instruction.type)
    count = math.prod(result.shape) * (2 if operation in _FUSED else 1)
    return Operations(integer=count) if result.dtype.kind in "iub" else Operations(floating=count)
