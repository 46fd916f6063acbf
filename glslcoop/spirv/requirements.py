"""What a module needs of a Vulkan device: from its capabilities and extensions, and from what it does with them."""

from __future__ import annotations

from collections.abc import Iterator

from glslcoop.base.records import Record
from glslcoop.spec import grammar, op, vulkan
from glslcoop.spirv.cooperative import interpretation, matrix_type
from glslcoop.spirv.declarations import Declarations
from glslcoop.spirv.reader import Instruction, SpirvError
from glslcoop.spirv.types import obeys_standard_layout

MATRIX2 = "VK_NV_cooperative_matrix2"
# The Vulkan version that takes each version of SPIR-V 1.
VULKAN_VERSIONS = {0: (1, 0), 1: (1, 1), 2: (1, 1), 3: (1, 1), 4: (1, 2), 5: (1, 2), 6: (1, 3)}
ATOMIC_PLACES = {"Workgroup": "Shared", "TaskPayloadWorkgroupEXT": "Shared", "Image": "Image"}
FLOAT_ATOMICS = {op.AtomicFAddEXT: "AtomicAdd", op.AtomicFMinEXT: "AtomicMinMax", op.AtomicFMaxEXT: "AtomicMinMax"}
FLOAT_MODES = ("DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve", "RoundingModeRTE", "RoundingModeRTZ")
BLOCK_STORAGE = ("StorageBuffer", "PhysicalStorageBuffer", "Uniform", "PushConstant", "Workgroup")
SUBGROUP_SCOPE = 3
# The instructions that may need more than their capability.
DEMANDING = [
    *(opcode for name, opcode in vars(op).items() if name.startswith(("Atomic", "GroupNonUniform", "Image"))),
    op.TypeCooperativeMatrixKHR,
    op.Variable,
    op.ReadClockKHR,
    op.FmaKHR,
    op.CooperativeVectorReduceSumAccumulateNV,
    op.CooperativeVectorOuterProductAccumulateNV,
]

# The registry lists several features for each of these, and the instructions decide which are needed.
DECIDED_BY_USE = ("Int64Atomics", "FMAKHR", *(f"AtomicFloat{w}{o}EXT" for w in (16, 32, 64) for o in ("Add", "MinMax")))
# Features that the specification demands in prose, for a SPIR-V extension or an execution model.
EXTENSION_FEATURES = {
    "SPV_KHR_maximal_reconvergence": "shaderMaximalReconvergence",
    "SPV_KHR_relaxed_extended_instruction": "shaderRelaxedExtendedInstruction",
    "SPV_KHR_subgroup_uniform_control_flow": "shaderSubgroupUniformControlFlow",
}
STAGE_FEATURES = {
    "TaskEXT": ("VK_EXT_mesh_shader", "taskShader"),
    "MeshEXT": ("VK_EXT_mesh_shader", "meshShader"),
    "TaskNV": ("VK_NV_mesh_shader", "taskShader"),
    "MeshNV": ("VK_NV_mesh_shader", "meshShader"),
}
STORE_FEATURES = {
    "Fragment": "fragmentStoresAndAtomics",
    **dict.fromkeys(
        ["Vertex", "TessellationControl", "TessellationEvaluation", "Geometry"], "vertexPipelineStoresAndAtomics"
    ),
}


class Way(Record):
    """One way to meet a requirement: the extension or else the version, and then the feature."""

    extension: str = ""
    core: tuple[int, ...] = ()
    feature: str = ""

    def is_core_in(self, version: tuple[int, ...]) -> bool:
        return bool(self.core) and version >= self.core


class Requirement(Record):
    cause: Instruction
    purpose: str  # completes "needed for ..."
    ways: tuple[Way, ...] = ()  # any one will do; the usual one is first
    subgroup_operation: str = ""
    property: str = ""  # a boolean device property that must be true

    def way_in(self, version: tuple[int, ...]) -> Way:
        """The one that reflection names."""
        for way in self.ways:
            if way.is_core_in(version) and not way.feature:
                return way
        return self.ways[0] if self.ways else Way()


