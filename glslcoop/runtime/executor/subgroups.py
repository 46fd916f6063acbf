"""Subgroup operations, barriers and clocks."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glslcoop.runtime.executor.faults import Fault, Unsupported
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import (
    UNSIGNED,
    Array,
    DType,
    aligned_with,
    by_component,
    count_bits,
    extremes,
    from_bits,
    highest_bit,
    lowest_bit,
    reinterpret,
    take_lanes,
    to_bits,
    unsigned,
    with_sign,
)
from glslcoop.runtime.executor.steps import Builder, Operation, ignore, stateful, values_of
from glslcoop.spec import grammar, op
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

WORKGROUP, SUBGROUP = values_of("Scope", "Workgroup Subgroup")
REDUCE, INCLUSIVE_SCAN, EXCLUSIVE_SCAN, CLUSTERED_REDUCE = values_of(
    "GroupOperation", "Reduce InclusiveScan ExclusiveScan ClusteredReduce"
)
BALLOT_BITS = 128
CLOCK_TICKS = 1000
REDUCTIONS: dict[int, np.ufunc] = {
    **dict.fromkeys((op.GroupNonUniformIAdd, op.GroupNonUniformFAdd), np.add),
    **dict.fromkeys((op.GroupNonUniformIMul, op.GroupNonUniformFMul), np.multiply),
    **dict.fromkeys((op.GroupNonUniformSMin, op.GroupNonUniformUMin, op.GroupNonUniformFMin), np.fmin),
    **dict.fromkeys((op.GroupNonUniformSMax, op.GroupNonUniformUMax, op.GroupNonUniformFMax), np.fmax),
    op.GroupNonUniformBitwiseAnd: np.bitwise_and,
    op.GroupNonUniformBitwiseOr: np.bitwise_or,
    op.GroupNonUniformBitwiseXor: np.bitwise_xor,
    op.GroupNonUniformLogicalAnd: np.logical_and,
    op.GroupNonUniformLogicalOr: np.logical_or,
    op.GroupNonUniformLogicalXor: np.logical_xor,
}
SIGNED_REDUCTIONS = (op.GroupNonUniformSMin, op.GroupNonUniformSMax)


def ballot_of(bits: Array) -> Array:
    """Rows of up to 128 booleans as `uvec4`s."""
    padded = np.zeros((len(bits), BALLOT_BITS), bool)
    padded[:, : bits.shape[1]] = bits
    return from_bits(padded.reshape(-1, 4, 32), UNSIGNED[4])


def ballot_bits(machine: Machine, ballot: Array) -> Array:
    return to_bits(ballot).reshape(-1, BALLOT_BITS)[:, : machine.grid.subgroup_size].view(bool)


def _ids(machine: Machine) -> Array:
    return machine.memo.array("ids in subgroups", lambda: machine.lanes & (machine.grid.subgroup.lanes - 1))


def _split(machine: Machine, value: Array) -> Array:
    return machine.by_scope(value, machine.grid.subgroup.lanes)


def _to_all(machine: Machine, value: Array) -> Array:
    """From one value for each subgroup to one for each lane."""
    return value.repeat(machine.grid.subgroup.lanes, 0)


def _first_active(machine: Machine) -> Array:
    mask = machine.mask
    key = "first active", mask
    return machine.memo.array(key, lambda: _to_all(machine, _split(machine, mask.bits).argmax(1)), mask.lasting)


class Sources(NamedTuple):
    """Whose value each lane reads."""

    ids: Array  # in its subgroup
    lanes: Array
    all_exist: bool  # an id that no invocation has gives an undefined value


def read_lane(machine: Machine, value: Array, sources: Sources) -> Array:
    return value if len(value) == 1 else take_lanes(value, sources.lanes)


def _rotated(machine: Machine, delta: Array, cluster: Array | None = None) -> Array:
    size = machine.grid.subgroup_size if cluster is None else int(cluster[0])
    ids = _ids(machine)
    source: Array = ids - ids % size + (ids + delta) % size
    return source


# For each instruction that reads another invocation's value: the id of that one, from the operands after the value.
_SOURCES: dict[int, Operation] = {
    op.GroupNonUniformBroadcastFirst: _first_active,
    op.SubgroupFirstInvocationKHR: _first_active,
    **dict.fromkeys(
        (op.GroupNonUniformBroadcast, op.GroupNonUniformShuffle, op.SubgroupReadInvocationKHR), lambda machine, id: id
    ),
    op.GroupNonUniformShuffleXor: lambda machine, mask: _ids(machine) ^ mask,
    op.GroupNonUniformShuffleUp: lambda machine, delta: _ids(machine) - delta,
    op.GroupNonUniformShuffleDown: lambda machine, delta: _ids(machine) + delta,
    op.GroupNonUniformQuadBroadcast: lambda machine, index: (_ids(machine) & ~3) | (index & 3),
    op.GroupNonUniformQuadSwap: lambda machine, direction: _ids(machine) ^ (direction + 1),
    op.GroupNonUniformRotateKHR: _rotated,
}
SHUFFLES = frozenset(_SOURCES)


def source_of(opcode: int, machine: Machine, *operands: Array) -> Sources:
    """Without operands, the source is the first active lane."""
    is_uniform, mask = all(len(operand) == 1 for operand in operands), machine.mask
    key = opcode, *([operand.item(0) for operand in operands] or [mask])
    sources: Sources | None = machine.memo.get(key) if is_uniform else None
    if sources is None:
        width = machine.grid.subgroup.lanes
        ids = _SOURCES[opcode](machine, *[operand.astype(np.intp) for operand in operands])
        low, high = extremes(ids)
        sources = Sources(ids, machine.lanes - _ids(machine) + (ids & (width - 1)), low >= 0 and high < width)
        if is_uniform:
            machine.memo.keep(key, sources, 2 * sources.lanes.nbytes, bool(operands) or mask.lasting)
    return sources


def _shuffle(opcode: int) -> Operation:
    return lambda machine, value, *operands: read_lane(machine, value, source_of(opcode, machine, *operands))


def _any(machine: Machine, predicate: Array) -> Array:
    return _to_all(machine, _split(machine, predicate & machine.mask.bits).max(1))


def _broadcast_first(machine: Machine, value: Array) -> Array:
    return read_lane(machine, value, source_of(op.GroupNonUniformBroadcastFirst, machine))


def _all_equal(machine: Machine, value: Array) -> Array:
    differs = value != _broadcast_first(machine, value)
    return ~_any(machine, differs.reshape(len(differs), -1).any(1))


def _bit(machine: Machine, ballot: Array, index: Array) -> Array:
    bits = ballot_bits(machine, ballot)
    return np.take_along_axis(bits, (index.astype(np.intp) % bits.shape[1])[:, None], 1)[:, 0]


def _ballot(machine: Machine, predicate: Array) -> Array:
    return _to_all(machine, ballot_of(_split(machine, predicate & machine.mask.bits)))


def operands_of(program: Program, instruction: Instruction) -> list[int]:
    """All but the scope, which the oldest instructions leave implicit."""
    if instruction.operands[0].kind != "IdScope":
        return instruction.values
    scope, *operands = instruction.values
    if program.integer(scope) != SUBGROUP:
        raise Unsupported(f"`Op{instruction.name}` outside subgroup scope")
    return operands


def _simple(operation: Operation) -> Builder:
    def build(program: Program, instruction: Instruction) -> Step:
        result = program.form(instruction.type).dtype
        return stateful(
            instruction,
            lambda *operands: operation(*operands).astype(result, copy=False),
            operands_of(program, instruction),
        )

    return build


def _bit_count(program: Program, instruction: Instruction) -> Step:
    kind, ballot = operands_of(program, instruction)
    result = program.form(instruction.type).dtype

    def count(machine: Machine, value: Array) -> Array:
        size = machine.grid.subgroup_size
        words = -(-size // 32)
        ends = np.array([size]) if kind == REDUCE else _ids(machine) + (kind == INCLUSIVE_SCAN)

        def lower_bits() -> Array:
            return ballot_of(np.arange(size) < np.arange(size + 1)[:, None])[ends, :words]

        counts = count_bits(unsigned(value)[:, :words] & machine.memo.array(("ballot bits", kind), lower_bits))
        total: Array = by_component(counts).sum(1, dtype=result)
        return total

    return stateful(instruction, count, [ballot])


@cache
def _identity(operation: np.ufunc, dtype: DType) -> Array:
    if operation.identity is not None:
        return np.array(operation.identity).astype(dtype)
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (-np.inf, np.inf)
    return np.array(high if operation is np.fmin else low, dtype)


def combine_lanes(machine: Machine, value: Array, operation: np.ufunc, kind: int, cluster: int) -> Array:
    """A reduction or scan over the active lanes of each subgroup, or of each cluster in it."""
    identity, width = _identity(operation, value.dtype), min(machine.grid.subgroup.lanes, cluster)
    if not machine.mask.full or len(value) == 1:
        value = np.where(aligned_with(machine.mask.bits, value), value, identity)
    lanes = machine.by_scope(value, width)
    if kind in (REDUCE, CLUSTERED_REDUCE):
        totals: Array = operation.reduce(lanes, 1, value.dtype).repeat(width, 0)
        return totals
    if kind == EXCLUSIVE_SCAN:
        lanes = np.roll(lanes, 1, 1)
        lanes[:, 0] = identity
    return operation.accumulate(lanes, 1, value.dtype).reshape(value.shape)


def reduction_operands(program: Program, instruction: Instruction) -> tuple[int, int, int]:
    """The group operation, the value's id, and the size of a cluster."""
    kind, operand, *cluster = operands_of(program, instruction)
    if kind > CLUSTERED_REDUCE:
        entry = grammar.by_value("GroupOperation", kind)
        raise Unsupported(f"the group operation `{entry.name if entry else kind}`")
    return kind, operand, program.integer(cluster[0]) if cluster else BALLOT_BITS


