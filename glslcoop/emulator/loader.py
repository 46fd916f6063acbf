"""The driver as Vulkan's loader sees it: a function for each command's name."""

from __future__ import annotations

import ctypes
import traceback
from typing import Any

from glslcoop.devices.declarations import ALIASES, COMMANDS, Result
from glslcoop.emulator import commands, descriptors, images, physical, pipelines, queries, transfers  # noqa: F401
from glslcoop.emulator.channel import channel
from glslcoop.emulator.guest import IS_GUEST, collector_paused, interrupt_later, set_up_own_interpreter
from glslcoop.emulator.marshalling import IMPLEMENTED, command, signature
from glslcoop.emulator.objects import LOCK, OBJECTS, Failure, Object, Refused, look_up, unsupported

NAMES = ["vkGetInstanceProcAddr", "vk_icdGetPhysicalDeviceProcAddr", *COMMANDS]  # entry.c counts on the first two
NUMBERS = {name: number for number, name in enumerate(NAMES)}
MOST_ARGUMENTS = 11
WORD = (1 << 64) - 1
_entries: list[int] = []


def attach(library: str) -> None:
    entry = ctypes.CDLL(library)
    if not IS_GUEST:
        set_up_own_interpreter()
    _entries[:] = (ctypes.c_size_t * len(NAMES)).in_dll(entry, "glslcoop_entries")
    channel().send(kind="started")
    ctypes.c_void_p.in_dll(entry, "glslcoop_call").value = ctypes.cast(_CALLBACK, ctypes.c_void_p).value


def _enter(number: int, arguments: Any) -> int:
    name = NAMES[number]
    try:
        with collector_paused(), LOCK:
            return _call(name, arguments[:MOST_ARGUMENTS]) & WORD
    except Failure as failure:
        channel().fail(f"`{name}` failed: {failure.message}")
        result = failure.result
    except Refused as refused:
        result = refused.result
    except KeyboardInterrupt:
        interrupt_later()
        result = Result.ERROR_DEVICE_LOST
    except Exception:
        channel().fail(f"`{name}` failed with an internal error, which is a bug in glslcoop", traceback.format_exc())
        result = Result.ERROR_DEVICE_LOST
    return result & WORD if COMMANDS.get(name, ("",))[0] == "VkResult" else 0


_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_int, ctypes.POINTER(ctypes.c_uint64))(_enter)


def _call(name: str, words: list[int]) -> int:
    if name.endswith("ProcAddr"):
        wanted = ctypes.string_at(words[1]).decode()
        wanted = ALIASES.get(wanted, wanted)
        # Whatever this one offers, the loader takes for a command of physical devices.
        fits = name != "vk_icdGetPhysicalDeviceProcAddr" or wanted.startswith("vkGetPhysicalDevice")
        return _entries[NUMBERS[wanted]] if fits and wanted in NUMBERS else 0
    if name in IMPLEMENTED:
        return signature(name).call(IMPLEMENTED[name], words)
    if not name.startswith("vkDestroy"):
        raise unsupported("drawing" if COMMANDS[name][1] is None else "this command")
    if destroyed := look_up(words[0 if name in ("vkDestroyInstance", "vkDestroyDevice") else 1]):
        destroyed.destroy()
    return Result.SUCCESS


@command(
    "vkCmdSetDeviceMask",
    "vkFlushMappedMemoryRanges",
    "vkInvalidateMappedMemoryRanges",
    "vkMergePipelineCaches",
    "vkTrimCommandPool",
    "vkUnmapMemory",
)
def do_nothing(*arguments: Any) -> None:
    """There is one device, its memory is the host's, and nothing is cached."""


@command("vkCreatePipelineCache", "vkCreatePrivateDataSlot")
def create_plain_object(device: Object, info: Any) -> Object:
    return Object()


@command("vkSetDebugUtilsObjectNameEXT")
def set_name(device: Object, info: Any) -> None:
    if named := OBJECTS.get(info.objectHandle):  # the loader has objects of its own
        named.name = info.pObjectName or ""


@command("vkSetPrivateData")
def set_private_data(device: Object, kind: int, handle: int, slot: Object, data: int) -> None:
    if owner := look_up(handle):
        owner.private_data[slot] = data


@command("vkGetPrivateData")
def get_private_data(device: Object, kind: int, handle: int, slot: Object) -> int:
    owner = look_up(handle)
    return owner.private_data.get(slot, 0) if owner else 0