def vulkan_version(declared: Declarations) -> tuple[int, int]:
    """The oldest Vulkan that accepts the module's version of SPIR-V."""
    major, minor = divmod(declared.module.version >> 8, 256)
    if major != 1 or minor not in VULKAN_VERSIONS:
        raise SpirvError(f"SPIR-V {major}.{minor} is not supported")
    return VULKAN_VERSIONS[minor]


def requirements(declared: Declarations) -> list[Requirement]:
    sources = (_capabilities, _extensions, _stage, _layouts, _modes, _instructions)
    return [each for source in sources for each in source(declared)]


def _feature(cause: Instruction, purpose: str, extension: str, feature: str) -> Requirement:
    core = vulkan.PROMOTED.get(extension, ()) if extension else (1, 0)
    return Requirement(cause, purpose, (Way(extension, core, feature),))


def _capabilities(declared: Declarations) -> Iterator[Requirement]:
    for name, cause in declared.capabilities.items():
        entry, purpose = grammar.by_name("Capability", name), f"capability `{name}`"
        ways = [Way(*way) for alias in entry.names for way in vulkan.CAPABILITIES.get(alias, ())]
        # Where several SPIR-V extensions have the capability, the one that the module declares decides.
        declaring = [each for each in entry.extensions if each in declared.extensions]
        extensions = [way[0] for each in declaring for way in vulkan.EXTENSIONS.get(each, ())]
        if len(entry.extensions) > 1:
            ways = [way for extension in extensions for way in ways if way.extension == extension] or ways
        if name not in DECIDED_BY_USE:
            yield Requirement(cause, purpose, tuple(ways), vulkan.SUBGROUP_OPERATIONS.get(name, ""))


def _extensions(declared: Declarations) -> Iterator[Requirement]:
    for name, cause in declared.extensions.items():
        feature = EXTENSION_FEATURES.get(name, "")
        ways = tuple(Way(extension, core, feature) for extension, core, _ in vulkan.EXTENSIONS.get(name, ()))
        yield Requirement(cause, f"`{name}`", ways)


def _stage(declared: Declarations) -> Iterator[Requirement]:
    stage = declared.stage
    if stage in STAGE_FEATURES:
        yield _feature(declared.entry_point, "this stage", *STAGE_FEATURES[stage])
    if stage not in STORE_FEATURES:
        return
    for variable in declared.variables.values():
        type = variable.type.innermost
        is_storage = variable.storage == "StorageBuffer" or type.is_storage_image
        is_readonly = declared.has(variable.id, "NonWritable") or (type.fields and all(f.readonly for f in type.fields))
        if is_storage and not is_readonly and variable.id in declared.used_variables:
            cause = declared.module.definitions[variable.id]
            yield _feature(cause, "a buffer or image that is not `readonly` in this stage", "", STORE_FEATURES[stage])


def _layouts(declared: Declarations) -> Iterator[Requirement]:
    """SPIR-V does not say which layout a block follows: its offsets and strides do."""
    holders = [(each.id, each.storage, each.type.innermost) for each in declared.variables.values()]
    holders += [(t.id, t.storage, t.inner) for t in declared.types.values() if t.is_reference]
    for id, storage, block in holders:
        if storage not in BLOCK_STORAGE or not (
            declared.has(block.id, "Block") or declared.has(block.id, "BufferBlock")
        ):
            continue
        cause, name = declared.module.definitions[id], f"block `{block.name}`" if block.name else "a block"
        if not obeys_standard_layout(block):
            extension, feature = "VK_EXT_scalar_block_layout", "scalarBlockLayout"
            if storage == "Workgroup":
                extension = "VK_KHR_workgroup_memory_explicit_layout"
                feature = "workgroupMemoryExplicitLayoutScalarBlockLayout"
            yield _feature(cause, f"the scalar layout of {name}", extension, feature)
        elif storage == "Uniform" and not obeys_standard_layout(block, extended=True):
            purpose = f"the std430 layout of {name}"
            yield _feature(cause, purpose, "VK_KHR_uniform_buffer_standard_layout", "uniformBufferStandardLayout")


def _modes(declared: Declarations) -> Iterator[Requirement]:
    if cause := declared.modes.get("LocalSizeId"):
        yield _feature(cause, "the `LocalSizeId` execution mode", "VK_KHR_maintenance4", "maintenance4")
    for cause in declared.module.having(op.ExecutionMode):
        if (mode := cause.operands[1].name) in FLOAT_MODES:
            yield Requirement(cause, f"the `{mode}` execution mode", property=f"shader{mode}Float{cause.values[2]}")


