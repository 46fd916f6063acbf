"""How the marks of an instruction's operands reach its result.

An instruction that only moves data is run again on the marks. Any other has a rule here, which says for each scalar of
the result the highest mark among the scalars that it is computed from. Real kernels compute on padding and then drop
it, so the rules are as narrow as the arithmetic: in a matrix product, a row spoils only its own results.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import reduce
from typing import Any

import numpy as np

from glslcoop.runtime.executor import subgroups
from glslcoop.runtime.executor.forms import Form
from glslcoop.runtime.executor.machine import Machine
from glslcoop.runtime.executor.numerics import Array, aligned_with, to_bits, unsigned
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.teams import Teams
from glslcoop.runtime.executor.watching import Marked, bare, marks_of
from glslcoop.runtime.sanitizer.sites import VECTOR_PRODUCTS, Operation, operation_of
from glslcoop.runtime.sanitizer.values.origins import LASTING, WRAPPED, byte_rows, marks_from, numbers_of, within
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

# From the machine, the operands' values, and the highest mark of each of their scalars.
Rule = Callable[[Machine, list[Array], list[Array]], Array]
# From the machine and the operands, marked or not, to the marks of the result; None leaves it to the `Rule`.
ByteRule = Callable[..., Array | None]

MOVES = frozenset(
    [
        *(op.CompositeConstruct, op.CompositeConstructReplicateEXT, op.CompositeExtract, op.CompositeInsert),
        *(op.VectorShuffle, op.CopyObject, op.CopyLogical, op.Transpose, op.ExpectKHR, op.Bitcast),
        *(op.CooperativeMatrixConvertUseEXT, op.CooperativeMatrixTransposeNV, op.BitCastArrayQCOM),
        *(op.CompositeConstructCoopMatQCOM, op.CompositeExtractCoopMatQCOM),
    ]
)
# These move data to or from the place that their last operand gives.
PICKS = frozenset([op.VectorExtractDynamic, op.VectorInsertDynamic, op.ExtractSubArrayQCOM])
# These give a value that they were handed.
_COPIES: frozenset[Operation] = MOVES.union(
    PICKS, [op.Load, op.Variable, op.Phi, op.Select, op.Function, op.FunctionParameter, op.FunctionCall]
)
MULTIPLY_ADDS = (op.CooperativeMatrixMulAddKHR, op.CooperativeMatrixMulAddNV)
VOTES = (
    *(op.GroupNonUniformAny, op.GroupNonUniformAll, op.GroupNonUniformAllEqual, op.GroupNonUniformBallot),
    *(op.SubgroupAnyKHR, op.SubgroupAllKHR, op.SubgroupAllEqualKHR, op.SubgroupBallotKHR),
)
# Their results have the shape of an operand, but each component depends on the others.
MIXING = ("Normalize", "Cross", "FaceForward", "Reflect", "Refract", "MatrixInverse")
_RESIZES = (op.UConvert, op.SConvert)
INTEGER_BOUNDS = ("UMin", "SMin", "UMax", "SMax", "UClamp", "SClamp")
# The arithmetic that offsets are made of. A mask, a shift, `^` and `%` are not: they are what ends a hash.
CARRIERS: frozenset[Operation] = frozenset(
    [op.IAdd, op.ISub, op.IMul, op.UDiv, op.SDiv, op.SNegate, *_RESIZES, *INTEGER_BOUNDS]
)


def by_way_of(program: Program, operations: Collection[Operation]) -> Callable[[int], bool]:
    """For a search in `Dependences` that goes only through copies and these operations."""
    passing = _COPIES.union(operations)
    return lambda id: operation_of(program, program.definitions[id]) in passing


def stays_wrapped(operation: Operation, values: list[Array], numbers: list[Array], result: Array) -> Array:
    """Where one of `CARRIERS` hands on the mark of an integer that has wrapped."""
    if operation in INTEGER_BOUNDS:
        chosen = [(unsigned(value) == unsigned(result)) & (of != 0) for value, of in zip(values, numbers, strict=True)]
        return np.asarray(reduce(np.logical_or, chosen))
    if operation == op.ISub:  # a difference may wrap back to what is right
        return np.asarray((numbers[1] == 0) & (unsigned(values[0]) >= unsigned(values[1])))
    if operation in _RESIZES:  # narrowing is a mask, and widening to 64 bits has been reported
        return np.full(result.shape, values[0].itemsize < result.itemsize < 8)
    return np.ones(result.shape, bool)


def value_operands(program: Program, instruction: Instruction) -> list[int]:
    """The ids of the numbers and composites that an instruction works on."""
    ids = [each.value for each in instruction.operands if each.kind == "IdRef"]
    definitions = [program.definitions[id] for id in ids]
    return [each.result for each in definitions if each.type and each.opcode != op.Function]


def rule_for(program: Program, instruction: Instruction) -> Rule:
    opcode, result = instruction.opcode, program.form(instruction.type)
    if opcode in MULTIPLY_ADDS:
        return _multiply_add(program, instruction)
    if opcode in subgroups.REDUCTIONS:
        kind, _, cluster = subgroups.reduction_operands(program, instruction)
        return lambda machine, _, numbers: subgroups.combine_lanes(machine, numbers[0], np.fmax, kind, cluster)
    if opcode in VOTES:
        return _vote
    if opcode in VECTOR_PRODUCTS:
        return lambda machine, _, numbers: _highest(numbers[0])
    if opcode in _PRODUCTS:
        return lambda machine, _, numbers: _PRODUCTS[opcode](*numbers)
    if opcode == op.IMul:
        return _integer_product
    if operation_of(program, instruction) in MIXING or result.dtype.names:
        return lambda machine, _, numbers: reduce(np.maximum, map(_highest, numbers))
    return lambda machine, _, numbers: reduce(np.maximum, [_fitted(each, result) for each in numbers])


def _highest(numbers: Array) -> Array:
    highest: Array = numbers.reshape(len(numbers), -1).max(1)
    return highest


def _fitted(numbers: Array, result: Form) -> Array:
    return numbers if numbers.shape[1:] == result.shape else aligned_with(_highest(numbers), result.zero)


def _vote(machine: Machine, values: list[Array], numbers: list[Array]) -> Array:
    return subgroups.combine_lanes(machine, _highest(numbers[0]), np.fmax, subgroups.REDUCE, subgroups.BALLOT_BITS)


def _integer_product(machine: Machine, values: list[Array], numbers: list[Array]) -> Array:
    """Zero times any integer is zero. Not so for a float, which may be a NaN."""
    (a, b), (of_a, of_b) = values, numbers
    highest: Array = np.maximum(of_a * ((b != 0) | (of_b != 0)), of_b * (a != 0))
    return highest


# A matrix is an array of columns.
_PRODUCTS: dict[int, Callable[[Array, Array], Array]] = {
    op.MatrixTimesVector: lambda matrix, vector: np.maximum(matrix.max(1), vector.max(1, keepdims=True)),
    op.VectorTimesMatrix: lambda vector, matrix: np.maximum(matrix.max(2), vector.max(1, keepdims=True)),
    op.MatrixTimesMatrix: lambda a, b: np.maximum(a.max(1)[:, None, :], b.max(2)[:, :, None]),
    op.OuterProduct: lambda column, row: np.maximum(row[:, :, None], column[:, None, :]),
}


def _multiply_add(program: Program, instruction: Instruction) -> Rule:
    result, forms = program.matrix_of(instruction.result), [program.matrix_of(id) for id in instruction.values[:3]]

    def rule(machine: Machine, values: list[Array], numbers: list[Array]) -> Array:
        teams = Teams(machine, result, "matrix multiply-add")
        of_a, of_b, of_c = map(teams.gather, numbers, forms)
        rows, columns = of_a.max(2, keepdims=True), of_b.max(1, keepdims=True)
        if result.dtype.kind in "iu":  # zeros on one side make up for padding on the other
            a, b = map(teams.gather, values[:2], forms)
            rows = rows * _any_pair(of_a != 0, (b != 0) | (of_b != 0))
            columns = columns * _any_pair(a != 0, of_b != 0)
        return teams.spread(np.maximum(np.maximum(rows, columns), of_c), result)

    return rule


def _any_pair(left: Array, right: Array) -> Array:
    return np.asarray(left.astype(np.float32) @ right.astype(np.float32) > 0)


def byte_rule_for(program: Program, instruction: Instruction) -> ByteRule | None:
    """For the instructions that keep the bytes of a scalar apart, as code that packs a word bit by bit needs."""
    opcode, result = instruction.opcode, program.form(instruction.type)
    if opcode in subgroups.SHUFFLES:
        return lambda machine, value, *operands: _shuffled(opcode, machine, value, *operands)
    name = str(operation_of(program, instruction))
    if name.startswith("Unpack"):
        return lambda machine, word: _unpacked(word, result)
    if name.startswith("Pack"):
        return lambda machine, vector: _packed(vector, result, clamps="norm" in name)
    if opcode in _RESIZES:
        return lambda machine, value: _resized(value, result)
    rule = _BYTE_RULES.get(opcode)
    return rule and (lambda machine, *operands: _as(rule(*operands), result))


def _as(marks: Array | None, result: Form) -> Array | None:
    return None if marks is None else marks.view(result.dtype)


def _bytes(value: Array) -> Array:
    return np.ascontiguousarray(value)[..., None].view(np.uint8)


def _joined(parts: Array) -> Array:
    return np.ascontiguousarray(parts).view(f"u{parts.shape[-1]}")[..., 0]


def _lasting(value: Any) -> Array:
    """The bits of a NaN are a well-defined integer."""
    marks = _bytes(marks_of(value))
    return _joined(marks * (marks >= LASTING.start))


def _resized(value: Any, result: Form) -> Array | None:
    if within(numbers_of(value), WRAPPED).any():
        return None
    return _lasting(value).astype(unsigned(result.zero).dtype).view(result.dtype)


def _shuffled(opcode: int, machine: Machine, value: Any, *operands: Any) -> Array | None:
    if Marked in map(type, operands):
        return None
    return subgroups.read_lane(machine, marks_of(value), subgroups.source_of(opcode, machine, *operands))


def _unpacked(word: Any, result: Form) -> Array:
    fields = byte_rows(word.marks).reshape(len(word.marks), result.shape[0], -1).max(2)
    return marks_from(fields, result)


def _packed(vector: Any, result: Form, clamps: bool) -> Array:
    fields = numbers_of(vector)
    fields = fields * (fields >= LASTING.start) if clamps else fields
    return _joined(fields.repeat(result.size // fields.shape[1], 1)).view(result.dtype)


def _selected(condition: Any, a: Any, b: Any) -> Array:
    marks = np.where(aligned_with(bare(condition), bare(a)), marks_of(a), marks_of(b))
    if type(condition) is not Marked:
        return marks
    doubt = aligned_with(numbers_of(condition), marks)[..., None]
    return np.ascontiguousarray(np.maximum(_bytes(marks), doubt)).view(marks.dtype)[..., 0]


def _masked(identity: bool) -> Callable[[Any, Any], Array]:
    """For `&`, whose identity is all ones, and `|`. A byte that the other operand decides is well-defined."""

    def survivors(value: Any, other: Any) -> Array:
        passing = bare(other) if identity else ~bare(other)
        passes = _bytes(passing) != 0
        if passing.dtype.kind != "b":
            # Marks are for whole bytes. A mask that spares most bits is clearing a field, to fill it next.
            bits = to_bits(passing)
            passes &= (_bytes(passing) == 0xFF) | (2 * bits.sum(-1, keepdims=True) <= bits.shape[-1])
        surviving: Array = _bytes(_lasting(value)) * (passes | (_bytes(marks_of(other)) != 0))
        return surviving

    return lambda a, b: _joined(np.maximum(survivors(a, b), survivors(b, a)))


def _exclusive_or(a: Any, b: Any) -> Array:
    return _joined(np.maximum(_bytes(_lasting(a)), _bytes(_lasting(b))))


def _shifted(shift: np.ufunc) -> Callable[[Any, Any], Array | None]:
    def rule(base: Any, count: Any) -> Array | None:
        if type(count) is Marked:
            return None
        marks = _lasting(base)
        # Rounding up to the left lets a word that is filled from below, a few bits at a time, become well-defined.
        places = (count.astype(marks.dtype) + (7 if shift is np.left_shift else 0)) // 8
        shifted: Array = shift(marks, np.minimum(places, marks.itemsize - 1) * 8)
        return shifted

    return rule


def _field_bytes(base: Array, offset: Array, count: Array) -> Array:
    first, end = (aligned_with(each.astype(np.int64), base)[..., None] for each in (offset, offset + count))
    starts = np.arange(base.itemsize) * 8
    return (starts + 8 > first) & (starts < end)


def _inserted(base: Any, insert: Any, offset: Any, count: Any) -> Array | None:
    if Marked in (type(offset), type(count)):
        return None
    field = _field_bytes(bare(base), offset, count)
    return _joined(np.where(field, _bytes(_lasting(insert))[..., :1], _bytes(_lasting(base))))


def _extracted(base: Any, offset: Any, count: Any) -> Array | None:
    if Marked in (type(offset), type(count)):
        return None
    highest = (_bytes(_lasting(base)) * _field_bytes(bare(base), offset, count)).max(-1, keepdims=True)
    return _joined(highest.repeat(bare(base).itemsize, -1))


_BYTE_RULES: dict[int, Callable[..., Array | None]] = {
    op.Select: _selected,
    **dict.fromkeys((op.BitwiseAnd, op.LogicalAnd), _masked(identity=True)),
    **dict.fromkeys((op.BitwiseOr, op.LogicalOr), _masked(identity=False)),
    op.BitwiseXor: _exclusive_or,
    op.ShiftLeftLogical: _shifted(np.left_shift),
    **dict.fromkeys((op.ShiftRightLogical, op.ShiftRightArithmetic), _shifted(np.right_shift)),
    op.BitFieldInsert: _inserted,
    **dict.fromkeys((op.BitFieldUExtract, op.BitFieldSExtract), _extracted),
}
