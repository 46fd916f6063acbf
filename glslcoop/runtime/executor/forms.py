"""The form that a value of each type takes in NumPy: a dtype, and the axes that follow the axis of lanes.

A struct is a structured dtype, a pointer to memory is its address, and an image or sampler is a handle. Layout
decorations play no part.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from glslcoop.runtime.executor.faults import Unsupported
from glslcoop.runtime.executor.grid import Grid, Scope
from glslcoop.runtime.executor.numerics import SHORT, SIGNED, UNSIGNED, Array, DType, scalar_dtype
from glslcoop.spec.layout import POINTER_BYTES
from glslcoop.spirv.constants import Value
from glslcoop.spirv.cooperative import matrix_type
from glslcoop.spirv.types import ARRAYS, Type

MAX_VALUE_BYTES = 1 << 24


class Form:
    def __init__(self, declared: Type, dtype: DType, shape: tuple[int, ...], parts: list[Form]) -> None:
        self.declared = declared
        self.dtype = dtype
        self.shape = shape
        self.parts = parts  # a struct's members, or else the one form of all elements
        self.is_struct = declared.kind == "struct"
        self.is_short = len(shape) == 1 and shape[0] <= SHORT
        self.width = 8 * POINTER_BYTES if declared.kind == "pointer" else declared.width
        self.size = dtype.itemsize * math.prod(shape)
        if self.size > MAX_VALUE_BYTES:
            raise Unsupported(f"a value of type `{declared}`, which takes more than {MAX_VALUE_BYTES >> 20} MiB")

    @cached_property
    def zero(self) -> Array:
        return np.zeros((1, *self.shape), self.dtype)

    def part(self, index: int) -> Form:
        return self.parts[index if self.is_struct else 0]

    def empty(self, lanes: int) -> Array:
        is_small = self.is_short or self.declared.kind == "matrix"
        return np.empty((lanes, *self.shape), self.dtype, "F" if is_small else "C")

    def construct(self, *parts: Array) -> Array:
        """A part may be a run of elements. A single element stands for them all."""
        value = self.empty(max(map(len, parts)))
        start = 0
        for index, part in enumerate(parts):
            if self.is_struct:
                value[str(index)] = part
            else:
                run = part if part.ndim == value.ndim else part[:, None]
                value[:, start : start + run.shape[1] if len(parts) > 1 else None] = run
                start += run.shape[1]
        return value

    def replicate(self, part: Array) -> Array:
        return self.construct(*[part] * len(self.parts))

    def constant(self, value: Value) -> Array:
        if value == 0:
            return self.zero
        if not self.parts:
            return np.array([value], UNSIGNED[self.size]).view(self.dtype)
        if isinstance(value, int) or len(value) == 1:
            shared = value if isinstance(value, int) else value[0]
            return self.construct(*[part.constant(shared) for part in self.parts])
        if not self.is_struct and not self.parts[0].parts:
            return np.array([value], UNSIGNED[self.dtype.itemsize]).view(self.dtype)
        return self.construct(*[self.part(index).constant(part) for index, part in enumerate(value)])


class MatrixForm(Form):
    """A cooperative matrix. Its one axis is the elements that an invocation holds."""

    def __init__(self, declared: Type, component: Form, grid: Grid, shuffled: bool) -> None:
        matrix = matrix_type(declared)
        self.rows, self.columns, self.use = matrix.rows, matrix.columns, matrix.use
        self.scope = scope_of(declared, grid)
        if self.rows < 1 or self.columns < 1:
            raise Unsupported(f"a {matrix}")
        super().__init__(declared, component.dtype, (matrix_length(declared, grid),), [component])
        self.has_padding = self.shape[0] * self.scope.lanes != self.rows * self.columns
        # Which element lies in each slot of the scope's invocations, if they are not in row-major order.
        self.dealing: Array | None = None
        if shuffled:
            self.dealing = np.random.default_rng(list(self.use.encode())).permutation(self.rows * self.columns)
        self.is_plain = not self.has_padding and not shuffled


def scope_of(declared: Type, grid: Grid) -> Scope:
    matrix = matrix_type(declared)
    if matrix.scope not in ("subgroup", "workgroup"):
        raise Unsupported(f"a {matrix}")
    return grid.subgroup if matrix.scope == "subgroup" else grid.workgroup


def matrix_length(declared: Type, grid: Grid) -> int:
    matrix = matrix_type(declared)
    return -(-matrix.rows * matrix.columns // scope_of(declared, grid).holders)


class Forms(dict[Type, Form]):
    """Made on first use, so that a type which the entry point never touches cannot get in the way."""

    def __init__(self, grid: Grid, shuffled: bool) -> None:
        self.grid = grid
        self.shuffled = shuffled
        self.have_padding = False  # some matrix so far

    def __missing__(self, declared: Type) -> Form:
        form = self[declared] = self._make(declared)
        return form

    def _make(self, declared: Type) -> Form:
        kind = declared.kind
        if kind in ("bool", "int", "float"):
            return Form(declared, scalar_dtype(declared.scalar), (), [])
        if kind in ("pointer", "image", "sampler", "sampled_image"):
            return Form(declared, SIGNED[POINTER_BYTES], (), [])
        if kind in ("vector", "matrix", "coopvec", *ARRAYS):
            if kind in ("vector", "coopvec") and declared.count < 1:
                raise Unsupported(
                    f"a vector of {declared.count} components; a specialization constant may need a value"
                )
            element = self[declared.inner]
            return Form(declared, element.dtype, (declared.count, *element.shape), [element])
        if kind in ("coopmat", "coopmat_nv"):
            matrix = MatrixForm(declared, self[declared.inner], self.grid, self.shuffled)
            self.have_padding |= matrix.has_padding
            return matrix
        if kind == "struct":
            members = [self[field.type] for field in declared.fields]
            return Form(declared, np.dtype([(str(i), m.dtype, m.shape) for i, m in enumerate(members)]), (), members)
        if kind in ("tensor_layout", "tensor_view"):
            each = (declared.parameters[0],)
            fields = [("size", "u4", each), ("stride", "u4", each)]
            if kind == "tensor_view":
                return Form(declared, np.dtype([*fields, ("clip", "u4", (4,))]), (), [])
            fields += [("block", "u4", each), ("offset", "i4", each), ("span", "u4", each), ("clamp", "u4", (1,))]
            return Form(declared, np.dtype(fields), (), [])
        raise Unsupported(f"the type `{declared}`")
