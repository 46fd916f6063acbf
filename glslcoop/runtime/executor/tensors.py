"""Tensor layouts and views, and the matrix loads and stores that go through them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from glslcoop.runtime.executor.control import callback
from glslcoop.runtime.executor.faults import BOUNDS, INVALID, Fault
from glslcoop.runtime.executor.machine import Machine, Step
from glslcoop.runtime.executor.numerics import UNSIGNED, Array
from glslcoop.runtime.executor.steps import Builder, plain, stateful, typed, values_of
from glslcoop.runtime.executor.teams import Teams
from glslcoop.runtime.executor.transfers import scalar_alignment
from glslcoop.runtime.executor.watching import moved
from glslcoop.spec import op
from glslcoop.spec.cooperative import ALIGNMENTS
from glslcoop.spec.layout import round_up
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

UNDEFINED, CONSTANT, CLAMP_TO_EDGE, MIRROR = values_of(
    "TensorClampMode", "Undefined Constant ClampToEdge RepeatMirrored"
)
VIEW, DECODE, DECODE_VECTOR = values_of("TensorAddressingOperands", "TensorView DecodeFunc DecodeVectorFunc")
UNCLIPPED = 0xFFFFFFFF  # the span of a new view's clip
TRANSPOSING = (2, 0, 1, 0)  # of a view's type: two dimensions, no sizes of its own, and swapped


def _changed(state: Array, **fields: Array) -> Array:
    changed = np.empty(max(map(len, (state, *fields.values()))), state.dtype)
    changed[...] = state
    for name, value in fields.items():
        changed[name] = value
    return changed


def _columns(*operands: Array) -> Array:
    return np.stack(np.broadcast_arrays(*[operand.astype(np.uint32) for operand in operands]), 1)


def _packed_strides(counts: Array) -> Array:
    strides = np.ones_like(counts)
    strides[:, :-1] = np.cumprod(counts[:, :0:-1], 1)[:, ::-1]
    return strides


def _set_dimensions(layout: Array, *operands: Array) -> Array:
    sizes = _columns(*operands)
    strides = _packed_strides(-(-sizes.astype(np.int64) // layout["block"]))
    return _changed(layout, size=sizes, span=sizes, offset=np.zeros_like(sizes), stride=strides)


def _slice(layout: Array, *operands: Array) -> Array:
    offsets = layout["offset"] + _columns(*operands[::2]).view(np.int32)
    return _changed(layout, offset=offsets, span=_columns(*operands[1::2]))


def _set_view_dimensions(view: Array, *operands: Array) -> Array:
    return _changed(view, size=_columns(*operands), stride=_packed_strides(_columns(*operands)))


def _setter(name: str) -> Builder:
    return plain(lambda state, *operands: _changed(state, **{name: _columns(*operands)}))


def _field(state: Array, name: str) -> list[Array]:
    """For each dimension, a column with a row for each team. Where they agree, one row saves most of the work."""
    columns = state[name].astype(np.int64).T[:, :, None]
    return [column[:1] if (column == column[0]).all() else column for column in columns]


def _unravel(index: Array, sizes: list[Array], order: list[int]) -> list[Array]:
    coordinates = [index] * len(sizes)
    for dimension in reversed(order):
        index, coordinates[dimension] = np.divmod(index, sizes[dimension])
    return coordinates


def _ravel(coordinates: list[Array], strides: list[Array]) -> Array:
    index: Array = sum(map(np.multiply, coordinates, strides), np.zeros((1, 1), np.int64))
    return index


def _wrap(coordinate: Array, size: Array, mode: int) -> Array:
    wrapped: Array = coordinate % (2 * size - 2 if mode == MIRROR else size)
    if mode == CLAMP_TO_EDGE:
        wrapped = np.maximum(np.minimum(coordinate, size - 1), 0)
    return np.where(wrapped >= size, 2 * size - 2 - wrapped, wrapped) if mode == MIRROR else wrapped


class _Elements:
    """Where each element of a matrix lies in a tensor. Arrays broadcast to a row of all elements for each team."""

    def __init__(self, transfer: _Transfer, teams: Teams, layout: Array, view: Array | None) -> None:
        rows, columns = transfer.matrix.rows, transfer.matrix.columns
        self.shape = (teams.count, rows * columns)
        self.unclipped: Array = np.ones((1, 1), bool)
        index = np.arange(rows * columns)[None]
        spans = _field(layout, "span")
        if view is not None:
            top, height, left, width = _field(view, "clip")
            row, column = index // columns - top, index % columns - left
            self.unclipped = (row >= 0) & (row < height) & (column >= 0) & (column < width)
            _, has_sizes, *permutation = transfer.view_parameters
            if not has_sizes:
                if len(permutation) != len(spans):
                    problem = f"a view of {len(permutation)} dimensions has no sizes to fit a layout of {len(spans)}"
                    raise Fault(INVALID, teams.leaders[0], f"undefined {transfer.access}: {problem}")
                view = _changed(view, size=layout["span"], stride=_packed_strides(layout["span"]))
            coordinates = _unravel(row * np.minimum(width, columns) + column, _field(view, "size"), permutation)
            index = _ravel(coordinates, _field(view, "stride"))

        self.inside = self.unclipped
        self.sizes, self.block_sizes = _field(layout, "size"), _field(layout, "block")
        self.coordinates = []
        in_span = _unravel(index, spans, list(range(len(spans))))
        for dimension, (offset, size) in enumerate(zip(_field(layout, "offset"), self.sizes, strict=True)):
            coordinate = in_span[dimension] + offset
            outside = ((coordinate < 0) | (coordinate >= size)) & self.unclipped
            if not outside.any():
                pass
            elif transfer.clamp_mode == UNDEFINED:
                at = int(self.whole(outside).argmax())
                found, limit = self.whole(coordinate).flat[at], self.whole(size).flat[at]
                problem = f"coordinate {found} in dimension {dimension} of a layout of size {limit} with no clamp mode"
                lane, count = teams.owners(transfer.matrix).flat[at], self.whole(outside).any(1).sum()
                fault = Fault(BOUNDS, lane, f"out-of-bounds {transfer.access}: {problem}", count=count)
                teams.machine.memory.watcher.fault(fault)
                self.inside = self.inside & ~outside
            elif transfer.clamp_mode == CONSTANT or transfer.stores:
                self.inside = self.inside & ~outside
            else:
                coordinate = _wrap(coordinate, size, transfer.clamp_mode)
            self.coordinates.append(coordinate)
        pairs = zip(self.coordinates, self.block_sizes, strict=True)
        self.blocks = [coordinate if (size == 1).all() else coordinate // size for coordinate, size in pairs]
        self.index = _ravel(self.blocks, _field(layout, "stride"))

    def whole(self, value: Array) -> Array:
        return np.broadcast_to(value, self.shape)

    def pick(self, value: Array, chosen: Array) -> Array:
        return self.whole(value).ravel() if chosen.all() else self.whole(value)[self.whole(chosen)]


class _Decoder:
    def __init__(self, program: Program, function: int) -> None:
        self.call = callback(program, function)
        pointer, blocks, places = program.parameter_forms(function)
        block = pointer.declared.inner
        self.block_bytes = round_up(block.size, scalar_alignment(block))
        self.coordinate_types = blocks.dtype, places.dtype
        self.width = program.form_of(function).zero.size

    def decode(self, machine: Machine, elements: _Elements, chosen: Array, owners: Array, address: Array) -> Any:
        triples = zip(elements.coordinates, elements.blocks, elements.block_sizes, strict=True)
        in_block = [coordinate - block * size for coordinate, block, size in triples]
        blocks, places = (
            np.stack([elements.pick(part.astype(dtype), chosen) for part in parts], 1)
            for parts, dtype in zip((elements.blocks, in_block), self.coordinate_types, strict=True)
        )
        pointers = elements.pick(address + elements.index * self.block_bytes, chosen)
        component = places[:, -1] % self.width
        places[:, -1] -= component
        values = self.call(machine, elements.pick(owners, chosen), pointers, blocks, places)
        return values if self.width == 1 else moved(lambda each: each[np.arange(len(each)), component], values)


def addressing_operands(instruction: Instruction) -> list[int]:
    """The mask of those that a load or store has, and then their ids."""
    return instruction.values[[operand.kind for operand in instruction.operands].index("TensorAddressingOperands") :]


class _Transfer:
    def __init__(self, program: Program, instruction: Instruction) -> None:
        self.stores = instruction.opcode == op.CooperativeMatrixStoreTensorNV
        self.access = "tensor store" if self.stores else "tensor load"
        pointer, matrix, layout = instruction.values[:3]
        present, *ids = addressing_operands(instruction)
        view, *decoders = (ids.pop(0) if present & bit else 0 for bit in (VIEW, DECODE, DECODE_VECTOR))
        self.robust = program.robust
        self.operands = [pointer, matrix, layout, view]
        self.matrix = program.matrix_of(matrix)
        self.clamp_mode = program.declared.type_of(layout).parameters[1]
        self.view_parameters = program.declared.type_of(view).parameters if view else ()
        self.decoders = [_Decoder(program, function) for function in reversed(decoders) if function]

    def run(self, machine: Machine, address: Array, value: Array, layout: Array, view: Array | None) -> Any:
        matrix, memory = self.matrix, machine.memory
        teams = Teams(machine, matrix, self.access)
        address, layout = teams.uniform(address, "position"), teams.uniform(layout, "layout")
        self._check(teams, layout)
        view = None if view is None else teams.uniform(view, "view")
        if (lines := self._lines(teams, address, layout, view)) is not None:
            return self._move_lines(teams, lines, value, is_transposed=view is not None)
        elements = _Elements(self, teams, layout, view)
        inside, owners, size = elements.inside, teams.owners(matrix), matrix.dtype.itemsize
        index = None
        if not self.decoders:
            memory.require_aligned(teams.leaders, address, ALIGNMENTS["tensor"], self.access)
            if inside.any():
                addresses = elements.pick(address[:, None] + elements.index * size, inside)
                index = memory.locate(machine, elements.pick(owners, inside), addresses, size, self.access, self.stores)
        held = teams.gather(value, matrix).reshape(elements.shape)
        if self.stores:
            if index is not None:
                memory.write(index, elements.pick(held, inside)[:, None])
            return None
        loaded = np.where(elements.unclipped, layout["clamp"].astype(UNSIGNED[size]).view(matrix.dtype), held)
        if index is not None:
            loaded[elements.whole(inside)] = memory.read(index, matrix.dtype, 1)[:, 0]
        for decoder in self.decoders:
            # The vector function takes the elements whose whole group is in the tensor, and the scalar one the rest.
            width, chosen = decoder.width, inside
            if width > 1:
                chosen = chosen & (elements.coordinates[-1] // width < elements.sizes[-1] // width)
            if chosen.any():
                decoded = decoder.decode(machine, elements, chosen, owners, address[:, None])
                loaded = moved(partial(_filled, elements.whole(chosen)), loaded, decoded)
            inside = inside & ~chosen
        return moved(lambda loaded: teams.spread(loaded, matrix), loaded)

    def _lines(self, teams: Teams, address: Array, layout: Array, view: Array | None) -> Array | None:
        """The address of each of the tensor's rows, in the usual case: a whole matrix within two dimensions."""
        shape = [self.matrix.rows, self.matrix.columns]
        if self.decoders or self.robust or layout["span"].shape[1] != 2:
            return None
        if view is not None:
            if self.view_parameters != TRANSPOSING or (view["clip"] != [0, UNCLIPPED] * 2).any():
                return None
            shape.reverse()
        first, strides = layout["offset"].astype(np.int64), layout["stride"].astype(np.int64)
        is_inside = (first >= 0) & (first + shape <= layout["size"])
        if not (is_inside & (layout["span"] == shape) & (layout["block"] == 1) & (strides[:, 1:] == 1)).all():
            return None
        teams.machine.memory.require_aligned(teams.leaders, address, ALIGNMENTS["tensor"], self.access)
        index = (first[:, :1] + np.arange(shape[0])) * strides[:, :1] + first[:, 1:]
        lines: Array = address[:, None] + index * self.matrix.dtype.itemsize
        return lines

    def _move_lines(self, teams: Teams, lines: Array, value: Array, is_transposed: bool) -> Array | None:
        machine, matrix = teams.machine, self.matrix
        length = matrix.rows if is_transposed else matrix.columns
        size = length * matrix.dtype.itemsize
        index = machine.memory.locate(machine, teams.leaders, lines, size, self.access, self.stores)
        if self.stores:
            held = teams.gather(value, matrix)
            machine.memory.write(index, held.swapaxes(1, 2) if is_transposed else held)
            return None
        loaded = machine.memory.read(index, matrix.dtype, length)
        return teams.spread(loaded.swapaxes(1, 2) if is_transposed else loaded, matrix)

    def _check(self, teams: Teams, layout: Array) -> None:
        """A load may have any stride: real kernels use 0 to repeat a row."""
        blocks, sizes, strides = (layout[name].astype(np.int64) for name in ("block", "size", "stride"))
        rules = [(layout["span"] == 0, "its layout has a span of 0"), (blocks == 0, "its layout has a block size of 0")]
        if self.stores:
            # A dimension of one never steps, so its stride plays no part.
            overlaps = (strides[:, :-1] < strides[:, 1:] * sizes[:, 1:]) & (sizes[:, :-1] > 1)
            rules.append((blocks > 1, "its layout has a block size other than 1"))
            rules.append((overlaps, "a stride of its layout is less than the size of the row that it steps over"))
        for decoder in self.decoders:
            problem = (
                f"its innermost block size is not a multiple of the {decoder.width} elements that it decodes at once"
            )
            rules.append((blocks[:, -1:] % decoder.width != 0, problem))
        for wrong, problem in rules:
            if wrong.any():
                raise Fault(INVALID, teams.leaders[wrong.any(1).argmax()], f"undefined {self.access}: {problem}")


