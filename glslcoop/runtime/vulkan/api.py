"""The `vulkan` package, and raw structures for what is newer than its headers."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from glslcoop.runtime.errors import RunError

try:
    vk: Any = importlib.import_module("vulkan")
except ImportError:
    raise RunError("running on Vulkan needs the `vulkan` package: install `glslcoop[vulkan]`") from None
except OSError:
    raise RunError("the Vulkan loader (libvulkan) is not installed") from None
ffi = vk.ffi

_HEADER_WORDS = ffi.sizeof("VkBaseOutStructure") // 4


class Structures:
    """An array of zeroed structures whose members after `sType` and `pNext` are all 32-bit words."""

    def __init__(self, structure_type: int, members: int, count: int = 1) -> None:
        alignment = ffi.alignof("VkBaseOutStructure") // 4
        self.members = members
        self.stride = _HEADER_WORDS + -(-members // alignment) * alignment
        self.words = ffi.new("uint32_t[]", self.stride * count)
        for index in range(count):
            self.words[index * self.stride] = structure_type

    def values(self, index: int = 0) -> list[int]:
        start = index * self.stride + _HEADER_WORDS
        return list(self.words[start : start + self.members])

    def assign(self, values: Sequence[int]) -> None:
        self.words[_HEADER_WORDS : _HEADER_WORDS + self.members] = values


def chain(pointers: Sequence[Any]) -> Any:
    """Link structures through `pNext` and give the first. The caller keeps them alive."""
    following = ffi.NULL
    for pointer in reversed(pointers):
        header = ffi.cast("VkBaseOutStructure*", pointer)
        header.pNext = following
        following = header
    return following


def text(characters: Any) -> str:
    return str(ffi.string(characters).decode("utf-8", "replace"))


@contextmanager
def driver_errors(doing: str) -> Iterator[None]:
    """Turn the package's exceptions into a `RunError` with the result's name in the specification."""
    try:
        yield
    except (vk.VkError, vk.VkException) as error:
        result = re.sub(r"(?<!^)(?=[A-Z])", "_", type(error).__name__).upper()
        raise RunError(f"Vulkan gave {result} while {doing}") from None
