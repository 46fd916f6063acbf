"""Constant values: those that the host gives for specialization, and the arithmetic of `OpSpecConstantOp`.

A scalar's value is its bits, as an unsigned `int` (0 or 1 for a bool). A composite's is a tuple of values. So that
no type is too large to hold, a tuple of one stands for that element repeated, and an `int` for a composite with those
bits in every scalar: `element` hides the difference.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from glslcoop.base.hints import TYPE_CHECKING, TypeAlias
from glslcoop.spec import grammar, integers
from glslcoop.spec.floats import FLOATS
from glslcoop.spirv.reader import SpirvError
from glslcoop.spirv.scalars import glsl_name, number
from glslcoop.spirv.types import Type

if TYPE_CHECKING:
    from typing import Any

Value: TypeAlias = "int | tuple[Value, ...]"
Spec: TypeAlias = "Mapping[Any, Any]"  # a specialization constant's id or name, to a Python or NumPy number
MAX_ELEMENTS = 1 << 16  # no instruction can list more


class SpecializationError(ValueError):
    """A specialization value names no constant of the module, or does not fit its type."""


def element(value: Value, index: int) -> Value:
    if isinstance(value, int):
        return value
    if len(value) != 1 and index >= len(value):
        raise SpirvError("damaged SPIR-V: a constant is indexed past its end")
    return value[0 if len(value) == 1 else index]


def scalar_bits(value: Value) -> int:
    if not isinstance(value, int):
        raise SpirvError("damaged SPIR-V: a composite constant is used as a scalar")
    return value


def encode(value: object, type: Type, label: str) -> int:
    """The bits of the host's `value` for the specialization constant that `label` names."""
    if getattr(value, "shape", None) == () and hasattr(value, "item"):
        value = value.item()  # a NumPy scalar
    problem = f"specialization constant {label} has type `{glsl_name(type.scalar)}`, which cannot hold {value!r}"
    if not isinstance(value, int | float):
        raise SpecializationError(problem)
    if type.scalar in FLOATS:
        format = FLOATS[type.scalar]
        finite = value == value and value not in (math.inf, -math.inf)
        largest = format.decode(format.largest)
        half_step = (largest - format.decode(format.largest - 1)) / 2
        if finite and not abs(value) < largest + half_step or not finite and format.specials == "none":
            raise SpecializationError(problem)
        return format.encode(float(value))
    width = 1 if type.kind == "bool" else type.width
    low = -(1 << (width - 1)) if type.scalar.startswith("s") else 0
    high = low + (1 << width) - 1
    if not low <= value <= high or value % 1:
        allowed = "true or false" if type.kind == "bool" else f"a whole number from {low} to {high}"
        raise SpecializationError(f"{problem}: give {allowed}")
    return int(value) % (1 << width)


_ON_FLOATS = ("FConvert", "QuantizeToF16")


def fold(name: str, type: Type, operands: Sequence[tuple[Type, Value]], literals: Sequence[int]) -> Value:
    """The value of `OpSpecConstantOp` for the operation `name`, whose result has `type`."""
    if name == "CompositeExtract":
        value = operands[0][1]
        for index in literals:
            value = element(value, index)
        return value
    if name == "CompositeInsert":
        return _insert(type, operands[1][1], literals, operands[0][1])
    if name == "VectorShuffle":
        (first, a), (_, b) = operands
        picks = [0 if index == 0xFFFFFFFF else index for index in literals]
        return tuple(element(a, index) if index < first.count else element(b, index - first.count) for index in picks)
    if name == "Select" and operands[0][0].kind == "bool":
        return operands[1][1] if operands[0][1] else operands[2][1]
    if not type.width or not all(operand.width for operand, _ in operands):
        raise SpirvError(f"damaged SPIR-V: `Op{name}` is applied to a constant that is no number")
    types = [operand for operand, _ in operands]
    lengths = [len(value) for _, value in operands if isinstance(value, tuple)]
    results = tuple(
        _fold_scalar(name, type, types, [scalar_bits(element(value, index)) for _, value in operands])
        for index in range(max(lengths, default=1))
    )
    return results if lengths else results[0]


def _fold_scalar(name: str, type: Type, types: list[Type], bits: list[int]) -> int:
    if name == "Select":
        return bits[1] if bits[0] else bits[2]
    if name not in _ON_FLOATS:
        opcode, result = grammar.by_name("Op", name).value, None
        if len(bits) == 1:
            result = integers.unary(opcode, bits[0], types[0].width)
        elif len(bits) == 2 and types[0].scalar not in FLOATS:
            result = integers.binary(opcode, bits[0], bits[1], types[0].width)
        if result is None:
            raise SpirvError(f"`Op{name}` is not supported in a specialization constant")
        return integers.wrap(result, type.width, False)
    if type.scalar not in FLOATS:
        raise SpirvError(f"`Op{name}` to `{type}` is not supported in a specialization constant")
    value = float(number(bits[0], types[0].scalar))
    if name == "QuantizeToF16":
        value = FLOATS["f16"].decode(FLOATS["f16"].encode(value))
        value = math.copysign(0, value) if abs(value) < 2**-14 else value
    return FLOATS[type.scalar].encode(value)


def _insert(type: Type, composite: Value, path: Sequence[int], part: Value) -> Value:
    if not path:
        return part
    count = len(type.fields) or type.count
    if not path[0] < count <= MAX_ELEMENTS:
        raise SpirvError(f"`OpCompositeInsert` at {path[0]} of `{type}` is not supported in a specialization constant")
    parts = [element(composite, index) for index in range(count)]
    parts[path[0]] = _insert(type.fields[path[0]].type if type.fields else type.inner, parts[path[0]], path[1:], part)
    return tuple(parts)
