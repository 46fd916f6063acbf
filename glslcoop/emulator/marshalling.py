"""Between C's arguments and plain Python functions, by the declarations of the commands.

A function gets what the command reads, less the counts of arrays and the allocation callbacks: handles as objects,
arrays as lists, and structures as `Record`s. It returns what the command writes: objects for handles, a dict of members
for a structure and all that is chained to it, and a list for an array. If it writes nothing, it may return its result.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np

from glslcoop.devices.declarations import COMMANDS, STRUCTURES, Result
from glslcoop.devices.structures import Header, Member, fill, flatten, members, parse_members, structure
from glslcoop.emulator.objects import Object, look_up
from glslcoop.runtime.launch import Bytes

Function = TypeVar("Function", bound=Callable[..., Any])
IMPLEMENTED: dict[str, Callable[..., Any]] = {}
BY_TYPE = {tag: name for name, (tag, _) in STRUCTURES.items() if tag is not None}


def command(*names: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        IMPLEMENTED.update(dict.fromkeys(names, function))
        return function

    return register


def bytes_at(address: int, size: int) -> Bytes:
    """A view of the program's memory."""
    return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_uint8)), (size,))


class Record:
    """A copy of a structure. A pointer in it is followed only on use, since Vulkan lets those that do not apply hold
    anything, and so only during the call."""

    __slots__ = ("_members", "_raw")

    def __init__(self, name: str, address: int) -> None:
        layout = structure(name)
        self._members = members(name)
        self._raw = layout.from_buffer_copy(layout.from_address(address))

    def __getattr__(self, name: str) -> Any:
        member, value = self._members[name], getattr(self._raw, name)
        if member.type in STRUCTURES and not member.pointer:
            return Record(member.type, ctypes.addressof(value))
        return decode(member, value, getattr(self._raw, member.counter) if member.counter else None)

    def values(self) -> dict[str, Any]:
        return flatten(self._raw)

    def chain(self) -> Iterator[tuple[str, int]]:
        return _chain(self._raw.pNext)

    def find(self, name: str) -> Any:
        """The structure of this type in the chain, or None."""
        return next((Record(name, address) for each, address in self.chain() if each == name), None)


def _chain(address: int | None) -> Iterator[tuple[str, int]]:
    """A driver must skip what it does not know. That belongs to the loader, or to an extension that is not offered."""
    while address:
        header = Header.from_address(address)
        if header.sType in BY_TYPE:
            yield BY_TYPE[header.sType], address
        address = header.pNext


def decode(member: Member, value: Any, count: int | None) -> Any:
    if not member.pointer:
        return _plain(member, value)
    if member.pointer == "&" or member.type == "void":
        if count is None:
            return value
        data = bytes_at(value, count * ctypes.sizeof(member.element)) if count else np.empty(0, np.uint8)
        return data if member.pointer == "&" else data.copy()
    if count is None:
        return _elements(member, value, 1)[0] if value else None
    return _elements(member, value, count) if value else []


def _elements(member: Member, address: int, count: int) -> list[Any]:
    if member.type in STRUCTURES:
        size = ctypes.sizeof(member.element)
        return [Record(member.type, address + index * size) for index in range(count)]
    return [_plain(member, each) for each in ctypes.cast(address, ctypes.POINTER(member.element))[:count]]


def _plain(member: Member, value: Any) -> Any:
    if member.type == "text":
        return value and value.decode("utf-8", "replace")
    return look_up(value) if member.type == "handle" and member.name != "surface" else value  # that is the loader's


def _store(member: Member, address: int, values: Sequence[Any]) -> None:
    array = ctypes.cast(address, ctypes.POINTER(member.element))
    for index, value in enumerate(values):
        if member.type not in STRUCTURES:
            array[index] = value.register() if isinstance(value, Object) else value
            continue
        fill(array[index], value)
        for name, following in _chain(getattr(array[index], "pNext", None)):
            fill(structure(name).from_address(following), value)


class Signature:
    def __init__(self, name: str) -> None:
        self.parameters = parse_members(COMMANDS[name][1] or "")
        counters = {each.counter for each in self.parameters.values()}
        given = [each for each in self.parameters.values() if each.name not in counters and each.name != "pAllocator"]
        self.output = next((each for each in given if self._is_output(each)), None)
        self.inputs = [each for each in given if each is not self.output]

    def _is_output(self, member: Member) -> bool:
        """Bytes of a known size are an input, which the function writes into."""
        return member.pointer == "&" and (member.type != "void" or self._is_listing(member))

    def _is_listing(self, member: Member) -> bool:
        return member.counter in self.parameters and bool(self.parameters[member.counter].pointer)

    def call(self, function: Callable[..., Any], words: Sequence[int]) -> int:
        # The high half of a word that holds 32 bits is undefined.
        raw = {name: each.ctype(word).value for (name, each), word in zip(self.parameters.items(), words, strict=False)}
        result = function(*[decode(each, raw[each.name], raw.get(each.counter)) for each in self.inputs])
        if (output := self.output) is None:
            return result or 0
        if not self._is_listing(output):
            _store(output, raw[output.name], result if output.counter else [result])
            return Result.SUCCESS
        count = self.parameters[output.counter].element.from_address(raw[output.counter])
        if not raw[output.name]:
            count.value = len(result)
            return Result.SUCCESS
        count.value = min(count.value, len(result))
        _store(output, raw[output.name], result[: count.value])
        return Result.SUCCESS if count.value == len(result) else Result.INCOMPLETE


signature = cache(Signature)
