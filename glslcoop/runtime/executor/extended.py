"""The GLSL.std.450 instruction set, by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor.forms import Form
from glslcoop.runtime.executor.halves import HALF, SINGLE
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import (
    DOUBLE,
    Array,
    DType,
    aligned_with,
    converter,
    highest_bit,
    lowest_bit,
    reinterpret,
    to_bits,
    to_integer,
)
from glslcoop.runtime.executor.steps import Builder, Pure, floating, integer, plain, real, stateful, typed
from glslcoop.runtime.executor.transfers import storer
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from collections.abc import Callable

    from glslcoop.runtime.executor.program import Program


def _dot(a: Array, b: Array) -> Array:
    """Keeps the axis, so that the result scales a vector. Scalars count as vectors of one."""
    product: Array = a * b
    return product.sum(-1, keepdims=True) if product.ndim > 1 else product


def _length(vector: Array) -> Array:
    length: Array = np.sqrt(_dot(vector, vector)).reshape(-1)
    return length


def _refract(incident: Array, normal: Array, eta: Array) -> Array:
    cosine = _dot(normal, incident)
    eta = eta[:, None] if incident.ndim > 1 else eta
    k = 1 - eta * eta * (1 - cosine * cosine)
    refracted: Array = np.where(k < 0, 0, eta * incident - (eta * cosine + np.sqrt(k)) * normal)
    return refracted


def _smooth_step(low: Array, high: Array, x: Array) -> Array:
    t = np.clip((x - low) / (high - low), 0, 1)
    smooth: Array = t * t * (3 - 2 * t)
    return smooth


def _cofactors(matrix: Array, rows: int | None = None) -> Array:
    """By expansion, which unlike elimination is exact on small integers and has no trouble with singular matrices.

    The matrix takes the first two axes, and the lanes the last.
    """
    size = len(matrix)
    others = np.array([[j for j in range(size) if j != i] for i in range(size)]).T
    minors = _determinant(matrix[others[:, None, :rows, None], others[None, :, None, :]])
    signs = (-1.0) ** np.add.outer(range(size), range(size))
    cofactors: Array = minors * aligned_with(signs[:rows], minors)
    return cofactors


def _determinant(matrix: Array) -> Array:
    determinant: Array = matrix[0, 0] if len(matrix) == 1 else (matrix[0] * _cofactors(matrix, 1)[0]).sum(0)
    return determinant


def _inverse(matrices: Array) -> Array:
    matrix = np.moveaxis(matrices, 0, -1)
    inverse: Array = (_cofactors(matrix) / _determinant(matrix)).T
    return inverse


def _scale_by_power(x: Array, exponent: Array) -> Array:
    scaled: Array = np.ldexp(x, np.clip(exponent, -4096, 4096).astype(np.int32))
    return scaled


def _with_second_result(split: Callable[[Array], tuple[Array, Array]]) -> Builder:
    """The forms that store through a pointer."""

    def build(program: Program, instruction: Instruction) -> Step:
        value, pointer = instruction.values
        store, second_type = storer(program, pointer), program.pointee(pointer).dtype

        def run(machine: Machine, x: Array) -> Array:
            first, second = split(x)
            store(machine, second.astype(second_type))
            return first

        return stateful(instruction, run, [value])

    return build


def _pack(field: type[np.integer]) -> Builder:
    dtype: DType = np.dtype(field)
    lowest, scale = -(dtype.kind == "i"), np.float32(np.iinfo(field).max)
    return typed(lambda result, v: _recast(result, to_integer(np.rint(np.clip(v, lowest, 1) * scale), dtype)))


def _unpack(field: type[np.integer]) -> Builder:
    dtype, scale = np.dtype(field), np.float32(np.iinfo(field).max)
    return plain(lambda word: np.maximum(reinterpret(word, dtype, (-1,)).astype(np.float32) / scale, -1))


def _recast(result: Form, value: Array) -> Array:
    return reinterpret(value, result.dtype, result.shape)


def _is_from_half(program: Program, id: int) -> bool:
    definition = program.definitions[id]
    return definition.opcode == op.FConvert and program.form_of(definition.operands[0].value).dtype == HALF


def _multiply_add(program: Program, instruction: Instruction) -> Pure:
    """As `real` would, but with fewer calls: scalar kernels do little else."""
    form, operands = program.form(instruction.type), instruction.values
    if form.dtype == SINGLE and all(_is_from_half(program, id) for id in instruction.values[:2]):
        return Pure(lambda a, b, c: a * b + c, operands, not form.shape)  # a single holds the product exactly
    widen, narrow = converter(form.dtype, DOUBLE), converter(DOUBLE, form.dtype)
    return Pure(lambda a, b, c: narrow(widen(a) * widen(b) + widen(c)), operands, not form.shape)


def _clamp(x: Array, low: Array, high: Array) -> Array:
    clamped: Array = np.fmin(np.fmax(x, low), high)
    return clamped


BUILDERS: dict[str, Builder] = {
    "Round": plain(np.rint),
    "RoundEven": plain(np.rint),
    "Trunc": plain(np.trunc),
    "Floor": plain(np.floor),
    "Ceil": plain(np.ceil),
    "Fract": plain(lambda x: x - np.floor(x)),
    "FAbs": plain(np.abs),
    "SAbs": integer(np.abs, "s"),
    "FSign": plain(np.sign),
    "SSign": integer(np.sign, "s"),
    "Radians": real(np.radians),
    "Degrees": real(np.degrees),
    "Sin": real(np.sin),
    "Cos": real(np.cos),
    "Tan": real(np.tan),
    "Asin": real(np.arcsin),
    "Acos": real(np.arccos),
    "Atan": real(np.arctan),
    "Sinh": real(np.sinh),
    "Cosh": real(np.cosh),
    "Tanh": real(np.tanh),
    "Asinh": real(np.arcsinh),
    "Acosh": real(np.arccosh),
    "Atanh": real(np.arctanh),
    "Atan2": real(np.arctan2),
    "Pow": real(np.power),
    "Exp": real(np.exp),
    "Log": real(np.log),
    "Exp2": real(np.exp2),
    "Log2": real(np.log2),
    "Sqrt": plain(np.sqrt),
    "InverseSqrt": real(lambda x: 1 / np.sqrt(x)),
    "Determinant": real(lambda matrices: _determinant(np.moveaxis(matrices, 0, -1))),
    "MatrixInverse": real(_inverse),
    "Modf": _with_second_result(np.modf),
    "ModfStruct": typed(lambda result, x: result.construct(*np.modf(x))),
    "Frexp": _with_second_result(np.frexp),
    "FrexpStruct": typed(lambda result, x: result.construct(*np.frexp(x))),
    "Ldexp": real(_scale_by_power),
    "FMin": floating(np.fmin),
    "NMin": floating(np.fmin),
    "UMin": integer(np.minimum, "u"),
    "SMin": integer(np.minimum, "s"),
    "FMax": floating(np.fmax),
    "NMax": floating(np.fmax),
    "UMax": integer(np.maximum, "u"),
    "SMax": integer(np.maximum, "s"),
    "FClamp": plain(_clamp),
    "NClamp": plain(_clamp),
    "UClamp": integer(_clamp, "u"),
    "SClamp": integer(_clamp, "s"),
    "FMix": real(lambda x, y, a: x * (1 - a) + y * a),
    "Step": plain(lambda edge, x: (~(x < edge)).astype(x.dtype)),
    "SmoothStep": real(_smooth_step),
    "Fma": _multiply_add,
    "PackSnorm4x8": _pack(np.int8),
    "PackUnorm4x8": _pack(np.uint8),
    "PackSnorm2x16": _pack(np.int16),
    "PackUnorm2x16": _pack(np.uint16),
    "PackHalf2x16": typed(lambda result, vector: _recast(result, vector.astype(np.float16))),
    "PackDouble2x32": typed(_recast),
    "UnpackSnorm4x8": _unpack(np.int8),
    "UnpackUnorm4x8": _unpack(np.uint8),
    "UnpackSnorm2x16": _unpack(np.int16),
    "UnpackUnorm2x16": _unpack(np.uint16),
    "UnpackHalf2x16": plain(lambda word: reinterpret(word, np.dtype(np.float16), (2,)).astype(np.float32)),
    "UnpackDouble2x32": typed(_recast),
    "Length": real(_length),
    "Distance": real(lambda a, b: _length(a - b)),
    "Cross": real(np.cross),
    "Normalize": real(lambda vector: vector / np.sqrt(_dot(vector, vector))),
    "FaceForward": real(lambda normal, incident, reference: np.where(_dot(reference, incident) < 0, normal, -normal)),
    "Reflect": real(lambda incident, normal: incident - 2 * _dot(normal, incident) * normal),
    "Refract": real(_refract),
    "FindILsb": integer(lambda x: lowest_bit(to_bits(x))),
    "FindUMsb": integer(lambda x: highest_bit(to_bits(x))),
    "FindSMsb": integer(lambda x: highest_bit(to_bits(np.where(x < 0, ~x, x))), "s"),
}
