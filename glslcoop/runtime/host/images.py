"""From the caller's array or `Texture` to the image that a shader's variable asks for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from glslcoop.runtime.backend import Image, Operand
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.arrays import DeviceArray, flat_bytes
from glslcoop.runtime.host.packing import Packer
from glslcoop.runtime.host.textures import Texture
from glslcoop.runtime.launch.formats import FORMATS, Format
from glslcoop.runtime.launch.images import ImageType, ImageView, level_extent
from glslcoop.runtime.launch.texels import Array, decode, encode, storage_dtype

AXES = {  # of the array for each kind of image, before its channels
    "buffer": ("width",),
    "1d": ("width",),
    "1d_array": ("layers", "width"),
    "2d": ("height", "width"),
    "2d_array": ("layers", "height", "width"),
    "3d": ("depth", "height", "width"),
    "cube": ("layers", "height", "width"),
    "cube_array": ("layers", "height", "width"),
}
ENCODINGS = {  # by what the shader sees, and the kind of the dtype
    ("float", "f"): "sfloat",
    ("float", "u"): "unorm",
    ("float", "i"): "snorm",
    ("uint", "u"): "uint",
    ("sint", "i"): "sint",
}
DTYPES = {
    "float": "float32, float16, or normalised integers of 8 or 16 bits",
    "uint": "uint8, uint16 or uint32",
    "sint": "int8, int16 or int32",
}
FOR_COMPARISON = {"r32_sfloat": "d32_sfloat", "r16_unorm": "d16_unorm"}
FACES = 6


@dataclass(frozen=True, slots=True)
class Use:
    """What a shader does with an image."""

    name: str  # for messages
    type: ImageType
    written: bool
    compared: bool  # perhaps by a shadow sampler


def image_of(texture: Texture, use: Use, packer: Packer) -> Image:
    arrays = [packer.array(use.name, each, use.written) for each in texture.arrays]
    sides, channels = _measure(use, arrays[0].shape)
    format = _format(use, texture.format, arrays[0].dtype, channels)
    extent = sides["width"], sides.get("height", 1), sides.get("depth", 1)
    layers, samples = sides.get("layers", 1), sides.get("samples", 1)
    view = ImageView(format, use.type.kind, extent, (), layers, samples, texture.swizzle)
    count = _level_count(use, texture, view)
    levels: list[Operand] = []
    for level, array in enumerate(arrays):
        wanted = sides | {axis: side for axis, side in _spatial_sides(view, level).items() if axis in sides}
        if _measure(use, array.shape) != (wanted, channels) or array.dtype != arrays[0].dtype:
            raise RunError(
                f"level {level} of {use.name} is {array.dtype} of shape {array.shape}, but must be "
                f"{arrays[0].dtype} of shape {(*wanted.values(), channels)}"
            )
        levels.append(_texels(use, array, format, channels, packer))
    if count > len(levels):
        if not isinstance(levels[0], np.ndarray):
            raise RunError(f"mip levels for {use.name} cannot be made from a resident array; give a list of them")
        levels += _smaller_levels(view, levels[0], count)
    return Image(view, levels[:1] if use.type.storage else levels)


def _spatial_sides(view: ImageView, level: int) -> dict[str, int]:
    return dict(zip(("width", "height", "depth"), level_extent(view.extent, level), strict=True))


def _measure(use: Use, shape: tuple[int, ...]) -> tuple[dict[str, int], int]:
    """The array's sides by their names, and its number of channels."""
    kind = use.type.kind
    axes = AXES[kind] + (("samples",) if use.type.multisampled else ())
    if kind == "cube_array" and len(shape) == len(axes) + 2 and shape[1] == FACES:
        shape = (shape[0] * FACES, *shape[2:])
    channels = shape[-1] if len(shape) > len(axes) else 1
    if len(shape) - len(axes) not in (0, 1) or channels > 4 or 0 in shape:
        wanted = ", ".join(axes).replace("layers", "6" if kind == "cube" else "layers")
        raise RunError(
            f"the array for {use.name} has the shape {shape}, but needs ({wanted}, channels), with 1 to 4 channels"
        )
    sides = dict(zip(axes, shape, strict=False))
    if kind.startswith("cube"):
        faces_fit = sides["layers"] == FACES if kind == "cube" else sides["layers"] % FACES == 0
        if not faces_fit or sides["width"] != sides["height"]:
            raise RunError(f"the array for {use.name} has the shape {shape}, but each cube has six square faces")
    return sides, channels


