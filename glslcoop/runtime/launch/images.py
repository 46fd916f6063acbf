"""Image views and samplers."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.launch.formats import BY_DECLARATION, Format
from glslcoop.spirv.reader import Operand
from glslcoop.spirv.types import Type

# A flat view: a write to it is a write to the user's array, and it is read-only if that is. Views may overlap.
Bytes: TypeAlias = NDArray[np.uint8]
Extent: TypeAlias = tuple[int, int, int]  # width, height and depth

# Each of these is in the order of Vulkan's enumeration, so that an index is Vulkan's number.
KINDS = ("1d", "2d", "3d", "cube", "1d_array", "2d_array", "cube_array", "buffer")  # the last is a texel buffer
FILTERS = ("nearest", "linear")
ADDRESS_MODES = ("repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border", "mirror_clamp_to_edge")
COMPARISONS = ("never", "less", "equal", "less_or_equal", "greater", "not_equal", "greater_or_equal", "always")
BORDERS = ("transparent_black", "opaque_black", "opaque_white")  # Vulkan has each twice: for floats, then for integers
REDUCTIONS = ("weighted_average", "min", "max")
SWIZZLES = "01rgba"  # after Vulkan's identity
NO_LOD_CLAMP = 1000.0
DIMENSIONS = {0: "1d", 1: "2d", 2: "3d", 3: "cube", 5: "buffer"}  # by SPIR-V's `Dim`
NUMERIC = {"f": "float", "u": "uint", "s": "sint"}


def level_extent(extent: Extent, level: int) -> Extent:
    width, height, depth = (max(side >> level, 1) for side in extent)
    return width, height, depth


@dataclass(frozen=True, slots=True)
class ImageType:
    """An image as a shader declares it."""

    kind: str  # one of `KINDS`
    numeric: str  # as a format's
    is_wide: bool  # its components have 64 bits
    format: Format | None
    storage: bool
    shadow: bool
    multisampled: bool

    @staticmethod
    def of(type: Type) -> ImageType:
        """Of an image, with or without a sampler."""
        image = type.inner if type.kind == "sampled_image" else type
        dim, depth, arrayed, multisampled, _, format = image.parameters[:6]
        kind = DIMENSIONS.get(dim, "") + ("_array" if arrayed else "")
        if kind not in KINDS or image.scalar[:1] not in NUMERIC:
            raise RunError(f"images of the dimension `{Operand('Dim', dim).name}` are not supported")
        return ImageType(
            kind=kind,
            numeric=NUMERIC[image.scalar[0]],
            is_wide=image.width == 64,
            format=BY_DECLARATION.get(Operand("ImageFormat", format).name),
            storage=image.is_storage_image,
            shadow=depth == 1,
            multisampled=bool(multisampled),
        )


@dataclass(frozen=True, slots=True, eq=False)
class ImageView:
    """A level holds its texels without gaps, as an array of shape (layers, depth, height, width, samples) would.

    So a range of levels is a slice of `levels`, and a range of layers a slice of each. Views may share memory, with
    each other and with buffers.
    """

    format: Format
    kind: str  # one of `KINDS`
    extent: Extent  # of the first level
    levels: tuple[Bytes, ...]
    layers: int = 1  # six for each cube: +X, -X, +Y, -Y, +Z, -Z
    samples: int = 1
    swizzle: str = "rgba"  # for each component that the shader reads, one of `SWIZZLES`
    robust: bool = False  # as `Launch.robust`, for this view alone

    def shape(self, level: int) -> tuple[int, int, int, int, int]:
        width, height, depth = level_extent(self.extent, level)
        return self.layers, depth, height, width, self.samples


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """How a texture is read.

    filter: `nearest` or `linear`, where the texture is magnified.
    min_filter, mip_filter: the same where it is minified, and between two levels. By default both are `filter`.
    address: for coordinates outside the texture: `repeat`, `mirrored_repeat`, `clamp_to_edge`, `clamp_to_border` or
        `mirror_clamp_to_edge`; or one of those for each of u, v and w.
    border: `transparent_black`, `opaque_black` or `opaque_white`.
    compare: for a shadow sampler: `less`, `less_or_equal`, `greater` and so on, with the reference on the left.
    lod_bias, min_lod, max_lod: added to the level of detail, and its bounds.
    reduction: `min` or `max` takes that of the texels, in place of their weighted average.
    unnormalized: coordinates count texels, and do not run from 0 to 1.
    """

    filter: str = "linear"
    min_filter: str | None = None
    mip_filter: str | None = None
    address: str | tuple[str, ...] = "repeat"
    border: str = "transparent_black"
    compare: str | None = None
    lod_bias: float = 0.0
    min_lod: float = 0.0
    max_lod: float = NO_LOD_CLAMP
    reduction: str = "weighted_average"
    unnormalized: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.address, list):
            object.__setattr__(self, "address", tuple(self.address))
        if isinstance(self.address, tuple) and not 1 <= len(self.address) <= 3:
            raise RunError(f"`address` must be one mode, or one for each of up to three axes, not {self.address!r}")
        _require_choice("filter", self.filter, FILTERS)
        _require_choice("min_filter", self.minification, FILTERS)
        _require_choice("mip_filter", self.between_levels, FILTERS)
        _require_choice("border", self.border, BORDERS)
        _require_choice("reduction", self.reduction, REDUCTIONS)
        for mode in self.address_modes:
            _require_choice("address", mode, ADDRESS_MODES)
        if self.compare is not None:
            _require_choice("compare", self.compare, COMPARISONS)
            if self.reduction != "weighted_average":
                raise RunError("a sampler with `compare` cannot have a `reduction`")
        for name in ("lod_bias", "min_lod", "max_lod"):
            value = getattr(self, name)
            if not isinstance(value, numbers.Real) or not math.isfinite(value):
                raise RunError(f"`{name}` must be a finite number, not {value!r}")
        if self.min_lod > self.max_lod:
            raise RunError(f"`min_lod` is {self.min_lod}, which is more than `max_lod`, {self.max_lod}")
        clamps = set(self.address_modes[:2]) <= {"clamp_to_edge", "clamp_to_border"}
        if self.unnormalized and (not clamps or self.compare or self.minification != self.filter):
            raise RunError(
                "an `unnormalized` sampler needs the `address` `clamp_to_edge` or `clamp_to_border`, "
                "one filter, and no `compare`"
            )

    @property
    def minification(self) -> str:
        return self.min_filter or self.filter

    @property
    def between_levels(self) -> str:
        return self.mip_filter or self.filter

    @property
    def address_modes(self) -> tuple[str, ...]:
        """For u, v and w. The last that is given serves the remaining axes."""
        given = self.address if isinstance(self.address, tuple) else (self.address,)
        return (*given, given[-1], given[-1])[:3]


def _require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise RunError(f"`{name}` must be one of {', '.join(f'`{each}`' for each in choices)}, not {value!r}")
