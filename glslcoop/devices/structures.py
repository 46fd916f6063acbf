"""Vulkan's structures as ctypes lays them out, and their members as plain Python values."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Collection, Mapping
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from glslcoop.devices.declarations import STRUCTURES

SCALARS: dict[str, Any] = {
    "char": ctypes.c_char,
    "void": ctypes.c_uint8,
    "u8": ctypes.c_uint8,
    "u16": ctypes.c_uint16,
    "u32": ctypes.c_uint32,
    "u64": ctypes.c_uint64,
    "i32": ctypes.c_int32,
    "i64": ctypes.c_int64,
    "f32": ctypes.c_float,
    "f64": ctypes.c_double,
    "bool": ctypes.c_uint32,
    "size": ctypes.c_size_t,
    "address": ctypes.c_size_t,
    "handle": ctypes.c_uint64,
}
FLATTENED = ("VkPhysicalDeviceFeatures", "VkPhysicalDeviceProperties", "VkPhysicalDeviceLimits")
_MEMBER = re.compile(r"(\w+):(\w+)(?:\[(\d+)\])?(?:([*&])(\S*))?")


class Member(NamedTuple):
    """Of a structure, or a parameter of a command."""

    name: str
    type: str  # one of `SCALARS` or `STRUCTURES`, `text`, or a 32-bit enumeration
    length: int  # of an array in place; else 0
    pointer: str  # `*` to what is only read, `&` to what is written; else empty
    counter: str  # the member that says how many elements the pointer leads to; empty for one

    @property
    def element(self) -> Any:
        if self.type in STRUCTURES:
            return structure(self.type)
        return ctypes.c_char_p if self.type == "text" else SCALARS.get(self.type, ctypes.c_uint32)

    @property
    def ctype(self) -> Any:
        if self.pointer:
            return ctypes.c_void_p
        return self.element * self.length if self.length else self.element


class Header(ctypes.Structure):
    """How every structure of a `pNext` chain starts."""

    _fields_ = [("sType", ctypes.c_uint32), ("pNext", ctypes.c_void_p)]


@cache
def parse_members(declaration: str) -> dict[str, Member]:
    found = _MEMBER.findall(declaration)
    return {name: Member(name, type, int(length or 0), *pointer) for name, type, length, *pointer in found}


def members(name: str) -> dict[str, Member]:
    """All but `sType` and `pNext`."""
    return parse_members(STRUCTURES[name][1])


@cache
def structure(name: str) -> Any:
    header = [] if STRUCTURES[name][0] is None else Header._fields_
    fields = [*header, *[(each.name, each.ctype) for each in members(name).values()]]
    return type(name, (ctypes.Structure,), {"_fields_": fields})


def new(name: str, count: int = 1) -> Any:
    """An array of structures that are zero but for their `sType`."""
    array = (structure(name) * count)()
    for each in array:
        each.sType = STRUCTURES[name][0]
    return array


def chain_for(owners: Mapping[str, tuple[str, ...]], extensions: Collection[str]) -> list[Any]:
    """The structures of core Vulkan and of `extensions`, linked through `pNext`. The caller keeps them alive."""
    parts = [new(name)[0] for name, own in owners.items() if not own or any(each in extensions for each in own)]
    for part, following in pairwise(parts):
        part.pNext = ctypes.addressof(following)
    return parts


def flatten(record: Any) -> dict[str, Any]:
    """The numbers and texts in a structure by their names, with those of the `FLATTENED` ones within it."""
    values: dict[str, Any] = {}
    for name, member in members(type(record).__name__).items():
        value = getattr(record, name)
        if member.type == "char":
            values[name] = value.decode("utf-8", "replace")
        elif member.type in FLATTENED:
            values |= flatten(value)
        elif member.type in STRUCTURES or member.pointer or (member.type == "u8" and member.length):
            continue
        else:
            values[name] = tuple(value) if member.length else value
    return values


def fill(record: Any, values: Mapping[str, Any]) -> None:
    """Sets each member to the value of its name, or to zero. A structure within takes the same values, unless it has
    a mapping of its own."""
    for name, member in members(type(record).__name__).items():
        if member.pointer:
            continue
        value = values.get(name)
        if member.type in STRUCTURES and member.length:
            for element, own in zip(getattr(record, name), value or (), strict=False):
                fill(element, own)
        elif member.type in STRUCTURES:
            fill(getattr(record, name), values if value is None else value)
        elif member.type == "char":
            setattr(record, name, (value or "").encode()[: member.length - 1])
        elif member.length:
            setattr(record, name, member.ctype(*(value or ())))
        else:
            setattr(record, name, value or 0)
