"""Between a texel's bytes and the four components that a shader sees."""

from __future__ import annotations

from functools import cache
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from glslcoop.runtime.launch.formats import Format
from glslcoop.runtime.launch.images import Bytes

Array: TypeAlias = NDArray[Any]

COMPONENTS = {"r": 0, "g": 1, "b": 2, "a": 3, "d": 0, "s": 0}  # where each channel goes
DTYPE_KINDS = {"unorm": "u", "srgb": "u", "uint": "u", "snorm": "i", "sint": "i", "sfloat": "f"}
HALF_BITS = 15  # without the sign. An unsigned float is a half that has lost that, and the end of its mantissa.
HALF_INFINITY = 0x7C00
SHARED_MANTISSA_BITS, SHARED_BIAS = 9, 15
LARGEST_SHARED = 65408.0


@cache
def storage_dtype(format: Format) -> np.dtype[Any]:
    """That of a channel, or of the whole texel if it is packed."""
    if format.is_packed:
        return np.dtype(f"u{format.size}")
    return np.dtype(f"{DTYPE_KINDS[format.encoding]}{format.bits[0] // 8}")


@cache
def component_dtype(format: Format) -> np.dtype[Any]:
    kind = {"float": "f", "uint": "u", "sint": "i"}[format.numeric]
    return np.dtype(f"{kind}{max(format.bits[0] // 8, 4)}")


def decode(format: Format, texels: Bytes) -> Array:
    """From (..., `format.size`) bytes to (..., 4) components. Those that the format lacks are 0, 0, 0 and 1."""
    stored = np.ascontiguousarray(texels).view(storage_dtype(format))
    if format.channels == "rgba" and not format.is_packed and format.encoding != "srgb":
        return _decode_field(format.encoding, format.bits[0], stored).astype(component_dtype(format))
    result = np.zeros((*stored.shape[:-1], 4), component_dtype(format))
    result[..., 3] = 1
    fields = _fields(format, stored)
    for channel, bits in zip(format.channels, format.bits, strict=True):
        if channel not in COMPONENTS:
            continue
        if "e" in fields:
            value = np.ldexp(fields[channel], fields["e"].astype(np.int32) - SHARED_BIAS - SHARED_MANTISSA_BITS)
        else:
            value = _decode_field(_encoding_of(format, channel), bits, fields[channel])
        result[..., COMPONENTS[channel]] = value
    return result


def encode(format: Format, components: Array) -> Bytes:
    """From (..., 4) components to (..., `format.size`) bytes. A channel that is too narrow saturates."""
    with np.errstate(all="ignore"):
        if "e" in format.channels:
            fields = _share_exponent(components[..., :3])
        else:
            fields = [
                _encode_field(_encoding_of(format, channel), bits, components[..., COMPONENTS[channel]])
                for channel, bits in zip(format.channels, format.bits, strict=True)
                if channel in COMPONENTS
            ]
        fields = [field.astype(storage_dtype(format)) for field in fields]
    if format.is_packed:
        shifted = [field << field.dtype.type(shift) for field, shift in zip(fields, _shifts(format), strict=False)]
        fields = [np.bitwise_or.reduce(shifted)]
    return np.stack(fields, -1).view(np.uint8)


def _shifts(format: Format) -> list[int]:
    return list(accumulate(format.bits[:-1], initial=0))


def _fields(format: Format, stored: Array) -> dict[str, Array]:
    if not format.is_packed:
        return {channel: stored[..., index] for index, channel in enumerate(format.channels)}
    places = zip(format.channels, _shifts(format), format.bits, strict=True)
    return {channel: (stored[..., 0] >> shift) & ((1 << bits) - 1) for channel, shift, bits in places}


def _encoding_of(format: Format, channel: str) -> str:
    return "unorm" if format.encoding == "srgb" and channel == "a" else format.encoding


@cache
def _srgb_table() -> Array:
    encoded = np.arange(256) / 255
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4).astype(np.float32)


def _decode_field(encoding: str, bits: int, field: Array) -> Array:
    value: Array = field
    if encoding == "unorm":
        value = field.astype(np.float32) / np.float32((1 << bits) - 1)
    elif encoding == "snorm":
        value = np.maximum(field.astype(np.float32) / np.float32((1 << (bits - 1)) - 1), np.float32(-1))
    elif encoding == "srgb":
        value = _srgb_table()[field]
    elif encoding == "ufloat":
        value = np.asarray(field << (HALF_BITS - bits)).astype(np.uint16).view(np.float16)
    return value


def _encode_field(encoding: str, bits: int, value: Array) -> Array:
    if encoding == "sfloat":
        return value
    if encoding == "ufloat":
        return _unsigned_float(value, bits)
    signed = encoding in ("snorm", "sint")
    largest = (1 << (bits - signed)) - 1
    if encoding in ("uint", "sint"):
        return value if bits >= 8 * value.itemsize else np.clip(value, -largest - 1 if signed else 0, largest)
    unit = np.clip(np.nan_to_num(value.astype(np.float64)), -1 if signed else 0, 1)
    if encoding == "srgb":
        unit = np.where(unit <= 0.0031308, unit * 12.92, 1.055 * unit ** (1 / 2.4) - 0.055)
    rounded: Array = np.rint(unit * largest)
    return rounded


def _unsigned_float(value: Array, bits: int) -> Array:
    """Rounds to nearest. Negative numbers become zero, and finite ones stay finite."""
    dropped = HALF_BITS - bits
    infinity = HALF_INFINITY >> dropped
    half = np.where(value > 0, np.minimum(value, np.finfo(np.float16).max), 0).astype(np.float16).view(np.uint16)
    finite = np.minimum((half + (1 << (dropped - 1))) >> dropped, infinity - 1)
    return np.where(np.isnan(value), infinity + 1, np.where(np.isposinf(value), infinity, finite))


def _share_exponent(colours: Array) -> list[Array]:
    clamped = np.clip(np.nan_to_num(colours.astype(np.float64)), 0, LARGEST_SHARED)
    brightest = clamped.max(-1)
    exponent = np.maximum(np.frexp(brightest)[1] + SHARED_BIAS, 0) * (brightest > 0)

    def mantissa(value: Array) -> Array:
        rounded: Array = np.floor(np.ldexp(value, SHARED_BIAS + SHARED_MANTISSA_BITS - exponent) + 0.5)
        return rounded

    exponent += mantissa(brightest) == 1 << SHARED_MANTISSA_BITS
    return [*(mantissa(clamped[..., index]) for index in range(3)), exponent]
