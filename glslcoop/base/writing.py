"""Writing files so that no reader ever sees half of one."""

from __future__ import annotations

import os
import stat
import sys

from glslcoop.base.hints import Final, Sequence

_WRITING: Final = os.O_WRONLY | int(getattr(os, "O_BINARY", 0))
_DESCRIPTORS: Final = "/dev/fd"  # has a name for each open file of the process
_MOST_LINKS: Final = 40
_ANYONE_MAY_WRITE: Final = 0o666  # before the umask


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def write_file(path: str, data: bytes) -> None:
    write_files_undisturbed([(path, data)])


def write_files_undisturbed(files: Sequence[tuple[str, bytes]]) -> None:
    """`write_files`, while signals wait. So not even one that ends the process at once leaves a scratch file."""
    regular = _write_in_place(files)
    if sys.platform == "win32":
        _replace(regular)
    else:
        import signal  # takes as long as a small shader, so the commands that compile only one do without

        before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
        try:
            _replace(regular)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def write_files(files: Sequence[tuple[str, bytes]]) -> None:
    """Replace each file in one step, or none if one cannot be written. An `OSError` names that one.

    A link is followed. A device, a pipe or an open file such as `/dev/stdout` is written in place.
    """
    _replace(_write_in_place(files))


def _write_in_place(files: Sequence[tuple[str, bytes]]) -> list[tuple[str, str, bytes, int]]:
    """Writes those that cannot be replaced. Gives each other's path, the path without links, its data and its mode."""
    regular = []
    for path, data in files:
        target, mode = path, _mode(path, follow_links=False)
        descriptor = _descriptor_named(path) if stat.S_ISLNK(mode) or path.startswith(_DESCRIPTORS) else None
        if descriptor is not None:
            _write(descriptor, 0, data, path)
            continue
        if stat.S_ISLNK(mode):
            target, mode = os.path.realpath(path), _mode(path)
        if mode and not stat.S_ISREG(mode):
            _write(path, os.O_TRUNC, data, path)
        else:
            regular.append((path, target, data, mode))
    return regular


def _descriptor_named(path: str) -> int | None:
    """The open file that `path` leads to. Replacing it by its name would hide the data from whoever opened it."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath(_DESCRIPTORS):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _replace(files: list[tuple[str, str, bytes, int]]) -> None:
    moves: list[tuple[str, str]] = []
    try:
        for path, target, data, mode in files:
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
            if _mode(scratch):
                os.remove(scratch)


def _write(file: str | int, flags: int, data: bytes, shown_as: str) -> None:
    """Without a file object, which would double the system calls."""
    try:
        descriptor = os.dup(file) if isinstance(file, int) else os.open(file, flags | _WRITING, _ANYONE_MAY_WRITE)
        try:
            while data:
                data = data[os.write(descriptor, data) :]
        finally:
            os.close(descriptor)
    except OSError as error:
        error.filename = shown_as
        raise


def _mode(path: str, follow_links: bool = True) -> int:
    """The kind and permissions of what is there, or 0."""
    try:
        return os.stat(path, follow_symlinks=follow_links).st_mode
    except OSError:
        return 0


def _is_file(path: str) -> bool:
    return os.access(path, os.F_OK) and stat.S_ISREG(_mode(path))  # `access` is quicker to say no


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
    identity = _identity(output)
    for source in sources:
        try:
            if source != "-" and _identity(source) == identity:
                return source
        except OSError:  # what cannot be found cannot be lost
            continue
    return ""


def _identity(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def may_coincide(paths: list[str]) -> bool:
    """Whether two of them could lead to one place, which only the slow `realpath` can tell for sure."""
    names = {os.path.basename(path).lower() for path in paths}
    return len(names) < len(paths) or any(stat.S_ISLNK(_mode(path, follow_links=False)) for path in paths)


def write_failure(path: str, error: OSError) -> str:
    if path == "-":
        return f"cannot write to standard output: {error.strerror}"
    folder = os.path.dirname(path)
    if folder and not _mode(folder):
        return f"cannot write to the folder `{folder}`: it does not exist"
    return f"cannot write `{path}`: {error.strerror}"
