"""What an instruction does to shared, buffer or image memory."""

from __future__ import annotations

from dataclasses import dataclass

from glslcoop.runtime.executor.access import CHAINS, PER_INVOCATION, points_to_handle
from glslcoop.runtime.executor.arena import Region
from glslcoop.runtime.executor.forms import MatrixForm
from glslcoop.runtime.executor.images import instructions as images
from glslcoop.runtime.executor.naming import root_of
from glslcoop.runtime.executor.numerics import DType
from glslcoop.runtime.executor.program import Program
from glslcoop.runtime.executor.steps import values_of
from glslcoop.runtime.executor.vectors import component_type
from glslcoop.spec import op
from glslcoop.spirv.reader import Instruction
from glslcoop.spirv.types import ARRAYS

Operation = int | str  # an opcode, or the name of an extended instruction

# Scopes, from narrow to wide.
INVOCATION, SUBGROUP, WORKGROUP, DEVICE = range(4)
PRIVATE = -1  # in place of a scope, for an access that no barrier or flag concerns
ANY = -1  # in place of a variable that is not known
_NARROW_SCOPES = dict(zip(values_of("Scope", "Invocation Subgroup Workgroup"), range(3), strict=True))

BARRIERS = (op.ControlBarrier, op.ControlBarrierArriveEXT, op.ControlBarrierWaitEXT, op.MemoryBarrier)
MATRIX_LOADS = (op.CooperativeMatrixLoadKHR, op.CooperativeMatrixLoadNV, op.CooperativeMatrixLoadTensorNV)
MATRIX_STORES = (op.CooperativeMatrixStoreKHR, op.CooperativeMatrixStoreNV, op.CooperativeMatrixStoreTensorNV)
VECTOR_PRODUCTS = (op.CooperativeVectorMatrixMulNV, op.CooperativeVectorMatrixMulAddNV)
OUTER_PRODUCT, REDUCE_SUM = op.CooperativeVectorOuterProductAccumulateNV, op.CooperativeVectorReduceSumAccumulateNV
SAMPLINGS = (*images.SAMPLES, *images.GATHERS)
# For each instruction other than an atomic: its name in reports, and the positions of the values that it stores.
_ACCESSES: dict[int, tuple[str, tuple[int, ...]]] = {
    op.Load: ("load", ()),
    op.Store: ("store", (1,)),
    op.CopyMemory: ("copy", (1,)),
    **dict.fromkeys(MATRIX_LOADS, ("matrix load", ())),
    **dict.fromkeys(MATRIX_STORES, ("matrix store", (1,))),
    op.CooperativeVectorLoadNV: ("vector load", ()),
    op.CooperativeVectorStoreNV: ("vector store", (2,)),
    **dict.fromkeys(VECTOR_PRODUCTS, ("vector product", ())),
    OUTER_PRODUCT: ("outer product", (2, 3)),
    REDUCE_SUM: ("reduce-sum", (2,)),
    **dict.fromkeys(SAMPLINGS, ("texture lookup", ())),
    **dict.fromkeys(images.READS, ("image load", ())),
    op.ImageWrite: ("image store", (2,)),
}
# Those that `coherent` applies to.
_QUALIFIED = (
    op.Load,
    op.Store,
    *MATRIX_LOADS,
    *MATRIX_STORES,
    op.CooperativeVectorLoadNV,
    op.CooperativeVectorStoreNV,
    op.ImageRead,
    op.ImageWrite,
)
_POINTER_RESULTS = ("Modf", "Frexp")
_BUFFER_STORAGE = ("StorageBuffer", "Uniform", "PhysicalStorageBuffer", "Image")


def operation_of(program: Program, instruction: Instruction) -> Operation:
    if instruction.opcode == op.ExtInst:
        return program.declared.module.extended_name(instruction)
    return instruction.opcode


def scope_of(program: Program, constant: int) -> int:
    return _NARROW_SCOPES.get(program.integer(constant), DEVICE)


@dataclass(slots=True, eq=False)
class Site:
    instruction: Instruction
    noun: str
    pointer: int
    writes: bool
    stored: list[int]  # the ids of the values that go into memory
    dtype: DType  # of what is read or written
    atomic: int | None = None  # the scope within which it is atomic
    matrix: MatrixForm | None = None  # that a whole subgroup or workgroup loads or stores
    coherence: int = DEVICE  # the scope to which it is made available, or from which visible, without a fence

    @property
    def is_frozen(self) -> bool:
        """It reads memory that nothing may write during the whole dispatch."""
        return self.instruction.opcode in (*VECTOR_PRODUCTS, *SAMPLINGS, op.ImageFetch)

    @property
    def updates(self) -> bool:
        """What it writes depends on what was there."""
        return self.atomic is not None and self.writes and self.instruction.opcode != op.AtomicStore


