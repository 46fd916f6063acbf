"""Scalar formats by their short names (`bool`, `s8`, `u32`, `f16`, `e4m3`...): from bits to numbers and back."""

from __future__ import annotations

import math
from typing import NamedTuple


class FloatFormat(NamedTuple):
    exponent_bits: int
    fraction_bits: int
    glsl: str
    specials: str = "ieee"  # or "nan": no infinity, and only all ones is NaN; or "none"

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @property
    def sign(self) -> int:
        return 1 << self.exponent_bits + self.fraction_bits

    @property
    def largest(self) -> int:
        """The bits of the largest finite value."""
        return self.sign - 1 - {"ieee": 1 << self.fraction_bits, "nan": 1, "none": 0}[self.specials]

    def decode(self, bits: int) -> float:
        magnitude = bits & self.sign - 1
        exponent, fraction = divmod(magnitude, 1 << self.fraction_bits)
        if magnitude > self.largest:
            value = math.nan if fraction else math.inf
        else:
            significand = fraction | (exponent > 0) << self.fraction_bits
            value = math.ldexp(significand, max(exponent, 1) - self.bias - self.fraction_bits)
        return -value if bits & self.sign else value

    def encode(self, value: float) -> int:
        """Round to nearest even. Too large a value becomes infinity, or else NaN, or else the largest value."""
        if math.isnan(value):
            return self.sign - 1
        magnitude = overflow = min(self.largest + 1, self.sign - 1)
        if math.isfinite(value):
            exponent = max(math.frexp(value)[1] - 1 + self.bias, 1) if value else 1
            significand = round(math.ldexp(abs(value), self.bias + self.fraction_bits - exponent))
            magnitude = min((exponent - 1 << self.fraction_bits) + significand, overflow)
        return magnitude | (self.sign if math.copysign(1, value) < 0 else 0)


FLOATS = {
    "f16": FloatFormat(5, 10, "float16_t"),
    "f32": FloatFormat(8, 23, "float"),
    "f64": FloatFormat(11, 52, "double"),
    "bf16": FloatFormat(8, 7, "bfloat16_t"),
    "e4m3": FloatFormat(4, 3, "floate4m3_t", "nan"),
    "e5m2": FloatFormat(5, 2, "floate5m2_t"),
    "e2m3": FloatFormat(2, 3, "floate2m3_t", "none"),
    "e3m2": FloatFormat(3, 2, "floate3m2_t", "none"),
    "e2m1": FloatFormat(2, 1, "floate2m1_t", "none"),
}
# By SPIR-V's FPEncoding. The last two are not sign-and-magnitude formats, so their values are given as bits.
ENCODINGS = {
    0: "bf16",
    4214: "e4m3",
    4215: "e5m2",
    4223: "e2m3",
    4224: "e3m2",
    4225: "e2m1",
    4226: "e8m0",
    4227: "mxint8",
}
# By VkComponentTypeKHR, whose values are also SPIR-V's for cooperative vector interpretations.
COMPONENT_TYPES = {
    **dict(enumerate(["f16", "f32", "f64", "s8", "s16", "s32", "s64", "u8", "u16", "u32", "u64"])),
    1000141000: "bf16",
    1000491000: "s8packed",
    1000491001: "u8packed",
    1000491002: "e4m3",
    1000491003: "e5m2",
}


def float_name(width: int, encoding: int | None = None) -> str:
    return f"f{width}" if encoding is None else ENCODINGS.get(encoding, f"encoding{encoding}")


def signed(bits: int, width: int) -> int:
    return bits - (1 << width) if bits >> width - 1 & 1 else bits


def number(bits: int, scalar: str) -> bool | int | float:
    if scalar == "bool":
        return bool(bits)
    if scalar in FLOATS:
        return FLOATS[scalar].decode(bits)
    return signed(bits, int(scalar[1:])) if scalar.startswith("s") else bits


def glsl_name(scalar: str) -> str:
    if scalar in FLOATS:
        return FLOATS[scalar].glsl
    stem = {"s": "int", "u": "uint"}.get(scalar[:1])
    if stem is None:
        return scalar
    return stem if scalar[1:] == "32" else f"{stem}{scalar[1:]}_t"
