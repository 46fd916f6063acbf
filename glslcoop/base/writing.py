"""Writing files so that no reader ever sees half of one."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`, which takes as long as a shader
import os
import stat
import sys

from glslcoop.base.hints import Final, Sequence

_WRITING: Final = os.O_WRONLY | int(getattr(os, "O_BINARY", 0))
_ANYONE_MAY_WRITE: Final = 0o666  # before the umask


def write_file(path: str, data: bytes) -> None:
    write_files([(path, data)])


def write_files(files: Sequence[tuple[str, bytes]]) -> None:
    """Replace each file in one step, or none if one cannot be written. An `OSError` names that one.

    A link is followed, and a device or pipe is written in place.
    """
    regular = []
    for path, data in files:
        mode = os.stat(path).st_mode if os.access(path, os.F_OK) else 0
        if mode and not stat.S_ISREG(mode):
            _write(path, os.O_TRUNC, data, path)
        else:
            regular.append((path, data, mode))
    if sys.platform == "win32":
        _replace(regular)
    else:  # a signal waits, so that it leaves no scratch file behind
        before = _signal.pthread_sigmask(_signal.SIG_BLOCK, (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP))
        try:
            _replace(regular)
        finally:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, before)


def _replace(files: list[tuple[str, bytes, int]]) -> None:
    moves: list[tuple[str, str]] = []
    try:
        for path, data, mode in files:
            target = os.path.realpath(path) if os.path.islink(path) else path
            scratch = os.path.join(os.path.dirname(target), f".glslcoop-{os.urandom(8).hex()}.tmp")
            moves.append((scratch, target))
            _write(scratch, os.O_CREAT | os.O_EXCL, data, path)
            if mode:
                os.chmod(scratch, stat.S_IMODE(mode))
        while moves:
            os.replace(moves[-1][0], moves[-1][1])
            moves.pop()
    finally:
        for scratch, _ in moves:
            if os.path.exists(scratch):
                os.remove(scratch)


def _write(path: str, flags: int, data: bytes, shown_as: str) -> None:
    """Without a file object, which would double the system calls."""
    try:
        descriptor = os.open(path, flags | _WRITING, _ANYONE_MAY_WRITE)
        try:
            while data:
                data = data[os.write(descriptor, data) :]
        finally:
            os.close(descriptor)
    except OSError as error:
        error.filename = shown_as
        raise


def _is_file(path: str) -> bool:
    return os.access(path, os.F_OK) and os.path.isfile(path)  # `isfile` alone raises and catches for a new one


def read_start(path: str, length: int) -> bytes | None:
    """The first bytes of a regular file, or None if `path` is not one that can be read."""
    if not _is_file(path):
        return None
    try:
        with open(path, "rb") as stream:
            return stream.read(length)
    except OSError:
        return None


def update_file(path: str, data: bytes) -> bool:
    """Write `path` unless it already holds `data`, which spares the build steps after it. True if it was written."""
    if read_start(path, len(data) + 1) == data:
        return False
    write_file(path, data)
    return True


def overwrites(output: str, sources: Sequence[str]) -> str:
    """The one of `sources` that writing `output` would replace, under whatever name, or nothing."""
    if output == "-" or not _is_file(output):
        return ""
    status = os.stat(output)
    for source in sources:
        try:
            if source != "-" and os.path.samestat(status, os.stat(source)):
                return source
        except OSError:  # what cannot be found cannot be lost
            continue
    return ""


def write_failure(path: str, error: OSError) -> str:
    if path == "-":
        return f"cannot write to standard output: {error.strerror}"
    folder = os.path.dirname(path)
    if folder and not os.path.exists(folder):
        return f"cannot write to the folder `{folder}`: it does not exist"
    return f"cannot write `{path}`: {error.strerror}"