def _reduction(operation: np.ufunc, is_signed: bool) -> Builder:
    def build(program: Program, instruction: Instruction) -> Step:
        kind, operand, cluster = reduction_operands(program, instruction)
        result = program.form(instruction.type).dtype

        def reduce(machine: Machine, value: Array) -> Array:
            return combine_lanes(machine, with_sign(value, is_signed), operation, kind, cluster).view(result)

        return stateful(instruction, reduce, [operand])

    return build


def _barrier(program: Program, instruction: Instruction) -> Step | None:
    """The lanes move in lockstep, so there is nothing to wait for. A subgroup's barrier concerns active lanes only."""
    if program.integer(instruction.values[0]) > WORKGROUP:
        return None

    def check(machine: Machine) -> None:
        try:
            machine.leaders(machine.grid.workgroup, "barrier")
        except Fault as fault:
            machine.memory.watcher.fault(fault)

    return check


def _read_clock(program: Program, instruction: Instruction) -> Step:
    """There is no time here, so a clock only moves on with each reading."""
    result = program.form(instruction.type)

    def read(machine: Machine) -> Array:
        machine.memory.clock += CLOCK_TICKS
        return reinterpret(np.array([machine.memory.clock], np.uint64), result.dtype, result.shape)

    return stateful(instruction, read, [])


