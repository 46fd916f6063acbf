"""Weights for cooperative vectors, to and from the layouts that only the driver knows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glslcoop.runtime.backend import Backend
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.executor.numerics import scalar_dtype, to_float, to_largest_float
from glslcoop.runtime.host.arrays import flat_bytes, host_values
from glslcoop.runtime.host.packing import listed
from glslcoop.runtime.launch import Bytes
from glslcoop.spec.cooperative import COMPONENT_VALUES, INFERENCING_OPTIMAL, ROW_MAJOR, TRAINING_OPTIMAL
from glslcoop.spec.floats import FLOATS

LAYOUTS = {"inferencing": INFERENCING_OPTIMAL, "training": TRAINING_OPTIMAL}
DTYPES = {name: scalar_dtype(name) for name in COMPONENT_VALUES if not name.endswith("packed")}
COMPONENTS = {dtype: name for name, dtype in DTYPES.items()}


@dataclass(frozen=True, slots=True)
class MatrixForm:
    rows: int
    columns: int
    component: str
    layout: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.component]

    @property
    def plain(self) -> MatrixForm:
        """The row-major form that a driver converts from and to. It has none for the 8-bit floats."""
        small = self.component in FLOATS and self.dtype.itemsize == 1
        return replace(self, component="f32" if small else self.component, layout=ROW_MAJOR)

    @property
    def dense_size(self) -> int:
        return self.rows * self.columns * self.dtype.itemsize


def optimal_form(shape: Any, dtype: DTypeLike, layout: str) -> MatrixForm:
    if not isinstance(layout, str) or layout not in LAYOUTS:
        raise RunError(f"`layout` must be one of {listed(LAYOUTS)}, not {layout!r}")
    sides = list(shape) if np.iterable(shape) else []
    if len(sides) != 2 or not all(isinstance(side, int | np.integer) and 0 < side < (1 << 32) for side in sides):
        raise RunError(f"a matrix has some rows and some columns, so its shape cannot be {shape!r}")
    try:
        component = dtype if isinstance(dtype, str) and dtype in ("e4m3", "e5m2") else COMPONENTS[np.dtype(dtype)]
    except (KeyError, TypeError):
        raise RunError(f"a matrix cannot hold `{dtype}`; the types are {listed(COMPONENTS)}") from None
    return MatrixForm(int(sides[0]), int(sides[1]), component, LAYOUTS[layout])


def to_optimal(backend: Backend, matrix: object, layout: str, dtype: DTypeLike | None) -> Bytes:
    values = host_values(matrix)
    form = optimal_form(values.shape, values.dtype if dtype is None else dtype, layout)
    # Rounding here first makes every back end agree, also on what is out of range.
    plain = np.ascontiguousarray(rounded(values, form), form.plain.dtype)
    return backend.convert(flat_bytes(plain), form.plain, form)


def from_optimal(backend: Backend, data: object, form: MatrixForm) -> NDArray[Any]:
    given, size = flat_bytes(np.ascontiguousarray(host_values(data))), backend.size_of(form)
    if given.size < size:
        raise RunError(f"the array has {given.size} bytes, but this matrix takes {size} on `{backend.name}`")
    plain = backend.convert(given[:size], form, form.plain)
    return plain.view(form.plain.dtype).reshape(form.rows, form.columns).astype(form.dtype)


def rounded(values: NDArray[Any], form: MatrixForm) -> NDArray[Any]:
    if values.dtype == form.dtype:
        return values
    with np.errstate(all="ignore"):
        if form.component in FLOATS:
            return (to_largest_float if form.dtype.itemsize == 1 else to_float)(values, form.dtype)
        converted = values.astype(form.dtype)
    if wrong := np.count_nonzero(converted != values):
        raise RunError(f"`{form.dtype}` cannot hold {wrong} of the matrix's values; quantize it first")
    return converted
