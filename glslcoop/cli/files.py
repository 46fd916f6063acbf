"""The arrays that a command line names, from their files and back."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from glslcoop.base.writing import write_failure, write_files_undisturbed
from glslcoop.cli.pictures import Picture, is_png
from glslcoop.diagnostics.rendering import printable
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.textures import Texture
from glslcoop.runtime.launch import Sampler


@dataclass
class _ArrayFile:
    array: NDArray[Any]
    loaded: bytes  # the array as it was
    encoded: Callable[[], bytes]  # the file, with the array as it is now


def npy_bytes(array: NDArray[Any]) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def _read_npy(path: Path) -> _ArrayFile:
    with path.open("rb") as stream:
        array = np.asarray(np.lib.format.read_array(stream, allow_pickle=False), order="C")
        rest = stream.read()  # such as more arrays
    return _ArrayFile(array, array.tobytes(), lambda: npy_bytes(array) + rest)


def _read_png(path: Path) -> _ArrayFile:
    picture = Picture(path.read_bytes())
    return _ArrayFile(picture.array, picture.array.tobytes(), picture.encoded)


class Files:
    """A file that is named twice is one array."""

    def __init__(self) -> None:
        self.arrays: dict[Path, _ArrayFile] = {}

    def load(self, name: str) -> NDArray[Any]:
        path = Path(name).resolve()
        if path not in self.arrays:
            read, noun = (
                (_read_png, "a PNG file that can be used") if is_png(name) else (_read_npy, "a .npy file of numbers")
            )
            try:
                self.arrays[path] = read(path)
            except OSError as error:
                raise click.UsageError(f"cannot read `{printable(name)}`: {error.strerror}") from None
            except (ValueError, MemoryError) as error:
                raise click.UsageError(printable(f"`{name}` is not {noun}: {error}")) from None
        return self.arrays[path].array

    def value(self, text: str) -> Any:
        """A file's name, or JSON in which the strings are names of files."""
        if text.endswith(".npy") or is_png(text):
            return self.load(text)
        try:
            return self._resolve(json.loads(text))
        except (ValueError, RecursionError):
            problem = f"`{printable(text)}` is neither JSON nor the name of a .npy or .png file"
            raise click.UsageError(problem) from None

    def _resolve(self, value: Any) -> Any:
        if isinstance(value, dict) and ("Texture" in value or "Sampler" in value):
            return self._texture_or_sampler(dict(value))
        if isinstance(value, dict):
            return {key_of(key): self._resolve(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._resolve(item) for item in value]
        return self.load(value) if isinstance(value, str) else value

    def _texture_or_sampler(self, keywords: dict[str, Any]) -> Texture | Sampler:
        """The key that names the class has its first argument."""
        try:
            if "Texture" in keywords:
                return Texture(self._resolve(keywords.pop("Texture")), **keywords)
            return Sampler(filter=keywords.pop("Sampler"), **keywords)
        except (RunError, TypeError) as error:
            raise click.UsageError(printable(str(error))) from None

    def save_changed(self, more: Sequence[tuple[str, bytes]] = ()) -> None:
        """All of them and `more`, or none."""
        changed = [(path, file) for path, file in self.arrays.items() if file.array.tobytes() != file.loaded]
        try:
            write_files_undisturbed([*((str(path), file.encoded()) for path, file in changed), *more])
        except OSError as error:
            raise click.ClickException(printable(write_failure(str(error.filename), error))) from None


def key_of(text: str) -> int | tuple[int, ...] | str:
    parts = text.split(":")
    if not all(part.isdecimal() and len(part) <= 10 for part in parts):
        return text
    return int(text) if len(parts) == 1 else tuple(map(int, parts))