def _filled(chosen: Array, whole: Array, part: Array) -> Array:
    whole[chosen] = part
    return whole


def _transfer(program: Program, instruction: Instruction) -> Step:
    transfer = _Transfer(program, instruction)
    return stateful(instruction, transfer.run, transfer.operands)


BUILDERS: dict[int, Builder] = {
    op.CreateTensorLayoutNV: typed(lambda result: _changed(result.zero, block=np.ones((1, 1)))),
    op.TensorLayoutSetBlockSizeNV: _setter("block"),
    op.TensorLayoutSetDimensionNV: plain(_set_dimensions),
    op.TensorLayoutSetStrideNV: _setter("stride"),
    op.TensorLayoutSliceNV: plain(_slice),
    op.TensorLayoutSetClampValueNV: _setter("clamp"),
    op.CreateTensorViewNV: typed(lambda result: _changed(result.zero, clip=np.array([[0, UNCLIPPED] * 2]))),
    op.TensorViewSetDimensionNV: plain(_set_view_dimensions),
    op.TensorViewSetStrideNV: _setter("stride"),
    op.TensorViewSetClipNV: _setter("clip"),
    op.CooperativeMatrixLoadTensorNV: _transfer,
    op.CooperativeMatrixStoreTensorNV: _transfer,
}
