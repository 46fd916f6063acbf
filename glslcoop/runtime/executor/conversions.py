"""Conversions between number types, and bit casts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.forms import Form
from glslcoop.runtime.executor.numerics import (
    SIGNED,
    UNSIGNED,
    Array,
    DType,
    aligned_with,
    by_component,
    converter,
    from_bits,
    reinterpret,
    signed,
    to_bits,
    to_float,
    to_integer,
    to_largest_float,
    unsigned,
)
from glslcoop.runtime.executor.steps import Builder, Operation, Pure, integer, plain, pure, typed, values_of
from glslcoop.spec import op
from glslcoop.spec.floats import FLOATS
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

TO_ZERO, UPWARD, DOWNWARD = values_of("FPRoundingMode", "RTZ RTP RTN")
MXINT8 = FLOATS["mxint8"]  # a signed byte that counts its smallest step


def _round(value: Array, dtype: DType, mode: int) -> Array:
    """Rounds to nearest, then steps back where that went the wrong way."""
    nearest, exact = to_float(value, dtype), value.astype(np.float64)
    goal = np.full_like(nearest, {TO_ZERO: 0, UPWARD: np.inf, DOWNWARD: -np.inf}[mode])
    wide = nearest.astype(np.float64)
    wrong = {TO_ZERO: abs(wide) > abs(exact), UPWARD: wide < exact, DOWNWARD: wide > exact}[mode]
    return np.where(wrong, np.nextafter(nearest, goal), nearest)


def _to_mxint8(value: Array, dtype: DType) -> Array:
    bounded = np.clip(value.astype(np.float64), -MXINT8.largest_value, MXINT8.largest_value)
    return to_integer(np.rint(bounded / MXINT8.decode(1)), dtype)


def _to_float(read: Operation) -> Builder:
    def build(program: Program, instruction: Instruction) -> Pure:
        dtype = program.form(instruction.type).dtype
        if program.declared.type_of(instruction.values[0]).scalar == "mxint8":
            return pure(instruction, lambda value: to_float(value * MXINT8.decode(1), dtype))
        if program.declared.types[instruction.type].scalar == "mxint8":
            return pure(instruction, lambda value: _to_mxint8(read(value), dtype))
        if program.declared.has(instruction.result, "SaturatedToLargestFloat8NormalConversionEXT"):
            return pure(instruction, lambda value: to_largest_float(read(value), dtype))
        mode = program.declared.decoration(instruction.result, "FPRoundingMode")
        if mode:
            return pure(instruction, lambda value: _round(read(value), dtype, mode))
        source = program.form_of(instruction.values[0])
        if read(source.zero).dtype == source.dtype:
            return pure(instruction, converter(source.dtype, dtype))
        return pure(instruction, lambda value: to_float(read(value), dtype))

    return build


def _to_integer(table: dict[int, DType]) -> Builder:
    return typed(lambda result, value: to_integer(value, table[result.dtype.itemsize]).view(result.dtype))


def _bitcast(program: Program, instruction: Instruction) -> Pure:
    result, source = program.form(instruction.type), program.form_of(instruction.values[0])
    if result.width == source.width:
        return pure(instruction, lambda value: value.view(result.dtype))
    if result.width % 8 == source.width % 8 == 0:
        return pure(instruction, lambda value: by_component(reinterpret(value, result.dtype, result.shape)))

    def regroup(value: Array) -> Array:
        bits = to_bits(value)[..., : source.width]
        return from_bits(bits.reshape(len(value), *result.shape, result.width), result.dtype)

    return pure(instruction, regroup)


def _bitcast_extract(result: Form, base: Array, offset: Array) -> Array:
    bits = unsigned(base)
    field: Array = (bits >> aligned_with(offset, base).astype(bits.dtype)) & ((1 << result.width) - 1)
    return field.astype(UNSIGNED[result.dtype.itemsize]).view(result.dtype)


def _quantize(value: Array) -> Array:
    half = value.astype(np.float16).astype(np.float32)
    return np.where(abs(half) < 2.0**-14, np.copysign(np.float32(0), half), half)


BUILDERS: dict[int, Builder] = {
    op.ConvertFToU: _to_integer(UNSIGNED),
    op.ConvertFToS: _to_integer(SIGNED),
    op.ConvertSToF: _to_float(signed),
    op.ConvertUToF: _to_float(unsigned),
    op.FConvert: _to_float(np.asarray),
    op.SConvert: integer(np.asarray, "s"),
    op.UConvert: integer(np.asarray, "u"),
    op.ConvertPtrToU: integer(np.asarray, "u"),
    op.ConvertUToPtr: integer(np.asarray, "u"),
    op.QuantizeToF16: plain(_quantize),
    op.Bitcast: _bitcast,
    op.BitCastArrayQCOM: _bitcast,
    op.BitcastExtractEXT: typed(_bitcast_extract),
}
