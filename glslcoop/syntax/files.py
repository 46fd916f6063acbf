"""Reading source files, once for any number of compilations."""

from __future__ import annotations

from glslcoop.source import SourceFile


def source_file(name: str, data: str | bytes) -> SourceFile:
    """Bytes that are not UTF-8 become U+FFFD, which is harmless in a comment and an error elsewhere."""
    text = data if isinstance(data, str) else data.decode("utf-8", "replace")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return SourceFile(name, text.removeprefix("\ufeff"))


class FileCache:
    """Files as they were when first read. It holds only what follows from their text, never from a compilation."""

    def __init__(self) -> None:
        self._files: dict[str, SourceFile] = {}

    def read(self, path: str) -> SourceFile:
        """Raises `OSError`."""
        file = self._files.get(path)
        if file is None:
            with open(path, "rb") as stream:
                file = self._files[path] = source_file(path, stream.read())
        return file
