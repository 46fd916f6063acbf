"""Reading source files. Compilations share those whose contents have not changed."""

from __future__ import annotations

import os
import stat
import sys
import time

from glslcoop.base.hints import Final
from glslcoop.base.limits import MAX_FILE_LENGTH
from glslcoop.base.memo import MEMO
from glslcoop.base.source import SourceFile
from glslcoop.syntax.outline import Outline

# What the memo is charged for a file, and then for its outline with all that is ever scanned.
_BYTES_PER_CHARACTER: Final = 2
_BYTES_PER_SCANNED_CHARACTER: Final = 10
_BYTES_PER_PIECE: Final = 600
_COARSEST_TICK_NS: Final = 3_000_000_000  # of a file system's clock, with some room
DATES_EVERY_CHANGE: Final = sys.platform != "win32"  # there, `st_ctime` is when the file was made


class _Scanned:
    def __init__(self, name: str, data: str | bytes) -> None:
        """Bytes that are not UTF-8 become U+FFFD, which is harmless in a comment and an error elsewhere."""
        text = data if isinstance(data, str) else data.decode("utf-8", "replace")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.data = data
        self.file = SourceFile(name, text.removeprefix("\ufeff"))
        self.fault = _fault(self.file.text)
        self.size = len(data) * _BYTES_PER_CHARACTER
        self.was_outlined = False
        self.outline: Outline | None = None
        self.stamp: object = None  # while its file has this one, it has these contents


def source_file(name: str, data: str | bytes, origin: str = "given") -> SourceFile:
    """The very file of last time, if `name` has the same `data` again. Those of another `origin` are other files."""
    return _scanned(name, data, origin).file


def _scanned(name: str, data: str | bytes, origin: str) -> _Scanned:
    key = origin, name
    known = MEMO.get(key)
    if isinstance(known, _Scanned):
        if type(known.data) is type(data) and known.data == data:
            return known
        MEMO.drop(known.file, known.size)
    scanned = _Scanned(name, data)
    MEMO.put(scanned.file, scanned, scanned.size)
    if MEMO.get(scanned.file) is scanned:
        MEMO.put(key, scanned, 0)
    return scanned


def read_file(path: str, origin: str, status: os.stat_result | None = None) -> SourceFile:
    """Raises `OSError`. As in git, a file is not read again while its size and times stay the same.

    A second change within one tick of the clock would not show in those, so only a file that has rested is trusted.
    """
    status = status or os.stat(path)
    stamp: object = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    known = MEMO.get((origin, path))
    if isinstance(known, _Scanned) and known.stamp == stamp:
        return known.file
    has_rested = DATES_EVERY_CHANGE and status.st_ctime_ns < time.time_ns() - _COARSEST_TICK_NS
    with open(path, "rb", buffering=0) as stream:
        data = stream.read()
    scanned = _scanned(path, data, origin)
    if has_rested and stat.S_ISREG(status.st_mode) and status.st_size == len(data):
        scanned.stamp = stamp
    return scanned.file


def outline_of(file: SourceFile) -> Outline:
    """It is kept from its second use. Most files have none, and keeping theirs would add a quarter in collections."""
    scanned = MEMO.get(file)
    if not isinstance(scanned, _Scanned):
        return Outline(file)
    outline = scanned.outline
    if outline is None:
        outline = Outline(file)
        if scanned.was_outlined:
            size = len(file.text) * _BYTES_PER_SCANNED_CHARACTER + len(outline.pieces) * _BYTES_PER_PIECE
            scanned.outline = outline
            scanned.size += size
            MEMO.charge(size)
        scanned.was_outlined = True
    return outline


class FileCache:
    """What one compilation saw of the file system: each file as it was when first read."""

    def __init__(self) -> None:
        self.found: dict[str, SourceFile] = {}
        self.missing: list[str] = []  # where an include was looked for in vain
        self.real_paths: dict[str, str] = {}  # of the files whose identity mattered, for `#pragma once`
        self.unsaved: dict[str, str] = {}  # an editor's texts, by real path, which stand in for the files

    def read(self, path: str) -> SourceFile:
        """Raises `OSError`."""
        file = self.found[path] = self._at_hand(path) or read_file(path, "read")
        return file

    def find(self, path: str) -> SourceFile | None:
        """`read`, but nothing if there is no regular file."""
        file = self._at_hand(path)
        if file is None:
            status = _regular(path)
            if status is None:
                if path not in self.missing:
                    self.missing.append(path)
                return None
            file = read_file(path, "read", status)
        self.found[path] = file
        return file

    def real_path(self, path: str) -> str:
        if path not in self.real_paths:
            self.real_paths[path] = os.path.realpath(path)
        return self.real_paths[path]

    def holds(self, file: SourceFile) -> bool:
        return self.found.get(file.name) is file

    def _at_hand(self, path: str) -> SourceFile | None:
        if path in self.found or not self.unsaved:
            return self.found.get(path)
        text = self.unsaved.get(os.path.realpath(path))
        return None if text is None else source_file(path, text, "read")


def _regular(path: str) -> os.stat_result | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def why_unreadable(file: SourceFile) -> str:
    """What is wrong with the file as a whole, if anything."""
    scanned = MEMO.get(file)
    return scanned.fault if isinstance(scanned, _Scanned) else _fault(file.text)


def _fault(text: str) -> str:
    if "\0" not in text:
        return f"has more than {MAX_FILE_LENGTH:,} characters" if len(text) > MAX_FILE_LENGTH else ""
    if text.startswith("\x03\x02#\x07"):
        return "is a SPIR-V module, not GLSL text"
    start = text.removeprefix("\ufffd\ufffd")[:4]  # past a byte order mark
    if [character == "\0" for character in start] in ([True, False] * 2, [False, True] * 2):
        return "is in UTF-16; save it as UTF-8"
    return "is a binary file, not GLSL text"
