"""Variables, pointers, loads and stores."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.limits import MAX_EXPANDED_ELEMENTS
from glslcoop.base.source import Span
from glslcoop.base.versions import SPIRV_1_4
from glslcoop.emitter import constants, expressions, interfaces, statements, types
from glslcoop.emitter.module import Module
from glslcoop.emitter.words import TooLargeError
from glslcoop.ir import layout, tree
from glslcoop.ir.stages import RAY_STAGES
from glslcoop.ir.tree import (
    Constant,
    Dereference,
    Element,
    Evaluate,
    Expr,
    Load,
    Loop,
    Null,
    Operation,
    Place,
    Spill,
    Static,
    Stmt,
    Store,
    Variable,
    is_declared,
    root,
)
from glslcoop.ir.types import (
    BOOL,
    HAS_BLOCK,
    HAS_BOOL,
    HAS_HALF,
    HAS_INT8,
    HAS_INT16,
    HAS_OPAQUE,
    HAS_REFERENCE,
    UINT,
    Array,
    Opaque,
    Reference,
    Struct,
    Type,
    innermost,
)
from glslcoop.spec import op

# The memory operands.
_VOLATILE: Final = 1
_ALIGNED: Final = 2
_NONTEMPORAL: Final = 4
_MAKE_AVAILABLE: Final = 8
_MAKE_VISIBLE: Final = 0x10
_NON_PRIVATE: Final = 0x20
_LAID_OUT: Final = (tree.UNIFORM, tree.BUFFER, tree.PUSH, tree.WORKGROUP_MEMORY, tree.SHADER_RECORD)
_MAY_BE_NON_PRIVATE: Final = [tree.BUFFER, tree.PHYSICAL, tree.WORKGROUP_MEMORY, tree.UNIFORM]
_SEEN_BY_OTHERS: Final = [*_MAY_BE_NON_PRIVATE, tree.TASK_PAYLOAD, tree.INPUT]
_PASSED: Final = (tree.INPUT, tree.OUTPUT)
_SIXTEEN_BITS: Final = HAS_HALF | HAS_INT16
_DESCRIPTOR_KINDS: Final = {
    "image": "StorageImage",
    "subpass": "InputAttachment",
    "tensor": "StorageTensor",
    **dict.fromkeys(["sampler", "texture", "combined"], "SampledImage"),
}
# The widest first.
_COHERENCE: Final = [
    (tree.DEVICE_COHERENT, tree.DEVICE),
    (tree.QUEUE_COHERENT, tree.QUEUE_FAMILY),
    (tree.SHADER_CALL_COHERENT, tree.SHADER_CALL),
    (tree.WORKGROUP_COHERENT, tree.WORKGROUP),
    (tree.SUBGROUP_COHERENT, tree.SUBGROUP),
]


def scope_id(m: Module, scope: int) -> int:
    stage = m.program.stage
    if scope == tree.WORKGROUP and not stage.has_workgroups and stage.suffix != "tesc":
        scope = 0  # where a stage lacks a scope, a wider one serves
    elif scope == tree.SHADER_CALL and not stage.is_among(RAY_STAGES):
        scope = 0
    if m.vulkan_memory_model and scope == tree.DEVICE:
        m.require("VulkanMemoryModelDeviceScope")
    return constants.uint_id(m, scope or (tree.QUEUE_FAMILY if m.vulkan_memory_model else tree.DEVICE))


def coherence_id(m: Module, access: int) -> int:
    return scope_id(m, [scope for bit, scope in _COHERENCE if access & bit][0])


def image_format(m: Module, place: Place) -> int:
    variable = root(place)
    if isinstance(variable, Variable) and variable in m.variant.forms:
        return m.variant.forms[variable][0]
    return max(tree.image_format(place), 0)


def pointee_id(m: Module, place: Place) -> int:
    if place.type.contents & HAS_OPAQUE:
        return types.opaque_id(m, place.type, image_format(m, place))
    if place.type.contents & _SIXTEEN_BITS and place.storage in _PASSED:
        # As in a block, such a number needs no arithmetic to be loaded, stored and converted.
        covered = place.type.contents & _SIXTEEN_BITS & ~m.narrow_computed
        result = types.type_id(m, place.type, place.layout)
        m.narrow_computed &= ~covered
        return result
    return types.type_id(m, place.type, place.layout)


def memory_operands(m: Module, place: Place, writes: bool) -> list[int]:
    words = [0]
    access = place.access if place.storage in _SEEN_BY_OTHERS else 0
    if access & tree.VOLATILE:
        words[0] |= _VOLATILE
    if access & tree.NONTEMPORAL:
        words[0] |= _NONTEMPORAL
    if place.storage == tree.PHYSICAL:
        words[0] |= _ALIGNED
        words.append(max(place.alignment, layout.widest_scalar(place.type)))
    if m.vulkan_memory_model and access & (tree.COHERENT | tree.NONPRIVATE) and place.storage in _MAY_BE_NON_PRIVATE:
        words[0] |= _NON_PRIVATE
        if access & tree.COHERENT:
            words[0] |= _MAKE_AVAILABLE if writes else _MAKE_VISIBLE
            words.append(coherence_id(m, access))
    return words


def _is_plain(m: Module, place: Place) -> bool:
    """Whether an access needs no memory operands."""
    stated = tree.VOLATILE | tree.COHERENT | tree.NONPRIVATE if m.vulkan_memory_model else tree.VOLATILE
    return place.storage != tree.PHYSICAL and not place.access & (stated | tree.NONTEMPORAL)


def pointer(m: Module, place: Place) -> int:
    if m.program.has_heaps and isinstance(place, Element):
        from glslcoop.emitter import heaps

        heaps.resolve(m, place)
    result = m.ids.get(place, 0)
    if result:
        return result
    if isinstance(place, Element):
        words = _access_chain(m, place)
        result = m.emit(op.AccessChain, types.pointer_id(m, _storage(place), pointee_id(m, place)), words)
        if place.access & tree.NONUNIFORM and place.storage != tree.LOCAL and place.storage != tree.PRIVATE:
            _mark_descriptor(m, place, result)
        if place.storage == tree.INPUT or place.storage == tree.OUTPUT:
            interfaces.use_part(m, place)
    elif isinstance(place, Variable):
        if place.storage == tree.LOCAL:
            result = local(m, place.type, place.name, place.access)
            decorate_variable(m, result, place)
        else:
            result = m.global_ids[place] = m.global_ids.get(place, 0) or _global(m, place)
    elif isinstance(place, Dereference):
        result = expressions.value(m, place.reference)
    else:
        assert isinstance(place, Spill)
        result = _spill(m, place.value)
    m.ids[place] = result
    return result


def _storage(place: Place) -> int:
    variable = root(place) if place.storage == tree.PRIVATE or place.storage == tree.HANDLE else None
    raw = variable.interface.raw_storage if isinstance(variable, Variable) and variable.interface else None
    return place.storage if raw is None else raw.number


def _access_chain(m: Module, place: Element) -> list[int]:
    base = place.base
    words = _access_chain(m, base) if isinstance(base, Element) and base not in m.ids else [pointer(m, base)]
    words.append(index_id(m, place.index))
    m.narrow_computed |= place.index.type.contents
    if (
        base.type.contents & (HAS_BLOCK | HAS_OPAQUE)
        and isinstance(base.type, Array)
        and not isinstance(place.index, Static)
    ):
        _require_indexing(m, base, "ArrayDynamicIndexing")
    return words


def index_id(m: Module, index: Expr) -> int:
    """A variable may turn out to name a negative constant, which SPIR-V refuses even where it is never reached."""
    result = expressions.value(m, index)
    if m.negatives and result in m.negatives:
        return m.emit1(op.CopyObject, types.type_id(m, index.type), result)
    return result


def _require_indexing(m: Module, place: Place, ending: str) -> bool:
    """Asks for the capability to index an array of descriptors in some way. False if `place` is in no such array."""
    type = innermost(root(place).type)
    if isinstance(type, Opaque) and type.dim == "Buffer":
        kind = "StorageTexelBuffer" if type.role == "image" else "UniformTexelBuffer"
    elif isinstance(type, Opaque):
        kind = _DESCRIPTOR_KINDS.get(type.role, "")
    elif place.storage == tree.UNIFORM or place.storage == tree.BUFFER:
        kind = "UniformBuffer" if place.storage == tree.UNIFORM else "StorageBuffer"
    else:
        return False
    if kind:
        m.require(kind + ending + ("ARM" if kind == "StorageTensor" else ""))
    return True


def _mark_descriptor(m: Module, place: Place, address: int) -> None:
    if _require_indexing(m, place, "ArrayNonUniformIndexing"):
        mark_nonuniform(m, address)


def decorate_variable(m: Module, target: int, variable: Variable) -> None:
    """What any variable or parameter may have."""
    if variable.access & tree.RELAXED:
        m.decorate(target, "RelaxedPrecision")
    if variable.interface is not None:
        for raw in variable.interface.raw_decorations:
            constants.decorate_raw(m, target, raw)


def mark_nonuniform(m: Module, value: int) -> None:
    m.require("ShaderNonUniform")
    m.nonuniform.add(value)
    m.decorate(value, "NonUniform")


def local(m: Module, type: Type, name: str, access: int = 0, initializer: int = 0) -> int:
    words = [types.pointer_id(m, tree.LOCAL, types.type_id(m, type)), m.new_id(), tree.LOCAL]
    m.locals.write(op.Variable, [*words, initializer] if initializer else words)
    if name:
        m.name(words[1], name)
    decorate_aliasing(m, words[1], type, access, "Pointer")
    return words[1]


def decorate_aliasing(m: Module, target: int, type: Type, access: int, suffix: str) -> None:
    """With the `suffix` "Pointer", `target` points to the references. Without, it must be one."""
    if type.contents & HAS_REFERENCE and isinstance(innermost(type) if suffix else type, Reference):
        m.decorate(target, ("Restrict" if access & tree.RESTRICT else "Aliased") + suffix)


def _spill(m: Module, value: Expr) -> int:
    result = expressions.value(m, value)
    if not is_declared(value):
        variable = local(m, value.type, "")
        m.code.write(op.Store, [variable, result])
        return variable
    if result not in m.tables:
        m.tables[result] = local(m, value.type, "", 0, result)
        if m.version >= SPIRV_1_4:
            m.decorate(m.tables[result], "NonWritable")
    return m.tables[result]


def _declare_global(m: Module, variable: Variable, words: list[int]) -> None:
    m.line(m.globals, variable.span)
    m.globals.write(op.Variable, words)
    if m.version >= SPIRV_1_4 or words[2] in _PASSED:
        m.interface.append(words[1])


def declare_shared(m: Module) -> None:
    """In the order in which the source first uses them, which is glslang's.

    Drivers place them by it, and real shaders overrun one array into its neighbour. With another order, ggml's flash
    attention on 8-bit keys leaves shared memory, and NVIDIA's GPUs fault.
    """
    uses = m.program.shared_uses
    for variable in [variable for function, variable in uses if function in m.function_ids] + list(m.shared):
        if variable in m.shared:
            _declare_global(m, variable, m.shared.pop(variable))


def _global(m: Module, variable: Variable) -> int:
    interface, type, storage = variable.interface, variable.type, _storage(variable)
    assert interface is not None
    words = [types.pointer_id(m, storage, pointee_id(m, variable)), m.new_id(), types.storage_class(m, storage)]
    if storage in _PASSED:
        m.narrow_computed |= type.contents & HAS_INT8  # no storage capability covers the bytes of a `taskNV` block
    result = words[1]
    initializer = variable.initializer
    if initializer is not None and (is_declared(initializer) or isinstance(initializer, Null)):
        words.append(expressions.value(m, initializer))
    if variable.storage == tree.WORKGROUP_MEMORY:
        m.shared[variable] = words
    else:
        _declare_global(m, variable, words)
    m.name(result, variable.name)
    interfaces.describe(m, variable, result)
    if interface.binding >= 0:
        m.decorate(result, "DescriptorSet", [interface.set])
        m.decorate(result, "Binding", [interface.binding])
    inner = innermost(type)
    if storage == tree.BUFFER or (isinstance(inner, Opaque) and inner.role in ("image", "tensor")):
        types.decorate_access(m, result, variable.access)
    if type.contents & HAS_BLOCK and storage not in _LAID_OUT:
        m.decorate(types.type_id(m, inner), "Block")
    elif type.contents & HAS_BLOCK:
        types.declare_block(m, inner, tree.PHYSICAL if storage == tree.SHADER_RECORD else storage)
        if storage == tree.SHADER_RECORD:
            m.narrow_computed |= type.contents  # no storage capability covers it
        if storage == tree.WORKGROUP_MEMORY and m.program.shared_blocks > 1:
            m.decorate(result, "Aliased")
    decorate_aliasing(m, result, type, variable.access, "Pointer")
    decorate_variable(m, result, variable)
    if interface.raw_storage is not None:
        m.require_raw(interface.raw_storage)
    return result


def load(m: Module, place: Place, span: Span) -> int:
    base = root(place) if place.storage == tree.LOCAL else None
    if isinstance(base, Variable) and not base.in_memory:
        return _extract(m, place)
    address = pointer(m, place)
    type = place.type
    if place.layout and _needs_copy(m, type):
        copy = Variable("", type, tree.LOCAL, 0, span)
        statements.sequence(m, _copy(m, place, copy, span))
        return load(m, copy, span)
    if _is_plain(m, place):
        result = m.emit1(op.Load, pointee_id(m, place), address)
    else:
        result = m.emit(op.Load, pointee_id(m, place), [address] + memory_operands(m, place, False))
    if m.relaxes and place.access & tree.RELAXED:
        m.decorate(result, "RelaxedPrecision")
    if place.layout == 0:
        _note_whole(m, type)
        if m.nonuniform and address in m.nonuniform:
            mark_nonuniform(m, result)
        return result
    if type.component is BOOL:
        zero = expressions.value(m, m.build.filled(m.build.reshaped(type, UINT), 0))
        return m.emit2(op.INotEqual, types.type_id(m, type), result, zero)
    return m.emit1(op.CopyLogical, types.type_id(m, type), result) if isinstance(type, (Array, Struct)) else result


def _note_whole(m: Module, type: Type) -> None:
    """The storage capabilities cover no load or store of an array or a struct."""
    if type.lanes == 0 and isinstance(type, (Array, Struct)):
        m.narrow_computed |= type.contents


def _extract(m: Module, place: Place) -> int:
    """A part of a variable that is only a name for a value."""
    if isinstance(place, Variable):
        return m.ids.get(place, 0) or expressions.value(m, m.deferred.get(place) or place.initializer or place)
    assert isinstance(place, Element)
    whole, index = _extract(m, place.base), place.index
    if isinstance(index, Constant):
        return m.emit2(op.CompositeExtract, types.type_id(m, place.type), whole, index.integer)
    return m.emit2(op.VectorExtractDynamic, types.type_id(m, place.type), whole, expressions.value(m, index))


def store(m: Module, place: Place, address: int, value: int) -> None:
    type = place.type
    if place.layout:
        if type.component is BOOL:
            choices = [expressions.value(m, m.build.filled(m.build.reshaped(type, UINT), n)) for n in (1, 0)]
            value = m.emit(op.Select, pointee_id(m, place), [value, *choices])
        elif _needs_copy(m, type):
            span = m.reporter.current or m.program.main.span
            copy = Variable("", type, tree.LOCAL, 0, span)
            store(m, copy, pointer(m, copy), value)
            return statements.sequence(m, _copy(m, copy, place, span))
        elif isinstance(type, (Array, Struct)):
            value = m.emit1(op.CopyLogical, pointee_id(m, place), value)
    if _is_plain(m, place):
        m.code.begin(op.Store, 2)
        m.code.add(address)
        m.code.add(value)
    else:
        m.code.write(op.Store, [address, value] + memory_operands(m, place, True))
    return None


def copy_narrow(m: Module, source: Place, target: Place, span: Span) -> None:
    """One vector at a time, which needs no arithmetic on the narrow numbers."""
    address = pointer(m, target)
    if isinstance(source.type, (Array, Struct)) and source.storage != tree.LOCAL:
        pointer(m, source)
        statements.sequence(m, _copy(m, source, target, span))
    else:
        store(m, target, address, load(m, source, span))


def _needs_copy(m: Module, type: Type) -> bool:
    """Whether no one instruction converts between `type` in a block and `type` as a value."""
    return isinstance(type, (Array, Struct)) and (m.version < SPIRV_1_4 or type.contents & HAS_BOOL != 0)


def _copy(m: Module, source: Place, target: Place, span: Span) -> list[Stmt]:
    build, type = m.build, source.type
    m.copied_members += 1
    if m.copied_members > MAX_EXPANDED_ELEMENTS:
        raise TooLargeError(f"there are more than {MAX_EXPANDED_ELEMENTS} members to copy one by one between layouts")
    if isinstance(type, Struct):
        pairs = [(build.member(source, type, i), build.member(target, type, i)) for i in range(type.count)]
        return [statement for old, new in pairs for statement in _copy(m, old, new, span)]
    if not isinstance(type, Array):
        return [Evaluate(span, Store(target, Load(source, span)))]
    counter = Variable("", UINT, tree.LOCAL, 0, span)
    index = Load(counter, span)
    size = build.convert(type.size or build.literal_size(type.count), UINT)
    loop = Loop(span, True, [0])
    loop.condition = Operation(BOOL, op.ULessThan, [index, size])
    loop.body = _copy(m, build.element(source, index), build.element(target, index), span)
    loop.step = Store(counter, Operation(UINT, op.IAdd, [index, build.literal_size(1)]))
    return [Evaluate(span, Store(counter, build.literal_size(0))), loop]
