"""`Texture`: an array with a sampler, a format and mip levels."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, Literal

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.launch.formats import BY_DECLARATION, BY_NUMBER, FORMATS, Format
from glslcoop.runtime.launch.images import SWIZZLES, Sampler


def _plain(name: str) -> str:
    return name.lower().removeprefix("vk_format_").replace("_", "")


# By Vulkan's name, with or without its `_pack` suffix, and by GLSL's, which is SPIR-V's but for case and underscores.
_BY_NAME = {
    **{_plain(name): each for name, each in BY_DECLARATION.items()},
    **{_plain(name.partition("_pack")[0]): each for name, each in FORMATS.items()},
    **{_plain(name): each for name, each in FORMATS.items()},
}


class Texture:
    """An image, and how the shader samples it.

    array: as for a plain image; or a list of them, one for each mip level, from the largest down.
    filter, address: as for `Sampler`, whose other keywords, such as `compare`, are taken too.
    format: Vulkan's name or number, or GLSL's name: `r8g8b8a8_srgb`, `rgba16f`. By default it follows from the dtype.
    levels: make mip levels from `array`, until there are so many, or `all`.
    swizzle: where the four components come from: `r`, `g`, `b`, `a`, `0` or `1` for each.
    """

    def __init__(
        self,
        array: Any,
        filter: str = "linear",
        address: str | tuple[str, ...] = "repeat",
        *,
        format: str | int | None = None,
        levels: int | Literal["all"] = 1,
        swizzle: str = "rgba",
        **sampling: Any,
    ) -> None:
        self.arrays = tuple(array) if isinstance(array, list | tuple) else (array,)
        self.sampler = Sampler(filter=filter, address=address, **sampling)
        self.format = None if format is None else _find_format(format)
        self.levels = levels
        self.swizzle = swizzle
        if not self.arrays:
            raise RunError("a texture needs an array, and this list is empty")
        if levels != "all" and not (type(levels) is int and levels >= 1):
            raise RunError(f"`levels` must be a positive whole number or `all`, not {levels!r}")
        if levels != 1 and len(self.arrays) > 1:
            raise RunError("`levels` makes mip levels from one array, but this texture is given a list of them")
        if not isinstance(swizzle, str) or len(swizzle) != 4 or not set(swizzle) <= set(SWIZZLES):
            raise RunError(f"`swizzle` must be four of the characters `{SWIZZLES}`, not {swizzle!r}")

    def with_arrays(self, arrays: Sequence[Any]) -> Texture:
        """The same texture with other contents."""
        other = copy.copy(self)
        other.arrays = tuple(arrays)
        return other

    def __repr__(self) -> str:
        return f"<glslcoop.Texture {getattr(self.arrays[0], 'shape', '')} {self.sampler.filter}>"


def _find_format(given: object) -> Format:
    found = BY_NUMBER.get(given) if isinstance(given, int) else _BY_NAME.get(_plain(str(given)))
    if found is None:
        raise RunError(
            f"there is no image format {given!r}; give Vulkan's name for an uncompressed one, such as "
            "`r8g8b8a8_srgb`, or GLSL's, such as `rgba16f`"
        )
    return found
