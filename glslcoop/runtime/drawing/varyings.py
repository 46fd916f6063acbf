"""A fragment shader's inputs and outputs, and the arrays that hold them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.arrays import host_values
from glslcoop.runtime.host.packing import listed
from glslcoop.runtime.launch.scalars import NATIVE
from glslcoop.runtime.launch.texels import Array
from glslcoop.spec.layout import round_up
from glslcoop.spirv.declarations import Declarations, Variable
from glslcoop.spirv.reader import Operand
from glslcoop.spirv.types import Type


@dataclass(frozen=True, eq=False)
class Varying:
    """An input or output, or a part of one: a member of a struct or block, or an element of an array of outputs."""

    keys: tuple[str | int, ...]  # by which the caller may name it, from the best
    variable: Variable
    path: tuple[int, ...]  # to the part
    type: Type

    @property
    def name(self) -> str:
        return str(self.keys[0])

    @property
    def scalar(self) -> Type:
        type = self.type
        while type.element:
            type = type.element
        return type

    @property
    def shape(self) -> tuple[int, ...]:
        type, counts = self.type, []
        while type.element:
            counts.append(type.count)
            type = type.element
        return tuple(counts)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(NATIVE[self.type.scalar])

    @property
    def stored(self) -> np.dtype[Any]:
        """In its buffer, where narrower numbers would need a feature."""
        return np.dtype(f"{self.dtype.kind}{max(self.dtype.itemsize, 4)}")


def interface_variables(declared: Declarations, storage: str) -> list[Variable]:
    """The built-in inputs are not among them: a back end gives those."""
    found = [each for each in declared.variables.values() if each.storage == storage]
    return [each for each in found if storage == "Output" or not declared.has(each.id, "BuiltIn")]


def varyings(declared: Declarations, storage: str) -> list[Varying]:
    """Those that the shader uses."""
    found: list[Varying] = []
    for variable in interface_variables(declared, storage):
        if variable.id not in declared.used_variables:
            continue
        if declared.has(variable.id, "PerVertexKHR"):
            raise RunError(f"`{variable.name}` is `pervertexEXT`, but `draw` has no vertices")
        keys: list[str | int] = [variable.name] if variable.name else []
        if (builtin := declared.decoration(variable.id, "BuiltIn")) is not None:
            keys.append(f"gl_{Operand('BuiltIn', builtin).name}")
        elif (location := declared.decoration(variable.id, "Location")) is not None:
            suffixes = [declared.decoration(variable.id, each) for each in ("Component", "Index")]
            keys.append(f"{location}.{max(filter(None, suffixes))}" if any(suffixes) else location)
        found += _parts(Varying(tuple(keys), variable, (), variable.type))
    return found


def _parts(whole: Varying) -> Iterator[Varying]:
    type, parts = whole.type, []
    if type.kind == "struct":
        for index, member in enumerate(type.fields):
            keys = [f"{key}.{member.name or index}" for key in whole.keys]
            parts.append(([*keys, member.name or index], member.type))
    elif type.kind == "array" and (whole.variable.storage == "Output" or type.innermost.kind == "struct"):
        parts = [([f"{key}[{index}]" for key in whole.keys], type.inner) for index in range(type.count)]
    elif type.scalar in NATIVE:
        yield whole
    else:
        raise RunError(f"`{whole.name}` has the type `{type}`, which `draw` does not take as an input or output")
    for index, (names, part) in enumerate(parts):
        yield from _parts(Varying(tuple(names), whole.variable, (*whole.path, index), part))


def input_arrays(inputs: list[Varying], given: Mapping[Any, object], size: tuple[int, int]) -> dict[Varying, Array]:
    """For each, a constant of its own shape, or pixels that reach to the end of the last 2×2 quad."""
    values: dict[Varying, Array] = {}
    for key, value in given.items():
        found = [each for each in inputs if key == each.keys[0]] or [each for each in inputs if key in each.keys]
        if len(found) > 1:
            raise RunError(f"`{key}` names the inputs {listed(each.name for each in found)}")
        if not found and not isinstance(key, int):  # compilers drop the locations that a shader never uses
            raise RunError(f"the shader uses no input named `{key}`; it uses {listed(each.name for each in inputs)}")
        for each in found:
            if each in values:
                raise RunError(f"the input `{each.name}` is given twice")
            values[each] = _checked(each, value, size)
    pairs = [each for each in inputs if each.type.kind == "vector" and each.shape == (2,) and each.dtype.kind == "f"]
    if len(pairs) == 1 and pairs[0] not in values:
        axes = [(np.arange(round_up(side, 2)) + 0.5) / side for side in size]
        values[pairs[0]] = np.stack(np.meshgrid(*axes), -1).astype(pairs[0].stored)
    if missing := [f"`{each.name}` ({each.type})" for each in inputs if each not in values]:
        raise RunError(f"`inputs` has no value for {', '.join(missing)}")
    return values


def _checked(varying: Varying, value: object, size: tuple[int, int]) -> Array:
    given, shape = host_values(value), varying.shape
    pixels = (size[1], size[0], *shape)
    if given.shape == (*pixels, 1) and not shape:  # as a scalar output comes back
        given = given[..., 0]
    if given.shape not in ((), shape, pixels):
        raise RunError(
            f"the input `{varying.name}` is a `{varying.type}`, so its shape is {shape} for a constant "
            f"or {pixels} for pixels, not {given.shape}"
        )
    with np.errstate(all="ignore"):
        converted = given.astype(varying.stored)
    if varying.dtype.kind != "f" and not np.array_equal(converted.astype(varying.dtype), given):
        raise RunError(f"the input `{varying.name}` is a `{varying.type}`, which cannot hold all of its values")
    if given.shape != pixels:
        return np.ascontiguousarray(np.broadcast_to(converted, shape)).reshape(shape)
    # The helpers past an odd edge continue the slope, as a rasteriser's do.
    widths = [(0, size[1] % 2), (0, size[0] % 2), *[(0, 0)] * len(shape)]
    if varying.dtype.kind != "f":
        return np.ascontiguousarray(np.pad(converted, widths, "edge"))
    with np.errstate(all="ignore"):
        return np.ascontiguousarray(np.pad(converted, widths, "reflect", reflect_type="odd"))
