"""The product's images, from and to arrays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from glslcoop.runtime.launch import FORMATS, Format, ImageView
from glslcoop.runtime.vulkan import images
from pipelines.context import Array, Context

NUMBERS = {"f": "sfloat", "i": "sint", "u": "uint"}


def format_of(dtype: DTypeLike, components: int) -> Format:
    number = np.dtype(dtype)
    channels = "".join(f"{channel}{number.itemsize * 8}" for channel in "rgba"[:components])
    return FORMATS[f"{channels}_{NUMBERS[number.kind]}"]


class Image:
    """`shape` is (layers, depth, height, width, components). A single component makes it a depth image."""

    def __init__(
        self,
        context: Context,
        shape: Sequence[int],
        dtype: DTypeLike,
        usage: int,
        view: str = "2D",
        levels: int = 1,
        samples: int = 1,
        sparse: bool = False,
    ) -> None:
        self.context, self.shape, self.dtype = context, shape, np.dtype(dtype)
        self.is_depth = shape[-1] == 1
        format = FORMATS["d32_sfloat"] if self.is_depth else format_of(dtype, shape[-1])
        like = ImageView(format, view.lower(), (shape[3], shape[2], shape[1]), (), shape[0], samples)
        self._image = images.Image(context.stream, context.cleanup, like, levels, usage, sparse)
        self.view = self._image.view(like.kind)

    def write(self, levels: Sequence[Array]) -> None:
        self._image.write([self.context.upload(each) for each in levels])

    def read(self) -> Array:
        texels = np.empty(self.shape, self.dtype)
        region = self.context.allocate(texels.nbytes)
        self._image.read(region)
        self.context.download(region, texels)
        return texels
