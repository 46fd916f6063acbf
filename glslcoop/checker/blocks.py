"""Uniform, buffer, push-constant and shared blocks, and buffer references."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.limits import MAX_BLOCK_BYTES, MAX_GLOBALS
from glslcoop.base.source import Span
from glslcoop.checker import portability, precision, qualifiers, type_names, variables
from glslcoop.checker.context import BAD, Context
from glslcoop.checker.qualifiers import Qualifiers
from glslcoop.ir import layout
from glslcoop.ir.stages import RAY_STAGES, WORKGROUP_STAGES
from glslcoop.ir.tree import (
    BUFFER,
    HIGHP,
    INPUT,
    OUTPUT,
    PUSH,
    READONLY,
    RELAXED,
    SHADER_RECORD,
    UNIFORM,
    WORKGROUP_COHERENT,
    WORKGROUP_MEMORY,
    Interface,
    Variable,
)
from glslcoop.ir.types import (
    ERROR,
    HAS_BFLOAT16,
    HAS_FAMILY,
    HAS_FLOAT4,
    HAS_FLOAT8,
    HAS_INT8,
    HAS_LONG_VECTOR,
    HAS_OPAQUE,
    HAS_RAW,
    HAS_REFERENCE,
    HAS_STATE,
    HAS_UNSIZED_ARRAY,
    Array,
    Matrix,
    Member,
    Reference,
    Struct,
    Type,
    innermost,
)
from glslcoop.spec.layout import STD430, round_up
from glslcoop.syntax import nodes

_KINDS: Final = {
    "uniform": (UNIFORM, qualifiers.UNIFORM_BLOCK),
    "buffer": (BUFFER, qualifiers.BUFFER_BLOCK),
    "shared": (WORKGROUP_MEMORY, qualifiers.SHARED_BLOCK),
    "push": (PUSH, qualifiers.PUSH_BLOCK),
    "record": (SHADER_RECORD, qualifiers.RECORD_BLOCK),
    # With `taskNV`, these are laid out like buffers.
    "in": (INPUT, qualifiers.INPUT | qualifiers.SHARED_BLOCK),
    "out": (OUTPUT, qualifiers.OUTPUT | qualifiers.SHARED_BLOCK),
}
_REFERENCE_ALIGNMENT: Final = 16  # unless it says otherwise
_INNER_SIZES: Final = "only the outermost size of an array may be left out"
_SINGLE: Final = {
    "push": "the push-constant block",
    "record": "the shader record",
    "in": "the `taskNV` block",
    "out": "the `taskNV` block",
}


def storage_advice(type: Type) -> str:
    return "keep an array of numbers there, and load from and store to it" if type.contents & HAS_FAMILY else ""


def count_global(c: Context, span: Span) -> None:
    c.declarations.globals += 1
    if c.declarations.globals > MAX_GLOBALS:
        raise c.reporter.fatal(span, "limit", f"SPIR-V allows at most {MAX_GLOBALS} global variables")


def bind(c: Context, variable: Variable, given: Qualifiers, span: Span) -> None:
    interface = variable.interface
    assert interface is not None
    if "descriptor_heap" in given.settings:
        from glslcoop.checker import heaps

        return heaps.view(c, variable, given, span)
    if "descriptor_stride" in given.settings:
        c.error(given.spans["descriptor_stride"], "layout-qualifier", "`descriptor_stride` needs `descriptor_heap` too")
    interface.set = given.settings.get("set", 0)
    interface.states_set = "set" in given.settings
    interface.binding = given.settings.get("binding", -1)
    if interface.binding < 0 and not c.options.auto_bind and not given.has_error:
        c.error(span, "missing-layout", f"`{span.first_text}` needs a binding", "add `layout(binding = N)`")
    if isinstance(variable.type.element, Array) and isinstance(variable.type, Array):
        c.error(span, "not-in-vulkan", "Vulkan has no arrays of arrays of descriptors")
    c.program.resources.append(variable)
    return None


def forward_reference(c: Context, name: nodes.Name, given: Qualifiers) -> None:
    given.check(c, qualifiers.BUFFER_BLOCK)
    if "buffer_reference_align" in given.settings:
        message = "an alignment on a forward declaration is ignored"
        c.reporter.warning(given.spans["buffer_reference_align"], "alignment", message).help("put it on the definition")
    _reference_type(c, name, False)


def _reference_type(c: Context, name: nodes.Name, defines: bool) -> Reference:
    """The type that a `buffer_reference` block, or its forward declaration, stands for."""
    symbol = c.scopes.names.get(name.text)
    if symbol is not None and isinstance(symbol.type, Reference) and (symbol.type.block is None or not defines):
        return symbol.type
    c.program.storage_buffer_class = True
    type = Reference(name.text)
    c.declare(name).type = type
    c.pending.references.append((type, name))
    return type


def interface_block(c: Context, node: nodes.InterfaceBlock) -> None:
    given = qualifiers.parse(c, node.qualifiers)
    name = node.name
    word = given.storage
    if word == "uniform" and "push_constant" in given.settings:
        word = "push"
    elif word == "buffer" and ("shaderrecordext" in given.settings or "shaderrecordnv" in given.settings):
        word = "record"
    elif word == "":
        c.error(name, "qualifier", "a block must be `uniform`, `buffer`, `shared`, `in` or `out`")
        word = "buffer"
        given.has_error = True
    elif word == "resourceheap" or word == "samplerheap":
        from glslcoop.checker import heaps

        return heaps.block(c, node, given)
    elif word not in ("uniform", "buffer", "shared") and not ("taskNV" in given.spans and word in _KINDS):
        from glslcoop.checker import interfaces

        return interfaces.block(c, node, given)
    storage, kind = _KINDS[word]
    given.check(c, kind)
    rules = given.layout(c.declarations.default_layouts.get(word, STD430))
    if word == "uniform" and rules & layout.RULE == STD430:
        c.enabled.require("GL_EXT_scalar_block_layout", given.spans.get("std430", name), "`std430` on a uniform block")
    if word == "shared":
        c.enabled.require("GL_EXT_shared_memory_block", name, "a shared block")
        c.require_stage(WORKGROUP_STAGES, name, "`shared`")
        c.program.shared_blocks += 1
    elif word == "record":
        c.enabled.require_one(["GL_EXT_ray_tracing", "GL_NV_ray_tracing"], name, "a shader record")
        c.require_stage(RAY_STAGES, name, "a shader record")
        given.access |= READONLY
    key = _SINGLE.get(word) or f"the {word} block `{node.name.text}`"
    if "buffer_type" not in given.settings:
        claim_name(c, f"{key} of bank {given.settings['bank']}" if given.settings.get("bank") else key, name)

    reference = _reference_type(c, node.name, True) if "buffer_reference" in given.settings else None
    if reference is None:
        c.check_name(node.name.text, node.name)
    block = laid_out(c, node, given, storage, rules)
    if block.contents & (HAS_INT8 | HAS_FLOAT8):
        c.program.storage_buffer_class = True
    if "buffer_type" in given.settings:
        from glslcoop.checker import heaps

        return heaps.buffer_type(c, node, given, block, storage)
    if reference is not None:
        define_reference(c, reference, block, given)
        for last in block.members[-1:]:  # glslang sizes a last matrix by the block's order, and not by its own
            is_matrix = isinstance(innermost(last.type), Matrix)
            if is_matrix and layout.size(last.type, last.layout) != layout.size(last.type, rules):
                c.declarations.sized_otherwise.add(reference)
    elif "buffer_reference_align" in given.settings:
        message = "`buffer_reference_align` needs `buffer_reference` too"
        c.error(given.spans["buffer_reference_align"], "layout-qualifier", message)
    if reference is None or node.instance is not None:
        _variable(c, node, block, storage, given)
    return None


def define_reference(c: Context, reference: Reference, block: Struct, given: Qualifiers) -> None:
    reference.block = Struct(block.name, block.members, True)
    reference.alignment = given.settings.get("buffer_reference_align", _REFERENCE_ALIGNMENT)
    largest = _largest_scalar(block)
    if reference.alignment < largest:
        message = f"`{block.name}` holds a scalar of {largest} bytes, so its address must be aligned to as many"
        c.reporter.warning(given.spans["buffer_reference_align"], "alignment", message)


def _largest_scalar(block: Struct) -> int:
    """In bytes. A reference counts as 8."""
    largest, pending = 1, [block]
    for struct in pending:  # it grows as it is walked
        for member in struct.members:
            inner = innermost(member.type)
            if not isinstance(inner, Struct):
                largest = max(largest, 8 if isinstance(inner, Reference) else inner.bits // 8)
            elif inner not in pending:
                pending.append(inner)
    return largest


def claim_name(c: Context, key: str, name: Span) -> None:
    before = c.declarations.block_names.setdefault(key, name)
    if before is not name:
        c.reporter.error(name, "redeclaration", f"{key} is already declared").note(before, "it is declared here")


def poison(c: Context, node: nodes.InterfaceBlock) -> None:
    """After an error in a block, so that the uses of its names add no more."""
    fields = [field for member in node.members for field in member.declarators]
    for declarator in fields if node.instance is None else [node.instance]:
        c.poison(declarator.first)


def laid_out(c: Context, node: nodes.InterfaceBlock, outer: Qualifiers, storage: int, rules: int) -> Struct:
    members: list[Member] = []
    starts: list[int] = []
    alignments: list[int] = []
    is_aligned = "align" in outer.settings
    is_reference = "buffer_reference" in outer.settings or "buffer_type" in outer.settings
    for declaration in node.members:
        given = qualifiers.parse(c, declaration.qualifiers)
        declared = type_names.declared_members(c, declaration)
        if given.spans and declared:
            is_aligned = is_aligned or "align" in given.settings
            kind = qualifiers.BUFFER_MEMBER if storage in (BUFFER, SHADER_RECORD) else qualifiers.MEMBER
            given.check(c, kind | variables.pointer_kind(declared[0].type))
            given.check_precision(c, declared[0].type)
        for member in declared:
            is_last = declaration is node.members[-1] and member is declared[-1]
            member.type = _storable(c, member, is_last and storage == BUFFER, not is_reference)
            own = precision.applied(c, given.access, member.type, member.declared)
            member.access = (outer.access & ~(RELAXED | HIGHP)) | own
            member.layout = given.layout(rules)
            member.raw_decorations = given.raw("spirv_decorate")
            natural = layout.alignment(member.type, member.layout)
            start = given.settings.get("offset", -1)
            if start > 0 and start % natural and member.type is not ERROR:
                message = f"the offset of `{member.name}` must be a multiple of {natural}"
                c.error(given.spans["offset"], "block-offset", message)
                start = -1
            if start >= 0:
                portability.check_offset(c, start, starts, given.spans["offset"])
            starts.append(start)
            alignments.append(max(natural, given.settings.get("align", outer.settings.get("align", 1))))
            members.append(member)
    block = checked_block(c, node, members)
    if is_aligned and not outer.has_packing() and storage in (UNIFORM, BUFFER):
        alignments = _ignore_align(c, members, starts, alignments)
    if any(isinstance(member.type, Array) and member.type.size is None and member.type.count for member in members):
        c.pending.placements.append((block, starts, alignments))  # the indices used later decide these sizes
    else:
        place(c, block, starts, alignments)
    return block


def _ignore_align(c: Context, members: list[Member], starts: list[int], alignments: list[int]) -> list[int]:
    """glslang obeys `align` only in a block whose packing is written out, and hosts have its offsets."""
    natural = [layout.alignment(member.type, member.layout) for member in members]
    end = 0
    for index, member in enumerate(members):
        start = end if starts[index] < 0 else starts[index]
        offset, aligned = round_up(start, natural[index]), round_up(start, alignments[index])
        if offset != aligned:
            message = (
                f"`align` is ignored here, as in glslc, so `{member.name}` is at offset {offset} and not {aligned}"
            )
            c.reporter.warning(member.span, "alignment", message).help("write `std140` or `std430` on the block")
            break
        end = offset + layout.size(member.type, member.layout)
    return natural


def place(c: Context, block: Struct, starts: list[int], alignments: list[int]) -> None:
    """Gives the members their offsets. One whose start is -1 follows the one before."""
    end = 0
    for index, member in enumerate(block.members):
        member.offset = round_up(end if starts[index] < 0 else starts[index], alignments[index])
        end = member.offset + layout.size(member.type, member.layout)
        step = layout.stride(member.type, member.layout) if isinstance(member.type, Array) else 0
        if max(end, step) > MAX_BLOCK_BYTES:
            message = f"`{member.name}` ends past 4 GiB, which SPIR-V's offsets cannot reach"
            raise c.reporter.fatal(member.span, "limit", message)
    block.placements.clear()
    _check_overlaps(c, block.members)


def _check_overlaps(c: Context, members: list[Member]) -> None:
    order = sorted([(member.offset, index) for index, member in enumerate(members)])
    for position in range(1, len(order)):
        before, after = members[order[position - 1][1]], members[order[position][1]]
        size = layout.size(before.type, before.layout)  # 0 for a run-time array, which has no end
        if (after.offset < before.offset + size or size == 0) and before.type is not ERROR:
            c.error(after.span, "block-offset", f"`{after.name}`, at offset {after.offset}, overlaps `{before.name}`")


def _storable(c: Context, member: Member, may_be_unsized: bool, may_grow: bool) -> Type:
    type = member.type
    if type.contents & (HAS_FAMILY | HAS_OPAQUE | HAS_FLOAT4 | HAS_RAW | HAS_STATE):
        message = f"`{type.name}` cannot be kept in a block"
        return c.error(member.span, "invalid-type", message, storage_advice(type)).type
    if type.element.contents & HAS_UNSIZED_ARRAY:
        return c.error(member.span, "array-size", _INNER_SIZES).type
    if type.contents & HAS_UNSIZED_ARRAY and not may_be_unsized:
        if c.program.es or not may_grow:
            message = "only the last member of a buffer block may be an array without a size"
            return c.error(member.span, "array-size", message).type
        return growing(c, type, UNIFORM, member.span)
    return type


def checked_block(c: Context, node: nodes.InterfaceBlock, members: list[Member]) -> Struct:
    return type_names.checked_struct(c, node.name, node.name.text, members, True)


def growing(c: Context, type: Type, storage: int, span: Span) -> Type:
    """A type of its own for an array without a size, whose length grows with the indices that are used."""
    if not isinstance(type, Array) or not type.contents & HAS_UNSIZED_ARRAY:
        return type
    element = type.element
    if storage == OUTPUT and c.stage.model == "MeshNV":  # the second index may be the view
        element = growing(c, element, INPUT, span)
    elif element.contents & HAS_UNSIZED_ARRAY:
        element = c.error(span, "array-size", _INNER_SIZES).type
    if element is ERROR:
        return ERROR
    own = c.build.array(element, type.size)
    own.count = max(own.count, 1)
    return own


def instance_type(c: Context, node: nodes.InterfaceBlock, block: Struct) -> Type:
    if node.instance is None or not node.instance.sizes:
        return block
    if None in node.instance.sizes[1:]:
        return c.error(node.instance, "array-size", _INNER_SIZES).type
    type = type_names.array_of(c, block, node.instance.sizes, node.instance)
    if isinstance(type, Array) and type.size is None:
        type.count = 1
    return type


def instance(c: Context, node: nodes.InterfaceBlock, block: Struct, storage: int, given: Qualifiers) -> Variable:
    """Declares the block's variable: under its name or, if it has none, under those of its members."""
    name = "" if node.instance is None else node.instance.first_text
    access = (given.access & ~RELAXED) | (WORKGROUP_COHERENT if storage == WORKGROUP_MEMORY else 0)
    variable = Variable(name, instance_type(c, node, block), storage, access, node.name)
    variable.interface = interface = Interface()
    interface.raw_decorations = given.raw("spirv_decorate")
    count_global(c, variable.span)
    if node.instance is not None:
        c.declare(node.instance).value = BAD if variable.type is ERROR else variable
        return variable
    for index in block.indices.values():
        symbol = c.declare(block.members[index].declared)
        symbol.value = variable
        symbol.member = index
    return variable