def site_of(program: Program, instruction: Instruction) -> Site | None:
    """None for an instruction that follows no pointer."""
    opcode, values = instruction.opcode, instruction.values
    if instruction.name.startswith("Atomic"):
        stored = values[4:5] if opcode == op.AtomicCompareExchange else values[3:]
        dtype, scope = program.pointee(values[0]).dtype, scope_of(program, values[1])
        return Site(
            instruction, "atomic operation", values[0], opcode != op.AtomicLoad, stored, dtype, scope, None, scope
        )
    if operation_of(program, instruction) in _POINTER_RESULTS:
        return Site(instruction, "store", values[3], True, [], program.pointee(values[3]).dtype)
    if opcode not in _ACCESSES or (opcode == op.Load and points_to_handle(program, values[0])):
        return None
    noun, positions = _ACCESSES[opcode]
    stored = [values[position] for position in positions]
    form = program.pointee(values[0]) if opcode == op.CopyMemory else program.form_of([*stored, instruction.result][0])
    return Site(
        instruction,
        noun,
        pointer=values[2 if opcode in VECTOR_PRODUCTS else 0],
        writes=bool(stored),
        stored=stored,
        dtype=component_type(program, values[5]) if opcode == OUTER_PRODUCT else form.dtype,
        atomic=DEVICE if opcode in (OUTER_PRODUCT, REDUCE_SUM) else None,
        matrix=form if isinstance(form, MatrixForm) and opcode in MATRIX_LOADS + MATRIX_STORES else None,
        coherence=_coherence(program, instruction) if opcode in _QUALIFIED else DEVICE,
    )


def _coherence(program: Program, access: Instruction) -> int:
    """Shared memory is coherent by definition. The older memory model has no private accesses."""
    pointer = access.operands[0].value
    if storage_of(program, pointer) not in _BUFFER_STORAGE:
        return DEVICE
    if not has_memory_model(program):
        return DEVICE if _is_declared_coherent(program, pointer) else INVOCATION
    flags = {
        bit.name for mask in access.operands if mask.kind in ("MemoryAccess", "ImageOperands") for bit in mask.bits
    }
    if flags.isdisjoint(("NonPrivatePointer", "NonPrivateTexel")):
        return PRIVATE
    return next((scope_of(program, each.value) for each in access.operands if each.kind == "IdScope"), INVOCATION)


def has_memory_model(program: Program) -> bool:
    """Vulkan's, as against the older one of GLSL."""
    return "VulkanMemoryModel" in program.declared.capabilities


def _is_declared_coherent(program: Program, pointer: int) -> bool:
    """In doubt, as for a parameter that points into a block, it is."""
    if storage_of(program, pointer) == "Image":
        image = root_of(program, pointer)
        stated = program.declared.decorations.get(image.result, {})
        return image.opcode != op.Variable or "Coherent" in stated or "Volatile" in stated
    declared, root, path = program.declared, program.definitions[pointer], list[int]()
    while root.opcode in CHAINS or root.opcode == op.CopyObject:
        path[:0] = root.values[1:] if root.opcode in (op.AccessChain, op.InBoundsAccessChain) else root.values[2:]
        root = program.definitions[root.values[0]]
    block = declared.type_of(root.result).inner
    while block.kind in ARRAYS:
        block, path = block.inner, path[1:]
    if not (declared.has(block.id, "Block") or declared.has(block.id, "BufferBlock")):
        return True
    members = [program.integer(path[0])] if path else range(len(block.fields))
    targets: list[int | tuple[int, int]] = [root.result, *((block.id, member) for member in members)]
    return any(declared.has(each, decoration) for each in targets for decoration in ("Coherent", "Volatile"))


def storage_of(program: Program, pointer: int) -> str:
    """An image counts as a pointer to its texels."""
    return program.declared.type_of(pointer).storage or "Image"


def target_of(program: Program, site: Site) -> int:
    """The variable in which its pointer begins. All references count as 0, as in `Region.variable`."""
    if storage_of(program, site.pointer) == "PhysicalStorageBuffer":
        return 0
    root = root_of(program, site.pointer)
    return root.result if root.opcode == op.Variable else ANY


def is_read_only(program: Program, region: Region) -> bool:
    """As it is declared."""
    variable = program.declared.variables.get(region.variable)
    if variable is None or region.shared:
        return False
    if region.texels and not variable.type.innermost.is_storage_image:
        return True
    fields = variable.type.innermost.fields
    is_declared = program.declared.has(variable.id, "NonWritable") or (fields and all(each.readonly for each in fields))
    return variable.storage in ("PushConstant", "Uniform") or bool(is_declared)


def is_private(program: Program, site: Site) -> bool:
    if site.instruction.opcode == op.CopyMemory and storage_of(program, site.stored[0]) not in PER_INVOCATION:
        return False
    return storage_of(program, site.pointer) in PER_INVOCATION


def element_access(program: Program, instruction: Instruction) -> MatrixForm | None:
    """The cooperative matrix, if the instruction gets at one of the elements that an invocation holds of it."""
    opcode = instruction.opcode
    if opcode in CHAINS:
        base, *path = instruction.values
        type = program.declared.type_of(base).inner
    elif opcode in (op.CompositeExtract, op.CompositeInsert):
        composite, *path = instruction.values[1:] if opcode == op.CompositeInsert else instruction.values
        type = program.declared.type_of(composite)
    else:
        return None
    if not path or not any(part.kind.startswith("coopmat") for part in type.parts()):
        return None
    for index in path[:-1]:
        if type.fields:
            type = type.fields[program.integer(index) if opcode in CHAINS else index].type
        else:
            type = type.inner
    form = program.forms[type]
    return form if isinstance(form, MatrixForm) else None