BUILDERS: dict[int, Builder] = {
    op.ReadClockKHR: _read_clock,
    **dict.fromkeys((op.ControlBarrier, op.ControlBarrierArriveEXT, op.ControlBarrierWaitEXT), _barrier),
    op.MemoryBarrier: ignore,
    op.GroupNonUniformElect: _simple(lambda machine: _ids(machine) == _first_active(machine)),
    **dict.fromkeys((op.GroupNonUniformAny, op.SubgroupAnyKHR), _simple(_any)),
    **dict.fromkeys((op.GroupNonUniformAll, op.SubgroupAllKHR), _simple(lambda machine, x: ~_any(machine, ~x))),
    **dict.fromkeys((op.GroupNonUniformAllEqual, op.SubgroupAllEqualKHR), _simple(_all_equal)),
    **dict.fromkeys((op.GroupNonUniformBallot, op.SubgroupBallotKHR), _simple(_ballot)),
    **{opcode: _simple(_shuffle(opcode)) for opcode in SHUFFLES},
    op.GroupNonUniformInverseBallot: _simple(lambda machine, ballot: _bit(machine, ballot, _ids(machine))),
    op.GroupNonUniformBallotBitExtract: _simple(_bit),
    op.GroupNonUniformBallotBitCount: _bit_count,
    op.GroupNonUniformBallotFindLSB: _simple(lambda machine, ballot: lowest_bit(ballot_bits(machine, ballot))),
    op.GroupNonUniformBallotFindMSB: _simple(lambda machine, ballot: highest_bit(ballot_bits(machine, ballot))),
    **{opcode: _reduction(operation, opcode in SIGNED_REDUCTIONS) for opcode, operation in REDUCTIONS.items()},
}