def _format(use: Use, chosen: Format | None, dtype: np.dtype[Any], channels: int) -> Format:
    declared = use.type.format
    if chosen and declared and chosen != declared:
        raise RunError(f"the texture for {use.name} has the format `{chosen}`, but the shader declares `{declared}`")
    format = chosen or declared
    if format is None:
        count = 4 if channels == 3 else channels  # few devices have formats of three
        layout = "".join(f"{channel}{8 * dtype.itemsize}" for channel in "rgba"[:count])
        name = f"{layout}_{ENCODINGS.get((use.type.numeric, dtype.kind))}"
        format = FORMATS.get(FOR_COMPARISON.get(name, name) if use.compared else name)
    if format is None or (format.bits[0] == 64) != use.type.is_wide:
        wanted = "64-bit integers in one channel" if use.type.is_wide else DTYPES[use.type.numeric]
        problem = f"the array for {use.name} holds {dtype.name}, but this image takes {wanted}"
        raise RunError(f"{problem}; convert it with `astype`", kind="dtype")
    if format.numeric != use.type.numeric:
        problem = f"the format `{format}` gives {format.numeric} values, but {use.name} reads {use.type.numeric} ones"
        raise RunError(problem, kind="dtype")
    return format


def _texels(use: Use, array: Array | DeviceArray, format: Format, channels: int, packer: Packer) -> Operand:
    """The array's own memory if it is in that format. An image that is only read may be a converted copy."""
    stored = storage_dtype(format)
    needed = format.size // stored.itemsize
    if array.dtype == stored and channels == needed:
        return packer.memory(use.name, array)
    if isinstance(array, np.ndarray) and not use.written:
        rows, components = array.reshape(-1, channels), len(format.channels.strip("ex"))
        if array.dtype == stored and (channels, needed) == (3, 4):
            opaque = encode(format, np.ones((1, 4), np.float32)).view(stored)[:, 3:]
            return flat_bytes(np.concatenate([rows, np.broadcast_to(opaque, (len(rows), 1))], 1))
        if array.dtype.kind == "f" and format.numeric == "float" and channels in (components, min(components, 3)):
            colours = np.ones((len(rows), 4), np.float32)
            colours[:, :channels] = rows
            return flat_bytes(encode(format, colours))
    wanted = f"one {stored.name} for each texel" if needed == 1 else f"{needed} channels of {stored.name}"
    raise RunError(
        f"the array for {use.name} is {array.dtype.name} of shape {array.shape}, "
        f"but the format `{format}` takes {wanted}",
        kind="dtype",
    )


def _level_count(use: Use, texture: Texture, view: ImageView) -> int:
    most = 1 if view.kind == "buffer" or use.type.multisampled else max(view.extent).bit_length()
    count = most if texture.levels == "all" else max(int(texture.levels), len(texture.arrays))
    if count > most:
        raise RunError(f"the texture for {use.name} has {count} levels, but one of its size has at most {most}")
    return 1 if use.type.storage else count


def _smaller_levels(view: ImageView, first: Array, count: int) -> list[Array]:
    """Each is a linear blit of the one before, as applications make them. Integers take the nearest texel."""
    format, levels = view.format, []
    colours = decode(format, first.reshape(*view.shape(0), format.size))
    for level in range(1, count):
        for axis, side in enumerate(view.shape(level)):
            if side != colours.shape[axis]:
                colours = _resampled(colours, axis, side)
        levels.append(flat_bytes(encode(format, colours)))
    return levels


def _resampled(colours: Array, axis: int, side: int) -> Array:
    centres = (np.arange(side) + 0.5) * colours.shape[axis] / side
    if colours.dtype.kind != "f":
        return np.asarray(colours.take(centres.astype(int), axis))
    before, fraction = np.divmod(centres - 0.5, 1)
    weight = np.expand_dims(fraction.astype(np.float32), [each for each in range(colours.ndim) if each != axis])
    low, high = (colours.take(before.astype(int) + step, axis) for step in (0, 1))
    blended: Array = low * (1 - weight) + high * weight
    return blended
