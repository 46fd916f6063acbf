"""Built-in functions and linear algebra on constants, by the name of their SPIR-V instruction.

Few shaders need this, so it is imported on first use and stays plain Python.
"""

from __future__ import annotations

import math

from glslcoop.base.hints import TYPE_CHECKING, Callable
from glslcoop.ir.folding import bits_of, divided, from_bits, integer, real, signed_bits_of
from glslcoop.ir.numbers import float_bits, float_from_bits, rounded
from glslcoop.ir.opcodes import is_extended
from glslcoop.ir.tree import EXTENDED, Constant, Static
from glslcoop.ir.types import FLOAT, FLOATING, HALF, Type
from glslcoop.spec import grammar
from glslcoop.spec.integers import wrap

if TYPE_CHECKING:
    from typing import Any

    Rule = Callable[..., Any]


def _clamp(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


def _nan_min(x: float, y: float) -> float:
    return y if math.isnan(x) or y < x else x


def _nan_max(x: float, y: float) -> float:
    return y if math.isnan(x) or y > x else x


def _whole(rounding: Callable[[float], int]) -> Rule:
    return lambda x: math.copysign(rounding(x), x) if math.isfinite(x) else x


def _logarithm(function: Callable[[float], float]) -> Rule:
    return lambda x: -math.inf if x == 0 else function(x)


def _smooth_step(low: float, high: float, x: float) -> float:
    t = _clamp(divided(x - low, high - low), 0.0, 1.0)
    return t * t * (3 - 2 * t)


def _mask(bits: int) -> int:
    return (1 << bits) - 1


def _extract(x: int, offset: int, count: int, signed: bool) -> int:
    """A larger offset or count than 63 is undefined, and must only not make a huge number."""
    offset, count = offset % 64, count % 64
    return wrap(x >> offset, count, signed) if count else 0


def _insert(x: int, new: int, offset: int, count: int) -> int:
    offset, count = offset % 64, count % 64
    field = _mask(count) << offset
    return (x & ~field) | ((new << offset) & field)


def _dot(x: list[float], y: list[float]) -> float:
    return sum(a * b for a, b in zip(x, y, strict=True))


def _transpose(m: list[list[float]]) -> list[list[float]]:
    return [list(row) for row in zip(*m, strict=True)]


def _cofactor(m: list[list[float]], column: int, row: int) -> float:
    minor = [[x for r, x in enumerate(values) if r != row] for c, values in enumerate(m) if c != column]
    return _determinant(minor) * (-1 if (column + row) % 2 else 1)


def _determinant(m: list[list[float]]) -> float:
    return sum(x * _cofactor(m, 0, row) for row, x in enumerate(m[0])) if m else 1.0


def _refract(i: list[float], n: list[float], eta: list[float]) -> list[float]:
    k = 1 - eta[0] ** 2 * (1 - _dot(n, i) ** 2)
    return [0.0 if k < 0 else eta[0] * a - (eta[0] * _dot(n, i) + math.sqrt(k)) * b for a, b in zip(i, n, strict=True)]


def _pack(bits: int, encode: Callable[[float], int]) -> Rule:
    return lambda v: sum((encode(x) & _mask(bits)) << (bits * lane) for lane, x in enumerate(v))


def _unpack(bits: int, decode: Callable[[int], float]) -> Rule:
    return lambda p: [decode((p[0] >> shift) & _mask(bits)) for shift in range(0, 32, bits)]


def _normalised_packings(bits: int) -> dict[str, Rule]:
    shape, top, half = f"{32 // bits}x{bits}", _mask(bits), _mask(bits - 1)
    return {
        f"PackUnorm{shape}": _pack(bits, lambda x: round(rounded(_clamp(x, 0, 1) * top, FLOAT))),
        f"PackSnorm{shape}": _pack(bits, lambda x: round(rounded(_clamp(x, -1, 1) * half, FLOAT))),
        f"UnpackUnorm{shape}": _unpack(bits, lambda x: x / top),
        f"UnpackSnorm{shape}": _unpack(bits, lambda x: max(_extract(x, 0, bits, True) / half, -1)),
    }


_FROM_MATH = "Radians Degrees Sin Cos Tan Asin Acos Atan Atan2 Sinh Cosh Tanh Asinh Acosh Atanh Pow Exp Exp2 Sqrt Ldexp"
PER_COMPONENT: dict[str, Rule] = {
    **{name: getattr(math, name.lower()) for name in _FROM_MATH.split()},
    **{kind + name: rule for kind in "FSU" for name, rule in (("Min", min), ("Max", max), ("Clamp", _clamp))},
    "NMin": _nan_min,
    "NMax": _nan_max,
    "NClamp": lambda x, low, high: _nan_min(_nan_max(x, low), high),
    **dict.fromkeys(["FAbs", "SAbs"], abs),
    **dict.fromkeys(["FSign", "SSign"], lambda x: (x > 0) - (x < 0)),
    **dict.fromkeys(["Round", "RoundEven"], _whole(round)),
    **dict.fromkeys(["FindSMsb", "FindUMsb"], lambda x: (~x if x < 0 else x).bit_length() - 1),
    "Floor": _whole(math.floor),
    "Ceil": _whole(math.ceil),
    "Trunc": _whole(math.trunc),
    "Fract": lambda x: x % 1.0,
    "FMod": lambda x, y: x % y,
    "Log": _logarithm(math.log),
    "Log2": _logarithm(math.log2),
    "InverseSqrt": lambda x: divided(1.0, math.sqrt(x)),
    "FMix": lambda x, y, a: x * (1 - a) + y * a,
    "Step": lambda edge, x: 0.0 if x < edge else 1.0,
    "SmoothStep": _smooth_step,
    "Fma": lambda a, b, c: a * b + c,
    "IsNan": math.isnan,
    "IsInf": math.isinf,
    "FindILsb": lambda x: (x & -x).bit_length() - 1,
    "BitCount": int.bit_count,
    "BitReverse": lambda x: int(f"{x:032b}"[::-1], 2),
    "BitFieldSExtract": lambda x, offset, count: _extract(x, offset, count, True),
    "BitFieldUExtract": lambda x, offset, count: _extract(x, offset, count, False),
    "BitFieldInsert": _insert,
}

# These take each operand as a list, a scalar too.
WHOLE: dict[str, Rule] = {
    "Dot": _dot,
    "Any": any,
    "All": all,
    "Length": lambda x: math.hypot(*x),
    "Distance": math.dist,
    "Normalize": lambda x: [divided(a, math.hypot(*x)) for a in x],
    "Cross": lambda x, y: [x[i - 2] * y[i - 1] - x[i - 1] * y[i - 2] for i in range(3)],
    "FaceForward": lambda n, i, reference: n if _dot(reference, i) < 0 else [-a for a in n],
    "Reflect": lambda i, n: [a - 2 * _dot(n, i) * b for a, b in zip(i, n, strict=True)],
    "Refract": _refract,
    "Transpose": _transpose,
    "OuterProduct": lambda column, row: [[a * b for a in column] for b in row],
    "Determinant": _determinant,
    "MatrixInverse": lambda m: [
        [divided(_cofactor(m, row, column), _determinant(m)) for row in range(len(m))] for column in range(len(m))
    ],
    "MatrixTimesScalar": lambda m, s: [[a * s[0] for a in column] for column in m],
    "VectorTimesMatrix": lambda v, m: [_dot(v, column) for column in m],
    "MatrixTimesVector": lambda m, v: [_dot(v, row) for row in _transpose(m)],
    "MatrixTimesMatrix": lambda m, n: [[_dot(column, row) for row in _transpose(m)] for column in n],
    "PackHalf2x16": _pack(16, lambda x: float_bits(rounded(x, HALF), HALF)),
    "UnpackHalf2x16": _unpack(16, lambda x: float_from_bits(x, HALF)),
    **_normalised_packings(8),
    **_normalised_packings(16),
}


def _plain(value: Static, signed: bool) -> Any:
    if value.items:
        return [_plain(item, signed) for item in value.items]
    if value.type.kind >= FLOATING:
        return value.real
    return signed_bits_of(value) if signed else bits_of(value)


def _typed(type: Type, value: Any) -> Constant:
    if type.count:
        return Constant(type, 0, 0.0, [_typed(type.element, item) for item in value])
    value = value[0] if isinstance(value, list) else value
    return real(type, float(value)) if type.kind >= FLOATING else integer(type, int(value))


def _apply(rule: Rule, arguments: list[Any]) -> Any:
    try:
        return rule(*arguments)
    except OverflowError:
        return math.copysign(math.inf, arguments[0]) if rule in (math.sinh, math.ldexp) else math.inf
    except (ValueError, ZeroDivisionError):
        return math.nan


def _bitcast(type: Type, value: Static) -> Constant:
    bits = sum(bits_of(item) << (item.type.bits * lane) for lane, item in enumerate(value.items or [value]))
    items: list[Static] = [from_bits(type.component, bits >> (type.bits * lane)) for lane in range(type.count)]
    return Constant(type, 0, 0.0, items) if items else from_bits(type, bits)


def fold(opcode: int, type: Type, operands: list[Static]) -> Constant | None:
    if is_extended(opcode):
        entry = grammar.by_value("GLSL.std.450", opcode - EXTENDED)
    else:
        entry = grammar.by_value("Op", opcode)
    name = entry.name if entry else ""
    if name == "Bitcast":
        return _bitcast(type, operands[0])
    signed = name.startswith(("S", "FindS", "Ldexp"))  # the instruction decides this, not the type
    lists = [_plain(operand, signed) if operand.items else [_plain(operand, signed)] for operand in operands]
    if name in PER_COMPONENT:
        lanes = [[values[lane % len(values)] for values in lists] for lane in range(type.lanes)]
        return _typed(type, [_apply(PER_COMPONENT[name], arguments) for arguments in lanes])
    try:
        return _typed(type, WHOLE[name](*lists)) if name in WHOLE else None
    except (ValueError, OverflowError):  # packing a NaN, for one: leave it to the device
        return None
