"""Parts of a value or of memory: members, swizzles and elements."""

from __future__ import annotations

from glslcoop.base.hints import Final
from glslcoop.base.source import Span
from glslcoop.base.versions import SPIRV_1_3
from glslcoop.checker import expressions, operators, portability
from glslcoop.checker.bundles import Bundle
from glslcoop.checker.context import BAD, Context
from glslcoop.checker.names import nearest, suggest
from glslcoop.ir.tree import (
    BUFFER,
    COHERENT,
    CONST,
    HANDLE,
    NONPRIVATE,
    NONTEMPORAL,
    NONUNIFORM,
    QUEUE_COHERENT,
    TASK_PAYLOAD,
    UNIFORM,
    VOLATILE,
    WORKGROUP_COHERENT,
    WORKGROUP_MEMORY,
    Conditional,
    Constant,
    Dereference,
    Element,
    Expr,
    Load,
    Operation,
    Place,
    Sequence,
    Spec,
    Spill,
    Static,
    Store,
    Swizzle,
    Variable,
    root,
)
from glslcoop.ir.types import (
    BOOL,
    ERROR,
    HAS_BLOCK,
    HAS_OPAQUE,
    UINT,
    UINT64,
    Array,
    FamilyType,
    Reference,
    Struct,
    Type,
    with_width,
)
from glslcoop.spec import op
from glslcoop.syntax import nodes

_KEPT_BY_OPERATORS: Final = COHERENT | VOLATILE | NONPRIVATE | NONTEMPORAL


def repeats_a_lane(place: Expr) -> bool:
    return isinstance(place, Swizzle) and len(set(place.lanes)) < len(place.lanes)


def checked(member: Place) -> Expr:
    return BAD if member.type is ERROR else member


def member_of(c: Context, node: nodes.Member) -> Expr:
    base = expressions.expression(c, node.base)
    type = base.type
    name = node.name
    if c.reporter.recorder is not None:
        c.reporter.recorder.selections.append((node.last, type))
    if type.lanes != 0:
        if c.declarations.spelt_long and type.lanes > 1 and _declaration_of(base) in c.declarations.spelt_long:
            message = "what is declared with `vector` has no swizzles"
            return c.error(node.last, "swizzle", message, "index it with `[...]`")
        if c.enabled.has("GL_EXT_long_vector") and portability.is_spelt_long(c, node.base):
            c.nonportable(node.last, "a swizzle of a `vector<T, N>`", "index it with `[...]`")
        return _swizzle(c, base, name, node)
    if isinstance(type, Reference):
        if type.block is None:
            return c.error(node.last, "unknown-member", f"`{type.name}` has no members yet: it is only declared")
        access = _pointed_access(c, base, node.base)
        base = Dereference(type.block, expressions.loaded(c, base, node.base), access, type.alignment)
        type = type.block
    if not isinstance(type, Struct):
        if type is ERROR:
            return BAD
        advice = "index it with `[...]`" if type.is_indexable() else ""
        if name == "length":
            advice = "write `.length()`"
        return c.type_error(node.last, "operand-type", f"`{type.name}` has no member `{name}`", [type], advice)
    index = type.indices.get(name, -1)
    if index < 0:
        if "" in type.indices:  # a member had a syntax error
            return BAD
        report = c.reporter.error(node.last, "unknown-member", f"`{type.name}` has no member `{name}`")
        suggest(report, nearest(name, list(type.indices))).about(name, type.name)
        return BAD
    if type.block and c.stage.arrayed and name.startswith("gl_"):
        from glslcoop.checker.stage_builtins import require_version

        require_version(c, node.last)
    if isinstance(base, Bundle):
        return checked(base.members[index])
    return checked(c.build.member(base, type, index)) if isinstance(base, Place) else c.build.extract(base, index)


def _declaration_of(part: Expr) -> object:
    """The member or variable that `part` is, or is an element of."""
    while isinstance(part, Element):
        outer = part.base.type
        if isinstance(outer, Struct) and isinstance(part.index, Constant):
            return outer.members[part.index.integer]
        part = part.base
    return part


