"""The arrays that a command line names, from their files and back."""

from __future__ import annotations

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from glslcoop.base.writing import write_failure, write_files_undisturbed
from glslcoop.diagnostics.rendering import printable


@dataclass
class _ArrayFile:
    array: NDArray[Any]
    loaded: bytes  # the array as it was
    rest: bytes = b""  # what follows it in the file, such as more arrays


class Files:
    """A file that is named twice is one array."""

    def __init__(self) -> None:
        self.arrays: dict[Path, _ArrayFile] = {}

    def load(self, name: str) -> NDArray[Any]:
        path = Path(name).resolve()
        if path not in self.arrays:
            try:
                with path.open("rb") as stream:
                    array = np.asarray(np.lib.format.read_array(stream, allow_pickle=False), order="C")
                    self.arrays[path] = _ArrayFile(array, array.tobytes(), stream.read())
            except OSError as error:
                raise click.UsageError(f"cannot read `{printable(name)}`: {error.strerror}") from None
            except (ValueError, MemoryError) as error:
                raise click.UsageError(printable(f"`{name}` is not a .npy file of numbers: {error}")) from None
        return self.arrays[path].array

    def value(self, text: str) -> Any:
        """A file's name, or JSON in which the strings are names of files."""
        if text.endswith(".npy"):
            return self.load(text)
        try:
            return self._resolve(json.loads(text))
        except (ValueError, RecursionError):
            raise click.UsageError(f"`{printable(text)}` is neither JSON nor the name of a .npy file") from None

    def _resolve(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key_of(key): self._resolve(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._resolve(item) for item in value]
        return self.load(value) if isinstance(value, str) else value

    def save_changed(self) -> None:
        """All of them, or none."""
        contents = []
        for path, file in self.arrays.items():
            if file.array.tobytes() != file.loaded:
                stream = io.BytesIO()
                np.save(stream, file.array)
                contents.append((str(path), stream.getvalue() + file.rest))
        try:
            write_files_undisturbed(contents)
        except OSError as error:
            raise click.ClickException(printable(write_failure(str(error.filename), error))) from None


def key_of(text: str) -> int | tuple[int, ...] | str:
    parts = text.split(":")
    if not all(part.isdecimal() and len(part) <= 10 for part in parts):
        return text
    return int(text) if len(parts) == 1 else tuple(map(int, parts))