def _variable(c: Context, node: nodes.InterfaceBlock, block: Struct, storage: int, given: Qualifiers) -> None:
    variable = instance(c, node, block, storage, given)
    interface = variable.interface
    assert interface is not None
    if isinstance(variable.type, Array) and storage != UNIFORM and storage != BUFFER and node.instance is not None:
        c.error(node.instance, "invalid-type", "this kind of block cannot be an array")
    elif isinstance(variable.type, Array) and variable.type.size is None and "descriptor_heap" not in given.settings:
        if not c.enabled.has("GL_EXT_nonuniform_qualifier"):
            c.forbid_in_es(variable.span, "an array of blocks without a size")
    if "buffer_reference" in given.settings and "binding" not in given.settings and not c.options.auto_bind:
        interface.set = given.settings.get("set", 0)
        interface.binding = 0  # as in glslang; shaders give such blocks an instance name that they never use
        c.program.resources.append(variable)
    elif storage == UNIFORM or storage == BUFFER:
        bind(c, variable, given, variable.span)
    elif storage == PUSH or storage == SHADER_RECORD:
        c.program.resources.append(variable)
        for setting, decoration in (("bank", "BankNV"), ("member_offset", "MemberOffsetNV")):
            if setting in given.settings:
                interface.decorations[decoration] = [given.settings[setting]]
                interface.capabilities.append("PushConstantBanksNV")
    elif storage != WORKGROUP_MEMORY:
        for member in block.members:
            if member.type.contents & (HAS_FLOAT8 | HAS_BFLOAT16 | HAS_REFERENCE | HAS_LONG_VECTOR):
                c.error(member.span, "invalid-type", f"`{member.type.name}` cannot be kept in a `taskNV` block")
        interface.members = [Interface() for _ in block.members]
        for part in interface.members:
            part.decorations["PerTaskNV"] = []
        c.program.stage_variables.append(variable)
