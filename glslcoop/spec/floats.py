"""The floating-point formats by their short names (`f16`, `e4m3`...): from numbers to bits and back."""

from __future__ import annotations

import math

from glslcoop.base.hints import Final

_DOUBLE_FRACTION: Final = 52


class FloatFormat:
    """`specials` is "ieee"; or "nan", where there is no infinity and only all ones is NaN; or "none"."""

    def __init__(self, exponent_bits: int, fraction_bits: int, glsl: str, specials: str = "ieee") -> None:
        self.exponent_bits = exponent_bits
        self.fraction_bits = fraction_bits
        self.glsl = glsl
        self.specials = specials
        self.bias = (1 << (exponent_bits - 1)) - 1
        self.sign = 1 << (exponent_bits + fraction_bits)
        reserved = {"ieee": 1 << fraction_bits, "nan": 1, "none": 0}[specials]
        self.largest = self.sign - 1 - reserved  # the bits of the largest finite value
        self.largest_value = self.decode(self.largest)
        self.overflow = {"ieee": math.inf, "nan": math.nan, "none": self.largest_value}[specials]

    def decode(self, bits: int) -> float:
        """A NaN keeps its payload."""
        magnitude = bits & (self.sign - 1)
        exponent, fraction = magnitude >> self.fraction_bits, magnitude & ((1 << self.fraction_bits) - 1)
        if magnitude > self.largest:
            import struct  # only for this, and slow to load

            wide = (0xFFF if bits & self.sign else 0x7FF) << _DOUBLE_FRACTION
            wide |= fraction << (_DOUBLE_FRACTION - self.fraction_bits)
            return float(struct.unpack("<d", wide.to_bytes(8, "little"))[0])
        significand = fraction | (1 << self.fraction_bits if exponent else 0)
        value = math.ldexp(float(significand), max(exponent, 1) - self.bias - self.fraction_bits)
        return -value if bits & self.sign else value

    def rounded(self, value: float) -> float:
        """The nearest value, ties to even. One that is too large becomes infinity, or else NaN, or else the largest."""
        if value == 0.0 or self.fraction_bits == _DOUBLE_FRACTION:
            return value
        if math.isnan(value):
            return 0.0 if self.specials == "none" else value
        magnitude = abs(value)
        if magnitude < 2.0 * self.largest_value:
            step = self._exponent(magnitude) - self.fraction_bits
            magnitude = math.ldexp(float(round(math.ldexp(magnitude, -step))), step)
        return math.copysign(magnitude if magnitude <= self.largest_value else self.overflow, value)

    def encode(self, value: float) -> int:
        """The bits of the nearest value."""
        value = self.rounded(value)
        sign = self.sign if math.copysign(1.0, value) < 0.0 else 0
        if value == 0.0:
            return sign
        if math.isnan(value) and self.specials == "ieee":
            import struct

            fraction = int.from_bytes(struct.pack("<d", value), "little") & ((1 << _DOUBLE_FRACTION) - 1)
            return sign | (self.largest + 1) | (fraction >> (_DOUBLE_FRACTION - self.fraction_bits) or 1)
        if math.isnan(value) or math.isinf(value):
            return sign | (self.largest + 1)
        exponent = self._exponent(value)
        significand = int(math.ldexp(abs(value), self.fraction_bits - exponent))
        return sign | (((exponent + self.bias - 1) << self.fraction_bits) + significand)

    def _exponent(self, value: float) -> int:
        return max(math.frexp(value)[1] - 1, 1 - self.bias)


class ScaleFormat(FloatFormat):
    """E8M0: the powers of two from 2^-127 on, and NaN. There is no sign and no zero."""

    def __init__(self, glsl: str) -> None:
        super().__init__(8, 0, glsl, "nan")

    def decode(self, bits: int) -> float:
        return math.nan if bits == self.sign - 1 else math.ldexp(1.0, bits - self.bias)

    def rounded(self, value: float) -> float:
        return self.decode(self.encode(value))

    def encode(self, value: float) -> int:
        """Rounds down, as the scale of a block of values is."""
        if math.isnan(value) or value == math.inf:
            return self.sign - 1
        return min(max(math.frexp(value)[1] - 1 + self.bias, 0), self.largest) if value > 0.0 else 0


class FixedFormat(FloatFormat):
    """MXINT8: a signed byte that counts sixty-fourths."""

    def __init__(self, glsl: str) -> None:
        super().__init__(1, 6, glsl, "none")

    def decode(self, bits: int) -> float:
        return math.ldexp(float((bits ^ self.sign) - self.sign), -self.fraction_bits)

    def rounded(self, value: float) -> float:
        return self.decode(self.encode(value))

    def encode(self, value: float) -> int:
        """Saturates, and leaves out -2 so that the range is symmetric."""
        bounded = 0.0 if math.isnan(value) else min(max(value, -self.largest_value), self.largest_value)
        return round(math.ldexp(bounded, self.fraction_bits)) & (2 * self.sign - 1)


FLOATS: Final[dict[str, FloatFormat]] = {
    "f16": FloatFormat(5, 10, "float16_t"),
    "f32": FloatFormat(8, 23, "float"),
    "f64": FloatFormat(11, 52, "double"),
    "bf16": FloatFormat(8, 7, "bfloat16_t"),
    "e4m3": FloatFormat(4, 3, "floate4m3_t", "nan"),
    "e5m2": FloatFormat(5, 2, "floate5m2_t"),
    "e2m3": FloatFormat(2, 3, "floate2m3_t", "none"),
    "e3m2": FloatFormat(3, 2, "floate3m2_t", "none"),
    "e2m1": FloatFormat(2, 1, "floate2m1_t", "none"),
    "e8m0": ScaleFormat("floatue8m0_t"),
    "mxint8": FixedFormat("floatmxint8_t"),
}
# By SPIR-V's FPEncoding.
ENCODINGS: Final = {
    0: "bf16",
    4214: "e4m3",
    4215: "e5m2",
    4223: "e2m3",
    4224: "e3m2",
    4225: "e2m1",
    4226: "e8m0",
    4227: "mxint8",
}
