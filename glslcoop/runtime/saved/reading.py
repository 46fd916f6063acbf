"""`load_launch`: from a saved launch to the arguments that `run` takes."""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.bindings import slots_of
from glslcoop.runtime.host.dtypes import common_dtype
from glslcoop.runtime.host.images import AXES
from glslcoop.runtime.host.packing import PACKED
from glslcoop.runtime.host.textures import Texture
from glslcoop.runtime.launch import Bytes
from glslcoop.runtime.launch.formats import FORMATS
from glslcoop.runtime.launch.images import Sampler, level_extent
from glslcoop.runtime.launch.texels import storage_dtype
from glslcoop.runtime.saved import FORMAT, VERSION
from glslcoop.spirv.reader import SpirvError
from glslcoop.spirv.reflection import reflect

DAMAGE = (ArithmeticError, AttributeError, EOFError, LookupError, MemoryError, RuntimeError, TypeError, ValueError)


@dataclass(frozen=True, kw_only=True)
class SavedLaunch:
    """One dispatch of a real program: `glslcoop.run(launch.spirv, **launch.arguments)` repeats it."""

    name: str  # of its pipeline
    spirv: bytes
    arguments: dict[str, Any]  # `buffers`, `groups`, `spec`, `push`, `subgroup_size` and `robust`


def load_launch(path: str | os.PathLike[str]) -> SavedLaunch:
    """Read what `glslcoop emulate --save` wrote. Raises `RunError`."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return _Reader(archive).launch()
    except OSError as error:
        raise RunError(f"cannot read `{path}`: {error.strerror or error}") from None
    except (RunError, SpirvError) as error:
        raise RunError(f"{path}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, *DAMAGE) as error:
        raise RunError(f"{path}: this is no saved launch, or it is damaged ({error})") from None


class _Reader:
    def __init__(self, archive: Mapping[str, Any]) -> None:
        self.archive = archive
        self.blocks: dict[int, Bytes] = {}
        self.arrays: dict[tuple[object, ...], Any] = {}  # so that one view in two places is one array

    def launch(self) -> SavedLaunch:
        saved = json.loads(self.archive["launch"].tobytes())
        if saved["format"] != FORMAT:
            raise ValueError(f"its format is {saved['format']!r}")
        if saved["version"] > VERSION:
            raise RunError(f"the launch has format version {saved['version']}, which needs a newer glslcoop")
        spirv = self.archive["module"].tobytes()
        spec = {int(id): value for id, value in saved["spec"].items()}
        slots, buffers = slots_of(reflect(spirv, spec=spec)), {}
        for binding in saved["bindings"]:
            key = binding["set"], binding["binding"]
            items = self._descriptors(binding, common_dtype([each.block for each in slots[key].used if each.block]))
            count = max(each.count or len(items) for each in slots[key].used)
            # The kernel uses none that were never written, so any other will do in their place.
            spare = next((each for each in items if each is not None), None)
            items = [spare if each is None else each for each in [*items, *[None] * count][:count]]
            buffers[key] = items[0] if all(each.count == 1 for each in slots[key].used) else items
        arguments = {
            "buffers": buffers,
            "groups": tuple(saved["groups"]),
            "spec": spec,
            "push": self._with_addresses(bytes.fromhex(saved["push"]["bytes"]), saved["push"]["addresses"]),
            "subgroup_size": saved["subgroup_size"],
            "robust": bool(saved["robust"]),
        }
        return SavedLaunch(name=str(saved["name"]), spirv=spirv, arguments=arguments)

    def _descriptors(self, binding: dict[str, Any], dtype: np.dtype[Any]) -> list[Any]:
        if binding["buffers"]:
            return [each and self._buffer(each, dtype) for each in binding["buffers"]]
        samplers = [each and Sampler(**each) for each in binding["samplers"]]
        if not any(binding["images"]):
            return samplers
        samplers = samplers or [None] * len(binding["images"])
        return [
            each and self._texture(each, sampler) for each, sampler in zip(binding["images"], samplers, strict=True)
        ]

    def _buffer(self, saved: dict[str, Any], dtype: np.dtype[Any]) -> Any:
        array = self._array(saved["view"], dtype)
        return self._with_addresses(np.asarray(array).tobytes(), saved["addresses"]) if saved["addresses"] else array

    def _with_addresses(self, data: bytes, addresses: dict[str, list[int]]) -> Any:
        targets = {int(offset): self._array(view, np.dtype(np.uint8)) for offset, view in addresses.items()}
        return {PACKED: data, **targets} if targets else data

    def _texture(self, saved: dict[str, Any], sampler: Sampler | None) -> Texture:
        dtype, levels = storage_dtype(FORMATS[saved["format"]]), []
        for level, view in enumerate(saved["levels"]):
            sides = dict(zip(("width", "height", "depth"), level_extent(saved["extent"], level), strict=True))
            sides["layers"] = saved["layers"]
            levels.append(self._array(view, dtype).reshape(*[sides[axis] for axis in AXES[saved["kind"]]], -1))
        return Texture(levels, format=saved["format"], swizzle=saved["swizzle"], **asdict(sampler or Sampler()))

    def _array(self, view: list[int], dtype: np.dtype[Any]) -> Any:
        """Masked where it has no defined value."""
        number, start, size = view
        dtype = np.dtype(np.uint8) if size % dtype.itemsize else dtype
        if (key := (*view, dtype)) in self.arrays:
            return self.arrays[key]
        if number not in self.blocks:
            self.blocks[number] = np.array(self.archive[f"memory{number}"], np.uint8)
        if not 0 <= start <= start + size <= self.blocks[number].size:
            raise ValueError("a view leaves its memory")
        array: Any = self.blocks[number][start : start + size].view(dtype)
        if f"undefined{number}" in self.archive:
            undefined = np.unpackbits(self.archive[f"undefined{number}"])[start : start + size]
            if undefined.any():
                array = np.ma.MaskedArray(array, undefined.reshape(-1, dtype.itemsize).all(1))
        self.arrays[key] = array
        return array
