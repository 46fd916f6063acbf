"""From the user's arrays and Python values to the bytes that a block's layout asks for."""

from __future__ import annotations

import math
import numbers
import struct
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from glslcoop.diagnostics.messages import Diagnostic
from glslcoop.runtime.backend import Backend, Operand
from glslcoop.runtime.errors import RunError
from glslcoop.runtime.host.arrays import DeviceArray, flat_bytes, from_dlpack, is_foreign, storage_of
from glslcoop.runtime.host.dtypes import dtype_warning
from glslcoop.runtime.launch import Bytes, Shadow
from glslcoop.spec.floats import FLOATS
from glslcoop.spec.layout import round_up
from glslcoop.spirv.reflection import Block, Member
from glslcoop.spirv.scalars import glsl_name

STRUCT_CODES = dict(zip("s8 u8 s16 u16 s32 u32 s64 u64 f16 f32 f64".split(), "bBhHiIqQefd", strict=True))
# A block of a saved launch is a dict with its bytes under this key, and under its offset the array for each address.
PACKED = ...
REFUSALS = (LookupError, OverflowError, TypeError, struct.error)


def listed(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names) or "none"


class Pointer(NamedTuple):
    """An array whose address belongs at `offset` in `holder`, a block that was given as a dict."""

    name: str
    target: Operand
    holder: Bytes
    offset: int


class Packer:
    """Checks the arrays of one call, lays out blocks that are given as dicts, and collects the references in them."""

    def __init__(self, pointees: Iterable[Block], backend: Backend | None) -> None:
        self.pointees = list(pointees)
        self.backend = backend  # whose resident arrays may be given
        self.pointers: list[Pointer] = []
        self.warnings: list[Diagnostic] = []
        self.shadows: list[Shadow] = []  # of the masked arrays

    def array(self, name: str, value: object, written: bool) -> NDArray[Any] | DeviceArray:
        return value if isinstance(value, DeviceArray) else _host_array(name, value, written)

    def memory(self, name: str, array: NDArray[Any] | DeviceArray) -> Operand:
        if isinstance(array, DeviceArray):
            return storage_of(array, self.backend, f"the array for {name}")
        if hasattr(array, "mask"):  # `isinstance` would import numpy.ma
            undefined = np.repeat(np.ma.getmaskarray(array).reshape(-1), array.itemsize)
            self.shadows.append(Shadow(flat_bytes(array), undefined))
        return flat_bytes(array)

    def operand(self, name: str, value: object, blocks: list[Block], written: bool) -> Operand:
        """The array's memory, if it can hold each of the blocks through which the kernel sees it."""
        array = self.array(name, value, written)
        memory = self.memory(name, array)
        needed = max([1] + [block.size or block.runtime_stride for block in blocks])
        if memory.size < needed:
            raise RunError(
                f"the array for {name} is too short: it has {memory.size} bytes, and needs at least {needed}"
            )
        # Any bytes may be meant, but NumPy's default type in a buffer of narrower floats is a slip.
        scalars = {member.scalar for block in blocks for member in block.members}
        if array.dtype == np.float64 and scalars and scalars <= FLOATS.keys() - {"f64"}:
            wanted = listed(sorted(map(glsl_name, scalars)))
            problem = f"the array for {name} holds float64, but the shader reads {wanted}"
            raise RunError(f"{problem}; convert it with `astype`")
        if warning := dtype_warning(name, array.dtype, blocks):
            self.warnings.append(warning)
        return memory

    def pack(self, owner: str, block: Block, values: Mapping[Any, object]) -> Bytes:
        if PACKED in values:
            return self._link(owner, block, values)
        size = block.size
        if block.runtime_stride:
            last = values.get(block.members[-1].name or len(block.members) - 1)
            size += block.runtime_stride * max(len(last) if _is_sequence(last) else 0, 1)
        holder = np.zeros(round_up(size, 4), np.uint8)
        _Filler(self, owner, holder).struct("", block.members, values, 0)
        return holder

    def _link(self, owner: str, block: Block, values: Mapping[Any, Any]) -> Bytes:
        holder = np.frombuffer(values[PACKED], np.uint8).copy()
        offsets = [key for key in values if key is not PACKED]
        if holder.size < block.size or not all(0 <= offset <= holder.size - 8 for offset in offsets):
            raise RunError(f"the saved bytes for {owner} are too few: there are {holder.size}")
        for offset in offsets:
            name = f"the address at byte {offset} of {owner}"
            self.pointers.append(Pointer(name, self.operand(name, values[offset], [], True), holder, offset))
        return holder


