"""Interface blocks, and the bytes that they start with."""

from __future__ import annotations

from random import Random

import numpy as np
from numpy.typing import NDArray

from random_programs.shapes import Layout, Shape, aligned, number

Bytes = NDArray[np.uint8]


class Block:
    def __init__(self, random: Random, name: str, storage: str, qualifier: str, rule: str = "") -> None:
        self.random = random
        self.name = name
        self.layout = Layout(rule or random.choice(["std140", "std430", "scalar"]), random.random() < 0.3)
        self.head = f"layout({qualifier}, {self.layout.rule}{', row_major' * self.layout.row_major}) {storage} {name}"
        self.members: list[str] = []
        self.scalars: list[tuple[int, Shape, str]] = []  # with their offsets and their members' names
        self.end = 0

    def add(self, shape: Shape, name: str, plain: bool = False) -> None:
        random, layout, qualifiers = self.random, self.layout, []
        if not plain and shape.form not in ("scalar", "vector") and random.random() < 0.3:
            layout = Layout(layout.rule, random.random() < 0.6)
            qualifiers.append("row_major" if layout.row_major else "column_major")
        offset = aligned(self.end, layout.alignment(shape))
        if not plain and random.random() < 0.1:
            offset += layout.alignment(shape)
            qualifiers.append(f"offset = {offset}")
        elif not plain and layout.rule != "scalar" and random.random() < 0.1:
            offset = aligned(offset, 32)
            qualifiers.append("align = 32")
        self.members.append((f"layout({', '.join(qualifiers)}) " if qualifiers else "") + f"{shape.name} {name};")
        self.scalars += [(at, scalar, name) for at, scalar in layout.scalars(shape, offset)]
        self.end = offset + layout.place(shape)[1]

    def repeat(self, count: int, alignment: int) -> None:
        """Makes its memory an array of such blocks, as arithmetic on a reference steps through it."""
        stride = aligned(self.end, alignment)
        self.scalars = [(at + n * stride, scalar, name) for n in range(count) for at, scalar, name in self.scalars]
        self.end = count * stride

    def declaration(self, instance: str = "") -> str:
        return f"{self.head} {{ {' '.join(self.members)} }} {instance};"

    def contents(self) -> Bytes:
        data = np.zeros(aligned(self.end, 64), np.uint8)
        for offset, scalar, _ in self.scalars:
            data[offset : offset + scalar.bits // 8].view(scalar.dtype)[0] = number(self.random, scalar)
        return data

    def difference(self, first: Bytes, second: Bytes) -> str:
        """Where two results differ, if they do. Vulkan need not keep the sign of a zero."""
        unequal = first != second
        if not unequal.any():
            return ""
        for offset, scalar, name in self.scalars:
            span = slice(offset, offset + scalar.bits // 8)
            a, b = (data[span].view(scalar.dtype)[0] for data in (first, second))
            if a != b:
                return f"`{name}` of `{self.name}`, at byte {offset}: {a} and {b}"
            unequal[span] = False
        return f"the padding of `{self.name}`, at byte {unequal.argmax()}" if unequal.any() else ""
