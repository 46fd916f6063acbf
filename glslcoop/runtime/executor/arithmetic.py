"""Arithmetic, comparisons, logic and bit operations, on scalars, vectors and cooperative types alike."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.faults import Unsupported
from glslcoop.runtime.executor.forms import Form
from glslcoop.runtime.executor.halves import HALF, SINGLE, on_halves, widened
from glslcoop.runtime.executor.numerics import (
    DOUBLE,
    SIGNED,
    UNSIGNED,
    Array,
    aligned_with,
    by_component,
    choose,
    count_bits,
    fused_multiply_add,
    reinterpret,
    remainder,
    saturating_add,
    to_float,
    unsigned,
    with_sign,
)
from glslcoop.runtime.executor.steps import Builder, Operation, Pure, floating, integer, plain, pure, real, typed
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


def _shift(operation: np.ufunc, sign: str) -> Builder:
    """A count past the width is undefined; GPUs use its low bits."""

    def build(program: Program, instruction: Instruction) -> Pure:
        base, count = instruction.values
        source, result = program.form_of(base).dtype, program.form(instruction.type).dtype
        read = (SIGNED if sign == "s" else UNSIGNED)[source.itemsize]
        low_bits = 8 * read.itemsize - 1

        def shift(value: Array, counts: Array) -> Array:
            shifted: Array = operation(value.view(read), counts).view(result)
            return shifted

        def wrapped(counts: Array) -> Array:
            return np.array(counts.item() & low_bits, read) if counts.size == 1 else counts.astype(read) & low_bits

        if not program.is_defined_constant(count):
            return Pure(lambda value, counts: shift(value, wrapped(counts)), [base, count])
        counts, apply = wrapped(program.constant(count)), operation if source == read == result else shift
        return Pure(lambda value: apply(value, counts), [base])

    return build


def _field(base: Array, offset: Array, count: Array) -> tuple[Array, Array]:
    """The offset in the type of `base`, and `count` low bits."""
    offset, count = (aligned_with(number, base).astype(base.dtype) for number in (offset, count))
    return offset, ~(~base.dtype.type(0) << count)


def _insert_field(base: Array, insert: Array, offset: Array, count: Array) -> Array:
    offset, ones = _field(base, offset, count)
    inserted: Array = (base & ~(ones << offset)) | ((insert & ones) << offset)
    return inserted


def _extract_field(base: Array, offset: Array, count: Array) -> Array:
    offset, ones = _field(base, offset, count)
    field: Array = (base >> offset) & ones
    return field


def _extract_signed_field(base: Array, offset: Array, count: Array) -> Array:
    _, ones = _field(base, offset, count)
    sign = ones ^ (ones >> 1)
    field: Array = (_extract_field(base, offset, count) ^ sign) - sign
    return field


def _reverse_bits(base: Array) -> Array:
    return _REVERSED_BYTES.take(np.ascontiguousarray(base).view(np.uint8)).view(base.dtype).byteswap()


def _with_carry(result: Form, a: Array, b: Array) -> Array:
    total = unsigned(a) + unsigned(b)
    return result.construct(total, total < unsigned(a))


def _with_borrow(result: Form, a: Array, b: Array) -> Array:
    return result.construct(unsigned(a) - unsigned(b), unsigned(a) < unsigned(b))


def _multiply_extended(is_signed: bool) -> Builder:
    def build(program: Program, instruction: Instruction) -> Pure:
        result = program.form(instruction.type)
        width = result.parts[0].width
        if width > 32:
            raise Unsupported(f"`Op{instruction.name}` on {width}-bit integers")
        wide = (SIGNED if is_signed else UNSIGNED)[8]

        def multiply(a: Array, b: Array) -> Array:
            product = with_sign(a, is_signed).astype(wide) * with_sign(b, is_signed).astype(wide)
            return result.construct(product, product >> width)

        return pure(instruction, multiply)

    return build


def _integer_dot(a_signed: bool, b_signed: bool) -> Builder:
    def build(program: Program, instruction: Instruction) -> Pure:
        result = program.form(instruction.type).dtype

        def components(vector: Array, is_signed: bool) -> Array:
            unpacked = vector if vector.ndim > 1 else reinterpret(vector, UNSIGNED[1], (4,))
            return with_sign(unpacked, is_signed).astype(np.int32 if unpacked.itemsize == 1 else np.int64)

        def dot(a: Array, b: Array, accumulator: Array | None = None) -> Array:
            total: Array = reduce(np.add, (components(a, a_signed) * components(b, b_signed)).T)
            if accumulator is not None:
                accumulator = with_sign(accumulator, a_signed)
                total = saturating_add(with_sign(total.astype(np.int64), a_signed), accumulator, accumulator.dtype)
            return total.astype(result)

        return pure(instruction, dot, [operand.value for operand in instruction.operands if operand.kind == "IdRef"])

    return build


def _scale(value: Array, factor: Array) -> Array:
    value, factor = by_component(value), aligned_with(factor, value).view(value.dtype)
    scaled: Array = on_halves(np.multiply, value, factor) if value.dtype == HALF else value * factor
    return scaled


def _dot(program: Program, instruction: Instruction) -> Pure:
    result = program.form(instruction.type).dtype

    def dot(a: Array, b: Array) -> Array:
        operands = by_component(a), by_component(b)
        if result == HALF:
            operands = widened(operands[0], SINGLE), widened(operands[1], SINGLE)
        products = np.multiply(*operands, dtype=DOUBLE)
        return to_float(np.add.reduce(products, 1), result)

    return pure(instruction, dot)


def _sum_of_products(axis: int, a: Array, b: Array) -> Array:
    """Of transposed values, since NumPy is slow unless the lanes are the inner axis."""
    total: Array = np.multiply(a, b, order="C").sum(axis).T
    return total


def _ordered_unequal(a: Array, b: Array) -> Array:
    unequal: Array = (a < b) | (a > b)
    return unequal


def _unless(operation: Operation) -> Builder:
    return plain(lambda a, b: ~operation(a, b))


# A matrix is an array of columns, so each product reads backwards.
BUILDERS: dict[int, Builder] = {
    op.SNegate: integer(np.negative),
    op.IAdd: integer(np.add),
    op.ISub: integer(np.subtract),
    op.IMul: integer(np.multiply),
    op.UDiv: integer(np.floor_divide, "u"),
    op.SDiv: integer(lambda a, b: (a - np.fmod(a, b)) // b, "s"),
    op.UMod: integer(remainder, "u"),
    op.SRem: integer(np.fmod, "s"),
    op.SMod: integer(remainder, "s"),
    op.IAddCarry: typed(_with_carry),
    op.ISubBorrow: typed(_with_borrow),
    op.UMulExtended: _multiply_extended(False),
    op.SMulExtended: _multiply_extended(True),
    **dict.fromkeys((op.SDot, op.SDotAccSat), _integer_dot(True, True)),
    **dict.fromkeys((op.UDot, op.UDotAccSat), _integer_dot(False, False)),
    **dict.fromkeys((op.SUDot, op.SUDotAccSat), _integer_dot(True, False)),
    op.FNegate: plain(np.negative),
    op.FAdd: floating(np.add),
    op.FSub: floating(np.subtract),
    op.FMul: floating(np.multiply),
    op.FDiv: floating(np.divide),
    op.FRem: plain(np.fmod),
    op.FMod: plain(np.remainder),
    op.FmaKHR: plain(fused_multiply_add),
    op.VectorTimesScalar: plain(_scale),
    op.MatrixTimesScalar: plain(_scale),
    op.VectorTimesMatrix: real(lambda vector, matrix: _sum_of_products(0, matrix.T, vector.T[:, None])),
    op.MatrixTimesVector: real(lambda matrix, vector: _sum_of_products(1, matrix.T, vector.T)),
    # NumPy 1 rounds a product of strided matrices in another way.
    op.MatrixTimesMatrix: real(lambda a, b: np.ascontiguousarray(b) @ np.ascontiguousarray(a)),
    op.OuterProduct: plain(lambda column, row: row[:, :, None] * column[:, None, :]),
    op.Transpose: plain(lambda matrix: matrix.swapaxes(1, 2)),
    op.Dot: _dot,
    **dict.fromkeys(
        (op.FDot2MixAcc32VALVE, op.FDot2MixAcc16VALVE, op.FDot4MixAcc32VALVE),
        real(lambda a, b, c: (a * b).sum(-1) + c),
    ),
    op.ShiftLeftLogical: _shift(np.left_shift, "u"),
    op.ShiftRightLogical: _shift(np.right_shift, "u"),
    op.ShiftRightArithmetic: _shift(np.right_shift, "s"),
    op.BitwiseOr: integer(np.bitwise_or),
    op.BitwiseXor: integer(np.bitwise_xor),
    op.BitwiseAnd: integer(np.bitwise_and),
    op.Not: integer(np.invert),
    op.BitFieldInsert: integer(_insert_field, "u"),
    op.BitFieldUExtract: integer(_extract_field, "u"),
    op.BitFieldSExtract: integer(_extract_signed_field, "u"),
    op.BitReverse: integer(_reverse_bits),
    op.BitCount: integer(count_bits, "u"),
    op.Any: plain(lambda vector: vector.any(-1)),
    op.All: plain(lambda vector: vector.all(-1)),
    op.IsNan: plain(np.isnan),
    op.IsInf: plain(np.isinf),
    op.LogicalEqual: plain(np.equal),
    op.LogicalNotEqual: plain(np.not_equal),
    op.LogicalOr: plain(np.logical_or),
    op.LogicalAnd: plain(np.logical_and),
    op.LogicalNot: plain(np.logical_not),
    op.Select: plain(choose),
    op.IEqual: integer(np.equal),
    op.INotEqual: integer(np.not_equal),
    op.UGreaterThan: integer(np.greater, "u"),
    op.SGreaterThan: integer(np.greater, "s"),
    op.UGreaterThanEqual: integer(np.greater_equal, "u"),
    op.SGreaterThanEqual: integer(np.greater_equal, "s"),
    op.ULessThan: integer(np.less, "u"),
    op.SLessThan: integer(np.less, "s"),
    op.ULessThanEqual: integer(np.less_equal, "u"),
    op.SLessThanEqual: integer(np.less_equal, "s"),
    op.FOrdEqual: plain(np.equal),
    op.FOrdNotEqual: plain(_ordered_unequal),
    op.FOrdLessThan: plain(np.less),
    op.FOrdGreaterThan: plain(np.greater),
    op.FOrdLessThanEqual: plain(np.less_equal),
    op.FOrdGreaterThanEqual: plain(np.greater_equal),
    op.FUnordEqual: _unless(_ordered_unequal),
    op.FUnordNotEqual: plain(np.not_equal),
    op.FUnordLessThan: _unless(np.greater_equal),
    op.FUnordGreaterThan: _unless(np.less_equal),
    op.FUnordLessThanEqual: _unless(np.greater),
    op.FUnordGreaterThanEqual: _unless(np.less),
    op.ExpectKHR: plain(lambda value, expected: value),
}
