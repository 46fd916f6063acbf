"""Type declarations. A GLSL type has one SPIR-V type for each layout that it is used with."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_3
from glslcoop.emitter import constants
from glslcoop.emitter.module import Module
from glslcoop.ir import layout, tree, types
from glslcoop.ir.stages import RAY_STAGES
from glslcoop.ir.types import (
    Array,
    FamilyType,
    Matrix,
    Opaque,
    RawType,
    Reference,
    Stateful,
    Struct,
    Tensor,
    TexelPointer,
    Type,
    innermost,
)
from glslcoop.spec import grammar, op

_ENCODINGS: Final = {
    types.BFLOAT16: "BFloat16KHR",
    types.E4M3: "Float8E4M3EXT",
    types.E5M2: "Float8E5M2EXT",
    types.E2M1: "Float4E2M1EXT",
    types.E2M3: "Float6E2M3EXT",
    types.E3M2: "Float6E3M2EXT",
    types.UE8M0: "Float8UnsignedE8M0EXT",
    types.MXINT8: "MXInt8EXT",
}
# How an image is used.
_SAMPLED: Final = 1
_STORAGE: Final = 2
# By shape: the capabilities for a sampled image, and for any other.
_IMAGE_CAPABILITIES: Final = {
    "1D": ("Sampled1D", "Image1D"),
    "1DArray": ("Sampled1D", "Image1D"),
    "Buffer": ("SampledBuffer", "ImageBuffer"),
    "CubeArray": ("SampledCubeArray", "ImageCubeArray"),
    "2DMS": ("", "StorageImageMultisample"),
    "2DMSArray": ("", "StorageImageMultisample ImageMSArray"),
    "SubpassData": ("", "InputAttachment"),
    "SubpassDataMS": ("", "InputAttachment"),
    "TileImageDataEXT": ("", "TileImageColorReadAccessEXT"),
}
# By storage class: the capabilities for 8-bit and for 16-bit contents.
_STORAGE_CAPABILITIES: Final = {
    tree.BUFFER: ("StorageBuffer8BitAccess", "StorageBuffer16BitAccess"),
    tree.PHYSICAL: ("StorageBuffer8BitAccess", "StorageBuffer16BitAccess"),
    tree.UNIFORM: ("UniformAndStorageBuffer8BitAccess", "UniformAndStorageBuffer16BitAccess"),
    tree.PUSH: ("StoragePushConstant8", "StoragePushConstant16"),
    tree.WORKGROUP_MEMORY: (
        "WorkgroupMemoryExplicitLayout8BitAccessKHR",
        "WorkgroupMemoryExplicitLayout16BitAccessKHR",
    ),
}
_ACCESS_DECORATIONS: Final = {
    tree.READONLY: "NonWritable",
    tree.WRITEONLY: "NonReadable",
    tree.RESTRICT: "Restrict",
    tree.VOLATILE: "Volatile",
    tree.COHERENT: "Coherent",
}


def type_id(m: Module, type: Type, rules: int = 0) -> int:
    """With `rules`, the type as it is in a block: a `bool` is a `uint`, and a narrow number needs no arithmetic."""
    if type.contents and rules == 0 and not type.contents & types.HAS_BLOCK:
        m.narrow_computed |= type.contents
    result = m.types[rules].get(type, 0)
    if result == 0:
        m.type_depth += 1
        result = m.types[rules][type] = _declare(m, type, rules)
        # Blocks may point to each other, so they are defined once no other type is half declared.
        while m.type_depth == 1 and m.pending_references:
            _define_reference(m, m.pending_references.pop())
        m.type_depth -= 1
    return result


def pointer_id(m: Module, storage: int, pointee: int) -> int:
    key = (storage << 24) | pointee
    result = m.pointers.get(key, 0)
    if result == 0:
        result = m.pointers[key] = m.intern(op.TypePointer, 0, [storage_class(m, storage), pointee])
    return result


def storage_class(m: Module, storage: int) -> int:
    return tree.UNIFORM if storage == tree.BUFFER and m.buffer_blocks else storage


def _declare(m: Module, type: Type, rules: int) -> int:
    if type.lanes > 1 or isinstance(type, Matrix):
        element = type_id(m, type.element, rules if type.lanes else 0)
        return m.intern(op.TypeVector if type.lanes else op.TypeMatrix, 0, [element, type.count])
    if type.lanes == 1:
        return _scalar(m, types.UINT if rules and type is types.BOOL else type)
    if isinstance(type, Array):
        return _array(m, type, type_id(m, type.element, rules), layout.stride(type, rules) if rules else 0)
    if isinstance(type, Struct):
        return _struct(m, type, rules)
    if isinstance(type, FamilyType):
        return _long_vector(m, type, rules) if type.family is types.LONG_VECTOR else _generic(m, type)
    if isinstance(type, Stateful):
        entry = grammar.by_name("Op", type.instruction)
        m.require(entry.capabilities[0])
        return m.intern(entry.value, 0, [])
    if isinstance(type, Reference):
        return type_id(m, type) if rules else _declare_reference(m, type)
    if isinstance(type, Opaque):
        return opaque_id(m, type, 0)
    if isinstance(type, TexelPointer):
        return pointer_id(m, tree.TEXEL, type_id(m, type.texel))
    if isinstance(type, RawType):
        return m.intern(type.raw.number, 0, constants.raw_operands(m, type.raw))
    assert type is types.VOID, type.name
    return m.intern(op.TypeVoid, 0, [])


def _scalar(m: Module, type: Type) -> int:
    m.narrow_declared |= type.contents
    if type is types.BOOL:
        return m.intern(op.TypeBool, 0, [])
    if type.bits == 64:
        m.require("Int64" if type.is_integer() else "Float64")
    if type.is_integer():
        return m.intern(op.TypeInt, 0, [type.bits, int(type.kind == types.SIGNED)])
    if type.kind == types.FLOATING:
        return m.intern(op.TypeFloat, 0, [type.bits])
    encoding = grammar.by_name("FPEncoding", _ENCODINGS[type])
    m.require(encoding.capabilities[0])
    return m.intern(op.TypeFloat, 0, [type.bits, encoding.value])


def _array(m: Module, type: Array, element: int, stride: int) -> int:
    operands = [element]
    if type.size is not None or type.count:
        operands.append(constants.constant_id(m, type.size or m.build.literal_size(type.count)))
    elif not stride:
        m.require("RuntimeDescriptorArray")
    key: object = (op.TypeArray, stride, type.element is types.CHARACTER, tuple(operands))
    if key not in m.interned:
        result = m.interned[key] = m.new_id()
        m.globals.write(op.TypeArray if len(operands) == 2 else op.TypeRuntimeArray, [result, *operands])
        if type.element is types.CHARACTER:
            m.decorate(result, "UTFEncodedKHR")
        if stride:
            m.decorate(result, "ArrayStride", [stride])
    return m.interned[key]


def _struct(m: Module, type: Struct, rules: int) -> int:
    members = [type_id(m, member.type, member.layout or rules) for member in type.members]
    result = m.new_id()
    m.globals.write(op.TypeStruct, [result, *members])
    m.name(result, type.name)
    for index, member in enumerate(type.members):
        m.member_name(result, index, member.name)
        if member.access & tree.RELAXED:
            m.decorate(result, "RelaxedPrecision", None, index)
        own = member.layout or rules
        if own:
            m.decorate(result, "Offset", [layout.placement(type, rules)[0][index]], index)
            inner = innermost(member.type)
            if isinstance(inner, Matrix):
                m.decorate(result, "RowMajor" if own & layout.ROW_MAJOR else "ColMajor", None, index)
                m.decorate(result, "MatrixStride", [layout.stride(inner, own)], index)
            decorate_access(m, result, member.access & ~tree.READONLY if type.is_written else member.access, index)
            for raw in member.raw_decorations:
                constants.decorate_raw(m, result, raw, index)
    return result


def decorate_access(m: Module, target: int, access: int, member: int = -1) -> None:
    if m.vulkan_memory_model:  # which puts these on each access instead
        access &= ~(tree.VOLATILE | tree.COHERENT)
    if m.program.reads_writeonly:
        access &= ~tree.WRITEONLY
    if access:
        for bits, decoration in _ACCESS_DECORATIONS.items():
            if access & bits:
                m.decorate(target, decoration, None, member)


def declare_block(m: Module, block: Type, storage: int) -> None:
    m.decorate(type_id(m, block), "BufferBlock" if storage_class(m, storage) != storage else "Block")
    for_8_bits, for_16_bits = _STORAGE_CAPABILITIES[storage]
    if block.contents & types.HAS_INT8:
        m.require(for_8_bits)
        m.narrow_stored |= types.HAS_INT8
    if block.contents & (types.HAS_INT16 | types.HAS_HALF):
        m.require(for_16_bits)
        m.narrow_stored |= types.HAS_INT16 | types.HAS_HALF
    if storage == tree.WORKGROUP_MEMORY:
        m.require("WorkgroupMemoryExplicitLayoutKHR")
    elif storage_class(m, storage) in (tree.BUFFER, tree.PHYSICAL) and m.version < SPIRV_1_3:
        m.extensions["SPV_KHR_storage_buffer_storage_class"] = None


def _declare_reference(m: Module, type: Reference) -> int:
    result = m.new_id()
    m.require("PhysicalStorageBufferAddresses")
    m.globals.write(op.TypeForwardPointer, [result, tree.PHYSICAL])
    m.pending_references.append(type)
    return result


def _define_reference(m: Module, type: Reference) -> None:
    assert type.block is not None
    declare_block(m, type.block, tree.PHYSICAL)
    m.globals.write(op.TypePointer, [type_id(m, type), tree.PHYSICAL, type_id(m, type.block)])


def _long_vector(m: Module, type: FamilyType, rules: int) -> int:
    m.require("LongVectorEXT")
    component, length = type_id(m, type.component, rules), type.arguments[0]
    if isinstance(length, tree.Constant):
        return m.intern(op.TypeVector, 0, [component, length.integer])
    return m.intern(op.TypeVectorIdEXT, 0, [component, constants.constant_id(m, length)])


def _generic(m: Module, type: FamilyType) -> int:
    family = type.family
    entry = grammar.by_name("Op", family.instruction)
    m.require(entry.capabilities[0])
    operands = [type_id(m, type.component)] if family.shape else []
    if family.shape == "matrix" and type.kind == types.STORED:
        m.require("BFloat16CooperativeMatrixKHR" if type.bits == 16 else "Float8CooperativeMatrixEXT")
    for slot, argument in zip(family.slots, type.arguments):  # noqa: B905
        if slot.is_flag() and isinstance(argument, tree.Constant):
            operands.append(
                m.intern(op.ConstantTrue if argument.integer else op.ConstantFalse, type_id(m, types.BOOL), [])
            )
        else:
            operands.append(constants.constant_id(m, argument))
    return m.intern(entry.value, 0, operands)


def opaque_id(m: Module, type: Type, format: int) -> int:
    """An image's format is part of its SPIR-V type. `type` may be an array."""
    if isinstance(type, Array):
        return _array(m, type, opaque_id(m, type.element, format), 0)
    assert isinstance(type, Opaque)
    if type.role == "sampler":
        return m.intern(op.TypeSampler, 0, [])
    if type.role == "structure":
        if not m.program.stage.is_among(RAY_STAGES):  # whose own capability has the type
            m.require("RayQueryKHR")
        return m.intern(op.TypeAccelerationStructureKHR, 0, [])
    if isinstance(type, Tensor):
        m.require("TensorsARM")
        return m.intern(op.TypeTensorARM, 0, [type_id(m, type.texel), constants.constant_id(m, type.rank)])
    is_sampled = type.role in ("texture", "combined")
    for_textures, for_images = _IMAGE_CAPABILITIES.get(type.shape, ("", ""))
    capabilities = (for_textures if is_sampled else for_images).split()
    described = grammar.by_value("ImageFormat", format)
    if described is not None:
        capabilities += described.capabilities
    if type.texel.bits == 64:
        capabilities.append("Int64ImageEXT")
    for capability in capabilities:
        m.require(capability)
    flags = [int(type.shadow), int(type.arrayed), int(type.multisampled), _SAMPLED if is_sampled else _STORAGE]
    dim = grammar.by_name("Dim", type.dim).value
    image = m.intern(op.TypeImage, 0, [type_id(m, type.texel), dim, *flags, format])
    return m.intern(op.TypeSampledImage, 0, [image]) if type.role == "combined" else image
