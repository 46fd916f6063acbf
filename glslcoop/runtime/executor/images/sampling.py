"""Filtering, by the formulas of Vulkan's specification. Devices round the weights, most to 8 bits; this does not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from glslcoop.runtime.executor.images import cubes, texels
from glslcoop.runtime.executor.images.descriptors import Image
from glslcoop.runtime.executor.images.texels import Number, Position
from glslcoop.runtime.executor.machine import Machine
from glslcoop.runtime.executor.numerics import Array
from glslcoop.runtime.launch.images import COMPARISONS, Sampler

FARTHEST = 2.0**31  # in texels
ROUNDING = 2.0**-22  # a coordinate within this fraction of itself from a texel's centre means that centre
BORDER_COLOURS = {"transparent_black": (0, 0, 0, 0), "opaque_black": (0, 0, 0, 1), "opaque_white": (1, 1, 1, 1)}
GATHERED = [2, 3, 1, 0]  # the order in which a gather gives the taps of a linear filter


def _mirrored(index: Array) -> Array:
    return np.where(index < 0, -1 - index, index)


WRAPS: dict[str, Callable[[Array, Array], Array]] = {
    "repeat": lambda index, size: index % size,
    "mirrored_repeat": lambda index, size: size - 1 - _mirrored(index % (2 * size) - size),
    "clamp_to_edge": lambda index, size: np.clip(index, 0, size - 1),
    "clamp_to_border": lambda index, size: np.clip(index, 0, size - 1),
    "mirror_clamp_to_edge": lambda index, size: np.minimum(_mirrored(index), size - 1),
}


@dataclass(frozen=True)
class Lookup:
    """Where some lanes sample one image. Each array has a row for each of them."""

    machine: Machine
    lanes: Array
    image: Image
    sampler: Sampler
    position: Array  # a column for each axis of the image, or of the cube's face
    layer: Array  # for a cube, that of the face
    offset: Array | None = None  # in texels
    reference: Array | None = None  # for a comparison of depths

    @property
    def is_cube(self) -> bool:
        return self.image.view.kind.startswith("cube")

    def part(self, chosen: Array) -> Lookup:
        rows = self.position, self.layer, self.offset, self.reference
        kept: list[Any] = [None if each is None else each[chosen] for each in rows]
        return Lookup(self.machine, self.lanes[chosen], self.image, self.sampler, *kept)


class Taps(NamedTuple):
    """For each lane and tap."""

    colours: Array  # with an axis of four components; or of one mark, see `texels.read`
    weights: Array


def scale_of(lookup: Lookup, gradients: list[Array]) -> Array:
    """The level of detail before biases and clamps, from the position's derivatives in x and y."""
    sizes = lookup.image.extents[0, : lookup.position.shape[1]]
    squares = [((each * sizes) ** 2).sum(1) for each in gradients]
    lod: Array = 0.5 * np.log2(np.maximum(*squares))
    return lod


def needs_lod(image: Image, sampler: Sampler) -> bool:
    """Whether the level of detail can change a result."""
    return (len(image.extents) > 1 and not sampler.unnormalized) or sampler.filter != sampler.minification


def level_of(lookup: Lookup, lod: Array) -> Array:
    """The level that is read, with a fraction if two are blended."""
    level: Array = np.clip(lod, 0, len(lookup.image.extents) - 1)
    return level if lookup.sampler.between_levels == "linear" else np.ceil(level + 0.5) - 1


def sample(lookup: Lookup, lod: Array | None) -> Array:
    """`lod` has been biased and clamped, and is None if it does not matter."""
    sampler = lookup.sampler
    if lod is None:
        return _reduced(lookup, _taps(lookup, 0, sampler.filter == "linear"))
    linear = np.where(lod <= 0, sampler.filter == "linear", sampler.minification == "linear")
    whole, fraction = np.divmod(level_of(lookup, lod), 1)
    level, weight = whole.astype(np.int64), fraction.astype(np.float32)
    colours = _reduced(lookup, _taps(lookup, level, linear))
    if len(blended := np.flatnonzero(weight)):
        part, weight = lookup.part(blended), weight[blended]
        smaller = _reduced(part, _taps(part, level[blended] + 1, linear[blended]))
        both = Taps(np.stack([colours[blended], smaller], 1), np.stack([1 - weight, weight], 1))
        colours[blended] = _reduced(part, both)
    return colours


def gather(lookup: Lookup, component: int, offsets: Array | None) -> Array:
    """One component of four texels. With `offsets`, each is the first of the four at an offset of its own."""
    if offsets is None:
        colours = _taps(lookup, 0, True, weighted=False).colours[:, GATHERED]
    else:
        lookups = [replace(lookup, offset=offsets[:, index]) for index in range(4)]
        colours = np.stack([_taps(each, 0, True, weighted=False).colours[:, 0] for each in lookups], 1)
    return colours[:, :, 0 if lookup.machine.memory.holds_marks else component]


