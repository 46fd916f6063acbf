"""What a host must know to run a module: `reflect(binary, spec=...)` gives it as plain, frozen data."""

from __future__ import annotations

import math

from glslcoop.base.hints import TYPE_CHECKING
from glslcoop.base.records import Record
from glslcoop.base.versions import SPIRV_1_6
from glslcoop.spec import lowered, op
from glslcoop.spec.floats import FLOATS
from glslcoop.spec.layout import round_up
from glslcoop.spirv import scalars
from glslcoop.spirv.constants import Spec, SpecializationError, scalar_bits
from glslcoop.spirv.cooperative import Cooperative, MatrixCombination, MatrixType, VectorCombination, VectorType
from glslcoop.spirv.declarations import Declarations, Variable
from glslcoop.spirv.interface import StageVariable, stage_variables
from glslcoop.spirv.reader import SpirvError, read
from glslcoop.spirv.requirements import MATRIX2, requirements, vulkan_version
from glslcoop.spirv.types import ARRAYS, BUFFER_DIM, SUBPASS_DIM, Field, Type

if TYPE_CHECKING:
    from typing import Any

MAX_MEMBERS = 100_000  # in all blocks together, counting a struct's anew at each use
BUFFER_KINDS = {"StorageBuffer": "storage_buffer", "Uniform": "uniform_buffer"}
OPAQUE_KINDS = {
    "sampler": "sampler",
    "AccelerationStructureKHR": "acceleration_structure",
    "TensorARM": "tensor",
}
WORKGROUP_STAGES = ("GLCompute", "Kernel", "TaskEXT", "MeshEXT", "TaskNV", "MeshNV")


class Member(Record):
    """A member of a block or struct.

    `shape` and `strides` place its scalars (or structs) as NumPy's would: array dimensions first, 0 for a run-time
    one, then a matrix's columns, then the components.
    """

    name: str
    type: str  # as GLSL spells it: `vec4[3]`
    offset: int  # from the start of the block or struct that holds it
    size: int  # 0 for a run-time array
    scalar: str  # f32, s8, bf16...; u64 for a buffer reference; empty for a struct
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    array_stride: int  # of the outermost dimension; 0 if it is no array
    matrix_stride: int
    row_major: bool
    readonly: bool
    writeonly: bool
    reference: bool  # a buffer reference, or an array of them; `type` names one of `Reflection.buffer_references`
    members: tuple[Member, ...]  # of a struct, or of the structs in an array


class Block(Record):
    name: str
    size: int  # the least that a buffer must hold: up to the start of the run-time array, if there is one
    runtime_stride: int  # bytes for each element of that array; 0 if there is none
    members: tuple[Member, ...]


class Binding(Record):
    """A descriptor. Several variables may alias one (set, binding): each is listed."""

    set: int
    binding: int
    kind: str  # VkDescriptorType in lower case: storage_buffer, uniform_buffer, storage_image...
    name: str  # of the instance or variable; empty for a block without an instance name
    block: Block | None  # of a buffer
    count: int  # of descriptors: 1 unless it is an array, and 0 for an array without a size
    readonly: bool
    writeonly: bool
    used: bool  # by the entry point; a host need not bind the others


class SpecConstant(Record):
    id: int
    name: str  # `local_size_x` and so on for an unnamed one that sets the workgroup size
    type: str
    scalar: str
    size: int  # bytes in a VkSpecializationMapEntry
    default: bool | int | float
    value: bool | int | float
    specified: bool  # `value` is the caller's
    fixed: bool = False  # lowering built its default into the module, so it can have no other value

    def encode(self) -> bytes:
        """`value` as Vulkan's specialization data."""
        format = FLOATS.get(self.scalar)
        bits = format.encode(self.value) if format else int(self.value) % (1 << (8 * self.size))
        return bits.to_bytes(self.size, "little")


class Reflection(Record):
    entry_point: str
    stage: str  # SPIR-V's execution model: GLCompute, Fragment, MeshEXT...
    spirv_version: tuple[int, int]
    vulkan_version: tuple[int, int]  # the oldest that accepts `spirv_version`
    workgroup_size: tuple[int, int, int] | None  # None in a stage without workgroups
    shared_bytes: int
    bindings: tuple[Binding, ...]
    push_constants: Block | None
    buffer_references: tuple[Block, ...]
    spec_constants: tuple[SpecConstant, ...]
    matrix_types: tuple[MatrixType, ...]
    matrix_combinations: tuple[MatrixCombination, ...]
    nv_matrix_combinations: tuple[MatrixCombination, ...]
    vector_types: tuple[VectorType, ...]
    vector_combinations: tuple[VectorCombination, ...]
    capabilities: tuple[str, ...]
    extensions: tuple[str, ...]  # Vulkan's, without those that `vulkan_version` includes
    features: tuple[str, ...]  # `cooperativeMatrix` is a member of both the KHR and the NV struct: see `extensions`
    subgroup_operations: tuple[str, ...]
    inputs: tuple[StageVariable, ...] = ()
    outputs: tuple[StageVariable, ...] = ()
    needs_full_subgroups: bool = False  # the host must ask for them, as SPIR-V 1.6 does by itself
    required_subgroup_size: int = 0  # of a lowered module; 0 if any will do
    lowered_shared_bytes: int = 0  # the part of `shared_bytes` that lowering added

    @property
    def uses_matrix2(self) -> bool:
        """If so, the device check takes it that the host enables `cooperativeMatrixFlexibleDimensions` too."""
        return MATRIX2 in self.extensions

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        data: dict[str, Any] = plain(self)
        return data


