"""The instructions on images. Each works on the active lanes only, and on those of one image at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from glslcoop.runtime.executor import fragments
from glslcoop.runtime.executor.arena import NOWHERE
from glslcoop.runtime.executor.faults import BOUNDS, INVALID, Fault
from glslcoop.runtime.executor.forms import Form
from glslcoop.runtime.executor.images import cubes, sampling, texels
from glslcoop.runtime.executor.images.descriptors import IMAGE_MASK, Image, by_handle, image_at, sampler_at
from glslcoop.runtime.executor.images.sampling import Lookup
from glslcoop.runtime.executor.images.texels import Position
from glslcoop.runtime.executor.machine import Machine, Step, Undefined
from glslcoop.runtime.executor.numerics import Array, by_component, signed
from glslcoop.runtime.executor.steps import Builder, plain, typed
from glslcoop.runtime.launch.images import ImageType, Sampler
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction

if TYPE_CHECKING:
    from glslcoop.runtime.executor.program import Program

AXES = {"buffer": 1, "1d": 1, "2d": 2, "3d": 3, "cube": 2}  # of a layer, by the kind without `_array`
# How many ids follow for each bit of the mask of image operands; for the others, one.
OPERAND_COUNTS = {"Grad": 2} | dict.fromkeys(
    "NonPrivateTexel VolatileTexel SignExtend ZeroExtend Nontemporal".split(), 0
)
OFFSETS = ("ConstOffset", "Offset")


def _opcodes(*names: str) -> tuple[int, ...]:
    """With their sparse twins. Every texel is resident."""
    return tuple(getattr(op, f"Image{kind}{name}") for name in names for kind in ("", "Sparse"))


SAMPLES = _opcodes(
    *(f"Sample{p}{d}{lod}Lod" for p in ("", "Proj") for d in ("", "Dref") for lod in ("Implicit", "Explicit"))
)
GATHERS = _opcodes("Gather", "DrefGather")
READS = _opcodes("Fetch", "Read")


class _Operation:
    """An instruction whose first operand is an image, or points to one."""

    def __init__(self, program: Program, instruction: Instruction) -> None:
        self.result = instruction.result
        self.handle, *self.operands = instruction.values
        declared = program.declared.type_of(self.handle)
        self.type = ImageType.of(declared.inner if declared.kind == "pointer" else declared)
        self.is_cube, self.is_array = self.type.kind.startswith("cube"), self.type.kind.endswith("_array")
        self.axes = AXES[self.type.kind.removesuffix("_array")]
        self.robust = program.robust
        self.options = image_operands(instruction)
        self.whole = self.form = program.form(instruction.type) if instruction.type else None
        if self.whole and self.whole.is_struct:  # a sparse result: the code of residency, and the texel
            self.form = self.whole.part(1)

    def for_each_image(self, machine: Machine, action: Callable[[_Group], Array | None]) -> None:
        """`action` gives a row of the result for each lane of the group."""
        mask, form = machine.mask, self.form
        result = None if form is None else np.zeros((mask.count, *form.shape), form.dtype)
        for group in self._groups(machine):
            rows = action(group)
            if result is not None and form is not None and rows is not None:
                result[group.chosen] = _fitted(rows, form, machine.memory.holds_marks)
        if result is not None and self.whole is not None:
            value = by_component(mask.restore(result))
            if self.whole.is_struct:
                value = self.whole.construct(self.whole.part(0).zero, value)
            machine.registers[self.result] = value

    def _groups(self, machine: Machine) -> Iterator[_Group]:
        for handle, chosen in by_handle(machine.mask.select(machine.values[self.handle])):
            lanes = machine.mask.lanes[chosen]
            yield _Group(machine, handle, chosen, lanes, image_at(machine.memory, handle, self.type, lanes[0]))

    def option(self, group: _Group, *names: str) -> Array | None:
        return next((group.rows(self.options[name][0]) for name in names if name in self.options), None)

    def whole_number(self, group: _Group, name: str) -> Array | int:
        value = self.option(group, name)
        return 0 if value is None else _integers(value)

    def position(self, group: _Group) -> Position:
        """From whole coordinates. The layer of a cube counts its faces."""
        columns = _columns(_integers(group.rows(self.operands[0])))
        place, offset = columns[:, : self.axes], self.option(group, *OFFSETS)
        if offset is not None:
            place = place + _columns(_integers(offset))
        layer = columns[:, self.axes] if self.is_array or self.is_cube else 0
        sample, level = (self.whole_number(group, name) for name in ("Sample", "Lod"))
        return Position(*place.T)._replace(layer=layer, sample=sample, level=level)


class _Group:
    """The active lanes that have one handle."""

    def __init__(self, machine: Machine, handle: int, chosen: Array | slice, lanes: Array, image: Image) -> None:
        self.machine = machine
        self.handle = handle
        self.chosen = chosen  # among the active lanes
        self.lanes = lanes
        self.image = image

    def rows(self, id: int) -> Array:
        return self.select(self.machine.values[id])

    def select(self, value: Array) -> Array:
        if len(value) == 1:
            return np.broadcast_to(value, (len(self.lanes), *value.shape[1:]))
        return value if len(value) == len(self.lanes) else value[self.lanes]


def image_operands(instruction: Instruction) -> dict[str, list[int]]:
    """The ids that go with each bit of its mask."""
    kinds = [each.kind for each in instruction.operands]
    if "ImageOperands" not in kinds:
        return {}
    mask, *rest = instruction.operands[kinds.index("ImageOperands") :]
    ids = iter(rest)
    return {bit.name: [next(ids).value for _ in range(OPERAND_COUNTS.get(bit.name, 1))] for bit in mask.bits}


def _columns(value: Array) -> Array:
    return value.reshape(len(value), -1)


def _integers(value: Array) -> Array:
    return signed(value).astype(np.int64)


def _fitted(rows: Array, form: Form, are_marks: bool) -> Array:
    """As many of the components as the result has."""
    rows = _columns(rows)
    if are_marks:  # each fills all the bytes of its component
        rows = np.ascontiguousarray(rows[..., None].repeat(form.dtype.itemsize, -1)).view(form.dtype)[..., 0]
    return rows[:, : form.shape[0]] if form.shape else rows[:, 0]


def _kept(at: Position, chosen: Array) -> Position:
    return Position(*(each if isinstance(each, int) else each[chosen] for each in at))


def _outside(image: Image, at: Position, row: int, operation: _Operation) -> str:
    """Says how a position misses the image."""
    own = Position(*(each if isinstance(each, int) else int(each[row]) for each in at))
    if not 0 <= own.level < len(image.extents):
        return f"level {own.level} of {image.name}, which has {len(image.extents)}"
    place, sizes = list(own[: operation.axes]), image.extents[own.level, : operation.axes].tolist()
    if operation.is_array or operation.is_cube:
        place, sizes = [*place, own.layer], [*sizes, image.view.layers]
    if operation.type.multisampled:
        place, sizes = [*place, own.sample], [*sizes, image.view.samples]
    return f"texel ({', '.join(map(str, place))}) of {image.name}, whose size is {'×'.join(map(str, sizes))}"


def _read(program: Program, instruction: Instruction) -> Step:
    operation = _Operation(program, instruction)

    def read(group: _Group) -> Array:
        machine, image, at = group.machine, group.image, operation.position(group)
        format, within = image.view.format, texels.inside(image, at)
        if within.all():
            colours = texels.read(machine, group.lanes, format, texels.address(image, at))
        else:
            nothing = np.zeros(1, np.uint8) if machine.memory.holds_marks else texels.as_stored(format, (0, 0, 0, 0))
            colours = np.tile(nothing, (len(within), 1))
            if within.any():
                colours[within] = texels.read(
                    machine, group.lanes[within], format, texels.address(image, _kept(at, within))
                )
            if not (operation.robust or image.view.robust):
                note = f"this reads {_outside(image, at, int(within.argmin()), operation)}"
                help = "clamp the coordinates, or enable `robustImageAccess` on the device and pass `robust=True` here"
                machine.undefined.append(
                    Undefined(BOUNDS, group.lanes[~within], "a texel outside its image", note, help)
                )
        plain = machine.memory.holds_marks or operation.type.storage
        return colours if plain else texels.swizzled(image.view.swizzle, colours)

    return lambda machine: operation.for_each_image(machine, read)


def _write(program: Program, instruction: Instruction) -> Step:
    operation = _Operation(program, instruction)

    def write(group: _Group) -> None:
        """Vulkan discards a write outside the image."""
        image, at, lanes = group.image, operation.position(group), group.lanes
        within, components = texels.inside(image, at), _columns(group.rows(operation.operands[1]))
        if not within.all():
            at, lanes, components = _kept(at, within), lanes[within], components[within]
        if len(lanes):
            texels.write(group.machine, lanes, image.view.format, texels.address(image, at), components)

    return lambda machine: operation.for_each_image(machine, write)


def _texel_pointer(program: Program, instruction: Instruction) -> Step:
    operation = _Operation(program, instruction)

    def point(group: _Group) -> Array:
        image, sample = group.image, _integers(group.rows(operation.operands[1]))
        at = operation.position(group)._replace(sample=sample)
        within = texels.inside(image, at)
        if not within.all() and not (operation.robust or image.view.robust):
            row = int(within.argmin())
            problem = f"out-of-bounds atomic operation: {_outside(image, at, row, operation)}"
            group.machine.memory.watcher.fault(Fault(BOUNDS, group.lanes[row], problem, count=(~within).sum()))
        return np.where(within, texels.address(image, at), NOWHERE)

    return lambda machine: operation.for_each_image(machine, point)


class _Sampling(_Operation):
    def __init__(self, program: Program, instruction: Instruction) -> None:
        super().__init__(program, instruction)
        self.is_projective, self.compares = "Proj" in instruction.name, "Dref" in instruction.name
        self.is_gather, self.is_query = instruction.opcode in GATHERS, instruction.opcode == op.ImageQueryLod
        self.dimensions = 3 if self.is_cube else self.axes  # of a coordinate, without its layer
        self.component = program.integer(self.operands[1]) if self.is_gather and not self.compares else 0

    def _coordinates(self, given: Array) -> Array:
        columns = _columns(given)
        place = columns[:, : self.dimensions]
        return (place / columns[:, self.dimensions, None] if self.is_projective else place).astype(np.float64)

    def _lookup(self, group: _Group) -> Lookup:
        given, view = _columns(group.rows(self.operands[0])), group.image.view
        position, layer = self._coordinates(given), np.zeros(len(given), np.int64)
        if self.is_array and not self.is_query:
            count = view.layers // cubes.FACES if self.is_cube else view.layers
            layer = np.clip(np.rint(np.nan_to_num(given[:, self.dimensions])), 0, count - 1).astype(np.int64)
        if self.is_cube:
            face = cubes.face_of(position)
            position, layer = np.clip(cubes.on_face(face, position), 0, 1), cubes.FACES * layer + face
        reference = group.rows(self.operands[1]) if self.compares else None
        if reference is not None and self.is_projective:
            reference = reference / given[:, self.dimensions]
        offset = self.option(group, *OFFSETS)
        offset = None if offset is None else _columns(_integers(offset))
        return Lookup(group.machine, group.lanes, group.image, self._sampler(group), position, layer, offset, reference)

    def _sampler(self, group: _Group) -> Sampler:
        lane, image = group.lanes[0], group.image
        sampler = sampler_at(group.machine.memory, group.handle, lane)
        if self.compares != (sampler.compare is not None) and not self.is_query:
            use, has = ("with", "has no") if self.compares else ("without", "has a")
            raise Fault(INVALID, lane, f"{image.name} is read {use} a reference depth, but its sampler {has} `compare`")
        filters = sampler.filter, sampler.minification, sampler.between_levels
        if self.type.numeric != "float" and "linear" in filters and not (self.is_gather or self.is_query):
            raise Fault(INVALID, lane, f"{image.name} holds integers, so its sampler's filters must be `nearest`")
        return sampler

    def _gradients(self, group: _Group, lookup: Lookup) -> list[Array]:
        machine = group.machine
        if "Grad" in self.options:
            gradients = [_columns(group.rows(id)).astype(np.float64) for id in self.options["Grad"]]
        else:
            place = self._coordinates(machine.values[self.operands[0]])
            gradients = [group.select(fragments.difference(machine, place, axis, coarse=True)) for axis in (0, 1)]
            fragments.require_quads(machine, group.lanes, "an implicit level of detail")
        if not self.is_cube:
            return gradients
        direction = self._coordinates(group.rows(self.operands[0]))
        return [cubes.gradient_on_face(lookup.layer % cubes.FACES, direction, each) for each in gradients]

    def _lod(self, group: _Group, lookup: Lookup) -> tuple[Array, Array]:
        """Before and after clamping."""
        sampler, lod = lookup.sampler, self.option(group, "Lod")
        if lod is None:
            lod = sampling.scale_of(lookup, self._gradients(group, lookup))
        bias, least = self.option(group, "Bias"), self.option(group, "MinLod")
        biased = lod + (sampler.lod_bias if bias is None else sampler.lod_bias + bias)
        floor = sampler.min_lod if least is None else np.maximum(least, sampler.min_lod)
        return biased, np.minimum(np.fmax(biased, floor), sampler.max_lod)

    def sample(self, group: _Group) -> Array:
        lookup = self._lookup(group)
        matters = sampling.needs_lod(lookup.image, lookup.sampler)
        return sampling.sample(lookup, self._lod(group, lookup)[1] if matters else None)

    def gather(self, group: _Group) -> Array:
        offsets = self.option(group, "ConstOffsets", "Offsets")
        return sampling.gather(self._lookup(group), self.component, None if offsets is None else _integers(offsets))

    def query_lod(self, group: _Group) -> Array:
        lookup = self._lookup(group)
        biased, clamped = self._lod(group, lookup)
        return np.stack([sampling.level_of(lookup, clamped), biased], 1)


def _sampling(method: Callable[[_Sampling, _Group], Array]) -> Builder:
    def build(program: Program, instruction: Instruction) -> Step:
        operation = _Sampling(program, instruction)
        return lambda machine: operation.for_each_image(machine, lambda group: method(operation, group))

    return build


def _size(operation: _Operation, group: _Group) -> Array:
    image, levels = group.image, len(group.image.extents)
    level = _integers(group.rows(operation.operands[0])) if operation.operands else np.zeros(1, np.int64)
    missing = (level < 0) | (level >= levels)
    if missing.any():
        note = f"this asks for level {level[missing.argmax()]} of {image.name}, which has {levels}"
        group.machine.undefined.append(Undefined(BOUNDS, group.lanes[missing], "the size of a missing level", note))
    sizes = np.where(missing[:, None], 0, image.extents[np.clip(level, 0, levels - 1), : operation.axes])
    layers = image.view.layers // cubes.FACES if operation.is_cube else image.view.layers
    return np.column_stack([sizes, np.full(len(sizes), layers)])


def _query(answer: Callable[[_Operation, _Group], Array]) -> Builder:
    def build(program: Program, instruction: Instruction) -> Step:
        operation = _Operation(program, instruction)
        return lambda machine: operation.for_each_image(machine, lambda group: answer(operation, group))

    return build


BUILDERS: dict[int, Builder] = {
    op.SampledImage: plain(lambda image, sampler: (image & IMAGE_MASK) | (sampler & ~IMAGE_MASK)),
    op.Image: plain(lambda handle: handle),
    **dict.fromkeys(SAMPLES, _sampling(_Sampling.sample)),
    **dict.fromkeys(GATHERS, _sampling(_Sampling.gather)),
    **dict.fromkeys(READS, _read),
    op.ImageWrite: _write,
    op.ImageTexelPointer: _texel_pointer,
    op.ImageQueryLod: _sampling(_Sampling.query_lod),
    **dict.fromkeys((op.ImageQuerySize, op.ImageQuerySizeLod), _query(_size)),
    op.ImageQueryLevels: _query(lambda _, group: np.array([len(group.image.extents)])),
    op.ImageQuerySamples: _query(lambda _, group: np.array([group.image.view.samples])),
    op.ImageSparseTexelsResident: typed(lambda form, code: ~form.zero),
}
