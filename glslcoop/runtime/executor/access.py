"""Pointers, from variables and access chains: a `Place` for private data, and an address for the rest."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from glslcoop.runtime.executor.arena import NOWHERE, REGION_BITS, count_of
from glslcoop.runtime.executor.faults import BOUNDS, Fault
from glslcoop.runtime.executor.images.descriptors import HANDLE_STEP
from glslcoop.runtime.executor.indices import (
    LARGEST,
    Integer,
    add,
    as_array,
    as_integer,
    magnitude,
    scale,
    tabulated,
    within,
)
from glslcoop.runtime.executor.machine import ANYTHING, Machine, Step
from glslcoop.runtime.executor.numerics import Array, extremes, unsigned
from glslcoop.runtime.executor.steps import Builder, Pure, pure, stateful
from glslcoop.runtime.executor.variables import Cell, Place
from glslcoop.runtime.executor.watching import bare
from glslcoop.spec import op
from glslcoop.spec.layout import round_up
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.types import ARRAYS, Type

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program
    from glslcoop.runtime.executor.ways import Ways

CHAINS = (op.AccessChain, op.InBoundsAccessChain, op.PtrAccessChain, op.InBoundsPtrAccessChain)
PER_INVOCATION = ("Function", "Private", "Input")
# The length of a run-time array, whose end is checked at each access. No 64-bit index may reach another region.
UNSIZED = 1 << 34
STRAY = -1  # as an index into a value, this picks the last element
_NOUNS = dict.fromkeys(ARRAYS, "an array") | dict.fromkeys(("matrix", "coopmat", "coopmat_nv"), "a matrix")


class Placed(NamedTuple):
    """A type in memory. How a matrix lies is said by the struct around it, so it is carried down access chains."""

    type: Type
    matrix_stride: int = 0
    row_major: bool = False

    @property
    def step(self) -> int:
        if self.matrix_stride and self.type.kind == ("vector" if self.row_major else "matrix"):
            return self.matrix_stride
        return self.type.inner.inner.size if self.matrix_stride and self.type.kind == "matrix" else self.type.step

    @property
    def element(self) -> Placed:
        return Placed(self.type.inner, self.matrix_stride, self.row_major)

    def members(self) -> list[tuple[int, Placed]]:
        """With their offsets."""
        return _members(self.type)

    def byte_offsets(self) -> Array:
        """Where each byte of the NumPy value lies."""
        if self.type.fields:
            return np.concatenate([offset + member.byte_offsets() for offset, member in self.members()])
        if self.type.kind in ("vector", "matrix", *ARRAYS):
            return np.add.outer(np.arange(self.type.count) * self.step, self.element.byte_offsets()).ravel()
        return np.arange(1 if self.type.kind == "bool" else self.type.size)


@lru_cache
def _members(struct: Type) -> list[tuple[int, Placed]]:
    """Shared variables need not state any offsets, and then follow std430."""
    members, end = [], 0
    for field in struct.fields:
        offset = round_up(end, field.type.alignment) if field.offset is None else field.offset
        members.append((offset, Placed(field.type, field.matrix_stride, field.row_major)))
        end = offset + field.size
    return members


def checked_index(machine: Machine, index: Array, length: int | None, name: str) -> int | Array:
    """A number if the active lanes agree; otherwise an array that is in range in the other lanes too.

    Where the run goes on after an index out of bounds, that becomes `STRAY`.
    """
    mask = machine.mask
    active = mask.select(index)
    low, high = extremes(active)
    if length is not None and (low < 0 or high >= length):
        outside = (active < 0) | (active >= length)
        at = outside.argmax()
        size = "" if length == UNSIZED else f" of length {length}"
        problem = f"out-of-bounds index {active[at]} into {name}{size}"
        machine.memory.watcher.fault(Fault(BOUNDS, mask.lanes[at], problem, count=count_of(outside, mask.lanes)))
        machine.strayed = True
        return mask.restore(np.where(np.broadcast_to(outside, mask.count), STRAY, active.astype(np.int64)))
    return int(low) if low == high else mask.restore(active.astype(np.int64))


def is_per_invocation(program: Program, pointer: int) -> bool:
    return program.declared.type_of(pointer).storage in PER_INVOCATION


def points_to_handle(program: Program, pointer: int) -> bool:
    """To images or samplers. Such a pointer is itself the handle of the first."""
    return program.declared.type_of(pointer).storage == "UniformConstant"


def _label(program: Program, base: int, member: str, type: Type) -> str:
    name = member or program.declared.names.get(base)
    noun = _NOUNS.get(type.kind, "a vector")
    return f"`{name}`, {noun}" if name else noun


def _place_chain(program: Program, instruction: Instruction) -> Step:
    base, *path = instruction.values
    form, member, result = program.pointee(base), "", instruction.result
    keys: list[tuple[int, int | None, str]] = []  # the id of an index, and unless it picks a member, length and label
    for index in path:
        if form.is_struct:
            number = program.integer(index)
            keys.append((index, None, ""))
            member, form = form.declared.fields[number].name, form.part(number)
        else:
            keys.append((index, form.shape[0], _label(program, base, member, form.declared)))
            form = form.part(0)

    def chain(machine: Machine) -> None:
        registers = machine.registers
        place = registers[base]
        for index, length, name in keys:
            key = registers[index]
            if length is not None and not (type(key) is int and 0 <= key < length):
                key = checked_index(machine, machine.values[index], length, name)
            place = place.at(key, length is None)
        registers[result] = place

    return chain


def _known_place(instruction: Instruction, ways: Ways) -> Step:
    (base, *path), result = instruction.values, instruction.result

    def step(machine: Machine) -> None:
        registers = machine.registers
        place = registers[base]
        for index in path:
            key = registers[index]
            if type(key) is not int or (place := place.inner.get(key)) is None:
                return ways.ordinary(machine)
        registers[result] = place
        return None

    return step


class _Term(NamedTuple):
    """What one index of a chain adds to an address."""

    operand: int
    step: int
    length: int | None  # None if it may be anything, also negative
    label: str
    robust: bool  # out of range, it is no fault


def _terms(program: Program, instruction: Instruction) -> tuple[int, list[_Term]]:
    """And the bytes that members add. Notes how the result lies in memory."""
    base, *path = instruction.values
    placed, fixed, member = program.placed(base), 0, ""
    pointer, terms = program.declared.type_of(base), []
    if instruction.opcode in (op.PtrAccessChain, op.InBoundsPtrAccessChain):
        terms.append(_Term(path.pop(0), pointer.stride or placed.type.size, None, "", False))
    descriptors = program.descriptor_counts.get(base, 0)
    for index in path:
        if placed.type.fields:
            member = placed.type.fields[program.integer(index)].name
            offset, placed = placed.members()[program.integer(index)]
            fixed, descriptors = fixed + offset, 0
            continue
        length, step = placed.type.count or UNSIZED, placed.step
        robust = program.robust and pointer.storage in ("StorageBuffer", "Uniform") and not descriptors
        if descriptors:  # each has a region of its own
            length = min(length, descriptors)
            descriptors //= length
            step = descriptors << REGION_BITS
        label = _label(program, base, member, placed.type)
        terms.append(_Term(index, step, UNSIZED if robust else length, label, robust))
        placed = placed.element
    program.placements[instruction.result] = placed
    return fixed, terms


def _integer(machine: Machine, value: Any) -> Integer:
    """Also of data, if that is all that the register has."""
    integer = as_integer(value)
    return tabulated(value.reshape(machine.memo.shape), machine.memo, lasting=False) if integer is None else integer


def _compact_address(program: Program, instruction: Instruction, ways: Ways) -> Step:
    base, result = instruction.operands[0].value, instruction.result
    fixed, terms = _terms(program, instruction)
    limits = [(index, step, 0 if length else -UNSIZED, (length or UNSIZED) - 1) for index, step, length, *_ in terms]
    # A table cannot hold just any 64-bit data.
    narrow = all(program.form_of(term.operand).width < 64 for term in terms)

    def chain(machine: Machine) -> None:
        registers = machine.registers
        address, offset = registers[base], fixed
        if type(address) is not int and (address := as_integer(address)) is None:
            return ways.ordinary(machine)
        for index, step, low, high in limits:
            pick = registers[index]
            if type(pick) is int and low <= pick <= high:
                offset += pick * step
                continue
            if not (type(pick) is tuple and low <= pick[1] <= high - pick[0].span and high * step <= LARGEST):
                pick = _integer(machine, pick) if narrow and type(pick) is np.ndarray else as_integer(pick)
                if pick is None or not within(pick, low, high, machine.mask) or magnitude(pick) * step > LARGEST:
                    return ways.ordinary(machine)
            address = add(address, scale(pick, step))
        registers[result] = address + offset if isinstance(address, int) else (address[0], address[1] + offset)
        return None

    return chain


def _address_chain(program: Program, instruction: Instruction) -> Step:
    base, result = instruction.operands[0].value, instruction.result
    fixed, terms = _terms(program, instruction)

    def chain(machine: Machine) -> None:
        values = machine.values
        address, uniform = values[base], fixed
        for index, step, length, label, robust in terms:
            pick: int | Array
            if robust:
                pick = np.minimum(unsigned(values[index]).astype(np.uint64), np.uint64(UNSIZED)).astype(np.int64)
            else:
                pick = checked_index(machine, values[index], length, label)
            if isinstance(pick, int):
                uniform += pick * step
            else:
                address = address + pick * step
                if machine.strayed and length is not None:
                    address = np.where(pick == STRAY, NOWHERE, address)
        values[result] = address + as_array(uniform, address.dtype) if uniform else address

    return chain


def _handle_chain(program: Program, instruction: Instruction) -> Step:
    base, *path = instruction.values
    type, terms = program.declared.type_of(base).inner, []
    for _ in path:
        within = math.prod(part.count for part in type.inner.parts() if part.kind == "array")
        length = program.descriptor_counts.get(base, within) // within if not type.count else type.count
        terms.append((length, within * HANDLE_STEP, _label(program, base, "", type)))
        type = type.inner

    def chain(machine: Machine, handle: Array, *indices: Array) -> Array:
        for index, (length, step, label) in zip(indices, terms, strict=True):
            handle = handle + np.maximum(checked_index(machine, index, length, label), 0) * step
        return handle

    return stateful(instruction, chain, instruction.values)


def _chain(program: Program, instruction: Instruction) -> Step:
    if points_to_handle(program, instruction.values[0]):
        return _handle_chain(program, instruction)
    build = _place_chain if is_per_invocation(program, instruction.values[0]) else _address_chain
    return build(program, instruction)


def chain_shortcut(program: Program, instruction: Instruction, ways: Ways) -> Step | None:
    """For indices that are within bounds, and for a variable also uniform."""
    base = instruction.operands[0].value
    if is_per_invocation(program, base):
        return _known_place(instruction, ways)
    return None if points_to_handle(program, base) else _compact_address(program, instruction, ways)


def _copy_object(program: Program, instruction: Instruction) -> Pure:
    if instruction.values[0] in program.placements:
        program.placements[instruction.result] = program.placements[instruction.values[0]]
    return pure(instruction, lambda value: value)


def _variable(program: Program, instruction: Instruction) -> Step:
    result = instruction.result
    zero, initializer = program.pointee(result).zero, sum(instruction.values[1:])
    bit = program.variable_bits.get(result, ANYTHING)

    def declare(machine: Machine) -> None:
        registers = machine.registers
        if result not in registers:  # later calls find the places that this one makes
            registers[result] = Place(Cell(zero, machine.frame, instruction, bit))
        cell = registers[result].cell
        cell.frame, cell.declaration = machine.frame, instruction
        cell.replace(bare(machine.values[initializer]) if initializer else zero)

    return declare


def _array_length(program: Program, instruction: Instruction) -> Step:
    block, member = instruction.values
    offset, array = program.placed(block).members()[member]
    dtype = program.form(instruction.type).dtype

    def length(machine: Machine, address: Array) -> Array:
        elements: Array = np.maximum(machine.memory.sizes(address + offset), 0) // array.step
        return elements.astype(dtype)

    return stateful(instruction, length, [block])


BUILDERS: dict[int, Builder] = {
    op.Variable: _variable,
    op.CopyObject: _copy_object,
    **dict.fromkeys(CHAINS, _chain),
    op.ArrayLength: _array_length,
}
