"""Writing a launch, as it is before it runs."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from glslcoop.base.writing import write_file
from glslcoop.runtime.launch import Bytes, Launch
from glslcoop.runtime.launch.images import ImageView
from glslcoop.runtime.launch.overlaps import address_of, extent_of, overlapping
from glslcoop.runtime.launch.value import ALLOCATION_BITS
from glslcoop.runtime.saved import FORMAT, VERSION


class Snapshot:
    """A copy of a launch whose addresses are those of its `allocations`."""

    def __init__(self, launch: Launch, name: str) -> None:
        buffers = [view for views in launch.buffers.values() for view in views]
        levels = [level for views in launch.images.values() for view in views if view for level in view.levels]
        self.allocations = {each.address >> ALLOCATION_BITS: each.data for each in launch.allocations}
        targets = [target for view in (launch.push, *buffers) for _, target in self._addresses(view)]
        self.arrays: dict[str, Bytes] = {"module": np.frombuffer(launch.binary, np.uint8)}
        self.blocks: list[tuple[int, int]] = []  # where each piece of memory lay
        for group in overlapping([view for view in (*buffers, *levels, *targets) if view.size], extent_of):
            self._add_block(group, launch)
        description = {
            "format": FORMAT,
            "version": VERSION,
            "name": name,
            "groups": launch.groups,
            "spec": {each.id: each.value for each in launch.reflection.spec_constants if each.specified},
            "subgroup_size": launch.subgroup_size,
            "robust": launch.robust or any(view and view.robust for views in launch.images.values() for view in views),
            "push": {"bytes": launch.push.tobytes().hex(), "addresses": self._pointers(launch.push)},
            "bindings": [
                self._binding(launch, key) for key in sorted({*launch.buffers, *launch.images, *launch.samplers})
            ],
        }
        self.arrays["launch"] = np.frombuffer(json.dumps(description).encode(), np.uint8)

    def write(self, path: str) -> None:
        archive = io.BytesIO()
        np.savez_compressed(archive, **self.arrays)  # type: ignore[arg-type]
        write_file(path, archive.getvalue())

    def _addresses(self, view: Bytes) -> Iterator[tuple[int, Bytes]]:
        """Where the view holds one, with all that follows it in its allocation. Its high half gives it away."""
        if not self.allocations:
            return
        words = view[: view.size // 4 * 4].view(np.uint32)
        high_halves = [number << (ALLOCATION_BITS - 32) for number in self.allocations]
        for index in np.flatnonzero(np.isin(words[1:], high_halves)).tolist():
            allocation = self.allocations[int(words[index + 1]) >> (ALLOCATION_BITS - 32)]
            if words[index] < allocation.size:
                yield 4 * index, allocation[words[index] :]

    def _add_block(self, views: list[Bytes], launch: Launch) -> None:
        start, end = address_of(views[0]), max(address_of(view) + view.size for view in views)
        data, undefined = np.empty(end - start, np.uint8), np.zeros(end - start, bool)
        for view in views:
            data[address_of(view) - start :][: view.size] = view
        for shadow in launch.shadows:
            shift = address_of(shadow.data) - start
            if shadow.undefined is not None and -shadow.data.size < shift < data.size:
                part = shadow.undefined[max(-shift, 0) : min(data.size - shift, shadow.data.size)]
                undefined[max(shift, 0) :][: part.size] = part
        self.arrays[f"memory{len(self.blocks)}"] = data
        if undefined.any():
            self.arrays[f"undefined{len(self.blocks)}"] = np.packbits(undefined)
        self.blocks.append((start, end))

    def _view(self, view: Bytes) -> list[int]:
        address = address_of(view)
        number = next(index for index, (start, end) in enumerate(self.blocks) if start <= address < end)
        return [number, address - self.blocks[number][0], view.size]

    def _pointers(self, holder: Bytes) -> dict[int, list[int]]:
        return {offset: self._view(target) for offset, target in self._addresses(holder)}

    def _buffer(self, view: Bytes) -> dict[str, Any] | None:
        return {"view": self._view(view), "addresses": self._pointers(view)} if view.size else None

    def _image(self, view: ImageView) -> dict[str, Any]:
        plain = {name: getattr(view, name) for name in ("kind", "extent", "layers", "swizzle")}
        return {**plain, "format": view.format.name, "levels": [self._view(level) for level in view.levels]}

    def _binding(self, launch: Launch, key: tuple[int, int]) -> dict[str, Any]:
        return {
            "set": key[0],
            "binding": key[1],
            "buffers": [self._buffer(each) for each in launch.buffers.get(key, ())],
            "images": [each and self._image(each) for each in launch.images.get(key, ())],
            "samplers": [each and asdict(each) for each in launch.samplers.get(key, ())],
        }
