"""Reading and writing the texels at whole coordinates.

An array here has an axis of the lanes that take part, and for a read a second axis of *taps*: the texels that each
lane reads. Either may have the length 1 for all.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from glslcoop.runtime.executor.images.descriptors import Image
from glslcoop.runtime.executor.machine import Machine
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.launch.formats import Format
from glslcoop.runtime.launch.texels import COMPONENTS, component_dtype, decode, encode

Number = Array | int


class Position(NamedTuple):
    x: Number
    y: Number = 0
    z: Number = 0
    layer: Number = 0
    sample: Number = 0
    level: Number = 0


def sizes_at(image: Image, level: Number) -> list[Array]:
    """The width, height and depth."""
    return [image.extents[level, axis] for axis in range(3)]


def inside(image: Image, at: Position) -> Array:
    levels = len(image.extents)
    sizes: list[Number] = [*sizes_at(image, np.clip(at.level, 0, levels - 1))]
    sizes += [image.view.layers, image.view.samples, levels]
    result = np.ones(1, bool)
    for index, size in zip(at, sizes, strict=True):
        result = result & (index >= 0) & (index < size)
    return result


def address(image: Image, at: Position) -> Array:
    view, (width, height, depth) = image.view, sizes_at(image, at.level)
    texel = ((at.layer * depth + at.z) * height + at.y) * width + at.x
    size = view.format.size
    found: Array = texel * (view.samples * size) + (image.addresses[at.level] + at.sample * size)
    return found


def read(machine: Machine, lanes: Array, format: Format, addresses: Array) -> Array:
    """Adds an axis of four components. Where a watcher runs the step again on marks, those of the whole texel."""
    memory = machine.memory
    index = memory.locate(machine, lanes, addresses, format.size, "read of an image", False)
    data = memory.read(index, np.dtype(np.uint8), format.size)
    return data.max(-1, keepdims=True) if memory.holds_marks else decode(format, data)


def write(machine: Machine, lanes: Array, format: Format, addresses: Array, components: Array) -> None:
    """The components that the format lacks are dropped, with their marks."""
    memory = machine.memory
    if memory.holds_marks:
        kept = [COMPONENTS[each] for each in format.channels if COMPONENTS.get(each, 4) < components.shape[1]]
        marks = np.ascontiguousarray(components[:, kept]).view(np.uint8)
        data = marks.max(1, keepdims=True).repeat(format.size, 1)
    else:
        whole = np.zeros((len(components), 4), component_dtype(format))
        whole[:, : components.shape[1]] = components
        data = encode(format, whole)
    memory.write(memory.locate(machine, lanes, addresses, format.size, "write to an image", True), data)


def as_stored(format: Format, colour: tuple[int, int, int, int]) -> Array:
    """What a shader would read of a texel of this colour: without the components that the format lacks."""
    present = {COMPONENTS.get(each) for each in format.channels}
    kept = [value if index in present else index == 3 for index, value in enumerate(colour)]
    return np.array(kept, component_dtype(format))


def swizzled(swizzle: str, colours: Array) -> Array:
    if swizzle == "rgba":
        return colours
    result = np.empty_like(colours)
    for index, source in enumerate(swizzle):
        result[..., index] = int(source) if source.isdigit() else colours[..., COMPONENTS[source]]
    return result
