"""What a Vulkan handle stands for."""

from __future__ import annotations

import ctypes
import itertools
import threading

from glslcoop.devices.declarations import Result

LOADER_MAGIC = 0x01CDC0DE
OBJECTS: dict[int, Object] = {}  # by handle
# Every command runs under this. A wait lets go of it, and whatever signals must notify it.
LOCK = threading.Condition()

_numbers = itertools.count(1)
_libc = ctypes.CDLL(None)
_libc.malloc.restype = ctypes.c_void_p


class Refused(Exception):  # noqa: N818
    """An answer that a real driver could give too, so that the program deals with it."""

    def __init__(self, result: int) -> None:
        self.result = result


class Failure(Refused):
    """What the emulator does not implement, or what the program must not do. The user is told."""

    def __init__(self, message: str, result: int = Result.ERROR_FEATURE_NOT_PRESENT) -> None:
        super().__init__(result)
        self.message = message

    def __str__(self) -> str:
        return self.message


def unsupported(what: str, result: int = Result.ERROR_FEATURE_NOT_PRESENT) -> Failure:
    return Failure(f"the emulator does not implement {what}", result)


def misuse(message: str) -> Failure:
    return Failure(message, Result.ERROR_UNKNOWN)


class Object:
    """It gets a handle when the program first learns of it."""

    handle = 0
    name = ""  # as the program set it for debuggers

    def register(self) -> int:
        if not self.handle:
            self.handle = self._new_handle()
            self.private_data: dict[Object, int] = {}
            OBJECTS[self.handle] = self
        return self.handle

    def _new_handle(self) -> int:
        return (next(_numbers) << 1) | 1  # odd, and so never the address of a dispatchable object

    def destroy(self) -> None:
        OBJECTS.pop(self.handle, None)


class Dispatchable(Object):
    """Its handle points at a word that the loader overwrites, and that must outlive a Python program's interpreter."""

    def _new_handle(self) -> int:
        address: int = _libc.malloc(ctypes.sizeof(ctypes.c_size_t))
        ctypes.c_size_t.from_address(address).value = LOADER_MAGIC
        return address

    def destroy(self) -> None:
        if OBJECTS.pop(self.handle, None):
            _libc.free(ctypes.c_void_p(self.handle))


class Pool(Object):
    """Of command buffers or descriptor sets, which end with it."""

    def __init__(self) -> None:
        self.members: set[Object] = set()

    def free(self, members: list[Object | None]) -> None:
        for member in filter(None, members):
            self.members.discard(member)
            member.destroy()

    def destroy(self) -> None:
        self.free(list(self.members))
        super().destroy()


def look_up(handle: int) -> Object | None:
    if handle and handle not in OBJECTS:
        raise misuse(f"the handle {handle:#x} was destroyed, or never made")
    return OBJECTS.get(handle)