def _reduced(lookup: Lookup, taps: Taps) -> Array:
    """A tap without weight holds a copy of one with, so an infinity next to a texel's centre stays out."""
    (colours, weights), reduction = taps, lookup.sampler.reduction
    if colours.shape[1] == 1:
        return colours[:, 0]
    if lookup.machine.memory.holds_marks or reduction != "weighted_average":
        extreme: Array = colours.min(1) if reduction == "min" and colours.dtype != np.uint8 else colours.max(1)
        return extreme
    average: Array = np.einsum("lt,ltc->lc", weights, colours)
    if not np.isfinite(average).all():  # zero times that copy may be a NaN
        average = np.einsum("lt,ltc->lc", weights, np.where(weights[..., None] == 0, np.float32(0), colours))
    return average


def _axis(lookup: Lookup, axis: int, size: Array, linear: Array | bool, weighted: bool) -> tuple[Array, Array]:
    """The indices along one axis, before wrapping, and their weights: two columns, or one if nothing is filtered."""
    place = lookup.position[:, axis] * (1 if lookup.sampler.unnormalized else size)
    place = np.clip(np.nan_to_num(place), -FARTHEST, FARTHEST)
    offset = 0 if lookup.offset is None else lookup.offset[:, axis]
    if not np.any(linear):
        return (np.floor(place).astype(np.int64) + offset)[:, None], np.ones((len(place), 1), np.float32)
    shifted = np.where(linear, place - 0.5, np.floor(place))
    centre = np.rint(shifted)
    shifted = np.where(abs(shifted - centre) <= abs(place) * ROUNDING, centre, shifted)
    whole = np.floor(shifted)
    first, fraction = whole.astype(np.int64) + offset, (shifted - whole).astype(np.float32)
    second = first + (fraction > 0) if weighted else first + 1
    return np.stack([first, second], 1), np.stack([1 - fraction, fraction], 1)


def _taps(lookup: Lookup, level: Number, linear: Array | bool, weighted: bool = True) -> Taps:
    """They count through x first."""
    image, sampler, count = lookup.image, lookup.sampler, len(lookup.lanes)
    indices: list[Array] = []
    weights, is_border = np.ones((count, 1), np.float32), np.zeros((count, 1), bool)
    sizes = [np.reshape(size, (-1, 1)) for size in texels.sizes_at(image, level)]
    for axis in range(lookup.position.shape[1]):
        own, weight = _axis(lookup, axis, sizes[axis][:, 0], linear, weighted)
        mode, taps = sampler.address_modes[axis], weights.shape[1]
        outside = np.zeros(own.shape, bool)
        if lookup.is_cube:  # a nearest texel stays on its face
            own = np.where(np.reshape(linear, (-1, 1)), own, np.clip(own, 0, sizes[axis] - 1))
        else:
            if mode == "clamp_to_border":
                outside = (own < 0) | (own >= sizes[axis])
            own = WRAPS[mode](own, sizes[axis])
        indices = [*(np.tile(each, own.shape[1]) for each in indices), own.repeat(taps, 1)]
        weights = (weight[:, :, None] * weights[:, None, :]).reshape(count, -1)
        is_border = (outside[:, :, None] | is_border[:, None, :]).reshape(count, -1)
    layer, is_corner = lookup.layer[:, None], None
    if lookup.is_cube:
        layer, is_corner = _join_faces(layer, indices, sizes[0])
    at = Position(*indices)._replace(layer=layer, level=np.reshape(level, (-1, 1)))
    colours = texels.read(lookup.machine, lookup.lanes, image.view.format, texels.address(image, at))
    if lookup.machine.memory.holds_marks:
        return Taps(colours * ~is_border[..., None], weights)
    colours[is_border] = texels.as_stored(image.view.format, BORDER_COLOURS[sampler.border])
    if lookup.reference is not None:
        colours[..., 0] = _compared(lookup, lookup.reference[:, None], colours[..., 0])
    if is_corner is not None and is_corner.any():
        others = np.where(is_corner[..., None], 0, colours).sum(1, keepdims=True) / 3
        colours = np.where(is_corner[..., None], others.astype(colours.dtype), colours)
    return Taps(texels.swizzled(image.view.swizzle, colours), weights)


def _join_faces(layer: Array, indices: list[Array], size: Array) -> tuple[Array, Array]:
    """Moves the taps past an edge to the next face. Gives their layers, and which are past a corner, where none is."""
    x, y = indices
    layer, size = np.broadcast_to(layer, x.shape).copy(), np.broadcast_to(size, x.shape)
    past_x, past_y = ((each < 0) | (each >= size) for each in indices)
    edge, corner = past_x ^ past_y, past_x & past_y
    if edge.any():
        face = layer[edge] % cubes.FACES
        other, x[edge], y[edge] = cubes.over_edge(face, x[edge], y[edge], size[edge])
        layer[edge] += other - face
    for each in indices:
        np.clip(each, 0, size - 1, out=each)
    return layer, corner


def _compared(lookup: Lookup, reference: Array, depth: Array) -> Array:
    if lookup.image.view.format.encoding == "unorm":
        reference = np.clip(reference, 0, 1)
    # The bits of Vulkan's number for a comparison say which of three outcomes pass.
    passing = COMPARISONS.index(lookup.sampler.compare or "never")
    outcomes = np.where(reference < depth, 1, np.where(reference == depth, 2, 4))
    passed: Array = (outcomes & passing) != 0
    return passed
