"""Types, their literals, and where their scalars lie in a block. Nothing here is shared with the compiler.

Every float that a program keeps is *tame*: a multiple of 1/2 from -8 to 8. One operation on tame values is exact even
in half precision, so neither rounding nor fusing can tell two builds apart.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from random import Random


@dataclass(frozen=True, eq=False)
class Shape:
    name: str
    form: str  # scalar, vector, matrix, array or struct
    kind: str = ""  # of the components, in NumPy's letters: b, i, u or f
    bits: int = 0
    parts: tuple[Shape, ...] = ()

    @property
    def scalar(self) -> Shape:
        return SCALARS[self.kind, self.bits]

    @property
    def lanes(self) -> int:
        return len(self.parts) or 1

    @property
    def dtype(self) -> str:
        return f"<{self.kind.replace('b', 'u')}{self.bits // 8}"


_NAMES = {"i": "int", "u": "uint", "f": "float"}
_WIDTHS = {"i": (8, 16, 32, 64), "u": (8, 16, 32, 64), "f": (16, 32, 64)}
_SUFFIXES = {
    "i16": "s",
    "u16": "us",
    "i32": "",
    "u32": "u",
    "i64": "l",
    "u64": "ul",
    "f16": "hf",
    "f32": "",
    "f64": "lf",
}
SCALARS = {("b", 32): Shape("bool", "scalar", "b", 32)} | {
    (kind, bits): Shape(name if bits == 32 else f"{name}{bits}_t", "scalar", kind, bits)
    for kind, name in _NAMES.items()
    for bits in _WIDTHS[kind]
}
BOOL, INT, UINT, FLOAT = (SCALARS[kind, 32] for kind in "biuf")


@cache
def vector(scalar: Shape, lanes: int) -> Shape:
    prefix = scalar.kind.strip("f") if scalar.bits == 32 else f"{scalar.kind}{scalar.bits}"
    return scalar if lanes == 1 else Shape(f"{prefix}vec{lanes}", "vector", scalar.kind, scalar.bits, (scalar,) * lanes)


@cache
def matrix(scalar: Shape, columns: int, rows: int) -> Shape:
    name = f"{'' if scalar.bits == 32 else f'f{scalar.bits}'}mat{columns}x{rows}"
    return Shape(name, "matrix", "f", scalar.bits, (vector(scalar, rows),) * columns)


@cache
def array(element: Shape, count: int) -> Shape:
    base, bracket, inner = element.name.partition("[")
    return Shape(f"{base}[{count}]{bracket}{inner}", "array", parts=(element,) * count)


def weight(shape: Shape) -> int:
    """How many scalars it has."""
    return sum(map(weight, shape.parts)) or 1


def widens(source: Shape, target: Shape) -> bool:
    """Whether one scalar converts to another implicitly, and within its own family."""
    if source.kind in "iu" and target.kind in "iu":
        return source.bits < target.bits or (source.bits == target.bits and source.kind < target.kind)
    return source.kind == target.kind == "f" and source.bits < target.bits


def number(random: Random, scalar: Shape) -> int | float:
    if scalar.kind == "b":
        return random.random() < 0.5
    if scalar.kind == "f":
        return random.randint(-16, 16) / 2
    low = -(1 << scalar.bits - 1) if scalar.kind == "i" else 0
    high = low + (1 << scalar.bits) - 1
    wide, small = random.randint(low, high), random.randint(max(low, -9), 9)
    return random.choice([wide, wide, small, small, random.choice([low, high, high // 2 + 1, high - 1])])


def literal(scalar: Shape, value: int | float) -> str:
    if scalar.kind == "b":
        return "true" if value else "false"
    if scalar.bits == 8:
        return f"{scalar.name}({value})"
    if scalar.kind == "i" and value == -(1 << scalar.bits - 1):
        return f"({literal(scalar, value + 1)} - {literal(scalar, 1)})"
    text = f"{float(value) if scalar.kind == 'f' else value}{_SUFFIXES[f'{scalar.kind}{scalar.bits}']}"
    return f"({text})" if value < 0 else text


@dataclass(frozen=True)
class Layout:
    rule: str
    row_major: bool

    def _pieces(self, shape: Shape) -> tuple[Shape, ...]:
        if shape.form == "matrix" and self.row_major:
            return (vector(shape.scalar, shape.lanes),) * shape.parts[0].lanes
        return shape.parts

    def alignment(self, shape: Shape) -> int:
        if shape.form in ("scalar", "vector"):
            return shape.bits // 8 * (1 if self.rule == "scalar" else shape.lanes + (shape.lanes == 3))
        return max(16 if self.rule == "std140" else 1, *map(self.alignment, set(self._pieces(shape))))

    def place(self, shape: Shape) -> tuple[list[int], int]:
        """The offsets of the pieces, and the size."""
        if shape.form == "scalar":
            return [], shape.bits // 8
        offsets, end, own = [], 0, self.alignment(shape)
        for piece in self._pieces(shape):
            offsets.append(aligned(end, own if shape.form in ("array", "matrix") else self.alignment(piece)))
            end = offsets[-1] + self.place(piece)[1]
        return offsets, end if self.rule == "scalar" or shape.form == "vector" else aligned(end, own)

    def scalars(self, shape: Shape, start: int) -> Iterator[tuple[int, Shape]]:
        if shape.form == "scalar":
            yield start, shape
        for offset, piece in zip(self.place(shape)[0], self._pieces(shape), strict=True):
            yield from self.scalars(piece, start + offset)


def aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