def _instructions(declared: Declarations) -> Iterator[Requirement]:
    for each in declared.module.having(*DEMANDING):
        opcode = each.opcode
        if each.name.startswith("Atomic"):
            yield from _atomic(declared, each)
        elif each.name.startswith("GroupNonUniform"):
            values = [operand.value for operand in each.operands if operand.kind == "IdRef"]
            if any(declared.type_of(value).width != 32 for value in values[:1]):
                purpose = "subgroup operations on 8-, 16- and 64-bit types"
                yield _feature(each, purpose, "VK_KHR_shader_subgroup_extended_types", "shaderSubgroupExtendedTypes")
            if opcode == op.GroupNonUniformRotateKHR and each.operands[3:]:
                extension, feature = "VK_KHR_shader_subgroup_rotate", "shaderSubgroupRotateClustered"
                yield _feature(each, "a clustered rotation", extension, feature)
        elif opcode == op.TypeCooperativeMatrixKHR and matrix_type(declared.types[each.result]).scope == "workgroup":
            yield _feature(each, "matrices at workgroup scope", MATRIX2, "cooperativeMatrixWorkgroupScope")
        elif opcode == op.Variable and each.operands[1:] and each.operands[0].name == "Workgroup":
            extension, feature = "VK_KHR_zero_initialize_workgroup_memory", "shaderZeroInitializeWorkgroupMemory"
            yield _feature(each, "initialized shared memory", extension, feature)
        elif each.name.startswith("Image") and "Gather" not in each.name and _has_varying_offset(each):
            yield _feature(each, "a texel offset that is not constant", "VK_KHR_maintenance8", "maintenance8")
        elif opcode == op.ReadClockKHR:
            scope = "Subgroup" if declared.integer(each.values[0]) == SUBGROUP_SCOPE else "Device"
            yield _feature(each, "reading the clock", "VK_KHR_shader_clock", f"shader{scope}Clock")
        elif opcode == op.FmaKHR:
            feature = f"shaderFmaFloat{declared.types[each.type].width}"
            yield _feature(each, "fused multiply-add", "VK_KHR_shader_fma", feature)
        elif opcode == op.CooperativeVectorReduceSumAccumulateNV:
            yield from _accumulation(each, declared.type_of(each.values[2]).scalar)
        elif opcode == op.CooperativeVectorOuterProductAccumulateNV:
            yield from _accumulation(each, interpretation(declared, each.values[5]))


def _has_varying_offset(instruction: Instruction) -> bool:
    masks = [operand for operand in instruction.operands if operand.kind == "ImageOperands"]
    return any(bit.name == "Offset" for mask in masks for bit in mask.bits)


def _accumulation(cause: Instruction, scalar: str) -> Iterator[Requirement]:
    if scalar in ("f16", "f32"):
        name = f"cooperativeVectorTrainingFloat{scalar[1:]}Accumulation"
        yield Requirement(cause, f"accumulating in {scalar}", property=name)


def _atomic(declared: Declarations, cause: Instruction) -> Iterator[Requirement]:
    pointer = declared.type_of(cause.values[0])
    place, type = ATOMIC_PLACES.get(pointer.storage, "Buffer"), pointer.element
    if type is None:  # an untyped pointer
        type = declared.types[cause.type] if cause.type else declared.type_of(cause.values[-1])
    purpose = f"this atomic operation on `{type}`"
    if type.kind == "int" and type.width == 64:
        extension = "VK_EXT_shader_image_atomic_int64" if place == "Image" else "VK_KHR_shader_atomic_int64"
        yield _feature(cause, purpose, extension, f"shader{place}Int64Atomics")
    elif type.kind == "float":
        operation = FLOAT_ATOMICS.get(cause.opcode, "Atomics")
        extension = "VK_EXT_shader_atomic_float" + ("2" if type.width == 16 or operation == "AtomicMinMax" else "")
        yield _feature(cause, purpose, extension, f"shader{place}Float{type.width}{operation}")