def reference_access(c: Context, reference: Expr) -> int:
    """The memory qualifiers of the variable that `reference` is, or that it is computed from."""
    if isinstance(reference, Place):
        if not expressions.is_own_reference(reference):
            return 0
        is_shared = reference.storage in (WORKGROUP_MEMORY, TASK_PAYLOAD)  # which says nothing of what it points to
        return reference.access & ~CONST & ~(WORKGROUP_COHERENT if is_shared else 0)
    sources: list[Expr] = []
    if isinstance(reference, (Load, Store)):
        sources = [reference.place]
    elif isinstance(reference, Sequence):
        sources = [reference.steps[-1]]
    elif isinstance(reference, Conditional):
        sources = [reference.then, reference.otherwise]
    access = c.body.offset_references.get(reference, 0)
    for source in sources:
        access |= reference_access(c, source)
    return access & _KEPT_BY_OPERATORS


def _pointed_access(c: Context, reference: Expr, span: Span) -> int:
    access = reference_access(c, reference)
    # The older memory model has coherence only for a block's members. `volatile` alone is no reason to leave it.
    if access & (COHERENT | NONPRIVATE) & ~(QUEUE_COHERENT if access & VOLATILE else 0):
        c.enabled.require_spirv(SPIRV_1_3, span, "a reference variable with its own coherence")
        c.program.use_vulkan_memory_model()
    return access


_LANES: Final = {letter: (group, lane) for group in ("xyzw", "rgba", "stpq") for lane, letter in enumerate(group)}


def _swizzle(c: Context, base: Expr, name: str, node: nodes.Member) -> Expr:
    type = base.type
    lanes: list[int] = []
    for letter in name:
        group, lane = _LANES.get(letter, ("", 4))
        if lane >= type.lanes:
            message = f"`{type.name}` has no {'component' if group else 'member'} `{letter if group else name}`"
            return c.type_error(node.last, "swizzle", message, [type])
        if lanes and (len(lanes) == 4 or name[0] not in group):
            message = "a swizzle has up to four letters, all from `xyzw`, from `rgba` or from `stpq`"
            return c.error(node.last, "swizzle", message)
        lanes.append(lane)
    if len(lanes) > 1:
        portability.check_storage_only(c, type, node.last, "a swizzle of")
    if type.lanes == 1:
        c.require_desktop("scalar-swizzle", node.last, "a swizzle of a scalar")
        return base if len(lanes) == 1 else c.build.swizzle(expressions.loaded(c, base, node.base), lanes)
    if not isinstance(base, Place) or repeats_a_lane(base):
        return c.build.swizzle(expressions.loaded(c, base, node.base), lanes)
    if isinstance(base, Swizzle):
        lanes = [base.lanes[lane] for lane in lanes]
        base = base.base
    if len(lanes) == 1:
        return c.build.element(base, c.build.index(lanes[0]))
    return Swizzle(type.component.shapes[len(lanes)], base, lanes)


