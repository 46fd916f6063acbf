"""The `vulkan` package, and its failures as ours."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from glslcoop.runtime.errors import RunError
from glslcoop.runtime.vulkan.loader import import_package

try:
    vk: Any = import_package()
except ImportError:
    raise RunError("running on Vulkan needs the `vulkan` package: install `glslcoop[vulkan]`") from None
except OSError:
    raise RunError("the Vulkan loader (libvulkan) is not installed") from None
ffi = vk.ffi
lib = vk.lib  # the functions without the package's wrappers, which cost several times the call itself

MEANINGS = {
    "VK_ERROR_DEVICE_LOST": "the device was lost, as it is when a kernel hangs or goes out of bounds",
    "VK_ERROR_OUT_OF_DEVICE_MEMORY": "the device is out of memory",
    "VK_ERROR_OUT_OF_HOST_MEMORY": "the host is out of memory",
}


def text(characters: Any) -> str:
    return str(ffi.string(characters).decode("utf-8", "replace"))


def _failure(result: str, doing: str) -> RunError:
    meaning = f" ({MEANINGS[result]})" if result in MEANINGS else ""
    return RunError(f"Vulkan gave {result}{meaning} while {doing}")


def check(result: int, doing: str) -> None:
    """For the functions of `lib`, which return their VkResult."""
    if result < 0:
        raise _failure(ffi.string(ffi.cast("VkResult", result)), doing)


@contextmanager
def driver_errors(doing: str) -> Iterator[None]:
    """For the functions of `vk`, which raise the package's exceptions."""
    try:
        yield
    except (vk.VkError, vk.VkException) as error:
        raise _failure(re.sub(r"(?<!^)(?=[A-Z])", "_", type(error).__name__).upper(), doing) from None
    except KeyError as error:  # the package has no exception for results newer than Vulkan 1.0
        if error.args and isinstance(error.args[0], int):
            check(error.args[0], doing)
        raise
