"""The instructions of built-in functions: what they require, and the operands that depend on the whole module."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.versions import SPIRV_1_6
from glslcoop.emitter import constants, expressions, places, types
from glslcoop.emitter.module import Module
from glslcoop.emitter.words import string_words
from glslcoop.ir import tree
from glslcoop.ir.folding import real
from glslcoop.ir.handles import handles_in
from glslcoop.ir.stages import TESS_CONTROL
from glslcoop.ir.tree import Expr, ImageOperands, Intrinsic, MemoryOperands, Text, TypeOperand, is_in_heap, root
from glslcoop.ir.types import FLOAT, VOID, Opaque, Struct, TexelPointer
from glslcoop.spec import grammar, images, op
from glslcoop.spec.layout import SCALAR

_EXPLICIT_LOD: Final = {
    op.ImageSampleImplicitLod: op.ImageSampleExplicitLod,
    op.ImageSampleDrefImplicitLod: op.ImageSampleDrefExplicitLod,
    op.ImageSampleProjImplicitLod: op.ImageSampleProjExplicitLod,
    op.ImageSampleProjDrefImplicitLod: op.ImageSampleProjDrefExplicitLod,
    op.ImageSparseSampleImplicitLod: op.ImageSparseSampleExplicitLod,
    op.ImageSparseSampleDrefImplicitLod: op.ImageSparseSampleDrefExplicitLod,
}
_DERIVATIVES: Final = frozenset(range(op.DPdx, op.FwidthCoarse + 1))
_IMAGE_PROCESSING: Final = frozenset(range(op.ImageSampleWeightedQCOM, op.ImageBlockMatchGatherSADQCOM + 1))
_INTERLOCKS: Final = (op.BeginInvocationInterlockEXT, op.EndInvocationInterlockEXT)


def intrinsic(m: Module, node: Intrinsic) -> int:
    opcode = node.opcode
    at_base_level = opcode in _EXPLICIT_LOD and node.raw is None and not m.program.has_derivatives()
    words = [m.instruction_set(node.instruction_set)] if node.instruction_set else []
    for operand in _operands(m, node):
        if isinstance(operand, MemoryOperands):
            words += places.memory_operands(m, operand.place, operand.writes)
        elif isinstance(operand, ImageOperands):
            words += _image_operands(m, operand, at_base_level)
        else:
            words.append(expressions.value(m, operand))
            m.narrow_computed |= operand.type.contents
    if opcode in _DERIVATIVES and node.raw is None and not m.program.has_derivatives():
        return expressions.value(m, tree.Null(node.type))
    if node.raw is not None:
        m.require_raw(node.raw)
    elif opcode in _INTERLOCKS:
        _require_interlock(m)
    else:
        _require(m, node)
        if opcode == op.AbortKHR:
            words = _message(m, node, words)
        elif opcode in _IMAGE_PROCESSING:
            _mark_processed(m, node)
    m.line(m.code, node.span)
    if node.type is VOID and opcode != op.ExtInst:
        m.code.write(opcode, words)
        if node.effects.terminates:  # what follows in the source goes into a block that nothing reaches
            m.label(m.new_id())
        return 0
    type = types.type_id(m, node.type)
    image = node.operands[0] if opcode == op.ImageTexelPointer and m.program.has_heaps else None
    if isinstance(image, tree.Address):
        from glslcoop.emitter import heaps

        if is_in_heap(image.place):
            opcode, type = op.UntypedImageTexelPointerEXT, heaps.untyped_pointer(m, tree.TEXEL)
            words.insert(0, places.pointee_id(m, image.place))
    result = expressions.instruction(m, _EXPLICIT_LOD[opcode] if at_base_level else opcode, type, words)
    if m.relaxes:
        m.relax(node, result)
    if node.decoration:
        m.decorate(result, node.decoration)
    if isinstance(node.type, TexelPointer) and words[0] in m.nonuniform:
        places.mark_nonuniform(m, result)
    return result


def _operands(m: Module, node: Intrinsic) -> list[Expr]:
    if node.raw is not None:
        return node.operands
    if node.opcode == op.EmitMeshTasksEXT and m.program.task_payload is not None:
        return [*node.operands, tree.Address(m.program.task_payload)]
    if node.opcode == op.AbortKHR:
        return node.operands[2:]
    if node.opcode == op.ControlBarrier and m.program.stage is TESS_CONTROL and not m.vulkan_memory_model:
        scope = node.operands[1]
        if isinstance(scope, tree.Scope) and scope.scope == tree.WORKGROUP:
            # The older model orders a patch's outputs at any barrier, and has no semantics to say so.
            return [node.operands[0], tree.Scope(tree.INVOCATION), m.build.literal_size(0)]
    return node.operands


def _require(m: Module, node: Intrinsic) -> None:
    """The capabilities and extensions that the node names, and those of the grammar where it names none."""
    capabilities = [name for name in node.capabilities if not name.startswith("SPV_")]
    extensions = [name for name in node.capabilities if name.startswith("SPV_")]
    entry = grammar.by_value("Op", node.opcode)
    if entry is not None:
        if not any(name in capabilities for name in entry.capabilities):
            capabilities += entry.capabilities[-1:]
        if not extensions and not 0 < entry.version <= m.version:
            extensions = entry.extensions[-1:]
    m.extensions.update(dict.fromkeys(extensions))
    for name in capabilities:
        capability = grammar.by_name("Capability", name)
        if any(extension in extensions for extension in capability.extensions):
            m.capabilities[capability.value] = None  # several extensions may have it, and one is enough
        else:
            m.require(name)


def _require_interlock(m: Module) -> None:
    """Without a `layout` for it, the interlock is `pixel_interlock_ordered`."""
    is_stated = any("Interlock" in mode for mode in m.program.modes)
    if not is_stated and not m.has_capability("FragmentShaderPixelInterlockEXT"):
        m.require("FragmentShaderPixelInterlockEXT")
        mode = grammar.by_name("ExecutionMode", "PixelInterlockOrderedEXT").value
        m.modes.write(op.ExecutionMode, [m.function_ids[m.program.main], mode])


def _image_operands(m: Module, node: ImageOperands, at_base_level: bool) -> list[int]:
    words = [node.mask, *[expressions.value(m, operand) for operand in node.values]]
    if at_base_level:
        words[:1] = [node.mask | images.LOD, constants.constant_id(m, real(FLOAT, 0.0))]
    if node.mask & (images.OFFSET | images.CONST_OFFSETS | images.OFFSETS):
        m.require("ImageGatherExtended")
    if node.mask & images.MIN_LOD:
        m.require("MinLod")
    image = node.image
    if image is not None and isinstance(image.type, Opaque):
        is_storage = image.type.role == "image"
        if is_storage and places.image_format(m, image) == 0:
            m.require("StorageImageWriteWithoutFormat" if node.writes else "StorageImageReadWithoutFormat")
        if m.vulkan_memory_model and image.access & (tree.COHERENT | tree.NONPRIVATE):
            words[0] |= images.NON_PRIVATE | (images.VOLATILE if image.access & tree.VOLATILE else 0)
            if image.access & tree.COHERENT and is_storage:
                words[0] |= images.MAKE_AVAILABLE if node.writes else images.MAKE_VISIBLE
                words.append(places.coherence_id(m, image.access))
        if image.access & tree.NONTEMPORAL and m.version >= SPIRV_1_6:
            words[0] |= images.NONTEMPORAL
    return words if words[0] else []


def _message(m: Module, node: Intrinsic, values: list[int]) -> list[int]:
    """The operands of an abort: the type that says how its message is laid out, and the message."""
    laid_out, format = node.operands[0], node.operands[1]
    assert isinstance(laid_out, TypeOperand) and isinstance(laid_out.operand, Struct) and isinstance(format, Text)
    struct = laid_out.operand
    m.require("ConstantDataKHR")
    text = m.intern(op.ConstantDataKHR, types.type_id(m, struct.members[0].type), string_words(format.text))
    message = m.emit(op.CompositeConstruct, types.type_id(m, struct), [text, *values])
    return [types.type_id(m, struct, SCALAR), message]


def _mark_processed(m: Module, node: Intrinsic) -> None:
    """The variables that serve Qualcomm's image processing as weights or as blocks need other descriptors."""
    if "weights" in node.arguments:
        _mark_once(m, handles_in(node.operands[2])[0], "WeightTextureQCOM")
    elif "target" in node.arguments:
        for position in (0, 2):
            handles = handles_in(node.operands[position])
            _mark_once(m, handles[0], "BlockMatchTextureQCOM")
            if node.opcode in (op.ImageBlockMatchWindowSADQCOM, op.ImageBlockMatchWindowSSDQCOM):
                _mark_once(m, handles[-1], "BlockMatchSamplerQCOM")


def _mark_once(m: Module, handle: tree.Place, decoration: str) -> None:
    """The validator looks at the pointer that is loaded, and a driver at the variable."""
    m.require_extension(grammar.by_name("Decoration", decoration))
    for pointer in (places.pointer(m, root(handle)), places.pointer(m, handle)):
        key: object = (decoration, pointer)
        if key not in m.interned:
            m.interned[key] = pointer
            m.decorate(pointer, decoration)
