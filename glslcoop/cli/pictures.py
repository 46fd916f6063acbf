"""PNG files, through Pillow."""

from __future__ import annotations

import importlib
import io
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

GREYS = ("L", "I;16")  # Pillow's modes of one channel


def is_png(name: str) -> bool:
    return name.lower().endswith(".png")


def _pillow(module: str = "Image") -> Any:
    try:
        return importlib.import_module(f"PIL.{module}")
    except ImportError:
        raise click.UsageError("PNG files need the `pillow` package: install `glslcoop[png]`") from None


class Picture:
    """Grey has one channel, of 8 or 16 bits, and anything else four of 8. Raises `ValueError` for a bad file."""

    def __init__(self, data: bytes) -> None:
        pillow = _pillow()
        try:
            image = pillow.open(io.BytesIO(data), formats=["PNG"])
            is_grey = image.mode in GREYS and "transparency" not in image.info
            # Pillow would keep only a byte of each, or the first frame.
            if not is_grey and image.tile[0][3].endswith(";16B"):
                raise ValueError("16 bits are supported only for grey without transparency; use a .npy file")
            if image.is_animated:
                raise ValueError("it has several frames")
            self.array: NDArray[Any] = np.array(image if is_grey else image.convert("RGBA"))
        except pillow.UnidentifiedImageError:
            raise ValueError("it does not begin as one") from None
        except (OSError, SyntaxError, pillow.DecompressionBombError) as error:
            raise ValueError(error) from None
        self._kept = {name: image.info[name] for name in ("icc_profile", "exif", "dpi") if name in image.info}
        self._kept["pnginfo"] = _pillow("PngImagePlugin").PngInfo()
        for key, text in image.text.items():
            self._kept["pnginfo"].add_text(key, text)

    def encoded(self) -> bytes:
        """With the array as it is now, and the profile and the texts as they were."""
        return _encode(self.array, **self._kept)


def encode_output(pixels: NDArray[Any]) -> bytes:
    """Floats from 0 to 1 become bytes, with no transfer function. Two channels are red and green."""
    if pixels.dtype.kind == "f":
        pixels = np.rint(np.clip(np.nan_to_num(pixels.astype(np.float32)), 0, 1) * 255)
    elif pixels.min() < 0 or pixels.max() > 255:
        raise ValueError("its integers do not all fit a byte; use a .npy file")
    if pixels.shape[2] == 2:
        pixels = np.pad(pixels, [(0, 0), (0, 0), (0, 1)])
    return _encode((pixels[..., 0] if pixels.shape[2] == 1 else pixels).astype(np.uint8))


def _encode(array: NDArray[Any], **options: Any) -> bytes:
    stream = io.BytesIO()
    _pillow().fromarray(array).save(stream, "PNG", **options)
    return stream.getvalue()