class _Filler:
    """Puts a dict's values in their places in one block."""

    def __init__(self, packer: Packer, owner: str, holder: Bytes) -> None:
        self.packer = packer
        self.owner = owner
        self.holder = holder

    def name(self, path: str) -> str:
        return f"`{path}` in {self.owner}" if path else self.owner

    def struct(self, path: str, members: tuple[Member, ...], values: object, offset: int) -> None:
        keys = [member.name or index for index, member in enumerate(members)]  # a stripped module has no names
        if not isinstance(values, Mapping):
            raise RunError(f"{self.name(path)} needs a dict with the members {listed(keys)}")
        if unknown := [key for key in values if key not in keys]:
            raise RunError(f"there is no member {listed(unknown)} in {self.name(path)}; there are {listed(keys)}")
        if missing := [key for key in keys if key not in values]:
            raise RunError(f"no value is given for {listed(missing)} in {self.name(path)}")
        for key, member in zip(keys, members, strict=True):
            self.member(f"{path}.{key}" if path else str(key), member, 0, values[key], offset + member.offset)

    def member(self, path: str, member: Member, axis: int, value: Any, offset: int) -> None:
        if is_foreign(value):
            value = from_dlpack(value, self.name(path))
        if axis < len(member.shape):
            count, stride = member.shape[axis], member.strides[axis]
            if not _is_sequence(value) or count not in (len(value), 0):
                amount = f"{count} values" if count else "values"
                raise RunError(f"{self.name(path)} needs a sequence of {amount}, as part of a `{member.type}`")
            for index, item in enumerate(value):
                self.member(f"{path}[{index}]", member, axis + 1, item, offset + index * stride)
        elif member.members:
            self.struct(path, member.members, value, offset)
        elif member.reference or (member.scalar == "u64" and getattr(value, "ndim", 0) > 0):
            self.reference(path, member, value, offset)
        else:
            encoded = _encode(self.name(path), member.scalar, value)
            self.holder[offset : offset + len(encoded)] = list(encoded)

    def reference(self, path: str, member: Member, value: object, offset: int) -> None:
        name, packer = self.name(path), self.packer
        if value is None or type(value) is int:
            self.holder[offset : offset + 8] = list(_encode(name, "u64", value or 0))
            return
        # Without names the pointee is unknown, and so it is for an address in a `uint64_t`.
        blocks = [block for block in packer.pointees if block.name and block.name == member.type.partition("[")[0]]
        written = any(not each.readonly for block in blocks for each in block.members)
        if isinstance(value, Mapping) and blocks and not written:
            target: Operand = packer.pack(name, blocks[0], value)
        else:
            target = packer.operand(name, value, blocks, written)
        packer.pointers.append(Pointer(name, target, self.holder, offset))


def _is_sequence(value: object) -> TypeGuard[list[Any] | tuple[Any, ...] | NDArray[Any]]:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _host_array(name: str, array: object, written: bool) -> NDArray[Any]:
    if is_foreign(array):
        array = from_dlpack(array, f"the array for {name}")
    if not isinstance(array, np.ndarray) or array.dtype.hasobject:
        given = "an array of objects" if isinstance(array, np.ndarray) else f"a `{type(array).__name__}`"
        raise RunError(f"{name} needs a NumPy array of numbers, not {given}")
    if not array.flags.c_contiguous:
        raise RunError(f"the array for {name} is not C-contiguous; `np.ascontiguousarray` makes a copy that is")
    if not array.dtype.isnative:
        raise RunError(f"the array for {name} is not in this machine's byte order")
    if written and not array.flags.writeable:
        raise RunError(f"the array for {name} is read-only, but the shader does not declare it `readonly`")
    return array


def plain_packer(block: Block) -> Callable[[Any], bytes] | None:
    """A shortcut for a block of plain scalars. What it refuses, with one of `REFUSALS`, goes through `Packer`."""
    layout, end = "<", 0
    members = sorted(block.members, key=lambda member: member.offset)
    for member in members:
        if member.shape or member.reference or not member.name or member.scalar not in STRUCT_CODES:
            return None
        layout += f"{member.offset - end}x{STRUCT_CODES[member.scalar]}"
        end = member.offset + member.size
    pack, names = struct.Struct(f"{layout}{-end % 4}x").pack, [member.name for member in members]

    def packed(values: Any) -> bytes:
        if len(values) != len(names):
            raise LookupError
        return pack(*[values[name] for name in names])

    return packed


def _encode(name: str, scalar: str, value: Any) -> bytes:
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    problem = RunError(f"{name} has type `{glsl_name(scalar)}`, which cannot hold {value!r}")
    if not isinstance(value, numbers.Real):
        raise problem
    try:
        if scalar in FLOATS:
            format = FLOATS[scalar]
            bits = format.encode(float(value))
            if math.isfinite(value) and not math.isfinite(format.decode(bits)):
                raise problem
            return bits.to_bytes((format.sign.bit_length() + 7) // 8, "little")
        if value % 1:
            raise problem
        return int(math.trunc(value)).to_bytes(int(scalar[1:]) // 8, "little", signed=scalar[0] == "s")
    except (OverflowError, ValueError):
        raise problem from None