def plain(value: object) -> Any:
    if isinstance(value, Record):
        return {name: plain(each) for name, each in vars(value).items()}
    if isinstance(value, tuple):
        return [plain(each) for each in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value  # JSON has no NaN


def reflect(binary: bytes, *, spec: Spec | None = None) -> Reflection:
    """Describe any compiler's module, with the values of `spec` (by id or name) in place of the defaults.

    Raises `SpirvError` for a damaged module and `SpecializationError` for a wrong `spec`; both are `ValueError`s.
    """
    return describe(Declarations(read(binary), spec))


def describe(declared: Declarations) -> Reflection:
    """`reflect`, for a module that is already read."""
    blocks, cooperative = _Blocks(), Cooperative(declared)
    needs, version = requirements(declared), vulkan_version(declared)
    variables = list(declared.variables.values())
    bindings = [_binding(declared, each, blocks) for each in variables if is_binding(declared, each)]
    ways = [each.way_in(version) for each in needs]
    shared = shared_variables(declared)
    total, own = (_shared_bytes(declared, part) for part in (shared, [v for v in shared if v.name != lowered.SCRATCH]))
    has_workgroups = declared.stage in WORKGROUP_STAGES
    has_matrices = any(each.use for each, _ in cooperative.matrix_types)
    pushed = [each for each in variables if each.storage == "PushConstant"]
    pushed.sort(key=lambda each: each.id not in declared.used_variables)
    targets = [type.inner for type in declared.types.values() if type.is_reference]
    return Reflection(
        entry_point=declared.entry_point.operands[2].text,
        stage=declared.stage,
        spirv_version=divmod(declared.module.version >> 8, 256),
        vulkan_version=version,
        workgroup_size=declared.workgroup_size if has_workgroups else None,
        shared_bytes=total,
        bindings=tuple(sorted(bindings, key=lambda each: (each.set, each.binding))),
        push_constants=blocks.block(pushed[0].type) if pushed else None,
        buffer_references=tuple(dict.fromkeys(blocks.block(t) for t in targets if _is_own_block(declared, t))),
        spec_constants=_spec_constants(declared),
        matrix_types=tuple(dict.fromkeys(each for each, _ in cooperative.matrix_types)),
        matrix_combinations=tuple(dict.fromkeys(each for each, _ in cooperative.matrix_products)),
        nv_matrix_combinations=tuple(dict.fromkeys(each for each, _ in cooperative.nv_matrix_products)),
        vector_types=tuple(dict.fromkeys(each for each, _ in cooperative.vector_types)),
        vector_combinations=tuple(dict.fromkeys(each for each, _ in cooperative.vector_products)),
        capabilities=tuple(declared.capabilities),
        extensions=tuple(sorted({way.extension for way in ways if not way.is_core_in(version)} - {""})),
        features=tuple(sorted({way.feature for way in ways} - {""})),
        subgroup_operations=tuple(each.subgroup_operation for each in needs if each.subgroup_operation),
        inputs=stage_variables(declared, "Input"),
        outputs=stage_variables(declared, "Output"),
        needs_full_subgroups=has_workgroups and has_matrices and declared.module.version < SPIRV_1_6,
        required_subgroup_size=required_subgroup_size(declared),
        lowered_shared_bytes=total - own,
    )


def required_subgroup_size(declared: Declarations) -> int:
    return next(iter(_marked_numbers(declared, lowered.SUBGROUP_SIZE)), 0)


def _marked_numbers(declared: Declarations, mark: str) -> list[int]:
    """Those that lowering left in a string that begins with `mark`."""
    for each in declared.module.having(op.String):
        if each.operands[0].text.startswith(mark):
            numbers = each.operands[0].text.removeprefix(mark).split(",")
            return [int(number) for number in numbers if number.isdecimal() and len(number) <= 10]
    return []


def is_binding(declared: Declarations, variable: Variable) -> bool:
    return declared.has(variable.id, "Binding") and variable.type.innermost.name != lowered.VIEW


def _is_own_block(declared: Declarations, type: Type) -> bool:
    return declared.has(type.id, "Block") and type.name != lowered.VIEW


def shared_variables(declared: Declarations) -> list[Variable]:
    return [v for v in declared.variables.values() if v.storage == "Workgroup" and v.id in declared.used_variables]


def _shared_bytes(declared: Declarations, variables: list[Variable]) -> int:
    """Vulkan's bound: explicitly laid-out blocks alias, and other variables follow each other as in std430."""
    aliased = laid_out = 0
    for variable in variables:
        if declared.has(variable.type.innermost.id, "Block"):
            aliased = max(aliased, variable.type.size)
        else:
            laid_out = round_up(laid_out, variable.type.alignment) + max(variable.type.size, 0)
    return aliased + laid_out


class _Blocks:
    def __init__(self) -> None:
        self.count = 0

    def block(self, struct: Type) -> Block:
        last = struct.fields[-1].type if struct.fields else struct
        stride = last.step if last.kind == "runtime_array" else 0
        return Block(struct.name, struct.size, stride, tuple(map(self.member, struct.fields)))

    def member(self, field: Field) -> Member:
        self.count += 1
        if self.count > MAX_MEMBERS:
            raise SpirvError(f"blocks with more than {MAX_MEMBERS:,} members in all are not supported")
        type, axes = field.type, []
        while type.kind in (*ARRAYS, "matrix", "vector"):
            axes.append((type.count, type.step))
            if type.kind == "matrix" and field.matrix_stride:
                steps = (field.matrix_stride, type.inner.step)[:: -1 if field.row_major else 1]
                axes[-1:] = zip((type.count, type.inner.count), steps, strict=True)
                type = type.inner
            type = type.inner
        return Member(
            name=field.name,
            type=str(field.type),
            offset=field.offset or 0,
            size=field.size,
            scalar="u64" if type.kind == "pointer" else type.scalar,
            shape=tuple(count for count, _ in axes),
            strides=tuple(step for _, step in axes),
            array_stride=field.type.stride if field.type.kind in ARRAYS else 0,
            matrix_stride=field.matrix_stride,
            row_major=field.row_major,
            readonly=field.readonly,
            writeonly=field.writeonly,
            reference=type.kind == "pointer",
            members=tuple(map(self.member, type.fields)),
        )


def _binding(declared: Declarations, variable: Variable, blocks: _Blocks) -> Binding:
    type, count = variable.type, 1
    while type.kind in ARRAYS:
        type, count = type.inner, count * type.count
    kind = descriptor_kind(variable)
    readonly = declared.has(variable.id, "NonWritable") or bool(type.fields) and all(f.readonly for f in type.fields)
    writeonly = declared.has(variable.id, "NonReadable") or bool(type.fields) and all(f.writeonly for f in type.fields)
    return Binding(
        set=declared.decoration(variable.id, "DescriptorSet") or 0,
        binding=declared.decoration(variable.id, "Binding") or 0,
        kind=kind,
        name=variable.name,
        block=blocks.block(type) if variable.storage in BUFFER_KINDS else None,
        count=count,
        readonly=readonly or not kind.startswith(("storage", "tensor")),
        writeonly=writeonly,
        used=variable.id in declared.used_variables,
    )


def descriptor_kind(variable: Variable) -> str:
    """`VkDescriptorType` in lower case."""
    type = variable.type.innermost
    if variable.storage in BUFFER_KINDS:
        return BUFFER_KINDS[variable.storage]
    image = type.inner if type.kind == "sampled_image" else type
    if image.kind != "image":
        return OPAQUE_KINDS.get(type.kind, "unknown")
    dim, storage = image.parameters[0], image.is_storage_image
    if dim == BUFFER_DIM:
        return "storage_texel_buffer" if storage else "uniform_texel_buffer"
    if dim == SUBPASS_DIM:
        return "input_attachment"
    if storage:
        return "storage_image"
    return "sampled_image" if image is type else "combined_image_sampler"


def _spec_constants(declared: Declarations) -> tuple[SpecConstant, ...]:
    found, fixed = {}, _marked_numbers(declared, lowered.FIXED)
    # Of the instructions that share an id, the one that the source names speaks for all.
    for each in sorted(declared.spec_scalars, key=lambda each: (each.spec_id, each.id in declared.names)):
        type, bits = each.type, scalar_bits(declared.constants[each.id])
        default, value = scalars.number(each.default, type.scalar), scalars.number(bits, type.scalar)
        is_fixed = each.spec_id in fixed
        if is_fixed and bits != each.default:
            label = f"`{each.name}` (id {each.spec_id})" if each.name else f"id {each.spec_id}"
            raise SpecializationError(
                f"specialization constant {label} was fixed at {default} when the shader was lowered, "
                f"so it cannot be {value}; lower the shader with that value"
            )
        found[each.spec_id] = SpecConstant(
            each.spec_id, each.name, str(type), type.scalar, type.size, default, value, each.specified, is_fixed
        )
    return tuple(found.values())