def element_of(c: Context, node: nodes.Index) -> Expr:
    base = expressions.expression(c, node.base)
    if node.index is None:
        return c.error(node, "invalid-index", "an index is needed between the brackets")
    nonuniform = c.body.nonuniform
    index = expressions.value(c, node.index)
    type = base.type
    if type is ERROR or index.type is ERROR:
        return BAD
    if index.type.lanes != 1 or not index.type.is_integer():
        message = f"an index must be an integer, but this is `{index.type.name}`"
        return c.type_error(node.index, "invalid-index", message, [index.type])
    portability.check_index(c, base, index, node)
    if isinstance(type, Reference):
        return operators.offset_reference(c, expressions.loaded(c, base, node.base), index, op.IAdd, node)
    if not type.is_indexable():
        return c.type_error(node, "operand-type", f"`{type.name}` cannot be indexed", [type])
    if index.type.bits < 32:  # SPIR-V would read it as signed
        index = c.build.convert(index, with_width(index.type, 32))
    if repeats_a_lane(base):
        base = expressions.loaded(c, base, node.base)
    fixed = has_fixed_length(type)
    if isinstance(index, Constant):
        if index.integer < 0 or index.integer >= (type.count if fixed else _index_limit(c, type, index)):
            return c.error(node.index, "invalid-index", f"index {index.integer} is out of range for `{type.name}`")
        if not isinstance(base, Place) and (fixed or (isinstance(base, Static) and len(base.items) == 1)):
            return c.build.extract(base, index.integer)
        if isinstance(base, Swizzle):
            return c.build.element(base.base, c.build.index(base.lanes[index.integer]))
    if isinstance(base, Swizzle):
        table = c.build.construct(index.type.shapes[type.lanes], [c.build.filled(index.type, n) for n in base.lanes])
        return c.build.element(base.base, Operation(index.type, op.VectorExtractDynamic, [table, index]))
    if not isinstance(base, Place):
        if isinstance(base, Static) and isinstance(index, Spec) and operators.is_small_constant(base):
            return _specialized_element(c, base.items, index, 0)
        if type.lanes != 0:
            return Operation(type.element, op.VectorExtractDynamic, [base, index])
        base = Spill(base)
    if isinstance(type, Array) and type.size is None and (type.count or isinstance(base, Variable)):
        _use_unsized(c, base, type, index, node)
    elif type.lanes == 0 and not (fixed and isinstance(index, Constant)):
        variable = root(base)
        if isinstance(variable, Variable):
            variable.in_memory = True
    if c.declarations.promotes_indices and index.type is UINT and not (fixed and isinstance(index, Constant)):
        index = c.build.convert(index, UINT64)
    element = c.build.element(base, index)
    if c.body.nonuniform != nonuniform and type.contents & (HAS_BLOCK | HAS_OPAQUE):
        element.access |= NONUNIFORM
    if not isinstance(index, Constant):
        element.span = node.index
        if type.contents & (HAS_BLOCK | HAS_OPAQUE) and not element.access & NONUNIFORM:
            c.body.function.indexes_descriptors = True
    return element


def _index_limit(c: Context, type: Type, index: Expr) -> int:
    """For an array whose length is not fixed. SPIR-V reads every index as signed."""
    is_wide = index.type.bits == 64 or c.declarations.promotes_indices
    return 1 << 63 if is_wide and isinstance(type, Array) and type.size is None and not type.count else 1 << 31


def _specialized_element(c: Context, items: list[Static], index: Spec, start: int) -> Expr:
    """SPIR-V cannot index by a specialization constant and get another, so this searches."""
    if len(items) == 1:
        return items[0]
    half = len(items) // 2
    is_below = c.build.operation(op.ULessThan, BOOL, [index, c.build.filled(index.type, start + half)])
    below = _specialized_element(c, items[:half], index, start)
    return operators.selected(c, is_below, below, _specialized_element(c, items[half:], index, start + half))


def has_fixed_length(type: Type) -> bool:
    if isinstance(type, Array):
        return isinstance(type.size, Constant)
    if isinstance(type, FamilyType):
        return type.family.shape == "vector" and isinstance(type.arguments[0], Constant)
    return True


def _is_bound(array: Place) -> bool:
    """Whether it is an array of descriptors. Tile attachments are not, though they are uniforms."""
    if isinstance(array, Variable) and array.interface is not None and array.interface.raw_storage is not None:
        return False
    return array.type.contents & (HAS_BLOCK | HAS_OPAQUE) != 0 and array.storage in (HANDLE, UNIFORM, BUFFER)


def _use_unsized(c: Context, base: Place, type: Array, index: Expr, span: nodes.Index) -> None:
    """Constant indices give the array its length. Any other makes a run-time array, which only descriptors can be."""
    if isinstance(index, Constant):
        type.count = max(type.count, index.integer + 1) if type.count else 0
    elif _is_bound(base):
        extensions = ["GL_EXT_nonuniform_qualifier", "GL_EXT_descriptor_heap"]
        c.enabled.require_one(extensions, span, "a variable index into descriptors without a count")
        type.count = 0
    else:
        message = f"`{span.base.last.text}` needs a size before it can take an index that is not constant"
        c.explain(c.reporter.error(span, "array-size", message), span)
